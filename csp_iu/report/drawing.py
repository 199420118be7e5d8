"""What pictures of planes and of volumes share: outlines, legends and captions."""

import math
from collections.abc import Sequence
from functools import cache
from textwrap import wrap
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from csp_iu.arrays import Bools
from csp_iu.language import Color

FONT_SIZE = 15
THUMBNAIL_SIDE = 280
_ENTRY_HEIGHT, _LINE_HEIGHT, _MARGIN = 24, 21, 10
_LONGEST_NAME = 40
_MOST_ENTRIES = 150
_FEWEST_ROWS = 30  # A legend of more than these, if it is taller than its picture, gets columns.
_MOST_LINES = 16


@cache
def font(size: int = FONT_SIZE) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def rims(values: NDArray[Any]) -> Bools:
    """The pixels that have a neighbour of another value."""
    rims = np.zeros(values.shape, np.bool_)
    for marks, lines in ((rims, values), (rims.T, values.T)):
        differs = lines[1:] != lines[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    return rims


def with_legend(picture: Image.Image, entries: Sequence[tuple[Color, str]]) -> Image.Image:
    """The picture with a swatch and a text for each entry on its right."""
    texts = [" ".join(text.split())[:_LONGEST_NAME] for _, text in entries[:_MOST_ENTRIES]]
    rows = max((picture.height - 2 * _MARGIN) // _ENTRY_HEIGHT, _FEWEST_ROWS)
    columns = max(math.ceil(len(texts) / rows), 1)
    width = _ENTRY_HEIGHT + 2 * _MARGIN + math.ceil(max(map(font().getlength, texts), default=0))
    height = max(picture.height, _ENTRY_HEIGHT * min(len(texts), rows) + 2 * _MARGIN)
    canvas = Image.new("RGB", (picture.width + columns * width, height), "white")
    canvas.paste(picture)
    draw = ImageDraw.Draw(canvas)
    for number, ((colour, _), text) in enumerate(zip(entries, texts, strict=False)):
        column, row = divmod(number, rows)
        left, top = picture.width + _MARGIN + column * width, _MARGIN + row * _ENTRY_HEIGHT
        draw.rectangle((left, top, left + FONT_SIZE, top + FONT_SIZE), colour, "#444444")
        draw.text((left + _ENTRY_HEIGHT, top - 1), text, "black", font())
    return canvas


def caption(lines: Sequence[str], width: int, most_rows: int = _MOST_LINES) -> Image.Image:
    """Lines of text, wrapped to a width."""
    characters = max(2 * width // FONT_SIZE - 8, FONT_SIZE)
    rows = [row for line in lines for row in wrap(line, characters, subsequent_indent="    ")]
    if len(rows) > most_rows:
        rows[most_rows - 1 :] = ["..."]
    canvas = Image.new("RGB", (width, _LINE_HEIGHT * len(rows) + 2 * _MARGIN), "white")
    draw = ImageDraw.Draw(canvas)
    for number, row in enumerate(rows):
        draw.text((_MARGIN, _MARGIN + number * _LINE_HEIGHT), row, "black", font())
    return canvas


def stacked(pictures: Sequence[Image.Image]) -> Image.Image:
    """One below another."""
    size = (max(each.width for each in pictures), sum(each.height for each in pictures))
    canvas, top = Image.new("RGB", size, "white"), 0
    for picture in pictures:
        canvas.paste(picture, (0, top))
        top += picture.height
    return canvas
