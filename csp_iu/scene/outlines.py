"""Outlines as chain codes (Freeman, 1961) and as line segments.

An outline runs clockwise along the sides of pixels, from the top left corner of a piece's
first pixel. A step is `a` (right), `b` (down), `c` (left) or `d` (up). Points are (x, y) of
pixel corners, from the image's top left.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.graphs import grouped
from csp_iu.jit import inlined, kernel

_STEP_X = (1, 0, -1, 0)
_STEP_Y = (0, 1, 0, -1)
_TOLERANCE = 1.5  # Pixels: just more than the stairs of a slanted line stray from it.
_TOLERANCE_A_STEP = 1 / 16  # So that a tiny region keeps its corners.


class Chain(NamedTuple):
    """A chain code, and the point where it starts."""

    x: int
    y: int
    code: str


class LineSegments(NamedTuple):
    """The sides of the polygons that follow the outlines, by region and then clockwise."""

    region: Ints  # (k,)
    start: Ints  # (k, 2)
    end: Ints  # (k, 2)

    @property
    def length(self) -> Floats:
        return np.asarray(np.hypot(*(self.end - self.start).T), np.float64)

    @property
    def orientation(self) -> Floats:
        """Degrees anticlockwise from the horizontal, from 0 up to 180."""
        right, down = (self.end - self.start).T
        return np.asarray(np.degrees(np.arctan2(-down, right)) % 180, np.float64)


@dataclass(frozen=True, eq=False)
class Outlines:
    """The outer contour of every piece of every region.

    Piece i has the steps from `starts[i]` to `starts[i + 1]`.
    """

    regions: Ints  # (pieces,): whose piece each is
    areas: Ints  # (pieces,)
    starts: Ints
    points: Ints  # (k, 2): where each step begins
    directions: Ints  # (k,): 0 to 3, for a to d
    outside: Ints  # (k,): the piece across the step, or -1

    @classmethod
    def traced(
        cls, piece_map: Ints, first_pixels: Ints, perimeters: Floats, regions: Ints, areas: Ints
    ) -> Self:
        origins = np.column_stack(np.divmod(first_pixels, piece_map.shape[1])[::-1])
        room = int(perimeters.sum())
        starts = np.zeros(len(origins) + 1, np.int64)
        points, outside = np.empty((room, 2), np.int32), np.empty(room, np.int32)
        directions = np.empty(room, np.uint8)
        padded = np.pad(np.ascontiguousarray(piece_map), 1, constant_values=-1)
        _trace(padded, origins, starts, points, directions, outside)
        used = slice(starts[-1])
        return cls(regions, areas, starts, points[used], directions[used], outside[used])

    def code(self, region: int) -> str:
        """That of the region's largest piece, and of equals the first."""
        pieces = self._pieces(region)
        return _spell(self.directions[self._steps(pieces[self.areas[pieces].argmax()])])

    def border(self, one: int, other: int) -> list[Chain]:
        """Each unbroken stretch between two regions, walked with `one` on the right."""
        outer = self._meetings(one, other)
        # Where `other` lies in a hole, only its own outline goes there: walk that backwards.
        inner = {pair for pair in self._meetings(other, one) if pair[::-1] not in outer}
        forwards = [
            self._chain(steps[0], self.directions[steps])
            for pair in sorted(outer)
            for steps in self._stretches(*pair)
        ]
        backwards = [
            self._chain(self._following[steps[-1]], (self.directions[steps[::-1]] + 2) % 4)
            for pair in sorted(inner)
            for steps in self._stretches(*pair)
        ]
        return forwards + backwards

    @cached_property
    def line_segments(self) -> LineSegments:
        """By splitting at the point furthest from the chord (Douglas and Peucker, 1973)."""
        is_corner = np.zeros(len(self.points), bool)
        _mark_corners(self.starts, self.points, is_corner)
        corners = np.flatnonzero(is_corner)
        starts = np.searchsorted(corners, self.starts)
        region = np.repeat(self.regions.astype(np.int64), np.diff(starts))
        order = np.argsort(region, kind="stable")
        first, last = corners[order], corners[_cycles(starts)[order]]
        return LineSegments(region[order], self.points[first], self.points[last])

    @cached_property
    def _following(self) -> Ints:
        return _cycles(self.starts)

    @cached_property
    def _by_region(self) -> list[Ints]:
        return grouped(np.arange(len(self.regions)), self.regions)

    def _pieces(self, region: int) -> Ints:
        if not 0 <= region < len(self._by_region):
            raise IndexError(f"there is no region {region} among {len(self._by_region)}")
        return self._by_region[region]

    def _steps(self, piece: int) -> Ints:
        return np.arange(self.starts[piece], self.starts[piece + 1])

    def _meetings(self, one: int, other: int) -> set[tuple[int, int]]:
        """Each piece of one region, with each piece of the other that its contour runs along."""
        others = self._pieces(other)
        return {
            (piece, neighbour)
            for piece in self._pieces(one).tolist()
            for neighbour in np.intersect1d(self.outside[self._steps(piece)], others).tolist()
        }

    def _stretches(self, one: int, other: int) -> list[Ints]:
        steps = self._steps(one)
        # Begin away from the border, so that no stretch is cut where the outline closes.
        steps = np.roll(steps, -np.argmax(self.outside[steps] != other))
        stretches = np.split(steps, np.flatnonzero(np.diff(self.outside[steps])) + 1)
        return [each for each in stretches if self.outside[each[0]] == other]

    def _chain(self, first_step: int, directions: Ints) -> Chain:
        x, y = self.points[first_step].tolist()
        return Chain(x, y, _spell(directions))


