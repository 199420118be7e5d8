"""The parcel grammar: a parcel at level k splits into n parts with probability P(n | k).

It is learned from the splits that could have made a map. Fields that nearly touch form a block.
A block is split by parallel straight cuts that cross no field, in the direction that follows the
most border, and so on down to single fields.

Shapes are shapely polygons in a projected coordinate system, so this needs the `geo` extra.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError, MissingExtraError
from csp_iu.graphs import by_source, components, grouped

try:
    import shapely
except ImportError:
    raise MissingExtraError("The parcel grammar", "geo") from None

_DIRECTIONS = np.deg2rad(np.arange(180))
# The share of a field's width that a cut may shave off. Each is tried when the last finds no cut.
_SLACKS = (0.1, 0.2, 0.3, 0.45)

# The prior on the number of parts is geometric. With this chance of a single part, a parcel has
# fewer than one successor on average, so splitting ends.
_PRIOR_STOP = 2 / 3
_BISECTIONS = 20  # These place a cut to a millionth of the width.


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
    shapes = [_checked_shape(field, f"field {number}") for number, field in enumerate(fields)]
    if not shapes:
        return []
    land = _Map(np.array(shapes), gap)
    return [
        land.parcel(*block, level=1) for block in _connected(land.fields, land.pairs, land.borders)
    ]


def _checked_shape(shape: shapely.Geometry, name: str) -> shapely.Geometry:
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


@dataclass(frozen=True)
class ParcelGrammar:
    """`counts[level][parts]` is how often a split was seen. A parcel left whole has one part.

    `smoothing` adds that many parcels to each level, spread by a geometric prior, so that splits
    never seen stay possible.
    """

    counts: Mapping[int, Mapping[int, int]]
    smoothing: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.smoothing < math.inf:
            raise InputError(f"smoothing must be 0 or more, not {self.smoothing}")

    @classmethod
    def learn(cls, blocks: Iterable[Parcel], smoothing: float = 0.0) -> "ParcelGrammar":
        counts: dict[int, Counter[int]] = defaultdict(Counter)
        for block in blocks:
            for level, parcel in block.walk():
                counts[level][len(parcel.parts) or 1] += 1
        if not counts:
            raise InputError("there are no blocks to learn from")
        return cls({level: dict(sorted(seen.items())) for level, seen in counts.items()}, smoothing)

    def probability(self, parts: int, level: int) -> float:
        """P(parts | level). A block is at level 1."""
        seen = self.counts.get(level, {})
        if not (total := sum(seen.values()) + self.smoothing):
            return float(parts == 1)
        prior = _PRIOR_STOP * (1 - _PRIOR_STOP) ** (parts - 1) if parts > 0 else 0.0
        return (seen.get(parts, 0) + self.smoothing * prior) / total

    def description_length(self, block: Parcel) -> float:
        """The bits that encode a block's splits, though not where the cuts lie.

        It is infinite for a split that the grammar rules out.
        """
        chances = [self.probability(len(p.parts) or 1, level) for level, p in block.walk()]
        return sum(-math.log2(chance) if chance else math.inf for chance in chances)

    def field_probabilities(
        self, parcel: Parcel, level: int = 1
    ) -> list[tuple[shapely.Geometry, float]]:
        """Each field, with the probability of the splits that lead to it and of stopping there."""
        own = self.probability(len(parcel.parts) or 1, level)
        return [
            (shape, own * probability)
            for part in parcel.parts
            for shape, probability in self.field_probabilities(part, level + 1)
        ] or [(parcel.shape, own)]

    def generate(self, shape: shapely.Geometry, seed: int = 0) -> Parcel:
        """Split `shape` at random into strips of equal area.

        The first cuts cross its long side, and those of each further level turn a right angle.
        """
        generator = np.random.default_rng(seed)
        made = count(1)

        def split(shape: shapely.Geometry, level: int, axis: Floats) -> Parcel:
            limits.PARCEL_LEVELS.check(level)
            limits.GENERATED_PARCELS.check(next(made))
            if (parts := self._draw(level, generator)) == 1:
                return Parcel(shape)
            strips = _equal_strips(shape, axis, parts)
            return Parcel(shape, tuple(split(strip, level + 1, _turned(axis)) for strip in strips))

        shape = _checked_shape(shape, "the shape to split")
        sides = np.diff(shapely.get_coordinates(shapely.oriented_envelope(shape)), axis=0)
        longest = max(sides, key=lambda side: math.hypot(*side))
        return split(shape, 1, longest / math.hypot(*longest))

    def _draw(self, level: int, generator: np.random.Generator) -> int:
        seen = self.counts.get(level, {})
        weights = np.array([*seen.values(), self.smoothing], float)
        if not weights.any():
            return 1
        choice = generator.choice(len(weights), p=weights / weights.sum())
        return [*seen, int(generator.geometric(_PRIOR_STOP))][choice]


def _turned(axis: Floats) -> Floats:
    return np.array([-axis[1], axis[0]])


def _equal_strips(shape: shapely.Geometry, axis: Floats, parts: int) -> list[shapely.Geometry]:
    """Cut across the unit vector `axis`, at places found by bisection."""
    frame = np.array([axis, _turned(axis)])
    corners = shapely.get_coordinates(shape) @ frame.T
    margin = np.ptp(corners, axis=0)
    (left, bottom), (right, top) = corners.min(axis=0) - margin, corners.max(axis=0) + margin

    def between(starts: Floats, ends: Floats) -> list[shapely.Geometry]:
        bands = shapely.transform(shapely.box(starts, bottom, ends, top), lambda xy: xy @ frame)
        # Buffering drops the lines left where a cut runs along the outline.
        return list(shapely.buffer(shapely.intersection(shape, bands), 0))

    wanted = shape.area * np.arange(1, parts) / parts
    cuts, step = np.full(parts - 1, (left + right) / 2), margin[0] / 4
    for _ in range(_BISECTIONS):
        cuts += step * np.sign(wanted - shapely.area(between(np.full_like(cuts, left), cuts)))
        step /= 2
    return between(np.append(left, cuts), np.append(cuts, right))
