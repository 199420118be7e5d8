"""A decision diagram of the labellings under rules on objects, which spares judging each one."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.network import Network, ObjectSums
from csp_iu.solvers.listing.arcs import NEIGHBOUR, SUPPORTS
from csp_iu.solvers.listing.objects import START, Frontier, State
from csp_iu.solvers.listing.search import BATCH_ENTRIES, Search, label_type, live_constraints

_MOST_LAYER_WORDS = 1 << 23
_MOST_BRANCHES = 1 << 24
_MOST_RULE_STATES = 400_000
_MOST_RANK = 1 << 55  # Nobody lists so many, and 64 times as many fit a word.
_SEARCH_FIRST_SECONDS = 0.1
_BUILDING_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class Diagram:
    """For each variable, a table (nodes, labels) of nodes in the next layer, or -1."""

    layers: list[Ints]

    def count(self) -> int:
        below: NDArray[Any] = np.ones(1, object)
        for layer in reversed(self.layers):
            below = np.append(below, 0)[layer].sum(axis=1)
        return int(below[0])

    def write(self, start: int, batch: Ints) -> int:
        """Write the labellings from a place in lexicographic order, and return how many."""
        ranks = np.arange(start, min(start + len(batch), int(self._before[0][0, -1])))
        nodes: Ints = np.zeros(len(ranks), np.int64)
        for variable, (layer, before) in enumerate(zip(self.layers, self._before, strict=True)):
            labels = np.zeros(len(ranks), np.int64)
            for column in before.T[1:-1]:
                labels += column[nodes] <= ranks
            batch[: len(ranks), variable] = labels
            ranks, nodes = ranks - before[nodes, labels], layer[nodes, labels]
        return len(ranks)

    @cached_property
    def _before(self) -> list[Ints]:
        """For each layer, (nodes, labels + 1): how many completions begin with a lower label."""
        below, tables = np.ones(1, np.int64), []
        for layer in reversed(self.layers):
            tables.append(np.pad(np.append(below, 0)[layer].cumsum(axis=1), ((0, 0), (1, 0))))
            below = np.minimum(tables[-1][:, -1], _MOST_RANK)
        return tables[::-1]


def object_sums(network: Network) -> list[ObjectSums]:
    """The rules on objects, if these and the hard tables are all that can forbid a labelling."""
    live = live_constraints(network)
    rules = [each for each in live if isinstance(each, ObjectSums)]
    is_all = len(rules) == len(live) and network.ceiling == math.inf and not network.hidden
    return rules if is_all else []


def diagram_of(search: Search, budget: Budget) -> Diagram | None:
    """None if the network has no such diagram, or it would take too much time or memory.

    A node is a state of each rule, and what the labels so far leave of the later domains.
    """
    network, arcs, roots = search.network, search.arcs, search.state.roots
    frontiers = [Frontier(rule) for rule in object_sums(network)]
    if not frontiers or not 0 < len(roots) == len(network):
        return None
    states = [[START] for _ in frontiers]
    nodes: Ints = np.zeros((1, len(frontiers)), np.int64)
    later, layers, branches = list[int](), list[Ints](), 0
    for variable, size in enumerate(network.sizes.tolist()):
        rows = arcs.rows[arcs.starts[variable] : arcs.starts[variable + 1]]
        rows = rows[rows[:, NEIGHBOUR] > variable]
        fresh = sorted({variable, *rows[:, NEIGHBOUR].tolist()} - set(later))
        later += fresh
        branches += len(nodes) * size
        words = len(nodes) * size * (len(later) + len(frontiers))
        if branches > _MOST_BRANCHES or words > _MOST_LAYER_WORDS:
            return None
        nodes = np.column_stack([nodes, np.tile(roots[fresh], (len(nodes), 1))])
        own = len(frontiers) + later.index(variable)
        sources, labels = np.nonzero(nodes[:, own, None] >> np.arange(size) & 1)
        targets = np.delete(nodes, own, axis=1)[sources]
        later.remove(variable)
        for other, supports in rows[:, [NEIGHBOUR, SUPPORTS]].tolist():
            targets[:, len(frontiers) + later.index(other)] &= arcs.masks[supports + labels]
        alive = targets[:, len(frontiers) :].all(axis=1)
        for column, frontier in enumerate(frontiers):
            frontier.move_to(variable)
            step = _step(frontier, states[column], targets[alive, column], labels[alive], budget)
            if step is None:
                return None
            states[column], targets[alive, column] = step
            alive &= targets[:, column] >= 0
        if variable == len(network) - 1:
            targets[:] = 0
        layers.append(np.full((len(nodes), size), -1, np.int32))
        nodes, layers[-1][sources[alive], labels[alive]] = _distinct_rows(targets[alive])
    return Diagram(layers)


def _step(
    frontier: Frontier, states: list[State], sources: Ints, labels: Ints, budget: Budget
) -> tuple[list[State], Ints] | None:
    """A rule's next states, and the one that each label leads to from its source, or -1."""
    size = len(frontier.stand_ins)
    moves, move_of = np.unique(sources * size + frontier.stand_ins[labels], return_inverse=True)
    numbers: dict[State, int] = {}
    targets = []
    for index, move in enumerate(moves.tolist()):
        if not index % 1024 and (budget.spent or len(numbers) > _MOST_RULE_STATES):
            return None
        state = frontier.after(states[move // size], move % size)
        targets.append(-1 if state is None else numbers.setdefault(state, len(numbers)))
    return list(numbers), np.array(targets, np.int64)[move_of]


def _distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """`np.unique` along rows, which is several times as fast on bytes."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return rows[firsts], numbers


class Listing:
    """Search, so that the first labellings come at once, and go on from a diagram if one fits."""

    def __init__(self, network: Network, budget: Budget) -> None:
        self._search, self._budget = Search(network, budget), budget
        self._searching = Budget(_SEARCH_FIRST_SECONDS)
        self._given = 0
        self.finished = self._search.finished

    @cached_property
    def _diagram(self) -> Diagram | None:
        return diagram_of(self._search, Budget(min(_BUILDING_SECONDS, self._budget.remaining / 2)))

    def next_batch(self, most: int) -> Ints:
        if self._searching.spent and self._diagram:
            variables = len(self._search.network)
            rows = min(most, 1 + BATCH_ENTRIES // variables)
            batch: Ints = np.empty((rows, variables), label_type(self._search.network))
            batch = batch[: self._diagram.write(self._given, batch)]
            self.finished = len(batch) < rows
        else:
            batch = self._search.next_batch(most)
            self.finished = self._search.finished
        self._given += len(batch)
        return batch
