"""Laying polygons on an image: from their own coordinates to its pixels."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rasterio import Affine
from rasterio.features import rasterize

from csp_iu.arrays import Floats, Ints
from csp_iu.errors import ElsewhereError, InputError
from csp_iu.geodesy import Georeference, reproject
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.io.pixels.maps import rasterio_session
from csp_iu.io.tables import ID_HEADERS
from csp_iu.io.vectors.attributes import Attributes, PolygonTable
from csp_iu.io.vectors.layers import WGS_84, Feature, Layer, Polygon, read_layer
from csp_iu.io.vectors.originals import Originals

_QUPATH_FIELDS = {"objecttype", "object_type", "islocked"}

_log = logging.getLogger(__name__)


class _Reading(NamedTuple):
    """What the coordinates may mean: the points (n, 2) on the image, and what to tell the user."""

    points: Floats
    crs: str | None = None  # the one that they are then in
    notice: str | None = None
    in_pixels: bool = False


def placed(layer: Layer, grid: OnGrid, path: Path) -> tuple[list[Feature], Originals]:
    """The features in columns and rows, by the first reading that puts one on the image.

    With them come the originals of all but those that lie elsewhere.
    """
    rings = [ring for each in layer.features for polygon in each.polygons for ring in polygon]
    if not rings:
        return layer.features, Originals.of(layer, layer.crs, range(len(layer.features)))
    ends = np.cumsum([len(ring) for ring in rings])
    for reading in _readings(np.concatenate(rings), layer, grid.georeference):
        if not np.isfinite(reading.points).all():
            continue
        moved = iter(np.split(reading.points, ends))
        features = [
            each._replace(polygons=[[next(moved) for _ in polygon] for polygon in each.polygons])
            for each in layer.features
        ]
        # Degrees that are taken for pixels may fall on the image, but only as specks.
        least = 1 if reading.in_pixels else 0
        if any(meets(each, grid.shape) and area(each) >= least for each in features):
            if reading.notice:
                _log.warning("%s: %s.", path, reading.notice)
            is_near = [not each.polygons or meets(each, grid.shape) for each in features]
            return features, Originals.of(layer, reading.crs, np.flatnonzero(is_near).tolist())
    if grid.georeference is None:
        hint = "if they are in map coordinates, give a georeferenced image"
    else:
        hint = f"is their CRS {layer.crs or WGS_84}?"
    raise ElsewhereError(f"no polygon covers a pixel of the image; {hint}")


def outline_points(feature: Feature) -> Floats:
    return np.concatenate([polygon[0] for polygon in feature.polygons])


def meets(feature: Feature, shape: tuple[int, ...]) -> bool:
    """Whether a placed feature's bounding box overlaps the image."""
    if not feature.polygons:
        return False
    points = outline_points(feature)
    return bool((points.max(axis=0) > 0).all() and (points.min(axis=0) < shape[::-1]).all())


def area(feature: Feature) -> float:
    # Equal polygons should stay equal, whatever rounding their placing brought.
    return round(sum(map(_polygon_area, feature.polygons)), 6)


def _polygon_area(polygon: Polygon) -> float:
    offsets = (ring - ring[0] for ring in polygon)
    outline, *holes = (
        abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 for x, y in map(np.transpose, offsets)
    )
    return float(outline - sum(holes))


