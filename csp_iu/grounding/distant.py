"""Bans on distant relations, which would cost a table for each pair of regions if written out."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.grounding.moves import Hint, regret
from csp_iu.judge import Objects, Offences, RuleContext
from csp_iu.judge.region_rules import Tier
from csp_iu.judge.relation_index import OrderedPairs
from csp_iu.language import Rule
from csp_iu.network import OFF, ON, Auxiliary, Cut, Literal, label_bits

_MOST_PARTNERS = 24


class DistantBan(LazyRule):
    """One tier: no region of the subject stands in the relation to a region of its targets."""

    def __init__(self, context: RuleContext, rule: Rule, tier: Tier) -> None:
        super().__init__(context, rule)
        self.weight *= tier.severity
        self._tier, index = tier, tier.index
        self._subject = label_bits(tier.subject.indices)
        self._target = label_bits(np.flatnonzero(tier.targets))
        # Along one axis, a chain of auxiliaries ("a target reaches this far") replaces all pairs.
        is_disjoint = not self._subject & self._target
        self._order = None
        if isinstance(index, OrderedPairs) and index.keep is None and is_disjoint:
            self._order = index
        self._stops = np.unique(self._order.back) if self._order else np.zeros(0, np.int64)

    def offences(self, labels: Ints) -> Offences:
        objects = Objects(self.context, labels, [self._tier.subject])
        offending = objects.total(self._tier.reached(self.context, labels) >= 0)
        offences = Offences.of_objects(objects, np.flatnonzero(offending), str)
        return replace(offences, accomplices=lambda: self._tier.sides(self.context, labels)[1])

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        offends = self._tier.reached(self.context, labels) >= 0
        if not self.hard and offends.any():
            for place in self.offences(labels).places():
                regions = place.tolist()
                if self.is_penalised(regions, self._subject, auxiliaries_on):
                    offends[place] = False
                else:
                    yield from self.penalties_spread(regions, self._subject)
        if self._order and offends.any():
            yield from self._chain(self._order, labels)
        for region in np.flatnonzero(offends).tolist():
            gone = ((region, ~self._subject), *self.or_penalised(region, self._subject))
            yield from (Cut((*gone, escape)) for escape in self._escapes(region, labels))

    def _chain(self, order: OrderedPairs, labels: Ints) -> Iterator[Cut]:
        """The clauses that tie the auxiliaries to each other, and to the offending targets."""
        for nearer, further in pairwise(self._stops.tolist()):
            yield Cut(((self._reaches(further), OFF), (self._reaches(nearer), ON)))
        _, targets = self._tier.sides(self.context, labels)
        for region in targets.tolist():
            yield Cut(((region, ~self._target), (self._reaches(int(order.back[region])), ON)))

    def _escapes(self, region: int, labels: Ints) -> list[Literal]:
        """Literals that must all be true if an offending region is to stay as it is."""
        if self._order:
            beyond = np.searchsorted(self._stops, self._order.front[region], side="right")
            return [(self._reaches(int(self._stops[beyond])), OFF)]
        partners = self._tier.index.partners(np.array([region]))
        partners = partners[self._tier.targets[labels[partners]]]
        some = partners[:: len(partners) // _MOST_PARTNERS + 1].tolist()
        return [(partner, ~self._target) for partner in some]

    def mend(self, labels: Ints, costs: Floats) -> Iterable[Hint]:
        """Clear whichever side is cheaper."""
        if not self.hard:
            return []
        sources, targets = self._tier.sides(self.context, labels)
        ways = [(sources, ~self._subject), (targets, ~self._target)]
        regions, bits = min(ways, key=lambda way: regret(costs, labels, *way).sum())
        return ((region, bits) for region in regions.tolist())

    def _reaches(self, stop: int) -> Auxiliary:
        return Auxiliary((self, stop))
