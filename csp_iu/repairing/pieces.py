"""The network whose labellings are the ways to relabel some pieces of a mask.

Rules that speak of whole regions cannot be expressed on pieces. Where a candidate breaks one, a
*stand-in* is laid on that place alone: the two labels must not meet there, or else the smaller
object must go. That may rule out lawful masks, so nothing is proved under stand-ins.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.evidence import pool_scores
from csp_iu.grounding.model import ground_rule
from csp_iu.grounding.rooted import Rooted, Wholes
from csp_iu.jit import kernel
from csp_iu.judge import RuleContext
from csp_iu.language import PairBan, Rule
from csp_iu.network import Binary, Fragment, Network, Unary, assemble
from csp_iu.repairing.cutting import WHOLE, Cutting
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.repairing.terms import Terms
from csp_iu.scene import RegionGraph, connected_sets
from csp_iu.scene.run_images import RunImage

_MOST_CROSSED = 3
# In pixel sides of border, the pull of a neighbour that is e times as large. Large objects are
# more often true, but a stronger pull was less accurate on most maps.
_PULL = 0.1
# In a best effort, what a pixel of offence costs, in the dearest changed pixels.
_OFFENCE = 100


def reluctance(rules: Sequence[Rule]) -> float:
    """A factor on changes, so that a pixel stays if mending a soft rule would only break even.

    It lies far inside the tolerance of `optimal`.
    """
    return 1.0 if all(rule.is_hard for rule in rules) else 1 + 1e-7


def softened(rules: Sequence[Rule], terms: Terms) -> list[Rule]:
    """For a best effort, hard rules become soft, at a weight far above a changed pixel's."""
    prices = terms.prices
    dearest = (1 + terms.surcharge.max()) * prices[prices < np.inf].max(initial=1)
    weight = _OFFENCE * float(dearest)
    return [replace(rule, weight=weight) if rule.is_hard else rule for rule in rules]


