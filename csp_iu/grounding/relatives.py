"""Why an object has too few relatives, or too many, as literals of which one must come true."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from csp_iu.grounding.lazy_rule import any_of, bits_of
from csp_iu.grounding.membership import Membership
from csp_iu.grounding.moves import NO_MOVE, Move, Moves
from csp_iu.grounding.object_bounds import Bounded
from csp_iu.grounding.offenders import Offender, Reason
from csp_iu.judge import RuleContext
from csp_iu.judge.object_relations import Relatives, reaches_edge
from csp_iu.language import ObjectBound, Related, Rule, filters_of
from csp_iu.network import Literal

# A region may be near thousands of targets, and a clause for each would swamp the solver.
_MOST_PARTNERS = 24


class Relating(Bounded):
    """A bound on the number of related objects. Its reasons hold for any relation and target."""

    def __init__(
        self, context: RuleContext, rule: Rule, bound: ObjectBound, related: Related
    ) -> None:
        super().__init__(context, rule, bound)
        self._related, self._target = related, bits_of(related.target)
        self._reaches_edge = np.zeros(len(context.graph), np.bool_)
        if related.edge is not None:
            self._reaches_edge = reaches_edge(context, related.relation, related.edge)

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        """Only new partners or a split add to the count, and only a loss or a merger takes off."""
        related, labels = self._related, offender.labels
        relatives = self._relatives(offender)
        if not self._bound.threshold.at_least:
            grows = (any_of(self.search.rim(each), self._target) for each in relatives)
            flips = self.flips(related.target, labels, chain(*relatives))
            return [self.for_this_shape(offender, flips + tuple(chain(*grows)))]
        read = chain(self._partners(offender.regions), *relatives)
        return [self.for_this_shape(offender, self.flips(related.target, labels, read))]

    def _partners(self, regions: list[int]) -> list[int]:
        if self._related.relation.kind == "centred":
            return list(range(len(self.context.graph)))
        index = self.context.index(self._related.relation)
        return list(index.partners(np.array(regions)).tolist())

    def _relatives(self, offender: Offender) -> list[list[int]]:
        """The regions of each target that the object is related to, as far as they are counted."""
        objects, related = self.objects(offender.labels), self._related
        relatives = self.once(
            offender.labels,
            "relatives",
            lambda _: Relatives(objects, related.relation, related.target),
        )
        numbers = relatives.of(np.array([self.number(offender)]))[: related.most]
        return [relatives.targets.regions_in(each).tolist() for each in numbers[:, None]]


class Supported(Relating):
    """`always`, by a relation of regions, where the targets cannot be part of the object."""

    def reasons(self, offender: Offender) -> Iterator[Reason]:
        regions, subject, labels, _ = offender
        targets = self.membership(self._related.target, labels)
        within = list(regions)
        for layer in self.search.layers(regions, offender.label_costs):
            partners = self._partners(within)
            # An adjacent region with the subject's labels is part of the object.
            outside = [each for each in partners if not subject >> int(labels[each]) & 1]
            if targets.is_member[outside].any() or self._reaches_edge[within].any():
                return
            if self._target & subject:
                arrives: tuple[Literal, ...] = any_of(partners, self._target & ~subject)
            else:
                arrives = targets.flips(partners)
            yield Reason(regions, [any_of(layer, subject) + arrives])
            if len(within) > len(regions):
                return
            within += layer

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        partners = self.context.index(self._related.relation).partners
        target = self._target & ~offender.subject
        return moves.support(offender.regions, offender.subject, partners, target)


class Shunning(Relating):
    """`never`, by a relation of regions, where the subject and the target share no label."""

    def reasons(self, offender: Offender) -> Iterator[Reason]:
        targets = self.membership(self._related.target, offender.labels)
        for region, met in self._meetings(offender, targets):
            some = met[:: len(met) // _MOST_PARTNERS + 1]
            escapes = (
                [()] if self._reaches_edge[region] else [targets.flips([each]) for each in some]
            )
            yield Reason([region], escapes)

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        targets = self.membership(self._related.target, offender.labels)
        if not (meetings := dict(self._meetings(offender, targets))):
            return NO_MOVE
        return moves.relabel(list(meetings), ~(offender.subject | self._target))

    def _meetings(self, offender: Offender, targets: Membership) -> Iterator[tuple[int, list[int]]]:
        """Each region that offends, with the targets that it is related to."""
        for region in offender.regions:
            met = [each for each in self._partners([region]) if targets.is_member[each]]
            if met or self._reaches_edge[region]:
                yield region, met


def relating(context: RuleContext, rule: Rule, bound: ObjectBound, related: Related) -> Relating:
    """The class with the strongest cuts that hold for a bound."""
    is_disjoint = not any(subject.overlaps(related.target) for subject in bound.subjects)
    is_plainly_adjacent = not (related.relation.is_distant or filters_of(related.target))
    if related.relation.kind != "centred":
        if bound.is_always and (is_disjoint or is_plainly_adjacent):
            return Supported(context, rule, bound, related)
        if bound.is_never and is_disjoint:
            return Shunning(context, rule, bound, related)
    return Relating(context, rule, bound, related)
