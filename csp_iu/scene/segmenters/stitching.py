"""Segment overlapping windows, and join them along the segments' own borders.

In raster order, each window lays down the whole of every segment that it needs to cover its core,
on the pixels that are still free. A seam therefore follows the outlines that the earlier window
found. What the later window's segments lose to it is made good as `_lay` describes.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import progress
from csp_iu.graphs import pack_pairs, unpack_pairs
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.raster import Raster
from csp_iu.scene.runs import Runs
from csp_iu.scene.segmenters.channels import Channels, as_raster, windowed_channels
from csp_iu.scene.segmenters.specks import merge_specks
from csp_iu.scene.windows import Box, map_windows, windows

# From an image and the pixels wanted in a region, to ids.
Method = Callable[[Channels, float], Ints]

_MARGIN = 3  # Widths of a region.
_LEAST_REMNANT = 0.25  # Of a region's size.
_FREE = -1


def segment_by_windows(raster: Raster, factor: int, size: float, method: Method) -> Ints:
    """Ids (int32) for the raster reduced by `factor`, where a region has about `size` pixels."""
    height, width = (math.ceil(side / factor) for side in raster.shape)
    parts = windows((height, width), math.ceil(_MARGIN * size**0.5))
    images = windowed_channels(raster, factor, [window.box for window in parts])
    if len(parts) == 1:
        return method(next(images), size).astype(np.int32)
    ids, taken = np.full((height, width), _FREE, np.int32), 0
    for number, (image, own) in enumerate(map_windows(partial(_pieces, method, size), images)):
        progress.info("segmenting window %d of %d", number + 1, len(parts))
        _lay(ids[parts[number].box], parts[number].core, own, taken, image, size)
        taken += int(own.max()) + 1
    return ids


def _pieces(method: Method, size: float, image: Channels) -> Ints:
    return Runs.from_ids(method(image, size), None).region_map


def _lay(ids: Ints, core: Box, own: Ints, taken: int, image: Channels, size: float) -> None:
    """Fill a window's core in `ids` with its `own` segments, numbered from `taken` on.

    A segment that shares a region's worth of pixels with an earlier one carries it on. Of any
    other that is clipped, the small remnants join the neighbour nearest in colour.
    """
    free = ids == _FREE
    needed = np.zeros(own.max() + 1, bool)
    needed[own[core][free[core]]] = True
    fresh = free & needed[own]
    codes, shared = np.unique(pack_pairs(own[~free], ids[~free]), return_counts=True)
    clipped, earlier = unpack_pairs(codes)
    names = taken + np.arange(len(needed), dtype=np.int32)
    np.minimum.at(names, clipped[shared >= size], earlier[shared >= size])

    laid = np.where(fresh, own + taken, ids)
    graph = RegionGraph.from_segments(laid, as_raster(image), laid != _FREE)
    is_remnant = np.isin(graph.ids, clipped + taken)
    group = merge_specks(graph, np.where(is_remnant, _LEAST_REMNANT * size, 0))
    is_new = graph.ids >= taken
    wanted = graph.ids.copy()
    wanted[is_new] = names[graph.ids[is_new] - taken]
    np.copyto(ids, graph.paint(_of_largest(wanted, graph.area, group), _FREE), where=fresh)


def _of_largest(values: Ints, area: Ints, group: Ints) -> Ints:
    """For each region, the value of the largest in its group."""
    order = np.lexsort((-area, group))
    largest = order[np.searchsorted(group[order], group)]
    return values[largest]
