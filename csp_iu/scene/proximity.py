"""Which regions lie within a distance of each other, exactly, between pixel centres.

Each region's runs are dilated by a ball. The search sees the ball as its `reach`: how many columns
it extends at each offset in rows and in planes. A plane is the last two axes, so an image is one.
"""

from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError
from csp_iu.geometry import Spacings
from csp_iu.graphs import Adjacency, unpack_pairs
from csp_iu.jit import kernel
from csp_iu.scene.runs import Runs

_STEPS_A_SLICE = 2_000_000
_PAIRS_A_SLICE = 500_000
_ROUNDING = 1 + 1e-12  # Keeps three pixels of 0.1 m within 0.3 m.
# The columns of a table of spans.
_PLANE, _ROW, _FIRST, _LAST, _BLOCK = range(5)


class _Ball(NamedTuple):
    reach: Ints  # (offsets in planes, zones, offsets in rows): columns, or -1 out of range
    radius: Ints  # (offsets in planes,): the rows that it extends
    target: Ints  # (planes, offsets in planes): the plane so far from each, or -1
    zone_of: Ints  # (rows, blocks)


def regions_within(runs: Runs, distance: float, spacings: Spacings) -> Adjacency:
    """For each region, the others that lie so near, in ascending order."""
    if not distance >= 0 or not spacings.by_zone.min() > 0:
        raise InputError(f"cannot measure a distance of {distance} with pixels of no size")
    count, spans = runs.region_count, runs.spans.in_blocks(spacings.block_width)
    order = np.argsort(spans.region, kind="stable")
    place = (*np.divmod(spans.line, runs.shape[-2]), spans.first, spans.last)
    own = np.column_stack([*place, spans.first // spacings.block_width])[order]
    own_starts = np.searchsorted(spans.region[order], np.arange(count + 1))
    image = (runs.starts, runs.line_starts, runs.region, runs.shape[-2], runs.shape[-1])
    ball = _ball(runs.shape, distance, spacings)
    seen_by = np.full(count, -1, np.int64)
    buffer = np.empty(count + _PAIRS_A_SLICE, np.int64)
    sizes, found = np.zeros(count + 1, np.int64), [np.empty(0, np.int32)]
    region = total = 0
    while region < count:
        region, filled = _dilate(region, own_starts, own, image, ball, seen_by, sizes, buffer)
        total += filled
        limits.NEARBY_PAIRS.check(total)
        found.append(unpack_pairs(np.sort(buffer[:filled]))[1].astype(np.int32))
    return Adjacency(np.cumsum(sizes), np.concatenate(found))


def _ball(shape: tuple[int, ...], distance: float, spacings: Spacings) -> _Ball:
    by_zone = spacings.by_zone
    distance = min(distance, sum(shape) * by_zone.max())
    furthest = np.minimum(distance * _ROUNDING / by_zone.min(axis=0), np.subtract(shape, 1))
    *planes, rows, _ = furthest.astype(np.int64).tolist()
    offsets = np.array(list(product(*(range(-most, most + 1) for most in planes))), np.int64)
    between_planes = (offsets[:, None] ** 2 * by_zone[:, :-2] ** 2).sum(axis=2)
    between_rows: Floats = (by_zone[:, -2, None] * np.arange(rows + 1)) ** 2
    room = distance**2 * _ROUNDING - between_planes[..., None] - between_rows
    columns = np.minimum(np.sqrt(room.clip(0)) / by_zone[:, -1, None], shape[-1])
    reach = np.where(room < 0, -1, columns).astype(np.int32)
    radius = (reach >= 0).sum(axis=2).max(axis=1) - 1
    return _Ball(reach, radius, _planes_at(shape[:-2], offsets), spacings.zone_of)


def _planes_at(shape: tuple[int, ...], offsets: Ints) -> Ints:
    """(planes, offsets): the number of the plane at each offset from each, or -1 outside."""
    moved = np.indices(shape).reshape(len(shape), prod(shape)).T[:, None] + offsets
    strides = np.array([prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)
    is_inside = ((moved >= 0) & (moved < np.array(shape, np.int64))).all(axis=2)
    return np.where(is_inside, moved @ strides, -1)


@kernel
def _dilate(
    region: int,
    own_starts: Ints,
    own: Ints,
    image: tuple[Ints, Ints, Ints, int, int],
    ball: _Ball,
    seen_by: Ints,
    sizes: Ints,
    buffer: Ints,
) -> tuple[int, int]:
    """Go on from `region`, writing it packed with each other. Return the next, and the fill."""
    reach, radius, target, zone_of = ball
    filled = steps = 0
    while region < len(seen_by) and filled <= _PAIRS_A_SLICE and steps < _STEPS_A_SLICE:
        seen_by[region], before = region, filled
        start = stop = own_starts[region]
        while start < own_starts[region + 1]:
            while stop < own_starts[region + 1] and own[stop, _PLANE] == own[start, _PLANE]:
                stop += 1
            for offset in range(len(radius)):
                plane = target[own[start, _PLANE], offset]
                if plane >= 0 and radius[offset] >= 0:
                    disc = reach[offset], radius[offset], zone_of
                    filled, taken = _shade(
                        region, own[start:stop], plane, image, disc, seen_by, buffer, filled
                    )
                    steps += taken
            start = stop
        sizes[region + 1] = filled - before
        region += 1
    return region, filled


@kernel
def _shade(
    region: int,
    spans: Ints,
    plane: int,
    image: tuple[Ints, Ints, Ints, int, int],
    disc: tuple[Ints, int, Ints],
    seen_by: Ints,
    buffer: Ints,
    filled: int,
) -> tuple[int, int]:
    """Collect the regions of a plane that lie under these spans, dilated by a disc."""
    starts, line_starts, region_of, height, width = image
    reach, radius, zone_of = disc
    earliest = latest = steps = 0
    for row in range(max(0, spans[0, _ROW] - radius), min(height, spans[-1, _ROW] + radius + 1)):
        while spans[earliest, _ROW] < row - radius:
            earliest += 1
        while latest < len(spans) and spans[latest, _ROW] <= row + radius:
            latest += 1
        span, line = earliest, plane * height + row
        while span < latest:
            # Merge the spans' shadows on this row for as long as they overlap.
            low, high = width, -1
            while span < latest:
                # The scale half way between two rows serves both, so nearness is mutual.
                at = np.uintp(span)  # Unsigned indices spare the test for counting from the end.
                own_row = spans[at, _ROW]
                zone = zone_of[(own_row + row) >> 1, spans[at, _BLOCK]] if len(reach) > 1 else 0
                extra = reach[np.uintp(zone), np.uintp(abs(own_row - row))]
                if extra >= 0:
                    left, right = spans[at, _FIRST] - extra, spans[at, _LAST] + extra
                    if high >= 0 and (left > high + 1 or right < low - 1):
                        break
                    low, high = min(low, left), max(high, right)
                span += 1
                steps += 1
            if high < 0:
                continue
            low, high = line * width + max(low, 0), line * width + min(high, width - 1)
            run, beyond = line_starts[line], line_starts[line + 1]
            while beyond - run > 1:
                middle = (run + beyond) // 2
                run, beyond = (middle, beyond) if starts[middle] <= low else (run, middle)
            while starts[run] <= high:
                other = region_of[run]
                if other >= 0 and seen_by[other] != region:
                    seen_by[other] = region
                    buffer[filled] = region << 32 | other
                    filled += 1
                run += 1
                steps += 1
    return filled, steps
