"""Pieces of regions that may lie on the wrong side of a border between labels.

Each pixel near such a border takes evidence from the pixels of like colour around it. Where that
favours another label than its region's, it is cut off, with its neighbours that agree.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Floats, Ints, Singles
from csp_iu.scene import RegionGraph, intersect
from csp_iu.scene.bilateral import bilateral_means
from csp_iu.scene.segmenters.channels import channels

# These are in sides of a typical region, so that they hold for an image of any size.
_REACH = 1.5  # how far off a pixel's evidence comes from
_BAND = 0.75  # how far a border may move
_GRAIN = 1 / 6  # Smaller wiggles of a border are taken for noise.
_LEAST_GRAIN = 2  # pixels

_LIKE_COLOURS = 10.0  # a distance in CIELAB
_LARGEST_TYPICAL = 4  # times the mean area, since one backdrop may fill most of a drawing
_PIXELS_AT_ONCE = 200_000  # Bounds the memory.


def may_settle(graph: RegionGraph) -> bool:
    """Whether there is a flat image to go by, and the regions are more than about single pixels."""
    is_flat = graph.raster is not None and graph.geometry.ndim == 2
    return is_flat and len(graph) > 1 and _typical_side(graph) >= _LEAST_GRAIN


@dataclass(frozen=True, eq=False)
class BorderPieces:
    """A labelled scene, and the label that each pixel favours."""

    graph: RegionGraph
    confidence: Floats  # (regions, labels)
    labels: Ints
    favoured: Ints  # (H, W)
    _carrier: "_Carrier"

    @classmethod
    def find(cls, graph: RegionGraph, confidence: Floats, labels: Ints) -> Self:
        """For regions that `may_settle`."""
        assert graph.raster is not None
        side = _typical_side(graph)
        units = np.eye(confidence.shape[1], dtype=np.float32)
        colours = channels(graph.raster, 1) / np.float32(_LIKE_COLOURS)
        carrier = _Carrier(confidence, graph.region_map, round(_REACH * side), colours)
        favoured = graph.paint(labels.astype(np.int32), -1)
        favoured = carrier.voted(favoured, round(_BAND * side))
        grain = max(_LEAST_GRAIN, round(_GRAIN * side))
        favoured = _Carrier(units, favoured, grain, None).voted(favoured, grain // 2)
        return cls(graph, confidence, labels, favoured, carrier)

    def cut(self, whole: Bools) -> tuple[RegionGraph, Ints, Floats]:
        """The finer regions, the region that each is part of, and their confidences.

        The regions marked `whole` are not cut. What remains of any other keeps its confidences.
        """
        graph = self.graph
        first = graph.paint(self.labels.astype(np.int32), -1)
        favoured = np.where(graph.paint(whole, True), first, self.favoured)
        ids = intersect(graph.region_map, favoured)
        finer = RegionGraph.from_segments(ids, graph.raster, first >= 0, graph.geometry)
        finer.ids = np.arange(len(finer))
        parents = finer.parents_in(graph)

        is_part = finer.area < graph.area[parents]
        is_piece = is_part & (favoured != first).ravel()[finer.first_pixels]
        pixels = np.flatnonzero(finer.paint(is_piece, False))
        sums = np.zeros((len(finer), self.confidence.shape[1]))
        for some in _batches(pixels):
            np.add.at(sums, finer.region_map.ravel()[some], self._carrier.at(some))
        confidence = self.confidence[parents]
        confidence[is_piece] = sums[is_piece] / sums[is_piece].sum(axis=1, keepdims=True)
        return finer, parents, confidence


@dataclass(frozen=True, eq=False)
class _Carrier:
    """The arguments of `bilateral_means`, with a value for each label."""

    values: Floats | Singles
    rows: Ints
    radius: int
    colours: Singles | None

    def at(self, pixels: Ints) -> Singles:
        return bilateral_means(self.values, self.rows, pixels, self.radius, self.colours)

    def voted(self, mask: Ints, distance: int) -> Ints:
        """A copy of a mask, in which the pixels this near a border have their best label."""
        voted = mask.copy()
        for pixels in _batches(np.flatnonzero(_near_borders(mask, distance))):
            voted.flat[pixels] = self.at(pixels).argmax(axis=1)
        return voted


def _near_borders(mask: Ints, distance: int) -> Bools:
    """Pixels with no label make no border, and are never near one."""
    is_labelled, at_border = mask >= 0, np.zeros(mask.shape, np.bool_)
    for one, other in (np.s_[1:, :], np.s_[:-1, :]), (np.s_[:, 1:], np.s_[:, :-1]):
        differ = (mask[one] != mask[other]) & is_labelled[one] & is_labelled[other]
        at_border[one] |= differ
        at_border[other] |= differ
    return np.asarray(ndimage.maximum_filter(at_border, 2 * distance - 1) & is_labelled)


def _typical_side(graph: RegionGraph) -> float:
    """The side of the region that a random pixel lies in. Specks hardly lower it."""
    area = graph.area.astype(np.float64)
    return math.sqrt(min(area @ area / area.sum(), _LARGEST_TYPICAL * area.mean()))


def _batches(pixels: Ints) -> list[Ints]:
    return np.array_split(pixels, 1 + len(pixels) // _PIXELS_AT_ONCE)
