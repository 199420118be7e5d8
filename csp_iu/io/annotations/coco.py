"""COCO's annotations of many images. Each image is checked only when it is drawn."""

import logging
from collections import Counter, defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pydantic import AliasChoices, AliasPath, BaseModel, Field

from csp_iu.arrays import Floats
from csp_iu.errors import InputError
from csp_iu.io.annotations.shapes import (
    Drawing,
    Patch,
    Shape,
    Size,
    as_id,
    box_corners,
    image_size,
    named_image,
    polygon_pixels,
    run_pixels,
    smallest_on_top,
)
from csp_iu.io.json_files import Coordinate, Side, validated
from csp_iu.io.pixels.alignment import OnGrid

_log = logging.getLogger(__name__)


class _Contents(BaseModel):
    images: list[Any]
    categories: list[Any]
    annotations: list[Any]


class _Image(BaseModel):
    id: int | str
    file_name: str | None = None
    height: Side = None
    width: Side = None


class _RunLengths(BaseModel):
    size: tuple[int, int]
    counts: list[int] | str


class _Annotation(BaseModel):
    category_id: int | str
    segmentation: list[list[Coordinate]] | list[Coordinate] | _RunLengths | None = None
    bbox: list[Coordinate] | None = None
    rotation: Coordinate | None = Field(
        None, validation_alias=AliasChoices(AliasPath("attributes", "rotation"), "rotation")
    )
    angle: Any = Field(
        None, validation_alias=AliasChoices(AliasPath("attributes", "angle"), "angle", "theta")
    )


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and "images" in document and "annotations" in document


class Coco:
    """An index of a COCO file. `images` holds its entries by `file_name`, as a relative path."""

    def __init__(self, document: dict[str, Any], file: Path) -> None:
        contents = validated(_Contents, document, "this COCO file")
        if not contents.images:
            raise InputError("this COCO file lists no image")
        self._file = file
        self.images: dict[str, list[Any]] = {}
        for number, image in enumerate(contents.images, 1):
            name = _relative(_text(image, "file_name")) or f"image-{number}"
            if image not in (namesakes := self.images.setdefault(name, [])):
                namesakes.append(image)
        self._uses = Counter(_text(each, "id") for same in self.images.values() for each in same)
        self._categories = defaultdict(set)
        for category in contents.categories:
            if name := _text(category, "name"):
                self._categories[_text(category, "id")].add(name)
        self._annotations = defaultdict(list)
        for annotation in contents.annotations:
            self._annotations[_text(annotation, "image_id")].append(annotation)
        if orphans := [key for key in self._annotations if key not in self._uses]:
            count = sum(len(self._annotations[key]) for key in orphans)
            message = "%s: passed over %d annotation(s) whose `image_id`, such as %s, no image has."
            _log.warning(message, file, count, orphans[0] or "null")

    def image_file(self, name: str) -> Path | None:
        return named_image(self._file, _text(self.images[name][0], "file_name"))

    def drawing(self, name: str, grid: OnGrid | None) -> Drawing:
        image = validated(_Image, self.images[name][0], "this image's entry")
        if len(self.images[name]) > 1 or self._uses[str(image.id)] > 1:
            raise InputError("another image here has the same `id` or `file_name`")
        size = image_size(image.height, image.width, grid, self.image_file(name))
        entries = enumerate(self._annotations[str(image.id)], 1)
        shapes = smallest_on_top(self._shape(*each, size) for each in entries)
        return Drawing(size, shapes, "annotation")

    def _shape(self, number: int, entry: dict[str, Any], size: Size) -> Shape:
        if "segments_info" in entry:
            raise InputError("panoptic COCO is not read; give instances, or label images")
        shape_id = as_id(entry.get("id"), number)
        what = f"annotation {shape_id}"
        annotation = validated(_Annotation, entry, what)
        if len(names := self._categories[str(annotation.category_id)]) != 1:
            owners = "several categories have" if names else "no category with a name has"
            raise InputError(
                f"{what} has the `category_id` {annotation.category_id}, which {owners}"
            )
        try:
            return Shape(min(names), shape_id, _pixels(annotation, size))
        except InputError as error:
            raise InputError(f"in {what}: {error.problem}") from None


def _text(entry: Any, key: str) -> str:
    """A member of an entry that may be damaged. The ids 1, 1.0 and "1" are the same."""
    value = entry.get(key) if isinstance(entry, dict) else None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)


def _relative(file_name: str) -> str:
    path = PureWindowsPath(file_name)  # It parts names at either kind of slash.
    return "/".join(part for part in path.parts if part not in (path.anchor, ".."))


def _pixels(annotation: _Annotation, size: Size) -> Patch:
    segmentation = annotation.segmentation
    if isinstance(segmentation, _RunLengths):
        if segmentation.size != size:
            raise InputError(f"its `size` is {segmentation.size}, but its image's is {size}")
        return run_pixels(segmentation.counts, size)
    rings: list[Any] = segmentation or []
    if rings and not isinstance(rings[0], list):
        rings = [rings]
    if not any(rings):
        return polygon_pixels([_box(annotation)], size)
    if any(len(ring) % 2 for ring in rings):
        raise InputError("a polygon must be x, y, x, y, ..., but one has an odd count of numbers")
    return polygon_pixels([np.reshape(ring, (-1, 2)) for ring in rings], size)


def _box(annotation: _Annotation) -> Floats:
    box = np.array(annotation.bbox or [])
    if len(box) == 8:
        return box.reshape(4, 2)
    if len(box) == 5 or (annotation.angle and annotation.rotation is None):
        raise InputError(
            "programs differ on what a box's angle means; give its corners as `segmentation`, or "
            "left, top, width and height with `attributes.rotation` in degrees clockwise"
        )
    if len(box) != 4:
        raise InputError("it has no `segmentation`, and no `bbox` of four numbers")
    return box_corners(box[:2] + box[2:] / 2, box[2:], annotation.rotation or 0)
