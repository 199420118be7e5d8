"""Tables of any arity in pairwise form, by the hidden-variable encoding.

Each labelling extends to the hidden variables in exactly one way, so counts are kept.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError, LimitError
from csp_iu.graphs import starts_of
from csp_iu.jit import kernel
from csp_iu.network import array_checks
from csp_iu.network.edges import Edges, Tables


@dataclass(frozen=True, eq=False)
class Hidden:
    """A variable whose label k stands for `scope` taking the labels `tuples[k]`."""

    scope: tuple[int, ...]
    tuples: Ints

    def label_under(self, labels: Ints) -> int:
        """The tuple that a labelling selects, or -1 if that tuple is forbidden."""
        return _row_of(labels.take(self.scope), self.tuples)


@kernel
def _row_of(wanted: Ints, rows: Ints) -> int:
    for row in range(len(rows)):
        column = 0
        while column < len(wanted) and rows[row, column] == wanted[column]:
            column += 1
        if column == len(wanted):
            return row
    return -1


@dataclass(frozen=True, eq=False)
class SparseTable:
    """A table that costs `default`, except that `tuples[k]` costs `costs[k]`.

    The tuples are distinct and lie inside the shape. Over three or more variables, a table whose
    default forbids is never written out in full.
    """

    shape: tuple[int, ...]
    default: float
    tuples: Ints  # (listed, arity)
    costs: Floats  # (listed,)

    def entries_needed(self) -> int:
        """How many entries a network must hold for this table. Allocates nothing."""
        wide = len(self.shape) > 2
        if wide and self.default == np.inf:
            return len(self.costs) * (1 + sum(self.shape))
        cells = math.prod(map(float, self.shape))  # Integers would grow without end.
        if cells > limits.TABLE_ENTRIES.most:
            raise LimitError(
                f"a table over {len(self.shape):,} variables has more than "
                f"{limits.TABLE_ENTRIES.most:,} entries, which is the limit"
            )
        return int(cells) * (1 + sum(self.shape) if wide else 1)

    @cached_property
    def dense(self) -> Floats:
        limits.TABLE_ENTRIES.check(self.entries_needed())
        table = np.full((1, *self.shape), self.default)  # The extra axis serves an empty scope.
        table[(np.zeros(len(self.costs), np.int64), *self.tuples.T)] = self.costs
        return table.reshape(self.shape)


Factor = tuple[Sequence[int], ArrayLike | SparseTable]


class _EdgeList:
    """Collects edges, and stores equal tables once."""

    def __init__(self) -> None:
        self._rows: list[tuple[int, int, int]] = []
        self._known: dict[tuple[int, bytes], int] = {}
        self._tables: list[Floats] = []
        self._stored: dict[int, int] = {}  # by identity, so that a shared table is hashed once
        self._entries = 0

    def add(self, first: int, second: int, table: Floats) -> None:
        index = self._stored.get(id(table))
        if index is None:
            index = self._known.setdefault((len(table), table.tobytes()), len(self._tables))
        if index == len(self._tables):
            self._stored[id(table)] = index
            self._entries += table.size
            limits.TABLE_ENTRIES.check(self._entries)
            self._tables.append(table)
        self._rows.append((first, second, index))

    def finish(self) -> Edges:
        rows = np.array(self._rows, np.int64).reshape(-1, 3)
        tables = Tables.of(self._tables)
        array_checks.costs(tables.values, "a table")
        return Edges(rows[:, :2].copy(), rows[:, 2].copy(), np.ones(len(rows)), tables)


class _HiddenList:
    """Collects hidden variables and their labels' costs."""

    def __init__(self, sizes: Ints, edges: _EdgeList) -> None:
        self.variables: list[Hidden] = []
        self.costs: list[Floats] = []
        self._sizes = sizes
        self._edges = edges
        self._covering: defaultdict[int, set[int]] = defaultdict(set)
        self._entries = 0

    def add(self, scope: tuple[int, ...], table: Floats | SparseTable) -> bool:
        """Add a wide table, unless it allows no tuple. Says whether it was added."""
        costs = table.costs if isinstance(table, SparseTable) else table
        allowed = costs != np.inf
        if not (count := int(np.count_nonzero(allowed))):
            return False
        self._entries += count * (1 + len(scope))
        limits.TABLE_ENTRIES.check(max(self._entries, count * sum(table.shape)))
        tuples = table.tuples[allowed] if isinstance(table, SparseTable) else np.argwhere(allowed)
        index = len(self.variables)
        for column, variable in zip(tuples.T, scope, strict=True):
            agrees = column[:, None] == np.arange(self._sizes[variable])
            self._edges.add(len(self._sizes) + index, variable, np.where(agrees, 0.0, np.inf))
            self._covering[variable].add(index)
        self.variables.append(Hidden(scope, tuples))
        self.costs.append(costs[allowed])
        return True

    def absorb(self, first: int, second: int, table: Floats) -> bool:
        """Move a pairwise table into a hidden variable over both ends, and say if there is one.

        As an edge it would close a triangle, and so loosen the linear relaxation.
        """
        if not self.variables or not (both := self._covering[first] & self._covering[second]):
            return False
        index = min(both)
        scope, tuples = self.variables[index].scope, self.variables[index].tuples
        self.costs[index] += table[tuples[:, scope.index(first)], tuples[:, scope.index(second)]]
        return True


