"""The pixels that join an object to another over a gap, as thickly as the object itself."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Floats, Ints

# A neck's radius, as a share of its object's. On organs, thinner ones were no better than none.
_NECK = 0.7
# An object's radius is this percentile of its pixels' distances from its outline.
_RADIUS_PERCENTILE = 90
# In pixels. Two objects face each other wherever they are no more than this further apart than
# at their nearest, which allows for a slanting gap's stairs.
_FACING = 0.75


def distances(marked: Bools, spacing: Floats) -> Floats:
    """From each pixel to the nearest marked one."""
    return np.asarray(ndimage.distance_transform_edt(~marked, spacing))


def radius_of(pixels: Bools, spacing: Floats) -> float:
    depths = distances(~np.pad(pixels, 1), spacing)
    return float(np.percentile(depths[depths > 0], _RADIUS_PERCENTILE))


def neck(
    way: Bools, own: Bools, goal: Bools, is_background: Bools, radius: float, spacing: Floats
) -> Bools:
    """A tube round a way, and all the background that lies where the two face each other."""
    (box,) = ndimage.find_objects(way.view(np.uint8))
    reach = np.ceil(radius / spacing).astype(np.int64) + 1
    near = tuple(
        slice(max(at.start - by, 0), at.stop + by) for at, by in zip(box, reach, strict=True)
    )
    pixels = np.zeros_like(way)
    # One pixel either side keeps a slanting neck connected through faces.
    pixels[near] = distances(way[near], spacing) <= _NECK * radius
    pixels[near] |= ndimage.binary_dilation(way[near])
    if is_background[pixels].any():
        across = distances(own, spacing) + distances(goal, spacing)
        facing = is_background & (across <= across[is_background & pixels].min() + _FACING)
        is_narrow = facing.sum() < pixels.sum() / 2
        # A way through the background has no need of the structures beside it.
        is_clear = is_background[way & ~own & ~goal].all()
        pixels = way | facing | (pixels & np.where(is_background, is_narrow, not is_clear))
    return np.asarray(pixels & ~own)


def ways(start: Bools, goals: Ints, valid: Bools, longest: float) -> Iterator[tuple[int, Bools]]:
    """Each goal with a shortest path to it round nodata, nearest first. `goals` is -1 off them.

    Every other step of the search may cross a corner, which keeps its front nearly round.
    """
    goal_of, is_open = np.pad(goals, 1, constant_values=-1), np.pad(valid & ~start, 1)
    steps = np.array(sorted(product((-1, 0, 1), repeat=start.ndim), key=np.count_nonzero)[1:])
    offsets = steps @ (np.array(is_open.strides) // is_open.itemsize)
    front = np.flatnonzero(np.pad(start & ~ndimage.binary_erosion(start), 1))
    parents, reached = np.full(is_open.size, -1), {-1}
    for distance in range(int(longest)):
        cells = offsets[: None if distance % 2 else 2 * start.ndim, None] + front
        is_new = is_open.ravel()[cells]
        found, first = np.unique(cells[is_new], return_index=True)
        parents[found] = np.broadcast_to(front, cells.shape)[is_new][first]
        is_open.ravel()[found] = False
        found_goals = goal_of.ravel()[found]
        for goal in sorted(set(found_goals.tolist()) - reached):
            reached.add(goal)
            ends, way = found[found_goals == goal], np.zeros_like(is_open)
            places = np.array(np.unravel_index(ends, way.shape))
            cell = ends[np.square(places.T - places.mean(axis=1)).sum(axis=1).argmin()]
            while cell >= 0:
                way.ravel()[cell], cell = True, parents[cell]
            yield goal, way[(slice(1, -1),) * start.ndim]
        if not len(front := found[found_goals < 0]):
            return
