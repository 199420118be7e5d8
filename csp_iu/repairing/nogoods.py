"""Rules on parcels, learned from the judge: logic-based Benders decomposition.

Which parcels form an object depends on their labels, so no one graph of regions serves every
labelling. Each candidate is drawn and judged afresh. An offence then gives a *nogood*: a clause
which says that one of the parcels that it depends on must take a label that makes a difference.
Every nogood holds for all lawful labellings, so the solver's proofs stand.
"""

import math
from collections.abc import Container, Hashable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.judge import Objects, Offences, offences_against
from csp_iu.language import (
    Area,
    Containment,
    EdgeBan,
    Implication,
    LabelSet,
    ObjectBound,
    PairBan,
    Related,
    Relation,
    Rule,
    Selection,
    Total,
    filters_of,
)
from csp_iu.network import ON, Auxiliary, Cut, LazyConstraint, label_bits
from csp_iu.repairing.parcel_judge import Candidate, ParcelJudge
from csp_iu.scene import connected_sets


class _Nogood(NamedTuple):
    """An offence persists at its size, unless a parcel takes a label that `escapes` marks."""

    key: Hashable  # the same in every labelling that has this offence
    size: float
    parcels: Ints
    escapes: Bools  # (parcels, labels)

    @property
    def literals(self) -> tuple[tuple[int, int], ...]:
        rows = zip(self.parcels.tolist(), self.escapes, strict=True)
        return tuple((parcel, label_bits(np.flatnonzero(row))) for parcel, row in rows if row.any())


class _Sides(NamedTuple):
    """For each parcel, its label and how it stands to the target of a rule."""

    labels: Ints
    is_target: Bools  # whether it is in an object that passes the target's filters
    patch_of: Ints  # the set of touching parcels with the target's labels that merge, or -1


