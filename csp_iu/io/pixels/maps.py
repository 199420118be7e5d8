"""GeoTIFF files, through rasterio from the geo extra."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.errors import InputError, MissingExtraError
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.pixels.windows import CACHE_BYTES, read_by_windows
from csp_iu.scene.raster import Georeference

_GEOCENTRIC = "EPSG:4978"
_AREA_SLACK = 0.02

_log = logging.getLogger(__name__)


def read_geotiff(path: Path) -> Stored:
    with rasterio_session() as rasterio, rasterio.open(path.absolute(), driver="GTiff") as file:
        meanings = [meaning.name for meaning in file.colorinterp]
        flags = [flag.name for flag in file.mask_flag_enums[0]]
        if file.gcps[0]:
            _log.warning("%s: control points are not kept; warp it to a grid to keep them.", path)
        return Stored(
            read_by_windows(file),
            path,
            palette=_palette(file) if meanings[0] == "palette" else None,
            has_alpha=meanings[-1] == "alpha",
            nodata=file.nodata,
            covered=file.read_masks(1) > 0 if flags == ["per_dataset"] else None,
            georeference=_georeference(file),
            descriptions=tuple(file.descriptions) if all(file.descriptions) else None,
        )


def write_geotiff(path: Path, stored: Stored, georeference: Georeference) -> None:
    height, width, count = stored.pixels.shape
    # GDAL reports a full disk only in its log, so Python does the writing.
    with rasterio_session() as rasterio, rasterio.MemoryFile() as memory:
        with memory.open(
            driver="GTiff",
            height=height,
            width=width,
            count=count,
            dtype=stored.pixels.dtype,
            crs=georeference.crs,
            transform=rasterio.Affine(*georeference.transform),
            nodata=stored.nodata,
            compress="deflate",
            bigtiff="if_safer",
            alpha="yes" if stored.has_alpha else "no",
        ) as file:
            if stored.palette is not None:
                file.write_colormap(1, dict(enumerate(map(tuple, stored.palette.tolist()))))
            file.write(np.moveaxis(stored.pixels, -1, 0))
            if stored.covered is not None:
                file.write_mask(stored.covered)
        path.write_bytes(memory.getbuffer())


def reproject(points: Floats, source_crs: str, target_crs: str) -> Floats:
    """Points (2, n) in another CRS, or NaN where they have no place in it."""
    with rasterio_session():
        transform = import_module("rasterio.warp").transform
        try:
            return np.array(transform(source_crs, target_crs, *points))
        except Exception:  # GDAL's errors have no public base class.
            return np.full_like(points, np.nan)


def geo_library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise MissingExtraError("Georeferencing", "geo") from None


@contextmanager
def rasterio_session() -> Iterator[Any]:
    rasterio = geo_library("rasterio")
    # Files beside a GeoTIFF can point GDAL at any other file or address, so it sees none.
    settings = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_TIFF_INTERNAL_MASK": True}
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, **settings), warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        yield rasterio


def _palette(file: Any) -> Any:
    return np.array([colour for _, colour in sorted(file.colormap(1).items())], np.uint8)


def _georeference(file: Any) -> Georeference | None:
    if not file.crs:
        return None if file.transform.is_identity else Georeference(None, file.transform[:6], None)
    if file.transform.is_degenerate:
        raise InputError("this GeoTIFF's pixels have no size; its transform is damaged")
    code = file.crs.to_authority(confidence_threshold=100)
    crs = ":".join(code) if code else file.crs.to_wkt()
    metres_per_unit = _ground_metres(file, crs) if file.crs.is_projected else None
    return Georeference(crs, file.transform[:6], metres_per_unit)


def _ground_metres(file: Any, crs: str) -> float | None:
    """The metres on the ground in a unit of the map, or None if no one figure fits the image.

    Surveyors' projections keep their own metres, so that areas agree with a GIS. Web Mercator's
    would make areas four times too large at 60 degrees of latitude.
    """
    nominal = float(file.crs.linear_units_factor[1])
    columns, rows = np.meshgrid(np.linspace(0, file.width, 3), np.linspace(0, file.height, 3))
    samples = np.reshape(file.transform[:6], (2, 3)) @ [columns.ravel(), rows.ravel(), np.ones(9)]
    steps = np.hstack([samples, *(samples + step[:, None] for step in np.eye(2))])
    try:
        in_space = import_module("rasterio.warp").transform(crs, _GEOCENTRIC, *steps, np.zeros(27))
    except Exception:  # Another planet, or corners that lie off this one.
        return None
    here, east, north = np.split(np.transpose(in_space), 3)
    if not np.isfinite(in_space).all():
        return None
    areas = np.linalg.norm(np.cross(east - here, north - here), axis=1)
    candidates = (nominal, float(np.sqrt(areas.mean())))
    fitting = (each for each in candidates if np.allclose(areas, each**2, _AREA_SLACK, 0))
    return next(fitting, None)
