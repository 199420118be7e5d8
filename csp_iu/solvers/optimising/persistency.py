"""Labels that every optimum of a Potts network has, found by minimum cuts (Kovtun, 2003).

Each label is set against all the others. A variable's *margin* is what its cheapest other label
costs more than this one. Positive margins flow along the edges, each of which carries at most what
it charges for a border, and negative ones absorb them. Take the variables that spare margin can
still reach at the end: giving the label to any of them that lack it would lower the cost.

The flow is found as by Boykov and Kolmogorov (2004), but with trees from the sources alone. So a
label's work stays near the places where it is cheapest, and all labels share about one pass.
"""

from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget
from csp_iu.jit import inlined, kernel
from csp_iu.network import Network

# What stands in `_Flow.parents` in place of an arc.
_ROOT, _ORPHAN, _FREE, _UNSEEN = -1, -2, -3, -4
# The entries of `_Flow.counters`.
_HEAD, _WAITING, _ORPHANS, _SEEN, _CLOCK, _STEPS = range(6)
# The budget is looked at after this many steps, which is some hundredths of a second.
_STEPS_A_SLICE = 1_000_000
_EFFORT_OF_A_STEP = 3e-8
_FAR = 2**31 - 1


class _Flow(NamedTuple):
    """Edge e has the arcs 2e, from its first variable, and 2e + 1, from its second."""

    unary: Floats  # (variables, labels)
    cheapest: Ints  # (variables,) the label
    arc_starts: Ints  # (variables + 1,) into `arcs`
    arcs: Ints  # those that leave each variable
    tails: Ints  # (2 * edges,) the variable that each arc leaves
    capacities: Floats  # (edges,)
    flows: Floats  # (edges,) from the first variable to the second
    margins: Floats  # (variables,) what is left of each
    parents: Ints  # (variables,) the arc by which each joined a tree
    depths: Ints  # (variables,) in its tree, when `checked`
    checked: Ints  # (variables,) the clock when it was last known to have a root
    queue: Ints  # (variables,) a ring of those that may pass on more
    is_queued: Bools
    orphans: Ints  # (variables,) a stack of those that have lost their parent
    seen: Ints  # (variables,) those that this label has reached
    counters: Ints


def is_potts(network: Network) -> bool:
    """Whether every edge costs one amount for equal labels, and one no smaller for the rest."""
    sizes, tables = network.sizes, network.edges.tables
    if network.lazy or network.hidden or not len(tables) or not 1 < sizes.min() == sizes.max():
        return False
    stack, is_same = tables.values.reshape(-1, sizes[0], sizes[0]), np.eye(sizes[0], dtype=bool)
    same, different = stack[:, :1, :1], stack[:, :1, 1:2]
    is_ordered = ((same <= different) & (different < np.inf)).all()
    return bool(is_ordered and (stack == np.where(is_same, same, different)).all())


def persistent_labels(network: Network, budget: Budget) -> Ints:
    """For each variable of a Potts network, its label in every optimum, or -1 if not known."""
    flow, labels = _no_flow(network), np.full(len(network), -1)
    if np.isinf(flow.unary[np.arange(len(network)), flow.cheapest]).any():
        return labels
    for label in budget.until_spent(np.flatnonzero(np.bincount(flow.cheapest)).tolist()):
        _plant_trees(flow, label)
        while flow.counters[_WAITING]:
            budget.effort -= _EFFORT_OF_A_STEP * _grow_trees(flow, label, _STEPS_A_SLICE)
            if budget.spent:
                return labels
        _harvest(flow, label, labels)
    return labels


