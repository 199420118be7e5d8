"""Why an object has a hole, is too thin or is out of line. Each fault has a local cause."""

from collections.abc import Iterable, Iterator

import numpy as np

from csp_iu.graphs import grouped
from csp_iu.grounding.lazy_rule import any_of
from csp_iu.grounding.moves import NO_MOVE, Move, Moves
from csp_iu.grounding.object_bounds import Bounded
from csp_iu.grounding.offenders import Offender, Reason
from csp_iu.judge import RuleContext
from csp_iu.judge.object_layout import misaligned
from csp_iu.language import Misalignment, ObjectBound, Quantity, Rule
from csp_iu.scene import connected_sets

_MOST_PLACES_A_REGION = 4


class Unholed(Bounded):
    def reasons(self, offender: Offender) -> Iterable[Reason]:
        """Each hole must be filled, or the ring round it must break."""
        graph, members = self.context.graph, set(offender.regions)
        is_in_hole = self.objects(offender.labels).hole_of == self.number(offender)
        if not is_in_hole.any():  # The hole holds nodata, or another object of the subject.
            return super().reasons(offender)
        hole_of, _ = connected_sets(graph, np.where(is_in_hole, 0, -1), 8)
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
        """A thin pixel stays thin unless a region joins that some square round it would cover."""
        _, subject, labels, _ = offender
        region_map = self.context.graph.region_map
        thin = self.objects(labels).thin_parts(self._side)
        cells = thin.cells[thin.region == self.number(offender)]
        for own in grouped(cells, region_map[tuple(cells.T)]):
            for cell in own[:: len(own) // _MOST_PLACES_A_REGION + 1]:
                window = tuple(map(slice, (cell - self._reach).clip(0), cell + self._reach + 1))
                near = np.unique(region_map[window]).tolist()
                others = [
                    each for each in near if each >= 0 and not subject >> int(labels[each]) & 1
                ]
                yield Reason([int(region_map[tuple(cell)])], [any_of(others, subject)])

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        thin = {seed for reason in self.reasons(offender) for seed in reason.seeds}
        trimmed = moves.relabel(sorted(thin), ~offender.subject)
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
