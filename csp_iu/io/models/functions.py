"""A network laid out as both formats want it: a list of functions, each with its own table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.graphs import starts_of
from csp_iu.network import Network


class Scaling(NamedTuple):
    """How a written file's costs relate to the network's.

    A labelling costs `cost in the file / scale + offset`, to within `error` and rounding.
    """

    scale: float = 1.0
    offset: float = 0.0
    error: float = 0.0


@dataclass(frozen=True, eq=False)
class Functions:
    """Functions of one arity, with their row-major tables end to end."""

    scopes: Ints  # (functions, arity)
    lengths: Ints  # (functions,): the entries in each table
    costs: Floats

    @cached_property
    def starts(self) -> Ints:
        return starts_of(self.lengths)[:-1]

    def least(self) -> Floats:
        """Each table's least finite cost, or 0 if it has none."""
        least = np.minimum.reduceat(self.costs, self.starts)
        return np.where(least < np.inf, least, 0.0)

    def greatest(self) -> Floats:
        """Each table's greatest finite cost, or 0 if it has none."""
        return -replace(self, costs=np.where(self.costs < np.inf, -self.costs, np.inf)).least()

    def lowered(self, amounts: Floats) -> Self:
        """The functions with an amount taken off each table."""
        return replace(self, costs=self.costs - np.repeat(amounts, self.lengths))


def functions_of(network: Network) -> tuple[Functions, Functions]:
    """The unary and binary functions. The first variable carries the constant."""
    unary = network.unary.copy()
    unary[: network.sizes[0]] += network.constant
    edges = network.edges
    lengths = network.sizes[edges.pairs].prod(axis=1)
    starts = starts_of(lengths)
    limits.TABLE_ENTRIES.check(int(starts[-1]))
    jumps = edges.tables.starts[edges.table_index] - starts[:-1]
    binary = edges.tables.values[np.repeat(jumps, lengths) + np.arange(starts[-1])]
    return (
        Functions(np.arange(len(network.sizes))[:, None], network.sizes, unary),
        Functions(edges.pairs, lengths, binary * np.repeat(edges.weights, lengths)),
    )
