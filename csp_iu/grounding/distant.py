"""Bans on distant relations, which would cost a table for each pair of regions if written out."""

from collections.abc import Container, Iterable, Iterator
from itertools import pairwise

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.grounding.moves import Hint, regret
from csp_iu.grounding.offenders import Offender, PerObjectRule, Reason
from csp_iu.judge import Objects, Offences, RuleContext
from csp_iu.judge.region_rules import Tier
from csp_iu.judge.relation_index import OrderedPairs
from csp_iu.language import Rule
from csp_iu.network import OFF, ON, Auxiliary, Cut, label_bits

_MOST_PARTNERS = 24


class DistantBan(PerObjectRule):
    """One tier: no region of the subject stands in the relation to a region of its targets."""

    def __init__(self, context: RuleContext, rule: Rule, tier: Tier) -> None:
        super().__init__(context, rule, [tier.subject])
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
        return Offences.of_objects(objects, np.flatnonzero(offending), str)

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        cuts = list(super().cuts(labels, auxiliaries_on, costs))
        if cuts and self._order:
            for nearer, further in pairwise(self._stops.tolist()):
                yield Cut(((self._reaches(further), OFF), (self._reaches(nearer), ON)))
            _, targets = self._tier.sides(self.context, labels)
            for region in targets.tolist():
                reach = self._reaches(int(self._order.back[region]))
                yield Cut(((region, ~self._target), (reach, ON)))
        yield from cuts

    def reasons(self, offender: Offender) -> Iterator[Reason]:
        is_target = self._tier.targets[offender.labels]
        if self._order:
            fronts = self._order.front[offender.regions]
            beyond = self._stops[np.searchsorted(self._stops[:-1], fronts, side="right")]
            furthest = self._order.back[is_target].max()
            for region, front, stop in zip(offender.regions, fronts, beyond.tolist(), strict=True):
                if front < furthest:
                    yield Reason([region], [((self._reaches(stop), OFF),)])
            return
        for region in offender.regions:
            partners = self._tier.index.partners(np.array([region]))
            partners = partners[is_target[partners]]
            if some := partners[:: len(partners) // _MOST_PARTNERS + 1].tolist():
                yield Reason([region], [((partner, ~self._target),) for partner in some])

    def mend(self, labels: Ints, costs: Floats) -> Iterable[Hint]:
        """Clear whichever side is cheaper."""
        if not self.hard:
            return []
        sources, targets = self._tier.sides(self.context, labels)
        ways = [(sources, ~self._subject), (targets, ~self._target)]
        regions, bits = min(ways, key=lambda way: regret(costs, labels, *way).sum())
        return [(region, bits) for region in regions.tolist()]

    def _reaches(self, stop: int) -> Auxiliary:
        return Auxiliary((self, stop))
