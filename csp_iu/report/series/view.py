"""What the page and the picture of a series show."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.language import KnowledgeBase
from csp_iu.report.wording import named
from csp_iu.series import Histories, JudgedSeries

if TYPE_CHECKING:
    from csp_iu.tasks.series.findings import SeriesChange, SeriesViolation
    from csp_iu.tasks.series.results import SeriesResult

MOST_PLACES = 200  # listed for each finding
_KINDS = ("hard", "changed", "soft")


class Place(NamedTuple):
    """A violation or a change, from its `first` date to its `last`. `size` is in pixels."""

    text: str
    at: tuple[int, ...] | None
    size: float
    first: int
    last: int


class Finding(NamedTuple):
    """The largest of the `total` places of one rule."""

    kind: str  # one of `_KINDS`
    title: str
    total: int
    places: list[Place]


@dataclass(frozen=True, eq=False)
class SeriesView:
    """`states` are the given series and any repair of it, by the key of their `transitions`."""

    states: Mapping[str, JudgedSeries]
    dates: Sequence[str]
    transitions: Sequence[Mapping[str, Any]]
    violations: Sequence["SeriesViolation"]
    changes: Sequence["SeriesChange"]

    @classmethod
    def of(cls, result: "SeriesResult", changes: Sequence["SeriesChange"] = ()) -> Self:
        return cls(result.states, result.dates, result.transitions, result.violations, changes)

    @property
    def latest(self) -> JudgedSeries:
        return [*self.states.values()][-1]

    @property
    def kb(self) -> KnowledgeBase:
        return self.latest.kb

    @property
    def is_compared(self) -> bool:
        return len(self.states) > 1

    @cached_property
    def present(self) -> list[int]:
        """The labels that some pixel has at some date."""
        tables = [np.unique(each.histories.table) for each in self.states.values()]
        return sorted(set(np.concatenate(tables).tolist()) - {-1})

    @cached_property
    def findings(self) -> list[Finding]:
        """Hard violations, then changes, then soft violations, and of each the largest first."""
        found = [*self._of_violations(), *self._of_changes()]
        return sorted(found, key=lambda each: (_KINDS.index(each.kind), -each.places[0].size))

    @cached_property
    def joint(self) -> Histories:
        """Pixels that are alike in every state share a row. It has their row in each state."""
        rows = [each.histories.of_pixel for each in self.states.values()]
        return Histories.of(rows, self.latest.grid, self.kb.connectivity)

    def labels_of(self, rows: Ints) -> list[Ints]:
        """For each state, the (rows, dates) of some of the `joint` histories."""
        own = self.joint.table[rows].T
        return [
            each.histories.table[at] for each, at in zip(self.states.values(), own, strict=True)
        ]

    @cached_property
    def marked(self) -> Bools:
        """The pixels that a repair changed or, with no repair, that break a rule at some date."""
        if self.is_compared:
            before, after = self.labels_of(np.arange(len(self.joint.table)))
            return np.asarray((before != after).any(axis=1)[self.joint.of_pixel])
        marked = np.zeros(self.latest.grid.shape, np.bool_)
        by_graph = defaultdict(list)
        for each in self.violations:
            if each.part.shape.is_of_time or not each.part.shape.lies_on_borders:
                by_graph[each.found.graph].append(each.regions)
            elif each.at is not None:
                marked[each.at[::-1]] = True
        for graph, regions in by_graph.items():
            marked |= graph.paint(np.isin(np.arange(len(graph)), np.concatenate(regions)), False)
        return marked

    def _of_violations(self) -> Iterator[Finding]:
        by_rule = defaultdict(list)
        for each in self.violations:
            by_rule[each.is_hard, named(each.rule.source, each.rule)].append(each)
        for (is_hard, title), found in by_rule.items():
            places = [
                Place(each.detail, each.at, each.size, each.found.first, each.found.last)
                for each in nlargest(MOST_PLACES, found, key=lambda each: each.size)
            ]
            yield Finding("hard" if is_hard else "soft", title, len(found), places)

    def _of_changes(self) -> Iterator[Finding]:
        by_reason = defaultdict(list)
        for each in self.changes:
            by_reason[each.rules[0].source.text if each.rules else each.reason].append(each)
        for reason, found in by_reason.items():
            largest = nlargest(MOST_PLACES, found, key=lambda each: each.pixels)
            yield Finding("changed", reason, len(found), list(map(_place_of, largest)))


def _place_of(change: "SeriesChange") -> Place:
    text = f"{change.pixels:,} px: {change.text}"
    return Place(text, change.at, change.pixels, change.found.first, change.found.last)
