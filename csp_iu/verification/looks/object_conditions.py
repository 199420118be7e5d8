"""Conditions on whole objects, as conditions on real numbers, and what ties those numbers.

A size is a variable for each scale, such as `area in px` and `area in m`. No scale is converted
to another, since a pixel may have any size.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import NamedTuple

from csp_iu.judge.object_features import ONE_SIDE, scale_of
from csp_iu.language import Expression, Quantity, Source, parse_condition
from csp_iu.language.amounts import conjuncts
from csp_iu.language.expressions import (
    Comparison,
    Feature,
    Logic,
    Node,
    Number,
    names_in,
    with_leaves,
)
from csp_iu.language.features import underived
from csp_iu.scene.sizes import LENGTHS, SHARES
from csp_iu.verification.looks.feature_space import EXTENTS, FeatureSpace, between, measured_in
from csp_iu.verification.looks.polyhedra import MIRRORED, OPPOSITE

# The side of the largest square within an object.
SQUARE = "square_side"
_WHOLE_NUMBERS = ("area in px", "perimeter in px", "holes", "segments")
_SOURCE = Source("a condition on objects")


class _Tie(NamedTuple):
    """What holds of every object, on some scales.

    A name in capitals stands for any number. That makes a product linear, and the numbers worth
    trying are those that the rules compare the feature with.
    """

    text: str
    scales: tuple[str, ...] = ("px", "m")
    dimensions: tuple[int, ...] = (2, 3)
    needs_one_piece: bool = False


_TIES = (
    _Tie("area > 0"),
    _Tie("thickness > 0"),
    _Tie("length > 0"),
    *(_Tie(f"{size} > 0", ("m", "%", ONE_SIDE)) for size in EXTENTS),
    *(_Tie(f"{size} >= 1", ("px",)) for size in EXTENTS),
    _Tie("0 < area <= 1", ("%",)),
    _Tie("top < y < bottom", ("px", "m", "%")),
    _Tie("left < x < right", ("px", "m", "%")),
    _Tie("front < z < back", ("px", "m", "%")),
    _Tie("0 < rectangularity <= solidity", ("",)),
    _Tie("rectangularity > 0", ("",)),
    _Tie("solidity > 0", ("",)),
    *(_Tie(f"thickness <= {size}") for size in ("length", *EXTENTS)),
    *(_Tie(f"{SQUARE} <= {size}") for size in ("thickness", "length", *EXTENTS)),
    _Tie(f"{SQUARE} < SQUARE_SIDE or area >= SQUARE_SIDE * SQUARE_SIDE", dimensions=(2,)),
    _Tie(
        f"{SQUARE} < SQUARE_SIDE or area >= SQUARE_SIDE * SQUARE_SIDE * SQUARE_SIDE",
        dimensions=(3,),
    ),
    # A disc and a ball, with π/4 and π/6 rounded down.
    _Tie("thickness < THICKNESS or area >= 0.785 * THICKNESS * THICKNESS", dimensions=(2,)),
    _Tie(
        "thickness < THICKNESS or area >= 0.523 * THICKNESS * THICKNESS * THICKNESS",
        dimensions=(3,),
    ),
    _Tie("length > LENGTH or area <= LENGTH * LENGTH", dimensions=(2,)),
    _Tie("width > WIDTH or height > HEIGHT or area <= WIDTH * HEIGHT", dimensions=(2,)),
    _Tie("perimeter <= 4 * area", ("px",), dimensions=(2,)),
    _Tie("area < AREA or perimeter > PERIMETER or 16 * AREA <= PERIMETER * PERIMETER", ("px",)),
    # Elongation goes by the ground, so it is not tied to sizes in pixels, which may be oblong.
    _Tie("elongation < ELONGATION or length >= ELONGATION * thickness", ("m",)),
    _Tie("width <= area", ("px",), needs_one_piece=True),
    _Tie("height <= area", ("px",), needs_one_piece=True),
    _Tie("depth <= area", ("px",), needs_one_piece=True),
    # A pixel's diagonal and a voxel's, rounded up.
    _Tie("length <= 1.415 * area", ("px",), dimensions=(2,), needs_one_piece=True),
    _Tie("length <= 1.733 * area", ("px",), dimensions=(3,), needs_one_piece=True),
)


@dataclass
class Conditions:
    """Gathers what is said of one object. `systems` has that, and what is known to go with it."""

    space: FeatureSpace
    is_connected: bool
    _said: list[Node] = field(default_factory=list)
    # Each built-in feature that is named, with the numbers that it is compared with.
    _numbers: dict[str, set[float]] = field(default_factory=dict)
    _ranges: dict[str, tuple[float, float]] = field(default_factory=dict)

    def add(self, tree: Node, truth: bool) -> None:
        self._said += conjuncts(self._meaning(tree, truth))

    @property
    def systems(self) -> list[tuple[Node, ...]]:
        """Sets of conditions that share no variable, so that each can be decided alone."""
        named = {variable.partition(" ")[0] for variable in self._numbers}
        likely = (tie for tie in _TIES if not named.isdisjoint(_features(tie)))
        ties = [tree for tie in likely for scale in tie.scales for tree in self._tied(tie, scale)]
        names = sorted(measured_in([*self._said, *ties]) & self._ranges.keys())
        ends = [end for name in names for end in between(name, *self._ranges[name])]
        trees = [*ends, *self._said, *ties]
        variables = [measured_in([tree]) for tree in trees]
        families: list[set[str]] = []
        for own in variables:
            joined = own.union(*(each for each in families if each & own))
            families = [*(each for each in families if not each & own), joined]
        return [
            tuple(t for t, own in zip(trees, variables, strict=True) if own <= family)
            for family in families
        ]

    def _meaning(self, node: Node, truth: bool) -> Node:
        """Negations go down to the comparisons, where they allow for NaN."""
        if isinstance(node, Logic) and node.operator == "not":
            return self._meaning(node.operands[0], not truth)
        if isinstance(node, Logic):
            parts = tuple(self._meaning(each, truth) for each in node.operands)
            return _joined(parts, is_all=(node.operator == "and") == truth)
        assert isinstance(node, Comparison)
        links = tuple(self._link(each, truth) for each in node.links)
        return _joined(links, is_all=truth)

    def _link(self, link: Comparison, truth: bool) -> Node:
        names = underived(self.space.kb, names_in(link))
        built_in = set(filter(self._is_built_in, names))
        scale = scale_of(link, built_in)
        link = replace(link, operands=tuple(map(in_base_units, link.operands)))
        for name in built_in:
            self._numbers.setdefault(_variable(name, scale), set())
        match link.operands:
            case (Feature(name), Number(value)) if name in built_in:
                return self._limit(name, scale, link.operators[0], value, truth)
            case (Number(value), Feature(name)) if name in built_in:
                return self._limit(name, scale, MIRRORED[link.operators[0]], value, truth)
        views = [_as_unknowns(link, scale if built_in else "")]
        # An attribute, or a measure in Python, may be NaN, which no variable here can be.
        if names.isdisjoint([*self.space.unknown, *self.space.kb.measures]):
            views += filter(None, [self._on_scale(link, scale)])
        return Logic("and", tuple(each if truth else Logic("not", (each,)) for each in views))

    def _limit(self, name: str, scale: str, operator: str, value: float, truth: bool) -> Node:
        """A built-in feature against a number."""
        variable, operator = _variable(name, scale), operator if truth else OPPOSITE[operator]
        if variable in _WHOLE_NUMBERS and math.isfinite(value):
            operator, value = _for_whole_numbers(operator, value)
        self._numbers[variable].add(value)
        limit = self._on_scale(Comparison((Feature(name), Number(value)), (operator,)), scale)
        return limit or Logic("and", ())

    def _is_built_in(self, name: str) -> bool:
        return self.space.is_built_in(name) and name not in self.space.kb.measures

    def _on_scale(self, tree: Node, scale: str) -> Node | None:
        """Over measured features only. None if it is too large to reason about."""

        def scaled(leaf: Number | Feature) -> Node:
            if isinstance(leaf, Number):
                return leaf
            name = leaf.feature
            variable = _variable(name, scale) if self._is_built_in(name) else name
            is_own = variable in (name, _variable(name, ""))
            self._ranges[variable] = self.space.bounds(name) if is_own else (0, math.inf)
            return Feature(variable)

        expanded = self.space.condition(Expression("", tree, _SOURCE))
        return expanded and with_leaves(expanded, scaled)

    def _tied(self, tie: _Tie, scale: str) -> Iterator[Node]:
        """The cases of a tie that join features which are named."""
        tree, features = _parsed(tie.text), _features(tie)
        named = [name for name in features if _variable(name, scale) in self._numbers]
        if len(named) < min(len(features), 2) or not all(map(self._is_built_in, features)):
            return
        if self.space.ndim not in tie.dimensions:
            return
        if tie.needs_one_piece and not self.is_connected:
            return
        blanks = [name for name in names_in(tree) if name.isupper()]
        choices = [sorted(self._numbers.get(_variable(name.lower(), scale), ())) for name in blanks]
        for numbers in product(*choices):
            case = _filled(tree, dict(zip(blanks, numbers, strict=True)))
            if all(0 <= number < math.inf for number in numbers):
                yield from filter(None, [self._on_scale(case, scale)])


def _joined(parts: tuple[Node, ...], *, is_all: bool) -> Node:
    return parts[0] if len(parts) == 1 else Logic("and" if is_all else "or", parts)


def _variable(name: str, scale: str) -> str:
    """The name of a built-in feature's variable, in a comparison on some scale."""
    if name == "area":
        return f"area in {scale if scale in ('m', '%') else 'px'}"
    if name in (*LENGTHS, SQUARE):
        return f"{name} in {'m' if scale == 'm' else 'px'}"
    return f"{name} in {scale or '%'}" if name in SHARES else name


