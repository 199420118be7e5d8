"""The shapes of objects in a scene with unlabelled pixels, which may be theirs for all we know."""

from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.intervals import cavities
from csp_iu.scene.shape_graph import ShapeGraph


class Unknowns:
    """Measures the objects that were merged from a scene, so that such pixels are no fault."""

    def __init__(self, scene: RegionGraph, objects: RegionGraph) -> None:
        self._scene, self._objects = scene, objects

    def feature(self, name: str) -> Floats:
        """A built-in feature. Only `holes`, `rectangularity` and `solidity` make allowance."""
        plain = self._objects.feature(name)
        if name == "holes" and plain.any() and self._exist:
            return cavities(self._objects.runs, self._scene.runs).astype(np.float64)
        if name in ("rectangularity", "solidity") and self._exist:
            spanned, upright_share = self._allowances
            return np.maximum(plain * (1 + spanned / self._objects.area), upright_share)
        return plain

    @property
    def _exist(self) -> bool:
        """A drawn shape's outline is known, whatever lies round it."""
        is_drawn = isinstance(self._scene, ShapeGraph)
        return not is_drawn and bool((self._scene.runs.region < 0).any())

    @cached_property
    def _allowances(self) -> tuple[Ints, Floats]:
        """For each object, the unlabelled pixels between its own, and so within its hull.

        Also the share of its upright box that is its own or unlabelled, which forgives a lost
        corner. That is 0 where the box has no unlabelled pixel.
        """
        objects = self._objects
        spanned, upright_share = np.zeros(len(objects), np.int64), np.zeros(len(objects))
        extents = np.array([objects.index_range(axis) for axis in range(objects.geometry.ndim)])
        for number, (first, last) in enumerate(extents.T):
            box = tuple(map(slice, first, last + 1))
            if (unlabelled := self._scene.region_map[box] < 0).any():
                spanned[number] = (unlabelled & _between(objects.region_map[box] == number)).sum()
                upright_share[number] = (objects.area[number] + unlabelled.sum()) / unlabelled.size
        return spanned, upright_share


def _between(marked: Bools) -> Bools:
    """The pixels that have a marked one on each side, along some axis."""
    found = np.zeros_like(marked)
    for axis in range(marked.ndim):
        before = np.logical_or.accumulate(marked, axis)
        after = np.flip(np.logical_or.accumulate(np.flip(marked, axis), axis), axis)
        found |= before & after
    return found
