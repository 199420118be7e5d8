"""Primal heuristics: from a labelling that lazy constraints refuse to one that they accept.

They only propose. The incumbent prices what they return, so no proof rests on them.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget
from csp_iu.network import NO_HINT, Network
from csp_iu.solvers.optimising.combilp import dilated, patches
from csp_iu.solvers.optimising.dual import Dual, live_costs

# Hints can go round in circles, so both heuristics give up after so many rounds.
_MOST_STEPS, _MOST_CROSSINGS = 40, 6
# In changed variables: what it costs to ignore the latest hints, and the earlier ones.
_NEW_HINT, _OLD_HINT = 1000, 30


def mend(
    network: Network,
    dual: Dual,
    change: float,
    minimise: Callable[[Network], Ints | None],
    budget: Budget,
) -> Ints:
    """Follow hints from the dual's labels. The result may still be refused.

    Each step solves the pairwise network, priced so that it follows all the hints that it can and
    changes as few other variables as it must. `change` outweighs any one cost.
    """
    labels, costs = dual.labels[: len(network)].copy(), live_costs(dual, len(network))
    count, width = costs.shape
    exists = np.arange(width) < network.sizes[:count, None]
    hidden = network.unary[network.starts[count] :]
    earlier, discouraged = np.zeros(costs.shape, np.bool_), np.zeros(costs.shape)
    for step in budget.until_spent(range(_MOST_STEPS)):
        moved = labels[:, None] != np.arange(width)
        in_context = live_costs(dual, count, labels, change) + discouraged * moved
        hints = _hints(network, labels, in_context, budget)
        if budget.spent:
            break
        if not hints and (step or replace(network, lazy=()).cost(labels) < np.inf):
            break
        against = _excluded(hints, costs.shape)
        earlier = np.where(against.any(axis=1, keepdims=True), against, earlier)
        # Going back on advice gets dearer each time, which breaks cycles.
        discouraged += change * against
        priced = costs + change * (moved + _OLD_HINT * earlier + _NEW_HINT * against)
        unary = np.concatenate([priced[exists], hidden])
        if (found := minimise(replace(network, unary=unary, lazy=(), ceiling=np.inf))) is None:
            break
        labels = found
    return labels


def crossed(network: Network, dual: Dual, best: Ints, other: Ints, budget: Budget) -> Ints:
    """Crossover: `best`, with those patches of `other` that are cheaper and draw no hint.

    A patch is a set of variables at which the two differ, joined by edges and clauses.
    """
    differs = np.zeros(len(dual.live), np.bool_)
    differs[: len(best)] = best != other
    patch = patches(dual, differs)[: len(best)]
    gains = np.bincount(patch, _own_costs(network, best) - _own_costs(network, other))
    first, second = network.edges.pairs.T
    by_edge = network.edges.costs(best) - network.edges.costs(other)
    gains += np.bincount(patch[np.where(differs[first], first, second)], by_edge, len(gains))
    taken, costs = gains > 0, live_costs(dual, len(best))
    for _ in range(_MOST_CROSSINGS):
        labels = np.where(taken[patch], other, best)
        marks = np.zeros_like(differs)
        marks[[variable for variable, _ in _hints(network, labels, costs, budget)]] = True
        doubtful = patch[dilated(dual, marks, through_clauses=True)[: len(best)]]
        if not taken[doubtful].any():
            break
        taken[doubtful] = False
    return labels


def _own_costs(network: Network, labels: Ints) -> Floats:
    return network.unary.take(network.starts[:-1] + labels)


def _hints(network: Network, labels: Ints, costs: Floats, budget: Budget) -> list[tuple[int, int]]:
    return [
        hint
        for constraint in budget.until_spent(network.lazy)
        for hint in budget.until_spent(constraint.mend(labels, costs))
        if hint != NO_HINT
    ]


def _excluded(hints: Iterable[tuple[int, int]], shape: tuple[int, ...]) -> Bools:
    by_bits: dict[int, list[int]] = {}
    for variable, bits in hints:
        by_bits.setdefault(bits, []).append(variable)
    excluded = np.zeros(shape, np.bool_)
    for bits, variables in by_bits.items():
        excluded[variables] |= np.array([not bits >> label & 1 for label in range(shape[1])])
    return excluded
