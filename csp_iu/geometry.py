"""The grid that pixels lie on: its directions, sides, points and units, in any dimensions.

Nothing else knows which way is up, or how large a cell is. Bands are never an axis of a grid.
"""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints, Sizes
from csp_iu.errors import InputError, unknown
from csp_iu.geodesy import DISTANCE_SLACK, CellSizes, Georeference, cell_sizes
from csp_iu.placement import PATIENT_ENDS, Placement


class UnitError(InputError):
    """A grid lacks a unit or a direction. The problem is worded to follow the name of a rule."""


class PlanarError(InputError):
    """What holds only in a plane was asked of a grid of other dimensions."""


class Unit(NamedTuple):
    """A physical unit: its power, from 1 (length) to 3 (volume), and its size in metres to that."""

    power: int
    size: Fraction


UNITS = {
    "m": Unit(1, Fraction(1)),
    "km": Unit(1, Fraction(1000)),
    "ft": Unit(1, Fraction("0.3048")),
    "cm": Unit(1, Fraction(1, 10**2)),
    "mm": Unit(1, Fraction(1, 10**3)),
    "um": Unit(1, Fraction(1, 10**6)),
    "m2": Unit(2, Fraction(1)),
    "ha": Unit(2, Fraction(10_000)),
    "km2": Unit(2, Fraction(1_000_000)),
    "acre": Unit(2, Fraction("4046.8564224")),
    "cm2": Unit(2, Fraction(1, 10**4)),
    "mm2": Unit(2, Fraction(1, 10**6)),
    "um2": Unit(2, Fraction(1, 10**12)),
    "m3": Unit(3, Fraction(1)),
    "ml": Unit(3, Fraction(1, 10**6)),
    "cm3": Unit(3, Fraction(1, 10**6)),
    "mm3": Unit(3, Fraction(1, 10**9)),
    "um3": Unit(3, Fraction(1, 10**18)),
}
# What a unit of each power measures.
MAGNITUDES = {1: "a length", 2: "an area", 3: "a volume"}

# The sides at the two ends of each axis, from the last axis backwards.
_ENDS = (("left", "right"), ("top", "bottom"), ("front", "back"))
# Each direction, and the side that it points to.
DIRECTIONS = {"above": "top", "below": "bottom", "left of": "left", "right of": "right"}
DIRECTIONS |= {"in front of": "front", "behind": "back"}
SIDES = tuple(DIRECTIONS.values())
# The side at which each point of the compass lies.
COMPASS = {"north": "top", "south": "bottom", "west": "left", "east": "right"}
# Each kind of line, and the side from which it is read.
LINES = {"column": "top", "row": "left"}
# Where cells differ in size, the largest counts as this many steps, so that sums are exact.
_STEPS_A_CELL = 2**16
_FINEST_RATIO = 1000  # A voxel's sides are compared as fractions with no larger denominator.
_FINEST_IN_MILLIMETRES = 5e-5  # Metres. Smaller voxels come from a microscope.


def towards(side: str) -> str:
    """The direction that points to a side. One that has no word goes by the side's name."""
    return next((way for way, end in DIRECTIONS.items() if end == side), side)


def opposite(word: str) -> str:
    """The other end of a side's axis, or the reverse of a direction."""
    side = DIRECTIONS.get(word, word)
    (other,) = (ends[1 - ends.index(side)] for ends in _ENDS if side in ends)
    return other if word == side else towards(other)


@dataclass(frozen=True)
class Axis:
    """`ends` name the sides at its first and last index. `spacing` is in metres, where known."""

    size: int
    ends: tuple[str, str]
    spacing: float | None = None


class End(NamedTuple):
    """One end of an axis: 0 at its first index, and 1 at its last."""

    axis: int
    end: int


class FaceSizes(NamedTuple):
    """The face that each axis passes through has so many `steps`, each of the size `step`."""

    steps: Ints
    step: float


class Spacings(NamedTuple):
    """The distance between cells along each axis, in zones where it is all but constant."""

    by_zone: Floats  # (zones, axes)
    zone_of: Ints  # (rows, blocks), as in `CellSizes`
    block_width: int


