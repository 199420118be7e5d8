"""The distinct histories of a series' pixels, and the patches of pixels that share an event."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import Grid
from csp_iu.graphs import grouped
from csp_iu.scene import RegionGraph, connected_sets, mask_objects
from csp_iu.scene.runs import painted

_MOST_KEY = 2**62


class Events(NamedTuple):
    """Things that happen in histories, each from a first to a last date.

    No history has two with one last date. Events with the same dates and `kind` join into patches.
    """

    rows: Ints
    first: Ints
    last: Ints
    kind: Ints


class Patches(NamedTuple):
    """Connected pixels with like events. `regions` are of `Histories.graph`."""

    regions: Ints
    patch_of: Ints  # for each entry of `regions`
    events: Ints  # one of each patch's, that of its first region


@dataclass(frozen=True, eq=False)
class Histories:
    """`table` (histories, dates) has each distinct history, and `of_pixel` each pixel's row."""

    table: Ints
    of_pixel: Ints
    grid: Grid
    connectivity: int

    @classmethod
    def of(cls, planes: Iterable[Ints], grid: Grid, connectivity: int) -> Self:
        """Most pixels have the history of the one before, so only the others are sorted."""
        lines = [plane.ravel() for plane in planes]
        is_start = np.arange(len(lines[0])) == 0
        for line in lines:
            is_start[1:] |= line[1:] != line[:-1]
        starts = np.flatnonzero(is_start)
        first, row_of = distinct(line[starts] for line in lines)
        table = np.column_stack([line[starts[first]] for line in lines])
        of_pixel = painted(np.append(starts, len(is_start)), row_of.astype(np.int32))
        return cls(table, of_pixel.reshape(grid.shape), grid, connectivity)

    @cached_property
    def pixel_counts(self) -> Ints:
        return np.bincount(self.of_pixel.ravel(), minlength=len(self.table))

    @cached_property
    def graph(self) -> RegionGraph:
        """A region for each patch of one history, unless it has no dates. Its id is the row."""
        is_seen = self.table.max(axis=1) >= 0
        rows = (
            self.of_pixel if is_seen.all() else np.where(is_seen[self.of_pixel], self.of_pixel, -1)
        )
        return mask_objects(rows, 4, geometry=self.grid)

    @cached_property
    def previous(self) -> Ints:
        """(histories, dates): the latest earlier date that is not missing, or -1."""
        dates = np.where(self.table >= 0, np.arange(self.table.shape[1], dtype=np.int32), -1)
        latest = np.maximum.accumulate(dates, axis=1)
        return np.pad(latest, [(0, 0), (1, 0)], constant_values=-1)[:, :-1]

    @cached_property
    def following(self) -> Ints:
        """(histories, dates): this date or the next that is not missing, or the number of dates."""
        count = self.table.shape[1]
        dates = np.where(self.table >= 0, np.arange(count, dtype=np.int32), count)
        return np.asarray(np.minimum.accumulate(dates[:, ::-1], axis=1)[:, ::-1])

    @cached_property
    def before(self) -> Ints:
        """(histories, dates): the label at the `previous` date, or -1."""
        return labels_at(self.table, self.previous)

    @cached_property
    def changes(self) -> Bools:
        """(histories, dates): whether a new label is first seen."""
        return np.asarray((self.table >= 0) & (self.before >= 0) & (self.before != self.table))

    def patches(self, events: Events, *, by_region: bool = False) -> Iterator[Patches]:
        """For each last date in turn. With `by_region`, the events' rows are regions."""
        graph, dates = self.graph, self.table.shape[1]
        row_of = np.arange(len(graph)) if by_region else graph.ids
        for among in grouped(np.arange(len(events.rows)), events.last):
            keys, event_of = np.full((2, len(graph) if by_region else len(self.table)), -1)
            keys[events.rows[among]] = events.kind[among] * dates + events.first[among]
            event_of[events.rows[among]] = among
            patch_of, _ = connected_sets(graph, keys[row_of], self.connectivity)
            regions = np.flatnonzero(patch_of >= 0)
            _, first = np.unique(patch_of[regions], return_index=True)
            yield Patches(regions, patch_of[regions], event_of[row_of[regions[first]]])


def distinct(columns: Iterable[Ints]) -> tuple[Ints, Ints]:
    """The first of each distinct row, and each row's number. Entries are -1 or more.

    As many columns as fit are packed into one key, which sorts far faster than rows do.
    """
    keys, span = np.zeros(1, np.int64), 1
    for column in columns:
        width = int(column.max(initial=0)) + 2
        if span * width > _MOST_KEY:
            values, keys = np.unique(keys, return_inverse=True)
            span = len(values)
        keys, span = keys * width + (column + np.int64(1)), span * width
    _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return first, numbers


def labels_at(table: Ints, dates: Ints) -> Ints:
    """Each history's entry at some dates. One date past either end gives -1."""
    return np.take_along_axis(np.pad(table, [(0, 0), (0, 1)], constant_values=-1), dates, axis=1)


def runs_in(keys: Ints, is_counted: Bools) -> tuple[Events, Ints]:
    """The runs of equal keys along each row, among the counted dates, and their lengths."""
    rows, dates = np.nonzero(is_counted)
    values = keys[rows, dates]
    begins = np.ones(len(rows), np.bool_)
    begins[1:] = (rows[1:] != rows[:-1]) | (values[1:] != values[:-1])
    starts = np.flatnonzero(begins)
    lengths = np.diff(starts, append=len(rows))
    kinds = values[starts].astype(np.int64)
    return Events(rows[starts], dates[starts], dates[starts + lengths - 1], kinds), lengths
