"""The dual of a network's LP relaxation, as the arrays that kernels work on.

A message moves cost between a variable and one of its edges or clauses, which changes no
labelling's total (a reparametrisation). With the messages counted in:

- An edge (u, v) costs `weight * table[a, b] + u's message[a] + v's message[b]`.
- A clause has a multiplier for each literal. A positive one is paid if the literal is true, and
  the size of a negative one if it is false.
- A variable costs its unary cost less all its messages.

The least that a variable or a clause can cost is its *local bound*. Once every variable has been
visited, no edge costs less than zero on live labels, so the local bounds sum to a lower bound on
the network. What a labelling costs above that, its *excess*, is a sum of reduced costs, of which
none is negative.
"""

from typing import NamedTuple

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.graphs import Adjacency, breadth_first_order, starts_of
from csp_iu.jit import kernel
from csp_iu.network import Network

# The columns of `Dual.arcs`. An arc is an edge as seen from one of its ends. A pair of labels is
# the entry TABLE + own label * OWN_STEP + their label * THEIR_STEP of `Dual.tables`.
NEIGHBOUR, THEIR_MESSAGES, TABLE, OWN_STEP, THEIR_STEP, PROJECTION = range(6)
# The columns of `Dual.arc_costs`. LEAST_CHANGE is the least cost of two unequal labels.
WEIGHT, LEAST_CHANGE = range(2)
# The columns of `Clauses.literals`.
VARIABLE, CLAUSE, LABEL_SET = range(3)

# Unsigned, which spares every read in a kernel the test for a negative index.
_INDEX = np.uint32

# The share of variables with no earlier neighbour, past which the given order is a poor one.
_MOST_FRESH_STARTS = 0.1


class Clauses(NamedTuple):
    """Hard clauses. A last, impossible literal stands in where a clause has no runner-up."""

    starts: Ints  # (clauses + 1,) into `literals`
    literals: Ints  # (literals + 1, 3)
    label_sets: Bools  # (sets, labels): the labels that make a literal true
    variable_starts: Ints  # (variables + 1,) into `by_variable`
    by_variable: Ints  # (literals,)
    multipliers: Floats  # (literals + 1,)
    cheapest: Ints  # (clauses, 2): the two literals with the lowest multipliers


class Dual(NamedTuple):
    """A network and the state of the search on it. Only a visit to a variable changes its part."""

    starts: Ints  # (variables + 1,) into `unary` and `domain`
    unary: Floats
    arc_starts: Ints  # (variables + 1,) into `arcs`
    arcs: Ints  # (2 * edges, 6)
    arc_costs: Floats  # (2 * edges, 2)
    tables: Floats
    projections: Ints  # from PROJECTION, if not 0: the label that each hidden label agrees with
    rank: Ints  # (variables,) the place of each in the order of sweeps
    message_starts: Ints  # (variables + 1,) into `messages`, which has a run for each arc
    messages: Floats  # `inf` for pruned labels
    domain: Ints  # each variable's labels, the live ones first
    live: Ints  # (variables,) how many
    settled: Bools  # (variables,) down to one label, with nothing left to collect
    local_bounds: Floats  # (variables,) the least that each can cost
    labels: Ints  # (variables,) the latest rounding
    blame: Floats  # (variables,) the excess of that rounding around each variable
    active: Bools  # (variables,) scratch: the variables being swept
    scratch: Floats  # (2, most labels)
    clauses: Clauses


def dual_of(network: Network) -> Dual:
    """The dual in which every message is zero."""
    sizes, edges = network.sizes, network.edges
    count = len(sizes)
    degrees = np.bincount(edges.pairs.ravel(), minlength=count)
    message_starts = starts_of(degrees * sizes)
    limits.MESSAGES.check(int(message_starts[-1]))
    projections, projection_starts = _projections(network)
    dual = Dual(
        starts=network.starts.astype(_INDEX),
        unary=network.unary,
        arc_starts=starts_of(degrees).astype(_INDEX),
        arcs=np.empty((2 * len(edges), 6), _INDEX),
        arc_costs=np.empty((2 * len(edges), 2)),
        tables=edges.tables.values,
        projections=projections,
        rank=np.arange(count),
        message_starts=message_starts.astype(_INDEX),
        messages=np.zeros(message_starts[-1]),
        domain=np.empty(len(network.unary), _INDEX),
        live=sizes.astype(_INDEX),
        settled=np.zeros(count, np.bool_),
        local_bounds=np.zeros(count),
        labels=np.zeros(count, np.int64),
        blame=np.zeros(count),
        active=np.zeros(count, np.bool_),
        scratch=np.empty((2, sizes.max(initial=2))),
        clauses=_no_clauses(count),
    )
    least_change = np.empty(len(edges.tables))
    _find_least_changes(dual.tables, edges.tables.starts, edges.tables.shapes, least_change)
    tables = (
        edges.table_index,
        edges.weights,
        edges.tables.starts,
        least_change,
        projection_starts,
    )
    _link(dual, edges.pairs, tables, np.zeros(count, np.int64))
    # Hidden variables stay last, where rounding can always give them a label that fits.
    return dual if network.hidden else dual._replace(rank=_sweep_ranks(dual.arc_starts, dual.arcs))


