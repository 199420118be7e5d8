"""Formulas and conditions on features: their trees, their values, and how they are parsed."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, reduce
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args
from numpy.typing import NDArray

from csp_iu import limits
from csp_iu.errors import InputError, unknown
from csp_iu.geometry import UNITS
from csp_iu.language.source import Source
from csp_iu.language.spelling import misspelt

Lookup = Callable[[str], NDArray[Any]]

_GRAMMAR = r"""
?start: conjunction ("or"i conjunction)*
?conjunction: negation ("and"i negation)*
?negation: comparison | "not"i negation -> logical_not
?comparison: sum (COMPARATOR sum)*
?sum: product (SIGN product)*
?product: signed (TIMES signed)*
?signed: atom | SIGN signed -> sign | atom _POWER signed -> power
?atom: NUMBER -> number
     | NAME -> feature
     | NAME "." NAME -> pair_feature
     | NAME "(" start ("," start)* ")" -> call
     | "(" start ")"

COMPARATOR.2: /[<>=!]=|[<>=≤≥≠]/
SIGN: /[-+−–]/
TIMES: /\*(?!\*)|[\/×]/
_POWER: /\*\*|\^/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
NAME: /[^\W\d]\w*/
%ignore /\s+/
"""
# A condition on objects may also have units, and say some things in words.
_OF_OBJECTS = r"""
%extend comparison: sum "between"i sum "and"i sum -> between
%extend atom: NUMBER (NAME | PERCENT) -> amount
%extend COMPARATOR: /at\s+(least|most)\b/i
PERCENT: "%"
"""

# Each way to write a unit, in folded letters.
UNIT_WORDS = {unit: unit for unit in ("px", "%", *UNITS)}
UNIT_WORDS |= {"pixel": "px", "pixels": "px", "percent": "%", "acres": "acre", "feet": "ft"}
UNIT_WORDS |= dict.fromkeys(("metre", "metres", "meter", "meters"), "m")
UNIT_WORDS |= dict.fromkeys(("kilometre", "kilometres", "kilometer", "kilometers"), "km")
UNIT_WORDS |= dict.fromkeys(("centimetre", "centimetres", "centimeter", "centimeters"), "cm")
UNIT_WORDS |= dict.fromkeys(("millimetre", "millimetres", "millimeter", "millimeters"), "mm")
UNIT_WORDS |= dict.fromkeys(("micrometre", "micrometres", "micrometer", "micrometers"), "um")
UNIT_WORDS |= dict.fromkeys(("millilitre", "millilitres", "milliliter", "milliliters"), "ml")
UNIT_WORDS |= {"hectare": "ha", "hectares": "ha", "voxel": "px", "voxels": "px", "cc": "ml"}
UNIT_WORDS |= {"micron": "um", "microns": "um", "μm": "um", "μm2": "um2", "μm3": "um3"}
# `deviation(nir)` is the feature `nir_deviation`.
DEVIATION = "_deviation"

_SPELLINGS = {"=": "==", "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "–": "-", "×": "*"}
_SPELLINGS |= {"at least": ">=", "at most": "<="}
_WORDS_FOR_SIGNS = {"&": "and", "|": "or", "!": "not", "~": "not"}


@dataclass(frozen=True)
class Number:
    """A constant. Only in a condition on objects may it have a unit."""

    value: float
    unit: str = ""


@dataclass(frozen=True)
class Feature:
    """A feature of the region at hand, or of region `a` or `b` of a pair."""

    feature: str
    region: Literal["a", "b"] | None = None

    @property
    def name(self) -> str:
        return f"{self.region}.{self.feature}" if self.region else self.feature


@dataclass(frozen=True)
class Arithmetic:
    """A chain of `+` and `-`, or of `*` and `/`, taken from left to right."""

    operands: tuple["Node", ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Call:
    """One of `FUNCTIONS`. `-x` is a call of `negative`, and `x ** y` of `power`."""

    function: str
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class Comparison:
    """A chain of `<`, `<=`, `>`, `>=`, `==` and `!=`, which holds when every link does."""

    operands: tuple["Node", ...]
    operators: tuple[str, ...]

    @property
    def links(self) -> list["Comparison"]:
        pairs = zip(pairwise(self.operands), self.operators, strict=True)
        return [Comparison(operands, (operator,)) for operands, operator in pairs]


@dataclass(frozen=True)
class Logic:
    """`and` or `or` of two or more conditions, or `not` of one."""

    operator: Literal["and", "or", "not"]
    operands: tuple["Node", ...]


Node = Number | Feature | Arithmetic | Call | Comparison | Logic


@dataclass(frozen=True)
class Function:
    """A function of numbers. With no `arity` it takes two or more."""

    compute: Callable[..., Any]
    arity: int | None


FUNCTIONS = {
    "abs": Function(np.abs, 1),
    "sqrt": Function(np.sqrt, 1),
    "log": Function(np.log, 1),
    "negative": Function(np.negative, 1),
    "power": Function(np.power, 2),
    "min": Function(lambda *values: reduce(np.minimum, values), None),
    "max": Function(lambda *values: reduce(np.maximum, values), None),
    "hue_difference": Function(lambda x, y: np.abs((x - y + 180) % 360 - 180), 2),
}

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": lambda x, y: (x < y) | (x > y),  # Unlike np.not_equal, false for NaN.
    "and": np.logical_and,
    "or": np.logical_or,
}


@dataclass(frozen=True)
class Expression:
    """A number or a condition. Two expressions are equal when their trees are."""

    text: str = field(compare=False)
    tree: Node = field(repr=False)
    source: Source = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self.text

    @cached_property
    def names(self) -> frozenset[str]:
        """What `evaluate` looks up, such as `hue` or `a.bottom`."""
        return frozenset(names_in(self.tree))

    @cached_property
    def features(self) -> frozenset[str]:
        """The names without their `a.` or `b.`."""
        return frozenset(name.rpartition(".")[2] for name in self.names)

    def evaluate(self, lookup: Lookup) -> NDArray[Any]:
        """The value for each entry of the arrays that `lookup` gives, broadcast together.

        Numbers are float64 and conditions bool. An expression without names has no axes.
        """
        return evaluate(self.tree, lookup)


def names_in(tree: Node) -> list[str]:
    """The names that a tree looks up, once each, in reading order."""
    return list(dict.fromkeys(node.name for node, _ in walk(tree) if isinstance(node, Feature)))


def evaluate(tree: Node, lookup: Lookup) -> NDArray[Any]:
    columns = {name: np.asarray(lookup(name), dtype=np.float64) for name in names_in(tree)}
    with np.errstate(all="ignore"):
        return np.asarray(_value(tree, columns))


def with_leaves(tree: Node, replaced: Callable[[Number | Feature], Node]) -> Node:
    """A copy of a tree in which each number and feature has been replaced."""
    if isinstance(tree, Number | Feature):
        return replaced(tree)
    return replace(tree, operands=tuple(with_leaves(each, replaced) for each in tree.operands))


def walk(tree: Node) -> Iterator[tuple[Node, int]]:
    """Every node with its depth, from 1, in reading order and without recursion."""
    stack = [(tree, 1)]
    while stack:
        node, depth = stack.pop()
        yield node, depth
        if not isinstance(node, Number | Feature):
            stack.extend((operand, depth + 1) for operand in reversed(node.operands))


def _value(node: Node, columns: dict[str, NDArray[np.float64]]) -> Any:
    if isinstance(node, Number):
        return np.float64(node.value)
    if isinstance(node, Feature):
        return columns[node.name]
    # A generator, so that a long chain holds two arrays at a time.
    values = (_value(operand, columns) for operand in node.operands)
    if isinstance(node, Call):
        return FUNCTIONS[node.function].compute(*values)
    if isinstance(node, Logic):
        if node.operator == "not":
            return np.logical_not(next(values))
        return reduce(_OPERATORS[node.operator], values)
    left = next(values)
    if isinstance(node, Arithmetic):
        for operator, right in zip(node.operators, values, strict=True):
            left = _OPERATORS[operator](left, right)
        return left
    holds = np.True_
    for operator, right in zip(node.operators, values, strict=True):
        holds, left = holds & _OPERATORS[operator](left, right), right
    return holds


def parse_number(text: str, source: Source | None = None) -> Expression:
    """Read a formula over one region's features."""
    return _parse(text, source or Source(text), condition=False, pair=False)


