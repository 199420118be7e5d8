"""Rules that each object obeys or breaks on its own: from reasons to cuts, and mending."""

from abc import abstractmethod
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.grounding.lazy_rule import LazyRule, any_of, bits_of, label_costs_of
from csp_iu.grounding.membership import Membership, merged
from csp_iu.grounding.moves import LARGEST_MOVED, NO_MOVE, Hint, Move, Moves
from csp_iu.judge import Offences, RuleContext
from csp_iu.language import LabelSet, Rule
from csp_iu.network import NO_HINT, Auxiliary, Cut, Literal

# Past this many literals in all, seeds share one auxiliary instead of each repeating every escape.
_MOST_REPEATED = 200
# A ring's clause holds all the regions within it, so far ones cost more than they prune.
_MOST_RINGS = 2

_Result = TypeVar("_Result")


class Offender(NamedTuple):
    """An object that breaks a rule."""

    regions: list[int]
    subject: int  # the labels that it is an object of, as bits
    labels: Ints  # of the whole scene
    label_costs: Floats | None  # what it costs each region to join it, if known


class Reason(NamedTuple):
    """A seed with the subject's labels offends, unless each escape has a true literal."""

    seeds: Sequence[int]
    escapes: Sequence[tuple[Literal, ...]]


class _Labelling(NamedTuple):
    """What has been worked out for one labelling, by name."""

    labels: Ints
    results: dict[Hashable, Any]