@dataclass(frozen=True, eq=False)
class Pieces:
    """A mask cut into pieces, and what it costs to relabel them."""

    terms: Terms
    cutting: Cutting
    strict: bool = True  # If not, a pin gives way to `keep` and `freeze`.

    @property
    def given(self) -> JudgedMask:
        return self.terms.given

    @cached_property
    def graph(self) -> RegionGraph:
        return self.cutting.pieces

    @cached_property
    def context(self) -> RuleContext:
        is_uncut = self.graph is self.given.context.graph
        return self.given.context if is_uncut else RuleContext(self.graph, self.given.kb)

    @cached_property
    def before(self) -> Ints:
        return self.at_pieces(self.given.mask).astype(np.int64)

    @cached_property
    def object_of(self) -> Ints:
        return self.given.context.graph.runs.regions_at(self.graph.first_pixels)

    @cached_property
    def targets(self) -> Ints:
        """The label that each piece is pinned to, or -1."""
        return self.at_pieces(self.given.targets)

    @cached_property
    def is_cut(self) -> Bools:
        """The pieces that an edit or a cell confines. The others are objects, or what is left."""
        levels, edits = self.at_pieces(self.cutting.levels), self.at_pieces(self.cutting.edits)
        return np.asarray((levels < WHOLE) | (edits > 0))

    @cached_property
    def proposed(self) -> Ints:
        """The label that an edit would give each piece, or -1."""
        return self.at_pieces(self.cutting.proposed)

    def at_pieces(self, pixels: Ints | RunImage) -> Ints:
        """The value that an image has at each piece's first pixel."""
        cells = self.graph.first_pixels
        return pixels.at(cells) if isinstance(pixels, RunImage) else pixels.ravel()[cells]

    def painted(self, labels: Ints) -> JudgedMask:
        return replace(self.given, mask=self.graph.paint(labels.astype(self.given.mask.dtype), -1))

    def cost(self, candidate: JudgedMask, labels: Ints) -> float:
        """The changed pixels, the borders and the soft rules of a mask `painted` with labels."""
        pairs, lengths = self._charged_borders
        border = lengths[labels[pairs[:, 0]] != labels[pairs[:, 1]]].sum()
        changes = self._costs[np.arange(len(labels)), labels].sum()
        soft = self.terms.soft_cost(candidate)
        return float(changes + self.given.kb.repair.border * border) + soft

    def network(
        self, rules: Sequence[Rule], laid: Sequence["StandIn"] = (), *, invents: bool = False
    ) -> Network:
        costs = self._costs * reluctance(rules)
        count, width = costs.shape
        pairs, lengths = self._charged_borders
        potts = self.given.kb.repair.border * (1 - np.eye(width))
        unary, binary = Unary(np.arange(count), costs), Binary(pairs, potts, lengths)
        rooted = Rooted(self.context, self._roots, Wholes(self.object_of, self._wholes))
        own = Fragment(None, (unary,), (binary,), () if invents else (rooted,))
        extra = (each.fragment(self) for each in laid)
        return assemble(count, width, [own, *self._ground(rules), *extra])

    def _ground(self, rules: Sequence[Rule]) -> Iterator[Fragment[None]]:
        for rule in rules:
            fragment = ground_rule(self.context, rule, None)
            # Pieces of one label that touch are one region of the finished mask.
            different = ~np.eye(self.context.label_count, dtype=np.bool_)
            apart = (
                term._replace(table=np.where(different, term.table, 0.0))
                for term in fragment.binary
            )
            yield replace(fragment, binary=tuple(apart))

    @cached_property
    def offered(self) -> Bools:
        """(pieces, labels): the labels that are likely to find a root, as those beside it are."""
        (pairs, _), targets = self.context.abutting, self.targets
        labels = np.where(targets < 0, self.before, targets)
        beside = np.zeros(self.terms.relabellings.shape, np.bool_)
        beside[self.object_of[pairs[:, 0]], labels[pairs[:, 1]]] = True
        # A neck or a collar may cross several objects, so offers pass along an edit.
        own, other = pairs[(self.at_pieces(self.cutting.edits) > 0)[pairs].all(axis=1)].T
        offered = beside[self.object_of]
        for _ in range(_MOST_CROSSED):
            np.logical_or.at(offered, own, offered[other])
        offered |= self._roots | self._wholes
        # An innocent object changes whole only where the sieve finds that it must.
        is_body = 2 * self.graph.area > self.given.context.graph.area[self.object_of]
        stays = self.terms.innocent[self.object_of] & is_body & ~self.is_cut & (targets < 0)
        offered[stays] = ~self._changed[stays]
        return np.asarray(offered)

    def with_pull(self, network: Network) -> Network:
        """Of nearly equal merges, prefer the larger neighbour. This is no part of the cost.

        Nor is the charge that spares a large fragment with a neck, or a bystander outside a draft.
        """
        given, (pairs, _) = self.given, self.given.context.abutting
        sizes = np.log(given.context.graph.area, dtype=np.float32)
        largest = np.zeros((len(sizes), len(given.kb.labels)), np.float32)
        _find_largest_neighbours(pairs, given.labels, sizes, largest)
        pull = _PULL * given.kb.repair.border * (given.doomed[self.object_of] & ~self.is_cut)
        extra = (reduce(np.maximum, largest.T)[:, None] - largest)[self.object_of] * pull[:, None]
        is_spared = (self.terms.bystanders[self.object_of] & ~self.is_cut) | self._joinable
        charges = self.terms.innocence * self.graph.area[is_spared]
        extra[is_spared] += charges[:, None] * self._changed[is_spared]
        extra += network.unary.reshape(extra.shape)
        return replace(network, unary=extra.ravel())

    @property
    def _joinable(self) -> Bools:
        """The large fragments that a neck is proposed for."""
        is_large = self.terms.large_fragments[self.object_of]
        if not is_large.any():
            return is_large
        own, other = self.context.touching[0].T
        has_neck = self.proposed[other] == self.before[own]
        return is_large & np.isin(np.arange(len(is_large)), own[has_neck])

    def without_inventions(self, labels: Ints) -> Ints:
        """Put back each object that has no root, such as a part of a draft that void cuts off."""
        object_of, _ = connected_sets(self.graph, labels, self.given.kb.connectivity)
        is_root = (self._roots | self._wholes)[np.arange(len(labels)), labels]
        return np.where(np.bincount(object_of, is_root)[object_of] > 0, labels, self.before)

    def with_whole_necks(self, labels: Ints) -> Ints:
        """Where a large fragment is joined, take all of its neck, though a sliver would do.

        Gives these very labels if there is no such neck.
        """
        given, proposed = self.given, self.proposed
        is_neck = given.background[self.before] & (given.kb.repair.border > 0)
        is_neck &= np.isin(proposed, given.labels[self.terms.large_fragments])
        if not is_neck.any():
            return labels
        is_neck &= np.isin(proposed, labels[is_neck & (labels == proposed)])
        own, other = self.context.touching[0].T
        is_erased = (self.before[other] == proposed[own]) & (labels[other] != proposed[own])
        is_neck[own[is_erased]] = False
        return np.where(is_neck, proposed, labels)

    @cached_property
    def _changed(self) -> Bools:
        """(pieces, labels)"""
        return np.not_equal(self.before[:, None], np.arange(len(self.given.kb.labels)))

    @cached_property
    def _pinned(self) -> Bools:
        """(pieces, labels): the label that each is pinned to, if any."""
        return np.equal(self.targets[:, None], np.arange(len(self.given.kb.labels)))

    @cached_property
    def _roots(self) -> Bools:
        beyond = self.terms.beyond_outlines[self.object_of]
        return np.asarray(~self._changed | self._pinned | self.terms.demanded | beyond)

    @cached_property
    def _wholes(self) -> Bools:
        return self.terms.relabellings[self.object_of]

    @property
    def _changes(self) -> Floats:
        """(pieces, labels): what it costs to give each piece each label. Too large to keep."""
        losses = self.terms.losses
        loss = 1.0 if losses is None else self.graph.by_layer(partial(pool_scores, losses))
        is_pinned = self.targets[:, None] >= 0
        surcharge = self.terms.surcharge[self.object_of, None] * ~is_pinned
        costs = self.terms.prices[self.object_of]
        costs *= (loss + surcharge) * self.graph.area[:, None]
        if (extra := self.given.surcharges) is not None:
            pieces = self.graph.runs.regions_at(extra.cells)
            np.add.at(costs, pieces[pieces >= 0], extra.costs[pieces >= 0])
        costs[~self._changed] = 0
        costs[is_pinned & ~self._pinned] = np.inf
        if not self.strict:
            costs[~self._changed & (costs == np.inf).all(axis=1, keepdims=True)] = 0
        return np.asarray(costs)

    @property
    def _costs(self) -> Floats:
        """`_changes`, with a column for each label of the network."""
        return self._changes

    @property
    def changes_of_objects(self) -> Floats:
        """(objects, labels): what it costs to give all of an object's pieces each label."""
        count = len(self.given.labels)
        return np.column_stack(
            [np.bincount(self.object_of, each, count) for each in self._changes.T]
        )

    @cached_property
    def _charged_borders(self) -> tuple[Ints, Floats]:
        """The borders that count if labels differ across them: new ones, and offenders' own."""
        pairs, lengths = self.graph.borders.pairs, self.graph.border_sizes
        is_new = self.before[pairs[:, 0]] == self.before[pairs[:, 1]]
        charged = is_new | np.logical_or(*self.terms.offending[self.object_of][pairs.T])
        return pairs[charged], lengths[charged].astype(np.float64)


