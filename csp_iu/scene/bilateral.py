"""Carry values from regions over to pixels, by colour and nearness.

This is joint bilateral upsampling (Kopf and others, 2007). The window is sampled on a coarse
lattice, so that a pixel takes the same time at any radius.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints, Singles
from csp_iu.jit import kernel

_STEPS = 3  # of the lattice, from the window's centre to its rim


def bilateral_means(
    values: NDArray[Any],
    rows: Ints,
    pixels: Ints,
    radius: int,
    colours: Singles | None = None,
) -> Singles:
    """(k, C): for each of some `pixels`, a weighted mean of the values around it.

    `rows` (H, W) gives each pixel its row of `values` (n, C), or -1 for none. `pixels` are flat
    positions that have one. A pixel counts for less the further off it is, and for a quarter if its
    `colours` (H, W, B) lie at a distance of 1.
    """
    colours = np.zeros((*rows.shape, 0), np.float32) if colours is None else colours
    assert rows.ndim == 2
    assert rows.shape == colours.shape[:2]
    assert rows.max() < len(values)
    assert (rows.ravel()[pixels] >= 0).all()
    offsets = _lattice(radius)
    nearness = np.exp(-(offsets**2).sum(axis=1) / radius**2).astype(np.float32)
    means = np.zeros((len(pixels), values.shape[1]), np.float32)
    _average(
        np.ascontiguousarray(values, np.float32),
        np.ascontiguousarray(rows, np.int32),
        np.ascontiguousarray(colours, np.float32),
        np.ascontiguousarray(pixels, np.int64),
        offsets,
        nearness,
        means,
    )
    return means


def _lattice(radius: int) -> Ints:
    """(k, 2): the offsets at which a round window is sampled."""
    steps = np.unique(np.linspace(-radius, radius, 2 * _STEPS + 1).round().astype(np.int64))
    offsets = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1).reshape(-1, 2)
    return np.asarray(offsets[np.hypot(*offsets.T) <= radius + 0.5])


@kernel
def _average(
    values: Singles,
    rows: Ints,
    colours: Singles,
    pixels: Ints,
    offsets: Ints,
    nearness: Singles,
    means: Singles,
) -> None:
    height, width = rows.shape
    for number, pixel in enumerate(pixels):
        y, x = divmod(pixel, width)
        total = np.float32(0)
        for sample in range(len(offsets)):
            down, right = y + offsets[sample, 0], x + offsets[sample, 1]
            if not (0 <= down < height and 0 <= right < width) or rows[down, right] < 0:
                continue
            unlikeness = np.float32(1)
            for band in range(colours.shape[2]):
                difference = colours[y, x, band] - colours[down, right, band]
                unlikeness += difference * difference
            weight, row = nearness[sample] / (unlikeness * unlikeness), rows[down, right]
            total += weight
            for column in range(values.shape[1]):
                means[number, column] += weight * values[row, column]
        for column in range(values.shape[1]):
            means[number, column] /= total
