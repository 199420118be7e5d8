"""The cheapest few labellings, in order.

The labellings are split into disjoint spaces, each with one known labelling (Yanover and Weiss,
2004). The next best overall is the best runner-up of any space, which then splits in two on a
variable where the two differ. So each further labelling takes two searches.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget, progress
from csp_iu.network import Auxiliary, Cut, LazyConstraint, Network
from csp_iu.solvers.optimise import Engine, optimise
from csp_iu.solvers.solution import Solution, Status


class Ranking(NamedTuple):
    """The first search's outcome, and the labellings in order.

    `complete` says that no labelling is missing: there are as many as were asked for, or no more.
    """

    first: Solution
    solutions: list[Solution]
    complete: bool
    interrupted: bool


class _AnyOther(LazyConstraint):
    """Forbids one labelling."""

    def __init__(self, labels: Ints) -> None:
        self._labels = labels

    def scope(self) -> Ints:
        return np.arange(len(self._labels))

    def cost(self, labels: Ints) -> float:
        return math.inf if np.array_equal(labels, self._labels) else 0.0

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        if self.cost(labels):
            yield Cut(tuple(enumerate(~(1 << label) for label in self._labels.tolist())))


def best_labellings(
    network: Network,
    number: int,
    budget: Budget,
    engine: Engine = "native",
    find_first: Callable[[Network, Budget, Engine], Solution] = optimise,
) -> Ranking:
    """Up to `number` labellings. Each after the first is proved to be the best of those left."""
    first = find_first(network, budget, engine)
    found = [] if first.labels is None else [first]
    if first.status is not Status.OPTIMAL or first.interrupted:
        return Ranking(first, found, first.status is Status.INFEASIBLE, first.interrupted)
    try:
        complete = _add_runners_up(found, network, number, budget, engine)
    except KeyboardInterrupt:
        return Ranking(first, found, False, True)
    return Ranking(first, found, complete, False)


def _add_runners_up(
    found: list[Solution], network: Network, number: int, budget: Budget, engine: Engine
) -> bool:
    """Extend `found` from the optimum alone, and say whether no labelling is missing."""
    assert found[0].labels is not None
    order = itertools.count()
    waiting: list[tuple[float, int, Solution, Network, Ints]] = []
    spaces = [(network, found[0].labels)]
    while len(found) < number:
        progress.info("%d of the best %d", len(found), number)
        for space, known in spaces:
            others = replace(space, lazy=(*space.lazy, _AnyOther(known)))
            runner_up = optimise(others, budget, engine)
            if runner_up.interrupted:
                raise KeyboardInterrupt
            if runner_up.status is Status.OPTIMAL:
                heapq.heappush(waiting, (runner_up.cost, next(order), runner_up, space, known))
            elif runner_up.status is not Status.INFEASIBLE:
                return False
        if not waiting:
            break
        _, _, best, space, known = heapq.heappop(waiting)
        assert best.labels is not None
        found.append(best)
        spaces = _split(space, known, best.labels)
    return True


def _split(space: Network, one: Ints, other: Ints) -> list[tuple[Network, Ints]]:
    variable = int(np.argmax(one != other))
    start, stop = space.starts[variable : variable + 2]
    as_one, otherwise = np.ones((2, len(space.unary)), np.bool_)
    as_one[start:stop] = np.arange(stop - start) == one[variable]
    otherwise[start:stop] = ~as_one[start:stop]
    return [(space.restricted(as_one), one), (space.restricted(otherwise), other)]
