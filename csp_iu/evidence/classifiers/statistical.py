"""Classifiers by the Bayes decision, or by the nearest mean, prototype, cluster or examples.

scikit-learn's take no sample weights, which regions of unequal area need.
"""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.errors import InputError
from csp_iu.evidence.classifiers import Arrays, Classifier, numerics
from csp_iu.evidence.classifiers.numerics import Components, Count, Epochs, Shrinkage
from csp_iu.registry import Span

_Prior = Annotated[float, Span(0, 1_000_000_000, above=True)]
_Loss = Annotated[float, Span(0, 1_000_000_000)]

_NEVER = -1e30  # The log prior of a label with no examples. Weights must be finite.
_ROWS_AT_ONCE = 8192  # Bounds the copies in double precision.

_BATCH = 32  # Small, since LVQ moves a prototype by the sum of a batch's pulls.
_DISTANCES_AT_ONCE = 8_000_000  # 32 MB
_DOUBT = 0.01  # Shared by all labels, since a few votes cannot show that one is impossible.
_LOG_TEMPERATURES = (-3, 10)  # Wide enough for squared distances between standardised samples.


def _fit_bayes(
    samples: Singles,
    targets: Singles,
    random: np.random.Generator,
    *,
    covariance: Literal["pooled", "full"] = "pooled",
    priors: list[_Prior] | None = None,
    loss: list[list[_Loss]] | None = None,
    shrinkage: Shrinkage = 0.05,
    components: Components = 64,
) -> Arrays:
    """The Bayes decision for Gaussian labels (Duda, Hart and Stork, 2001, chapter 2).

    `loss[i][j]` is the cost of deciding j when the truth is i. Pooled covariance gives linear
    discriminants, and full ones use the leading `components`.
    """
    weights = targets.sum(axis=0, dtype=np.float64)
    shown = weights > 0
    offsets = np.full(len(weights), _NEVER)
    offsets[shown] = np.log((weights if priors is None else np.array(priors))[shown])
    model: dict[str, Floats | Singles] = {"gains": _gains(loss, len(weights))}
    if covariance == "pooled":
        means = numerics.label_means(samples, targets)
        whitening = numerics.whitening(_pooled(samples, targets, means), shrinkage)
        whitened = means @ whitening
        offsets -= (whitened**2).sum(axis=1) / 2
        model |= {"slopes": whitening @ whitened.T}
    else:
        axes = numerics.leading_axes(samples, components)
        reduced = samples @ axes
        whitenings = numerics.group_whitenings(reduced, targets, shrinkage)
        offsets += np.log(whitenings.diagonal(axis1=1, axis2=2)).sum(axis=1)
        means = numerics.label_means(reduced, targets)
        model |= {"axes": axes, "means": means, "whitenings": whitenings}
    return {name: each.astype(np.float32) for name, each in (model | {"offsets": offsets}).items()}


def _predict_bayes(model: Arrays, samples: Singles) -> Singles:
    """Each decision's share of the expected gain: the posterior, if all mistakes cost the same."""
    if "slopes" in model:
        scores: NDArray[Any] = samples @ model["slopes"]
    else:
        reduced = samples @ model["axes"]
        scores = -0.5 * numerics.squared_mahalanobis(reduced, model["means"], model["whitenings"])
    gains = numerics.softmax(scores + model["offsets"]) @ model["gains"] + 1e-30
    return np.asarray(gains / gains.sum(axis=1, keepdims=True))


def _gains(loss: list[list[float]] | None, labels: int) -> Floats:
    """What each decision saves against the worst. The greatest gain is the least risk."""
    if loss is None:
        return np.eye(labels)
    gains = np.max(loss, axis=1, keepdims=True) - np.array(loss)
    if not gains.any():
        raise InputError("under this `loss` no decision is better than another")
    return np.asarray(gains / gains.max())


