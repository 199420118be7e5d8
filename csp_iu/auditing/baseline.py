"""Violations that were accepted, and how they are known again after harmless edits.

Nothing here rests on a rule's line, a mask's folder or a region's number.
"""

import math
import os
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from pathlib import Path, PurePath
from typing import Self

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.auditing.names import ends_of
from csp_iu.judge import Violation
from csp_iu.language import Implication, Tally, Total
from csp_iu.scene import RegionGraph

# An accepted violation may grow by a tenth and a few pixels, and move by a few.
_GROWTH, _GROWTH_IN_PIXELS, _DRIFT = 1.1, 8, 3


@dataclass(frozen=True)
class Acceptance:
    """One accepted violation. `objects` is their number, where a rule allows fewer."""

    rule: str
    size: int
    at: tuple[int, ...] | None = None
    objects: int | None = None

    @classmethod
    def of(cls, violation: Violation) -> Self:
        size = math.ceil(violation.size)
        return cls(violation.rule.source.text, size, violation.at, _surplus_count(violation))


@dataclass(frozen=True)
class Baseline:
    """What is accepted of each mask, by its path from `folder`, where the baseline is kept."""

    folder: Path = Path()
    entries: Mapping[str, Sequence[Acceptance]] = field(default_factory=dict)

    def listed_for(self, mask: str) -> Sequence[Acceptance]:
        return self.entries.get(self._key(mask), ())

    def accepted_for(self, mask: str) -> list[Acceptance]:
        """A mask with no entry may have been moved or copied, so it takes a namesake's."""
        if (key := self._key(mask)) not in self.entries:
            ends = set(ends_of(key))
            namesakes = self._namesakes.get(PurePath(key).name, [])
            key = max(namesakes, key=lambda each: len(ends & set(ends_of(each))), default=key)
        return list(self.entries.get(key, ()))

    def updated(self, masks: Mapping[str, Sequence[Acceptance]]) -> Self:
        """With new entries for these masks, and none for where they were moved from."""
        entries = dict(self.entries)
        for name in {PurePath(mask).name for mask in masks}:
            for key in self._namesakes.get(name, []):
                if not (self.folder / key).exists():
                    del entries[key]
        entries |= {self._key(mask): accepted for mask, accepted in masks.items()}
        return replace(self, entries=entries)

    def _key(self, mask: str) -> str:
        try:
            return PurePath(os.path.relpath(mask, self.folder)).as_posix()
        except ValueError:  # It is on another drive.
            return PurePath(mask).as_posix()

    @cached_property
    def _namesakes(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for key in self.entries:
            by_name[PurePath(key).name].append(key)
        return by_name


def sort_out(
    violations: Sequence[Violation], accepted: Sequence[Acceptance], graph: RegionGraph
) -> tuple[list[Violation], list[Violation]]:
    """The new violations, and the accepted ones. An acceptance excuses one violation at most."""
    if not accepted:
        return list(violations), []
    found, entries = defaultdict(list), defaultdict(list)
    for violation in violations:
        found[_wording(violation.rule.source.text)].append(violation)
    for each in accepted:
        entries[_wording(each.rule)].append(each)
    boxes = _boxes(graph)
    known = {each for rule in found for each in _matched(found[rule], entries[rule], boxes)}
    new = [each for each in violations if each not in known]
    return new, [each for each in violations if each in known]


def _wording(rule: str) -> str:
    return " ".join(rule.casefold().rstrip(". ").split())


def _boxes(graph: RegionGraph) -> Ints:
    """(regions, 2, axes): each region's least and greatest point."""
    ranges = [graph.index_range(axis) for axis in range(graph.geometry.ndim)]
    corners = [graph.geometry.points(np.column_stack(ends)) for ends in zip(*ranges, strict=True)]
    return np.sort(np.stack(corners, axis=1), axis=1)


def _matched(found: list[Violation], entries: list[Acceptance], boxes: Ints) -> Iterator[Violation]:
    """Of one rule. Those that have not moved go first, so that no neighbour takes their entry."""
    by_point = defaultdict(list)
    for each in entries:
        by_point[each.at].append(each)
    moved = []
    for violation in sorted(found, key=attrgetter("size")):
        if _take(violation, by_point[violation.at], by_point[violation.at]):
            yield violation
        else:
            moved.append(violation)
    left = sorted((each for same in by_point.values() for each in same), key=_x)
    for violation in moved:
        if left and _take(violation, _near(violation, left, boxes), left):
            yield violation


def _take(violation: Violation, candidates: list[Acceptance], stock: list[Acceptance]) -> bool:
    """Remove from the stock the smallest candidate that the violation has not outgrown."""
    count = _surplus_count(violation) or 0
    ample = [
        each
        for each in candidates
        if violation.size <= _GROWTH * each.size + _GROWTH_IN_PIXELS * _pixel_size(violation)
        if count <= (each.objects or 0)
    ]
    if ample:
        stock.remove(min(ample, key=attrgetter("size")))
    return bool(ample)


def _near(violation: Violation, entries: list[Acceptance], boxes: Ints) -> list[Acceptance]:
    """The entries, which are in order of x, whose points lie at a violation's regions."""
    shape, own = violation.part.shape, boxes[violation.regions]
    if isinstance(shape, Total | Implication) or not len(own):  # It is of the whole mask.
        return entries
    if shape.lies_on_borders:  # It lies where all its regions meet.
        low, high = own[:, 0].max(axis=0) - _DRIFT, own[:, 1].min(axis=0) + _DRIFT
    else:
        low, high = own[:, 0].min(axis=0) - _DRIFT, own[:, 1].max(axis=0) + _DRIFT
    start, stop = bisect_left(entries, low[0], key=_x), bisect_right(entries, high[0], key=_x)
    return [
        each
        for each in entries[start:stop]
        if each.at is not None and len(each.at) == len(low)
        if all(least <= at <= most for least, at, most in zip(low, each.at, high, strict=True))
    ]


def _x(entry: Acceptance) -> int:
    return entry.at[0] if entry.at else -1


def _pixel_size(violation: Violation) -> float:
    """What one more pixel adds to a violation's size. On a border it counts for a whole strip."""
    is_border = violation.part.shape.lies_on_borders and violation.measured > 0
    return violation.size / violation.measured if is_border else 1


def _surplus_count(violation: Violation) -> int | None:
    """The number of objects, if there are too many. One more is then a new fault, however small."""
    shape = violation.part.shape
    total = shape.conclusion if isinstance(shape, Implication) else shape
    if isinstance(total, Total) and isinstance(total.limit, Tally) and total.limit.most is not None:
        return round(violation.measured) if violation.measured > total.limit.most else None
    return None
