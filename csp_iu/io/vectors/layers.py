"""Reading a layer of polygons or points from GeoJSON, a GeoPackage or a Shapefile."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.errors import InputError, unknown
from csp_iu.io.json_files import read_json
from csp_iu.io.paths import holding_file, member_name
from csp_iu.io.pixels.maps import geo_library
from csp_iu.io.tables import folded
from csp_iu.io.vectors.cells import exact_cells

WGS_84 = "EPSG:4326"
HAS_HEIGHTS = 0x80000000  # GDAL's flag on a type in well-known binary

_STARTS = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}
_WKB_TYPES = {1: "Point", 2: "LineString", 3: "Polygon"}
_WKB_COLLECTIONS = range(4, 8)

Polygon = list[Floats]  # Rings (n, 2): the outline, then its holes.
Point = tuple[float, float]
_Part = Polygon | Point | str  # Any other part is given by its type.


class Feature(NamedTuple):
    """`other` is the type of any part that is not a polygon.

    `attributes` are by the file's own names, and `fields` by folded ones, with GeoJSON's `id`.
    """

    number: int
    fields: dict[str, Any]
    polygons: list[Polygon]
    other: str | None
    attributes: dict[str, Any]
    points: tuple[Point, ...] = ()
    binary: bytes | None = None  # the geometry as GDAL read it


class Layer(NamedTuple):
    """`crs` is None if the file states none. GeoJSON should then be in WGS 84, but often is not."""

    features: list[Feature]
    crs: str | None
    is_geojson: bool
    types: Mapping[str, str] = {}  # NumPy's name for the type that each column declares
    key: str = "fid"  # the name of the column that holds the features' numbers

    @property
    def is_of_points(self) -> bool:
        has_polygons = any(each.polygons for each in self.features)
        return not has_polygons and any(each.points for each in self.features)


def read_layer(path: Path, *, with_points: bool = False) -> Layer:
    """A file's layers of points are passed over, unless they are asked for."""
    file = holding_file(path)
    if file.suffix.lower() in _STARTS:
        return _read_with_gdal(file, member_name(path), with_points)
    return geojson_layer(read_json(path))


def is_geojson(document: Any) -> bool:
    """QuPath also saves a bare list of features."""
    if isinstance(document, list):
        return all(isinstance(each, dict) and "geometry" in each for each in document)
    kinds = ("FeatureCollection", "Feature", "Polygon", "MultiPolygon", "GeometryCollection")
    return isinstance(document, dict) and document.get("type") in kinds


def geojson_layer(document: Any) -> Layer:
    """GDAL is not used here, since it follows a link in a file's `crs`."""
    if not is_geojson(document):
        raise InputError("expected GeoJSON with a FeatureCollection of polygons")
    if isinstance(document, list):
        document = {"features": document}
    features, planes = [], set()
    for number, entry in enumerate(document.get("features", [document])):
        try:
            geometry = entry.get("geometry", entry if "type" in entry else None) or {}
            feature = _feature(number, entry.get("properties") or {}, _parts(geometry))
            feature.fields.setdefault("id", entry.get("id"))
            features.append(feature)
            planes.add(tuple(geometry.get("plane", {}).get(axis, 0) for axis in "zt"))
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"the geometry of `features[{number}]` is damaged: {error}") from None
    if len(planes) > 1:
        raise InputError("these shapes lie on several planes of a stack; export one plane")
    return Layer(features, _geojson_crs(document.get("crs")), is_geojson=True)


def _parts(geometry: dict[str, Any]) -> Iterator[_Part]:
    kind = geometry.get("type")
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _parts(member)
    elif kind in ("Polygon", "MultiPolygon"):
        coordinates = geometry["coordinates"]
        for rings in [coordinates] if kind == "Polygon" else coordinates:
            yield [np.array([(float(x), float(y)) for x, y, *_ in ring]) for ring in rings]
    elif kind in ("Point", "MultiPoint"):
        points = [geometry["coordinates"]] if kind == "Point" else geometry["coordinates"]
        yield from ((float(x), float(y)) for x, y, *_ in filter(None, points))
        yield str(kind)
    elif kind not in (None, "Feature"):
        yield str(kind)


