"""The pixel to point at, as a row and a column, for an offence along a border."""

from collections.abc import Iterator

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import pack_unordered
from csp_iu.scene import RegionGraph
from csp_iu.scene.runs import Runs


def meeting_pixels(graph: RegionGraph, pairs: Ints) -> Ints:
    """For each pair of regions that touch, a pixel of one that lies against the other."""
    runs, width = graph.runs, graph.runs.shape[1]
    involved = np.zeros(len(graph) + 1, np.bool_)
    involved[pairs] = True
    wanted = involved[runs.region]
    keys, pixels = [], []
    for one, other, pixel in _contacts(runs, wanted):
        kept = wanted[one] & wanted[other]
        keys.append(pack_unordered(runs.region[one[kept]], runs.region[other[kept]]))
        pixels.append(pixel[kept])
    key, pixel = np.concatenate(keys), np.concatenate(pixels)
    order = np.lexsort((pixel, key))
    middle = _middle_of_each(key[order], pack_unordered(pairs[:, 0], pairs[:, 1]))
    return np.column_stack(np.divmod(pixel[order[middle]], width))


def _contacts(runs: Runs, wanted: Bools) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Two runs that meet, the first of them wanted, and a pixel of that one where they do."""
    width, (upper, lower) = runs.shape[1], runs.stacks.pairs.T
    run = np.flatnonzero(wanted[:-1])
    run = run[runs.starts[run + 1] % width > 0]
    yield run, run + 1, runs.starts[run + 1] - 1
    stack = np.flatnonzero(wanted[upper])
    first = np.maximum(runs.starts[upper[stack]], runs.starts[lower[stack]] - width)
    stop = first + runs.stacks.length[stack]
    yield upper[stack], lower[stack], (first + stop) // 2
    # The stacks on either side hold the runs that lie corner to corner with this one.
    left, right = first % width > 0, stop % width > 0
    yield upper[stack[left]], lower[stack[left] - 1], first[left]
    yield upper[stack[right]], lower[stack[right] + 1], stop[right] - 1


def edge_pixels(graph: RegionGraph, regions: Ints, side: str | None) -> Ints:
    """For each region on a side of the image, or on any, a pixel of it there."""
    height, width = graph.runs.shape
    across, down = np.arange(width), np.arange(height) * width
    sides = {"top": across, "bottom": across + down[-1], "left": down, "right": down + width - 1}
    pixels = sides[side] if side else np.concatenate(list(sides.values()))
    owners = graph.runs.region[np.searchsorted(graph.runs.starts, pixels, side="right") - 1]
    order = np.argsort(owners, kind="stable")
    return np.column_stack(np.divmod(pixels[order[_middle_of_each(owners[order], regions)]], width))


def _middle_of_each(keys: Ints, wanted: Ints) -> Ints:
    """The position of the middle occurrence of each wanted key among sorted ones."""
    return (np.searchsorted(keys, wanted) + np.searchsorted(keys, wanted, side="right")) // 2
