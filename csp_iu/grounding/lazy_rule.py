"""Lazy clause generation for rules: what their constraints have in common.

The judge prices a labelling, and a subclass explains each offence by clauses that it violates. A
literal is a region and a set of labels, as bits. The *subject* is the set that the rule is about.
A soft rule's clauses have one more way out: a *penalty*, an auxiliary variable with a price.
"""

import math
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from itertools import repeat

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.grounding.region_search import RegionSearch
from csp_iu.judge import Offences, RuleContext, offences_against
from csp_iu.language import LabelSet, Rule
from csp_iu.network import OFF, ON, Auxiliary, Cut, LazyConstraint, Literal, label_bits


def bits_of(labels: LabelSet) -> int:
    return label_bits(labels.indices)


def any_of(regions: Iterable[int], bits: int) -> tuple[Literal, ...]:
    """Literals that say that one of some regions takes one of some labels."""
    return tuple(zip(regions, repeat(bits)))


def label_costs_of(subject: LabelSet, costs: Floats | None) -> Floats | None:
    """Each region's regret: how much more its cheapest label in the subject costs than its best.

    It is 0 where the best label is in the subject. Without `costs` there are no regrets.
    """
    if costs is None:
        return None
    return np.asarray(costs[:, list(subject.indices)].min(axis=1) - costs.min(axis=1))


class LazyRule(LazyConstraint):
    """A rule that the judge prices, and whose cuts follow from where it is broken."""

    def __init__(self, context: RuleContext, rule: Rule) -> None:
        self.context = context
        self.rule = rule
        self.hard = rule.is_hard
        self.weight = rule.weight or 0.0
        self.search = RegionSearch(context)
        self._object_numbers: dict[tuple[int, ...], int] = {}
        self._judged: tuple[Ints, Offences] | None = None

    def __getstate__(self) -> dict[str, object]:
        """Offences hold closures, which would keep a result from passing between processes."""
        return vars(self) | {"_judged": None}

    def scope(self) -> Ints:
        return np.arange(len(self.context.graph))

    def offences(self, labels: Ints) -> Offences:
        """The last are kept, since a labelling is mostly priced and then cut off or mended."""
        if self._judged is None or not np.array_equal(labels, self._judged[0]):
            self._judged = (own := labels.copy()), offences_against(self.context, self.rule, own)
        return self._judged[1]

    def cost(self, labels: Ints) -> float:
        offences = self.offences(labels)
        if self.hard:
            return math.inf if len(offences) else 0.0
        return self.weight * float(offences.sizes.sum())

    def all_gone(self, regions: Sequence[int], subject: int) -> tuple[Literal, Iterable[Cut]]:
        """A literal `gone`, and clauses for "if gone, each region has left or is penalised".

        The converse needs no clauses as long as cuts use `gone` only as a way out, never negated:
        it costs nothing, so a solver may make it true whenever these clauses allow.
        """
        # The key is hashed with every cut, so a number stands for the regions.
        number = self._object_numbers.setdefault(tuple(regions), len(self._object_numbers))
        some_may_stay = Auxiliary((self, "some may stay", subject, number))
        gone, not_gone = (some_may_stay, OFF), (some_may_stay, ON)
        implications = (
            Cut(((region, ~subject), *self.or_penalised(region, subject), not_gone))
            for region in regions
        )
        return gone, implications

    def penalty(self, region: int, subject: int) -> Auxiliary:
        """On where a region belongs to an object that breaks a soft rule."""
        price = self.weight * int(self.context.graph.area[region])
        return Auxiliary((self, subject, region), price)

    def is_penalised(
        self, regions: Iterable[int], subject: int, auxiliaries_on: Container[Auxiliary]
    ) -> bool:
        """Whether every region of an object pays its penalty."""
        return all(self.penalty(region, subject) in auxiliaries_on for region in regions)

    def or_penalised(self, region: int, subject: int) -> tuple[Literal, ...]:
        """The literals that soften a clause. A hard rule has none."""
        return () if self.hard else ((self.penalty(region, subject), ON),)

    def penalties_spread(self, regions: Collection[int], subject: int) -> Iterator[Cut]:
        """Clauses that carry a penalty from one region of an object to all the others."""
        members = set(regions)
        for region in regions:
            unpenalised = (self.penalty(region, subject), OFF)
            for other in members.intersection(self.search.neighbours(region)):
                yield Cut((unpenalised, (other, ~subject), (self.penalty(other, subject), ON)))
