"""The cheapest history that obeys the rules about time, by dynamic programming (Viterbi).

A *root* is a date at which a pixel had a label, or its scores support it. Every stay of a repaired
history holds one, so no label is invented to stand between two that must not follow each other.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.evidence.gathering import nearest_pixels
from csp_iu.grounding.rooted import SUPPORT
from csp_iu.jit import kernel
from csp_iu.repairing.terms import confidence_lost
from csp_iu.series.automaton import Machine, history_machine
from csp_iu.series.histories import distinct, labels_at
from csp_iu.series.judged_series import JudgedSeries

# These settle ties, in this order, and lie far inside the tolerance of `optimal`: the first and
# last labels kept; fewer changes between dates; fewer changed labels, where a gap's is that of the
# nearest date; later changes.
_FOR_AN_END, _FOR_A_CHANGE, _FOR_A_LABEL, _FOR_BEING_EARLY = 5e-8, 1e-8, 1e-10, 1e-12
_ROOTED_LOSS = -math.log(SUPPORT) + 1e-6
_ENTRIES_AT_ONCE = 2_000_000  # of pixels times dates times labels, or about 20 ms


class Rows(NamedTuple):
    """What is known of some pixels. Each array begins (pixels, dates)."""

    labels: Ints  # as given, or for a gap that is to be filled the nearest date's, or else -1
    is_gap: Bools
    is_end: Bools  # the pixel's first or last date that is no gap
    charges: Floats  # for a change that is first seen at that date
    losses: Singles  # (..., labels) with scores, and otherwise (..., 0)


@dataclass(frozen=True, eq=False)
class Planner:
    """Plans the histories of some pixels, as flat positions. The `inventors` need no roots."""

    given: JudgedSeries
    fill: bool = False
    inventors: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def machine(self) -> Machine:
        return self._machine[0]

    @cached_property
    def _machine(self) -> tuple[Machine, Ints]:
        return history_machine(self.given.kb, len(self.given.labels))

    @cached_property
    def filled(self) -> Ints:
        """(histories, dates): with `fill`, each gap has the label of the nearest date."""
        histories = self.given.histories
        if not self.fill:
            return histories.table
        dates, previous, following = (
            np.arange(len(self.given.labels)),
            histories.previous,
            histories.following,
        )
        is_nearer = (following - dates < dates - previous) | (previous < 0)
        return labels_at(
            histories.table, np.where(is_nearer & (following < len(dates)), following, previous)
        )

    @cached_property
    def _charges(self) -> Floats:
        """(histories, dates): a change is free only where there was one that broke no hard rule."""
        histories = self.given.histories
        is_innocent = np.pad(histories.changes, [(0, 0), (0, 1)])
        for rule, breaches in self.given.breaches.items():
            is_innocent[breaches.changes] &= not rule.is_hard
        is_free = np.take_along_axis(is_innocent, histories.following, axis=1)
        return np.where(is_free, 0.0, self.given.kb.repair.border)

    @cached_property
    def _ends(self) -> Bools:
        is_seen = self.given.histories.table >= 0
        count = is_seen.cumsum(axis=1, dtype=np.int32)
        return np.asarray(is_seen & ((count == 1) | (count == count[:, -1:])))

    def rows(self, cells: Ints, start: int = 0) -> Rows:
        histories, dates = self.given.histories, slice(start, None)
        rows = histories.of_pixel.ravel()[cells]
        labels = np.ascontiguousarray(self.filled[rows, dates], np.int16)
        is_gap, losses = histories.table[rows, dates] < 0, np.zeros((*labels.shape, 0), np.float32)
        if self.given.scores is not None:
            scores = [self._scores_at(date, cells) for date in range(start, len(self.given.labels))]
            losses = confidence_lost(np.stack(scores, axis=1), labels)
        is_end = np.ascontiguousarray(self._ends[rows, dates])
        charges = np.ascontiguousarray(self._charges[rows, dates])
        return Rows(labels, is_gap, is_end, charges, losses)

    def _scores_at(self, date: int, cells: Ints) -> Singles:
        assert self.given.scores is not None
        scores, shape = self.given.scores[date], self.given.grid.shape
        places = zip(
            nearest_pixels(scores.shape, shape), np.unravel_index(cells, shape), strict=True
        )
        return np.asarray(scores[tuple(nearest[at] for nearest, at in places)], np.float32)

    def alike(self, cells: Ints, *keys: Ints) -> tuple[Ints, Ints]:
        """`distinct`, for pixels that pose one problem if they have the same keys too."""
        own = (
            cells if self.given.scores is not None else self.given.histories.of_pixel.ravel()[cells]
        )
        return distinct([own, *keys])

    def plan(
        self, cells: Ints, start: int = 0, states: Ints | None = None, firsts: Ints | None = None
    ) -> tuple[Ints, Floats]:
        """The labels (pixels, dates) from `start` on, and their cost, which is `inf` if none obey.

        `states` are the machine's before that date. `firsts` are labels that the pixels must then
        take, and which count as roots.
        """
        states = np.zeros(len(cells), np.int32) if states is None else states
        firsts = np.full(len(cells), -1) if firsts is None else firsts
        starts = np.column_stack([states, firsts, np.isin(cells, self.inventors)]).astype(np.int64)
        chosen, which = self.alike(cells, *starts.T)
        dates, (machine, last_labels) = len(self.given.labels) - start, self._machine
        labels, costs = np.empty((len(chosen), dates), np.int16), np.empty(len(chosen))
        count = len(self.given.kb.labels)
        work = _Work.of(dates, 2 * len(machine.steps), count)
        for at in range(0, len(chosen), step := max(_ENTRIES_AT_ONCE // max(dates * count, 1), 1)):
            part, some = slice(at, at + step), chosen[at : at + step]
            problem = self.rows(cells[some], start), starts[some], self.given.kb.prices
            _plan(machine, last_labels, *problem, work, labels[part], costs[part])
        return labels[which], costs[which]

    def cost_of(self, labels: Ints) -> float:
        """Of the changed labels and the charged changes, in a whole series."""
        given, by_pixel = self.given, labels.reshape(len(labels), -1)
        is_changed = np.zeros(by_pixel.shape[1], np.bool_)
        for old, new in zip(given.labels, by_pixel, strict=True):
            is_changed |= old.ravel() != new
        is_changed |= self.offending[given.histories.of_pixel.ravel()]
        cells = np.flatnonzero(is_changed)
        chosen, which = self.alike(cells, *by_pixel[:, cells])
        step = max(_ENTRIES_AT_ONCE // (len(labels) * len(given.kb.labels)), 1)
        parts = (cells[chosen[at : at + step]] for at in range(0, len(chosen), step))
        costs = [self._costs(self.rows(each), by_pixel[:, each].T) for each in parts]
        return float(np.concatenate([[], *costs])[which].sum())

    def _costs(self, rows: Rows, new: Ints) -> Floats:
        losses: Singles = np.ones(new.shape, np.float32)
        if rows.losses.size:
            losses = np.take_along_axis(rows.losses, new[..., None], axis=2)[..., 0]
        prices = np.where(new < 0, 1, self.given.kb.prices[rows.labels, new] * losses)
        costs = np.where((new != rows.labels) & ~rows.is_gap, prices, 0).sum(axis=1)
        last = new[:, 0]
        for labels, charges in zip(new.T, rows.charges.T, strict=True):
            costs += charges * ((labels != last) & (labels >= 0) & (last >= 0))
            last = np.where(labels >= 0, labels, last)
        return np.asarray(costs)

    @cached_property
    def offending(self) -> Bools:
        """The histories that break a rule by themselves, or have gaps to fill."""
        histories = self.given.histories
        offending = (self.filled != histories.table).any(axis=1)
        for breaches in self.given.breaches.values():
            if not breaches.by_region:
                offending[breaches.events.rows] = True
        return np.asarray(offending)


class _Work(NamedTuple):
    """The kernel's memory. A *node* is twice a state, plus 1 if the stay has a root.

    | array | shape | holds |
    | --- | --- | --- |
    | nodes | (dates + 1, nodes) | those reached before each date, in a list |
    | sources | (dates + 1, nodes) | for each of those, the place in the list before |
    | costs | (2, nodes) | the cost of each in the last two lists |
    | places | (nodes,) | each node's place in the list being made, or -1 |
    | offered | (labels,) | the labels that the pixel may take, in a list |
    """

    nodes: Ints
    sources: Ints
    costs: Floats
    places: Ints
    offered: Ints

    @classmethod
    def of(cls, dates: int, nodes: int, labels: int) -> "_Work":
        lists = np.empty((2, dates + 1, nodes), np.int32)
        places, offered = np.full(nodes, -1, np.int32), np.empty(labels, np.int32)
        return cls(lists[0], lists[1], np.empty((2, nodes)), places, offered)


@kernel
def _plan(
    machine: Machine,
    last_labels: Ints,
    rows: Rows,
    starts: Ints,
    prices: Floats,
    work: _Work,
    labels: Ints,
    costs: Floats,
) -> None:
    """`starts` has each row's state, the label that it must take first or -1, and if it invents."""
    dates = labels.shape[1]
    for row in range(len(labels)):
        state, first, invents = starts[row, 0], starts[row, 1], starts[row, 2] > 0
        offers = _offer(rows, row, last_labels[state], first, invents, len(prices), work.offered)
        work.nodes[0, 0], work.costs[0, 0], reached = 2 * state + 1, 0.0, 1
        for date in range(dates):
            forced = first if date == 0 else -1
            step = (row, date, forced, offers, reached)
            reached = _advance(machine, last_labels, rows, step, prices, invents, work)
        best, place = np.inf, -1
        for at in range(reached):
            node = work.nodes[dates, at]
            cost = work.costs[dates % 2, at] + machine.endings[node // 2]
            if node % 2 and cost < best:
                best, place = cost, at
        costs[row] = best
        for date in range(dates - 1, -1, -1):
            labels[row, date] = rows.labels[row, date]
            if place >= 0:
                if rows.labels[row, date] >= 0:
                    labels[row, date] = last_labels[work.nodes[date + 1, place] // 2]
                place = work.sources[date + 1, place]


@kernel
def _offer(
    rows: Rows, row: int, last: int, first: int, invents: bool, count: int, offered: Ints
) -> int:
    """List the labels that have a root in a row, or that it starts with. Returns their number."""
    for label in range(count):
        offered[label] = invents or label in (last, first)
    for date in range(rows.labels.shape[1]):
        if rows.labels[row, date] >= 0:
            offered[rows.labels[row, date]] = 1
            for label in range(rows.losses.shape[2]):
                offered[label] |= rows.losses[row, date, label] <= _ROOTED_LOSS
    offers = 0
    for label in range(count):
        if offered[label]:
            offered[offers] = label
            offers += 1
    return offers


@kernel
def _advance(
    machine: Machine,
    last_labels: Ints,
    rows: Rows,
    step: tuple[int, int, int, int, int],
    prices: Floats,
    invents: bool,
    work: _Work,
) -> int:
    """Make the list of nodes after one date from the list before it. Returns its length."""
    row, date, forced, offers, reached = step
    given, before, after = rows.labels[row, date], work.costs[date % 2], work.costs[1 - date % 2]
    if given < 0:
        for at in range(reached):
            work.nodes[date + 1, at], work.sources[date + 1, at] = work.nodes[date, at], at
            after[at] = before[at]
        return reached
    charge = rows.charges[row, date] + _FOR_A_CHANGE - _FOR_BEING_EARLY * date
    listed = 0
    for label in work.offered[:offers]:
        price, is_root = 0.0, label == given
        if label != given and not rows.is_gap[row, date]:
            loss = rows.losses[row, date, label] if rows.losses.shape[2] else 1.0
            price, is_root = prices[given, label] * loss, loss <= _ROOTED_LOSS
        is_root = (is_root and not rows.is_gap[row, date]) or invents or label == forced
        price += (_FOR_A_LABEL + _FOR_AN_END * rows.is_end[row, date]) * (label != given)
        for at in range(reached if forced < 0 or label == forced else 0):
            state, has_root = work.nodes[date, at] // 2, work.nodes[date, at] % 2
            cost = before[at] + price + machine.costs[state, label]
            if label != last_labels[state]:
                cost += (charge if state else 0.0) if has_root else np.inf
                has_root = 0
            if cost < np.inf:
                node = 2 * machine.steps[state, label] + (1 if is_root else has_root)
                if work.places[node] < 0:
                    work.nodes[date + 1, listed], after[listed] = node, np.inf
                    work.places[node] = listed
                    listed += 1
                if cost < after[work.places[node]]:
                    after[work.places[node]], work.sources[date + 1, work.places[node]] = cost, at
    for at in range(listed):
        work.places[work.nodes[date + 1, at]] = -1
    return listed
