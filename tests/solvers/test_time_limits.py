"""Searches that run out of time, on a clock that counts."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from csp_iu import Network
from csp_iu.budget import Budget
from csp_iu.grounding import ground
from csp_iu.grounding.region_search import RegionSearch
from csp_iu.judge import RuleContext
from csp_iu.language import parse_knowledge
from csp_iu.scene import RegionGraph
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.optimising import ascent, cpsat, cut_pool, message_passing
from csp_iu.solvers.optimising.dual import dual_of
from tests.lazy_examples import NoLoneLabel, random_lazy
from tests.random_networks import brute_force, random_factors

SIDE = 60


class Looks(Budget):
    """Spent after it has been asked so many times."""

    def __init__(self, looks):
        super().__init__(None)
        self.left = looks

    @property
    def spent(self):
        self.left -= 1
        return self.left < 0


def tick_with(monkeypatch, owner, name):
    """Make each call of a function take a second, and all else no time. Returns the calls."""
    calls, original = [], getattr(owner, name)

    def ticking(*arguments):
        calls.append(None)
        return original(*arguments)

    monkeypatch.setattr(owner, name, ticking)
    monkeypatch.setattr(Budget, "_now", staticmethod(calls.__len__))
    return calls


def noisy_network(rule):
    labels = np.random.default_rng(0).integers(3, size=SIDE**2)
    costs = np.not_equal(labels[:, None], range(3)).astype(float)
    kb = parse_knowledge(f"labels: [a, b, c]\nrules: [{rule}]")
    return ground(RuleContext(RegionGraph.grid(SIDE, SIDE), kb), costs).network


@pytest.mark.parametrize("engine", ["native", "cpsat"])
@pytest.mark.parametrize("kind", ["real", "ties", "hard", "frustrated"])
def test_wherever_time_runs_out_the_claims_are_true(kind, engine, monkeypatch):
    monkeypatch.setattr(ascent, "_SIZE_OF_A_SLICE", 20)
    monkeypatch.setattr(cut_pool, "_MOST_NEW_LITERALS", 2)
    for seed in range(12):
        rng = np.random.default_rng(seed)
        sizes, factors = random_factors(rng, kind)
        lazy = random_lazy(rng, sizes) if seed % 4 else ()
        costs = brute_force(sizes, factors, lambda x, lazy=lazy: sum(c.cost(x) for c in lazy))
        best = min(costs.values(), default=math.inf)
        network = replace(Network.from_factors(sizes, factors), lazy=lazy)
        for step in itertools.count():
            budget = Looks(step + step**2 // 20)
            solution = optimise(network, budget, engine)
            assert solution.bound <= best + 1e-9, (seed, step)
            if solution.labels is not None:
                assert solution.cost == pytest.approx(costs[tuple(solution.labels)]), (seed, step)
            if solution.status in ("optimal", "infeasible"):
                assert solution.cost == pytest.approx(best, abs=1e-6), (seed, step)
                break
            assert budget.left < 0, (seed, step)


@pytest.mark.parametrize(
    ("rule", "work_for_one_offender"),
    [
        ("at most 1 a", SIDE**2),  # Its path may lead over the whole scene.
        ("a always touches top edge", SIDE**2),
        ("every object has area >= 9", 100),
        ("every a has area <= 2", 100),
        ("{rule: every a has area >= 9, weight: 0.001}", 100),  # No move is worth its price.
    ],
)
@pytest.mark.parametrize("busy_with", ["cuts", "hints"])
def test_a_search_stops_amid_hundreds_of_offenders(
    rule, work_for_one_offender, busy_with, monkeypatch
):
    network = noisy_network(rule)
    if busy_with == "hints":
        monkeypatch.setattr(cut_pool, "_MOST_NEW_LITERALS", 0)
    calls = tick_with(monkeypatch, RegionSearch, "neighbours")
    optimise(network, Budget(300))
    assert 300 <= len(calls) < 300 + work_for_one_offender


def test_a_sweep_stops_half_way_with_a_labelling_and_a_bound(monkeypatch):
    network = noisy_network("a rarely touches b")
    monkeypatch.setattr(ascent, "_SIZE_OF_A_SLICE", 1000)
    best = optimise(network, Budget(None))
    calls = tick_with(monkeypatch, message_passing, "sweep")
    stopped = optimise(network, Budget(3))
    assert (len(calls), stopped.status) == (3, "feasible")
    assert -1e-6 < stopped.bound <= best.cost <= stopped.cost


@pytest.mark.parametrize(("seconds", "status"), [(110, "unknown"), (200, "optimal")])
def test_cpsat_is_not_given_a_model_that_it_has_no_time_to_load(seconds, status, monkeypatch):
    network = Network.from_arrays(np.tile([0.0, 1.0], (100, 1)), [], [])
    tick_with(monkeypatch, cpsat._Model, "_add_variable")
    assert optimise(network, Budget(seconds), "cpsat").status == status


def test_a_round_takes_a_limited_number_of_cuts_and_the_next_goes_on(monkeypatch):
    monkeypatch.setattr(cut_pool, "_MOST_NEW_LITERALS", 10)
    unary = np.tile([[0.0, 1.0], [1.0, 0.0]], (50, 1))
    network = replace(Network.from_arrays(unary, [], []), lazy=(NoLoneLabel(100),))
    pool, dual, rounds = cut_pool.CutPool(network, Budget(None)), dual_of(network), []
    while cuts := pool.separate(dual):
        dual, _ = pool.add(dual, cuts)
        rounds.append(len(cuts))
    assert (max(rounds), sum(rounds)) == (4, 50)