def parse_condition(text: str, source: Source | None = None, *, pair: bool = False) -> Expression:
    """Read a condition on one region or, with `pair`, on regions `a` and `b`."""
    return _parse(text, source or Source(text), condition=True, pair=pair)


def parse_object_condition(text: str, source: Source) -> Expression:
    """Read a condition on a whole object, such as `area between 1 and 5 ha`."""
    return _parse(text, source, condition=True, pair=False, of_objects=True)


def fold(word: str) -> str:
    """`word` without differences of letter case or of Unicode spelling, so `M²` is `m2`."""
    return unicodedata.normalize("NFKC", word).casefold()


class MalformedError(InputError):
    """Text that is no expression at all."""


class _MistakeError(Exception):
    """A mistake found by code that does not know the expression's source."""


def _parse(
    text: str, source: Source, *, condition: bool, pair: bool, of_objects: bool = False
) -> Expression:
    try:
        tree: Any = _parser(of_objects).parse(text)
        _require((tree,), condition=condition, user="this")
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise MalformedError(*source.error(_describe(error)).args) from None
    except _MistakeError as error:
        raise source.error(str(error)) from None
    for node, depth in walk(tree):
        limits.EXPRESSION_DEPTH.check(depth, source.file, source.line)
        if isinstance(node, Feature) and pair and not node.region:
            raise source.error(f"say whose '{node.name}' this is: a.{node.name} or b.{node.name}")
        if isinstance(node, Feature) and node.region and not pair:
            raise source.error(f"there is only one region here, so write '{node.feature}' alone")
    return Expression(text.strip(), tree, source)


