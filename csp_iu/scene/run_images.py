"""An image held as runs of equal values, so that its cost goes by its outlines and not its size."""

from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Any, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike, NDArray

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import ranges
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.objects import connected_sets
from csp_iu.scene.runs import Runs, run_starts


@dataclass(frozen=True, eq=False)
class RunImage(NDArrayOperatorsMixin):
    """`values[i]` holds from the flat index `starts[i]` to the next. A run may span many lines.

    NumPy's operators give another such image, and a window of slices gives an ordinary array.
    """

    shape: tuple[int, ...]
    starts: Ints
    values: NDArray[Any]

    @classmethod
    def full(cls, shape: tuple[int, ...], value: ArrayLike) -> Self:
        return cls(shape, np.zeros(1, np.int64), np.array([value]))

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        starts = run_starts(array[..., None], None)[:-1]
        return cls._joined(array.shape, starts, array.ravel()[starts])

    @classmethod
    def painted(cls, graph: RegionGraph, values: NDArray[Any], fill: ArrayLike) -> Self:
        """`graph.paint`."""
        runs = graph.runs
        return cls._joined(runs.shape, runs.starts[:-1], np.append(values, fill)[runs.region])

    @classmethod
    def of_cells(
        cls, shape: tuple[int, ...], cells: Ints, values: ArrayLike, fill: ArrayLike
    ) -> Self:
        """Values at some flat indices, which are distinct and sorted, and `fill` elsewhere."""
        values = np.broadcast_to(values, cells.shape)
        starts = np.append(0, np.column_stack([cells, cells + 1]))
        every = np.append(fill, np.column_stack([values, np.full(len(cells), fill)]))
        is_run = np.diff(starts, append=prod(shape)) > 0
        return cls._joined(shape, starts[is_run], every[is_run])

    @classmethod
    def _joined(cls, shape: tuple[int, ...], starts: Ints, values: NDArray[Any]) -> Self:
        begins = np.append(True, values[1:] != values[:-1])
        return cls(shape, starts[begins], values[begins])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        return self._combined(ufunc, *inputs)

    def where(self, chosen: "RunImage | ArrayLike", other: "RunImage | ArrayLike") -> "RunImage":
        """`np.where`, with this image as the condition."""
        return self._combined(np.where, self, chosen, other)

    def _combined(self, function: Any, *inputs: Any) -> "RunImage":
        operands = [RunImage.of(each) if isinstance(each, np.ndarray) else each for each in inputs]
        starts = reduce(_union, (each.starts for each in operands if isinstance(each, RunImage)))
        values = (each.at(starts) if isinstance(each, RunImage) else each for each in operands)
        return self._joined(self.shape, starts, function(*values))

    def any(self) -> bool:
        return bool(self.values.any())

    def count(self) -> int:
        """The number of pixels that are not zero."""
        return int(self._lengths[self.values != 0].sum())

    def counts(self, width: int) -> Ints:
        """The number of pixels with each value from 0 up to `width`."""
        kept = self.values >= 0
        return np.bincount(self.values[kept], self._lengths[kept], width).astype(np.int64)

    @property
    def _lengths(self) -> Ints:
        return np.diff(self.starts, append=prod(self.shape))

    def differs(self, other: "RunImage") -> "RunImage":
        return self._combined(np.not_equal, self, other)

    def at(self, cells: Ints) -> NDArray[Any]:
        """The values at flat indices."""
        if cells is self.starts:
            return self.values
        return self.values[np.searchsorted(self.starts, cells, side="right") - 1]

    def cells(self, most: int | None = None) -> Ints:
        """The flat indices of the pixels that are not zero, or of about the first so many."""
        lengths = self._lengths * (self.values != 0)
        if most is not None:
            lengths = np.diff(np.minimum(np.cumsum(lengths), most), prepend=0)
        return ranges(self.starts, lengths)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.repeat(np.asarray(self.values, dtype), self._lengths).reshape(self.shape)

    def __getitem__(self, window: tuple[slice, ...]) -> NDArray[Any]:
        slices = (*window, *[slice(None)] * (len(self.shape) - len(window)))
        *outer, last = (range(size)[each] for size, each in zip(self.shape, slices, strict=True))
        lefts = np.ravel_multi_index((*np.ix_(*outer), last.start), self.shape).ravel()
        first = np.searchsorted(self.starts, lefts, side="right") - 1
        counts = np.searchsorted(self.starts, lefts + len(last)) - first
        runs, line = ranges(first, counts), np.repeat(np.arange(len(lefts)), counts)
        begins = np.maximum(self.starts[runs] - lefts[line], 0) + line * len(last)
        flat = np.repeat(self.values[runs], np.diff(begins, append=len(lefts) * len(last)))
        return flat.reshape(*map(len, outer), len(last))

    def regions_meeting(self, graph: RegionGraph) -> Bools:
        """Marks the regions that hold a pixel that is not zero."""
        met = np.zeros(len(graph) + 1, np.bool_)  # Ignored pixels write to the spare entry.
        if self.any():
            met[self.where(RunImage.painted(graph, np.arange(len(graph)), -1), -1).values] = True
        return met[:-1]

    def objects(self, like: RegionGraph, connectivity: int) -> RegionGraph:
        """`mask_objects`, on the grid and the image of another graph."""
        starts = _union(self.starts, np.arange(0, prod(self.shape) + 1, self.shape[-1]))
        keys = self.at(starts[:-1])
        runs = Runs.from_present(self.shape, starts, keys, keys >= 0)
        ids = np.empty(runs.region_count + 1, keys.dtype)
        ids[runs.region] = keys
        graph = RegionGraph(ids[:-1], runs, like.raster, like.geometry)
        if connectivity == 4:
            return graph
        return graph.merged(*connected_sets(graph, graph.ids, connectivity))


def _union(one: Ints, other: Ints) -> Ints:
    if len(one) == 1 or one is other:
        return other
    if len(other) == 1:
        return one
    both = np.sort(np.append(one, other), kind="stable")  # This merges the two in linear time.
    return np.asarray(both[np.append(True, both[1:] != both[:-1])])
