"""The thick parts of a structure and the necks between them, by a watershed of its depth.

Only the structure's own pixels are held, so a thin one in a huge volume is cheap.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.geometry import strides_of
from csp_iu.graphs import ranges
from csp_iu.jit import inlined, kernel
from csp_iu.scene.graph import RegionGraph


@dataclass(frozen=True, eq=False)
class Structure:
    """The pixels of some regions, in raster order. Arrays have an entry for each."""

    shape: tuple[int, ...]
    spacing: Floats  # (ndim,)
    cells: Ints  # flat indices
    region: Ints

    @classmethod
    def of(cls, graph: RegionGraph, regions: Bools, spacing: Floats) -> Self:
        spans, shape = graph.runs.spans, graph.geometry.shape
        kept = regions[spans.region]
        lengths = spans.length[kept]
        firsts = spans.line[kept] * shape[-1] + spans.first[kept]
        cells = ranges(firsts, lengths)
        return cls(shape, spacing, cells, np.repeat(spans.region[kept].astype(np.int32), lengths))

    def __len__(self) -> int:
        return len(self.cells)

    def position(self, axis: int) -> Floats:
        index = self.cells // strides_of(self.shape)[axis] % self.shape[axis]
        return np.asarray(index * self.spacing[axis])

    @cached_property
    def neighbours(self) -> Ints:
        """(ndim, 2, pixels): the one before and the one after along each axis, or -1."""
        neighbours = np.full((len(self.shape), 2, len(self)), -1, np.int32)
        for axis, size in enumerate(self.shape):
            stride = strides_of(self.shape)[axis]
            found = np.searchsorted(self.cells, self.cells + stride).clip(max=len(self) - 1)
            goes_on = self.cells // stride % size < size - 1
            before = np.flatnonzero((self.cells[found] == self.cells + stride) & goes_on)
            neighbours[axis, 1, before], neighbours[axis, 0, found[before]] = found[before], before
        return neighbours

    def faces(self, axis: int) -> tuple[Ints, Ints]:
        """The pixels on the two sides of each inner face."""
        before = np.flatnonzero(self.neighbours[axis, 1] >= 0)
        return before, self.neighbours[axis, 1, before]

    @cached_property
    def depth(self) -> Singles:
        """The Euclidean distance to the nearest centre outside, taken one axis at a time."""
        squares = np.full(len(self), np.inf, np.float32)
        for along, spacing in zip(self.neighbours, self.spacing, strict=True):
            earlier, squares = squares, np.empty_like(squares)
            _nearest_along(earlier, along, spacing, squares)
        return np.sqrt(squares)

    def lobes(self, neck: float) -> Ints:
        """For each pixel, the deepest pixel of its lobe.

        Two lobes stay apart if what joins them is less deep than this share of the shallower.
        """
        peak_of = np.empty(len(self), np.int32)
        _flood(
            self._deepest_first, self.neighbours.reshape(-1, len(self)), self.depth, neck, peak_of
        )
        return peak_of

    @cached_property
    def _deepest_first(self) -> Ints:
        return np.argsort(-self.depth, kind="stable").astype(np.int32)


@kernel
def _nearest_along(earlier: Singles, along: Ints, spacing: float, squares: Singles) -> None:
    for pixel in range(len(earlier)):
        least, one, other, distance = float(earlier[pixel]), pixel, pixel, spacing
        while distance**2 < least:
            one, other = along[0, one], along[1, other]
            beyond = 0.0 if one < 0 or other < 0 else min(earlier[one], earlier[other])
            least = min(least, distance**2 + beyond)
            distance += spacing
        squares[pixel] = least


@kernel
def _flood(order: Ints, neighbours: Ints, depth: Singles, neck: float, parent: Ints) -> None:
    """Each pixel joins its deepest neighbour. Where two lobes first meet is their neck."""
    parent[:] = -1
    for pixel in order:
        uphill = pixel
        for other in neighbours[:, pixel]:
            if (
                other >= 0
                and parent[other] >= 0
                and (uphill == pixel or depth[other] > depth[uphill])
            ):
                uphill = other
        parent[pixel] = uphill
        for other in neighbours[:, pixel]:
            if other >= 0 and parent[other] >= 0:
                own, met = _peak(parent, pixel), _peak(parent, other)
                lower, higher = (own, met) if depth[own] < depth[met] else (met, own)
                if depth[pixel] >= neck * depth[lower]:
                    parent[lower] = higher
    for pixel in order:
        parent[pixel] = _peak(parent, pixel)


@inlined
def _peak(parent: Ints, pixel: int) -> int:
    while parent[pixel] != pixel:
        parent[pixel] = parent[parent[pixel]]
        pixel = parent[pixel]
    return pixel
