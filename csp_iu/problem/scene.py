"""A scene as the user gives it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.errors import InputError, require_type
from csp_iu.geodesy import Georeference
from csp_iu.geometry import Grid
from csp_iu.io.images import add_layers, read_bands, read_image, read_image_with
from csp_iu.io.paths import checked_path, source_path
from csp_iu.io.pixels.alignment import Footprint, grid_of, require_same_grid
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.pixels.stored import UPRIGHT
from csp_iu.io.scene_files import read_scene_file
from csp_iu.io.segments import Segments, read_segments
from csp_iu.language import KnowledgeBase, KnowledgeSource, load_knowledge, used_features
from csp_iu.placement import Placement
from csp_iu.problem.segment_regions import segment_regions
from csp_iu.scene import Raster, RegionGraph, intersect, segment

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Scene:
    """An image, its segments, or both; or regions with no pixels.

    Unless segments are given, cutting an image into regions waits for the knowledge base,
    which may choose how.
    """

    raster: Raster | None = None
    segments: Segments | None = None
    graph: RegionGraph | None = None
    name: str = "scene"
    is_mask: bool = False
    files: tuple[Path | None, ...] = (None,)  # those it was read from, or None for an array
    cells: tuple[int, int] | None = None  # a grid's width and height
    _graphs: dict[str, RegionGraph] = field(default_factory=dict, init=False)

    @classmethod
    def from_image(
        cls,
        image: PixelSource | None,
        segments: PixelSource | None = None,
        *,
        layers: Mapping[str, PixelSource] | None = None,
    ) -> Self:
        """From paths or arrays. `segments` has an integer id for each pixel, or polygons.

        Each id or polygon is one region, even in several pieces.
        `layers` are further bands by name, such as height.
        """
        require_type("layers", layers, Mapping | None, "a dict of images by name")
        if image is None:
            return cls._with_segments(None, _segments_on(None, segments), segments)
        finish = partial(add_layers, sources=layers or {})
        if segments is None:
            raster, given = finish(read_image(image)), None
        else:
            raster, given = read_image_with(
                image, segments, partial(read_segments, segments), finish
            )
        return cls._with_segments(raster, given, segments, image, *(layers or {}).values())

    @classmethod
    def from_bands(
        cls, bands: Mapping[str, PixelSource], segments: PixelSource | None = None
    ) -> Self:
        """From one single-band image for each name, all on the same grid."""
        require_type("bands", bands, Mapping, "a dict of images by name")
        raster = read_bands(bands)
        return cls._with_segments(raster, _segments_on(raster, segments), segments, *bands.values())

    @classmethod
    def from_mask(cls, mask: PixelSource) -> Self:
        """A region for each connected patch of one value or colour, but for ignored ones."""
        return cls(segments=read_segments(mask), is_mask=True)._read_from(mask)

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        """From a YAML or CSV file of regions, their features and their relations."""
        return cls(graph=read_scene_file(checked_path("path", path)))._read_from(path)

    @classmethod
    def grid(cls, width: int, height: int) -> Self:
        """A region for each cell, row by row, with no colours."""
        require_type("width", width, Integral, "a whole number")
        require_type("height", height, Integral, "a whole number")
        width, height = int(width), int(height)  # NumPy's small integers would overflow.
        graph, name = RegionGraph.grid(width, height), f"grid-{width}x{height}"
        return cls(graph=graph, name=name, files=(), cells=(width, height))

    @classmethod
    def _with_segments(
        cls,
        raster: Raster | None,
        given: Segments | None,
        segments: PixelSource | None,
        *images: PixelSource,
    ) -> Self:
        """`given` was read from `segments`."""
        if raster is not None and given is not None:
            require_same_grid(raster, given, other_name="the segments", file=source_path(segments))
        return cls(raster, given)._read_from(*images, segments)

    def _read_from(self, *sources: PixelSource | None) -> Self:
        """The first source names the scene."""
        files = tuple(source_path(each) for each in sources if each is not None)
        return replace(self, files=files, name=files[0].name if files and files[0] else self.name)

    def __repr__(self) -> str:
        size = "" if self.shape is None else f" of {Grid.of(self.shape)} pixels"
        return f"<Scene '{self.name}'{size}>"

    @property
    def shape(self) -> tuple[int, ...] | None:
        """(height, width), or (depth, height, width) for a volume, or None without pixels."""
        parts = (self.raster, self.segments, self.graph)
        return next((part.shape for part in parts if part is not None), None)

    @property
    def georeference(self) -> Georeference | None:
        places = (part.georeference for part in (self.raster, self.segments) if part is not None)
        return next(filter(None, places), None)

    @property
    def placement(self) -> Placement | None:
        places = (part.placement for part in (self.raster, self.segments) if part is not None)
        return next(filter(None, places), None)

    @property
    def footprint(self) -> Footprint | None:
        """The grid that the scene's other files must fit, or None without pixels."""
        if self.shape is None:
            return None
        pixels = self.raster or self.segments
        orientation = pixels.orientation if pixels else UPRIGHT
        return Footprint(self.shape, self.georeference, orientation, self.placement)

    @property
    def has_regions(self) -> bool:
        """Whether the regions are given, rather than left to a segmenter."""
        return self.segments is not None or self.graph is not None

    def understood_by(self, kb: KnowledgeBase) -> "Scene":
        """This scene, once a knowledge base has shown whether its image has slices or bands."""
        raster = self.raster
        if raster is None or raster.otherwise is None or self.segments is not None:
            return self
        asked = len(kb.bands) if kb.bands else 1 if "grey" in used_features(kb) else None
        if asked == raster.otherwise.bands:
            return replace(self, raster=raster.otherwise.read())
        if asked is None and raster.placement is None:
            _log.info(
                "%s is read as %d bands. If it is a volume, give its --spacing, or name its one "
                "band under `bands`.",
                self.name,
                raster.pixels.shape[-1],
            )
        return self

    def placed(self, georeference: Georeference) -> "Scene":
        """This scene, where another of its files says that it lies."""
        if self.segments is not None:
            return replace(self, segments=replace(self.segments, georeference=georeference))
        return replace(self, raster=self.raster and self.raster.placed(georeference))

    def regions(self, kb: KnowledgeSource, outlines: Ints | None = None) -> RegionGraph:
        """The regions under a knowledge base.

        Regions that a segmenter makes cross no border between `outlines`, and leave out the pixels
        where those are negative.
        """
        kb = load_knowledge(kb)
        if self.graph is not None:
            return self.graph
        if outlines is not None:
            return self._cut(kb, outlines)
        method = kb.segmenter and (kb.segmenter.name, kb.segmenter.options)
        key = repr((kb.bands, kb.ignore, kb.outline_width, method))
        if self.segments is not None and self.segments.polygons is not None:
            key += repr((sorted(used_features(kb)), list(kb.features)))  # Attributes may clash.
        if key not in self._graphs:
            self._graphs[key] = self._cut(kb, None)
        return self._graphs[key]

    def _cut(self, kb: KnowledgeBase, outlines: Ints | None) -> RegionGraph:
        raster = None if self.raster is None else self.raster.named(kb.bands)
        if self.segments is not None and self.is_mask:
            return _patches(self.segments, kb)
        if self.segments is not None:
            return segment_regions(self.segments, raster, kb)
        if raster is None:
            raise InputError(
                "this scene is empty; give an image, segments or scores for each pixel"
            )
        return regions_within(segment_as(kb, raster), outlines, raster)


