"""Can ragged windows come out as rectangles, in rows and columns?

Usage: facade_windows.py [PHOTO], a rectified facade such as those of École Centrale Paris.
Without it, ragged scores are drawn in place of the classifier's. Writes facade-windows.png.
"""

import sys

import numpy as np
from PIL import Image
from scipy import ndimage

import csp_iu

WINDOW, WALL = 0, 1


def ragged_scores():
    """Three storeys of four windows."""
    rows, columns = np.indices((130, 130))
    is_window = (rows % 40 >= 14) & (rows % 40 < 34) & (columns % 30 >= 14) & (columns % 30 < 26)
    noise = np.random.default_rng(0).normal(0, 0.7, is_window.shape)
    window = ndimage.gaussian_filter(is_window + noise, 1.5).clip(0.01, 0.99)
    scores = np.zeros((130, 130, 8))
    scores[..., WINDOW], scores[..., WALL] = window, 1 - window
    return scores


scene = csp_iu.Scene.from_image(sys.argv[1]) if len(sys.argv) > 1 else None
scores = None if scene else ragged_scores()
pictures = []
for name in ("facade", "facade-regular"):
    result = csp_iu.interpret(scene, name, scores)
    broken = csp_iu.check(result.label_map, "facade-regular").violations
    ragged = [each for each in broken if "window has rectangularity" in each.rule.source.text]
    print(f"{name}: {len(ragged)} windows are not rectangles")
    pictures.append(result.overlay())
Image.fromarray(np.hstack(pictures)).save("facade-windows.png")
