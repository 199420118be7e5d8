"""What several classifiers share: the types of options, class statistics, distances and softmax."""

import warnings
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints, Singles
from csp_iu.registry import Span

Count = Annotated[int, Span(1, 10_000_000)]
Components = Annotated[int, Span(1, 1024)]
Epochs = Annotated[float, Span(0, 10_000, above=True)]
Shrinkage = Annotated[float, Span(0, 1)]

_LEAST_VARIANCE = 1e-6  # Keeps a covariance invertible when a column is constant.
_ROWS_FOR_STATISTICS = 20_000  # More hardly move the principal axes.


def thinned(
    samples: Singles, targets: Singles, random: np.random.Generator, most: int
) -> tuple[Singles, Singles]:
    """At most `most` rows, drawn at random."""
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


def k_means(samples: NDArray[Any], weights: NDArray[Any], most: int) -> Ints:
    """Each sample's cluster, numbered without gaps. Samples that are alike make fewer clusters."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = KMeans(min(most, len(samples)), random_state=0).fit(samples, sample_weight=weights)
    return np.unique(model.labels_, return_inverse=True)[1]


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
    """(n, P): from each sample to each point."""
    lengths = (samples * samples).sum(axis=1)[:, None] + (points * points).sum(axis=1)
    return np.asarray(np.maximum(lengths - 2 * samples @ points.T, 0))


def squared_mahalanobis(samples: Singles, means: Singles, whitenings: Singles) -> Singles:
    """(n, G): from each sample to each group's mean, by that group's whitening."""
    groups = zip(means, whitenings, strict=True)
    return np.column_stack([(((samples - mean) @ each) ** 2).sum(axis=1) for mean, each in groups])


def softmax(scores: NDArray[Any], least_log_odds: float | None = None) -> NDArray[Any]:
    """Probabilities by rows, in the scores' own precision. SciPy's is slow to import."""
    log_odds = scores - scores.max(axis=1, keepdims=True)
    odds = np.exp(log_odds if least_log_odds is None else np.maximum(log_odds, least_log_odds))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))
