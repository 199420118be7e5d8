"""Every labelling of a network, lazily, from either of two engines."""

import math
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.errors import InputError, unknown
from csp_iu.network import Network
from csp_iu.solvers.listing.diagram import Diagram, diagram_of
from csp_iu.solvers.listing.ordered_search import (
    BATCH_ENTRIES,
    OrderedSearch,
    label_type,
    live_constraints,
)

# Search goes first, since a diagram is wasted on a caller who wants only a few labellings.
_SEARCH_FIRST_SECONDS = 0.1
_BUILDING_SECONDS = 5.0  # No labellings come while a diagram is built.


class Labelings:
    """The labellings that nothing forbids, each once, in lexicographic order.

    Every iteration starts again. Afterwards `complete` says whether it gave them all, and
    `stopped_by` what else ended it. The budget's clock runs on while the consumer works.
    The python-constraint engine keeps that library's order.
    """

    def __init__(
        self,
        network: Network,
        limit: int | None = None,
        budget: Budget | None = None,
        engine: str = "native",
    ) -> None:
        if limit is not None and limit < 0:
            raise InputError(f"the limit must be 0 or more labellings, not {limit}")
        if engine not in ENGINES:
            raise InputError(unknown("engine", engine, ENGINES))
        self.network = network
        self.complete = False
        self.stopped_by: Literal["limit", "time"] | None = None
        self._limit = sys.maxsize if limit is None else limit
        self._budget = budget or Budget(None)
        self._engine = ENGINES[engine]

    def __iter__(self) -> Iterator[Ints]:
        for batch in self.batches():
            yield from batch

    def batches(self) -> Iterator[Ints]:
        """Arrays of (labellings, variables), never empty, of the smallest unsigned type."""
        self.complete, self.stopped_by = False, None
        search, wanted = self._engine(self.network, self._budget), self._limit
        while not search.finished:
            # Only a labelling past the limit shows that the limit left something out.
            batch = search.next_batch(wanted + 1)
            if len(given := batch[:wanted]):
                yield given
            if len(batch) > wanted:
                self.stopped_by = "limit"
                return
            wanted -= len(batch)
            if self._budget.spent and not search.finished:
                self.stopped_by = "time"
                return
        self.complete = True


class _Native:
    """Search, so that the first labellings come at once, and go on from a diagram if one fits."""

    def __init__(self, network: Network, budget: Budget) -> None:
        self._search, self._budget = OrderedSearch(network, budget), budget
        self._searching = Budget(_SEARCH_FIRST_SECONDS)
        self._given = 0
        self.finished = self._search.finished

    @cached_property
    def _diagram(self) -> Diagram | None:
        return diagram_of(self._search, Budget(min(_BUILDING_SECONDS, self._budget.remaining / 2)))

    def next_batch(self, most: int) -> Ints:
        if self._searching.spent and self._diagram:
            variables = len(self._search.network)
            rows = min(most, 1 + BATCH_ENTRIES // variables)
            batch: Ints = np.empty((rows, variables), label_type(self._search.network))
            batch = batch[: self._diagram.write(self._given, batch)]
            self.finished = len(batch) < rows
        else:
            batch = self._search.next_batch(most)
            self.finished = self._search.finished
        self._given += len(batch)
        return batch


class _OutOfTimeError(Exception):
    """Raised from inside a constraint, since the library has no time limit."""


class _PythonConstraint:
    """An independent reference. It keeps that library's order, and costs only filter its output."""

    def __init__(self, network: Network, budget: Budget) -> None:
        self.finished = False
        self._network, self._budget = network, budget
        self._type = label_type(network)
        self._filtered = network.ceiling < math.inf or bool(live_constraints(network))
        self._solutions = self._start()

    def next_batch(self, most: int = 1) -> Ints:
        rows = []
        try:
            solution = next(self._solutions)
            labels = [solution[variable] for variable in range(len(self._network))]
            if not self._filtered or self._network.cost(np.array(labels, int)) < math.inf:
                rows.append(labels)
        except StopIteration:
            self.finished = True
        except _OutOfTimeError:
            pass
        return np.array(rows, self._type).reshape(len(rows), len(self._network))

    def _start(self) -> Iterator[dict[int, int]]:
        from constraint import Problem

        network, edges = self._network, self._network.edges
        allowed = np.split(network.allowed, network.starts[1:])[:-1]
        domains = [np.flatnonzero(marks).tolist() for marks in allowed]
        if network.constant == math.inf or not all(domains):
            return
        if not domains:
            yield {}
            return
        problem = Problem()
        for variable, domain in enumerate(domains):
            problem.addVariable(variable, domain)
        hard = np.flatnonzero(edges.tables.hard).tolist()
        checks = {table: self._check((edges.tables[table] < np.inf).tolist()) for table in hard}
        for pair, table in zip(edges.pairs.tolist(), edges.table_index.tolist(), strict=True):
            if table in checks:
                problem.addConstraint(checks[table], pair)
        yield from problem.getSolutionIter()

    def _check(self, allowed: list[list[bool]]) -> Callable[[int, int], bool]:
        def timed(first: int, second: int) -> bool:
            if self._budget.spent:
                raise _OutOfTimeError
            return allowed[first][second]

        if self._budget.remaining < math.inf:
            return timed
        return lambda first, second: allowed[first][second]


ENGINES: dict[str, type[_Native | _PythonConstraint]] = {
    "native": _Native,
    "python-constraint": _PythonConstraint,
}
