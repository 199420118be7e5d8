"""Dual ascent on some of a network's variables: sweeps raise a bound and round to labellings."""

import math
from itertools import pairwise

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget
from csp_iu.jit import kernel
from csp_iu.solvers.optimising import message_passing
from csp_iu.solvers.optimising.dual import CLAUSE, NEIGHBOUR, VARIABLE, Dual

# An ascent stalls long before this. It only guards against one that creeps on for ever.
MOST_SWEEPS = 5000
# A sweep looks at the clock after this much of a subproblem's size, some tenth of a second.
_SIZE_OF_A_SLICE = 10_000_000
# What a sweep takes from a budget's effort, with the Python round it.
_EFFORT_OF_A_CALL, _EFFORT_OF_A_NUMBER = 8e-5, 8e-9


class Subproblem:
    """Some variables of a dual in sweep order, their clauses, and snapshots of their state."""

    def __init__(self, dual: Dual, members: Ints) -> None:
        self.dual = dual
        self.members = members[np.argsort(dual.rank[members], kind="stable")]
        self._messages, literals = _measure(dual, self.members)
        self._literals = np.empty(literals, np.int64)
        self.clauses: Ints = self._literals
        if literals:
            _list_clauses(dual, self.members, self._literals)
            self.clauses = np.unique(self._literals)
        count = min(self.size // _SIZE_OF_A_SLICE, len(members[1:])) + 1
        self.slices = list(pairwise(len(members) * each // count for each in range(count + 1)))

    @property
    def size(self) -> int:
        """The numbers in a snapshot, which is also about the work of a sweep."""
        return 4 * len(self.members) + self._messages + 3 * len(self._literals)

    def is_independent(self) -> bool:
        """Whether no edge or clause ties it to an undecided variable outside."""
        return _is_independent(self.dual, self.members, self.clauses)

    def save(self) -> Floats:
        snapshot = np.empty(self.size)
        _copy_state(self.dual, self.members, snapshot, True)
        return snapshot

    def restore(self, snapshot: Floats) -> None:
        _copy_state(self.dual, self.members, snapshot, False)


class Ascent:
    """The search for a labelling of a subproblem that costs less than a cutoff.

    Labels that cannot lead below the cutoff are pruned, so the bound holds only below it.
    Each labelling found lowers the cutoff to `step` below its cost. With a step of `-inf` the
    cutoff stays, as it must while there are constraints that the dual has not been told of.
    """

    def __init__(
        self, subproblem: Subproblem, dual_bound: float, cutoff: float, step: float
    ) -> None:
        self.subproblem = subproblem
        self.dual_bound = dual_bound
        self.search_bound = -math.inf  # from branch and bound, or CP-SAT
        self.cutoff = cutoff
        self.step = step
        self.cost = math.inf
        self.labels: Ints | None = None
        self.sweeps = 0

    @property
    def bound(self) -> float:
        # Until every variable has been visited, the local bounds may bound nothing.
        dual_bound = self.dual_bound if self.sweeps else -math.inf
        return min(max(dual_bound, self.search_bound), self.cutoff)

    @property
    def closed(self) -> bool:
        """Whether nothing is left below the cutoff. The dual's state is then void."""
        return self.bound == self.cutoff

    def offer(self, cost: float, labels: Ints) -> None:
        """Keep a labelling of the subproblem if it is the best so far."""
        if cost < self.cost:
            self.cost, self.labels = cost, labels
            self.cutoff = min(self.cutoff, cost - self.step)

    def sweep(self, budget: Budget, *, prune: bool = True, spread: bool = False) -> None:
        """One pass over the variables, forwards and backwards by turns.

        If time runs out on the way it is not counted, and the dual is fit for no further sweep.
        """
        dual, members, clauses = (
            self.subproblem.dual,
            self.subproblem.members,
            self.subproblem.clauses,
        )
        direction = -1 if self.sweeps % 2 else 1
        for steps in self.subproblem.slices:
            if steps[0] and budget.spent:
                return
            allowance = self.cutoff - self.dual_bound if prune else math.inf
            rise, excess = message_passing.sweep(
                dual, members, clauses, steps, direction, spread, allowance
            )
            self.dual_bound += rise
            if rise == math.inf:
                break
        self.sweeps += 1
        budget.effort -= _EFFORT_OF_A_CALL + _EFFORT_OF_A_NUMBER * self.subproblem.size
        if self.dual_bound + excess < min(self.cost, self.cutoff):
            self.offer(self.dual_bound + excess, dual.labels[members])

    def try_labels(self, labels: Ints, budget: Budget) -> None:
        """Offer the subproblem's share of a labelling of the network. This changes the dual.

        Among labellings that tie, one that the lazy constraints accept calls for no more cuts.
        """
        members = self.subproblem.members
        given = members[members < len(labels)]
        message_passing.restrict(self.subproblem.dual, given, labels[given], True)
        trial = Ascent(self.subproblem, self.dual_bound, self.cutoff, self.step)
        trial.climb(2, 0.0, budget)
        if trial.labels is not None:
            self.offer(trial.cost, trial.labels)

    def climb(self, most_sweeps: int, stall: float, budget: Budget) -> None:
        """Sweep until the gap closes, or two sweeps gain less than the share `stall` of it."""
        start = two_ago = one_ago = self.dual_bound
        for done in range(most_sweeps):
            if self.closed or budget.spent:
                return
            gap = min(self.cost, self.cutoff) - self.dual_bound
            scale = gap if gap < math.inf else self.dual_bound - start
            if done >= 2 and (self.dual_bound - two_ago <= stall * scale or gap <= 0):
                return
            two_ago, one_ago = one_ago, self.dual_bound
            self.sweep(budget)


@kernel
def _measure(dual: Dual, members: Ints) -> tuple[int, int]:
    """How many entries of messages, and how many literals, some variables have."""
    messages = literals = 0
    starts = dual.clauses.variable_starts
    for variable in members:
        messages += dual.message_starts[variable + 1] - dual.message_starts[variable]
        literals += starts[variable + 1] - starts[variable]
    return messages, literals


@kernel
def _is_independent(dual: Dual, members: Ints, member_clauses: Ints) -> bool:
    for variable in members:
        dual.active[variable] = True
    tied = False
    for variable in members:
        for arc in range(dual.arc_starts[variable], dual.arc_starts[variable + 1]):
            other = dual.arcs[arc, NEIGHBOUR]
            tied |= not (dual.active[other] or dual.settled[other])
    for clause in member_clauses:
        for literal in range(dual.clauses.starts[clause], dual.clauses.starts[clause + 1]):
            other = dual.clauses.literals[literal, VARIABLE]
            tied |= not (dual.active[other] or dual.settled[other])
    for variable in members:
        dual.active[variable] = False
    return not tied


@kernel
def _copy_state(dual: Dual, members: Ints, buffer: Floats, saving: bool) -> None:
    """Save or restore all that visits to some variables can change."""
    clauses, starts, at = dual.clauses, dual.clauses.variable_starts, 0
    for variable in members:
        first, stop = dual.message_starts[variable], dual.message_starts[variable + 1]
        if saving:
            buffer[at], buffer[at + 1] = dual.live[variable], dual.settled[variable]
            buffer[at + 2], buffer[at + 3] = dual.local_bounds[variable], dual.labels[variable]
            for index in range(first, stop):
                buffer[at + 4 + index - first] = dual.messages[index]
        else:
            dual.live[variable], dual.settled[variable] = buffer[at], buffer[at + 1] > 0
            dual.local_bounds[variable], dual.labels[variable] = buffer[at + 2], buffer[at + 3]
            for index in range(first, stop):
                dual.messages[index] = buffer[at + 4 + index - first]
        at += 4 + stop - first
        for index in range(starts[variable], starts[variable + 1]):
            literal = clauses.by_variable[index]
            clause = clauses.literals[literal, CLAUSE]
            if saving:
                buffer[at] = clauses.multipliers[literal]
                buffer[at + 1], buffer[at + 2] = clauses.cheapest[clause]
            else:
                clauses.multipliers[literal] = buffer[at]
                clauses.cheapest[clause, 0], clauses.cheapest[clause, 1] = buffer[at + 1 : at + 3]
            at += 3


@kernel
def _list_clauses(dual: Dual, members: Ints, found: Ints) -> None:
    """Write the clause of each literal of some variables."""
    clauses, starts, at = dual.clauses, dual.clauses.variable_starts, 0
    for variable in members:
        for index in range(starts[variable], starts[variable + 1]):
            found[at] = clauses.literals[clauses.by_variable[index], CLAUSE]
            at += 1
