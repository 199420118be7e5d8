"""Void outlines, worked out cell by cell. Nothing here shares code with the product."""

import itertools
from fractions import Fraction

import numpy as np
from scipy import ndimage


def _holds(marked, cell):
    return (
        all(0 <= at < size for at, size in zip(cell, marked.shape, strict=True)) and marked[*cell]
    )


def crossings(labelled, void, width):
    """(before, after, axis): labelled cells whose sides face each other over the void."""
    found = []
    for axis, ahead in enumerate(np.eye(labelled.ndim, dtype=int)):
        starts = [tuple(each) for each in np.argwhere(labelled) if _holds(void, each + ahead)]
        ends = [tuple(each) for each in np.argwhere(labelled) if _holds(void, each - ahead)]
        by_rank = {}
        for start, end in itertools.product(starts, ends):
            step = np.subtract(end, start)
            low, high = np.sort([start + ahead, end - ahead], axis=0)
            square = int(step @ step)
            is_near = step[axis] > 1 and square <= (width + 1) ** 2
            if is_near and void[*map(slice, low, high + 1)].all():
                rank = Fraction(square, int(step[axis]) ** 2), square
                by_rank.setdefault(rank, []).append((start, end))
        taken = []
        for rank in sorted(by_rank):
            taken += [
                (start, end)
                for start, end in by_rank[rank]
                if all(start != one and end != other for one, other in taken)
            ]
        found += [(start, end, axis) for start, end in taken]
    return found


def shores(labelled, void, width):
    """The void beside labelled cells, `width` steps on from a crossing, in no wider empty box."""
    near, wide = np.zeros((2, *void.shape), bool)
    for start, end, axis in crossings(labelled, void, width):
        ahead = np.eye(void.ndim, dtype=int)[axis]
        near[*(start + ahead)] = near[*(end - ahead)] = True
    around = np.ones((3,) * void.ndim)
    is_shore = void & ndimage.binary_dilation(labelled, around)
    near = ndimage.binary_dilation(near, around, width, is_shore)
    for last in np.ndindex(*np.add(void.shape, width)):
        box = tuple(slice(max(at - width, 0), at + 1) for at in last)
        wide[box] |= not labelled[box].any()
    return void & near & ~wide
