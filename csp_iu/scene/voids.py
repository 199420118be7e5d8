"""Void outlines: the thin strips of ignored pixels that data sets draw between objects.

A *crossing* pairs two pixel sides that face each other over such a strip, and counts as one side
of border. Crossings depend only on which pixels are labelled, and so they hold for any labelling,
and for any way of cutting it into regions.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import strides_of
from csp_iu.jit import inlined, kernel

_NODATA, _VOID, _LABELLED = range(3)
_UNPAIRED = np.iinfo(np.int64).max


class Crossings(NamedTuple):
    """The flat indices of two labelled pixels, of which the first leads along an axis."""

    before: Ints
    after: Ints
    axis: Ints


@dataclass(frozen=True, eq=False)
class Voids:
    """Of the pixels that are not `labelled`, those in `void` may be outline, and the rest not."""

    labelled: Bools
    void: Bools
    width: int

    @classmethod
    def of(cls, labelled: Bools, void: Bools, width: int) -> Self | None:
        """None where there can be no outline."""
        void = void & ~labelled
        return cls(labelled, void, width) if void.any() else None

    @cached_property
    def crossings(self) -> Crossings:
        """Each side pairs with the free one that lies most nearly straight ahead, if near enough.

        Distances are Euclidean, so a slanting strip is measured across itself.
        """
        margin, shape = self.width + 1, self.labelled.shape
        kinds = self.labelled * np.uint8(_LABELLED) + self.void * np.uint8(_VOID)
        padded = np.ascontiguousarray(np.pad(kinds, margin, constant_values=_NODATA))
        by_axis = [_pairs_along(padded, axis, self.width) for axis in range(len(shape))]
        indices = np.unravel_index(np.concatenate(by_axis), padded.shape)
        before, after = np.ravel_multi_index([index - margin for index in indices], shape).T
        return Crossings(before, after, np.repeat(range(len(shape)), list(map(len, by_axis))))

    @cached_property
    def narrow(self) -> Bools:
        """The void that lies in no unlabelled box which is wider than an outline."""
        is_empty_box = ~_any_in_boxes(np.pad(self.labelled, self.width), self.width + 1)
        return self.void & ~_any_in_boxes(is_empty_box, self.width + 1)

    @cached_property
    def shores(self) -> Bools:
        """The pixels of outlines that lie against labelled ones.

        They reach `width` steps on from each end of a crossing, to take in bends and junctions.
        """
        before, after, axis = self.crossings
        step, reached = strides_of(self.void.shape)[axis], np.zeros(self.void.shape, np.bool_)
        reached.ravel()[before + step] = reached.ravel()[after - step] = True
        is_shore = self.void & _dilated(self.labelled)
        for _ in range(self.width):
            reached = _dilated(reached) & is_shore
        return reached & self.narrow

    def beside_gaps(self, connectivity: int) -> Ints:
        """The flat indices of the labelled pixels that meet an unlabelled one of no outline."""
        is_gap = ~(self.labelled | self.shores)
        if connectivity == 8:
            return np.flatnonzero(_dilated(is_gap) & self.labelled)
        is_beside = np.zeros_like(is_gap)
        for axis in range(is_gap.ndim):
            marks, gaps = is_beside.swapaxes(0, axis), is_gap.swapaxes(0, axis)
            marks[1:] |= gaps[:-1]
            marks[:-1] |= gaps[1:]
        return np.flatnonzero(is_beside & self.labelled)


def _any_in_boxes(marked: Bools, side: int) -> Bools:
    """For each box of that side that fits in the array, whether it holds a marked pixel.

    Doubling the side at each step is some ten times as quick as SciPy's filters.
    """
    for axis in range(marked.ndim):
        lines, covered = marked.swapaxes(0, axis), 1
        while step := min(covered, side - covered):
            lines, covered = lines[step:] | lines[:-step], covered + step
        marked = lines.swapaxes(0, axis)
    return marked


def _dilated(marked: Bools) -> Bools:
    return _any_in_boxes(np.pad(marked, 1), 3)


@cache
def _steps_across(width: int, ndim: int, axis: int) -> tuple[Ints, Ints]:
    """The steps (k, ndim) that a crossing may take, straightest first and then shortest.

    Also the rank of each. Mirror images share one, so that no side of the image is preferred.
    """
    reach = width + 1
    steps = np.array(list(product(range(-reach, reach + 1), repeat=ndim)))
    steps = steps[(steps[:, axis] >= 2) & ((steps**2).sum(axis=1) <= reach**2)]
    squares = (steps**2).sum(axis=1)
    slants = squares / steps[:, axis] ** 2
    _, ranks = np.unique(np.column_stack([slants, squares]), axis=0, return_inverse=True)
    order = np.argsort(ranks.ravel(), kind="stable")
    return steps[order], ranks.ravel()[order]


def _pairs_along(kinds: Ints, axis: int, width: int) -> Ints:
    """(k, 2): the crossings along one axis, as flat indices of an array with wide margins."""
    flat, strides = kinds.ravel(), strides_of(kinds.shape)
    ahead = int(strides[axis])
    starts = np.flatnonzero((flat[:-ahead] == _LABELLED) & (flat[ahead:] == _VOID))
    ends = np.flatnonzero((flat[:-ahead] == _VOID) & (flat[ahead:] == _LABELLED)) + ahead
    steps, ranks = _steps_across(width, kinds.ndim, axis)
    # A crossing passes the box between the pixel after its start and the one before its end.
    boxes = steps - 2 * (np.arange(kinds.ndim) == axis)
    table = _Steps(steps @ strides, ranks, np.abs(boxes) + 1, np.sign(boxes) * strides, ahead)
    is_end = np.zeros(len(flat), np.bool_)
    is_end[ends] = True
    # Only ties give a side a second crossing, so this is nearly always room enough.
    room = len(starts)
    while True:
        pairs = np.empty((room, 2), np.int64)
        start_ranks, end_ranks = (np.full(len(each), _UNPAIRED) for each in (starts, ends))
        found = _pair(flat, is_end, starts, ends, table, start_ranks, end_ranks, pairs)
        if found <= room:
            return pairs[:found]
        room = found


class _Steps(NamedTuple):
    """A row for each step, in flat indices."""

    offset: Ints
    rank: Ints
    box_shape: Ints  # (steps, ndim)
    box_strides: Ints  # (steps, ndim)
    ahead: int  # from a start to the first pixel of its box


@kernel
def _pair(
    kinds: Ints,
    is_end: Bools,
    starts: Ints,
    ends: Ints,
    steps: _Steps,
    start_ranks: Ints,
    end_ranks: Ints,
    pairs: Ints,
) -> int:
    """Count the pairs, and write as many as fit. The ranks say when each side was paired."""
    found = 0
    for step in range(len(steps.offset)):
        rank, end = steps.rank[step], 0
        for start in range(len(starts)):
            pixel = starts[start] + steps.offset[step]
            if start_ranks[start] < rank or not is_end[pixel]:
                continue
            while ends[end] < pixel:  # Both lists are sorted.
                end += 1
            if end_ranks[end] >= rank and _is_void(kinds, starts[start], steps, step):
                start_ranks[start] = end_ranks[end] = rank
                if found < len(pairs):
                    pairs[found, 0], pairs[found, 1] = starts[start], pixel
                found += 1
    return found


@inlined
def _is_void(kinds: Ints, start: int, steps: _Steps, step: int) -> bool:
    """Whether all of the box that a step passes is void."""
    cells, axes = 1, range(steps.box_shape.shape[1])
    for axis in axes:
        cells *= steps.box_shape[step, axis]
    for cell in range(cells):
        pixel, rest = start + steps.ahead, cell
        for axis in axes:
            pixel += rest % steps.box_shape[step, axis] * steps.box_strides[step, axis]
            rest //= steps.box_shape[step, axis]
        if kinds[pixel] != _VOID:
            return False
    return True
