"""A region's convex hull and the smallest box round it, at any angle, and features of both.

Pixels count as squares, so an upright rectangle fills its box and its hull. So does a block of
voxels, which polyhedra.py measures.
"""

from typing import TYPE_CHECKING

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.graphs import starts_of
from csp_iu.jit import inlined, kernel
from csp_iu.scene.polyhedra import TIE, hull_volumes, smallest_boxes
from csp_iu.scene.sizes import proportions, spacing_at

if TYPE_CHECKING:
    from csp_iu.scene.graph import RegionGraph


def length(graph: "RegionGraph", spacing: Floats | None = None) -> Floats:
    """The long side of the smallest box, in pixels or in the unit of `spacing` (regions, ndim)."""
    return _boxes(graph, spacing_at(graph, "px") if spacing is None else spacing)[:, 0]


def elongation(graph: "RegionGraph") -> Floats:
    """The box's longest side over its next, so that a rod is elongated and a slab is not."""
    sides = _boxes(graph, proportions(graph))
    return sides[:, 0] / sides[:, 1]


def rectangularity(graph: "RegionGraph") -> Floats:
    sides = _boxes(graph, spacing := proportions(graph))
    return np.asarray(graph.area * spacing.prod(axis=1) / sides.prod(axis=1))


def solidity(graph: "RegionGraph") -> Floats:
    if graph.geometry.ndim > 2:
        return graph.area / hull_volumes(graph)
    return np.asarray(graph.area / _polygons(graph, spacing_at(graph, "px"))[0])


def _boxes(graph: "RegionGraph", spacing: Floats) -> Floats:
    """(n, ndim): the sides of each region's smallest box, the longest first."""
    if graph.geometry.ndim > 2:
        return smallest_boxes(graph, spacing)
    return _polygons(graph, spacing)[1:].T


def _polygons(graph: "RegionGraph", spacing: Floats) -> Floats:
    """(3, n): each hull's area, and the long and the short side of its box."""
    spans = graph.runs.spans
    order, counts = np.argsort(spans.region, kind="stable"), np.bincount(spans.region)
    table = np.column_stack([spans.line, spans.first, spans.last + 1]).astype(np.int64)[order]
    corners = np.empty((4 * counts.max(initial=0), 2), np.int64)
    found = np.empty((3, len(graph)))
    _measure_hulls(table, starts_of(counts), np.ascontiguousarray(spacing), corners, found)
    return found


@kernel
def _measure_hulls(table: Ints, starts: Ints, spacing: Floats, hull: Ints, found: Floats) -> None:
    """Andrew's monotone chain: down each region's left side, and up its right side.

    `table` has each span's row, first column and end. `hull` is room for one region's corners.
    """
    for region in range(len(starts) - 1):
        start, stop, size = starts[region], starts[region + 1], 0
        for span in range(start, stop):
            row, column = table[span, 0], table[span, 1]
            if span == start or table[span - 1, 0] != row:
                size = _push(hull, _push(hull, size, 0, row, column), 0, row + 1, column)
        left_side = size - 1
        for span in range(stop - 1, start - 1, -1):
            row, column = table[span, 0], table[span, 2]
            if span == stop - 1 or table[span + 1, 0] != row:
                size = _push(hull, size, left_side, row + 1, column)
                size = _push(hull, size, left_side, row, column)
        _measure_hull(hull[:size], spacing[region, 0], spacing[region, 1], found[:, region])


@inlined
def _push(hull: Ints, size: int, fixed: int, row: int, column: int) -> int:
    """Add a corner, dropping those after `fixed` that it shows to lie within. Return the size."""
    while size >= fixed + 2:
        down, across = hull[size - 1, 0] - hull[size - 2, 0], hull[size - 1, 1] - hull[size - 2, 1]
        if down * (column - hull[size - 2, 1]) > across * (row - hull[size - 2, 0]):
            break
        size -= 1
    hull[size, 0], hull[size, 1] = row, column
    return size + 1


@inlined
def _measure_hull(hull: Ints, row_step: float, column_step: float, found: Floats) -> None:
    """The smallest box has a side along an edge of the hull (Freeman and Shapira, 1975)."""
    twice_area, least = 0, np.inf
    for edge in range(len(hull)):
        row, column = hull[edge, 0], hull[edge, 1]
        next_row, next_column = hull[(edge + 1) % len(hull), 0], hull[(edge + 1) % len(hull), 1]
        twice_area += row * next_column - next_row * column
        down, across = (next_row - row) * row_step, (next_column - column) * column_step
        first = last = depth = 0.0
        for corner in range(len(hull)):
            y, x = (hull[corner, 0] - row) * row_step, (hull[corner, 1] - column) * column_step
            along = y * down + x * across
            first, last = min(first, along), max(last, along)
            depth = max(depth, abs(x * down - y * across))
        step = np.hypot(down, across)
        long_side, short_side = max(last - first, depth) / step, min(last - first, depth) / step
        box = long_side * short_side
        if box < least * (1 - TIE) or (box < least * (1 + TIE) and long_side < found[1]):
            least, found[1], found[2] = box, long_side, short_side
    found[0] = twice_area / 2 * row_step * column_step
