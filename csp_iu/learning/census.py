"""Every object of some masks, measured once, so that thousands of sentences are quick to try."""

import math
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import PLANE, towards
from csp_iu.judge.relation_index import centres
from csp_iu.learning.true_masks import TrueMask
from csp_iu.scene import RegionGraph

# The filters tried on a label, as shares of its typical object. The first lets every object pass.
_FILTERS = (0, 0.003, 0.02, 0.1, 0.3)
SPECK = 4  # pixels. A filter below this would pass over next to nothing.
_FINEST_IN_HECTARES = 10  # The square metres of a pixel. Finer maps are measured in those.

Grades = NDArray[np.uint8]


class Census:
    """A row for each object, mask by mask.

    Each label has a few area filters, from none upwards. An object's *grade* is the number of its
    label's filters that it passes, so it passes filter k if its grade is above k.
    """

    def __init__(self, masks: Sequence[TrueMask], label_count: int) -> None:
        self.masks, self.label_count = masks, label_count
        self._grids = [mask.context.graph.geometry for mask in masks]
        self.mask = np.repeat(np.arange(len(masks)), [len(mask.labels) for mask in masks])
        self.label = self._column(lambda mask: mask.labels)
        self.pixels = self._column(lambda mask: mask.context.graph.area)
        self.inner: Bools = self._column(lambda mask: ~mask.context.exposed)
        self.share = self._column(lambda mask: _sizes(mask.context.graph, "%"))
        self.unit = _unit([mask.context.graph for mask in masks])
        self.size = self._column(lambda mask: _sizes(mask.context.graph, self.unit))
        self.filters = np.array([self._filters(label) for label in range(label_count)])
        self.grade = (self.size[:, None] >= self.filters[self.label]).sum(axis=1).astype(np.uint8)
        self.feature, self.related = cache(self._feature), cache(self._related)
        self.on_edge = cache(self._on_edge)

    def __len__(self) -> int:
        return len(self.label)

    @property
    def is_of_volumes(self) -> bool:
        return self._grids[0].is_volume

    @cached_property
    def is_framed(self) -> bool:
        """Whether a place in the image means something, as in a photo. Maps and scans are cut."""
        return not self.is_of_volumes and all(grid.georeference is None for grid in self._grids)

    @cached_property
    def sides(self) -> list[str]:
        """Those that rules may point to. Photos are as likely mirrored, and maps turned."""
        if not self.is_of_volumes:
            return list(PLANE.axes[0].ends) if self.is_framed else []
        placements = filter(None, (grid.placement for grid in self._grids))
        unknown = {side for each in placements for side in each.unknown_sides}
        return [side for side in self._grids[0].sides if side not in unknown]

    @cached_property
    def best_grades(self) -> Grades:
        """(masks, labels): the grade of each label's largest object, or 0."""
        best = np.zeros((len(self.masks), self.label_count), np.uint8)
        np.maximum.at(best, (self.mask, self.label), self.grade)
        return best

    @cached_property
    def border_shares(self) -> NDArray[np.float32]:
        """(objects, labels), in per cent."""
        lengths = np.zeros((len(self), self.label_count), np.float32)
        for mask, rows in zip(self.masks, self._rows, strict=True):
            pairs, length = mask.context.touching
            np.add.at(lengths[rows], (pairs[:, 0], mask.labels[pairs[:, 1]]), length)
        lengths[np.arange(len(self)), self.label] = 0
        return np.asarray(100 * lengths / lengths.sum(axis=1, keepdims=True).clip(1e-9))

    def _feature(self, name: str) -> Floats:
        return self._column(lambda mask: mask.context.graph.feature(name))

    def _on_edge(self, side: str | None) -> Bools:
        return self._column(lambda mask: mask.context.graph.edge_length(side) > 0)

    def _related(self, kind: str, side: str | None) -> Grades:
        """(objects, labels): the best grade of the objects that each is so related to, or 0.

        With `centred` and `top`, those are the objects that it is centred above.
        """
        best = np.zeros((len(self), self.label_count), np.uint8)
        for mask, rows in zip(self.masks, self._rows, strict=True):
            context, grades = mask.context, self.grade[rows]
            if kind == "centred" and side is not None:
                best[rows] = self._centred(centres(context.graph, side), mask.labels, grades)
                continue
            direction = side and towards(side)
            pairs, _ = context.bridged.adjacent(kind, direction, context.kb.connectivity)
            own, other = pairs.T
            np.maximum.at(best[rows], (own, mask.labels[other]), grades[other])
        best[np.arange(len(self)), self.label] = 0
        return best

    def _centred(self, places: Floats, labels: Ints, grades: Grades) -> Grades:
        furthest = np.full((self.label_count, len(_FILTERS)), -np.inf)
        np.maximum.at(furthest, (labels, grades - 1), places)
        best = np.zeros((len(places), self.label_count), np.uint8)
        for grade, ends in enumerate(furthest.T, 1):
            best[places[:, None] < ends] = grade
        return best

    @cached_property
    def _rows(self) -> list[slice]:
        starts = np.searchsorted(self.mask, np.arange(len(self.masks) + 1))
        return list(map(slice, starts[:-1], starts[1:]))

    def _column(self, measure: Callable[[TrueMask], NDArray[Any]]) -> NDArray[Any]:
        return np.concatenate([measure(mask) for mask in self.masks])

    def _filters(self, label: int) -> list[float]:
        """Round numbers. Half of a label's area lies in objects no larger than the typical one."""
        if not (own := self.label == label).any():
            return [0] * len(_FILTERS)
        sizes = self.size[own]
        typical = np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf")
        speck = SPECK * np.median(sizes / self.pixels[own])
        wanted = (share * typical for share in _FILTERS)
        return [round_down(size) if size >= speck else 0 for size in wanted]


def round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = math.floor(math.log10(value))
    steps = (float(f"{digit}e{power}") for digit in (1, 2, 5))
    return max((step for step in steps if step <= value), default=value)


def _unit(graphs: Sequence[RegionGraph]) -> str:
    """Of areas. An object's share of a photo stays the same when that is resized."""
    grids = [graph.geometry for graph in graphs]
    is_volume = grids[0].is_volume
    if not all(grid.has_metres for grid in grids):
        is_framed = not is_volume and all(grid.georeference is None for grid in grids)
        return "%" if is_framed else grids[0].unit_name()
    if is_volume:
        return "ml" if grids[0].length_unit == "mm" else "um3"
    pixel = _sizes(graphs[0], "m2").sum() / graphs[0].total_area
    return "ha" if pixel >= _FINEST_IN_HECTARES else "m2"


def _sizes(graph: RegionGraph, unit: str) -> Floats:
    if unit == "%":
        return np.asarray(100 * graph.area / graph.total_area)
    if unit == graph.geometry.unit_name():
        return graph.area.astype(np.float64)
    return np.asarray(graph.size_steps * float(graph.geometry.step_in(unit)))
