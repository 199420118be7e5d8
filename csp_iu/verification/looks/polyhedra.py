"""Conditions as unions of polyhedra, decided exactly in rational numbers.

Intensity is linear in red, green and blue, a hue bound is a wedge round the grey axis, and
saturation, `abs`, `min`, `max` and ratios are linear piece by piece. Whatever is not counts as
true, so the polyhedra cover every solution, and finding none is a proof.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial, reduce
from itertools import pairwise, product
from typing import Literal, NamedTuple

from csp_iu.budget import Budget
from csp_iu.language.expressions import Arithmetic, Call, Comparison, Feature, Logic, Node, Number
from csp_iu.scene import COLOURS

_MOST_PIECES, _MOST_PAIRS = 200, 2_000  # Both can grow exponentially.
_HUE_SLACK = 1e-11  # Degrees: far more than the rounding error of a sine.
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class TooHardError(Exception):
    """Exact reasoning would take too long."""


@dataclass(frozen=True)
class Linear:
    """A constant plus multiples of features. No coefficient is 0."""

    constant: Fraction = Fraction(0)
    terms: Mapping[str, Fraction] = field(default_factory=dict)

    def __add__(self, other: "Linear") -> "Linear":
        terms = dict(self.terms)
        for name, value in other.terms.items():
            terms[name] = terms.get(name, 0) + value
        return Linear(self.constant + other.constant, {k: v for k, v in terms.items() if v})

    def __mul__(self, factor: Fraction | int) -> "Linear":
        terms = {name: value * factor for name, value in self.terms.items() if factor}
        return Linear(self.constant * factor, terms)

    def __sub__(self, other: "Linear") -> "Linear":
        return self + other * -1


class HalfSpace(NamedTuple):
    """`form > 0` when strict, or else `form >= 0`."""

    form: Linear
    strict: bool = False


_ONE = Linear(Fraction(1))
_RED, _GREEN, _BLUE = (Linear(terms={name: Fraction(1)}) for name in COLOURS)
# Hue is the angle of (_ALONG, √3 × _ACROSS).
_ALONG, _ACROSS = _RED * 2 - _GREEN - _BLUE, _GREEN - _BLUE


class _Ratio(NamedTuple):
    """The denominator is positive throughout the piece."""

    over: Linear
    under: Linear = _ONE

    @property
    def constant(self) -> Fraction | None:
        if self.over.terms or self.under.terms:
            return None
        return self.over.constant / self.under.constant


_Polyhedron = tuple[HalfSpace, ...]
_Value = _Ratio | Literal["hue", "nan", "unknown"]
_Pieces = list[tuple[_Polyhedron, _Value]]


def candidates(conditions: Sequence[Node], budget: Budget) -> Iterator[dict[str, Fraction]]:
    """A point of each polyhedron. Raises `TooHardError` when it cannot finish."""
    solved: _Polyhedron = ()
    point: dict[str, Fraction] | None = {}
    stack: list[tuple[_Polyhedron, list[tuple[Node, bool]]]] = [
        ((), [(condition, True) for condition in conditions])
    ]
    while stack:
        if budget.spent:
            raise TooHardError
        within, goals = stack.pop()
        if within is not solved:  # Taking a goal apart leaves the polyhedron as it was.
            solved, point = within, _point_in(within)
        if point is None:
            continue
        if not goals:
            yield point
            continue
        (node, truth), *rest = goals
        if isinstance(node, Logic):
            parts = [(part, truth != (node.operator == "not")) for part in node.operands]
            is_all = (node.operator == "and") == truth
        else:
            assert isinstance(node, Comparison)
            if len(node.operators) == 1:
                stack += [((*within, *case), rest) for case in _cases(node, truth)]
                continue
            links = zip(pairwise(node.operands), node.operators, strict=True)
            parts = [(Comparison(pair, (operator,)), truth) for pair, operator in links]
            is_all = truth
        stack += [(within, parts + rest)] if is_all else [(within, [p, *rest]) for p in parts]


def _point_in(halves: Iterable[HalfSpace]) -> dict[str, Fraction] | None:
    """A point in all the half-spaces, or None when they are proved to share none.

    This is Fourier-Motzkin elimination, of one feature in each call.
    """
    remaining = _tightest(halves)
    if remaining is None:
        return None
    if not remaining:
        return {}
    name = min(name for half in remaining for name in half.form.terms)
    lower: list[tuple[Linear, bool]] = []
    upper: list[tuple[Linear, bool]] = []
    others = []
    for form, strict in remaining:
        if slope := form.terms.get(name):
            limit = Linear(terms={name: Fraction(1)}) - form * (1 / slope)
            (lower if slope > 0 else upper).append((limit, strict))
        else:
            others.append(HalfSpace(form, strict))
    if len(lower) * len(upper) > _MOST_PAIRS:
        raise TooHardError
    others += [HalfSpace(high - low, one or other) for low, one in lower for high, other in upper]
    if (point := _point_in(others)) is None:
        return None

    def value(form: Linear) -> Fraction:
        parts = (slope * point.setdefault(key, Fraction(0)) for key, slope in form.terms.items())
        return sum(parts, form.constant)

    lows, highs = ([value(form) for form, _ in side] for side in (lower, upper))
    low = max(lows) if lows else min(highs) - 2
    return point | {name: (low + min(highs, default=low + 2)) / 2}


def _tightest(halves: Iterable[HalfSpace]) -> list[HalfSpace] | None:
    """One of each parallel family, without the constants; None if a constant is false."""
    best: dict[frozenset[tuple[str, Fraction]], HalfSpace] = {}
    for form, strict in halves:
        if not form.terms:
            if form.constant < 0 or (strict and form.constant == 0):
                return None
            continue
        half = HalfSpace(form * (1 / abs(form.terms[min(form.terms)])), strict)
        key = frozenset(half.form.terms.items())
        best[key] = min(best.get(key, half), half, key=lambda h: (h.form.constant, not h.strict))
    return list(best.values())


def _cases(node: Comparison, truth: bool) -> Iterator[_Polyhedron]:
    operator = node.operators[0] if truth else OPPOSITE[node.operators[0]]
    for (one, left), (other, right) in product(*map(_pieces, node.operands)):
        if "nan" in (left, right):
            cases: list[_Polyhedron] = [] if truth else [()]
        else:
            cases = _compared(left, operator, right)
        yield from ((*one, *other, *case) for case in cases)


def _compared(left: _Value, operator: str, right: _Value) -> list[_Polyhedron]:
    if right == "hue":
        left, operator, right = right, MIRRORED[operator], left
    if left == "hue" and isinstance(right, _Ratio) and right.constant is not None:
        return _hue_cases(operator, float(min(max(right.constant, Fraction(-1)), Fraction(361))))
    difference = _sum(left, right, -1)
    return _signs(difference.over, operator) if isinstance(difference, _Ratio) else [()]


def _signs(form: Linear, operator: str) -> list[_Polyhedron]:
    if operator == "==":
        return [(HalfSpace(form), HalfSpace(form * -1))]
    if operator == "!=":
        return _signs(form, "<") + _signs(form, ">")
    return [(HalfSpace(form * (1 if ">" in operator else -1), "=" not in operator),)]


def _hue_cases(operator: str, angle: float) -> list[_Polyhedron]:
    if operator == "!=":
        return _hue_cases("<", angle) + _hue_cases(">", angle)
    if operator == "==":
        return [a + b for a in _hue_cases("<=", angle) for b in _hue_cases(">=", angle)]
    strict = "=" not in operator
    low, high = (
        ((angle, strict), (360.0, True)) if ">" in operator else ((0.0, False), (angle, strict))
    )
    (start, open_start), (end, open_end) = max(low, (0.0, False)), high
    if end >= 360:
        end, open_end = 360.0, True
    if start > end or (start == end and (open_start or open_end)):
        return []
    stops = [start, *(stop for stop in (120.0, 240.0) if start < stop < end), end]
    wedges = [
        _wedge(first, last, open_start and first == start, open_end and last == end)
        for first, last in pairwise(stops)
    ]
    grey = _signs(_ALONG, "==")[0] + _signs(_ACROSS, "==")[0]
    return [grey, *wedges] if start == 0 and not open_start else wedges


def _wedge(first: float, last: float, open_first: bool, open_last: bool) -> _Polyhedron:
    """The colours, grey apart, with a hue between two angles at most 120° apart."""
    return (
        HalfSpace(_past(first, -_HUE_SLACK), open_first),
        HalfSpace(_past(last, _HUE_SLACK) * -1, open_last),
        HalfSpace(_past((first + last) / 2 - 90, 0), strict=True),
    )


def _past(angle: float, slack: float) -> Linear:
    """Positive for hues up to 180° past the angle. Multiples of 30° are rational, so exact."""
    is_exact = angle % 30 == 0
    radians = math.radians(angle if is_exact else angle + slack)
    along, across = math.cos(radians), math.sin(radians) / math.sqrt(3)
    ray = [Fraction(part / max(abs(along), abs(across))) for part in (along, across)]
    if is_exact:
        ray = [part.limit_denominator(3) for part in ray]
    return _ACROSS * ray[0] - _ALONG * ray[1]


def _pieces(node: Node) -> _Pieces:
    if isinstance(node, Number) and math.isfinite(node.value):
        return [((), _Ratio(Linear(Fraction(str(node.value)))))]
    if isinstance(node, Feature):
        return [((), _Ratio(Linear(terms={node.feature: Fraction(1)})))]
    if isinstance(node, Arithmetic):
        pieces = _pieces(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            pieces = _combined(operator, pieces, _pieces(operand))
        return pieces
    if isinstance(node, Call):
        if node.function == "hue":
            return [((), "hue")]
        if node.function in ("min", "max", "share"):
            return reduce(partial(_combined, node.function), map(_pieces, node.operands))
        if node.function in ("negative", "abs"):
            negated = _combined("-", _pieces(Number(0)), pieces := _pieces(node.operands[0]))
            return negated if node.function == "negative" else _combined("max", pieces, negated)
    return [((), "unknown")]


def _combined(operator: str, lefts: _Pieces, rights: _Pieces) -> _Pieces:
    if len(lefts) * len(rights) > _MOST_PIECES:
        return [((), "unknown")]
    return [
        (within, value)
        for (one, left), (other, right) in product(lefts, rights)
        for guard, value in _applied(operator, left, right)
        if _point_in(within := (*one, *other, *guard)) is not None
    ]


def _applied(operator: str, left: _Value, right: _Value) -> _Pieces:
    if not (isinstance(left, _Ratio) and isinstance(right, _Ratio)):
        return [((), "nan" if "nan" in (left, right) else "unknown")]
    if operator in ("+", "-"):
        return [((), _sum(left, right, 1 if operator == "+" else -1))]
    if operator in ("min", "max"):
        if not isinstance(difference := _sum(left, right, -1), _Ratio):
            return [((), "unknown")]
        lead = difference.over * (1 if operator == "max" else -1)
        return [((HalfSpace(lead),), left), ((HalfSpace(lead * -1, strict=True),), right)]
    if operator == "*":
        for one, other in ((left, right), (right, left)):
            if one.constant is not None:
                return [((), _Ratio(other.over * one.constant, other.under))]
    elif right.constant:
        return [((), _Ratio(left.over * (1 / right.constant), left.under))]
    elif left.under == right.under:
        return _quotient(left.over, right.over, is_share=operator == "share")
    return [((), "unknown")]


def _quotient(over: Linear, under: Linear, is_share: bool) -> _Pieces:
    pieces: _Pieces = [
        ((HalfSpace(under * sign, strict=True),), _Ratio(over * sign, under * sign))
        for sign in (1, -1)
    ]
    [zero] = _signs(under, "==")
    if is_share:
        return [*pieces, (zero, _Ratio(Linear(Fraction(1, 3))))]
    pieces += [(zero + case, "unknown") for case in _signs(over, "!=")]
    return [*pieces, (zero + _signs(over, "==")[0], "nan")]


def _sum(left: _Value, right: _Value, sign: int) -> _Value:
    if isinstance(left, _Ratio) and isinstance(right, _Ratio):
        if left.under == right.under:
            return _Ratio(left.over + right.over * sign, left.under)
        if right.constant is not None:
            return _Ratio(left.over + left.under * (right.constant * sign), left.under)
        if left.constant is not None:
            return _Ratio(right.under * left.constant + right.over * sign, right.under)
    return "unknown"
