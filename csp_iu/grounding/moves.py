"""Primal heuristics: greedy moves that make an offending object lawful.

A move is priced by *regret*: what each region's cost rises by while the others stay as they are.
The rule picks the cheapest, and the solver fixes its hints and solves again for an incumbent. No
proof rests on a move, so it may be rough or even fail.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.grounding.region_search import BestFirst, RegionSearch

Hint = tuple[int, int]  # a region, and the labels that it should take, as bits

# In regions. Every offender is priced in every round, so a move gives up rather than search far.
_MOST_TRIED, _MOST_GROWTH, _MOST_EXPLORED = 200, 500, 5000
# An object that swells is tested again once it has grown by this share of its growth so far.
_TEST_SPACING = 0.3
# A move cannot be interrupted, and one that walks over this many regions takes half a second.
LARGEST_MOVED = 50_000


class Move(NamedTuple):
    price: float
    hints: list[Hint]


NO_MOVE = Move(math.inf, [])


def regret(costs: Floats, labels: Ints, regions: Ints, bits: int) -> Floats:
    """What it adds to each region's own cost to take the cheapest of some labels."""
    allowed = np.array([bits >> label & 1 for label in range(costs.shape[1])], np.bool_)
    cheapest: Floats = costs[regions].min(axis=1, where=allowed, initial=np.inf)
    current = costs[regions, labels[regions]]
    return cheapest - np.where(current < np.inf, current, 0.0)


