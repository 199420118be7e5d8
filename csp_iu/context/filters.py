"""Methods that look at a square window round each pixel.

A region's window is those of all its pixels together. In a scene with no pixels it is the region
and its neighbours, weighted by area.
"""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator
from pydantic_core import PydanticCustomError
from scipy.ndimage import uniform_filter

from csp_iu.arrays import Floats
from csp_iu.context.methods import Estimate, MethodInput
from csp_iu.registry import Span

_SHRINKAGE = 1e-3  # Keeps the covariance invertible: shares of labels sum to 1.
_DECIMALS = 9  # Running sums carry rounding error, which must not decide a tie.


def _odd(pixels: int) -> int:
    if pixels % 2 == 0:
        raise PydanticCustomError("odd", "Input should be an odd number of pixels")
    return pixels


Window = Annotated[int, Span(1, 999), AfterValidator(_odd)]


def majority(given: MethodInput, *, window: Window = 9) -> Estimate:
    """The commonest of the plan's labels in the window."""
    votes = window_means(given, _one_hot_plan(given), window)
    return Estimate(given.best(votes.round(_DECIMALS)))


def second_stage(given: MethodInput, *, window: Window = 7) -> Estimate:
    """Classify each region again, by the shares of the plan's labels in its window."""
    return _reclassified(given, window_means(given, _one_hot_plan(given), window))


def neighbourhood(given: MethodInput, *, window: Window = 7) -> Estimate:
    """Classify each region again, by the mean and spread of the bands in its window.

    The confidences count as bands, so a scene needs no image.
    """
    values = np.hstack([np.nan_to_num(given.graph.band_means), given.confidence])
    values = _standardised(values)
    means = window_means(given, values, window)
    variances = window_means(given, values**2, window) - means**2
    spreads = np.sqrt(np.maximum(variances.round(_DECIMALS), 0))
    return _reclassified(given, np.hstack([means, spreads]))


def window_means(given: MethodInput, values: Floats, window: int) -> Floats:
    """The mean of each column of `values` (regions, k) over the pixels of each region's window."""
    columns = np.vstack([values.T, np.ones(len(values))])
    for column in columns:
        given.check_time()
        column[:] = _window_sums(given, column, window)
    return np.asarray((columns[:-1] / columns[-1]).T)


def _window_sums(given: MethodInput, values: Floats, window: int) -> Floats:
    graph = given.graph
    if graph.shape is None:
        weighted, (here, there) = values * graph.area, graph.adjacent()[0].T
        return np.asarray(weighted + np.bincount(here, weighted[there], len(graph)))
    graph.geometry.require_plane("a window filter")
    regions = graph.region_map
    # Pixels in no region take the zero at the end, and add to the spare bin at the start.
    sums = uniform_filter(np.append(values, 0)[regions], window, mode="constant")
    return np.asarray(np.bincount(regions.ravel() + 1, sums.ravel())[1:], np.float64)


def _one_hot_plan(given: MethodInput) -> Floats:
    return np.asarray(np.eye(given.confidence.shape[1])[given.plan])


def _standardised(values: Floats) -> Floats:
    spread = values.std(axis=0)
    varies = spread > 10.0**-_DECIMALS * np.abs(values).max(axis=0)
    return np.asarray((values - values.mean(axis=0))[:, varies] / spread[varies])


def _reclassified(given: MethodInput, features: Floats) -> Estimate:
    """Fit linear discriminants to the scene itself, and apply them to it.

    Each region teaches every label in proportion to its area and confidence, which scikit-learn's
    discriminants have no way to express.
    """
    features, area = _standardised(features), given.graph.area / given.graph.total_area
    weights = given.confidence * area[:, None]
    priors = np.maximum(weights.sum(axis=0), np.finfo(float).tiny)
    means = weights.T @ features / priors[:, None]
    within = (features.T * area) @ features - (means.T * priors) @ means
    directions = np.linalg.solve(within + _SHRINKAGE * np.eye(len(within)), means.T)
    offsets = np.log(priors) - (means.T * directions).sum(axis=0) / 2
    return Estimate(given.best(features @ directions + offsets))
