"""The polygons of a map as parcels: whole shapes, whose labels may change."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.geometry import Grid
from csp_iu.io.legends import IGNORED
from csp_iu.problem.shapes import ShapeAttributes, patch_spans, shape_objects
from csp_iu.scene import Id, PixelSets, Raster, RegionGraph, ShapeGraph
from csp_iu.scene.runs import Spans

if TYPE_CHECKING:  # The readers of annotations are slow to import.
    from csp_iu.io.annotations.objects import LabelledShapes
    from csp_iu.io.annotations.shapes import Patch


@dataclass(frozen=True, eq=False)
class DrawnParcels:
    """The shapes that have a label and hold a pixel, from the bottom up.

    A labelling has a label position for each. One past the last position stands for no label.
    """

    shapes: "LabelledShapes"
    raster: Raster | None
    grid: Grid

    def __len__(self) -> int:
        return len(self._patches)

    @cached_property
    def graph(self) -> ShapeGraph:
        """A region for each parcel, whose id is the label that it came with."""
        self._attributes.give(self._bare_graph, self._positions)
        return self._bare_graph

    @cached_property
    def _attributes(self) -> ShapeAttributes:
        return ShapeAttributes.of(self.shapes, self._bare_graph)

    @cached_property
    def _bare_graph(self) -> ShapeGraph:
        spans = Spans.joined(map(patch_spans, self._patches.values(), range(len(self))))
        sets = PixelSets.from_spans(self.grid.shape, len(self), spans)
        labels = np.array(self.shapes.labels)[self._positions]
        return ShapeGraph(labels, sets, self.raster, self.grid)

    @property
    def ids(self) -> list[Id]:
        return [self.shapes.drawing.shapes[position].id for position in self._patches]

    def relabelled(self, labels: Ints) -> "LabelledShapes":
        """The shapes as a file with these labels would read: one with none is passed over."""
        from csp_iu.io.annotations.shapes import NO_PIXELS

        shapes, new = list(self.shapes.drawing.shapes), list(self.shapes.labels)
        for position, label in zip(self._patches, labels.tolist(), strict=True):
            if label < len(self.shapes.kb.labels):
                new[position] = label
            else:
                shapes[position] = shapes[position]._replace(label="", pixels=NO_PIXELS)
                new[position] = IGNORED
        return replace(self.shapes, drawing=self.shapes.drawing._replace(shapes=shapes), labels=new)

    def flattened(self, labels: Ints) -> Ints:
        return self.relabelled(labels).flattened()

    def objects(self, labels: Ints) -> tuple[RegionGraph, Ints]:
        """The regions that `check` judges, and the parcel that each is, or -1 if it is ordinary."""
        shapes = self.relabelled(labels)
        graph = shape_objects(shapes, shapes.kb, self.raster, self.grid)
        self._attributes.give_objects(graph, shapes)
        parcels = np.searchsorted(self._positions, [each.position for each in shapes.objects])
        return graph, np.append(np.full(len(graph) - len(parcels), -1), parcels)

    @cached_property
    def _positions(self) -> Ints:
        return np.array(list(self._patches), np.int64)

    @cached_property
    def _patches(self) -> dict[int, "Patch"]:
        """By position among the shapes. Only the holes that ignored shapes cut are permanent."""
        patches = replace(self.shapes, blank=IGNORED).unerased()
        labelled = (at for at, label in enumerate(self.shapes.labels) if label != IGNORED)
        return {at: patches[at] for at in labelled if patches[at].area}
