"""Regions as runs of pixels along a grid's last axis, in any number of dimensions.

Shapes and borders are sums over runs, which are far fewer than pixels. A line is a row of pixels
along that axis; lines are numbered in raster order, so in a plane they are the rows.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import line_offsets
from csp_iu.graphs import components, ranges
from csp_iu.jit import kernel
from csp_iu.scene.windows import strips

_CACHED_PIXELS = 2**18  # So many fit the processor's cache, with their comparisons.


class Overlaps(NamedTuple):
    """The runs that share columns with a run some fixed step further on, in raster order."""

    pairs: Ints  # (k, 2): the earlier run and the later
    length: Ints  # (k,): the columns that they share


class Spans(NamedTuple):
    """The runs that belong to a region, in raster order. `last` is a column of the run."""

    region: Ints
    line: Ints
    first: Ints
    last: Ints
    length: Ints

    @classmethod
    def joined(cls, parts: Iterable["Spans"]) -> Self:
        """One part after another, and so in raster order only within each."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def in_blocks(self, width: int) -> "Spans":
        """These spans, cut wherever a block of so many columns ends."""
        pieces = self.last // width - self.first // width + 1
        if not (pieces > 1).any():
            return self
        span = np.repeat(np.arange(len(pieces)), pieces)
        block = ranges(self.first // width, pieces)
        first = np.maximum(self.first[span], block * width)
        last = np.minimum(self.last[span], (block + 1) * width - 1)
        return Spans(self.region[span], self.line[span], first, last, last - first + 1)

    def weighed(self, weights: Ints, width: int, count: int) -> Ints:
        """Each of `count` regions' sum of a weight for its pixels, by line and block of columns."""
        spans = self.in_blocks(width)
        sizes = spans.length * weights[spans.line, spans.first // width]
        return np.bincount(spans.region, sizes, count).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs that tile a grid in raster order. None goes on into the next line.

    Run i covers the flat pixel indices from `starts[i]` up to `starts[i + 1]`, and belongs to
    `region[i]`, which is -1 where pixels are ignored. `stacks` has the runs that share a face along
    each axis but the last. Runs that follow each other in a line belong to different regions.
    """

    shape: tuple[int, ...]
    starts: Ints
    region: Ints
    region_count: int
    stacks: tuple[Overlaps, ...]

    @classmethod
    def from_ids(cls, ids: Ints, valid: Bools | None) -> Self:
        """Make a region of each piece of valid pixels with one id that faces connect."""
        starts = run_starts(ids[..., None], valid)
        return cls.from_keys(ids.shape, starts, ids.ravel()[starts[:-1]], valid)

    @classmethod
    def from_keys(
        cls, shape: tuple[int, ...], starts: Ints, keys: Ints, valid: Bools | None
    ) -> Self:
        """Join the valid runs that share a face and have the same key."""
        present = np.ones(len(keys), bool) if valid is None else valid.ravel()[starts[:-1]]
        return cls.from_present(shape, starts, keys, present)

    @classmethod
    def from_present(cls, shape: tuple[int, ...], starts: Ints, keys: Ints, present: Bools) -> Self:
        """`from_keys`, with the valid ones marked by run."""
        stacks = _stacks(shape, starts)
        return cls(shape, starts, *_pieces(stacks, keys, present), stacks)

    @classmethod
    def from_regions(cls, shape: tuple[int, ...], cuts: Ints, region: Ints, count: int) -> Self:
        """From the region between each two `cuts`, among which are the ends of all lines."""
        begins = np.ones(len(cuts), np.bool_)
        begins[1:-1] = region[1:] != region[:-1]
        begins[_line_starts(shape, cuts)] = True
        return cls(shape, cuts[begins], region[begins[:-1]], count, _stacks(shape, cuts[begins]))

    def merged(self, object_of: Ints, count: int) -> "Runs":
        """The same pixels, with region i renamed `object_of[i]`, which is -1 to ignore it."""
        region = np.append(object_of, -1).astype(np.int32)[self.region]
        return Runs.from_regions(self.shape, self.starts, region, count)

    @cached_property
    def pieces(self) -> tuple["Runs", Ints]:
        """A region for each piece of a region that faces connect, and whose piece each is."""
        piece, count = _pieces(self.stacks, self.region, self.region >= 0)
        whole = np.empty(count + 1, np.int32)  # Ignored runs write to the spare entry.
        whole[piece] = self.region
        return Runs(self.shape, self.starts, piece, count, self.stacks), whole[:-1]

    @cached_property
    def spans(self) -> Spans:
        return self._spans_of(np.flatnonzero(self.region >= 0))

    @property
    def outer_spans(self) -> Spans:
        """Some of the spans, among which are all that reach an edge of the grid."""
        is_outer_line = np.ones(self.shape[:-1], np.bool_)
        is_outer_line[(slice(1, -1),) * is_outer_line.ndim] = False
        is_outer = np.repeat(is_outer_line.ravel(), np.diff(self.line_starts))
        is_outer[self.line_starts[:-1]] = is_outer[self.line_starts[1:] - 1] = True
        return self._spans_of(np.flatnonzero(is_outer & (self.region >= 0)))

    def _spans_of(self, runs: Ints) -> Spans:
        line, first = np.divmod(self.starts[runs], self.shape[-1])
        length = self.starts[runs + 1] - self.starts[runs]
        return Spans(self.region[runs].astype(np.intp), line, first, first + length - 1, length)

    @property
    def areas(self) -> Floats:
        """Each region's pixels. It needs no spans, which weigh much on a noisy map."""
        sums = np.bincount(self.region + 1, np.diff(self.starts), self.region_count + 1)
        return sums[1:].astype(np.float64)

    def span_ends(self, axis: int) -> tuple[Ints, Ints]:
        """Each span's first and last index along an axis."""
        spans = self.spans
        if axis == len(self.shape) - 1:
            return spans.first, spans.last
        index = spans.line if len(self.shape) == 2 else self._line_indices[axis]
        return index, index

    @cached_property
    def _line_indices(self) -> tuple[Ints, ...]:
        return np.unravel_index(self.spans.line, self.shape[:-1])

    @cached_property
    def region_map(self) -> Ints:
        return self.paint(self.region)

    @cached_property
    def line_starts(self) -> Ints:
        """The first run of each line, and then the number of runs."""
        return _line_starts(self.shape, self.starts)

    def strips(self) -> list[slice]:
        """Ranges of lines that tile the grid, each small enough to work on at once."""
        return strips((prod(self.shape[:-1]), self.shape[-1]))

    def total(self, values: NDArray[Any] | None) -> Floats:
        """Each region's sum of a value for each span; with None, its number of spans."""
        return np.bincount(self.spans.region, values, self.region_count).astype(np.float64)

    def extremes(self, lows: Ints, highs: Ints) -> tuple[Ints, Ints]:
        """Each region's least of `lows` and greatest of `highs`, given for each span."""
        least = np.full(self.region_count, np.iinfo(np.int64).max)
        greatest = np.zeros(self.region_count, np.int64)
        np.minimum.at(least, self.spans.region, lows)
        np.maximum.at(greatest, self.spans.region, highs)
        return least, greatest

    def paint(self, by_run: NDArray[Any]) -> NDArray[Any]:
        """An image in which every pixel has the value of its run."""
        flat = np.repeat(by_run, np.diff(self.starts), axis=0)
        return flat.reshape(self.shape + by_run.shape[1:])

    def region_lines(self, lines: slice) -> Ints:
        """Some lines of `region_map`, without the cost of the rest."""
        first, stop = self.line_starts[[lines.start, lines.stop]]
        lengths = np.diff(self.starts[first : stop + 1])
        return np.repeat(self.region[first:stop], lengths).reshape(-1, self.shape[-1])

    def regions_at(self, pixels: Ints) -> Ints:
        """The region, or -1, of each flat pixel index."""
        return np.asarray(self.region[np.searchsorted(self.starts, pixels, side="right") - 1])

    def faces(self, axis: int, lines: slice) -> tuple[Ints, Ints, Ints]:
        """The regions (or -1) before and after each stretch of border, and its number of faces.

        A stretch belongs to the line of the run before it.
        """
        first, stop = self.line_starts[[lines.start, lines.stop]].tolist()
        if axis < len(self.stacks):
            pairs, length = self.stacks[axis]
            # Searching a column of `pairs` with NumPy would copy it.
            low, high = (bisect_left(pairs[:, 0], run) for run in (first, stop))
            before, after = self.region[pairs[low:high]].T
            differ = np.flatnonzero(before != after)
            return before[differ], after[differ], length[low:high][differ]
        inside_line = np.ones(stop - first, bool)
        inside_line[self.line_starts[lines] - first] = False
        run = first + np.flatnonzero(inside_line)
        return self.region[run - 1], self.region[run], np.ones(len(run), np.int32)

    def diagonals(self) -> tuple[Ints, Ints]:
        """The regions (or -1) of the runs that meet at an edge or a corner only."""
        meetings = [each.pairs for each in self._slants]
        for pairs, _ in (*self.stacks, *self._slants):
            earlier, later = pairs.T
            both_end = np.flatnonzero((np.diff(earlier) > 0) & (np.diff(later) > 0))
            at = both_end[self.starts[earlier[both_end + 1]] % self.shape[-1] > 0]
            meetings.append(np.column_stack([earlier[at], later[at + 1]]))
            meetings.append(np.column_stack([earlier[at + 1], later[at]]))
        one, other = self.region[np.vstack(meetings)].T
        return one, other

    def contacts(self, wanted: Bools) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Two runs that meet in any way, the first of them wanted, and its pixel where they do."""
        width = self.shape[-1]
        run = np.flatnonzero(wanted[:-1])
        run = run[self.starts[run + 1] % width > 0]
        yield run, run + 1, self.starts[run + 1] - 1
        for pairs, length in (*self.stacks, *self._slants):
            at = np.flatnonzero(wanted[pairs[:, 0]])
            earlier, later = pairs[at].T
            own = self.starts[earlier]
            first = own + np.maximum(self.starts[later] % width - own % width, 0)
            stop = first + length[at]
            yield earlier, later, (first + stop) // 2
            # The overlaps on either side hold the runs that lie corner to corner with this one.
            left, right = first % width > 0, stop % width > 0
            yield earlier[left], pairs[at[left] - 1, 1], first[left]
            yield earlier[right], pairs[at[right] + 1, 1], stop[right] - 1

    @cached_property
    def _slants(self) -> list[Overlaps]:
        """The overlaps between lines that touch only diagonally. A plane has none."""
        offsets = line_offsets(len(self.shape), diagonal=True)
        return [_overlaps(self.shape, self.starts, offset) for offset in offsets]


def run_starts(values: NDArray[Any], valid: Bools | None) -> Ints:
    """Where the runs of equal pixels begin in an (..., W, B) array, and then its pixel count."""
    width, bands = values.shape[-2:]
    flat, kept = values.reshape(-1, bands), None if valid is None else valid.ravel()
    parts = []
    for start in range(0, len(flat), _CACHED_PIXELS):
        stop = min(start + _CACHED_PIXELS, len(flat))
        begins = np.zeros(stop - start, bool)
        later, earlier = slice(max(start, 1), stop), slice(max(start, 1) - 1, stop - 1)
        differs = begins[later.start - start :]
        for band in range(bands):
            differs |= flat[later, band] != flat[earlier, band]
        if kept is not None:
            differs &= kept[later]
            differs |= kept[later] != kept[earlier]
        begins[-start % width :: width] = True
        parts.append(start + np.flatnonzero(begins))
    return np.concatenate([*parts, [len(flat)]])


def painted(starts: Ints, by_run: NDArray[Any]) -> NDArray[Any]:
    """Each pixel's value, from its run's. Memory that stays 0 is never touched, and so is free."""
    flat = np.zeros(starts[-1], by_run.dtype)
    _fill_runs(starts, by_run, flat)
    return flat


@kernel
def _fill_runs(starts: Ints, by_run: NDArray[Any], flat: NDArray[Any]) -> None:
    for run in range(len(by_run)):
        if by_run[run]:
            flat[starts[run] : starts[run + 1]] = by_run[run]


def _line_starts(shape: tuple[int, ...], starts: Ints) -> Ints:
    return np.searchsorted(starts, np.arange(prod(shape[:-1]) + 1) * shape[-1])


def _stacks(shape: tuple[int, ...], starts: Ints) -> tuple[Overlaps, ...]:
    offsets = line_offsets(len(shape), diagonal=False)
    return tuple(_overlaps(shape, starts, offset) for offset in offsets)


def _pieces(stacks: tuple[Overlaps, ...], keys: Ints, present: Bools) -> tuple[Ints, int]:
    pairs = stacks[0].pairs if len(stacks) == 1 else np.vstack([each.pairs for each in stacks])
    return components(len(keys), pairs, keys, present)


def _overlaps(shape: tuple[int, ...], starts: Ints, offset: tuple[int, ...]) -> Overlaps:
    """Between each line and the one at this offset, where there is one."""
    numbers = np.arange(prod(shape[:-1])).reshape(shape[:-1])
    within = {1: slice(-1), 0: slice(None), -1: slice(1, None)}
    earlier = numbers[tuple(within[step] for step in offset)].ravel()
    later = numbers[tuple(within[-step] for step in offset)].ravel()
    line_starts = _line_starts(shape, starts)
    pairs, length = np.empty((2 * len(starts), 2), np.int32), np.empty(2 * len(starts), np.int32)
    found = _merge_lines(starts, line_starts[earlier], line_starts[later], shape[-1], pairs, length)
    return Overlaps(pairs[:found], length[:found])


@kernel
def _merge_lines(
    starts: Ints, earlier: Ints, later: Ints, width: int, pairs: Ints, length: Ints
) -> int:
    """Walk along pairs of lines, which `earlier` and `later` give by their first runs."""
    found = 0
    for pair in range(len(earlier)):
        one, other = earlier[pair], later[pair]
        position, shift = starts[one], starts[other] - starts[one]
        line_end = position + width
        while position < line_end:
            one_end, other_end = starts[one + 1], starts[other + 1] - shift
            end = min(one_end, other_end)
            pairs[found, 0], pairs[found, 1], length[found] = one, other, end - position
            found += 1
            position = end
            one += one_end == end
            other += other_end == end
    return found


@dataclass(frozen=True, eq=False)
class ScanLines:
    """The regions that are met down each column, or along each row. Ignored pixels are skipped.

    Lines that meet the same regions in the same order share a route.
    Route r is `regions[starts[r]:starts[r + 1]]`, and may meet a region more than once.
    """

    starts: Ints
    regions: Ints
    route_of: Ints  # (lines,): -1 for a line with no labelled pixel
    pixels: Ints  # (lines,): how many are labelled

    @classmethod
    def along_rows(cls, region_map: Ints) -> Self:
        """From the regions (lines, length) along each line, as `Grid.lines_from` gives them."""
        height, width = region_map.shape
        flat = np.ascontiguousarray(region_map)
        begins = run_starts(flat[..., None], None)[:-1]
        begins = begins[flat.ravel()[begins] >= 0]
        met = flat.ravel()[begins].astype(np.int64)
        ends = np.searchsorted(begins, np.arange(height + 1) * width).tolist()
        numbers: dict[bytes, int] = {}
        route_of = [
            numbers.setdefault(met[start:stop].tobytes(), len(numbers)) if start < stop else -1
            for start, stop in pairwise(ends)
        ]
        starts = np.cumsum([0, *map(len, numbers)]) // met.itemsize
        regions = np.frombuffer(b"".join(numbers), np.int64).copy()
        return cls(starts, regions, np.array(route_of), (flat >= 0).sum(axis=1))

    def __len__(self) -> int:
        """The number of routes."""
        return len(self.starts) - 1

    def route(self, number: int) -> Ints:
        return self.regions[self.starts[number] : self.starts[number + 1]]
