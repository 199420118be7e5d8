"""Pairwise cost tables, and the edges that share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.graphs import pack_unordered, starts_of, unpack_pairs
from csp_iu.jit import inlined, kernel


@dataclass(frozen=True, eq=False)
class Tables:
    """Matrices of unequal shapes, end to end in row-major order."""

    values: Floats
    shapes: Ints  # (tables, 2)
    starts: Ints  # (tables + 1,)

    @classmethod
    def of(cls, matrices: Sequence[Floats]) -> Self:
        shapes = np.array([matrix.shape for matrix in matrices], np.int64).reshape(-1, 2)
        values = np.concatenate([np.zeros(0), *(matrix.ravel() for matrix in matrices)])
        return cls(values, shapes, starts_of(shapes[:, 0] * shapes[:, 1]))

    @classmethod
    def stacked(cls, stack: Floats) -> Self:
        count, rows, columns = stack.shape
        shapes = np.full((count, 2), (rows, columns), np.int64)
        return cls(stack.ravel(), shapes, np.arange(count + 1) * (rows * columns))

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, index: int) -> Floats:
        return self.values[self.starts[index] : self.starts[index + 1]].reshape(self.shapes[index])

    @property
    def hard(self) -> Bools:
        """For each table, whether it forbids a pair."""
        return np.logical_or.reduceat(self.values == np.inf, self.starts[:-1])

    @property
    def soft(self) -> Bools:
        """For each table, whether it has a finite cost other than zero."""
        costly = np.isfinite(self.values) & (self.values != 0)
        return np.logical_or.reduceat(costly, self.starts[:-1])


@dataclass(frozen=True, eq=False)
class Edges:
    """Edge e costs `weights[e] * tables[table_index[e]][label of pairs[e, 0], of pairs[e, 1]]`."""

    pairs: Ints  # (edges, 2) int64
    table_index: Ints  # (edges,) int64
    weights: Floats  # (edges,)
    tables: Tables

    def __len__(self) -> int:
        return len(self.pairs)

    def costs(self, labels: Ints) -> Floats:
        """The cost of each edge under a labelling."""
        costs = np.empty(len(self))
        _price(self._arrays, labels.astype(np.int64, copy=False), costs)
        return costs

    @property
    def _arrays(self) -> "_EdgeArrays":
        tables = self.tables
        ends = (self.pairs, self.table_index, self.weights)
        return _EdgeArrays(*ends, tables.values, tables.starts, tables.shapes)

    def among(self, kept: Bools) -> "Edges":
        """The marked edges."""
        return Edges(self.pairs[kept], self.table_index[kept], self.weights[kept], self.tables)

    def fold(self, labels: Ints, unary: Floats, starts: Ints) -> tuple[float, Bools]:
        """Add to `unary` the edges with one end labelled, where -1 is no label.

        Returns the cost of the edges with both ends labelled, and which have neither.
        """
        costs, is_left = np.zeros(len(labels)), np.empty(len(self), np.bool_)
        _fold(self._arrays, labels, unary, starts, costs, is_left)
        return float(costs.sum()), is_left

    def unshared(self) -> "Edges":
        """The same costs with a new table for each edge, and weights of 1."""
        shapes = self.tables.shapes[self.table_index]
        lengths = shapes[:, 0] * shapes[:, 1]
        starts = starts_of(lengths)
        shifts = np.repeat(self.tables.starts[self.table_index] - starts[:-1], lengths)
        values = self.tables.values[np.arange(starts[-1]) + shifts]
        tables = Tables(values * np.repeat(self.weights, lengths), shapes, starts)
        return Edges(self.pairs, np.arange(len(self)), np.ones(len(self)), tables)

    def simplified(self) -> "Edges":
        """The same costs with one edge a pair of variables, and positive weights.

        Positive weights keep hard and soft apart: a weight never lifts or makes a prohibition.
        """
        if not len(self):
            return self
        keys = pack_unordered(*self.pairs.T)
        ordered = np.sort(keys)
        if self.weights.min() > 0 and (ordered[1:] != ordered[:-1]).all():
            return self
        return _merge(self, keys)


class _EdgeArrays(NamedTuple):
    """`Edges`, as a kernel takes them."""

    pairs: Ints
    table_index: Ints
    weights: Floats
    values: Floats
    starts: Ints
    shapes: Ints


@inlined
def _cost(edges: _EdgeArrays, edge: int, row: int, column: int) -> float:
    table = edges.table_index[edge]
    entry = edges.starts[table] + row * edges.shapes[table, 1] + column
    return float(edges.weights[edge] * edges.values[entry])


@kernel
def _price(edges: _EdgeArrays, labels: Ints, costs: Floats) -> None:
    for edge in range(len(costs)):
        costs[edge] = _cost(edges, edge, labels[edges.pairs[edge, 0]], labels[edges.pairs[edge, 1]])


@kernel
def _fold(
    edges: _EdgeArrays, labels: Ints, unary: Floats, starts: Ints, costs: Floats, is_left: Bools
) -> None:
    for edge in range(len(is_left)):
        first, second = edges.pairs[edge, 0], edges.pairs[edge, 1]
        row, column = labels[first], labels[second]
        is_left[edge] = row < 0 and column < 0
        if row >= 0 and column >= 0:
            costs[first] += _cost(edges, edge, row, column)
        elif row >= 0:
            for label in range(starts[second + 1] - starts[second]):
                unary[starts[second] + label] += _cost(edges, edge, row, label)
        elif column >= 0:
            for label in range(starts[first + 1] - starts[first]):
                unary[starts[first] + label] += _cost(edges, edge, label, column)


def _merge(edges: Edges, keys: Ints) -> Edges:
    """Sum the edges of each pair. Sums that differ only by a factor share a table."""
    tables = edges.tables
    soft = tables.soft[edges.table_index]
    order = np.argsort(keys * 2 + ~soft, kind="stable")
    keys, soft, weights = keys[order], soft[order], edges.weights[order]
    table_index = edges.table_index[order]
    transposed = (edges.pairs[:, 0] > edges.pairs[:, 1])[order]

    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    counts = np.diff(firsts, append=len(keys))
    scale = np.where(soft[firsts] & (weights[firsts] > 0), weights[firsts], 1.0)
    factors = np.where(soft, weights / np.repeat(scale, counts), 1.0)
    examples, kind = _distinct_sums(firsts, counts, table_index * 2 + transposed, factors)

    firsts_of_kind = firsts[examples]
    shapes = tables.shapes[table_index[firsts_of_kind]]
    shapes = np.where(transposed[firsts_of_kind, None], shapes[:, ::-1], shapes)
    starts = starts_of(shapes[:, 0] * shapes[:, 1])
    limits.TABLE_ENTRIES.check(int(starts[-1]))
    sums = Tables(np.zeros(starts[-1]), np.ascontiguousarray(shapes), starts)
    terms = (tables.starts[table_index], transposed, factors)
    spans = (firsts_of_kind, counts[examples])
    _add_tables(tables.values, terms, spans, sums.values, sums.shapes, sums.starts)
    pairs = np.column_stack(unpack_pairs(keys[firsts]))
    return Edges(pairs, kind, scale, sums)


def _distinct_sums(firsts: Ints, counts: Ints, tables: Ints, factors: Floats) -> tuple[Ints, Ints]:
    """Group runs of terms that are equal term by term: an example of each kind, and each's kind."""
    _, factor_ids = np.unique(factors, return_inverse=True)
    _, term_ids = np.unique(tables * len(factors) + factor_ids, return_inverse=True)
    kind = np.zeros(len(firsts), np.int64)
    runs = np.arange(len(firsts))
    next_kind = 1
    for position in range(counts.max()):
        runs = runs[counts[runs] > position]
        extended = kind[runs] * len(factors) + term_ids[firsts[runs] + position]
        distinct, refined = np.unique(extended, return_inverse=True)
        kind[runs] = next_kind + refined
        next_kind += len(distinct)
    _, examples, kind = np.unique(kind, return_index=True, return_inverse=True)
    return examples, kind


@kernel
def _add_tables(
    values: Floats,
    terms: tuple[Ints, Bools, Floats],
    spans: tuple[Ints, Ints],
    sums: Floats,
    shapes: Ints,
    starts: Ints,
) -> None:
    origins, transposed, factors = terms
    firsts, counts = spans
    for table in range(len(firsts)):
        rows, columns = shapes[table, 0], shapes[table, 1]
        for term in range(firsts[table], firsts[table] + counts[table]):
            row_step, column_step = (1, rows) if transposed[term] else (columns, 1)
            for row in range(rows):
                for column in range(columns):
                    value = values[origins[term] + row * row_step + column * column_step]
                    cost = value if value == np.inf else factors[term] * value
                    sums[starts[table] + row * columns + column] += cost
