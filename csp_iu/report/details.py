"""What a report knows of each region: features, confidences, vetoes and rules."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from csp_iu.evidence.appearance import measurable_looks, vetoes
from csp_iu.judge import offences_against
from csp_iu.language import Rule
from csp_iu.problem import Problem
from csp_iu.report.pages import packed

if TYPE_CHECKING:
    from csp_iu.tasks.interpretation import Interpretation

# Regions times columns. Past this a page grows too large to send, and the region table serves.
MOST_CELLS = 1_500_000
_NOT_FEATURES = ("region", "label", "value", "confidence", "plan", "area")


def region_details(result: "Interpretation") -> dict[str, Any] | None:
    """None for a scene that is too large. Tables are flat, with a row for each region."""
    problem = result.problem
    count, labels = problem.evidence.admitted.shape
    if count * labels > MOST_CELLS:
        return None
    others = {*_NOT_FEATURES, *(f"confidence_{name}" for name in problem.kb.label_names)}
    features = {name: column for name, column in result.columns().items() if name not in others}
    if count * (labels + len(features)) > MOST_CELLS:
        return None
    return {
        "features": [
            {"name": name, "values": packed(column, np.float32)}
            for name, column in features.items()
        ],
        "confidence": packed(problem.evidence.confidence, np.float32),
        "admitted": packed(problem.evidence.admitted, np.uint8),
        "vetoes": list(_vetoes(problem)),
        "rules": [_rule(result, rule) for rule in problem.kb.rules],
    }


def _vetoes(problem: Problem) -> Iterator[dict[str, Any]]:
    """Each test that helps to veto a label somewhere, with a bit for each region where it does."""
    features = problem.context.features
    for position, label in enumerate(problem.kb.labels):
        vetoed = ~problem.evidence.admitted[:, position]
        for look in measurable_looks(features, label):
            for source, names, passed in vetoes(features, look):
                if (failed := vetoed & ~passed).any():
                    yield {
                        "label": position,
                        "text": source.text,
                        "line": source.line,
                        "features": names,
                        "failed": packed(np.packbits(failed), np.uint8),
                    }


def _rule(result: "Interpretation", rule: Rule) -> dict[str, Any]:
    """A rule, with a bit for each region where the evidence alone would break it."""
    offenders = np.zeros(len(result.plan), np.bool_)
    offenders[offences_against(result.problem.context, rule, result.plan).regions] = True
    return {
        "text": rule.source.text,
        "line": rule.source.line,
        "weight": rule.weight,
        "labels": rule.labels,
        "planOffenders": packed(np.packbits(offenders), np.uint8),
    }