class JudgedRule(LazyConstraint):
    """One demand of a rule, on the labels of parcels."""

    def __init__(self, judge: ParcelJudge, rule: Rule) -> None:
        self.hard = rule.is_hard
        self._judge, self._rule, self._weight = judge, rule, rule.weight or 0.0
        self._merges = np.append(judge.given.merges, False)
        self._is_erased = np.arange(len(self._merges)) == judge.context.label_count

    def scope(self) -> Ints:
        return np.arange(len(self._judge.erasable))

    def cost(self, labels: Ints) -> float:
        offences = self._offences(self._judge.judged(labels))
        if self.hard:
            return math.inf if len(offences) else 0.0
        return self._weight * float(offences.sizes.sum())

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        candidate = self._judge.judged(labels)
        if not len(offences := self._offences(candidate)):
            return
        for nogood in self._nogoods(candidate, offences):
            penalty = Auxiliary((self, nogood.key, nogood.size), self._weight * nogood.size)
            if self.hard:
                yield Cut(nogood.literals)
            elif penalty not in auxiliaries_on:
                yield Cut((*nogood.literals, (penalty, ON)))

    def mend(self, labels: Ints, costs: Floats) -> Iterator[tuple[int, int]]:
        """An escape may gain nothing, so where it is in doubt the offender is to go instead."""
        candidate = self._judge.judged(labels)
        if not self.hard or not len(offences := self._offences(candidate)):
            return
        if (culprits := self._culprits(candidate, offences)) is not None:
            escapes = self._differs[labels[culprits]]
            if (regrets_of(costs[culprits], labels[culprits], escapes) < np.inf).all():
                yield from _Nogood(None, 0, culprits, escapes).literals
                return
        for _, _, parcels, escapes in self._nogoods(candidate, offences):
            regrets = regrets_of(costs[parcels], labels[parcels], escapes)
            if regrets.min(initial=np.inf) < np.inf:
                best = regrets.argmin()
                yield int(parcels[best]), label_bits(np.flatnonzero(escapes[best]))

    def _culprits(self, candidate: Candidate, offences: Offences) -> Ints | None:
        """The parcels of the offenders, or under a ban those that break it. None if no help."""
        shape, drawn, labels = self._rule.shape, candidate.drawn, candidate.parcel_labels
        are_shapes = (drawn.parcel_of[offences.regions] >= 0).all()
        is_too_large = isinstance(shape, ObjectBound) and isinstance(shape.measure, Area)
        is_too_large = is_too_large and not shape.is_minimum_area
        if offences.is_shortfall or is_too_large or (self._is_local and are_shapes):
            return None
        culprits = candidate.parcels_of(offences.regions)
        if isinstance(shape, ObjectBound) and isinstance(shape.ban, PairBan):
            index = self._judge.context.index(shape.ban.relation.base)
            each, targets = np.arange(len(labels)), self._sides(candidate).is_target
            is_near = index.witnesses(np.isin(each, culprits), targets, each) >= 0
            return np.flatnonzero(is_near) if is_near.any() else culprits
        return culprits

    def _offences(self, candidate: Candidate) -> Offences:
        return offences_against(candidate.drawn.context, self._rule, candidate.labels)

    # Which labels make a difference

    def _holds(self, labels: LabelSet) -> Bools:
        return np.append(self._judge.context.holds(labels), False)

    @cached_property
    def _differs(self) -> Bools:
        """(labels, labels): the pairs that the rule can tell apart."""
        shape, each = self._rule.shape, np.arange(len(self._merges))
        traits = [self._merges, self._is_erased, np.append(self._judge.given.background, False)]
        traits += map(self._holds, shape.label_sets)
        columns = np.array(traits, np.int64)
        reads_sets = isinstance(shape, ObjectBound | Containment | Total | Implication)
        if not (reads_sets or isinstance(shape, PairBan | EdgeBan)) or self._compares_objects:
            columns = each[None]
        elif not reads_sets or shape.depends_on_regions:  # Ordinary regions end where labels do.
            columns = np.vstack([columns, np.where(self._merges, each, -1)])
        return np.asarray((columns[:, :, None] != columns[:, None, :]).any(axis=0))

    # Which parcels an offence depends on

    @property
    def _compares_objects(self) -> bool:
        measures = self._rule.shape.measures
        return any(each.reads == "scene" and not isinstance(each, Related) for each in measures)

    @cached_property
    def _is_local(self) -> bool:
        """Whether an offence depends only on the parcels in it, beside it, or within a distance."""
        shape, merges = self._rule.shape, self._judge.given.merges
        if self._compares_objects or not all(map(self._is_near, shape.relations)):
            return False
        # Under such rules, what lies beside an object is measured whole, however far it runs.
        if merges.any() and shape.depends_on_regions:
            return False
        match shape:
            case PairBan() | EdgeBan():
                return True
            case ObjectBound():
                related = [each for each in shape.measures if isinstance(each, Related)]
                if merges.any() and any(each.most > 1 for each in related):
                    return False
                sets = [each for each in shape.label_sets if each not in shape.subjects]
                if any(map(filters_of, sets)) and not self._reads_only_partners(shape):
                    return False
                return self._is_of_one_kind or not self._measures_figures
            case Containment() if not isinstance(shape.target, Selection):
                return not merges.any() or (self._is_of_one_kind and shape.kind != "contains")
        return False

    def _is_near(self, relation: Relation) -> bool:
        has_ground = self._judge.given.background.any()
        is_radius = relation.kind == "within" and relation.bearing is None and not has_ground
        return is_radius or not relation.is_distant

    @property
    def _is_of_one_kind(self) -> bool:
        """Figures are measured differently once a map has a single shape, wherever that lies."""
        merges = self._judge.given.merges
        return bool(merges.all() or not merges.any())

    @property
    def _measures_figures(self) -> bool:
        return not all(isinstance(each, Area | Related) for each in self._rule.shape.measures)

    @cached_property
    def _feels_erasing(self) -> bool:
        """Whether an offence can depend on a far parcel's having a label at all."""
        shape, judge = self._rule.shape, self._judge
        limits = [bound.threshold for each in shape.label_sets for bound in filters_of(each)]
        is_share = any(
            each and each.quantity.unit == "%" for each in (*limits, shape.area_threshold)
        )
        has_unknowns = judge.given.merges.any() and self._measures_figures
        return bool(is_share or has_unknowns or not (self.hard or judge.has_fixed_depth))

    def _nogoods(self, candidate: Candidate, offences: Offences) -> Iterator[_Nogood]:
        labels = candidate.parcel_labels
        if not self._is_local:
            escapes = self._differs[labels]
            if isinstance(shape := self._rule.shape, Total) and self._is_surplus(shape, offences):
                is_member = self._holds(shape.subject)[labels]
                is_near = self._judge.beside(is_member)
                escapes[~is_member] &= is_near[~is_member, None] & self._holds(shape.subject)
            yield _Nogood(escapes.tobytes(), float(offences.sizes.sum()), self.scope(), escapes)
            return
        offence_of = offences.offence_of
        places = candidate.drawn.sets.taken(offences.regions).united(offence_of, len(offences))
        within = _by_first(places.shared(candidate.drawn.parcels.graph.sets).pairs, len(offences))
        around = _by_first(places.shared(self._judge.rims).pairs, len(offences))
        sides = self._sides(candidate)
        firsts, sizes = candidate.drawn.context.graph.first_pixels, offences.sizes.tolist()
        for number, regions in enumerate(offences.places()):
            shapes = candidate.drawn.parcel_of[regions]
            label = candidate.labels[regions[0]]
            parcels, escapes = self._escapes(label, shapes, within[number], around[number], sides)
            if self._feels_erasing:
                far = np.setdiff1d(np.flatnonzero(self._judge.erasable), parcels)
                escapes |= self._is_erased[labels[parcels], None] != self._is_erased
                flips = self._is_erased[labels[far], None] != self._is_erased
                parcels, escapes = np.append(parcels, far), np.vstack([escapes, flips])
            is_pair = isinstance(self._rule.shape, PairBan) and self._rule.shape.lies_on_borders
            cells = tuple(firsts[regions].tolist()) if is_pair else int(firsts[regions].min())
            key = cells, tuple(shapes[shapes >= 0].tolist())
            yield _Nogood(key, sizes[number], parcels, escapes)

    def _is_surplus(self, total: Total, offences: Offences) -> bool:
        """Whether there are too many objects, of which one must go, or grow towards another."""
        is_plain = self._judge.is_plain and not total.is_filtered
        return self.hard and is_plain and not offences.is_shortfall

    def _sides(self, candidate: Candidate) -> _Sides:
        shape, labels = self._rule.shape, candidate.parcel_labels
        if not (isinstance(shape, ObjectBound) and isinstance(shape.measure, Related)):
            return _Sides(labels, np.zeros(len(labels), np.bool_), np.full(len(labels), -1))
        target, context = shape.measure.target, self._judge.context
        regions = Objects(candidate.drawn.context, candidate.labels, [target]).regions
        is_target = np.isin(np.arange(len(labels)), candidate.parcels_of(regions))
        merging = np.where((self._holds(target) & self._merges)[labels], 0, -1)
        patch_of, _ = connected_sets(context.graph, merging, context.kb.connectivity)
        return _Sides(labels, is_target, patch_of)

    def _escapes(
        self, label: int, shapes: Ints, within: Ints, around: Ints, sides: _Sides
    ) -> tuple[Ints, Bools]:
        """For an offender of this label, made of these shapes, on and by these parcels."""
        shape, judge, labels = self._rule.shape, self._judge, sides.labels
        is_own = isinstance(shape, ObjectBound) and not shape.inner
        is_own &= all(each.reads == "object" for each in shape.measures)
        is_of_shapes = (shapes >= 0).all() and not judge.given.background.any()
        if is_of_shapes and (is_own or shape.lies_on_borders):
            return np.unique(shapes), self._differs[labels[np.unique(shapes)]]
        parcels = around
        for relation in shape.relations:
            if relation.is_distant:
                parcels = np.union1d(parcels, judge.context.index(relation.base).partners(within))
        if not (isinstance(shape, ObjectBound) and self._reads_only_partners(shape)):
            return parcels, self._differs[labels[parcels]]
        is_near = np.isin(np.arange(len(labels)), parcels)
        useful = self._as_partners(shape, is_near, sides)
        if (shapes < 0).any() and not (self.hard and _is_worse_for_growing(shape, shape.subjects)):
            subject = next(each for each in shape.subjects if label in each.indices)
            useful[around] |= self._holds(subject) & self._merges
        useful[within] = True
        useful[is_near & judge.hiding] = True
        parcels = np.flatnonzero(useful.any(axis=1))
        return parcels, self._differs[labels[parcels]] & useful[parcels]

    def _as_partners(self, bound: ObjectBound, is_near: Bools, sides: _Sides) -> Bools:
        """(parcels, labels): what may change the partners of an offender that these are near."""
        useful = np.zeros((len(is_near), len(self._merges)), np.bool_)
        if not isinstance(bound.measure, Related):
            return useful
        target, (labels, is_target, patch_of) = bound.measure.target, sides
        holds, hiding = self._holds(target), self._judge.hiding
        if bound.threshold.at_least:
            useful[is_near & ~holds[labels]] = holds
            matters = is_near
        else:
            useful[matters := is_near & is_target] = ~holds
        if filters_of(target) and self._merges.any():  # Filters read all of a merged partner.
            is_part = matters | np.isin(patch_of, patch_of[matters & (patch_of >= 0)])
            is_part &= holds[labels]
            is_beside = self._judge.beside(is_part)
            useful[is_part | (is_beside & hiding)] = True
            if not _is_worse_for_growing(bound, [target]):
                useful[is_beside] |= holds
        return useful

    def _reads_only_partners(self, bound: ObjectBound) -> bool:
        """Whether another parcel matters only by joining an object, or as part of its partner."""
        filters = (each.measure for chosen in bound.label_sets for each in filters_of(chosen))
        if bound.inner or self._judge.given.background.any():
            return False
        if not all(each.reads == "object" for each in filters):
            return False
        if isinstance(related := bound.measure, Related):
            return related.edge is None
        return bound.measure.reads == "object"


def _is_worse_for_growing(bound: ObjectBound, side: Iterable[LabelSet]) -> bool:
    """Whether it is a ban that no parcel can lift by joining an object on this side of it."""
    if not (isinstance(related := bound.measure, Related) and bound.ban):
        return False
    if any(each.overlaps(related.target) for each in bound.subjects):
        return False
    filters = (each for chosen in side for each in filters_of(chosen))
    return all(isinstance(each.measure, Area) and each.threshold.at_least for each in filters)


def regrets_of(costs: Floats, labels: Ints, marked: Bools) -> Floats:
    """What each parcel pays more for the cheapest of its marked labels."""
    own = np.nan_to_num(costs[np.arange(len(labels)), labels], posinf=0.0)
    return np.asarray(np.where(marked, costs, np.inf).min(axis=1) - own)


def _by_first(pairs: Ints, count: int) -> list[Ints]:
    """For each number below `count`, its partners in some sorted pairs."""
    return np.split(pairs[:, 1], np.searchsorted(pairs[:, 0], np.arange(1, count)))
