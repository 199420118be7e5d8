"""Networks whose labellings are known, for the enumerator and the counter."""

import math
from dataclasses import replace

import numpy as np

from csp_iu.network import Auxiliary, Cut, LazyConstraint, Network
from tests.random_networks import brute_force, random_factors

TWISTS = ["plain", "ceiling", "lazy", "lazy under a ceiling"]


class AtMost(LazyConstraint):
    """At most `most` of the variables take label 0, or else `price` is paid."""

    def __init__(self, variables, most, style="clause", price=math.inf):
        self.variables, self.most, self.style, self.price = variables, most, style, price
        self.hard = price == math.inf
        self.calls = 0

    def scope(self):
        return self.variables

    def cost(self, labels):
        self.calls += 1
        return self.price if (labels[self.variables] == 0).sum() > self.most else 0.0

    def cuts(self, labels, auxiliaries_on, costs=None):
        zeros = [int(each) for each in self.variables if labels[each] == 0][: self.most + 1]
        clause = tuple((each, ~1) for each in zeros)
        if len(zeros) <= self.most:
            return
        if not self.hard:
            yield Cut((*clause, (Auxiliary(self, self.price), 0b10)))
        elif self.style == "clause":
            yield Cut(clause)
        elif self.style == "linear":
            literals = tuple((int(each), 1) for each in self.variables)
            yield Cut(literals, (-1,) * len(literals), -self.most)
        else:
            yield Cut((*clause, (Auxiliary(self), 0b10)))
            yield Cut(((Auxiliary(self), 0b01),))


def twisted_case(seed, kind, twist):
    """A random network, its factors, and its sorted labellings by brute force."""
    rng = np.random.default_rng(seed)
    sizes, factors = random_factors(rng, kind)
    lazy = []
    for _ in range(rng.integers(1, 3) if "lazy" in twist else 0):
        scope = np.flatnonzero(rng.random(len(sizes)) < 0.5)
        style, price = (
            rng.choice(["clause", "linear", "auxiliary"]),
            rng.choice([np.inf, np.inf, 1]),
        )
        lazy.append(AtMost(scope, int(rng.integers(0, 3)), style, price))
    costs = brute_force(sizes, factors, lambda labels: sum(each.cost(labels) for each in lazy))
    network = replace(Network.from_factors(sizes, factors), lazy=tuple(lazy))
    if "ceiling" in twist and costs:
        network = network.under(rng.choice([*costs.values(), min(costs.values()) - 1]))
    return network, factors, sorted(each for each in costs if costs[each] < network.cutoff)


def forbidding(allowed):
    return np.where(allowed, 0.0, np.inf)


def grid_edges(width, height):
    cells = np.arange(width * height).reshape(height, width)
    across = np.column_stack([cells[:, :-1].ravel(), cells[:, 1:].ravel()])
    return across, np.column_stack([cells[:-1].ravel(), cells[1:].ravel()])


def agrarian(width, height):
    unary = np.zeros((height, width, 3))
    unary[:, 0, 2] = unary[:, -1, :2] = np.inf
    tables = forbidding([[[1, 1, 0], [0, 1, 1], [0, 0, 1]], [[1, 1, 0], [0, 1, 0], [0, 0, 1]]])
    across, down = grid_edges(width, height)
    which = np.repeat([0, 1], [len(across), len(down)])
    return Network.from_arrays(unary.reshape(-1, 3), np.vstack([across, down]), tables, which)


def colouring(variables, edges, colours):
    different = forbidding(~np.eye(colours, dtype=bool))
    return Network.from_arrays(np.zeros((variables, colours)), edges, different[None])


def tight_network(seed, variables=14, labels=4):
    """Near the threshold of feasibility, where search meets many conflicts."""
    rng = np.random.default_rng(seed)
    edges = np.argwhere(np.triu(rng.random((variables, variables)) < 0.45, 1))
    tables = forbidding(rng.random((len(edges), labels, labels)) < 0.68)
    return Network.from_arrays(np.zeros((variables, labels)), edges, tables)


def spread(network, stretch):
    """The same uniform network with label k renamed `k * stretch`, and the others forbidden."""
    variables, labels, edges = len(network), int(network.sizes[0]), network.edges
    unary = np.full((variables, labels * stretch), np.inf)
    unary[:, ::stretch] = network.unary.reshape(variables, labels)
    tables = edges.tables.values.reshape(-1, labels, labels).repeat(stretch, 1).repeat(stretch, 2)
    wide = Network.from_arrays(unary, edges.pairs, tables, edges.table_index, edges.weights)
    return wide.under(network.ceiling)
