"""Why an object breaks a rule of containment, as literals of which one must come true."""

from collections.abc import Iterable, Iterator
from typing import assert_never

import numpy as np

from csp_iu.arrays import Bools
from csp_iu.grounding.lazy_rule import any_of, bits_of
from csp_iu.grounding.moves import NO_MOVE, Move, Moves
from csp_iu.grounding.offenders import Offender, PerObjectRule, Reason
from csp_iu.judge import RuleContext
from csp_iu.language import Containment, Rule, filters_of
from csp_iu.scene import connected_sets


class Contained(PerObjectRule):
    def __init__(self, context: RuleContext, rule: Rule, shape: Containment) -> None:
        super().__init__(context, rule, [shape.subject])
        self._shape, self._target = shape, bits_of(shape.target)

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        if filters_of(target := self._shape.target):
            # What it contains may lie anywhere, but only its neighbours can enclose it.
            is_wide = self._shape.kind == "contains"
            read = range(len(offender.labels)) if is_wide else self.search.rim(offender.regions)
            return [self.for_this_shape(offender, self.flips(target, offender.labels, read))]
        match self._shape.kind:
            case "inside":
                return self._must_be_enclosed(offender)
            case "not inside":
                return self.must_meet(offender, ~(offender.subject | self._target), or_edge=True)
            case "contains":
                return [self._must_be_filled(offender), *self.must_meet(offender, self._target)]
            case _:
                assert_never(self._shape.kind)

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        if self._shape.kind != "contains":
            return NO_MOVE
        return moves.enclose(offender.regions, offender.subject, self._target & ~offender.subject)

    def _must_be_enclosed(self, offender: Offender) -> Iterator[Reason]:
        """A reason for each neighbour that is not of the target, or else one for having none."""
        regions, subject, labels, _ = offender
        allowed, members = subject | self._target, set(regions)
        strangers = [
            each for each in self.search.rim(regions) if not allowed >> int(labels[each]) & 1
        ]
        for stranger in strangers:
            for region in members.intersection(self.search.neighbours(stranger)):
                yield Reason([region], [((stranger, allowed),)])
        if not strangers:
            yield self.for_this_shape(offender)

    def _must_be_filled(self, offender: Offender) -> Reason:
        (regions, subject, labels, _), target = offender, self._target
        is_target = self.context.holds(self._shape.target)[labels]
        if is_target[regions].any():
            flips = [(each, ~target if held else target) for each, held in enumerate(is_target)]
            return self.for_this_shape(offender, tuple(flips))
        sheltered = [region for region in regions if not self.context.exposed[region]]
        fills = any_of(sheltered + self._one_in_each_hole(regions, ~is_target), target)
        return Reason(regions, [any_of(self.search.rim(regions), subject) + fills])

    def _one_in_each_hole(self, regions: list[int], wanted: Bools) -> list[int]:
        keys = np.zeros(len(wanted), np.int64)
        keys[regions] = -1
        part_of, _ = connected_sets(self.context.graph, keys, self.context.kb.connectivity)
        open_parts = np.append(part_of[self.context.exposed], -1)
        candidates = np.flatnonzero(wanted & ~np.isin(part_of, open_parts))
        return list(candidates[np.unique(part_of[candidates], return_index=True)[1]].tolist())
