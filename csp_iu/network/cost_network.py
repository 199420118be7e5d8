"""The cost function network, built from arrays, from factors, or from fragments.

A fragment is the part of a network that one statement gives rise to, and knows that statement.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError, require_type
from csp_iu.graphs import starts_of
from csp_iu.network import array_checks
from csp_iu.network.edges import Edges, Tables
from csp_iu.network.factors import Factor, Hidden, pairwise_form
from csp_iu.network.lazy import LazyConstraint

_Source = TypeVar("_Source", covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Variables, their labels' costs, and costs on pairs of them.

    No two edges join the same variables, none joins a variable to itself, and every weight is
    positive. A table over more than two variables is a hidden variable, whose labels are the
    table's allowed tuples. Hidden variables come last, and labellings leave them out.
    """

    sizes: Ints  # (variables,) int64: how many labels each has
    unary: Floats  # the labels' costs, one variable after another
    edges: Edges
    constant: float = 0.0
    ceiling: float = math.inf  # a labelling that costs more than this is forbidden
    lazy: tuple[LazyConstraint, ...] = ()
    hidden: tuple[Hidden, ...] = ()
    name: str = "network"  # or the file that it was read from; results take this name

    @classmethod
    def from_arrays(
        cls,
        unary: ArrayLike,
        edges: ArrayLike,
        tables: ArrayLike,
        table_index: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Self:
        """Build a network whose n variables have L labels each. `inf` forbids, at any weight.

        `unary` is (n, L), `edges` (m, 2) and `tables` (t, L, L). Edge e costs
        `weights[e] * tables[table_index[e], label of edges[e, 0], label of edges[e, 1]]`.
        Without `table_index` there is one table for all edges, or one for each.
        """
        costs = array_checks.unary_costs(unary)
        count, labels = costs.shape
        given = array_checks.edges(count, labels, edges, tables, table_index, weights)
        return cls(np.full(count, labels), costs.ravel(), _fold_loops(given, costs).simplified())

    @classmethod
    def from_factors(
        cls,
        sizes: ArrayLike,
        factors: Iterable[Factor],
        ceiling: float = math.inf,
    ) -> Self:
        """Build a network from (scope, costs) pairs of any arity, with an axis a variable."""
        require_type("factors", factors, Iterable, "a list of (scope, costs) pairs")
        require_type("ceiling", ceiling, Real | None, "a number")
        all_sizes, unary, edges, constant, hidden = pairwise_form(sizes, factors)
        return cls(all_sizes, unary, edges.simplified(), constant, hidden=hidden).under(ceiling)

    def __len__(self) -> int:
        """The number of variables, hidden ones aside."""
        return len(self.sizes) - len(self.hidden)

    def __repr__(self) -> str:
        return f"<Network of {len(self):,} variables and {len(self.edges):,} edges>"

    @cached_property
    def starts(self) -> Ints:
        """Where each variable's labels start in `unary`, and then where the last one's end."""
        return starts_of(self.sizes)

    @property
    def allowed(self) -> Bools:
        """Which entries of `unary` are not forbidden."""
        return self.unary < np.inf

    def restricted(self, allowed: Bools) -> Self:
        """The network in which only the marked entries of `unary` remain possible."""
        if (shape := np.shape(allowed)) != self.unary.shape:
            raise InputError(f"allowed must have the shape {self.unary.shape}, not {shape}")
        return replace(self, unary=np.where(allowed, self.unary, np.inf))

    def conditioned(self, labels: Ints) -> Self:
        """The network on the variables whose label is -1, given the labels of the others.

        This one must have no lazy constraints or hidden variables.
        """
        is_free = labels < 0
        starts = starts_of(self.sizes * is_free)
        unary = self.unary[np.repeat(is_free, self.sizes)]
        constant, is_left = self.edges.fold(labels, unary, starts)
        constant += self.constant + float(self.unary[(self.starts[:-1] + labels)[~is_free]].sum())
        edges = self.edges.among(is_left)
        edges = replace(edges, pairs=(np.cumsum(is_free) - 1)[edges.pairs])
        return replace(self, sizes=self.sizes[is_free], unary=unary, edges=edges, constant=constant)

    def under(self, max_cost: float | None) -> Self:
        """The network whose labellings may cost `max_cost` at most."""
        if max_cost is None:
            return self
        require_type("max_cost", max_cost, Real, "a number")
        if math.isnan(max_cost):
            raise InputError("the largest cost must be a number, not nan")
        return replace(self, ceiling=min(self.ceiling, max_cost))

    @property
    def cutoff(self) -> float:
        """The least cost that is over the ceiling by more than rounding can explain."""
        slack = min(1e-12 * max(1.0, abs(self.ceiling)), 0.25)
        return max(self.ceiling + slack, math.nextafter(self.ceiling, math.inf))

    def cost(self, labels: ArrayLike) -> float:
        """The whole cost of a labelling, or `inf` if anything forbids it."""
        chosen = array_checks.labelling(labels, self.sizes[: len(self)])
        tuples = [hidden.label_under(chosen) for hidden in self.hidden]
        if -1 in tuples:
            return math.inf
        complete = np.concatenate([chosen, np.array(tuples, np.int64)])
        total = self.constant + float(self.unary[self.starts[:-1] + complete].sum())
        total += float(self.edges.costs(complete).sum())
        for constraint in self.lazy:
            if total < self.cutoff:  # None costs less than zero, and each is slow to ask.
                total += constraint.cost(chosen)
        return total if total < self.cutoff else math.inf


def _fold_loops(edges: Edges, unary: Floats) -> Edges:
    """Move the cost of edges from a variable to itself into `unary`, and return the others."""
    loops = edges.pairs[:, 0] == edges.pairs[:, 1]
    if not loops.any():
        return edges
    labels = unary.shape[1]
    diagonals = edges.tables.values.reshape(-1, labels, labels).diagonal(axis1=1, axis2=2)
    costs = diagonals[edges.table_index[loops]]
    np.multiply(costs, edges.weights[loops, None], out=costs, where=costs < np.inf)
    np.add.at(unary, edges.pairs[loops, 0], costs)
    return edges.among(~loops)


class Unary(NamedTuple):
    """Costs for distinct variables: a row of (L,) for all of them, or a row for each."""

    variables: Ints
    costs: Floats


class Binary(NamedTuple):
    """One (L, L) table on many ordered pairs, each at its own weight."""

    pairs: Ints
    table: Floats
    weights: Floats | None = None


@dataclass(frozen=True, eq=False)
class Fragment(Generic[_Source]):
    """The part of a network that one statement gives rise to."""

    source: _Source
    unary: tuple[Unary, ...] = ()
    binary: tuple[Binary, ...] = ()
    lazy: tuple[LazyConstraint, ...] = ()


def assemble(variables: int, labels: int, fragments: Iterable[Fragment[object]]) -> Network:
    """The network whose cost is the sum of the fragments' costs."""
    unary = np.zeros((variables, labels))
    lazy: list[LazyConstraint] = []
    # Rules on one relation share its arrays, so many rules cost little more than one.
    summed: dict[tuple[int, int], Binary] = {}
    for fragment in fragments:
        lazy += fragment.lazy
        for where, costs in fragment.unary:
            # A slice adds in place, where indices would copy every row twice.
            is_all = len(where) == variables and (np.diff(where) > 0).all()
            unary[slice(None) if is_all else where] += costs
        for term in fragment.binary:
            key = (id(term.pairs), id(term.weights))
            table = term.table + summed[key].table if key in summed else term.table
            summed[key] = term._replace(table=table)
    terms = [term for term in summed.values() if len(term.pairs) and term.table.any()]
    weights = [np.ones(len(term.pairs)) if term.weights is None else term.weights for term in terms]
    edges = Edges(
        np.concatenate([np.zeros((0, 2), np.int64), *(term.pairs for term in terms)]),
        np.repeat(np.arange(len(terms)), [len(term.pairs) for term in terms]),
        np.concatenate([np.zeros(0), *weights]),
        Tables.of([term.table for term in terms]),
    )
    return Network(np.full(variables, labels), unary.ravel(), edges.simplified(), lazy=tuple(lazy))