def _describe(error: UnexpectedCharacters | UnexpectedToken) -> str:
    if isinstance(error, UnexpectedCharacters):
        word = _WORDS_FOR_SIGNS.get(error.char)
        return f"unexpected {error.char!r}" + (f"; write '{word}'" if word else "")
    if error.token.type == "$END":
        missing = "a number or a feature" if "NUMBER" in error.expected else "a ')'"
        return f"the expression ends too soon: {missing} is missing"
    if error.token.type == "NAME":
        if meant := misspelt(error.token, ["and", "or"]):
            return unknown("operator", error.token, meant)
        return f"expected an operator, such as '>', '*' or 'and', before '{error.token}'"
    hint = "; write numbers without commas, and decimals with a point" if error.token == "," else ""
    return f"unexpected '{error.token}'{hint}"


def _require(nodes: tuple[Node, ...], *, condition: bool, user: str) -> tuple[Node, ...]:
    if all(isinstance(node, Comparison | Logic) == condition for node in nodes):
        return nodes
    if condition:
        raise _MistakeError(f"{user} needs a condition, not a number; compare it, as in 'x > 0'")
    raise _MistakeError(f"{user} needs a number, not a condition")


def _chain(parts: tuple[Any, ...]) -> tuple[tuple[Node, ...], tuple[str, ...]]:
    spelt = (" ".join(part.lower().split()) for part in parts[1::2])
    operators = tuple(_SPELLINGS.get(operator, operator) for operator in spelt)
    return _require(parts[::2], condition=False, user=f"'{operators[0]}'"), operators


@v_args(inline=True)
class _TreeBuilder(Transformer[Token, Node]):
    """Called by the parser at each reduction, so deep nesting needs no recursion."""

    def start(self, *operands: Node) -> Node:
        return Logic("or", _require(operands, condition=True, user="'or'"))

    def conjunction(self, *operands: Node) -> Node:
        return Logic("and", _require(operands, condition=True, user="'and'"))

    def logical_not(self, *operands: Node) -> Node:
        return Logic("not", _require(operands, condition=True, user="'not'"))

    def comparison(self, *parts: Node | Token) -> Node:
        return Comparison(*_chain(parts))

    def between(self, value: Node, low: Node, high: Node) -> Node:
        if isinstance(low, Number) and isinstance(high, Number):
            low, high = (
                replace(end, unit=low.unit or high.unit) if not end.unit else end
                for end in (low, high)
            )
            if low.unit == high.unit and low.value > high.value:
                raise _MistakeError("after 'between', the lower end comes first")
        return self.comparison(low, Token("", "<="), value, Token("", "<="), high)

    def sum(self, *parts: Node | Token) -> Node:
        return Arithmetic(*_chain(parts))

    product = sum

    def sign(self, sign: Token, operand: Node) -> Node:
        _require((operand,), condition=False, user=f"'{sign}'")
        if sign == "+":
            return operand
        if isinstance(operand, Number):
            return replace(operand, value=-operand.value)
        return Call("negative", (operand,))

    def power(self, *operands: Node) -> Node:
        return Call("power", _require(operands, condition=False, user="a power"))

    def number(self, digits: Token) -> Node:
        return Number(float(digits))

    def amount(self, digits: Token, unit: Token) -> Node:
        if fold(unit) not in UNIT_WORDS:
            raise _MistakeError(f"unknown unit '{unit}'; choose from px, %, {', '.join(UNITS)}")
        return Number(float(digits), UNIT_WORDS[fold(unit)])

    def feature(self, name: Token) -> Node:
        return Feature(str(name))

    def pair_feature(self, region: Token, name: Token) -> Node:
        if region.lower() not in ("a", "b"):
            raise _MistakeError(f"the regions of a pair are called a and b, not '{region}'")
        return Feature(str(name), "a" if region.lower() == "a" else "b")

    def call(self, written: Token, *operands: Node) -> Node:
        name, (first, *others) = written.lower(), operands
        if name in ("mean", "deviation") and isinstance(first, Feature) and not others:
            return first if name == "mean" else replace(first, feature=first.feature + DEVIATION)
        if name not in FUNCTIONS:
            raise _MistakeError(unknown("function", written, FUNCTIONS))
        arity = FUNCTIONS[name].arity
        if len(operands) != (arity or max(len(operands), 2)):
            wanted = "1 number" if arity == 1 else f"{arity or '2 or more'} numbers"
            raise _MistakeError(f"{name} takes {wanted}, not {len(operands)}")
        return Call(name, _require(operands, condition=False, user=name))


@cache
def _parser(of_objects: bool) -> Lark:
    return Lark(
        _GRAMMAR + _OF_OBJECTS * of_objects,
        parser="lalr",
        lexer="basic",
        transformer=_TreeBuilder(),
    )
