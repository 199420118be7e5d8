"""Methods that look at a square window round each pixel.

A region's window is those of all its pixels together. In a scene with no pixels it is the region
and its neighbours, weighted by area.
"""

import numpy as np
from scipy.ndimage import uniform_filter

from csp_iu.arrays import Floats
from csp_iu.context.situation import Estimate, Situation

_SHRINKAGE = 1e-3
_DECIMALS = 9  # Running sums carry rounding error, which must not decide a tie.


def majority(situation: Situation, *, window: int = 9) -> Estimate:
    """The commonest of the plan's labels in the window."""
    votes = window_means(situation, _one_hot_plan(situation), window)
    return Estimate(situation.best(votes.round(_DECIMALS)))


def second_stage(situation: Situation, *, window: int = 7) -> Estimate:
    """Classify each region again, by the shares of the plan's labels in its window."""
    return _reclassified(situation, window_means(situation, _one_hot_plan(situation), window))


def neighbourhood(situation: Situation, *, window: int = 7) -> Estimate:
    """Classify each region again, by the mean and spread of the bands in its window.

    The confidences count as bands, so a scene needs no image.
    """
    values = np.hstack([np.nan_to_num(situation.graph.band_means), situation.confidence])
    values = _standardised(values)
    means = window_means(situation, values, window)
    variances = window_means(situation, values**2, window) - means**2
    spreads = np.sqrt(np.maximum(variances.round(_DECIMALS), 0))
    return _reclassified(situation, np.hstack([means, spreads]))


def window_means(situation: Situation, values: Floats, window: int) -> Floats:
    """The mean of each column of `values` (regions, k) over the pixels of each region's window."""
    columns = np.vstack([values.T, np.ones(len(values))])
    for column in columns:
        situation.check_time()
        column[:] = _window_sums(situation, column, window)
    return np.asarray((columns[:-1] / columns[-1]).T)


def _window_sums(situation: Situation, values: Floats, window: int) -> Floats:
    graph = situation.graph
    if graph.shape is None:
        weighted, (here, there) = values * graph.area, graph.adjacent()[0].T
        return np.asarray(weighted + np.bincount(here, weighted[there], len(graph)))
    graph.geometry.require_plane("a window filter")
    regions = graph.region_map
    # Pixels in no region take the zero at the end, and add to the spare bin at the start.
    sums = uniform_filter(np.append(values, 0)[regions], window, mode="constant")
    return np.asarray(np.bincount(regions.ravel() + 1, sums.ravel())[1:], np.float64)


def _one_hot_plan(situation: Situation) -> Floats:
    return np.asarray(np.eye(situation.confidence.shape[1])[situation.plan])


def _standardised(values: Floats) -> Floats:
    spread = values.std(axis=0)
    varies = spread > 10.0**-_DECIMALS * np.abs(values).max(axis=0)
    return np.asarray((values - values.mean(axis=0))[:, varies] / spread[varies])


def _reclassified(situation: Situation, features: Floats) -> Estimate:
    """Fit linear discriminants to the scene itself, and apply them to it.

    Each region teaches every label in proportion to its area and confidence, which scikit-learn's
    discriminants have no way to express.
    """
    features, area = _standardised(features), situation.graph.area / situation.graph.total_area
    weights = situation.confidence * area[:, None]
    priors = np.maximum(weights.sum(axis=0), np.finfo(float).tiny)
    means = weights.T @ features / priors[:, None]
    within = (features.T * area) @ features - (means.T * priors) @ means
    directions = np.linalg.solve(within + _SHRINKAGE * np.eye(len(within)), means.T)
    offsets = np.log(priors) - (means.T * directions).sum(axis=0) / 2
    return Estimate(situation.best(features @ directions + offsets))
