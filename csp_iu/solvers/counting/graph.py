"""Which variables still depend on each other once arc consistency holds."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import Adjacency, by_source
from csp_iu.jit import kernel
from csp_iu.solvers.listing.arcs import NEIGHBOUR, SUPPORTS, Arcs
from csp_iu.solvers.listing.ceiling import SOFT, Prices


def live_arcs(arcs: Arcs, domains: Ints) -> Arcs:
    """The arcs that forbid some pair of the labels that are left."""
    live = np.zeros(len(arcs.rows), np.bool_)
    _mark_live(arcs, domains, live)
    starts, rows = by_source(arcs.rows[live], len(arcs.starts) - 1)
    return arcs._replace(starts=starts, rows=rows)


def graph_of(arcs: Arcs, prices: Prices) -> Adjacency:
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
def _mark_live(arcs: Arcs, domains: Ints, live: Bools) -> None:
    words = arcs.word_starts
    for word in range(len(domains)):
        variable = arcs.owners[word]
        for arc in range(arcs.starts[variable], arcs.starts[variable + 1]):
            other, bits = arcs.rows[arc, NEIGHBOUR], domains[word]
            width = words[other + 1] - words[other]
            while bits:
                label = (word - words[variable]) * 64 + trailing_zeros(bits)
                for part in range(width):
                    supports = arcs.masks[arcs.rows[arc, SUPPORTS] + label * width + part]
                    live[arc] |= domains[words[other] + part] & ~supports != 0
                bits &= bits - 1


@kernel
def _thin(graph: Adjacency, chosen: Bools) -> None:
    for variable in range(len(chosen)):
        if chosen[variable]:
            for arc in range(graph.starts[variable], graph.starts[variable + 1]):
                chosen[graph.neighbours[arc]] = False
