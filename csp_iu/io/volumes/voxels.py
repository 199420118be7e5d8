"""Moving voxels between a file and an array, a slab at a time and in the narrowest type."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.placement import Placement
from csp_iu.scene.windows import strips

_SLAB_VOXELS = 2**21  # Few enough to stay in the processor's cache while their axes are turned.
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_QUICK_LEVEL = 3  # The last that zlib compresses at its highest speed.
_NARROW_TYPES = tuple(map(np.dtype, (np.uint8, np.int16, np.uint16)))
_FLOAT_SLACK = 1e-4  # What a slope in single precision may add to a label's value.


def check_volume(sizes: Sequence[int], channels: int, item_bytes: int) -> None:
    """Refuse a volume from what its header says."""
    sizes = list(map(int, sizes))
    if min(*sizes, channels) < 1:
        raise InputError(f"its header gives it no voxels, with the sizes {(*sizes, channels)}")
    limits.VOXELS.check(prod(sizes))
    limits.CHANNELS.check(channels)
    limits.PIXEL_BYTES.check(prod(sizes) * channels * item_bytes)
    if 1 in sizes:
        raise InputError(
            f"this is one voxel thick, at {'x'.join(map(str, sizes))}, and a volume needs two "
            "along each axis; save the slice as a PNG, a TIFF or a .npy file"
        )


def slabs(shape: Sequence[int]) -> list[slice]:
    """Ranges along the first axis that tile a volume, each small enough to work on at once."""
    return strips(shape, _SLAB_VOXELS)


def slabs_of(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    return (array[slab] for slab in slabs(array.shape))


def read_slabs(file: IO[bytes], shape: Sequence[int], dtype: np.dtype[Any]) -> Iterator[Any]:
    """The slabs of an array that is stored from here on."""
    for slab in slabs(shape):
        size = (slab.stop - slab.start) * prod(shape[1:]) * dtype.itemsize
        if len(data := file.read(size)) < size:
            raise InputError("this file ends before its last voxel")
        yield np.frombuffer(data, dtype).reshape(-1, *shape[1:])


def write_slabs(
    file: IO[bytes],
    parts: Iterable[NDArray[Any]],
    dtype: np.dtype[Any],
    *,
    compressed: bool,
    start: bytes = b"",
) -> None:
    """Write `start` and then slabs, perhaps as one gzip stream."""
    # Labels lie in long runs, and looking for nothing else is several times as quick.
    strategy = zlib.Z_RLE if dtype.itemsize == 1 else zlib.Z_DEFAULT_STRATEGY
    stream = zlib.compressobj(_QUICK_LEVEL, wbits=_GZIP_WINDOW, strategy=strategy)
    file.write(stream.compress(start) if compressed else start)
    for part in parts:
        data = np.ascontiguousarray(part, dtype).data
        file.write(stream.compress(data) if compressed else data)
    if compressed:
        file.write(stream.flush())


def gathered(
    blocks: Sequence[Iterable[NDArray[Any]]], shape: Sequence[int], placement: Placement
) -> NDArray[Any]:
    """Slabs as one array in a placement's layout, with channels last.

    Each block has the next channels, as the slabs of an array of `shape`: (z, y, x, channels).
    Labels are often stored in four bytes a voxel, so the type is the narrowest that loses nothing.
    """
    count = shape[3]
    array = np.empty((*placement.shape_of(shape[2::-1]), len(blocks) * count), np.uint8)
    for number, parts in enumerate(blocks):
        start, channels = 0, slice(number * count, (number + 1) * count)
        for part in parts:
            if not holds(array.dtype, part):
                array = array.astype(_wider(array.dtype, part))
            placement.to_file(array)[start : start + len(part), ..., channels] = part
            start += len(part)
    return array


def unscaled(voxels: NDArray[Any], slope: float, intercept: float) -> NDArray[Any]:
    """The values that stored ones stand for, made whole where they are as near as they can be."""
    slack = min(abs(slope) / 2 + _FLOAT_SLACK, 1 / 4)

    def values(part: NDArray[Any]) -> NDArray[Any]:
        exact: NDArray[Any] = part * np.float64(slope) + intercept
        whole = np.rint(exact)
        return np.asarray(np.where(np.abs(exact - whole) <= slack, whole, exact))

    return gathered([map(values, slabs_of(voxels))], voxels.shape, Placement())


def holds(dtype: np.dtype[Any], values: NDArray[Any]) -> bool:
    """Whether a type can store these values exactly."""
    if np.can_cast(values.dtype, dtype):
        return True
    with np.errstate(invalid="ignore", over="ignore"):
        return np.array_equal(values.astype(dtype), values, equal_nan=dtype.kind == "f")


def type_for(voxels: NDArray[Any], wanted: np.dtype[Any]) -> np.dtype[Any]:
    """A file's own type, or a wider one if these values need it."""
    if all(holds(wanted, part) for part in slabs_of(voxels)):
        return wanted
    return np.promote_types(wanted, voxels.dtype).newbyteorder(wanted.byteorder)


def _wider(dtype: np.dtype[Any], values: NDArray[Any]) -> np.dtype[Any]:
    narrow = (each for each in _NARROW_TYPES if np.can_cast(dtype, each) and holds(each, values))
    return next(narrow, np.promote_types(dtype, values.dtype))
