"""A knowledge base's terms on one scene: its features, its units and its borders."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError
from csp_iu.judge.links import Link, link_for
from csp_iu.language import Expression, KnowledgeBase, LabelSet, Quantity, Relation, Rule, Threshold
from csp_iu.measures import Features
from csp_iu.scene import Georeference, Neighbours, RegionGraph

_DEPTHS_IN_A_SIDE = 8
_MOST_DEPTH = 12.0
_SQUARE_METRES = {"m2": 1, "ha": 10_000}


class Setting:
    """What the judge and the grounding both need to know of a scene, worked out once."""

    def __init__(
        self, graph: RegionGraph, kb: KnowledgeBase, georeference: Georeference | None = None
    ) -> None:
        self.graph = graph
        self.kb = kb
        self.features = Features(graph, kb)
        self.georeference = georeference or (graph.raster and graph.raster.georeference) or None
        self._links: dict[tuple[Relation, Expression | None], Link] = {}

    def holds(self, labels: LabelSet) -> Bools:
        """For each label, whether the set holds it."""
        members = np.zeros(len(self.kb.labels), np.bool_)
        members[list(labels.indices)] = True
        return members

    @property
    def neighbours(self) -> Neighbours:
        return self.graph.neighbours(self.kb.connectivity)

    @property
    def touching(self) -> tuple[Ints, Ints]:
        """The pairs of regions that touch, in both orders, and their borders' lengths."""
        return self.graph.adjacent("touches", None, self.kb.connectivity)

    @property
    def exposed(self) -> Bools:
        return self.graph.exposed(self.kb.connectivity)

    def link(self, rule: Rule, relation: Relation, unless: Expression | None = None) -> Link:
        """The pairs in a rule's relation, less those for which `unless` holds."""
        if (relation, unless) not in self._links:
            if relation.is_distant and self.graph.shape is None:
                raise _refusal(rule, "needs pixels, and this scene has only tables")
            in_metres = relation.distance is not None and relation.distance.unit == "m"
            spacing = self._metres_a_pixel(rule)[:2] if in_metres else (1.0, 1.0)
            link = link_for(self.features, self.graph, self.kb, relation, unless, spacing)
            self._links[relation, unless] = link
        return self._links[relation, unless]

    @cached_property
    def depth(self) -> float:
        """The pixels of area that one pixel side of border counts for in a cost."""
        side, given = math.sqrt(self.graph.total_area), self.kb.border_depth
        if given is None:
            return min(max(side / _DEPTHS_IN_A_SIDE, 1.0), _MOST_DEPTH)
        return given.value * side / 100 if given.unit == "%" else given.value

    @cached_property
    def border_strength(self) -> Floats:
        """Each border's length, discounted by its contrast against the scene's mean contrast."""
        length, contrast = self.graph.borders.length, self.graph.contrast
        mean = float(length @ contrast) / max(int(length.sum()), 1)
        return np.exp(-contrast / (mean or 1.0)) * length.astype(np.float64)

    def smoothing_cost(self, labels: Ints) -> float:
        if not self.kb.smoothing:
            return 0.0
        first, second = labels[self.graph.borders.pairs.T]
        return self.kb.smoothing * self.depth * float(self.border_strength[first != second].sum())

    def pixels(self, rule: Rule, threshold: Threshold) -> int:
        """The whole number of pixels that an area threshold amounts to."""
        area = exactly(threshold.quantity) / self._pixel_in(rule, threshold.quantity.unit)
        whole = math.ceil(area) if threshold.at_least else math.floor(area)
        return min(whole, self.graph.total_area + 1) if not threshold.at_least else whole

    def area_text(self, rule: Rule, pixels: float, unit: str) -> str:
        """An area in the unit that a rule uses."""
        value = float(Fraction(pixels) * self._pixel_in(rule, unit))
        return f"{value:.3g}%" if unit == "%" else f"{value:,.10g} {unit}"

    def _pixel_in(self, rule: Rule, unit: str) -> Fraction:
        if unit == "px":
            return Fraction(1)
        if unit == "%":
            return Fraction(100, max(self.graph.total_area, 1))
        # Transforms carry rounding error: a pixel of 10.000000000001 m is meant to be 10 m.
        return Fraction(f"{self._metres_a_pixel(rule)[2]:.10g}") / _SQUARE_METRES[unit]

    def _metres_a_pixel(self, rule: Rule) -> tuple[float, float, float]:
        """A pixel's height, width and area."""
        place = self.georeference
        if place is None:
            raise _refusal(rule, "is in metres, and this input has no georeference; use px or %")
        if place.crs is None:
            raise _refusal(rule, "is in metres, and this map states no CRS; give one with --crs")
        if (metres := place.metres_per_unit) is None:
            raise _refusal(
                rule,
                "is in metres, and this input's CRS is in degrees, is unknown, or varies in scale "
                "across the image; project it to UTM or the like, or use px or %",
            )
        a, b, _, d, e, _ = place.transform
        return math.hypot(b, e) * metres, math.hypot(a, d) * metres, abs(a * e - b * d) * metres**2


def exactly(quantity: Quantity) -> Fraction:
    """The decimal number that the author wrote, so that 7% of 100 pixels is 7 and no more."""
    return Fraction(str(quantity.value))


def _refusal(rule: Rule, problem: str) -> InputError:
    return InputError(
        f"the rule '{rule.source.text}' {problem}", rule.source.file, rule.source.line
    )
