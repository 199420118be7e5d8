"""Whether two rasters lie on the same pixels."""

from os import PathLike
from typing import Protocol

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.errors import InputError
from csp_iu.io.pixels.maps import reproject
from csp_iu.scene.raster import Georeference

_MOST_PIXELS_APART = 0.1


class OnGrid(Protocol):
    """An image, a mask or segments."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def georeference(self) -> Georeference | None: ...


def require_same_grid(
    reference: OnGrid,
    other: OnGrid,
    reference_name: str = "the image",
    other_name: str = "the mask",
    file: str | PathLike[str] | None = None,
) -> None:
    """Refuse `other` unless it has the shape of `reference` and lies in the same place."""
    if other.shape != reference.shape:
        problem = (
            f"the shape (height, width) of {other_name} is {other.shape}, "
            f"but that of {reference_name} is {reference.shape}"
        )
        if other.shape == reference.shape[::-1]:
            problem += (
                "; a photo with an EXIF rotation is turned upright when it is read, so turn "
                f"{other_name} the same way"
            )
        raise InputError(problem, file)
    require_same_ground(reference, other, reference_name, other_name, file)


def require_same_ground(
    reference: OnGrid,
    other: OnGrid,
    reference_name: str,
    other_name: str,
    file: str | PathLike[str] | None = None,
) -> None:
    """Refuse `other` unless its corners lie on those of `reference`, at whatever resolution.

    Comparing places rather than CRS codes lets one CRS go by two codes.
    """
    ours, theirs = reference.georeference, other.georeference
    if ours is None or theirs is None:
        return
    corners = _corners(theirs, other.shape)
    if ours.crs and theirs.crs and ours.crs != theirs.crs:
        corners = reproject(corners, theirs.crs, ours.crs)
    a, b, _, d, e, _ = ours.transform
    offsets = np.linalg.solve([[a, b], [d, e]], corners - _corners(ours, reference.shape))
    apart = np.abs(offsets).max()
    is_coarser = other.shape != reference.shape
    # Coarser pixels need not divide the image evenly, so the last may overhang.
    if apart <= (reference.shape[0] / other.shape[0] if is_coarser else _MOST_PIXELS_APART):
        return
    distance = f"up to {apart:,.1f} pixels away" if np.isfinite(apart) else "somewhere else"
    raise InputError(
        f"the grid of {other_name} is not that of {reference_name}: its corners lie {distance}; "
        "resample it onto that grid, for example with gdalwarp",
        file,
    )


def _corners(georeference: Georeference, shape: tuple[int, ...]) -> Floats:
    height, width = shape
    pixels = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]], float)
    return np.asarray(np.reshape(georeference.transform, (2, 3)) @ pixels)
