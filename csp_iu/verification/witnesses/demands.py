"""What a search reads from the rules: the sizes that they name, and simpler rules to start from."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from csp_iu.geometry import UNITS
from csp_iu.language import (
    Area,
    Expression,
    Implication,
    LabelSet,
    Meets,
    Misalignment,
    ObjectBound,
    Quantity,
    Rule,
    ThinArea,
    Total,
    filters_of,
)
from csp_iu.language.amounts import conjuncts
from csp_iu.language.expressions import Comparison, Logic, Number, names_in, walk
from csp_iu.language.features import underived
from csp_iu.scene import RegionGraph
from csp_iu.scene.sizes import LENGTHS
from csp_iu.verification.looks.feature_space import FeatureSpace


def single_demands(rules: Sequence[Rule]) -> list[Rule]:
    """The same rules, with one for each part, and for each comparison that `and` joins."""
    found = []
    for rule in (part for each in rules for part in each.parts):
        match rule.shape:
            case ObjectBound(measure=Meets(condition=whole)) as bound if not bound.is_never:
                measures = (Meets(condition=each) for each in _conjuncts(whole))
                found += [replace(rule, shape=replace(bound, measure=each)) for each in measures]
            case _:
                found.append(rule)
    return found


def _conjuncts(condition: Expression) -> list[Expression]:
    return [replace(condition, tree=tree) for tree in conjuncts(condition.tree)]


def reads_image(space: FeatureSpace, conditions: Sequence[Expression]) -> bool:
    kb = space.kb
    names = underived(kb, (name for each in conditions for name in each.features))
    functions = [kb.measures[name] for name in names if name in kb.measures]
    if any("image" in inspect.signature(each).parameters for each in functions):
        return True
    return not names - kb.measures.keys() <= _features_of_masks(space.ndim) - set(kb.bands or ())


@cache
def _features_of_masks(ndim: int) -> set[str]:
    return set(RegionGraph.from_segments(np.zeros((1,) * ndim, np.int8)).feature_names)


def is_about_size(rule: Rule) -> bool:
    """Whether stretching or recolouring a scene may well change the verdict."""
    shape = rule.shape
    has_measure = any(isinstance(each, Area | Meets | ThinArea) for each in shape.measures)
    return has_measure or shape.area_threshold is not None


def relaxed(rule: Rule) -> list[Rule]:
    """What is left of a rule when its measures cannot be judged: a least count, or nothing."""
    if isinstance(rule.shape, Total) and rule.tally and rule.tally.least:
        count = Total(LabelSet(rule.shape.subject.indices), rule.tally._replace(most=None))
        return [replace(rule, shape=count)]
    return []


def tests_on(rules: Sequence[Rule], label: int) -> tuple[list[Expression], list[Expression]]:
    """The conditions that each object of a label must meet, and those that some may have to."""
    demanded: list[Expression] = []
    possible: list[Expression] = []
    for shape in (rule.shape for rule in single_demands(rules)):
        if isinstance(shape, ObjectBound) and isinstance(shape.measure, Meets):
            condition = shape.measure.condition
            condition = _negated(condition) if shape.is_never else condition
            for subject in (each for each in shape.subjects if label in each.indices):
                (possible if filters_of(subject) else demanded).append(condition)
        selections = (each for each in shape.label_sets if label in each.indices)
        for test in (test for each in selections for test in filters_of(each)):
            if isinstance(test.measure, Meets):
                possible += [*_conjuncts(test.measure.condition), _negated(test.measure.condition)]
    return demanded, list(dict.fromkeys(possible))


def _negated(condition: Expression) -> Expression:
    return replace(condition, tree=Logic("not", (condition.tree,)))


def sizes_in(rule: Rule) -> Iterator[tuple[Quantity, bool]]:
    """A rule's areas and lengths, and whether each is an area."""
    shape = rule.shape
    totals = (shape.premise, shape.conclusion) if isinstance(shape, Implication) else (shape,)
    yield from ((each.area_threshold.quantity, True) for each in totals if each.area_threshold)
    yield from ((distance, False) for distance in shape.distances)
    filters = (test for labels in shape.label_sets for test in filters_of(labels))
    yield from ((each.threshold.quantity, True) for each in filters if each.measure == Area())
    for measure in shape.measures:
        match measure:
            case ThinArea(side=size) | Misalignment(tolerance=size) if size.unit != "%":
                yield size, False
            case Meets(condition=condition):
                nodes = (node for node, _ in walk(condition.tree))
                links = (link for n in nodes if isinstance(n, Comparison) for link in n.links)
                yield from (size for link in links for size in _sizes_compared(link))


def _sizes_compared(link: Comparison) -> Iterator[tuple[Quantity, bool]]:
    names = set(names_in(link))
    for node, _ in walk(link):
        if not isinstance(node, Number) or node.value < 0:
            continue
        if node.unit in UNITS:
            yield Quantity(node.value, node.unit), UNITS[node.unit].power > 1
        elif node.unit == "px" or (not node.unit and not names.isdisjoint(["area", *LENGTHS])):
            yield Quantity(node.value, "px"), "area" in names
        elif node.unit == "%" and "area" in names:
            yield Quantity(node.value, "%"), True