class Moves:
    """The moves open in one labelling. Each takes an object's regions, and label sets as bits."""

    def __init__(
        self, search: RegionSearch, labels: Ints, costs: Floats, offending: set[int]
    ) -> None:
        self._search, self._labels, self._costs = search, labels, costs
        self._offending = offending  # These may change too, so no move relies on them.
        self._regrets: dict[int, Floats] = {}

    def relabel(self, regions: list[int], bits: int) -> Move:
        """Give every region one of some labels."""
        return Move(self._regret(bits)[regions].sum(), [(region, bits) for region in regions])

    def merge(self, regions: list[int]) -> Move:
        """Take the cheapest label of a lawful neighbour and, in a tie, the longest border."""
        borders = defaultdict[int, float](float)
        for region in regions:
            for other, length in self._search.borders(region):
                if other not in self._offending:
                    borders[1 << int(self._labels[other])] += length
        ranked = [(self._regret(bits)[regions].sum(), -borders[bits], bits) for bits in borders]
        return self.relabel(regions, min(ranked)[-1]) if ranked else NO_MOVE

    def support(
        self, regions: list[int], subject: int, partners_of: Callable[[Ints], Ints], target: int
    ) -> Move:
        """Give the target's labels to the cheapest region that the object is related to."""
        regrets, best = self._regret(target), NO_MOVE
        for region in regions[:: len(regions) // _MOST_TRIED + 1]:
            partners = partners_of(np.array([region]))
            if len(partners) and regrets[partners].min() < best.price:
                partner = int(partners[regrets[partners].argmin()])
                best = Move(regrets[partner], [(partner, target), (region, subject)])
        return best

    def enclose(self, regions: list[int], subject: int, target: int) -> Move:
        """Give the target's labels to an inner region, and the subject's to the ring around it."""
        search, members, best = self._search, set(regions), NO_MOVE
        as_hole, as_ring = self._regret(target), self._regret(subject)
        for hole in regions + search.rim(regions):
            if (ring := search.neighbours(hole)) and not search.context.exposed[hole]:
                price = as_hole[hole] + sum(as_ring[each] for each in ring if each not in members)
                if price < best.price:
                    best = Move(price, [(hole, target), *((each, subject) for each in ring)])
        return best

    def line_border(self, regions: list[int], wanted: int, share: float) -> Move:
        """Relabel regions in or beside an object until that share of its border is with `wanted`.

        This is the greedy rule for a covering knapsack: least regret for each unit gained first.
        """
        members, regrets = set(regions), self._regret(wanted)
        deficit, gains = self._border_gains(regions, wanted, share)
        useful = (region for region, gain in gains.items() if gain > 0)
        taken, blocked = list[int](), set[int]()
        for region in sorted(useful, key=lambda each: regrets[each] / gains[each]):
            if region not in blocked:
                taken.append(region)
                # Two gains that count the same border do not add up. A member's gain counts all
                # of its borders, and an outsider's only those with members.
                beside = self._search.neighbours(region)
                blocked.update(beside if region in members else members.intersection(beside))
                deficit -= gains[region]
                if deficit <= 0:
                    return self.relabel(taken, wanted)
        return NO_MOVE

    def shave(self, regions: list[int], subject: int, sizes: Ints, most: int) -> Move:
        """Give up the cheapest area above `most`.

        The price is that of all of it, to compare with `split`. The hints are for half, since
        that may already split the object.
        """
        members = np.array(regions)
        area, regrets = sizes[members], self._regret(~subject)[members]
        order = np.argsort(regrets / area, kind="stable")
        surplus = np.searchsorted(np.cumsum(area[order]), area.sum() - most) + 1
        half = members[order[: (surplus + 1) // 2]].tolist()
        return Move(regrets[order[:surplus]].sum(), [(region, ~subject) for region in half])

    def split(self, regions: list[int], subject: int, sizes: Ints, most: int) -> Move:
        """Give up the cheapest layers, counted from one end, that leave bands of `most` or less."""
        far_end = self._search.layers_within(regions, regions[0])[-1][0]
        layers, regrets = self._search.layers_within(regions, far_end), self._regret(~subject)
        areas = [sizes[layer].sum() for layer in layers]
        breaks = _cheapest_breaks(areas, [regrets[layer].sum() for layer in layers], most)
        return self.relabel([region for index in breaks for region in layers[index]], ~subject)

    def grow(
        self, regions: list[int], subject: int, enough: Callable[[int], bool], cutoff: float
    ) -> Move:
        """Take the cheapest neighbour until one is `enough`, or is a lawful part of the subject."""
        regrets, total, taken = self._regret(subject), 0.0, list[Hint]()
        growth = BestFirst(self._search, regions, lambda _, each: regrets[each], -math.inf)
        for price, region in growth:
            if total >= cutoff or len(taken) >= _MOST_GROWTH:
                break
            if region not in growth.keys:  # It is one of the object's own.
                continue
            total += price
            taken.append((region, subject))
            joined = subject >> int(self._labels[region]) & 1 and region not in self._offending
            if joined or enough(region):
                return Move(total, taken)
        return NO_MOVE

    def swell(
        self, regions: list[int], subject: int, is_lawful: Callable[[Ints], bool], cutoff: float
    ) -> Move:
        """Grow by the cheapest neighbours, or else all round, until a whole labelling passes.

        This needs nothing but the test, which is dear, and so is made at ever wider intervals.
        """
        regrets, best = self._regret(subject), Move(cutoff, [])
        label = (subject & -subject).bit_length() - 1
        cheapest = BestFirst(self._search, regions, lambda _, each: regrets[each], -math.inf)
        nearest = BestFirst(self._search, regions, lambda steps, each: steps + 1)
        for growth in (cheapest, nearest):
            taken, total, next_test = list[int](), 0.0, len(regions) + 1.0
            for _, region in growth:
                taken.append(region)
                total += regrets[region]
                if total >= best.price or len(taken) >= len(regions) + _MOST_GROWTH:
                    break
                if len(taken) >= next_test:
                    next_test = len(taken) + _TEST_SPACING * (len(taken) - len(regions))
                    trial = self._labels.copy()
                    trial[taken] = label
                    if is_lawful(trial):
                        best = Move(total, [(each, subject) for each in taken])
                        break
        return best if best.hints else NO_MOVE

    def connect(
        self, regions: list[int], subject: int, goals: Container[int], cutoff: float
    ) -> Move:
        """Take the cheapest path to a goal."""
        regrets = self._regret(subject)
        paths = BestFirst(self._search, regions, lambda total, each: total + max(regrets[each], 0))
        for total, region in paths:
            if total >= cutoff or len(paths.parents) >= _MOST_EXPLORED:
                break
            if region in goals:
                return Move(total, [(each, subject) for each in paths.path_from(region)])
        return NO_MOVE

    def _regret(self, bits: int) -> Floats:
        if bits not in self._regrets:
            everywhere = np.arange(len(self._labels))
            self._regrets[bits] = regret(self._costs, self._labels, everywhere, bits)
        return self._regrets[bits]

    def _border_gains(
        self, regions: list[int], wanted: int, share: float
    ) -> tuple[float, dict[int, float]]:
        """The deficit, share × border − wanted border, and what relabelling a region takes off it.

        A neighbour's border becomes wanted. A member trades its outer borders for wanted ones.
        """
        members, gains, deficit = set(regions), defaultdict[int, float](float), 0.0
        for region in regions:
            for other, length in self._search.borders(region):
                if other in members:
                    gains[region] += (1 - share) * length
                else:
                    is_wanted = wanted >> int(self._labels[other]) & 1
                    gains[region] += (share - is_wanted) * length
                    gains[other] += (1 - is_wanted) * length
                    deficit += (share - is_wanted) * length
        return deficit, gains


def _cheapest_breaks(areas: list[int], prices: list[float], most: int) -> list[int]:
    """Which items to drop so that no run of the rest exceeds `most`, by dynamic programming."""
    area_before = np.cumsum([0, *areas])
    # `totals[i]` is the least price for a run to start at item i, so with item i - 1 dropped, and
    # the run before then starts at `previous[i]`. A free item past the end closes the last run.
    totals, previous = np.zeros(len(areas) + 2), [0]
    for stop, price in enumerate([*prices, 0.0]):
        earliest = int(np.searchsorted(area_before, area_before[stop] - most))
        previous.append(earliest + int(totals[earliest : stop + 1].argmin()))
        totals[stop + 1] = totals[previous[-1]] + price
    breaks, start = [], previous[-1]
    while start:
        breaks.append(start - 1)
        start = previous[start]
    return breaks
