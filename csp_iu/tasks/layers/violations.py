"""Violations as polygons."""

from collections.abc import Iterable, Sequence
from itertools import cycle

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.io.vectors.styles import Category, Style
from csp_iu.io.vectors.writing import NewLayer
from csp_iu.judge import RuleContext, Violation
from csp_iu.judge.places import offending_pixels, regions_at_fault
from csp_iu.language import PairBan, Rule
from csp_iu.tasks.layers.columns import area_columns, texts

# Okabe and Ito's, which most eyes tell apart.
_RULE_COLOURS = [
    *((213, 94, 0), (0, 114, 178), (204, 121, 167), (0, 158, 115)),
    *((230, 159, 0), (86, 180, 233), (240, 228, 66), (0, 0, 0)),
]
_VIOLATION_OPACITY = 0.6  # They overlap, and the map should show through.


def violations_layer(
    context: RuleContext, labels: Ints, found: Sequence[Violation], severities: Floats | None = None
) -> NewLayer:
    grid, names = context.graph.geometry, texts([*context.kb.label_names, None])
    sets = offending_pixels(context, labels, found)
    own, other = _labels_at_fault(labels, found)
    costs = np.array([each.cost for each in found], np.float64)
    columns = {
        "rule": texts(each.rule.source.text for each in found),
        "name": texts(each.rule.name for each in found),
        "kind": texts("hard" if each.is_hard else "soft" for each in found),
        "label": names[own],
        "other_label": names[other],
        **area_columns(sets, grid),
        "measured": np.array([each.measured for each in found], np.float64),
        "cost": np.where(np.isfinite(costs), costs, np.nan),
        "detail": texts(each.detail for each in found),
    }
    if severities is not None:
        columns["severity"] = severities
    if context.graph.instances is not None:
        columns["ids"] = texts(",".join(map(str, each.ids)) or None for each in found)
    style = rule_style(each.rule for each in found)
    return NewLayer.of_pixels("violations", sets, grid.georeference, columns, style)


def _labels_at_fault(labels: Ints, found: Sequence[Violation]) -> tuple[Ints, Ints]:
    """Each offender's label, and the other one of a banned pair. -1 where there is no one label."""
    regions, violation_of = regions_at_fault(found)
    own, other = np.full((2, len(found)), -1)
    own[violation_of] = labels[regions]
    own[violation_of[labels[regions] != own[violation_of]]] = -1
    for number, each in enumerate(found):
        if isinstance(each.part.shape, PairBan):
            own[number], other[number] = labels[each.participants[[0, -1]]]
    return own, other


def rule_style(rules: Iterable[Rule]) -> Style:
    titles = {rule.source.text: rule.name or rule.source.text for rule in rules}
    coloured = zip(titles.items(), cycle(_RULE_COLOURS))
    categories = [Category(text, title, colour) for (text, title), colour in coloured]
    return Style("rule", categories, _VIOLATION_OPACITY)
