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
from csp_iu.evidence.descriptors.likeness import diffused, looks_of, of_lookalikes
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
    colour_patch_grids,
    edge_strengths,
    orientation_grids,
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
_FEW, _SOME, _MANY, _MOST = 5, 12, 16, 20
_FAINT_EDGE = 0.05  # Added to a strength, so that a flat area has no orientation.
_EXPANSE = 50  # pixels: the unit in which the spread of an even area is about 1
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
    colour_filters: Singles | None = None  # as `filters`, for the group `colour_patches`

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
        maps = Maps(canvas, self)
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

    def __init__(self, canvas: Canvas, describer: Describer) -> None:
        self.canvas, self.sites, self.describer = canvas, canvas.sites, describer

    @cached_property
    def codes(self) -> NDArray[np.uint16]:
        return pixel_codes(self.canvas.channels)

    @cached_property
    def region_words(self) -> Singles:
        """(n, WORDS): the root of each word's share in each region."""
        counts = histograms(self.codes, self.sites.members, len(self.sites), WORDS)
        return np.asarray(np.sqrt(counts / self.sites.area[:, None]))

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
        reduced = words.reshape(-1, WORDS) @ self.describer.texture_axes
        return BoxMeans(reduced.reshape(*words.shape[:2], -1), self.sites, _CELL)


def _bands(maps: Maps) -> list[Singles]:
    means = maps.canvas.band_means
    return [region_means(maps.canvas.channels, maps.sites) if means is None else means]


def _texture(maps: Maps) -> list[Singles]:
    sites, fine = maps.sites, maps.fine
    means = region_means(fine, sites)
    spread = np.sqrt(np.maximum(region_means(fine * fine, sites) - means**2, 0))
    return [maps.region_words, means, np.log1p(spread)]


def _patches(maps: Maps) -> list[Singles]:
    return _pooled(patch_grids(maps.canvas.channels), maps.describer.filters, maps.sites, (18, 18))


def _colour_patches(maps: Maps) -> list[Singles]:
    filters = maps.describer.colour_filters
    assert filters is not None
    return _pooled(colour_patch_grids(maps.canvas.channels), filters, maps.sites, (5, 10))


def _pooled(
    grids: Iterator[Singles], filters: Singles, sites: Sites, radii: tuple[int, int]
) -> list[Singles]:
    """The finest responses over the region, and the coarser ones over squares round it."""
    finest, *coarser = map(responses, grids, np.hsplit(filters, len(CELLS)))
    means = [region_means(finest, sites)]
    for values, cell, radius in zip(coarser, CELLS[1:], radii, strict=True):
        means.append(BoxMeans(values, sites, cell)(squares(radius)))
    return [np.sqrt(np.abs(each)) for each in means]


def _orientation(maps: Maps) -> list[Singles]:
    """How strong, how parallel and how square the edges nearby are, whichever way they run."""
    blocks = []
    for scale, grid in enumerate(orientation_grids(maps.canvas.channels)):
        cell = 2**scale
        means = BoxMeans(grid, maps.sites, cell)(squares(3 * cell, 10 * cell))
        strength, *harmonics = means.reshape(len(means), 2, grid.shape[2]).transpose(2, 0, 1)
        strength = strength + _FAINT_EDGE
        parallel, square = np.hypot(*harmonics[:2]), np.hypot(*harmonics[2:])
        blocks += [np.log(strength), parallel / strength, square / strength]
    return blocks


def _expanse(maps: Maps) -> list[Singles]:
    """The place, spread and looks of the even area that a region is in; its lookalikes' texture."""
    sites, looks = maps.sites, looks_of(maps.canvas)
    words = maps.region_words @ maps.describer.texture_axes[:, :_MOST]
    # In double precision, since a variance is the difference of two large numbers.
    places, blocks = sites.centres * sites.shape / _EXPANSE, []
    for means in diffused(np.hstack([places, places**2, looks, words]), sites, looks):
        centre, square, appearance = np.hsplit(means, [2, 4])
        blocks += [centre - places, np.sqrt(np.abs(square - centre**2)), appearance]
    return [np.hstack(blocks, dtype=np.float32), of_lookalikes(words, looks)]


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
    "colour_patches": _colour_patches,
    "orientation": _orientation,
    "shape": _shape,
    "position": _position,
    "vicinity": _vicinity,
    "neighbourhood": _neighbourhood,
    "surroundings": _surroundings,
    "expanse": _expanse,
    "lines": _lines,
    "scene": _scene,
}
