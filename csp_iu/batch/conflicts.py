"""A conflict as a plain record."""

from csp_iu.arrays import Ints
from csp_iu.batch.job import Record, finite
from csp_iu.explanation import Conflict, Remedy, veto_reasons
from csp_iu.language import Rule, Source
from csp_iu.scene import RegionGraph

_MOST_DESCRIBED = 20


def conflict_record(conflict: Conflict) -> Record:
    """`regions` describes the first few of the regions involved, and `region_ids` names all."""
    graph, names = conflict.context.graph, conflict.context.kb.label_names
    described = conflict.regions[:_MOST_DESCRIBED]
    return {
        "statements": [
            {
                "kind": origin.kind,
                **source_record(origin.source, origin.rule),
                "label": None if origin.label is None else names[origin.label],
                "regions": graph.ids[regions].tolist(),
            }
            for origin, regions in conflict.members
        ],
        "minimal": conflict.is_minimal,
        "region_ids": graph.ids[conflict.regions].tolist(),
        "regions": [
            record | {"vetoes": _vetoes(conflict, region)}
            for region, record in zip(described, region_records(graph, described), strict=True)
        ],
        "regions_minimal": conflict.regions_are_minimal,
        "drop": _remedy_record(conflict.remedy),
    }


def source_record(source: Source, rule: Rule | None) -> Record:
    name = rule.name if rule else None
    return {"text": source.text, "name": name, "file": source.file, "line": source.line}


def region_records(graph: RegionGraph, regions: Ints) -> list[Record]:
    """Each region's id, and the x and y of a pixel in it."""
    points = [None] * len(regions) if graph.shape is None else graph.anchor[regions, ::-1].tolist()
    ids = graph.ids[regions].tolist()
    return [{"region": name, "at": at} for name, at in zip(ids, points, strict=True)]


def _vetoes(conflict: Conflict, region: int) -> dict[str, list[str]]:
    context = conflict.context
    return {
        context.kb.labels[origin.label].name: veto_reasons(context, region, origin.label)
        for origin, regions in conflict.members
        if origin.label is not None and region in regions
    }


def _remedy_record(remedy: Remedy) -> Record:
    return {
        "possible": remedy.is_possible,
        "fewest": remedy.is_fewest,
        "cheapest": remedy.is_cheapest,
        "choices": [
            {
                "rules": [source_record(rule.source, rule) for rule in rules],
                "status": solution.status,
                "cost": finite(solution.cost),
                "bound": finite(solution.bound),
            }
            for rules, solution in remedy.choices
        ],
    }
