import math
from dataclasses import replace

import numpy as np
import pytest

from csp_iu import InputError, Network, solve
from csp_iu.budget import Budget
from csp_iu.solvers import ranking
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.optimising import branch_and_bound, cpsat, message_passing
from tests.lazy_examples import random_lazy
from tests.random_networks import KINDS, brute_force, random_case, random_factors


@pytest.fixture(params=["native", "cpsat core", "cpsat"])
def engine(request, monkeypatch):
    if request.param == "cpsat core":
        monkeypatch.setattr(branch_and_bound, "BRANCHING_WORK", 0)
    return "cpsat" if request.param == "cpsat" else "native"


def assert_exact(solution, costs, seed):
    if not costs:
        assert (solution.status, solution.labels) == ("infeasible", None), seed
        return
    best = min(costs.values())
    assert solution.status == "optimal", seed
    assert solution.cost == pytest.approx(best, rel=1e-6, abs=1e-6), seed
    assert costs[tuple(solution.labels)] == pytest.approx(solution.cost), seed
    assert solution.bound <= best + 1e-12 * max(1, abs(best)), seed


@pytest.mark.parametrize("kind", KINDS)
def test_the_optimum_equals_brute_force(kind, engine):
    for seed in range(60):
        network, costs = random_case(seed, kind)
        assert_exact(solve(network, engine=engine), costs, seed)


@pytest.mark.parametrize("kind", ["real", "ties", "hard", "signed"])
def test_a_ceiling_is_inclusive(kind, engine):
    for seed in range(25):
        network, costs = random_case(seed, kind)
        best = min(costs.values(), default=0)
        assert_exact(solve(network.under(best), engine=engine), costs, seed)
        assert_exact(solve(network.under(best - 0.01), engine=engine), {}, seed)


@pytest.mark.parametrize("kind", ["real", "ties", "hard", "frustrated"])
def test_lazy_constraints_equal_brute_force(kind, engine):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        sizes, factors = random_factors(rng, kind)
        lazy = random_lazy(rng, sizes)
        costs = brute_force(sizes, factors, lambda x, lazy=lazy: sum(c.cost(x) for c in lazy))
        network = replace(Network.from_factors(sizes, factors), lazy=lazy)
        assert_exact(solve(network, engine=engine), costs, seed)


@pytest.mark.parametrize("kind", ["real", "ties", "frustrated"])
def test_a_rough_aim_is_met_and_its_claims_are_true(kind):
    for seed in range(40):
        network, costs = random_case(seed, kind)
        solution, best = optimise(network, Budget(None), aim=0.2), min(costs.values())
        assert solution.bound <= best + 1e-9, seed
        assert solution.cost <= best + 0.2 * max(1, abs(solution.cost), abs(best)) + 1e-9, seed
        assert solution.status == "feasible" or solution.cost == pytest.approx(best), seed


def spin_glass(seed, side, field=0.3):
    rng = np.random.default_rng(seed)
    cells = np.arange(side * side).reshape(side, side)
    neighbours = [(cells[:, :-1], cells[:, 1:]), (cells[:-1], cells[1:])]
    edges = np.concatenate([np.column_stack([a.ravel(), b.ravel()]) for a, b in neighbours])
    unary = rng.normal(0, field, (side * side, 2))
    return Network.from_arrays(unary, edges, np.eye(2), weights=rng.normal(0, 1, len(edges)))


def test_frustrated_cycles_reach_the_cpsat_core(monkeypatch):
    monkeypatch.setattr(branch_and_bound, "BRANCHING_WORK", 0)
    network = Network.from_arrays(np.zeros((3, 2)), [[0, 1], [1, 2], [0, 2]], 1.5 * np.eye(2))
    solution = solve(network)
    assert (solution.status, solution.cost, solution.cpsat_calls) == ("optimal", 1.5, 1)


@pytest.mark.parametrize("seed", range(6))
def test_a_core_of_several_growing_pieces_agrees_with_cpsat(seed):
    network = spin_glass(seed, 14, field=0.6)
    ours, reference = solve(network), solve(network, engine="cpsat")
    assert ours.status == reference.status == "optimal"
    assert ours.cost == pytest.approx(reference.cost, rel=1e-6)


def test_a_large_finite_cost_is_not_infeasible(engine):
    solution = solve(Network.from_arrays([[1e30, np.inf]], [], []), engine=engine)
    assert (solution.status, solution.cost) == ("optimal", 1e30)


def test_an_empty_network_costs_nothing(engine):
    solution = solve(Network.from_arrays(np.zeros((0, 3)), [], []), engine=engine)
    assert (solution.status, solution.cost, len(solution.labels)) == ("optimal", 0, 0)