def _pooled(samples: Singles, targets: Singles, means: Singles) -> Floats:
    """The weighted covariance round each label's own mean."""
    scatter = np.zeros((samples.shape[1],) * 2)
    for weights, mean in zip(targets.T, means, strict=True):
        members = np.flatnonzero(weights)
        for rows in np.array_split(members, 1 + len(members) // _ROWS_AT_ONCE):
            scaled = (samples[rows] - mean) * np.sqrt(weights[rows], dtype=np.float64)[:, None]
            scatter += scaled.T @ scaled
    return scatter / float(targets.sum(dtype=np.float64))


def _fit_euclidean(samples: Singles, targets: Singles, random: np.random.Generator) -> Arrays:
    """Minimum distance to each label's mean."""
    shown = np.flatnonzero(targets.any(axis=0))
    means = numerics.label_means(samples, targets)[shown]
    return _calibrated({"prototypes": means}, shown, samples, targets)


def _fit_lvq(
    samples: Singles,
    targets: Singles,
    random: np.random.Generator,
    *,
    prototypes: Annotated[int, Span(1, 256)] = 16,
    epochs: Epochs = 5,
    rate: Annotated[float, Span(0, 0.3, above=True)] = 0.03,
    examples: Count = 20_000,
) -> Arrays:
    """Kohonen's learning vector quantisation (LVQ1), started from k-means within each label.

    Each label has up to so many `prototypes`. The rate falls evenly to zero.
    """
    samples, targets = numerics.thinned(samples, targets, random, examples)
    weights, owners = numerics.clusters_of_labels(samples, targets, prototypes)
    points = numerics.label_means(samples, weights)
    steps = max(1, round(epochs * len(samples) / _BATCH))
    chances = targets.ravel().astype(np.float64)
    drawn = random.choice(targets.size, (steps, _BATCH), p=chances / chances.sum())
    for step, (rows, labels) in enumerate(zip(*np.divmod(drawn, targets.shape[1]), strict=True)):
        nudge(points, owners[:, None] == labels, samples[rows], rate * (1 - step / steps))
    return _calibrated({"prototypes": points}, owners, samples, targets)


def nudge(points: Singles, agrees: Bools, samples: Singles, rate: float) -> None:
    """Move each sample's nearest point towards it if `agrees` (points, samples), or else away."""
    winners = numerics.squared_distances(samples, points).argmin(axis=1)
    won = np.arange(len(points))[:, None] == winners
    pulls = (won * np.where(agrees, rate, -rate)).astype(np.float32)
    points += pulls @ (samples - points[winners])


def _fit_mahalanobis(
    samples: Singles,
    targets: Singles,
    random: np.random.Generator,
    *,
    clusters: Annotated[int, Span(1, 64)] = 3,
    shrinkage: Shrinkage = 0.05,
    components: Components = 64,
) -> Arrays:
    """Minimum distance to `clusters` within each label, each measured by its own covariance.

    Distances are taken in the leading principal `components`.
    """
    axes = numerics.leading_axes(samples, components)
    reduced = samples @ axes
    weights, labels = numerics.clusters_of_labels(reduced, targets, clusters)
    model: Arrays = {
        "axes": axes,
        "means": numerics.label_means(reduced, weights),
        "whitenings": numerics.group_whitenings(reduced, weights, shrinkage).astype(np.float32),
    }
    return _calibrated(model, labels, samples, targets)


def _fit_knn(
    samples: Singles,
    targets: Singles,
    random: np.random.Generator,
    *,
    k: Annotated[int, Span(1, 1000)] = 9,
    examples: Count = 5_000,
) -> Arrays:
    """The weighted vote of the `k` nearest of at most so many `examples`, and of half at most."""
    samples, targets = numerics.thinned(samples, targets, random, examples)
    k = min(k, (len(samples) + 1) // 2)
    return {"examples": samples.astype(np.float16), "votes": targets, "k": np.array(k)}


def _predict_knn(model: Arrays, samples: Singles) -> Singles:
    examples, k = np.asarray(model["examples"], np.float32), int(model["k"])
    parts = []
    for part in np.array_split(samples, 1 + len(samples) * len(examples) // _DISTANCES_AT_ONCE):
        nearest = numerics.squared_distances(part, examples).argpartition(k - 1, axis=1)[:, :k]
        parts.append(model["votes"][nearest].sum(axis=1))
    votes = np.concatenate(parts)
    shares = votes / votes.sum(axis=1, keepdims=True)
    return np.asarray((1 - _DOUBT) * shares + _DOUBT / votes.shape[1])


def _calibrated(model: Arrays, labels: Ints, samples: Singles, targets: Singles) -> Arrays:
    """Complete a model of prototypes or clusters, which have these `labels`.

    Its temperature turns distances into the likeliest probabilities, and changes no decision.
    """
    from scipy.optimize import minimize_scalar

    model = {**model, "owners": np.arange(targets.shape[1])[:, None] == labels}
    distances = _label_distances(model, samples)

    def cross_entropy(log_temperature: float) -> float:
        probabilities = _softmin(distances, np.exp(log_temperature))
        return -float((targets * np.log(probabilities + 1e-9)).sum(dtype=np.float64))

    best = minimize_scalar(cross_entropy, bounds=_LOG_TEMPERATURES, method="bounded")
    return {**model, "temperature": np.array(np.exp(best.x))}


def _predict_nearest(model: Arrays, samples: Singles) -> Singles:
    return _softmin(_label_distances(model, samples), model["temperature"])


def _label_distances(model: Arrays, samples: Singles) -> Singles:
    """(n, L): the squared distance to each label's nearest prototype or cluster."""
    if "prototypes" in model:
        distances = numerics.squared_distances(samples, model["prototypes"])
    else:
        reduced = samples @ model["axes"]
        distances = numerics.squared_mahalanobis(reduced, model["means"], model["whitenings"])
    nearest = [distances.min(axis=1, where=own, initial=np.inf) for own in model["owners"]]
    return np.column_stack(nearest)


def _softmin(distances: Singles, temperature: Floats) -> Singles:
    return numerics.softmax(-distances / temperature).astype(np.float32)


BAYES = Classifier(_fit_bayes, _predict_bayes)
EUCLIDEAN = Classifier(_fit_euclidean, _predict_nearest)
LVQ = Classifier(_fit_lvq, _predict_nearest)
MAHALANOBIS = Classifier(_fit_mahalanobis, _predict_nearest)
KNN = Classifier(_fit_knn, _predict_knn)
