"""The meaning of rules on single regions and on pairs of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import point_text
from csp_iu.graphs import pack_unordered
from csp_iu.judge.object_measures import Objects
from csp_iu.judge.offences import Offences
from csp_iu.judge.relation_index import RelationIndex
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import EdgeBan, LabelSet, PairBan


@dataclass(frozen=True, eq=False)
class Tier:
    """A part of a ban on a distant relation: the subject must not reach the marked labels."""

    index: RelationIndex
    subject: LabelSet
    targets: Bools
    severity: float

    def reached(self, context: RuleContext, labels: Ints) -> Ints:
        """For each region of the subject, a banned region that it reaches. Elsewhere -1."""
        sources = context.holds(self.subject)[labels]
        return self.index.witnesses(sources, self.targets[labels], np.arange(len(labels)))

    def sides(self, context: RuleContext, labels: Ints) -> tuple[Ints, Ints]:
        """The regions that offend, and the banned regions that they reach."""
        sources = np.flatnonzero(self.reached(context, labels) >= 0)
        partners = self.index.partners(sources) if len(sources) else sources
        return sources, partners[self.targets[labels[partners]]]


def tiers(context: RuleContext, ban: PairBan) -> Iterator[Tier]:
    """The severities of the tiers that an object breaks add up to that of its worst pair."""
    index = context.index(ban.relation, ban.unless)
    table = ban.table.severities(context.label_count)
    for subject in ban.table.subjects:
        row = table[subject.indices[0]]
        below = 0.0
        for level in sorted(set(row[row > 0].tolist())):
            yield Tier(index, subject, row >= level, level - below)
            below = level


def adjacent_pairs(context: RuleContext, ban: PairBan, labels: Ints) -> Offences:
    index = context.adjacent(ban.relation, ban.unless)
    table = ban.table.severities(context.label_count)
    severity = table[labels[index.pairs[:, 0]], labels[index.pairs[:, 1]]]
    broken = np.flatnonzero(severity)
    if context.has_outlines and table[context.alike].any():
        is_alike = context.alike[*labels[index.pairs[broken].T]]
        broken = broken[~(is_alike & context.are_parted(index.pairs[broken]))]
    if ban.relation.kind in ("touches", "overlaps"):  # A border offends once, in its worse order.
        broken = broken[np.argsort(-severity[broken], kind="stable")]
        borders = pack_unordered(*index.pairs[broken].T)
        broken = broken[np.unique(borders, return_index=True)[1]]
    pairs, lengths = index.pairs[broken], index.lengths[broken]
    is_overlap = ban.relation.kind == "overlaps"  # Its lengths are areas.
    grid = context.graph.geometry

    def describe(offence: int) -> str:
        first, second = (context.kb.labels[label].name for label in labels[pairs[offence]])
        if is_overlap:
            return f"{first} overlaps {second} by {grid.cells_text(lengths[offence])}"
        place = f"along {grid.faces_text(lengths[offence])}" if lengths[offence] else "at a corner"
        return f"{first} meets {second} {place}"

    sizes = severity[broken] * lengths * (1 if is_overlap else context.depth)
    locate = partial(context.bridged.meeting_pixels, pairs)
    return Offences(pairs.ravel(), np.arange(pairs.size) // 2, sizes, lengths, describe, locate)


def distant_pairs(context: RuleContext, ban: PairBan, labels: Ints) -> Offences:
    parts = list(tiers(context, ban))
    objects = Objects(context, labels, ban.table.subjects)
    severity, witness = np.zeros(len(objects)), np.zeros(len(objects), np.int64)
    for tier in parts:
        found = tier.reached(context, labels)
        severity += tier.severity * (objects.total(found >= 0) > 0)
        witness[objects.of_region[found >= 0]] = found[found >= 0]
    offending = np.flatnonzero(severity)

    def describe(number: int) -> str:
        place = point_text(*context.graph.geometry.points(context.graph.anchor[witness[[number]]]))
        name = context.kb.labels[labels[witness[number]]].name
        return f"an object of {objects.size_text(number)}, against {name} at {place}"

    def all_reached() -> Ints:
        reached = (tier.sides(context, labels)[1] for tier in parts)
        return np.concatenate([np.zeros(0, np.int64), *reached])

    offences = Offences.of_objects(objects, offending, describe, severity=severity[offending])
    return replace(offences, accomplices=all_reached, against=lambda at: witness[offending[[at]]])


def at_edge(context: RuleContext, ban: EdgeBan, labels: Ints) -> Offences:
    barred = context.holds(ban.barred(context.label_count))
    contact = context.graph.edge_size(ban.side) * barred[labels]
    regions = np.flatnonzero(contact)
    lengths = contact[regions].astype(np.float64)

    def describe(offence: int) -> str:
        name = context.kb.labels[labels[regions[offence]]].name
        return f"{name} meets the edge along {context.graph.geometry.faces_text(lengths[offence])}"

    locate = partial(context.graph.edge_pixels, regions, ban.side)
    sizes = lengths * context.depth
    return Offences(regions, np.arange(len(regions)), sizes, lengths, describe, locate)
