"""A 30x20 picture of six squares, whose best labelling is plain to see.

    0 sky    1 sky    2 sky
    3 grass  4 blue   5 grass

Square 4 looks like sky, but a rule keeps sky off the bottom edge, so it is water.
"""

from pathlib import Path

import numpy as np
from PIL import Image

KNOWLEDGE = """\
format: 1
labels:
  sky: {color: "#00ffff", looks: {blue: {range: [150, 255], weight: 2}}}
  grass: {color: "#00ff00", looks: {green: [150, 255]}}
  water: {color: "#0000ff", looks: {blue: [150, 255], red: {range: [0, 10], veto: false}}}
rules:
  - sky never touches bottom edge
  - {rule: water seldom touches grass, weight: 0.01}
"""
# Two more labels that fit the green squares, so that there are runners-up with any segments.
WITH_RIVALS = KNOWLEDGE.replace(
    "rules:", "  moss: {looks: {green: [150, 255]}}\n  lawn: {looks: {green: [150, 255]}}\nrules:"
)
BLUE, GREEN, BLACK = (90, 120, 240), (40, 200, 40), (0, 0, 0)
SEGMENTS = np.arange(6).reshape(2, 3).repeat(10, axis=0).repeat(10, axis=1)
BEST = np.array([0, 0, 0, 1, 2, 1])


def write_picture(path, fourth=BLUE):
    colours = np.array([BLUE, BLUE, BLUE, GREEN, fourth, GREEN], np.uint8)
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(colours[SEGMENTS]).save(path)


def write_scene(folder):
    """Write the files, and return the options that go with `scene.png`."""
    write_picture(folder / "scene.png")
    np.save(folder / "segments.npy", SEGMENTS)
    (folder / "kb.yaml").write_text(KNOWLEDGE)
    return "-k", "kb.yaml", "--segments", "segments.npy", "-o", "out"
