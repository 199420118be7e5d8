"""Features: a number for each region.

A feature is a function from a graph to float64 (n,). A band or a given column hides the
built-in feature of the same name.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from csp_iu.arrays import Floats
from csp_iu.errors import InputError, unknown
from csp_iu.registry import Registry
from csp_iu.scene.raster import COLOURS

if TYPE_CHECKING:
    from csp_iu.scene.graph import RegionGraph

# Each module's features have the same needs: a mean colour, a region map, or the pixels.
_BY_MODULE = {
    "colour": ("r", "g", "b", "intensity", "hue", "saturation"),
    "shape": (
        *("area", "x", "y", "top", "bottom", "left", "right", "width", "height"),
        *("perimeter", "compactness", "holes", "linearity"),
    ),
    "lines": ("segments", "longest_segment", "orientation"),
    "photometry": ("texture", "deviation"),
}
# These hold only in a plane. The others hold in any number of dimensions.
PLANAR_FEATURES = {
    "compactness",
    "holes",
    "linearity",
    *_BY_MODULE["lines"],
    *_BY_MODULE["photometry"],
}

FEATURES: Registry[Callable[["RegionGraph"], Floats]] = Registry(
    "feature",
    {name: f"{__name__}.{module}:{name}" for module, names in _BY_MODULE.items() for name in names},
)


def available(graph: "RegionGraph", given: tuple[str, ...]) -> tuple[str, ...]:
    """The names of the features that a graph has, counting those `given` in its table."""
    own, built_in = ["area", *given, *_bands(graph)], list[str]()
    if set(COLOURS) <= set(own):
        built_in += _BY_MODULE["colour"]
    if graph.shape is not None:
        built_in += _BY_MODULE["shape"] + _BY_MODULE["lines"]
    if graph.raster is not None:
        built_in += _BY_MODULE["photometry"]
    if graph.geometry.ndim != 2:
        built_in = [name for name in built_in if name not in PLANAR_FEATURES]
    return tuple(dict.fromkeys(own + built_in))


def measure(graph: "RegionGraph", name: str) -> Floats:
    if name not in graph.feature_names:
        raise InputError(_why_missing(graph, name))
    bands = _bands(graph)
    return graph.band_means[:, bands[name]].copy() if name in bands else FEATURES[name](graph)


def _bands(graph: "RegionGraph") -> dict[str, int]:
    if graph.raster is None:
        return {}
    named = {name: band for band, name in enumerate(graph.raster.band_names)}
    return graph.raster.colour_bands | named


def _why_missing(graph: "RegionGraph", name: str) -> str:
    if name not in FEATURES and name not in COLOURS:
        return unknown("feature", name, graph.feature_names)
    if name in PLANAR_FEATURES and (count := graph.geometry.ndim) != 2:
        return f"the feature '{name}' needs an image of two dimensions, and this has {count}"
    if graph.raster is not None:
        return (
            f"the feature '{name}' needs red, green and blue, but the image's "
            f"{len(graph.raster.band_names)} band(s) lack those names; name them under `bands`"
        )
    return f"the feature '{name}' needs the image, and this scene has none"
