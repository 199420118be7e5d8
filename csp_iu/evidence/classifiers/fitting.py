"""Steps that several classifiers share."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from csp_iu.arrays import Floats, Ints
from csp_iu.evidence.clusters import k_means
from csp_iu.evidence.descriptors import Singles

Count = Annotated[int, Field(ge=1, le=10_000_000)]
Shrinkage = Annotated[float, Field(ge=0, le=1)]

_LEAST_VARIANCE = 1e-6
_ROWS_FOR_STATISTICS = 20_000


def thinned(
    samples: Singles, targets: Singles, random: np.random.Generator, most: int
) -> tuple[Singles, Singles]:
    """At most so many rows, drawn evenly."""
    if len(samples) <= most:
        return samples, targets
    rows = np.sort(random.choice(len(samples), most, replace=False))
    return samples[rows], targets[rows]


def label_means(samples: Singles, targets: Singles) -> Singles:
    """(L, D), with zeros for a label that has no weight."""
    weights = targets.sum(axis=0)
    return np.asarray(targets.T @ samples / np.where(weights > 0, weights, 1)[:, None])


def leading_axes(samples: Singles, most: int) -> Singles:
    """(D, at most `most`): the principal axes, or the columns themselves if they are few."""
    if samples.shape[1] <= most:
        return np.eye(samples.shape[1], dtype=np.float32)
    from sklearn.utils.extmath import randomized_svd

    rows = samples[:: 1 + len(samples) // _ROWS_FOR_STATISTICS]
    return np.asarray(randomized_svd(rows - rows.mean(axis=0), most, random_state=0)[2].T)


def whitening(covariance: NDArray[Any], shrinkage: float) -> Floats:
    """A triangular W such that |(x − mean) W| is the Mahalanobis distance.

    The covariance first moves by `shrinkage` towards a sphere of the same mean variance.
    """
    from scipy.linalg import cholesky, solve_triangular
    from sklearn.covariance import shrunk_covariance

    identity = np.eye(len(covariance))
    shrunk = shrunk_covariance(covariance.astype(np.float64), shrinkage)
    return np.asarray(solve_triangular(cholesky(shrunk + _LEAST_VARIANCE * identity), identity))


def group_whitenings(samples: Singles, weights: Singles, shrinkage: float) -> Floats:
    """(G, D, D): `whitening` for each column of `weights` (n, G).

    The spread of all samples counts as one more member of each group, so that a group of one is
    no infinitely thin spike.
    """
    overall, whitenings = np.diag(samples.var(axis=0)), []
    for own, mean in zip(weights.T, label_means(samples, weights), strict=True):
        centred, shares = samples[own > 0].astype(np.float64) - mean, own[own > 0]
        scatter = (centred.T * (shares / shares.sum())) @ centred
        covariance = (len(shares) * scatter + overall) / (len(shares) + 1)
        whitenings.append(whitening(covariance, shrinkage))
    return np.array(whitenings)


def clusters_of_labels(samples: Singles, targets: Singles, each: int) -> tuple[Singles, Ints]:
    """Cut each label's samples into at most `each` clusters by k-means.

    Returns each sample's weight in each cluster (n, G), and each cluster's label.
    """
    columns, owners = [], []
    for label in np.flatnonzero(targets.any(axis=0)):
        rows = np.flatnonzero(targets[:, label])
        found = k_means(samples[rows], targets[rows, label], each)
        weights = np.zeros((len(samples), found.max() + 1), np.float32)
        weights[rows, found] = targets[rows, label]
        columns.append(weights)
        owners += [label] * weights.shape[1]
    return np.hstack(columns), np.array(owners)


def squared_distances(samples: Singles, points: Singles) -> Singles:
    """(n, P)."""
    lengths = (samples * samples).sum(axis=1)[:, None] + (points * points).sum(axis=1)
    return np.asarray(np.maximum(lengths - 2 * samples @ points.T, 0))


def squared_mahalanobis(samples: Singles, means: Singles, whitenings: Singles) -> Singles:
    """(n, G)."""
    groups = zip(means, whitenings, strict=True)
    return np.column_stack([(((samples - mean) @ each) ** 2).sum(axis=1) for mean, each in groups])


def nearest_of_labels(distances: Singles, owners: NDArray[np.bool_]) -> Singles:
    """(n, L): the least of `distances` (n, G) among each label's groups, `owners` (L, G)."""
    return np.column_stack([distances.min(axis=1, where=own, initial=np.inf) for own in owners])


def softmax(scores: NDArray[Any], least_log_odds: float | None = None) -> Singles:
    """Probabilities by rows. SciPy's would add a tenth of a second to every start."""
    log_odds = scores - scores.max(axis=1, keepdims=True)
    odds = np.exp(log_odds if least_log_odds is None else np.maximum(log_odds, least_log_odds))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)


def temperature(distances: Singles, targets: Singles) -> Floats:
    """The T for which softmax(−distances / T) suits the targets best. It changes no decision."""
    from scipy.optimize import minimize_scalar

    def surprise(log_temperature: float) -> float:
        probabilities = softmax(-distances / np.exp(log_temperature))
        return -float((targets * np.log(probabilities + 1e-9)).sum(dtype=np.float64))

    return np.array(np.exp(minimize_scalar(surprise, bounds=(-3, 10), method="bounded").x))
