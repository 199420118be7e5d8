"""Which regions lie within a distance of each other, exactly, between pixel centres.

Each region's runs are dilated by a ball, or by a sector of a disc. The search sees either as its
`reach`: the columns that it covers at each offset in rows and in planes. A plane is the last two
axes, so an image is one.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError
from csp_iu.geometry import Spacings, strides_of
from csp_iu.graphs import Adjacency, pack_pairs, starts_of, unpack_pairs
from csp_iu.jit import inlined, kernel
from csp_iu.scene.runs import Runs

# More pairs than this take longer to list than most searches spend in asking for them.
_MOST_LISTED = 4_000_000
_STEPS_A_SLICE = 2_000_000
_PAIRS_A_SLICE = 500_000
_ROUNDING = 1 + 1e-12  # Keeps three pixels of 0.1 m within 0.3 m.
_SECTOR = np.radians(15) + 1e-9  # to either side of a bearing
_FURTHEST_OUTSIDE = 10_000  # pixels, for a small image
# The columns of a table of spans.
_PLANE, _ROW, _FIRST, _LAST, _BLOCK = range(5)


class Sector(NamedTuple):
    """The directions that lie near a bearing."""

    heading: Floats  # a unit vector along the axes, on the ground
    aspect: float  # the ground's length of a unit down the rows, over that of one along them


class _Ball(NamedTuple):
    reach: Ints  # (offsets in planes, zones, offsets in rows, 2): the least and the most columns
    radius: Ints  # (offsets in planes,): the rows that it extends
    target: Ints  # (planes, offsets in planes): the plane so far from each, or -1
    zone_of: Ints  # (rows, blocks)
    offsets: Ints  # (offsets in planes, axes before the last two)


class _Sought(NamedTuple):
    """The spans of the regions that a search looks for, in raster order."""

    line_starts: Ints  # (planes, rows + 1) into the spans
    first: Ints
    last: Ints
    furthest: Ints  # the greatest `last` so far in the line, since spans may overlap
    region: Ints
    next_group: Ints  # the next span that belongs to another group
    groups: Ints  # (regions,)


class Proximity:
    """The relation `within` for one distance. No region stands in it to itself."""

    def __init__(
        self, runs: Runs, distance: float, spacings: Spacings, sector: Sector | None = None
    ) -> None:
        """With a `sector`, the second region of a pair lies that way from the first."""
        if not distance >= 0 or not spacings.by_zone.min() > 0:
            raise InputError(f"cannot measure a distance of {distance} with pixels of no size")
        self.region_count = runs.region_count
        self._runs = runs
        self._ball_in = partial(_ball, distance=distance, spacings=spacings, sector=sector)
        self._ball, self._is_round = self._ball_in(runs.shape), sector is None
        spans = runs.spans.in_blocks(spacings.block_width)
        order = np.argsort(spans.region, kind="stable")
        place = (*np.divmod(spans.line, runs.shape[-2]), spans.first, spans.last)
        self._own = np.column_stack([*place, spans.first // spacings.block_width])[order]
        self._own_starts = starts_of(np.bincount(spans.region, minlength=self.region_count))

    @cached_property
    def listed(self) -> Adjacency | None:
        """For each region, all that lie near it, in ascending order. None if they are too many."""
        slices: list[Ints] = [np.zeros(0, np.int64)]
        total = 0
        for pairs in self.pairs(np.arange(self.region_count)):
            total += len(pairs)
            if total > _MOST_LISTED:
                return None
            slices.append(pack_pairs(*pairs.T))
        firsts, seconds = unpack_pairs(np.sort(np.concatenate(slices)))
        starts = np.searchsorted(firsts, np.arange(self.region_count + 1))
        return Adjacency(starts, seconds.astype(np.int32))

    def pairs(
        self,
        regions: Ints,
        among: Bools | None = None,
        groups: Ints | None = None,
        most: int | None = None,
    ) -> Iterator[Ints]:
        """Slices (k, 2) of the pairs of one of these regions and a region near it.

        The second is one that `among` marks, and is in another of the `groups` than the first. The
        search from a region ends once it has found `most`.
        """
        is_plain = among is None and groups is None
        sought = self._everything if is_plain else self._sought(among, groups)
        most = self.region_count if most is None else min(most, self.region_count)
        own, pending = (self._own_starts, self._own), np.ascontiguousarray(regions, np.int64)
        seen_by = np.full(self.region_count, -1, np.int32)
        while len(pending) and len(sought.region):
            buffer = np.empty((min(most * len(pending), most + _PAIRS_A_SLICE), 2), np.int32)
            done, filled = _dilate(pending, own, sought, self._ball, most, seen_by, buffer)
            pending = pending[done:]
            yield buffer[:filled]

    def steps_towards(self, axis: int, end: int) -> int:
        """The most cells by which it reaches out towards one end of an axis."""
        # A sector may cross a side only far beyond the corner.
        room = max(*self._runs.shape, _FURTHEST_OUTSIDE)
        ball = self._ball if self._is_round else self._ball_in((room, room))
        reach, sign = ball.reach, 2 * end - 1
        planes, _, rows = np.nonzero(is_reached := reach[..., 0] <= reach[..., 1])
        columns = reach[is_reached][:, end]
        steps = [*ball.offsets[planes].T, rows - reach.shape[2] // 2, columns][axis]
        return int((sign * steps).max(initial=0))

    @cached_property
    def _everything(self) -> _Sought:
        return self._sought(None, None)

    def _sought(self, among: Bools | None, groups: Ints | None) -> _Sought:
        spans, (*planes, rows, _) = self._runs.spans, self._runs.shape
        kept = slice(None) if among is None else np.flatnonzero(among[spans.region])
        groups = np.arange(self.region_count) if groups is None else groups.astype(np.int64)
        lines = rows * np.arange(prod(planes))[:, None] + np.arange(rows + 1)
        region = spans.region[kept]
        group_ends = np.append(np.flatnonzero(np.diff(groups[region])) + 1, len(region))
        next_group = np.repeat(group_ends, np.diff(group_ends, prepend=0))
        line_starts = np.searchsorted(spans.line[kept], lines)
        first, last = spans.first[kept], spans.last[kept]
        offset = spans.line[kept] * self._runs.shape[-1]
        furthest = np.maximum.accumulate(offset + last) - offset
        return _Sought(line_starts, first, last, furthest, region, next_group, groups)


def _ball(
    shape: tuple[int, ...], distance: float, spacings: Spacings, sector: Sector | None
) -> _Ball:
    by_zone = spacings.by_zone
    distance = min(distance, 2 * sum(shape) * by_zone.max())
    furthest = np.minimum(distance * _ROUNDING / by_zone.min(axis=0), shape)
    *planes, rows, _ = furthest.astype(np.int64).tolist()
    offsets = np.array(list(product(*(range(-most, most + 1) for most in planes))), np.int64)
    between_planes = (offsets[:, None] ** 2 * by_zone[:, :-2] ** 2).sum(axis=2)
    down: Floats = by_zone[:, -2, None] * np.arange(-rows, rows + 1)
    room = distance**2 * _ROUNDING - between_planes[..., None] - down**2
    right = np.where(room < 0, -1, np.sqrt(room.clip(0)))
    left, right = (-right, right) if sector is None else _narrowed(-right, right, down, sector)
    columns = np.stack([left, right], axis=-1) / by_zone[:, -1, None, None]
    columns = columns.clip(-shape[-1] - 1, shape[-1] + 1)
    reach = np.stack([np.ceil(columns[..., 0]), np.floor(columns[..., 1])], axis=-1).astype(
        np.int32
    )
    is_reached = (reach[..., 0] <= reach[..., 1]).any(axis=1)
    radius = np.where(is_reached, np.abs(np.arange(-rows, rows + 1)), -1).max(axis=1)
    return _Ball(reach, radius, _planes_at(shape[:-2], offsets), spacings.zone_of, offsets)


def _narrowed(left: Floats, right: Floats, down: Floats, sector: Sector) -> tuple[Floats, Floats]:
    """Narrow each row of a disc to the inner side of the sector's two straight edges."""
    angle = np.arctan2(*sector.heading)
    for turn in (-1, 1):
        edge = angle + turn * _SECTOR
        crossing = sector.aspect * down / np.tan(edge)
        if turn * np.sin(edge) > 0:
            left = np.maximum(left, crossing)
        else:
            right = np.minimum(right, crossing)
    return left, right


