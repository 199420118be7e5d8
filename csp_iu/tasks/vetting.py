"""Learned rules, verified together with their author's own."""

from collections.abc import Sequence
from dataclasses import replace

from csp_iu.budget import Budget, progress
from csp_iu.errors import InputError
from csp_iu.language import KnowledgeBase, Rule
from csp_iu.language.dimensions import dimensions_of
from csp_iu.learning.rule_mining import Proposal
from csp_iu.verification import Finding, examine
from csp_iu.verification.proofs.implication import implied_rules

_SECONDS_TO_VERIFY = 5


def require_consistent(kb: KnowledgeBase) -> None:
    """No examples can mend rules that contradict each other."""
    for finding in _errors(kb):
        rules = "".join(f"\n  {source}" for source in finding.rules)
        raise InputError(f"{finding.message}; `csp-iu verify` says more{rules}", kb.path)


def without_implied(
    proposals: Sequence[Proposal], kb: KnowledgeBase, premises: Sequence[Rule]
) -> list[Proposal]:
    """Drop each that follows from the premises, or from proposals that are as well obeyed."""
    kept, budget = list(proposals), Budget(_SECONDS_TO_VERIFY)
    for level in sorted(set(map(_weakness, proposals))):
        as_if_hard = [replace(each.rule, weight=None) for each in kept if _weakness(each) <= level]
        together = replace(kb, rules=(*premises, *as_if_hard))
        findings = implied_rules(together, budget, dimensions_of(together))
        implied = {finding.rules[0] for finding in findings}
        kept = [
            each for each in kept if _weakness(each) != level or each.rule.source not in implied
        ]
    return kept


def without_clashes(proposals: Sequence[Proposal], kb: KnowledgeBase) -> list[Proposal]:
    """Soften each that has a part in a contradiction, which the masks' own faults can cause."""
    progress.info("verifying the rules")
    while any(each.rule.is_hard for each in proposals):
        together = replace(kb, rules=(*kb.rules, *(each.rule for each in proposals)))
        at_fault = {source for finding in _errors(together) for source in finding.rules}
        if at_fault.isdisjoint(each.rule.source for each in proposals):
            break
        proposals = [
            each.softened() if each.rule.source in at_fault else each for each in proposals
        ]
    return list(proposals)


def _weakness(proposal: Proposal) -> int:
    return -1 if proposal.rule.is_hard else proposal.exceptions


def _errors(kb: KnowledgeBase) -> list[Finding]:
    if not any(rule.is_hard for rule in kb.rules):
        return []
    findings = examine(kb, Budget(_SECONDS_TO_VERIFY)).findings
    return [finding for finding in findings if finding.severity == "error"]
