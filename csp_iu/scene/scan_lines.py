"""The regions that are met down each column, or along each row."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.scene.runs import run_starts


@dataclass(frozen=True, eq=False)
class ScanLines:
    """Lines that meet the same regions in the same order share a route. Ignored pixels are skipped.

    Route r is `regions[starts[r]:starts[r + 1]]`, and may meet a region more than once.
    """

    starts: Ints
    regions: Ints
    route_of: Ints  # (lines,): -1 for a line with no labelled pixel
    pixels: Ints  # (lines,): how many are labelled

    @classmethod
    def along_rows(cls, region_map: Ints) -> Self:
        """From the regions (lines, length) along each line, as `Grid.lines_from` gives them."""
        height, width = region_map.shape
        flat = np.ascontiguousarray(region_map)
        begins = run_starts(flat[..., None], None)[:-1]
        begins = begins[flat.ravel()[begins] >= 0]
        met = flat.ravel()[begins].astype(np.int64)
        ends = np.searchsorted(begins, np.arange(height + 1) * width).tolist()
        numbers: dict[bytes, int] = {}
        route_of = [
            numbers.setdefault(met[start:stop].tobytes(), len(numbers)) if start < stop else -1
            for start, stop in pairwise(ends)
        ]
        starts = np.cumsum([0, *map(len, numbers)]) // met.itemsize
        regions = np.frombuffer(b"".join(numbers), np.int64).copy()
        return cls(starts, regions, np.array(route_of), (flat >= 0).sum(axis=1))

    def __len__(self) -> int:
        """The number of routes."""
        return len(self.starts) - 1

    def route(self, number: int) -> Ints:
        return self.regions[self.starts[number] : self.starts[number + 1]]
