"""Cut chosen regions into parts, for top-down refinement."""

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.arrays import Bools, Ints
from csp_iu.errors import InputError
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.raster import Raster
from csp_iu.scene.segmenters.channels import Channels, channels
from csp_iu.scene.segmenters.specks import merge_specks

_HALVINGS = 2
_LEAST_PART = 1 / 8  # Of the region.
_LEAST_STEP = 1e-3  # In units of colour: anything less is rounding.


def split(graph: RegionGraph, regions: ArrayLike) -> Ints:
    """Ids (H, W) in which `regions` (numbers or a mask) are each cut into at most 8 parts.

    Cuts follow differences of colour, so a flat region stays whole. Other regions keep their
    numbers, parts are numbered from `len(graph)`, and ignored pixels have -1.
    """
    if graph.raster is None:
        raise InputError("splitting regions needs the image, and this scene has none")
    ids, regions = graph.region_map, np.asarray(regions)
    if not regions.size or not len(chosen := np.unique(np.arange(len(graph))[regions])):
        return ids.copy()
    inside = graph.paint(np.isin(np.arange(len(graph)), chosen), False).astype(bool)
    colours = channels(Raster(graph.raster.pixels[inside][None], bands=graph.raster.bands), 1)[0]
    groups = np.searchsorted(chosen, ids[inside])
    for _ in range(_HALVINGS):
        groups = 2 * groups + _far_side(colours, groups)
    clustered = np.zeros(ids.shape, np.int32)
    clustered[inside] = groups
    pieces = RegionGraph.from_segments(clustered, graph.raster, inside)
    parent = np.empty(len(pieces), int)
    parent[pieces.region_map[inside]] = ids[inside]
    pairs = pieces.borders.pairs
    siblings = pairs[parent[pairs[:, 0]] == parent[pairs[:, 1]]]
    parts = merge_specks(pieces, graph.feature("area")[parent] * _LEAST_PART, siblings)
    return np.where(inside, pieces.paint(parts + len(graph)), ids)


def _far_side(colours: Channels, groups: Ints) -> Bools:
    """Whether each colour lies beyond its group's mean, along the group's principal axis."""
    sizes = np.maximum(np.bincount(groups), 1)
    centred = [band - (np.bincount(groups, band) / sizes)[groups] for band in colours.T]
    scatter = np.array([[np.bincount(groups, one * other) for one in centred] for other in centred])
    axes = np.linalg.eigh(scatter.T).eigenvectors[..., -1]
    return np.asarray((axes[groups].T * centred).sum(axis=0) > _LEAST_STEP)
