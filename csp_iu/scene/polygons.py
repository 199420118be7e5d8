"""Sets of pixels as polygons, whose rings follow the pixels' sides.

The work goes by spans, so its time follows the length of the outlines and not the image's size.
Each span has a left side, which a ring walks down, and a right side, which a ring walks up.
"""

from typing import NamedTuple, Self

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import components, ranges, starts_of
from csp_iu.jit import kernel
from csp_iu.scene.pixel_sets import PixelSets


class Polygons(NamedTuple):
    """A polygon for each piece of a set that faces connect: its outer ring, and then its holes.

    They are valid as simple features: no ring touches itself, and pieces meet only at corners.
    """

    points: Ints  # (k, 2): the column and row of pixel corners. A ring ends where it began.
    ring_starts: Ints  # into the points
    polygon_starts: Ints  # into the rings
    set_starts: Ints  # into the polygons

    @classmethod
    def of(cls, sets: PixelSets) -> Self:
        piece, piece_count = _pieces(sets)
        order = np.argsort(piece, kind="stable")  # So a piece's first side is on its outer ring.
        row, first = (each[order] for each in sets.first_cells)
        stop = first + (sets.stop - sets.start)[order]
        # Span i has the sides 2i and 2i + 1.
        x, side_piece = np.column_stack([first, stop]).ravel(), piece[order].repeat(2)
        tail_y, head_y = (np.add.outer(row, steps).ravel() for steps in ([0, 1], [1, 0]))
        following = _following(side_piece, x, tail_y, head_y, sets.shape)

        turns, ring_of = np.empty(len(x), np.int64), np.empty(len(x), np.int64)
        count = _walk_rings(following, x, np.zeros(len(x), np.bool_), turns, ring_of)
        turns, ring_sizes = turns[:count], np.bincount(ring_of[:count])
        corners = np.column_stack([x[turns], head_y[turns], x[following[turns]], head_y[turns]])
        points, starts = corners.reshape(-1, 2), starts_of(2 * ring_sizes)
        closed = np.insert(points, starts[1:], points[starts[:-1]], axis=0)

        rings = np.bincount(side_piece[turns[starts[:-1] // 2]], minlength=piece_count)
        set_of_piece = np.empty(piece_count, np.int64)
        set_of_piece[piece] = sets.owner
        pieces = np.bincount(set_of_piece, minlength=sets.count)
        return cls(closed, starts_of(2 * ring_sizes + 1), starts_of(rings), starts_of(pieces))


def _pieces(sets: PixelSets) -> tuple[Ints, int]:
    """Each interval's piece, and how many there are. They are numbered in the order of the sets."""
    starts, stops = sets.edges.reshape(-1, 2).T
    starts_below, stops_below = sets.shifted(1, 0).edges.reshape(-1, 2).T
    low, high = np.searchsorted(stops, starts_below, "right"), np.searchsorted(starts, stops_below)
    above = np.repeat(np.arange(len(starts)), high - low)
    return components(len(starts), np.column_stack([above, ranges(low, high - low)]))


def _following(piece: Ints, x: Ints, tail_y: Ints, head_y: Ints, shape: tuple[int, ...]) -> Ints:
    """For each side, the next one on its ring.

    Along a line between two rows, the ends of a piece's sides join in pairs, from left to right.
    Where two pixels meet at a corner, left sides come first, which keeps the pixels joined and
    parts what lies on either hand into two rings.
    """
    height, width = shape
    is_right = np.arange(len(x)) % 2
    lines = piece.astype(np.int64) * (height + 1)
    heads, tails = (
        np.argsort(((lines + y) * (width + 1) + x) * 2 + is_right, kind="stable")
        for y in (head_y, tail_y)
    )
    following = np.empty(len(x), np.int64)
    following[heads] = tails  # Each pair is a head and a tail.
    return following


@kernel
def _walk_rings(following: Ints, x: Ints, seen: Bools, turns: Ints, ring_of: Ints) -> int:
    """List, ring by ring, the sides after which a ring turns. Returns how many there are."""
    count, ring = 0, 0
    for side in range(len(following)):
        if seen[side]:
            continue
        at = side
        while not seen[at]:
            seen[at] = True
            if x[following[at]] != x[at]:
                turns[count], ring_of[count] = at, ring
                count += 1
            at = following[at]
        ring += 1
    return count
