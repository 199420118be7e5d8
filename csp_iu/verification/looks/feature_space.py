"""The values that features can take in a region, and looks as conditions on them.

A condition here is an expression tree whose leaves are measured features only. It may call two
more functions: `share(part, total)`, which is ⅓ where the total is 0, and `hue(red, green, blue)`.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice

from csp_iu import limits
from csp_iu.geometry import SIDES
from csp_iu.language import Expression, KnowledgeBase, Range, Source, parse_condition, used_features
from csp_iu.language.dimensions import dimensions_of
from csp_iu.language.expressions import (
    DEVIATION,
    Arithmetic,
    Call,
    Comparison,
    Feature,
    Logic,
    Node,
    Number,
    walk,
)
from csp_iu.scene import COLOURS, FEATURES
from csp_iu.scene.region_features import DEPTH_FEATURES

Test = Range | Expression

POSITIONS = ("x", "y", "z", *SIDES)
# Each feature that is the distance between two others.
EXTENTS = {"height": ("top", "bottom"), "width": ("left", "right"), "depth": ("front", "back")}
_WHOLE_NUMBERS = ("area", "perimeter", "holes", "segments")
_MOST_NODES = 2_000
_BOUNDS = {
    **dict.fromkeys(POSITIONS, (0.0, 1.0)),
    **dict.fromkeys(("holes", "segments", "longest_segment"), (0.0, math.inf)),
    **dict.fromkeys(("texture", "deviation"), (0.0, math.inf)),
    "hue": (0.0, 360.0),
    "area": (1.0, math.inf),
    "perimeter": (4.0, math.inf),
    "compactness": (0.0, math.nextafter(math.pi / 4, 1)),
    "linearity": (0.0, 100.0),
    "orientation": (0.0, 180.0),
    **dict.fromkeys(("length", "thickness", "elongation"), (1.0, math.inf)),
    **dict.fromkeys(("rectangularity", "solidity"), (0.0, 1.0)),
}

_RGB = tuple(Feature(name) for name in COLOURS)
_TOTAL = Arithmetic(_RGB, ("+", "+"))
_GREYNESS = Arithmetic((Number(3), Call("share", (Call("min", _RGB), _TOTAL))), ("*",))
_PURITY = Arithmetic((Number(1), _GREYNESS), ("-",))
_FORMULAS: dict[str, Node] = {
    **{name: Call("share", (part, _TOTAL)) for name, part in zip("rgb", _RGB, strict=True)},
    "intensity": Arithmetic((_TOTAL, Number(3)), ("/",)),
    "saturation": Call("max", (Number(0), Call("min", (Number(1), _PURITY)))),
    "hue": Call("hue", _RGB),
    **{
        name: Arithmetic((Feature(last), Feature(first)), ("-",))
        for name, (first, last) in EXTENTS.items()
    },
}


class FeatureSpace:
    """Red, green and blue run from 0 to 255 in a photo. Named bands and scans have no range."""

    def __init__(self, kb: KnowledgeBase, ndim: int = 2) -> None:
        self.kb, self.ndim = kb, ndim
        # Unless it is meant for volumes, a `depth` may well be a layer's or an attribute's.
        self._foreign = () if dimensions_of(kb) > 2 else DEPTH_FEATURES
        others = sorted(used_features(kb) - ({*FEATURES} - {*self._foreign}))
        known = kb.bands or COLOURS
        self.deviations = [f"{band}{DEVIATION}" for band in known]
        # A further band, or an attribute of polygons, may have any value.
        self.unknown = [name for name in others if name not in (*known, *COLOURS, *self.deviations)]
        self.bands = (*known, *self.unknown)
        self.is_photo = ndim == 2 and kb.bands is None and self.bands == COLOURS
        self._formulas = {name: _FORMULAS[name] for name in _FORMULAS if name not in self.bands}
        for name, formula in kb.features.items():
            self._formulas[name] = self._expanded(formula.tree)

    @cached_property
    def in_a_volume(self) -> "FeatureSpace":
        return FeatureSpace(self.kb, ndim=3)

    def bounds(self, name: str) -> tuple[float, float]:
        if name in self.deviations and name not in self.bands:
            return _BOUNDS["deviation"]
        if name in self.bands or name not in _BOUNDS:
            return (0.0, 255.0) if self.is_photo and name in COLOURS else (-math.inf, math.inf)
        return _BOUNDS[name]

    def is_built_in(self, name: str) -> bool:
        return name not in (*self.bands, *self.kb.features, *self._foreign)

    def is_whole(self, name: str) -> bool:
        return name in _WHOLE_NUMBERS and name not in self.bands

    def condition(self, test: Test) -> Node | None:
        """None for a test that is too large to reason about, or an arc of some other `hue`."""
        is_arc = isinstance(test, Range) and test.feature == "hue"
        if is_arc and self._formulas.get("hue") is not _FORMULAS["hue"]:
            return None
        tree = self._expanded(_as_tree(test) if isinstance(test, Range) else test.tree)
        depths = [depth for _, depth in islice(walk(tree), _MOST_NODES)]
        fits = len(depths) < _MOST_NODES and max(depths) <= limits.EXPRESSION_DEPTH.most
        return tree if fits else None

    def of_pair(self, node: Node, a: str, b: str) -> Node:
        """A condition on a pair of regions, with a role for each as in `of_region`."""
        roles = {"a": a, "b": b}
        return with_features(
            node, lambda each: of_region(self._expanded(each), roles[str(each.region)])
        )

    def ties(self, names: set[str]) -> list[Expression]:
        """What holds in every region between these features and others."""
        return [
            tie
            for tie in _ties(self.ndim)
            if len(tie.features & names) > 1 and tie.features.isdisjoint(self.bands)
        ]

    def _expanded(self, node: Node) -> Node:
        return with_features(node, lambda each: self._formulas.get(each.feature, each))


def with_features(node: Node, rewritten: Callable[[Feature], Node]) -> Node:
    """A tree with each of its features rewritten."""
    if isinstance(node, Number):
        return node
    if isinstance(node, Feature):
        return rewritten(node)
    return replace(node, operands=tuple(with_features(each, rewritten) for each in node.operands))


def between(name: str, low: float, high: float) -> list[Node]:
    """The comparisons that hold a feature to a range. An infinite end needs none."""
    ends = [(operator, end) for operator, end in ((">=", low), ("<=", high)) if math.isfinite(end)]
    return [Comparison((Feature(name), Number(end)), (operator,)) for operator, end in ends]


def of_region(condition: Node, role: str) -> Node:
    """The condition over features named `role.feature`. Hue becomes a feature of its own."""
    if isinstance(condition, Number):
        return condition
    if isinstance(condition, Feature):
        return Feature(f"{role}.{condition.feature}")
    if isinstance(condition, Call) and condition.function == "hue":
        return Feature(f"{role}.hue")
    return replace(condition, operands=tuple(of_region(each, role) for each in condition.operands))


def measured_in(conditions: list[Node]) -> set[str]:
    nodes = (node for condition in conditions for node, _ in walk(condition))
    return {node.feature for node in nodes if isinstance(node, Feature)}


@cache
def _ties(ndim: int) -> list[Expression]:
    texts = (
        "top < y < bottom",
        "left < x < right",
        "front < z < back",
        # No region has more faces than a line of pixels, or fewer than a square would.
        f"16 * area <= perimeter * perimeter and perimeter <= {2 * ndim - 2} * area + 2",
    )
    return [parse_condition(text, Source(text)) for text in texts]


def _as_tree(span: Range) -> Node:
    if span.feature == "hue" and (span.low > span.high or span.high == 360):
        arcs = between("hue", span.low, math.inf), between("hue", -math.inf, span.high % 360)
        return Logic("or", tuple(Logic("and", tuple(arc)) for arc in arcs))
    return Logic("and", tuple(between(span.feature, span.low, span.high)))
