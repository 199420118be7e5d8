"""What the lazy constraints of rules have in common."""

import heapq
import math
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import Generic, TypeVar

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.graphs import breadth_first
from csp_iu.judge import Offences, RuleContext, offences_against
from csp_iu.language import LabelSet, Rule
from csp_iu.network import OFF, ON, Auxiliary, Cut, LazyConstraint, Literal, label_bits

_Rule = TypeVar("_Rule", bound=Rule)
Hint = tuple[int, int]

_MOST_LAYERS = 16
_WIDEST_LAYER = 400
_MOST_EXPLORED = 3000
_MOST_MOATS, _MOATS_A_REGION = 48, 3
# Added to every toll, as a share of their mean, for the borders that a path also pays for.
_LEAST_TOLL = 0.2


def bits_of(labels: LabelSet) -> int:
    return label_bits(labels.indices)


def any_of(regions: Iterable[int], bits: int) -> tuple[Literal, ...]:
    """Literals that say that one of some regions takes one of some labels."""
    return tuple((region, bits) for region in regions)


def regret(costs: Floats, labels: Ints, regions: Ints, bits: int) -> Floats:
    """What it adds to each region's own cost to take the cheapest of some labels."""
    allowed = np.array([bits >> label & 1 for label in range(costs.shape[1])], np.bool_)
    cheapest: Floats = costs[regions].min(axis=1, where=allowed, initial=np.inf)
    current = costs[regions, labels[regions]]
    return cheapest - np.where(current < np.inf, current, 0.0)


class LazyRule(LazyConstraint, Generic[_Rule]):
    """A rule that the judge prices, and whose cuts follow from where it is broken."""

    def __init__(self, context: RuleContext, rule: _Rule) -> None:
        self.context = context
        self.rule = rule
        self.hard = rule.is_hard
        self.weight = rule.weight or 0.0
        self._around: dict[int, list[int]] = {}

    def scope(self) -> Ints:
        return np.arange(len(self.context.graph))

    def offences(self, labels: Ints) -> Offences:
        return offences_against(self.context, self.rule, labels)

    def cost(self, labels: Ints) -> float:
        offences = self.offences(labels)
        if self.hard:
            return math.inf if len(offences) else 0.0
        return self.weight * float(offences.sizes.sum())

    def around(self, region: int) -> list[int]:
        if region not in self._around:
            starts, regions, _ = self.context.neighbours
            self._around[region] = regions[starts[region] : starts[region + 1]].tolist()
        return self._around[region]

    def walk(self, start: int, members: Container[int]) -> Iterator[tuple[int, int]]:
        """Breadth-first search within an object: each region, and the one it was reached from."""
        return breadth_first(
            start, lambda region: [each for each in self.around(region) if each in members]
        )

    def layers(self, regions: Iterable[int], tolls: Floats | None = None) -> Iterator[list[int]]:
        """The regions that could join a set at one step, at two, and so on. Each seals it in."""
        layer, seen = list(regions), set(regions)
        for _ in range(_MOST_LAYERS):
            layer = sorted({each for region in layer for each in self.around(region)} - seen)
            seen.update(layer)
            if tolls is not None:
                layer = [region for region in layer if tolls[region] < np.inf]
            yield layer
            if not layer or len(layer) > _WIDEST_LAYER:
                return

    def rim(self, regions: Iterable[int], tolls: Floats | None = None) -> list[int]:
        return next(self.layers(regions, tolls))

    def tolls(self, subject: LabelSet, costs: Floats | None) -> Floats | None:
        """What it costs each region to take the subject's labels rather than its cheapest."""
        if costs is None:
            return None
        tolls: Floats = costs[:, list(subject.indices)].min(axis=1) - costs.min(axis=1)
        return tolls

    def moats(
        self, regions: Sequence[int], tolls: Floats | None, goals: Container[int], *, enter: bool
    ) -> list[list[int]]:
        """Sets of regions, of each of which every path from these regions to a goal takes one.

        They lie at even steps of toll, as in Wong's dual ascent for Steiner trees, so that
        together they charge about what the cheapest path costs. One empty set means no path.
        A path must `enter` a goal, or else only come up against one.
        """
        prices = [1.0] * len(self.context.graph) if tolls is None else tolls.tolist()
        finite = [price for price in prices if price < math.inf]
        least = _LEAST_TOLL * sum(finite) / len(finite) or 1.0
        spans: dict[int, tuple[float, float]] = {}
        frontier, seen = [(0.0, region) for region in regions], set(regions)
        while frontier and len(spans) < _MOST_EXPLORED:
            distance, region = heapq.heappop(frontier)
            fresh = [each for each in self.around(region) if each not in seen]
            if region in goals or (not enter and any(each in goals for each in fresh)):
                break
            for other in fresh:
                seen.add(other)
                if prices[other] < math.inf:
                    spans[other] = distance, distance + prices[other] + least
                    heapq.heappush(frontier, (spans[other][1], other))
        else:
            if not frontier:
                return [[]]
        if not distance:
            return [self.rim(regions, tolls)]
        members, (entered, left) = np.array(list(spans)), np.array(list(spans.values())).T
        steps = int(np.clip(_MOATS_A_REGION * distance / np.median(left - entered), 1, _MOST_MOATS))
        levels = np.arange(steps) * distance / steps
        moats = (tuple(members[(entered <= level) & (level < left)].tolist()) for level in levels)
        return [list(moat) for moat in dict.fromkeys(moats)]

    def survival(self, regions: Sequence[int], subject: int) -> tuple[Literal, list[Cut]]:
        """A literal that is true only when no region here has the subject's labels, unpenalised."""
        survives = Auxiliary((self, "survives", subject, *regions))
        cuts = [
            Cut(((region, ~subject), *self.or_penalised(region, subject), (survives, ON)))
            for region in regions
        ]
        return (survives, OFF), cuts

    def penalty(self, region: int, subject: int) -> Auxiliary:
        """On where a region belongs to an offending object of a soft rule's subject."""
        return Auxiliary(
            (self, subject, region), self.weight * int(self.context.graph.area[region])
        )

    def or_penalised(self, region: int, subject: int) -> tuple[Literal, ...]:
        return () if self.hard else ((self.penalty(region, subject), ON),)

    def penalties_spread(self, regions: Collection[int], subject: int) -> Iterator[Cut]:
        """A penalty on one region of an object is a penalty on all."""
        members = set(regions)
        for region in regions:
            penalised = (self.penalty(region, subject), OFF)
            for other in members.intersection(self.around(region)):
                yield Cut((penalised, (other, ~subject), (self.penalty(other, subject), ON)))
