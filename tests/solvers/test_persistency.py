import itertools

import networkx
import numpy as np
import pytest

from csp_iu import Network, solve
from csp_iu.budget import Budget
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.optimising import persistency, search
from csp_iu.solvers.optimising.persistency import is_potts, persistent_labels
from tests.solvers.test_optimise import assert_exact
from tests.solvers.test_time_limits import Looks

KINDS = ["real", "ties", "hard", "huge"]


@pytest.fixture(autouse=True)
def always_reduce(monkeypatch):
    monkeypatch.setattr(search, "_LEAST_TO_REDUCE", 1)
    monkeypatch.setattr(persistency, "_STEPS_A_SLICE", 3)


def random_potts(seed, kind, count=6, labels=3):
    rng = np.random.default_rng(seed)

    def draw(*shape):
        return rng.integers(4, size=shape) if kind == "ties" else 2 * rng.normal(size=shape)

    unary, pairs = draw(count, labels).astype(float), rng.integers(count, size=(2 * count, 2))
    if kind in ("hard", "huge"):
        unary[rng.random(unary.shape) < 0.25] = np.inf if kind == "hard" else 1e30
    tables = [
        same + step * (1 - np.eye(labels)) for same, step in zip(draw(2), (1, 0.5), strict=True)
    ]
    index, weights = rng.integers(2, size=len(pairs)), np.abs(draw(len(pairs)))
    return Network.from_arrays(unary, pairs, tables, index, weights)


def all_costs(network):
    labellings = itertools.product(*map(range, network.sizes))
    return {each: cost for each in labellings if (cost := network.cost(each)) < np.inf}


@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_equals_brute_force(kind):
    for seed in range(15):
        network = random_potts(seed, kind)
        assert_exact(solve(network), all_costs(network), seed)


def test_every_optimum_has_the_persistent_labels():
    fixed = 0
    for seed in range(15):
        network = random_potts(seed, "ties")
        labels, costs = persistent_labels(network, Budget(None)), all_costs(network)
        best = min(costs.values())
        for optimum in (each for each, cost in costs.items() if cost == best):
            assert ((labels < 0) | (labels == optimum)).all(), seed
        fixed += (labels >= 0).sum()
    assert fixed > 15


def reached_by_spare_margin(network, label):
    unary, edges = network.unary.reshape(len(network), -1), network.edges
    graph = networkx.DiGraph()
    margins = np.delete(unary, label, axis=1).min(axis=1) - unary[:, label]
    for variable, margin in enumerate(margins):
        graph.add_edge("source", variable, capacity=max(margin, 0))
        graph.add_edge(variable, "sink", capacity=max(-margin, 0))
    for (one, other), index, weight in zip(
        edges.pairs, edges.table_index, edges.weights, strict=True
    ):
        border = weight * (edges.tables[index][0, 1] - edges.tables[index][0, 0])
        graph.add_edges_from([(one, other), (other, one)], capacity=border)
    flows = networkx.algorithms.flow.edmonds_karp(graph, "source", "sink")
    spare = [(*arc,) for *arc, data in flows.edges(data=True) if data["flow"] < data["capacity"]]
    open_arcs = networkx.DiGraph(spare)
    open_arcs.add_node("source")
    return networkx.descendants(open_arcs, "source")


@pytest.mark.parametrize("labels", [2, 3])
def test_the_flow_is_a_maximum_one(labels):
    cells = np.arange(144).reshape(12, 12)
    sides = [(cells[:, :-1], cells[:, 1:]), (cells[:-1], cells[1:])]
    pairs = np.concatenate([np.column_stack([a.ravel(), b.ravel()]) for a, b in sides])
    for seed in range(6):
        rng = np.random.default_rng(seed)
        unary = rng.integers(12, size=(144, labels)) + 3 * (
            cells.reshape(-1, 1) // 48 != range(labels)
        )
        weights = rng.integers(1, 6, len(pairs))
        network = Network.from_arrays(unary, pairs, 1 - np.eye(labels), weights=weights)
        found = persistent_labels(network, Budget(None))
        for label in range(labels):
            assert set(np.flatnonzero(found == label)) == reached_by_spare_margin(network, label)


@pytest.mark.parametrize(
    "table", [[[1, 0], [0, 1]], [[0, 1], [2, 0]], [[0, 1], [1, 0.5]], [[0, np.inf], [np.inf, 0]]]
)
def test_other_tables_are_not_potts(table):
    assert not is_potts(Network.from_arrays(np.zeros((2, 2)), [[0, 1]], [table]))


def test_wherever_time_runs_out_the_claims_are_true():
    for seed in range(5):
        network = random_potts(seed, "real")
        costs = all_costs(network)
        for looks in itertools.count():
            solution = optimise(network, Looks(looks))
            assert solution.bound <= min(costs.values()) + 1e-9
            assert solution.cost == pytest.approx(costs[tuple(solution.labels)])
            if solution.status == "optimal":
                assert_exact(solution, costs, seed)
                break
