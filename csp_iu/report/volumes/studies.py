"""The study and the page of each kind of result."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csp_iu.judge import Violation
from csp_iu.language import KnowledgeBase
from csp_iu.report.volumes.page import volume_page
from csp_iu.report.volumes.places import (
    Finding,
    change_findings,
    region_places,
    violation_findings,
)
from csp_iu.report.volumes.study import Labelling, Study, swatches_of

if TYPE_CHECKING:
    from csp_iu.explanation import Conflict
    from csp_iu.tasks.check import Check
    from csp_iu.tasks.interpretation import Interpretation
    from csp_iu.tasks.repair import Repair

_MOST_RANKS = 10


def check_study(verdict: "Check") -> Study:
    kb, mask = verdict.context.kb, Labelling("Mask", verdict.context.graph, verdict.labels)
    return Study(swatches_of(kb), [mask], _broken(mask, kb, verdict.violations))


def check_page(verdict: "Check", study: Study) -> str:
    facts = {"violations": len(verdict.violations)}
    return volume_page(study, Path(verdict.owner.name).name, verdict.status, facts)


def repair_study(repair: "Repair") -> Study:
    """Before beside after. Where there is no repair, the given mask with its violations."""
    kb = repair.before.kb
    before = Labelling("Before", repair.before.context.graph, repair.before.labels)
    if repair.after is None:
        return Study(swatches_of(kb), [before], _broken(before, kb, repair.violations))
    after = Labelling("After", repair.after.context.graph, repair.after.labels)
    remaining = _broken(after, kb, repair.violations, outlined=False)
    findings = [*change_findings(after.graph.geometry, repair.changes), *remaining]
    findings.sort(key=lambda finding: finding.kind != "hard")
    return Study(swatches_of(kb), [before, after], findings, is_compared=True)


def repair_page(repair: "Repair", study: Study) -> str:
    facts = {
        "voxels changed": repair.changed_pixels,
        "changes": len(repair.changes),
        "violations left": len(repair.violations),
    }
    return volume_page(study, Path(repair.owner.name).name, repair.status, facts)


def interpretation_study(result: "Interpretation", conflict: "Conflict | None" = None) -> Study:
    """The answer, the evidence alone and the runners-up. Without an answer, what is at fault."""
    graph, kb = result.problem.graph, result.problem.kb
    plan = np.where(result.problem.evidence.admitted.any(axis=1), result.plan, -1)
    evidence = Labelling("Evidence alone", graph, plan)
    if result.labels is None:
        regions = result.emptied if len(result.emptied) or conflict is None else conflict.regions
        places = region_places(graph, regions, [f"region {each}" for each in graph.ids[regions]])
        findings = [Finding("hard", "The regions involved", places)] if places else []
        return Study(swatches_of(kb), [evidence], findings)
    labellings = [Labelling("Answer", graph, result.labels), evidence]
    for rank, each in enumerate(result.top[1:_MOST_RANKS], 2):
        assert each.labels is not None
        labellings.append(Labelling(f"Rank {rank}", graph, each.labels))
    findings = _broken(labellings[0], kb, result.violations)
    if len(changed := np.flatnonzero(result.labels != plan)):
        names = np.array(kb.label_names, object)
        texts = (names[plan[changed]] + " to " + names[result.labels[changed]]).tolist()
        places = region_places(graph, changed, texts)
        findings.append(Finding("changed", "by rules, smoothing or pins", places))
    return Study(swatches_of(kb), labellings, findings)


def interpretation_page(result: "Interpretation", conflict: "Conflict | None") -> str:
    facts: dict[str, float] = {"regions": len(result.problem.graph)}
    if result.labels is not None:
        facts |= {"cost": result.cost, "violations": len(result.violations)}
    if result.status == "feasible" and np.isfinite(result.gap):
        facts["gap"] = result.gap
    study, name = interpretation_study(result, conflict), result.problem.name
    return volume_page(study, name, result.status, facts, result=result, conflict=conflict)


def _broken(
    labelling: Labelling, kb: KnowledgeBase, violations: Sequence[Violation], outlined: bool = True
) -> list[Finding]:
    names = np.array(kb.label_names, object)[labelling.labels]
    return violation_findings(labelling.graph, names, violations, outlined)
