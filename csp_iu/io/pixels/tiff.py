"""TIFF files that are not maps, through tifffile: scans, microscopy and saved arrays."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.io.pixels.maps import read_map
from csp_iu.io.pixels.photos import upright
from csp_iu.io.pixels.sidecars import has_sidecars
from csp_iu.io.pixels.stored import UPRIGHT, Stored, check_size, full_palette, levels_of
from csp_iu.io.volumes.stacks import Stack

# GeoTIFF's scale, tie points, transformation and keys; GDAL's metadata and nodata; RPCs.
_MAP_TAGS = (33550, 33922, 34264, 34735, 42112, 42113, 50844)
_VOLUME_AXES = re.compile("ZCYX|CZYX|ZYX[CS]")
_ALPHAS = ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
_COLOUR_SPACES = {
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
}

_log = logging.getLogger(__name__)


def read_tiff(path: Path) -> Stored:
    with _opened(path) as file:
        page = file.pages.first
        item_bytes = 1 if page.dtype is None else page.dtype.itemsize
        check_size((page.tilelength, page.tilewidth, page.samplesperpixel), item_bytes)
        is_map = any(tag in page.tags for tag in _MAP_TAGS)
        if is_map or any(series.keyframe.is_mask for series in file.series):
            return read_map(path, "GTiff")
        images = _images(file, path)
        # A sidecar may be only the statistics that a GIS left beside a stack or a photo.
        if has_sidecars(path) and len(images) == 1 and images[0].size == page.size:
            stored = read_map(path, "GTiff")
        else:
            stored = _read_pages(images, file)
            names = _channel_names(file, stored.pixels.shape[-1])
            if stored.placement is not None:
                return replace(stored, descriptions=names)
            stored = replace(_with_colours(stored, page), descriptions=names)
        orientation = page.tags.valueof(ExifTags.Base.Orientation, UPRIGHT)
        return stored if stored.georeference else upright(stored, orientation)


@contextmanager
def _opened(path: Path) -> Iterator[tifffile.TiffFile]:
    """tifffile logs each oddity that it copes with. Only pages that it lost concern the user."""

    def is_shown(record: logging.LogRecord) -> bool:
        if "page offset" in record.getMessage():
            _log.warning("%s ends early; any later pages are lost.", path)
        return False

    tifffile.logger().addFilter(is_shown)
    try:
        with tifffile.TiffFile(path) as file:
            yield file
    finally:
        tifffile.logger().removeFilter(is_shown)


def _images(file: tifffile.TiffFile, path: Path) -> list[tifffile.TiffPageSeries]:
    """The file's series of pages, but for previews and what a scanner saves beside a slide."""
    series = [each for each in file.series if not each.keyframe.is_reduced] or file.series
    images = series[:1] if file.is_svs else series
    levels = [level for level in images[0].levels[1:] if not level.keyframe.is_reduced]
    if unused := len(series) - len(images) + len(levels):
        _log.warning(
            "%s: its %d smaller image(s) are taken for previews, and not used.", path, unused
        )
    return images


def _channel_names(file: tifffile.TiffFile, count: int) -> tuple[str, ...]:
    """What OME or ImageJ calls each channel."""
    names = (file.imagej_metadata or {}).get("Labels") or ()
    if file.ome_metadata:
        channels = ElementTree.fromstring(file.ome_metadata).iterfind(".//{*}Channel")
        names = [channel.get("Name", "") for channel in channels]
    return tuple(names) if len(names) == count and not isinstance(names, str) else ()


def _read_pages(images: list[tifffile.TiffPageSeries], file: tifffile.TiffFile) -> Stored:
    """Slices with channels are a volume. Other pages are bands, which may be one `as_volume`."""
    first = images[0]
    if any(series.shape != first.shape for series in images):
        raise InputError(f"this holds {len(images)} images of different sizes; save each as a file")
    # I is an axis of pages, C of channels, S of samples, and Q one that the file does not name.
    sizes = zip("I" + first.axes, (len(images), *first.shape), strict=True)
    kept = [(axis, size) for axis, size in sizes if size > 1 or axis in "YX"]
    axes, shape = "".join(axis for axis, _ in kept), tuple(size for _, size in kept)
    if len(shape) > 3 and not _VOLUME_AXES.fullmatch(axes):
        raise InputError(f"this is a stack of images, of shape {shape}; save each as a file")
    check_size(shape, first.dtype.itemsize)
    if "Z" in axes:
        limits.VOXELS.check(prod(size for axis, size in kept if axis in "ZYX"))
    arrays = [series.asarray() for series in images]
    pixels = np.atleast_3d((arrays[0] if len(arrays) == 1 else np.stack(arrays)).reshape(shape))
    if len(shape) > 3:
        return Stack.of(np.moveaxis(pixels, axes.replace("S", "C").index("C"), -1), file)()
    # Dates are no slices, and neither are the samples of a pixel.
    may_be_slices = len(shape) == 3 and axes[0] in "ZIQC"
    stack = Stack.of(pixels[..., None], file) if may_be_slices else None
    # An array that was saved as it stood has its bands last, unless its first axis is shortest.
    if axes.startswith("Y") or (axes[0] == "Q" and shape[0] >= min(shape[1:])):
        return Stored(pixels, as_volume=stack)
    return Stored(np.moveaxis(pixels, 0, -1), is_stack=axes[0] not in "CS", as_volume=stack)


def _with_colours(stored: Stored, page: tifffile.TiffPage) -> Stored:
    pixels = stored.pixels
    # Decoding a JPEG has already turned YCbCr to RGB.
    is_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression in (
        COMPRESSION.JPEG,
        COMPRESSION.OJPEG,
    )
    if page.photometric in _COLOUR_SPACES and not is_rgb:
        return Stored(_as_rgb(pixels, _COLOUR_SPACES[PHOTOMETRIC(page.photometric)]))
    stored = replace(stored, has_alpha=page.extrasamples in _ALPHAS)
    if page.colormap is not None and page.photometric == PHOTOMETRIC.PALETTE:
        # Some programs store 8-bit colours in the table's 16 bits.
        colours = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        pixels = pixels.astype(np.uint8) if pixels.dtype == bool else pixels
        return replace(stored, pixels=pixels, palette=full_palette(colours, pixels.dtype))
    if pixels.dtype.kind not in "bu":
        return stored
    white_is_zero = page.photometric == PHOTOMETRIC.MINISWHITE
    return replace(stored, levels=levels_of(page.bitspersample, white_is_zero=white_is_zero))


def _as_rgb(pixels: NDArray[Any], mode: str) -> NDArray[np.uint8]:
    channels = pixels[..., : Image.getmodebands(mode)]
    high_bytes = (channels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)
    picture = Image.frombytes(mode, pixels.shape[1::-1], high_bytes.tobytes())
    return np.asarray(picture.convert("RGB"))
