"""Which shapes a demand takes. Filters, counts and the edge decide that, whatever the wording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from csp_iu.language.expressions import Expression, Logic
from csp_iu.language.measures import (
    INNER,
    Area,
    BorderShare,
    Bound,
    EdgeContact,
    Passes,
    Related,
    Succession,
    filters_of,
    selected,
)
from csp_iu.language.rules import (
    Conjunction,
    EdgeBan,
    Exclusion,
    ObjectBound,
    PairBan,
    Shape,
    Tally,
    Total,
)
from csp_iu.language.terms import NONE, LabelSet, Quantity, Relation, Threshold

_NO_AREA = Bound(Area(), Threshold(False, Quantity(0, "px")))


class Targets(NamedTuple):
    """What follows a relation. `edge` is a side of the image, or `any`."""

    labels: LabelSet
    bearing: float | None = None
    edge: str | None = None


def all_of(demands: Iterable[Shape]) -> Shape:
    parts: list[Shape] = []
    for demand in demands:
        parts += demand.parts if isinstance(demand, Conjunction) else [demand]
    return parts[0] if len(parts) == 1 else Conjunction(tuple(parts))


def never(
    subject: LabelSet, relation: Relation, targets: Targets, unless: Expression | None = None
) -> Shape:
    if _is_between_regions(subject, relation, targets):
        return PairBan(relation, Exclusion(subject, targets.labels), unless)
    if unless is not None:
        failed = Logic("not", (unless.tree,))
        both = Logic("and", (relation.condition.tree, failed)) if relation.condition else failed
        relation = replace(relation, condition=replace(unless, tree=both))
    return counted((subject,), relation, targets, Tally(0, 0))


def only(
    subject: LabelSet, relation: Relation, targets: Targets, every_label: Sequence[LabelSet]
) -> Shape:
    """The edge is no region, so it is allowed whether it is named or not."""
    target = targets.labels
    if _is_between_regions(subject, relation, Targets(target)):
        return PairBan(relation, Exclusion(subject, target, only=True))
    others = [each for each in every_label if not (each <= subject or each <= target)]
    banned = [LabelSet.joining(others, "other labels")] if others else []
    banned += _rejected(target)
    return all_of(counted((subject,), relation, Targets(each), Tally(0, 0)) for each in banned)


def _is_between_regions(subject: LabelSet, relation: Relation, targets: Targets) -> bool:
    """Whether a ban can be judged on each pair of regions, knowing nothing of their objects."""
    is_filtered = filters_of(subject) or filters_of(targets.labels)
    return not (is_filtered or targets.edge or relation.kind == "centred")


def counted(
    subjects: tuple[LabelSet, ...], relation: Relation, targets: Targets, tally: Tally
) -> Shape:
    """Counting stops at the number that settles each end of the tally."""

    def bound(at_least: bool, number: int) -> ObjectBound:
        most = max(number, 1) if at_least else number + 1
        related = Related(relation=relation, target=targets.labels, edge=targets.edge, most=most)
        return ObjectBound(subjects, related, Threshold(at_least, Quantity(number, "")))

    lower = [bound(True, tally.least)] if tally.least or tally.most is None else []
    return all_of(lower + ([] if tally.most is None else [bound(False, tally.most)]))


def never_at_edge(subject: LabelSet, side: str | None) -> Shape:
    if filters_of(subject):
        return ObjectBound((subject,), EdgeContact(side=side), NONE)
    return EdgeBan(subject, side)


def only_at_edge(subject: LabelSet, side: str | None) -> Shape:
    others = EdgeBan(selected(subject, ()), side, only=True)
    return all_of([others, *(never_at_edge(each, side) for each in _rejected(subject))])


def _rejected(labels: LabelSet) -> Iterator[LabelSet]:
    """The objects that the filters turn down, if there are filters."""
    if filters := filters_of(labels):
        failed = filters[0].negation if len(filters) == 1 else Bound(Passes(filters=filters), NONE)
        yield selected(labels, (failed,), f"something other than {labels.text}")


def bounded(subjects: tuple[LabelSet, ...], bounds: Sequence[Bound]) -> Shape:
    """For areas and borders, `inner` is a field of the shape, with its own cuts and proofs."""
    knows_inner = all(isinstance(each.measure, Area | BorderShare) for each in bounds)
    inner = knows_inner and bool(subjects) and filters_of(subjects[0]) == (INNER,)
    subjects = tuple(selected(each, ()) for each in subjects) if inner else subjects
    return all_of(ObjectBound(subjects, each.measure, each.threshold, inner) for each in bounds)


def becomes(subject: LabelSet, outcome: int) -> Shape:
    """No object passes the filters: whatever passes the others fails the last."""
    *others, last = filters_of(subject) or (_NO_AREA.negation,)
    bound = bounded((selected(subject, tuple(others)),), [last.negation])
    assert isinstance(bound, ObjectBound)
    return replace(bound, becomes=outcome)


def in_order(members: Sequence[LabelSet], start: str) -> Shape:
    order = tuple(members)
    counts = (Total(each, Tally(0, 1)) for each in order)
    return all_of([*counts, ObjectBound(order, Succession(order=order, side=start))])
