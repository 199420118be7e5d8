"""Where a map lies on the Earth, which way it faces, and how large its pixels are there."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from csp_iu.arrays import Floats, Ints

_GEOCENTRIC = "EPSG:4978"
_AREA_SLACK = 0.02  # A projection that keeps areas this well is measured as a GIS would.
DISTANCE_SLACK = 0.02  # The share by which a distance may be off, in the worst direction.
_MOST_NORTH_STRAYS = math.radians(60)  # North turns further only on a map at or beside a pole.
_ZONE_SLACK = 1e-3  # Pixels whose sides differ by less count as alike.
_MOST_ROWS_MEASURED = 257  # Sizes change smoothly, so the rows between are interpolated.
_LINES_SURVEYED = 17
_MOST_BLOCKS = 128
_SYSTEMS_KEPT = 64

_Compass = tuple[tuple[float, float], tuple[float, float]]
_AS_DRAWN: _Compass = ((1, 0), (0, 1))


@dataclass(frozen=True)
class Georeference:
    """Where a raster lies on the ground.

    With `transform` as (a, b, c, d, e, f), a pixel's top left corner is at
    x = a·column + b·row + c and y = d·column + e·row + f. `metres_per_unit` is the one scale
    that fits areas on the ground. It is None when the units are degrees or unknown, or the scale
    varies too much. `keeps_distances` says that it fits distances too, in every direction.
    `compass` has the directions of east and of north at the centre, each as (x, y).
    """

    crs: str | None
    transform: tuple[float, float, float, float, float, float]
    metres_per_unit: float | None
    keeps_distances: bool = field(default=True, compare=False)
    compass: _Compass = field(default=_AS_DRAWN, compare=False)

    @classmethod
    def measured(cls, system: Any, transform: Any, shape: tuple[int, ...]) -> Self:
        """From rasterio's CRS and transform, with the one scale that fits the raster, if any.

        Surveyors' projections keep their own metres, so that areas agree with a GIS. Web Mercator's
        would make areas four times too large at 60 degrees of latitude.
        """
        wkt = system.to_wkt()
        place = cls(_short_name(wkt), transform[:6], None)
        has_rotated_pole = "BASEGEOGCRS" in wkt
        if not (system.is_projected or has_rotated_pole):
            return place
        pixels = _on_ground(place, *(np.linspace(0.5, size - 0.5, 3) for size in shape))
        if pixels is None:
            return place
        place = replace(place, compass=_compass(place, pixels))
        if not system.is_projected:
            return place
        areas = pixels.areas / abs(transform.determinant)
        scales = (float(system.linear_units_factor[1]), float(np.sqrt(areas.mean())))
        fitting = (scale for scale in scales if np.allclose(areas, scale**2, _AREA_SLACK, 0))
        place = replace(place, metres_per_unit=next(fitting, None))
        if place.spacing and pixels.distance_error(np.array(place.spacing)) > DISTANCE_SLACK:
            return replace(place, keeps_distances=False)
        return place

    @property
    def spacing(self) -> tuple[float, float] | None:
        """The metres between rows and between columns, where one scale fits distances."""
        if (metres := self.metres_per_unit) is None or not self.keeps_distances:
            return None
        a, b, _, d, e, _ = self.transform
        return math.hypot(b, e) * metres, math.hypot(a, d) * metres

    @property
    def pixel_area(self) -> float | None:
        """In square metres, where one scale fits areas."""
        if (metres := self.metres_per_unit) is None:
            return None
        a, b, _, d, e, _ = self.transform
        return abs(a * e - b * d) * metres**2

    @property
    def bearings(self) -> Floats:
        """(2, 2): how far east, and how far north, lie the next column and the next row."""
        return np.asarray(self.compass @ np.reshape(self.transform, (2, 3))[:, :2])

    def resampled(self, shape: tuple[int, ...], other_shape: tuple[int, ...]) -> Self:
        """The same ground, divided into another number of rows and columns."""
        down, across = (size / other for size, other in zip(shape, other_shape, strict=True))
        a, b, c, d, e, f = self.transform
        return replace(self, transform=(a * across, b * down, c, d * across, e * down, f))

    def on_map(self, pixels: Floats) -> Floats:
        """The map's coordinates (2, n) of columns and rows (2, n)."""
        matrix = np.reshape(self.transform, (2, 3))
        return np.asarray(matrix[:, :2] @ pixels + matrix[:, 2:])


class CellSizes(NamedTuple):
    """Pixels' sizes on the ground, for each row and each block of columns in which they agree."""

    sides: Floats  # (rows, blocks, 2): the metres between rows and between columns
    areas: Floats  # (rows, blocks)
    block_width: int
    distance_error: float  # the most by which a distance is off, if the sides are taken as square

    def zones(self) -> tuple[Floats, Ints]:
        """The sides (zones, 2) of each kind of pixel, and the kind (rows, blocks) of each."""
        sides = self.sides.reshape(-1, 2)
        down, across = np.rint(np.log(sides) / _ZONE_SLACK).astype(np.int64).T
        zone_of = np.unique(down * 2**32 + across, return_inverse=True)[1]
        means = [np.bincount(zone_of, side) / np.bincount(zone_of) for side in sides.T]
        return np.column_stack(means), zone_of.reshape(self.areas.shape)


