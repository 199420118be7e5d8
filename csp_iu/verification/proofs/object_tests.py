"""Which tests no single object can pass together, whatever scene it is in.

A test is a `Bound`, as in a filter or after `has`. This is the theory solver of the prover, which
knows tests only as true or false.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import product

from csp_iu.budget import Budget
from csp_iu.geometry import PLANE
from csp_iu.language import (
    Area,
    Bound,
    Disparity,
    EdgeContact,
    Holes,
    LabelSet,
    Meets,
    Misalignment,
    ObjectBound,
    Quantity,
    Related,
    Relation,
    Succession,
    ThinArea,
    Threshold,
    filters_of,
)
from csp_iu.language.expressions import Comparison, Feature, Logic, Node, Number
from csp_iu.language.measures import INNER, Exposure, Passes
from csp_iu.language.terms import AT_LEAST_ONE
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.looks.object_conditions import SQUARE, Conditions
from csp_iu.verification.looks.polyhedra import TooHardError, candidates
from csp_iu.verification.proofs.topology import is_flat

_SECONDS_FOR_A_SYSTEM = 1.0
# These compare an object with the others of a rule's subject, so they are no tests of it alone.
AMONG_PEERS = (Disparity, Misalignment, Succession)
_COUNTS = (EdgeContact, Exposure, Holes, Meets, Passes, Related, ThinArea)  # whole numbers, from 0


def as_atom(test: Bound) -> tuple[Bound, bool]:
    """A test as a lower bound, in the one form that it shares with its negation, and its truth."""
    measure, truth = test.measure, test.threshold.at_least
    threshold = test.threshold if truth else test.threshold.negation
    if isinstance(measure, _COUNTS):
        value = threshold.quantity.value
        least = math.floor(value) + 1 if threshold.is_strict else math.ceil(value)
        threshold = Threshold(True, Quantity(least, ""))
        measure = replace(measure, most=least) if isinstance(measure, Related) else measure
    return Bound(measure, threshold), truth


def offender(bound: ObjectBound, subject: LabelSet) -> tuple[Bound, ...]:
    """The tests that an object of the subject's labels passes just when it breaks the rule."""
    broken = Bound(bound.measure, bound.threshold.negation)
    return (*filters_of(subject), *[INNER] * bound.inner, broken)


class ObjectTests:
    """Every True that it answers is proved."""

    def __init__(self, space: FeatureSpace) -> None:
        self.space, self.is_flat = space, is_flat(space.kb)
        self._are_exclusive = cache(self._decide)
        self._is_empty = cache(_is_empty)

    def are_exclusive(self, tests: Iterable[Bound]) -> bool:
        return self._are_exclusive(frozenset(map(as_atom, tests)))

    def imply(self, tests: Sequence[Bound], others: Iterable[Bound]) -> bool:
        return all(self.are_exclusive([*tests, other.negation]) for other in others)

    def is_within(self, narrow: LabelSet, wide: LabelSet) -> bool:
        """Whether each region of one selection is in the other."""
        return self.is_among(narrow, wide) if filters_of(wide) else narrow <= wide

    def is_among(self, narrow: LabelSet, wide: LabelSet) -> bool:
        """Whether each object of one selection is an object of the other."""
        return narrow.indices == wide.indices and self.imply(filters_of(narrow), filters_of(wide))

    def entails(self, one: Relation, other: Relation) -> bool:
        kb = self.space.kb
        return one.entails(other, kb.connectivity, self.space.ndim, kb.widest_outline)

    def _decide(self, literals: frozenset[tuple[Bound, bool]]) -> bool:
        passed = [atom for atom, truth in literals if truth]
        failed = [atom for atom, truth in literals if not truth]
        if any(self._is_stronger(one, other) for one, other in product(passed, failed)):
            return True
        counts = (atom.threshold.quantity for atom in failed if isinstance(atom.measure, _COUNTS))
        if any(least.value <= 0 for least in counts):
            return True
        conditions = Conditions(self.space, self.is_flat)
        # An object with a thin part may yet hold a large square.
        telling = (each for each in literals if not (each[1] and _is_of_thinness(each[0])))
        said = ((self._as_condition(atom), truth) for atom, truth in telling)
        with suppress(OverflowError):
            # Sorted, so that the search does not depend on the order of a set.
            for tree, truth in sorted(said, key=repr):
                if tree is not None:
                    conditions.add(tree, truth)
            return any(map(self._is_empty, conditions.systems))
        return False

    def _is_stronger(self, one: Bound, other: Bound) -> bool:
        """Whether the first measure is never more than the second, and has the higher limit."""
        if not one.threshold.entails(other.threshold):
            return False
        match one.measure, other.measure:
            case Related() as narrow, Related() as wide:
                return self._is_narrower(narrow, wide)
            case EdgeContact(), EdgeContact(side=None):
                return True
            case EdgeContact(), Exposure():
                return self.is_flat and other.threshold == AT_LEAST_ONE
        return one.measure == other.measure

    def _is_narrower(self, narrow: Related, wide: Related) -> bool:
        if narrow.edge and (narrow.edge, narrow.relation) != (wide.edge, wide.relation):
            return False
        counts_objects = wide.most > 1 or wide.relation.kind == "centred"
        is_part = self.is_among if counts_objects else self.is_within
        return self.entails(narrow.relation, wide.relation) and is_part(narrow.target, wide.target)

    def _as_condition(self, atom: Bound) -> Node | None:
        """A lower bound in terms of features. None if it has no such terms."""
        threshold, size = atom.threshold, atom.threshold.quantity
        is_some = size.value == 1
        match atom.measure:
            case Meets(condition=condition) if is_some:
                return condition.tree
            case Area() | Holes() if atom.measure.name not in self._hidden:
                return _compared(atom.measure.name, ">" if threshold.is_strict else ">=", size)
            case ThinArea(side=side) if is_some and SQUARE not in self._hidden:
                return _compared(SQUARE, "<", side)
            case EdgeContact(side=side) if is_some and self._hidden.isdisjoint(PLANE.sides):
                if side is None and self.space.ndim != 2:
                    return None
                sides = [each for each in PLANE.sides if side in (None, each)]
                ends = (_compared(each, "==", Quantity(PLANE.end(each).end, "")) for each in sides)
                return Logic("or", tuple(ends)) if sides else None
        return None

    @property
    def _hidden(self) -> set[str]:
        """The names that mean something else in this knowledge base."""
        return {*self.space.bands, *self.space.kb.features, *self.space.kb.measures}


def _is_of_thinness(atom: Bound) -> bool:
    return isinstance(atom.measure, ThinArea)


def _is_empty(conditions: Sequence[Node]) -> bool:
    with suppress(TooHardError):
        return next(candidates(conditions, Budget(_SECONDS_FOR_A_SYSTEM)), None) is None
    return False


def _compared(name: str, operator: str, amount: Quantity) -> Comparison:
    return Comparison((Feature(name), Number(amount.value, amount.unit)), (operator,))
