"""The image that a scene's features describe, and how well it matches the real one."""

import logging
from collections.abc import Iterable

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.raster import Raster

_log = logging.getLogger(__name__)


def synthesise(graph: RegionGraph) -> Raster:
    """Each region painted in its mean band values, in the image's own dtype."""
    raster = _raster(graph)
    means = graph.band_means / raster.scale
    means = means if raster.pixels.dtype.kind == "f" else means.round()
    valid = graph.region_map >= 0
    pixels = graph.paint(means.astype(raster.pixels.dtype))
    return Raster(pixels, None if valid.all() else valid, raster.bands, raster.georeference)


def similarity(graph: RegionGraph) -> float:
    """The share of the image's variance that the synthesised image keeps.

    It is 0 for one region over a varied image, and 1 when every region is flat.
    """
    if not len(graph):
        return 1.0
    inside = graph.region_map >= 0
    real, painted = _raster(graph).pixels, synthesise(graph).pixels
    error = variance = 0.0
    for band in range(real.shape[-1]):
        values: Floats = real[..., band][inside].astype(np.float64)
        error += float(np.mean((values - painted[..., band][inside]) ** 2))
        variance += float(np.var(values - values[0]))
    return max(0.0, 1 - error / variance) if variance else 1.0


def first_similar(raster: Raster, attempts: Iterable[Ints], wanted: float) -> Ints:
    """The first segmentation whose similarity is as `wanted`, or else the last, with a warning."""
    for ids in attempts:
        graph = RegionGraph.from_segments(ids, raster)
        if (score := similarity(graph)) >= wanted:
            return ids
    _log.warning(
        f"The similarity is {score:.3f} with {len(graph):,} regions, short of {wanted}. "
        "Lower the segmenter's `similarity`, or start from more `regions`."
    )
    return ids


def _raster(graph: RegionGraph) -> Raster:
    if graph.raster is None:
        raise InputError("synthesis needs the image, and this scene has none")
    return graph.raster
