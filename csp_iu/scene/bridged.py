"""A scene as relations see it, where regions also touch across void outlines."""

from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import pack_unordered
from csp_iu.scene.borders import Borders, middle_of_each
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.voids import Voids


class BridgedGraph(RegionGraph):
    """The regions of `plain`, with the crossings of its `voids` among their borders.

    Nothing joins across an outline, so objects, their features and their costs are `plain`'s.
    """

    def __init__(self, plain: RegionGraph, voids: Voids) -> None:
        super().__init__(plain.ids, plain.runs, plain.raster, plain.geometry)
        self._plain, self._voids = plain, voids

    @cached_property
    def _crossings(self) -> tuple[Ints, Ints]:
        """Which crossings lie between two regions, and those regions (k, 2)."""
        before, after, _ = self._voids.crossings
        one, other = self.runs.regions_at(before), self.runs.regions_at(after)
        kept = np.flatnonzero((one != other) & (one >= 0) & (other >= 0))
        return kept, np.column_stack([one[kept], other[kept]])

    @cached_property
    def borders(self) -> Borders:
        (kept, pairs), plain = self._crossings, self._plain.borders
        contacts = np.zeros((len(kept), self.geometry.ndim, 2), np.int64)
        contacts[np.arange(len(kept)), self._voids.crossings.axis[kept], 0] = 1
        return Borders.from_pairs(
            np.concatenate([plain.pairs, pairs]),
            np.concatenate([plain.length, np.ones_like(kept)]),
            np.concatenate([plain.contacts, contacts]),
        )

    def are_parted(self, pairs: Ints, connectivity: int) -> Bools:
        """For pairs (k, 2) that touch, whether they do so only across an outline."""
        plain = self._plain.touching_pairs(connectivity)
        return ~np.isin(pack_unordered(*pairs.T), pack_unordered(*plain.T))

    def crossing_ends(self, one: int, other: int) -> Ints:
        """The sorted flat indices of the pixels where two regions face each other."""
        before, after, _ = self._voids.crossings
        between = self._crossings[0][self._keys == pack_unordered(*np.array([[one], [other]]))]
        return np.union1d(before[between], after[between])

    def exposed(self, connectivity: int = 4) -> Bools:
        if connectivity not in self._exposed:
            exposed = np.append(self._plain.edge_length() > 0, False)
            exposed[self.runs.regions_at(self._voids.beside_gaps(connectivity))] = True
            self._exposed[connectivity] = exposed[:-1]
        return self._exposed[connectivity]

    def meeting_pixels(self, pairs: Ints) -> Ints:
        pixels = np.empty((len(pairs), self.geometry.ndim), np.int64)
        is_parted = self.are_parted(pairs, 4) & np.isin(pack_unordered(*pairs.T), self._keys)
        if not is_parted.all():
            pixels[~is_parted] = self._plain.meeting_pixels(pairs[~is_parted])
        shore = self._voids.crossings.before[self._crossings[0]]
        order = np.lexsort((shore, self._keys))
        middle = middle_of_each(self._keys[order], pack_unordered(*pairs[is_parted].T))
        pixels[is_parted] = np.column_stack(np.unravel_index(shore[order[middle]], self.runs.shape))
        return pixels

    @cached_property
    def _keys(self) -> Ints:
        return pack_unordered(*self._crossings[1].T)
