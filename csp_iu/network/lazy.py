"""Constraints that are too large to write out as tables, such as rules on whole objects.

Solvers learn them by lazy constraint generation: they propose a labelling, and the constraint
answers with cuts, which are clauses or linear inequalities that the labelling violates.

A solver looks at the clock after each cut or hint, and may stop asking at any of them. So a
constraint that has many should yield them as it goes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints

ANY_TALLY = (0, math.inf)


class Auxiliary(NamedTuple):
    """A Boolean variable that cuts add. It costs `price` when on. Equal ones are one variable."""

    key: Hashable
    price: float = 0.0


# A variable or an auxiliary, and the labels that make the literal true, as bits.
Literal = tuple[int | Auxiliary, int]
OFF, ON = 0b01, 0b10
# A hint that allows every label. Amid long work that finds no other, it lets the solver stop.
NO_HINT = (0, ~0)


def label_bits(labels: Iterable[int]) -> int:
    """A set of labels as the bits of a literal. `~bits` is every other label."""
    return sum(1 << int(label) for label in set(labels))


class Cut(NamedTuple):
    """The coefficients of the true literals must sum to at least `least`.

    Without coefficients it is a clause, which solvers handle much faster: some literal is true.
    """

    literals: tuple[Literal, ...]
    coefficients: tuple[int, ...] | None = None
    least: int = 1


class LazyConstraint(ABC):
    """A cost function that solvers learn piecemeal, from cuts against the labellings they try."""

    hard: bool = True  # whether the cost is only ever zero or `inf`; otherwise it is always finite

    @abstractmethod
    def scope(self) -> Ints:
        """The variables that the cost may depend on."""

    @abstractmethod
    def cost(self, labels: Ints) -> float:
        """What a complete labelling costs: zero or more, and `inf` when it is forbidden."""

    @abstractmethod
    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterable[Cut]:
        """Cuts against a complete labelling with these auxiliaries on and all others off.

        Sound: for any labelling of finite cost, some setting of the auxiliaries satisfies every
        cut that can ever be returned, at a price no higher than that cost.
        Complete: if the price of the auxiliaries that are on is below `cost(labels)`, at least one
        returned cut is violated.
        `costs[variable, label]`, the unary costs, may guide the choice of cuts. They need not be
        sound for labels that cost `inf` there.
        """

    def mend(self, labels: Ints, costs: Floats) -> Iterable[tuple[int, int]]:
        """Literals whose enforcement would lead away from a forbidden labelling.

        They are hints for finding a good labelling early, and take no part in proofs.
        `costs[variable, label]` is the cost of that choice while the others stay as they are, and
        `inf` for a label that is out of reach.
        """
        return ()


def _no_pairs() -> Ints:
    return np.zeros((0, 2), np.int64)


@dataclass(eq=False)
class ObjectSums(LazyConstraint):
    """A hard lazy constraint, with the same meaning spelt out as sums.

    An object is a largest set of joined variables whose labels are in one group. Each must score
    at least `least_score`, from its variables and from their links. The tally, of objects or of
    sizes, must be within its limits. Scores are whole numbers, or `inf` for an excused object.
    """

    original: LazyConstraint
    groups: Ints  # (labels,), -1 for a label that forms no objects
    joins: Ints  # (pairs, 2), in both orders
    scores: Floats  # (variables,)
    gains: Floats  # (own label, other label) for each unit of a link's length; one row a group
    links: Ints = field(default_factory=_no_pairs)  # (links, 2), own variable first
    lengths: Ints | int = 1
    least_score: float = 0
    sizes: Ints | None = None  # (variables,) tallied in place of objects
    tally: tuple[int, float] = ANY_TALLY

    def scope(self) -> Ints:
        return self.original.scope()

    def cost(self, labels: Ints) -> float:
        return self.original.cost(labels)

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterable[Cut]:
        return self.original.cuts(labels, auxiliaries_on, costs)

    def mend(self, labels: Ints, costs: Floats) -> Iterable[tuple[int, int]]:
        return self.original.mend(labels, costs)

    @property
    def lasts(self) -> Ints:
        """For each variable, the last that it is joined or linked to, or else itself."""
        pairs, lasts = np.concatenate([self.joins, self.links]), np.arange(len(self.scores))
        np.maximum.at(lasts, pairs.min(axis=1), pairs.max(axis=1))
        return lasts

    def harmless(self, witness: Ints) -> Bools:
        """(variables, labels): changes to a labelling that, even together, alter no sum."""
        harmless: Bools = self.groups == self.groups[witness, None]
        own, other = self.links[self.groups[witness[self.links[:, 0]]] >= 0].T
        gains = self.gains[witness[own]]
        np.logical_and.at(harmless, other, gains == self.gains[witness[own], witness[other], None])
        return harmless
