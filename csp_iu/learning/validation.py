"""Figures from held-out labels, with the uncertainty that comes from having so few of them.

Neighbouring pixels are right or wrong together, so the bootstrap draws whole units: the images,
patches or blocks that were left out.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.metrics import Agreement, mean_of_known

NO_OPTIMISM: Floats = np.zeros(2)  # in accuracy and in mean IoU

_RESAMPLES = 400
_INTERVAL = (0.025, 0.975)
_LEAST_UNITS = 10  # With fewer, the bootstrap's own interval is far too narrow.
_LEAST_UNITS_OF_A_LABEL = 5  # With fewer, leaving one out takes much of all that is known of it.
_WIDEST_INTERVAL = 0.1  # of accuracy: five points either way


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def interval(self) -> list[float]:
        return [self.low, self.high]


@dataclass(frozen=True, eq=False)
class Validation:
    """`counts` (units, 3, L): each label's pixels that are truly it, were given it, and both.

    `optimism` is taken off the estimates, for the choices that were made on these same units.
    """

    counts: Floats
    optimism: Floats = field(default_factory=NO_OPTIMISM.copy)

    @classmethod
    def of(cls, parts: Iterable[tuple[Ints, Ints | None, Ints]]) -> Self:
        """Each part is a truth histogram, its regions' labels and their units.

        Parts share no unit. One with no labels counts as all wrong.
        """
        counts = np.concatenate([_counts(*part) for part in parts])
        return cls(counts[counts[:, 0].any(axis=1)])

    def less(self, optimism: Floats) -> Self:
        return replace(self, optimism=self.optimism + optimism)

    @property
    def units(self) -> int:
        return len(self.counts)

    @property
    def accuracy(self) -> Estimate:
        return _estimate(self.figures[0] - self.optimism[0])

    @property
    def mean_iou(self) -> Estimate:
        return _estimate(self.figures[1] - self.optimism[1])

    @property
    def merit(self) -> float:
        """What choices go by: the mean of accuracy and mean IoU, so that rare labels count."""
        return float(self.figures[:, 0].mean())

    @property
    def is_conclusive(self) -> bool:
        """Whether there are units enough for the accuracy to predict anything."""
        _, low, high = self.accuracy
        return self.units >= _LEAST_UNITS and high - low <= _WIDEST_INTERVAL

    @property
    def iou(self) -> Floats:
        """(L,): each label's, or NaN if it is neither true nor given anywhere."""
        return Agreement(*self.counts.sum(axis=0)).iou

    @property
    def units_by_label(self) -> Ints:
        """(L,): how many units truly show each label."""
        return np.asarray(np.count_nonzero(self.counts[:, 0], axis=0))

    @property
    def scarce_labels(self) -> list[int]:
        """Those in too few units to be judged. Each counts as much as any other in the mean IoU."""
        units = self.units_by_label
        return list(np.flatnonzero((units > 0) & (units < _LEAST_UNITS_OF_A_LABEL)).tolist())

    def beats(self, other: "Validation", errors: float = 1) -> bool:
        """Whether its merit is greater by over so many standard errors, on the same units."""
        return first_as_good([other, self], errors).place == 1

    @cached_property
    def figures(self) -> Floats:
        """(2, 1 + resamples): accuracy and mean IoU, first of all the units as they are."""
        if not self.units:
            return np.zeros((2, 1 + _RESAMPLES))
        # One seed, so that two validations on the same units draw the same ones.
        chances = np.full(self.units, 1 / self.units)
        draws = np.random.default_rng(0).multinomial(self.units, chances, _RESAMPLES)
        weights = np.vstack([np.ones(self.units), draws])
        true, given, right = np.tensordot(weights, self.counts, 1).transpose(1, 2, 0)
        accuracy = right.sum(axis=0) / true.sum(axis=0)
        return np.array([accuracy, mean_of_known(Agreement(true, given, right).iou)])


class Elsewhere(NamedTuple):
    """The places or videos that the examples are from, and what is lost on one that is new."""

    origins: list[str]
    loss: Floats  # in accuracy and in mean IoU


class Choice(NamedTuple):
    """A candidate's place, and how far choosing it is likely to flatter accuracy and mean IoU."""

    place: int
    optimism: Floats


def first_as_good(candidates: Sequence[Validation], errors: float = 1) -> Choice:
    """The first that the best does not beat by so many standard errors, on the same units.

    The optimism is Efron's (1983): choose again on each resample, and see how much better the
    winner looks there than on all the units.
    """
    figures = np.array([each.figures for each in candidates])
    merits, resamples = figures.mean(axis=1), np.arange(1 + _RESAMPLES)
    margins = errors * (merits[:, None, 1:] - merits[:, 1:]).std(axis=2)
    is_as_good = merits >= merits.max(axis=0) - margins[merits.argmax(axis=0)].T
    places = is_as_good.argmax(axis=0)
    luck = figures - figures[..., :1]
    # Mean IoU is a little biased on a resample, whatever the choice, and that is no optimism.
    optimism = (luck[places, :, resamples] - luck[places[0]].T).mean(axis=0)
    return Choice(int(places[0]), np.maximum(optimism, 0))


def _counts(truth: Ints, labels: Ints | None, units: Ints) -> Floats:
    counts = np.zeros((units.max(initial=0) + 1, 3, truth.shape[1]))
    rows = np.flatnonzero(truth.any(axis=1))
    np.add.at(counts[:, 0], units[rows], truth[rows])
    if labels is not None:
        cells = units[rows], labels[rows]
        np.add.at(counts[:, 1], cells, truth[rows].sum(axis=1))
        np.add.at(counts[:, 2], cells, truth[rows, labels[rows]])
    return counts


def _estimate(figures: Floats) -> Estimate:
    figures = np.maximum(figures, 0)
    low, high = np.quantile(figures[1:], _INTERVAL)
    return Estimate(float(figures[0]), float(low), float(high))
