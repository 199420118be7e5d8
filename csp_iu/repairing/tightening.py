"""Stand-ins for the rules that speak of whole regions, which pieces cannot express.

Where a candidate breaks such a rule, a stricter constraint is laid on that place alone: the two
labels must not meet there, or else the smaller object must go. That may rule out lawful masks, so
a result under stand-ins is never called optimal.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.judge import region_rules
from csp_iu.language import Always, Rule
from csp_iu.network import Binary, Fragment, Unary
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.repairing.pieces import Pieces


class StandIn(NamedTuple):
    """A rule that a candidate broke, and the regions of the candidate that did."""

    rule: region_rules.PairRule | Always
    candidate: JudgedMask

    def fragment(self, pieces: Pieces) -> Fragment[None]:
        region_of = pieces.at_pieces(self.candidate.context.graph.region_map)
        if isinstance(self.rule, Always) or self.rule.relation.is_distant:
            return Fragment(None, unary=tuple(self._removals(pieces, region_of)))
        relation, kb = self.rule.relation, pieces.judged.kb
        kind = "touches" if relation.kind == "touches" else "directly"
        pairs, _ = pieces.graph.adjacent(kind, relation.direction, kb.connectivity)
        among = self.candidate.involved[self.rule][region_of]
        table = region_rules.severities(self.candidate.context, self.rule)
        np.fill_diagonal(table, 0)
        parted = Binary(pairs[among[pairs].all(axis=1)], np.where(table > 0, np.inf, 0.0))
        return Fragment(None, binary=(parted,))

    def _removals(self, pieces: Pieces, region_of: Ints) -> Iterator[Unary]:
        candidate = self.candidate
        removed = np.flatnonzero(self._to_remove()[region_of])
        costs = np.zeros((len(removed), len(candidate.kb.labels)))
        costs[np.arange(len(removed)), candidate.labels[region_of[removed]]] = np.inf
        yield Unary(removed, costs)

    def _to_remove(self) -> Bools:
        candidate, rule = self.candidate, self.rule
        involved = candidate.involved[rule]
        if isinstance(rule, Always):
            return involved
        context, labels, kb = candidate.context, candidate.labels, candidate.kb
        index, table = region_rules.index_of(context, rule), region_rules.severities(context, rule)
        worth = np.where(np.isin(labels, [*kb.keep, *kb.freeze]), np.inf, context.graph.area)
        removed = np.zeros(len(labels), np.bool_)
        for region in np.flatnonzero(involved)[np.argsort(-worth[involved], kind="stable")]:
            partners = index.partners(region[None])
            partners = partners[(table[labels[region], labels[partners]] > 0) & ~removed[partners]]
            if not removed[region]:
                removed[partners if worth[partners].sum() <= worth[region] else region] = True
        return removed


def stand_ins(candidate: JudgedMask, rules: list[Rule]) -> list[StandIn]:
    """For those of the rules that the candidate breaks."""
    broken = (rule for rule in rules if rule in candidate.offences)
    return [
        StandIn(rule, candidate)
        for rule in broken
        if isinstance(rule, region_rules.PairRule | Always)
    ]
