"""A subproblem as a CP-SAT model, whose linear relaxation is about as tight as the dual's."""

import math
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget, progress
from csp_iu.solvers.optimising.ascent import Ascent
from csp_iu.solvers.optimising.cut_pool import Inequality
from csp_iu.solvers.optimising.dual import LABEL_SET, NEIGHBOUR, VARIABLE, WEIGHT

# With these, CP-SAT starts from the same LP as dual ascent, and its runs repeat exactly.
# Presolve gains nothing here, and has given wrong optima on large coefficients.
TUNING = {
    "num_workers": 1,
    "linearization_level": 2,
    "add_lp_constraints_lazily": False,
    "root_lp_iterations": 10_000_000,
    "cp_model_presolve": False,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
    "catch_sigint_signal": False,
}
# A gap of this many times the precision asked for is put down to a coarse unit of cost.
_LOOSE = 5
_SECONDS_BETWEEN_REPORTS = 1.0
# CP-SAT overruns its limit while it loads a model, by up to this share of the time to build it.
_OVERRUN = 0.35

_LARGEST_TOTAL = 2.0**52  # CP-SAT reports its bound as a double, which is exact up to here.
# Where one in this many pairs has a table's highest cost, they share a Boolean.
_SHARED_ONE_IN = 3
_EFFORT_OF_A_UNIT = 5  # of CP-SAT's deterministic time


def solve_subproblem(
    ascent: Ascent, inequalities: Sequence[Inequality], precision: float, budget: Budget
) -> None:
    """Raise the ascent's bound to within `precision` of the optimum, if time allows.

    The dual must stand as the ascent's last sweep left it, or never have been swept.
    """
    before = math.inf
    while not ascent.closed and not budget.spent:
        _solve_once(ascent, inequalities, precision, budget)
        # Very large costs make for a coarse unit, until a labelling shows that they can be capped.
        if ascent.cost - ascent.bound <= _LOOSE * precision or ascent.cost >= before:
            return
        before = ascent.cost


def _solve_once(
    ascent: Ascent, inequalities: Sequence[Inequality], precision: float, budget: Budget
) -> None:
    model, start = _Model(ascent), budget.elapsed
    if not model.build(inequalities, budget):
        return
    unit = model.set_objective(precision)
    seconds = budget.remaining - _OVERRUN * (budget.elapsed - start)
    if seconds <= 0:
        return
    solver = cp_model.CpSolver()
    for name, value in TUNING.items():
        setattr(solver.parameters, name, value)
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.max_deterministic_time = budget.effort / _EFFORT_OF_A_UNIT
    with ThreadPoolExecutor(1) as thread:  # Leaves this thread free to hear Ctrl-C.
        running = thread.submit(solver.solve, model.cp_model)
        try:
            while wait([running], _SECONDS_BETWEEN_REPORTS).not_done:
                progress.info("CP-SAT on %s variables", f"{len(ascent.subproblem.members):,}")
        finally:
            while not running.done():
                solver.stop_search()
                time.sleep(0.001)
            _read_answer(ascent, model, solver, running.result(), unit)
    budget.effort -= _EFFORT_OF_A_UNIT * solver.deterministic_time


def _read_answer(
    ascent: Ascent, model: "_Model", solver: cp_model.CpSolver, status: Any, unit: float
) -> None:
    if status == cp_model.MODEL_INVALID:
        raise RuntimeError(f"CP-SAT refused a model: {solver.solution_info()}")
    if status == cp_model.INFEASIBLE:
        ascent.search_bound = math.inf
        return
    if status != cp_model.UNKNOWN:
        ascent.offer(*model.decode(np.array(solver.response_proto.solution, np.bool_)))
    # Costs were rounded down, so CP-SAT's bound is a bound on the true cost.
    ascent.search_bound = max(
        ascent.search_bound, model.offset + unit * solver.best_objective_bound
    )