def _no_flow(network: Network) -> _Flow:
    edges, count = network.edges, len(network)
    unary, tables = network.unary.reshape(count, -1), edges.tables
    borders = tables.values[tables.starts[:-1] + 1] - tables.values[tables.starts[:-1]]
    flow = _Flow(
        unary=unary,
        cheapest=unary.argmin(axis=1),
        arc_starts=np.zeros(count + 1, np.uint32),
        arcs=np.empty(2 * len(edges), np.uint32),
        tails=edges.pairs.astype(np.uint32).ravel(),
        capacities=borders[edges.table_index] * edges.weights,
        flows=np.zeros(len(edges)),
        margins=np.empty(count),
        parents=np.full(count, _UNSEEN),
        depths=np.empty(count, np.int32),
        checked=np.zeros(count, np.int64),
        queue=np.empty(count, np.uint32),
        is_queued=np.zeros(count, np.bool_),
        orphans=np.empty(count, np.uint32),
        seen=np.empty(count, np.uint32),
        counters=np.zeros(_STEPS + 1, np.int64),
    )
    _list_arcs(flow.tails, flow.arc_starts, flow.arcs)
    return flow


@kernel
def _list_arcs(tails: Ints, starts: Ints, arcs: Ints) -> None:
    for tail in tails:
        starts[tail] += 1
    for variable in range(1, len(starts)):
        starts[variable] += starts[variable - 1]
    for arc in range(len(tails) - 1, -1, -1):
        starts[tails[arc]] -= 1
        arcs[starts[tails[arc]]] = arc


@inlined
def _residual(flow: _Flow, arc: int) -> float:
    """How much more an arc can carry."""
    carried = flow.flows[arc >> 1]
    return float(flow.capacities[arc >> 1] + (carried if arc & 1 else -carried))


@inlined
def _push(stack: Ints, counters: Ints, size: int, variable: int) -> None:
    stack[counters[size]] = variable
    counters[size] += 1


@inlined
def _enqueue(flow: _Flow, variable: int) -> None:
    if not flow.is_queued[variable]:
        end = flow.counters[_HEAD] + flow.counters[_WAITING]
        flow.queue[end if end < len(flow.queue) else end - len(flow.queue)] = variable
        flow.is_queued[variable] = True
        flow.counters[_WAITING] += 1


@inlined
def _dequeue(flow: _Flow) -> int:
    head = flow.counters[_HEAD]
    flow.counters[_HEAD] = head + 1 if head + 1 < len(flow.queue) else 0
    flow.counters[_WAITING] -= 1
    flow.is_queued[flow.queue[head]] = False
    return int(flow.queue[head])


@inlined
def _make_orphan(flow: _Flow, variable: int) -> None:
    flow.parents[variable] = _ORPHAN
    _push(flow.orphans, flow.counters, _ORPHANS, variable)


@kernel
def _plant_trees(flow: _Flow, label: int) -> None:
    """Make a root of each variable whose margin is positive."""
    for variable in range(len(flow.cheapest)):
        if flow.cheapest[variable] == label:
            rival = np.inf
            for other in range(flow.unary.shape[1]):
                rival = min(rival, flow.unary[variable, other] if other != label else np.inf)
            if rival > flow.unary[variable, label]:
                flow.margins[variable] = rival - flow.unary[variable, label]
                flow.parents[variable] = _ROOT
                _push(flow.seen, flow.counters, _SEEN, variable)
                _enqueue(flow, variable)


@inlined
def _carry(flow: _Flow, arc: int, amount: float) -> None:
    flow.flows[arc >> 1] += -amount if arc & 1 else amount


@inlined
def _augment(flow: _Flow, last: int) -> None:
    """Send along an arc as much as the path from the root can carry, and its head can absorb."""
    sink, variable = flow.tails[last ^ 1], flow.tails[last]
    amount = min(-flow.margins[sink], _residual(flow, last))
    while flow.parents[variable] != _ROOT:
        arc = flow.parents[variable]
        amount, variable = min(amount, _residual(flow, arc)), flow.tails[arc]
        flow.counters[_STEPS] += 1
    amount = min(amount, flow.margins[variable])
    flow.margins[sink] += amount
    _carry(flow, last, amount)
    variable = flow.tails[last]
    while flow.parents[variable] != _ROOT:
        arc = flow.parents[variable]
        if _residual(flow, arc) <= amount:
            _make_orphan(flow, variable)
        _carry(flow, arc, amount)
        variable = flow.tails[arc]
    flow.margins[variable] -= amount
    if flow.margins[variable] == 0:
        _make_orphan(flow, variable)


