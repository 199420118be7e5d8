"""A study as one picture: three slices of the whole, and three through each of its worst places."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from csp_iu.arrays import Bools
from csp_iu.geometry import point_text
from csp_iu.report.drawing import THUMBNAIL_SIDE, caption, font, stacked, with_legend
from csp_iu.report.volumes.framing import Frame, close_up, overview
from csp_iu.report.volumes.places import Finding, Place, worst_places
from csp_iu.report.volumes.planes import planes_of, slice_name, voxel_sides
from csp_iu.report.volumes.slices import Slice
from csp_iu.report.volumes.study import Study

_CLOSE_UPS = 4
_WIDTH_OF_THREE, _WIDTH_OF_SIX = 1140, 1620  # of a row's slices together
_OVERVIEW_HEIGHT = 800  # which gives a whole spine's smallest vertebra a line of text
_CLOSE_UP_HEIGHT = 380
_GAP, _TITLE_HEIGHT, _TITLE_SIZE = 10, 18, 12
_TITLE_COLOUR = "#555555"
_MOST_HEADING_ROWS = 3


def sheet(study: Study, close_ups: int = _CLOSE_UPS) -> Image.Image:
    """The legend has only the labels that some slice shows."""
    whole = overview(study)
    rows = [_slices(study, whole, _OVERVIEW_HEIGHT)]
    parts = [_row(rows[0], None)]
    for finding, place in worst_places(study.findings, close_ups):
        rows.append(_slices(study, close_up(study.grid, whole, place), _CLOSE_UP_HEIGHT))
        heading = caption([_heading(finding, place)], _width(study), _MOST_HEADING_ROWS)
        parts += [heading, _row(rows[-1], place)]
    counts = sum(
        np.bincount(each.labels.ravel() + 1, minlength=len(study.swatches) + 1)[1:]
        for row in rows
        for each in row
    )
    shown = np.flatnonzero(counts)
    swatches = [study.swatches[label] for label in shown[study.is_drawn(shown)]]
    entries = [
        (colour, f"{tag}  {name}" if tag.isdigit() else name) for name, colour, tag in swatches
    ]
    return with_legend(stacked(parts), entries)


def slice_thumbnail(study: Study) -> Image.Image:
    """The slice of the overview that is the most labelled."""
    slices = _slices(study, overview(study), THUMBNAIL_SIDE)
    picture = max(slices, key=lambda each: study.is_drawn(each.labels).sum()).painted()
    picture.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return picture


def _width(study: Study) -> int:
    return _WIDTH_OF_SIX if study.is_compared else _WIDTH_OF_THREE


def _heading(finding: Finding, place: Place) -> str:
    assert place.at is not None
    heading = f"At {point_text(place.at)}: {place.text}"
    return f"{heading} ({finding.title})" if finding.title else heading


def _slices(study: Study, frame: Frame, height: int) -> list[Slice]:
    """Each plane of each labelling that is shown, all to one scale."""
    planes = planes_of(study.grid)
    lengths = (frame.box[1] - frame.box[0]) * voxel_sides(study.grid)
    across = len(study.shown) * sum(lengths[plane.across] for plane in planes)
    scale = min(_width(study) / across, height / max(lengths[plane.down] for plane in planes))
    return [Slice(study, each, frame, plane, scale) for plane in planes for each in study.shown]


def _row(slices: Sequence[Slice], place: Place | None) -> Image.Image:
    """Side by side, each under its title."""
    titles = list(map(_title, slices))
    widths = [
        max(each.size[0], round(font(_TITLE_SIZE).getlength(title))) + _GAP
        for each, title in zip(slices, titles, strict=True)
    ]
    height = _TITLE_HEIGHT + max(each.size[1] for each in slices) + _GAP
    row, left = Image.new("RGB", (_GAP + sum(widths), height), "white"), _GAP
    for each, title, width in zip(slices, titles, widths, strict=True):
        ImageDraw.Draw(row).text((left, 2), title, _TITLE_COLOUR, font(_TITLE_SIZE))
        marked = None if place is None else _marked(each, slices, place)
        row.paste(each.annotated(marked, points_at_centre=place is not None), (left, _TITLE_HEIGHT))
        left += width
    return row


def _title(drawn: Slice) -> str:
    name = slice_name(drawn.study.grid, drawn.plane, drawn.frame.voxel)
    return f"{drawn.labelling.title}: {name}" if drawn.study.is_compared else name


def _marked(drawn: Slice, row: Sequence[Slice], place: Place) -> Bools:
    """The pixels of a place's regions or, where it has none, those that changed as it did."""
    in_plane = [each for each in row if each.plane == drawn.plane]
    if len(place.regions):
        return np.isin(in_plane[0].regions, place.regions)
    first, last = in_plane[0], in_plane[-1]
    before, after = (each.labelling.label_at(drawn.frame.voxel) for each in (first, last))
    return np.asarray((first.labels == before) & (last.labels == after) & (before != after))
