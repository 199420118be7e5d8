"""Polygons in a GeoPackage, a GeoJSON file or a Shapefile, as segments on an image's grid."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.io.json_files import read_json
from csp_iu.io.pixels.maps import geo_library, rasterio_session, reproject
from csp_iu.io.tables.headers import ID_HEADERS, folded
from csp_iu.scene.raster import Georeference

_STARTS = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}
_POLYGON_TYPES = (3, 6)  # Shapely's Polygon and MultiPolygon.
_WGS_84 = "EPSG:4326"

_log = logging.getLogger(__name__)


class _Layer(NamedTuple):
    shapes: NDArray[Any]
    crs: str | None
    fields: Mapping[str, Sequence[Any]]
    numbers: Sequence[int]


def burn_polygons(
    path: Path, shape: tuple[int, ...], place: Georeference
) -> tuple[Ints, NDArray[Any]]:
    """The feature at each pixel's centre (H, W) or -1, and the features' ids.

    Where features overlap, the smallest has the pixel, and of equal ones the last.
    """
    shapely = geo_library("shapely")
    layer = _read_layer(path) if path.suffix.lower() in _STARTS else _read_geojson(path)
    shapes, ids = layer.shapes, _feature_ids(layer, path)
    present = ~shapely.is_missing(shapes) & ~shapely.is_empty(shapes)
    if (wrong := present & ~np.isin(shapely.get_type_id(shapes), _POLYGON_TYPES)).any():
        first = wrong.argmax()
        raise InputError(f"feature {ids[first]} is a {shapes[first].geom_type}, not a polygon")
    points, owners = shapely.get_coordinates(shapes, return_index=True)
    if len(broken := owners[~np.isfinite(points).all(axis=1)]):
        raise InputError(f"feature {ids[broken[0]]} has a coordinate that is not a finite number")
    if layer.crs is None or place.crs is None:
        _log.warning("%s: without both CRSs, its coordinates are taken as the image's.", path)
    elif layer.crs != place.crs:
        shapes = _moved(shapes, layer.crs, place.crs)
    order = np.argsort(-shapely.area(shapes), kind="stable")
    order = order[shapely.intersects(shapely.envelope(shapes[order]), _box(shape, place))]
    features = np.full(shape, -1, np.int32)
    with rasterio_session() as rasterio:
        if len(order):
            burnt = zip(shapes[order], order.tolist(), strict=True)
            transform = rasterio.Affine(*place.transform)
            geo_library("rasterio.features").rasterize(burnt, out=features, transform=transform)
    if features.max() < 0:
        raise InputError(f"no polygon covers a pixel of the image; is their CRS {layer.crs}?")
    if len(lost := np.setdiff1d(order, features)):
        message = "%s: %d polygon(s) get no pixel, and so no label; the first is %s."
        _log.warning(message, path, len(lost), ids[lost[0]])
    return features, ids


def _moved(shapes: NDArray[Any], source: str, target: str) -> NDArray[Any]:
    def move(points: NDArray[np.float64]) -> NDArray[np.float64]:
        if not np.isfinite(moved := reproject(points.T, source, target)).all():
            raise InputError(
                f"these coordinates cannot be taken from {source} to the image's CRS; correct the "
                "file's CRS, or clip it to the image"
            )
        return moved.T

    return np.asarray(geo_library("shapely").transform(shapes, move))


def _box(shape: tuple[int, ...], place: Georeference) -> Any:
    shapely, (a, b, c, d, e, f) = geo_library("shapely"), place.transform
    pixels = shapely.box(0, 0, shape[1], shape[0])
    return geo_library("shapely.affinity").affine_transform(pixels, (a, b, d, e, c, f))


def _read_layer(path: Path) -> _Layer:
    # GDAL picks a driver by content, and some drivers open whatever addresses a file names.
    start = _STARTS[path.suffix.lower()]
    with path.open("rb") as file:
        if file.read(len(start)) != start:
            raise InputError(f"this is not a {path.suffix} file, whatever its name says")
    pyogrio, path = geo_library("pyogrio"), path.absolute()
    layers = pyogrio.list_layers(path)
    names = [name for name, kind in layers if kind and re.search("Polygon|Unknown", kind)]
    if len(names) != 1:
        found = f"{', '.join(names)}; export one of them" if names else "none"
        raise InputError(f"expected one layer of polygons, but found {found}")
    about, numbers, shapes, columns = pyogrio.raw.read(
        path, layer=names[0], force_2d=True, return_fids=True
    )
    fields = {name: each.tolist() for name, each in zip(about["fields"], columns, strict=True)}
    return _Layer(geo_library("shapely").from_wkb(shapes), about["crs"], fields, numbers)


def _read_geojson(path: Path) -> _Layer:
    """GDAL is not used here, since it follows a link in a file's `crs`."""
    document = read_json(path)
    if document.get("type") not in ("FeatureCollection", "Feature"):
        raise InputError("expected GeoJSON with a FeatureCollection of polygons")
    features = document.get("features", [document])
    shapes = np.empty(len(features), object)
    shapes[:] = [_geometry(each, position) for position, each in enumerate(features)]
    rows = [
        {"id": each.get("id")}
        | {folded(name): value for name, value in (each.get("properties") or {}).items()}
        for each in features
    ]
    fields = {name: [row.get(name) for row in rows] for name in ID_HEADERS}
    return _Layer(shapes, _geojson_crs(document.get("crs")), fields, range(len(features)))


def _geometry(feature: Any, position: int) -> Any:
    as_shape = geo_library("shapely.geometry").shape
    try:
        return as_shape(feature["geometry"]) if feature["geometry"] else None
    except Exception as error:  # Shapely raises all sorts on malformed coordinates.
        raise InputError(f"the geometry of `features[{position}]` is damaged: {error}") from None


def _geojson_crs(member: Any) -> str:
    """RFC 7946 allows only WGS 84, but GIS programs still write the older `crs` member."""
    name = "CRS84" if member is None else str(member.get("properties", {}).get("name"))
    if name.endswith("CRS84"):
        return _WGS_84
    if code := re.search(r"EPSG\b.*?(\d+)$", name, re.IGNORECASE):
        return f"EPSG:{code[1]}"
    raise InputError("its `crs` names no EPSG code; save it in WGS 84, or as a GeoPackage")


def _feature_ids(layer: _Layer, path: Path) -> NDArray[Any]:
    """The first id field that tells all features apart, or else the file's own numbers."""
    fields = {folded(name): values for name, values in layer.fields.items()}
    for name in ID_HEADERS:
        given = [each for each in fields.get(name, ()) if each not in (None, "") and each == each]
        if given and len(set(given)) == len(layer.shapes):
            are_whole = all(isinstance(each, int | float) and each % 1 == 0 for each in given)
            return np.array(given, np.int64 if are_whole else str)
        if given:
            _log.warning("%s: `%s` has gaps or repeats, so it is not used as the id.", path, name)
    return np.array(layer.numbers, np.int64)
