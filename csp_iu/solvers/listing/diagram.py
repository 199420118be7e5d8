"""A decision diagram of the labellings under rules on objects, which spares judging each one.

It is built by frontier-based search (Kawahara, Inoue, Iwashita and Minato, 2017). The frontier is
the labelled variables that still have an unlabelled neighbour. All that matters of the labels so
far is which unfinished objects they form there, and what each of those has scored.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.graphs import by_source
from csp_iu.network import Network, ObjectSums
from csp_iu.network.lazy import ANY_TALLY
from csp_iu.solvers.listing.arcs import NEIGHBOUR, SUPPORTS
from csp_iu.solvers.listing.ordered_search import (
    OrderedSearch,
    live_constraints,
)

# The label and the object of each variable on the frontier, each object's score, and the tally.
State = tuple[tuple[int, ...], tuple[int, ...], tuple[float, ...], int]
START: State = ((), (), (), 0)

# Past these sizes a diagram would take hundreds of megabytes, and search is used instead.
_MOST_LAYER_WORDS = 1 << 23
_MOST_BRANCHES = 1 << 24
_MOST_RULE_STATES = 400_000
_MOVES_A_SLICE = 1024  # between looks at the budget
_MOST_RANK = 1 << 55  # Nobody lists so many, and 64 times as many fit a word.


class Frontier:
    """Follows one rule through the variables in order."""

    def __init__(self, rule: ObjectSums) -> None:
        self._rule = rule
        self._groups, self._gains = rule.groups.tolist(), rule.gains.tolist()
        effects = np.column_stack([rule.groups, rule.gains.T])
        _, firsts, kinds = np.unique(effects, return_index=True, return_inverse=True, axis=0)
        self.stand_ins: Ints = firsts[kinds.ravel()]  # the first label that is just like each
        self._lasts = rule.lasts.tolist()
        joins = rule.joins[rule.joins[:, 0] > rule.joins[:, 1]]
        self._join_starts, self._joins = by_source(joins, len(rule.scores))
        lengths = np.broadcast_to(rule.lengths, len(rule.links))
        links = np.column_stack([rule.links.max(axis=1), rule.links, lengths])
        self._link_starts, self._all_links = by_source(links, len(rule.scores))
        steps = np.append(rule.scores, rule.gains)
        self._rises, self._falls = bool((steps[steps < np.inf] > 0).any()), bool((steps < 0).any())
        self._excuses = bool(np.isinf(steps).any())
        self._open: list[int] = []

    def move_to(self, variable: int) -> None:
        """Get ready to label the next variable."""
        rule, variables = self._rule, [*self._open, variable]
        place = {each: index for index, each in enumerate(variables)}
        joins = self._joins[self._join_starts[variable] : self._join_starts[variable + 1]]
        self._joined = [place[other] for _, other in joins.tolist()]
        links = self._all_links[self._link_starts[variable] : self._link_starts[variable + 1]]
        self._links = [(place[own], place[other], size) for _, own, other, size in links.tolist()]
        self._score = float(rule.scores[variable])
        self._size = 0 if rule.sizes is None else int(rule.sizes[variable])
        self._open = [each for each in variables if self._lasts[each] > variable]
        self._kept = [place[each] for each in self._open]
        self._is_last = variable == len(rule.scores) - 1

    def after(self, state: State, label: int) -> State | None:
        """The state once the variable has a label, or None if the rule is then broken."""
        labels, objects, scores, tally = (*state[0], label), [*state[1], -1], [*state[2]], state[3]
        groups, least = self._groups, self._rule.least_score
        living = set(range(len(scores)))
        if groups[label] >= 0:
            merged = {objects[at] for at in self._joined if groups[labels[at]] == groups[label]}
            objects = [len(scores) if each in merged else each for each in objects]
            objects[-1] = len(scores)
            living = living - merged | {len(scores)}
            scores.append(self._score + sum([scores[each] for each in merged]))
            tally += self._size
        for own, other, length in self._links:
            if objects[own] >= 0:
                scores[objects[own]] += length * self._gains[labels[own]][labels[other]]
        kept = [objects[at] for at in self._kept]
        for each in living:
            score = scores[each]
            if each not in kept:
                if score < least:
                    return None
                tally += self._rule.sizes is None
            elif score >= least and not self._falls:
                scores[each] = math.inf
            elif score < least and not self._rises:
                if not self._excuses:
                    return None
                scores[each] = least - 1
        fewest, most = self._rule.tally
        if tally > most or (self._is_last and tally < fewest):
            return None
        if self._rule.tally == ANY_TALLY:  # Objects that are safe need not be told apart.
            safe = [each for each in kept if each >= 0 and scores[each] == math.inf]
            kept = [safe[0] if each in safe else each for each in kept]
        numbers = {each: n for n, each in enumerate(dict.fromkeys(x for x in kept if x >= 0))}
        return (
            tuple([labels[at] for at in self._kept]),
            tuple([numbers.get(each, -1) for each in kept]),
            tuple([scores[each] for each in numbers]),
            min(tally, fewest) if most == math.inf else tally,
        )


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


def diagram_of(search: OrderedSearch, budget: Budget) -> Diagram | None:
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
        if not index % _MOVES_A_SLICE and (budget.spent or len(numbers) > _MOST_RULE_STATES):
            return None
        state = frontier.after(states[move // size], move % size)
        targets.append(-1 if state is None else numbers.setdefault(state, len(numbers)))
    return list(numbers), np.array(targets, np.int64)[move_of]


def _distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """`np.unique` along rows, which is several times as fast on bytes."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return rows[firsts], numbers
