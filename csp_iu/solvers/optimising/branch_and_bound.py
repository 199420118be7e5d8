"""Exact search on one component of the core: more ascent, branch and bound, and then CP-SAT."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget
from csp_iu.solvers.optimising import message_passing
from csp_iu.solvers.optimising.ascent import MOST_SWEEPS, Ascent, Subproblem
from csp_iu.solvers.optimising.cut_pool import Inequality
from csp_iu.solvers.optimising.incumbent import Incumbent

# Work, not time, decides when CP-SAT takes over from branching, so that runs repeat exactly.
# A sweep's work is the size of its subproblem, plus the overhead of a call.
BRANCHING_WORK = 400_000_000
_WORK_OF_A_CALL = 2_000
# Ascent at the root stalls at this number over the component's size, within limits: the larger
# the component, the dearer exact search is, and the longer ascent is worth it.
_STALL_TIMES_SIZE, _LEAST_STALL, _MOST_STALL = 200, 0.001, 0.02
# Below the root, another branch soon gains more than further sweeps.
_SWEEPS_A_NODE, _STALL_AT_A_NODE = 30, 0.2
# How much of a variable's past blame still counts at the next node.
_BLAME_DECAY = 0.9
_MOST_SNAPSHOT_NUMBERS = 20_000_000  # 160 MB for the stack of open nodes
# CP-SAT's costs are whole numbers, and finer units would slow it.
_CPSAT_COARSENESS = 100


class _Node(NamedTuple):
    """A branch that is still to be tried: the one in which a variable does not take a label."""

    snapshot: Floats
    bound: float
    variable: Ints  # (1,), as `restrict` takes them
    label: Ints


def solve_component(
    subproblem: Subproblem,
    inequalities: Sequence[Inequality],
    allowance: float,
    tolerance: float,
    incumbent: Incumbent,
) -> float:
    """Label a component at its relaxed optimum, and return what that adds to the bound.

    Only labellings that add less than `allowance` are sought, to within `tolerance`.
    """
    precision, budget = incumbent.precision, incumbent.budget
    is_whole = precision.whole and subproblem.is_independent()
    step = precision.step(incumbent.bound) if is_whole else max(tolerance, precision.noise)
    ascent = Ascent(subproblem, 0.0, allowance, -math.inf if inequalities else step)
    before = subproblem.save()
    try:
        if incumbent.network.lazy and incumbent.labels is not None and not inequalities:
            ascent.try_labels(incumbent.labels, budget)
            subproblem.restore(before)
        stall = min(max(_STALL_TIMES_SIZE / subproblem.size, _LEAST_STALL), _MOST_STALL)
        ascent.climb(MOST_SWEEPS, stall, budget)
        if inequalities:  # The labellings so far know nothing of them.
            ascent.cost, ascent.labels, ascent.step = math.inf, None, step
        elif not ascent.closed:
            _branch(ascent, BRANCHING_WORK // (subproblem.size + _WORK_OF_A_CALL), budget)
        if not (ascent.closed or budget.spent):
            call_cpsat(ascent, inequalities, tolerance, incumbent)
    finally:
        subproblem.restore(before)
        if ascent.labels is not None and ascent.step > 0:
            subproblem.dual.labels[subproblem.members] = ascent.labels
    if ascent.closed and (is_whole or ascent.labels is None):
        return ascent.cost  # There is no labelling, or none between two whole costs.
    return max(ascent.bound, 0.0)


def call_cpsat(
    ascent: Ascent, inequalities: Sequence[Inequality], tolerance: float, incumbent: Incumbent
) -> None:
    from csp_iu.solvers.optimising import cpsat  # Slow to import, and seldom needed.

    incumbent.cpsat_calls += 1
    cpsat.solve_subproblem(ascent, inequalities, _CPSAT_COARSENESS * tolerance, incumbent.budget)


def _branch(ascent: Ascent, most_sweeps: int, budget: Budget) -> None:
    """Depth-first branch and bound, with a few sweeps of dual ascent at each node.

    A variable first takes its rounded label, and on backtracking loses it. This closes the ascent
    or, when the sweeps run out, leaves it as it was but for any better labelling.
    """
    subproblem, root_bound = ascent.subproblem, ascent.dual_bound
    dual, members = subproblem.dual, subproblem.members
    root = subproblem.save()
    last_sweep = ascent.sweeps + most_sweeps
    history = np.zeros(len(members))
    open_nodes: list[_Node] = []
    while ascent.sweeps < last_sweep and len(open_nodes) * subproblem.size < _MOST_SNAPSHOT_NUMBERS:
        if budget.spent:
            break
        if not ascent.closed and (variable := _most_blamed(ascent, history)) is not None:
            label = dual.labels[variable]
            open_nodes.append(_Node(subproblem.save(), ascent.dual_bound, variable, label))
            message_passing.restrict(dual, variable, label, True)
        else:
            while open_nodes and open_nodes[-1].bound >= ascent.cutoff:
                open_nodes.pop()
            if not open_nodes:
                ascent.search_bound = math.inf
                return
            snapshot, ascent.dual_bound, variable, label = open_nodes.pop()
            subproblem.restore(snapshot)
            message_passing.restrict(dual, variable, label, False)
        ascent.climb(_SWEEPS_A_NODE, _STALL_AT_A_NODE, budget)
    subproblem.restore(root)
    ascent.dual_bound = root_bound


def _most_blamed(ascent: Ascent, history: Floats) -> Ints | None:
    """The undecided variable with the most excess around it, now and lately, for each label."""
    dual, members = ascent.subproblem.dual, ascent.subproblem.members
    choices = dual.live[members]
    if choices.max() == 1:
        return None
    blame = dual.blame[members]
    history *= _BLAME_DECAY
    scale = max(min(ascent.cutoff - ascent.dual_bound, blame.max()), 1e-300)  # Never zero.
    history += np.minimum(blame / scale, 1)
    score = np.where(choices > 1, np.where(blame > 0, history, 0) / choices, -1)
    return members[[score.argmax()]]
