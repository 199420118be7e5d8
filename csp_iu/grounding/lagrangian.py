"""A bound by Lagrangian relaxation, for hard rules on shares of borders and of the scene.

If each object has enough of its border with a label, then so have all objects together. That sum
is linear in the labels of regions and of pairs, as a cover is. So a multiplier of it can go into
the tables: lawful labellings get no dearer, and the optimum then bounds theirs. Cuts would have to
rule out one shape at a time.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget
from csp_iu.grounding.countable import as_sums
from csp_iu.network import Edges, LazyConstraint, Network, Tables
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.optimising.cut_pool import FIRST_MULTIPLIER, bracket
from csp_iu.solvers.solution import Solution, Status, is_closed

# A multiplier that is far too large rewards borders everywhere, and is slow to solve under.
_EFFORT_OF_A_TRIAL = 0.02
_EFFORT_WITH_OTHER_RULES = 4.0
_BISECTIONS, _PASSES = 5, 2


@dataclass(frozen=True, eq=False)
class Surplus:
    """A sum over a labelling, which is never negative if the labelling obeys the `rule`."""

    rule: LazyConstraint
    constant: float
    of_regions: Floats  # (regions, labels)
    links: Ints  # (links, 2)
    lengths: Floats
    gains: Floats  # (labels, labels), for each unit of a link's length

    @classmethod
    def of(cls, rule: LazyConstraint) -> Self | None:
        """None for a rule that has no such sum, or whose sum could never be negative."""
        if (sums := as_sums(rule)) is None:
            return None
        is_subject, lengths = sums.groups >= 0, np.ones(len(sums.links)) * sums.lengths
        gains = np.where(is_subject[:, None], sums.gains, 0.0)
        if sums.sizes is not None:
            least, most = sums.tally
            sign, limit = (1.0, least) if most == math.inf else (-1.0, most)
            of_regions = sign * np.outer(sums.sizes, is_subject)
            return cls(rule, -sign * limit, of_regions, sums.links, lengths, gains)
        has_excuses = not (np.isfinite(gains).all() and np.isfinite(sums.scores).all())
        if has_excuses or sums.least_score < 0 or gains.min() >= 0:
            return None
        return cls(rule, 0.0, np.outer(sums.scores, is_subject), sums.links, lengths, gains)

    @property
    def largest_term(self) -> float:
        of_links = np.abs(self.gains).max() * self.lengths.max(initial=0)
        return float(max(np.abs(self.of_regions).max(), of_links, 1))

    def under(self, labels: Ints) -> float:
        of_regions = self.of_regions[np.arange(len(labels)), labels].sum()
        of_links = self.gains[tuple(labels[self.links.T])] @ self.lengths
        return float(self.constant + of_regions + of_links)

    def taken_from(self, network: Network, multiplier: float) -> Network:
        """The network in which each labelling costs so many times its surplus less."""
        old, tables = network.edges, network.edges.tables
        edges = Edges(
            np.concatenate([old.pairs, self.links]),
            np.concatenate([old.table_index, np.full(len(self.links), len(tables))]),
            np.concatenate([old.weights, self.lengths]),
            Tables.of([*(tables[at] for at in range(len(tables))), -multiplier * self.gains]),
        )
        return replace(
            network,
            unary=network.unary - multiplier * self.of_regions.ravel(),
            edges=edges.simplified(),
            constant=network.constant - multiplier * self.constant,
        )


def with_lagrangian_bound(network: Network, best: Solution, budget: Budget) -> Solution:
    """`best` with a higher bound, if one is found, and with any cheaper labelling that is met."""
    if not (surpluses := [found for rule in network.lazy if (found := Surplus.of(rule))]):
        return best
    relaxation = _Relaxation(network, surpluses, best, budget)
    for _ in range(_PASSES if len(surpluses) > 1 else 1):
        for place in range(len(surpluses)):
            relaxation.tune(place)
    relaxation.add_other_rules()
    return relaxation.best


class _Relaxation:
    """The multipliers with the highest bound so far. Each is tuned while the others stay."""

    def __init__(
        self, network: Network, surpluses: list[Surplus], best: Solution, budget: Budget
    ) -> None:
        self._network, self._surpluses, self._budget, self.best = network, surpluses, budget, best
        self._multipliers, self._highest = np.zeros(len(surpluses)), -math.inf

    def tune(self, place: int) -> None:
        """The bound is highest where the optimum just begins to obey the sum."""
        is_enough, unary = partial(self._is_enough, place), self._network.unary
        if not is_enough(0.0):
            largest = max(np.abs(unary).max(where=unary < np.inf, initial=0), 1)
            guess = FIRST_MULTIPLIER * largest / self._surpluses[place].largest_term
            bracket(guess, is_enough, _BISECTIONS)

    def add_other_rules(self) -> None:
        """Solve once more, with the lazy constraints that no multiplier stands for."""
        pairs = zip(self._surpluses, self._multipliers, strict=True)
        priced = [surplus.rule for surplus, multiplier in pairs if multiplier]
        others = tuple(rule for rule in self._network.lazy if rule not in priced)
        if priced and others and not self._is_over():
            self._solve(self._multipliers, others, _EFFORT_WITH_OTHER_RULES)

    def _is_over(self) -> bool:
        return self._budget.spent or self.best.interrupted or self.best.status is Status.OPTIMAL

    def _is_enough(self, place: int, multiplier: float) -> bool:
        if self._is_over():
            return True
        multipliers = self._multipliers.copy()
        multipliers[place] = multiplier
        found = self._solve(multipliers, (), _EFFORT_OF_A_TRIAL)
        if found.bound > self._highest:
            self._multipliers, self._highest = multipliers, found.bound
        if found.labels is None or found.status is not Status.OPTIMAL:
            return multiplier > 0
        return self._surpluses[place].under(found.labels) >= 0

    def _solve(
        self, multipliers: Floats, lazy: tuple[LazyConstraint, ...], effort: float
    ) -> Solution:
        relaxed, best = replace(self._network, lazy=lazy), self.best
        for surplus, multiplier in zip(self._surpluses, multipliers.tolist(), strict=True):
            relaxed = surplus.taken_from(relaxed, multiplier) if multiplier else relaxed
        found = optimise(relaxed, self._budget.with_effort(effort), known=best.labels)
        if found.labels is not None and (cost := self._network.cost(found.labels)) < best.cost:
            best = replace(best, status=Status.FEASIBLE, cost=cost, labels=found.labels)
        # An infinite bound is left for the exact search to confirm, and to report.
        bound = min(max(best.bound, found.bound), best.cost) if found.bound < np.inf else best.bound
        is_proved = best.labels is not None and is_closed(best.cost, bound)
        status = Status.OPTIMAL if is_proved else best.status
        self.best = replace(best, status=status, bound=bound, interrupted=found.interrupted)
        return found
