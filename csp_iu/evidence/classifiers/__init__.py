"""Classifiers: each has `fit` and `predict`, and its model is plain arrays.

`predict` runs whenever an image is interpreted, so it imports nothing heavy.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

from csp_iu.arrays import Singles
from csp_iu.registry import Registry

__all__ = ["CLASSIFIERS", "DEFAULT_CLASSIFIER", "Arrays", "Classifier"]

Arrays = Mapping[str, NDArray[Any]]


class Classifier(NamedTuple):
    """`fit(samples, targets, random, **options)` gives a model for `predict(model, samples)`.

    `samples` (n, D) have about zero mean and unit variance in each column. `targets` (n, L) is
    each sample's weight for each label, and a label may have none. `predict` gives probabilities
    (n, L). An option that is a list has an entry for each label.
    """

    fit: Callable[..., Arrays]
    predict: Callable[[Arrays, Singles], Singles]


DEFAULT_CLASSIFIER = "mlp"

CLASSIFIERS: Registry[Classifier] = Registry(
    "classifier",
    {
        "mlp": f"{__name__}.perceptrons:MLP",
        "rprop": f"{__name__}.perceptrons:RPROP",
        "bayes": f"{__name__}.statistical:BAYES",
        "euclidean": f"{__name__}.statistical:EUCLIDEAN",
        "mahalanobis": f"{__name__}.statistical:MAHALANOBIS",
        "knn": f"{__name__}.statistical:KNN",
        "lvq": f"{__name__}.statistical:LVQ",
    },
)
