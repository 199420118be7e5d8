"""Accuracy, F1 and IoU, which all follow from three counts for each label."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Agreement:
    """For each label, the pixels that are truly it, that were given it, and that are both.

    A share of no pixels is NaN. So a label that neither side has takes no part in a mean.
    """

    true: Ints
    given: Ints
    right: Ints

    @classmethod
    def of(cls, confusion: Ints, missed: Ints | int = 0) -> Self:
        """`missed` are each true label's pixels that were given none. They count as wrong."""
        right = confusion.diagonal().copy()  # A view would keep the whole matrix alive.
        return cls(confusion.sum(axis=1) + missed, confusion.sum(axis=0), right)

    @property
    def present(self) -> Ints:
        """The labels that either side has."""
        return np.flatnonzero(self.true + self.given)

    @property
    def accuracy(self) -> float:
        return float(_share(self.right.sum(), self.true.sum()))

    @property
    def accuracy_where_labelled(self) -> float:
        """The accuracy if missed pixels are left out."""
        return float(_share(self.right.sum(), self.given.sum()))

    @property
    def kappa(self) -> float:
        """Cohen's kappa."""
        total = self.true.sum()
        by_chance = _share(self.true, total) @ _share(self.given, total)
        return float(_share(self.accuracy - by_chance, 1 - by_chance))

    @property
    def users_accuracy(self) -> Floats:
        """Precision."""
        return _share(self.right, self.given)

    @property
    def producers_accuracy(self) -> Floats:
        """Recall."""
        return _share(self.right, self.true)

    @property
    def f1(self) -> Floats:
        """The same as the Dice coefficient."""
        return _share(2 * self.right, self.true + self.given)

    @property
    def iou(self) -> Floats:
        return _share(self.right, self.true + self.given - self.right)

    @property
    def mean_f1(self) -> float:
        return float(mean_of_known(self.f1))

    @property
    def mean_iou(self) -> float:
        return float(mean_of_known(self.iou))


def mean_of_known(values: ArrayLike) -> Floats:
    """The mean along the first axis of the values that are finite, or NaN if none is."""
    is_known = np.isfinite(values)
    return _share(np.where(is_known, values, 0).sum(axis=0), is_known.sum(axis=0))


def _share(part: ArrayLike, whole: ArrayLike) -> Floats:
    shares = np.full(np.shape(part), math.nan)
    np.divide(part, whole, out=shares, where=np.not_equal(whole, 0))
    return shares
