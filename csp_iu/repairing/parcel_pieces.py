"""The network of pieces, where the pieces are a map's parcels.

It has one more label than the knowledge base, which stands for none. The judge prices the rules,
through `nogoods`. Those that mean the same on the graph of parcels are grounded there as usual,
which is far quicker.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError
from csp_iu.grounding.model import ground_rule
from csp_iu.judge import RuleContext
from csp_iu.language import EdgeBan, Matrix, ObjectBound, PairBan, Related, Rule, Tally, Total
from csp_iu.network import Binary, Fragment, Unary
from csp_iu.repairing.changes import UNLABELLED
from csp_iu.repairing.islets import erasable_islands
from csp_iu.repairing.parcel_judge import ParcelJudge
from csp_iu.repairing.parcel_mask import ParcelMask
from csp_iu.repairing.parcel_totals import judged_rule
from csp_iu.repairing.pieces import Pieces
from csp_iu.scene import ShapeGraph, connected_sets

# A label from nowhere is the last resort, so it costs this many times as much as losing a label.
_STRANGENESS = 10


@dataclass(frozen=True, eq=False)
class ParcelPieces(Pieces):
    """The terms must be those of a `ParcelMask`, and the cutting is not used."""

    @property
    def given(self) -> ParcelMask:
        assert isinstance(self.terms.given, ParcelMask)
        return self.terms.given

    @cached_property
    def graph(self) -> ShapeGraph:
        return self.given.parcels.graph

    @cached_property
    def context(self) -> RuleContext:
        kb = self.given.kb
        none = replace(kb.labels[0], name=UNLABELLED, instances=None)
        return RuleContext(self.graph, replace(kb, labels=(*kb.labels, none)))

    @cached_property
    def before(self) -> Ints:
        return self.given.parcel_labels

    @cached_property
    def object_of(self) -> Ints:
        """Of a parcel in several objects, the worst. -1 for one that others hide altogether."""
        given, terms = self.given, self.terms
        pairs, pixels = self.graph.sets.shared(given.sets)
        parcel, region = pairs.T
        is_own = np.where(given.merges[self.before[parcel]], -1, parcel) == given.parcel_of[region]
        is_own &= self.before[parcel] == given.labels[region]
        order = np.lexsort((pixels, ~terms.innocent[region], terms.offending[region]))
        order = order[is_own[order]]
        object_of = np.full(len(self.graph), -1)
        object_of[parcel[order]] = region[order]
        return object_of

    @cached_property
    def targets(self) -> Ints:
        """A pin holds the whole parcel that lies on top there, and overrides `becomes`."""
        given, targets = self.given, np.full(len(self.graph), -1)
        cells = (given.targets >= 0).cells()
        cells = cells[~given.is_pinned(cells)]
        objects = given.context.graph.runs.regions_at(cells)
        by_object = np.full(len(given.labels) + 1, -1)
        by_object[objects] = given.targets.at(cells)
        for label, pixels in given.pins.items():
            parcels = self.graph.runs.regions_at(np.unique(pixels))
            parcels = np.unique(parcels[parcels >= 0])
            if len(torn := parcels[targets[parcels] >= 0]):
                names = given.kb.label_names
                raise InputError(
                    f"feature {given.parcels.ids[torn[0]]} is pinned to both "
                    f"{names[targets[torn[0]]]} and {names[label]}, but a parcel has one label; "
                    "remove a pin, or split the parcel"
                )
            targets[parcels] = label
        return np.where(targets < 0, by_object[self.object_of], targets)

    def painted(self, labels: Ints) -> ParcelMask:
        return self.given.relabelled(labels)

    @cached_property
    def erasable(self) -> Bools:
        """The parcels that may lose their label: those of an island where every one offends."""
        kb, area = self.given.kb, self.graph.area
        island_of, _ = connected_sets(self.graph, np.zeros(len(area), int), kb.connectivity)
        is_false = self.terms.offending[self.object_of] & (self.object_of >= 0)
        is_false &= (self.targets < 0) & ~np.isin(self.before, kb.unchanging)
        is_false &= not self.given.background.any()  # Then it has that for a neighbour.
        erasable = erasable_islands(island_of, area, is_false, self.given.mask.size)[island_of]
        if erasable.all():  # A file with no label left is no mask.
            erasable &= island_of != np.bincount(island_of, area).argmax()
        return erasable

    @cached_property
    def strangers(self) -> Bools:
        """(parcels, labels): those that need a root, and lie nowhere beside a parcel's patch."""
        patch_of, count = connected_sets(self.graph, self.before, self.given.kb.connectivity)
        own, other = self.context.touching[0].T
        beside = np.zeros((count, len(self.given.kb.labels)), np.bool_)
        beside[patch_of[own], self.before[other]] = True
        return np.asarray(~(beside[patch_of] | self._roots | self._wholes | self.given.background))

    @cached_property
    def _costs(self) -> Floats:
        prices = self.given.kb.prices
        dear = (1 + self.terms.innocence) * prices[prices < np.inf].max(initial=1) * self.graph.area
        changes = self._changes + _STRANGENESS * dear[:, None] * self.strangers
        changes[self._changed & (self.object_of < 0)[:, None]] = np.inf
        return np.column_stack([changes, np.where(self.erasable, dear, np.inf)])

    @cached_property
    def _judge(self) -> ParcelJudge:
        return ParcelJudge(self.given, self.erasable)

    def _ground(self, rules: Sequence[Rule]) -> Iterator[Fragment[None]]:
        for rule in rules:
            is_exact = self._judge.is_plain and self._is_tabular(rule)
            if is_exact or (rule.is_hard and self._is_tabular(rule)):
                yield self._tables(rule)
            elif rule.is_hard and self._is_eased_by_joining(rule):
                yield ground_rule(self.context, rule, None)
            if not is_exact:
                yield Fragment(None, lazy=(judged_rule(self._judge, rule),))

    def _is_tabular(self, rule: Rule) -> bool:
        """Whether it is a ban that parcels break just as their objects do, if none is hidden."""
        shape, merges = rule.shape, self.given.merges.any()
        if not isinstance(shape, PairBan | EdgeBan) or (merges and shape.depends_on_regions):
            return False
        if rule.is_hard:
            return shape.lies_on_borders or not (merges and shape.relations[0].bearing is not None)
        is_fixed = self._judge.has_fixed_depth and self.context.depth == self.given.context.depth
        return shape.lies_on_borders and is_fixed

    def _tables(self, rule: Rule) -> Fragment[None]:
        """A ban, less its terms for parcels that may be hidden. No label breaks none."""
        shape, count, hiding = rule.shape, len(self.given.kb.labels), self._judge.hiding
        if isinstance(shape, PairBan):
            table, merging = shape.table.severities(count), np.flatnonzero(self.given.merges)
            table[merging, merging] = 0  # Such parcels are one region if they touch.
            entries = tuple(map(tuple, (1 - 2 * table).tolist()))
            shape = replace(shape, table=Matrix(tuple(range(count)), entries, is_graded=True))
        elif isinstance(shape, EdgeBan):
            shape = EdgeBan(shape.barred(count), shape.side)
        whole = ground_rule(self.context, replace(rule, shape=shape), None)
        unary = (Unary(at[~hiding[at]], costs[~hiding[at]]) for at, costs in whole.unary)
        binary = (_among(term, ~hiding) for term in whole.binary)
        return Fragment(None, tuple(unary), tuple(binary), () if hiding.any() else whole.lazy)

    def _is_eased_by_joining(self, rule: Rule) -> bool:
        """Whether the rule, on a graph where touching parcels join whole, is a relaxation."""
        shape = rule.shape
        if shape.is_filtered or shape.depends_on_regions or not self._none_can_vanish:
            return False
        if self.given.background[rule.labels].any() or not self.given.merges[rule.labels].any():
            return False
        match shape:
            case ObjectBound(measure=Related(edge=None) as related) if shape.is_always:
                is_apart = not shape.subjects[0].overlaps(related.target)
                return is_apart and related.relation.kind in ("touches", "within")
            case ObjectBound(inner=False) if shape.is_minimum_area:
                return shape.threshold.quantity.unit != "%"
            case Total(limit=Tally(least=0)):
                return True
        return False

    @cached_property
    def _none_can_vanish(self) -> bool:
        """Whether each parcel that may be hidden has a pixel that none lies on."""
        on_top = np.isin(np.arange(len(self.graph)), self.graph.runs.region)
        return bool((on_top | ~self._judge.hiding).all())


def _among(term: Binary, marked: Bools) -> Binary:
    kept = marked[term.pairs].all(axis=1)
    return Binary(
        term.pairs[kept], term.table, None if term.weights is None else term.weights[kept]
    )
