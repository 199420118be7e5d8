"""Masks of a road under the sky, with faults to order."""

from pathlib import Path

import numpy as np
from PIL import Image

SKY, ROAD, CAR = range(3)
RULES = """\
labels: [sky, road, car]
rules:
  - every object has area >= 4
  - car always touches road
  - sky never touches bottom edge
  - at most 1 road
"""


def street(specks=0, car=0):
    """With specks of car in the sky, and a flying car of this side."""
    mask = np.zeros((120, 160), np.uint8)
    mask[100:] = ROAD
    rows, columns = np.divmod(np.arange(specks), 78)
    mask[1 + 2 * rows, 1 + 2 * columns] = CAR
    mask[60 : 60 + car, 70 : 70 + car] = CAR
    return mask


def save(folder="masks", **masks):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, mask in masks.items():
        Image.fromarray(mask).save(f"{folder}/{name}.png")
