"""Means and histograms over regions, and means over boxes round them."""

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints, Singles
from csp_iu.evidence.descriptors.canvas import Sites
from csp_iu.jit import kernel

FAR = 1e9  # A box that reaches this far ends at the image's edge.

# Top, bottom, left and right, in working pixels from a region's centre.
Box = tuple[float, float, float, float]


def squares(*radii: float) -> list[Box]:
    return [(-radius, radius, -radius, radius) for radius in radii]


def arms(near: float, far: float, half_width: float) -> list[Box]:
    """A box above, below, to the left and to the right."""
    across = (-half_width, half_width)
    return [
        (-far, -near, *across),
        (near, far, *across),
        (*across, -far, -near),
        (*across, near, far),
    ]


def strips(*spans: tuple[float, float]) -> list[Box]:
    """For each span, those rows and those columns of the whole image."""
    return [box for span in spans for box in ((*span, -FAR, FAR), (-FAR, FAR, *span))]


def region_means(values: Singles, sites: Sites) -> Singles:
    """(n, C): the means of a grid (rows, columns, C), of any size, that covers the image."""
    rows, columns = (
        np.arange(size) * coarse // size
        for size, coarse in zip(sites.shape, values.shape, strict=False)
    )
    sums = np.zeros((len(sites), values.shape[2]), np.float32)
    _add_values(np.require(values, np.float32, ["C", "W"]), sites.members, rows, columns, sums)
    return sums / sites.area[:, None]


def histograms(codes: NDArray[np.uint16], members: Ints, groups: int, bins: int) -> Singles:
    """(groups, bins): how often each of `codes` (K, h, w) occurs among `members` (3, k)."""
    counts = np.zeros((groups, bins), np.float32)
    _count_codes(codes, members, counts)
    return counts


class BoxMeans:
    """A summed-area table of a grid (rows, columns, C) whose cells are `cell` pixels wide."""

    def __init__(self, values: Singles, sites: Sites, cell: int = 1) -> None:
        self._table = np.zeros((values.shape[0] + 1, values.shape[1] + 1, values.shape[2]))
        _integrate(np.require(values, np.float32, ["C", "W"]), self._table)
        self._centres = sites.centres * sites.shape / cell
        self._cell = cell

    def __call__(self, boxes: list[Box], channels: int | None = None) -> Singles:
        """(n, boxes × channels). A box past the image's edge takes the nearest cells."""
        channels = min(channels or self._table.shape[2], self._table.shape[2])
        means = np.empty((len(self._centres), len(boxes), channels), np.float32)
        _box_means(self._table, self._centres, np.array(boxes, np.float64) / self._cell, means)
        return means.reshape(len(means), len(boxes) * channels)


@kernel
def _add_values(values: Singles, members: Ints, rows: Ints, columns: Ints, sums: Singles) -> None:
    for member in range(members.shape[1]):
        region, y, x = members[0, member], rows[members[1, member]], columns[members[2, member]]
        for channel in range(values.shape[2]):
            sums[region, channel] += values[y, x, channel]


@kernel
def _count_codes(codes: NDArray[np.uint16], members: Ints, counts: Singles) -> None:
    for member in range(members.shape[1]):
        group, y, x = members[0, member], members[1, member], members[2, member]
        for layer in range(len(codes)):
            counts[group, codes[layer, y, x]] += 1


@kernel
def _integrate(values: Singles, table: Floats) -> None:
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            for channel in range(values.shape[2]):
                above = table[y, x + 1, channel] - table[y, x, channel]
                table[y + 1, x + 1, channel] = (
                    values[y, x, channel] + above + table[y + 1, x, channel]
                )


@kernel
def _box_means(table: Floats, centres: Floats, boxes: Floats, means: Singles) -> None:
    height, width = table.shape[0] - 1, table.shape[1] - 1
    for region in range(len(centres)):
        y, x = centres[region, 0] + 0.5, centres[region, 1] + 0.5
        for box in range(len(boxes)):
            top = min(max(int(y + boxes[box, 0]), 0), height - 1)
            bottom = min(max(int(y + boxes[box, 1]), top + 1), height)
            left = min(max(int(x + boxes[box, 2]), 0), width - 1)
            right = min(max(int(x + boxes[box, 3]), left + 1), width)
            share = 1 / ((bottom - top) * (right - left))
            for channel in range(means.shape[2]):
                below = table[bottom, right, channel] - table[bottom, left, channel]
                above = table[top, right, channel] - table[top, left, channel]
                means[region, box, channel] = (below - above) * share
