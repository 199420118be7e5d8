"""The objects of a labelling, and what can be measured of them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar, assert_never

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Sizes
from csp_iu.errors import NoPixelsError
from csp_iu.graphs import grouped
from csp_iu.judge.relation_index import RelationIndex
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import Bound, LabelSet, Measure, Quantity, Relation, filters_of
from csp_iu.scene import RegionGraph, ShapeGraph, connected_sets
from csp_iu.scene.thin_parts import ThinParts, thin_parts
from csp_iu.scene.unknowns import Unknowns

_Function = TypeVar("_Function", bound=Callable[..., Ints | Floats])

# The function of each measure, by the name that language/measures.py declares.
FUNCTIONS: dict[str, Callable[..., Ints | Floats]] = {}


class Comparison(NamedTuple):
    """Each object's value of a measure, whether that passes a threshold, and the words for it."""

    values: Ints | Floats
    passes: Bools
    text: Callable[[int], str]


class Objects:
    """The objects of some label sets that share no label, numbered by their first region.

    If the sets have filters, which must be the same for all, only the objects that pass are here.
    """

    of_region: Ints

    def __init__(self, context: RuleContext, labels: Ints, subjects: Sequence[LabelSet]) -> None:
        self.context = context
        self.labels = labels
        self._subjects = subjects
        subject_of_label = np.full(context.label_count, -1)
        for position, subject in enumerate(subjects):
            subject_of_label[list(subject.indices)] = position
        self._subject_of_region = subject_of_label[labels]
        if subjects and (filters := filters_of(subjects[0])):
            every = Objects(context, labels, [LabelSet(each.indices) for each in subjects])
            kept = passes(every, filters) > 0
            numbers = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
            self.of_region, self._count = numbers[every.of_region], int(kept.sum())
        else:
            self.of_region, self._count = connected_sets(
                context.graph, self._subject_of_region, context.kb.connectivity
            )
        self.regions = np.flatnonzero(self.of_region >= 0)
        self._thin_parts: dict[Quantity, ThinParts] = {}

    def __len__(self) -> int:
        return self._count

    def measure(self, measure: Measure) -> Ints | Floats:
        return FUNCTIONS[measure.name](self, **measure.arguments)

    def compare(self, bound: Bound) -> Comparison:
        values, threshold = self.measure(bound.measure), bound.threshold
        amounts, limit, as_text = self._on_one_scale(bound, values)
        # The limit on an area is a whole number, which allows for strictness.
        passes = amounts >= limit if threshold.at_least else amounts <= limit
        if threshold.is_strict and bound.measure.values != "area":
            passes &= amounts != limit
        return Comparison(values, passes, lambda number: as_text(amounts[number]))

    def _on_one_scale(
        self, bound: Bound, values: Ints | Floats
    ) -> tuple[Ints | Floats, float, Callable[[float], str]]:
        """The objects' values and the limit, ready to compare, and the words for a value."""
        quantity = bound.threshold.quantity
        match bound.measure.values:
            case "area":
                area = self.context.area_limit(bound.threshold)
                if area.sizes is not self.context.graph.area:  # Pixels differ in size.
                    values = self.total(area.sizes)
                return values, area.limit, area.text
            case "share":  # Equal fractions round to equal floats.
                return values, float(quantity.exact / 100), lambda share: f"{100 * share:.3g}%"
            case "number":
                return values, quantity.value, lambda number: f"{number:,.10g}"
            case _:
                assert_never(bound.measure.values)

    def regions_of(self, labels: LabelSet) -> Bools:
        return selected_regions(self.context, self.labels, labels)

    def index(self, relation: Relation) -> RelationIndex:
        """A relation of regions. Over an outline, an object's own labels are no neighbours."""
        return self.context.among(self._subject_of_region, relation)

    def regions_in(self, numbers: Ints) -> Ints:
        """The regions of these objects."""
        return np.concatenate([self.regions[:0], *(self._members[each] for each in numbers)])

    @cached_property
    def _members(self) -> list[Ints]:
        return grouped(self.regions, self.of_region[self.regions])

    def total(self, values: Ints | Bools) -> Ints:
        """Sum a whole number of each region over each object."""
        return self._sum(self.of_region[self.regions], values[self.regions])

    @cached_property
    def graph(self) -> RegionGraph:
        """A region for each object."""
        return self.context.graph.merged(self.of_region, len(self))

    @cached_property
    def unknowns(self) -> Unknowns:
        return Unknowns(self.context.graph, self.graph)

    @cached_property
    def first_region(self) -> Ints:
        first = np.empty(len(self), np.int64)
        first[self.of_region[self.regions[::-1]]] = self.regions[::-1]
        return first

    @cached_property
    def subject(self) -> Ints:
        """The position of each object's label set among those given."""
        return self._subject_of_region[self.first_region].astype(np.int64)

    @cached_property
    def hole_of(self) -> Ints:
        """For each region, the object that alone surrounds the patch that it lies in, or -1."""
        graph, own = self.context.graph, self.of_region
        surrounding = np.full(len(own), -1)
        pairs = graph.touching_pairs(8)
        region, neighbour = np.concatenate([pairs, pairs[:, ::-1]]).T
        for subject in np.unique(self.subject):
            is_member = (own >= 0) & (self._subject_of_region == subject)
            patch_of, count = connected_sets(graph, np.where(is_member, -1, 0), 8)
            meets = ~is_member[region] & is_member[neighbour]
            lowest, highest = np.full(count + 1, len(self)), np.full(count + 1, -1)
            np.minimum.at(lowest, patch_of[region[meets]], own[neighbour[meets]])
            np.maximum.at(highest, patch_of[region[meets]], own[neighbour[meets]])
            lowest[patch_of[graph.exposed(8)]] = len(self)
            surrounding = np.where((lowest == highest)[patch_of], lowest[patch_of], surrounding)
        return surrounding

    def thin_parts(self, side: Quantity) -> ThinParts:
        if side not in self._thin_parts:
            sides = self.context.graph.geometry.cells_across(side.value, side.unit)
            self._thin_parts[side] = thin_parts(self.graph, sides)
        return self._thin_parts[side]

    @cached_property
    def area(self) -> Ints:
        return self.total(self.context.graph.area)

    def size_text(self, number: int) -> str:
        """An object's pixels or voxels, in words, and then its `label_text`."""
        return self.context.graph.geometry.cells_text(self.area[number]) + self.label_text(number)

    def label_text(self, number: int) -> str:
        """An object's labels in brackets, or nothing if the subjects are just one label."""
        if sum(len(subject.indices) for subject in self._subjects) == 1:
            return ""
        numbers, labels = self._own_labels
        start, end = np.searchsorted(numbers, [number, number + 1])
        return f" ({', '.join(self.context.kb.labels[each].name for each in labels[start:end])})"

    @cached_property
    def _own_labels(self) -> tuple[Ints, Ints]:
        """Each pair of an object and one of its labels, in order."""
        count = np.int64(self.context.label_count)
        pairs = np.unique(self.of_region[self.regions] * count + self.labels[self.regions])
        return np.divmod(pairs, count)

    @cached_property
    def inner(self) -> Bools:
        return np.equal(self.total(self.context.exposed), 0)

    @cached_property
    def contacts(self) -> tuple[Ints, Ints, Sizes]:
        """Each border of an object: the object, the neighbour and the length."""
        pairs, lengths = self.context.touching
        own, other = self.of_region[pairs[:, 0]], self.of_region[pairs[:, 1]]
        leaving = np.flatnonzero((own >= 0) & (own != other))
        if self.context.has_outlines:
            is_alike = np.equal(*self._subject_of_region[pairs[leaving].T])
            leaving = leaving[~(is_alike & self.context.are_parted(pairs[leaving]))]
        return own[leaving], pairs[leaving, 1], lengths[leaving]

    def border_with(self, regions: Bools) -> Sizes:
        """The length of each object's border with the marked regions."""
        if isinstance(graph := self.context.graph, ShapeGraph):  # Neighbours may share a stretch.
            return graph.outline_against(self.of_region, len(self), regions)
        own, neighbour, length = self.contacts
        return np.bincount(own, length * regions[neighbour], len(self)).astype(length.dtype)

    def touch(self, regions: Bools) -> Bools:
        """Whether each object has a marked region for a neighbour."""
        own, neighbour, _ = self.contacts
        return self._sum(own, regions[neighbour]) > 0

    def enclosed_by(self, regions: Bools) -> Bools:
        """Whether each object has neighbours, and all of them are marked."""
        return self.touch(regions) & ~self.touch(~regions)

    def _sum(self, objects: Ints, values: Ints | Bools) -> Ints:
        return np.bincount(objects, values, len(self)).astype(np.int64)


