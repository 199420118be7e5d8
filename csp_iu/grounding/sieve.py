"""A lawful labelling before any proof: merge offenders into their neighbours, smallest first.

This is the sieve of map generalisation, but for any rule, and by cost. Every merge leaves one
object fewer, so it ends, at worst with one label everywhere. It only proposes, and proves nothing.
"""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.judge import RuleContext
from csp_iu.network import Network
from csp_iu.scene import connected_sets

# Offenders up to this many times the smallest move in one round, in place of a priority queue.
_SIZES_A_ROUND = 4
# In place of `inf`, so that the merge with the fewest forbidden borders can be told.
_FORBIDDEN = 1e12
# A limit may be overrun by this many seconds, since any answer is worth more than none.
_GRACE = 0.8


def cheapest_sieved(
    context: RuleContext, network: Network, drafts: Iterable[Ints], budget: Budget
) -> Ints | None:
    """The cheapest lawful labelling that the sieve makes of a draft, heeding soft rules or not."""
    best, least = None, np.inf
    has_soft = not all(constraint.hard for constraint in network.lazy)
    with_grace = budget.extended(_GRACE)
    for draft, heeds_soft in product(drafts, (False, True)[: 1 + has_soft]):
        turn = with_grace if best is None else budget
        sieved = sieve(context, network, draft, turn, heeds_soft=heeds_soft)
        if (cost := network.cost(sieved)) < least:
            best, least = sieved, cost
    return best


def cheapest_uniform(network: Network) -> Ints | None:
    """The last resort: one label everywhere, if any is lawful."""
    totals = network.unary.reshape(len(network), -1).sum(axis=0)
    for label in np.argsort(totals, kind="stable")[: np.isfinite(totals).sum()]:
        if network.cost(uniform := np.full(len(network), label)) < np.inf:
            return uniform
    return None


def sieve(
    context: RuleContext, network: Network, start: Ints, budget: Budget, *, heeds_soft: bool = False
) -> Ints:
    """Merge until nothing offends, or no offender can move. The variables are the regions."""
    labels = start.astype(np.int64)
    while not budget.spent:
        offending, involved = _offending(network, labels, heeds_soft)
        if not involved.any():
            break
        object_of, count = connected_sets(context.graph, labels, context.kb.connectivity)
        objects = (np.bincount(object_of, each, count) > 0 for each in (offending, involved))
        new_labels = _Merges(context, network, labels, object_of, count).of_smallest(*objects)
        if (new_labels < 0).all():
            break
        labels = np.where(new_labels[object_of] < 0, labels, new_labels[object_of])
    return labels


def _offending(network: Network, labels: Ints, heeds_soft: bool) -> tuple[Bools, Bools]:
    """The regions that break a constraint, and those together with their accomplices."""
    offending: Bools = network.unary[network.starts[:-1] + labels] == np.inf
    if network.edges.tables.hard.any():
        offending[network.edges.pairs[network.edges.costs(labels) == np.inf]] = True
    involved = offending.copy()
    for constraint in network.lazy:
        if isinstance(constraint, LazyRule) and (constraint.hard or heeds_soft):
            offences = constraint.offences(labels)
            if not offences.is_shortfall:
                offending[offences.regions] = True
                involved |= offences.involved(len(labels))
    return offending, involved


class _Merges:
    """The ways to give an object of one labelling the label of a neighbour."""

    def __init__(
        self, context: RuleContext, network: Network, labels: Ints, object_of: Ints, count: int
    ) -> None:
        self._network, self._labels, self._object_of = network, labels, object_of
        self._width = context.label_count
        self._area = np.bincount(object_of, context.graph.area, count)
        pairs, self._lengths = context.touching
        self._own, self._other = object_of[pairs[:, 0]], object_of[pairs[:, 1]]
        self._offered = labels[pairs[:, 1]]

    def of_smallest(self, offenders: Bools, involved: Bools) -> Ints:
        """Each object's new label, or -1. No two that move are neighbours."""
        new_labels, waiting = np.full(len(offenders), -1), involved.copy()
        while waiting.any():
            tried = waiting & (self._area <= _SIZES_A_ROUND * self._area[waiting].min())
            # An accomplice, such as the one road that may stay, goes only in place of a larger one.
            tried &= offenders | (self._area < self._area[waiting & offenders].min(initial=np.inf))
            new_labels[tried] = self._cheapest(tried)
            if (new_labels >= 0).any():
                break
            waiting &= ~tried
        moving = new_labels >= 0
        # Ties in raster order would make long chains of objects that each wait for the next.
        rank = self._area + np.random.default_rng(0).random(len(moving))
        waits = moving[self._other] & (rank[self._other] < rank[self._own])
        new_labels[self._own[waits]] = -1
        return new_labels

    def _cheapest(self, objects: Bools) -> Ints:
        """For each marked object, the cheapest label beside it, or -1. Long borders win ties."""
        count, row_of = int(objects.sum()), np.where(objects, np.cumsum(objects) - 1, -1)
        contacts = np.flatnonzero(objects[self._own] & (self._own != self._other))
        cells = row_of[self._own[contacts]] * self._width + self._offered[contacts]
        # A corner has no length, and still counts.
        shared = np.bincount(cells, self._lengths[contacts] + 0.5, count * self._width)
        shared = shared.reshape(count, self._width)
        costs = np.where(shared > 0, 0.0, np.inf)
        for rows, terms in self._terms(row_of[self._object_of]):
            for label in range(self._width):
                costs[:, label] += np.bincount(rows, terms[:, label], count)
        least = costs.min(axis=1, keepdims=True)
        best = np.where(np.isclose(costs, least, rtol=1e-14), shared, -1).argmax(axis=1)
        return np.where(least[:, 0] < np.inf, best, -1)

    def _terms(self, row_of: Ints) -> Iterator[tuple[Ints, Floats]]:
        """The costs, under each label, of the regions that have a row, and of their outer edges."""
        edges, regions = self._network.edges, np.flatnonzero(row_of >= 0)
        yield row_of[regions], self._network.unary.reshape(-1, self._width)[regions]
        tables = np.minimum(edges.tables.values, _FORBIDDEN).reshape(-1, self._width, self._width)
        first, second = edges.pairs.T
        outer = self._object_of[first] != self._object_of[second]
        ends = (first, second, tables.swapaxes(1, 2)), (second, first, tables)
        for own, other, by_other in ends:
            at = np.flatnonzero(outer & (row_of[own] >= 0))
            costs = by_other[edges.table_index[at], self._labels[other[at]]]
            yield row_of[own[at]], costs * edges.weights[at, None]
