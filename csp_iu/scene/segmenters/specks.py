"""Merge regions that are too small into their neighbours."""

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.graphs import components
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.segmenters.channels import Channels, as_raster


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
