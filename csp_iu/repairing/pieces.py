"""The network whose labellings are the ways to relabel some pieces of a mask.

Rules that speak of whole regions cannot be expressed on pieces. Where a candidate breaks one, a
*stand-in* is laid on that place alone: the two labels must not meet there, or else the smaller
object must go. That may rule out lawful masks, so a result under stand-ins is never called optimal.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.evidence import CONFIDENCE_FLOOR, pool_scores
from csp_iu.grounding.model import ground_rule
from csp_iu.judge import RuleContext
from csp_iu.language import KnowledgeBase, PairBan, Rule
from csp_iu.network import Binary, Fragment, Network, Unary, assemble
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene import RegionGraph

# With scores, a change that gains confidence still costs this, so that nothing changes idly.
_LEAST_LOSS = 1e-3
# Far inside the tolerance of `optimal`. It keeps a pixel whose change would only break even.
_RELUCTANCE = 1 + 1e-7


@dataclass(frozen=True, eq=False)
class Pieces:
    """A cut of a mask. Only `movable` objects may change, and `innocent` ones only if they must."""

    given: JudgedMask
    graph: RegionGraph
    movable: Bools
    innocent: Bools
    strict: bool  # If not, a pin gives way to `keep` and `freeze`.

    @cached_property
    def before(self) -> Ints:
        return self.at_pieces(self.given.mask).astype(np.int64)

    @cached_property
    def object_of(self) -> Ints:
        return self.at_pieces(self.given.context.graph.region_map)

    def at_pieces(self, pixels: Ints) -> Ints:
        """The value that an image has at each piece's first pixel."""
        return np.asarray(pixels.ravel()[self.graph.first_pixels])

    def painted(self, labels: Ints) -> Ints:
        return self.graph.paint(labels.astype(self.given.mask.dtype), -1)

    @cached_property
    def changed(self) -> Bools:
        """(pieces, labels)"""
        return np.not_equal(self.before[:, None], np.arange(len(self.given.kb.labels)))

    @cached_property
    def losses(self) -> Floats:
        """(pieces, labels): the pixels changed or, with scores, the log confidence lost."""
        loss = np.ones(self.changed.shape)
        if self.given.scores is not None:
            scores = np.nan_to_num(pool_scores(self.given.scores, self.graph))
            logs = np.log(np.maximum(scores, CONFIDENCE_FLOOR))
            loss = np.maximum(logs[np.arange(len(logs)), self.before, None] - logs, _LEAST_LOSS)
        return np.where(self.changed, loss * self.graph.area[:, None], 0.0)

    def loss(self, labels: Ints) -> float:
        return float(self.losses[np.arange(len(labels)), labels].sum())

    def network(
        self, rules: Sequence[Rule], surcharge: float, extra: Sequence[Fragment[None]]
    ) -> Network:
        """Each pixel of an innocent object costs `surcharge` more to change."""
        context = RuleContext(self.graph, self.given.kb)
        costs = self.losses * (1 if all(rule.is_hard for rule in rules) else _RELUCTANCE)
        costs += (
            self.changed * (surcharge * self.graph.area * self.innocent[self.object_of])[:, None]
        )
        costs[~self._allowed(self.given.kb)] = np.inf
        evidence = Fragment(None, (Unary(np.arange(len(costs)), costs),))
        return assemble(len(costs), costs.shape[1], [evidence, *_ground(context, rules), *extra])

    def _allowed(self, kb: KnowledgeBase) -> Bools:
        targets = self.at_pieces(self.given.targets)
        pinned = targets >= 0
        allowed: Bools = ~self.changed | (self.movable[self.object_of] | pinned)[:, None]
        allowed[pinned] &= targets[pinned, None] == np.arange(len(kb.labels))
        kept = np.isin(self.before, [*kb.keep, *kb.freeze])
        allowed[kept] &= ~self.changed[kept]
        allowed[:, list(kb.freeze)] &= ~self.changed[:, list(kb.freeze)]
        if not self.strict:
            allowed |= ~self.changed & ~allowed.any(axis=1, keepdims=True)
        return allowed


def _ground(context: RuleContext, rules: Sequence[Rule]) -> Iterator[Fragment[None]]:
    for rule in rules:
        fragment = ground_rule(context, rule, None)
        # Pieces of one label that touch are one region of the finished mask.
        different = ~np.eye(len(context.kb.labels), dtype=np.bool_)
        apart = (
            term._replace(table=np.where(different, term.table, 0.0)) for term in fragment.binary
        )
        yield replace(fragment, binary=tuple(apart))


class StandIn(NamedTuple):
    """A rule that a candidate broke, and the regions of the candidate that did."""

    rule: Rule
    candidate: JudgedMask

    def fragment(self, pieces: Pieces) -> Fragment[None]:
        candidate, shape = self.candidate, self.rule.shape
        region_of = pieces.at_pieces(candidate.context.graph.region_map)
        offending = candidate.involved[self.rule]
        if isinstance(shape, PairBan):
            if shape.lies_on_borders:
                return Fragment(None, binary=(_parted(pieces, shape, offending[region_of]),))
            offending = self._cheaper_side(shape, offending)
        removed = np.flatnonzero(offending[region_of])
        costs = np.zeros((len(removed), len(candidate.kb.labels)))
        costs[np.arange(len(removed)), candidate.labels[region_of[removed]]] = np.inf
        return Fragment(None, unary=(Unary(removed, costs),))

    def _cheaper_side(self, ban: PairBan, involved: Bools) -> Bools:
        """The objects to remove, so that no two that are left break a distant ban."""
        context, labels, kb = self.candidate.context, self.candidate.labels, self.candidate.kb
        index, table = context.index(ban.relation, ban.unless), ban.table.severities(len(kb.labels))
        worth = np.where(np.isin(labels, [*kb.keep, *kb.freeze]), np.inf, context.graph.area)
        removed = np.zeros(len(labels), np.bool_)
        for region in np.flatnonzero(involved)[np.argsort(-worth[involved], kind="stable")]:
            partners = index.partners(region[None])
            partners = partners[(table[labels[region], labels[partners]] > 0) & ~removed[partners]]
            if not removed[region]:
                removed[partners if worth[partners].sum() <= worth[region] else region] = True
        return removed


def _parted(pieces: Pieces, ban: PairBan, among: Bools) -> Binary:
    """Among the marked pieces, two labels that the ban opposes must not meet at all."""
    kb = pieces.given.kb
    kind = "touches" if ban.relation.kind == "touches" else "directly"
    pairs, _ = pieces.graph.adjacent(kind, ban.relation.direction, kb.connectivity)
    table = ban.table.severities(len(kb.labels))
    np.fill_diagonal(table, 0)
    return Binary(pairs[among[pairs].all(axis=1)], np.where(table > 0, np.inf, 0.0))


def stand_ins(candidate: JudgedMask, rules: list[Rule]) -> list[StandIn]:
    """For those of the rules that the candidate breaks."""
    return [StandIn(rule, candidate) for rule in rules if rule in candidate.offences]
