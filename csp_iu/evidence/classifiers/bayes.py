"""The Bayes decision for Gaussian labels (Duda, Hart and Stork, 2001, chapter 2).

scikit-learn's discriminants take no weights, which regions of unequal area need.
"""

from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Singles
from csp_iu.errors import InputError
from csp_iu.evidence.classifiers import Arrays, Classifier, numerics
from csp_iu.evidence.classifiers.numerics import Components, Shrinkage
from csp_iu.registry import Span

_Prior = Annotated[float, Span(0, 1_000_000_000, above=True)]
_Loss = Annotated[float, Span(0, 1_000_000_000)]

_NEVER = -1e30  # The log prior of a label with no examples. Weights must be finite.
_ROWS_AT_ONCE = 8192


def _fit(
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
    """`loss[i][j]` is the cost of deciding j when the truth is i.

    Pooled covariance gives linear discriminants. Full ones use the leading `components`.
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


def _predict(model: Arrays, samples: Singles) -> Singles:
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


BAYES = Classifier(_fit, _predict)
