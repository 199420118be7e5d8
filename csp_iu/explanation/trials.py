"""Solve one scene many times, under different statements and one budget."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from csp_iu import verification
from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.grounding import Model, Statement
from csp_iu.grounding.anytime import Draft, best_in_time, seeks_proof
from csp_iu.judge import offences_against
from csp_iu.network import Network
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.solution import TOLERANCE, Solution, Status

Item = TypeVar("Item")

_SHARE_OF_A_TEST = 0.25  # of the time left, so that one hard test does not starve the others
_SECONDS_ON_TIES = 0.5  # to break ties, on top of what the solve itself took
_WORK_OF_CPSAT = 4  # a call of CP-SAT counts as so many plain solves
_ROUNDING = 1e-9
_PENALTY = 10 * TOLERANCE  # of the cost: just enough for the optimiser to notice


def is_tie(excess: float, cost: float) -> bool:
    """Whether an excess over a cost is no more than rounding can explain."""
    return excess <= _ROUNDING * max(1.0, abs(cost))


class Trials:
    """The solves behind one explanation. Ctrl-C in any of them ends the time for all."""

    def __init__(self, model: Model, budget: Budget) -> None:
        self.model = model
        self.budget = budget
        self.interrupted = False
        self.work = 0  # in plain solves; unlike time, it is the same on every run

    def first(self, draft: Draft | None, share: float) -> Solution:
        """The labelling that `interpret` would find, in a share of the time left."""
        context, network, budget = (
            self.model.context,
            self.model.network,
            self.budget.portion(share),
        )
        return self._noted(
            best_in_time(context, network, budget, draft=draft, until_proved=seeks_proof(draft))
        )

    def best(
        self,
        statements: Sequence[Statement],
        share: float = 1.0,
        near: Ints | None = None,
        known: Ints | None = None,
    ) -> Solution:
        """The optimum, in a share of the time left. Ties go towards the labelling `near`.

        `known` is a labelling to beat, for a caller that does not mind how ties go.
        """
        network = self.model.network_of(statements)
        solution = self._solve(network, self.budget.portion(share), known if near is None else near)
        if near is not None:
            solution = self._without_idle_changes(network, solution, near)
        if solution.labels is not None:
            for rule in (each.source.rule for each in statements if each.source.is_hard):
                if rule and len(offences_against(self.model.context, rule, solution.labels)):
                    raise RuntimeError(f"a fault in csp-iu: the solver broke {rule.source}")
        return solution

    def clash(self, hard: Iterable[Statement], budget: Budget | None = None) -> bool | None:
        """Whether no labelling obeys all of some hard statements; None if time ran out."""
        budget = budget or self.budget.portion(_SHARE_OF_A_TEST)
        status = self._solve(self.model.network_of(hard), budget).status
        return None if status is Status.UNKNOWN else status is Status.INFEASIBLE

    def shrink(
        self,
        items: Sequence[Item],
        statements_of: Callable[[Sequence[Item]], Iterable[Statement]],
        share: float,
        most_work: float = math.inf,
    ) -> verification.Conflict[Item]:
        """A minimal subset that still clashes. All the items together must be known to clash."""
        allowance = _Allowance(self, share, most_work)

        def is_unsatisfiable(some: Sequence[Item]) -> bool | None:
            if len(some) == len(items):
                return True
            return self.clash(statements_of(some), allowance.portion(_SHARE_OF_A_TEST))

        found = verification.minimal_conflict(items, is_unsatisfiable, allowance)
        assert found is not None
        return found

    def _solve(self, network: Network, budget: Budget, known: Ints | None = None) -> Solution:
        return self._noted(optimise(network, budget, known=known))

    def _noted(self, solution: Solution) -> Solution:
        self.work += 1 + _WORK_OF_CPSAT * solution.cpsat_calls
        if solution.interrupted:
            self.interrupt()
        return solution

    def interrupt(self) -> None:
        self.interrupted, self.budget = True, Budget(0)

    def _without_idle_changes(self, network: Network, solution: Solution, near: Ints) -> Solution:
        """Undo the changes that gain nothing, by solving again with a small penalty on each."""
        labels = solution.labels
        if labels is None or np.array_equal(labels, near) or self.budget.spent:
            return solution
        penalty = np.where(labels == near, np.inf, _PENALTY * max(1.0, abs(solution.cost)))
        moves = np.arange(len(self.model.context.kb.labels)) != near[:, None]
        penalised = replace(
            network, unary=network.unary + np.where(moves, penalty[:, None], 0).ravel()
        )
        budget = Budget(min(self.budget.remaining, _SECONDS_ON_TIES + solution.seconds))
        closer = self._solve(penalised, budget, labels).labels
        cost = math.inf if closer is None else network.cost(closer)
        if not is_tie(cost - solution.cost, solution.cost):
            return solution
        return replace(solution, labels=closer, cost=cost, bound=min(solution.bound, cost))


class _Allowance(Budget):
    """A share of the trials' time, which also ends after an amount of work."""

    def __init__(self, trials: Trials, share: float, most_work: float) -> None:
        super().__init__(share * trials.budget.remaining)
        self._trials = trials
        self._most_work = trials.work + most_work

    @property
    def spent(self) -> bool:
        return super().spent or self._trials.interrupted or self._trials.work >= self._most_work
