"""Why an object fails a bound on a measure, as literals of which one must come true."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import assert_never

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.grounding.lazy_rule import any_of, bits_of
from csp_iu.grounding.moves import LARGEST_MOVED, NO_MOVE, Hint, Move, Moves
from csp_iu.grounding.offenders import Offender, PerObjectRule, Reason
from csp_iu.judge import Objects, RuleContext
from csp_iu.language import LabelSet, ObjectBound, Rule
from csp_iu.network import OFF, ON, Auxiliary, Cut

_MANY_REGIONS = 8
_MOST_COUNTED = 150
# Each object that swells has the whole scene judged many times, so that is for a few objects.
_MOST_SWELLED = 8


class Bounded(PerObjectRule):
    """A bound on any measure: the object must change, or what else the measure reads must."""

    def __init__(self, context: RuleContext, rule: Rule, bound: ObjectBound) -> None:
        super().__init__(context, rule, bound.subjects)
        self._bound = bound

    def objects(self, labels: Ints) -> Objects:
        subjects = self._bound.subjects
        return self.once(labels, "objects", lambda own: Objects(self.context, own, subjects))

    def number(self, offender: Offender) -> int:
        """Its number among the `objects` of its labelling."""
        return int(self.objects(offender.labels).of_region[offender.regions[0]])

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        match self._bound.measure.reads:
            case "object":
                return [self.for_this_shape(offender)]
            case "neighbours":
                read = self.search.surroundings(offender.regions)
            case "scene":
                read = list(range(len(offender.labels)))
            case _:
                assert_never(self._bound.measure.reads)
        named = dict.fromkeys(self._bound.label_sets)
        flips = chain.from_iterable(self.flips(each, offender.labels, read) for each in named)
        return [self.among_these_neighbours(offender, tuple(flips))]

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        is_one_of_many = len(self.objects(offender.labels)) > _MOST_SWELLED
        if is_one_of_many or self._bound.measure.reads == "scene":
            return NO_MOVE

        def is_lawful(labels: Ints) -> bool:
            return offender.regions[0] not in self.offences(labels).regions

        return moves.swell(offender.regions, offender.subject, is_lawful, most)


class Sized(Bounded):
    def __init__(self, context: RuleContext, rule: Rule, bound: ObjectBound) -> None:
        super().__init__(context, rule, bound)
        self._sizes, self._limit, *_ = context.area_limit(bound.threshold)
        self._area: list[int] = self._sizes.tolist()

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        if self._bound.threshold.at_least:
            return [self._must_grow(offender)]
        if self._bound.inner:
            return [self.for_this_shape(offender)]
        patches = self._large_patches(offender.regions)
        return (Reason(patch[:1], [any_of(patch[1:], ~offender.subject)]) for patch in patches)

    def extra_cuts(self, offender: Offender) -> Iterator[Cut]:
        """Count the area around an object that has begun to grow, if it needs many more regions.

        Clauses alone would have to rule out every shape that it could take on the way.
        """
        regions, subject, _, label_costs = offender
        if label_costs is None or self._bound.inner or not self._bound.threshold.at_least:
            return
        native = [region for region in regions if label_costs[region] == 0]
        taken = [self._area[region] for region in regions if label_costs[region] > 0]
        if not native or not taken or self._limit < _MANY_REGIONS * max(taken):
            return
        leaves, near = Auxiliary((self, "leaves", subject, *native)), list(native)
        layers = list(self.search.layers(native, label_costs))
        for depth, layer in enumerate(layers, 1):
            yield Cut(((leaves, OFF), *any_of(layer, subject)))
            if depth == len(layers) or len(near) > _MOST_COUNTED or 0 in label_costs[layer]:
                break
            near += layer
        gone, links = self.all_gone(native, subject)
        yield from links
        areas = [min(self._area[region], self._limit) for region in near]
        literals = (gone, (leaves, ON), *any_of(near, subject))
        yield Cut(literals, (self._limit, self._limit, *areas), self._limit)

    def _must_grow(self, offender: Offender) -> Reason:
        """The object must cross every layer around it, up to the first that could be enough."""
        crossed: list[list[int]] = []
        enough = self._enough(offender)
        for layer in self.search.layers(offender.regions, offender.label_costs):
            if not layer:  # All that it could ever reach is not enough.
                others = () if self._bound.is_filtered else chain(*crossed)
                return Reason([*offender.regions, *others], [()])
            crossed.append(layer)
            if any(map(enough, layer)):
                break
        return Reason(offender.regions, [any_of(layer, offender.subject) for layer in crossed])

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        return moves.grow(offender.regions, offender.subject, self._enough(offender), most)

    def _enough(self, offender: Offender) -> Callable[[int], bool]:
        """A test, for regions added one by one, of whether the object is now large enough."""
        area = sum(self._area[region] for region in offender.regions)

        def is_large_with(region: int) -> bool:
            nonlocal area
            area += self._area[region]
            return area >= self._limit or (self._bound.inner and self.context.exposed[region])

        return is_large_with

    def _large_patches(self, regions: list[int]) -> Iterator[list[int]]:
        """Connected parts of an object that are just too large, and together cover it."""
        members, covered = set(regions), set[int]()
        for start in regions:
            if start in covered:
                continue
            patch, area = [], 0
            for region, _ in self.search.walk(start, members):
                patch.append(region)
                area += self._area[region]
                if area > self._limit:
                    covered.update(patch)
                    yield patch
                    break

    def mend(self, labels: Ints, costs: Floats) -> Iterable[Hint]:
        if self._bound.threshold.at_least:
            return super().mend(labels, costs)
        return self._shrink(labels, costs) if self.hard else []

    def _shrink(self, labels: Ints, costs: Floats) -> Iterator[Hint]:
        moves = Moves(self.search, labels, costs, set())
        for regions, subject, _, _ in self.offenders(labels):
            best = moves.shave(regions, subject, self._sizes, self._limit)
            if len(regions) <= LARGEST_MOVED:
                best = min(best, moves.split(regions, subject, self._sizes, self._limit))
            yield from best.hints


class ReachesEdge(Bounded):
    def __init__(
        self, context: RuleContext, rule: Rule, bound: ObjectBound, side: str | None
    ) -> None:
        super().__init__(context, rule, bound)
        self._on_edge = set(np.flatnonzero(context.graph.edge_length(side)).tolist())

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        separators = self.search.separators(offender.regions, self._on_edge, offender.label_costs)
        return [Reason(offender.regions, [any_of(each, offender.subject) for each in separators])]

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        return moves.connect(offender.regions, offender.subject, self._on_edge, most)


class AvoidsEdge(Bounded):
    def __init__(
        self, context: RuleContext, rule: Rule, bound: ObjectBound, side: str | None
    ) -> None:
        super().__init__(context, rule, bound)
        self._lengths = context.graph.edge_length(side)

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        return [Reason([region for region in offender.regions if self._lengths[region]], [()])]

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        (reason,) = self.reasons(offender)
        return moves.relabel(list(reason.seeds), ~offender.subject)


class Bordering(Bounded):
    def __init__(
        self, context: RuleContext, rule: Rule, bound: ObjectBound, target: LabelSet
    ) -> None:
        super().__init__(context, rule, bound)
        self._target = bits_of(target)
        # An object that meets others only at corners has no share, which passes any upper bound.
        is_plain = context.touching[1].all() and not bound.is_filtered
        self._needs_help = bound.threshold.at_least or is_plain

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        _, subject, labels, _ = offender
        rim, helpful = self.neighbours_of(offender), self._helpful(subject)
        unhelpful = [each for each in rim if not helpful >> int(labels[each]) & 1]
        if self._needs_help and len(unhelpful) == len(rim):
            return self.must_meet(offender, helpful, or_edge=self._bound.inner)
        return [self.among_these_neighbours(offender, any_of(unhelpful, helpful))]

    def rescue(self, moves: Moves, offender: Offender, most: float) -> Move:
        share = self._bound.threshold.quantity.value / 100
        share = share if self._bound.threshold.at_least else 1 - share
        return moves.line_border(offender.regions, self._helpful(offender.subject), share)

    def _helpful(self, subject: int) -> int:
        return (self._target if self._bound.threshold.at_least else ~self._target) & ~subject
