"""Which pixel of its own object lies nearest to each pixel that has joined one."""

from itertools import product

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import strides_of


def nearest_old_pixels(labels: Ints, is_new: Bools, connectivity: int) -> Ints:
    """For each new pixel in raster order, the flat index of the nearest old one, or -1.

    The way there goes through neighbours of the pixel's own label, which must not be -1.
    """
    padded = np.pad(labels, 1, constant_values=-1)
    flat, is_open = padded.ravel(), np.pad(is_new, 1).ravel()
    offsets = neighbour_offsets(padded.shape, connectivity)
    new = np.flatnonzero(is_open)
    source = np.full(len(new), -1)
    asking = new
    while len(asking):  # Each round reaches one step further.
        reached = []
        for offset in offsets:
            beside = asking + offset
            found = (flat[beside] == flat[asking]) & ~is_open[beside]
            reached.append(asking[found])
            source[np.searchsorted(new, asking[found])] = _source_of(beside[found], new, source)
            asking = asking[~found]
        front = np.concatenate(reached)
        is_open[front] = False
        around = np.unique(front[:, None] + offsets)
        asking = around[is_open[around]]
    has_source = source >= 0
    indices = np.unravel_index(source[has_source], padded.shape)
    source[has_source] = np.ravel_multi_index([index - 1 for index in indices], labels.shape)
    return source


def neighbour_offsets(shape: tuple[int, ...], connectivity: int) -> Ints:
    """The steps in flat index to a pixel's neighbours, those across faces first."""
    steps = sorted(product((-1, 0, 1), repeat=len(shape)), key=np.count_nonzero)[1:]
    strides = strides_of(shape)
    return np.asarray(np.array(steps[: 2 * len(shape)] if connectivity == 4 else steps) @ strides)


def _source_of(pixels: Ints, new: Ints, source: Ints) -> Ints:
    """An old pixel is its own source."""
    place = np.searchsorted(new, pixels).clip(max=len(new) - 1)
    return np.where(new[place] == pixels, source[place], pixels)
