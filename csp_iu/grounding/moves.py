"""Greedy moves that make an offending object lawful: give it away, grow it, or alter it."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Container
from typing import Any, NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.grounding.lazy_rule import Hint, LazyRule, regret
from csp_iu.judge.relation_index import RelationIndex

_MOST_TRIED = 200
_MOST_GROWTH = 500
_MOST_EXPLORED = 5000


class Move(NamedTuple):
    price: float
    hints: list[Hint]


NO_MOVE = Move(math.inf, [])


class Moves:
    """The moves open in one labelling. Offenders are `leaving`, so they inherit nothing."""

    def __init__(self, rule: LazyRule[Any], labels: Ints, costs: Floats, leaving: set[int]) -> None:
        self._rule, self._labels, self._costs, self._leaving = rule, labels, costs, leaving
        self._prices: dict[int, Floats] = {}

    def prices(self, bits: int) -> Floats:
        """What it costs each region to take one of some labels."""
        if bits not in self._prices:
            everywhere = np.arange(len(self._labels))
            self._prices[bits] = regret(self._costs, self._labels, everywhere, bits)
        return self._prices[bits]

    def inherit(self, regions: list[int]) -> Move:
        """To the cheapest label of a lawful neighbour and, in a tie, the longest border."""
        starts, _, lengths = self._rule.context.neighbours
        borders = Counter[int]()
        for region in regions:
            for position, other in enumerate(self._rule.around(region), starts[region]):
                if other not in self._leaving:
                    borders[1 << int(self._labels[other])] += lengths[position]
        if not borders:
            return NO_MOVE
        price, _, heir = min(
            (self.prices(each)[regions].sum(), -borders[each], each) for each in borders
        )
        return Move(price, [(region, heir) for region in regions])

    def turn(self, regions: list[int], bits: int) -> Move:
        """To any of some labels."""
        return Move(self.prices(bits)[regions].sum(), [(region, bits) for region in regions])

    def abandon(self, regions: list[int], subject: int) -> Move:
        """To any other label."""
        return self.turn(regions, ~subject)

    def support(self, regions: list[int], subject: int, index: RelationIndex, target: int) -> Move:
        """Give the target's labels to the cheapest region that the object stands in a link to."""
        prices, best = self.prices(target), NO_MOVE
        for region in regions[:: len(regions) // _MOST_TRIED + 1]:
            partners = index.partners(np.array([region]))
            if len(partners) and prices[partners].min() < best.price:
                partner = int(partners[prices[partners].argmin()])
                best = Move(prices[partner], [(partner, target), (region, subject)])
        return best

    def plant(self, regions: list[int], subject: int, target: int) -> Move:
        """Give the target's labels to an inner region, and the subject's to all around that."""
        rule, members, best = self._rule, set(regions), NO_MOVE
        seeds, rings = self.prices(target), self.prices(subject)
        for region in regions + rule.rim(regions):
            if (ring := rule.around(region)) and not rule.context.exposed[region]:
                price = seeds[region] + sum(rings[each] for each in ring if each not in members)
                if price < best.price:
                    best = Move(price, [(region, target), *((each, subject) for each in ring)])
        return best

    def line(self, regions: list[int], wanted: int, share: float) -> Move:
        """Turn regions in or beside an object, until that share of its border is with `wanted`."""
        starts, others, lengths = self._rule.context.neighbours
        members, gains, lacking = set(regions), defaultdict[int, float](float), 0.0
        for region in regions:
            for position in range(starts[region], starts[region + 1]):
                other, length = int(others[position]), int(lengths[position])
                if other in members:
                    gains[region] += (1 - share) * length
                    continue
                helps = wanted >> int(self._labels[other]) & 1
                gains[region] += (share - helps) * length
                gains[other] += (1 - helps) * length
                lacking += (share - helps) * length
        prices, taken, beside = self.prices(wanted), list[int](), set[int]()
        useful = (region for region, gain in gains.items() if gain > 0)
        for region in sorted(useful, key=lambda each: prices[each] / gains[each]):
            if region not in beside:  # The gains of neighbours do not add up.
                taken.append(region)
                beside.update(
                    each for each in self._rule.around(region) if {each, region} & members
                )
                if (lacking := lacking - gains[region]) <= 0:
                    return self.turn(taken, wanted)
        return NO_MOVE

    def shave(self, regions: list[int], subject: int, sizes: Ints, most: int) -> Move:
        """Give up the cheapest area above `most`: half at a time, as that may split the object."""
        members = np.array(regions)
        area, prices = sizes[members], self.prices(~subject)[members]
        order = np.argsort(prices / area, kind="stable")
        surplus = np.searchsorted(np.cumsum(area[order]), area.sum() - most) + 1
        half = self.abandon(members[order[: (surplus + 1) // 2]].tolist(), subject)
        return Move(prices[order[:surplus]].sum(), half.hints)

    def split(self, regions: list[int], subject: int, sizes: Ints, most: int) -> Move:
        """Give up the cheapest layers, counted from one end, that leave bands of `most` or less."""
        layers = self._layers_within(regions, self._layers_within(regions, regions[0])[-1][0])
        prices = self.prices(~subject)
        before = np.cumsum([0, *(sizes[layer].sum() for layer in layers)])
        # A band may start at layer i for `totals[i]`, when the one before it starts at `starts[i]`.
        totals, starts = np.zeros(len(layers) + 2), [0]
        for stop, layer in enumerate([*layers, []]):
            earliest = int(np.searchsorted(before, before[stop] - most))
            starts.append(earliest + int(totals[earliest : stop + 1].argmin()))
            totals[stop + 1] = totals[starts[-1]] + prices[layer].sum()
        taken, start = list[int](), starts[-1]
        while start:
            taken += layers[start - 1]
            start = starts[start]
        return self.abandon(taken, subject)

    def _layers_within(self, regions: list[int], start: int) -> list[list[int]]:
        left, layers = set(regions) - {start}, [[start]]
        while layer := left & {each for region in layers[-1] for each in self._rule.around(region)}:
            layers.append(sorted(layer))
            left -= layer
        return layers

    def grow(
        self, regions: list[int], subject: int, enough: Callable[[int], bool], most: float
    ) -> Move:
        """Take the cheapest neighbour until one is `enough`, or is a lawful part of the subject."""
        prices, seen = self.prices(subject), set(regions)
        frontier: list[tuple[float, int]] = []
        total, taken, latest = 0.0, list[Hint](), regions
        while total < most and len(taken) < _MOST_GROWTH:
            for other in {each for region in latest for each in self._rule.around(region)} - seen:
                seen.add(other)
                heapq.heappush(frontier, (prices[other], other))
            if not frontier:
                break
            price, region = heapq.heappop(frontier)
            total, latest = total + price, [region]
            taken.append((region, subject))
            joined = subject >> int(self._labels[region]) & 1 and region not in self._leaving
            if joined or enough(region):
                return Move(total, taken)
        return NO_MOVE

    def reach(self, regions: list[int], subject: int, goals: Container[int], most: float) -> Move:
        """Take the cheapest path to a goal."""
        prices = self.prices(subject)
        frontier, came_from = [(0.0, region) for region in regions], dict.fromkeys(regions, -1)
        while frontier and frontier[0][0] < most and len(came_from) < _MOST_EXPLORED:
            total, region = heapq.heappop(frontier)
            if region in goals:
                path = [region]
                while came_from[path[-1]] >= 0:
                    path.append(came_from[path[-1]])
                return Move(total, [(each, subject) for each in path])
            for other in self._rule.around(region):
                if other not in came_from:
                    came_from[other] = region
                    heapq.heappush(frontier, (total + max(prices[other], 0.0), other))
        return NO_MOVE
