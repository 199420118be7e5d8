"""Choosing the format: by its first bytes for a file to read, by its suffix for one to write."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from glob import escape
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from csp_iu.errors import InputError
from csp_iu.io.output import atomic_write
from csp_iu.io.paths import holds_annotations, holds_polygons, reading, source_path
from csp_iu.io.pixels.class_names import class_names_file, write_class_names
from csp_iu.io.pixels.maps import map_driver, read_map, write_map
from csp_iu.io.pixels.photos import from_picture, read_netpbm, read_picture, write_png
from csp_iu.io.pixels.plain_arrays import (
    from_array,
    read_matrix,
    read_npy,
    read_npz,
    with_bands_last,
)
from csp_iu.io.pixels.sidecars import TIFF_START, header_of, sidecars
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.volumes.nifti import NIFTI_START, read_nifti
from csp_iu.io.volumes.nrrd import NRRD_START, read_nrrd

PixelSource: TypeAlias = str | PathLike[str] | NDArray[Any] | Image.Image

TIFF_SUFFIXES = (".tif", ".tiff")
ARRAY_SUFFIXES = (".npy", ".npz")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")

_log = logging.getLogger(__name__)


def _read_tiff(path: Path) -> Stored:
    from csp_iu.io.pixels.tiff import read_tiff  # Most runs need not import tifffile.

    return read_tiff(path)


# Whatever starts otherwise is a map or a matrix in text.
_READERS: dict[bytes, Callable[[Path], Stored]] = {
    rb"\x89PNG": partial(read_picture, plugin="Png"),
    rb"\xff\xd8\xff": partial(read_picture, plugin="Jpeg"),
    rb"GIF8[79]a": partial(read_picture, plugin="Gif"),
    rb"RIFF....WEBP": partial(read_picture, plugin="WebP"),
    rb"BM....\0\0\0\0": partial(read_picture, plugin="Bmp"),
    rb"P[14f]\s": partial(read_picture, plugin="Ppm"),
    rb"P[2356]\s": read_netpbm,
    TIFF_START: _read_tiff,
    NIFTI_START: read_nifti,
    NRRD_START: read_nrrd,
}
_ARRAY_READERS = {b"\x93NUMPY": read_npy, b"PK\x03\x04": read_npz}


def read_stored(source: PixelSource) -> Stored:
    """The pixels of a file, an array or an open picture, with their bands last."""
    return finished(read_as_stored(source))


def finished(stored: Stored) -> Stored:
    """What `read_stored` adds to `read_as_stored`."""
    stored = with_bands_last(stored)
    if stored.bare and stored.path is not None:  # The file may change, so it is let go.
        return replace(stored, pixels=np.require(stored.pixels, requirements="W"))
    return stored


def read_as_stored(source: PixelSource) -> Stored:
    """`read_stored`, but a plain array keeps its axes, and one in a `.npy` file stays on disk."""
    path = source_path(source)
    with reading(path):
        if isinstance(source, Image.Image):
            return from_picture(source)
        if path is None:
            return from_array(source)
        array = plain_array(path)
        return replace(_read_file(path) if array is None else from_array(array), path=path)


def plain_array(source: PixelSource) -> NDArray[Any] | None:
    """An array, or the one in a NumPy file. None for any other source."""
    if (path := source_path(source)) is None or not path.is_file():
        return source if isinstance(source, np.ndarray) else None
    header = header_of(path)
    return next(
        (read(path) for key, read in _ARRAY_READERS.items() if header.startswith(key)), None
    )


def write_stored(path: str | PathLike[str], stored: Stored) -> list[Path]:
    """Write a PNG, a TIFF (a GeoTIFF where there is a georeference), a `.npy` file or a volume.

    Returns the files, since a map's class names take one of their own.
    """
    suffix = Path(path).suffix.lower()
    if not Path(path).name.lower().endswith(allowed := writable_suffixes(stored)):
        raise InputError(f"these labels need a file that ends in {' or '.join(allowed)}", path)
    with atomic_write(path) as temporary:
        if (volume := stored.placement) is not None:
            volume.form.write(temporary, stored, volume)
        elif suffix == ".png":
            write_png(temporary, stored)
        elif suffix == ".npy":
            with temporary.open("wb") as file:
                pixels = stored.pixels
                np.save(file, pixels[..., 0] if pixels.shape[2] == 1 else pixels)
        else:
            write_map(temporary, stored)
    if not (stored.is_placed and stored.class_names):
        return [Path(path)]
    with atomic_write(names := class_names_file(Path(path))) as temporary:
        write_class_names(temporary, stored.class_names)
    return [Path(path), names]


def writable_suffixes(stored: Stored) -> tuple[str, ...]:
    """The suffixes of the formats that lose nothing of `stored`, the usual one first."""
    pixels, nodata = stored.pixels, stored.nodata
    if stored.placement is not None:
        return (stored.placement.form.suffix,)
    if stored.is_placed:
        return TIFF_SUFFIXES
    if isinstance(nodata, tuple):
        return (".png",)
    is_grey = pixels.shape[2] == 1 and stored.palette is None
    fits_png = pixels.dtype == np.uint8 or (is_grey and pixels.dtype in (np.uint16, bool))
    # A PNG has no mask, and its one transparent value must be one that it can hold.
    fits_png &= stored.has_data() is None if nodata is None else nodata in range(65536)
    arrays = (".npy",) if stored.bare else ()
    return (".png", *TIFF_SUFFIXES, *arrays) if fits_png else (*TIFF_SUFFIXES, *arrays)


def _read_file(path: Path) -> Stored:
    if holds_annotations(path) or holds_polygons(path):
        raise InputError(
            "expected pixels here; annotations serve only as masks, and polygons only as --segments"
        )
    if path.suffix.lower() == ".hdr":
        path = _described_by(path)
    header = header_of(path)
    for start, read in _READERS.items():
        if re.match(start, header, re.DOTALL):
            return _noting_world_file(read(path), path)
    if (driver := map_driver(path)) is not None:
        return read_map(path, driver)
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_matrix(path)
    raise InputError(
        "not an image, or not in a format that can be read; use PNG, JPEG, TIFF or .npy, "
        "or for a volume NIfTI or NRRD"
    )


def _noting_world_file(stored: Stored, path: Path) -> Stored:
    if stored.georeference is None and (stored.metadata or path.suffix.lower() in (".pgm", ".ppm")):
        for each in sidecars(path):
            if each.suffix.lower().endswith(("w", "wld")):
                _log.warning(
                    "%s cannot be used with this file; save a GeoTIFF to keep its place.", each
                )
    return stored


def _described_by(header: Path) -> Path:
    """The raw file of which this is the ENVI or ESRI header."""
    header.stat()
    others = [each for each in header.parent.glob(f"{escape(header.stem)}*") if each != header]
    candidates = [each for each in others if each.is_file() and header in sidecars(each)]
    raw = set(candidates).difference(*map(sidecars, candidates))
    raw = {each for each in raw if map_driver(each) in ("ENVI", "EHdr")}
    if len(raw) != 1:
        raise InputError("this is only a header; give the file of pixels that it describes")
    return raw.pop()