def _planes_at(shape: tuple[int, ...], offsets: Ints) -> Ints:
    """(planes, offsets): the number of the plane at each offset from each, or -1 outside."""
    moved = np.indices(shape).reshape(len(shape), prod(shape)).T[:, None] + offsets
    strides = strides_of(shape)
    is_inside = ((moved >= 0) & (moved < np.array(shape, np.int64))).all(axis=2)
    return np.where(is_inside, moved @ strides, -1)


@kernel
def _dilate(
    regions: Ints,
    own: tuple[Ints, Ints],
    sought: _Sought,
    ball: _Ball,
    most: int,
    seen_by: Ints,
    buffer: Ints,
) -> tuple[int, int]:
    """Write the pairs of the first few regions. Return how many regions, and how many pairs."""
    own_starts, spans = own
    done = filled = steps = 0
    while done < len(regions) and filled + most <= len(buffer) and steps < _STEPS_A_SLICE:
        region, room = regions[done], buffer[: filled + most]
        start = stop = own_starts[region]
        while start < own_starts[region + 1] and filled < len(room):
            while stop < own_starts[region + 1] and spans[stop, _PLANE] == spans[start, _PLANE]:
                stop += 1
            for offset in range(len(ball.radius)):
                plane = ball.target[spans[start, _PLANE], offset]
                if plane >= 0 and ball.radius[offset] >= 0:
                    disc = ball.reach[offset], ball.radius[offset], ball.zone_of
                    filled, taken = _shade(
                        region, spans[start:stop], plane, sought, disc, seen_by, room, filled
                    )
                    steps += taken
            start = stop
        done += 1
    return done, filled


