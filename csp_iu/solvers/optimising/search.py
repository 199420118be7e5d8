"""The search for a proved optimum: dual ascent, lazy cuts, and exact search on what is left.

0. **Persistency.** In a large Potts network, minimum cuts fix most variables, and the search
   starts again on the rest.
1. **Dual ascent** (TRW-S) raises the bound of the LP relaxation and rounds to a labelling. Labels
   whose reduced cost exceeds the gap to the incumbent are pruned. Most networks end here.
2. **Lazy constraint generation.** Lazy constraints give cuts against that labelling, and ascent
   resumes around the cuts. Now and then a primal heuristic mends the labelling into an incumbent.
   Where few variables are free, backtracking takes turns with it, and mostly finishes first.
3. **Exact search on the core** (CombiLP). When no cut is violated, a gap can remain only where the
   labelling breaks complementary slackness. Those variables, which *disagree* with the dual, form
   the core. Its components are solved by branch and bound or CP-SAT, and it grows until none
   disagrees. The labelling is then optimal under the cuts so far: either it violates no new cut,
   and is the optimum, or step 2 resumes. A component's *gain* is what it adds to the bound.

The search may stop at any moment, so three invariants keep every claim true:

- Only `Incumbent.offer`, which prices a labelling in full, may lower the cutoff that labels are
  pruned by. Without lazy constraints the dual's own price is full, and ascent may use that.
- Every bound comes from a relaxation, never from a subproblem whose surroundings are fixed.
- A component's gain holds only for the messages that it was solved under, so gains are invalidated
  before an ascent near them.

When time runs out, a step is left half done. No bound is drawn from the dual after that.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget
from csp_iu.network import Network
from csp_iu.solvers.optimising import message_passing
from csp_iu.solvers.optimising.ascent import MOST_SWEEPS, Ascent, Subproblem
from csp_iu.solvers.optimising.backtracking import Backtracking, is_small
from csp_iu.solvers.optimising.branch_and_bound import call_cpsat, solve_component
from csp_iu.solvers.optimising.combilp import Core, dilated, patches
from csp_iu.solvers.optimising.cut_pool import (
    FIRST_MULTIPLIER,
    CutPool,
    Inequality,
    bracket,
    set_multiplier,
)
from csp_iu.solvers.optimising.dual import Dual, dual_of, live_costs, sum_of_local_bounds
from csp_iu.solvers.optimising.incumbent import AIM, Incumbent, nearest_zero, sum_of_least_costs
from csp_iu.solvers.optimising.mending import crossed, mend
from csp_iu.solvers.optimising.persistency import is_potts, persistent_labels

# Minimum cuts pay for themselves on this many variables, if they fix this share of them. After a
# great reduction, the new borders of the rest let them fix more.
_LEAST_TO_REDUCE, _LEAST_REDUCTION, _GREAT_REDUCTION = 1000, 0.1, 0.5
# Ascent gives way to cuts or exact search once two sweeps close less than this share of the gap.
_STALL = 0.1
# Mending solves whole networks, so it waits until there have been this many times as many rounds.
_MEND_SPACING = 1.5
# About how many labellings can be priced in the time of one round of cuts and mending.
_PRICED_A_ROUND = 30
# In variables: exact search on a component larger than this is dearer than more ascent.
_HUGE_COMPONENT = 1000
# The size of an ordinary variable's messages. One that stands for a wide table counts as more.
_MESSAGES_A_VARIABLE = 100
# Shrinking the core goes in short rounds, so that each covers only what still disagrees. A round
# is idle if it takes less than a share off both the core and the gap, and a few such end it.
_SWEEPS_A_ROUND, _LEAST_PROGRESS, _MOST_IDLE_ROUNDS = 10, 0.02, 3


class Search:
    """One run of the optimiser. Its results are in `incumbent`."""

    def __init__(self, network: Network, budget: Budget, aim: float = AIM) -> None:
        self.network = network
        self.incumbent = Incumbent(network, budget, aim)
        self._precision = self.incumbent.precision
        self._budget = budget
        self._dual_bound = network.constant  # without the core's gains
        self._pool = CutPool(network, budget)
        self._core = Core(len(network.sizes))
        self._backtracking: Backtracking | None = None
        self._cut_rounds = 0
        self._next_mend = 0.0  # the round of cuts at which mending is due

    def run(self, *, reduces: bool = True) -> None:
        """Search until the gap is closed or time is up."""
        if reduces and self._search_past_persistent_labels():
            return
        self._ascend_everywhere()
        while not self.incumbent.is_over():
            if self._add_cuts() or self._budget.spent:
                continue
            self._shrink_core()
            if self.incumbent.is_over():
                return
            self._solve_core()
            self._next_mend = 0  # An optimum of the relaxation is the best start for mending.
            if self.incumbent.is_over() or not self._add_cuts():
                return

    def run_cpsat(self) -> None:
        """In place of `run`: give CP-SAT the whole network, and again after each round of cuts."""
        while not self.incumbent.is_over():
            # CP-SAT is given every cut, so each labelling that it finds may become its cutoff.
            ascent = self._new_ascent(np.arange(self._variables), step=0.0)
            try:
                call_cpsat(ascent, self._pool.inequalities, self._tolerance, self.incumbent)
            finally:
                self._keep_results(ascent, self._dual.labels)
            if ascent.labels is None or not (cuts := self._pool.separate(self._dual)):
                return
            self._dual, _ = self._pool.add(self._dual, cuts)

    @cached_property
    def _dual(self) -> Dual:
        return dual_of(self.network)

    @property
    def _variables(self) -> int:
        """How many variables the dual has, auxiliary ones included."""
        return len(self._dual.live)

    @property
    def _tolerance(self) -> float:
        return self._precision.tolerance(nearest_zero(self._dual_bound, self.incumbent.cutoff))

    def _search_past_persistent_labels(self) -> bool:
        """Fix what minimum cuts decide, and search the rest. False if that is not worth it."""
        network = self.network
        if len(network) < _LEAST_TO_REDUCE or network.ceiling < math.inf or not is_potts(network):
            return False
        labels = persistent_labels(network, self._budget)
        is_free = labels < 0
        if is_free.mean() > 1 - _LEAST_REDUCTION:
            return False
        rest = Search(network.conditioned(labels), self._budget, self._precision.aim)
        try:
            if self.incumbent.labels is not None:
                rest.incumbent.offer(self.incumbent.labels[is_free])
            rest.run(reduces=is_free.mean() < 1 - _GREAT_REDUCTION)
        finally:
            self.incumbent.cpsat_calls += rest.incumbent.cpsat_calls
            self.incumbent.prove(rest.incumbent.bound)
            if rest.incumbent.labels is not None:
                labels[is_free] = rest.incumbent.labels
                self.incumbent.offer(labels)
        return True

    # Dual ascent

    def _ascend_everywhere(self) -> None:
        with self._ascending(np.arange(self._variables)) as ascent:
            # The bound is not valid until every variable is visited.
            ascent.sweep(self._budget, prune=False)
            if not ascent.sweeps:
                self.incumbent.prove(sum_of_least_costs(self.network))
                self.incumbent.offer(self._dual.labels)
                return
            if not self.network.lazy:  # The ascent prices in full, so it may lower its cutoff.
                ascent.step = self._precision.step(nearest_zero(ascent.dual_bound, ascent.cost))
                ascent.cutoff = min(ascent.cutoff, ascent.cost - ascent.step)
            ascent.climb(MOST_SWEEPS, _STALL, self._budget)

    def _ascend_on(self, marks: Bools, most_sweeps: int, stall: float) -> None:
        self._core.invalidate(self._dual, marks)
        with self._ascending(np.flatnonzero(marks)) as ascent:
            ascent.climb(most_sweeps, stall, self._budget)

    @contextmanager
    def _ascending(self, members: Ints) -> Iterator[Ascent]:
        """An ascent for the caller to climb. Its results are kept, even on Ctrl-C."""
        # The dual knows only the cuts so far, so its labellings may not lower the cutoff.
        dual, ascent = self._dual, self._new_ascent(members, step=-math.inf)
        try:
            yield ascent
            if not (ascent.closed or self._budget.spent):
                ascent.sweep(self._budget, spread=True)
        finally:
            if self.network.lazy:  # Cuts are sought against the best rounding, so it is put back.
                self._keep_results(ascent, dual.labels)
            else:  # The core is found from the latest rounding, so that stays in the dual.
                self._keep_results(ascent, dual.labels.copy())
        # The ascent priced its labelling with other rounding errors, and pruned by that price.
        self.incumbent.cutoff = min(self.incumbent.cutoff, ascent.cutoff)
        if not ascent.closed:
            lagrangian = sum(each.multiplier * each.least for each in self._pool.inequalities)
            self._dual_bound = self.network.constant + sum_of_local_bounds(dual) + lagrangian

    def _new_ascent(self, members: Ints, step: float) -> Ascent:
        subproblem = Subproblem(self._dual, members)
        return Ascent(subproblem, self._dual_bound, self.incumbent.cutoff, step)

    def _keep_results(self, ascent: Ascent, labels: Ints) -> None:
        """Record an ascent's bound, write its best rounding into `labels`, and offer those."""
        self.incumbent.prove(ascent.bound)
        if ascent.labels is not None:
            labels[ascent.subproblem.members] = ascent.labels
            self.incumbent.offer(labels)

    # Lazy constraint generation

    def _add_cuts(self) -> bool:
        """Add the cuts against the dual's labelling and ascend around them.

        False if there are none, or if time runs out first.
        """
        if not self.network.lazy or not (cuts := self._pool.separate(self._dual)):
            return False
        self._cut_rounds += 1
        self._backtrack()
        if self.incumbent.closed:
            return True
        if self._cut_rounds >= self._next_mend:
            self._next_mend = _MEND_SPACING * self._cut_rounds
            self._mend()
        self._dual, in_clauses = self._pool.add(self._dual, cuts)
        if self._budget.spent:
            return False
        self._core.extend_to(self._variables)
        marks = np.zeros(self._variables, np.bool_)
        marks[in_clauses] = True
        nearby = dilated(self._dual, dilated(self._dual, marks, through_clauses=True))
        self._ascend_on(nearby, MOST_SWEEPS, _STALL)
        return True

    def _backtrack(self) -> None:
        """Its turns grow longer with each round, since cuts that have not won soon are weak."""
        if self._cut_rounds == 1 or self.network.hidden:
            return
        if self._backtracking is None:
            if not is_small(costs := live_costs(self._dual, len(self.network))):
                return
            self._backtracking = Backtracking(self.incumbent, costs)
        self._backtracking.advance(_PRICED_A_ROUND * (self._cut_rounds - 1) ** 2)

    def _mend(self) -> None:
        """Offer a mended copy of the dual's labelling, and its crossover with the incumbent."""
        if self._budget.spent or (self._backtracking and self._backtracking.will_finish):
            return
        incumbent, earlier = self.incumbent, self.incumbent.labels
        change = 4 * self._precision.largest + 1  # more than a label and a few edges can save
        mended = mend(self.network, self._dual, change, self._minimise, self._budget)
        incumbent.offer(mended)
        if earlier is None or incumbent.labels is None or self.network.hidden or self._budget.spent:
            return
        worse = mended if incumbent.labels is earlier else earlier
        incumbent.offer(crossed(self.network, self._dual, incumbent.labels, worse, self._budget))

    def _minimise(self, network: Network) -> Ints | None:
        """The best labelling of another network, within this search's budget."""
        if self._budget.spent:
            return None
        search = Search(network, self._budget)
        search.run()
        return search.incumbent.labels

    def _enforce_broken_inequalities(self) -> bool:
        """Bring the variables of newly broken inequalities into the core. False if none."""
        waiting = (each for each in self._pool.inequalities if not each.enforced)
        broken = [each for each in waiting if not each.holds(self._dual.labels)]
        marks = np.zeros(self._variables, np.bool_)
        for inequality in self._budget.until_spent(broken):
            # One over most variables would make the core everything, unless ascent prunes first.
            if 2 * len(inequality.variables) > len(self.network):
                self._dualise(inequality)
            inequality.enforced = True
            # Variables with one label left need no search, but the first ties it to a component.
            marks[inequality.variables] |= ~self._dual.settled[inequality.variables]
            marks[inequality.variables[0]] = True
        self._core.include(marks)
        return bool(broken)

    def _dualise(self, inequality: Inequality) -> None:
        """Lagrangian relaxation: bisect for the least multiplier whose rounding obeys a cut."""
        self._dual = self._dual._replace(unary=self._dual.unary.copy())  # The network's is frozen.

        def ascend_under(multiplier: float) -> bool:
            """Set the multiplier, ascend, and say whether the rounding obeys the cut."""
            if self.incumbent.is_over():
                return True
            self._dual_bound += (multiplier - inequality.multiplier) * inequality.least
            set_multiplier(self._dual, inequality, multiplier)
            self._ascend_everywhere()
            return self.incumbent.closed or inequality.holds(self._dual.labels)

        self._core.invalidate(self._dual, np.ones(self._variables, np.bool_))
        guess = FIRST_MULTIPLIER * self._precision.largest / np.abs(inequality.coefficients).max()
        too_small, enough = bracket(guess, ascend_under)
        if not ascend_under(too_small):
            self._mend()  # A labelling that only just fails often mends into the best.
        ascend_under(enough)

    # Exact search on the core

    def _disagreements(self) -> Bools:
        """The variables outside the core at which the labelling costs more than the bound."""
        marks = np.zeros(self._variables, np.bool_)
        noise = max(self._precision.noise, self._tolerance / self._precision.terms)
        message_passing.mark_disagreements(self._dual, self._core.members, noise, marks)
        return marks

    def _shrink_core(self) -> None:
        """Ascend around the disagreements for as long as they would form a huge component."""
        dual = self._dual
        if max(self._variables, len(dual.messages) / _MESSAGES_A_VARIABLE) <= _HUGE_COMPONENT:
            return
        weights = np.maximum(np.diff(dual.message_starts) / _MESSAGES_A_VARIABLE, 1)
        smallest, last_bound, idle_rounds = math.inf, -math.inf, 0
        while idle_rounds < _MOST_IDLE_ROUNDS and not self.incumbent.is_over():
            marks = dilated(dual, self._disagreements(), steps=2)
            if np.bincount(patches(dual, marks), weights * marks).max() <= _HUGE_COMPONENT:
                return
            size, gap = int(marks.sum()), self.incumbent.cutoff - self._dual_bound
            no_smaller = size > (1 - _LEAST_PROGRESS) * smallest
            no_tighter = self._dual_bound - last_bound < _LEAST_PROGRESS * gap
            if no_smaller and no_tighter:
                idle_rounds += 1
            smallest, last_bound = min(smallest, size), self._dual_bound
            self._ascend_on(dilated(dual, marks), _SWEEPS_A_ROUND, stall=0.0)

    def _solve_core(self) -> None:
        """Grow and solve the core until the labelling is optimal under the cuts so far."""
        for attempt in itertools.count():
            broken = self._enforce_broken_inequalities()
            if broken and self.incumbent.is_over():
                return
            marks = self._disagreements()
            if attempt > 0 and not broken and not marks.any():
                return
            # Each attempt solves components anew, so the margin widens to keep attempts few.
            margin = 1 + attempt // 2
            self._core.include(dilated(self._dual, marks, margin, through_clauses=attempt > 0))
            self._solve_components()
            if self.incumbent.is_over():
                return

    def _solve_components(self) -> None:
        """Solve each component of the core that has changed, and add its gain to the bound."""
        incumbent = self.incumbent
        enforced = [each for each in self._pool.inequalities if each.enforced]
        unsolved = self._core.unsolved(self._dual, enforced)
        bound = self._dual_bound + self._core.gain
        incumbent.prove(bound)  # The dual may have risen since the last component was solved.
        try:
            for members, inequalities in self._budget.until_spent(unsolved):
                subproblem, gap = Subproblem(self._dual, members), incumbent.cutoff - bound
                tolerance = self._tolerance * len(members) / self._variables
                gain = solve_component(subproblem, inequalities, gap, tolerance, incumbent)
                self._core.record(members, gain)
                bound += gain
                incumbent.prove(bound)
                if incumbent.closed:
                    break
        finally:
            incumbent.offer(self._dual.labels)
