"""What can be measured of one object, worked out slowly from a Boolean array of its pixels.

Nothing here shares code with the product. `spacing` is the size of a cell along each axis.
"""

import itertools

import numpy as np
import shapely
from scipy import ndimage
from scipy.linalg import null_space
from scipy.spatial import ConvexHull


def corners(mask, spacing=1):
    steps = list(itertools.product((0, 1), repeat=mask.ndim))
    return (np.argwhere(mask)[:, None] + steps).reshape(-1, mask.ndim) * spacing


def hull(mask):
    return shapely.multipoints(corners(mask)).convex_hull


def solidity(mask):
    return mask.sum() / (hull(mask).area if mask.ndim == 2 else ConvexHull(corners(mask)).volume)


def box(mask, spacing=1):
    """The sides of the smallest box on a face of the hull, longest first. Of equals, the least."""
    points = corners(mask, spacing)
    boxes = np.array(list(_rectangles(points) if mask.ndim == 2 else _cuboids(points)))
    boxes = -np.sort(-boxes, axis=1)
    sizes = boxes.prod(axis=1)
    return min(boxes[sizes < sizes.min() * (1 + 1e-9)], key=lambda sides: tuple(sides.round(7)))


def _rectangles(points):
    outline = shapely.get_coordinates(shapely.multipoints(points).convex_hull)
    for down, across in np.diff(outline, axis=0):
        turned = outline @ [[down, -across], [across, down]] / np.hypot(down, across)
        yield np.ptp(turned, axis=0)


def _cuboids(points):
    solid = ConvexHull(points)
    points = points[solid.vertices]
    for normal in np.unique(solid.equations[:, :3], axis=0):
        for sides in _rectangles(points @ null_space([normal])):
            yield *sides, np.ptp(points @ normal)


def thickness(mask, spacing=1):
    """Twice the furthest that a point on the lattice of half pixels lies from any other pixel."""
    padded = np.pad(mask, 1)
    halves = itertools.product((0, 0.5, 1), repeat=mask.ndim)
    points = np.unique(np.concatenate([np.argwhere(padded) + half for half in halves]), axis=0)
    gaps = np.maximum(np.abs(points[:, None] - np.argwhere(~padded) - 0.5) - 0.5, 0)
    return 2 * np.linalg.norm(gaps * spacing, axis=2).min(axis=1).max()


def thin_pixels(mask, sides):
    """The patches that an opening takes, if they hold a tip or a neck at this or a halved size."""
    patches, _ = ndimage.label(mask & ~ndimage.binary_opening(mask, np.ones(sides)))
    faults = _tips_and_necks(mask, sides)
    while max(sides) > 2:
        sides = -(-np.array(sides) // 2)
        faults |= _tips_and_necks(mask, sides)
    return np.isin(patches, patches[faults])


def _tips_and_necks(mask, sides):
    reached = kept = ndimage.binary_opening(mask, np.ones(sides))
    for step in range(1, max(sides)):
        cross = ndimage.generate_binary_structure(mask.ndim, 1)
        cross = cross[tuple(slice(None) if side > step else slice(1, 2) for side in sides)]
        reached = ndimage.binary_dilation(reached, cross) & mask
    faults = mask & ~reached
    patches, count = ndimage.label(mask & ~kept)
    for patch in (patches == number + 1 for number in range(count)):
        shores, _ = ndimage.label(kept & ndimage.binary_dilation(patch, np.ones((3,) * mask.ndim)))
        if len(set(shores[kept & ndimage.binary_dilation(patch)])) > 1:
            faults |= patch
    return faults


def holes(mask, unlabelled=False):
    patches, _ = ndimage.label(~np.pad(mask, 1), np.ones((3,) * mask.ndim))
    return len(set(patches[np.pad(~(mask | unlabelled), 1)]) - {patches.flat[0]})


def forgiving(share, mask, unlabelled):
    """An object's share of its hull or box, once unlabelled pixels are no dents."""
    own = np.argwhere(mask)
    spanned = 0
    for cell in np.argwhere(unlabelled):
        steps = own - cell
        in_line = steps[np.count_nonzero(steps, axis=1) == 1]
        spanned += ((in_line > 0).any(axis=0) & (in_line < 0).any(axis=0)).any()
    upright = (mask | unlabelled)[*map(slice, own.min(axis=0), own.max(axis=0) + 1)]
    return max(share * (len(own) + spanned) / len(own), upright.mean())


def perimeter(mask, spacing=1):
    spacing = np.broadcast_to(spacing, mask.ndim)
    faces = [np.diff(np.pad(mask, 1), axis=axis).sum() for axis in range(mask.ndim)]
    return (np.array(faces) * spacing.prod() / spacing).sum()


def first(mask, axis):
    return np.nonzero(mask)[axis].min()


def last(mask, axis):
    return np.nonzero(mask)[axis].max()


def extent(mask, axis):
    return last(mask, axis) - first(mask, axis) + 1


def centre(mask, axis):
    return np.nonzero(mask)[axis].mean() + 0.5
