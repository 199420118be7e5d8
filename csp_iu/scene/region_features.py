"""Features: a number for each region, built in or derived by a knowledge base.

A feature is a function from a graph to float64 (n,). A band or a given column hides the
built-in feature of the same name.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError, unknown
from csp_iu.registry import Registry
from csp_iu.scene.photometry import band_deviation
from csp_iu.scene.raster import COLOURS

if TYPE_CHECKING:
    from csp_iu.scene.graph import RegionGraph

# By what they need: a mean colour, a region map, or the pixels.
COLOUR_FEATURES = ("r", "g", "b", "intensity", "hue", "saturation")
_OF_SHAPE = ("area", "x", "y", "top", "bottom", "left", "right", "width", "height", "perimeter")
_OF_OUTLINE = ("compactness", "holes", "linearity", "segments", "longest_segment", "orientation")
_OF_HULL = ("length", "elongation", "rectangularity", "solidity")
_OF_PIXELS = ("texture", "deviation")
# These hold only in a volume, and these only in a plane. The others hold in both.
DEPTH_FEATURES = ("z", "front", "back", "depth")
PLANAR_FEATURES = {*_OF_OUTLINE, *_OF_PIXELS} - {"holes"}

FEATURES: Registry[Callable[..., Floats]] = Registry(
    "feature",
    {name: f"csp_iu.scene.photometry:{name}" for name in COLOUR_FEATURES}
    | {name: f"csp_iu.scene.morphometry:{name}" for name in _OF_SHAPE + _OF_OUTLINE}
    | {name: f"csp_iu.scene.morphometry:{name}" for name in DEPTH_FEATURES}
    | {name: f"csp_iu.scene.hulls:{name}" for name in _OF_HULL}
    | {"thickness": "csp_iu.scene.widths:thickness"}
    | {name: f"csp_iu.scene.photometry:{name}" for name in _OF_PIXELS},
)
# A file's own bands and columns may well be called `length` or `thickness`, but not these.
RESERVED = {*COLOUR_FEATURES, *_OF_SHAPE, *_OF_OUTLINE, *_OF_PIXELS}


def available(graph: "RegionGraph", given: tuple[str, ...]) -> tuple[str, ...]:
    """The names of the features that a graph has, counting those `given` in its table."""
    own, built_in = ["area", *given, *_bands(graph)], list[str]()
    if set(COLOURS) <= set(own):
        built_in += COLOUR_FEATURES
    if graph.shape is not None:
        built_in += (*_OF_SHAPE, *DEPTH_FEATURES, *_OF_OUTLINE, *_OF_HULL, "thickness")
    if graph.raster is not None:
        built_in += (*_OF_PIXELS, *(f"{band}_deviation" for band in _bands(graph)))
    lacking = withheld(graph)
    return tuple(dict.fromkeys(own + [name for name in built_in if name not in lacking]))


def withheld(graph: "RegionGraph") -> dict[str, str]:
    """Features that a graph lacks for a known reason, such as its dimensions, each with that."""
    if (count := graph.geometry.ndim) == 2:
        needs = "needs a volume, or a band or a column of that name"
        return {name: f"the feature '{name}' {needs}" for name in DEPTH_FEATURES} | graph.withheld
    return graph.withheld | {
        name: f"the feature '{name}' needs an image of two dimensions, and this has {count}"
        for name in PLANAR_FEATURES
    }


def measure(graph: "RegionGraph", name: str) -> Floats:
    if name not in graph.feature_names:
        raise InputError(_why_missing(graph, name))
    bands = _bands(graph)
    if name in bands:
        return graph.band_means[:, bands[name]].copy()
    if name in FEATURES:
        return FEATURES[name](graph)
    return band_deviation(graph, bands[name.removesuffix("_deviation")])


def is_built_in(graph: "RegionGraph", name: str) -> bool:
    """Whether a name has its usual meaning, which a band or a given column would hide."""
    return name == "area" or name not in (*graph.given_features, *_bands(graph))


def _bands(graph: "RegionGraph") -> dict[str, int]:
    if graph.raster is None:
        return {}
    named = {name: band for band, name in enumerate(graph.raster.band_names)}
    return graph.raster.colour_bands | named


def _why_missing(graph: "RegionGraph", name: str) -> str:
    if reason := withheld(graph).get(name):
        return reason
    if name not in FEATURES and name not in COLOURS:
        return unknown("feature", name, graph.feature_names)
    if graph.raster is not None:
        return (
            f"the feature '{name}' needs red, green and blue, but the image's "
            f"{len(graph.raster.band_names)} band(s) lack those names; name them under `bands`"
        )
    return f"the feature '{name}' needs the image, and this scene has none"


class Formula(Protocol):
    """A number or a condition, computed from the features that it names."""

    @property
    def features(self) -> frozenset[str]: ...

    def evaluate(self, values: Callable[[str], Floats], /) -> Any: ...


class Features:
    """Call it with a name for that feature's value in each region. Do not change the arrays."""

    def __init__(self, graph: "RegionGraph", definitions: Mapping[str, Formula]) -> None:
        self.graph = graph
        self._definitions = definitions
        self._derived: dict[str, Floats] = {}

    def __call__(self, name: str) -> Floats:
        if name not in self._definitions:
            return self.measured(name)
        # A stack rather than recursion: definitions have no cycles, but may chain deeply.
        pending = [name]
        while name not in self._derived:
            definition = self._definitions[pending[-1]]
            waiting = (part for part in definition.features if part in self._definitions)
            if part := next((part for part in waiting if part not in self._derived), None):
                pending.append(part)
            else:
                values = definition.evaluate(self)
                self._derived[pending.pop()] = np.full(len(self.graph), values, np.float64)
        return self._derived[name]

    def measured(self, name: str) -> Floats:
        """A feature that is not derived."""
        return self.graph.feature(name)

    def __contains__(self, name: str) -> bool:
        """Whether the scene has all that this feature needs."""
        pending, seen = [name], {name}
        while pending:
            if (part := pending.pop()) in self._definitions:
                pending += self._definitions[part].features - seen
                seen |= self._definitions[part].features
            elif part not in self.graph.feature_names:
                return False
        return True

    def holds(self, condition: Formula) -> Bools:
        """Whether the condition holds in each region."""
        return np.full(len(self.graph), condition.evaluate(self), bool)

    def holds_between(
        self, condition: Formula, pairs: Ints, of_b: "Features | None" = None
    ) -> Bools:
        """Whether a condition on `a.feature` and `b.feature` holds for each pair (k, 2).

        With `of_b`, the second of each pair is a region of that graph.
        """

        def of_pairs(name: str) -> Floats:
            region, _, feature = name.partition(".")
            features = of_b if of_b is not None and region == "b" else self
            return features(feature)[pairs[:, "ab".index(region)]]

        return np.full(len(pairs), condition.evaluate(of_pairs), bool)