def _segments_on(raster: Raster | None, source: PixelSource | None) -> Segments | None:
    return None if source is None else read_segments(source, raster)


def _patches(mask: Segments, kb: KnowledgeBase) -> RegionGraph:
    codes = [each if isinstance(each, int) else int.from_bytes(each) for each in kb.ignore]
    is_ignored, has_data = np.isin(mask.ids, codes), True if mask.valid is None else mask.valid
    graph = RegionGraph.from_segments(mask.ids, None, ~is_ignored & has_data, grid_of(mask))
    return graph.with_voids(is_ignored & has_data, kb.outline_width)


def regions_within(
    ids: Ints, outlines: Ints | None, raster: Raster | None, grid: Grid | None = None
) -> RegionGraph:
    """A segmenter's regions, cut along outlines. Each region's id is its number."""
    if outlines is None:
        graph = RegionGraph.from_segments(ids, raster, None, grid)
    else:
        graph = RegionGraph.from_segments(intersect(ids, outlines), raster, outlines >= 0, grid)
    graph.ids = np.arange(len(graph))
    return graph


def segment_as(kb: KnowledgeBase, raster: Raster) -> Ints:
    """Run the segmenter that a knowledge base chooses."""
    if (method := kb.segmenter) is None:
        return segment(raster)
    try:
        return segment(raster, method.name, method.options)
    except InputError as error:
        raise (method.source.error(error.problem) if method.source else error) from None
