"""A series as a page that works offline: its distinct histories, and each pixel's among them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.report.pages import packed, render
from csp_iu.report.series.view import SeriesView
from csp_iu.scene.runs import run_starts

# Past these, a page keeps only every few pixels. A noisy one then takes a few megabytes.
MOST_RUNS = 1_000_000
MOST_ENTRIES = 4_000_000  # histories times dates
_MOST_TRANSITIONS = 100


def series_page(view: SeriesView, name: str, status: str, facts: Mapping[str, float]) -> str:
    """`facts` are figures to list, by name."""
    height, width = view.latest.grid.shape
    step, lengths, rows = _runs(view)
    places = [place for finding in view.findings for place in finding.places]
    # A listed place keeps its own history, even where the map lacks its pixel.
    listed = [view.joint.of_pixel[place.at[::-1]] if place.at else rows[0] for place in places]
    kept, numbers = np.unique(np.concatenate([rows, np.array(listed, int)]), return_inverse=True)
    data: dict[str, Any] = {
        "dates": list(view.dates),
        "labels": [{"name": each.name, "colour": each.color} for each in view.kb.labels],
        "historyCount": len(kept),
        "states": [packed(table.T, np.int16) for table in view.labels_of(kept)],
        "picture": {
            "width": width,
            "height": height,
            "step": step,
            "lengths": packed(lengths, np.int32),
            "regions": packed(numbers[: len(rows)], np.int32),
        },
        "places": [
            {"at": place.at, "size": place.size, "first": place.first, "history": history}
            for place, history in zip(places, numbers[len(rows) :].tolist(), strict=True)
        ],
    }
    return render(
        "series.html",
        name=name,
        status=status,
        facts=facts,
        view=view,
        titles=[each.capitalize() for each in view.states] if view.is_compared else ["Map"],
        transitions=view.transitions[:_MOST_TRANSITIONS],
        data=data,
    )


def _runs(view: SeriesView) -> tuple[int, Ints, Ints]:
    """The step between the pixels that are kept, and their runs' lengths and joint histories."""
    step = 1
    while True:
        kept = np.ascontiguousarray(view.joint.of_pixel[::step, ::step]).ravel()
        starts = run_starts(kept.reshape(1, -1, 1), None)
        rows = kept[starts[:-1]]
        entries = np.count_nonzero(np.bincount(rows)) * len(view.dates)
        excess = max(len(rows) / MOST_RUNS, entries / MOST_ENTRIES)
        if excess <= 1 or len(rows) == 1:
            return step, np.diff(starts), rows
        step = max(step + 1, math.floor(step * math.sqrt(excess)))
