"""Plain arrays: in memory, in NumPy's files, or as a matrix in text."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from csp_iu.errors import InputError
from csp_iu.io.pixels.stored import Stored, check_size

_MOST_BANDS_FIRST = 16  # No picture is this few rows high, and has more bands than that.
_OF_VOLUMES = (
    "; a volume is taken only as an array in memory, and only as an image (with all its bands "
    "on the last axis), as segments or as a mask"
)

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
            f"one pixel, but this has shape {array.shape}{_OF_VOLUMES if array.ndim == 4 else ''}"
        )
    pixels = np.atleast_3d(array)
    is_rgba = pixels.shape[2] == 4 and pixels.dtype == np.uint8
    stored = Stored(pixels, has_alpha=is_rgba, bare=True)
    if not np.ma.isMaskedArray(source):
        return stored
    masked = np.ma.getmaskarray(source).reshape(pixels.shape)
    lacking = masked.any(axis=0 if _has_bands_first(stored) else 2)
    return replace(stored, gaps=np.where(lacking, np.uint16(max(pixels.shape[::2])), np.uint16(0)))


def as_volume(source: Any, could_be_picture: Callable[[NDArray[Any]], bool]) -> Stored | None:
    """An array in memory that has three spatial axes, or None for any other source.

    (D, H, W, B) is a volume. `could_be_picture` decides for an array of three axes. A first axis
    of size 1 marks a batch of one image, so no volume may be one voxel thick.
    """
    if not isinstance(source, np.ndarray) or source.dtype.kind not in "buif" or not source.size:
        return None
    if source.ndim not in (3, 4):
        return None
    if len(source) == 1 and (source.ndim == 4 or source.shape[1] > 1):
        return None
    array = np.asarray(source)
    if array.ndim == 3 and (array.shape[2] == 1 or could_be_picture(array)):
        return None
    if 1 in array.shape[:3]:
        raise InputError(
            f"this array of shape {array.shape} would be a volume one voxel thick, and a volume "
            "needs two along each axis; drop an axis of size 1 to make it an image"
        )
    if array.ndim == 3:
        if array.min() >= 0 and any((array.sum(axis) == 1).all() for axis in (0, 2)):
            raise InputError(
                f"this array of shape {array.shape} adds up to 1 along an axis, as scores or a "
                "one-hot mask do; take its argmax or, if it is a volume, add a last axis of size 1"
            )
        array = array[..., None]
    if not np.ma.is_masked(source):
        return Stored(array)
    return Stored(array, gaps=np.ma.getmaskarray(source).reshape(array.shape).sum(axis=-1))


def with_bands_last(stored: Stored) -> Stored:
    """A plain array as (H, W, B), if it is plainly (B, H, W) as PyTorch and rasterio have it."""
    if not _has_bands_first(stored):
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


def read_npy(path: Path) -> Stored:
    """The pixels stay on disk, read-only. Mapping checks the header against the file's size."""
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    check_size(array.shape, array.itemsize)
    return from_array(array)


def read_npz(path: Path) -> Stored:
    with np.load(path, allow_pickle=False) as archive:
        if len(archive) != 1:
            raise InputError(f"expected one array, but found {', '.join(archive) or 'none'}")
        with archive.zip.open(archive.zip.namelist()[0]) as member:
            is_first_version = npy.read_magic(member) == (1, 0)
            read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            shape, _, dtype = read(member)
        check_size(shape, dtype.itemsize)
        return from_array(archive[archive.files[0]])


def read_matrix(path: Path) -> Stored:
    """A line of numbers for each row of pixels."""
    from csp_iu.io.tables import number_column, read_cells

    numbers = [number_column(cells, "a pixel") for _, cells in read_cells(path).items()]
    matrix = np.column_stack(numbers)
    is_whole = (np.abs(matrix) < 2**53).all() and (matrix == np.rint(matrix)).all()
    return from_array(matrix.astype(np.int64) if is_whole else matrix)


def _has_bands_first(stored: Stored) -> bool:
    if not stored.bare:
        return False
    first, middle, last = stored.pixels.shape
    is_single = first == 1 and middle > 1 and last not in (1, 3, 4)
    return is_single or first <= _MOST_BANDS_FIRST < min(middle, last)