def _readings(points: Floats, layer: Layer, place: Georeference | None) -> Iterator[_Reading]:
    """What the coordinates may mean, the likeliest first."""
    if place is None:
        if layer.crs is not None:
            raise InputError(
                "polygons with a CRS need a georeferenced image to lie on; give a GeoTIFF, or "
                "save them with no CRS if they are in pixels"
            )
        if points[:, 1].mean() < 0:
            notice = "its y is negative, so it is taken as QGIS draws on a plain image"
            yield _Reading(points * (1, -1), notice=notice, in_pixels=True)
        else:
            yield _Reading(points, in_pixels=True)
    elif layer.crs is not None and place.crs is not None:
        if not np.isfinite(moved := on_image(points, layer.crs, place)).all():
            raise InputError(
                f"these coordinates cannot be taken from {layer.crs} to the image's CRS; correct "
                "the file's CRS, or clip it to the image"
            )
        yield _Reading(moved, layer.crs)
    elif any(_QUPATH_FIELDS & feature.fields.keys() for feature in layer.features):
        yield _Reading(points, in_pixels=True)
    else:
        if layer.is_geojson and place.crs is not None:
            yield _Reading(on_image(points, WGS_84, place), WGS_84)
        notice = "without both CRSs, its coordinates are taken as the image's"
        yield _Reading(on_image(points, place.crs, place), layer.crs or place.crs, notice)
        if layer.crs is None:
            notice = "it misses the image as a map, so its coordinates are taken as pixels"
            yield _Reading(points, notice=notice, in_pixels=True)


def on_image(points: Floats, crs: str | None, place: Georeference) -> Floats:
    """Points (n, 2) in some CRS, as columns and rows."""
    if crs and place.crs and crs != place.crs:
        points = reproject(points.T, crs, place.crs).T
    a, b, c, d, e, f = place.transform
    return np.asarray(np.linalg.solve([[a, b], [d, e]], (points - (c, f)).T).T)


def burn_polygons(path: Path, grid: OnGrid) -> tuple[Ints, PolygonTable]:
    """The feature at each pixel's centre (H, W) or -1, and a row for each feature.

    Where features overlap, the smallest has the pixel, and of equal ones the last.
    """
    layer = read_layer(path)
    ids = _feature_ids(layer.features, path)
    for name, feature in zip(ids, layer.features, strict=True):
        if feature.other and not feature.polygons:
            raise InputError(f"feature {name} is a {feature.other}, not a polygon")
    features, originals = placed(layer, grid, path)
    near = [index for index, each in enumerate(features) if meets(each, grid.shape)]
    near.sort(key=lambda index: -area(features[index]))
    owners = np.full(grid.shape, -1, np.int32)
    with rasterio_session():
        burn({index: features[index] for index in near}, owners)
    if owners.max() < 0:
        raise InputError("no polygon covers a pixel of the image")
    empty = [index for index, each in enumerate(features) if not each.polygons]
    if len(lost := np.setdiff1d(near + empty, owners)):
        message = "%s: %d polygon(s) get no pixel, and so no label; the first is %s."
        _log.warning(message, path, len(lost), ids[lost[0]])
    attributes = Attributes.from_rows([feature.attributes for feature in features])
    return owners, PolygonTable(ids, attributes, lost.astype(np.int64), originals)


def burn(features: Mapping[int, Feature], canvas: Ints, left: int = 0, top: int = 0) -> None:
    """Write each placed feature's key on the pixels whose centres it holds, in a rasterio session.

    `left` and `top` say where the canvas lies in the image.
    """
    shapes = [
        # rasterio passes over a triangle that is not closed.
        ({"type": "Polygon", "coordinates": [[*r.tolist(), r[0].tolist()] for r in rings]}, key)
        for key, feature in features.items()
        for rings in feature.polygons
    ]
    if shapes:
        rasterize(shapes, out=canvas, transform=Affine.translation(left, top))


def _feature_ids(features: Sequence[Feature], path: Path) -> NDArray[Any]:
    """The first id field that tells all features apart, or else the file's own numbers."""
    for name in ID_HEADERS:
        values = (feature.fields.get(name) for feature in features)
        given = [each for each in values if each not in (None, "") and each == each]
        if given and len(set(given)) == len(features):
            are_whole = all(isinstance(each, int | float) and each % 1 == 0 for each in given)
            return np.array(given, np.int64 if are_whole else str)
        if given:
            _log.warning("%s: `%s` has gaps or repeats, so it is not used as the id.", path, name)
    return np.array([feature.number for feature in features], np.int64)
