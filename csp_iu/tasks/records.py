"""The pieces that the records of several commands share."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from csp_iu.judge import Violation
from csp_iu.language import Rule, Source
from csp_iu.scene import RegionGraph
from csp_iu.tasks.results import Record

if TYPE_CHECKING:
    from csp_iu.explanation import Conflict
    from csp_iu.structure import Parts

_MOST_DESCRIBED = 20


def left_out(graph: RegionGraph) -> int:
    """The number of pixels that are in no region."""
    return 0 if graph.shape is None else math.prod(graph.shape) - graph.total_area


def region_record(graph: RegionGraph, region: int) -> Record:
    """A region's id, and a point in it."""
    (at,) = graph.points([region])
    return {"region": graph.ids[region], "at": at}


def source_record(source: Source, rule: Rule | None) -> Record:
    name = rule.name if rule else None
    return {"text": source.text, "name": name, "file": source.file, "line": source.line}


def violation_records(violations: Iterable[Violation]) -> list[Record]:
    return [
        {
            "rule": each.rule.source.text,
            "name": each.rule.name,
            "file": each.rule.source.file,
            "line": each.rule.source.line,
            "hard": each.is_hard,
            "at": each.at,
            "ids": each.ids,
            "measured": each.measured,
            "detail": each.detail,
            "cost": each.cost,
        }
        for each in violations
    ]


def parts_record(found: "Parts") -> Record:
    return {"instances": found.instances, "partial": found.partial, "complete": found.complete}


def conflict_record(conflict: "Conflict") -> Record:
    """`regions` describes the first few of the regions involved, and `region_ids` names all."""
    graph, names, remedy = conflict.context.graph, conflict.context.kb.label_names, conflict.remedy
    statements = [
        {
            "kind": origin.kind,
            **source_record(origin.source, origin.rule),
            "label": None if origin.label is None else names[origin.label],
            "regions": graph.ids[regions],
        }
        for origin, regions in conflict.members
    ]
    choices = [
        {
            "rules": [source_record(rule.source, rule) for rule in rules],
            "status": solution.status,
            "cost": solution.cost,
            "bound": solution.bound,
        }
        for rules, solution in remedy.choices
    ]
    return {
        "statements": statements,
        "minimal": conflict.is_minimal,
        "region_ids": graph.ids[conflict.regions],
        "regions": [
            region_record(graph, region) | {"vetoes": vetoes_in(conflict, region)}
            for region in conflict.regions[:_MOST_DESCRIBED]
        ],
        "regions_minimal": conflict.regions_are_minimal,
        "drop": {
            "possible": remedy.is_possible,
            "fewest": remedy.is_fewest,
            "cheapest": remedy.is_cheapest,
            "choices": choices,
        },
    }


def vetoes_in(conflict: "Conflict", region: int) -> dict[str, list[str]]:
    """For each label whose veto on a region takes part in a conflict, the tests that it fails."""
    names = conflict.context.kb.label_names
    return {
        names[origin.label]: conflict.veto_reasons(region, origin.label)
        for origin, regions in conflict.members
        if origin.label is not None and region in regions
    }
