"""One file or array that holds every date, read as planes and written back in its own form."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools
from csp_iu.errors import InputError
from csp_iu.io.folders import PICTURE_SUFFIXES
from csp_iu.io.output import atomic_write
from csp_iu.io.paths import holds_annotations, reading, source_path
from csp_iu.io.pixels.formats import PixelSource, plain_array, read_as_stored, write_stored
from csp_iu.io.pixels.maps import are_nodata, read_band_gaps
from csp_iu.io.pixels.plain_arrays import from_array
from csp_iu.io.pixels.stored import Stored

ONE_DATE = (
    "this is one date, and a series needs at least two; give a file with a band for each date, "
    "or a file for each, or leave out --series"
)
A_VOLUME = "this is a volume, and the dates of a series must be flat"

_BANDS_OF_RGBA = 4  # GDAL and tifffile call the fourth of four byte bands alpha, unasked.


@dataclass(frozen=True, eq=False)
class DateStack(ABC):
    """`values` and `missing` are (dates, rows, columns), as stored. `whole` has the remarks."""

    whole: Stored
    values: NDArray[Any]
    missing: Bools | None = None

    suffix = ".tif"

    def plane(self, band: int) -> Stored:
        """One date, as a mask's file would give it."""
        whole, values = self.whole, self.values[band]
        gaps = are_nodata(values, whole.nodata)
        if self.missing is not None:
            gaps |= self.missing[band]
        return Stored(
            values[..., None],
            whole.path,
            whole.palette,
            nodata=whole.nodata,
            gaps=gaps.view(np.uint8) if gaps.any() else None,
            georeference=whole.georeference,
            class_names=whole.class_names,
        )

    @abstractmethod
    def write(self, path: Path, planes: Sequence[Stored]) -> list[Path]:
        """Write these planes in place of its own, and return the files."""


class _ArrayStack(DateStack):
    suffix = ".npy"

    def write(self, path: Path, planes: Sequence[Stored]) -> list[Path]:
        with atomic_write(path) as partial, partial.open("wb") as file:
            np.save(file, stacked(planes))
        return [path]


class _MapStack(DateStack):
    def write(self, path: Path, planes: Sequence[Stored]) -> list[Path]:
        whole, values = self.whole, stacked(planes)
        if whole.has_alpha:
            values = np.concatenate([values, whole.pixels[None, ..., -1]])
        # Left to itself, GDAL would call three or four byte bands colours.
        options = whole.metadata["options"] | {"photometric": "minisblack", "interleave": "band"}
        gaps = None if self.missing is None else np.where(self.missing.all(axis=0), len(values), 0)
        new = replace(
            whole,
            pixels=np.moveaxis(values, 0, -1),
            gaps=gaps,
            metadata={**whole.metadata, "options": options},
            class_names=planes[0].class_names if whole.class_names else (),
        )
        return write_stored(path, new)


@dataclass(frozen=True, eq=False, kw_only=True)
class _PageStack(DateStack):
    """`options` are those of `tifffile.imwrite`."""

    options: dict[str, Any]

    def write(self, path: Path, planes: Sequence[Stored]) -> list[Path]:
        from csp_iu.io.series.pages import write_pages

        with atomic_write(path) as partial:
            write_pages(partial, stacked(planes), self.values.dtype, self.options)
        return [path]


def stacked(planes: Sequence[Stored]) -> NDArray[Any]:
    """(dates, rows, columns), and a last axis if they have colours."""
    values = np.stack([each.pixels for each in planes])
    return values[..., 0] if values.shape[-1] == 1 else values


def read_stack(source: PixelSource) -> DateStack:
    path = source_path(source)
    with reading(path):
        if (array := plain_array(source)) is not None:
            stack: DateStack = _array_stack(array, path)
        elif path is None or holds_annotations(path):
            raise InputError(ONE_DATE)
        elif (stored := read_as_stored(path)).placement is not None:
            raise InputError(A_VOLUME)
        elif stored.channels.shape[-1] == 1 or path.suffix.lower() in PICTURE_SUFFIXES:
            raise InputError(ONE_DATE)
        else:
            stack = _map_stack(stored, path) if stored.metadata else _page_stack(stored, path)
        if len(stack.values) < 2:
            raise InputError(ONE_DATE)
        return stack


def _array_stack(array: NDArray[Any], path: Path | None) -> DateStack:
    array = array[..., 0] if array.ndim == 4 and array.shape[-1] == 1 else array
    if array.ndim == 2:
        raise InputError(ONE_DATE)
    if array.ndim != 3 or not array.size:
        raise InputError(
            f"a series has the shape (dates, rows, columns), but this has {array.shape}; "
            "volumes cannot be dates, and frames in colour go in a list or a file each"
        )
    whole = Stored(from_array(np.ma.getdata(array)[0]).pixels, path)
    missing = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
    return _ArrayStack(whole, np.array(np.ma.getdata(array)), missing)


def _map_stack(stored: Stored, path: Path) -> DateStack:
    """A file may have a mask for all its bands, beside the nodata of each."""
    count = stored.channels.shape[-1]
    is_masked = np.zeros(stored.pixels.shape[:2], np.bool_)
    if stored.gaps is not None and stored.nodata is not None:
        is_masked = stored.gaps == count
        is_masked[is_masked] = ~are_nodata(stored.pixels[is_masked, :count], stored.nodata).all(1)
    if stored.has_alpha and count + 1 != _BANDS_OF_RGBA:
        is_masked |= stored.pixels[..., -1] == 0
    else:
        stored = replace(stored, has_alpha=False)
    values = np.ascontiguousarray(np.moveaxis(stored.channels, -1, 0))
    if stored.gaps is not None and stored.nodata is None:
        gaps = read_band_gaps(path)[: len(values)]
        if (gaps != gaps[0]).any():
            values, stored = _with_one_nodata(values, gaps, stored)
        else:
            is_masked |= gaps[0]
    if not stored.has_alpha:  # The pixels as they were read are let go.
        stored = replace(stored, pixels=np.moveaxis(values, 0, -1))
    missing = np.broadcast_to(is_masked, values.shape) if is_masked.any() else None
    return _MapStack(stored, values, missing)


def _with_one_nodata(
    values: NDArray[Any], gaps: Bools, stored: Stored
) -> tuple[NDArray[Any], Stored]:
    """A VRT may have a nodata value for each band, but a GeoTIFF has only one."""
    spare = np.setdiff1d(values[gaps], values[~gaps])
    nodata = spare[-1].item() if len(spare) else int(values.max()) + 1
    if not len(spare):
        values = values.astype(np.promote_types(values.dtype, np.min_scalar_type(nodata)))
    values[gaps] = nodata
    return values, replace(stored, nodata=nodata)


def _page_stack(stored: Stored, path: Path) -> DateStack:
    from csp_iu.io.series.pages import read_pages  # Most runs need not import tifffile.

    values, names, options = read_pages(path, stored)
    whole = Stored(np.moveaxis(values, 0, -1), path, stored.palette, descriptions=names)
    return _PageStack(whole, values, options=options)
