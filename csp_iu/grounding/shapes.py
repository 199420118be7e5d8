"""Why an object has a hole, is too thin or is out of line. Each fault has a local cause."""

from collections.abc import Iterable, Iterator

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.graphs import grouped
from csp_iu.grounding.lazy_rule import any_of
from csp_iu.grounding.moves import NO_MOVE, Move, Moves
from csp_iu.grounding.object_bounds import Bounded
from csp_iu.grounding.offenders import Offender, Reason
from csp_iu.judge import RuleContext
from csp_iu.judge.object_layout import misaligned
from csp_iu.language import Misalignment, ObjectBound, Quantity, Rule
from csp_iu.scene import connected_sets
from csp_iu.scene.thin_parts import ThinParts

_MOST_PLACES_A_REGION = 4


class Unholed(Bounded):
    def reasons(self, offender: Offender) -> Iterable[Reason]:
        """Each hole must be filled, or the ring round it must break."""
        graph, members = self.context.graph, set(offender.regions)
        is_in_hole = self.objects(offender.labels).hole_of == self.number(offender)
        if not is_in_hole.any():  # The hole holds nodata, or another object of the subject.
            return super().reasons(offender)
        hole_of = self.once(offender.labels, "holes", self._holes)
        starts, neighbours, _ = graph.neighbours(8)
        reasons = []
        for hole in grouped(np.flatnonzero(is_in_hole), hole_of[is_in_hole]):
            beside = (neighbours[starts[each] : starts[each + 1]] for each in hole)
            ring = sorted(members.intersection(np.concatenate(list(beside)).tolist()))
            # A penalty or a filter is the whole object's, so then all of that must stay.
            first, *rest = ring if self.hard and not self._bound.is_filtered else offender.regions
            breaks = any_of(rest, ~offender.subject)
            fills = any_of(hole.tolist(), offender.subject)
            reasons.append(Reason([first], [(*breaks, each) for each in fills]))
        return reasons

    def _holes(self, labels: Ints) -> Ints:
        """For each region, the number of the hole that it lies in."""
        return connected_sets(self.context.graph, self.objects(labels).hole_of, 8)[0]

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        holes = np.flatnonzero(self.objects(offender.labels).hole_of == self.number(offender))
        return moves.relabel(holes.tolist(), offender.subject) if len(holes) else NO_MOVE


class Thick(Bounded):
    def __init__(
        self, context: RuleContext, rule: Rule, bound: ObjectBound, side: Quantity
    ) -> None:
        super().__init__(context, rule, bound)
        self._side = side
        self._reach = np.array(context.graph.geometry.cells_across(side.value, side.unit)) - 1

    def reasons(self, offender: Offender) -> Iterator[Reason]:
        parts, number = self.objects(offender.labels).thin_parts(self._side), self.number(offender)
        tips = parts.tips.cells[parts.tips.region == number]
        return self._for_tips(offender, tips) if len(tips) else self._for_necks(offender, parts)

    def _for_tips(self, offender: Offender, cells: Ints) -> Iterator[Reason]:
        """A tip stays one unless a region joins that some square near enough to it would cover."""
        region_map = self.context.graph.region_map
        for own in grouped(cells, region_map[tuple(cells.T)]):
            for cell in own[:: len(own) // _MOST_PLACES_A_REGION + 1]:
                _, others = self._within(offender, cell - 2 * self._reach, cell + 2 * self._reach)
                yield Reason([int(region_map[tuple(cell)])], [any_of(others, offender.subject)])

    def _for_necks(self, offender: Offender, parts: ThinParts) -> Iterator[Reason]:
        """A neck stays one while nothing changes that a square on its shores could cover."""
        spans, subject = parts.spans, offender.subject
        chosen = np.flatnonzero(spans.region == self.number(offender))
        for own in grouped(chosen, parts.part[chosen]):
            firsts, lasts = spans.cells[own], spans.cells[own]
            lasts[:, -1] += spans.length[own] - 1
            low, high = firsts.min(axis=0) - self._reach - 1, lasts.max(axis=0) + self._reach + 1
            members, others = self._within(offender, low, high)
            seed = int(self.context.graph.region_map[tuple(firsts[0])])
            members.remove(seed)
            yield Reason([seed], [any_of(others, subject) + any_of(members, ~subject)])

    def _within(self, offender: Offender, low: Ints, high: Ints) -> tuple[list[int], list[int]]:
        """The regions in the box between two pixels: those of the subject, and the others."""
        window = tuple(map(slice, low.clip(0), high + 1))
        near = np.unique(self.context.graph.region_map[window])
        members, others = list[int](), list[int]()
        for region in near[near >= 0].tolist():
            is_member = offender.subject >> int(offender.labels[region]) & 1
            (members if is_member else others).append(region)
        return members, others

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        spans = self.objects(offender.labels).thin_parts(self._side).spans
        cells = spans.cells[spans.region == self.number(offender)]
        thin = np.unique(self.context.graph.region_map[tuple(cells.T)])
        trimmed = moves.relabel(thin.tolist(), ~offender.subject)
        return min(trimmed, super().rescue(moves, offender, min(most, trimmed.price)))


class Aligned(Bounded):
    def __init__(
        self, context: RuleContext, rule: Rule, bound: ObjectBound, measure: Misalignment
    ) -> None:
        super().__init__(context, rule, bound)
        self._measure = measure

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        """It must change, or else one object that it is out of line with must."""
        labels, line, tolerance = offender.labels, self._measure.line, self._measure.tolerance
        objects = self.objects(labels)
        found = self.once(labels, "misaligned", lambda _: misaligned(objects, line, tolerance))
        other = found.example[self.number(offender)]
        regions = objects.regions_in(other[None]).tolist()
        flips = self.flips(self._bound.subjects[objects.subject[other]], labels, regions)
        grows = any_of(self.search.rim(regions), offender.subject)
        return [self.for_this_shape(offender, flips + grows)]
