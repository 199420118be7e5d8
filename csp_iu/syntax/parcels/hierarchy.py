"""Recovers from a map of fields the splits that could have made it.

Fields that nearly touch form a block. A block is split by parallel straight cuts that cross no
field, in the direction that follows the most border, and so on down to single fields.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.graphs import by_source, components, grouped

_DIRECTIONS = np.deg2rad(np.arange(180))
# The share of a field's width that a cut may shave off. Each is tried when the last finds no cut.
_SLACKS = (0.1, 0.2, 0.3, 0.45)


@dataclass(frozen=True)
class Parcel:
    """A piece of land and the parts that it is split into. A field has none."""

    shape: shapely.Geometry
    parts: tuple["Parcel", ...] = ()

    def walk(self, level: int = 1) -> Iterator[tuple[int, "Parcel"]]:
        """This parcel and all within it, each with its level."""
        yield level, self
        for part in self.parts:
            yield from part.walk(level + 1)


def recover_blocks(fields: Iterable[shapely.Geometry], gap: float = 5.0) -> list[Parcel]:
    """The blocks of a map, with their splits. Fields within `gap` map units are neighbours."""
    if not 0 < gap < np.inf:
        raise InputError(f"the gap must be a distance above 0, not {gap}")
    shapes = [checked_shape(field, f"field {number}") for number, field in enumerate(fields)]
    if not shapes:
        return []
    land = _Map(np.array(shapes), gap)
    return [
        land.parcel(*block, level=1) for block in _connected(land.fields, land.pairs, land.borders)
    ]


def checked_shape(shape: shapely.Geometry, name: str) -> shapely.Geometry:
    """A valid copy of a polygon, which may cross itself as drawn."""
    if isinstance(shape, shapely.Polygon | shapely.MultiPolygon):
        mended = shapely.make_valid(shape, method="structure", keep_collapsed=False)
        if mended.area > 0:
            return mended
    raise InputError(f"{name} must be a polygon with an area")


class _Map:
    """The fields, how far each extends across every direction, and the borders between them."""

    def __init__(self, shapes: NDArray[np.object_], gap: float) -> None:
        self._shapes = shapes
        pairs = shapely.STRtree(shapes).query(shapes, "dwithin", gap)
        self.pairs = pairs[:, pairs[0] < pairs[1]]
        self.fields, self.borders = np.arange(len(shapes)), np.arange(self.pairs.shape[1])
        self._courses = _courses(shapes, self.pairs, gap)
        corners, owner = shapely.get_coordinates(shapely.convex_hull(shapes), return_index=True)
        across = corners @ np.array([-np.sin(_DIRECTIONS), np.cos(_DIRECTIONS)])
        firsts = np.searchsorted(owner, self.fields)
        self._low = np.minimum.reduceat(across, firsts)
        self._high = np.maximum.reduceat(across, firsts)

    def parcel(self, fields: Ints, borders: Ints, level: int) -> Parcel:
        if len(fields) == 1:
            return Parcel(self._shapes[fields[0]])
        limits.PARCEL_LEVELS.check(level)
        groups = _connected(fields, self.pairs, self._uncut(fields, borders))
        parts = tuple(self.parcel(*group, level + 1) for group in groups)
        return Parcel(shapely.union_all([part.shape for part in parts]), parts)

    def _uncut(self, fields: Ints, borders: Ints) -> Ints:
        """The borders that the best cuts leave. Fields that interlock all fall apart at once."""
        one, other = np.searchsorted(fields, self.pairs[:, borders])
        alignment = (self._courses[borders, None] * np.exp(-2j * _DIRECTIONS)).real
        for slack in _SLACKS:
            strips = self._strips(fields, slack)
            cut = strips[one] != strips[other]
            followed = (alignment * cut).sum(axis=0)
            if followed.max() > 0:
                uncut: Ints = borders[~cut[:, followed.argmax()]]
                return uncut
        return np.empty(0, borders.dtype)

    def _strips(self, fields: Ints, slack: float) -> Ints:
        """(fields, directions): the strip that each field lies in, when every cut is made."""
        low, high = self._low[fields], self._high[fields]
        low, high = low + slack * (high - low), high - slack * (high - low)
        order = low.argsort(axis=0)
        covered = np.maximum.accumulate(np.take_along_axis(high, order, axis=0))
        begins = np.take_along_axis(low, order, axis=0)[1:] > covered[:-1]
        strips: Ints = np.zeros_like(order)
        np.put_along_axis(strips, order[1:], begins.cumsum(axis=0), axis=0)
        return strips


def _courses(shapes: NDArray[np.object_], pairs: Ints, gap: float) -> NDArray[np.complex128]:
    """Each border's length and direction, as a sum of steps whose angles are doubled.

    Doubling makes a step and its reverse the same.
    """
    shared = shapely.intersection(
        shapely.boundary(shapes)[pairs[0]], shapely.buffer(shapes, gap)[pairs[1]]
    )
    lines, border = shapely.get_parts(shared, return_index=True)
    points, line = shapely.get_coordinates(lines, return_index=True)
    within = line[1:] == line[:-1]
    steps = np.diff(points[:, 0] + 1j * points[:, 1])[within]
    courses = np.zeros(pairs.shape[1], np.complex128)
    np.add.at(courses, border[line[1:][within]], np.abs(steps) * np.exp(2j * np.angle(steps)))
    return courses


def _connected(fields: Ints, pairs: Ints, borders: Ints) -> list[tuple[Ints, Ints]]:
    """The groups of fields that `borders` join, each with its own borders."""
    ends = np.searchsorted(fields, pairs[:, borders]).T
    group, count = components(len(fields), ends)
    starts, rows = by_source(np.column_stack([group[ends[:, 0]], borders]), count)
    return list(zip(grouped(fields, group), np.split(rows[:, 1], starts[1:-1]), strict=True))
