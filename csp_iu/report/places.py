"""Where to look at a violation of a flat mask: its box, and a view with room round it."""

import math
from collections import defaultdict
from collections.abc import Sequence

from csp_iu.auditing.severity import share_of
from csp_iu.judge import Violation
from csp_iu.report.audit import Breach
from csp_iu.scene import RegionGraph

Box = list[int]  # x, y, width and height, in pixels

_ROOM = 1.6  # A view is this many times as large as what it shows.
_ASPECT = 4 / 3  # That of a card.
_LEAST_CARD_VIEW = 0.6  # Of the mask's width. A card's picture is small, and context helps.


def breaches(violations: Sequence[Violation], graph: RegionGraph) -> list[Breach]:
    """The largest violation of each rule, for a mask's card."""
    by_rule = defaultdict(list)
    for violation in violations:
        by_rule[violation.rule.source.text].append(violation)
    return [_breach(found, graph) for found in by_rule.values()]


def _breach(found: list[Violation], graph: RegionGraph) -> Breach:
    worst, box, view = max(found, key=lambda each: each.size), None, None
    if not graph.geometry.is_volume:
        shape, box = graph.geometry.shape, box_of(worst, graph)
        view = view_of(box, worst.at, shape, _LEAST_CARD_VIEW * shape[1])
    return Breach(
        rule=worst.rule.source.text,
        name=worst.rule.name,
        weight=worst.rule.weight,
        places=len(found),
        share=share_of(worst.size, graph.total_area),
        detail=worst.detail,
        at=None if worst.at is None else list(worst.at),
        box=box,
        view=view,
    )


def box_of(violation: Violation, graph: RegionGraph) -> Box | None:
    """Round its regions. None if it has none, or if it is a border, which its point marks."""
    regions = violation.regions
    if not len(regions) or violation.part.shape.lies_on_borders:
        return None
    (top, bottom), (left, right) = (graph.index_range(axis) for axis in range(2))
    x, y = int(left[regions].min()), int(top[regions].min())
    return [x, y, int(right[regions].max()) - x + 1, int(bottom[regions].max()) - y + 1]


def view_of(
    box: Box | None, at: Sequence[int] | None, shape: Sequence[int], least_width: float
) -> Box:
    """Of a box, or else of a point, or else of the whole mask. It stays within the mask."""
    rows, columns = shape
    x, y, width, height = box or ([0, 0, columns, rows] if at is None else [*at, 1, 1])
    wanted = max(_ROOM * width, _ROOM * _ASPECT * height, least_width)
    across, down = min(math.ceil(wanted), columns), min(math.ceil(wanted / _ASPECT), rows)
    left = min(max(x + (width - across) // 2, 0), columns - across)
    top = min(max(y + (height - down) // 2, 0), rows - down)
    return [left, top, across, down]
