"""The instances of a part model among the objects of a labelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.judge import Setting
from csp_iu.language import PartModel, PartRelation
from csp_iu.structure.matching import MISSING, Demand, Matching

_MOST_INSTANCES = 10_000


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
    objects: Setting

    def __repr__(self) -> str:
        lacking = f", and one without {', '.join(self.partial.missing)}" if self.partial else ""
        return f"<Parts of '{self.model.name}': {len(self.instances):,} whole{lacking}>"


def match_model(objects: Setting, labels: Ints, model: PartModel, budget: Budget) -> Parts:
    """Each region of `objects` is one object, with a label position in `labels`."""
    candidates = [np.flatnonzero(objects.holds(each)[labels]) for each in model.parts.values()]
    limits.PART_CANDIDATES.check(max(map(len, candidates)), model.source.file, model.source.line)
    matching = Matching(
        candidates, [_demand(objects, each, candidates) for each in model.relations]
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


def _demand(objects: Setting, between: PartRelation, candidates: Sequence[Ints]) -> Demand:
    link = objects.link(between, between.relation)
    firsts, seconds = candidates[between.first], candidates[between.second]
    met = np.zeros((len(firsts), len(seconds)), np.bool_)
    for row, first in zip(met, firsts, strict=True):
        row[:] = np.isin(seconds, link.partners(first[None]), kind="table")
    return Demand(between.first, between.second, met)
