"""The objects of a labelling, as they take their neighbours' labels one at a time.

Objects are the sets of a union-find. Each has a linked list of the *arcs* that leave its regions.
Arcs 2k and 2k + 1 are the two directions of link k. The first links are the contacts between
regions, which offer labels, and the rest are the network's edges, which price them.
"""

from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Sizes
from csp_iu.jit import inlined, kernel
from csp_iu.judge import RuleContext
from csp_iu.network import Network

# In place of `inf`, so that the merge with the fewest forbidden borders can be told.
_FORBIDDEN = 1e12
# A longer border wins a tie. A corner has no length, and still counts.
_TIE, _CORNER = 1e-9, 0.5


class _Objects(NamedTuple):
    """A row for each region. Only a root's row is kept up to date."""

    parent: Ints
    label: Ints
    size: Ints
    unary: Floats  # (regions, labels)
    first_arc: Ints  # or -1
    last_arc: Ints
    condemned: Bools
    may_clash: Bools


class _Links(NamedTuple):
    source: Ints  # (arcs,): the region that each leaves
    next_arc: Ints  # (arcs,), or -1
    lengths: Sizes  # (contacts,)
    table_index: Ints  # (edges,)
    weights: Floats  # (edges,)
    tables: Floats  # (tables, labels, labels)


class Merger:
    """The network's variables are the regions. `sizes` are theirs, in any unit of area."""

    def __init__(self, context: RuleContext, network: Network, labels: Ints, sizes: Ints) -> None:
        count, width, edges = len(labels), context.label_count, network.edges
        pairs, lengths = context.graph.touching(context.kb.connectivity)
        source = np.concatenate([pairs, edges.pairs], dtype=np.int32).ravel()
        tables = edges.tables.values.reshape(-1, width, width)
        priced = (edges.table_index, edges.weights, tables)
        self._links = _Links(source, np.empty_like(source), lengths, *priced)
        unary = network.unary.reshape(count, width).copy()
        ends = np.full((2, count), -1, np.int32)
        parent = np.arange(count, dtype=np.int32)
        marks = np.zeros((2, count), np.bool_)
        self._objects = _Objects(
            parent, labels.astype(np.int64), sizes.copy(), unary, *ends, *marks
        )
        _link(self._objects, self._links)

    @property
    def object_of(self) -> Ints:
        """For each region, the one that stands for its object."""
        _flatten(self._objects.parent)
        return self._objects.parent

    @property
    def labels(self) -> Ints:
        return self._objects.label[self.object_of]

    @property
    def sizes(self) -> Ints:
        """The size of each object, at the region that stands for it."""
        return self._objects.size

    def accuse(self, condemned: Bools, may_clash: Bools) -> None:
        """Mark the objects that break a rule, and those that a table may forbid."""
        self._objects.condemned[:], self._objects.may_clash[:] = condemned, may_clash

    def merge_up_to(self, size: int, least: Ints) -> int:
        """Merge each offender of this size or less into its cheapest neighbour, and count them.

        An object offends if it is below its label's `least` size, if a table does forbid it, or if
        it is condemned and nothing beside it has changed since, which might have mended it.
        """
        return _merge_up_to(self._objects, self._links, size, least, *np.empty((2, len(least))))


@kernel
def _link(objects: _Objects, links: _Links) -> None:
    for arc in range(len(links.source)):
        region = links.source[arc]
        links.next_arc[arc] = objects.first_arc[region]
        objects.first_arc[region] = arc
        if objects.last_arc[region] < 0:
            objects.last_arc[region] = arc
    for contact in range(len(links.lengths)):
        one, other = links.source[2 * contact], links.source[2 * contact + 1]
        if objects.label[one] == objects.label[other]:
            _join(objects, links, _root(objects.parent, one), _root(objects.parent, other))


@kernel
def _flatten(parent: Ints) -> None:
    for region in range(len(parent)):
        parent[region] = _root(parent, region)


@kernel
def _merge_up_to(
    objects: _Objects, links: _Links, size: int, least: Ints, costs: Floats, shared: Floats
) -> int:
    merges = 0
    for own in range(len(objects.parent)):
        if objects.parent[own] != own or objects.size[own] > size:
            continue
        must_go = objects.condemned[own] or objects.size[own] < least[objects.label[own]]
        if not (must_go or objects.may_clash[own]):
            continue
        objects.may_clash[own] = _price(objects, links, own, costs, shared)
        label = _cheapest(costs, shared)
        if (must_go or objects.may_clash[own]) and label >= 0:
            _relabel(objects, links, own, label, costs[label] >= _FORBIDDEN)
            merges += 1
    return merges


@inlined
def _price(objects: _Objects, links: _Links, own: int, costs: Floats, shared: Floats) -> bool:
    """Fill in an object's cost and its border under each label. Says if its own is forbidden."""
    for label in range(len(costs)):
        costs[label], shared[label] = objects.unary[own, label], 0.0
    is_forbidden = costs[objects.label[own]] == np.inf
    arc = objects.first_arc[own]
    while arc >= 0:
        other, link = _root(objects.parent, links.source[arc ^ 1]), arc >> 1
        beside, edge = objects.label[other], link - len(links.lengths)
        if other != own and edge < 0:
            shared[beside] += links.lengths[link] + _CORNER
        elif other != own:
            table = links.table_index[edge]
            for label in range(len(costs)):
                row, column = (beside, label) if arc & 1 else (label, beside)
                cost = links.tables[table, row, column]
                is_forbidden |= cost == np.inf and label == objects.label[own]
                costs[label] += _FORBIDDEN if cost == np.inf else links.weights[edge] * cost
        arc = links.next_arc[arc]
    return bool(is_forbidden)


@inlined
def _cheapest(costs: Floats, shared: Floats) -> int:
    """The cheapest label that lies beside an object, or -1."""
    best, least = -1, np.inf
    for label in range(len(costs)):
        cost = costs[label] - _TIE * shared[label]
        if shared[label] > 0 and cost < least:
            best, least = label, cost
    return best


@inlined
def _relabel(objects: _Objects, links: _Links, own: int, label: int, clashes: bool) -> None:
    """Join an object to its neighbours of that label."""
    objects.label[own], objects.condemned[own], objects.may_clash[own] = label, False, clashes
    arc, last = objects.first_arc[own], objects.last_arc[own]
    while True:
        if arc >> 1 < len(links.lengths):
            other = _root(objects.parent, links.source[arc ^ 1])
            objects.condemned[other] = False
            objects.may_clash[other] |= clashes
            if objects.label[other] == label:
                own = _join(objects, links, own, other)
        if arc == last:  # Joining puts more arcs after it.
            return
        arc = links.next_arc[arc]


@inlined
def _join(objects: _Objects, links: _Links, one: int, other: int) -> int:
    """Unite two roots that touch, and return the new root."""
    if one == other:
        return one
    root, child = (one, other) if objects.size[one] >= objects.size[other] else (other, one)
    objects.parent[child] = root
    objects.size[root] += objects.size[child]
    objects.may_clash[root] |= objects.may_clash[child]
    for label in range(objects.unary.shape[1]):
        objects.unary[root, label] += objects.unary[child, label]
    links.next_arc[objects.last_arc[root]] = objects.first_arc[child]
    objects.last_arc[root] = objects.last_arc[child]
    return root


@inlined
def _root(parent: Ints, region: int) -> int:
    while parent[region] != region:
        parent[region] = parent[parent[region]]
        region = parent[region]
    return region
