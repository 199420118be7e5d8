"""Means over the regions that look alike. They follow the things in a scene, which boxes blur."""

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints, Singles
from csp_iu.evidence.classifiers.numerics import softmax, squared_distances
from csp_iu.evidence.descriptors.canvas import Canvas, Sites
from csp_iu.evidence.descriptors.pooling import region_means
from csp_iu.evidence.descriptors.texture import edge_strengths
from csp_iu.jit import kernel
from csp_iu.scene.borders import distinct_pairs

# The differences that make two regions unlike: in edge strength down and across, and in CIELAB.
_UNLIKE = np.array([1, 1, 8, 4, 4], np.float32)
_STEPS = (2, 6, 24)  # of diffusion, between one reading and the next
_SELF_WEIGHT = 0.03  # of a region's border: one that is unlike all its neighbours keeps its own
_ANCHORS, _VOTERS = 256, 8192  # regions, so that the time grows only linearly


def looks_of(canvas: Canvas) -> Singles:
    """(n, 5): each region's edge strengths and colour, in units by which regions are unlike."""
    channels = canvas.channels[..., :3]
    return region_means(np.dstack([edge_strengths(channels), channels]), canvas.sites) / _UNLIKE


def diffused(values: NDArray[np.floating], sites: Sites, looks: Singles) -> list[Singles]:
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


def of_lookalikes(values: Singles, looks: Singles) -> Singles:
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
