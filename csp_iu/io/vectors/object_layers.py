"""Objects as polygons, in a GeoPackage or a GeoJSON file."""

import warnings
from collections.abc import Mapping
from functools import partial
from io import BytesIO
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.geodesy import Georeference
from csp_iu.io.output import atomic_write, withdraw
from csp_iu.io.paths import holding_file, member_name
from csp_iu.io.pixels.maps import geo_library, rasterio_session
from csp_iu.io.runs.earlier import announce, set_aside
from csp_iu.io.runs.run import current_run
from csp_iu.io.vectors.geopackage import is_geopackage, layer_names, replace_layer, sign

_LAYER = "objects"
_FORMATS: dict[str, dict[str, Any]] = {
    # Older GDAL warns about the newest version of GeoPackage.
    ".gpkg": {
        "driver": "GPKG",
        "dataset_options": {"VERSION": "1.2"},
        "layer_options": {"OVERWRITE": "YES"},
    },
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


def adds_a_layer(path: Path) -> bool:
    """Whether objects would join what is in this file, rather than replace it."""
    return path.suffix.lower() == ".gpkg" and is_geopackage(path)


def protect_layer(path: Path, source: Path) -> None:
    """Refuse to write objects over the layer that `source`, such as `a.gpkg/fields`, stands for."""
    file = holding_file(source)
    if not (file.is_file() and adds_a_layer(path) and path.samefile(file)):
        return
    named = member_name(source)
    layers = layer_names(file) if named is None else {named.lower()}
    if _LAYER in layers:
        problem = f"the layer '{_LAYER}' would replace an input; write it to another file"
        raise InputError(f"{problem}, or name another layer to read, as in {file.name}/LAYER", path)


def write_outlines(
    path: Path, objects: Ints, columns: Mapping[str, NDArray[Any]], place: Georeference | None
) -> None:
    """Write a MultiPolygon and a row for each number in `objects` (H, W) but -1.

    Without a georeference, coordinates are columns and rows. A GeoPackage keeps its other layers.
    """
    require_writable(path, place)
    shapes = geo_library("shapely").to_wkb(_traced(objects, place))
    if path.suffix.lower() == ".geojson":
        # GDAL reports a full disk only in its log, so Python does the writing.
        _write_layer(content := BytesIO(), ".geojson", shapes, columns, place)
        with atomic_write(path) as hidden:
            hidden.write_bytes(content.getbuffer())
        return
    write = partial(_write_signed, shapes=shapes, columns=columns, place=place)
    if is_geopackage(path):
        replace_layer(path, _LAYER, write)
        return
    with atomic_write(path) as hidden, TemporaryDirectory() as scratch:
        write(package := Path(scratch, "new.gpkg"))
        copyfile(package, hidden)
        if current_run() is None and path.is_file() and path.stat().st_size:
            announce(list(set_aside(path.parent, [path.name])))


def withdraw_outlines(path: Path) -> None:
    """Leave no earlier objects to pass for those of a run that has none."""
    if not adds_a_layer(path):
        withdraw(path)
    elif _LAYER in layer_names(path):
        nothing = partial(_write_signed, shapes=np.empty(0, object), columns={}, place=None)
        replace_layer(path, _LAYER, nothing)


def _write_signed(
    package: Path,
    shapes: NDArray[Any],
    columns: Mapping[str, NDArray[Any]],
    place: Georeference | None,
) -> None:
    errors = geo_library("pyogrio.errors")
    try:
        _write_layer(package, ".gpkg", shapes, columns, place)
    except (errors.DataSourceError, errors.DataLayerError) as error:
        raise OSError(f"no layer '{_LAYER}' can be made in it; give another file") from error
    sign(package, _LAYER, len(shapes))


def _write_layer(
    target: Path | BytesIO,
    suffix: str,
    shapes: NDArray[Any],
    columns: Mapping[str, NDArray[Any]],
    place: Georeference | None,
) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        geo_library("pyogrio.raw").write(
            target,
            shapes,
            list(columns.values()),
            list(columns),
            layer=_LAYER,
            geometry_type="MultiPolygon",
            crs=place and place.crs,
            **_FORMATS[suffix],
        )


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
