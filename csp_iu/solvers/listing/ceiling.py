"""What a ceiling on cost means for search: more prohibitions, and a bound on partial labellings.

Every cost is kept twice. COST is the network's own, and decides. EXCESS is the same function
after sequential message passing (Kolmogorov, 2006), less its lower bound. No excess is negative,
so a partial labelling whose excess passes the slack has no completion under the ceiling.

The optimiser's kernels are not used for this. They keep messages apart from shared tables, whereas
search needs tables with the messages added in, and the costs pushed to the earliest variables.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget
from csp_iu.graphs import by_source
from csp_iu.jit import kernel
from csp_iu.network import Edges, Network
from csp_iu.solvers.listing.arcs import NEIGHBOUR

COST, EXCESS = range(2)
# Columns of `Prices.rows`, after SOURCE and NEIGHBOUR. A pair of labels is the entry
# ORIGIN + own label * OWN_STEP + other label * OTHER_STEP. SOFT marks a finite cost other than 0.
ORIGIN, OWN_STEP, OTHER_STEP, SOFT = range(2, 6)

# Message passing stops after so many rounds, or one that takes less than this share off the slack.
_MOST_ROUNDS, _STALL = 40, 1e-4
_ROUNDING = 1e-12  # of the sum of the costs' magnitudes


class Prices(NamedTuple):
    """The costs that a search must add up. They are empty when the ceiling cannot bind."""

    label_starts: Ints  # (variables + 1,)
    unary: Floats  # (2, labels): COST and EXCESS
    starts: Ints  # (variables + 1,) where each variable's rows start
    rows: Ints  # (arcs, 6)
    pairwise: Floats  # (2, entries)
    cutoffs: Floats  # (2,): what each sum must stay below

    @property
    def binding(self) -> bool:
        return len(self.cutoffs) > 0


_NO_INTS, _NO_COSTS = np.zeros(0, np.int64), np.zeros((2, 0))
_FREE = Prices(_NO_INTS, _NO_COSTS, _NO_INTS, _NO_INTS.reshape(0, 6), _NO_COSTS, np.zeros(0))


def tightened(network: Network, budget: Budget) -> tuple[Network, Prices]:
    """An equal network that forbids outright what its ceiling rules out, and what is left to sum.

    Lazy constraints count as costing nothing here.
    """
    if network.ceiling == math.inf or _most(network) < network.cutoff:
        return network, _FREE
    shapes = network.edges.tables.shapes[network.edges.table_index]
    limits.TABLE_ENTRIES.check(int(shapes.prod(axis=1).sum()))
    edges = network.edges.unshared()
    unary, pairwise = network.unary.copy(), edges.tables.values
    network = replace(network, unary=unary, edges=edges)
    starts, rows = by_source(_rows(edges), len(network.sizes))
    room = network.cutoff - network.constant
    prices = Prices(
        network.starts, np.stack([unary] * 2), starts, rows, np.stack([pairwise] * 2), np.zeros(2)
    )
    # Twice, because huge costs blur the sums until the first pass has forbidden them.
    for rounds in (0, _MOST_ROUNDS):
        prices.unary[:], prices.pairwise[:] = unary, pairwise
        blur = _ROUNDING * _sum_of_largest(network, np.abs(unary), np.abs(pairwise))
        slack = _raise_bound(prices, room + blur, rounds, budget)
        if not slack > 0:
            return replace(network, constant=math.inf), _FREE
        unary[prices.unary[EXCESS] >= slack] = np.inf
        pairwise[prices.pairwise[EXCESS] >= slack] = np.inf
        if _most(network) < network.cutoff:
            return network, _FREE
    prices.cutoffs[:] = room, slack
    return network, prices


def _most(network: Network) -> float:
    return network.constant + _sum_of_largest(network, network.unary, network.edges.tables.values)


def _sum_of_largest(network: Network, unary: Floats, pairwise: Floats) -> float:
    """The sum of each variable's and each edge's largest finite value."""

    def largest(values: Floats, starts: Ints) -> Floats:
        finite = np.where(values < np.inf, values, -np.inf)
        return np.nan_to_num(np.maximum.reduceat(finite, starts[:-1]), neginf=0.0)

    edges = network.edges
    of_edges = edges.weights * largest(pairwise, edges.tables.starts)[edges.table_index]
    return float(largest(unary, network.starts).sum() + of_edges.sum())


def _rows(edges: Edges) -> Ints:
    tables, ones = edges.tables, np.ones(len(edges), np.int64)
    origins, columns, soft = tables.starts[:-1], tables.shapes[:, 1], tables.soft
    forward = np.column_stack([edges.pairs, origins, columns, ones, soft])
    backward = np.column_stack([edges.pairs[:, ::-1], origins, ones, columns, soft])
    return np.concatenate([forward, backward])


def _raise_bound(prices: Prices, slack: float, rounds: int, budget: Budget) -> float:
    """Turn the costs in EXCESS into excesses, and return the slack above their lower bound."""
    slack -= _sweep(prices, math.inf, -1, 0.0)
    for _ in range(rounds):
        if not slack > 0 or budget.spent:
            break
        before = slack
        for direction in (1, -1):
            slack -= _sweep(prices, slack, direction, 1.0)
        if before - slack < _STALL * slack:
            break
    # Costs end on the earliest variables that can hold them, where search meets them soonest.
    return slack - _sweep(prices, slack, -1, 0.0) if rounds and slack > 0 else slack


@kernel
def _sweep(prices: Prices, slack: float, direction: int, restraint: float) -> float:
    """Gather each variable's costs and pass them on. Returns the rise in the bound.

    With a restraint of 1 a variable keeps the share that TRW-S keeps; with 0, none.
    """
    unary, pairwise, rows = prices.unary[EXCESS], prices.pairwise[EXCESS], prices.rows
    sizes, count, rise = prices.label_starts, len(prices.starts) - 1, 0.0
    for step in range(count):
        variable = step if direction > 0 else count - 1 - step
        first, end = sizes[variable], sizes[variable + 1]
        ahead, behind = 0, 0
        for arc in range(prices.starts[variable], prices.starts[variable + 1]):
            other = rows[arc, NEIGHBOUR]
            ahead += (other - variable) * direction > 0
            behind += (other - variable) * direction < 0
            for label in range(first, end):
                origin, least = rows[arc, ORIGIN] + (label - first) * rows[arc, OWN_STEP], np.inf
                for partner in range(sizes[other + 1] - sizes[other]):
                    if unary[sizes[other] + partner] < np.inf:
                        least = min(least, pairwise[origin + partner * rows[arc, OTHER_STEP]])
                unary[label] += least
                for partner in range(sizes[other + 1] - sizes[other] if least < np.inf else 0):
                    pairwise[origin + partner * rows[arc, OTHER_STEP]] -= least
        least = np.inf
        for label in range(first, end):
            least = min(least, unary[label])
        rise += least
        if not rise < slack:
            return np.inf
        for label in range(first, end):
            unary[label] = unary[label] - least if unary[label] - least < slack - rise else np.inf
            if ahead and unary[label] < np.inf:
                share = unary[label] / max(ahead, restraint * behind)
                unary[label] = max(0.0, unary[label] - ahead * share)
                for arc in range(prices.starts[variable], prices.starts[variable + 1]):
                    other = rows[arc, NEIGHBOUR]
                    if (other - variable) * direction > 0:
                        origin = rows[arc, ORIGIN] + (label - first) * rows[arc, OWN_STEP]
                        for partner in range(sizes[other + 1] - sizes[other]):
                            pairwise[origin + partner * rows[arc, OTHER_STEP]] += share
    return rise
