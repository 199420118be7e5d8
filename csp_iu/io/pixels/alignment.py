"""Whether two rasters lie on the same pixels, or on the same ground."""

from os import PathLike
from typing import NamedTuple, Protocol

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.assumptions import assumed
from csp_iu.errors import InputError
from csp_iu.geodesy import Georeference, reproject
from csp_iu.geometry import Grid
from csp_iu.io.pixels.stored import UPRIGHT
from csp_iu.placement import Placement

_MOST_PIXELS_APART = 0.1
_ORIENTATIONS = {
    2: "a mirror image",
    3: "a rotation of 180°",
    4: "an upside-down mirror image",
    5: "a mirrored rotation of 90°",
    6: "a rotation of 90°",
    7: "a mirrored rotation of 270°",
    8: "a rotation of 270°",
}


class OnGrid(Protocol):
    """An image, a mask, segments or scores. `orientation` is the EXIF one that turned it."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def georeference(self) -> Georeference | None: ...

    @property
    def placement(self) -> Placement | None: ...

    @property
    def orientation(self) -> int | None:
        """None for what is known to fit an upright image, such as LabelMe's shapes."""


class Footprint(NamedTuple):
    """A grid with nothing on it."""

    shape: tuple[int, ...]
    georeference: Georeference | None = None
    orientation: int | None = UPRIGHT
    placement: Placement | None = None


# A partner of which only this is known: it is no volume.
FLAT = Footprint((0, 0))


def grid_of(first: OnGrid, *others: OnGrid | None) -> Grid:
    """The grid of some files that go together, placed by the first that says where it lies."""
    files = [each for each in (first, *others) if each is not None]
    georeference = next(filter(None, (each.georeference for each in files)), None)
    placement = next(filter(None, (each.placement for each in files)), None)
    return Grid.of(first.shape, georeference, placement=placement)


def require_same_grid(
    reference: OnGrid,
    other: OnGrid,
    reference_name: str = "the image",
    other_name: str = "the mask",
    file: str | PathLike[str] | None = None,
) -> None:
    """Refuse `other` unless it has the shape of `reference` and lies in the same place."""
    if max(len(reference.shape), len(other.shape)) > 2:
        if problem := _mismatch_of_volumes(reference, other, reference_name, other_name):
            raise InputError(problem, file)
        return
    if other.shape != reference.shape:
        problem = (
            f"the shape (height, width) of {other_name} is {other.shape}, "
            f"but that of {reference_name} is {reference.shape}"
        )
        raise InputError(problem + rotation_hint(reference, other), file)
    require_same_ground(reference, other, reference_name, other_name, file)


def _mismatch_of_volumes(
    reference: OnGrid, other: OnGrid, reference_name: str, other_name: str
) -> str | None:
    ours, theirs = reference.placement or Placement(), other.placement or Placement()
    if other.shape != reference.shape:
        sizes = [
            f"{grid_of(each)} {'voxels' if each.shape[2:] else 'pixels'}"
            for each in (other, reference)
        ]
        return f"the size of {other_name} is {sizes[0]}, but that of {reference_name} is {sizes[1]}"
    if ours.is_oriented != theirs.is_oriented:
        plain = other_name if ours.is_oriented else reference_name
        return f"no orientation is stated for {plain}, as it is for its partner; give --orientation"
    if (apart := ours.voxels_from(theirs, other.shape)) > _MOST_PIXELS_APART:
        return (
            f"the grid of {other_name} is not that of {reference_name}: its corners lie up to "
            f"{apart:,.1f} voxels away; resample it onto that grid, or give it the same header"
        )
    return None


