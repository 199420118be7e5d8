"""The spurs, necks and strips of regions that are thinner than a box.

A morphological opening by the box takes those away, but also the corners and stair steps of fat
shapes. So each patch that it takes is thin only if it has a *tip*, which lies far from what the
opening keeps, or is a *neck*, which meets that in two places. Both are also sought with the box
halved again and again, so that a whisker is not excused for being shorter than a wide box.

Sets of pixels are the sorted interval ends of intervals.py.
"""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import strides_of
from csp_iu.graphs import components, ranges
from csp_iu.scene.intervals import covered, end_to_end, patches

if TYPE_CHECKING:
    from csp_iu.scene.graph import RegionGraph


class ThinSpans(NamedTuple):
    """Runs of pixels, by region."""

    region: Ints
    cells: Ints  # (k, ndim): the index of the first pixel
    length: Ints

    @classmethod
    def of(cls, ends: Ints, shape: tuple[int, ...]) -> Self:
        firsts, stops = ends.reshape(-1, 2).T
        region, *cells = np.unravel_index(firsts, shape)
        return cls(region, np.column_stack(cells), stops - firsts)


class ThinParts(NamedTuple):
    spans: ThinSpans
    part: Ints  # for each span, a number that those of one part share
    tips: ThinSpans


def thin_parts(graph: "RegionGraph", sides: tuple[int, ...]) -> ThinParts:
    whole, shape = end_to_end(graph.runs)
    openings = [_Opening(whole, shape, box) for box in _halvings(sides)]
    widest, tips = openings[0], whole[:0]
    is_thin = np.zeros(widest.patch_count, np.bool_)
    for opening in openings:
        own_tips = opening.tips()
        is_thin[widest.patch_at(own_tips[::2])] = True
        pixels = opening.pixels_of(~is_thin[widest.patch_at(opening.taken[::2])])
        is_thin[widest.patch_at(pixels[opening.are_in_necks(pixels)])] = True
        tips = covered(tips, own_tips, 1, 2)
    chosen = is_thin[widest.patch_of]
    spans = ThinSpans.of(widest.taken[chosen.repeat(2)], shape)
    return ThinParts(spans, widest.patch_of[chosen], ThinSpans.of(tips, shape))


def outside_boxes(graph: "RegionGraph", sides: tuple[int, ...]) -> ThinSpans:
    """All that the opening takes: the thin parts, and the corners and stair steps too."""
    whole, shape = end_to_end(graph.runs)
    return ThinSpans.of(_Opening(whole, shape, sides).taken, shape)


def _halvings(sides: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    yield sides
    while max(sides) > 2:
        sides = tuple((side + 1) // 2 for side in sides)
        yield sides


class _Opening:
    """The pixels that lie in a box within their region, and the patches of those that do not."""

    def __init__(self, whole: Ints, shape: tuple[int, ...], sides: tuple[int, ...]) -> None:
        strides = strides_of(shape[1:])
        self._strides, self._sides = strides, sides
        shifts = [
            min(2**power, side - 2**power) * stride
            for side, stride in zip(sides, strides, strict=True)
            for power in range((side - 1).bit_length())
        ]
        kept = whole
        for shift in shifts:
            kept = covered(kept, kept - shift, 2, 2)
        for shift in shifts:
            kept = covered(kept, kept + shift, 1, 2)
        self._kept, self.taken = kept, covered(whole, kept, 1, 1)
        self.patch_of, self.patch_count = patches(self.taken, strides)

    def patch_at(self, pixels: Ints) -> Ints:
        return np.asarray(self.patch_of[np.searchsorted(self.taken, pixels, "right") // 2])

    def pixels_of(self, intervals: Bools) -> Ints:
        firsts, stops = self.taken.reshape(-1, 2)[intervals].T
        return ranges(firsts, stops - firsts)

    def tips(self) -> Ints:
        """The pixels that lie as many steps from the kept ones as the box is wide, or more."""
        left, front = self.taken, self._kept
        for step in range(1, max(self._sides)):
            strides, reached = self._strides[np.greater(self._sides, step)], left[:0]
            for shift in (*strides, *-strides):
                reached = covered(reached, covered(left, front + shift, 2, 2), 1, 2)
            if not len(reached):
                break
            left, front = covered(left, reached, 1, 1), reached
        return left

    def are_in_necks(self, pixels: Ints) -> Bools:
        """For the pixels of some whole patches, whether theirs has faces on two separate shores.

        A patch's *shores* are the connected pieces of the kept pixels round it.
        """
        steps = np.array(list(product((-1, 0, 1), repeat=len(self._strides))))
        patch, around = self.patch_at(pixels), pixels[:, None] + steps @ self._strides
        own, step = np.nonzero(np.searchsorted(self._kept, around, "right") % 2)
        if not len(own):
            return np.zeros(len(pixels), np.bool_)
        # A pixel may be on the shores of several patches, so each patch has a copy of its own.
        places, place = np.unique(around[own, step], return_inverse=True)
        apart = patch[own].astype(np.int64) * len(places)
        copies, first, copy = np.unique(apart + place, return_index=True, return_inverse=True)
        links = []
        for stride in self._strides:
            following = _positions(places, places + stride)[place[first]]
            joined = _positions(copies, np.where(following < 0, -1, apart[first] + following))
            links.append(np.column_stack([np.arange(len(copies)), joined])[joined >= 0])
        shore_of, _ = components(len(copies), np.concatenate(links))
        is_face = np.abs(steps).sum(axis=1)[step] == 1
        _, one_each = np.unique(shore_of[copy[is_face]], return_index=True)
        shores = np.bincount(patch[own[is_face][one_each]], minlength=self.patch_count)
        return np.asarray(shores[patch] > 1)


def _positions(ranked: Ints, wanted: Ints) -> Ints:
    """Where each wanted number is in a sorted array, or -1."""
    at = np.searchsorted(ranked, wanted).clip(max=len(ranked) - 1)
    return np.where(ranked[at] == wanted, at, -1)
