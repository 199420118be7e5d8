"""Find the cheapest labelling of a network, and prove it."""

import math
from typing import Literal, get_args

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.errors import InputError, unknown
from csp_iu.network import Network
from csp_iu.solvers.optimising.incumbent import AIM, Incumbent, without_prohibitive_costs
from csp_iu.solvers.optimising.search import Search
from csp_iu.solvers.solution import TOLERANCE, Solution, Status, is_closed

Engine = Literal["native", "cpsat"]

# A relative rounding error this far inside the tolerance cannot change a status.
_HARMLESS_ERROR = 1e-3 * TOLERANCE


def optimise(
    network: Network,
    budget: Budget,
    engine: Engine = "native",
    known: Ints | None = None,
    *,
    aim: float = AIM,
) -> Solution:
    """The cheapest labelling. If time runs out, or on Ctrl-C, it is the best so far.

    `known` is a labelling to beat. It need not be lawful. The search stops when it could gain no
    more than the share `aim` of the cost.
    """
    if engine not in get_args(Engine):
        raise InputError(unknown("engine", engine, get_args(Engine)))
    if network.constant == math.inf:
        return Solution(Status.INFEASIBLE, math.inf, math.inf, None)
    start = budget.elapsed
    search: Search | None = Search(network, budget, aim)
    incumbents: list[Incumbent] = []
    interrupted = False
    try:
        while search is not None:
            incumbents.append(search.incumbent)
            search.incumbent.offer(known)
            if engine == "cpsat":
                search.run_cpsat()
            else:
                search.run()
            known = search.incumbent.labels
            search = None if budget.spent else _finer_search(search.incumbent)
    except KeyboardInterrupt:
        interrupted = True
    best = min(reversed(incumbents), key=lambda each: each.cost)
    bound = min(max(each.bound for each in incumbents), best.cost)
    status = _status(best, bound, stopped=interrupted or budget.spent)
    return Solution(
        status,
        best.cost,
        math.inf if status is Status.INFEASIBLE else bound,
        best.labels,
        budget.elapsed - start,
        interrupted,
        sum(each.cpsat_calls for each in incumbents),
    )


def _finer_search(incumbent: Incumbent) -> Search | None:
    """A search to follow one whose rounding error was too large, if it could do better."""
    ceiling, error = min(incumbent.cost, incumbent.network.cutoff), incumbent.precision.error
    if error <= _HARMLESS_ERROR * max(1.0, abs(ceiling)) or incumbent.bound == math.inf:
        return None
    network = without_prohibitive_costs(incumbent.network, ceiling)
    finer = Search(network, incumbent.budget, incumbent.precision.aim)
    return finer if finer.incumbent.precision.error < error / 2 else None


def _status(incumbent: Incumbent, bound: float, *, stopped: bool) -> Status:
    if incumbent.labels is None:
        proved = incumbent.refuted or bound >= incumbent.network.cutoff
        return Status.INFEASIBLE if proved else Status.UNKNOWN
    narrow = is_closed(incumbent.cost, bound)
    return Status.OPTIMAL if narrow and (incumbent.closed or not stopped) else Status.FEASIBLE