@inlined
def _shade(
    region: int,
    spans: Ints,
    plane: int,
    sought: _Sought,
    disc: tuple[Ints, int, Ints],
    seen_by: Ints,
    buffer: Ints,
    filled: int,
) -> tuple[int, int]:
    """Collect the regions of a plane that lie under these spans, dilated by a disc."""
    line_starts = sought.line_starts[plane]
    reach, radius, zone_of = disc
    top = max(0, spans[0, _ROW] - radius)
    bottom = min(len(line_starts) - 1, spans[-1, _ROW] + radius + 1)
    if line_starts[top] == line_starts[bottom]:
        return filled, 1
    earliest = latest = 0
    steps = bottom - top
    for row in range(top, bottom):
        if filled == len(buffer):
            break
        line = line_starts[row], line_starts[row + 1]
        if line[0] == line[1]:
            continue
        while spans[earliest, _ROW] < row - radius:
            earliest += 1
        while latest < len(spans) and spans[latest, _ROW] <= row + radius:
            latest += 1
        steps += latest - earliest
        span = earliest
        while span < latest:
            # Merge the spans' shadows on this row for as long as they overlap.
            low, high = 0, -1
            while span < latest:
                # The scale half way between two rows serves both, so nearness is mutual.
                at = np.uintp(span)  # Unsigned indices spare the test for counting from the end.
                own_row = spans[at, _ROW]
                zone = zone_of[(own_row + row) >> 1, spans[at, _BLOCK]] if len(reach) > 1 else 0
                offset = np.uintp(reach.shape[1] // 2 + row - own_row)
                least, most = reach[np.uintp(zone), offset, 0], reach[np.uintp(zone), offset, 1]
                if least <= most:
                    left, right = spans[at, _FIRST] + least, spans[at, _LAST] + most
                    if high < low:
                        low, high = left, right
                    elif left > high + 1 or right < low - 1:
                        break
                    low, high = min(low, left), max(high, right)
                span += 1
            filled = _collect(region, sought, line, (low, high), seen_by, buffer, filled)
    return filled, steps


@inlined
def _collect(
    region: int,
    sought: _Sought,
    line: tuple[int, int],
    columns: tuple[int, int],
    seen_by: Ints,
    buffer: Ints,
    filled: int,
) -> int:
    """Pair a region with those of other groups in some columns of a line. Return the fill."""
    (span, stop), (low, high) = line, columns
    if sought.first[span] > high or sought.furthest[stop - 1] < low:
        return filled
    beyond = stop
    while span < beyond:
        middle = (span + beyond) >> 1
        span, beyond = (middle + 1, beyond) if sought.furthest[middle] < low else (span, middle)
    while span < stop and sought.first[span] <= high and filled < len(buffer):
        other = sought.region[span]
        if seen_by[other] == region or sought.last[span] < low:
            span += 1
        elif sought.groups[other] == sought.groups[region]:
            span = sought.next_group[span]
        else:
            seen_by[other] = region
            buffer[filled, 0], buffer[filled, 1] = region, other
            filled += 1
    return filled
