"""A scene whose regions may overlap, as the shapes of an annotation file do."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import Grid
from csp_iu.graphs import greedy_colouring, grouped
from csp_iu.scene.borders import Borders
from csp_iu.scene.graph import Layer, RegionGraph
from csp_iu.scene.pixel_sets import CORNERS, SIDES, PixelSets, Shared
from csp_iu.scene.raster import Raster
from csp_iu.scene.runs import Runs, Spans


@dataclass(frozen=True, eq=False)
class _OverlappingRuns(Runs):
    """The runs are those of the flattened picture, but the spans are whole regions'."""

    sets: PixelSets

    @cached_property
    def spans(self) -> Spans:
        return self.sets.spans

    @property
    def outer_spans(self) -> Spans:
        return self.spans

    @property
    def areas(self) -> Floats:
        return self.total(self.spans.length)


class ShapeGraph(RegionGraph):
    """Planar regions that may overlap. Each is measured whole, whatever lies on it.

    Only `region_map` and `paint` show the flattened picture, where a later region hides an earlier.
    Regions that overlap also touch, and their border runs round the pixels that they share.
    """

    def __init__(
        self, ids: NDArray[Any], sets: PixelSets, raster: Raster | None, geometry: Grid
    ) -> None:
        flat = sets.flattened()
        runs = _OverlappingRuns(flat.shape, flat.starts, flat.region, sets.count, flat.stacks, sets)
        super().__init__(ids, runs, raster, geometry)
        self.sets = sets

    def _with_regions_merged(self, object_of: Ints, ids: NDArray[Any]) -> RegionGraph:
        return ShapeGraph(ids, self.sets.united(object_of, len(ids)), self.raster, self.geometry)

    # Features

    @cached_property
    def layers(self) -> list[Layer]:
        layer_of = greedy_colouring(len(self), self._overlaps.pairs)
        layers = []
        for regions in grouped(np.arange(len(self)), layer_of) or [np.zeros(0, np.intp)]:
            runs = self.sets.taken(regions).flattened()
            graph = RegionGraph(self.ids[regions], runs, self.raster, self.geometry)
            graph.is_merged = True
            layers.append(Layer(regions, graph))
        return layers

    def feature(self, name: str) -> Floats:
        if name not in self._features and name in self.feature_names:
            self._features[name] = self.by_layer(lambda layer: layer.feature(name))
        return super().feature(name)

    @cached_property
    def band_means(self) -> Floats:
        return self.by_layer(lambda layer: layer.band_means)

    @cached_property
    def first_pixels(self) -> Ints:
        return self.by_layer(lambda layer: layer.first_pixels)

    def outline(self, region: int) -> str:
        regions, layer = next(each for each in self.layers if region in each.regions)
        return layer.outline(int(np.searchsorted(regions, region)))

    @cached_property
    def total_area(self) -> int:
        return int(self.sets.union_of(np.ones(len(self), np.bool_)).area[0])

    def size_together(self, regions: Ints, sizes: Ints) -> int:
        if not len(regions):
            return 0
        object_of = np.full(len(self), -1)
        object_of[regions] = 0
        union = self.merged(object_of, 1)
        return int((union.area if sizes is self.area else union.size_steps)[0])

    # Relations

    @cached_property
    def _overlaps(self) -> Shared:
        return self.sets.shared(self.sets).apart_from_self()

    def _overlapping(self) -> tuple[Ints, Ints]:
        return self._overlaps

    @cached_property
    def borders(self) -> Borders:
        """A side between two pixels that both regions hold is no part of their border."""
        rows = [row for axis in range(2) for row in self._border_terms(axis)]
        return Borders.from_pairs(*map(np.concatenate, zip(*rows, strict=True)))

    def _border_terms(self, axis: int) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Pairs, lengths and contacts that add up to the borders across one axis."""
        sets, moved = self.sets, self.sets.shifted(*SIDES[axis])
        inner = sets & moved
        # Pairs of sets, with what a pixel in common adds to their border's length and contacts.
        terms = [
            (moved.shared(sets), 0, 1),  # The first leads the second,
            (inner.shared(inner), -1, -1),  # but not within the part that they share.
            (self._overlaps, 1, 0),  # That part has a side at each end of each of its runs.
            ((moved - sets).shared(sets - moved), 1, 0),  # The first ends where the second begins.
        ]
        for shared, to_length, to_contacts in terms:
            pairs, pixels = shared.apart_from_self()
            contacts = np.zeros((len(pairs), 2, 2), np.int64)
            contacts[:, axis, 0] = to_contacts * pixels
            yield pairs, to_length * pixels, contacts

    def _corner_pairs(self) -> Ints:
        meetings = [self.sets.shifted(*step).shared(self.sets) for step in CORNERS[:2]]
        return np.concatenate([each.pairs for each in meetings])

    def exposed(self, connectivity: int = 4) -> Bools:
        if connectivity not in self._exposed:
            around = self.sets.dilated(connectivity)
            labelled = around.shared_with_any(self.sets, np.ones(len(self), np.bool_))
            self._exposed[connectivity] = labelled < around.area
        return self._exposed[connectivity]

    def outline_against(self, object_of: Ints, count: int, marked: Bools) -> Ints:
        """The sides of each object's outline that have a marked region's pixel just outside."""
        objects = self.sets.united(object_of, count)
        outside = (objects.shifted(*step) - objects for step in SIDES)
        sides = [each.shared_with_any(self.sets, marked) for each in outside]
        return np.asarray(np.sum(sides, axis=0))

    def meeting_pixels(self, pairs: Ints) -> Ints:
        """A pixel of the first region that lies in the second, or else beside it."""
        pixels = self.sets.shared_pixels(self.sets, pairs)
        if len(abutting := np.flatnonzero(pixels[:, 0] < 0)):
            pixels[abutting] = self.sets.shared_pixels(self.sets.dilated(8), pairs[abutting])
        return pixels

    def edge_pixels(self, regions: Ints, side: str | None) -> Ints:
        pixels = np.empty((len(regions), 2), np.int64)
        for members, layer in self.layers:
            here = np.isin(regions, members)
            pixels[here] = layer.edge_pixels(np.searchsorted(members, regions[here]), side)
        return pixels
