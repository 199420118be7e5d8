"""What can be measured of one object, worked out slowly from a Boolean array of its pixels.

Nothing here shares code with the product. `spacing` is the size of a cell along each axis.
"""

import itertools

import numpy as np
import shapely
from scipy import ndimage


def hull(mask, spacing=(1, 1)):
    corners = np.argwhere(mask)[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]
    return shapely.multipoints(corners.reshape(-1, 2) * spacing).convex_hull


def box(mask, spacing=(1, 1)):
    """The long and the short side of the smallest box. Of equals, it is the shortest."""
    corners = shapely.get_coordinates(hull(mask, spacing))
    boxes = []
    for down, across in np.diff(corners, axis=0):
        turned = corners @ [[down, -across], [across, down]] / np.hypot(down, across)
        short, long = sorted(np.ptp(turned, axis=0))
        boxes.append((long, short))
    least = min(long * short for long, short in boxes)
    return min((long, short) for long, short in boxes if long * short < least * (1 + 1e-9))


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
    _, patches = ndimage.label(~np.pad(mask, 1), np.ones((3, 3)))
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
