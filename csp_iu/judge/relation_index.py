"""Which regions of a scene stand in a relation to which."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Sizes
from csp_iu.graphs import pack_pairs
from csp_iu.jit import kernel
from csp_iu.language import Expression, KnowledgeBase, Relation
from csp_iu.scene import RegionGraph
from csp_iu.scene.proximity import Proximity
from csp_iu.scene.region_features import Features

_Filter = Callable[[Ints], Bools]
_Found = tuple[Ints, Ints]
_PAIRS_AT_ONCE = 1_000_000
# Each round of a search is this many times the last, so that repeated work is a small share.
GROWTH = 8


class RelationIndex(ABC):
    """A relation on one scene. No region stands in it to itself."""

    @abstractmethod
    def partners(self, regions: Ints) -> Ints:
        """The regions that any of these stands in the relation to, sorted."""

    @abstractmethod
    def witnesses(self, sources: Bools, targets: Bools, groups: Ints) -> Ints:
        """For each source, a target of another group that it stands in the relation to, or -1."""

    @abstractmethod
    def pairs_between(self, sources: Bools, targets: Bools, tries: int) -> Iterator[_Found]:
        """Slices (k, 2) of the pairs of a source and a target, and the sources that may have more.

        The search from a source may stop once it has looked at `tries` targets.
        """


class ListedPairs(RelationIndex):
    """A relation with few enough pairs to list, by first region."""

    def __init__(self, starts: Ints, seconds: Ints, lengths: Sizes | None = None) -> None:
        self._starts, self._seconds = starts, seconds
        self._lengths = lengths

    @cached_property
    def pairs(self) -> Ints:
        firsts = np.repeat(np.arange(len(self._starts) - 1), np.diff(self._starts))
        return np.column_stack([firsts, self._seconds])

    @cached_property
    def lengths(self) -> Floats:
        """The pixel sides of border that put each pair in the relation."""
        assert self._lengths is not None
        return self._lengths.astype(np.float64)

    @cached_property
    def by_border(self) -> list[tuple[Ints, Floats, bool]]:
        """(pairs, lengths, mutual): the pairs listed in both orders, once each, and the rest."""
        first, second = self.pairs.T
        keys, reverses = pack_pairs(first, second), pack_pairs(second, first)
        # The keys are sorted, and `np.isin` would take seconds on a large map.
        mutual = keys.take(np.searchsorted(keys, reverses), mode="clip") == reverses
        parts = ((mutual & (first < second), True), (~mutual, False))
        return [(self.pairs[kept], self.lengths[kept], both) for kept, both in parts]

    def filtered(self, keep: _Filter) -> "ListedPairs":
        kept = keep(self.pairs)
        starts = np.concatenate([[0], np.cumsum(kept)])[self._starts]
        lengths = None if self._lengths is None else self._lengths[kept]
        return ListedPairs(starts, self._seconds[kept], lengths)

    def partners(self, regions: Ints) -> Ints:
        spans = zip(self._starts[regions].tolist(), self._starts[regions + 1].tolist(), strict=True)
        return np.unique(np.concatenate([self._seconds[start:stop] for start, stop in spans]))

    def witnesses(self, sources: Bools, targets: Bools, groups: Ints) -> Ints:
        found = np.full(len(sources), -1)
        _find_witnesses(
            self._starts, self._seconds, sources, targets, groups.astype(np.int64), found
        )
        return found

    def pairs_between(self, sources: Bools, targets: Bools, tries: int) -> Iterator[_Found]:
        yield self.pairs[sources[self.pairs[:, 0]] & targets[self._seconds]], self._seconds[:0]


class OrderedPairs(RelationIndex):
    """`anywhere above` and its like: a stands in it to b when `front[a] < back[b]`."""

    def __init__(self, front: Ints, back: Ints, keep: _Filter | None) -> None:
        self.front, self.back, self.keep = front, back, keep

    def partners(self, regions: Ints) -> Ints:
        everywhere = np.arange(len(self.front))
        reached = np.zeros(len(everywhere), np.bool_)
        if self.keep is None:  # The foremost reaches all that the others do, but for itself.
            regions = np.unique(regions)
            regions = regions[np.argsort(self.front[regions])[:2]]
        for region in regions:
            reached |= self._table(region[None], everywhere, everywhere)[0]
        return np.flatnonzero(reached)

    def witnesses(self, sources: Bools, targets: Bools, groups: Ints) -> Ints:
        found = np.full(len(sources), -1)
        candidates = np.flatnonzero(targets)
        if not len(candidates):
            return found
        candidates = candidates[np.argsort(-self.back[candidates], kind="stable")]
        if self.keep is None:  # The furthest will do, or else the furthest of another group.
            others = candidates[groups[candidates] != groups[candidates[0]]]
            candidates = np.concatenate([candidates[:1], others[:1]])
        asking = np.flatnonzero(sources)
        for chunk in np.array_split(asking, len(asking) * len(candidates) // _PAIRS_AT_ONCE + 1):
            table = self._table(chunk, candidates, groups)
            found[chunk] = np.where(table.any(axis=1), candidates[table.argmax(axis=1)], -1)
        return found

    def pairs_between(self, sources: Bools, targets: Bools, tries: int) -> Iterator[_Found]:
        asking, candidates = np.flatnonzero(sources), np.flatnonzero(targets)
        candidates = candidates[np.argsort(-self.back[candidates], kind="stable")]
        candidates, furthest_left = candidates[:tries], self.back[candidates[tries:]].max(initial=0)
        for chunk in np.array_split(asking, len(asking) * len(candidates) // _PAIRS_AT_ONCE + 1):
            rows, columns = np.nonzero(self._table(chunk, candidates, np.arange(len(sources))))
            pairs = np.column_stack([chunk[rows], candidates[columns]])
            yield pairs, chunk[self.front[chunk] < furthest_left]

    def _table(self, rows: Ints, columns: Ints, groups: Ints) -> Bools:
        table: Bools = self.front[rows, None] < self.back[columns]
        table &= groups[rows, None] != groups[columns]
        if self.keep is not None:
            row, column = np.nonzero(table)
            table[row, column] = self.keep(np.column_stack([rows[row], columns[column]]))
        return table


class NearbyPairs(RelationIndex):
    """`within`, where the pairs are too many to list. Each question is a search of the pixels."""

    def __init__(self, proximity: Proximity, keep: _Filter) -> None:
        self._proximity, self._keep = proximity, keep

    def partners(self, regions: Ints) -> Ints:
        """A thin sample of the regions reaches most partners, and the rest seek only the others."""
        reached = np.zeros(self._proximity.region_count, np.bool_)
        stride = max(len(regions) // GROWTH, 1)
        while True:
            among = ~reached if reached.any() else None
            for pairs in self._proximity.pairs(regions[::stride], among):
                reached[pairs[self._keep(pairs), 1]] = True
            if stride == 1:
                return np.flatnonzero(reached)
            stride = max(stride // GROWTH, 1)

    def witnesses(self, sources: Bools, targets: Bools, groups: Ints) -> Ints:
        """The first target found will do. Where a condition turns it down, more are sought."""
        found = np.full(len(sources), -1)
        asking, most = np.flatnonzero(sources), 1
        while len(asking):
            tried = np.zeros(len(sources), np.int64)
            for pairs in self._proximity.pairs(asking, targets, groups, most):
                np.add.at(tried, pairs[:, 0], 1)
                source, target = pairs[self._keep(pairs)].T
                first = np.flatnonzero(np.diff(source, prepend=-1))
                found[source[first]] = target[first]
            asking = np.flatnonzero((found < 0) & (tried == most))
            most *= GROWTH
        return found

    def pairs_between(self, sources: Bools, targets: Bools, tries: int) -> Iterator[_Found]:
        for pairs in self._proximity.pairs(np.flatnonzero(sources), targets, most=tries):
            asked, tried = np.unique(pairs[:, 0], return_counts=True)
            yield pairs[self._keep(pairs)], asked[tried == tries]


def index_relation(
    features: Features,
    bridged: RegionGraph,
    kb: KnowledgeBase,
    relation: Relation,
    unless: Expression | None,
) -> RelationIndex:
    graph = features.graph

    def keep(pairs: Ints) -> Bools:
        kept = np.ones(len(pairs), np.bool_)
        if relation.condition is not None:
            kept &= features.holds_between(relation.condition, pairs)
        if unless is not None:
            kept &= ~features.holds_between(unless, pairs)
        return kept

    conditional = relation.condition is not None or unless is not None
    if relation.kind == "anywhere":
        return OrderedPairs(*graph.extent(str(relation.direction)), keep if conditional else None)
    if relation.kind == "centred":
        _, ranks = np.unique(centres(graph, str(relation.direction)), return_inverse=True)
        return OrderedPairs(ranks, ranks, keep if conditional else None)
    if relation.distance is not None:
        proximity = graph.within(relation.distance.value, relation.distance.unit, relation.bearing)
        if proximity.listed is None:
            return NearbyPairs(proximity, keep)
        listed = ListedPairs(*proximity.listed)
    else:
        pairs, lengths = bridged.adjacent(relation.kind, relation.direction, kb.connectivity)
        starts = np.searchsorted(pairs[:, 0], np.arange(len(graph) + 1))
        listed = ListedPairs(starts, pairs[:, 1].copy(), lengths)
    return listed.filtered(keep) if conditional else listed


def centres(graph: RegionGraph, side: str) -> Floats:
    """Each region's centre, as a number that rises with its distance from a side."""
    axis, end = graph.geometry.end(side)
    return -graph.centre(axis) if end else graph.centre(axis)


@kernel
def _find_witnesses(
    starts: Ints, seconds: Ints, sources: Bools, targets: Bools, groups: Ints, found: Ints
) -> None:
    for region in range(len(sources)):
        if sources[region]:
            for index in range(starts[region], starts[region + 1]):
                if targets[seconds[index]] and groups[seconds[index]] != groups[region]:
                    found[region] = seconds[index]
                    break
