"""Labels that the user fixes, at points or in a sparse mask."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.geometry import point_text
from csp_iu.grounding import Statement, restriction
from csp_iu.io.legends import value_legend
from csp_iu.io.masks import read_mask
from csp_iu.io.paths import source_path
from csp_iu.io.pixels.alignment import OnGrid, grid_of, require_same_grid
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.language import KnowledgeBase, Source
from csp_iu.scene import RegionGraph

Point = tuple[int, ...]
# Label names by (x, y) or (x, y, z), or a mask whose unlabelled pixels are ignored.
PinSource = Mapping[Point, str] | PixelSource
PinSources = PinSource | tuple[PinSource, ...] | None

# A mask that would pin every pixel, and is 0 in this share of them, is a scribble on zeros.
_BLANK = 0.95

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Pins:
    """Pinned pixels, in groups that each have one label and one source."""

    groups: tuple[tuple[Source, int, Ints], ...]  # the source, the label and flat pixel positions

    @classmethod
    def read(cls, given: PinSources, kb: KnowledgeBase, grid: OnGrid | None) -> Self:
        if not (sources := _listed(given)):
            return cls(())
        if grid is None:
            raise InputError("pins need pixels, and this scene has only tables")
        return cls(tuple(group for source in sources for group in _groups(source, kb, grid)))

    @property
    def by_label(self) -> dict[int, Ints]:
        """The flat positions of the pixels that are pinned to each label."""
        by_label = defaultdict(list)
        for _, label, pixels in self.groups:
            by_label[label].append(pixels)
        return {label: np.concatenate(pixels) for label, pixels in by_label.items()}

    def clashes(self, graph: RegionGraph) -> Ints | None:
        """Outlines that part the pins of each region that has unequal ones, if any has."""
        if not self.groups or graph.shape is None:
            return None
        pinned = np.zeros(graph.shape, np.int16).ravel()
        for _, label, pixels in self.groups:
            pinned[pixels] = label + 1
        pixels = np.flatnonzero(pinned)
        regions = graph.runs.regions_at(pixels)
        any_pin = np.zeros(len(graph) + 1, np.int16)  # Ignored pixels write to the spare entry.
        any_pin[regions] = pinned[pixels]
        odd = pixels[(pinned[pixels] != any_pin[regions]) & (regions >= 0)]
        if not len(odd):
            return None
        outlines = graph.paint(np.zeros(len(graph), np.int16), -1)
        outlines.flat[odd] = pinned[odd]
        return outlines

    def statements(self, graph: RegionGraph, kb: KnowledgeBase) -> Iterator[Statement]:
        for source, label, pixels in self.groups:
            regions = np.unique(graph.runs.regions_at(pixels))
            if regions.max() < 0:
                raise InputError(f"'{source.text}' lies on pixels that are ignored", source.file)
            yield restriction(source, regions[regions >= 0], np.arange(len(kb.labels)) == label)


def pin_masks(given: PinSources) -> list[PixelSource]:
    return [each for each in _listed(given) if not isinstance(each, Mapping)]


def _listed(given: PinSources) -> tuple[PinSource, ...]:
    if given is None:
        return ()
    return given if isinstance(given, tuple) else (given,)


def _groups(
    source: PinSource, kb: KnowledgeBase, grid: OnGrid
) -> Iterator[tuple[Source, int, Ints]]:
    if isinstance(source, Mapping):
        for point, name in source.items():
            pixels = np.array([grid_of(grid).cell_at(point)])
            yield Source(f"pin {point_text(point)} to {name}"), kb.label_index(str(name)), pixels
        return
    mask, path = read_mask(source, kb, sparse=True, grid=grid), source_path(source)
    require_same_grid(grid, mask, other_name="the pins", file=path)
    labels, blank = mask.labels, value_legend(kb).labels_of(np.zeros(1, np.int64))[0]
    if labels.min() >= 0 and np.mean(labels == blank) > _BLANK:
        _log.info("%s is nearly all 0, which is read as no pin.", path or "The mask of pins")
        labels = np.where(labels == blank, -1, labels)
    for label in np.unique(labels[labels >= 0]).tolist():
        text = f"the pins of {kb.labels[label].name}"
        yield Source(text, str(path) if path else None), label, np.flatnonzero(labels == label)
