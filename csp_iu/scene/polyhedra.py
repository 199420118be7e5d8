"""The convex hulls of a volume's regions, and the smallest boxes that lie flat on them.

The smallest box of all may rest only on edges of the hull (O'Rourke, 1985), and takes cubic time
to find. Here one of its faces lies on a face of the hull.
"""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.graphs import grouped
from csp_iu.jit import inlined, kernel

if TYPE_CHECKING:
    from scipy.spatial import ConvexHull

    from csp_iu.scene.graph import RegionGraph

# Boxes whose sizes differ by less than this share are tied, and the shorter one is taken.
TIE = 1e-9
_EDGE_ON = 1e-9  # A face is seen edge on if the cosine of its angle to the view is less.


def hull_volumes(graph: "RegionGraph") -> Floats:
    """In voxels."""
    volumes = graph.area.astype(np.float64)
    for region, hull in _hulls(graph):
        volumes[region] = round(6 * hull.volume) / 6  # Exact, since its corners are whole numbers.
    return volumes


def smallest_boxes(graph: "RegionGraph", spacing: Floats) -> Floats:
    """(n, 3): each box's sides, the longest first, in the unit of `spacing` (n, 3)."""
    sides = -np.sort(-_extents(graph) * spacing, axis=1)
    for region, hull in _hulls(graph):
        normals = hull.equations[:, :3] / spacing[region]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        corners = hull.points * spacing[region]
        views = np.unique(normals, axis=0)
        rim = np.empty((3 * len(normals), 2), np.int64)
        faces = hull.simplices, hull.neighbors, normals
        _fit_box(corners, corners[hull.vertices], *faces, views, rim, sides[region])
    return sides


def _extents(graph: "RegionGraph") -> Ints:
    return np.column_stack([last - first + 1 for first, last in map(graph.index_range, range(3))])


def _hulls(graph: "RegionGraph") -> Iterator[tuple[int, "ConvexHull"]]:
    """Those of the regions that are not upright blocks, as most specks are."""
    from scipy.spatial import ConvexHull

    spans, is_block = graph.runs.spans, _extents(graph).prod(axis=1) == graph.area
    planes, rows = (graph.runs.span_ends(axis)[0] for axis in range(2))
    wanted = np.flatnonzero(~is_block[spans.region])
    for own in grouped(wanted, spans.region[wanted]):
        corners = _corners(planes[own], rows[own], spans.first[own], spans.last[own] + 1)
        yield int(spans.region[own[0]]), ConvexHull(corners)


def _corners(planes: Ints, rows: Ints, firsts: Ints, stops: Ints) -> Ints:
    """(k, 3): the two outermost corners of some spans along each line of the lattice."""
    planes, rows = planes - planes.min(), rows - rows.min()
    shape = planes.max() + 2, rows.max() + 2
    least, greatest = np.full(shape, stops.max()), np.zeros(shape, np.int64)
    for deeper, lower in product((0, 1), repeat=2):
        np.minimum.at(least, (planes + deeper, rows + lower), firsts)
        np.maximum.at(greatest, (planes + deeper, rows + lower), stops)
    lines = np.nonzero(greatest)
    return np.vstack([np.column_stack([*lines, ends[lines]]) for ends in (least, greatest)])


@kernel
def _fit_box(
    points: Floats,
    corners: Floats,
    triangles: Ints,
    neighbours: Ints,
    normals: Floats,
    views: Floats,
    rim: Ints,
    best: Floats,
) -> None:
    """Look along each face's normal, and lay a side of the box along each edge of the outline.

    `corners` are the `points` that the hull uses, and `rim` is room for the outline's edges.
    """
    least = np.inf
    for view in views:
        normal = (view[0], view[1], view[2])
        edges = _outline(triangles, neighbours, normals, normal, rim)
        low, high = np.inf, -np.inf
        for corner in corners:
            low, high = min(low, _dot(corner, normal)), max(high, _dot(corner, normal))
        for edge in range(edges):
            start, end = points[rim[edge, 0]], points[rim[edge, 1]]
            across = _unit_cross(normal, (end[0] - start[0], end[1] - start[1], end[2] - start[2]))
            width = _breadth(points, rim[:edges], across)
            length = _breadth(points, rim[:edges], _unit_cross(normal, across))
            volume = (high - low) * width * length
            longest, shortest = max(high - low, width, length), min(high - low, width, length)
            middle = volume / (longest * shortest)
            is_shorter = longest < best[0] * (1 - TIE)
            is_as_long_and_narrower = longest < best[0] * (1 + TIE) and middle < best[1]
            wins_tie = volume < least * (1 + TIE) and (is_shorter or is_as_long_and_narrower)
            if volume < least * (1 - TIE) or wins_tie:
                least, best[0], best[1], best[2] = volume, longest, middle, shortest


_Vector = tuple[float, float, float]


@inlined
def _outline(triangles: Ints, neighbours: Ints, normals: Floats, view: _Vector, rim: Ints) -> int:
    """List the edges between the faces that a view sees and the rest. Return their number."""
    edges = 0
    for face in range(len(triangles)):
        if _dot(normals[face], view) > _EDGE_ON:
            for corner in range(3):  # Each neighbour lies opposite a corner.
                if _dot(normals[neighbours[face, corner]], view) <= _EDGE_ON:
                    rim[edges, 0] = triangles[face, (corner + 1) % 3]
                    rim[edges, 1] = triangles[face, (corner + 2) % 3]
                    edges += 1
    return edges


@inlined
def _breadth(points: Floats, edges: Ints, direction: _Vector) -> float:
    low, high = np.inf, -np.inf
    for edge in range(len(edges)):
        for end in range(2):
            along = _dot(points[edges[edge, end]], direction)
            low, high = min(low, along), max(high, along)
    return high - low


@inlined
def _dot(one: Floats, other: _Vector) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]  # type: ignore[no-any-return]


@inlined
def _unit_cross(a: _Vector, b: _Vector) -> _Vector:
    x, y, z = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    norm = (x * x + y * y + z * z) ** 0.5
    return x / norm, y / norm, z / norm
