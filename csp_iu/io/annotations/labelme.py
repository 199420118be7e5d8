"""LabelMe's shapes, drawn on the same pixels as in its own export."""

import math
from base64 import b64decode
from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, Field

from csp_iu import limits
from csp_iu.arrays import Ints
from csp_iu.errors import InputError, unknown
from csp_iu.io.json_files import Coordinate, Side, validated

_LINE_WIDTH = 10
_POINT_RADIUS = 5
_POINTS_NEEDED = {
    "polygon": (3, math.inf),
    "oriented_rectangle": (4, 4),
    "rectangle": (2, 4),  # Some of LabelMe's descendants save all four corners.
    "circle": (2, 2),
    "line": (2, 2),
    "linestrip": (2, math.inf),
    "point": (1, 1),
    "mask": (2, 2),
}


class _Shape(BaseModel):
    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: str | None = None
    mask: str | None = None


class _Document(BaseModel):
    shapes: list[_Shape]
    height: Side = Field(alias="imageHeight")
    width: Side = Field(alias="imageWidth")


def is_labelme(document: dict[str, Any]) -> bool:
    return "shapes" in document


def draw_labelme(document: dict[str, Any], label_of: Callable[[str], int], blank: int) -> Ints:
    """Labels (H, W). A later shape covers an earlier one."""
    content = validated(_Document, document, "this LabelMe file")
    limits.PIXELS.check(content.height * content.width)
    canvas = Image.new("I", (content.width, content.height), blank)
    pen = ImageDraw.Draw(canvas)
    for number, shape in enumerate(content.shapes, 1):
        kind = shape.shape_type or "polygon"
        if kind not in _POINTS_NEEDED:
            raise InputError(unknown("shape type", kind, _POINTS_NEEDED))
        fewest, most = _POINTS_NEEDED[kind]
        if not fewest <= len(shape.points) <= most:
            raise InputError(
                f"shape {number} ('{shape.label}') is a {kind} of {len(shape.points)} point(s); "
                "draw it again or delete it"
            )
        _draw(pen, kind, shape, label_of(shape.label))
    return np.array(canvas, np.int16)


def _draw(pen: ImageDraw.ImageDraw, kind: str, shape: _Shape, label: int) -> None:
    points = shape.points
    x, y = points[0]
    if kind == "rectangle":
        across, down = zip(*points, strict=True)
        pen.rectangle((min(across), min(down), max(across), max(down)), label)
    elif kind in ("circle", "point"):
        radius = math.dist(*points) if kind == "circle" else _POINT_RADIUS
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), label, label)
    elif kind in ("line", "linestrip"):
        pen.line(points, label, _LINE_WIDTH)
    elif kind == "mask":
        with Image.open(BytesIO(b64decode(shape.mask or "")), formats=["PNG"]) as patch:
            pen.bitmap((int(x), int(y)), Image.fromarray(np.array(patch.convert("L")) > 0), label)
    else:
        pen.polygon(points, label, label)
