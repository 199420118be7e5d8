"""Searches of the region adjacency graph, for cuts and for moves. They know nothing of clauses.

An object can reach a goal only by taking a region of every *vertex separator* between the two.
Breadth-first layers are the plain separators. Those of Wong's dual ascent for Steiner trees also
weigh *label costs*: what each region pays to join the object, or `inf` if it cannot.
"""

import heapq
import math
from collections.abc import Callable, Collection, Container, Iterator

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.graphs import breadth_first
from csp_iu.judge import RuleContext
from csp_iu.scene import Neighbours

# Each layer or separator becomes a clause, and far or wide ones cost more than they prune.
_MOST_LAYERS, _WIDEST_LAYER, _MOST_SEPARATORS, _MOST_EXPLORED = 16, 400, 48, 3000
# Label costs differ, so it takes a few separators to charge a typical region its own.
_SEPARATORS_A_REGION = 3
# Added to every label cost, as a share of their mean, for the borders that a path also pays for.
_BORDER_COST = 0.2
# The neighbours of this share of a scene's regions are found sooner by a pass over all borders.
_LARGE_SHARE, _FEWEST_FOR_A_PASS = 0.005, 200


class RegionSearch:
    """A scene's regions as a graph. Neighbours can join, which regions over an outline cannot."""

    def __init__(self, context: RuleContext) -> None:
        self.context = context
        self._neighbours: dict[int, list[int]] = {}
        self._last_steps: tuple[Floats | None, list[float]] | None = None

    @property
    def _table(self) -> Neighbours:
        return self.context.graph.neighbours(self.context.kb.connectivity)

    def neighbours(self, region: int) -> list[int]:
        if region not in self._neighbours:
            starts, regions, _ = self._table
            self._neighbours[region] = regions[starts[region] : starts[region + 1]].tolist()
        return self._neighbours[region]

    def borders(self, region: int) -> Iterator[tuple[int, float]]:
        """Each neighbour, with the length of the border."""
        starts, _, lengths = self._table
        own = lengths[starts[region] : starts[region + 1]].tolist()
        return zip(self.neighbours(region), own, strict=True)

    def touching(self, region: int) -> list[int]:
        """Its neighbours, and the regions over an outline from it."""
        if not self.context.has_outlines:
            return self.neighbours(region)
        starts, regions, _ = self.context.neighbours
        return list(regions[starts[region] : starts[region + 1]].tolist())

    def across(self, regions: list[int]) -> list[int]:
        """The other regions that touch these only over an outline."""
        if not self.context.has_outlines:
            return []
        touching = {each for region in regions for each in self.touching(region)}
        return sorted(touching - self._around(regions) - set(regions))

    def surroundings(self, regions: list[int]) -> list[int]:
        """All the other regions that touch these."""
        return self.rim(regions) + self.across(regions)

    def walk(self, start: int, members: Container[int]) -> Iterator[tuple[int, int]]:
        """Breadth-first search within an object: each region, and the one it was reached from."""
        return breadth_first(
            start, lambda region: [each for each in self.neighbours(region) if each in members]
        )

    def joining(self, ends: list[int], regions: list[int]) -> list[int]:
        """Some regions of an object, and those on shortest paths from the first to the others."""
        parents, joined = dict(self.walk(ends[0], set(regions))), dict.fromkeys(ends[:1])
        for region in ends[1:]:
            while region not in joined:
                joined[region] = None
                region = parents[region]
        return list(joined)

    def layers_within(self, regions: list[int], start: int) -> list[list[int]]:
        """An object's regions, by their distance from one of them."""
        left, layers = set(regions) - {start}, [[start]]
        while layer := left & self._around(layers[-1]):
            layers.append(sorted(layer))
            left -= layer
        return layers

    def layers(self, regions: list[int], label_costs: Floats | None = None) -> Iterator[list[int]]:
        """The regions that could join an object at one step, at two, and so on."""
        layer, seen = regions, set(regions)
        for _ in range(_MOST_LAYERS):
            layer = sorted(self._around(layer) - seen)
            seen.update(layer)
            if label_costs is not None:
                layer = [region for region in layer if label_costs[region] < np.inf]
            yield layer
            if not layer or len(layer) > _WIDEST_LAYER:
                return

    def rim(self, regions: list[int], label_costs: Floats | None = None) -> list[int]:
        """The first layer."""
        return next(self.layers(regions, label_costs))

    def separators(
        self, regions: list[int], goals: Container[int], label_costs: Floats | None
    ) -> list[list[int]]:
        """Separators between these regions and the goals. One empty set means there is no path.

        They are Dijkstra's frontier at even steps of distance, so that together they charge about
        what the cheapest path costs.
        """
        if len(regions) > _MOST_EXPLORED:
            return [self.rim(regions, label_costs)]
        steps = self._steps(label_costs)
        paths = BestFirst(self, regions, lambda distance, region: distance + steps[region])
        radius = 0.0
        for distance, region in paths:
            if len(paths.keys) >= _MOST_EXPLORED:
                break
            radius = distance
            if region in goals:
                break
        else:
            return [[]]
        return _frontiers(paths, radius) if radius else [self.rim(regions, label_costs)]

    def _steps(self, label_costs: Floats | None) -> list[float]:
        """What a path pays for each region. Offenders come in turn with one array of costs."""
        if self._last_steps is None or self._last_steps[0] is not label_costs:
            costs = np.ones(len(self.context.graph)) if label_costs is None else label_costs
            border = _BORDER_COST * costs[costs < np.inf].mean() or 1.0
            self._last_steps = label_costs, (costs + border).tolist()
        return self._last_steps[1]

    def _around(self, regions: list[int]) -> set[int]:
        """The other regions that are neighbours of these."""
        count = len(self.context.graph)
        if len(regions) < max(_LARGE_SHARE * count, _FEWEST_FOR_A_PASS):
            return {each for region in regions for each in self.neighbours(region)} - set(regions)
        starts, neighbours, _ = self._table
        is_member = np.zeros(count, np.bool_)
        is_member[regions] = True
        beside = neighbours[np.repeat(is_member, np.diff(starts))]
        return set(beside[~is_member[beside]].tolist())


