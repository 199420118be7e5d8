"""Segmentations that lose no border: single pixels, flat colours and intersections."""

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.graphs import pack_pairs
from csp_iu.scene.raster import Raster
from csp_iu.scene.runs import Runs, run_starts
from csp_iu.scene.segmenters.antialiasing import without_blends

# What passes for a drawing: see `flat_zones`.
_SAMPLED_ROWS = 32
_LEAST_RUN = 5
_LEAST_ZONE = 20
_MOST_COLOURS = 64
_ZONES_A_REGION = 4


def pixels(raster: Raster) -> Ints:
    """A region for each pixel."""
    height, width = raster.shape
    limits.REGIONS.check(height * width if raster.valid is None else int(raster.valid.sum()))
    return np.arange(height * width, dtype=np.int32).reshape(height, width)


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
    height, width = raster.shape
    # A few rows suffice to turn a photo away.
    rows = slice(None, None, 1 + height // _SAMPLED_ROWS)
    sample = raster.pixels[rows]
    changes = len(run_starts(sample, None if raster.valid is None else raster.valid[rows]))
    if changes / len(sample) > max(width / _LEAST_RUN, 2 * regions**0.5 + 2):
        return None
    starts = run_starts(raster.pixels, raster.valid)
    colours = raster.pixels.reshape(height * width, -1)[starts[:-1]]
    palette, keys = np.unique(colours.view(f"V{colours[0].nbytes}").ravel(), return_inverse=True)
    runs = without_blends(raster, Runs.from_keys(raster.shape, starts, keys, raster.valid), keys)
    zones = runs.region_count
    are_large = zones * _LEAST_ZONE <= runs.spans.length.sum()
    are_few = zones <= _ZONES_A_REGION * regions or len(palette) <= _MOST_COLOURS
    return runs.region_map if zones <= regions or (are_large and are_few) else None
