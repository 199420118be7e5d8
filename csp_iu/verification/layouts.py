"""Small grids whose cells stand for blocks of pixels, sized to suit a set of rules."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geodesy import Georeference
from csp_iu.geometry import Grid
from csp_iu.language import Always, Area, Count, Cover, Quantity, Rule
from csp_iu.verification.relations import PairRule

MOST_PIXELS = 20_000_000
_SMALL = ((1, 1), (2, 1), (1, 2), (3, 3))
_LARGE = ((2, 2), (4, 4), (5, 5), (7, 7))
# A middle cell with a tiny share of the scene, and one with nearly all of it.
_FRAMES = ((50, 1, 50), (1, 200, 1))
_UNEVEN_LAYOUTS = 120
_LONGEST_STRIP = 201
_LONGEST_PLAN = 25
_PARTS_OF_A_WHOLE = 1_000


@dataclass(frozen=True, eq=False)
class Layout:
    """Row heights and column widths in pixels. `metres` is a pixel's side, if rules need one."""

    heights: Ints
    widths: Ints
    ignored: Bools
    metres: float | None

    @property
    def pixels(self) -> int:
        return int(self.heights.sum()) * int(self.widths.sum())

    @property
    def grid(self) -> Grid:
        return Grid.of((self.heights.sum(), self.widths.sum()), self.georeference)

    @property
    def georeference(self) -> Georeference | None:
        if self.metres is None:
            return None
        # UTM zone 31N, where it meets the equator: any system in metres would do.
        return Georeference("EPSG:32631", (self.metres, 0, 500_000, 0, -self.metres, 0), 1.0)

    def enlarged(self, cells: Ints) -> Ints:
        """From a value for each cell to one for each pixel."""
        return cells.repeat(self.heights, axis=0).repeat(self.widths, axis=1)


