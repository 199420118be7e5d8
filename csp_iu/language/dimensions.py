"""Whether a knowledge base is meant for volumes."""

from collections.abc import Iterator

from csp_iu.geometry import PLANE, UNITS
from csp_iu.language.expressions import Number, walk
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.language.measures import filters_of
from csp_iu.language.rules import Implication, Rule, Shape

_OF_THE_PLANE = {"any", *PLANE.sides, *PLANE.directions}


def dimensions_of(kb: KnowledgeBase) -> int:
    """3 if it has connectivity 6 or 26, or a rule, hard or soft, that no plane suits. Else 2."""
    return 3 if kb.states_volume or any(map(_needs_a_volume, kb.rules)) else 2


def _needs_a_volume(rule: Rule) -> bool:
    """Whether it speaks of depth, or has a unit such as `ml`."""
    shapes = [part.shape for part in rule.parts]
    has_depth = not _OF_THE_PLANE.issuperset(rule.shape.sides)
    units = (UNITS[unit] for shape in shapes for unit in _units(shape) if unit in UNITS)
    return has_depth or any(unit.power == 3 for unit in units)


def _units(shape: Shape) -> Iterator[str]:
    """Those of its sizes, and of the numbers in its conditions."""
    totals = (shape.premise, shape.conclusion) if isinstance(shape, Implication) else (shape,)
    yield from (each.area_threshold.quantity.unit for each in totals if each.area_threshold)
    filters = (test for labels in shape.label_sets for test in filters_of(labels))
    yield from (test.threshold.quantity.unit for test in filters)
    nodes = (node for condition in shape.conditions for node, _ in walk(condition.tree))
    yield from (node.unit for node in nodes if isinstance(node, Number))
