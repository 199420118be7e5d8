import itertools
from dataclasses import replace

import numpy as np
import pytest
from ortools.sat.python import cp_model

from csp_iu.budget import Budget
from csp_iu.errors import InputError
from csp_iu.network import Network
from csp_iu.solvers.listing import ENGINES, Labelings, ordered_search, possible_labels
from tests.random_networks import KINDS
from tests.solvers.enumeration_cases import (
    TWISTS,
    AtMost,
    agrarian,
    colouring,
    grid_edges,
    spread,
    tight_network,
    twisted_case,
)


def listed(network, **options):
    return [tuple(labels.tolist()) for labels in Labelings(network, **options)]


def used_entries(network, labellings):
    used = np.zeros(network.starts[len(network)], bool)
    for labels in labellings:
        used[network.starts[: len(network)] + labels] = True
    return used.tolist()


def by_cp_sat(network, factors):
    """Models the original factors, whose finite costs must be whole numbers."""
    model = cp_model.CpModel()
    labels = [model.new_int_var(0, int(size) - 1, "") for size in network.sizes[: len(network)]]
    costs = []
    for scope, table in factors:
        costs.append(model.new_int_var(0, 2, ""))
        rows = [(*at, int(cost)) for at, cost in np.ndenumerate(table) if cost < np.inf]
        model.add_allowed_assignments([*(labels[each] for each in scope), costs[-1]], rows)
    for rule in network.lazy:
        zeros = [model.new_bool_var("") for _ in rule.variables]
        for zero, variable in zip(zeros, rule.variables, strict=True):
            model.add(labels[variable] == 0).only_enforce_if(zero)
            model.add(labels[variable] != 0).only_enforce_if(~zero)
        broken = model.new_bool_var("")
        model.add(sum(zeros) > rule.most).only_enforce_if(broken)
        model.add(sum(zeros) <= rule.most).only_enforce_if(~broken)
        costs.append(broken)
        model.add(broken <= int(not rule.hard))
    model.add(sum(costs) <= int(min(network.ceiling, 1000)))
    found = set()

    class Collector(cp_model.CpSolverSolutionCallback):
        def on_solution_callback(self):
            found.add(tuple(map(self.value, labels)))

    solver = cp_model.CpSolver()
    solver.parameters.enumerate_all_solutions = True
    solver.parameters.cp_model_presolve = False
    solver.parameters.num_workers = 1
    solver.solve(model, Collector())
    return sorted(found)


@pytest.mark.parametrize("twist", TWISTS)
@pytest.mark.parametrize("kind", KINDS)
def test_both_engines_and_possible_labels_match_brute_force(kind, twist):
    for seed in range(20):
        network, _, expected = twisted_case(seed, kind, twist)
        assert listed(network) == expected, seed
        assert sorted(listed(network, engine="python-constraint")) == expected, seed
        possible, complete = possible_labels(network, Budget())
        assert (possible.tolist(), complete) == (used_entries(network, expected), True), seed


@pytest.mark.parametrize("twist", TWISTS)
def test_cp_sat_agrees(twist):
    for seed, kind in itertools.product(range(10), ["hard", "wide"]):
        network, factors, _ = twisted_case(seed, kind, twist)
        assert listed(network) == by_cp_sat(network, factors), (seed, kind)


@pytest.mark.parametrize("cramped", [False, True])
def test_backjumping_loses_nothing(cramped, monkeypatch):
    if cramped:
        monkeypatch.setattr(ordered_search, "_CLAUSE_WORDS", 0)
        monkeypatch.setattr(ordered_search, "_SLICE_EFFORT", 50)
    for seed in range(30):
        network = tight_network(seed)
        expected = sorted(listed(network, engine="python-constraint"))
        assert listed(network) == expected, seed
        assert possible_labels(network, Budget())[0].tolist() == used_entries(network, expected)
        wide = spread(network, 21)
        assert listed(wide) == [tuple(21 * label for label in each) for each in expected], seed
        ruled = replace(network, lazy=(AtMost(np.arange(14), 3),))
        assert listed(ruled) == [each for each in expected if each.count(0) <= 3], seed


def test_the_ten_agrarian_labellings():
    words = ["".join("ABC"[label] for label in labels) for labels in Labelings(agrarian(4, 2))]
    tops = ["AABC", "AABC", "AABC", "ABBC", "ABBC", "ABCC", "ABCC", "BBBC", "BBCC", "BCCC"]
    bottoms = ["AABC", "ABBC", "BBBC", "ABBC", "BBBC", "ABCC", "BBCC", "BBBC", "BBCC", "BCCC"]
    assert words == [top + bottom for top, bottom in zip(tops, bottoms, strict=True)]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("limit", [0, 9, 10, 11])
def test_a_limit_is_reported_only_when_it_leaves_something_out(engine, limit):
    labellings = Labelings(agrarian(4, 2), limit, engine=engine)
    for _ in range(2):
        assert len(list(labellings)) == min(limit, 10)
        assert labellings.complete == (limit >= 10)
        assert labellings.stopped_by == (None if limit >= 10 else "limit")


@pytest.mark.parametrize("engine", ENGINES)
def test_time_stops_a_search_that_finds_nothing(engine):
    pigeons = colouring(16, list(itertools.combinations(range(16), 2)), 15)
    labellings = Labelings(pigeons, budget=Budget(0), engine=engine)
    assert (list(labellings), labellings.complete, labellings.stopped_by) == ([], False, "time")


@pytest.mark.parametrize(("labels", "dtype"), [(256, np.uint8), (257, np.uint16)])
def test_batches_have_the_smallest_type(labels, dtype):
    (batch,) = Labelings(Network.from_factors([labels], [])).batches()
    assert batch.dtype == dtype
    assert batch.ravel().tolist() == list(range(labels))


@pytest.mark.parametrize("engine", ENGINES)
def test_no_variables_have_one_labelling(engine):
    network = Network.from_factors(np.zeros(0, int), [])
    assert listed(network, engine=engine) == [()]
    assert listed(network.under(-1), engine=engine) == []


def test_a_late_infeasible_component_is_not_retried():
    chain = [(each, each + 1) for each in range(199)]
    network = colouring(204, chain + list(itertools.combinations(range(200, 204), 2)), 3)
    labellings = Labelings(network, budget=Budget(20))
    assert (list(labellings), labellings.complete) == ([], True)


def test_a_large_network_gives_its_first_labelling():
    network = colouring(62_500, np.vstack(grid_edges(250, 250)), 3)
    assert network.cost(next(iter(Labelings(network)))) == 0


def test_cuts_spare_most_labellings_a_visit():
    rule = AtMost(np.arange(30), 1)
    network = replace(Network.from_factors([2] * 30, []), lazy=(rule,))
    assert len(listed(network, budget=Budget(20))) == 31
    assert rule.calls < 500


def test_a_ceiling_prunes_with_negative_costs():
    unary = np.tile([-1.0, -2.0], (100, 1))
    chain = [(each, each + 1) for each in range(99)]
    network = Network.from_arrays(unary, chain, np.full((1, 2, 2), -1.0)).under(-297)
    assert len(listed(network, budget=Budget(20))) == 1 + 100 + 4950


def test_bad_options_are_named():
    with pytest.raises(InputError, match="did you mean 'native'"):
        Labelings(agrarian(4, 2), engine="nativ")
    with pytest.raises(InputError, match="0 or more"):
        Labelings(agrarian(4, 2), limit=-1)
