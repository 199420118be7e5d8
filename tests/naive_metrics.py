"""Surface distances as they are usually computed: a distance transform for each label and side."""

import numpy as np
from scipy import ndimage


def surface_distances(truth, given, spacing=None):
    """Hausdorff, its 95th percentile and the average, between two arrays of booleans."""
    if not truth.any() or not given.any():
        return [np.inf if truth.any() or given.any() else np.nan] * 3
    surfaces = [each & ~ndimage.binary_erosion(each) for each in (truth, given)]
    sides = [
        ndimage.distance_transform_edt(~other, spacing)[own]
        for own, other in (surfaces, surfaces[::-1])
    ]
    both = np.concatenate(sides)
    return [both.max(), max(np.percentile(each, 95) for each in sides), both.mean()]


def patchy(random, shape, labels, grain=4):
    """Blocks of random labels, with a little noise."""
    coarse = random.choice(labels, [size // grain + 1 for size in shape])
    blocks = coarse[np.ix_(*(np.arange(size) // grain for size in shape))]
    return np.where(random.random(shape) < 0.02, random.choice(labels, shape), blocks)