def _spell(directions: Ints) -> str:
    return (directions + ord("a")).tobytes().decode()


def _cycles(starts: Ints) -> Ints:
    """The item after each item, where every range of `starts` is a ring."""
    following = np.arange(1, starts[-1] + 1)
    following[starts[1:] - 1] = starts[:-1]
    return following


@inlined
def _on_right(padded: Ints, x: int, y: int, direction: int) -> int:
    """The region to the right of a step from the point (x, y)."""
    region: int = padded[y + (direction < 2), x + (direction == 0 or direction == 3)]
    return region


@kernel
def _trace(
    padded: Ints, origins: Ints, starts: Ints, points: Ints, directions: Ints, outside: Ints
) -> None:
    step = 0
    for region in range(len(origins)):
        x, y, direction = origins[region, 0], origins[region, 1], 0
        while step == starts[region] or x != origins[region, 0] or y != origins[region, 1]:
            points[step, 0], points[step, 1], directions[step] = x, y, direction
            outside[step] = _on_right(padded, x, y, (direction + 3) % 4)
            step += 1
            x, y = x + _STEP_X[direction], y + _STEP_Y[direction]
            if _on_right(padded, x, y, direction) != region:
                direction = (direction + 1) % 4
            elif _on_right(padded, x, y, (direction + 3) % 4) == region:
                direction = (direction + 3) % 4
        starts[region + 1] = step


@inlined
def _furthest(ring: Ints, first: int, last: int) -> tuple[int, float]:
    """The point between two others that is furthest from their chord, and its squared distance."""
    size = len(ring)
    x, y = float(ring[first % size, 0]), float(ring[first % size, 1])
    chord_x, chord_y = ring[last % size, 0] - x, ring[last % size, 1] - y
    square = max(chord_x**2 + chord_y**2, 1.0)
    furthest, greatest = first, 0.0
    for point in range(first + 1, last):
        right, down = ring[point % size, 0] - x, ring[point % size, 1] - y
        along = min(max((right * chord_x + down * chord_y) / square, 0.0), 1.0)
        distance = (right - along * chord_x) ** 2 + (down - along * chord_y) ** 2
        if distance > greatest:
            furthest, greatest = point, distance
    return furthest, greatest


@kernel
def _mark_corners(starts: Ints, points: Ints, is_corner: Bools) -> None:
    for region in range(len(starts) - 1):
        offset, size = starts[region], starts[region + 1] - starts[region]
        ring = points[offset : offset + size]
        tolerance = min(_TOLERANCE, size * _TOLERANCE_A_STEP)
        # The outline may begin in the middle of a side, but the point furthest off is a corner.
        first = _furthest(ring, 0, size)[0]
        is_corner[offset + first] = True
        end = first + size
        while first < end:
            last = first + 1
            while not is_corner[offset + last % size]:
                last += 1
            point, distance = _furthest(ring, first, last)
            if distance > tolerance**2:
                is_corner[offset + point % size] = True
            else:
                first = last