def require_same_ground(
    reference: OnGrid,
    other: OnGrid,
    reference_name: str,
    other_name: str,
    file: str | PathLike[str] | None = None,
) -> None:
    """Refuse `other` unless its corners lie on those of `reference`, at whatever resolution."""
    _require_same_way_up(reference, other, reference_name, other_name, file)
    if reference.georeference is None or other.georeference is None:
        return
    offsets = _corners_on(reference, other) - _pixel_corners(reference.shape)
    apart = np.abs(offsets).max()
    # Pixels of two sizes need not divide the image evenly, so the coarser may overhang by one.
    coarser_pixel = max(reference.shape[0] / other.shape[0], 1)
    if apart <= (_MOST_PIXELS_APART if other.shape == reference.shape else coarser_pixel):
        return
    distance = f"up to {apart:,.1f} pixels away" if np.isfinite(apart) else "somewhere else"
    raise InputError(
        f"the grid of {other_name} is not that of {reference_name}: its corners lie {distance}; "
        "resample it onto that grid, for example with gdalwarp",
        file,
    )


def rotation_hint(reference: OnGrid, other: OnGrid) -> str:
    """What to add to a message about unequal shapes, if an EXIF rotation may be the cause."""
    is_transposed = (reference.shape[0] < reference.shape[1]) != (other.shape[0] < other.shape[1])
    turn = _lone_turn(reference, other)
    if turn is None or not (is_transposed and _swaps_axes(turn)):
        return ""
    return (
        f"; one has EXIF that asks for {_ORIENTATIONS[turn]}. If the other was made on its pixels "
        "as they are stored, give --exif ignore"
    )


def pixels_under(reference: OnGrid, other: OnGrid) -> tuple[Ints, Ints]:
    """The rows and columns of `other`, on the same ground, under the centres of `reference`'s.

    Where it has none, they are -1.
    """
    are_placed = reference.georeference is not None and other.georeference is not None
    corners = _corners_on(reference, other) if are_placed else _pixel_corners(reference.shape)

    def along(axis: int) -> Ints:
        start, end = corners[1 - axis, [0, -1]]
        share = (np.arange(reference.shape[axis]) + 0.5 - start) / (end - start)
        # A centre may lie just on the rim, as those of Landsat's panchromatic band do.
        nearest = np.clip(share * other.shape[axis], 0, other.shape[axis] - 1).astype(np.intp)
        return np.where(np.abs(share - 0.5) <= 0.5 + 1e-9, nearest, -1)

    return along(0), along(1)


def _require_same_way_up(
    reference: OnGrid,
    other: OnGrid,
    reference_name: str,
    other_name: str,
    file: str | PathLike[str] | None,
) -> None:
    """Some tools turn a photo as its EXIF asks and others do not, and here either way fits."""
    turn = _lone_turn(reference, other)
    if turn is None or assumed().exif is not None:
        return
    if _swaps_axes(turn) and reference.shape[0] != reference.shape[1]:
        return
    turned, plain = reference_name, other_name
    if reference.orientation != turn:
        turned, plain = plain, turned
    raise InputError(
        f"the EXIF of {turned} asks for {_ORIENTATIONS[turn]}, and {plain} would fit with or "
        "without it; give --exif apply if it was made on the picture as a viewer shows it, or "
        "--exif ignore if on the pixels as they are stored",
        file,
    )


def _lone_turn(one: OnGrid, other: OnGrid) -> int | None:
    """The EXIF orientation of one of the two, if the other says nothing of its own."""
    orientations = {one.orientation, other.orientation}
    return (orientations - {UPRIGHT} or {None}).pop() if UPRIGHT in orientations else None


def _swaps_axes(orientation: int) -> bool:
    return orientation >= 5


def _corners_on(reference: OnGrid, other: OnGrid) -> Floats:
    """The corners (2, 4) of `other`, in the columns and rows of `reference`.

    Comparing places rather than CRS codes lets one CRS go by two codes.
    """
    ours, theirs = reference.georeference, other.georeference
    assert ours is not None
    assert theirs is not None
    corners, from_map = (
        theirs.on_map(_pixel_corners(other.shape)),
        np.reshape(ours.transform, (2, 3)),
    )
    if ours.crs and theirs.crs and ours.crs != theirs.crs:
        corners = reproject(corners, theirs.crs, ours.crs)
    return np.asarray(np.linalg.solve(from_map[:, :2], corners - from_map[:, 2:]))


def _pixel_corners(shape: tuple[int, ...]) -> Floats:
    height, width = shape
    return np.array([[0, width, 0, width], [0, 0, height, height]], float)
