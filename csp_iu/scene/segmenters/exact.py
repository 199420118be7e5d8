"""Segmentations that lose no border: single pixels, intersections and a drawing's flat colours."""

import math
from itertools import product

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Bools, Ints
from csp_iu.errors import InputError
from csp_iu.graphs import pack_pairs
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.raster import Raster
from csp_iu.scene.runs import Runs, run_starts
from csp_iu.scene.segmenters.split_merge import merge_specks

# What passes for a drawing: see `flat_zones`.
_SAMPLED_ROWS = 32
_LEAST_RUN, _LEAST_ZONE = 5, 20  # Mean sizes in pixels. A photo's are near 1.
_MOST_COLOURS, _ZONES_A_REGION = 64, 4

# What passes for anti-aliasing: see `_without_blends`.
_LEAST_BLENDS = 8  # If fewer colours occur only in thin zones, the artist chose them.
_LEAST_SOLID = 0.5  # The share of the image that is in solid zones.
_LEAST_REACHED = 0.95  # The share of the other pixels that have a solid zone in reach.
_REACH = 4  # In pixels: wider than the blur of any usual resampling.
_OVERSHOOT = 1 / 8  # Of the range of colours: resampling rings beside an edge.
_LEAST_AREA = 16  # The tip of a sharp corner leaves a scrap that is out of any zone's reach.


def pixels(raster: Raster) -> Ints:
    """A region for each pixel."""
    limits.REGIONS.check(valid_area(raster))
    return np.arange(math.prod(raster.shape), dtype=np.int32).reshape(raster.shape)


def valid_area(raster: Raster) -> int:
    """The number of pixels that have data."""
    return math.prod(raster.shape) if raster.valid is None else int(raster.valid.sum())


def intersect(one: Ints, other: Ints) -> Ints:
    """Ids whose regions cross the borders of neither segmentation."""
    if one.shape != other.shape:
        raise InputError(f"cannot intersect segments of shapes {one.shape} and {other.shape}")
    starts = np.sort(np.concatenate([run_starts(ids[..., None], None) for ids in (one, other)]))
    starts = starts[np.diff(starts, prepend=-1) > 0]
    first, second = (
        np.unique(ids.ravel()[starts[:-1]], return_inverse=True)[1] for ids in (one, other)
    )
    return Runs.from_keys(one.shape, starts, pack_pairs(first, second), None).region_map


def flat_zones(raster: Raster, regions: float) -> Ints | None:
    """The connected areas of one colour if the raster is a drawing, and otherwise None.

    A drawing has no more zones than the `regions` wanted, or else zones that are large on
    average and either few or of few colours.
    """
    height, width = raster.shape[0], raster.shape[-1]
    # A few rows suffice to turn a photo away.
    rows = slice(None, None, 1 + height // _SAMPLED_ROWS)
    sample = raster.pixels[rows]
    changes = len(run_starts(sample, None if raster.valid is None else raster.valid[rows]))
    if changes * width / sample[..., 0].size > max(width / _LEAST_RUN, 2 * regions**0.5 + 2):
        return None
    # Much of a scan is empty, and so it has long runs too.
    if len(raster.shape) > 2 and len(np.unique(sample[..., 0])) > _MOST_COLOURS:
        return None
    starts = run_starts(raster.pixels, raster.valid)
    colours = raster.pixels.reshape(math.prod(raster.shape), -1)[starts[:-1]]
    palette, keys = np.unique(colours.view(f"V{colours[0].nbytes}").ravel(), return_inverse=True)
    runs = _without_blends(raster, Runs.from_keys(raster.shape, starts, keys, raster.valid), keys)
    zones = runs.region_count
    are_large = zones * _LEAST_ZONE <= runs.spans.length.sum()
    are_few = zones <= _ZONES_A_REGION * regions or len(palette) <= _MOST_COLOURS
    return runs.region_map if zones <= regions or (are_large and are_few) else None


def _without_blends(raster: Raster, zones: Runs, colour_keys: Ints) -> Runs:
    """The flat `zones`, with each anti-aliased pixel given to a zone that it was blended from.

    `colour_keys` numbers each run's colour. A zone is solid if it holds a 3 by 3 block. Thin
    strokes, whose colours lie between no solid zones nearby, become zones of their own.
    """
    if len(raster.shape) > 2 or not raster.colour_bands or colour_keys.max() < _LEAST_BLENDS:
        return zones
    is_solid = _solid_zones(zones)
    blends = np.setdiff1d(colour_keys[zones.region >= 0], colour_keys[is_solid[zones.region]])
    solid = zones.paint(np.where(is_solid[zones.region], colour_keys, -1))
    thin = (solid < 0) & (zones.region_map >= 0)
    if len(blends) < _LEAST_BLENDS or thin.sum() > (1 - _LEAST_SOLID) * zones.spans.length.sum():
        return zones
    nearest, is_blend = _sources(raster, solid, thin)
    if (nearest >= 0).mean() < _LEAST_REACHED:
        return zones
    solid[thin] = np.where(is_blend, nearest, colour_keys.max() + 1)
    graph = RegionGraph.from_segments(solid, raster)
    return Runs.from_ids(graph.paint(merge_specks(graph, _LEAST_AREA)), raster.valid)


def _solid_zones(zones: Runs) -> Bools:
    """Whether each zone is solid. A last entry, False, serves the ignored pixels."""
    ids = zones.region_map
    level = (ids[:, :-2] == ids[:, 1:-1]) & (ids[:, 2:] == ids[:, 1:-1])
    middle = ids[1:-1, 1:-1]
    upright = (ids[:-2, 1:-1] == middle) & (ids[2:, 1:-1] == middle)
    is_solid = np.zeros(zones.region_count + 1, bool)
    is_solid[middle[upright & level[:-2] & level[1:-1] & level[2:]]] = True
    is_solid[-1] = False
    return is_solid


def _sources(raster: Raster, solid: Ints, thin: Bools) -> tuple[Ints, Bools]:
    """For each thin pixel, the key of the most similar solid colour in reach (or -1).

    Also whether its colour lies between those of the solid zones in reach.
    """
    rows, columns = np.nonzero(thin)
    own = raster.pixels[rows, columns].astype(np.float64)
    nearest, least = np.full(len(own), -1), np.full(len(own), np.inf)
    low, high = np.full(own.shape, np.inf), np.full(own.shape, -np.inf)
    for down, right in product(range(-_REACH, _REACH + 1), repeat=2):
        at = (rows + down).clip(0, thin.shape[0] - 1), (columns + right).clip(0, thin.shape[1] - 1)
        key = solid[at]
        colour = np.where(key[:, None] >= 0, raster.pixels[at], np.nan)
        low, high = np.fmin(low, colour), np.fmax(high, colour)
        difference = ((colour - own) ** 2).sum(axis=1)
        closer = difference < least
        nearest[closer], least[closer] = key[closer], difference[closer]
    slack = _OVERSHOOT * np.ptp(own)
    return nearest, np.asarray(((low - slack <= own) & (own <= high + slack)).all(axis=1))
