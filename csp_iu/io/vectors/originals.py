"""A user's polygons as their file has them, to be written back with further columns."""

import json
import logging
import struct
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.io.pixels.maps import geo_library
from csp_iu.io.tables import folded
from csp_iu.io.vectors.attributes import ATTRIBUTE_PREFIX
from csp_iu.io.vectors.cells import LARGEST_EXACT_FLOAT
from csp_iu.io.vectors.layers import HAS_HEIGHTS, Feature, Layer
from csp_iu.io.vectors.styles import Style
from csp_iu.io.vectors.writing import Columns, NewLayer

_LAYER = "parcels"
# The first outranks `label` in a mask, and the second would pass for that of the new label.
_SPEAK_OF_THE_LABEL = ("classification", "confidence")
_POLYGON, _MULTIPOLYGON = 3, 6  # in well-known binary
_UNKNOWN_ZONE, _UTC, _ZONE_STEP = 0, 100, timedelta(minutes=15)  # GDAL's code for time zones
_TIMES = "datetime64[ms]"

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Originals:
    """Some of a layer's features, and their rising `rows` in it. Its `crs` is as it was read."""

    layer: Layer
    rows: Ints

    @classmethod
    def of(cls, layer: Layer, crs: str | None, rows: Iterable[int]) -> Self:
        kept = sorted(rows)
        features = [layer.features[row] for row in kept]
        return cls(layer._replace(features=features, crs=crs), np.array(kept, np.int64))

    def positions_of(self, rows: Ints) -> Ints:
        """Where rows of the whole layer are among these. -1 stays."""
        return np.where(rows < 0, -1, np.searchsorted(self.rows, rows))

    def with_columns(self, added: Columns, style: Style) -> NewLayer:
        """The added columns keep their names, so that the layer reads back by them."""
        features, cells = self.layer.features, self._cells()
        reserved = [*added, *_SPEAK_OF_THE_LABEL] if "label" in added else list(added)
        names = _free_names(cells, reserved)
        if renamed := [f"{old} as {new}" for old, new in names.items() if old != new]:
            _log.info("The polygons go out with their column %s.", ", ".join(renamed))
        columns, zones = {}, {}
        for header, name in names.items():
            kind = self.layer.types.get(header) or _fitting_type(cells[header])
            if kind == _TIMES:
                columns[name], zones[name] = _times(cells[header])
            else:
                columns[name] = _column(cells[header], kind)
        columns |= added
        key, geometry = _free_names([self.layer.key, "geom"], columns, "own_").values()
        columns[key] = np.array([each.number for each in features], np.int64)
        shapes = np.fromiter(map(_well_known_binary, features), object)
        options = {"FID": key, "GEOMETRY_NAME": geometry}
        return NewLayer(
            _LAYER, shapes, columns, self.layer.crs, style, _common_type(shapes), options, zones
        )

    def _cells(self) -> dict[str, list[Any]]:
        """By header. GeoJSON may have its ids outside the properties."""
        features = self.layer.features
        headers = dict.fromkeys(header for each in features for header in each.attributes)
        cells = {header: [each.attributes.get(header) for each in features] for header in headers}
        ids = [each.fields.get("id") for each in features]
        if any(each is not None for each in ids) and "id" not in map(folded, headers):
            return {"id": ids, **cells}
        return cells


def _free_names(
    headers: Collection[str], reserved: Iterable[str], prefix: str = ATTRIBUTE_PREFIX
) -> dict[str, str]:
    """A name for each header that differs from all others. A GeoPackage ignores letter case."""
    taken, own = {*map(str.lower, reserved), ""}, set(map(str.lower, headers))
    names = {}
    for header in headers:
        name = _storable(header)
        while name.lower() in taken or (name != header and name.lower() in own):
            name = prefix + name
        taken.add(name.lower())
        names[header] = name
    return names


def _fitting_type(cells: Sequence[Any]) -> str:
    """GeoJSON declares no types. Text holds whatever no type of number can."""
    kinds = {type(cell) for cell in cells if cell is not None}
    largest = max((abs(cell) for cell in cells if type(cell) is int), default=0)
    if kinds == {bool}:
        return "bool"
    if kinds == {int} and largest <= np.iinfo(np.int64).max:
        return "int64"
    if kinds and kinds <= {int, float} and largest <= LARGEST_EXACT_FLOAT:
        return "float64"
    return "object"


def _column(cells: Sequence[Any], kind: str) -> NDArray[Any]:
    if kind == "object":
        return np.fromiter(map(_as_text, cells), object)
    filled = np.array([0 if cell is None else cell for cell in cells], object).astype(kind)
    return np.ma.masked_array(filled, [cell is None for cell in cells])


def _as_text(cell: Any) -> str | None:
    if cell is None:
        return None
    if isinstance(cell, bytes):
        return cell.hex()
    return _storable(
        cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False, default=str)
    )


def _storable(text: str) -> str:
    """JSON may hold half of a character, or a NUL, at which GDAL would stop. They stay escapes."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\u0000")


def _times(cells: Sequence[str | None]) -> tuple[NDArray[Any], Ints]:
    """Local times, and their zones."""
    times = [datetime.fromisoformat(cell) if cell else None for cell in cells]
    offsets = (time.utcoffset() if time else None for time in times)
    zones = [_UNKNOWN_ZONE if each is None else _UTC + each // _ZONE_STEP for each in offsets]
    local = [time and time.replace(tzinfo=None) for time in times]
    return np.array(local, _TIMES), np.array(zones)


def _well_known_binary(feature: Feature) -> bytes | None:
    if feature.binary is not None or not feature.polygons:
        return feature.binary
    shapely = geo_library("shapely")
    parts = [shapely.Polygon(outline, holes) for outline, *holes in feature.polygons]
    return bytes((parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)).wkb)


def _common_type(shapes: NDArray[Any]) -> str:
    """A layer of both polygons and multipolygons is one of multipolygons."""
    codes = {
        struct.unpack_from("<I" if shape[0] else ">I", shape, 1)[0] for shape in shapes if shape
    }
    kinds = {code & ~HAS_HEIGHTS for code in codes}
    with_heights = {bool(code & HAS_HEIGHTS) for code in codes}
    if not kinds <= {_POLYGON, _MULTIPOLYGON} or len(with_heights) > 1:
        return "Unknown"
    name = "Polygon" if kinds == {_POLYGON} else "MultiPolygon"
    return f"{name} Z" if any(with_heights) else name
