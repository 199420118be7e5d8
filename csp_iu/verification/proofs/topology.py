"""Rules that clash over the shape of a single object, which an abstraction does not record."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from csp_iu.geometry import PLANE
from csp_iu.language import (
    Area,
    BorderShare,
    Containment,
    EdgeContact,
    KnowledgeBase,
    LabelSet,
    ObjectBound,
    Related,
    Rule,
    Shape,
    Threshold,
    Total,
)


class Clash(NamedTuple):
    """No scene obeys these rules and shows a label from each of these sets."""

    rules: tuple[Rule, ...]
    shown: tuple[LabelSet, ...]
    needs_contact: bool = False  # whether a scene with outlines may do so all the same


class _Lemma(NamedTuple):
    """Finds clashes among rules, given the number of dimensions. None stands for any."""

    find: Callable[[Sequence[Rule], int], Iterator[Clash]]
    dimensions: tuple[int, ...] | None
    connectivities: tuple[int, ...] = (4, 8)


def is_flat(kb: KnowledgeBase) -> bool:
    """Whether it is about plain masks, and not shapes that overlap or instances that touch."""
    has_overlaps = any(each.kind == "overlaps" for r in kb.rules for each in r.shape.relations)
    return not has_overlaps and all(label.instances is None for label in kb.labels)


def clashes(rules: Sequence[Rule], connectivity: int, ndim: int) -> Iterator[Clash]:
    """In flat scenes, among rules of one part each. No lemma here allows for filters."""
    rules = [rule for rule in rules if not rule.shape.is_filtered]
    lemmas = (
        _Lemma(_containers, dimensions=None),
        # Objects can pass each other in a volume, and can cross at a corner.
        _Lemma(_crossings, dimensions=(2,), connectivities=(4,)),
    )
    for find, dimensions, connectivities in lemmas:
        if (dimensions is None or ndim in dimensions) and connectivity in connectivities:
            yield from find(rules, ndim)


def _containers(rules: Sequence[Rule], ndim: int) -> Iterator[Clash]:
    """What is contained has only its container for a neighbour, at both ends of each axis."""
    for rule in rules:
        contains = rule.shape
        if isinstance(contains, Containment) and contains.kind == "contains":
            for other in rules:
                if _spoils_content(other.shape, contains):
                    yield Clash((rule, other), (contains.subject,))
                elif _caps_below(other.shape, contains.subject, pixels=2 * ndim):
                    yield Clash((rule, other), (contains.subject,), needs_contact=True)


def _spoils_content(shape: Shape, contains: Containment) -> bool:
    """Whether any inner object whose neighbours all belong to a container is known to offend."""
    container, content = contains.subject, contains.target
    around = LabelSet(tuple(sorted(set(container.indices) - set(content.indices))))

    def is_about_content(subject: LabelSet) -> bool:
        return content <= subject and not around.overlaps(subject)

    match shape:
        case Containment(subject, "not inside", target):
            return is_about_content(subject) and around <= target
        case Containment(subject, "contains", target):
            # What it contained in turn would be a neighbour, or else share labels with it.
            is_foreign = not (around.overlaps(target) or subject.overlaps(target))
            return is_about_content(subject) and is_foreign
        case ObjectBound(subjects) if any(map(is_about_content, subjects)):
            return _fails_within(shape, around)
    return False


def _fails_within(bound: ObjectBound, around: LabelSet) -> bool:
    """Whether an inner object with only these neighbours is known to fail a bound."""
    at_least, limit = bound.threshold.at_least, bound.threshold.quantity.value
    demands_some = at_least and limit > 0
    match bound.measure:
        case EdgeContact():
            return demands_some
        case Related(relation=relation, target=target) if not relation.is_distant:
            return demands_some and not around.overlaps(target)
        case BorderShare(target=target) if at_least:
            return demands_some and not around.overlaps(target)
        case BorderShare(target=target):
            return limit < 100 and around <= target
    return False


def _caps_below(shape: Shape, labels: LabelSet, pixels: int) -> bool:
    """Whether a shape is known to forbid an object of these labels with so many pixels."""
    match shape:
        case ObjectBound(subjects, Area(), threshold, inner=False):
            applies = any(labels <= each for each in subjects)
        case Total(subject, Threshold() as threshold):
            applies = labels <= subject
        case _:
            return False
    size = threshold.quantity
    return applies and not threshold.at_least and size.unit == "px" and size.value < pixels


def _crossings(rules: Sequence[Rule], ndim: int) -> Iterator[Clash]:
    """An object from top to bottom leaves no way for another from left to right."""
    reaching: dict[tuple[LabelSet, str | None], Rule] = {}
    for rule in rules:
        match rule.shape:
            case ObjectBound((subject,), EdgeContact(side=side), is_always=True):
                reaching.setdefault((subject, side), rule)

    def spanning(start: str, end: str) -> list[tuple[LabelSet, tuple[Rule, ...]]]:
        """The subjects whose objects reach both sides, with the rules that say so."""
        return [
            (labels, (rule, reaching[labels, end]))
            for (labels, side), rule in reaching.items()
            if side == start and (labels, end) in reaching
        ]

    for (one, upright), (other, level) in product(*(spanning(*axis.ends) for axis in PLANE.axes)):
        if not one.overlaps(other):
            yield Clash(upright + level, (one, other))
        for rule in rules if one == other else ():
            if rule.tally and rule.tally.least > 1 and rule.labels == list(one.indices):
                yield Clash((*upright, *level, rule), ())
