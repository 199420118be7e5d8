"""From an image's regions to rows of numbers, in the way that one model was trained on.

Each group of descriptors gives blocks of columns. Its boxes are measured in working pixels, and
grow geometrically, so that what lies near a region is seen in more detail than what lies far.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.arrays import Singles
from csp_iu.errors import InputError
from csp_iu.evidence.descriptors.canvas import (
    Canvas,
    Sites,
    is_photo,
    photo_pixels,
    resized,
    token_grid,
    working_shape,
)
from csp_iu.evidence.descriptors.pooling import (
    FAR,
    BoxMeans,
    arms,
    histograms,
    region_means,
    squares,
    strips,
)
from csp_iu.evidence.descriptors.texture import (
    CELLS,
    WORDS,
    edge_strengths,
    patch_grids,
    pixel_codes,
    responses,
)
from csp_iu.scene import Raster, RegionGraph
from csp_iu.scene.segmenters.channels import channels as as_lab

_MID_GREY = 50  # Puts the first component on the scale of lightness.
_MOST_SPREADS = 50  # Wild values stay within half precision.
_CELL = 4  # Words are pooled in cells this wide, for speed.
# Boxes far from a region take only so many leading channels, which keeps the rows short.
_FEW, _SOME, _MANY = 5, 12, 16
FINE_STRIPS = strips((-1.5, 1.5), (-5, -1.5), (1.5, 5), (-12, -5), (5, 12))
ABOVE_AND_BELOW = [(-FAR, 0.0, -FAR, FAR), (0.0, FAR, -FAR, FAR)]


@dataclass(frozen=True, eq=False)
class Describer:
    """`side` is the working image's longer side, or None to work at each image's own size.

    A photo needs no `band_scaling` (2, B), each band's centre and spread, and no `band_axes`
    (B, 3 or more), which make channels of the scaled bands.
    """

    groups: tuple[str, ...]
    side: int | None
    texture_axes: Singles  # (WORDS, C)
    filters: Singles  # (PATCH_VALUES, K for each scale)
    band_scaling: Singles | None = None
    band_axes: Singles | None = None
    backbone: str | None = None

    def canvas(self, graph: RegionGraph) -> Canvas:
        if (raster := graph.raster) is None:
            raise InputError("a classifier needs an image; give one, or give scores")
        self.require_bands(raster)
        shape = working_shape(raster.shape, self.side)
        limits.WORKING_PIXELS.check(shape[0] * shape[1])
        sites = Sites.of(graph).resampled(shape)
        if self.band_scaling is None or self.band_axes is None:
            picture = photo_pixels(raster, shape)
            tokens = None if self.backbone is None else token_grid(self.backbone, picture)
            return Canvas(sites, as_lab(Raster(picture), 1), tokens=tokens)
        scaled = self._scaled(raster.pixels)
        if raster.valid is not None:
            scaled[~raster.valid] = 0
        components = np.moveaxis(scaled @ self.band_axes, 2, 0)
        channels = np.dstack([resized(np.ascontiguousarray(each), shape) for each in components])
        channels[..., 0] += _MID_GREY
        return Canvas(sites, channels, self._scaled(graph.band_means / raster.scale))

    def describe(self, canvas: Canvas) -> Singles:
        """(n, D): a row for each region."""
        blocks = [block for _, block in self._blocks(canvas)]
        return np.concatenate(blocks, axis=1, dtype=np.float32)

    def column_groups(self, canvas: Canvas) -> list[str | None]:
        """The group of each column, or None for the backbone's."""
        return [group for group, block in self._blocks(canvas) for _ in range(block.shape[1])]

    def _blocks(self, canvas: Canvas) -> Iterator[tuple[str | None, Singles]]:
        maps = Maps(canvas, self.texture_axes, self.filters)
        for group in self.groups:
            yield from zip(repeat(group), GROUPS[group](maps))
        if canvas.tokens is not None:
            yield None, region_means(canvas.tokens, canvas.sites)

    def require_bands(self, raster: Raster) -> None:
        count = raster.pixels.shape[2]
        if self.band_scaling is None:
            if not is_photo(raster):
                raise InputError(
                    f"the classifier is for RGB or grey photos, but this image has {count} "
                    f"band(s) of {raster.pixels.dtype} data"
                )
        elif count != (learned := self.band_scaling.shape[1]):
            raise InputError(f"the classifier is for {learned} band(s), but this image has {count}")

    def _scaled(self, values: NDArray[Any]) -> Singles:
        assert self.band_scaling is not None
        centre, spread = self.band_scaling
        scaled = np.clip((values - centre) / spread, -_MOST_SPREADS, _MOST_SPREADS)
        return np.asarray(scaled, np.float32)


