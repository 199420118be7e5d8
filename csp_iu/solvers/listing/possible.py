"""The labels that each variable takes in at least one labelling."""

import math

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget
from csp_iu.network import Network
from csp_iu.solvers.listing import backjumping
from csp_iu.solvers.listing.ordered_search import OrderedSearch, live_constraints

_SEARCH_SECONDS = 0.05  # A search in fixed order succeeds at once or thrashes, so it gets little.
_REPAIRS_A_SLICE = 2048  # between looks at the budget


def find_witness(network: Network, budget: Budget) -> tuple[Ints | None, bool]:
    """Some labelling of the visible variables, if one is found, and whether that is settled."""
    search = OrderedSearch(network, budget)
    labels = search.first(Budget(min(_SEARCH_SECONDS, budget.remaining)))
    if labels is not None:
        return labels[: len(network)], True
    if search.finished or budget.spent:
        return None, search.finished
    from csp_iu.solvers.optimise import optimise

    solution = optimise(network, budget)
    if solution.interrupted:
        raise KeyboardInterrupt
    return solution.labels, solution.labels is not None or solution.status == "infeasible"


def possible_labels(network: Network, budget: Budget) -> tuple[Bools, bool]:
    """Which entries of the visible variables' `unary` some labelling uses, and whether that is all.

    Every marked entry has a witness. When the answer is complete, every other is refuted.
    """
    possible = np.zeros(network.starts[len(network)], np.bool_)
    witness, settled = find_witness(network, budget)
    if witness is None:
        return possible, settled
    firsts = network.starts[: len(network)]
    possible[firsts + witness] = True
    search = OrderedSearch(network, budget)
    allowed = search.allowed
    _repair(search, witness, possible, allowed, budget)
    for variable, label in _marked_labels(network, allowed[: len(possible)] & ~possible):
        if budget.spent:
            break
        if possible[entry := firsts[variable] + label]:
            continue
        pinned = allowed.copy()
        pinned[firsts[variable] : network.starts[variable + 1]] = False
        pinned[entry] = True
        witness, settled = find_witness(network.restricted(pinned), budget)
        if witness is not None:
            possible[firsts + witness] = True
        elif settled:
            allowed[entry] = False
    return possible, bool((allowed[: len(possible)] == possible).all())


def _marked_labels(network: Network, marks: Bools) -> Ints:
    """The (variable, label) of each marked entry."""
    entries = np.flatnonzero(marks)
    variables = np.searchsorted(network.starts, entries, side="right") - 1
    return np.column_stack([variables, entries - network.starts[variables]])


def _repair(
    search: OrderedSearch, witness: Ints, possible: Bools, allowed: Bools, budget: Budget
) -> None:
    """Mark what small changes to a witness reach, and strike out what propagation refutes."""
    network, labels = search.network, search.state.labels
    tuples = [hidden.label_under(witness) for hidden in network.hidden]
    whole = np.concatenate([witness, tuples]).astype(np.int64)
    untried = _marked_labels(network, allowed[: len(possible)] & ~possible)
    # Repairs know only the hard tables, so anything else must pass them one by one.
    checked = search.prices.binding or bool(live_constraints(network))
    step = 1 if checked else _REPAIRS_A_SLICE
    for start in range(0, len(untried), step):
        if budget.spent:
            return
        some = untried[start : start + step]
        outcomes = np.empty(len(some), np.int64)
        labels[:] = whole
        backjumping.repair(search.arcs, search.state, whole, some, outcomes)
        entries = network.starts[some[:, 0]] + some[:, 1]
        allowed[entries[outcomes == backjumping.REFUTED]] = False
        if not checked or network.cost(labels[: len(network)]) < math.inf:
            possible[entries[outcomes == backjumping.REPAIRED]] = True