@inlined
def _depth(flow: _Flow, start: int) -> int:
    """The steps up to a root, or `_FAR` if an orphan is on the way. The answer is remembered."""
    clock, depth, variable = flow.counters[_CLOCK], 0, start
    while flow.checked[variable] != clock and flow.parents[variable] >= 0:
        depth, variable = depth + 1, flow.tails[flow.parents[variable]]
    flow.counters[_STEPS] += depth
    if flow.parents[variable] == _ORPHAN:
        return _FAR
    top = variable
    depth += 0 if flow.parents[top] == _ROOT else flow.depths[top]
    variable, below = start, 0
    while variable != top:
        flow.depths[variable], flow.checked[variable] = depth - below, clock
        below, variable = below + 1, flow.tails[flow.parents[variable]]
    return depth


@inlined
def _adopt(flow: _Flow, orphan: int) -> None:
    """Give an orphan the parent that is nearest a root. Without one, its children are orphans."""
    first, stop = flow.arc_starts[orphan], flow.arc_starts[orphan + 1]
    parent, least = _FREE, _FAR
    for index in range(first, stop):
        inward = int(flow.arcs[index]) ^ 1
        other = int(flow.tails[inward])
        if flow.parents[other] >= _ROOT and _residual(flow, inward) > 0:
            depth = _depth(flow, other)
            if depth < least:
                parent, least = inward, depth
    flow.parents[orphan] = parent
    flow.counters[_STEPS] += 1
    if parent != _FREE:
        return
    for index in range(first, stop):
        outward = int(flow.arcs[index])
        other = int(flow.tails[outward ^ 1])
        if flow.parents[other] >= _ORPHAN and _residual(flow, outward ^ 1) > 0:
            _enqueue(flow, other)  # It may yet find a root, and then reach this one again.
        if flow.parents[other] == outward:
            _make_orphan(flow, other)


@inlined
def _branch(flow: _Flow, variable: int, label: int) -> None:
    """Fill what a variable's free neighbours can absorb, and then add them to its tree."""
    counters = flow.counters
    for index in range(flow.arc_starts[variable], flow.arc_starts[variable + 1]):
        arc = int(flow.arcs[index])
        other = int(flow.tails[arc ^ 1])
        if flow.parents[other] == _UNSEEN:
            best = flow.unary[other, flow.cheapest[other]]
            flow.margins[other], flow.parents[other] = best - flow.unary[other, label], _FREE
            _push(flow.seen, counters, _SEEN, other)
        while flow.parents[other] == _FREE and _residual(flow, arc) > 0:
            if flow.margins[other] == 0:
                flow.parents[other] = arc
                _enqueue(flow, other)
                break
            _augment(flow, arc)
            counters[_CLOCK] += 1
            while counters[_ORPHANS]:
                counters[_ORPHANS] -= 1
                _adopt(flow, int(flow.orphans[counters[_ORPHANS]]))
            if flow.parents[variable] == _FREE:
                return


@kernel
def _grow_trees(flow: _Flow, label: int, most_steps: int) -> int:
    """Work through the queue for about so many steps. Returns how many were taken."""
    counters = flow.counters
    counters[_STEPS] = 0
    while counters[_WAITING] and counters[_STEPS] < most_steps:
        variable = _dequeue(flow)
        counters[_STEPS] += 1
        if flow.parents[variable] != _FREE:
            _branch(flow, variable, label)
    return int(counters[_STEPS])


@kernel
def _harvest(flow: _Flow, label: int, labels: Ints) -> None:
    """Give the label to the variables in trees, and clear the flow for the next one."""
    for variable in flow.seen[: flow.counters[_SEEN]]:
        if flow.parents[variable] != _FREE:
            labels[variable] = label
        if flow.parents[variable] != _ROOT:  # Two roots send each other nothing.
            for index in range(flow.arc_starts[variable], flow.arc_starts[variable + 1]):
                flow.flows[flow.arcs[index] >> 1] = 0.0
        flow.parents[variable] = _UNSEEN
    flow.counters[_SEEN] = 0
