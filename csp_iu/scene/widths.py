"""How wide a region is: the largest ball within it.

This works on spans, so its time goes by a region's outline rather than by its area.
"""

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.jit import inlined, kernel

if TYPE_CHECKING:
    from csp_iu.scene.graph import RegionGraph

# The kernel sees a plane as a volume of one slice, so thick that no ball reaches out of it.
_SLAB = 1e12


def thickness(graph: "RegionGraph", spacing: Floats | None = None) -> Floats:
    """The diameter of the largest disc or ball, in pixels or in the unit of `spacing` (n, ndim).

    Pixels count as squares, and the centre lies on a lattice of half pixels, so that a strip is as
    thick as it is wide. The search is branch and bound on cubes of that lattice: the radius cannot
    change faster than the centre moves.
    """
    spacing = np.ones((len(graph), graph.geometry.ndim)) if spacing is None else spacing
    boxes, region = _Boxes.of(graph, spacing), np.arange(len(graph))
    extents = 2 * boxes.sizes[:, -graph.geometry.ndim :]
    sides = 2 ** np.ceil(np.log2(extents.max(axis=1, initial=1))).astype(np.int64)
    corners, radius = np.zeros_like(extents), np.zeros(len(graph))
    steps = np.array(list(product((0, 1), repeat=graph.geometry.ndim)))
    half_diagonal = np.linalg.norm(spacing, axis=1) / 2
    while len(region):
        sides //= 2
        found = boxes.radii(region, np.minimum(corners + sides[:, None], extents[region]))
        np.maximum.at(radius, region, found)
        kept = (sides > 0) & (found + sides * half_diagonal[region] > radius[region])
        corners = corners[kept, None] + steps * sides[kept, None, None]
        parent, child = np.nonzero((corners < extents[region[kept], None]).all(axis=2))
        region, sides, corners = region[kept][parent], sides[kept][parent], corners[parent, child]
    return 2 * radius


class _Boxes(NamedTuple):
    """Each region's spans, by plane and row of the upright box round it, and counted from there."""

    sizes: Ints  # (n, 3)
    spacing: Floats  # (n, 3)
    first_line: Ints  # (n,)
    line_starts: Ints  # into the spans
    first: Ints
    stop: Ints

    @classmethod
    def of(cls, graph: "RegionGraph", spacing: Floats) -> "_Boxes":
        ndim, spans = graph.geometry.ndim, graph.runs.spans
        sizes, line = np.ones((len(graph), 3), np.int64), np.zeros(len(spans.region), np.int64)
        for axis in range(ndim):
            low, high = graph.index_range(axis)
            sizes[:, axis - ndim] = high - low + 1
            index = graph.runs.span_ends(axis)[0] - low[spans.region]
            if axis < ndim - 1:
                line = line * sizes[spans.region, axis - ndim] + index
        first_line = np.append(0, np.cumsum(sizes[:, 0] * sizes[:, 1]))
        line += first_line[spans.region]
        order = np.argsort(line, kind="stable")
        line_starts = np.searchsorted(line[order], np.arange(first_line[-1] + 1))
        in_volume = np.column_stack([np.full((len(graph), 3 - ndim), _SLAB), spacing])
        ends = index[order], (index + spans.length)[order]
        return cls(sizes, in_volume, first_line, line_starts, *ends)

    def radii(self, regions: Ints, half_steps: Ints) -> Floats:
        """The distance from each of some points to the outside of its region."""
        points, radii = np.full((len(regions), 3), 0.5), np.empty(len(regions))
        points[:, -half_steps.shape[1] :] = half_steps / 2
        _measure_radii(self, regions, points, radii)
        return radii


@kernel
def _measure_radii(boxes: _Boxes, regions: Ints, points: Floats, radii: Floats) -> None:
    for at in range(len(regions)):
        region, point, radius = regions[at], points[at], np.inf
        sizes, spacing = boxes.sizes[region], boxes.spacing[region]
        for axis in range(3):
            radius = min(radius, min(point[axis], sizes[axis] - point[axis]) * spacing[axis])
        square = radius**2
        for step in (1, -1):  # Outwards from the point, for as long as a plane could be nearer.
            plane = int(point[0]) + min(step, 0)
            while 0 <= plane < sizes[0]:
                between = (_gap(point[0], plane) * spacing[0]) ** 2
                if between >= square:
                    break
                first_line = boxes.first_line[region] + plane * sizes[1]
                lines = boxes.line_starts[first_line : first_line + sizes[1] + 1]
                square = between + _in_plane(boxes, lines, point, spacing, square - between)
                plane += step
        radii[at] = np.sqrt(square)


@inlined
def _in_plane(boxes: _Boxes, lines: Ints, point: Floats, spacing: Floats, square: float) -> float:
    """The squared distance to the outside within one plane, if that is less than `square`."""
    for step in (1, -1):
        row = int(point[1]) + min(step, 0)
        while 0 <= row < len(lines) - 1:
            between = (_gap(point[1], row) * spacing[1]) ** 2
            if between >= square:
                break
            room = 0.0
            for span in range(lines[row], lines[row + 1]):
                room = max(room, min(point[2] - boxes.first[span], boxes.stop[span] - point[2]))
            square = min(square, between + (room * spacing[2]) ** 2)
            row += step
    return square


@inlined
def _gap(position: float, cell: int) -> float:
    return max(cell - position, position - cell - 1, 0.0)