class PerObjectRule(LazyRule):
    """A subclass says why an object offends and, if it can, how to rescue it."""

    def __init__(self, context: RuleContext, rule: Rule, subjects: Iterable[LabelSet]) -> None:
        super().__init__(context, rule)
        self._subjects = {bits_of(each): each for each in subjects}
        self._subject_of = {
            label: bits for bits, each in self._subjects.items() for label in each.indices
        }
        self._last = _Labelling(np.zeros(0, np.int64), {})

    @abstractmethod
    def reasons(self, offender: Offender) -> Iterable[Reason]:
        """Why an object offends. The more labellings a reason covers, the fewer cuts it takes."""

    def offenders(self, labels: Ints, costs: Floats | None = None) -> Iterator[Offender]:
        return self._offenders_in(self.offences(labels), labels, costs)

    def _offenders_in(
        self, offences: Offences, labels: Ints, costs: Floats | None = None
    ) -> Iterator[Offender]:
        label_costs: dict[int, Floats | None] = {}
        for regions in offences.places():
            subject = self._subject_of[int(labels[regions[0]])]
            if subject not in label_costs:
                label_costs[subject] = label_costs_of(self._subjects[subject], costs)
            yield Offender(regions.tolist(), subject, labels, label_costs[subject])

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        memberships = {
            bits: Membership(self.search, each, labels) for bits, each in self._subjects.items()
        }
        for offender in self.offenders(labels, costs):
            if not self.hard:
                if self.is_penalised(offender.regions, offender.subject, auxiliaries_on):
                    continue
                yield from self.penalties_spread(offender.regions, offender.subject)
            widened = memberships[offender.subject].widened
            for reason in self.reasons(offender):
                yield from widened(self._clauses(reason, offender.subject))
            yield from widened(self.extra_cuts(offender))

    def extra_cuts(self, offender: Offender) -> Iterable[Cut]:
        """Cuts that the reasons imply, but only after many rounds."""
        return ()

    def _clauses(self, reason: Reason, subject: int) -> Iterator[Cut]:
        seeds, escapes = reason
        if (len(seeds) - 1) * sum(map(len, escapes)) > _MOST_REPEATED:
            gone, links = self.all_gone(seeds, subject)
            yield from links
            yield from (Cut((gone, *escape)) for escape in escapes)
            return
        for seed in seeds:
            gone_or_penalised = ((seed, ~subject), *self.or_penalised(seed, subject))
            yield from (Cut(gone_or_penalised + escape) for escape in escapes)

    def for_this_shape(self, offender: Offender, escape: tuple[Literal, ...] = ()) -> Reason:
        """A reason that holds only while the object neither shrinks nor grows."""
        regions, subject, _, label_costs = offender
        grows = any_of(self.search.rim(regions, label_costs), subject)
        return Reason(regions[:1], [merged(any_of(regions[1:], ~subject) + grows + escape)])

    def among_these_neighbours(
        self, offender: Offender, escape: tuple[Literal, ...] = ()
    ) -> Reason:
        """`for_this_shape`, while it also has the same regions for neighbours.

        A region over an outline is a neighbour only as long as it lacks the subject's labels.
        """
        regions, subject, labels, _ = offender
        turns = (
            (each, ~subject if subject >> int(labels[each]) & 1 else subject)
            for each in self.search.across(regions)
        )
        return self.for_this_shape(offender, (*turns, *escape))

    def neighbours_of(self, offender: Offender) -> list[int]:
        regions, subject, labels, _ = offender
        around = self.search.surroundings(regions)
        return [each for each in around if not subject >> int(labels[each]) & 1]

    def flips(self, chosen: LabelSet, labels: Ints, regions: Iterable[int]) -> tuple[Literal, ...]:
        """Literals that say that one of some regions comes into a label set, or leaves it."""
        return self.membership(chosen, labels).flips(regions)

    def membership(self, chosen: LabelSet, labels: Ints) -> Membership:
        return self.once(labels, chosen, lambda own: Membership(self.search, chosen, own))

    def once(self, labels: Ints, key: Hashable, work: Callable[[Ints], _Result]) -> _Result:
        """The result of some work on a labelling, which all its offenders share."""
        if not np.array_equal(labels, self._last.labels):
            self._last = _Labelling(labels.copy(), {})
        own, results = self._last
        if key not in results:
            results[key] = work(own)
        result: _Result = results[key]
        return result

    def must_meet(
        self, offender: Offender, wanted: int, *, or_edge: bool = False
    ) -> Iterator[Reason]:
        """The object needs a neighbour with a `wanted` label, even if it grows by a ring or so."""
        regions, subject, _, _ = offender
        within = list(regions)
        for ring in islice(self.search.layers(regions), _MOST_RINGS):
            if not ring and within != regions:  # It could fill its island, and have no neighbour.
                return
            arrives = any_of(within + self.search.across(within), wanted)
            # With only an outline round it, it could come to have no neighbour at all.
            leaves = () if ring else any_of(self.neighbours_of(offender), subject)
            yield Reason(regions, [merged(any_of(ring, subject | wanted) + arrives + leaves)])
            if or_edge and self.context.exposed[ring].any():
                return
            within += ring

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        """A way to make the object lawful and keep it. One dearer than `most` is of no use."""
        return NO_MOVE

    def mend(self, labels: Ints, costs: Floats) -> Iterable[Hint]:
        offences = self.offences(labels)
        moves = Moves(self.search, labels, costs, set(offences.regions.tolist()))
        hinted: set[int] = set()
        last_resorts: list[Move] = []
        for offender in self._offenders_in(offences, labels):
            regions, subject, _, _ = offender
            if not hinted.isdisjoint(regions):
                continue
            best = self._cheapest_move(moves, offender)
            penalty = np.inf if self.hard else self.weight * self.context.graph.area[regions].sum()
            if best.price < penalty:
                for region, bits in best.hints:
                    if region not in hinted:
                        hinted.add(region)
                        yield region, bits
                continue
            if (abandoned := moves.relabel(regions, ~subject)).price < penalty:
                last_resorts.append(abandoned)
            yield NO_HINT
        if not hinted:  # Neighbours that are mended first may yet take in the others.
            yield from (hint for move in last_resorts[::2] for hint in move.hints)

    def _cheapest_move(self, moves: Moves, offender: Offender) -> Move:
        if len(offender.regions) > LARGEST_MOVED:
            return NO_MOVE
        merged = moves.merge(offender.regions)
        return min(merged, self.rescue(moves, offender, merged.price))
