"""Time a proved optimum beside toulbar2 and tuned CP-SAT.

    python -m benchmarks.optimum DATA [--cpsat] [--only NAME]

DATA/networks holds `FAMILY-NN.npz` files of `Network.from_arrays` arguments, and DATA/models holds
UAI files. Our time includes `from_arrays`. toulbar2's is its solve time alone, under the better
of its default settings and `vac=1`.
"""

import argparse
import math
import re
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import csp_iu
from benchmarks.harness import best_time, geometric_mean, isolated, resident_kilobytes, show

TIME_LIMIT = 60
DIGITS = 4


def _loader(path):
    if path.suffix == ".npz":
        arrays = dict(np.load(path))
        return lambda: csp_iu.Network.from_arrays(**arrays)
    network = csp_iu.read_network(path)
    return lambda: network


def ours(path):
    load = _loader(path)
    seconds, solution = best_time(lambda: csp_iu.solve(load(), TIME_LIMIT), repeats=10)
    megabytes = resident_kilobytes() / 1024
    return (seconds if solution.status == "optimal" else math.inf), solution.cost, megabytes


def cpsat_alone(path):
    csp_iu.solve(csp_iu.Network.from_arrays([[0, 1]], [], []), engine="cpsat")
    solution = csp_iu.solve(_loader(path)(), TIME_LIMIT, "cpsat")
    return solution.seconds if solution.status == "optimal" else math.inf


def toulbar2(path, vac):
    """Its least time and its labels. Quick runs repeat, so that it is as warm as we are."""
    runs = [_toulbar2_once(path, vac)]
    while runs[-1] and len(runs) < 10 and sum(seconds for seconds, _ in runs) < 1:
        runs.append(_toulbar2_once(path, vac))
    return runs[-1] and min(runs)


def _toulbar2_once(path, vac):
    import pytoulbar2

    if path.suffix == ".npz":
        problem = pytoulbar2.CFN(1e9, resolution=DIGITS, vac=vac)
        _copy_into(problem, _loader(path)())
    else:
        problem = pytoulbar2.CFN(resolution=7, vac=vac)
        problem.Read(str(path))
    start = time.perf_counter()
    answer = problem.Solve(timeLimit=TIME_LIMIT)
    seconds = time.perf_counter() - start
    # A timed-out answer looks like any other.
    return (seconds, answer[0]) if answer and seconds < TIME_LIMIT else None


def _copy_into(problem, network):
    edges = network.edges
    for variable, costs in enumerate(network.unary.reshape(len(network), -1)):
        problem.AddVariable(f"x{variable}", range(len(costs)))
        problem.AddFunction([variable], np.minimum(costs, 1e9).tolist())
    for pair, index, weight in zip(edges.pairs, edges.table_index, edges.weights, strict=True):
        problem.AddFunction(pair.tolist(), np.minimum(weight * edges.tables[index], 1e9).ravel())


def best_toulbar2(path):
    """Its least time under either setting, and the cost of its labelling."""
    runs = [isolated(toulbar2, path, vac, timeout=2 * TIME_LIMIT) for vac in (1, 0)]
    seconds, labels = min(filter(None, runs), default=(math.inf, None))
    return seconds, None if labels is None else _loader(path)().cost(labels)


def measure(path, with_cpsat):
    seconds, cost, megabytes = isolated(ours, path)
    peer_seconds, peer_cost = best_toulbar2(path)
    if peer_cost is not None and cost > peer_cost + 1e-6 * max(1, abs(cost)):
        raise SystemExit(f"{path.name}: our cost {cost} is above toulbar2's {peer_cost}")
    cpsat = isolated(cpsat_alone, path) if with_cpsat else None
    return {"ours": seconds, "toulbar2": peer_seconds, "cpsat": cpsat, "megabytes": megabytes}


def summary(family, runs):
    """A peer that ran out of time counts at the time limit, so such ratios are lower bounds."""

    def milliseconds(solver):
        return 1000 * geometric_mean(min(run[solver], TIME_LIMIT) for run in runs)

    ratios = [min(run["toulbar2"], TIME_LIMIT) / run["ours"] for run in runs]
    return {
        "family": family,
        "networks": len(runs),
        "csp-iu, ms": milliseconds("ours"),
        "toulbar2, ms": milliseconds("toulbar2"),
        "tuned CP-SAT, ms": milliseconds("cpsat") if runs[0]["cpsat"] else None,
        "ratio to toulbar2": geometric_mean(ratios) if all(ratios) else 0.0,
        "least ratio": min(ratios),
        "peak MB": max(run["megabytes"] for run in runs),
    }


def main(data, only="", with_cpsat=False):
    paths = sorted([*data.glob("networks/*.npz"), *data.glob("models/*.uai*")])
    families = defaultdict(list)
    for path in paths:
        # The Grids models are synthetic, and nobody proves them in time.
        if re.search(only, path.name) and "Grids" not in path.name:
            family = re.sub(r"[-_]\d+\..*|\.uai.*", "", path.name)
            families[family].append(measure(path, with_cpsat and path.suffix == ".npz"))
    show("A proved optimum", [summary(*each) for each in families.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="a pattern that file names must hold")
    parser.add_argument("--cpsat", action="store_true", help="time tuned CP-SAT too (slow)")
    arguments = parser.parse_args()
    main(arguments.data, arguments.only, arguments.cpsat)
