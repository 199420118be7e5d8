"""The objects of a labelling, and what can be measured of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import LabelSet
from csp_iu.scene import connected_sets


class Objects:
    """The objects of some label sets that share no label, numbered by their first region."""

    def __init__(self, context: RuleContext, labels: Ints, subjects: Sequence[LabelSet]) -> None:
        self.context = context
        self.labels = labels
        subject_of_label = np.full(len(context.kb.labels), -1)
        for position, subject in enumerate(subjects):
            subject_of_label[list(subject.indices)] = position
        self.subject_of_region: Ints = subject_of_label[labels]
        self.of_region, self._count = connected_sets(
            context.graph, self.subject_of_region, context.kb.connectivity
        )
        self.regions = np.flatnonzero(self.of_region >= 0)

    def __len__(self) -> int:
        return self._count

    def total(self, values: Ints | Bools) -> Ints:
        """Sum a value of regions over each object."""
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