def cell_sizes(place: Georeference, shape: tuple[int, ...]) -> CellSizes | None:
    """None if some of the map lies off the Earth."""
    height, width = shape
    rows = np.linspace(0.5, height - 0.5, min(height, _MOST_ROWS_MEASURED))
    lines = (np.linspace(0.5, size - 0.5, _LINES_SURVEYED) for size in shape)
    if (survey := _on_ground(place, *lines)) is None:
        return None
    # In degrees and in Mercator, pixels do not change along a row, and one block will do.
    change = np.abs(np.diff(np.log(survey.sizes), axis=1)).sum(axis=1).max()
    block_width = math.ceil(width / np.clip(math.ceil(change / _ZONE_SLACK), 1, _MOST_BLOCKS))
    starts = np.arange(0, width, block_width)
    middles = (starts + np.minimum(starts + block_width, width)) / 2
    if (pixels := _on_ground(place, rows, middles)) is None:
        return None
    centres = np.arange(height) + 0.5
    sizes = np.apply_along_axis(lambda values: np.interp(centres, rows, values), 0, pixels.sizes)
    error = survey.distance_error(survey.sizes[..., :2])
    return CellSizes(sizes[..., :2], sizes[..., 2], block_width, error)


def reproject(points: Floats, source_crs: str, target_crs: str) -> Floats:
    """Points (2 or 3, n) in another CRS, or NaN where they have no place in it."""
    import rasterio.warp

    with rasterio.Env():
        try:
            return np.array(rasterio.warp.transform(source_crs, target_crs, *points))
        except Exception:  # GDAL's errors have no public base class.
            return np.full_like(points, np.nan)


@lru_cache(_SYSTEMS_KEPT)
def _short_name(wkt: str) -> str:
    """A code such as `EPSG:32633`, if the CRS has one. Looking it up takes longer than reading."""
    from rasterio.crs import CRS

    code = CRS.from_wkt(wkt).to_authority(confidence_threshold=100)
    return ":".join(code) if code else wkt


class _Pixels(NamedTuple):
    """Some pixels in space, in metres from the Earth's centre. Each array is (rows, columns, 3)."""

    centres: Floats
    down: Floats  # the step to the next row
    across: Floats  # the step to the next column
    sizes: Floats  # height, width and area

    @property
    def areas(self) -> Floats:
        return self.sizes[..., 2]

    def distance_error(self, sides: Floats) -> float:
        """The largest share by which a distance is off, if pixels are taken for such rectangles."""
        steps = np.stack([self.down, self.across], axis=-1) / sides[..., None, :]
        stretches = np.linalg.svd(steps, compute_uv=False)  # The axes of Tissot's indicatrix.
        return float(np.abs(stretches - 1).max())


def _on_ground(place: Georeference, rows: Floats, columns: Floats) -> _Pixels | None:
    """The pixels with these centres, or None if some lie off the Earth."""
    assert place.crs is not None
    centres = np.stack(np.meshgrid(columns, rows)).reshape(2, -1)
    # A quarter of a pixel each way, since the outer half of a pixel may lie beyond a pole.
    steps = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)]) / 4
    points = place.on_map(np.hstack([centres + step[:, None] for step in steps]))
    in_space = reproject(np.vstack([points, np.zeros(points.shape[1])]), place.crs, _GEOCENTRIC)
    if not np.isfinite(in_space).all():
        return None
    before, after, left, right = in_space.T.reshape(len(steps), len(rows), len(columns), 3)
    down, across = 2 * (after - before), 2 * (right - left)
    sizes = np.linalg.norm(np.stack([down, across, np.cross(down, across)], axis=2), axis=3)
    return _Pixels((before + after) / 2, down, across, sizes) if (sizes > 0).all() else None


def _compass(place: Georeference, pixels: _Pixels) -> _Compass:
    """East and north at the middle pixel. Where north is no one way, the map's own x and y."""
    to_pixels = np.linalg.inv(np.reshape(place.transform, (2, 3))[:, :2])
    by_unit = np.stack([pixels.across, pixels.down], axis=-1) @ to_pixels
    dx, dy, dz = by_unit.reshape(-1, 3, 2).swapaxes(0, 1)
    x, y, _ = pixels.centres.reshape(-1, 3).T
    # Longitude grows round the Earth's axis, and latitude along it.
    middle = len(x) // 2
    east, north = x[middle] * dy[middle] - y[middle] * dx[middle], dz[middle]
    least = math.cos(_MOST_NORTH_STRAYS) * np.hypot(*dz.T) * np.hypot(*north)
    if not (dz @ north > least).all():
        return _AS_DRAWN
    return tuple((east / np.hypot(*east)).tolist()), tuple((north / np.hypot(*north)).tolist())
