"""What `verify` can say of the rules about time: which labels a lawful history may hold."""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from csp_iu.arrays import Bools
from csp_iu.graphs import breadth_first
from csp_iu.language import KnowledgeBase, Rule
from csp_iu.series.automaton import history_machine
from csp_iu.series.time_rules import joins_pixels
from csp_iu.verification import Finding, Verification


def examined_in_time(found: Verification, kb: KnowledgeBase) -> Verification:
    """`found` is of the other rules. Its witnesses stand as series of one date, where they may."""
    rules = [rule for rule in kb.rules_of_time if rule.is_hard and not joins_pixels(rule)]
    possible, alone = _labels_in_histories(kb, rules)
    findings = [*_findings(kb, rules, possible, alone), *found.findings]
    findings.sort(key=lambda finding: finding.severity)
    witnesses = {
        name: each for name, each in found.witnesses.items() if alone[list(each.labels)].all()
    }
    return replace(found, findings=tuple(findings), witnesses=witnesses)


def _findings(
    kb: KnowledgeBase, rules: list[Rule], possible: Bools, alone: Bools
) -> Iterator[Finding]:
    if not possible.any():
        yield _error(kb, rules, None)
        return
    yield from (_error(kb, rules, label) for label in np.flatnonzero(~possible).tolist())
    if (possible & ~alone).any() and any(rule.is_hard and joins_pixels(rule) for rule in kb.rules):
        names = tuple(kb.label_names[each] for each in np.flatnonzero(possible & ~alone))
        message = (
            f"a pixel of {' or '.join(names)} must change at some date, and the rules in space "
            "were verified for one date only"
        )
        yield Finding("warning", "undecided", message, names)


def _labels_in_histories(kb: KnowledgeBase, rules: list[Rule]) -> tuple[Bools, Bools]:
    """For each label, whether some lawful history holds it, and whether it is one by itself."""
    (steps, costs, endings), _ = history_machine(replace(kb, rules=tuple(rules)), sys.maxsize)
    is_open, is_live = costs < np.inf, endings < np.inf
    while ((grown := is_live | (is_open & is_live[steps]).any(axis=1)) != is_live).any():
        is_live = grown
    is_open &= is_live[steps]
    reached = breadth_first(0, lambda state: steps[state, is_open[state]].tolist())
    possible = is_open[[state for state, _ in reached]].any(axis=0)
    return np.asarray(possible), is_open[0] & (endings[steps[0]] < np.inf)


def _error(kb: KnowledgeBase, rules: list[Rule], label: int | None) -> Finding:
    """With only the rules that are needed to rule out a label, or every history."""
    for rule in list(rules):
        rest = [each for each in rules if each is not rule]
        possible, _ = _labels_in_histories(kb, rest)
        rules = rules if (possible.any() if label is None else possible[label]) else rest
    these = "these rules together" if len(rules) > 1 else "this rule"
    sources = tuple(rule.source for rule in rules)
    if label is None:
        return Finding("error", "contradiction", f"no history can obey {these}", (), sources)
    name = kb.label_names[label]
    message = f"{name} can appear in no history that obeys {these}"
    return Finding("error", "absent label", message, (name,), sources)
