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
    return mask & ~ndimage.binary_opening(mask, np.ones(sides))


def holes(mask):
    _, patches = ndimage.label(~np.pad(mask, 1), np.ones((3,) * mask.ndim))
    return patches - 1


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