class Maps:
    """The images that several groups pool from, each computed on first use."""

    def __init__(self, canvas: Canvas, texture_axes: Singles, filters: Singles) -> None:
        self.canvas, self.sites = canvas, canvas.sites
        self._texture_axes, self.filters = texture_axes, filters

    @cached_property
    def codes(self) -> NDArray[np.uint16]:
        return pixel_codes(self.canvas.channels)

    @cached_property
    def fine(self) -> Singles:
        """(h, w, C): the strength of horizontal and of vertical edges, then the channels."""
        return np.dstack([edge_strengths(self.canvas.channels), self.canvas.channels])

    @cached_property
    def fine_boxes(self) -> BoxMeans:
        return BoxMeans(self.fine, self.sites)

    @property
    def cell_words(self) -> Singles:
        """(rows, columns, WORDS): the root of each word's share in each small square."""
        y, x = np.indices(self.sites.shape, np.int32).reshape(2, -1)
        rows, columns = (-(-size // _CELL) for size in self.sites.shape)
        members = np.stack([y // _CELL * columns + x // _CELL, y, x])
        counts = histograms(self.codes, members, rows * columns, WORDS)
        counts /= np.bincount(members[0]).astype(np.float32)[:, None]
        return np.sqrt(counts, out=counts).reshape(rows, columns, WORDS)

    @cached_property
    def texture_boxes(self) -> BoxMeans:
        words = self.cell_words
        reduced = words.reshape(-1, WORDS) @ self._texture_axes
        return BoxMeans(reduced.reshape(*words.shape[:2], -1), self.sites, _CELL)


def _bands(maps: Maps) -> list[Singles]:
    means = maps.canvas.band_means
    return [region_means(maps.canvas.channels, maps.sites) if means is None else means]


def _texture(maps: Maps) -> list[Singles]:
    sites, fine = maps.sites, maps.fine
    counts = histograms(maps.codes, sites.members, len(sites), WORDS)
    means = region_means(fine, sites)
    spread = np.sqrt(np.maximum(region_means(fine * fine, sites) - means**2, 0))
    return [np.sqrt(counts / sites.area[:, None]), means, np.log1p(spread)]


def _patches(maps: Maps) -> list[Singles]:
    """The finest responses over the region, and the coarser ones over a square round it."""
    filters = np.hsplit(maps.filters, len(CELLS))
    finest, *coarser = map(responses, patch_grids(maps.canvas.channels), filters)
    boxes = map(BoxMeans, coarser, repeat(maps.sites), CELLS[1:])
    means = [region_means(finest, maps.sites), *(each(squares(18)) for each in boxes)]
    return [np.sqrt(np.abs(each)) for each in means]


def _shape(maps: Maps) -> list[Singles]:
    """The area, the spread down and across, and the slant."""
    sites = maps.sites
    region, *place = sites.members
    y, x = (
        axis + 0.5 - (sites.centres[:, at] * sites.shape[at])[region]
        for at, axis in enumerate(place)
    )
    down, across, both = (np.bincount(region, each) / sites.area for each in (y * y, x * x, y * x))
    slant = both / np.sqrt((down + 1) * (across + 1))
    return [np.column_stack([np.log(sites.area), np.log1p(down), np.log1p(across), slant])]


def _position(maps: Maps) -> list[Singles]:
    """The height, the distance from the middle, and triangular basis functions along each axis."""
    y, x = np.hsplit(maps.sites.centres.astype(np.float32), 2)
    bumps = [
        np.maximum(1 - np.abs(axis * (count - 1) - np.arange(count, dtype=np.float32)), 0)
        for axis, count in ((y, 12), (x, 5))
    ]
    return [y, np.abs(x - 0.5), *bumps]


def _vicinity(maps: Maps) -> list[Singles]:
    return [maps.fine_boxes(squares(1.5))]


def _neighbourhood(maps: Maps) -> list[Singles]:
    return [maps.fine_boxes(squares(1.5, 3.5, 6.5, 12.5))]


def _surroundings(maps: Maps) -> list[Singles]:
    return [
        maps.fine_boxes([*arms(2, 6, 3), *arms(6, 14, 4), *arms(14, 30, 8)], _FEW),
        maps.texture_boxes(squares(10, 22, 48)),
        maps.texture_boxes([*arms(8, 32, 12), *arms(32, 96, 24)], _MANY),
    ]


def _lines(maps: Maps) -> list[Singles]:
    """The rows and columns through the region and beside it."""
    return [maps.fine_boxes(FINE_STRIPS, _FEW), maps.texture_boxes(strips((-4, 4)), _MANY)]


def _scene(maps: Maps) -> list[Singles]:
    """All that lies above the region, and all that lies below."""
    return [maps.texture_boxes(ABOVE_AND_BELOW, _SOME)]


GROUPS: dict[str, Callable[[Maps], list[Singles]]] = {
    "bands": _bands,
    "texture": _texture,
    "patches": _patches,
    "shape": _shape,
    "position": _position,
    "vicinity": _vicinity,
    "neighbourhood": _neighbourhood,
    "surroundings": _surroundings,
    "lines": _lines,
    "scene": _scene,
}
