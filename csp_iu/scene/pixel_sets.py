"""Sets of pixels in a plane, which may overlap, as intervals along its rows.

Pixels are numbered in raster order within a frame that has a margin of one pixel. So a step to a
neighbour is an addition, and never wraps into another row of the image.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import pack_pairs, ranges, unpack_pairs
from csp_iu.jit import inlined, kernel
from csp_iu.scene.runs import Runs, Spans

# Steps to a pixel's neighbours, in rows and columns.
SIDES = ((1, 0), (0, 1), (-1, 0), (0, -1))
CORNERS = ((1, 1), (1, -1), (-1, -1), (-1, 1))

_Intervals = tuple[Ints, Ints, Ints]  # Where each owner's begin; their starts; their stops.


class Shared(NamedTuple):
    """The pairs of sets that have pixels in common, sorted, and how many."""

    pairs: Ints  # (k, 2)
    pixels: Ints

    def apart_from_self(self) -> "Shared":
        kept = self.pairs[:, 0] != self.pairs[:, 1]
        return Shared(self.pairs[kept], self.pixels[kept])


@dataclass(frozen=True, eq=False)
class PixelSets:
    """Set `owner[i]` holds the pixels from `start[i]` up to `stop[i]`.

    Intervals are sorted by owner and then by start. Those of one owner do not meet.
    """

    shape: tuple[int, ...]
    count: int
    owner: Ints
    start: Ints
    stop: Ints

    @classmethod
    def from_spans(cls, shape: tuple[int, ...], count: int, spans: Spans) -> Self:
        """The spans may come in any order."""
        start = (spans.line.astype(np.int64) + 1) * (shape[1] + 2) + spans.first + 1
        return cls(shape, count, spans.region.astype(np.int64), start, start + spans.length)._tidy()

    @classmethod
    def of(cls, runs: Runs) -> Self:
        """A set for each region."""
        return cls.from_spans(runs.shape, runs.region_count, runs.spans)

    @cached_property
    def spans(self) -> Spans:
        """In raster order."""
        order = self._raster_order
        line, first = (each[order] for each in self.first_cells)
        length = (self.stop - self.start)[order]
        return Spans(self.owner[order], line, first, first + length - 1, length)

    @property
    def first_cells(self) -> tuple[Ints, Ints]:
        """The row and the column at which each interval starts."""
        line, first = np.divmod(self.start, self._stride)
        return line - 1, first - 1

    @cached_property
    def area(self) -> Ints:
        return np.bincount(self.owner, self.stop - self.start, self.count).astype(np.int64)

    # New sets

    def united(self, group_of: Ints, count: int) -> Self:
        """The union of the sets in each of `count` groups. A set in group -1 is left out."""
        group = group_of[self.owner].astype(np.int64)
        kept = group >= 0
        return type(self)(self.shape, count, group[kept], self.start[kept], self.stop[kept])._tidy()

    def union_of(self, marked: Bools) -> Self:
        """One set, with the pixels of all that are marked."""
        return self.united(np.where(marked, 0, -1), 1)

    def taken(self, numbers: Ints) -> Self:
        """These sets, in this order. One may be taken several times."""
        sizes = np.diff(self._owner_starts)[numbers]
        owner = np.repeat(np.arange(len(numbers)), sizes)
        at = ranges(self._owner_starts[numbers], sizes)
        return type(self)(self.shape, len(numbers), owner, self.start[at], self.stop[at])

    def shifted(self, down: int, across: int) -> Self:
        """Moved by at most one pixel each way, perhaps into the margin."""
        step = down * self._stride + across
        return replace(self, start=self.start + step, stop=self.stop + step)

    def dilated(self, connectivity: int) -> Self:
        """Each set with the pixels beside it, including those in the margin."""
        steps = SIDES + CORNERS if connectivity == 8 else SIDES
        copies = [self, *(self.shifted(*step) for step in steps)]
        owner = np.concatenate([each.owner for each in copies])
        start = np.concatenate([each.start for each in copies])
        stop = np.concatenate([each.stop for each in copies])
        return replace(self, owner=owner, start=start, stop=stop)._tidy()

    def __and__(self, other: Self) -> Self:
        """Each set's intersection with the other's set of the same number."""
        return self._combined(other, np.logical_and)

    def __sub__(self, other: Self) -> Self:
        return self._combined(other, np.greater)

    def _combined(self, other: Self, rule: Callable[[Bools, Bools], Bools]) -> Self:
        # A stable sort merges the two sorted lists in linear time.
        edges = np.sort(np.concatenate([self.edges, other.edges]), kind="stable")
        # A pixel is in a set if an odd number of edges come no later than it.
        in_own = np.searchsorted(self.edges, edges, side="right") % 2 == 1
        in_other = np.searchsorted(other.edges, edges, side="right") % 2 == 1
        changes = np.diff(rule(in_own, in_other), prepend=False)
        return self._from_edges(edges[changes][::2], edges[changes][1::2])

    def _tidy(self) -> Self:
        """The same sets, with intervals sorted, and joined where they meet."""
        starts, stops = self.edges[::2], self.edges[1::2]
        order = np.argsort(starts, kind="stable")
        starts, reach = starts[order], np.maximum.accumulate(stops[order])
        is_first = np.ones(len(starts), np.bool_)
        is_first[1:] = starts[1:] > reach[:-1]
        return self._from_edges(starts[is_first], reach[np.roll(is_first, -1)])

    @cached_property
    def edges(self) -> Ints:
        """Each interval's start and stop, when every set has a frame of its own in one long row."""
        offsets = self._frame * self.owner[:, None]
        return (np.column_stack([self.start, self.stop]) + offsets).ravel()

    def _from_edges(self, starts: Ints, stops: Ints) -> Self:
        owner, start = np.divmod(starts, self._frame)
        return replace(self, owner=owner, start=start, stop=start + stops - starts)

    @property
    def _stride(self) -> int:
        return self.shape[1] + 2

    @property
    def _frame(self) -> int:
        """The pixels of a frame, and one more to keep it apart from the next."""
        return (self.shape[0] + 2) * self._stride + 1

    @cached_property
    def _owner_starts(self) -> Ints:
        return np.searchsorted(self.owner, np.arange(self.count + 1))

    @cached_property
    def _raster_order(self) -> Ints:
        return np.argsort(self.start, kind="stable")

    # Between sets

    def shared(self, other: Self) -> Shared:
        """Pairs of a set here and a set of the other.

        Of two intervals that overlap, one begins within the other. Searching for just those keeps
        the work in proportion to the overlaps, however long the intervals are.
        """
        own, theirs, pixels = self._beginning_within(other, strictly=False)
        more_theirs, more_own, more_pixels = other._beginning_within(self, strictly=True)
        keys = np.concatenate([pack_pairs(own, theirs), pack_pairs(more_own, more_theirs)])
        distinct, place = np.unique(keys, return_inverse=True)
        totals = np.bincount(place, np.concatenate([pixels, more_pixels]), len(distinct))
        return Shared(np.column_stack(unpack_pairs(distinct)), totals.astype(np.int64))

    def intersections(self, other: Self, pairs: Ints) -> Self:
        """For each of some distinct pairs of a set here and a set of the other, what they share."""
        own, theirs = self._meetings(other, strictly=False)
        more_theirs, more_own = other._meetings(self, strictly=True)
        own, theirs = np.append(own, more_own), np.append(theirs, more_theirs)
        wanted, met = pack_pairs(*pairs.T), pack_pairs(self.owner[own], other.owner[theirs])
        kept, order = np.isin(met, wanted), np.argsort(wanted)
        pair = order[np.searchsorted(wanted[order], met[kept])]
        start = np.maximum(self.start[own], other.start[theirs])[kept]
        stop = np.minimum(self.stop[own], other.stop[theirs])[kept]
        return type(self)(self.shape, len(pairs), pair, start, stop)._tidy()

    def _meetings(self, other: Self, *, strictly: bool) -> tuple[Ints, Ints]:
        """Each interval here, with each of the other's that begins within it."""
        order = other._raster_order
        low, high = np.searchsorted(other.start[order], [self.start + strictly, self.stop])
        return np.repeat(np.arange(len(low)), high - low), order[ranges(low, high - low)]

    def shared_pixels(self, other: Self, pairs: Ints) -> Ints:
        """(k, 2): the row and column of a pixel amid what each pair shares, or -1 if nothing."""
        own, theirs = ((each._owner_starts, each.start, each.stop) for each in (self, other))
        pixels = np.zeros(len(pairs), np.int64)  # 0 is the corner of the margin.
        _find_shared(own, theirs, np.ascontiguousarray(pairs, np.int64), pixels)
        row, column = np.divmod(pixels, self._stride)
        return np.column_stack([row - 1, column - 1])

    def covered_by(self, other: Self) -> Ints:
        """(k, 2): the pairs of a set here and a set of the other that holds all its pixels."""
        pairs, pixels = self.shared(other)
        return np.asarray(pairs[pixels == self.area[pairs[:, 0]]])

    def shared_with_any(self, other: Self, marked: Bools) -> Ints:
        """For each set, how many of its pixels lie in any marked set of the other."""
        pairs, pixels = self.shared(other.union_of(marked))
        return np.bincount(pairs[:, 0], pixels, self.count).astype(np.int64)

    def _beginning_within(self, other: Self, *, strictly: bool) -> Ints:
        """(3, k): a set, a set of the other with intervals that begin in it, and their overlap."""
        order = other._raster_order
        theirs = other.owner[order], other.start[order], other.stop[order]
        low = np.searchsorted(theirs[1], self.start + strictly)
        high = np.searchsorted(theirs[1], self.stop)
        meetings = np.bincount(self.owner, high - low, self.count)
        room = int(np.minimum(meetings, other.count).sum())
        limits.SHAPE_PAIRS.check(room)
        found, row_of = np.empty((3, room), np.int64), np.full(other.count, -1)
        filled = _add_overlaps(self.owner, self.stop, low, high, theirs, row_of, found)
        return found[:, :filled]

    def flattened(self) -> Runs:
        """Runs in which each pixel belongs to the last set that holds it."""
        (height, width), spans = self.shape, self.spans
        start = spans.line * width + spans.first
        stop = start + spans.length
        cuts = np.unique(np.concatenate([np.arange(height + 1) * width, start, stop]))
        low, high = np.searchsorted(cuts, start), np.searchsorted(cuts, stop)
        top = np.full(len(cuts) - 1, -1, np.int32)
        _raise_to(top, low, high, spans.region)
        return Runs.from_regions(self.shape, cuts, top, self.count)