@dataclass(frozen=True)
class Grid:
    """Axes in the order of an array's. A point is an index reversed: (x, y), or (x, y, z).

    In a volume with a `placement`, a point is the file's own indices.
    """

    axes: tuple[Axis, ...]
    georeference: Georeference | None = None
    placement: Placement | None = None

    @classmethod
    def of(
        cls,
        shape: Sequence[int],
        georeference: Georeference | None = None,
        spacing: Sequence[float] | None = None,
        placement: Placement | None = None,
    ) -> Self:
        """The grid of an array. On a map, the top is north however the rows run."""
        count = len(shape)
        unnamed = [(f"start of axis {axis}", f"end of axis {axis}") for axis in range(count)]
        ends = [*unnamed[: -len(_ENDS)], *_ENDS[:count][::-1]]
        if georeference is not None:
            spacing = georeference.spacing
            # With no CRS, a transform is as likely to count down an image as up a map.
            ends = _compass_ends(georeference) if georeference.crs else ends
        if placement is not None:
            spacing = placement.spacing
            ends = list(PATIENT_ENDS) if placement.is_oriented else ends
        axes = (
            Axis(int(size), ends[axis], spacing[axis] if spacing else None)
            for axis, size in enumerate(shape)
        )
        return cls(tuple(axes), georeference, placement)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def ndim(self) -> int:
        return len(self.axes)

    @property
    def is_volume(self) -> bool:
        return self.ndim == 3

    def require_plane(self, what: str) -> None:
        if self.ndim != 2:
            raise PlanarError(f"{what} needs an image of two dimensions, and this has {self.ndim}")

    # Directions and sides

    def end(self, word: str) -> End:
        """The end of the grid that is this side, such as `top`, or that a direction points to."""
        side = DIRECTIONS.get(word, word)
        for number, axis in enumerate(self.axes):
            if side in axis.ends:
                return End(number, axis.ends.index(side))
        if side in SIDES:
            raise UnitError(f"says '{word}', which needs a volume, and this image is flat")
        raise InputError(unknown("side or direction", word, [*SIDES, *DIRECTIONS]))

    def require_known(self, word: str) -> None:
        """Refuse a side or a direction that a volume's file leaves open."""
        if self.placement and DIRECTIONS.get(word, word) in self.placement.unknown_sides:
            raise UnitError(
                f"speaks of '{word}', and this volume states no orientation; give the sides that "
                "x, y and z run towards, such as --orientation RAS or assuming(orientation='RAS')"
            )

    def side(self, word: str) -> str:
        """The side that a direction points to."""
        axis, end = self.end(word)
        return self.axes[axis].ends[end]

    def ends(self, side: str | None) -> list[End]:
        """One side, or with None all of them: the top, the bottom, the left and so on."""
        return [self.end(side)] if side else [self.end(each) for each in self.sides]

    @cached_property
    def sides(self) -> list[str]:
        own = [side for axis in self.axes for side in axis.ends]
        return sorted(own, key=lambda side: SIDES.index(side) if side in SIDES else len(SIDES))

    @property
    def directions(self) -> list[str]:
        return [towards(side) for side in self.sides]

    @cached_property
    def precedence(self) -> list[int]:
        """The axes in the order in which they win a tie of directions: the vertical first."""
        return list(dict.fromkeys(end.axis for end in self.ends(None)))

    def heading(self, bearing: float) -> Floats:
        """A compass bearing as a unit vector along the axes. On a photo, north is up."""
        self.require_plane("a bearing")
        east, north = math.sin(math.radians(bearing)), math.cos(math.radians(bearing))
        if self.georeference is not None and self.georeference.crs:
            steps = self.georeference.bearings[:, ::-1]
            along = np.array([east, north]) @ (steps / np.hypot(*steps))
            return np.asarray(along / np.hypot(*along))
        return np.array([-north, east])

    def face(self, end: End) -> tuple[int | slice, ...]:
        """The index of the cells at one end of an array on this grid."""
        return (*[slice(None)] * end.axis, -end.end)

    def upright(self, array: NDArray[Any]) -> NDArray[Any]:
        """A view of an array on a plane, with the top row first and the left column first."""
        top, left = self.end("top"), self.end("left")
        reversed_axes = tuple(axis for axis, end in (top, left) if end)
        return np.flip(array, reversed_axes).transpose(top.axis, left.axis)

    def lines_from(self, side: str, array: NDArray[Any]) -> NDArray[Any]:
        """(lines, length): an array on this grid, as the lines that start at a side."""
        axis, end = self.end(side)
        lines = np.moveaxis(np.flip(array, axis) if end else array, axis, -1)
        return lines.reshape(-1, self.shape[axis])

    def cells_on_lines(self, side: str, lines: Ints, steps: Ints) -> Ints:
        """(k, ndim): the index of the cell that is so many steps along each of `lines_from`."""
        axis, end = self.end(side)
        across = np.unravel_index(lines, self.shape[:axis] + self.shape[axis + 1 :])
        along = self.shape[axis] - 1 - steps if end else steps
        return np.column_stack([*across[:axis], along, *across[axis:]])

    # Points

    def cell_at(self, point: Sequence[int]) -> int:
        """The flat index of a point, which counts from 0 at the first cell of each axis."""
        names = ", ".join("xyzt"[: self.ndim])
        try:
            given = tuple(map(operator.index, point))
        except TypeError:
            given = ()
        if len(given) != self.ndim:
            raise InputError(f"a point is {self.ndim} whole numbers, ({names}), not {point!r}")
        if not all(0 <= at < size for at, size in zip(given, self.sizes, strict=True)):
            raise InputError(
                f"the point {point_text(given)} lies outside the image, which is {self}"
            )
        index = given[::-1]
        if self.placement is not None:
            index = tuple(self.placement.cells(np.array([given]), self.shape)[0])
        return int(np.ravel_multi_index(index, self.shape))

    def points(self, cells: Ints) -> list[tuple[int, ...]]:
        """The points of cells given as indices (k, ndim)."""
        place = self.placement
        points = cells[:, ::-1] if place is None else place.points(cells, self.shape)
        return list(map(tuple, points.tolist()))

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of cells along x, y and so on."""
        return self.shape[::-1] if self.placement is None else self.placement.sizes_of(self.shape)

    def __str__(self) -> str:
        return "x".join(map(str, self.sizes))

    # Sizes

    def unit_name(self, unit: str = "px") -> str:
        """A unit as messages give it: in a volume, `px` are voxels."""
        return "voxels" if unit == "px" and self.ndim > 2 else unit

    def cells_text(self, count: float) -> str:
        """Such as `1,200 px` or `1 voxel`."""
        name = self.unit_name()
        return f"{count:,.0f} {name.removesuffix('s') if count == 1 else name}"

    def faces_text(self, count: float) -> str:
        """The size of a border, such as `12 px`, `12 voxel faces` or for oblong voxels `6 mm2`."""
        if self.ndim == 2:
            return self.cells_text(count)
        if self.face_sizes is None:
            return f"{count:,.0f} voxel face{'' if count == 1 else 's'}"
        unit = f"{self.length_unit}2"
        area = count * math.prod(self._spacing) ** (2 / 3) / UNITS[unit].size
        return f"{float(f'{area:.4g}'):,.10g} {unit}"

    @property
    def length_unit(self) -> str:
        """The unit in which a volume's sizes are shown, where no rule chooses one."""
        return "um" if min(self._spacing) < _FINEST_IN_MILLIMETRES else "mm"

    @cached_property
    def proportions(self) -> tuple[float, ...]:
        """A voxel's sides, over that of a cube as large. Pixels, and unknown voxels, count as 1."""
        if self.ndim == 2 or any(axis.spacing is None for axis in self.axes):
            return (1.0,) * self.ndim
        side = math.prod(self._spacing) ** (1 / self.ndim)
        return tuple(each / side for each in self._spacing)

    @cached_property
    def face_sizes(self) -> FaceSizes | None:
        """The areas of an oblong voxel's faces. None for cubes, and in a plane."""
        longest = max(self.proportions)
        ratios = [
            Fraction(longest / side).limit_denominator(_FINEST_RATIO) for side in self.proportions
        ]
        if len(set(ratios)) == 1:
            return None
        whole = math.lcm(*(ratio.denominator for ratio in ratios))
        steps = [int(ratio * whole) for ratio in ratios]
        # A single float has few enough digits that sums of it, in doubles, are exact.
        return FaceSizes(np.array(steps), float(np.float32(math.prod(steps) ** (-1 / self.ndim))))

    def weighed(self, faces: Ints) -> Sizes:
        """Counts of faces (..., ndim) as areas, where a face of a cube as large as a cell is 1."""
        sizes = self.face_sizes
        return faces if sizes is None else faces * sizes.steps * sizes.step

    def require_size(self, unit: str) -> None:
        """Refuse a physical unit unless regions are measured in it: an area, or else a volume."""
        if (power := UNITS[unit].power) == self.ndim:
            return
        own = "a flat image have areas, such as mm2 or px"
        if self.ndim > 2:
            own = "a volume have volumes, such as ml, mm3 or voxels"
        raise UnitError(f"is in {unit}, which is {MAGNITUDES[power]}, and the objects of {own}")

    def step_in(self, unit: str) -> Fraction:
        """How much of a physical unit one step of `size_steps` is."""
        self.require_size(unit)
        if (sizes := self._varying) is not None:
            size = float(sizes.areas.max()) / _STEPS_A_CELL
        else:
            size = self._cell_size
        # Transforms carry rounding error: a pixel of 10.000000000001 m is meant to be 10 m.
        return Fraction(f"{size:.10g}") / UNITS[unit].size

    @cached_property
    def size_steps(self) -> tuple[Ints, int] | None:
        """Cells' sizes (rows, blocks) in whole steps, and a block's width. None if all are one."""
        if (sizes := self._varying) is None:
            return None
        steps = np.rint(sizes.areas * (_STEPS_A_CELL / sizes.areas.max())).clip(1)
        return steps.astype(np.int64), sizes.block_width

    def spacings_in(self, unit: str) -> Spacings:
        """For distances in `px`, or in a physical unit of length."""
        everywhere = np.zeros((self.shape[-2], 1), np.int64)
        if unit == "px":
            return Spacings(np.ones((1, self.ndim)), everywhere, self.shape[-1])
        metres = float(UNITS[unit].size)
        if self.placement and (error := self.placement.distance_error) > DISTANCE_SLACK:
            raise UnitError(
                "is a distance, and this volume's axes are so far from square, as from a tilted "
                f"gantry, that it could be off by {error:.1%}; resample the volume, or use voxels"
            )
        place = self.georeference
        if place is None or place.crs is None or place.spacing is not None:
            return Spacings(np.array([self._spacing]) / metres, everywhere, self.shape[-1])
        sizes = self._on_ground
        if sizes.distance_error > DISTANCE_SLACK:
            raise UnitError(
                "is a distance on the ground, where this map's rows and columns are so far from "
                f"square that it could be off by {sizes.distance_error:.1%}; project the map to "
                "UTM or the like, for example with gdalwarp, or use px"
            )
        by_zone, zone_of = sizes.zones()
        return Spacings(by_zone / metres, zone_of, sizes.block_width)

    def cells_across(self, length: float, unit: str) -> tuple[int, ...]:
        """The fewest cells that span a length along each axis, where cells are of median size."""
        spacing = np.median(self.spacings_in(unit).by_zone, axis=0)
        cells = np.ceil(np.round(length / spacing, 9)).clip(1, np.add(self.shape, 1))
        return tuple(cells.astype(np.int64).tolist())

    @property
    def cell_aspect(self) -> float:
        """The distance between rows over that between columns, or 1 where cells have no size."""
        try:
            *_, down, across = np.median(self.spacings_in("m").by_zone, axis=0)
        except UnitError:
            return 1.0
        return float(down / across)

    @property
    def has_metres(self) -> bool:
        try:
            return self._varying is not None or bool(self._cell_size)
        except UnitError:
            return False

    @property
    def _varying(self) -> CellSizes | None:
        """Each cell's size, on a map whose areas no one scale fits."""
        place = self.georeference
        if place is None or place.crs is None or place.pixel_area is not None:
            return None
        return self._on_ground

    @cached_property
    def _on_ground(self) -> CellSizes:
        assert self.georeference is not None
        if (sizes := cell_sizes(self.georeference, self.shape)) is None:
            raise UnitError(
                "is in metres, and this map's CRS does not place all of it on the Earth; clip "
                "it, project it to UTM or the like, or use px or %"
            )
        return sizes

    @property
    def _cell_size(self) -> float:
        """The area or volume of a cell, where all have the same."""
        area = self.georeference.pixel_area if self.georeference else None
        squareness = self.placement.squareness if self.placement else 1
        return area or math.prod(self._spacing) * squareness

    @property
    def _spacing(self) -> list[float]:
        spacing = [axis.spacing for axis in self.axes if axis.spacing is not None]
        if len(spacing) == self.ndim:
            return spacing
        if self.ndim > 2:
            raise UnitError(
                "needs the size of a voxel, and this volume states no spacing; give it in "
                "millimetres, as --spacing X,Y,Z or assuming(spacing=(x, y, z)), or use voxels"
            )
        if self.georeference is None:
            raise UnitError("is in metres, and this input has no georeference; use px or %")
        raise UnitError("is in metres, and this map states no CRS; give one with --crs")


def strides_of(shape: Sequence[int]) -> Ints:
    """The step in flat index along each axis."""
    return np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)


@cache
def line_offsets(ndim: int, *, diagonal: bool) -> list[tuple[int, ...]]:
    """The steps from a line along the last axis to the later lines that it touches.

    They come in the order of the axes, or with `diagonal` are those along several at once.
    """
    later = [step for step in product((1, 0, -1), repeat=ndim - 1) if step > (0,) * len(step)]
    return [step for step in later if (np.count_nonzero(step) > 1) == diagonal]


def point_text(point: Sequence[int]) -> str:
    return ",".join(map(str, point))


def _compass_ends(place: Georeference) -> list[tuple[str, str]]:
    """The sides at the ends of a map's two axes. A rotated map goes by the nearest direction."""
    (a, b), (d, e) = place.bearings
    across, down, _ = _ENDS
    if abs(a * e) >= abs(b * d):
        return [down if e < 0 else down[::-1], across if a > 0 else across[::-1]]
    return [across if b > 0 else across[::-1], down if d < 0 else down[::-1]]


# The directions of a scene that has only tables.
PLANE = Grid.of((0, 0))
