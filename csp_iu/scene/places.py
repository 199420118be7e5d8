"""The pixel to point at, as an index, for an offence along a border or an edge."""

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.graphs import pack_unordered
from csp_iu.scene.graph import RegionGraph


def meeting_pixels(graph: RegionGraph, pairs: Ints) -> Ints:
    """For each pair of regions that touch, a pixel of one that lies against the other."""
    runs = graph.runs
    involved = np.zeros(len(graph) + 1, np.bool_)
    involved[pairs] = True
    wanted = involved[runs.region]
    keys, pixels = [], []
    for one, other, pixel in runs.contacts(wanted):
        kept = wanted[one] & wanted[other]
        keys.append(pack_unordered(runs.region[one[kept]], runs.region[other[kept]]))
        pixels.append(pixel[kept])
    key, pixel = np.concatenate(keys), np.concatenate(pixels)
    order = np.lexsort((pixel, key))
    middle = _middle_of_each(key[order], pack_unordered(pairs[:, 0], pairs[:, 1]))
    return np.column_stack(np.unravel_index(pixel[order[middle]], runs.shape))


def edge_pixels(graph: RegionGraph, regions: Ints, side: str | None) -> Ints:
    """For each region on a side of the image, or on any, a pixel of it there."""
    grid, faces = graph.geometry, []
    for axis, end in grid.ends(side):
        ranges = [np.arange(size) for size in grid.shape]
        ranges[axis] = ranges[axis][[-end]]
        faces.append(np.ravel_multi_index(np.ix_(*ranges), grid.shape).ravel())
    pixels = np.concatenate(faces)
    owners = graph.runs.regions_at(pixels)
    order = np.argsort(owners, kind="stable")
    middle = pixels[order[_middle_of_each(owners[order], regions)]]
    return np.column_stack(np.unravel_index(middle, grid.shape))


def _middle_of_each(keys: Ints, wanted: Ints) -> Ints:
    """The position of the middle occurrence of each wanted key among sorted ones."""
    return (np.searchsorted(keys, wanted) + np.searchsorted(keys, wanted, side="right")) // 2
