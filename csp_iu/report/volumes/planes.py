"""The three planes of a volume, and which way up each is drawn."""

from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.geometry import Grid

# The first index along each axis, and the one after the last: (2, 3).
Box = Ints


class Plane(NamedTuple):
    """Slices at one index of the `fixed` axis. The axes `down` and `across` run over the screen.

    `sides` has the letters at the top, right, bottom and left, where the orientation is known.
    """

    name: str
    fixed: int
    down: int
    across: int
    is_mirrored: bool = False
    sides: str = ""


# A radiologist faces the patient, and so has the patient's right on the left.
_ANATOMICAL = (
    Plane("axial", 0, 1, 2, is_mirrored=True, sides="ALPR"),
    Plane("coronal", 1, 0, 2, is_mirrored=True, sides="SLIR"),
    Plane("sagittal", 2, 0, 1, sides="SPIA"),
)
_PLAIN = (Plane("xy", 0, 1, 2), Plane("xz", 1, 0, 2), Plane("yz", 2, 0, 1))


def planes_of(grid: Grid) -> tuple[Plane, ...]:
    """In the order of their fixed axes."""
    return _ANATOMICAL if grid.placement and grid.placement.is_oriented else _PLAIN


def voxel_sides(grid: Grid) -> Floats:
    """A voxel's length along each axis, in units of the shortest. With no spacing it is a cube."""
    spacing = np.array([axis.spacing or 1.0 for axis in grid.axes])
    return np.asarray(spacing / spacing.min())


def index_of(grid: Grid, point: tuple[int, ...]) -> Ints:
    return np.array(np.unravel_index(grid.cell_at(point), grid.shape))


def point_map(grid: Grid) -> tuple[Ints, Ints]:
    """The point of the first voxel, and (3, 3) what a step along each axis adds to a point."""
    origin, *stepped = np.array(grid.points(np.eye(4, 3, -1, np.int64)))
    return origin, stepped - origin


def slice_name(grid: Grid, plane: Plane, index: Ints) -> str:
    """Such as `axial, z = 40`, in the coordinates that users see."""
    coordinate = int(np.flatnonzero(point_map(grid)[1][plane.fixed])[0])
    (point,) = grid.points(index[None])
    return f"{plane.name}, {'xyz'[coordinate]} = {point[coordinate]}"
