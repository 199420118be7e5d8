"""What the repair of a series changed, when, and for the sake of which rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import grouped
from csp_iu.language import Rule
from csp_iu.repairing.changes import UNLABELLED, Change
from csp_iu.series.histories import Events, Histories, runs_in
from csp_iu.series.judged_series import JudgedSeries


@dataclass(frozen=True, eq=False)
class DatedChange:
    """A patch that took one label for another at every date from a first to a last."""

    change: Change
    first: int
    last: int
    regions: Ints  # of `SeriesChanges.histories.graph`

    @property
    def reason(self) -> str:
        return self.change.reason if self.change.rules else "a missing date"


@dataclass(frozen=True, eq=False)
class SeriesChanges:
    """`causes` are those of a `MendedSeries`."""

    given: JudgedSeries
    after: JudgedSeries
    causes: Ints | None = None

    @cached_property
    def histories(self) -> Histories:
        """Of the changed pixels: each entry is a pair of labels, or -1 where they are the same."""
        before, after, count = self.given.histories, self.after.histories, self._count
        pairs = Histories.of([before.of_pixel, after.of_pixel], before.grid, 4)
        old, new = before.table[pairs.table[:, 0]], after.table[pairs.table[:, 1]]
        table = np.where(old == new, -1, old.astype(np.int32) % count * count + new % count)
        return Histories(table, pairs.of_pixel, before.grid, 4)

    @property
    def _count(self) -> int:
        """The labels, and one more for -1."""
        return len(self.given.kb.labels) + 1

    @cached_property
    def by_date(self) -> Ints:
        """The number of pixels changed at each date."""
        return np.asarray(self.histories.pixel_counts @ (self.histories.table >= 0))

    @cached_property
    def listed(self) -> list[DatedChange]:
        """In order of their last date."""
        table = self.histories.table
        rows = np.flatnonzero((table >= 0).any(axis=1))
        runs, _ = runs_in(table[rows], np.ones((len(rows), table.shape[1]), np.bool_))
        runs = runs._replace(rows=rows[runs.rows])
        return list(self._changes(Events(*(each[runs.kind >= 0] for each in runs))))

    def _changes(self, events: Events) -> Iterator[DatedChange]:
        graph, names = self.histories.graph, [*self.given.kb.label_names, UNLABELLED]
        for regions, patch_of, own in self.histories.patches(events):
            members = grouped(regions, patch_of)
            leads = np.array([each[0] for each in members])
            areas = np.bincount(patch_of, graph.area[regions]).astype(np.int64).tolist()
            _, firsts, lasts, kinds = (each[own] for each in events)
            blamed = self._blamed(graph.first_pixels[leads], firsts, int(lasts[0]))
            for at, point in enumerate(graph.points(leads)):
                old, new = divmod(int(kinds[at]), self._count)
                rules = () if names[old] is UNLABELLED else blamed[at]
                assert point is not None
                change = Change(point, areas[at], names[old], names[new], rules)
                yield DatedChange(change, int(firsts[at]), int(lasts[at]), members[at])

    def _blamed(self, cells: Ints, firsts: Ints, last: int) -> list[tuple[Rule, ...]]:
        """The rules that each pixel broke at those dates or next to them.

        Failing that, the one that changed it in the sweep, or any that it ever broke.
        """
        rules, rows = self.given.kb.rules, self.given.histories.of_pixel.ravel()[cells]
        then, swept, ever = np.zeros((3, len(cells), len(rules)), np.bool_)
        dates = np.arange(len(self.given.labels))
        is_near = (dates >= firsts[:, None] - 1) & (dates <= last + 1)
        for at, is_broken in self._broken.items():
            then[:, at] = (is_broken[rows] & is_near).any(axis=1)
            ever[:, at] = is_broken[rows].any(axis=1)
        if self.causes is not None:
            swept = self.causes[cells, None] == np.arange(len(rules))
        for fallback in (swept, ever):
            then = np.where(then.any(axis=1, keepdims=True), then, fallback)
        return [tuple(compress(rules, row)) for row in then.tolist()]

    @cached_property
    def _broken(self) -> dict[int, Bools]:
        """By the position of a rule, the (histories, dates) at which an offence begins or ends."""
        broken = {}
        for rule, breaches in self.given.breaches.items():
            if not breaches.by_region:
                rows, first, last, _ = breaches.events
                marked = np.zeros(self.given.histories.table.shape, np.bool_)
                marked[rows, first] = marked[rows, last] = True
                broken[self.given.kb.rules.index(rule)] = marked
        return broken