@kernel
def _add_overlaps(
    owner: Ints,
    stop: Ints,
    low: Ints,
    high: Ints,
    theirs: tuple[Ints, Ints, Ints],
    row_of: Ints,
    found: Ints,
) -> int:
    """Sum the overlaps of each interval with theirs from `low` up to `high`, by pair of owners."""
    their_owner, their_start, their_stop = theirs
    filled = 0
    for interval in range(len(owner)):
        for other in range(low[interval], high[interval]):
            row = row_of[their_owner[other]]
            if row < 0 or found[0, row] != owner[interval]:
                row = row_of[their_owner[other]] = filled
                found[0, row], found[1, row], found[2, row] = owner[interval], their_owner[other], 0
                filled += 1
            found[2, row] += min(stop[interval], their_stop[other]) - their_start[other]
    return filled


@kernel
def _find_shared(own: _Intervals, theirs: _Intervals, pairs: Ints, pixels: Ints) -> None:
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        count, _ = _walk_shared(own, theirs, one, other, -1)
        if count:
            _, pixels[pair] = _walk_shared(own, theirs, one, other, count // 2 + 1)


@inlined
def _walk_shared(
    own: _Intervals, theirs: _Intervals, one: int, other: int, most: int
) -> tuple[int, int]:
    """Count the intervals that two sets share, up to `most`. Also give the middle of the last."""
    (own_bounds, own_start, own_stop), (their_bounds, their_start, their_stop) = own, theirs
    i, j, count, middle = own_bounds[one], their_bounds[other], 0, 0
    while i < own_bounds[one + 1] and j < their_bounds[other + 1] and count != most:
        start, stop = max(own_start[i], their_start[j]), min(own_stop[i], their_stop[j])
        if start < stop:
            count, middle = count + 1, (start + stop) // 2
        if own_stop[i] == stop:
            i += 1
        else:
            j += 1
    return count, middle


@kernel
def _raise_to(top: Ints, low: Ints, high: Ints, values: Ints) -> None:
    for interval in range(len(values)):
        for at in range(low[interval], high[interval]):
            top[at] = max(top[at], values[interval])
