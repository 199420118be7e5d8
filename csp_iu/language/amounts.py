"""Amounts in sentences: which units suit what, and conditions on objects as bounds."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from csp_iu.geometry import UNITS
from csp_iu.language.expressions import (
    Comparison,
    Feature,
    Logic,
    Node,
    Number,
    fold,
    parse_object_condition,
    walk,
    with_leaves,
)
from csp_iu.language.measures import Area, Bound, Holes, Meets
from csp_iu.language.source import Source
from csp_iu.language.terms import AT_LEAST_ONE, NONE, Quantity, Threshold

_AREA = Feature("area")
_NO_HOLES = [
    Comparison((Feature("holes"), Number(number)), (operator,))
    for operator, number in (("==", 0), ("<=", 0), ("<", 1))
]
_SIZES = "an area is in px, %, m2, ha, km2, acre or mm2, and a volume in voxels, ml, mm3 or um3"
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def threshold_of(comparator: str, limit: Quantity) -> Threshold:
    return Threshold(comparator[0] == ">", limit, is_strict="=" not in comparator)


def as_area(size: Quantity, source: Source) -> Quantity:
    size = replace(size, unit=size.unit or "px")
    if size.in_base_unit[1] == "m":
        raise source.error(f"{size.unit} is a length; {_SIZES}")
    if size.unit == "px" and 0 < size.value < 1:
        percent = f"{100 * size.value:g}%"
        raise source.error(f"this is less than a pixel; for a share, write {percent}")
    return size


def as_length(distance: Quantity, source: Source) -> Quantity:
    distance = replace(distance, unit=distance.unit or "px")
    if distance.in_base_unit[1] not in ("px", "m"):
        raise source.error(f"a distance is in px, {_units(1)}, not {distance.unit}")
    return distance


def as_share(share: Quantity, noun: str, source: Source) -> Quantity:
    if share.unit != "%":
        raise source.error(f"{noun} is written with %, as in 40%")
    return share


def _units(power: int) -> str:
    *others, last = (name for name, unit in UNITS.items() if unit.power == power)
    return f"{', '.join(others)} or {last}"


def bounds_of(text: str, source: Source) -> tuple[Bound, ...]:
    """Bounds that together say a condition. Areas, and no holes, have stronger cuts."""
    condition = parse_object_condition(text, source)
    tree = with_leaves(condition.tree, _with_area_for_volume)
    for node, _ in walk(tree):
        if isinstance(node, Number) and (math.isinf(node.value) or _is_over_the_whole(node)):
            raise source.error(f"{node.value:g}{node.unit} is too large")
    if tree in _NO_HOLES:
        return (Bound(Holes(), NONE),)
    limits = [_area_limit(link, source) for link in conjuncts(tree)]
    if all(limits) and _fail_apart([each for each in limits if each]):
        return tuple(Bound(Area(), each) for each in limits if each)
    return (Bound(Meets(condition=replace(condition, tree=tree)), AT_LEAST_ONE),)


def _fail_apart(limits: list[Threshold]) -> bool:
    """Whether they are ends of a range, so that no soft rule charges an object for two."""
    return all(
        one.at_least != other.at_least and not one.entails(other.negation)
        for one, other in combinations(limits, 2)
    )


def _is_over_the_whole(number: Number) -> bool:
    return number.unit == "%" and number.value > 100


def _with_area_for_volume(leaf: Number | Feature) -> Node:
    return _AREA if isinstance(leaf, Feature) and fold(leaf.name) in ("area", "volume") else leaf


def conjuncts(tree: Node) -> Iterator[Node]:
    if isinstance(tree, Logic) and tree.operator == "and":
        for operand in tree.operands:
            yield from conjuncts(operand)
    elif isinstance(tree, Comparison):
        yield from tree.links
    else:
        yield tree


def _area_limit(link: Node, source: Source) -> Threshold | None:
    """The threshold, if this compares the area with a number."""
    match link:
        case Comparison((Number() as number, other), (operator,)) if operator in _MIRRORED:
            operator = _MIRRORED[operator]
        case Comparison((other, Number() as number), (operator,)) if operator in _MIRRORED:
            pass
        case _:
            return None
    if other != _AREA:
        return None
    if number.value < 0:
        raise source.error("an area cannot be negative")
    return threshold_of(operator, as_area(Quantity(number.value, number.unit), source))
