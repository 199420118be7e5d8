"""Run a segmenter on a raster of any size: reduce it, segment overlapping windows and join them.

Windows go in raster order. Each keeps the whole of every segment that reaches its core, except
where an earlier window took the pixels. A seam therefore follows the borders that the earlier
window found, and `_lay` mends the later segments that it clips.
"""

import math
from collections.abc import Callable
from functools import partial, wraps
from typing import Annotated

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import progress
from csp_iu.graphs import pack_pairs, unpack_pairs
from csp_iu.registry import Span
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.raster import Raster
from csp_iu.scene.runs import Runs
from csp_iu.scene.segmenters.channels import Channels, as_raster, windowed_channels
from csp_iu.scene.segmenters.exact import flat_zones, intersect, pixels, valid_area
from csp_iu.scene.segmenters.split_merge import merge_specks
from csp_iu.scene.windows import Box, map_windows, windows

# The options `regions` and `size`.
Amount = Annotated[float, Span(1)] | None
# From an image and the pixels wanted in a region, to ids.
_Method = Callable[[Channels, float], Ints]

_DEFAULT_REGIONS = 500
# A larger photo shows the same things, but a larger map shows more of them.
_DEFAULT_SIZE_ON_MAPS = 400
# Four voxels across, unless that makes more regions than rules on objects can handle in seconds.
_DEFAULT_SIZE_IN_VOLUMES, _MOST_SUPERVOXELS = 64, 20_000
# An image is reduced for as long as it keeps this many pixels, in all and in a region.
_WORKING_PIXELS, WORKING_SIZE = 250_000, 100
LEAST_SIZE = 2  # Smaller regions are single pixels.

_MARGIN = 3  # Windows overlap by so many widths of a region, so that most segments fit whole.
_LEAST_REMNANT = 0.25  # Of a region's size.
_FREE = -1


def wanted_regions(raster: Raster, regions: Amount, size: Amount) -> tuple[float, float]:
    """The number of regions and the pixels in each, from whichever was given."""
    area = valid_area(raster)
    if size is not None:
        return max(1, area / size), size
    if regions is None and len(raster.shape) > 2:
        regions = min(max(_DEFAULT_REGIONS, area / _DEFAULT_SIZE_IN_VOLUMES), _MOST_SUPERVOXELS)
    elif regions is None:
        regions = max(_DEFAULT_REGIONS, area / _DEFAULT_SIZE_ON_MAPS if raster.georeference else 0)
    return regions, area / regions


def at_working_size(method: Callable[..., Ints]) -> Callable[..., Ints]:
    """Make a segmenter of `method(image, pixels_a_region, **options)`, which sees one window.

    The segmenter also takes `regions` or `size`, and keeps the edges of a drawing.
    """

    @wraps(method, assigned=("__name__", "__doc__"))
    def segmenter(
        raster: Raster, *, regions: Amount = None, size: Amount = None, **options: object
    ) -> Ints:
        regions, size = wanted_regions(raster, regions, size)
        if size < LEAST_SIZE:
            return pixels(raster)
        height, width = raster.shape
        factor = max(1, int(min(height * width / _WORKING_PIXELS, size / WORKING_SIZE) ** 0.5))
        ids = _by_windows(raster, factor, size / factor**2, partial(method, **options))
        if factor > 1:
            ids = ids.repeat(factor, axis=1)[:, :width].repeat(factor, axis=0)[:height]
        zones = flat_zones(raster, regions)
        return ids if zones is None else intersect(ids, zones)

    return segmenter


def _by_windows(raster: Raster, factor: int, size: float, method: _Method) -> Ints:
    """Ids (int32) for the raster reduced by `factor`, where a region has about `size` pixels."""
    height, width = (math.ceil(side / factor) for side in raster.shape)
    parts = windows((height, width), math.ceil(_MARGIN * size**0.5))
    images = windowed_channels(raster, (factor, factor), [window.box for window in parts])
    if len(parts) == 1:
        return method(next(images), size).astype(np.int32)
    ids, taken = np.full((height, width), _FREE, np.int32), 0
    for number, (image, own) in enumerate(map_windows(partial(_pieces, method, size), images)):
        progress.info("segmenting window %d of %d", number + 1, len(parts))
        _lay(ids[parts[number].box], parts[number].core, own, taken, image, size)
        taken += int(own.max()) + 1
    return ids


def _pieces(method: _Method, size: float, image: Channels) -> Ints:
    return Runs.from_ids(method(image, size), None).region_map


def _lay(ids: Ints, core: Box, own: Ints, taken: int, image: Channels, size: float) -> None:
    """Fill a window's core in `ids` with its `own` segments, numbered from `taken` on.

    A segment that overlaps an earlier one by `size` pixels takes that one's id. The small remnants
    of any other clipped segment join the neighbour nearest in colour.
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
