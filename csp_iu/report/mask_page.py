"""The page of a flat mask that was checked or repaired: the whole, and its worst places close up.

It has no script. Volumes have pages of their own, in `report.volumes`.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from PIL import Image

from csp_iu.arrays import Ints
from csp_iu.judge import RuleContext, Violation
from csp_iu.report.pages import data_url, render
from csp_iu.report.pictures import reduction, solid
from csp_iu.report.places import Box, box_of, view_of
from csp_iu.report.wording import verdict_text

if TYPE_CHECKING:
    from csp_iu.repairing import Change
    from csp_iu.tasks.check import Check
    from csp_iu.tasks.repair import Repair

_MOST_PLACES, _MOST_PLACES_OF_A_RULE = 24, 6
_CLOSE_UP_SIDE = 400
_LEAST_VIEW, _MOST_LEAST_VIEW = 0.25, 120  # A share of the mask's side, but no more pixels.

_T = TypeVar("_T")


@dataclass(frozen=True)
class _Panel:
    """One state of the mask."""

    title: str
    context: RuleContext
    labels: Ints
    positions: Ints

    def picture(self, window: tuple[slice, slice]) -> str:
        colours = [label.color for label in self.context.kb.labels]
        return data_url(solid(self.positions[window], colours), lossless=True)


@dataclass(frozen=True)
class _Place:
    kind: str  # `hard`, `soft` or `changed`
    rule: str
    text: str
    at: tuple[int, ...] | None
    box: Box | None = None
    side: float = 0  # about its extent, where it has no box


def check_page(verdict: "Check", has_index: bool) -> str:
    panel = _Panel("Mask", verdict.context, verdict.labels, verdict.positions)
    found = sorted(verdict.violations, key=lambda each: (not each.is_hard, -each.severity))
    facts = {"violations": len(found)}
    if verdict.accepted:
        facts["accepted"] = len(verdict.accepted)
    places, counts = _violations(found, panel)
    status = verdict_text(verdict.status, len(found))
    return _page(verdict.owner.name, status, facts, [panel], places, counts, has_index)


def repair_page(repair: "Repair", has_index: bool) -> str:
    """Before beside after. Violations that remain come first, and then the largest changes."""
    states = {"Before": repair.before, "After": repair.after}
    panels = [_Panel(title, m.context, m.labels, m.mask) for title, m in states.items() if m]
    remaining = sorted(repair.violations, key=lambda each: (not each.is_hard, -each.size))
    places, counts = _violations(remaining, panels[-1])
    changes = sorted(repair.changes, key=lambda each: -each.pixels)
    places += map(_change_place, _varied(changes, _first_reason))
    counts += Counter(("changed", _first_reason(each)) for each in changes)
    places.sort(key=lambda place: ("hard", "changed", "soft").index(place.kind))
    facts = {
        "pixels changed": repair.changed_pixels,
        "changes": len(changes),
        "violations left": len(remaining),
    }
    return _page(repair.owner.name, repair.status, facts, panels, places, counts, has_index)


def legend_of(context: RuleContext, labels: Ints) -> dict[str, str]:
    """The colour of each label that a mask has, for its card in the index."""
    present = (context.kb.labels[each] for each in np.unique(labels))
    return {label.name: f"#{bytes(label.color).hex()}" for label in present}


def _violations(
    found: Sequence[Violation], panel: _Panel
) -> tuple[list[_Place], Counter[tuple[str, str]]]:
    """The places to show, and how many there are in all of each kind and rule."""

    def heading(violation: Violation) -> tuple[str, str]:
        rule = violation.rule
        title = f"{rule.name}: {rule.source.text}" if rule.name else rule.source.text
        return "hard" if rule.is_hard else "soft", title

    def place(violation: Violation) -> _Place:
        border = violation.measured if violation.part.shape.lies_on_borders else 0
        box = box_of(violation, panel.context.graph)
        return _Place(*heading(violation), violation.detail, violation.at, box, border)

    return list(map(place, _varied(found, heading))), Counter(map(heading, found))


def _first_reason(change: "Change") -> str:
    return change.rules[0].source.text if change.rules else change.reason


def _change_place(change: "Change") -> _Place:
    text = f"{change.before} to {change.after}: {change.pixels:,} px"
    return _Place("changed", change.reason, text, change.at, side=2 * math.sqrt(change.pixels))


def _varied(worst_first: Sequence[_T], cause: Callable[[_T], object]) -> list[_T]:
    """The worst of each cause, then the second worst of each, and so on."""
    by_cause = defaultdict(list)
    for each in worst_first:
        by_cause[cause(each)].append(each)
    most = max(_MOST_PLACES_OF_A_RULE, _MOST_PLACES // max(len(by_cause), 1))
    rounds = islice(zip_longest(*by_cause.values()), most)
    return [each for each in chain.from_iterable(rounds) if each is not None][:_MOST_PLACES]


def _page(
    name: str,
    status: str,
    facts: dict[str, int],
    panels: Sequence[_Panel],
    places: Sequence[_Place],
    counts: Counter[tuple[str, str]],
    has_index: bool,
) -> str:
    context, shape = panels[0].context, panels[0].positions.shape
    step, raster = reduction(shape), context.graph.raster
    whole = slice(None, None, step)
    present = np.unique(np.concatenate([panel.labels for panel in panels]))
    return render(
        "mask.html",
        name=Path(name).name,
        status=status,
        facts=facts,
        height=shape[0],
        width=shape[1],
        photo=raster and data_url(Image.fromarray(raster.display(step)), lossless=False),
        panels={panel.title: panel.picture((whole, whole)) for panel in panels},
        places=[_close_up(place, panels) for place in places],
        counts=counts,
        legend=[context.kb.labels[each] for each in present],
        has_index=has_index,
    )


def _close_up(place: _Place, panels: Sequence[_Panel]) -> dict[str, Any]:
    """Where the whole is reduced, a close-up has pictures of its own, so that no pixel is lost."""
    shape = panels[0].positions.shape
    least = max(min(_LEAST_VIEW * max(shape), _MOST_LEAST_VIEW), place.side)
    view = view_of(place.box, place.at, shape, least)
    x, y, width, height = view
    step, pictures = math.ceil(max(width, height) / _CLOSE_UP_SIDE), None
    if step < reduction(shape):
        window = slice(y, y + height, step), slice(x, x + width, step)
        pictures = [panel.picture(window) for panel in panels]
    return vars(place) | {"view": view, "pictures": pictures}