class BestFirst:
    """Yields `(key, region)`, least key first. A region is expanded after it has been yielded.

    `key(parent's key, region)` is asked once a region, and `inf` bars it. A key that adds the
    region's cost to its parent's gives Dijkstra's algorithm, and the cost alone gives Prim's.
    """

    def __init__(
        self,
        graph: RegionSearch,
        sources: Collection[int],
        key: Callable[[float, int], float],
        source_key: float = 0.0,
    ) -> None:
        self._graph, self._key = graph, key
        self._frontier = [(source_key, region) for region in sources]
        self.parents = dict.fromkeys(sources, -1)  # of every region seen
        self.keys: dict[int, float] = {}  # of those that are neither sources nor barred

    def __iter__(self) -> Iterator[tuple[float, int]]:
        while self._frontier:
            key, region = heapq.heappop(self._frontier)
            yield key, region
            for other in self._graph.neighbours(region):
                if other not in self.parents:
                    self.parents[other] = region
                    if (next_key := self._key(key, other)) < math.inf:
                        self.keys[other] = next_key
                        heapq.heappush(self._frontier, (next_key, other))

    def path_from(self, region: int) -> list[int]:
        """Back to a source, with both ends."""
        path = [region]
        while self.parents[path[-1]] >= 0:
            path.append(self.parents[path[-1]])
        return path


def _frontiers(paths: BestFirst, radius: float) -> list[list[int]]:
    """At even levels below the radius, the regions that the search had entered and not yet left."""
    regions, left = np.array(list(paths.keys)), np.array(list(paths.keys.values()))
    entered = np.array([paths.keys.get(paths.parents[region], 0.0) for region in paths.keys])
    wanted = _SEPARATORS_A_REGION * radius / np.median(left - entered)
    count = int(np.clip(wanted, 1, _MOST_SEPARATORS))
    levels = np.arange(count) * radius / count
    frontiers = (tuple(regions[(entered <= level) & (level < left)].tolist()) for level in levels)
    return [list(frontier) for frontier in dict.fromkeys(frontiers)]
