"""Graphs whose nodes are numbered from 0: pairs, adjacency lists, components and traversal.

Regions, runs of pixels, variables and the states of automata all use these.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.jit import kernel


class Adjacency(NamedTuple):
    """Node v's neighbours are `neighbours[starts[v] : starts[v + 1]]`."""

    starts: Ints
    neighbours: Ints


def starts_of(sizes: Ints) -> Ints:
    """Where each of some runs starts when they lie end to end, and then where the last ends."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def by_source(rows: Ints, nodes: int) -> tuple[Ints, Ints]:
    """Sort rows by the node in their first column. Returns where each node's start, and them."""
    starts = starts_of(np.bincount(rows[:, 0], minlength=nodes))
    return starts, rows.take(counting_order(rows[:, 0]), axis=0)


def counting_order(nodes: Ints) -> Ints:
    """A stable `argsort` of node numbers, in linear time."""
    nodes = nodes.astype(np.int64)
    order = np.empty(len(nodes), np.int64)
    _deal(nodes, starts_of(np.bincount(nodes)), order)
    return order


@kernel
def _deal(nodes: Ints, places: Ints, order: Ints) -> None:
    for item in range(len(nodes)):
        order[places[nodes[item]]] = item
        places[nodes[item]] += 1


def grouped(items: Ints, keys: Ints) -> list[Ints]:
    """The items of each key that occurs, in order of key. Within a group they keep their order."""
    if not len(items):
        return []
    order = np.argsort(keys, kind="stable")
    return np.split(items[order], np.flatnonzero(np.diff(keys[order])) + 1)


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """The whole numbers of each range, one range after another."""
    offsets = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
    return np.asarray(offsets + np.arange(len(offsets)))


def pack_pairs(first: Ints, second: Ints) -> Ints:
    """One int64 for each pair of nodes. The keys sort as the pairs do, and many times faster."""
    keys: Ints = first.astype(np.int64, copy=False) << 32 | second
    return keys


def pack_unordered(one: Ints, other: Ints) -> Ints:
    """`pack_pairs` with the lower node first, so that a pair and its reverse share a key."""
    return pack_pairs(np.minimum(one, other), np.maximum(one, other))


def unpack_pairs(keys: Ints) -> tuple[Ints, Ints]:
    """The first and the second node of each packed pair."""
    return keys >> 32, keys & 0xFFFFFFFF


def components(
    nodes: int, pairs: Ints, keys: Ints | None = None, present: Bools | None = None
) -> tuple[Ints, int]:
    """The connected component of each node, and how many there are, by union-find.

    `pairs` is (edges, 2). With `keys`, an edge counts only between equal keys. Components are
    numbered in the order of their first node, and nodes that are not `present` get -1.
    """
    keys = np.zeros(nodes, np.int64) if keys is None else keys.astype(np.int64)
    present = np.ones(nodes, np.bool_) if present is None else present
    component = np.empty(nodes, np.int32)
    count = _union_find(np.ascontiguousarray(pairs, np.int32), keys, present, component)
    return component, count


def greedy_colouring(nodes: int, pairs: Ints) -> Ints:
    """For each node in turn, the least colour that no earlier neighbour has."""
    starts, arcs = by_source(np.sort(pairs, axis=1)[:, ::-1], nodes)
    colours = np.zeros(nodes, np.int64)
    for node in np.flatnonzero(np.diff(starts)).tolist():
        taken = set(colours[arcs[starts[node] : starts[node + 1], 1]].tolist())
        colours[node] = min(set(range(len(taken) + 1)) - taken)
    return colours


def breadth_first(
    start: int, neighbours: Callable[[int], Iterable[int]]
) -> Iterator[tuple[int, int]]:
    """Each node that `start` leads to, nearest first, with the node before it on a shortest path.

    `start` comes first, with itself. This is lazy, for searches that stop early or whose graph is
    not written out. `breadth_first_order` is far faster on a whole graph.
    """
    queue, parents = [start], {start: start}
    for node in queue:
        yield node, parents[node]
        for other in neighbours(node):
            if other not in parents:
                parents[other] = node
                queue.append(other)


def breadth_first_order(graph: Adjacency, sources: Ints) -> tuple[Ints, Ints]:
    """Search from each source in turn, unless an earlier one led to it.

    Returns the nodes reached, in order, and each node's distance from its source, or -1.
    """
    nodes = len(graph.starts) - 1
    order, distances = np.empty(nodes, np.int64), np.full(nodes, -1, np.int64)
    starts, neighbours = (np.ascontiguousarray(each, np.int64) for each in graph)
    reached = _search(starts, neighbours, sources.astype(np.int64), order, distances)
    return order[:reached], distances


@kernel
def _union_find(pairs: Ints, keys: Ints, present: Bools, parent: Ints) -> int:
    for node in range(len(keys)):
        parent[node] = node
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        if keys[one] != keys[other] or not present[one] or not present[other]:
            continue
        while parent[one] != one:
            parent[one] = parent[parent[one]]
            one = parent[one]
        while parent[other] != other:
            parent[other] = parent[parent[other]]
            other = parent[other]
        parent[max(one, other)] = min(one, other)
    # A parent precedes its children, so it has its final number by the time they ask.
    count = 0
    for node in range(len(keys)):
        if not present[node]:
            parent[node] = -1
        elif parent[node] == node:
            parent[node] = count
            count += 1
        else:
            parent[node] = parent[parent[node]]
    return count


@kernel
def _search(starts: Ints, neighbours: Ints, sources: Ints, queue: Ints, distances: Ints) -> int:
    head = tail = 0
    for source in sources:
        if distances[source] < 0:
            distances[source], queue[tail] = 0, source
            tail += 1
        while head < tail:
            node = queue[head]
            head += 1
            for arc in range(starts[node], starts[node + 1]):
                other = neighbours[arc]
                if distances[other] < 0:
                    distances[other], queue[tail] = distances[node] + 1, other
                    tail += 1
    return tail
