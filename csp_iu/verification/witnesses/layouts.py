"""The grids on which to look for a witness, as in bounded model finding: small ones first.

A cell is one variable, and stands for a block of pixels. So a few cells can meet a rule on a large
area, if their sizes suit it. Sizes come from boundary-value analysis: below, at and above those
that the rules name. The list is not complete, so finding no witness proves nothing.
"""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import cycle, product
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.arrays import Bools, Ints
from csp_iu.geodesy import Georeference
from csp_iu.geometry import UNITS, Grid
from csp_iu.language import ObjectBound, Quantity, Rule
from csp_iu.placement import Placement
from csp_iu.verification.witnesses.demands import sizes_in

_Item = TypeVar("_Item")

MOST_PIXELS = 20_000_000  # A witness is drawn and judged pixel by pixel.
_ENCLOSURE = 3  # Cells along each axis, so that one is inner.
_SQUARES, _LARGEST = (3, 2, 4, 5), 7
_USUAL_VOXEL = 0.001  # in metres, for a file whose rules ask for no size
# A middle cell with a tiny share of the scene, and one with nearly all of it.
_FRAMES = ((50, 1, 50), (1, 200, 1))
# In cells. The solver has only a moment for each grid, so strips are capped.
_SHORTEST_STRIP, _LONGEST_STRIP, _LONGEST_TAILORED = 5, 201, 25
_WHOLE = 1_000  # the pixels of a strip that is tailored to shares, so each is right to 0.1%
# Factors that put a cell's side clear of a size in metres, even after rounding.
_BELOW, _ABOVE = 0.5, 1.01
_PIXEL_SIZES = (1e-12, 1e12)  # in metres. Far beyond these, a map's arithmetic overflows.
_PIXELS_A_SIDE = (1, 2, 4, 10)
# Random grids start at up to 3 cells a side, and gain one after every 40 grids.
_RANDOM_GRIDS, _FIRST_SIZE, _GRIDS_A_SIZE = 120, 3, 40
# The sides of their cells, in pixels. Shares need very unequal ones.
_SIDES, _SIDES_FOR_SHARES = (1, 1, 2, 3), (5, 10, 30, 100)
_IGNORED_SHARES = (0, 0.3)  # of a random grid's inner cells: none, or enough to part objects
# Random grids take these in turn. The lengths share no factor, so every combination comes up.
# Most grids stay plain, since most witnesses need neither an exact area nor ignored pixels.
_HAS_EXACT_AREA = (True, False, False)
_MARGINS = (None, "all", None, "some", None, "some", None, "some")  # None ignores no cell at all.


@dataclass(frozen=True, eq=False)
class Layout:
    """The cells' `sides` along each axis, in pixels. `metres` is a pixel's side, if rules need one.

    The axes run from the top, in a volume from the front, and from the left.
    """

    sides: tuple[Ints, ...]
    ignored: Bools
    metres: float | None

    @classmethod
    def of(
        cls, sides: Iterable[ArrayLike], metres: float | None, ignored: Bools | None = None
    ) -> Self:
        """No volume is one voxel thick, so such a cell is made two."""
        lengths = tuple(map(np.array, sides))
        if len(lengths) > 2:
            lengths = tuple(2 * each if each.sum() == 1 else each for each in lengths)
        if ignored is None:
            ignored = np.zeros(tuple(map(len, lengths)), np.bool_)
        return cls(lengths, ignored, metres)

    @property
    def heights(self) -> Ints:
        return self.sides[0]

    @property
    def widths(self) -> Ints:
        return self.sides[-1]

    @property
    def depths(self) -> Ints | None:
        return self.sides[1] if len(self.sides) > 2 else None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(each.sum()) for each in self.sides)

    @property
    def pixels(self) -> int:
        return math.prod(self.shape)

    @property
    def grid(self) -> Grid:
        return Grid.of(self.shape, self.georeference, placement=self.placement)

    @property
    def georeference(self) -> Georeference | None:
        if self.metres is None or self.depths is not None:
            return None
        # UTM zone 31N, where it meets the equator: any system in metres would do.
        return Georeference("EPSG:32631", (self.metres, 0, 500_000, 0, -self.metres, 0), 1.0)

    @property
    def placement(self) -> Placement | None:
        """That of a file whose axes run to the patient's right, back and bottom, as these do."""
        if self.depths is None:
            return None
        spacing = [self.metres or _USUAL_VOXEL] * 3
        return Placement.of(self.shape[::-1], spacing, np.diag([1.0, -1, -1]), np.zeros(3))

    def enlarged(self, cells: Ints) -> Ints:
        """From a value for each cell to one for each pixel."""
        for axis, lengths in enumerate(self.sides):
            cells = cells.repeat(lengths, axis)
        return cells


