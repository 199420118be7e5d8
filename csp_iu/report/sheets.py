"""Several labellings in one picture: those of different methods, or witnesses."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

from csp_iu.language import KnowledgeBase
from csp_iu.report.drawing import font, with_legend
from csp_iu.report.pictures import painted, resized

if TYPE_CHECKING:
    from csp_iu.tasks.compare import Comparison, Row
    from csp_iu.verification import Witness

_PANEL_SIDE, _LEAST_WIDTH = 440, 260
_CAPTION, _GAP = 28, 10
_WITNESS_SIDE, _WITNESS_GAP, _WITNESS_CAPTION, _WITNESS_FONT_SIZE = 168, 16, 22, 13
_WITNESS_COLUMNS, _MOST_WITNESSES = 4, 60
_SLICE_GAP = 0.5  # In cells, between the slices of a volume, which stand side by side.


def side_by_side(comparison: "Comparison") -> Image.Image | None:
    """A captioned panel for the image, the truth and each labelling. None if there are none."""
    panels = [(caption, _fitted(picture)) for caption, picture in _panels(comparison)]
    if not panels:
        return None
    columns = math.ceil(len(panels) / math.isqrt(len(panels)))
    width = max(panels[0][1].width, _LEAST_WIDTH) + _GAP
    height = panels[0][1].height + _CAPTION + _GAP
    size = (_GAP + columns * width, math.ceil(len(panels) / columns) * height)
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    for number, (caption, picture) in enumerate(panels):
        row, column = divmod(number, columns)
        left, top = _GAP + column * width, row * height + _CAPTION
        draw.text((left, top - _GAP // 2), caption, "black", font(), anchor="ld")
        sheet.paste(picture, (left, top))
    labels = comparison.problem.kb.labels
    return with_legend(sheet, [(labels[at].color, labels[at].name) for at in _shown(comparison)])


def _panels(comparison: "Comparison") -> Iterator[tuple[str, Image.Image]]:
    """Labels are solid, so that the panels compare by colour alone."""
    kb, raster = comparison.problem.kb, comparison.problem.graph.raster
    if raster is not None:
        yield "image", Image.fromarray(resized(raster.display()))
    if comparison.truth is not None:
        yield "truth", painted(comparison.truth, kb, None)
    for name, result in comparison.results.items():
        if result.position_map is not None:
            yield _caption(comparison.rows[name]), painted(result.position_map, kb, None)


def _caption(row: "Row") -> str:
    facts = [f"{row.name} (not proved)" if row.status == "feasible" else row.name]
    if row.accuracy is not None:
        facts.append(f"{row.accuracy:.1%}")
    if row.hard_violations:
        facts.append(f"{row.hard_violations:,} broken")
    return ", ".join(facts)


def _fitted(picture: Image.Image) -> Image.Image:
    scale = _PANEL_SIDE / max(picture.size)
    width, height = (max(round(side * scale), 1) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.NEAREST)


def _shown(comparison: "Comparison") -> list[int]:
    """The labels that appear in some panel."""
    sources = [comparison.truth, *(result.labels for result in comparison.results.values())]
    used = {label for each in sources if each is not None for label in np.unique(each).tolist()}
    return sorted(used - {-1})


def witness_sheet(witnesses: Sequence["Witness"], kb: KnowledgeBase) -> Image.Image:
    """Cells are drawn as equal squares, whatever block of pixels each stands for."""
    shown = witnesses[:_MOST_WITNESSES]
    across, down = _WITNESS_SIDE + _WITNESS_GAP, _WITNESS_SIDE + _WITNESS_GAP + _WITNESS_CAPTION
    size = (
        min(len(shown), _WITNESS_COLUMNS) * across + _WITNESS_GAP,
        math.ceil(len(shown) / _WITNESS_COLUMNS) * down + _WITNESS_GAP,
    )
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    for number, witness in enumerate(shown):
        left, top = (
            _WITNESS_GAP + number % _WITNESS_COLUMNS * across,
            _WITNESS_GAP + number // _WITNESS_COLUMNS * down,
        )
        slices, rows, columns = witness.slices.shape
        side = _WITNESS_SIDE / max(rows, slices * (columns + _SLICE_GAP) - _SLICE_GAP)
        draw.text(
            (left, top), f"{number + 1}: {witness.size_text}", "black", font(_WITNESS_FONT_SIZE)
        )
        for (layer, row, column), label in np.ndenumerate(witness.slices):
            x = left + (layer * (columns + _SLICE_GAP) + column) * side
            y = top + _WITNESS_CAPTION + row * side
            colour = kb.labels[label].color if label >= 0 else "white"
            draw.rectangle((x, y, x + side, y + side), colour, "#444444")
    labels = sorted({label for witness in shown for label in witness.labels})
    return with_legend(sheet, [(kb.labels[label].color, kb.labels[label].name) for label in labels])
