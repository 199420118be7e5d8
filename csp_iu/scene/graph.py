"""A scene as a table of regions and a table of borders, with pixels optional."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csp_iu import limits
from csp_iu.arrays import Bools, Floats, Ints, Sizes
from csp_iu.errors import InputError, NoPixelsError
from csp_iu.geometry import PLANE, Grid
from csp_iu.graphs import grouped
from csp_iu.scene import region_features
from csp_iu.scene.borders import (
    Borders,
    Neighbours,
    both_orders,
    distinct_pairs,
    edge_pixels,
    meeting_pixels,
)
from csp_iu.scene.instances import Instances
from csp_iu.scene.outlines import Chain, LineSegments, Outlines
from csp_iu.scene.photometry import band_means
from csp_iu.scene.proximity import Proximity, Sector
from csp_iu.scene.raster import Raster, as_mask, valid_in_all
from csp_iu.scene.runs import Runs
from csp_iu.scene.voids import Voids


class RegionGraph:
    """Regions, numbered in raster order of their first pixel, and what lies between them.

    Features and relations are computed on demand. The arrays are cached: do not change them.
    """

    def __init__(
        self, ids: NDArray[Any], runs: Runs | None, raster: Raster | None, geometry: Grid = PLANE
    ) -> None:
        """Use `from_segments`, `grid` or `from_tables`."""
        limits.REGIONS.check(len(ids))
        self.ids = ids
        self.raster = raster
        self.geometry = geometry
        self.shape = None if runs is None else runs.shape
        self.is_merged = False
        self.instances: Instances | None = None
        self.voids: Voids | None = None  # Only a `BridgedGraph` touches across them.
        self._runs = runs
        self._features: dict[str, Floats] = {}
        self._given: tuple[str, ...] = ()
        self.withheld: dict[str, str] = {}  # Why the scene lacks some features, by name.
        self._adjacent: dict[tuple[str, str | None, int], tuple[Ints, Sizes]] = {}
        self._neighbours: dict[int, Neighbours] = {}
        self._exposed: dict[int, Bools] = {}
        self._extents: dict[int, tuple[Ints, Ints]] = {}
        self._within: dict[tuple[float, str, float | None], Proximity] = {}

    @classmethod
    def from_segments(
        cls,
        segments: ArrayLike,
        raster: Raster | None = None,
        valid: ArrayLike | None = None,
        geometry: Grid | None = None,
    ) -> Self:
        """A region for each piece of an id in `segments` that faces connect.

        Pixels that are invalid in `raster` or in `valid` belong to no region. The grid is the
        raster's, unless `geometry` gives one.
        """
        ids = _as_ids(segments)
        if raster is not None and raster.shape != ids.shape:
            raise InputError(
                f"the segments are {Grid.of(ids.shape)} pixels, but the image is "
                f"{Grid.of(raster.shape)}; they must be the same size"
            )
        if geometry is None and raster is not None:
            geometry = Grid.of(ids.shape, raster.georeference, placement=raster.placement)
        geometry = geometry or Grid.of(ids.shape)
        mask = None if valid is None else as_mask(valid, ids.shape)
        runs = Runs.from_ids(ids, valid_in_all(mask, None if raster is None else raster.valid))
        # Ignored runs write to the spare entry at the end.
        region_ids = np.empty(runs.region_count + 1, ids.dtype)
        region_ids[runs.region] = ids.ravel()[runs.starts[:-1]]
        return cls(region_ids[:-1], runs, raster, geometry)

    @classmethod
    def grid(cls, width: int, height: int) -> Self:
        """A region for each cell, in row-major order, with no colours."""
        if width < 1 or height < 1:
            raise InputError(f"a grid must be at least 1x1, not {width}x{height}")
        limits.REGIONS.check(width * height)
        return cls.from_segments(np.arange(width * height).reshape(height, width))

    @classmethod
    def from_tables(
        cls,
        ids: ArrayLike,
        features: Mapping[str, ArrayLike],
        borders: Borders,
        edge_lengths: Mapping[str, ArrayLike] | None = None,
    ) -> Self:
        """A scene with no pixels. `borders` counts regions by position in `ids`.

        `edge_lengths` gives a length for each region, by side of the image. Area defaults to 1.
        """
        graph = cls(np.asarray(ids), None, None)
        count = len(graph)
        if len(borders) and not 0 <= borders.pairs.min() <= borders.pairs.max() < count:
            raise InputError(f"a border names a region that is not one of the scene's {count}")
        graph.borders = borders
        graph.give_features({"area": np.ones(count), **features}, {})
        area = graph._features["area"]
        if not ((area >= 1) & (area < 2**53) & (area == area.round())).all():
            raise InputError("every region's area must be a whole number of pixels, 1 or more")
        graph._edge_lengths = np.zeros((2, 2, count), np.int64)
        for side, values in (edge_lengths or {}).items():
            graph._edge_lengths[PLANE.end(side)] = _as_column(values, f"{side} edge", count)
        return graph

    def __len__(self) -> int:
        return len(self.ids)

    def merged(self, object_of: Ints, count: int) -> "RegionGraph":
        """A region for each of `count` objects. Region i joins `object_of[i]`, or none at -1.

        An object may be in pieces, and has the id of its first region. Features that were given
        become means, weighted by area. All others are measured afresh.
        """
        members = np.flatnonzero(object_of >= 0)
        objects = object_of[members]
        first = np.empty(count, np.intp)
        first[objects[::-1]] = members[::-1]
        graph = self._with_regions_merged(object_of, self.ids[first])
        graph.is_merged, graph.voids = True, self.voids
        graph.instances = self.instances and self.instances.of_regions(first)

        def total(values: NDArray[Any]) -> Floats:
            return np.bincount(objects, values[members], count).astype(np.float64)

        for name in self._given:
            area = total(self.area)
            values = self._features[name]
            # Rounding must not change a value that all of an object's regions share.
            varies = np.bincount(objects, values[members] != values[first[objects]], count) > 0
            mean = np.where(varies, total(self.area * values) / area, values[first])
            graph._features[name] = area if name == "area" else mean
        graph._given, graph.withheld = self._given, self.withheld
        if self._runs is None:
            graph.borders = self.borders.merged(object_of)
            lengths = [[total(end) for end in axis] for axis in self._edge_lengths]
            graph._edge_lengths = np.array(lengths, np.int64)
        return graph

    def with_voids(self, void: Bools | None, width: int) -> Self:
        """Say which of the pixels in no region may be outline, and how wide that may be."""
        if void is not None and width:
            if self.raster is not None and self.raster.valid is not None:
                void = void & self.raster.valid
            self.voids = Voids.of(self.runs.paint(self.runs.region >= 0), void, width)
        return self

    def joined(self, keys: NDArray[Any]) -> "RegionGraph":
        """A region for each key, of all the pieces that `from_segments` made and that have it."""
        _, first, place = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) == len(self):
            return self
        first, region_of = np.unique(first[place], return_inverse=True)
        return self._with_regions_merged(region_of, self.ids[first])

    def _with_regions_merged(self, object_of: Ints, ids: NDArray[Any]) -> "RegionGraph":
        runs = None if self._runs is None else self._runs.merged(object_of, len(ids))
        return RegionGraph(ids, runs, self.raster, self.geometry)

    # Pixels

    @property
    def runs(self) -> Runs:
        if self._runs is None:
            raise NoPixelsError("this needs pixels, and the scene has only tables; give an image")
        return self._runs

    @property
    def region_map(self) -> Ints:
        """Each pixel's region (int32), or -1."""
        return self.runs.region_map

    @cached_property
    def first_pixels(self) -> Ints:
        """The flat index of each region's first pixel."""
        first = np.empty(len(self) + 1, np.int64)  # Ignored runs write to the spare entry.
        first[self.runs.region[::-1]] = self.runs.starts[-2::-1]
        return first[:-1]

    def parents_in(self, coarser: "RegionGraph") -> Ints:
        """For each region, the one that it was cut from."""
        return np.asarray(coarser.region_map.ravel()[self.first_pixels])

    def paint(self, values: ArrayLike, fill: ArrayLike = 0) -> NDArray[Any]:
        """An image with `values[i]` on region i, and `fill` on ignored pixels."""
        values = np.asarray(values)
        needed = map(np.min_scalar_type, np.ravel(fill).tolist())
        table = np.empty((len(self) + 1, *values.shape[1:]), np.result_type(values, *needed))
        table[:-1], table[-1] = values, fill
        return self.runs.paint(table[self.runs.region])

    @cached_property
    def anchor(self) -> Ints:
        """(n, ndim): the index of a pixel in each region, in a long run near its middle."""
        spans = self.runs.spans
        across = [self.runs.span_ends(axis)[0] for axis in range(self.geometry.ndim - 1)]
        off_centre = (
            np.abs(at - self.centre(axis)[spans.region]) for axis, at in enumerate(across)
        )
        demerit = sum(off_centre) - spans.length
        least, best = np.full(len(self), np.inf), np.full(len(self), len(demerit))
        np.minimum.at(least, spans.region, demerit)
        tied = np.flatnonzero(demerit == least[spans.region])
        np.minimum.at(best, spans.region[tied], tied)
        along = (spans.first[best] + spans.last[best]) // 2
        return np.column_stack([*(at[best] for at in across), along])

    def points(self, regions: ArrayLike) -> Sequence[tuple[int, ...] | None]:
        """A point in each of these regions, or None for each if the scene has only tables."""
        regions = np.asarray(regions, np.intp)
        if self.shape is None:
            return [None] * len(regions)
        return self.geometry.points(self.anchor[regions])

    def crops(self) -> Iterator[tuple[tuple[slice, ...], Bools]]:
        """For each region, the upright box round it, and its pixels there."""
        spans, axes = self.runs.spans, range(self.geometry.ndim)
        lows, highs = np.array([self.index_range(axis) for axis in axes]).transpose(1, 2, 0)
        firsts = np.column_stack([self.runs.span_ends(axis)[0] for axis in axes])
        own_spans = grouped(np.arange(len(firsts)), spans.region)
        for low, high, own in zip(lows, highs, own_spans, strict=True):
            *lines, first = (firsts[own] - low).T
            steps = np.zeros(high - low + 1 + np.equal(axes, axes[-1]), np.int8)
            steps[*lines, first], steps[*lines, first + spans.length[own]] = 1, -1
            window = tuple(map(slice, low.tolist(), (high + 1).tolist()))
            yield window, steps.cumsum(axis=-1)[..., :-1] > 0

    def centre(self, axis: int) -> Floats:
        """Each region's mean index along an axis."""
        first, last = self.runs.span_ends(axis)
        return self.runs.total(self.runs.spans.length * (first + last) / 2) / self.area

    # Features

    @cached_property
    def area(self) -> Ints:
        if self._runs is None:
            return self._features["area"].astype(np.int64)
        return self._runs.areas.astype(np.int64)

    @cached_property
    def size_steps(self) -> Ints:
        """Each region's physical size, in the steps of `Grid.step_in`."""
        if (varying := self.geometry.size_steps) is None:
            return self.area
        return self.runs.spans.weighed(*varying, len(self))

    @cached_property
    def total_area(self) -> int:
        return int(self.area.sum())

    def size_together(self, regions: Ints, sizes: Ints) -> int:
        """The size of the union of some regions. `sizes` is `area` or `size_steps`."""
        return int(sizes[regions].sum())

    @property
    def layers(self) -> list["Layer"]:
        """These regions, shared out among graphs in which none overlap."""
        return [Layer(np.arange(len(self)), self)]

    def by_layer(self, measure: Callable[["RegionGraph"], NDArray[Any]]) -> NDArray[Any]:
        """A measure of each region, from a function that needs regions not to overlap."""
        order = np.concatenate([layer.regions for layer in self.layers])
        return np.concatenate([measure(layer.graph) for layer in self.layers])[np.argsort(order)]

    @cached_property
    def band_means(self) -> Floats:
        """(n, B): each region's mean in each band, on the scale of the features."""
        if self.raster is None:
            return np.zeros((len(self), 0))
        return band_means(self.runs, self.raster, self.area)

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return region_features.available(self, self._given)

    @property
    def given_features(self) -> dict[str, Floats]:
        """Those that came from a table, and are not measured."""
        return {name: self._features[name] for name in self._given}

    def give_features(self, features: Mapping[str, ArrayLike], withheld: Mapping[str, str]) -> None:
        """Take these columns as the given features, with the reasons why others are lacking."""
        for name, values in features.items():
            self._features[name] = _as_column(values, name, len(self))
        self._given, self.withheld = tuple(features), dict(withheld)
        vars(self).pop("feature_names", None)

    def feature(self, name: str) -> Floats:
        if name not in self._features:
            self._features[name] = region_features.measure(self, name)
        return self._features[name]

    # Borders

    @cached_property
    def borders(self) -> Borders:
        return Borders.from_runs(self.runs)

    @cached_property
    def border_sizes(self) -> Sizes:
        """Each border's pixel sides, or its faces weighed by their areas if voxels are oblong.

        All costs and shares of borders go by these.
        """
        return self.borders.sizes(self.geometry)

    @property
    def border_totals(self) -> Floats:
        """The size of each region's borders with all the others."""
        totals = np.bincount(self.borders.pairs.ravel(), self.border_sizes.repeat(2), len(self))
        return totals.astype(np.float64)

    @cached_property
    def contrast(self) -> Floats:
        """For each border, the Euclidean distance between its regions' mean band values."""
        first, second = self.borders.pairs.T
        squares = np.zeros(len(first))
        for means in self.band_means.T:
            squares += (means[first] - means[second]) ** 2
        return np.sqrt(squares)

    def touching_pairs(self, connectivity: int = 4) -> Ints:
        """(k, 2): each two regions that touch, once, sorted."""
        return self.touching(connectivity)[0]

    def joining_pairs(self, connectivity: int = 4) -> Ints:
        """(k, 2): the pairs of regions that are parts of one object if their labels agree."""
        touching = self.touching_pairs(connectivity)
        return touching if self.instances is None else self.instances.joins(touching)

    def adjacent(
        self, kind: str = "touches", direction: str | None = None, connectivity: int = 4
    ) -> tuple[Ints, Sizes]:
        """The ordered pairs (k, 2) in a relation, sorted, and the size of the border in each.

        `kind` is `touches`, or `directly` or `mostly` with a direction such as `left of`. It
        may also be `overlaps`, which counts the pixels that two regions share.
        """
        if kind == "overlaps":
            return self._overlapping()
        key = (kind, None, connectivity) if kind == "touches" else (kind, direction, 4)
        if key not in self._adjacent:
            if kind == "touches":
                pairs, lengths = self.touching(connectivity)
                self._adjacent[key] = both_orders(pairs, lengths, lengths)
            else:
                self._adjacent[key] = self.borders.directed(kind, str(direction), self.geometry)
        return self._adjacent[key]

    def neighbours(self, connectivity: int = 4) -> Neighbours:
        if connectivity not in self._neighbours:
            pairs, lengths = self.adjacent("touches", None, connectivity)
            starts = np.searchsorted(pairs[:, 0], np.arange(len(self) + 1))
            self._neighbours[connectivity] = Neighbours(starts, pairs[:, 1].copy(), lengths)
        return self._neighbours[connectivity]

    def meeting_pixels(self, pairs: Ints) -> Ints:
        """(k, ndim): for each pair of regions that touch, a pixel where they do."""
        return meeting_pixels(self, pairs)

    def _overlapping(self) -> tuple[Ints, Ints]:
        return np.zeros((0, 2), np.int32), np.zeros(0, np.int64)

    def touching(self, connectivity: int) -> tuple[Ints, Sizes]:
        """`touching_pairs`, and the size of each one's border."""
        if self._counts_corners(connectivity):
            return self._touching_with_corners
        return self.borders.pairs, self.border_sizes

    def _counts_corners(self, connectivity: int) -> bool:
        if connectivity not in (4, 8):
            raise InputError(f"connectivity must be 4 or 8, not {connectivity}")
        return connectivity == 8 and self._runs is not None

    @cached_property
    def _touching_with_corners(self) -> tuple[Ints, Sizes]:
        corners = self._corner_pairs()
        corners = corners[(corners.min(axis=1) >= 0) & (corners[:, 0] != corners[:, 1])]
        pairs, place = distinct_pairs(*np.concatenate([self.borders.pairs, corners]).T)
        lengths = np.zeros(len(pairs), self.border_sizes.dtype)
        lengths[place[: len(self.borders)]] = self.border_sizes
        return pairs, lengths

    def _corner_pairs(self) -> Ints:
        return np.stack(self.runs.diagonals(), axis=1)

    # Outlines

    def outline(self, region: int) -> str:
        """The chain code of a region's outer contour: a 3 by 2 rectangle is `aaabbcccdd`.

        Of several pieces, it is the largest one's.
        """
        return self._outlines.code(region)

    def border_chains(self, one: int, other: int) -> list[Chain]:
        """The chain code of each stretch between two regions, with `one` on its right."""
        return self._outlines.border(one, other)

    @property
    def line_segments(self) -> LineSegments:
        """Those of the outer contour of every piece of each region."""
        return self._outlines.line_segments

    @cached_property
    def _outlines(self) -> Outlines:
        self.geometry.require_plane("an outline")
        runs, whole = self.runs.pieces
        pieces = self if len(whole) == len(self) else RegionGraph(whole, runs, None, self.geometry)
        upright, first = self.geometry.upright(pieces.region_map), pieces.first_pixels
        if not upright.flags.c_contiguous:
            first = np.unique(upright, return_index=True)[1][-len(pieces) :]
        perimeters = region_features.FEATURES["perimeter"](pieces)
        regions = np.arange(len(self)) if pieces is self else whole
        return Outlines.traced(upright, first, perimeters, regions, pieces.area)

    # The image's edge

    def edge_length(self, side: str | None = None) -> Ints:
        """Each region's pixel sides on one edge of the image, such as `top`, or on any."""
        return np.asarray(
            np.sum([self._edge_lengths[end] for end in self.geometry.ends(side)], axis=0)
        )

    def edge_size(self, side: str | None = None) -> Sizes:
        """`edge_length`, weighed as `border_sizes` are."""
        weights = self.geometry.weighed(np.ones(self.geometry.ndim, np.int64))
        sizes = [weights[end.axis] * self._edge_lengths[end] for end in self.geometry.ends(side)]
        return np.asarray(np.sum(sizes, axis=0))

    def edge_pixels(self, regions: Ints, side: str | None) -> Ints:
        """(k, ndim): for each region on a side of the image, or on any, a pixel of it there."""
        return edge_pixels(self, regions, side)

    def exposed(self, connectivity: int = 4) -> Bools:
        """Whether each region reaches the image's edge or an ignored pixel."""
        if connectivity not in self._exposed:
            exposed = np.append(self.edge_length() > 0, False)
            for one, other in self._meetings(connectivity):
                exposed[one[other < 0]] = exposed[other[one < 0]] = True
            self._exposed[connectivity] = exposed[:-1]
        return self._exposed[connectivity]

    def _meetings(self, connectivity: int) -> Iterator[tuple[Ints, Ints]]:
        if self._counts_corners(connectivity):
            yield self.runs.diagonals()
        for lines in self.runs.strips() if self.shape else ():
            yield from (self.runs.faces(axis, lines)[:2] for axis in range(self.geometry.ndim))

    @cached_property
    def _edge_lengths(self) -> Ints:
        """(axes, 2, n): each region's faces at each end of each axis."""
        runs, spans = self.runs, self.runs.outer_spans
        lengths = np.zeros((len(runs.shape), 2, len(self)), np.int64)
        lines = np.unravel_index(spans.line, runs.shape[:-1])
        ends = [*zip(lines, lines, strict=True), (spans.first, spans.last)]
        for axis, size in enumerate(runs.shape):
            for end, reached in enumerate(ends[axis]):
                at_end = np.flatnonzero(reached == end * (size - 1))
                faces = spans.length[at_end] if axis < len(runs.shape) - 1 else None
                lengths[axis, end] = np.bincount(spans.region[at_end], faces, len(self))
        return lengths

    # Regions apart

    def index_range(self, axis: int) -> tuple[Ints, Ints]:
        """Each region's first and last index along an axis."""
        if axis not in self._extents:
            self._extents[axis] = self.runs.extremes(*self.runs.span_ends(axis))
        return self._extents[axis]

    def extent(self, side: str) -> tuple[Ints, Ints]:
        """Each region's least and greatest distance, in pixels, from a side such as `top`."""
        axis, end = self.geometry.end(side)
        first, last = self.index_range(axis)
        final = self.geometry.shape[axis] - 1
        return (final - last, final - first) if end else (first, last)

    def within(self, distance: float, unit: str = "px", bearing: float | None = None) -> Proximity:
        """The relation between regions whose nearest pixel centres are no further apart."""
        if (key := (distance, unit, bearing)) not in self._within:
            spacings = self.geometry.spacings_in(unit)
            sector = None
            if bearing is not None:
                aspect = self.geometry.cell_aspect if unit == "px" else 1.0
                sector = Sector(self.geometry.heading(bearing), aspect)
            self._within[key] = Proximity(self.runs, distance, spacings, sector)
        return self._within[key]


class Layer(NamedTuple):
    """Some regions that do not overlap, in rising order, and a graph of just those."""

    regions: Ints
    graph: RegionGraph


def _as_ids(segments: ArrayLike) -> Ints:
    ids = np.asarray(segments)
    if ids.ndim < 2 or not ids.size:
        raise InputError(f"segments must have shape (height, width), not {ids.shape}")
    limits.PIXELS.check(ids.size)
    if ids.dtype.kind in "iu":
        return np.ascontiguousarray(ids)
    if ids.dtype.kind in "bf":
        with np.errstate(invalid="ignore"):
            whole = ids.astype(np.int64, order="C")
        if (whole == ids).all():
            return whole
    raise InputError("segments must be whole numbers, one id for each segment")


def _as_column(values: ArrayLike, name: str, count: int) -> Floats:
    column = np.array(values, np.float64)
    if column.shape != (count,):
        raise InputError(f"'{name}' has {column.size} values, but there are {count} regions")
    return column
