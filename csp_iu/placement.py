"""How a volume lies in its file and in the patient, and how large its voxels are.

A volume that states an orientation is held in one layout, whatever its file's, so that no result
depends on how it was stored. Users see and type the file's own indices, (x, y, z).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations, product
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints
from csp_iu.assumptions import RAS_LETTERS
from csp_iu.errors import InputError

# The sides at the two ends of each axis of that layout. Left and right are the patient's.
PATIENT_ENDS = (("top", "bottom"), ("front", "back"), ("left", "right"))
# The way that each of those axes runs, along the patient's right, anterior and superior (RAS).
_DIRECTIONS = np.array([[0, 0, -1], [0, -1, 0], [1, 0, 0]])
_DIGITS = 6  # Headers hold single floats, where 0.7 mm is 0.699999988.
_LEAST_SQUARENESS = 1e-3  # Axes that span less of a box than this lie in a plane.


@dataclass(frozen=True)
class Placement:
    """An array's axes are its file's `file_axes`, where 0 is x, and the `flipped` ones run back.

    `spacing` is in metres along the array's axes. `cosines` has each axis's direction in RAS, and
    `origin` is the centre of the array's first voxel there, in metres. Any may be unknown. No rule
    may speak of the `unknown_sides`. `form` is what `io.volumes` needs to write a file like this.
    """

    file_axes: tuple[int, ...] = (2, 1, 0)
    flipped: tuple[int, ...] = ()
    spacing: tuple[float, ...] | None = None
    cosines: tuple[tuple[float, ...], ...] | None = None
    origin: tuple[float, ...] | None = None
    unknown_sides: tuple[str, ...] = ()
    form: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(
        cls,
        sizes: Sequence[int],
        spacing: Sequence[float] | None = None,
        directions: Floats | None = None,
        origin: Floats | None = None,
    ) -> Self:
        """From what a file states of x, y and z. `directions` has a row for each, of any length."""
        cosines = None if directions is None else _unit_rows(directions)
        axes, flipped = ((2, 1, 0), ()) if cosines is None else _nearest_layout(cosines)
        steps = None if spacing is None else tuple(_rounded(spacing[axis]) for axis in axes)
        if cosines is None:
            return cls(axes, flipped, steps)
        corner = None
        if origin is not None and spacing is not None:
            back = [axes[axis] for axis in flipped]
            lengths = (np.subtract(sizes, 1) * spacing)[back]
            corner = tuple((origin + lengths @ cosines[back]).tolist())
        turned = cosines[list(axes)]
        turned[list(flipped)] *= -1
        return cls(axes, flipped, steps, tuple(map(tuple, turned.tolist())), corner)

    @property
    def is_oriented(self) -> bool:
        return self.cosines is not None

    @property
    def orientation(self) -> str | None:
        """The letters of the sides that the file's x, y and z run towards, such as `RAS`."""
        if not self.is_oriented:
            return None
        letters = [ends[axis in self.flipped] for axis, ends in enumerate(("IS", "PA", "RL"))]
        return "".join(letters[axis] for axis in np.argsort(self.file_axes))

    @property
    def squareness(self) -> float:
        """A voxel's volume over the product of its sides. Shear, as of a tilted gantry, cuts it."""
        return 1.0 if self.cosines is None else _rounded(abs(np.linalg.det(self.cosines)))

    @property
    def distance_error(self) -> float:
        """The share by which shear can change a distance, in the worst direction."""
        if self.cosines is None:
            return 0.0
        return float(np.abs(np.linalg.svd(self.cosines, compute_uv=False) - 1).max())

    def voxels_from(self, other: "Placement", shape: Sequence[int]) -> float:
        """How far apart the corners of a volume lie under two placements, as far as both say."""
        if self.spacing is None or other.spacing is None:
            return 0.0
        corners = np.array(list(product(*((0, size - 1) for size in shape))))
        offsets = corners * np.subtract(other.spacing, self.spacing)
        if self.cosines is not None and other.cosines is not None:
            moves = corners * other.spacing @ other.cosines - corners * self.spacing @ self.cosines
            if self.origin is not None and other.origin is not None:
                moves += np.subtract(other.origin, self.origin)
            offsets = moves @ np.linalg.inv(self.cosines)
        return float(np.abs(offsets / self.spacing).max())

    def shape_of(self, sizes: Sequence[int]) -> tuple[int, ...]:
        """The array's shape, from the file's sizes along x, y and z."""
        return tuple(int(sizes[axis]) for axis in self.file_axes)

    def sizes_of(self, shape: Sequence[int]) -> tuple[int, ...]:
        """The file's sizes along x, y and z, from the array's shape."""
        return tuple(shape[axis] for axis in np.argsort(self.file_axes))

    def from_file(self, voxels: NDArray[Any]) -> NDArray[Any]:
        """A view in this layout of a file's voxels (z, y, x, ...)."""
        order = [2 - axis for axis in self.file_axes]
        return np.flip(voxels.transpose(*order, *range(3, voxels.ndim)), self.flipped)

    def to_file(self, array: NDArray[Any]) -> NDArray[Any]:
        """A view (z, y, x, ...) of an array in this layout."""
        order = np.argsort(self.file_axes)[::-1]
        return np.flip(array, self.flipped).transpose(*order, *range(3, array.ndim))

    def points(self, cells: Ints, shape: Sequence[int]) -> Ints:
        """(k, 3): the file's x, y and z of some indices of the array."""
        return self._flip(cells, shape)[:, np.argsort(self.file_axes)]

    def cells(self, points: Ints, shape: Sequence[int]) -> Ints:
        """(k, 3): the array's indices of some of the file's points."""
        return self._flip(points[:, list(self.file_axes)], shape)

    def _flip(self, cells: Ints, shape: Sequence[int]) -> Ints:
        is_flipped = np.isin(range(3), self.flipped)
        return np.where(is_flipped, np.subtract(shape, 1) - cells, cells)


def directions_of(orientation: str) -> Floats:
    """The directions in RAS of axes that run towards the sides with these letters."""
    signs = [[(each == to) - (each == away) for away, to in RAS_LETTERS] for each in orientation]
    return np.array(signs, np.float64)


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")


def _unit_rows(directions: Floats) -> Floats:
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    if np.isfinite(lengths).all() and lengths.all():
        cosines = np.asarray(directions / lengths)
        if abs(np.linalg.det(cosines)) > _LEAST_SQUARENESS:
            return cosines
    raise InputError("the directions that its header gives its axes do not span a volume")


def _nearest_layout(cosines: Floats) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The file's axis that runs most nearly along each of the layout's, and which run back."""
    along = cosines @ _DIRECTIONS.T

    def fit(axes: tuple[int, ...]) -> tuple[float, list[float]]:
        agreement = along[axes, range(3)]
        # At 45 degrees the directions settle the tie, and not the order that they are stored in.
        forwards = along[list(axes)] * np.sign(agreement)[:, None]
        return _rounded(np.abs(agreement).sum()), forwards.round(_DIGITS).ravel().tolist()

    axes = max(permutations(range(3)), key=fit)
    return axes, tuple(np.flatnonzero(along[axes, range(3)] < 0).tolist())
