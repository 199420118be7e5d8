"""Explain one scene's result, and draw what would change."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.batch.conflicts import conflict_record, region_records, source_record
from csp_iu.batch.job import Exit, Job, Outcome, Record, finite
from csp_iu.batch.records import interpretation_record
from csp_iu.batch.sources import SceneSource
from csp_iu.budget import Budget, progress
from csp_iu.explanation import Difference, Price, veto_reasons
from csp_iu.language import KnowledgeBase
from csp_iu.report.conflicts import explanation_picture
from csp_iu.report.pictures import save_picture
from csp_iu.tasks.explain import Explanation, Rival, explain_problem
from csp_iu.tasks.pins import Point
from csp_iu.tasks.result import Interpretation


@dataclass(frozen=True)
class ExplainJob(Job):
    source: SceneSource
    kb: KnowledgeBase
    folder: Path | None
    time_limit: float
    at: Point | None = None
    region: str | None = None
    why_not: str | None = None

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def data(self) -> list[Path]:
        return self.source.data

    @property
    def knowledge(self) -> list[Path]:
        return self.kb.files

    @property
    def result_files(self) -> list[Path]:
        return [] if self.folder is None else [self.folder / f"{self.source.stem}.explain.png"]

    def work(self) -> Outcome:
        progress.info("measuring regions")
        problem = self.source.problem(self.kb)
        found = explain_problem(
            problem, Budget(self.time_limit), self.at, self.why_not, self.region
        )
        record: Record = explanation_record(found) | {"files": []}
        for path in self.outputs:
            if (picture := explanation_picture(found)) is not None:
                save_picture(path, picture)
                record["files"].append(str(path))
        unanswered = found.why_not is not None and found.why_not.result.status == "unknown"
        status = "unknown" if unanswered else found.result.status
        return Outcome(record, Exit.of(status, found.result.interrupted))


def explanation_record(found: Explanation) -> Record:
    result = found.result
    record = interpretation_record(result)
    if found.conflict is not None:
        record["conflict"] = conflict_record(found.conflict)
    if found.region is not None:
        record["region"] = _region_record(found, found.region)
    if found.runner_up is not None:
        record["runner_up"] = _rival_record(result, found.runner_up)
    if found.why_not is not None:
        record["why_not"] = _rival_record(result, found.why_not)
    if found.prices is not None:
        record["prices"] = [_price_record(result, each) for each in found.prices]
    return record


def _region_record(found: Explanation, region: int) -> Record:
    problem, labels = found.result.problem, found.result.label_names
    graph, names, evidence = problem.graph, problem.kb.label_names, problem.evidence
    starts, regions, lengths = problem.context.neighbours
    around = np.arange(starts[region], starts[region + 1])
    around = around[np.argsort(-lengths[around], kind="stable")]
    neighbours = zip(region_records(graph, regions[around]), around, strict=True)
    return region_records(graph, np.array([region]))[0] | {
        "label": labels[region] if labels else None,
        "area": int(graph.area[region]),
        "pins": [
            each.source.source.text
            for each in problem.model.statements
            if each.source.kind == "pin" and region in each.unary[0].variables
        ],
        "evidence": [
            {
                "label": names[label],
                "confidence": float(evidence.confidence[region, label]),
                "cost": float(problem.costs[region, label]),
            }
            for label in np.argsort(problem.costs[region], kind="stable")
            if evidence.admitted[region, label]
        ],
        "vetoes": {
            names[label]: veto_reasons(problem.context, region, label)
            for label in np.flatnonzero(~evidence.admitted[region]).tolist()
        },
        "neighbours": [
            each | {"label": labels[regions[at]] if labels else None, "border": int(lengths[at])}
            for each, at in neighbours
        ],
        "rules": [
            source_record(rule.source, rule)
            | {"hard": rule.is_hard, "broken": broken, "against": [names[each] for each in against]}
            for rule, broken, against in found.rules
        ],
    }


def _rival_record(result: Interpretation, rival: Rival) -> Record:
    other, alternative = rival.result, rival.alternative
    record: Record = {
        "label": None if rival.label is None else result.problem.kb.label_names[rival.label],
        "status": other.status,
        "cost": finite(other.cost),
        "bound": finite(other.bound),
        "extra": _difference_record(alternative.extra),
    }
    if other.labels is not None:
        before, changed = vars(result.costs), alternative.changed
        record["parts"] = {part: cost - before[part] for part, cost in vars(other.costs).items()}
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
    least, most = map(finite, difference)
    return {"least": least, "most": most, "exact": difference.is_exact}


def _change_records(result: Interpretation, regions: Ints, otherwise: Ints) -> list[Record]:
    assert result.labels is not None
    graph, names = result.problem.graph, result.problem.kb.label_names
    columns = (graph.area[regions].tolist(), result.labels[regions], otherwise)
    return [
        each | {"area": area, "label": names[label], "otherwise": names[other]}
        for each, area, label, other in zip(region_records(graph, regions), *columns, strict=True)
    ]