@kernel
def _find_largest_neighbours(pairs: Ints, labels: Ints, sizes: Singles, largest: Singles) -> None:
    for row in range(len(pairs)):
        own, other = pairs[row, 0], pairs[row, 1]
        largest[own, labels[other]] = max(largest[own, labels[other]], sizes[other])


class StandIn(NamedTuple):
    """A rule that a candidate broke, and the regions of the candidate that did."""

    rule: Rule
    candidate: JudgedMask

    def fragment(self, pieces: Pieces) -> Fragment[None]:
        candidate, shape = self.candidate, self.rule.shape
        region_of = candidate.context.graph.runs.regions_at(pieces.graph.first_pixels)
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
        worth = np.where(np.isin(labels, kb.unchanging), np.inf, context.graph.area)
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
    pairs, _ = pieces.context.bridged.adjacent(kind, ban.relation.direction, kb.connectivity)
    table = ban.table.severities(len(kb.labels))
    np.fill_diagonal(table, 0)
    return Binary(pairs[among[pairs].all(axis=1)], np.where(table > 0, np.inf, 0.0))


def stand_ins(candidate: JudgedMask, rules: list[Rule]) -> list[StandIn]:
    """For those of the rules that the candidate breaks."""
    return [StandIn(rule, candidate) for rule in rules if rule in candidate.offences]
