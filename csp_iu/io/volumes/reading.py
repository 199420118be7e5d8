"""Whether a source is a picture or a volume, and reading it as that."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.assumptions import assumed
from csp_iu.errors import InputError
from csp_iu.io.paths import reading, source_path
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.io.pixels.formats import PixelSource, finished, plain_array, read_stored
from csp_iu.io.pixels.plain_arrays import from_array, has_bands_first
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.volumes.arrays import array_volume, beside, is_volume
from csp_iu.io.volumes.nrrd import flattened_segments
from csp_iu.io.volumes.structure_folders import read_structures
from csp_iu.io.volumes.voxels import unscaled
from csp_iu.language.knowledge import KnowledgeBase

PictureTest = Callable[[NDArray[Any]], bool]

_PICTURE_CHANNELS = (1, 3, 4)


def read_pixels_or_voxels(
    source: PixelSource, could_be_picture: PictureTest, grid: OnGrid | None
) -> Stored:
    """Pixels or voxels. A volume that states no orientation lies as its partner on `grid` does.

    Pages are a volume, unless the partner is flat. For other arrays of three axes, the partner,
    an assumption or else `could_be_picture` decides. What it leaves as a picture may still have
    a reading `as_volume`.
    """
    path = source_path(source)
    is_picture = partial(_is_picture, could_be_picture, grid, is_file=path is not None)
    with reading(path):
        if (array := plain_array(source)) is None:
            stored = read_stored(source)
        elif is_volume(array, is_picture):
            return beside(array_volume(array, path), grid)
        else:
            stored = finished(replace(from_array(array), path=path))
            if array.ndim == 3 and min(array.shape) > max(_PICTURE_CHANNELS):
                axis = -1 if has_bands_first(array.shape) else 0
                voxels = array if path is None else np.moveaxis(stored.pixels, axis, 0)
                return replace(stored, as_volume=partial(array_volume, voxels, path))
        if stored.as_volume is not None and _are_slices(stored, is_picture, grid):
            stored = replace(stored.as_volume(), path=path, as_plane=stored)
        return beside(stored, grid)


def read_codes(
    source: PixelSource,
    could_be_picture: PictureTest,
    grid: OnGrid | None,
    kb: KnowledgeBase | None = None,
) -> Stored:
    """The same for a mask or for segments. A volume's structures become one value a voxel."""
    with reading(path := source_path(source)):
        if path is not None and path.is_dir():
            return read_structures(path, kb)
        stored = flattened_segments(read_pixels_or_voxels(source, could_be_picture, grid), kb)
        if stored.placement is None or path is None:
            return stored
        if (count := stored.pixels.shape[-1]) > 1:
            raise InputError(
                f"this volume has {count} channels, and labels have one; if they are "
                "probabilities, give them as --scores, and otherwise save each as a file"
            )
        voxels = unscaled(stored.pixels, *stored.scaling[0]) if stored.scaling else stored.pixels
        return replace(stored, pixels=voxels, scaling=None, as_plane=None)


def _is_picture(
    could_be_picture: PictureTest, grid: OnGrid | None, array: NDArray[Any], *, is_file: bool
) -> bool:
    if grid is not None and sorted(grid.shape) == sorted(array.shape):
        return False
    if assumed().describes_a_volume and array.shape[2] not in _PICTURE_CHANNELS:
        return False
    # A file of colours may come from PyTorch, with its channels first.
    is_turned = (
        is_file and has_bands_first(array.shape) and could_be_picture(np.moveaxis(array, 0, -1))
    )
    return is_turned or could_be_picture(array)


def _are_slices(stored: Stored, is_picture: PictureTest, grid: OnGrid | None) -> bool:
    """Whether a TIFF's pages are those of a volume, rather than bands."""
    if stored.is_stack:
        return grid is None or len(grid.shape) > 2
    is_beside_volume = grid is not None and len(grid.shape) > 2
    has_many = stored.pixels.shape[-1] not in _PICTURE_CHANNELS
    return (has_many or is_beside_volume) and not is_picture(stored.pixels)
