"""TIFF files, as far as the base install reads and writes them."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from csp_iu.errors import InputError, MissingExtraError
from csp_iu.io.pixels.maps import read_geotiff
from csp_iu.io.pixels.pictures import read_picture
from csp_iu.io.pixels.stored import Stored, check_size

_ORIENTATION, _GDAL_METADATA, _NODATA = 274, 42112, 42113
_GEOREFERENCE_TAGS = (33550, 33922, 34264, 34735)
_PLAIN_COLOURS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_ALPHAS = ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))


def read_tiff(path: Path) -> Stored:
    """Read with the lightest library that loses nothing."""
    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        item_bytes = 1 if page.dtype is None else page.dtype.itemsize
        check_size((page.imagelength, page.imagewidth, page.samplesperpixel), item_bytes)
        check_size((page.tilelength, page.tilewidth, page.samplesperpixel), item_bytes)
        is_georeferenced = any(tag in page.tags for tag in _GEOREFERENCE_TAGS)
        has_rasterio = find_spec("rasterio") is not None
        has_band_names = 'role="description"' in page.tags.valueof(_GDAL_METADATA, "")
        if (is_georeferenced or has_band_names) and has_rasterio:
            return read_geotiff(path)
        if _tifffile_decodes(page):
            stored = _read_series(file)
        elif _pillow_decodes(page) and len(file.series[0]) == 1:
            stored = read_picture(path)
        elif has_rasterio and len(file.series[0]) == 1:
            return read_geotiff(path)
        else:
            raise MissingExtraError(f"{path}: a TIFF with this compression", "geo")
        nodata = page.tags.valueof(_NODATA)
    return replace(
        stored,
        path=path,
        nodata=None if nodata is None else float(nodata),
        georeference_unread=is_georeferenced,
    )


def write_tiff(path: Path, stored: Stored) -> None:
    pixels = stored.pixels
    options: dict[str, Any] = {"photometric": "rgb" if pixels.shape[2] > 2 else "minisblack"}
    # Few programs open a 16-bit TIFF that has a colour table.
    if stored.palette is not None and pixels.dtype == np.uint8:
        options = {"photometric": "palette", "colormap": stored.palette[:, :3].T * np.uint16(257)}
    if stored.has_alpha:
        options["extrasamples"] = ["unassalpha"]
    if stored.nodata is not None:
        options["extratags"] = [(_NODATA, "s", 0, f"{stored.nodata:.17g}", True)]
    samples = pixels[..., 0] if pixels.shape[2] == 1 else pixels
    tifffile.imwrite(path, samples, compression="zlib", metadata=None, **options)


def _tifffile_decodes(page: tifffile.TiffPage) -> bool:
    return (
        page.compression in tifffile.TIFF.DECOMPRESSORS
        and page.predictor in (1, 2)
        and page.bitspersample in (1, 8, 16, 32, 64)
        and (page.photometric in _PLAIN_COLOURS or page.bitspersample == 1)
        and page.tags.valueof(_ORIENTATION, 1) == 1
    )


def _pillow_decodes(page: tifffile.TiffPage) -> bool:
    if page.samplesperpixel == 1:
        return str(page.dtype) in ("bool", "uint8", "uint16", "int16", "int32", "float32")
    is_colour = page.photometric != PHOTOMETRIC.MINISBLACK and page.dtype == np.uint8
    return is_colour and (not page.extrasamples or page.extrasamples in _ALPHAS)


def _read_series(file: tifffile.TiffFile) -> Stored:
    page, series = file.pages.first, file.series[0]
    axes, shape = series.axes, series.shape
    if len(axes) > 3 or set(axes) & set("ZT"):
        raise InputError(f"this is a stack of images, of shape {shape}; give one image")
    check_size(shape, series.dtype.itemsize)
    pixels = np.atleast_3d(series.asarray())
    # Q is an axis with no name: an array was saved as it stood, and its bands are its short end.
    if len(axes) == 3 and axes.endswith("YX") and (axes[0] != "Q" or shape[0] < shape[2]):
        pixels = np.moveaxis(pixels, 0, -1)
    palette = None
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        palette = np.insert(colours, 3, 255, axis=1).astype(np.uint8)
    return Stored(pixels, palette=palette, has_alpha=page.extrasamples in _ALPHAS)
