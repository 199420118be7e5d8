"""Time the optimum under rules on objects, beside the same rules written directly for CP-SAT.

    python -m benchmarks.object_rules DATA [--peer N]

The photos are DATA/outdoor/test/images, under `outdoor` with three more rules. Times run from the
grounded network to the proof. The peer gets the first N photos, as a flow model: every region
sends its area through regions of its own label to a root, which must collect enough.
"""

import argparse
import math
import statistics
import time
from pathlib import Path

import numpy as np

import csp_iu
from benchmarks.harness import geometric_mean, isolated, show
from csp_iu.problem import prepare
from csp_iu.solvers.optimising.cpsat import TUNING

RULES = ["every object has area >= 1%", "at most 1 sky", "at most 1 road"]
TIME_LIMIT = 10
PEER_TIME_LIMIT = 30
UNITS = 100


def ours(paths):
    kb = csp_iu.add_rules(csp_iu.load_knowledge("outdoor"), RULES)
    networks = [prepare(csp_iu.Scene.from_image(path), kb).model.network for path in paths]
    for network in networks[:5]:
        csp_iu.solve(network, 1)
    return [csp_iu.solve(network, TIME_LIMIT) for network in networks]


def direct(path):
    from ortools.sat.python import cp_model

    problem = prepare(csp_iu.Scene.from_image(path), "outdoor")
    model = cp_model.CpModel()
    takes, objective = _pairwise(model, problem.model.network)
    _objects(model, takes, problem)
    model.minimize(sum(objective))
    solver = cp_model.CpSolver()
    for name, value in {**TUNING, "max_time_in_seconds": PEER_TIME_LIMIT}.items():
        setattr(solver.parameters, name, value)
    start = time.perf_counter()
    proved = solver.solve(model) == cp_model.OPTIMAL
    return time.perf_counter() - start, solver.objective_value / UNITS if proved else None


def _choice(model, costs, objective):
    """A Boolean for each cost, false where that is infinite."""
    booleans = np.array([model.new_bool_var("") for _ in range(costs.size)]).reshape(costs.shape)
    for boolean, cost in zip(booleans.ravel(), costs.ravel(), strict=True):
        if cost == math.inf:
            model.add_bool_or([~boolean])
        else:
            objective.append(round(UNITS * cost) * boolean)
    return booleans


def _pairwise(model, network):
    objective, edges = [], network.edges
    takes = _choice(model, network.unary.reshape(len(network), -1), objective)
    for row in takes:
        model.add_exactly_one(row)
    for (a, b), index, weight in zip(edges.pairs, edges.table_index, edges.weights, strict=True):
        both = _choice(model, weight * edges.tables[index], objective)
        for own, lines in ((takes[a], both), (takes[b], both.T)):
            for label, line in zip(own, lines, strict=True):
                model.add_exactly_one([~label, *line])
    return takes, objective


def _objects(model, takes, problem):
    graph = problem.graph
    total, least = graph.total_area, math.ceil(graph.total_area / 100)
    collected = graph.area.tolist()
    for a, b in graph.borders.pairs.tolist():
        joined, flow = model.new_bool_var(""), model.new_int_var(-total, total, "")
        model.add(flow == 0).only_enforce_if(~joined)
        for mine, theirs in zip(takes[a], takes[b], strict=True):
            model.add_bool_or([~joined, ~mine, theirs])
        collected[a], collected[b] = collected[a] - flow, collected[b] + flow
    roots = [model.new_bool_var("") for _ in takes]
    for root, area in zip(roots, collected, strict=True):
        model.add(area >= least).only_enforce_if(root)
        model.add(area == 0).only_enforce_if(~root)
    for name in ("sky", "road"):
        own = [model.new_bool_var("") for _ in takes]
        for root, row, counted in zip(roots, takes, own, strict=True):
            model.add_bool_or([~root, ~row[problem.kb.label_index(name)], counted])
        model.add_at_most_one(own)


def main(data, peers=8):
    paths = sorted((data / "outdoor/test/images").iterdir())
    solutions = isolated(ours, paths)
    seconds = [each.seconds for each in solutions]
    row = {
        "photos": len(paths),
        f"proved in {TIME_LIMIT} s": sum(each.status == "optimal" for each in solutions),
        "at least feasible": sum(each.labels is not None for each in solutions),
        "median, ms": 1000 * statistics.median(seconds),
        "largest gap, %": max(100 * each.gap / each.cost for each in solutions),
    }
    runs = [isolated(direct, path) for path in paths[:peers]]
    for (_, cost), solution in zip(runs, solutions, strict=False):
        if cost is not None and solution.bound > cost * (1 + 1e-3):
            raise SystemExit(f"CP-SAT found {cost}, below our bound of {solution.bound}")
    if runs:
        row[f"CP-SAT proved, of {peers}"] = sum(cost is not None for _, cost in runs)
        row["ratio to CP-SAT"] = geometric_mean(
            t / s for (t, _), s in zip(runs, seconds, strict=False)
        )
    show("The optimum under rules on objects", [row])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=int, default=8, metavar="N")
    arguments = parser.parse_args()
    main(arguments.data, arguments.peer)
