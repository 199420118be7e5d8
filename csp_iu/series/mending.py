"""The repair of a series: each history exactly, and then the rules that join pixels."""

import logging
import math
from dataclasses import dataclass, replace

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.repairing import JudgedMask, mend_mask
from csp_iu.series.judged_series import JudgedSeries
from csp_iu.series.planning import Planner
from csp_iu.series.sweep import Sweep
from csp_iu.series.time_rules import joins_pixels
from csp_iu.solvers.solution import Status, is_closed

# A bound changes no pixel, so it may take only a few seconds.
_MOST_ARCS_FOR_A_BOUND = 1_000_000_000
_DECIMALS = 4  # Further ones come from settling ties.

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class MendedSeries:
    """`causes` has the position of a rule that joins pixels and changed each one, or -1."""

    status: Status
    result: JudgedSeries | None = None
    cost: float = math.inf
    bound: float = 0.0
    timed_out: bool = False
    interrupted: bool = False
    causes: Ints | None = None


_INFEASIBLE = MendedSeries(Status.INFEASIBLE, bound=math.inf)


def mend_series(
    given: JudgedSeries, budget: Budget, *, fill: bool = False, best_effort: bool = False
) -> MendedSeries:
    """With `fill`, missing dates get labels, except in a pixel that has no others."""
    try:
        return _mended(Planner(given, fill), budget, best_effort)
    except KeyboardInterrupt:
        return MendedSeries(Status.UNKNOWN, interrupted=True)


def _mended(planner: Planner, budget: Budget, best_effort: bool) -> MendedSeries:
    given = planner.given
    cells = np.flatnonzero(planner.offending[given.histories.of_pixel])
    plans, costs = planner.plan(cells)
    if (is_rootless := costs == np.inf).any():
        planner = replace(planner, inventors=cells[is_rootless])
        plans[is_rootless], costs[is_rootless] = planner.plan(planner.inventors)
    if costs.max(initial=0) == np.inf and not best_effort:
        return _INFEASIBLE
    if invented := np.count_nonzero(is_rootless & (costs < np.inf)):
        _log.warning("%d pixel(s) can obey the rules only with a stay that is new.", invented)
    labels = given.labels.copy()
    labels.reshape(len(labels), -1)[:, cells] = plans.T
    mended = first = _judged(planner, labels)
    assert mended.result is not None
    if any(joins_pixels(each.violation.rule) for each in mended.result.violations):
        mended = _swept(planner, mended, budget, best_effort, is_strict=False)
        # A sweep cannot foresee that small changes would add up to a lawful one if they waited.
        if any(joins_pixels(rule) and not rule.is_hard for rule in given.kb.rules_of_time):
            strict = _swept(planner, first, budget, best_effort, is_strict=True)
            is_better = strict.status is Status.FEASIBLE and strict.cost < mended.cost
            mended = strict if is_better else mended
    elif mended.status is Status.FEASIBLE and not invented:
        return replace(mended, status=Status.OPTIMAL, bound=mended.cost)
    if mended.status is not Status.FEASIBLE:
        return mended
    bound = min(_bound(planner, cells), mended.cost)
    if is_closed(mended.cost, bound) and not invented:
        return replace(mended, status=Status.OPTIMAL, bound=mended.cost)
    return replace(mended, bound=bound)


def _swept(
    planner: Planner, first: MendedSeries, budget: Budget, best_effort: bool, *, is_strict: bool
) -> MendedSeries:
    """The better of a first repair, in time alone, and what a sweep makes of it."""
    assert first.result is not None
    labels = first.result.labels.copy()
    sweep = Sweep(planner, labels, budget, best_effort=best_effort, is_strict=is_strict)
    if sweep.run() or best_effort:
        swept = replace(_judged(planner, labels), causes=sweep.causes)
    elif not planner.fill and _is_hopeless(planner.given.at(sweep.date), budget):
        return _INFEASIBLE
    else:
        swept = MendedSeries(Status.UNKNOWN)
    if swept.status is Status.APPROXIMATE and not best_effort:
        raise RuntimeError("a fault in csp-iu: the judge refuses the repaired series")
    is_no_gain = first.cost <= swept.cost or swept.status is not Status.FEASIBLE
    best = first if first.status is Status.FEASIBLE and is_no_gain else swept
    return replace(best, timed_out=sweep.timed_out)


def _is_hopeless(date: JudgedMask, budget: Budget) -> bool:
    return mend_mask(date, budget, proves=False).status is Status.INFEASIBLE


def _bound(planner: Planner, cells: Ints) -> float:
    """The optimum in time alone, with no roots, since a rule in space may need any label."""
    arcs = planner.machine.steps.size * len(planner.given.labels)
    if arcs * len(planner.alike(cells)[0]) > _MOST_ARCS_FOR_A_BOUND:
        return 0.0
    return round(float(replace(planner, inventors=cells).plan(cells)[1].sum()), _DECIMALS)


def _judged(planner: Planner, labels: Ints) -> MendedSeries:
    result = replace(planner.given, labels=labels)
    status = Status.FEASIBLE if result.is_valid else Status.APPROXIMATE
    return MendedSeries(status, result, planner.cost_of(labels) + result.soft_cost)
