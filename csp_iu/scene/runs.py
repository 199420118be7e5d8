"""Regions as horizontal runs of pixels.

Shapes and borders are sums over runs, which are far fewer than pixels.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.graphs import components
from csp_iu.jit import kernel


class Stacks(NamedTuple):
    """Every run that lies on top of another, in raster order."""

    pairs: Ints  # (k, 2): the upper run and the lower
    length: Ints  # (k,): the pixel sides that they share


class Spans(NamedTuple):
    """The runs that belong to a region, in raster order. `last` is a column of the run."""

    region: Ints
    row: Ints
    first: Ints
    last: Ints
    length: Ints


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs that tile an image in raster order. None goes on into the next row.

    Run i covers the flat pixel indices from `starts[i]` up to `starts[i + 1]`, and belongs to
    `region[i]`, which is -1 where pixels are ignored.
    """

    shape: tuple[int, int]
    starts: Ints
    region: Ints
    region_count: int
    stacks: Stacks

    @classmethod
    def from_ids(cls, ids: Ints, valid: Bools | None) -> Self:
        """Make a region of each 4-connected piece of valid pixels with one id."""
        starts = run_starts(ids[..., None], valid)
        return cls.from_keys(ids.shape, starts, ids.ravel()[starts[:-1]], valid)

    @classmethod
    def from_keys(
        cls, shape: tuple[int, ...], starts: Ints, keys: Ints, valid: Bools | None
    ) -> Self:
        """Join the valid runs that touch and have the same key."""
        present = np.ones(len(keys), bool) if valid is None else valid.ravel()[starts[:-1]]
        pairs, length = np.empty((2 * len(keys), 2), np.int32), np.empty(2 * len(keys), np.int32)
        found = _stack(starts, shape[1], pairs, length)
        stacks = Stacks(pairs[:found], length[:found])
        region, count = components(len(keys), stacks.pairs, keys, present)
        return cls((shape[0], shape[1]), starts, region, count, stacks)

    @cached_property
    def spans(self) -> Spans:
        kept = np.flatnonzero(self.region >= 0)
        row, first = np.divmod(self.starts[kept], self.shape[1])
        length = np.diff(self.starts)[kept]
        return Spans(self.region[kept].astype(np.intp), row, first, first + length - 1, length)

    @cached_property
    def region_map(self) -> Ints:
        return self.paint(self.region)

    @cached_property
    def row_starts(self) -> Ints:
        """The first run of each row, and then the number of runs."""
        return np.searchsorted(self.starts, np.arange(self.shape[0] + 1) * self.shape[1])

    def total(self, values: NDArray[Any] | None) -> Floats:
        """Each region's sum of a value for each span; with None, its number of spans."""
        return np.bincount(self.spans.region, values, self.region_count).astype(np.float64)

    def extremes(self, lows: Ints, highs: Ints) -> tuple[Ints, Ints]:
        """Each region's least of `lows` and greatest of `highs`, given for each span."""
        least = np.full(self.region_count, np.iinfo(np.int64).max)
        greatest = np.zeros(self.region_count, np.int64)
        np.minimum.at(least, self.spans.region, lows)
        np.maximum.at(greatest, self.spans.region, highs)
        return least, greatest

    def paint(self, by_run: NDArray[Any]) -> NDArray[Any]:
        """An image in which every pixel has the value of its run."""
        flat = np.repeat(by_run, np.diff(self.starts), axis=0)
        return flat.reshape(self.shape + by_run.shape[1:])

    def region_rows(self, rows: slice) -> Ints:
        """Some rows of `region_map`, without the cost of the rest."""
        first, stop = self.row_starts[[rows.start, rows.stop]]
        lengths = np.diff(self.starts[first : stop + 1])
        return np.repeat(self.region[first:stop], lengths).reshape(-1, self.shape[1])

    def sides(self, axis: int, rows: slice) -> tuple[Ints, Ints, Ints]:
        """The regions (or -1) before and after each stretch of outline, and its length.

        A stretch belongs to the row of the run before it.
        """
        first, stop = self.row_starts[[rows.start, rows.stop]].tolist()
        if axis == 0:
            # Searching a column of `pairs` with NumPy would copy it.
            low, high = (bisect_left(self.stacks.pairs[:, 0], run) for run in (first, stop))
            before, after = self.region[self.stacks.pairs[low:high]].T
            differ = np.flatnonzero(before != after)
            return before[differ], after[differ], self.stacks.length[low:high][differ]
        inside_row = np.ones(stop - first, bool)
        inside_row[self.row_starts[rows] - first] = False
        run = first + np.flatnonzero(inside_row)
        return self.region[run - 1], self.region[run], np.ones(len(run), np.int32)

    def diagonals(self) -> tuple[Ints, Ints]:
        """The regions (or -1) of the runs that meet at a corner only."""
        upper, lower = self.stacks.pairs.T
        both_end = np.flatnonzero((np.diff(upper) > 0) & (np.diff(lower) > 0))
        stack = both_end[self.starts[upper[both_end + 1]] % self.shape[1] > 0]
        return (
            self.region[np.concatenate([upper[stack], upper[stack + 1]])],
            self.region[np.concatenate([lower[stack + 1], lower[stack]])],
        )


def run_starts(values: NDArray[Any], valid: Bools | None) -> Ints:
    """Where the runs of equal pixels begin in an (H, W, B) array, and then its pixel count."""
    height, width, bands = values.shape
    flat = values.reshape(-1, bands)
    begins = np.zeros(height * width + 1, bool)
    for band in range(bands):
        begins[1:-1] |= flat[1:, band] != flat[:-1, band]
    if valid is not None:
        kept = valid.ravel()
        begins[1:-1] &= kept[1:]
        begins[1:-1] |= kept[1:] != kept[:-1]
    begins[::width] = True
    return np.flatnonzero(begins)


@kernel
def _stack(starts: Ints, width: int, pairs: Ints, length: Ints) -> int:
    upper = lower = position = found = 0
    while starts[lower] < width:
        lower += 1
    while lower < len(starts) - 1:
        upper_end, lower_end = starts[upper + 1], starts[lower + 1] - width
        end = min(upper_end, lower_end)
        pairs[found, 0], pairs[found, 1], length[found] = upper, lower, end - position
        found += 1
        position = end
        upper += upper_end == end
        lower += lower_end == end
    return found
