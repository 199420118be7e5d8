"""An image and its regions at the size, and in the colour space, that descriptors work in."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints, Singles
from csp_iu.evidence.gathering import nearest_pixels
from csp_iu.scene import Raster, RegionGraph

# Resampling changes texture, so an image this near to the working size stays as it is.
_SIZE_TOLERANCE = 1.25


@dataclass(frozen=True, eq=False)
class Sites:
    """Regions on the working grid. `centres` (n, 2) are y and x, from 0 to 1."""

    region_map: Ints
    centres: Floats

    @classmethod
    def of(cls, graph: RegionGraph) -> Self:
        return cls(graph.region_map, np.column_stack([graph.feature("y"), graph.feature("x")]))

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def shape(self) -> tuple[int, int]:
        return self.region_map.shape[0], self.region_map.shape[1]

    @cached_property
    def members(self) -> NDArray[np.int32]:
        """(3, k): each pixel's region, row and column. A region with none borrows its centre."""
        inside = self.region_map >= 0
        owners = self.region_map[inside]
        lost = np.flatnonzero(np.bincount(owners, minlength=len(self)) == 0)
        borrowed = [lost, *(self.centres[lost] * self.shape).astype(np.int32).T]
        own = [owners, *(axis[inside] for axis in np.indices(self.shape, np.int32))]
        return np.concatenate([own, borrowed], axis=1, dtype=np.int32)

    @cached_property
    def area(self) -> Singles:
        return np.bincount(self.members[0], minlength=len(self)).astype(np.float32)

    def resampled(self, shape: tuple[int, int]) -> "Sites":
        rows, columns = nearest_pixels(self.shape, shape)
        return Sites(self.region_map[rows].take(columns, axis=1), self.centres)

    def mirrored(self) -> "Sites":
        return Sites(self.region_map[:, ::-1].copy(), self.centres * (1, -1) + (0, 1))


@dataclass(frozen=True, eq=False)
class Canvas:
    """`channels` (h, w, 3 or more) is CIELAB, or the bands' principal components on its scale."""

    sites: Sites
    channels: Singles
    band_means: Singles | None = None  # (n, B), of an image that is no photo
    tokens: Singles | None = None  # (rows, columns, C), from a backbone

    def mirrored(self) -> "Canvas":
        return replace(
            self,
            sites=self.sites.mirrored(),
            channels=self.channels[:, ::-1].copy(),
            tokens=None if self.tokens is None else self.tokens[:, ::-1].copy(),
        )


def is_photo(raster: Raster) -> bool:
    """Whether the bands are red, green and blue, or grey, with a known white."""
    has_colours = len(raster.colour_bands) == 3 and raster.pixels.shape[2] <= 3
    return has_colours and (raster.bands is None or raster.pixels.dtype == np.uint8)


def working_shape(shape: tuple[int, ...], side: int | None) -> tuple[int, int]:
    """The shape whose longer side is about `side`."""
    if side is None or 1 / _SIZE_TOLERANCE <= side / max(shape) <= _SIZE_TOLERANCE:
        return shape[0], shape[1]
    height, width = (max(1, round(size * side / max(shape))) for size in shape)
    return height, width


def photo_pixels(raster: Raster, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """(h, w, 3): a photo as RGB, black at nodata."""
    pixels = raster.pixels if raster.valid is None else raster.pixels * raster.valid[..., None]
    if pixels.dtype != np.uint8:
        levels = np.nan_to_num(pixels * np.float32(raster.scale))
        pixels = levels.round().clip(0, 255).astype(np.uint8)
    if (order := list(raster.colour_bands.values())) != [0, 1, 2]:
        pixels = pixels[..., order]
    return resized(pixels, shape)


def resized(pixels: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    """Resample an RGB picture, or one band of float32."""
    if pixels.shape[:2] == shape:
        return pixels
    from PIL import Image

    picture = Image.fromarray(pixels).resize(shape[::-1], Image.Resampling.LANCZOS, reducing_gap=3)
    return np.asarray(picture)
