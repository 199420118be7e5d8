"""Find a part model among the objects of a labelling, by matching a small graph into a large one.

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
from csp_iu.judge import RuleContext, naming
from csp_iu.language import PartModel, PartRelation
from csp_iu.network import Network
from csp_iu.solvers.listing import Labelings
from csp_iu.solvers.optimise import optimise

MISSING = -1

_MOST_INSTANCES = 10_000  # Interchangeable parts can combine in far more ways than anyone reads.


class Demand(NamedTuple):
    """An edge of the model, and which pairs of its two nodes' candidates meet it."""

    first: int
    second: int
    met: Bools


@dataclass(frozen=True, eq=False)
class Matching:
    """A match gives each node of the model a different one of its `candidates`, or `MISSING`."""

    candidates: Sequence[Ints]
    demands: Sequence[Demand]

    def whole(self, budget: Budget, most: int) -> tuple[list[Ints], bool]:
        """Up to `most` whole matches, no two on the same nodes, and whether there are no more."""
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


class Part(NamedTuple):
    """The object that plays a part."""

    object: int  # its number among the objects
    label: str
    area: int
    at: tuple[int, ...] | None  # the x and y of a pixel in it


@dataclass(frozen=True)
class Instance:
    """The parts that were found, by name, and the names of the others."""

    parts: dict[str, Part]
    missing: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Parts:
    """Every whole instance of a model, and the best partial one among the objects left over.

    Instances may share objects, but no two have all the same. Unless the search is `complete`,
    there may be more of them, or a better partial one. `objects` has the objects as its regions.
    """

    model: PartModel
    instances: list[Instance]
    partial: Instance | None
    complete: bool
    objects: RuleContext

    def __repr__(self) -> str:
        lacking = f", and one without {', '.join(self.partial.missing)}" if self.partial else ""
        return f"<Parts of '{self.model.name}': {len(self.instances):,} whole{lacking}>"


def match_model(objects: RuleContext, labels: Ints, model: PartModel, budget: Budget) -> Parts:
    """Each region of `objects` is one object, with a label position in `labels`."""
    candidates = [np.flatnonzero(objects.holds(each)[labels]) for each in model.parts.values()]
    limits.PART_CANDIDATES.check(max(map(len, candidates)), model.source.file, model.source.line)
    matching = Matching(
        candidates, [_demand(objects, labels, each, candidates) for each in model.relations]
    )
    graph, names = objects.graph, objects.kb.label_names

    def part(number: int) -> Part:
        (at,) = graph.points([number])
        return Part(number, names[labels[number]], int(graph.area[number]), at)

    def instance(match: Ints) -> Instance:
        numbers = dict(zip(model.parts, match.tolist(), strict=True))
        return Instance(
            {name: part(number) for name, number in numbers.items() if number != MISSING},
            tuple(name for name, number in numbers.items() if number == MISSING),
        )

    whole, complete = matching.whole(budget, _MOST_INSTANCES)
    partial = None
    if complete:
        match, complete = matching.largest(budget, np.array(whole, np.int64).ravel())
        partial = instance(match) if (match != MISSING).any() else None
    return Parts(model, list(map(instance, whole)), partial, complete, objects)


def _demand(
    objects: RuleContext, labels: Ints, between: PartRelation, candidates: Sequence[Ints]
) -> Demand:
    with naming(between.source):
        index = objects.among(labels, between.relation)
    firsts, seconds = candidates[between.first], candidates[between.second]
    met = np.zeros((len(firsts), len(seconds)), np.bool_)
    for row, first in zip(met, firsts, strict=True):
        row[:] = np.isin(seconds, index.partners(first[None]), kind="table")
    return Demand(between.first, between.second, met)
