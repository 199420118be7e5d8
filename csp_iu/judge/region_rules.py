"""The meaning of rules on single regions and on pairs of them."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import point_text
from csp_iu.graphs import pack_unordered
from csp_iu.judge.objects import Objects
from csp_iu.judge.offences import Offences
from csp_iu.judge.relation_index import ListedPairs, RelationIndex
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import LabelSet, Matrix, Never, NeverAtEdge, Only, OnlyAtEdge, OnlyIf, Rule
from csp_iu.scene.borders import edge_pixels, meeting_pixels

PairRule = Never | Only | OnlyIf | Matrix
EdgeRule = NeverAtEdge | OnlyAtEdge


class Ban(NamedTuple):
    """A share of a rule on a distant relation: the subject must not reach these labels."""

    subject: LabelSet
    targets: Bools
    severity: float


def is_on_borders(rule: Rule) -> bool:
    if isinstance(rule, PairRule):
        return not rule.relation.is_distant
    return isinstance(rule, EdgeRule)


def index_of(context: RuleContext, rule: PairRule) -> RelationIndex:
    """The pairs of regions at which a rule can be broken."""
    return context.index(rule, rule.relation, rule.condition if isinstance(rule, OnlyIf) else None)


def severities(context: RuleContext, rule: PairRule) -> Floats:
    """(L, L): how far, from 0 to 1, each ordered pair of labels breaks a rule."""
    if isinstance(rule, Matrix):
        table = np.zeros((len(context.kb.labels),) * 2)
        entries = np.array(rule.entries)
        table[np.ix_(rule.labels, rule.labels)] = (
            entries == -1 if rule.is_hard else (1 - entries) / 2
        )
        return table
    subject, target = context.holds(rule.subject), context.holds(rule.target)
    return np.outer(subject, ~(subject | target) if isinstance(rule, Only) else target).astype(
        float
    )


def bans(context: RuleContext, rule: PairRule) -> Iterator[Ban]:
    """The severities of the bans that an object breaks add up to that of its worst pair."""
    table = severities(context, rule)
    if not isinstance(rule, Matrix):
        yield Ban(rule.subject, table.max(axis=0) > 0, 1.0)
        return
    for label in rule.labels:
        levels = np.unique(table[label][table[label] > 0])
        for level, rise in zip(levels, np.diff(levels, prepend=0), strict=True):
            subject = LabelSet((label,), context.kb.labels[label].name)
            yield Ban(subject, table[label] >= level, float(rise))


def reached(index: RelationIndex, objects: Objects, ban: Ban) -> Ints:
    """For each region of the ban's subject, a banned region that it reaches, or -1."""
    regions = np.arange(len(objects.labels))
    return index.witnesses(objects.of_region >= 0, ban.targets[objects.labels], regions)


def sides(context: RuleContext, index: RelationIndex, ban: Ban, labels: Ints) -> tuple[Ints, Ints]:
    """The regions that break a ban, and the banned regions that they reach."""
    sources = np.flatnonzero(reached(index, Objects(context, labels, [ban.subject]), ban) >= 0)
    partners = index.partners(sources) if len(sources) else sources
    return sources, partners[ban.targets[labels[partners]]]


def adjacent_pairs(context: RuleContext, rule: PairRule, labels: Ints) -> Offences:
    index = index_of(context, rule)
    assert isinstance(index, ListedPairs)
    severity = severities(context, rule)[labels[index.pairs[:, 0]], labels[index.pairs[:, 1]]]
    broken = np.flatnonzero(severity)
    if rule.relation.kind == "touches":  # A border offends once, in its worse order.
        broken = broken[np.argsort(-severity[broken], kind="stable")]
        borders = pack_unordered(*index.pairs[broken].T)
        broken = broken[np.unique(borders, return_index=True)[1]]
    pairs, lengths = index.pairs[broken], index.lengths[broken]

    def describe(offence: int) -> str:
        first, second = (context.kb.labels[label].name for label in labels[pairs[offence]])
        place = f"along {lengths[offence]:,.0f} px" if lengths[offence] else "at a corner"
        return f"{first} meets {second} {place}"

    sizes = severity[broken] * lengths * context.depth
    locate = partial(meeting_pixels, context.graph, pairs)
    return Offences(pairs.ravel(), np.arange(pairs.size) // 2, sizes, lengths, describe, locate)


def distant_pairs(context: RuleContext, rule: PairRule, labels: Ints) -> Offences:
    index = index_of(context, rule)
    shares = list(bans(context, rule))
    objects = Objects(context, labels, list(dict.fromkeys(ban.subject for ban in shares)))
    severity, witness = np.zeros(len(objects)), np.zeros(len(objects), np.int64)
    for ban in shares:
        found = np.where(context.holds(ban.subject)[labels], reached(index, objects, ban), -1)
        severity += ban.severity * (objects.total(found >= 0) > 0)
        witness[objects.of_region[found >= 0]] = found[found >= 0]
    offending = np.flatnonzero(severity)

    def describe(number: int) -> str:
        place = point_text(context.graph.anchor[witness[number], ::-1].tolist())
        name = context.kb.labels[labels[witness[number]]].name
        return f"an object of {objects.area[number]:,} px, against {name} at {place}"

    return Offences.of_objects(objects, offending, describe, severity=severity[offending])


def barred_from_edge(context: RuleContext, rule: EdgeRule) -> Bools:
    subject = context.holds(rule.subject)
    return subject if isinstance(rule, NeverAtEdge) else ~subject


def at_edge(context: RuleContext, rule: EdgeRule, labels: Ints) -> Offences:
    contact = context.graph.edge_length(rule.side) * barred_from_edge(context, rule)[labels]
    regions = np.flatnonzero(contact)
    lengths = contact[regions].astype(np.float64)

    def describe(offence: int) -> str:
        name = context.kb.labels[labels[regions[offence]]].name
        return f"{name} meets the edge along {lengths[offence]:,.0f} px"

    locate = partial(edge_pixels, context.graph, regions, rule.side)
    sizes = lengths * context.depth
    return Offences(regions, np.arange(len(regions)), sizes, lengths, describe, locate)
