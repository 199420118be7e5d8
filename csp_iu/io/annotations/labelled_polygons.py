"""Polygons that carry their labels, as QuPath and QGIS save them."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from csp_iu.errors import InputError
from csp_iu.io.annotations.shapes import (
    NO_PIXELS,
    Drawing,
    Patch,
    Shape,
    Size,
    image_size,
    smallest_on_top,
    window_round,
)
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.io.pixels.maps import rasterio_session
from csp_iu.io.vectors.layers import Feature, Layer
from csp_iu.io.vectors.placing import burn, meets, outline_points, placed

_LABEL_FIELDS = ("classification", "label", "class", "class_name", "classname", "category", "name")

_log = logging.getLogger(__name__)


def layer_drawing(layer: Layer, path: Path, grid: OnGrid | None) -> Drawing:
    size = image_size(None, None, grid)
    assert grid is not None
    shapes = []
    with rasterio_session():
        for feature, name in zip(placed(layer, grid, path), _names(layer, path), strict=True):
            # A map's polygons may well reach beyond this image.
            is_elsewhere = grid.georeference and feature.polygons and not meets(feature, size)
            if name and not is_elsewhere:
                shapes.append(Shape(name, f"feature {feature.number}", _pixels(feature, size)))
    return Drawing(size, smallest_on_top(shapes))


def _names(layer: Layer, path: Path) -> list[str]:
    """Each feature's label, from the first field that any has filled in."""
    for field in _LABEL_FIELDS:
        names = [_name(feature.fields.get(field)) for feature in layer.features]
        if any(names):
            if unnamed := names.count(""):
                first = layer.features[names.index("")].number
                message = "%s: passed over %d feature(s) with no `%s`; the first is feature %d."
                _log.warning(message, path, unnamed, field, first)
            return names
    if layer.features:
        raise InputError(f"no feature has a label; give it in one of {', '.join(_LABEL_FIELDS)}")
    return []


def _name(value: Any) -> str:
    """QuPath's derived class "Tumor: Positive" becomes "Tumor Positive"."""
    if isinstance(value, dict):
        value = value.get("name") or " ".join(value.get("names", ()))
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).replace(": ", " ")


def _pixels(feature: Feature, size: Size) -> Patch:
    if not meets(feature, size):
        return NO_PIXELS
    rows, columns = window_round(outline_points(feature), size)
    canvas = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
    if canvas.size:
        burn({1: feature}, canvas, columns.start, rows.start)
    return Patch((rows, columns), canvas.view(bool))
