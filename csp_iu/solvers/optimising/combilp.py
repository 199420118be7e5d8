"""The core: the variables that dual ascent leaves undecided, which need exact search.

This is CombiLP (Savchynskyy and others, 2013). Each connected component of the core is solved with
the edges and clauses that leave it counted at their least. That is a relaxation, so each
component's optimum, its *gain*, adds to the dual's bound.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import components, grouped
from csp_iu.jit import kernel
from csp_iu.solvers.optimising.cut_pool import Inequality
from csp_iu.solvers.optimising.dual import NEIGHBOUR, VARIABLE, Dual


class Core:
    """The variables that need exact search, and the gain of each component that is solved."""

    def __init__(self, variables: int) -> None:
        self.members = np.zeros(variables, np.bool_)
        self._unsolved = np.zeros(variables, np.bool_)
        self._gains = np.zeros(variables)  # kept at each component's first variable

    @property
    def gain(self) -> float:
        return float(self._gains.sum())

    def extend_to(self, variables: int) -> None:
        """Make room for the auxiliary variables of new cuts."""
        added = (0, variables - len(self.members))
        self.members = np.pad(self.members, added)
        self._unsolved = np.pad(self._unsolved, added)
        self._gains = np.pad(self._gains, added)

    def include(self, marks: Bools) -> None:
        self.members |= marks
        self._unsolved |= marks

    def invalidate(self, dual: Dual, marks: Bools) -> None:
        """Drop the gains that new messages from the marked variables would make untrue."""
        touched = dilated(dual, marks, through_clauses=True) & self.members
        if touched.any():
            stale = _whole_components(self._components(dual, ()), touched)
            self._unsolved |= stale
            self._gains[stale] = 0

    def unsolved(
        self, dual: Dual, inequalities: Sequence[Inequality]
    ) -> list[tuple[Ints, list[Inequality]]]:
        """The components that have changed, smallest first, each with its inequalities.

        Their old gains are dropped. An inequality's first variable must be in the core.
        """
        component = self._components(dual, inequalities)
        variables = np.flatnonzero(_whole_components(component, self._unsolved))
        self._gains[variables] = 0
        within = defaultdict(list)
        for inequality in sorted(inequalities, key=lambda each: each.variables[0]):
            within[component[inequality.variables[0]]].append(inequality)
        changed = sorted(grouped(variables, component[variables]), key=len)
        return [(members, within[component[members[0]]]) for members in changed]

    def record(self, members: Ints, gain: float) -> None:
        self._gains[members[0]] = gain
        self._unsolved[members] = False

    def _components(self, dual: Dual, inequalities: Sequence[Inequality]) -> Ints:
        """The component of each variable, or -1 outside the core."""
        ties = [_ties(dual, self.members, every_clause=False)]
        for each in inequalities:
            ties.append(np.column_stack(np.broadcast_arrays(each.variables[0], each.variables)))
        return components(len(self.members), np.concatenate(ties), present=self.members)[0]


def patches(dual: Dual, marks: Bools) -> Ints:
    """Number the sets of marked variables that edges and clauses join. Others stand alone."""
    return components(len(marks), _ties(dual, marks, every_clause=True))[0]


def dilated(dual: Dual, marks: Bools, steps: int = 1, *, through_clauses: bool = False) -> Bools:
    """The marked variables, and the undecided ones within some steps of them."""
    for _ in range(steps):
        wider = marks.copy()
        _dilate(dual, marks, through_clauses, wider)
        marks = wider
    return marks


def _whole_components(component: Ints, marks: Bools) -> Bools:
    """The variables of every component that has a marked one. Marks must lie in the core."""
    marked = np.zeros(len(component) + 1, np.bool_)  # The last entry serves the component -1.
    marked[component[marks]] = True
    return marked[component]


def _ties(dual: Dual, marks: Bools, *, every_clause: bool) -> Ints:
    """Pairs of marked variables, enough to join all that share an edge or a clause."""
    pairs = np.empty((len(dual.arcs) // 2 + len(dual.clauses.literals), 2), np.int32)
    return pairs[: _list_ties(dual, marks, every_clause, pairs)]


@kernel
def _dilate(dual: Dual, marks: Bools, through_clauses: bool, wider: Bools) -> None:
    for variable in range(len(marks)):
        if marks[variable]:
            for arc in range(dual.arc_starts[variable], dual.arc_starts[variable + 1]):
                wider[dual.arcs[arc, NEIGHBOUR]] |= not dual.settled[dual.arcs[arc, NEIGHBOUR]]
    starts, literals = dual.clauses.starts, dual.clauses.literals
    for clause in range(len(starts) - 1 if through_clauses else 0):
        reached = False
        for literal in range(starts[clause], starts[clause + 1]):
            reached |= marks[literals[literal, VARIABLE]]
        for literal in range(starts[clause], starts[clause + 1] if reached else 0):
            wider[literals[literal, VARIABLE]] |= not dual.settled[literals[literal, VARIABLE]]


@kernel
def _list_ties(dual: Dual, marks: Bools, every_clause: bool, pairs: Ints) -> int:
    found = 0
    for variable in range(len(marks)):
        if marks[variable]:
            for arc in range(dual.arc_starts[variable], dual.arc_starts[variable + 1]):
                other = dual.arcs[arc, NEIGHBOUR]
                if marks[other] and other < variable:
                    pairs[found, 0], pairs[found, 1] = variable, other
                    found += 1
    clauses = dual.clauses
    for clause in range(len(clauses.cheapest)):
        before, previous = found, -1
        for literal in range(clauses.starts[clause], clauses.starts[clause + 1]):
            variable = clauses.literals[literal, VARIABLE]
            if marks[variable]:
                if previous >= 0:
                    pairs[found, 0], pairs[found, 1] = variable, previous
                    found += 1
                previous = variable
            elif not every_clause and clauses.multipliers[literal] <= 0:
                found = before  # A clause that an outsider satisfies for nothing ties nobody.
                break
    return found