def _feature(number: int, attributes: dict[str, Any], parts: Iterable[_Part]) -> Feature:
    """A ring of two points or fewer holds nothing, and is left out."""
    polygons, points, other = [], [], None
    for part in parts:
        if isinstance(part, str):
            other = part
        elif isinstance(part, tuple):
            points.append(part)
        elif not all(np.isfinite(ring).all() for ring in part):
            raise InputError(f"a coordinate of feature {number} is not a finite number")
        elif part and _encloses(part[0]):
            polygons.append([part[0], *filter(_encloses, part[1:])])
    fields = {folded(name): value for name, value in attributes.items()}
    return Feature(number, fields, polygons, other, attributes, tuple(points))


def _encloses(ring: Floats) -> bool:
    return len(set(map(tuple, ring.tolist()))) > 2


def _geojson_crs(member: Any) -> str | None:
    """RFC 7946 has no `crs` member, but GIS programs still write one."""
    if member is None:
        return None
    if (name := str(member.get("properties", {}).get("name"))).endswith("CRS84"):
        return WGS_84
    if code := re.search(r"EPSG\b.*?(\d+)$", name, re.IGNORECASE):
        return f"EPSG:{code[1]}"
    raise InputError("its `crs` names no EPSG code; save it in WGS 84, or as a GeoPackage")


def _read_with_gdal(file: Path, name: str | None, with_points: bool) -> Layer:
    # GDAL picks a driver by content, and some drivers open whatever addresses a file names.
    start = _STARTS[file.suffix.lower()]
    with file.open("rb") as stream:
        if stream.read(len(start)) != start:
            raise InputError(f"this is not a {file.suffix} file, whatever its name says")
    pyogrio = geo_library("pyogrio")
    try:
        layers = pyogrio.list_layers(file.absolute())
    except pyogrio.errors.DataSourceError:
        layers = []
    kinds, what = "Polygon|Surface|Unknown", "layer of polygons"
    if with_points:
        kinds, what = f"{kinds}|Point", f"{what} or points"
    names = [each for each, kind in layers if kind and re.search(kinds, kind)]
    if not names:
        raise InputError(f"this file has no {what} that can be read; export a raster as a GeoTIFF")
    if name is None and len(names) > 1:
        found = f"expected one {what}, but found {', '.join(names)}"
        raise InputError(f"{found}; name one, as in {file / names[0]}")
    if name is not None and name not in names:
        raise InputError(unknown(what, name, names), file)
    return _read_named(file.absolute(), name or names[0])


def _read_named(file: Path, name: str) -> Layer:
    pyogrio = geo_library("pyogrio")
    about, numbers, shapes, columns = pyogrio.raw.read(
        file, layer=name, return_fids=True, datetime_as_string=True
    )
    types = dict(zip(about["fields"].tolist(), about["dtypes"].tolist(), strict=True))
    cells = [
        exact_cells(column, declared, file, name, header)
        for column, (header, declared) in zip(columns, types.items(), strict=True)
    ]
    features = []
    for number, binary, *row in zip(numbers.tolist(), shapes, *cells, strict=True):
        attributes, parts = dict(zip(types, row, strict=True)), _wkb_parts(BytesIO(binary or b""))
        features.append(_feature(number, attributes, parts)._replace(binary=binary))
    # A GeoPackage must name a CRS, and so has stand-ins for none.
    crs = None if "Undefined " in (about["crs"] or "") else about["crs"]
    key = pyogrio.read_info(file, layer=name)["fid_column"] or "fid"
    return Layer(features, crs, is_geojson=False, types=types, key=key)


def _wkb_parts(stream: BytesIO) -> Iterator[_Part]:
    """`_parts` for well-known binary. Shapely would lose a whole feature for one short ring."""
    if not (mark := stream.read(1)):
        return
    order = "<" if mark == b"\1" else ">"

    def integer() -> int:
        return int(struct.unpack(f"{order}I", stream.read(4))[0])

    code = integer()
    kind, axes = code & ~HAS_HEIGHTS, 3 if code & HAS_HEIGHTS else 2

    def points(count: int) -> Floats:
        return np.frombuffer(stream.read(8 * axes * count), f"{order}f8").reshape(-1, axes)[:, :2]

    if kind in _WKB_COLLECTIONS:
        for _ in range(integer()):
            yield from _wkb_parts(stream)
    elif (name := _WKB_TYPES.get(kind, "surface")) == "Polygon":
        yield [points(integer()) for _ in range(integer())]
    elif name == "Point":
        x, y = points(1)[0].tolist()
        yield from ((x, y), name)
    else:
        points(integer())
        yield name
