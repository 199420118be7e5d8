"""Why an object breaks a rule of containment, as literals of which one must come true."""

from collections.abc import Iterable, Iterator
from typing import assert_never

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.grounding.lazy_rule import any_of, bits_of
from csp_iu.grounding.membership import merged
from csp_iu.grounding.moves import NO_MOVE, Move, Moves
from csp_iu.grounding.offenders import Offender, PerObjectRule, Reason
from csp_iu.judge import RuleContext
from csp_iu.language import Containment, Rule, filters_of
from csp_iu.network import Literal
from csp_iu.scene import connected_sets


class Contained(PerObjectRule):
    def __init__(self, context: RuleContext, rule: Rule, shape: Containment) -> None:
        super().__init__(context, rule, [shape.subject])
        self._shape, self._target = shape, bits_of(shape.target)

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        if filters_of(self._shape.target) and (reasons := self._turned_down(offender)):
            return reasons
        match self._shape.kind:
            case "inside":
                return self._must_be_enclosed(offender)
            case "not inside":
                return self.must_meet(offender, ~(offender.subject | self._target), or_edge=True)
            case "contains":
                return [self._must_be_filled(offender), *self.must_meet(offender, self._target)]
            case _:
                assert_never(self._shape.kind)

    def _turned_down(self, offender: Offender) -> list[Reason]:
        """Reasons that rest on the target's filters. With none, those for its labels will do."""
        regions, subject, labels, _ = offender
        target, rim = self._shape.target, self.neighbours_of(offender)
        has_label = self.context.holds(target)[labels]
        match self._shape.kind:
            case "inside" if has_label[rim].all():
                is_member, members = self.membership(target, labels).is_member, set(regions)
                return [
                    Reason([region], [((each, subject), *self.flips(target, labels, [each]))])
                    for each in rim
                    if not is_member[each]
                    for region in members.intersection(self.search.touching(each))
                ]
            case "not inside":
                return [self.among_these_neighbours(offender, self.flips(target, labels, rim))]
            case "contains":
                within = [*regions, *np.flatnonzero(self._hole_of(regions) >= 0).tolist()]
                within += self.search.across(within)
                if has_label[within].any():
                    flips = self.flips(target, labels, within) + self._turns(within, has_label)
                    return [self.for_this_shape(offender, flips)]
        return []

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        if self._shape.kind != "contains":
            return NO_MOVE
        return moves.enclose(offender.regions, offender.subject, self._target & ~offender.subject)

    def _must_be_enclosed(self, offender: Offender) -> Iterator[Reason]:
        """A reason for each neighbour that is not of the target, or else one for having none."""
        regions, subject, labels, _ = offender
        allowed, members = subject | self._target, set(regions)
        around = self.search.surroundings(regions)
        strangers = [each for each in around if not allowed >> int(labels[each]) & 1]
        for stranger in strangers:
            for region in members.intersection(self.search.touching(stranger)):
                yield Reason([region], [((stranger, allowed),)])
        if not strangers:
            yield self.among_these_neighbours(offender)

    def _must_be_filled(self, offender: Offender) -> Reason:
        (regions, subject, labels, _), target = offender, self._target
        is_target = self.context.holds(self._shape.target)[labels]
        if is_target[regions].any():
            return self.for_this_shape(offender, self._turns(range(len(labels)), is_target))
        sheltered = [region for region in regions if not self.context.exposed[region]]
        fills = sheltered + self._one_in_each_hole(regions, ~is_target)
        fills += self._spoilers(regions, is_target)
        return Reason(
            regions, [merged(any_of(self.search.rim(regions), subject) + any_of(fills, target))]
        )

    def _turns(self, regions: Iterable[int], is_target: Bools) -> tuple[Literal, ...]:
        """Literals that say that one of some regions takes the target's labels, or loses them."""
        return tuple((each, ~self._target if is_target[each] else self._target) for each in regions)

    def _spoilers(self, regions: list[int], is_target: Bools) -> list[int]:
        """The strangers that lie over an outline from a target which these regions might hold."""
        if not self.context.has_outlines:
            return []
        hole_of = self._hole_of(regions)
        is_near = np.isin(hole_of, hole_of[self.search.surroundings(regions)])
        contents = np.flatnonzero(is_near & is_target & (hole_of >= 0)).tolist()
        strangers = sorted(set(self.search.across(contents)) - set(regions))
        return [each for each in strangers if not is_target[each]]

    def _one_in_each_hole(self, regions: list[int], wanted: Bools) -> list[int]:
        hole_of = self._hole_of(regions)
        candidates = np.flatnonzero(wanted & (hole_of >= 0))
        return list(candidates[np.unique(hole_of[candidates], return_index=True)[1]].tolist())

    def _hole_of(self, regions: list[int]) -> Ints:
        """A number for each part of the scene that these regions shut in, and elsewhere -1."""
        keys = np.zeros(len(self.context.graph), np.int64)
        keys[regions] = -1
        part_of, _ = connected_sets(self.context.graph, keys, self.context.kb.connectivity)
        return np.where(np.isin(part_of, part_of[self.context.exposed]), -1, part_of)
