"""Rules that nobody wrote, but that follow from looks and from `only if` conditions.

They are how features enter the reasoning about scenes, which otherwise knows none.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from csp_iu.budget import Budget
from csp_iu.geometry import PLANE
from csp_iu.language import (
    Area,
    EdgeBan,
    EdgeContact,
    Exclusion,
    Label,
    LabelSet,
    ObjectBound,
    PairBan,
    Quantity,
    Range,
    Rule,
    Source,
    Threshold,
    parse_condition,
)
from csp_iu.language.expressions import Logic, Node
from csp_iu.verification.looks.admission import tests_against, vetoes
from csp_iu.verification.looks.feature_space import (
    POSITIONS,
    FeatureSpace,
    Test,
    between,
    measured_in,
    of_region,
)
from csp_iu.verification.looks.polyhedra import TooHardError, candidates
from csp_iu.verification.subsets import minimal_conflict

# Each rule, with the statements that it follows from.
Consequences = dict[Rule, tuple[Source, ...]]
_Premise = tuple[Node, tuple[Source, ...]]

_DERIVED = Source("a consequence")
_SECONDS_FOR_A_PAIR = 0.2


def of_looks(space: FeatureSpace, labels: Sequence[int], budget: Budget) -> Consequences:
    """The edges that some labels must keep off or lie on, and their least areas."""
    found: Consequences = {}
    for index in labels:
        label = space.kb.labels[index]
        subject = LabelSet((index,), label.name)
        found.update(_at_edges(space, label, subject, budget))
        found.update(_least_area(space, label, subject))
    return found


def _at_edges(
    space: FeatureSpace, label: Label, subject: LabelSet, budget: Budget
) -> Iterator[tuple[Rule, tuple[Source, ...]]]:
    def is_on_position(test: Test) -> bool:
        tree = space.condition(test)
        return tree is not None and not measured_in([tree]).isdisjoint(POSITIONS)

    looks = [list(filter(is_on_position, vetoes(look))) for look in label.looks]
    for side in filter(space.is_built_in, PLANE.sides) if all(looks) else ():
        edge = PLANE.end(side).end
        # As a range, the demand to lie on the edge is met by samples, which spares a proof.
        on_it = Range(side, edge, edge, weight=1, veto=True, source=_DERIVED)
        off_it = parse_condition(f"{side} != {edge}", _DERIVED)
        never, always = EdgeBan(subject, side), ObjectBound((subject,), EdgeContact(side=side))
        for shape, demand in ((never, on_it), (always, off_it)):
            if tests := tests_against(space, looks, demand, budget):
                yield Rule(_DERIVED, shape), tuple(test.source for test in tests)


def _least_area(
    space: FeatureSpace, label: Label, subject: LabelSet
) -> Iterator[tuple[Rule, tuple[Source, ...]]]:
    """An object is no smaller than its regions, but may be any amount larger."""
    spans = [
        next((t for t in vetoes(look) if isinstance(t, Range) and t.feature == "area"), None)
        for look in label.looks
    ]
    least = min((span.low if span else 0 for span in spans), default=0)
    if 1 < least < math.inf and space.is_built_in("area"):
        threshold = Threshold(True, Quantity(least, "px"))
        sources = tuple(span.source for span in spans if span)
        yield Rule(_DERIVED, ObjectBound((subject,), Area(), threshold)), sources


def of_conditions(space: FeatureSpace, labels: Sequence[int], budget: Budget) -> Consequences:
    """A `never` wherever no two regions can meet their looks and all conditions on the pair."""
    kb, found = space.kb, Consequences()
    conditional = [
        (ban.relation, ban.table.banned_pairs(len(kb.labels)), ban.unless)
        for ban in (part.shape for rule in kb.rules if rule.is_hard for part in rule.parts)
        if isinstance(ban, PairBan) and ban.unless and space.condition(ban.unless)
    ]
    cases = dict.fromkeys((relation, *pair) for relation, pairs, _ in conditional for pair in pairs)
    for relation, a, b in cases:
        if budget.spent or a not in labels or b not in labels:
            continue
        premises: list[_Premise] = [
            (space.of_pair(condition.tree, *roles), (condition.source,))
            for stated, pairs, condition in conditional
            for pair, way, roles in (((a, b), stated, "ab"), ((b, a), stated.converse, "ba"))
            if pair in pairs and way
            if relation.entails(way, kb.connectivity, space.ndim, kb.widest_outline)
        ]
        premises += [*_looks(space, kb.labels[a], "a"), *_looks(space, kb.labels[b], "b")]
        if sources := _clashing(space, premises, budget):
            never = PairBan(relation, Exclusion(LabelSet((a,)), LabelSet((b,))))
            found[Rule(_DERIVED, never)] = sources
    return found


def _looks(space: FeatureSpace, label: Label, role: str) -> list[_Premise]:
    """A premise for each test of a lone look, or else one for all the looks."""
    looks = [
        [
            (of_region(tree, role), test.source)
            for test in vetoes(look)
            if (tree := space.condition(test))
        ]
        for look in label.looks
    ]
    if len(looks) == 1:
        return [(tree, (source,)) for tree, source in looks[0]]
    either = Logic("or", tuple(Logic("and", tuple(tree for tree, _ in look)) for look in looks))
    return [(either, tuple(source for look in looks for _, source in look))] if looks else []


def _clashing(space: FeatureSpace, premises: list[_Premise], budget: Budget) -> tuple[Source, ...]:
    def is_unsatisfiable(some: Sequence[_Premise]) -> bool | None:
        trees = [tree for tree, _ in some]
        names = sorted(measured_in(trees))  # Each starts with its role, such as `a.`.
        ends = [end for name in names for end in between(name, *space.bounds(name[2:]))]
        portion = Budget(min(budget.remaining, _SECONDS_FOR_A_PAIR))
        with suppress(TooHardError, OverflowError):
            return next(candidates(ends + trees, portion), None) is None
        return None

    conflict = minimal_conflict(premises, is_unsatisfiable, budget)
    return tuple(chain.from_iterable(each for _, each in conflict.items)) if conflict else ()