def pairwise_form(
    domain_sizes: ArrayLike, factors: Iterable[Factor]
) -> tuple[Ints, Floats, Edges, float, tuple[Hidden, ...]]:
    """The sizes, unary costs, edges, constant and hidden variables that equal some factors."""
    sizes = array_checks.indices(domain_sizes, "sizes", limits.TABLE_ENTRIES.most)
    if sizes.ndim != 1 or not sizes.all():
        raise InputError("sizes must list each variable's number of labels, 1 or more")
    starts = starts_of(sizes)
    limits.TABLE_ENTRIES.check(int(starts[-1]))
    unary = np.zeros(starts[-1])
    edges, constant = _EdgeList(), 0.0
    hidden = _HiddenList(sizes, edges)
    pairwise: list[tuple[int, int, Floats]] = []
    for factor in factors:
        scope, table = _checked(factor, sizes)
        if isinstance(table, SparseTable) or len(scope) > 2:
            if not hidden.add(scope, table):
                constant = np.inf
        elif len(scope) == 2:
            pairwise.append((scope[0], scope[1], table))
        elif scope:
            unary[starts[scope[0]] : starts[scope[0] + 1]] += table
        else:
            constant += float(array_checks.costs(table, "a table"))
    for edge in pairwise:
        if not hidden.absorb(*edge):
            edges.add(*edge)
    all_sizes = np.concatenate([sizes, np.array([len(each) for each in hidden.costs], np.int64)])
    all_unary = array_checks.costs(np.concatenate([unary, *hidden.costs]), "a table")
    return all_sizes, all_unary, edges.finish(), constant, tuple(hidden.variables)


def _checked(factor: Factor, sizes: Ints) -> tuple[tuple[int, ...], Floats | SparseTable]:
    """A factor on distinct variables. It stays sparse only if wide, with a forbidding default."""
    try:
        scope, given = factor
        table = given if isinstance(given, SparseTable) else np.asarray(given, np.float64)
        variables = [int(variable) for variable in scope]
    except (TypeError, ValueError) as error:
        raise InputError(f"`factors` must hold (scope, costs) pairs of numbers: {error}") from None
    if not all(0 <= variable < len(sizes) for variable in variables):
        raise InputError(f"the scope {variables} goes outside variables 0 to {len(sizes) - 1}")
    shape = tuple(sizes[variables].tolist())
    if table.shape != shape:
        raise InputError(
            f"the table over {variables} must have the shape {shape}, not {table.shape}"
        )
    distinct = tuple(dict.fromkeys(variables))
    if len(distinct) < len(variables):
        position = {variable: axis for axis, variable in enumerate(distinct)}
        table = _diagonal(table, [position[variable] for variable in variables])
    if isinstance(table, SparseTable) and (len(distinct) <= 2 or table.default != np.inf):
        return distinct, table.dense
    return distinct, table


def _diagonal(table: Floats | SparseTable, new_axes: list[int]) -> Floats | SparseTable:
    """The entries at which axes that share a new axis agree."""
    _, kept = np.unique(new_axes, return_index=True)
    shape = tuple(table.shape[axis] for axis in kept)
    if isinstance(table, SparseTable):
        agree = (table.tuples == table.tuples[:, kept[new_axes]]).all(axis=1)
        return SparseTable(shape, table.default, table.tuples[agree][:, kept], table.costs[agree])
    indices = np.indices(shape, sparse=True)
    diagonal: Floats = table[tuple(indices[axis] for axis in new_axes)]
    return diagonal