class _Model:
    """A Boolean for each live label and each pair that matters, tied to their variables' labels."""

    def __init__(self, ascent: Ascent) -> None:
        self.cp_model = cp_model.CpModel()
        self.offset = ascent.dual_bound
        self._cutoff = ascent.cutoff
        self._dual, self._subproblem = ascent.subproblem.dual, ascent.subproblem
        self._members = set(self._subproblem.members.tolist())
        self._costs: list[float] = []
        self._labels: dict[int, Ints] = {}
        self._booleans: dict[int, Ints] = {}

    def build(self, inequalities: Sequence[Inequality], budget: Budget) -> bool:
        """Returns False if time ran out."""
        members = self._subproblem.members.tolist()
        for variable in budget.until_spent(members):
            self._add_variable(variable)
        for variable in budget.until_spent(members):
            self._add_edges(variable)
        for clause in budget.until_spent(self._subproblem.clauses.tolist()):
            self._add_clause(clause)
        for inequality in budget.until_spent(inequalities):
            self._add_inequality(inequality, budget)
        for booleans in budget.until_spent(self._booleans.values() if inequalities else ()):
            least = min((self._costs[each] for each in booleans), default=0.0)
            self.offset += least
            for each in booleans:
                self._costs[each] -= least
        return not budget.spent

    def set_objective(self, precision: float) -> float:
        """Round costs down to whole multiples of a unit, and return that unit."""
        costs = np.minimum(self._costs, np.ceil(2 * max(self._cutoff - self.offset, precision)))
        exact = (costs == np.round(costs)).all()
        terms = len(self.cp_model.proto.constraints)
        unit = max(1.0 if exact else precision / terms, costs.sum() / _LARGEST_TOTAL)
        objective = self.cp_model.proto.objective
        objective.vars.extend(range(len(costs)))
        objective.coeffs.extend(np.floor(costs / unit).astype(np.int64).tolist())
        if self._cutoff < math.inf:
            objective.domain.extend(
                (0, int(np.clip(np.ceil((self._cutoff - self.offset) / unit), 0, _LARGEST_TOTAL)))
            )
        return float(unit)

    def decode(self, values: Bools) -> tuple[float, Ints]:
        """The unrounded cost of a solution, and its labels."""
        labels = [self._labels[each][values[ids].argmax()] for each, ids in self._booleans.items()]
        return self.offset + float(np.array(self._costs)[values].sum()), np.array(labels)

    def _new_booleans(self, costs: Floats) -> Ints:
        first = len(self._costs)
        self._costs += costs.tolist()
        for _ in range(len(costs)):
            self.cp_model.proto.variables.add().domain.extend((0, 1))
        return np.arange(first, len(self._costs))

    def _new_choice(self, costs: Floats) -> tuple[Bools, Ints]:
        """Which of some alternatives are allowed, and a Boolean for each that is."""
        allowed = costs < np.inf
        least = costs.min() if allowed.any() else 0.0
        self.offset += least
        return allowed, self._new_booleans(costs[allowed] - least)

    def _exactly_one(self, booleans: Iterable[int]) -> None:
        self.cp_model.proto.constraints.add().exactly_one.literals.extend(booleans)

    def _at_most_one(self, booleans: Iterable[int]) -> None:
        self.cp_model.proto.constraints.add().at_most_one.literals.extend(booleans)

    def _live(self, variable: int) -> Ints:
        start = self._dual.starts[variable]
        return self._dual.domain[start : start + self._dual.live[variable]].astype(np.int64)

    def _messages(self, variable: int) -> Floats:
        """The variable's messages, as (arcs, labels)."""
        dual = self._dual
        size = dual.starts[variable + 1] - dual.starts[variable]
        start, stop = dual.message_starts[variable : variable + 2]
        return dual.messages[start:stop].reshape(-1, size)

    def _add_variable(self, variable: int) -> None:
        """Only the edges that leave the subproblem keep the variable's messages."""
        dual, labels = self._dual, self._live(variable)
        others = dual.arcs[dual.arc_starts[variable] : dual.arc_starts[variable + 1], NEIGHBOUR]
        leaving = [other not in self._members for other in others.tolist()]
        sent = self._messages(variable)[leaving][:, labels].sum(axis=0)
        costs = dual.unary[dual.starts[variable] + labels] - sent - dual.local_bounds[variable]
        allowed, booleans = self._new_choice(costs)
        self._labels[variable], self._booleans[variable] = labels[allowed], booleans
        self._exactly_one(booleans.tolist())

    def _add_edges(self, variable: int) -> None:
        dual, rows = self._dual, self._labels[variable]
        for arc in range(dual.arc_starts[variable], dual.arc_starts[variable + 1]):
            other, _, table, row_step, column_step, _ = dual.arcs[arc].tolist()
            if other < variable and other in self._members:
                entries = table + rows[:, None] * row_step + self._labels[other] * column_step
                costs = dual.arc_costs[arc, WEIGHT] * dual.tables[entries]
                self._add_table(self._booleans[variable], self._booleans[other], costs)

    def _add_table(self, rows: Ints, columns: Ints, costs: Floats) -> None:
        """If many pairs are at the table's highest cost, one Boolean stands for them all."""
        forbidden = costs == np.inf
        highest = costs.max(where=~forbidden, initial=-np.inf)
        at_highest = np.count_nonzero(costs == highest)
        has_rest = _SHARED_ONE_IN * at_highest >= np.count_nonzero(~forbidden) > 0
        listed = costs < (highest if has_rest else np.inf)
        _, booleans = self._new_choice(np.append(costs[listed], highest if has_rest else np.inf))
        pairs = np.full(costs.shape, -1)
        pairs[listed] = booleans[: len(booleans) - has_rest]
        if has_rest:
            self._exactly_one(booleans.tolist())
        for own, others, lines, barred in (
            (rows, columns, pairs, forbidden),
            (columns, rows, pairs.T, forbidden.T),
        ):
            for label, line, bars in zip(own.tolist(), lines.tolist(), barred, strict=True):
                chosen = [pair for pair in line if pair >= 0]
                if not has_rest:
                    self._exactly_one([~label, *chosen])
                    continue
                if chosen:
                    self._at_most_one([~label, *chosen])
                if bars.any():
                    self._at_most_one([label, *others[bars].tolist()])

    def _add_clause(self, clause: int) -> None:
        clauses = self._dual.clauses
        booleans: list[int] = []
        escape = math.inf
        for literal in range(clauses.starts[clause], clauses.starts[clause + 1]):
            variable = clauses.literals[literal, VARIABLE]
            if variable in self._labels:
                label_set = clauses.label_sets[clauses.literals[literal, LABEL_SET]]
                booleans += self._booleans[variable][label_set[self._labels[variable]]].tolist()
            else:
                escape = min(escape, max(clauses.multipliers[literal], 0.0))
        self.offset -= max(clauses.multipliers[clauses.cheapest[clause, 0]], 0.0)
        if escape == 0:
            return
        if escape < math.inf:
            booleans += self._new_booleans(np.array([escape])).tolist()
        self.cp_model.proto.constraints.add().bool_or.literals.extend(booleans)

    def _add_inequality(self, inequality: Inequality, budget: Budget) -> None:
        """Its variables outside the subproblem must be down to one label."""
        linear, least = self.cp_model.proto.constraints.add().linear, inequality.least
        totals: dict[int, int] = {}
        terms = (inequality.variables.tolist(), inequality.label_sets, inequality.coefficients)
        for variable, label_set, coefficient in budget.until_spent(zip(*terms, strict=True)):
            if variable not in self._labels:
                least -= int(coefficient * label_set[self._dual.labels[variable]])
                continue
            for boolean in self._booleans[variable][label_set[self._labels[variable]]].tolist():
                totals[boolean] = totals.get(boolean, 0) + int(coefficient)
        for boolean, total in totals.items():  # Give back what the multiplier took.
            self._costs[boolean] += inequality.multiplier * total
        self.offset -= inequality.multiplier * least
        linear.vars.extend(totals.keys())
        linear.coeffs.extend(totals.values())
        linear.domain.extend((least, cp_model.INT_MAX))
