"""Why a scene has no labelling, why a region has its label, and what each rule did."""

from dataclasses import dataclass, replace

import numpy as np

from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError, unknown
from csp_iu.explanation import (
    Alternative,
    Bearing,
    Conflict,
    Price,
    Trials,
    banning,
    bearings,
    find_conflict,
    forcing,
    prices,
)
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.scene import RegionGraph
from csp_iu.solvers.solution import Solution, Status
from csp_iu.tasks.pins import PinSource, Point
from csp_iu.tasks.problem import KnowledgeSource, Problem, prepare
from csp_iu.tasks.result import Interpretation
from csp_iu.tasks.scene import Scene


@dataclass(frozen=True, eq=False)
class Rival:
    """The best labelling in which a region has another label, and how it differs."""

    label: int | None  # None for a runner-up that does not exist or was not found
    result: Interpretation
    alternative: Alternative


@dataclass(frozen=True, eq=False)
class Explanation:
    """A result and its reasons. Regions and labels are positions, as in `result.labels`.

    An infeasible scene has a `conflict`. Otherwise a question about a region has `rules` and a
    `runner_up`, with `why_not` if it was asked, and one about the whole result has `prices`.
    """

    result: Interpretation
    region: int | None = None
    conflict: Conflict | None = None
    rules: tuple[Bearing, ...] = ()
    runner_up: Rival | None = None
    why_not: Rival | None = None
    prices: tuple[Price, ...] | None = None


def conflict(problem: Problem, budget: Budget) -> Conflict | None:
    """Why a scene has no labelling. None if it has one, or if time ran out before a proof."""
    trials = Trials(problem.model, budget)
    found = find_conflict(trials, problem.model.statements)
    if found is None and trials.interrupted:
        raise KeyboardInterrupt  # There is no conflict to carry the news.
    return found


def explain(
    scene: Scene | None,
    kb: KnowledgeSource,
    at: Point | None = None,
    why_not: str | None = None,
    *,
    region: int | str | None = None,
    scores: PixelSource | None = None,
    pins: PinSource | tuple[PinSource, ...] | None = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Explanation:
    """Explain the label of the region `at` a pixel (x, y), or of the one whose id is `region`.

    `why_not` names a label to force there. With no region, price each rule instead.
    """
    problem = prepare(scene, kb, scores, pins)
    return explain_problem(problem, Budget(time_limit), at, why_not, region)


def explain_problem(
    problem: Problem,
    budget: Budget,
    at: Point | None = None,
    why_not: str | None = None,
    region_id: int | str | None = None,
) -> Explanation:
    """`explain` for a problem that is already prepared."""
    region = _region(problem.graph, at, region_id)
    label = None if why_not is None else problem.kb.label_index(why_not)
    if label is not None and region is None:
        raise InputError(f"say where {why_not} should be: give a point (--at X,Y) or a region")
    trials = Trials(problem.model, budget)
    best = trials.best(problem.model.statements, share=0.5)
    found = Explanation(Interpretation.judged(problem, best), region)
    if best.status is Status.INFEASIBLE:
        found = replace(found, conflict=find_conflict(trials, problem.model.statements))
    elif best.labels is not None and region is None:
        found = replace(found, prices=tuple(prices(trials, best)))
    elif best.labels is not None:
        found = _about_region(found, trials, best, label)
    result = replace(found.result, seconds=budget.elapsed, interrupted=trials.interrupted)
    return replace(found, result=result)


def _about_region(
    found: Explanation, trials: Trials, best: Solution, label: int | None
) -> Explanation:
    problem, region = found.result.problem, found.region
    assert region is not None
    assert best.labels is not None

    def rival(label: int | None, alternative: Alternative) -> Rival:
        return Rival(label, Interpretation.judged(problem, alternative.solution), alternative)

    why_not = None if label is None else rival(label, forcing(trials, best, region, label))
    second = banning(trials, best, region)
    labels = second.solution.labels
    rules = bearings(problem.context, best.labels, region, problem.evidence.admitted[region])
    runner_up = rival(None if labels is None else int(labels[region]), second)
    return replace(found, rules=tuple(rules), runner_up=runner_up, why_not=why_not)


def _region(graph: RegionGraph, at: Point | None, region_id: int | str | None) -> int | None:
    if at is not None and region_id is not None:
        raise InputError("give a point or a region, not both")
    if region_id is not None:
        ids = graph.ids.astype(str)
        matches = np.flatnonzero(ids == str(region_id))
        if not len(matches):
            raise InputError(unknown("region", str(region_id), ids.tolist()))
        if len(matches) > 1:
            raise InputError(f"segment {region_id} has several parts; give a point (--at X,Y)")
        return int(matches[0])
    if at is None:
        return None
    if graph.shape is None:
        raise InputError("a point needs pixels, and this scene has only tables; use --region ID")
    if (region := int(graph.region_map.flat[graph.geometry.cell_at(at)])) < 0:
        raise InputError(f"the point {at[0]},{at[1]} is ignored, and belongs to no region")
    return region