def test_no_time_gives_a_labelling_and_a_true_bound():
    network = spin_glass(0, 8)
    stopped, best = solve(network, time_limit=0), solve(network)
    assert stopped.status == "feasible"
    assert -math.inf < stopped.bound < best.cost <= stopped.cost == network.cost(stopped.labels)


@pytest.mark.parametrize("calls", [1, 3, 8, 30, 60])
def test_ctrl_c_keeps_the_best_labelling_and_a_true_bound(calls, monkeypatch):
    network = spin_glass(0, 8)
    best, sweep, left = solve(network), message_passing.sweep, iter(range(calls))

    def interrupted_sweep(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return sweep(*arguments)

    monkeypatch.setattr(message_passing, "sweep", interrupted_sweep)
    stopped = solve(network)
    assert (stopped.status, stopped.interrupted) == ("feasible", True)
    assert stopped.bound <= best.cost <= stopped.cost == network.cost(stopped.labels)


def test_ctrl_c_stops_cpsat_and_claims_no_optimum(monkeypatch):
    def interrupted_wait(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(cpsat, "wait", interrupted_wait)
    stopped = solve(spin_glass(0, 30), time_limit=None, engine="cpsat")
    assert stopped.interrupted
    assert stopped.status in ("feasible", "unknown")


def test_bad_options_are_refused():
    network = spin_glass(0, 2)
    with pytest.raises(InputError, match="did you mean 'cpsat'"):
        solve(network, engine="cp-sat")
    with pytest.raises(InputError, match="time limit"):
        solve(network, time_limit=-1)


def test_rounding_error_at_the_ceiling_proves_no_infeasibility():
    for seed in range(20):
        network = spin_glass(seed, 5)
        unary = network.unary.copy()
        unary[:2] += 1e15
        unary[-2:] -= 1e15
        cancelling = replace(network, unary=unary)
        ceiling = cancelling.cost(solve(network).labels)
        assert solve(cancelling.under(ceiling)).status != "infeasible", seed


@pytest.mark.parametrize("constant", [-1e16, 1e16])
def test_a_huge_constant_proves_no_infeasibility(constant):
    for seed in range(30):
        network = spin_glass(seed, 8)
        shifted = replace(network, constant=constant)
        ceiling = shifted.cost(solve(network).labels)
        assert solve(shifted.under(ceiling)).status != "infeasible", seed


def test_a_bound_far_below_zero_does_not_coarsen_the_search(engine):
    """The relaxation of the triangle collects a reward that no labelling can."""
    glass, reward = spin_glass(0, 4), 1e7
    triangle = [((16 + corner, 16 + (corner + 1) % 3), reward * np.eye(2)) for corner in range(3)]
    factors = [
        *(((each,), costs) for each, costs in enumerate(glass.unary.reshape(-1, 2))),
        *(
            (pair, glass.edges.weights[edge] * glass.edges.tables[glass.edges.table_index[edge]])
            for edge, pair in enumerate(glass.edges.pairs)
        ),
        *triangle,
        ((0, 16), 0.01 * np.eye(2)),
        ((), -reward),
    ]
    solution = solve(Network.from_factors([2] * 19, factors), engine=engine)
    assert solution.cost == pytest.approx(solve(glass).cost, abs=1e-5)
    assert solution.gap < 1e-3


@pytest.mark.parametrize("step", ["_split", "optimise"])
def test_ctrl_c_between_searches_keeps_the_ranking_so_far(step, monkeypatch):
    network = spin_glass(0, 3)
    whole = ranking.best_labellings(network, 6, Budget())
    original, left = getattr(ranking, step), iter(range(2))

    def interrupted(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(ranking, step, interrupted)
    stopped = ranking.best_labellings(network, 6, Budget())
    costs = [each.cost for each in stopped.solutions]
    assert (stopped.interrupted, stopped.complete) == (True, False)
    assert len(costs) >= 2
    assert costs == [each.cost for each in whole.solutions[: len(costs)]]


def test_ctrl_c_just_after_the_proof_is_not_swallowed():
    network = spin_glass(0, 3)
    late = replace(solve(network), interrupted=True)
    assert ranking.best_labellings(network, 1, Budget(), find_first=lambda *_: late).interrupted


def test_a_huge_core_is_narrowed_by_ascent_before_exact_search(monkeypatch):
    network = spin_glass(1, 14, field=0.6)
    expected = solve(network).cost
    monkeypatch.setattr("csp_iu.solvers.optimising.search._HUGE_COMPONENT", 5)
    solution = solve(network)
    assert (solution.status, solution.cost) == ("optimal", pytest.approx(expected))
