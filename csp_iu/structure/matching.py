"""Matching a small graph, the model, into a large one.

Each node of the model is a variable whose labels are the nodes that it may stand for. Whole
matches are subgraph isomorphisms, in which the large graph may have further edges. With one more
label, "missing", the cheapest labelling is a largest clique of the association graph (Ambler and
others, 1973).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget
from csp_iu.network import Network
from csp_iu.solvers.listing import Labelings
from csp_iu.solvers.optimise import optimise

MISSING = -1


class Demand(NamedTuple):
    """An edge of the model, and which pairs of its two nodes' candidates meet it."""

    first: int
    second: int
    met: Bools


@dataclass(frozen=True, eq=False)
class Matching:
    """A match has a distinct one of its `candidates`, or `MISSING`, for each node of the model."""

    candidates: Sequence[Ints]
    demands: Sequence[Demand]

    def whole(self, budget: Budget, most: int) -> tuple[list[Ints], bool]:
        """One match for each set of nodes that has any, and whether that is all of them."""
        network = self._network(np.ones(0, np.int64), missing=np.inf)
        labelings = Labelings(network, budget=budget)
        found: dict[frozenset[int], Ints] = {}
        for labels in labelings:
            match = self._match(labels)
            found.setdefault(frozenset(match.tolist()), match)
            if len(found) > most or budget.spent:
                break
        return list(found.values())[:most], labelings.complete

    def largest(self, budget: Budget, taken: Ints) -> tuple[Ints, bool]:
        """The match that leaves out fewest nodes and uses none `taken`, and whether that is proved.

        Of equally large ones, it has the most edges between the nodes that it matches.
        """
        nothing = np.array([len(each) for each in self.candidates])
        solution = optimise(self._network(taken, missing=1.0), budget, known=nothing)
        if solution.interrupted:
            raise KeyboardInterrupt
        labels = nothing if solution.labels is None else solution.labels
        return self._match(labels), solution.status == "optimal"

    def _match(self, labels: Ints) -> Ints:
        chosen = zip(self.candidates, labels.tolist(), strict=True)
        return np.array([nodes[at] if at < len(nodes) else MISSING for nodes, at in chosen])

    def _network(self, taken: Ints, missing: float) -> Network:
        sizes = [len(each) + 1 for each in self.candidates]
        limits.TABLE_ENTRIES.check(sum(one * other for one, other in combinations(sizes, 2)))
        return Network.from_factors(sizes, list(self._factors(taken, missing)))

    def _factors(self, taken: Ints, missing: float) -> Iterator[tuple[list[int], Floats]]:
        for node, candidates in enumerate(self.candidates):
            yield [node], np.append(np.where(np.isin(candidates, taken), np.inf, 0.0), missing)
        for (first, one), (second, other) in combinations(enumerate(self.candidates), 2):
            if (same := one[:, None] == other).any():
                yield [first, second], _costs(~same, 0.0)
        # All the edges together count for less than one node.
        unconfirmed = 1 / (len(self.demands) + 1)
        for first, second, met in self.demands:
            yield [first, second], _costs(met, unconfirmed)


def _costs(allowed: Bools, with_missing: float) -> Floats:
    return np.pad(np.where(allowed, 0.0, np.inf), (0, 1), constant_values=with_missing)