class _Scales(NamedTuple):
    """Three choices of a pixel's side in metres. All are None if no rule speaks of metres."""

    exact: float | None = None  # One pixel just meets the largest size in metres.
    fine: float | None = None  # One pixel is below every size in metres.
    coarse: float | None = None  # The widest cell is above every size in metres.

    @classmethod
    def of(cls, metre_sides: Sequence[float], widest_cell: int) -> Self:
        if not metre_sides:
            return cls()
        return cls(
            exact=_rounded(max(metre_sides)),
            fine=_rounded(min(metre_sides) * _BELOW),
            coarse=_rounded(max(metre_sides) * _ABOVE / widest_cell),
        )


class Layouts:
    """The grids to try, simplest first.

    Each size in a rule suggests a *side* for a square cell. `area >= 100` and `within 10 of` both
    suggest 10 pixels, and `area >= 1 ha` suggests 100 metres.
    """

    def __init__(self, rules: Sequence[Rule], may_ignore: bool, ndim: int = 2) -> None:
        rules = [part for rule in rules for part in rule.parts]
        self._rules, self._may_ignore, self._ndim = rules, may_ignore, ndim
        self._objects = sum(rule.tally.least for rule in rules if rule.tally)  # that rules demand
        sizes = [size for rule in rules for size in sizes_in(rule)]
        self._has_shares = any(size.unit == "%" for size, _ in sizes)
        in_pixels = [(size, is_area) for size, is_area in sizes if size.unit == "px"]
        in_metres = [(size, is_area) for size, is_area in sizes if size.unit not in ("px", "%")]
        self._areas = [math.ceil(size.value) for size, is_area in in_pixels if is_area]
        self._distances = [math.floor(size.value) for size, is_area in in_pixels if not is_area]
        pixel_sides = (math.ceil(min(_side(*each, ndim), MOST_PIXELS)) or 1 for each in in_pixels)
        self._pixel_sides = sorted({1, *pixel_sides})
        self._metre_sides = sorted({_side(*each, ndim) or 1.0 for each in in_metres})
        self._scales = _Scales.of(self._metre_sides, widest_cell=self._pixel_sides[-1])

    def quick(self) -> Iterator[Layout]:
        """Enough for a label alone, for a border each way, and for an enclosure."""
        return self._even([self._square(1), *self._strips(2, 1), self._square(_ENCLOSURE)])

    def of_shape(self, *shape: int) -> Layout:
        return next(self._even([shape]))

    def _square(self, side: int) -> tuple[int, ...]:
        return (side,) * self._ndim

    def _strips(self, along: _Item, across: _Item) -> list[tuple[_Item, ...]]:
        """For each axis, one value for it and another for the rest."""
        axes = range(self._ndim)
        return [tuple(along if axis == each else across for each in axes) for axis in axes]

    def sides(self, metres: float | None) -> list[int]:
        """The sides that the rules suggest, in pixels of this size."""
        in_metres = (min(side / metres, MOST_PIXELS) for side in self._metre_sides if metres)
        return [*self._pixel_sides, *map(math.ceil, in_metres)]

    def random_scale(self, random: np.random.Generator) -> float | None:
        """A pixel's side in metres, which goes a few times into one that the rules suggest."""
        if not self._metre_sides:
            return None
        return _rounded(random.choice(self._metre_sides) / random.choice(_PIXELS_A_SIDE))

    def thorough(self) -> Iterator[Layout]:
        if self._has_shares:
            yield from (Layout.of([sides] * self._ndim, self._scales.exact) for sides in _FRAMES)
        yield from self.tailored()
        if len(self._metre_sides) > 1:
            # A speck below every size in metres, in a frame above them all.
            side = math.ceil(min(2 * self._metre_sides[-1] / self._metre_sides[0], MOST_PIXELS))
            yield Layout.of([[side, 1, side]] * self._ndim, self._scales.fine)
        # A strip has room for every counted object, with a gap on each side.
        length = min(max(2 * self._objects + 1, _SHORTEST_STRIP), _LONGEST_STRIP)
        strips = [*self._strips(3, 1), *self._strips(length, 1)[::-1], self._strips(length, 3)[-1]]
        yield from self._even([*strips, *map(self._square, _SQUARES)])
        yield from self._random()
        yield from self._even([self._square(_LARGEST)])

    def tailored(self) -> Iterator[Layout]:
        """Strips whose cells have the very sizes that the rules name, for rules with no leeway."""
        lengths = list(dict.fromkeys(self._areas + self._distances))
        spaced = [each for length in lengths for each in (1, length, 1)]
        strips = (self._shares(at_least=True), self._shares(at_least=False), lengths, spaced)
        for strip in dict.fromkeys(map(tuple, strips)):
            if 0 < len(strip) <= _LONGEST_TAILORED:
                cells = [min(max(length, 1), MOST_PIXELS) for length in strip]
                across = [1] if self._ndim == 2 else [1, 1]
                for sides in self._strips(cells, across)[::-1]:
                    yield Layout.of(sides, self._scales.exact)

    def _shares(self, *, at_least: bool) -> list[int]:
        """A cell for each object that has a share of the scene, and the rest spread between."""
        # `every A has area >= 20%` needs a cell for each A that other rules demand. Label sets
        # overlap, so any count may bear on A, and the sum of all counts is enough.
        objects = min(max(self._objects, 1), _LONGEST_TAILORED)
        cells = []
        for rule in self._rules:
            area = rule.shape.area_threshold
            if area and area.at_least == at_least and area.quantity.unit == "%":
                copies = objects if isinstance(rule.shape, ObjectBound) else 1
                cells += [round(area.quantity.value * _WHOLE / 100)] * copies
        gap, odd = divmod(_WHOLE - sum(cells), len(cells) + 1)
        if gap < 1 or not cells:
            return cells
        return [gap + odd, *(each for cell in cells for each in (cell, gap))]

    def _even(self, shapes: Sequence[tuple[int, ...]]) -> Iterator[Layout]:
        """Grids of equal cells: first above every size in the rules, and then below them all."""
        widest = self._pixel_sides[-1]
        above, below = (widest, self._scales.coarse), (1, self._scales.fine)
        cells = [above, below] if widest > 1 or self._metre_sides else [below]
        for (side, metres), shape in product(cells, shapes):
            yield Layout.of(([side] * count for count in shape), metres)

    def _random(self) -> Iterator[Layout]:
        """Grids of unequal cells, the same in every run."""
        random = np.random.default_rng(0)
        sides = [*_SIDES, *self._pixel_sides, *(_SIDES_FOR_SHARES if self._has_shares else ())]
        turns = zip(range(_RANDOM_GRIDS), cycle(_HAS_EXACT_AREA), cycle(_MARGINS))
        for number, has_exact_area, margins in turns:
            most_cells = _FIRST_SIZE + number // _GRIDS_A_SIZE
            shape = random.integers(1, most_cells, self._ndim, endpoint=True)
            *others, widths = (random.choice(sides, count) for count in shape)
            if self._areas and has_exact_area:  # A cell one pixel high can have any area.
                widths[0] = max(1, min(random.choice(self._areas), MOST_PIXELS))
                for lengths in others:
                    lengths[0] = 1
            layout = Layout.of([*others, widths], None)
            if self._may_ignore and margins is not None:
                layout = _with_ignored(layout, random, all_round=margins == "all")
            metres = None  # the height of one of the rows
            if self._metre_sides:
                metres = random.choice(self._metre_sides) * random.choice([_BELOW, 1, _ABOVE])
            if not layout.ignored.all():
                pixels = random.choice(layout.heights)
                yield replace(layout, metres=None if metres is None else _rounded(metres / pixels))


def _with_ignored(layout: Layout, random: np.random.Generator, *, all_round: bool) -> Layout:
    """Ignore some cells, and add ignored margins, which keep objects off the scene's edge."""
    ignored = random.random(layout.ignored.shape) < random.choice(_IGNORED_SHARES)
    margins = random.integers(0, 2, (ignored.ndim, 2))  # 0 or 1 cell at each end of each axis
    if all_round:
        margins[:] = 1
    sides = map(partial(np.pad, constant_values=1), layout.sides, margins)
    return Layout.of(sides, layout.metres, np.pad(ignored, margins, constant_values=True))


def _rounded(metres: float) -> float:
    """To three figures, since a witness shows its scale."""
    return float(f"{np.clip(metres, *_PIXEL_SIZES):.3g}")


def _side(size: Quantity, is_area: bool, ndim: int) -> float:
    amount = float(min(size.in_base_unit[0], Fraction(sys.float_info.max)))
    power = UNITS[size.unit].power if size.unit in UNITS else ndim if is_area else 1
    return (amount, math.sqrt(amount), math.cbrt(amount))[power - 1]