def in_base_units(tree: Node) -> Node:
    """With plain numbers: of pixels, of metres, or shares from 0 to 1."""

    def plain(leaf: Number | Feature) -> Node:
        if isinstance(leaf, Feature) or not leaf.unit:
            return leaf
        amount, unit = Quantity(leaf.value, leaf.unit).in_base_unit
        return Number(float(amount / 100 if unit == "%" else amount))

    return with_leaves(tree, plain)


def _as_unknowns(link: Comparison, scale: str) -> Node:
    """A comparison in which each formula is a variable, with a second for whether it is not NaN.

    This shows that `f > 2` excludes `f < 1`, even where f is not linear or may be infinite.
    """
    sides: list[Node] = []
    defined = []
    for side in link.operands:
        sides.append(side if isinstance(side, Number) else Feature(f"{side} in {scale}"))
        if not isinstance(side, Number):
            defined.append(Comparison((Feature(f"{side} in {scale} is known"), Number(0)), (">",)))
    return Logic("and", (*defined, replace(link, operands=tuple(sides))))


def _for_whole_numbers(operator: str, value: float) -> tuple[str, float]:
    tightened = {
        ">": (">=", math.floor(value) + 1),
        ">=": (">=", math.ceil(value)),
        "<": ("<=", math.ceil(value) - 1),
        "<=": ("<=", math.floor(value)),
    }
    return tightened.get(operator, (operator, value))


def _filled(tree: Node, numbers: dict[str, float]) -> Node:
    def filled(leaf: Number | Feature) -> Node:
        is_blank = isinstance(leaf, Feature) and leaf.feature in numbers
        return Number(numbers[leaf.feature]) if isinstance(leaf, Feature) and is_blank else leaf

    return with_leaves(tree, filled)


@cache
def _features(tie: _Tie) -> set[str]:
    return {name.lower() for name in names_in(_parsed(tie.text))}


@cache
def _parsed(text: str) -> Node:
    return parse_condition(text).tree
