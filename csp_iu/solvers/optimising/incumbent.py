"""The best labelling and the best bound so far, and how far rounding error lets them be trusted."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget, progress
from csp_iu.jit import kernel
from csp_iu.network import Network

# Searches aim far inside the tolerance of `optimal`, so that near ties come out right too.
AIM = 1e-9
# Whole costs lie 1 apart, so a search can leave rounding this much room for nothing.
_WHOLE_MARGIN = 1e-3
# The relative error of one term of a bound, which has been through several messages.
_ROUNDING = 16 * float(np.finfo(np.float64).eps)
# The effort of pricing a lazy constraint, and of the round of cuts or hints that goes with it.
_EFFORT_OF_A_TERM, _EFFORT_A_VARIABLE = 3e-4, 3e-7


@dataclass(frozen=True)
class Precision:
    """The scale of a network's costs, and so of the rounding error in sums of them."""

    largest: float  # the largest finite cost of a label or a pair
    terms: int
    constant: float  # its size: every sum starts from it
    whole: bool  # every labelling costs a whole number, and the search wants the very best
    aim: float  # the share of the cost that is too little to search for

    @classmethod
    def of(cls, network: Network, aim: float) -> Self:
        edges = network.edges
        surveys = [_survey(each) for each in (network.unary, edges.tables.values, edges.weights)]
        (unary, _), (table, _), (weight, _) = surveys
        largest = max(unary, table * weight)
        terms = max(1, len(network.sizes) + len(edges))
        whole = all(is_whole for _, is_whole in surveys) and network.constant % 1 == 0
        constant = abs(network.constant)
        whole &= all(constraint.hard for constraint in network.lazy)
        whole &= (largest * terms + constant) * _ROUNDING < 0.1 and aim <= AIM
        return cls(largest, terms, constant, whole, aim)

    @property
    def noise(self) -> float:
        """The rounding error of one term."""
        return _ROUNDING * self.largest

    @property
    def error(self) -> float:
        """The rounding error of a bound."""
        return self.noise * math.sqrt(self.terms) + _ROUNDING * self.constant

    def tolerance(self, cost: float) -> float:
        """How much cheaper than `cost` a labelling must be for a search to want it."""
        relative = self.aim * max(1.0, abs(cost))
        return max(min(relative, _WHOLE_MARGIN) if self.whole else relative, self.error)

    def step(self, cost: float) -> float:
        """How far below a labelling's cost the cutoff goes: nearly 1 if all costs are whole."""
        return 1 - 2 * max(_WHOLE_MARGIN, self.error) if self.whole else self.tolerance(cost)

    def safe(self, bound: float) -> float:
        """A computed bound, lowered by its rounding error."""
        if self.whole:
            return float(np.ceil(bound - max(_WHOLE_MARGIN, self.error))) + 0.0  # Never -0.
        return bound - self.error


def sum_of_least_costs(network: Network) -> float:
    """A lower bound that takes no search."""
    edges = network.edges
    least_unary = np.minimum.reduceat(network.unary, network.starts[:-1])
    least_entry = np.minimum.reduceat(edges.tables.values, edges.tables.starts[:-1])
    least_edge = edges.weights * least_entry[edges.table_index]
    return network.constant + float(least_unary.sum() + least_edge.sum())


def without_prohibitive_costs(network: Network, cost: float) -> Network:
    """Forbid each label and pair that alone makes a labelling dearer than `cost`.

    Costs far above the optimum drown it in rounding error. Without them the optimum is the same.
    """
    edges = network.edges.unshared()
    tables = edges.tables
    least_unary = np.minimum.reduceat(network.unary, network.starts[:-1])
    least_edge = np.minimum.reduceat(tables.values, tables.starts[:-1])
    spare = cost - math.fsum([network.constant, *least_unary.tolist(), *least_edge.tolist()])
    spare = 2 * max(spare, AIM * max(1.0, abs(cost)))
    tables.values[tables.values > np.repeat(least_edge + spare, np.diff(tables.starts))] = np.inf
    affordable = network.unary <= np.repeat(least_unary + spare, network.sizes)
    return replace(network.restricted(affordable), edges=edges)


@kernel
def _survey(values: Floats) -> tuple[float, bool]:
    """The largest finite magnitude, and whether all are whole."""
    largest, whole = 0.0, True
    for value in values:
        largest = max(largest, abs(value) if value < np.inf else 0.0)
        whole &= value == np.floor(value)
    return largest, whole


def nearest_zero(low: float, high: float) -> float:
    """Of the costs that the optimum may have, the one that calls for the finest tolerance."""
    return min(max(low, 0.0), high) if low < high else 0.0


class Incumbent:
    """The best labelling so far and a lower bound, both true whenever the search is stopped.

    The search seeks only labellings that cost less than `cutoff`, and prunes by it.
    """

    def __init__(self, network: Network, budget: Budget, aim: float = AIM) -> None:
        self.network = network
        self.budget = budget
        self.precision = Precision.of(network, aim)
        self.labels: Ints | None = None
        self.cost = math.inf
        self.cutoff = network.cutoff + self.precision.error  # only cheaper labellings are sought
        self.cpsat_calls = 0
        self._proved = -math.inf

    @property
    def closed(self) -> bool:
        """Whether nothing cheaper than the labelling at hand, if there is one, can exist."""
        return self._proved >= self.cutoff

    @property
    def refuted(self) -> bool:
        """Whether nothing under the ceiling can exist.

        `closed` is not enough: a labelling within rounding error above it lowers the cutoff too.
        """
        return self._proved >= self.network.cutoff + self.precision.error

    @property
    def bound(self) -> float:
        return min(self.precision.safe(min(self._proved, self.cutoff)), self.cost)

    def prove(self, bound: float) -> None:
        """Record that no labelling below the cutoff costs less than `bound`."""
        self._proved = max(self._proved, bound)

    def offer(self, labels: Ints | None) -> None:
        """Only a labelling priced in full, lazy constraints included, may lower the cutoff."""
        if labels is not None:
            visible = labels[: len(self.network)].copy()
            terms = 1 + len(self.network.lazy)
            self.budget.effort -= terms * (_EFFORT_OF_A_TERM + _EFFORT_A_VARIABLE * len(visible))
            if (cost := self.network.cost(visible)) < self.cost:
                self.labels, self.cost = visible, cost
                self.cutoff = min(self.cutoff, cost - self.precision.step(cost))

    def is_over(self) -> bool:
        """Whether the search is closed or out of time. Reports progress if it is not."""
        if self.closed or self.budget.spent:
            return True
        if self.labels is None:
            progress.info("searching, bound %.6g", self._proved)
        else:
            progress.info("cost %.6g, bound %.6g", self.cost, self._proved)
        return False
