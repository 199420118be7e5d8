"""Regions laid end to end along one line, each with a margin, and their cavities.

A set of pixels is then a sorted list of interval ends, and a step along any axis is a shift.
"""

from itertools import product
from math import prod

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.geometry import strides_of
from csp_iu.graphs import components, ranges
from csp_iu.scene.runs import Runs


def end_to_end(runs: Runs) -> tuple[Ints, tuple[int, ...]]:
    """The ends of all spans, as flat indices into an array (regions, ...), and its shape."""
    spans, shape = runs.spans, (runs.region_count, *(size + 1 for size in runs.shape))
    indices = (runs.span_ends(axis)[0] for axis in range(len(runs.shape)))
    starts = np.ravel_multi_index((spans.region, *indices), shape)
    return np.sort(np.append(starts, starts + spans.length)), shape


def covered(one: Ints, other: Ints, least: int, most: int) -> Ints:
    """The intervals that lie in so many of two sets of intervals."""
    ends = np.append(one, other)
    order = np.argsort(ends, kind="stable")
    ends, depth = ends[order], np.cumsum(1 - 2 * (order & 1))
    is_last = np.diff(ends, append=-1) != 0  # of the ends that fall on one place
    is_covered = ((least <= depth) & (depth <= most))[is_last]
    return np.asarray(ends[is_last][np.diff(is_covered, prepend=False)])


def patches(ends: Ints, strides: Ints) -> tuple[Ints, int]:
    """For each interval the patch that faces connect it to, and the number of patches."""
    starts, stops = ends.reshape(-1, 2).T
    links = [
        _pairs_with_ranges(
            np.searchsorted(stops, starts + stride, "right"),
            np.searchsorted(starts, stops + stride),
        )
        for stride in strides[:-1]
    ]
    return components(len(starts), np.concatenate(links))


def cavities(runs: Runs, scene: Runs | None = None) -> Ints:
    """How many patches of other cells each region encloses. Patches connect at corners too.

    A cavity is made of gaps between a region's spans in one line. A gap leaks if it meets a cell
    of a neighbouring line that lies beyond all of the region's spans there.
    With a `scene`, only the cavities that hold a cell of one of its regions count.
    """
    ends, shape = end_to_end(runs)
    between = ends[1:-1].reshape(-1, 2)
    is_gap = between[:, 0] // shape[-1] == between[:, 1] // shape[-1]
    starts, stops = between[is_gap].T
    filled = np.concatenate([ends[:1], between[~is_gap].ravel(), ends[-1:]])
    strides = strides_of(shape)[1:-1].tolist()
    leaks, links = np.zeros(len(starts), np.bool_), []
    for step in filter(any, product((-1, 0, 1), repeat=len(strides))):
        shift = np.dot(step, strides)
        first, last = starts + shift - 1, stops + shift
        at_first, at_last = (np.searchsorted(filled, each, "right") for each in (first, last))
        leaks |= (at_first != at_last) | (at_first % 2 == 0)
        if shift > 0:
            met = np.searchsorted(stops, first, "right"), np.searchsorted(starts, last, "right")
            links.append(_pairs_with_ranges(*met))
    patch_of, count = components(len(starts), np.concatenate(links))
    owner = np.zeros(count, np.int64)
    owner[patch_of] = starts // prod(shape[1:])
    is_closed = np.bincount(patch_of, leaks, count) == 0
    if scene is not None:
        firsts = np.ravel_multi_index(np.unravel_index(starts, shape)[1:], runs.shape)
        labelled = _labelled_in(scene, np.asarray(firsts), stops - starts)
        is_closed &= np.bincount(patch_of, labelled, count) > 0
    return np.bincount(owner[is_closed], minlength=runs.region_count)


def _labelled_in(scene: Runs, firsts: Ints, lengths: Ints) -> Floats:
    """How many cells of each range of flat indices belong to a region."""
    before = np.append(0, np.cumsum(np.diff(scene.starts) * (scene.region >= 0)))
    at_first, at_stop = np.interp([firsts, firsts + lengths], scene.starts, before)
    return np.asarray(at_stop - at_first)


def _pairs_with_ranges(lows: Ints, highs: Ints) -> Ints:
    """(k, 2): each i with every number from `lows[i]` up to `highs[i]`."""
    counts = highs - lows
    own = np.repeat(np.arange(len(counts)), counts)
    return np.column_stack([own, ranges(lows, counts)])
