"""Choosing the format: by its first bytes for a file to read, by its suffix for one to write."""

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from PIL import Image

from csp_iu.errors import InputError
from csp_iu.io.output import atomic_write
from csp_iu.io.paths import holds_annotations, holds_polygons, reading, source_path
from csp_iu.io.pixels.maps import write_geotiff
from csp_iu.io.pixels.pictures import from_picture, read_picture, write_png
from csp_iu.io.pixels.stored import Stored, check_size

PixelSource: TypeAlias = str | PathLike[str] | NDArray[Any] | Image.Image

TIFF_SUFFIXES = (".tif", ".tiff")
ARRAY_SUFFIXES = (".npy", ".npz")

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ARRAY_STARTS = (b"\x93NUM", b"PK\3\4")
_WORLD_FILE_SUFFIXES = (".tfw", ".pgw", ".jgw", ".wld")

_log = logging.getLogger(__name__)


def read_stored(source: PixelSource, *, mapped: bool = False) -> Stored:
    """The pixels of a file, an array or an open picture.

    With `mapped`, those of a `.npy` file stay on disk, read-only, for a caller that will copy them.
    """
    path = source_path(source)
    with reading(path):
        if isinstance(source, Image.Image):
            return from_picture(source)
        if path is None:
            return from_array(source)
        stored = _read_file(path, mapped)
    if stored.georeference is None and not stored.georeference_unread:
        _warn_of_world_file(path)
    return stored


def from_array(source: Any, path: Path | None = None) -> Stored:
    try:
        array = np.asarray(source)
    except ValueError:
        raise InputError("the rows of this array differ in length", path) from None
    if array.dtype.kind not in "buif":
        raise InputError(f"expected an array of real numbers, not of {array.dtype}", path)
    if array.ndim == 4 and len(array) == 1:  # A network's batch of one.
        array = array[0]
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(
            "expected a shape of (height, width) or (height, width, channels), with at least "
            f"one pixel, but this has shape {array.shape}",
            path,
        )
    pixels, covered = np.atleast_3d(array), None
    if np.ma.isMaskedArray(source):
        covered = np.asarray(~np.ma.getmaskarray(source).reshape(pixels.shape).any(axis=2))
    is_rgba = pixels.shape[2] == 4 and pixels.dtype == np.uint8
    return Stored(pixels, path, has_alpha=is_rgba, covered=covered, bare=True)


def write_stored(path: str | PathLike[str], stored: Stored) -> None:
    """Write a PNG, a TIFF (a GeoTIFF where there is a georeference) or a `.npy` file."""
    stored.require_georeference()
    suffix = Path(path).suffix.lower()
    if suffix not in (allowed := writable_suffixes(stored)):
        raise InputError(f"these labels need a file that ends in {' or '.join(allowed)}", path)
    with atomic_write(path) as partial:
        if suffix == ".png":
            write_png(partial, stored)
        elif suffix == ".npy":
            with partial.open("wb") as file:
                pixels = stored.pixels
                np.save(file, pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        elif stored.georeference is not None:
            write_geotiff(partial, stored, stored.georeference)
        else:
            from csp_iu.io.pixels.tiff import write_tiff

            write_tiff(partial, stored)


def writable_suffixes(stored: Stored) -> tuple[str, ...]:
    """The suffixes of the formats that lose nothing of `stored`, the usual one first."""
    pixels = stored.pixels
    if stored.georeference is not None:
        return TIFF_SUFFIXES
    if isinstance(stored.nodata, tuple):
        return (".png",)
    is_grey = pixels.shape[2] == 1 and stored.palette is None
    fits_png = pixels.dtype == np.uint8 or (is_grey and pixels.dtype in (np.uint16, bool))
    fits_png &= not isinstance(stored.nodata, float)
    arrays = (".npy",) if stored.bare else ()
    return (".png", *TIFF_SUFFIXES, *arrays) if fits_png else (*TIFF_SUFFIXES, *arrays)


def _read_file(path: Path, mapped: bool) -> Stored:
    if holds_annotations(path) or holds_polygons(path):
        raise InputError(
            "expected pixels here; annotations serve only as masks, and polygons only as --segments"
        )
    with path.open("rb") as file:
        start = file.read(4)
    if start in _TIFF_STARTS:
        from csp_iu.io.pixels.tiff import read_tiff

        return read_tiff(path)
    if start not in _ARRAY_STARTS:
        return read_picture(path)
    # Mapping the file checks its header against its size before any memory is taken.
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if not isinstance(loaded, np.ndarray):
        with loaded as archive:
            if len(archive) != 1:
                raise InputError(f"expected one array, but found {', '.join(archive) or 'none'}")
            with archive.zip.open(archive.zip.namelist()[0]) as member:
                is_first_version = npy.read_magic(member) == (1, 0)
                read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
                shape, _, dtype = read(member)
            check_size(shape, dtype.itemsize)
            loaded = archive[archive.files[0]]
    check_size(loaded.shape, loaded.itemsize)
    stored = from_array(loaded, path)
    return stored if mapped else replace(stored, pixels=np.require(stored.pixels, requirements="W"))


def _warn_of_world_file(path: Path) -> None:
    if any(path.with_suffix(suffix).exists() for suffix in _WORLD_FILE_SUFFIXES):
        _log.warning("%s: world files are not read; use a GeoTIFF to keep its georeference.", path)
