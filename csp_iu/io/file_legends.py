"""A legend inside a mask gives the labels their values, by name."""

import logging
from collections.abc import Collection, Sequence
from itertools import chain, count
from pathlib import Path

from csp_iu.language.knowledge import KnowledgeBase, Label
from csp_iu.language.label_tables import BACKGROUND, LegendEntry, plain_name

_MOST_NAMES_SHOWN = 5

_log = logging.getLogger(__name__)


def listed_values(entries: Sequence[LegendEntry], kb: KnowledgeBase) -> list[tuple[int, ...]]:
    """For each label, the values that a legend calls by its name."""
    listed: dict[str, list[int]] = {}
    for entry in entries:
        listed.setdefault(plain_name(entry.name), []).append(entry.value)
    return [tuple(listed.get(plain_name(label.name), ())) for label in kb.labels]


def values_by_name(
    entries: Sequence[LegendEntry], kb: KnowledgeBase, used: Collection[int], path: Path | None
) -> list[tuple[int, ...]] | None:
    """Each label's values in this mask, or None if neither names nor stated values can tell.

    A label that the legend lacks keeps the values that it states, if the others' are the legend's.
    Failing that it gets one that is not `used`, so that a repair can still write it.
    """
    found = listed_values(entries, kb)
    shared = [(label, own) for label, own in zip(kb.labels, found, strict=True) if any(own)]
    if not shared and not any(label.states_value for label in kb.labels):
        return None
    if not shared:
        _log.warning("%s: its legend has none of the labels' names, so their values count.", path)
        return [label.values for label in kb.labels]
    agrees = all(
        label.value in own or set(own) <= set(label.values)
        for label, own in shared
        if label.states_value
    )
    named = set(chain(*found))
    kept = [
        [each for each in _own_values(label, agrees) if each not in named] for label in kb.labels
    ]
    if 0 not in {*named, *chain(*kept)}:
        for label, own in zip(kb.labels, kept, strict=True):
            own[:0] = [0] if plain_name(label.name) == BACKGROUND else []
    taken = {0, *used, *kb.ignore, *chain(*kept), *(entry.value for entry in entries)}
    spare = (value for value in count(1) if value not in taken)
    lacking = [each.name for each, *own in zip(kb.labels, found, kept, strict=True) if not any(own)]
    if lacking and kb.instance_label is None:
        more = len(lacking) - _MOST_NAMES_SHOWN
        names = ", ".join(lacking[:_MOST_NAMES_SHOWN]) + f" and {more} more" * (more > 0)
        _log.info("%s has no structure by the name of %s.", path, names)
    return [(*first, *second) or (next(spare),) for first, second in zip(found, kept, strict=True)]


def _own_values(label: Label, agrees: bool) -> list[int]:
    """The background's 0 holds in any numbering."""
    return [each for each in label.values if label.states_value and (agrees or each == 0)]
