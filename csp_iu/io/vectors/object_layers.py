"""Objects as polygons, in a GeoPackage or a GeoJSON file."""

import warnings
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.io.output import atomic_write
from csp_iu.io.pixels.maps import geo_library, rasterio_session
from csp_iu.scene.raster import Georeference

_FORMATS: dict[str, dict[str, Any]] = {
    # Older GDAL warns about the newest version of GeoPackage.
    ".gpkg": {"driver": "GPKG", "dataset_options": {"VERSION": "1.2"}},
    ".geojson": {
        "driver": "GeoJSON",
        "layer_options": {"RFC7946": "YES", "COORDINATE_PRECISION": "9"},
    },
}


def require_format(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"objects need a file that ends in {' or '.join(_FORMATS)}", path)
    for name in ("pyogrio", "rasterio", "shapely"):
        geo_library(name)


def require_writable(path: Path, place: Georeference | None) -> None:
    """Refuse what `write_outlines` would, so that no search is wasted."""
    require_format(path)
    if path.suffix.lower() == ".geojson" and (place is None or place.crs is None):
        raise InputError("GeoJSON is in WGS 84, and this input has no CRS; write a .gpkg", path)


def write_outlines(
    path: Path, objects: Ints, columns: Mapping[str, NDArray[Any]], place: Georeference | None
) -> None:
    """Write a MultiPolygon and a row for each number in `objects` (H, W) but -1.

    Without a georeference, coordinates are columns and rows.
    """
    require_writable(path, place)
    shapes = geo_library("shapely").to_wkb(_traced(objects, place))
    # GDAL reports a full disk only in its log, so Python does the writing.
    content = BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        geo_library("pyogrio.raw").write(
            content,
            shapes,
            list(columns.values()),
            list(columns),
            layer="objects",
            geometry_type="MultiPolygon",
            crs=place and place.crs,
            **_FORMATS[path.suffix.lower()],
        )
    with atomic_write(path) as partial:
        partial.write_bytes(content.getbuffer())


def _traced(objects: Ints, place: Georeference | None) -> NDArray[Any]:
    """Pieces that meet only at a corner are separate parts, which keeps every ring simple."""
    shapely, as_shape = geo_library("shapely"), geo_library("shapely.geometry").shape
    with rasterio_session() as rasterio:
        transform = rasterio.Affine(*place.transform) if place else rasterio.Affine.identity()
        pieces = geo_library("rasterio.features").shapes(
            objects.astype(np.int32, copy=False), objects >= 0, 4, transform
        )
        numbered = [(int(number), as_shape(piece)) for piece, number in pieces]
    if not numbered:
        return np.empty(0, object)
    numbers, parts = zip(*sorted(numbered, key=lambda each: each[0]), strict=True)
    return np.asarray(shapely.multipolygons(parts, indices=numbers))
