"""Annotation files as masks: which format a file is in, and which labels its names mean.

A COCO file acts as a folder: `instances.json/photo.jpg` is the mask that it gives that image.
"""

import logging
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from csp_iu.errors import InputError, unknown
from csp_iu.io.annotations.classes import Classes
from csp_iu.io.annotations.coco import Coco, is_coco
from csp_iu.io.annotations.labelme import is_labelme, labelme_drawing
from csp_iu.io.annotations.objects import LabelledShapes
from csp_iu.io.annotations.shapes import (
    NO_PIXELS,
    Drawing,
    Patch,
    Shape,
    Size,
    as_id,
    image_size,
    named_image,
    smallest_on_top,
    window_round,
)
from csp_iu.io.annotations.yolo import yolo_drawing
from csp_iu.io.json_files import read_json
from csp_iu.io.legends import IGNORED
from csp_iu.io.paths import holding_file, member_name, reading
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.io.pixels.maps import rasterio_session
from csp_iu.io.pixels.stored import UPRIGHT
from csp_iu.io.vectors.layers import Feature, Layer, geojson_layer, is_geojson, read_layer
from csp_iu.io.vectors.placing import burn, meets, outline_points, placed
from csp_iu.language.knowledge import KnowledgeBase

_FILES_KEPT = 4

_log = logging.getLogger(__name__)


def annotated_masks(file: Path) -> list[Path]:
    """The masks in a JSON file: one an image for COCO, itself for LabelMe or GeoJSON, or none."""
    content = _read(file)
    if isinstance(content, Coco):
        return [file / name for name in content.images]
    # An empty list is as likely to be any other JSON.
    return [file] if content and (is_labelme(content) or is_geojson(content)) else []


def annotated_image(mask: Path) -> Path | None:
    """The image that a mask in a JSON file names, whether or not it is there."""
    content = _read(file := holding_file(mask))
    if isinstance(content, Coco):
        return content.image_file(_image_name(content, mask, file)) or mask
    if is_labelme(content) and isinstance(name := content.get("imagePath"), str) and name:
        return named_image(file, name) or file / name
    return None


def draw_annotations(
    path: Path, kb: KnowledgeBase, sparse: bool, grid: OnGrid | None
) -> tuple[LabelledShapes, int | None]:
    """One mask's shapes with their labels, and its EXIF orientation."""
    classes = Classes(kb)
    with reading(path):
        drawing = read_drawing(path, kb, grid)
        labels = [classes.label_of(shape.label) for shape in drawing.shapes]
    if lost := [shape for shape in drawing.shapes if not shape.pixels.area]:
        message = "%s: %d shape(s) hold no pixel; the first is %s %s ('%s')."
        _log.warning(message, path, len(lost), drawing.noun, lost[0].id, lost[0].label)
    blank = IGNORED if sparse else classes.background
    return LabelledShapes(drawing, labels, blank, kb), None if drawing.is_upright else UPRIGHT


def read_drawing(path: Path, kb: KnowledgeBase, grid: OnGrid | None) -> Drawing:
    """The shapes of one image, in whichever format."""
    file = holding_file(path)
    if file.suffix.lower() == ".txt":
        return yolo_drawing(file, kb, grid)
    if (layer := annotation_layer(path)) is not None:
        return layer_drawing(layer, path, kb, grid)
    content = _read(file)
    if isinstance(content, Coco):
        return content.drawing(_image_name(content, path, file), grid)
    if is_labelme(content):
        return labelme_drawing(content, file, grid)
    raise InputError(
        "this is neither LabelMe, which has `shapes`, nor COCO, which has `images` and "
        "`annotations`, nor GeoJSON; export the annotations as one of these"
    )


def annotation_layer(path: Path, *, with_points: bool = False) -> Layer | None:
    """The features of a file that holds annotations, unless it is in a format with none."""
    file = holding_file(path)
    if file.suffix.lower() == ".json":
        return geojson_layer(content) if is_geojson(content := _read(file)) else None
    return None if file.suffix.lower() == ".txt" else read_layer(path, with_points=with_points)


def _read(file: Path) -> Any:
    with reading(file):
        status = file.stat()
        return _parsed(file, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(_FILES_KEPT)
def _parsed(file: Path, version: tuple[int, ...]) -> Any:
    """`version` only keeps a file that has changed from being served from the cache."""
    document = read_json(file)
    return Coco(document, file) if is_coco(document) else document


def _image_name(coco: Coco, path: Path, file: Path) -> str:
    if (name := member_name(path)) is None:
        first = next(iter(coco.images))
        if (count := len(coco.images)) > 1:
            raise InputError(f"this holds {count:,} masks; name one, such as {file / first}")
        return first
    if name not in coco.images:
        raise InputError(unknown("image", name, coco.images), file)
    return name


def layer_drawing(layer: Layer, path: Path, kb: KnowledgeBase, grid: OnGrid | None) -> Drawing:
    size = image_size(None, None, grid)
    assert grid is not None
    if layer.is_of_points:
        raise InputError("this holds points, which serve only as the truth; a mask needs polygons")
    shapes = []
    with rasterio_session():
        features, originals = placed(layer, grid, path)
        names = Classes(kb).of_features(features, path)
        for row, (feature, name) in enumerate(zip(features, names, strict=True)):
            # A map's polygons may well reach beyond this image.
            is_elsewhere = grid.georeference and feature.polygons and not meets(feature, size)
            if name and not is_elsewhere:
                shape_id = as_id(feature.fields.get("id"), feature.number)
                shapes.append(Shape(name, shape_id, _pixels(feature, size), row=row))
    return Drawing(size, smallest_on_top(shapes), "feature", originals=originals)


def _pixels(feature: Feature, size: Size) -> Patch:
    if not meets(feature, size):
        return NO_PIXELS
    rows, columns = window_round(outline_points(feature), size)
    canvas = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
    if canvas.size:
        burn({1: feature}, canvas, columns.start, rows.start)
    return Patch((rows, columns), canvas.view(bool))
