"""Where a map lies on the Earth, and how large its pixels are there."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from csp_iu.arrays import Floats, Ints

_GEOCENTRIC = "EPSG:4978"
_AREA_SLACK = 0.02  # A projection that keeps areas this well is measured as a GIS would.
_ZONE_SLACK = 1e-3  # Pixels whose sides differ by less count as alike.
_MOST_ROWS_MEASURED = 257  # Sizes change smoothly, so the rows between are interpolated.
_MOST_BLOCKS = 128
_SYSTEMS_KEPT = 64


@dataclass(frozen=True)
class Georeference:
    """Where a raster lies on the ground.

    With `transform` as (a, b, c, d, e, f), a pixel's top left corner is at
    x = a·column + b·row + c and y = d·column + e·row + f. `metres_per_unit` is measured on
    the ground. It is None when the units are degrees or unknown, or the scale varies too much.
    """

    crs: str | None
    transform: tuple[float, float, float, float, float, float]
    metres_per_unit: float | None

    @classmethod
    def measured(cls, system: Any, transform: Any, shape: tuple[int, ...]) -> Self:
        """From rasterio's CRS and transform, with the one scale that fits the raster, if any.

        Surveyors' projections keep their own metres, so that areas agree with a GIS. Web Mercator's
        would make areas four times too large at 60 degrees of latitude.
        """
        place = cls(_short_name(system.to_wkt()), transform[:6], None)
        if not system.is_projected:
            return place
        sides = _pixel_sides(place, *(np.linspace(0.5, size - 0.5, 3) for size in shape))
        if sides is None:
            return place
        areas = sides[..., 2] / abs(transform.determinant)
        scales = (float(system.linear_units_factor[1]), float(np.sqrt(areas.mean())))
        fitting = (scale for scale in scales if np.allclose(areas, scale**2, _AREA_SLACK, 0))
        return cls(place.crs, place.transform, next(fitting, None))

    @property
    def spacing(self) -> tuple[float, float] | None:
        """The metres between rows and between columns, where one scale fits."""
        if (metres := self.metres_per_unit) is None:
            return None
        a, b, _, d, e, _ = self.transform
        return math.hypot(b, e) * metres, math.hypot(a, d) * metres

    @property
    def squareness(self) -> float:
        """A pixel's area over the product of its sides: 1 unless the transform shears."""
        a, b, _, d, e, _ = self.transform
        return abs(a * e - b * d) / (math.hypot(b, e) * math.hypot(a, d))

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
    survey = _pixel_sides(place, rows[:: 1 + len(rows) // 16], np.linspace(0.5, width - 0.5, 17))
    if survey is None:
        return None
    # In degrees and in Mercator, pixels do not change along a row, and one block will do.
    change = np.abs(np.diff(np.log(survey), axis=1)).sum(axis=1).max()
    block_width = math.ceil(width / np.clip(math.ceil(change / _ZONE_SLACK), 1, _MOST_BLOCKS))
    starts = np.arange(0, width, block_width)
    middles = (starts + np.minimum(starts + block_width, width)) / 2
    if (measured := _pixel_sides(place, rows, middles)) is None:
        return None
    centres = np.arange(height) + 0.5
    sizes = np.apply_along_axis(lambda values: np.interp(centres, rows, values), 0, measured)
    return CellSizes(sizes[..., :2], sizes[..., 2], block_width)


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


def _pixel_sides(place: Georeference, rows: Floats, columns: Floats) -> Floats | None:
    """(rows, columns, 3): the height, width and area on the ground of pixels with these centres."""
    assert place.crs is not None
    centres = np.stack(np.meshgrid(columns, rows)).reshape(2, -1)
    # A quarter of a pixel each way, since the outer half of a pixel may lie beyond a pole.
    steps = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)]) / 4
    points = place.on_map(np.hstack([centres + step[:, None] for step in steps]))
    in_space = reproject(np.vstack([points, np.zeros(points.shape[1])]), place.crs, _GEOCENTRIC)
    if not np.isfinite(in_space).all():
        return None
    before, after, left, right = np.split(in_space.T, 4)
    down, across = 2 * (after - before), 2 * (right - left)
    sizes = np.linalg.norm([down, across, np.cross(down, across)], axis=2).T
    return sizes.reshape(len(rows), len(columns), 3) if (sizes > 0).all() else None
