"""A series at a glance: its first and last map, where the findings are, and the largest of them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image, ImageDraw

from csp_iu.arrays import Bools, Ints
from csp_iu.language import Color
from csp_iu.report.drawing import caption, font, stacked, with_legend
from csp_iu.report.pictures import solid
from csp_iu.report.places import view_of
from csp_iu.report.series.view import Place, SeriesView

_WIDTH, _GAP, _CAPTION = 1200, 10, 26
_MOST_CLOSE_UPS = 6
_LEAST_VIEW, _ROOM = 24, 3  # A close-up's width in pixels, and as a multiple of its place's.
_MARK: Color = (220, 0, 60)
_STRENGTH = 0.2  # of the colours under the marks
_RADIUS = 7

_Panel = tuple[str, Image.Image]


def series_sheet(view: SeriesView) -> Image.Image:
    colours = [label.color for label in view.kb.labels]
    rows = [_row(list(_overviews(view, colours)), 3)]
    located = ((each, place) for each in view.findings for place in each.places if place.at)
    if (largest := next(located, None)) is not None:
        finding, place = largest
        at = ",".join(map(str, place.at or ()))
        rows.append(caption([f"{finding.title}: {place.text}, at {at}"], _WIDTH))
        rows += (_row(each, _MOST_CLOSE_UPS) for each in _close_ups(view, place, colours))
    legend = [(colours[at], view.kb.labels[at].name) for at in view.present]
    return with_legend(stacked(rows), legend)


def _overviews(view: SeriesView, colours: Sequence[Color]) -> Iterator[_Panel]:
    labels, side = view.latest.labels, _side(3)
    step = max(math.ceil(max(labels.shape[1:]) / side), 1)
    for date in (0, -1):
        yield view.dates[date], solid(labels[date, ::step, ::step], colours)
    faded = [*map(tuple, np.rint(255 - _STRENGTH * (255 - np.array(colours))).astype(int))]
    shades = np.where(_any_in_blocks(view.marked, step), len(colours), labels[-1, ::step, ::step])
    title = "repaired at some date" if view.is_compared else "breaks a rule at some date"
    yield title, solid(shades, [*faded, _MARK])


def _any_in_blocks(marked: Bools, step: int) -> Bools:
    """So that no speck is lost in a reduced picture."""
    for axis in (0, 1):
        marked = np.logical_or.reduceat(marked, range(0, marked.shape[axis], step), axis)
    return marked


def _close_ups(view: SeriesView, place: Place, colours: Sequence[Color]) -> Iterator[list[_Panel]]:
    """A row for each state, from the date before the place's first to that after its last."""
    assert place.at is not None
    least = max(_LEAST_VIEW, _ROOM * math.sqrt(place.size))
    x, y, width, height = view_of(None, place.at, view.latest.grid.shape, least)
    first, last = max(place.first - 1, 0), min(place.last + 1, len(view.dates) - 1)
    dates = np.unique(np.linspace(first, last, _MOST_CLOSE_UPS).round().astype(int))
    point = place.at[0] - x, place.at[1] - y
    for title, state in view.states.items():
        note = f", {title}" if view.is_compared else ""
        windows = state.labels[dates, y : y + height, x : x + width]
        yield [
            (view.dates[date] + note, _ringed(window, point, colours))
            for date, window in zip(dates, windows, strict=True)
        ]


def _ringed(window: Ints, point: tuple[int, int], colours: Sequence[Color]) -> Image.Image:
    picture = _fitted(solid(window, colours), _side(_MOST_CLOSE_UPS))
    centre = [(at + 0.5) * picture.width / window.shape[1] for at in point]
    draw = ImageDraw.Draw(picture)
    draw.circle(centre, _RADIUS + 1, outline="white", width=4)
    draw.circle(centre, _RADIUS, outline="black", width=2)
    return picture


def _row(panels: Sequence[_Panel], columns: int) -> Image.Image:
    side = _side(columns)
    pictures = [_fitted(picture, side) for _, picture in panels]
    row = Image.new("RGB", (_WIDTH, _CAPTION + pictures[0].height + _GAP), "white")
    for column, ((title, _), picture) in enumerate(zip(panels, pictures, strict=True)):
        heading = Image.new("RGB", (side, _CAPTION), "white")  # It cuts a long title short.
        ImageDraw.Draw(heading).text((0, 4), " ".join(title.split()), "black", font())
        left = _GAP + column * (side + _GAP)
        row.paste(heading, (left, 0))
        row.paste(picture, (left, _CAPTION))
    return row


def _side(columns: int) -> int:
    return (_WIDTH - _GAP) // columns - _GAP


def _fitted(picture: Image.Image, side: int) -> Image.Image:
    width, height = (max(round(each * side / max(picture.size)), 1) for each in picture.size)
    return picture.resize((width, height), Image.Resampling.NEAREST).convert("RGB")