class Layouts:
    """The grids to try, simplest first."""

    def __init__(self, rules: Sequence[Rule], may_ignore: bool) -> None:
        self._rules, self._may_ignore = rules, may_ignore
        self._objects = sum(rule.least for rule in rules if isinstance(rule, Count))
        sizes = [size for rule in rules if (size := _size_in(rule))]
        self._areas = [
            math.ceil(size.value) for size, is_area in sizes if is_area and size.unit == "px"
        ]
        self._distances = [
            math.floor(size.value) for size, is_area in sizes if not is_area and size.unit == "px"
        ]
        in_pixels = [_side(*each) for each in sizes if each[0].unit == "px"]
        in_metres = [_side(*each) for each in sizes if each[0].unit not in ("px", "%")]
        self._blocks = sorted({1, *(math.ceil(min(side, MOST_PIXELS)) or 1 for side in in_pixels)})
        self._spans = sorted({side or 1.0 for side in in_metres})
        self._has_shares = any(size.unit == "%" for size, _ in sizes)

    def quick(self) -> Iterator[Layout]:
        return self._even(_SMALL)

    def of_shape(self, rows: int, columns: int) -> Layout:
        return next(self._even([(rows, columns)]))

    def thorough(self) -> Iterator[Layout]:
        length = min(max(2 * self._objects + 1, 5), _LONGEST_STRIP)
        if self._has_shares:
            for sides in _FRAMES:
                lines = np.array(sides)
                span = self._spans[-1] if self._spans else None
                yield Layout(lines, lines, np.zeros((3, 3), np.bool_), _metres(span, 1))
        yield from self._tailored()
        if self._spans[1:]:
            # A speck below every size in metres, in a frame above them all.
            side = math.ceil(min(2 * self._spans[-1] / self._spans[0], MOST_PIXELS))
            lines = np.array([side, 1, side])
            yield Layout(lines, lines, np.zeros((3, 3), np.bool_), _metres(self._spans[0], 2))
        strips = [(1, length), (length, 1), (3, length)]
        yield from self._even([(3, 1), (1, 3), *strips, (3, 3), *_LARGE[:-1]])
        yield from self._uneven()
        yield from self._even(_LARGE[-1:])

    def _tailored(self) -> Iterator[Layout]:
        """Strips whose cells have the very sizes that the rules name, for rules with no leeway."""
        span = self._spans[-1] if self._spans else None
        plans = [self._shares_of(_PARTS_OF_A_WHOLE, at_least) for at_least in (True, False)]
        lengths = list(dict.fromkeys(self._areas + self._distances))
        plans += [lengths, [each for length in lengths for each in (1, length, 1)]]
        for plan in dict.fromkeys(tuple(each) for each in plans if 0 < len(each) <= _LONGEST_PLAN):
            row, cells = np.ones(1, np.int64), np.clip(plan, 1, MOST_PIXELS).astype(np.int64)
            for heights, widths in ((row, cells), (cells, row)):
                ignored = np.zeros((len(heights), len(widths)), np.bool_)
                yield Layout(heights, widths, ignored, _metres(span, 1))

    def _shares_of(self, whole: int, at_least: bool) -> list[int]:
        """A cell for each object that has a share of the scene, and the rest spread between."""
        cells = []
        for rule in self._rules:
            if isinstance(rule, Area | Cover) and rule.threshold.at_least == at_least:
                copies = min(max(self._objects, 1), _LONGEST_PLAN) if isinstance(rule, Area) else 1
                if (size := rule.threshold.quantity).unit == "%":
                    cells += [round(size.value * whole / 100)] * copies
        gap, odd = divmod(whole - sum(cells), len(cells) + 1)
        if gap < 1:
            return cells
        return [gap + odd, *(each for cell in cells for each in (cell, gap))] if cells else []

    def _even(self, shapes: Sequence[tuple[int, int]]) -> Iterator[Layout]:
        """Cells that pass every size in the rules, and cells that pass none."""
        scales = [(self._blocks[-1], -1), (1, 0)] if self._blocks[1:] or self._spans else [(1, 0)]
        for (block, end), (rows, columns) in product(scales, shapes):
            span = self._spans[end] * (1.01 if end else 0.5) if self._spans else None
            heights, widths = np.full(rows, block), np.full(columns, block)
            yield Layout(heights, widths, np.zeros((rows, columns), np.bool_), _metres(span, block))

    def _uneven(self) -> Iterator[Layout]:
        random = np.random.default_rng(0)
        sides = [1, 1, 2, 3, *self._blocks, *([5, 10, 30, 100] if self._has_shares else [])]
        for number in range(_UNEVEN_LAYOUTS):
            rows, columns = random.integers(1, 4 + number // 40, 2)
            heights, widths = random.choice(sides, rows), random.choice(sides, columns)
            if self._areas and number % 3 == 0:  # One row of these can hold an exact area.
                heights[0], widths[0] = 1, max(1, min(random.choice(self._areas), MOST_PIXELS))
            ignored = np.zeros((rows, columns), np.bool_)
            if self._may_ignore and number % 2:
                ignored = random.random((rows, columns)) < random.choice([0, 0.3])
                margins = random.integers(0, 2, (2, 2)) | (number % 8 == 1)
                ignored = np.pad(ignored, margins, constant_values=True)
                heights = np.pad(heights, margins[0], constant_values=1)
                widths = np.pad(widths, margins[1], constant_values=1)
            span = (
                random.choice(self._spans) * random.choice([0.5, 1, 1.01]) if self._spans else None
            )
            if not ignored.all():
                yield Layout(heights, widths, ignored, _metres(span, random.choice(heights)))


def _metres(span: float | None, pixels: int) -> float | None:
    return None if span is None else float(f"{span / pixels:.3g}")


def _size_in(rule: Rule) -> tuple[Quantity, bool] | None:
    """A rule's area or distance, and whether it is an area."""
    if isinstance(rule, Area | Cover):
        return rule.threshold.quantity, True
    if isinstance(rule, PairRule | Always) and rule.relation.distance is not None:
        return rule.relation.distance, False
    return None


def _side(size: Quantity, is_area: bool) -> float:
    amount = float(min(size.in_base_unit[0], Fraction(sys.float_info.max)))
    return math.sqrt(amount) if is_area else amount