def selected_regions(context: RuleContext, labels: Ints, chosen: LabelSet) -> Bools:
    """Marks the regions that have one of some labels, in an object that passes their filters."""
    if filters_of(chosen):
        return np.asarray(Objects(context, labels, [chosen]).of_region >= 0)
    return context.holds(chosen)[labels]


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
    return objects.border_with(objects.regions_of(target)) / np.where(whole > 0, whole, 1)


@measures("edge contact")
def edge_contact(objects: Objects, side: str | None) -> Ints:
    return objects.total(objects.context.graph.edge_length(side))


@measures("exposure")
def exposure(objects: Objects) -> Ints:
    return (~objects.inner).astype(np.int64)


@measures("passes")
def passes(objects: Objects, filters: tuple[Bound, ...]) -> Ints:
    verdicts = [objects.compare(each).passes for each in filters]
    return np.asarray(np.logical_and.reduce(verdicts), np.int64)


@measures("holes")
def holes(objects: Objects) -> Floats:
    if objects.graph.shape is None:
        raise NoPixelsError("holes are counted in pixels")
    return objects.unknowns.feature("holes")


@measures("thin area")
def thin_area(objects: Objects, side: Quantity) -> Ints:
    thin = objects.thin_parts(side).spans
    return np.bincount(thin.region, thin.length, len(objects)).astype(np.int64)
