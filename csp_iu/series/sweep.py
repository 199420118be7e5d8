"""Meeting the rules that join pixels, date by date, without breaking one about time.

Each pixel has a *plan*: its cheapest lawful history, given the dates already settled. At each date
the planned map is repaired as a mask, at prices that say what a change would cost in later years.
A pixel that changes gets a new plan, or stays as it was if it can have none.

What is still wrong then waits: changes near it are put off, ever more widely. That ends at the map
of the date before, which was lawful. Where the two lack different pixels it need not be, so a piece
that a cloud cuts off now, and that can join nothing, is missing at this date too.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget, one_step
from csp_iu.language import Rule
from csp_iu.repairing import JudgedMask, mend_mask
from csp_iu.repairing.judged_mask import Surcharges
from csp_iu.scene.run_images import RunImage
from csp_iu.series.judged_series import JudgedSeries
from csp_iu.series.planning import Planner
from csp_iu.series.time_rules import joins_pixels

# A repair may make a change that is too small, and so need a second. More follow only while the
# rules about time refuse a part of the last one.
_REPAIRS_A_DATE, _MOST_REPAIRS = 2, 6
# How far round a small object the pixels may stay for its sake.
_MOST_RINGS = 3
# A larger offender is not priced pixel by pixel, since it will not go whole.
_MOST_PRICED = 2_000
# What a pixel costs more where it cannot take a label. It is finite, so that the rest may change.
_BARRED = 1_000.0
# Past this reach, waiting will not mend what a cloud has cut off.
_REACH_BY_GAPS = 1
_MOST_ERASED = 2_000  # pixels of one object
# Each date may use this many times its even share of the time left, since most need far less.
_SHARES = 2


class Sweep:
    """`labels` is a plan that obeys the rules about time, and is changed in place.

    If `is_strict`, a change waits even for a soft rule that it could pay for.
    """

    def __init__(
        self, planner: Planner, labels: Ints, budget: Budget, *, best_effort: bool, is_strict: bool
    ) -> None:
        self._planner, self._given, self._kb = planner, planner.given, planner.given.kb
        self._labels, self._plans = labels, labels.reshape(len(labels), -1)
        self._budget, self._best_effort, self._is_strict = budget, best_effort, is_strict
        self._states = np.zeros(self._plans.shape[1], np.int32)
        # Each pixel's last label before this date, and when it had that.
        self._last = np.full(len(self._states), -1, labels.dtype)
        self._since = np.full(len(self._states), -1, np.int32)
        self._of_changes = tuple(filter(joins_pixels, self._kb.rules_of_time))
        self._refused = np.zeros(0, np.int64)  # pixels that a repair of this date could not change
        self.date = 0  # the one being settled
        self.timed_out = False
        # For each pixel, the position of the rule that last changed its plan, or -1.
        self.causes = np.full(len(self._states), -1, np.int16)

    def run(self) -> bool:
        """Whether every date became lawful. Without `best_effort`, it stops at one that did not."""
        is_lawful = True
        for date, labels in enumerate(self._plans):
            self.date = date
            with one_step(f"date {date + 1} of {len(self._plans)}"):
                is_lawful &= self._settle()
            if not (is_lawful or self._best_effort):
                break
            is_seen = labels >= 0
            np.copyto(
                self._states, self._planner.machine.steps[self._states, labels], where=is_seen
            )
            np.copyto(self._last, labels, where=is_seen)
            self._since[is_seen] = self.date
        return is_lawful

    def _settle(self) -> bool:
        budget = self._budget.portion(min(_SHARES / (len(self._plans) - self.date), 1))
        self._refused = self._refused[:0]
        for attempt in range(_MOST_REPAIRS if self._kb.at_one_date.rules else 0):
            self._put_off_small_changes()
            mask, refusals = self._mask(), len(self._refused)
            is_done = not mask.offences or (attempt and mask.is_valid)
            if is_done or not self._repair(mask, budget.portion(0.5)):
                break
            if attempt + 1 >= _REPAIRS_A_DATE and len(self._refused) == refusals:
                break
        reach = 0
        while True:
            is_settled = self._put_off_small_changes()
            if not self._kb.at_one_date.rules or (mask := self._mask()).is_valid:
                return is_settled
            rule = next(rule for rule in mask.offences if rule.is_hard)
            if reach > _REACH_BY_GAPS and self._erase_by_gaps(mask, rule):
                continue
            offenders = mask.context.graph.paint(mask.involved[rule], False)
            if not self._put_off(self._near(offenders, reach), rule):
                if reach > max(mask.mask.shape):
                    return False
                reach = max(2 * reach, 1)

    def _mask(self) -> JudgedMask:
        """A copy, since it is measured only when asked."""
        mask = self._given.at(self.date)
        return replace(mask, mask=self._labels[self.date].copy())

    # Changing plans

    def _adopt(self, cells: Ints, labels: Ints, rule: Rule) -> Bools:
        """Give pixels these labels now, where they can go on lawfully. Returns which could."""
        date, planner, states = self.date, self._planner, self._states
        is_erased, is_possible = labels < 0, np.zeros(len(cells), np.bool_)
        # An islet that is erased has a missing date, which is passed over.
        for among, start in ((~is_erased, date), (is_erased, date + 1)):
            some = cells[among]
            plans, costs = planner.plan(some, start, states[some], labels[among])
            is_possible[among] = is_lawful = costs < np.inf
            self._plans[start:, some[is_lawful]] = plans[is_lawful].T
        self._plans[date, cells[is_possible]] = labels[is_possible]
        whole = next(at for at, each in enumerate(self._kb.rules) if rule in each.parts)
        self.causes[cells[is_possible]] = whole
        return is_possible

    def _put_off(self, cells: Ints, rule: Rule) -> bool:
        """Those of the pixels that change now stay as they were. Returns whether any did."""
        cells = cells[self._is_changing(cells)]
        return bool(self._adopt(cells, self._last[cells], rule).any())

    def _is_changing(self, cells: Ints | slice) -> Bools:
        now, last = self._plans[self.date, cells], self._last[cells]
        return np.asarray((now != last) & (now >= 0) & (last >= 0))

    # Rules on changes

    def _put_off_small_changes(self) -> bool:
        """Returns whether none is left that breaks a hard rule."""
        while self._of_changes and (is_changing := self._is_changing(slice(None))).any():
            dates = slice(self._since[is_changing].min(), self.date + 1)
            kb = replace(self._kb, rules=self._of_changes)
            recent = JudgedSeries(self._labels[dates], kb, self._given.grid)
            small = {rule: self._small_changes(recent, rule) for rule in recent.breaches}
            if not sum(self._put_off(cells, rule) for rule, cells in small.items()):
                return not any(rule.is_hard and len(cells) for rule, cells in small.items())
        return True

    def _small_changes(self, recent: JudgedSeries, rule: Rule) -> Ints:
        """The pixels of those at the last date. Under a soft rule, if not worth their cost."""
        events, graph = recent.breaches[rule].events, recent.histories.graph
        is_small = np.zeros(len(graph), np.bool_)
        is_small[events.rows[events.last == len(recent.labels) - 1]] = True
        cells = RunImage.painted(graph, is_small, False).cells()
        if rule.weight is None or self._is_strict:
            return cells
        # What is put off now is likely to be put off for as long as it would have lasted.
        ahead = self._plans[self.date :, cells]
        lasting = np.logical_and.accumulate((ahead == ahead[0]) | (ahead < 0)).sum(axis=0)
        patches = RunImage.painted(graph, np.where(is_small, 0, -1), -1)
        patch_of = patches.objects(graph, self._kb.connectivity).runs.regions_at(cells)
        return np.asarray(cells[np.bincount(patch_of, rule.weight - lasting)[patch_of] > 0])

    # Rules in space

    def _repair(self, mask: JudgedMask, budget: Budget) -> bool:
        """Returns whether a repair was found."""
        mask = self._priced(mask)
        for _ in range(_MOST_RINGS):
            if not self._keep_company(mask):
                break
            if not (mask := self._mask()).offences:
                return True
            mask = self._priced(mask)
        mended = mend_mask(mask, budget, best_effort=self._best_effort, proves=False)
        self.timed_out |= mended.timed_out
        if mended.interrupted:
            raise KeyboardInterrupt
        if mended.result is None:
            return False
        cells = mask.changed_in(mended.result).cells()
        labels, objects = (
            mended.result.mask.ravel()[cells],
            mask.context.graph.runs.regions_at(cells),
        )
        rules = sorted(mask.involved, key=lambda rule: not rule.is_hard)
        blamed = np.array([mask.involved[rule][objects] for rule in rules]).argmax(axis=0)
        for at in np.unique(blamed):
            is_taken = self._adopt(cells[blamed == at], labels[blamed == at], rules[at])
            self._refused = np.append(self._refused, cells[blamed == at][~is_taken])
        return True

    def _keep_company(self, mask: JudgedMask) -> bool:
        """Round a small object that cannot go yet, the pixels that would leave it stay.

        To grow it elsewhere would begin new stays, and so it would wander from date to date.
        """
        graph, has_stayed = mask.context.graph, False
        is_held = (mask.targets >= 0).regions_meeting(graph)
        for rule in (each for each in mask.offences if each.is_hard and each.shape.is_minimum_area):
            if (is_stuck := is_held & mask.involved[rule]).any():
                cells = self._near(graph.paint(is_stuck, False), 1)
                cells = cells[np.isin(self._last[cells], mask.labels[is_stuck])]
                has_stayed |= self._put_off(cells, rule)
        return has_stayed

    def _priced(self, mask: JudgedMask) -> JudgedMask:
        """With what later dates add to the offenders' changes, and pins where none can be."""
        graph, count, states = mask.context.graph, len(self._kb.labels), self._states
        is_priced = np.any(list(mask.involved.values()), axis=0) & (graph.area <= _MOST_PRICED)
        cells = RunImage.painted(graph, is_priced, False).cells()
        own, other = mask.context.abutting[0].T
        is_offered = np.zeros((len(graph), count), np.bool_)
        is_offered[own, mask.labels[other]] = True
        pixels, labels = np.nonzero(is_offered[graph.runs.regions_at(cells)])
        now, tried = mask.mask.ravel()[cells], cells[pixels]
        _, planned = self._planner.plan(cells, self.date, states[cells], now)
        _, changed = self._planner.plan(tried, self.date, states[tried], labels)
        # Other pixels cost 1, and changing one for a date usually makes two changes in time.
        regrets = (changed - planned[pixels]) / (1 + 2 * self._kb.repair.border)
        costs = np.zeros((len(cells), count))
        costs[pixels, labels] = np.clip(regrets - 1, 0, _BARRED)
        is_locked = np.bincount(pixels, changed < np.inf, len(cells)) == 0
        is_locked &= np.bincount(pixels, minlength=len(cells)) > 0
        locked = np.union1d(cells[is_locked], self._refused)
        held = mask.mask.ravel()[locked]
        pins = {label: locked[held == label] for label in np.unique(held[held >= 0]).tolist()}
        return replace(mask, pins=pins, surcharges=Surcharges(cells, costs))

    def _erase_by_gaps(self, mask: JudgedMask, rule: Rule) -> bool:
        """Unlabel the small offenders that lie beside gaps. Returns whether any went."""
        graph, by_gaps = mask.context.graph, ndimage.maximum_filter(mask.mask < 0, 3)
        is_lost = mask.involved[rule] & RunImage.of(by_gaps).regions_meeting(graph)
        is_lost &= (graph.area <= _MOST_ERASED) & ~np.isin(mask.labels, self._kb.unchanging)
        cells = RunImage.painted(graph, is_lost, False).cells()
        return bool(self._adopt(cells, np.full(len(cells), -1), rule).any())

    def _near(self, marks: Bools, reach: int) -> Ints:
        """The changing pixels within reach of the marked ones. Past the map's size, all."""
        changing = np.flatnonzero(self._is_changing(slice(None)))
        if reach > max(marks.shape):
            return changing
        near = ndimage.maximum_filter(marks, 2 * reach + 1) if reach else marks
        return np.asarray(changing[near.ravel()[changing]])
