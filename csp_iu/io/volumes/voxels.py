"""What all files of volumes share: their placement, and moving voxels a slab at a time."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from math import prod
from pathlib import Path
from types import ModuleType
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.arrays import Floats
from csp_iu.errors import InputError
from csp_iu.placement import Placement

_SLAB_VOXELS = 2**21  # Few enough to stay in the processor's cache while their axes are turned.
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_NARROW_TYPES = tuple(map(np.dtype, (np.uint8, np.int16, np.uint16)))


class Form(Protocol):
    """All that a file holds but its voxels."""

    @property
    def suffix(self) -> str:
        """The ending of a file of this form, such as `.nii.gz`."""

    def write(self, path: Path, voxels: NDArray[Any]) -> None:
        """Write a file like this one, with these values (z, y, x)."""


def library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"this format needs {name}; install it with: pip install 'csp-iu[volumes]'"
        ) from None


def placed(
    form: Form | None,
    sizes: Sequence[int],
    spacing: Sequence[float] | None = None,
    directions: Floats | None = None,
    origin: Floats | None = None,
) -> Placement:
    """The placement of a file that states this much of x, y and z, in metres and in RAS."""
    if spacing is not None and not all(0 < step < np.inf for step in spacing):
        spacing = None
    return replace(Placement.of(sizes, spacing, directions, origin), form=form)


def check_volume(sizes: Sequence[int], channels: int, item_bytes: int) -> None:
    """Refuse a volume from what its header says."""
    if min(*sizes, channels) < 1:
        raise InputError(f"its header gives it no voxels, with the sizes {(*sizes, channels)}")
    limits.VOXELS.check(prod(sizes))
    limits.PIXEL_BYTES.check(prod(sizes) * channels * item_bytes)


def slabs(shape: Sequence[int]) -> list[slice]:
    """Ranges along the first axis that tile a volume, each small enough to work on at once."""
    step = max(1, _SLAB_VOXELS // prod(shape[1:]))
    return [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]


def read_slabs(file: IO[bytes], shape: Sequence[int], dtype: np.dtype[Any]) -> Iterator[Any]:
    """The slabs of an array that is stored from here on."""
    for slab in slabs(shape):
        size = (slab.stop - slab.start) * prod(shape[1:]) * dtype.itemsize
        if len(data := file.read(size)) < size:
            raise InputError("this file ends before its last voxel")
        yield np.frombuffer(data, dtype).reshape(-1, *shape[1:])


def write_compressed(file: IO[bytes], parts: Iterable[bytes | memoryview]) -> None:
    """Write one gzip stream. Labels lie in long runs, so looking only for runs is quick."""
    stream = zlib.compressobj(wbits=_GZIP_WINDOW, strategy=zlib.Z_RLE)
    file.writelines(map(stream.compress, parts))
    file.write(stream.flush())


def gathered(
    channels: Sequence[Iterable[NDArray[Any]]], sizes: Sequence[int], placement: Placement
) -> NDArray[Any]:
    """Each channel's slabs (z, y, x) as one array in a placement's layout, with channels last.

    Labels are often stored in four bytes a voxel, so it has the narrowest type that loses nothing.
    """
    array = np.empty((*placement.shape_of(sizes), len(channels)), np.uint8)
    for channel, parts in enumerate(channels):
        start = 0
        for part in parts:
            if not holds(array.dtype, part):
                array = array.astype(_wider(array.dtype, part))
            placement.to_file(array)[start : start + len(part), ..., channel] = part
            start += len(part)
    return array


def holds(dtype: np.dtype[Any], values: NDArray[Any]) -> bool:
    """Whether a type can store these values exactly."""
    if np.can_cast(values.dtype, dtype):
        return True
    with np.errstate(invalid="ignore", over="ignore"):
        return np.array_equal(values.astype(dtype), values)


def _wider(dtype: np.dtype[Any], values: NDArray[Any]) -> np.dtype[Any]:
    narrow = (each for each in _NARROW_TYPES if np.can_cast(dtype, each) and holds(each, values))
    return next(narrow, np.promote_types(dtype, values.dtype))
