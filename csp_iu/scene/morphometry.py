"""Features of a region's size, place and outline, and of the line segments along that."""

from typing import TYPE_CHECKING

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.jit import kernel
from csp_iu.scene.intervals import cavities
from csp_iu.scene.windows import strips

if TYPE_CHECKING:
    from csp_iu.scene.graph import RegionGraph

_NORMAL_RADIUS = 3
_NORMAL_BLUR = 1.3  # Pixels: enough to smooth the stairs of a slanted line.


def area(graph: "RegionGraph") -> Floats:
    return graph.area.astype(np.float64)


def x(graph: "RegionGraph") -> Floats:
    return _centre(graph, "left")


def y(graph: "RegionGraph") -> Floats:
    return _centre(graph, "top")


def z(graph: "RegionGraph") -> Floats:
    return _centre(graph, "front")


def top(graph: "RegionGraph") -> Floats:
    return graph.extent("top")[0] / _size(graph, "top")


def bottom(graph: "RegionGraph") -> Floats:
    return (graph.extent("top")[1] + 1) / _size(graph, "top")


def left(graph: "RegionGraph") -> Floats:
    return graph.extent("left")[0] / _size(graph, "left")


def right(graph: "RegionGraph") -> Floats:
    return (graph.extent("left")[1] + 1) / _size(graph, "left")


def front(graph: "RegionGraph") -> Floats:
    return graph.extent("front")[0] / _size(graph, "front")


def back(graph: "RegionGraph") -> Floats:
    return (graph.extent("front")[1] + 1) / _size(graph, "front")


def width(graph: "RegionGraph") -> Floats:
    return _span(graph, "left")


def height(graph: "RegionGraph") -> Floats:
    return _span(graph, "top")


def depth(graph: "RegionGraph") -> Floats:
    return _span(graph, "front")


def _span(graph: "RegionGraph", side: str) -> Floats:
    first, last = graph.extent(side)
    return (last - first + 1) / _size(graph, side)


def _centre(graph: "RegionGraph", side: str) -> Floats:
    """How far each region's centre lies from a side, as a share of the image."""
    axis, end = graph.geometry.end(side)
    first, last = graph.runs.span_ends(axis)
    middles = (first + last + 1) / 2
    distances = _size(graph, side) - middles if end else middles
    return graph.runs.total(graph.runs.spans.length * distances) / (graph.area * _size(graph, side))


def _size(graph: "RegionGraph", side: str) -> int:
    return graph.geometry.shape[graph.geometry.end(side).axis]


def perimeter(graph: "RegionGraph") -> Floats:
    """Pixel faces on a region's surface, counting the holes' and those on the image's edge."""
    return np.asarray(faces(graph).sum(axis=1))


def faces(graph: "RegionGraph") -> Floats:
    """(n, ndim): the faces of each region's surface that each axis passes through."""
    across = [graph.area - _inner_stacks(graph, *stack) for stack in graph.runs.stacks]
    return np.asarray(2 * np.column_stack([*across, graph.runs.total(None)]))


def compactness(graph: "RegionGraph") -> Floats:
    return 4 * np.pi * area(graph) / perimeter(graph) ** 2


def holes(graph: "RegionGraph") -> Floats:
    """In a plane, by Euler's formula: each cycle among a region's runs goes round one hole."""
    if graph.geometry.ndim > 2:  # There a cycle may as well go round a tunnel.
        return cavities(graph.runs).astype(np.float64)
    ((pairs, length),) = graph.runs.stacks
    pieces = np.bincount(graph.runs.pieces[1], minlength=len(graph))
    return pieces + _inner_stacks(graph, pairs, np.ones_like(length)) - graph.runs.total(None)


def linearity(graph: "RegionGraph") -> Floats:
    """100·|mean of exp(4iθ)| along the outline, where θ is the direction of its normal.

    Straight sides that are parallel or square to each other add up; curves cancel.
    """
    offsets = np.arange(-_NORMAL_RADIUS, _NORMAL_RADIUS + 1, dtype=np.float64)
    blur = np.exp(-(offsets**2) / (2 * _NORMAL_BLUR**2))
    runs, margin, sums = graph.runs, _NORMAL_RADIUS + 1, np.zeros((len(graph), 3))
    for rows in strips(runs.shape):
        above, below = min(margin, rows.start), min(margin, runs.shape[0] - rows.stop)
        regions = runs.region_lines(slice(rows.start - above, rows.stop + below))
        outside = ((margin - above, margin - below), (margin, margin))
        padded = np.pad(regions, outside, constant_values=-1)
        _sum_normals(padded, np.outer(offsets * blur, blur), sums)
    agreement = np.hypot(sums[:, 0], sums[:, 1]) / np.maximum(sums[:, 2], 1e-9)
    return np.asarray(np.minimum(100 * agreement, 100))


def segments(graph: "RegionGraph") -> Floats:
    return np.bincount(graph.line_segments.region, minlength=len(graph)).astype(np.float64)


def longest_segment(graph: "RegionGraph") -> Floats:
    return graph.line_segments.length[_longest(graph)]


def orientation(graph: "RegionGraph") -> Floats:
    return graph.line_segments.orientation[_longest(graph)]


def _longest(graph: "RegionGraph") -> Ints:
    """Each region's longest segment, and the first of equals."""
    lines = graph.line_segments
    order = np.lexsort((-lines.length, lines.region))
    return order[np.searchsorted(lines.region, np.arange(len(graph)))]


def _inner_stacks(graph: "RegionGraph", pairs: Ints, values: Ints) -> Floats:
    """Each region's sum of `values` over the places where it lies on top of itself."""
    upper, lower = graph.runs.region[pairs].T
    return np.bincount(upper + 1, values * (upper == lower), len(graph) + 1)[1:].astype(np.float64)


@kernel
def _sum_normals(padded: Ints, slope: Floats, sums: Floats) -> None:
    """Add up length·cos 4θ, length·sin 4θ and length, looking from just outside each side."""
    margin = _NORMAL_RADIUS + 1
    for row in range(margin, padded.shape[0] - margin):
        for column in range(margin, padded.shape[1] - margin):
            region = padded[row, column]
            if region < 0:
                continue
            for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                if padded[row + down, column + across] == region:
                    continue
                first_row = row + down - _NORMAL_RADIUS
                first_column = column + across - _NORMAL_RADIUS
                vertical = horizontal = 0.0
                for i in range(2 * _NORMAL_RADIUS + 1):
                    for j in range(2 * _NORMAL_RADIUS + 1):
                        # Unsigned indices spare the test for counting from the end.
                        inside = padded[np.uintp(first_row + i), np.uintp(first_column + j)]
                        vertical += slope[i, j] * (inside == region)
                        horizontal += slope[j, i] * (inside == region)
                square = vertical**2 + horizontal**2
                if square < 1e-12:
                    continue
                cosine = (horizontal**2 - vertical**2) / square
                sine = 2 * horizontal * vertical / square
                # A slanted line has more pixel sides than its length.
                length = np.sqrt(square) / (abs(vertical) + abs(horizontal))
                sums[region, 0] += length * (cosine**2 - sine**2)
                sums[region, 1] += length * 2 * sine * cosine
                sums[region, 2] += length
