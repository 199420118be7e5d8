"""Plain arrays: in memory, in NumPy's files, or as a matrix in text."""

import logging
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from csp_iu.errors import InputError
from csp_iu.io.pixels.stored import Stored, check_size

_MOST_BANDS_FIRST = 16  # No picture is this few rows high, and has more bands than that.
_NNUNET_ARRAYS = (["probabilities"], ["softmax"])

_log = logging.getLogger(__name__)


def from_array(source: Any) -> Stored:
    try:
        array = np.asarray(source)
    except ValueError:
        raise InputError("the rows of this array differ in length") from None
    if array.dtype.kind not in "buif":
        raise InputError(f"expected an array of real numbers, not of {array.dtype}")
    while array.ndim > 3 and len(array) == 1:  # A network's batch of one.
        array = array[0]
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(
            "expected a shape of (height, width) or (height, width, channels), with at least "
            f"one pixel, but this has shape {array.shape}"
        )
    pixels = np.atleast_3d(array)
    is_rgba = pixels.shape[2] == 4 and pixels.dtype == np.uint8
    stored = Stored(pixels, has_alpha=is_rgba, bare=True)
    if not np.ma.isMaskedArray(source):
        return stored
    masked = np.ma.getmaskarray(source).reshape(pixels.shape)
    lacking = masked.any(axis=0 if has_bands_first(pixels.shape) else 2)
    return replace(stored, gaps=np.where(lacking, np.uint16(max(pixels.shape[::2])), np.uint16(0)))


def with_bands_last(stored: Stored) -> Stored:
    """A plain array as (H, W, B), if it is plainly (B, H, W) as PyTorch and rasterio have it."""
    if not (stored.bare and has_bands_first(stored.pixels.shape)):
        if stored.bare and _MOST_BANDS_FIRST < len(stored.pixels) < min(stored.pixels.shape[1:]):
            name, shape = stored.path or "array", stored.pixels.shape
            _log.warning("%s: the shape %s is read as (height, width, bands).", name, shape)
        return stored
    if len(stored.pixels) > 1:
        shape = stored.pixels.shape
        _log.info(
            "%s: the shape %s is read as (bands, height, width).", stored.path or "array", shape
        )
    return replace(stored, pixels=np.moveaxis(stored.pixels, 0, -1))


def read_npy(path: Path) -> NDArray[Any]:
    """The pixels stay on disk, read-only. Mapping checks the header against the file's size."""
    array: NDArray[Any] = np.load(path, mmap_mode="r", allow_pickle=False)
    check_size(array.shape, array.itemsize)
    return array


def read_npz(path: Path) -> NDArray[Any]:
    with np.load(path, allow_pickle=False) as archive:
        if len(archive) != 1:
            raise InputError(f"expected one array, but found {', '.join(archive) or 'none'}")
        with archive.zip.open(archive.zip.namelist()[0]) as member:
            is_first_version = npy.read_magic(member) == (1, 0)
            read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            shape, _, dtype = read(member)
        check_size(shape, dtype.itemsize)
        return np.asarray(archive[archive.files[0]])


def is_from_nnunet(path: Path) -> bool:
    """Whether this file of one array holds nnU-Net's probabilities, by that array's name."""
    if path.suffix.lower() != ".npz" or not zipfile.is_zipfile(path):
        return False
    with np.load(path, allow_pickle=False) as archive:
        return archive.files in _NNUNET_ARRAYS


def read_matrix(path: Path) -> Stored:
    """A line of numbers for each row of pixels."""
    from csp_iu.io.tables import number_column, read_cells

    numbers = [number_column(cells, "a pixel") for _, cells in read_cells(path).items()]
    matrix = np.column_stack(numbers)
    is_whole = (np.abs(matrix) < 2**53).all() and (matrix == np.rint(matrix)).all()
    return from_array(matrix.astype(np.int64) if is_whole else matrix)


def has_bands_first(shape: tuple[int, ...]) -> bool:
    first, middle, last = shape
    is_single = first == 1 and middle > 1 and last not in (1, 3, 4)
    return is_single or first <= _MOST_BANDS_FIRST < min(middle, last)
