"""Which histories break each rule about time, from the rule's meaning."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.judge import RuleContext, naming
from csp_iu.judge.line_rules import automaton_of
from csp_iu.language import (
    ChangedArea,
    Duration,
    KnowledgeBase,
    LabelSet,
    ObjectBound,
    PairBan,
    Pattern,
    Rule,
    Threshold,
)
from csp_iu.scene import connected_sets
from csp_iu.series.histories import Events, Histories, runs_in

_MOST_STAYS_SHOWN = 6


class Breaches(NamedTuple):
    """The offences of histories against one rule."""

    events: Events
    sizes: Floats  # for each pixel
    describe: Callable[[int], str]  # what happens in one, in words
    changes: tuple[Ints, Ints]  # the rows and dates of the changes that have a part in them
    by_region: bool = False  # whether the events' rows are regions, and not histories


def breaches_of(rule: Rule, histories: Histories, kb: KnowledgeBase) -> Breaches:
    with naming(rule.source):
        match shape := rule.shape:
            case PairBan():
                return _transitions(shape, histories, kb)
            case Pattern():
                return _mismatches(shape, histories, kb)
            case ObjectBound(measure=Duration()):
                return _stays(shape, histories, kb)
            case ObjectBound(measure=ChangedArea(origin=origin)):
                return _small_changes(shape, origin, histories, kb)
            case _:
                raise AssertionError(f"{shape} is not about time")


def joins_pixels(rule: Rule) -> bool:
    """Whether a pixel's own history is not enough to judge it."""
    is_of_patches = any(isinstance(each, ChangedArea) for each in rule.shape.measures)
    return is_of_patches or not rule.shape.is_of_time


def transition_sizes(ban: PairBan, label_count: int) -> Floats:
    """(from, to): how far each change offends. To stay is not to turn into anything."""
    return np.asarray(ban.table.severities(label_count) * (1 - np.eye(label_count)))


def subject_of(bound: ObjectBound, label_count: int) -> Ints:
    """For each label, which of the bound's subjects holds it, or else their number."""
    subjects = np.full(label_count, len(bound.subjects))
    for number, subject in enumerate(bound.subjects):
        subjects[list(subject.indices)] = number
    return subjects


def dates_allowed(threshold: Threshold) -> int:
    """The fewest dates, or the most."""
    step = threshold.is_strict * (1 if threshold.at_least else -1)
    return int(threshold.quantity.value) + step


def _transitions(ban: PairBan, histories: Histories, kb: KnowledgeBase) -> Breaches:
    rows, dates = np.nonzero(histories.changes)
    before, after = histories.before[rows, dates], histories.table[rows, dates]
    sizes = transition_sizes(ban, len(kb.labels))[before, after]
    kept, names = sizes > 0, kb.label_names
    rows, dates, before, after = rows[kept], dates[kept], before[kept], after[kept]
    kinds = before.astype(np.int64) * len(names) + after
    return Breaches(
        Events(rows, histories.previous[rows, dates], dates, kinds),
        sizes[kept],
        lambda at: f"{names[before[at]]} turns into {names[after[at]]}",
        (rows, dates),
    )


def _stays(bound: ObjectBound, histories: Histories, kb: KnowledgeBase) -> Breaches:
    table, allowed = histories.table, dates_allowed(bound.threshold)
    stays, lengths = runs_in(subject_of(bound, len(kb.labels))[table], table >= 0)
    rows, first, _, subjects = stays
    has_next, next_date = np.roll(rows, -1) == rows, np.roll(first, -1)
    has_next[-1:] = False
    if bound.threshold.at_least:
        offends = (lengths < allowed) & (histories.previous[rows, first] >= 0) & has_next
    else:
        offends = lengths > allowed
    offends &= subjects < len(bound.subjects)
    events, lengths = Events(*(each[offends] for each in stays)), lengths[offends]
    ends = offends & has_next

    def describe(at: int) -> str:
        dates = f"{lengths[at]} date{'' if lengths[at] == 1 else 's'}"
        return f"{bound.subjects[events.kind[at]].text} lasts {dates}"

    changes = np.append(events.rows, rows[ends]), np.append(events.first, next_date[ends])
    return Breaches(events, np.ones(len(lengths)), describe, changes)


def _mismatches(pattern: Pattern, histories: Histories, kb: KnowledgeBase) -> Breaches:
    """Each is dated where the history can no longer match, or else at its end."""
    automaton, table = automaton_of(kb, pattern), histories.table
    states, dates = np.zeros(len(table), np.int64), np.full(len(table), -1)
    for date, labels in enumerate(table.T):
        is_read = (labels >= 0) & (automaton.live[states] | (dates < 0))
        states[is_read] = automaton.transitions[states[is_read], labels[is_read]]
        dates[is_read] = date
    rows = np.flatnonzero(~automaton.accepting[states] & (dates >= 0))
    dates = dates[rows]

    def describe(at: int) -> str:
        row = table[rows[at], None]
        names = [kb.labels[label].name for label in runs_in(row, row >= 0)[0].kind]
        shown = names[:_MOST_STAYS_SHOWN] + ["..."] * (len(names) > _MOST_STAYS_SHOWN)
        return f"the history reads {', '.join(shown)}"

    offenders, changed = np.nonzero(histories.changes[rows])
    events = Events(rows, dates, dates, np.zeros_like(rows))
    return Breaches(events, np.ones(len(rows)), describe, (rows[offenders], changed))


def _small_changes(
    bound: ObjectBound, origin: LabelSet, histories: Histories, kb: KnowledgeBase
) -> Breaches:
    """The changes that lie in no patch large enough.

    A change across missing dates may have happened at any of those steps, so it counts at each.
    """
    context, table = RuleContext(histories.graph, kb.at_one_date), histories.table
    limit, rows = context.area_limit(bound.threshold), histories.graph.ids
    is_meant = histories.changes & context.holds(origin)[histories.before]
    is_meant &= context.holds(bound.subjects[0])[table]
    is_meant = np.pad(is_meant, [(0, 0), (0, 1)])
    is_small = is_meant[rows]
    for step in range(1, table.shape[1]):
        arrival = histories.following[:, step]
        is_changing = is_meant[np.arange(len(table)), arrival]
        if is_changing.any():
            patch_of, count = connected_sets(
                context.graph, np.where(is_changing, 0, -1)[rows], kb.connectivity
            )
            regions = np.flatnonzero(patch_of >= 0)
            areas = np.bincount(patch_of[regions], limit.sizes[regions], count)
            large = regions[areas[patch_of[regions]] >= limit.limit]
            is_small[large, arrival[rows[large]]] = False
    regions, dates = np.nonzero(is_small)
    events = Events(regions, histories.previous[rows[regions], dates], dates, np.zeros_like(dates))
    return Breaches(events, np.ones(len(dates)), lambda _: "a change", (dates[:0], dates[:0]), True)
