"""The study and the page of each kind of result."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.judge import Violation
from csp_iu.language import KnowledgeBase
from csp_iu.report.account import Account
from csp_iu.report.volumes.page import volume_page
from csp_iu.report.volumes.places import (
    Finding,
    change_findings,
    region_places,
    violation_findings,
)
from csp_iu.report.volumes.study import Labelling, Study, swatches_of
from csp_iu.report.wording import cause_text, verdict_text

if TYPE_CHECKING:
    from csp_iu.tasks.check import Check
    from csp_iu.tasks.interpretation import Interpretation
    from csp_iu.tasks.repair import Repair


def check_study(verdict: "Check") -> Study:
    kb, mask = verdict.context.kb, Labelling("Mask", verdict.context.graph, verdict.labels)
    return Study(swatches_of(kb), [mask], _broken(mask, kb, verdict.violations))


def check_page(verdict: "Check", study: Study, has_index: bool) -> str:
    facts = {"violations": len(verdict.violations)}
    status = verdict_text(verdict.status, len(verdict.violations))
    return volume_page(study, Path(verdict.owner.name).name, status, facts, has_index)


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


def repair_page(repair: "Repair", study: Study, has_index: bool) -> str:
    facts = {
        "voxels changed": repair.changed_pixels,
        "changes": len(repair.changes),
        "violations left": len(repair.violations),
    }
    return volume_page(study, Path(repair.owner.name).name, repair.status, facts, has_index)


def interpretation_study(result: "Interpretation") -> Study:
    """For a picture, which seeks no causes and shows no runner-up."""
    study = _study_of(Account(result))
    return replace(study, findings=[each for each in study.findings if each.kind != "differs"])


def interpretation_page(account: Account) -> str:
    result = account.result
    facts: dict[str, float] = {"regions": len(result.problem.graph)}
    if result.labels is not None:
        facts |= {"cost": result.cost, "violations": len(result.violations)}
    if result.status == "feasible" and np.isfinite(result.gap):
        facts["gap"] = result.gap
    study, name = _study_of(account), result.problem.name
    return volume_page(study, name, account.status, facts, account.has_index, account)


def _study_of(account: Account) -> Study:
    """The answer, the evidence alone and the runners-up. Without an answer, what is at fault."""
    result, plan = account.result, account.evidence_alone
    graph, kb, answer = result.problem.graph, result.problem.kb, result.labels
    evidence = Labelling("Evidence alone", graph, plan)
    if answer is None:
        regions = account.at_fault
        places = region_places(graph, regions, [f"region {each}" for each in graph.ids[regions]])
        findings = [Finding("hard", "The regions involved", places)] if places else []
        return Study(swatches_of(kb), [evidence], findings)

    def finding(kind: str, title: str, regions: Ints, before: Ints, after: Ints) -> Finding:
        texts = account.changes(regions, before, after)
        return Finding(kind, title, region_places(graph, regions, texts))

    labellings = [Labelling("Answer", graph, answer), evidence]
    findings = _broken(labellings[0], kb, result.violations)
    if account.causes is not None:
        # Smoothing's list is the longest, and would bury the others.
        by_cause = account.causes.by_last_cause()
        for cause, regions in sorted(by_cause, key=lambda each: each[0].kind == "smoothing"):
            findings.append(finding("changed", f"by {cause_text(cause)}", regions, plan, answer))
    elif len(changed := np.flatnonzero(answer != plan)):
        findings.append(finding("changed", "from the evidence alone", changed, plan, answer))
    for number, (_, labels, differing) in enumerate(account.ranks[1:], 2):
        labellings.append(Labelling(f"Rank {number}", graph, labels))
        findings.append(finding("differs", f"in rank {number}", differing, answer, labels))
    return Study(swatches_of(kb), labellings, findings)


def _broken(
    labelling: Labelling, kb: KnowledgeBase, violations: Sequence[Violation], outlined: bool = True
) -> list[Finding]:
    names = np.array(kb.label_names, object)[labelling.labels]
    return violation_findings(labelling.graph, names, violations, outlined)