def _projections(network: Network) -> tuple[Ints, Ints]:
    """A column of tuples for each edge to a hidden variable, and where each edge's starts."""
    columns, starts = [np.zeros(1, _INDEX)], np.zeros(len(network.edges), np.int64)
    if not network.hidden:
        return columns[0], starts
    pairs = np.sort(network.edges.pairs, axis=1)
    tied = np.flatnonzero(pairs[:, 1] >= len(network))
    for variable, other in pairs[tied].tolist():
        hidden = network.hidden[other - len(network)]
        columns.append(hidden.tuples[:, hidden.scope.index(variable)].astype(_INDEX))
    starts[tied] = np.cumsum([len(column) for column in columns[:-1]])
    return np.concatenate(columns), starts


def _no_clauses(variables: int) -> Clauses:
    return Clauses(
        starts=np.zeros(1, np.int64),
        literals=np.zeros((1, 3), np.int64),
        label_sets=np.zeros((0, 0), np.bool_),
        variable_starts=np.zeros(variables + 1, np.int64),
        by_variable=np.zeros(0, np.int64),
        multipliers=np.array([np.inf]),
        cheapest=np.zeros((0, 2), np.int64),
    )


def with_auxiliaries(dual: Dual, prices: Floats) -> Dual:
    """Append variables with no edges and two labels: off for nothing, and on at a price."""
    count = len(prices)

    def repeated(starts: Ints) -> Ints:
        return np.pad(starts, (0, count), mode="edge")

    return dual._replace(
        starts=np.append(dual.starts, dual.starts[-1] + 2 * np.arange(1, count + 1, dtype=_INDEX)),
        unary=np.append(dual.unary, np.column_stack([np.zeros(count), prices])),
        arc_starts=repeated(dual.arc_starts),
        rank=np.append(dual.rank, len(dual.rank) + np.arange(count)),
        message_starts=repeated(dual.message_starts),
        domain=np.append(dual.domain, np.arange(2 * count, dtype=_INDEX) % 2),
        live=np.append(dual.live, np.full(count, 2, _INDEX)),
        settled=np.pad(dual.settled, (0, count)),
        local_bounds=np.pad(dual.local_bounds, (0, count)),
        labels=np.pad(dual.labels, (0, count)),
        blame=np.pad(dual.blame, (0, count)),
        active=np.pad(dual.active, (0, count)),
        clauses=dual.clauses._replace(variable_starts=repeated(dual.clauses.variable_starts)),
    )


def with_clauses(dual: Dual, widths: Ints, variables: Ints, sets: Ints, label_sets: Bools) -> Dual:
    """Append clauses of one or more literals. `label_sets` extends the dual's own."""
    old = dual.clauses
    owners = len(old.cheapest) + np.repeat(np.arange(len(widths)), widths)
    added = np.column_stack([variables, owners, sets])
    literals = np.concatenate([old.literals[:-1], added, old.literals[-1:]])
    ends = old.starts[-1] + np.cumsum(widths)
    cheapest = np.column_stack([ends - 1, np.where(widths > 1, ends - 2, -1)])
    dual.settled[variables] = False
    clauses = Clauses(
        starts=np.append(old.starts, ends),
        literals=literals,
        label_sets=label_sets,
        variable_starts=starts_of(np.bincount(literals[:-1, VARIABLE], minlength=len(dual.live))),
        by_variable=np.argsort(literals[:-1, VARIABLE], kind="stable"),
        multipliers=np.concatenate(
            [old.multipliers[:-1], np.zeros(len(added)), old.multipliers[-1:]]
        ),
        cheapest=np.concatenate([old.cheapest, cheapest]),
    )
    return dual._replace(clauses=clauses)


