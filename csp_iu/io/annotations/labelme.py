"""The shapes of LabelMe and X-AnyLabeling, on the same pixels as in LabelMe's own export."""

import math
from base64 import b64decode
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from pydantic import BaseModel, ConfigDict, Field

from csp_iu.errors import InputError, unknown
from csp_iu.io.annotations.shapes import (
    NO_PIXELS,
    Drawing,
    Patch,
    Shape,
    as_id,
    image_size,
    named_image,
    window_round,
)
from csp_iu.io.json_files import Coordinate, Side, validated
from csp_iu.io.pixels.alignment import OnGrid

_LINE_WIDTH = 10
_POINT_RADIUS = 5
_POINTS_NEEDED = {
    "polygon": (0, math.inf),
    "oriented_rectangle": (4, 4),
    "rotation": (4, 4),
    "quadrilateral": (4, 4),
    "rectangle": (2, 4),  # X-AnyLabeling saves all four corners.
    "circle": (2, 2),
    "line": (2, 2),
    "linestrip": (2, math.inf),
    "point": (1, 1),
    "mask": (2, 2),
}


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: str | None = None
    mask: str | None = None
    group_id: Any = None


class _Document(BaseModel):
    shapes: list[_Shape]
    height: Side = Field(None, alias="imageHeight")
    width: Side = Field(None, alias="imageWidth")
    name: str | None = Field(None, alias="imagePath")
    picture: str | None = Field(None, alias="imageData")


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def labelme_drawing(document: dict[str, Any], file: Path, grid: OnGrid | None) -> Drawing:
    content = validated(_Document, document, "this LabelMe file")
    height, width = content.height, content.width
    if content.picture and not (height and width):
        with _embedded(content.picture) as picture:
            width, height = ImageOps.exif_transpose(picture).size
    size = image_size(height, width, grid, named_image(file, content.name))
    sheet = Image.new("1", size[::-1])
    shapes = []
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
        group = None if shape.group_id in (None, "") else as_id(shape.group_id, number)
        shapes.append(Shape(shape.label, number, _pixels(sheet, kind, shape), group))
    return Drawing(size, shapes, "shape", is_upright=True)


def _pixels(sheet: Image.Image, kind: str, shape: _Shape) -> Patch:
    """Draw on a blank sheet of the image's size, cut the shape out, and wipe its place."""
    if kind == "polygon" and len(set(shape.points)) <= 2:
        return NO_PIXELS
    reach = _draw(ImageDraw.Draw(sheet), kind, shape)
    rows, columns = window_round(np.array(reach), (sheet.height, sheet.width), _LINE_WIDTH)
    box = (columns.start, rows.start, columns.stop, rows.stop)
    # Unlike `crop`, this has no limit of Pillow's on the number of pixels.
    cut = Image.new("1", (box[2] - box[0], box[3] - box[1]))
    cut.paste(sheet, (-box[0], -box[1]))
    inside = np.array(cut, bool)
    sheet.paste(0, box)
    return Patch((rows, columns), inside) if inside.any() else NO_PIXELS


def _draw(pen: ImageDraw.ImageDraw, kind: str, shape: _Shape) -> list[tuple[float, float]]:
    """Draw a shape, and return points whose bounding box holds it, but for a line's width."""
    points = shape.points
    x, y = points[0]
    if kind == "rectangle":
        across, down = zip(*points, strict=True)
        pen.rectangle((min(across), min(down), max(across), max(down)), 1)
    elif kind in ("circle", "point"):
        radius = math.dist(*points) if kind == "circle" else _POINT_RADIUS
        points = [(x - radius, y - radius), (x + radius, y + radius)]
        pen.ellipse(points, 1, 1)
    elif kind in ("line", "linestrip"):
        pen.line(points, 1, _LINE_WIDTH)
    elif kind == "mask":
        with _embedded(shape.mask or "") as patch:
            pen.bitmap((int(x), int(y)), Image.fromarray(np.array(patch.convert("L")) > 0), 1)
            points = [(x, y), (x + patch.width, y + patch.height)]
    else:
        pen.polygon(points, 1, 1)
    return points


def _embedded(text: str) -> Image.Image:
    return Image.open(BytesIO(b64decode(text)), formats=["PNG", "JPEG", "TIFF", "BMP", "WEBP"])
