"""Auto-context (Tu and Bai, 2010): what one stage made of a scene, as descriptors for the next."""

from collections.abc import Collection

import numpy as np

from csp_iu.arrays import Ints, Singles
from csp_iu.evidence.classifiers.numerics import softmax, squared_distances
from csp_iu.evidence.descriptors.canvas import Canvas, Sites
from csp_iu.evidence.descriptors.describer import ABOVE_AND_BELOW, FINE_STRIPS
from csp_iu.evidence.descriptors.pooling import FAR, BoxMeans, arms, region_means, squares
from csp_iu.evidence.descriptors.texture import edge_strengths
from csp_iu.jit import kernel
from csp_iu.scene.borders import distinct_pairs

_CELL = 2  # Probabilities are pooled in cells this wide, for speed.
# The differences that make two regions unlike: in edge strength down and across, and in CIELAB.
_UNLIKE = np.array([1, 1, 8, 4, 4], np.float32)
_STEPS = (2, 6, 24)  # of diffusion, between one reading and the next
_SELF_WEIGHT = 0.03  # of a region's border: one that is unlike all its neighbours keeps its own
_ANCHORS, _VOTERS = 256, 8192  # regions, so that the time grows only linearly
_NEAR, _LOOSER = 60, 1.75  # pixels; and how much more unlike a near region may be


def looks_of(canvas: Canvas) -> Singles:
    """(n, 5): each region's edge strengths and colour, in units by which regions are unlike."""
    channels = canvas.channels[..., :3]
    return region_means(np.dstack([edge_strengths(channels), channels]), canvas.sites) / _UNLIKE


def context_by_place(probabilities: Singles, sites: Sites, groups: Collection[str]) -> Singles:
    """The probabilities (n, L) at each region, and in boxes round it."""
    with_nodata = np.pad(probabilities, [(0, 1), (0, 0)])
    grid = with_nodata[sites.region_map[::_CELL, ::_CELL]]
    boxes = [*squares(5, 12, 28, 64), *arms(3, 10, 4), *arms(10, 28, 8), *arms(28, 80, 16)]
    if "lines" in groups:
        boxes += FINE_STRIPS + arms(0, 24, 2)
    if "scene" in groups:
        boxes += [*ABOVE_AND_BELOW, *squares(FAR)]
    around = BoxMeans(grid, sites, _CELL)(boxes)
    return np.hstack([np.log(probabilities + 1e-3), probabilities, np.sqrt(np.abs(around))])


def context(
    probabilities: Singles, sites: Sites, looks: Singles, groups: Collection[str]
) -> Singles:
    """Those in boxes, and those of the regions that look alike, which boxes would blur."""
    pooled = [*_diffused(probabilities, sites, looks), _of_lookalikes(probabilities, looks)]
    if "position" in groups:  # Only such images have a known size, for the anchors to cover.
        places = (sites.centres * sites.shape / _NEAR).astype(np.float32)
        pooled.append(_of_lookalikes(probabilities, np.hstack([looks / _LOOSER, places])))
    return np.hstack([context_by_place(probabilities, sites, groups), *map(np.sqrt, pooled)])


def _diffused(values: Singles, sites: Sites, looks: Singles) -> list[Singles]:
    """The values as they spread ever further across borders, and hardly across sharp ones."""
    pairs, lengths = _borders(sites)
    unlikeness = np.linalg.norm(looks[pairs[0]] - looks[pairs[1]], axis=1)
    weights = (lengths * np.exp(-unlikeness)).astype(np.float32)
    perimeters = np.bincount(pairs.ravel(), np.tile(lengths, 2), len(sites))
    own = (_SELF_WEIGHT * np.maximum(perimeters, 1)).astype(np.float32)[:, None]
    totals = own.copy()
    _add_across(pairs, weights, np.ones_like(own), totals)
    readings = []
    for steps in _STEPS:
        for _ in range(steps):
            sums = np.ascontiguousarray(own * values)
            _add_across(pairs, weights, np.ascontiguousarray(values), sums)
            values = np.divide(sums, totals, out=sums)
        readings.append(values)
    return readings


def _borders(sites: Sites) -> tuple[Ints, Ints]:
    """The pairs (2, m) of regions that meet on the working grid, and their borders' lengths."""
    regions = sites.region_map
    one = np.concatenate([regions[:-1].ravel(), regions[:, :-1].ravel()])
    other = np.concatenate([regions[1:].ravel(), regions[:, 1:].ravel()])
    meet = (one != other) & (one >= 0) & (other >= 0)
    pairs, places = distinct_pairs(one[meet], other[meet])
    return pairs.T.copy(), np.bincount(places, minlength=len(pairs))


def _of_lookalikes(values: Singles, looks: Singles) -> Singles:
    """Means over the regions of like looks, by way of an anchor graph (Liu and others, 2010)."""
    anchors = looks[:: 1 + len(looks) // _ANCHORS]

    def shares(rows: slice) -> Singles:
        return softmax(-squared_distances(looks[rows], anchors), least_log_odds=-40)

    voters = slice(None, None, 1 + len(looks) // _VOTERS)
    votes = shares(voters).T
    means = votes @ values[voters] / votes.sum(axis=1, keepdims=True)
    starts = range(0, len(looks), _VOTERS)
    return np.concatenate([shares(slice(start, start + _VOTERS)) @ means for start in starts])


@kernel
def _add_across(pairs: Ints, weights: Singles, values: Singles, sums: Singles) -> None:
    for pair in range(len(weights)):
        one, other = pairs[0, pair], pairs[1, pair]
        for column in range(values.shape[1]):
            sums[one, column] += weights[pair] * values[other, column]
            sums[other, column] += weights[pair] * values[one, column]
