"""The regions of a finished mask that no look of their label admits."""

from collections.abc import Iterator

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.evidence.appearance import FailedTest, admitted_by, failed_tests
from csp_iu.judge import Offences, RuleContext, Violation, violations, violations_of
from csp_iu.language import (
    KnowledgeBase,
    LabelSet,
    Measure,
    ObjectBound,
    Rule,
    Source,
    check_features,
)
from csp_iu.scene.region_features import withheld


def has_looks(kb: KnowledgeBase) -> bool:
    return any(label.looks for label in kb.labels)


def look_rules(kb: KnowledgeBase) -> list[Rule]:
    """For each label that has looks, a hard rule that stands for them in reports, then outlines."""
    rules = []
    for position, label in enumerate(kb.labels):
        if label.looks:
            source = Source(f"looks of {label.name}", label.source.file, label.source.line)
            subject = LabelSet((position,), label.name)
            rules.append(Rule(source, ObjectBound((subject,), Measure("looks", "number"))))
    return [*rules, *kb.outline_rules]


def look_violations(context: RuleContext, labels: Ints) -> Iterator[Violation]:
    graph = context.graph
    check_features(context.kb, graph.feature_names, withheld=withheld(graph))
    for rule in look_rules(context.kb):
        if rule in context.kb.outline_rules:
            yield from violations(context, labels, [rule])
        else:
            yield from violations_of(graph, rule, rule, _vetoed(context, labels, *rule.labels))


def _vetoed(context: RuleContext, labels: Ints, position: int) -> Offences:
    label = context.kb.labels[position]
    regions = np.flatnonzero((labels == position) & ~admitted_by(context.features, label))
    areas = context.graph.area[regions].astype(np.float64)

    def describe(offence: int) -> str:
        by_look = failed_tests(context.features, label, regions[offence])
        reasons = "; ".join(dict.fromkeys(_reason(tests[0]) for tests in by_look))
        return f"an object of {context.graph.geometry.cells_text(areas[offence])} fails {reasons}"

    return Offences(regions, np.arange(len(regions)), areas, areas, describe)


def _reason(test: FailedTest) -> str:
    return f"`{test.source.text}`, as {test.values}" if test.measured else f"`{test.source.text}`"
