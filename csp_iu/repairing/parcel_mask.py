"""A map of polygons under some labels, judged as `check` judges its file."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.judge import RuleContext
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene import Id, PixelSets, RegionGraph, ShapeGraph
from csp_iu.scene.run_images import RunImage


class Parcels(Protocol):
    """Polygons whose labels may change. One past the last label's position stands for none."""

    @property
    def graph(self) -> ShapeGraph:
        """A region for each parcel."""

    @property
    def ids(self) -> list[Id]: ...

    def flattened(self, labels: Ints) -> Ints:
        """The label on top at each pixel."""

    def objects(self, labels: Ints) -> tuple[RegionGraph, Ints]:
        """The regions that `check` judges, and the parcel that each is, or -1 if it is ordinary."""


@dataclass(frozen=True, eq=False)
class ParcelMask(JudgedMask):
    """Its regions are single parcels, and the ordinary objects into which the others merge."""

    parcels: Parcels = field(kw_only=True)
    parcel_labels: Ints = field(kw_only=True)

    def relabelled(self, labels: Ints) -> Self:
        return replace(self, mask=self.parcels.flattened(labels), parcel_labels=labels.copy())

    @cached_property
    def context(self) -> RuleContext:
        return RuleContext(self._objects[0], self.kb)

    @property
    def parcel_of(self) -> Ints:
        """The parcel that each region is, or -1 for an ordinary object."""
        return self._objects[1]

    @cached_property
    def image(self) -> RunImage:
        return RunImage.of(self.mask)

    @cached_property
    def sets(self) -> PixelSets:
        """Each region's pixels."""
        graph = self.context.graph
        return graph.sets if isinstance(graph, ShapeGraph) else PixelSets.of(graph.runs)

    @cached_property
    def merges(self) -> Bools:
        """For each label, whether its parcels merge into ordinary objects where they touch."""
        return np.asarray(self.background | [each.instances is False for each in self.kb.labels])

    @cached_property
    def _objects(self) -> tuple[RegionGraph, Ints]:
        return self.parcels.objects(self.parcel_labels)
