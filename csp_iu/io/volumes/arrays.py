"""Plain arrays as volumes. They state nothing, so they lie as the user or a partner says."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.errors import InputError
from csp_iu.io.pixels.alignment import OnGrid
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.volumes.forms import Form, placed
from csp_iu.io.volumes.voxels import check_volume, gathered, slabs_of, type_for
from csp_iu.placement import Placement


@dataclass(frozen=True, eq=False)
class ArrayForm(Form):
    dtype: np.dtype[Any]
    is_file: bool = False

    @property
    def suffix(self) -> str:
        return ".npy"

    @property
    def unknown_sides(self) -> tuple[str, ...]:
        """A file's slices show a top and a front, but may be mirrored. Code knows its own."""
        return ("left", "right") if self.is_file else ()

    def write(self, path: Path, stored: Stored, placement: Placement) -> None:
        voxels = placement.to_file(stored.pixels)
        voxels = np.ascontiguousarray(voxels, type_for(voxels, self.dtype))
        with path.open("wb") as file:
            np.save(file, voxels[..., 0] if voxels.shape[-1] == 1 else voxels)

    def for_labels(self) -> Form:
        return replace(self, dtype=np.dtype(np.uint8))


def is_volume(array: NDArray[Any], could_be_picture: Callable[[NDArray[Any]], bool]) -> bool:
    """Whether an array has three spatial axes.

    (D, H, W, B) is a volume. `could_be_picture` decides for an array of three axes. A first axis
    of size 1 marks a batch of one image, so no volume may be one voxel thick.
    """
    if array.dtype.kind not in "buif" or not array.size or array.ndim not in (3, 4):
        return False
    if len(array) == 1 and (array.ndim == 4 or array.shape[1] > 1):
        return False
    if array.ndim == 3 and (array.shape[2] == 1 or could_be_picture(np.asarray(array))):
        return False
    if 1 in array.shape[:3]:
        raise InputError(
            f"this array of shape {array.shape} would be a volume one voxel thick, and a volume "
            "needs two along each axis; drop an axis of size 1 to make it an image"
        )
    if array.ndim == 3 and _adds_up_to_one(np.asarray(array)):
        raise InputError(
            f"this array of shape {array.shape} adds up to 1 along an axis, as scores or a "
            "one-hot mask do; take its argmax or, if it is a volume, add a last axis of size 1"
        )
    return True


def _adds_up_to_one(array: NDArray[Any]) -> bool:
    are_shares = array.max() <= 1 and array.min() >= 0
    return bool(are_shares and any((array.sum(axis) == 1).all() for axis in (0, 2)))


def array_volume(array: NDArray[Any], path: Path | None = None) -> Stored:
    """From (z, y, x), or (z, y, x, channels). What is masked is nodata."""
    array = array if array.ndim == 4 else array[..., None]
    check_volume(array.shape[2::-1], array.shape[3], array.itemsize)
    placement = placed(ArrayForm(array.dtype, path is not None), array.shape[2::-1])
    if path is not None:
        return Stored(
            gathered([slabs_of(array)], array.shape, placement), path, placement=placement
        )
    gaps = np.ma.getmaskarray(array).sum(axis=-1) if np.ma.is_masked(array) else None
    return _turned(Stored(np.asarray(array), gaps=gaps), placement)


def beside(stored: Stored, grid: OnGrid | None) -> Stored:
    """A volume that states no orientation, laid as its partner is, if it has that one's sizes.

    Beside NIfTI or NRRD, an array may be (x, y, z) as nibabel gives it, or (z, y, x) as ITK does.
    """
    own, theirs = stored.placement, None if grid is None else grid.placement
    if own is None or own.is_oriented or grid is None or theirs is None:
        return stored
    sizes, shape = theirs.sizes_of(grid.shape), stored.pixels.shape[:3]
    if isinstance(own.form, ArrayForm) and theirs.form.is_xyz and shape == sizes:
        if shape == sizes[::-1]:
            raise InputError(
                f"this array of shape {shape} fits its partner both as (x, y, z) and as "
                "(z, y, x); give its --orientation, or save it with its partner's header"
            )
        theirs = replace(theirs, file_axes=tuple(2 - axis for axis in theirs.file_axes))
    elif shape != sizes[::-1]:
        return stored
    spacing = own.spacing and tuple(own.spacing[2 - axis] for axis in theirs.file_axes)
    return _turned(stored, replace(theirs, spacing=spacing or theirs.spacing, form=own.form))


def _turned(stored: Stored, placement: Placement) -> Stored:
    """Voxels (z, y, x, channels) in a placement's layout."""
    gaps = None if stored.gaps is None else np.ascontiguousarray(placement.from_file(stored.gaps))
    pixels = np.ascontiguousarray(placement.from_file(stored.pixels))
    return replace(stored, pixels=pixels, gaps=gaps, placement=placement)
