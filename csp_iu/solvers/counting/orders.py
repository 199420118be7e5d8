"""The constraint graph, and orders of its variables that keep the frontier narrow.

The frontier lies between the variables that are done and the rest. Its width alone misleads when
hard constraints leave few states, so several unlike orders are offered, and the counter races them.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.graphs import Adjacency, breadth_first_order, by_source, starts_of
from csp_iu.jit import kernel
from csp_iu.solvers.listing.arcs import NEIGHBOUR, Arcs
from csp_iu.solvers.listing.ceiling import SOFT, Prices

# Greedy orders are tried within an effort, which is tries times variables to the power 1.5.
_MOST_GREEDY_TRIES, _GREEDY_EFFORT = 64, 1_000_000
_GREEDY_KEPT = 3  # Racing an order costs far more than making one.
_NOISE = 1.5  # in variables of width: enough to break ties and to overturn a difference of one
_LANDMARKS = 4  # as a map has corners
_DONE, _UNDONE, _TAKEN, _CANDIDATES = range(4)  # rows of scratch space


def graph_of(arcs: Arcs, prices: Prices) -> Adjacency:
    """Which variables still depend on each other, by a hard arc or by a cost that is summed."""
    soft = prices.rows[prices.rows[:, SOFT] > 0]
    pairs = np.concatenate([arcs.rows[:, :2], soft[:, :2]])
    if len(soft):
        pairs = np.unique(pairs, axis=0)
    starts, pairs = by_source(pairs, len(arcs.starts) - 1)
    return Adjacency(starts, pairs[:, NEIGHBOUR].copy())


def independent_set(graph: Adjacency, candidates: Bools) -> Bools:
    """Some of the candidates, no two of them neighbours."""
    chosen = candidates.copy()
    _thin(graph, chosen)
    return chosen


@kernel
def _thin(graph: Adjacency, chosen: Bools) -> None:
    for variable in range(len(chosen)):
        if chosen[variable]:
            for arc in range(graph.starts[variable], graph.starts[variable + 1]):
                chosen[graph.neighbours[arc]] = False


def candidate_orders(graph: Adjacency, variables: Ints) -> Iterator[Ints]:
    """Orders of some whole components, starting with the one given."""
    yield variables
    part = _induced(graph, variables)
    for order in itertools.chain(_greedy_orders(part), _straight_orders(part)):
        yield variables[order]


def _induced(graph: Adjacency, variables: Ints) -> Adjacency:
    degrees = graph.starts[variables + 1] - graph.starts[variables]
    starts = starts_of(degrees)
    arcs = np.arange(starts[-1]) + np.repeat(graph.starts[variables] - starts[:-1], degrees)
    ascending = np.argsort(variables)
    return Adjacency(
        starts, ascending[np.searchsorted(variables[ascending], graph.neighbours[arcs])]
    )


def _greedy_orders(graph: Adjacency) -> list[Ints]:
    count = len(graph.starts) - 1
    rng = np.random.default_rng(0)
    tries = []
    for _ in range(int(np.clip(_GREEDY_EFFORT / count**1.5, 1, min(count, _MOST_GREEDY_TRIES)))):
        order, widths = np.empty(count, np.int64), np.empty(count)
        scratch = np.zeros((4, count), np.int64)
        _grow(graph, rng.permutation(count), _NOISE * rng.random(count), scratch, order, widths)
        tries.append((np.logaddexp.reduce(widths / 2), order))
    return [order for _, order in sorted(tries, key=lambda each: each[0])[:_GREEDY_KEPT]]


def _straight_orders(graph: Adjacency) -> list[Ints]:
    """Sweeps from one far-flung variable towards another, whose fronts are straight on a map."""
    distances: list[Ints] = []
    for _ in range(_LANDMARKS + 1):
        # The first source is arbitrary, and serves only to find an extreme one.
        source = int(np.min(distances[1:] or distances, axis=0).argmax()) if distances else 0
        distances.append(breadth_first_order(graph, np.array([source]))[1])
    one, *others = distances[1:]
    return [np.lexsort((one + other, one - other)) for other in others]


@kernel
def _grow(
    graph: Adjacency, seeds: Ints, noise: Floats, scratch: Ints, order: Ints, widths: Floats
) -> None:
    """Always take the variable that adds least to the variables on both sides of the frontier."""
    done, undone = scratch[_DONE], scratch[_UNDONE]  # how many such neighbours each has
    taken, candidates = scratch[_TAKEN], scratch[_CANDIDATES]
    for variable in range(len(order)):
        undone[variable] = graph.starts[variable + 1] - graph.starts[variable]
    waiting, seed, width = 0, 0, 0
    for step in range(len(order)):
        if not waiting:
            while taken[seeds[seed]]:
                seed += 1
            candidates[0], waiting = seeds[seed], 1
        best, best_score, best_growth = 0, np.inf, 0
        for index in range(waiting):
            variable = candidates[index]
            growth = int(undone[variable] > 0) - int(done[variable] > 0)
            for arc in range(graph.starts[variable], graph.starts[variable + 1]):
                other = graph.neighbours[arc]
                growth += -int(undone[other] == 1) if taken[other] else int(done[other] == 0)
            score = growth + noise[variable] - done[variable] / 4
            if score < best_score:
                best, best_score, best_growth = index, score, growth
        variable, waiting, width = candidates[best], waiting - 1, width + best_growth
        candidates[best], taken[variable] = candidates[waiting], 1
        order[step], widths[step] = variable, width
        for arc in range(graph.starts[variable], graph.starts[variable + 1]):
            other = graph.neighbours[arc]
            if not taken[other] and not done[other]:
                candidates[waiting] = other
                waiting += 1
            done[other] += 1
            undone[other] -= 1
