"""Simple figures that come near a set of pixels, and the ends that a line of boxes shares."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from skimage.morphology import convex_hull_image

from csp_iu.arrays import Bools, Floats, Ints

Box = Ints  # (ndim, 2): its start and its stop along each axis

# A spur is thinner than this share of the largest ball in its object.
_SPUR = 0.4
_ASCENTS = 3  # along each axis
# Two boxes are in one line if they share this much of their joint extent.
_IN_LINE = 0.5


def slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(start, stop) for start, stop in box.tolist())


def nearest_values(values: Ints, sources: Bools, wanted: Bools) -> Ints:
    """For each wanted pixel, the value at the source that lies nearest to it."""
    nearest = ndimage.distance_transform_edt(~sources, return_distances=False, return_indices=True)
    return np.asarray(values[tuple(nearest[:, wanted])])


def overlap(one: Bools, other: Bools) -> float:
    """Intersection over union."""
    return float((one & other).sum() / max((one | other).sum(), 1))


def figures(pixels: Bools, gains: Floats) -> Iterator[Bools]:
    """With its holes filled, without its spurs, the convex hulls of both, and as a box."""
    filled = ndimage.binary_fill_holes(pixels, np.ones((3,) * pixels.ndim, np.bool_))
    core = _without_spurs(filled)
    yield from (filled, core)
    if pixels.ndim == 2:
        yield from map(convex_hull_image, (filled, core))
    box = np.zeros_like(pixels)
    box[slices(best_box(pixels, gains))] = True
    yield box


def _without_spurs(pixels: Bools) -> Bools:
    """The largest part that is left after an opening by a cube, which keeps upright corners."""
    depth = ndimage.distance_transform_cdt(np.pad(pixels, 1)).max()
    side = 2 * int(_SPUR * depth) + 1
    eroded = ndimage.minimum_filter(pixels, side, mode="constant")
    parts, _ = ndimage.label(ndimage.maximum_filter(eroded, side, mode="constant"))
    return np.asarray(parts == 1 + np.bincount(parts.ravel())[1:].argmax())


def best_box(pixels: Bools, gains: Floats) -> Box:
    """An upright box near some pixels that gains much, found by moving one axis at a time."""
    found = []
    for start in (pixels, _without_spurs(pixels)):  # Long spurs would mislead the first step.
        (extent,) = ndimage.find_objects(start.view(np.uint8))
        box = np.array([(each.start, each.stop) for each in extent])
        for axis in list(range(pixels.ndim)) * _ASCENTS:
            box[axis] = 0, pixels.shape[axis]
            box[axis] = best_interval(profile(gains[slices(box)], axis))
        found.append(box)
    return max(found, key=lambda box: gains[slices(box)].sum())


def profile(gains: Floats, axis: int) -> Floats:
    """The sum at each index along an axis."""
    return np.asarray(gains.sum(axis=tuple(set(range(gains.ndim)) - {axis})))


def best_interval(gains: Floats) -> tuple[int, int]:
    """The interval with the greatest sum that is not empty."""
    before = np.append(0, np.cumsum(gains))
    stop = 1 + int((before[1:] - np.minimum.accumulate(before[:-1])).argmax())
    return int(before[:stop].argmin()), stop


def lines_of(ends: Ints, weights: Ints, *, takes_strays: bool) -> Iterator[Bools]:
    """Sort intervals (n, 2) into lines, the best supported first, and mark each one's members.

    With `takes_strays`, a line also takes every interval that has its middle there.
    """
    distinct, kind = np.unique(ends, axis=0, return_inverse=True)
    weight, (starts, stops) = np.bincount(kind.ravel(), weights), distinct.T
    shared = np.minimum(stops[:, None], stops) - np.maximum(starts[:, None], starts)
    joint = np.maximum(stops[:, None], stops) - np.minimum(starts[:, None], starts)
    is_in_line, is_left = shared >= _IN_LINE * joint, weight > 0
    while is_left.any():
        leader = ((is_in_line @ (weight * is_left)) * is_left).argmax()
        is_stray = (2 * starts[leader] <= starts + stops) & (starts + stops <= 2 * stops[leader])
        members = is_left & (is_in_line[leader] | (is_stray & takes_strays))
        is_left &= ~members
        yield members[kind.ravel()]
