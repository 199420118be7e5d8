"""Merge regions that are too small into their neighbours, and split chosen regions into parts."""

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError
from csp_iu.graphs import components
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.raster import Raster
from csp_iu.scene.segmenters.channels import Channels, as_raster, channels

_HALVINGS = 2  # A region's colours are cut into four groups.
_LEAST_PART = 1 / 8  # Of the region, which thus has at most 8 parts.
_LEAST_STEP = 1e-3  # In units of colour: anything less is rounding.


def without_specks(ids: Ints, image: Channels, least: float) -> Ints:
    """Number the connected pieces of `ids`, after merging those of under `least` pixels."""
    graph = RegionGraph.from_segments(ids, as_raster(image))
    return graph.paint(merge_specks(graph, least))


def merge_specks(graph: RegionGraph, least: float | Floats, pairs: Ints | None = None) -> Ints:
    """Each region's group, once every speck has joined the neighbour nearest in mean colour.

    A speck has under `least` pixels, given once or for each region. Merges cross only the
    borders in `pairs`, by default all. The smallest go first, so that specks of one colour can
    add up to a region before a large neighbour takes them.
    """
    pairs = graph.borders.pairs if pairs is None else pairs
    count = len(graph)
    group: Ints = np.arange(count, dtype=np.int32)
    area, sums = graph.feature("area"), graph.band_means * graph.area[:, None]
    needed = np.full(count, least, np.float64)
    ceiling = 2
    while (area < needed)[pairs].any():
        both_ways = np.concatenate([pairs, pairs[:, ::-1]])
        offers = both_ways[(area < np.minimum(needed, ceiling))[both_ways[:, 0]]]
        joins = _nearest(offers, sums / area[:, None])
        merged, count = components(count, joins)
        group, pairs, area = merged[group], merged[pairs], np.bincount(merged, area).astype(float)
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        sums = np.stack([np.bincount(merged, band) for band in sums.T], axis=1)
        needed = needed[np.unique(merged, return_index=True)[1]]
        ceiling *= 2
    return group


def _nearest(offers: Ints, means: Floats) -> Ints:
    """Of the (speck, neighbour) pairs, the one with the least difference for each speck."""
    speck, neighbour = offers.T
    difference = sum((band[speck] - band[neighbour]) ** 2 for band in means.T)
    least = np.full(len(means), np.inf)
    np.minimum.at(least, speck, difference)
    best = offers[difference == least[speck]]
    return np.asarray(best[np.unique(best[:, 0], return_index=True)[1]])


def split(graph: RegionGraph, regions: ArrayLike) -> Ints:
    """Ids in which `regions` (numbers or a mask) are each cut into at most 8 parts.

    Cuts follow differences of colour, so a flat region stays whole. Other regions keep their
    numbers, parts are numbered from `len(graph)`, and ignored pixels have -1.
    """
    if graph.raster is None:
        raise InputError("splitting regions needs the image, and this scene has none")
    ids, regions = graph.region_map, np.asarray(regions)
    chosen = np.unique(np.arange(len(graph))[regions]) if regions.size else regions
    if not chosen.size:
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
    cluster = clustered.ravel()[pieces.first_pixels]
    parts = _across_gaps(parts, pieces.area, cluster, parent, graph.area)
    return np.where(inside, pieces.paint(parts + len(graph)), ids)


def _across_gaps(parts: Ints, area: Ints, cluster: Ints, parent: Ints, parent_area: Ints) -> Ints:
    """Each piece's part, once what lies apart from the rest of its region has joined it too.

    A speck with no neighbour joins its region's largest part, and so does all of a flat region.
    """
    size = np.bincount(parts, area)[parts]
    by_size = np.argsort(size, kind="stable")
    largest = np.zeros(len(parent_area), parts.dtype)
    largest[parent[by_size]] = parts[by_size]
    is_flat = np.bincount(cluster, area)[cluster] == parent_area[parent]
    is_speck = size < parent_area[parent] * _LEAST_PART
    return np.where(is_flat | is_speck, largest[parent], parts)


def _far_side(colours: Channels, groups: Ints) -> Bools:
    """Whether each colour lies beyond its group's mean, along the group's principal axis."""
    sizes = np.maximum(np.bincount(groups), 1)
    centred = [band - (np.bincount(groups, band) / sizes)[groups] for band in colours.T]
    scatter = np.array([[np.bincount(groups, one * other) for one in centred] for other in centred])
    axes = np.linalg.eigh(scatter.T).eigenvectors[..., -1]
    return np.asarray((axes[groups].T * centred).sum(axis=0) > _LEAST_STEP)
