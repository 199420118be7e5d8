"""Why a scene has no labelling, why a region has its label, and what each rule did."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL.Image import Image

from csp_iu.arrays import Ints
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError, unknown
from csp_iu.explanation import (
    Alternative,
    Bearing,
    Conflict,
    Difference,
    Move,
    Price,
    Trials,
    banning,
    bearings,
    find_causes,
    find_conflict,
    forcing,
    prices,
    veto_reasons,
)
from csp_iu.geometry import point_text
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.names import EXPLANATION, Outputs
from csp_iu.language import KnowledgeSource
from csp_iu.problem import PinSources, Point, Problem, Scene, prepare, scene_owner
from csp_iu.problem.fitting import fitted, settled
from csp_iu.report.conflicts import explanation_picture
from csp_iu.report.pictures import save_picture
from csp_iu.scene import RegionGraph
from csp_iu.solvers.solution import Solution, Status
from csp_iu.tasks.interpretation import Interpretation, is_settled
from csp_iu.tasks.records import conflict_record, region_record, source_record
from csp_iu.tasks.results import Exit, Record, Result

_SHARE_ON_CAUSES = 0.25  # Of the time left. The rest is for the region's rivals.


@dataclass(frozen=True, eq=False)
class Rival:
    """The best labelling in which a region has another label, and how it differs."""

    label: int | None  # None for a runner-up that does not exist or was not found
    result: Interpretation
    alternative: Alternative

    def parts_beyond(self, best: Interpretation) -> dict[str, float]:
        """How much more each part of the cost is than in the best labelling."""
        before = vars(best.costs)
        return {part: cost - before[part] for part, cost in vars(self.result.costs).items()}


@dataclass(frozen=True, eq=False)
class Profile:
    """What a problem says of one region, whatever its label."""

    problem: Problem
    region: int

    @property
    def pins(self) -> list[str]:
        pins = (each for each in self.problem.model.statements if each.source.kind == "pin")
        return [each.source.source.text for each in pins if self.region in each.unary[0].variables]

    @property
    def evidence(self) -> list[tuple[str, float, float]]:
        """Each admitted label with its confidence and cost, the cheapest first."""
        evidence, costs = self.problem.evidence, self.problem.costs[self.region]
        return [
            (
                self.problem.kb.labels[label].name,
                evidence.confidence[self.region, label],
                costs[label],
            )
            for label in np.argsort(costs, kind="stable")
            if evidence.admitted[self.region, label]
        ]

    @property
    def vetoes(self) -> dict[str, list[str]]:
        context, admitted = self.problem.context, self.problem.evidence.admitted[self.region]
        return {
            context.kb.labels[label].name: veto_reasons(context, self.region, label)
            for label in np.flatnonzero(~admitted).tolist()
        }

    @property
    def neighbours(self) -> list[tuple[int, int]]:
        """Each with the length of the shared border, the longest first."""
        starts, regions, lengths = self.problem.context.neighbours
        around = np.arange(starts[self.region], starts[self.region + 1])
        around = around[np.argsort(-lengths[around], kind="stable")]
        return [(int(regions[at]), int(lengths[at])) for at in around]


@dataclass(frozen=True, eq=False)
class Explanation(Result):
    """A result and its reasons. Regions and labels are positions, as in `result.labels`.

    An infeasible scene has a `conflict`. Otherwise a question about the whole result has `prices`.
    One about a region has the `moves` that led it from the evidence's label, `rules` and a
    `runner_up`, with `why_not` if it was asked.
    """

    endings = (EXPLANATION,)

    result: Interpretation
    region: int | None = None
    conflict: Conflict | None = None
    rules: tuple[Bearing, ...] = ()
    runner_up: Rival | None = None
    why_not: Rival | None = None
    prices: tuple[Price, ...] | None = None
    moves: tuple[Move, ...] = ()

    def picture(self) -> Image | None:
        """What would change, or else the conflict. None if there is neither, or are no pixels."""
        return explanation_picture(self)

    @property
    def exit_status(self) -> Exit:
        is_open = self.why_not is not None and self.why_not.result.status is Status.UNKNOWN
        return Exit.of("unknown" if is_open else self.result.status, self.result.interrupted)

    @property
    def is_final(self) -> bool:
        if self.result.status is Status.INFEASIBLE:
            return is_settled(self.conflict)
        is_impossible = self.why_not and self.why_not.result.status is Status.INFEASIBLE
        if self.why_not and is_impossible and not is_settled(self.why_not.alternative.conflict):
            return False
        margins = [each.alternative.extra for each in (self.runner_up, self.why_not) if each]
        margins += [each.cost for each in self.prices or ()]
        is_proved = all(each.cause.is_proved for each in self.moves)
        return self.result.search_is_final and is_proved and all(each.is_exact for each in margins)

    def record(self) -> Record:
        record = self.result.labelling_record()
        if self.conflict is not None:
            record["conflict"] = conflict_record(self.conflict)
        if self.region is not None:
            record["region"] = _profile_record(self, Profile(self.result.problem, self.region))
        if self.runner_up is not None:
            record["runner_up"] = _rival_record(self.result, self.runner_up)
        if self.why_not is not None:
            record["why_not"] = _rival_record(self.result, self.why_not)
        if self.prices is not None:
            record["prices"] = [_price_record(self.result, each) for each in self.prices]
        return record

    def write(self, outputs: Outputs) -> Iterator[Path]:
        if EXPLANATION in outputs.files and (picture := self.picture()) is not None:
            yield save_picture(outputs.files[EXPLANATION], picture)


def explain(
    scene: Scene | None,
    kb: KnowledgeSource,
    at: Point | None = None,
    why_not: str | None = None,
    *,
    region: int | str | None = None,
    scores: PixelSource | None = None,
    pins: PinSources = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Explanation:
    """Explain the label of the region `at` (x, y) or (x, y, z), or of the one with the id `region`.

    `why_not` names a label to force there. With no region, price each rule instead.
    """
    problem = prepare(scene, kb, scores, pins)
    owner = scene_owner("explain", scene, [problem.kb], scores, pins)
    budget = Budget(time_limit)
    problem = fitted(settled(problem, budget), scores, budget)
    position = _region(problem.graph, at, region)
    label = None if why_not is None else problem.kb.label_index(why_not)
    if label is not None and position is None:
        raise InputError(f"say where {why_not} should be: give a point (--at X,Y) or a region")
    trials = Trials(problem.model, budget)
    best = trials.first(problem.draft, share=0.5)
    found = Explanation(Interpretation.judged(problem, best), position, owner=owner)
    if best.status is Status.INFEASIBLE:
        found = replace(found, conflict=find_conflict(trials, problem.model.statements))
    elif best.labels is not None and position is None:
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

    moves = _moves_of(problem, trials, best, region)
    why_not = None if label is None else rival(label, forcing(trials, best, region, label))
    second = banning(trials, best, region)
    labels = second.solution.labels
    rules = bearings(problem.context, best.labels, region, problem.evidence.admitted[region])
    runner_up = rival(None if labels is None else int(labels[region]), second)
    return replace(found, moves=moves, rules=tuple(rules), runner_up=runner_up, why_not=why_not)


def _moves_of(problem: Problem, trials: Trials, best: Solution, region: int) -> tuple[Move, ...]:
    assert best.labels is not None
    if best.labels[region] == problem.plan[region]:
        return ()
    own = Trials(problem.model, trials.budget.portion(_SHARE_ON_CAUSES))
    causes = find_causes(own, problem.plan, best.labels, best.status)
    if own.interrupted:
        trials.interrupt()
    return tuple(causes.of_region(region))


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
    if (region := graph.runs.regions_at(np.array([graph.geometry.cell_at(at)])).item()) < 0:
        raise InputError(f"the point {point_text(at)} is ignored, and belongs to no region")
    return region


def _profile_record(found: Explanation, profile: Profile) -> Record:
    graph, names = profile.problem.graph, profile.problem.kb.label_names
    labels = found.result.label_names
    return {
        **region_record(graph, profile.region),
        "label": labels[profile.region] if labels else None,
        "area": graph.area[profile.region],
        "pins": profile.pins,
        "moves": [_move_record(profile.problem, each) for each in found.moves],
        "evidence": [
            {"label": label, "confidence": confidence, "cost": cost}
            for label, confidence, cost in profile.evidence
        ],
        "vetoes": profile.vetoes,
        "neighbours": [
            region_record(graph, region)
            | {"label": labels[region] if labels else None, "border": border}
            for region, border in profile.neighbours
        ],
        "rules": [
            source_record(rule.source, rule)
            | {"hard": rule.is_hard, "broken": broken, "against": [names[each] for each in against]}
            for rule, broken, against in found.rules
        ],
    }


def _move_record(problem: Problem, move: Move) -> Record:
    kind, origin, is_proved = move.cause
    return {
        "label": problem.kb.label_names[move.label],
        "kind": kind,
        **(source_record(origin.source, origin.rule) if origin else {}),
        "proved": is_proved,
        "leader": None if move.leader is None else region_record(problem.graph, move.leader),
    }


def _rival_record(result: Interpretation, rival: Rival) -> Record:
    other, alternative = rival.result, rival.alternative
    record: Record = {
        "label": None if rival.label is None else result.problem.kb.label_names[rival.label],
        "status": other.status,
        "cost": other.cost,
        "bound": other.bound,
        "extra": _difference_record(alternative.extra),
    }
    if other.labels is not None:
        changed = alternative.changed
        record["parts"] = rival.parts_beyond(result)
        record["changes"] = _change_records(result, changed, other.labels[changed])
    if alternative.conflict is not None:
        record["conflict"] = conflict_record(alternative.conflict)
    return record


def _price_record(result: Interpretation, price: Price) -> Record:
    return {
        "kind": price.origin.kind,
        **source_record(price.origin.source, price.origin.rule),
        "hard": price.origin.is_hard,
        "extra": _difference_record(price.cost),
        "changes": _change_records(result, price.moved, price.otherwise),
    }


def _difference_record(difference: Difference) -> Record:
    return {"least": difference.least, "most": difference.most, "exact": difference.is_exact}


def _change_records(result: Interpretation, regions: Ints, otherwise: Ints) -> list[Record]:
    graph, labels, names = result.problem.graph, result.label_names, result.problem.kb.label_names
    return [
        region_record(graph, region)
        | {"area": graph.area[region], "label": labels[region], "otherwise": names[other]}
        for region, other in zip(regions, otherwise, strict=True)
    ]
