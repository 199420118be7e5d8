"""The violations and changes of a series as polygons, with their dates."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csp_iu.io.vectors.writing import Columns, NewLayer, write_package
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeBase
from csp_iu.scene import PixelSets, RegionGraph
from csp_iu.series import JudgedSeries
from csp_iu.tasks.layers.changes import layer_of_changes
from csp_iu.tasks.layers.columns import texts
from csp_iu.tasks.layers.packages import gets_layers
from csp_iu.tasks.layers.violations import rule_style, violations_layer

if TYPE_CHECKING:
    from csp_iu.tasks.series.findings import SeriesChange, SeriesViolation


def write_series_layers(
    path: Path,
    judged: JudgedSeries,
    violations: Sequence["SeriesViolation"],
    changed: tuple[RegionGraph, Sequence["SeriesChange"]] | None = None,
) -> Iterator[Path]:
    """`changed` has a repair's changes, after the graph of their regions."""
    if gets_layers(_context_in_time(judged)):
        layers = [] if changed is None else [_changes_layer(*changed, judged.kb)]
        if violations:
            layers.append(_violations_layer(judged, violations))
        yield write_package(path, layers)


def date_columns(found: Sequence["SeriesChange | SeriesViolation"]) -> Columns:
    return {
        "first_date": texts(each.dates[0] for each in found),
        "last_date": texts(each.dates[1] for each in found),
    }


def _changes_layer(
    graph: RegionGraph, changes: Sequence["SeriesChange"], kb: KnowledgeBase
) -> NewLayer:
    own = [each.found.regions for each in changes]
    regions = np.concatenate([np.zeros(0, np.int64), *own])
    change_of = np.repeat(np.arange(len(own)), list(map(len, own)))
    sets = PixelSets.of(graph.runs).taken(regions).united(change_of, len(own))
    layer = layer_of_changes(sets, graph.geometry, kb, changes)
    return replace(layer, columns={**layer.columns, **date_columns(changes)})


def _violations_layer(judged: JudgedSeries, found: Sequence["SeriesViolation"]) -> NewLayer:
    """Those in time share their regions, as do those in space at one date."""
    by_graph = groupby(found, lambda each: id(each.found.graph))
    parts = [_on_one_graph(judged, list(group)) for _, group in by_graph]
    columns = {
        name: np.concatenate([each.columns[name] for each in parts]) for name in parts[0].columns
    }
    return replace(
        parts[0],
        shapes=np.concatenate([each.shapes for each in parts]),
        columns={**columns, **date_columns(found)},
        style=rule_style(each.rule for each in found),
    )


def _on_one_graph(judged: JudgedSeries, found: Sequence["SeriesViolation"]) -> NewLayer:
    severities = np.array([each.severity for each in found], np.float64)
    if not found[0].rule.shape.is_of_time:
        mask = judged.at(found[0].found.first)
        return violations_layer(mask.context, mask.labels, found, severities)
    context, names = _context_in_time(judged), texts([*judged.kb.label_names, None])
    layer = violations_layer(context, np.full(len(context.graph), -1), found, severities)
    rows = context.graph.ids[[each.regions[0] for each in found]]
    labels = judged.histories.table[rows, [each.found.first for each in found]]
    return replace(layer, columns={**layer.columns, "label": names[labels]})


def _context_in_time(judged: JudgedSeries) -> RuleContext:
    return RuleContext(judged.histories.graph, replace(judged.kb, rules=()))
