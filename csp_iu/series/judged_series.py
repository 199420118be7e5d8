"""What is wrong with a series, in space and in time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import Grid
from csp_iu.judge import Offences, RuleContext, Violation, violations_of
from csp_iu.language import KnowledgeBase, Rule
from csp_iu.repairing import JudgedMask
from csp_iu.scene import RegionGraph
from csp_iu.series.histories import Histories, Patches
from csp_iu.series.time_rules import Breaches, breaches_of


@dataclass(frozen=True, eq=False)
class DatedViolation:
    """A violation from a first to a last date, as positions. Its regions are those of `graph`."""

    violation: Violation
    first: int
    last: int
    graph: RegionGraph


@dataclass(frozen=True, eq=False)
class JudgedSeries:
    """Label positions (dates, rows, columns) under a knowledge base.

    `scores` and `voids` have an entry for each date, as a `JudgedMask` takes them.
    """

    labels: Ints
    kb: KnowledgeBase
    grid: Grid
    scores: Sequence[NDArray[Any]] | None = None
    voids: Sequence[Bools | None] | None = None

    @cached_property
    def histories(self) -> Histories:
        return Histories.of(self.labels, self.grid, self.kb.connectivity)

    @cached_property
    def breaches(self) -> dict[Rule, Breaches]:
        """Of each rule about time that is broken."""
        found = {rule: breaches_of(rule, self.histories, self.kb) for rule in self.kb.rules_of_time}
        return {rule: each for rule, each in found.items() if len(each.sizes)}

    def at(self, date: int) -> JudgedMask:
        """One date, under the rules without time."""
        scores = None if self.scores is None else self.scores[date]
        void = None if self.voids is None else self.voids[date]
        return JudgedMask(
            self.labels[date], self.kb.at_one_date, None, self.grid, scores, void=void
        )

    @cached_property
    def violations(self) -> list[DatedViolation]:
        """Those in time, by rule, and then those in space, by date."""
        found = [each for rule in self.breaches for each in self._in_time(rule)]
        for date in range(len(self.labels)) if self.kb.at_one_date.rules else ():
            mask = self.at(date)
            graph = mask.context.graph
            found += (
                DatedViolation(each, date, date, graph)
                for rule in mask.kb.rules
                for part in rule.parts
                if part in mask.offences
                for each in violations_of(graph, rule, part, mask.offences[part])
            )
        return found

    @property
    def is_valid(self) -> bool:
        return not any(each.violation.is_hard for each in self.violations)

    @property
    def soft_cost(self) -> float:
        return sum(each.violation.cost for each in self.violations if not each.violation.is_hard)

    @cached_property
    def transitions(self) -> Floats:
        """(dates - 1, from, to): the area that has each label and then each, in `area_unit`.

        A change across missing dates counts where it is first seen.
        """
        histories, count = self.histories, len(self.kb.labels)
        areas = np.bincount(
            histories.graph.ids, self.areas_of(histories.graph), len(histories.table)
        )
        rows, dates = np.nonzero((histories.table >= 0) & (histories.before >= 0))
        shape = (len(self.labels) - 1, count, count)
        before, after = histories.before[rows, dates], histories.table[rows, dates]
        cells = np.ravel_multi_index((dates - 1, before, after), shape)
        return np.bincount(cells, areas[rows], np.prod(shape)).astype(np.float64).reshape(shape)

    @property
    def area_unit(self) -> str:
        return "ha" if self.grid.has_metres else "px"

    def areas_of(self, graph: RegionGraph) -> Floats:
        """Each region's, in `area_unit`."""
        if not self.grid.has_metres:
            return graph.area.astype(np.float64)
        return np.asarray(graph.size_steps * float(self.grid.step_in("ha")))

    def _in_time(self, rule: Rule) -> Iterator[DatedViolation]:
        breaches, graph = self.breaches[rule], self.histories.graph
        for patches in self.histories.patches(breaches.events, by_region=breaches.by_region):
            found = violations_of(graph, rule, rule, self._offences(rule, patches))
            firsts, lasts = (each[patches.events].tolist() for each in breaches.events[1:3])
            for violation, first, last in zip(found, firsts, lasts, strict=True):
                yield DatedViolation(violation, first, last, graph)

    def _offences(self, rule: Rule, patches: Patches) -> Offences:
        breaches, graph = self.breaches[rule], self.histories.graph
        regions, patch_of, events = patches
        areas = sizes = np.bincount(patch_of, graph.area[regions]).astype(np.float64)
        size_text: Callable[[float], str] = self.grid.cells_text
        if (threshold := rule.shape.area_threshold) is not None:
            limit = RuleContext(graph, self.kb.at_one_date).area_limit(threshold)
            sizes, size_text = (
                np.bincount(patch_of, limit.sizes[regions]).astype(np.float64),
                limit.text,
            )

        def describe(patch: int) -> str:
            return f"{breaches.describe(events[patch])} on {size_text(sizes[patch])}"

        return Offences(regions, patch_of, areas * breaches.sizes[events], areas, describe)
