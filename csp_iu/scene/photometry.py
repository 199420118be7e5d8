"""Features of a region's pixel values: band means, colour, texture and deviation."""

import math
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints
from csp_iu.jit import kernel
from csp_iu.scene.raster import COLOURS, Raster
from csp_iu.scene.runs import Runs
from csp_iu.scene.windows import strips

if TYPE_CHECKING:
    from csp_iu.scene.graph import RegionGraph

# For texture, a photo is reduced for as long as it keeps this many pixels, in all and in a region.
_TEXTURE_PIXELS = 76_800
_LEAST_TEXTURE_AREA = 120


def band_means(runs: Runs, raster: Raster, area: Ints) -> Floats:
    """(n, B): each region's mean in each band."""
    sums = np.zeros((runs.region_count, raster.pixels.shape[-1]))
    _sum_bands(_flat_pixels(raster), runs.starts, runs.region, sums)
    return sums / area[:, None] * raster.scale


def r(graph: "RegionGraph") -> Floats:
    return _chromaticity(graph, graph.feature("red"))


def g(graph: "RegionGraph") -> Floats:
    return _chromaticity(graph, graph.feature("green"))


def b(graph: "RegionGraph") -> Floats:
    return _chromaticity(graph, graph.feature("blue"))


def intensity(graph: "RegionGraph") -> Floats:
    red, green, blue = map(graph.feature, COLOURS)
    return (red + green + blue) / 3


def hue(graph: "RegionGraph") -> Floats:
    red, green, blue = map(graph.feature, COLOURS)
    angle = np.degrees(np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue))
    # Rounding keeps pure yellow at 60 exactly, where an inclusive range may end.
    return np.asarray(angle.round(10) % 360)


def saturation(graph: "RegionGraph") -> Floats:
    red, green, blue = map(graph.feature, COLOURS)
    least = np.minimum(np.minimum(red, green), blue)
    return np.clip(1 - 3 * _chromaticity(graph, least), 0, 1).round(12)


def _chromaticity(graph: "RegionGraph", part: Floats) -> Floats:
    """A share of red + green + blue. Black counts as grey."""
    red, green, blue = map(graph.feature, COLOURS)
    total = red + green + blue
    return np.asarray(np.divide(part, total, out=np.full(len(graph), 1 / 3), where=total != 0))


def texture(graph: "RegionGraph") -> Floats:
    """The mean gradient of intensity. Steps across the region's outline count as zero."""
    return _variation(graph, _texture_block(graph))[:, 0]


def _texture_block(graph: "RegionGraph") -> int:
    """The side of the blocks that stand for pixels. Only in a photo has a pixel no fixed size."""
    raster = cast(Raster, graph.raster)
    if raster.georeference is not None or raster.bands is not None:
        return 1
    by_image = int((raster.shape[0] * raster.shape[1] / _TEXTURE_PIXELS) ** 0.5)
    if graph.is_merged:  # An object's texture must not depend on what other objects there are.
        return max(1, by_image)
    by_regions = int((graph.total_area / max(len(graph), 1) / _LEAST_TEXTURE_AREA) ** 0.5)
    return max(1, min(by_image, by_regions))


def deviation(graph: "RegionGraph") -> Floats:
    """The standard deviation of intensity."""
    return _variation(graph, 1)[:, 1]


def band_deviation(graph: "RegionGraph", band: int) -> Floats:
    """The standard deviation of one band, in any number of dimensions."""
    raster, spans = cast(Raster, graph.raster), graph.runs.spans
    starts = spans.line * graph.geometry.shape[-1] + spans.first
    means, squares = graph.band_means[spans.region, band] / raster.scale, np.zeros(len(starts))
    _sum_squares(_flat_pixels(raster), band, starts, starts + spans.length, means, squares)
    return np.asarray(np.sqrt(graph.runs.total(squares) / graph.area) * raster.scale)


def _variation(graph: "RegionGraph", block: int) -> Floats:
    """(n, 2): texture and deviation. With no red, green and blue, intensity is of all bands."""
    raster = cast(Raster, graph.raster)
    colours = raster.colour_bands
    bands = np.array(list(colours.values()) if len(colours) == 3 else range(len(raster.band_names)))
    means = graph.band_means[:, bands].sum(axis=1) / raster.scale
    runs, pixels = graph.runs, _flat_pixels(raster)
    across = math.ceil(runs.shape[1] / block)
    owners, values = np.full((2, across), -1, np.int32), np.zeros((2, across))
    sums = np.zeros((len(graph), 3))
    for rows in strips((math.ceil(runs.shape[0] / block), runs.shape[1] * block)):
        top, bottom = rows.start * block, min(rows.stop * block, runs.shape[0])
        regions = runs.region_lines(slice(top, bottom))
        _sum_variation(pixels, bands, regions, top, block, means, owners, values, sums)
    sums = sums[:, :2] / np.maximum(sums[:, 2:], 1)
    sums[:, 1] **= 0.5
    return np.asfortranarray(sums * (raster.scale / len(bands)))


def _flat_pixels(raster: Raster) -> NDArray[Any]:
    """(H·W, B), always read-only, so that kernels compile once for each dtype."""
    flat = np.ascontiguousarray(raster.pixels).reshape(-1, raster.pixels.shape[-1])
    flat.flags.writeable = False
    return flat


@kernel
def _sum_bands(pixels: NDArray[Any], starts: Ints, region_of: Ints, sums: Floats) -> None:
    for run in range(len(region_of)):
        if region_of[run] >= 0:
            for band in range(pixels.shape[1]):
                total = 0.0
                for pixel in range(starts[run], starts[run + 1]):
                    total += pixels[pixel, band]
                sums[region_of[run], band] += total


@kernel
def _sum_squares(
    pixels: NDArray[Any], band: int, starts: Ints, stops: Ints, means: Floats, squares: Floats
) -> None:
    for span in range(len(starts)):
        for pixel in range(starts[span], stops[span]):
            squares[span] += (pixels[pixel, band] - means[span]) ** 2


@kernel
def _sum_variation(
    pixels: NDArray[Any],
    bands: Ints,
    regions: Ints,
    top: int,
    block: int,
    means: Floats,
    owners: Ints,
    values: Floats,
    sums: Floats,
) -> None:
    """Add up gradients, squared deviations and blocks, for a strip of `regions` from row `top`.

    A block belongs to the region at its middle, and has the mean intensity of that region's pixels
    in it. `owners` and `values` carry the last two rows of blocks from strip to strip.
    """
    height, width = regions.shape
    for first_row in range(0, height, block):
        this, end_row = (top + first_row) // block % 2, min(first_row + block, height)
        for at in range(owners.shape[1]):
            first_column, end_column = at * block, min((at + 1) * block, width)
            region = regions[(first_row + end_row) >> 1, (first_column + end_column) >> 1]
            owners[this, at] = region
            if region < 0:
                continue
            value = count = down = across = 0.0
            if block == 1:  # The usual case, spared the loops below.
                for band in bands:
                    value += pixels[(top + first_row) * width + at, band]
            else:
                for row in range(first_row, end_row):
                    for column in range(first_column, end_column):
                        if regions[row, column] == region:
                            count += 1
                            for band in bands:
                                value += pixels[(top + row) * width + column, band]
                value /= count
            values[this, at] = value
            if owners[1 - this, at] == region:
                down = value - values[1 - this, at]
            if at and owners[this, at - 1] == region:
                across = value - values[this, at - 1]
            sums[region, 0] += np.sqrt(down**2 + across**2)
            sums[region, 1] += (value - means[region]) ** 2
            sums[region, 2] += 1
