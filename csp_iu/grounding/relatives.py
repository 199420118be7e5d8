"""Why an object has too few relatives, or too many, as literals of which one must come true."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import grouped
from csp_iu.grounding.lazy_rule import any_of, bits_of
from csp_iu.grounding.membership import merged
from csp_iu.grounding.moves import NO_MOVE, Move, Moves
from csp_iu.grounding.object_bounds import Bounded
from csp_iu.grounding.offenders import Offender, Reason
from csp_iu.judge import RuleContext
from csp_iu.judge.object_relations import Relatives, reaches_edge
from csp_iu.language import ObjectBound, Related, Rule, filters_of
from csp_iu.network import Literal

# A region may be near thousands of targets, and a clause for each would swamp the solver.
_MOST_PARTNERS = 24


class _Linked(NamedTuple):
    """A target of an object, and the regions on each side that are related. The first two are."""

    regions: list[int]
    near: list[int]
    far: list[int]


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
            return [self.among_these_neighbours(offender, flips + tuple(chain(*grows)))]
        read = chain(self._partners(offender.regions), *relatives)
        return [self.among_these_neighbours(offender, self.flips(related.target, labels, read))]

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        """Start one more target, clear of those that it has."""
        if not self._bound.threshold.at_least or self._related.relation.kind == "centred":
            return NO_MOVE
        index = self.context.index(self._related.relation)
        held = list(chain(*self._relatives(offender)))
        is_free = np.ones(len(offender.labels), np.bool_)
        is_free[held + self.search.rim(held)] = False

        def partners_of(regions: Ints) -> Ints:
            partners = index.partners(regions)
            return partners[is_free[partners]]

        target = self._target & ~offender.subject
        return moves.support(offender.regions, offender.subject, partners_of, target)

    def _partners(self, regions: list[int]) -> list[int]:
        if self._related.relation.kind == "centred":
            return list(range(len(self.context.graph)))
        index = self.context.index(self._related.relation)
        return list(index.partners(np.array(regions)).tolist())

    def _relatives(self, offender: Offender) -> list[list[int]]:
        """The regions of each target that the object is related to, as far as they are counted."""
        relatives = self._all_relatives(offender.labels)
        numbers = relatives.of(np.array([self.number(offender)]))[: self._related.most]
        return [relatives.targets.regions_in(each).tolist() for each in numbers[:, None]]

    def _all_relatives(self, labels: Ints) -> Relatives:
        terms = self.objects(labels), self._related.relation, self._related.target
        return self.once(labels, "relatives", lambda _: Relatives(*terms))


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


class Crowded(Relating):
    """`at most`, between neighbours, where the subject and the target share no label."""

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        """A few links are to blame: one must break, or the object split, or two targets join."""
        (regions, subject, labels, _), most = offender, self._related.most
        on_edge = [each for each in regions if self._reaches_edge[each]][:1]
        crowd = sorted(self._crowd(offender), key=lambda each: len(each.regions))
        crowd = crowd[: most - len(on_edge)]
        first, *path = self.search.joining(on_edge + [each.near[0] for each in crowd], regions)
        breaks = self.flips(self._related.target, labels, [each.far[0] for each in crowd])
        joins = (any_of(self.search.rim(each.regions), self._target) for each in crowd[:-1])
        return [Reason([first], [merged(chain(any_of(path, ~subject), breaks, *joins))])]

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        """Part it from the targets that are cheapest to part from, by either side giving way."""
        neither = ~(offender.subject | self._target)
        partings = [
            min(moves.relabel(each.near, neither), moves.relabel(each.far, neither))
            for each in self._crowd(offender)
        ]
        if on_edge := [each for each in offender.regions if self._reaches_edge[each]]:
            partings.append(moves.relabel(on_edge, neither))
        surplus = sorted(partings, reverse=True)[self._related.most - 1 :]
        hints = [hint for each in surplus for hint in each.hints]
        return Move(sum(each.price for each in surplus), hints) if hints else NO_MOVE

    def _crowd(self, offender: Offender) -> list[_Linked]:
        targets = self._all_relatives(offender.labels).targets
        links = self.once(offender.labels, "links", self._links).get(self.number(offender))
        if links is None:
            return []
        crowd = []
        for own in grouped(links, targets.of_region[links[:, 1]]):
            near, far = (list(dict.fromkeys(side)) for side in own.T.tolist())
            whole = targets.regions_in(targets.of_region[far[:1]])
            crowd.append(_Linked(whole.tolist(), near, far))
        return crowd

    def _links(self, labels: Ints) -> dict[int, Ints]:
        """By object, the related pairs that lead from it to a target."""
        of_region, targets = self.objects(labels).of_region, self._all_relatives(labels).targets
        pairs = self.context.adjacent(self._related.relation).pairs
        links = pairs[(of_region[pairs[:, 0]] >= 0) & (targets.of_region[pairs[:, 1]] >= 0)]
        return {int(of_region[own[0, 0]]): own for own in grouped(links, of_region[links[:, 0]])}


class Shunning(Relating):
    """`never`, by a relation of regions, where the subject and the target share no label."""

    def reasons(self, offender: Offender) -> Iterator[Reason]:
        targets = self.membership(self._related.target, offender.labels)
        for region in self._culprits(offender):
            if self._reaches_edge[region]:
                yield Reason([region], [()])
            else:
                met = self._met([region], offender)
                some = met[:: len(met) // _MOST_PARTNERS + 1]
                yield Reason([region], [targets.flips([each]) for each in some])

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        """Either side may give way, unless one is the edge."""
        neither, culprits = ~(offender.subject | self._target), self._culprits(offender)
        retreat = moves.relabel(culprits, neither)
        if self._reaches_edge[culprits].any():
            return retreat
        return min(retreat, moves.relabel(self._met(culprits, offender), neither))

    def _culprits(self, offender: Offender) -> list[int]:
        """Its regions that are related to a target."""

        def reaching(labels: Ints) -> Bools:
            of_region = self.objects(labels).of_region
            targets = self.membership(self._related.target, labels).is_member
            index = self.context.index(self._related.relation)
            return (index.witnesses(of_region >= 0, targets, of_region) >= 0) | self._reaches_edge

        reaches = self.once(offender.labels, "reaching", reaching)
        return [region for region in offender.regions if reaches[region]]

    def _met(self, regions: list[int], offender: Offender) -> list[int]:
        is_target = self.membership(self._related.target, offender.labels).is_member
        return [each for each in self._partners(regions) if is_target[each]]


def relating(context: RuleContext, rule: Rule, bound: ObjectBound, related: Related) -> Relating:
    """The class with the strongest cuts that hold for a bound."""
    is_disjoint = not any(subject.overlaps(related.target) for subject in bound.subjects)
    is_plainly_adjacent = not (related.relation.is_distant or filters_of(related.target))
    if related.relation.kind != "centred":
        if bound.is_always and (is_disjoint or is_plainly_adjacent):
            return Supported(context, rule, bound, related)
        if bound.is_never and is_disjoint:
            return Shunning(context, rule, bound, related)
        if not bound.threshold.at_least and is_disjoint and not related.relation.is_distant:
            return Crowded(context, rule, bound, related)
    return Relating(context, rule, bound, related)
