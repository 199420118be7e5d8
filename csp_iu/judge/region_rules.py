"""The meaning of rules on single regions and on pairs of them."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import point_text
from csp_iu.graphs import pack_unordered
from csp_iu.judge.links import Link, Listed
from csp_iu.judge.objects import Objects
from csp_iu.judge.offences import Offences
from csp_iu.judge.setting import Setting
from csp_iu.language import LabelSet, Matrix, Never, NeverAtEdge, Only, OnlyAtEdge, OnlyIf, Rule
from csp_iu.scene.places import edge_pixels, meeting_pixels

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


def link_of(setting: Setting, rule: PairRule) -> Link:
    """The pairs of regions at which a rule can be broken."""
    return setting.link(rule, rule.relation, rule.condition if isinstance(rule, OnlyIf) else None)


def severities(setting: Setting, rule: PairRule) -> Floats:
    """(L, L): how far, from 0 to 1, each ordered pair of labels breaks a rule."""
    if isinstance(rule, Matrix):
        table = np.zeros((len(setting.kb.labels),) * 2)
        entries = np.array(rule.entries)
        table[np.ix_(rule.labels, rule.labels)] = (
            entries == -1 if rule.is_hard else (1 - entries) / 2
        )
        return table
    subject, target = setting.holds(rule.subject), setting.holds(rule.target)
    return np.outer(subject, ~(subject | target) if isinstance(rule, Only) else target).astype(
        float
    )


def bans(setting: Setting, rule: PairRule) -> Iterator[Ban]:
    """The severities of the bans that an object breaks add up to that of its worst pair."""
    table = severities(setting, rule)
    if not isinstance(rule, Matrix):
        yield Ban(rule.subject, table.max(axis=0) > 0, 1.0)
        return
    for label in rule.labels:
        levels = np.unique(table[label][table[label] > 0])
        for level, rise in zip(levels, np.diff(levels, prepend=0), strict=True):
            subject = LabelSet((label,), setting.kb.labels[label].name)
            yield Ban(subject, table[label] >= level, float(rise))


def reached(link: Link, objects: Objects, ban: Ban) -> Ints:
    """For each region of the ban's subject, a banned region that it reaches, or -1."""
    regions = np.arange(len(objects.labels))
    return link.witnesses(objects.of_region >= 0, ban.targets[objects.labels], regions)


def sides(setting: Setting, link: Link, ban: Ban, labels: Ints) -> tuple[Ints, Ints]:
    """The regions that break a ban, and the banned regions that they reach."""
    sources = np.flatnonzero(reached(link, Objects(setting, labels, [ban.subject]), ban) >= 0)
    partners = link.partners(sources) if len(sources) else sources
    return sources, partners[ban.targets[labels[partners]]]


def adjacent_pairs(setting: Setting, rule: PairRule, labels: Ints) -> Offences:
    link = link_of(setting, rule)
    assert isinstance(link, Listed)
    severity = severities(setting, rule)[labels[link.pairs[:, 0]], labels[link.pairs[:, 1]]]
    broken = np.flatnonzero(severity)
    if rule.relation.kind == "touches":  # A border offends once, in its worse order.
        broken = broken[np.argsort(-severity[broken], kind="stable")]
        borders = pack_unordered(*link.pairs[broken].T)
        broken = broken[np.unique(borders, return_index=True)[1]]
    pairs, lengths = link.pairs[broken], link.lengths[broken]

    def describe(offence: int) -> str:
        first, second = (setting.kb.labels[label].name for label in labels[pairs[offence]])
        place = f"along {lengths[offence]:,.0f} px" if lengths[offence] else "at a corner"
        return f"{first} meets {second} {place}"

    sizes = severity[broken] * lengths * setting.depth
    locate = partial(meeting_pixels, setting.graph, pairs)
    return Offences(pairs.ravel(), np.arange(pairs.size) // 2, sizes, lengths, describe, locate)


def distant_pairs(setting: Setting, rule: PairRule, labels: Ints) -> Offences:
    link = link_of(setting, rule)
    shares = list(bans(setting, rule))
    objects = Objects(setting, labels, list(dict.fromkeys(ban.subject for ban in shares)))
    severity, witness = np.zeros(len(objects)), np.zeros(len(objects), np.int64)
    for ban in shares:
        found = np.where(setting.holds(ban.subject)[labels], reached(link, objects, ban), -1)
        severity += ban.severity * (objects.total(found >= 0) > 0)
        witness[objects.of_region[found >= 0]] = found[found >= 0]
    offending = np.flatnonzero(severity)

    def describe(number: int) -> str:
        place = point_text(setting.graph.anchor[witness[number], ::-1].tolist())
        name = setting.kb.labels[labels[witness[number]]].name
        return f"an object of {objects.area[number]:,} px, against {name} at {place}"

    return Offences.of_objects(objects, offending, describe, severity=severity[offending])


def barred_from_edge(setting: Setting, rule: EdgeRule) -> Bools:
    subject = setting.holds(rule.subject)
    return subject if isinstance(rule, NeverAtEdge) else ~subject


def at_edge(setting: Setting, rule: EdgeRule, labels: Ints) -> Offences:
    contact = setting.graph.edge_length(rule.side) * barred_from_edge(setting, rule)[labels]
    regions = np.flatnonzero(contact)
    lengths = contact[regions].astype(np.float64)

    def describe(offence: int) -> str:
        name = setting.kb.labels[labels[regions[offence]]].name
        return f"{name} meets the edge along {lengths[offence]:,.0f} px"

    locate = partial(edge_pixels, setting.graph, regions, rule.side)
    sizes = lengths * setting.depth
    return Offences(regions, np.arange(len(regions)), sizes, lengths, describe, locate)