def sum_of_local_bounds(dual: Dual) -> float:
    """The lower bound, less the network's constant."""
    of_clauses = np.maximum(dual.clauses.multipliers[dual.clauses.cheapest[:, 0]], 0)
    return float(dual.local_bounds.sum() + of_clauses.sum())


def live_costs(dual: Dual, variables: int, labels: Ints | None = None, most: float = 0.0) -> Floats:
    """(variables, labels): the unary costs of the first variables, with `inf` for pruned labels.

    Given their `labels`, each edge among them adds what it would cost, up to `most`.
    """
    costs = np.full((variables, np.diff(dual.starts[: variables + 1]).max(initial=0)), np.inf)
    _sum_live_costs(dual, np.zeros(0, np.int64) if labels is None else labels, most, costs)
    return costs


@kernel
def _sum_live_costs(dual: Dual, labels: Ints, most: float, costs: Floats) -> None:
    for variable in range(len(costs)):
        start = dual.starts[variable]
        for index in range(start, start + dual.live[variable]):
            label = dual.domain[index]
            cost = dual.unary[start + label]
            for arc in range(dual.arc_starts[variable], dual.arc_starts[variable + 1]):
                other = dual.arcs[arc, NEIGHBOUR]
                if other < len(labels):
                    entry = dual.arcs[arc, TABLE] + label * dual.arcs[arc, OWN_STEP]
                    entry += labels[other] * dual.arcs[arc, THEIR_STEP]
                    cost += min(dual.arc_costs[arc, WEIGHT] * dual.tables[entry], most)
            costs[variable, label] = cost


@kernel
def _find_least_changes(values: Floats, starts: Ints, shapes: Ints, least: Floats) -> None:
    for table in range(len(least)):
        rows, columns = shapes[table, 0], shapes[table, 1]
        lowest = np.inf
        for row in range(rows):
            for column in range(columns):
                if row != column or rows != columns:
                    lowest = min(lowest, values[starts[table] + row * columns + column])
        least[table] = lowest


@kernel
def _link(
    dual: Dual, pairs: Ints, tables: tuple[Ints, Floats, Ints, Floats, Ints], used: Ints
) -> None:
    """Fill in the domains, cheapest labels and arcs. `used` counts each variable's arcs."""
    table_index, weights, table_starts, least_change, projection_starts = tables
    for variable in range(len(used)):
        start = dual.starts[variable]
        for label in range(dual.live[variable]):
            dual.domain[start + label] = label
            if dual.unary[start + label] < dual.unary[start + dual.labels[variable]]:
                dual.labels[variable] = label
    for edge in range(len(pairs)):
        columns = dual.live[pairs[edge, 1]]
        for end in range(2):
            own, other = pairs[edge, end], pairs[edge, 1 - end]
            arc = dual.arc_starts[own] + used[own]
            dual.arcs[arc, NEIGHBOUR] = other
            dual.arcs[arc, THEIR_MESSAGES] = (
                dual.message_starts[other] + used[other] * dual.live[other]
            )
            dual.arcs[arc, TABLE] = table_starts[table_index[edge]]
            dual.arcs[arc, OWN_STEP] = 1 if end else columns
            dual.arcs[arc, THEIR_STEP] = columns if end else 1
            dual.arcs[arc, PROJECTION] = projection_starts[edge]
            dual.arc_costs[arc, WEIGHT] = weights[edge]
            dual.arc_costs[arc, LEAST_CHANGE] = weights[edge] * least_change[table_index[edge]]
        used[pairs[edge, 0]] += 1
        used[pairs[edge, 1]] += 1


def _sweep_ranks(arc_starts: Ints, arcs: Ints) -> Ints:
    """Each variable's place in the order of sweeps.

    A sweep carries news only along paths that run forwards, so a good order has few variables with
    no earlier neighbour. Raster order is good. One that is not gives way to breadth-first order.
    """
    count = len(arc_starts) - 1
    if _fresh_starts(arc_starts, arcs) <= _MOST_FRESH_STARTS * count:
        return np.arange(count)
    order, _ = breadth_first_order(Adjacency(arc_starts, arcs[:, NEIGHBOUR]), np.arange(count))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(count)
    return ranks


@kernel
def _fresh_starts(arc_starts: Ints, arcs: Ints) -> int:
    found = 0
    for variable in range(len(arc_starts) - 1):
        fresh = arc_starts[variable] < arc_starts[variable + 1]
        for arc in range(arc_starts[variable], arc_starts[variable + 1]):
            fresh &= arcs[arc, NEIGHBOUR] > variable
        found += fresh
    return found
