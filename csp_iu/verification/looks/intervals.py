"""Interval arithmetic on expression trees, rounded outward, for many boxes at once."""

from collections.abc import Mapping
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from csp_iu.language.expressions import Arithmetic, Call, Comparison, Feature, Logic, Node, Number

# Relative. It covers the error of `log` and `power` as well as that of arithmetic.
_SLACK = 1e-13
_HUE_SLACK = 1e-9


class Interval(NamedTuple):
    """Arrays that enclose a value in each box. NaN ends mean any value, NaN included."""

    low: Any
    high: Any


def may_be(truth: bool, node: Node, boxes: Mapping[str, Interval]) -> Any:
    """False for each box in which the condition is proved never to have this truth value."""
    if isinstance(node, Logic):
        parts = [may_be(truth != (node.operator == "not"), part, boxes) for part in node.operands]
        is_all = (node.operator == "and") == truth
    else:
        assert isinstance(node, Comparison)
        with np.errstate(all="ignore"):
            values = pairwise(_enclose(operand, boxes) for operand in node.operands)
            links = zip(node.operators, values, strict=True)
            parts = [~_surely(not truth, operator, *pair) for operator, pair in links]
        is_all = truth
    return reduce(np.logical_and if is_all else np.logical_or, parts, np.bool_(is_all))


def _surely(truth: bool, operator: str, left: Interval, right: Interval) -> Any:
    if operator in ("==", "!="):
        apart = (left.high < right.low) | (right.high < left.low)
        return apart & (truth == (operator == "!="))
    if ">" in operator:
        left, right = right, left
    if not truth:
        left, right = right, left
    return left.high <= right.low if ("=" in operator) == truth else left.high < right.low


def _enclose(node: Node, boxes: Mapping[str, Interval]) -> Interval:
    if isinstance(node, Number):
        return Interval(np.float64(node.value), np.float64(node.value))
    if isinstance(node, Feature):
        return boxes[node.feature]
    values = [_enclose(operand, boxes) for operand in node.operands]
    if isinstance(node, Call):
        return _called(node.function, values)
    assert isinstance(node, Arithmetic)
    total = values[0]
    for operator, value in zip(node.operators, values[1:], strict=True):
        total = _applied(operator, total, value)
    return total


def _hull(values: list[Any], is_defined: Any = True) -> Interval:
    low, high = reduce(np.minimum, values), reduce(np.maximum, values)
    low, high = low - _SLACK * np.abs(low), high + _SLACK * np.abs(high)
    # Opposite infinities may have met, and made NaN.
    is_defined = is_defined & ~np.isnan(low + high)
    return Interval(np.where(is_defined, low, np.nan), np.where(is_defined, high, np.nan))


def _applied(operator: str, left: Interval, right: Interval) -> Interval:
    if operator == "+":
        return _hull([left.low + right.low, left.high + right.high])
    if operator == "-":
        return _hull([left.low - right.high, left.high - right.low])
    if operator == "*":
        return _hull([a * b for a in left for b in right])
    return _hull([a / b for a in left for b in right], (right.low > 0) | (right.high < 0))


def _called(function: str, values: list[Interval]) -> Interval:
    first = values[0]
    match function:
        case "negative":
            return Interval(-first.high, -first.low)
        case "abs":
            nearest = np.maximum(np.maximum(first.low, -first.high), 0)
            return Interval(nearest, np.maximum(-first.low, first.high))
        case "sqrt" | "log":
            return _hull([(np.sqrt if function == "sqrt" else np.log)(end) for end in first])
        case "min" | "max":
            choose = np.minimum if function == "min" else np.maximum
            return Interval(*(reduce(choose, ends) for ends in zip(*values, strict=True)))
        case "power":
            return _power(first, values[1])
        case "share":
            return _applied("/", first, values[1])
        case "hue":
            return _hue(*values)
        case "hue_difference":
            low, high = _applied("-", first, values[1])
            middle = np.abs(((low + high) / 2 + 180) % 360 - 180)
            reach = (high - low) / 2 + _HUE_SLACK
            return Interval(np.maximum(middle - reach, 0), np.minimum(middle + reach, 180))
    return _hull(list(first), is_defined=False)


def _power(base: Interval, exponent: Interval) -> Interval:
    """The extremes lie at the corners, or else at 0 for a whole power of a base that spans it."""
    is_whole = (exponent.low == exponent.high) & (exponent.low % 1 == 0) & (exponent.low >= 0)
    bases = (*base, np.clip(0, base.low, base.high))
    is_defined = (is_whole | (base.low >= 0)) & ~np.isnan(base.low + exponent.low)
    return _hull([np.power(a, b) for a in bases for b in exponent], is_defined)


def _hue(red: Interval, green: Interval, blue: Interval) -> Interval:
    along = _applied("+", _applied("-", red, green), _applied("-", red, blue))
    across = _applied("-", green, blue)
    angles = [np.degrees(np.arctan2(np.sqrt(3) * b, a)) % 360 for a in along for b in across]
    # A box that meets grey or the ray of hue 0 holds hues from both ends of the scale.
    is_clear = (across.low > 0) | (across.high < 0) | (along.high < 0)
    low, high = reduce(np.minimum, angles) - _HUE_SLACK, reduce(np.maximum, angles) + _HUE_SLACK
    is_clear &= (low > 0) & (high < 360)
    return Interval(np.where(is_clear, low, 0.0), np.where(is_clear, high, 360.0))
