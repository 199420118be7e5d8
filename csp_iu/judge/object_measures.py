"""The objects of a labelling, and what can be measured of them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import NoPixelsError
from csp_iu.judge.rule_context import RuleContext, UnfitSceneError
from csp_iu.language import LabelSet, Measure, Relation
from csp_iu.scene import connected_sets

_Function = TypeVar("_Function", bound=Callable[..., Ints | Floats])

# The function of each measure, by the name that language/measures.py declares.
FUNCTIONS: dict[str, Callable[..., Ints | Floats]] = {}


class Objects:
    """The objects of some label sets that share no label, numbered by their first region."""

    def __init__(self, context: RuleContext, labels: Ints, subjects: Sequence[LabelSet]) -> None:
        self.context = context
        self.labels = labels
        subject_of_label = np.full(context.label_count, -1)
        for position, subject in enumerate(subjects):
            subject_of_label[list(subject.indices)] = position
        self.of_region, self._count = connected_sets(
            context.graph, subject_of_label[labels], context.kb.connectivity
        )
        self.regions = np.flatnonzero(self.of_region >= 0)

    def __len__(self) -> int:
        return self._count

    def measure(self, measure: Measure) -> Ints | Floats:
        ndim = self.context.graph.geometry.ndim
        if measure.dimensions is not None and ndim not in measure.dimensions:
            raise UnfitSceneError(f"uses {measure.name}, which has no meaning in {ndim} dimensions")
        try:
            return FUNCTIONS[measure.name](self, **measure.arguments)
        except NoPixelsError:
            raise UnfitSceneError("needs pixels, and this scene has only tables") from None

    def regions_of(self, labels: LabelSet) -> Bools:
        """Marks the regions of the whole scene that have one of these labels."""
        return self.context.holds(labels)[self.labels]

    def total(self, values: Ints | Bools) -> Ints:
        """Sum a whole number of each region over each object."""
        return self._sum(self.of_region[self.regions], values[self.regions])

    @cached_property
    def area(self) -> Ints:
        return self.total(self.context.graph.area)

    @cached_property
    def inner(self) -> Bools:
        return np.equal(self.total(self.context.exposed), 0)

    @cached_property
    def contacts(self) -> tuple[Ints, Ints, Ints]:
        """Each border of an object: the object, the neighbour and the length."""
        pairs, lengths = self.context.touching
        own, other = self.of_region[pairs[:, 0]], self.of_region[pairs[:, 1]]
        leaving = np.flatnonzero((own >= 0) & (own != other))
        return own[leaving], pairs[leaving, 1], lengths[leaving]

    def border_with(self, regions: Bools) -> Ints:
        """The length of each object's border with the marked regions."""
        own, neighbour, length = self.contacts
        return self._sum(own, length * regions[neighbour])

    def touch(self, regions: Bools) -> Bools:
        """Whether each object has a marked region for a neighbour."""
        own, neighbour, _ = self.contacts
        return self._sum(own, regions[neighbour]) > 0

    def enclosed_by(self, regions: Bools) -> Bools:
        """Whether each object has neighbours, and all of them are marked."""
        return self.touch(regions) & ~self.touch(~regions)

    def _sum(self, objects: Ints, values: Ints | Bools) -> Ints:
        return np.bincount(objects, values, len(self)).astype(np.int64)


def measures(name: str) -> Callable[[_Function], _Function]:
    """Register a function of `Objects` that gives a number for each.

    The number must not depend on how the scene is cut into regions, except through a relation.
    """

    def register(function: _Function) -> _Function:
        FUNCTIONS[name] = function
        return function

    return register


@measures("area")
def area(objects: Objects) -> Ints:
    return objects.area


@measures("border share")
def border_share(objects: Objects, target: LabelSet) -> Floats:
    whole = objects.border_with(np.ones(len(objects.labels), np.bool_))
    return objects.border_with(objects.regions_of(target)) / np.maximum(whole, 1)


@measures("edge contact")
def edge_contact(objects: Objects, side: str | None) -> Ints:
    return objects.total(objects.context.graph.edge_length(side))


@measures("related")
def related(objects: Objects, relation: Relation, target: LabelSet) -> Ints:
    index, of_region = objects.context.index(relation), objects.of_region
    found = index.witnesses(of_region >= 0, objects.regions_of(target), of_region)
    return np.minimum(objects.total(found >= 0), 1)
