"""The border table, the relations that follow from it, and a pixel to point at on each border."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.arrays import Bools, Ints, Sizes
from csp_iu.errors import InputError, unknown
from csp_iu.geometry import Grid
from csp_iu.graphs import counting_order, pack_unordered, unpack_pairs
from csp_iu.jit import kernel
from csp_iu.scene.runs import Runs

if TYPE_CHECKING:
    from csp_iu.scene.graph import RegionGraph


class Neighbours(NamedTuple):
    """Region i touches `regions[starts[i]:starts[i + 1]]`, along borders of these sizes."""

    starts: Ints
    regions: Ints
    lengths: Sizes


@dataclass(frozen=True, eq=False)
class Borders:
    """A row for each two regions that share a pixel side.

    | field | shape | meaning |
    | --- | --- | --- |
    | pairs | (m, 2) int32 | first < second, sorted |
    | length | (m,) int64 | pixel sides shared |
    | contacts | (m, ndim, 2) int32 | sides where, along an axis, 0: first leads; 1: second leads |
    """

    pairs: Ints
    length: Ints
    contacts: Ints

    @classmethod
    def from_runs(cls, runs: Runs) -> Self:
        """Tabulate each strip of lines, and add up the borders that several have."""
        parts = [cls._from_lines(runs, lines) for lines in runs.strips()]
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((part.pairs, part.length, part.contacts) for part in parts), strict=True)
        return cls.from_pairs(*map(np.concatenate, columns))

    @classmethod
    def _from_lines(cls, runs: Runs, lines: slice) -> Self:
        by_axis = [runs.faces(axis, lines) for axis in range(len(runs.shape))]
        before, after, length = (np.concatenate(column) for column in zip(*by_axis, strict=True))
        axis = np.repeat(np.arange(len(by_axis)), [len(sides[0]) for sides in by_axis])
        kept = np.flatnonzero((before >= 0) & (after >= 0))
        pairs, border = distinct_pairs(before[kept], after[kept])
        shape = (len(pairs), len(by_axis), 2)
        cell = (border * len(by_axis) + axis[kept]) * 2 + (before > after)[kept]
        contacts = np.bincount(cell, length[kept], np.prod(shape)).astype(np.int32).reshape(shape)
        return cls(pairs, np.einsum("eas->e", contacts, dtype=np.int64), contacts)

    @classmethod
    def from_pairs(
        cls, pairs: ArrayLike, length: ArrayLike = 1, contacts: ArrayLike | None = None
    ) -> Self:
        """Tabulate borders given in any order. Repeats add up; no `contacts`, no direction."""
        one, other = np.asarray(pairs, np.int32).reshape(-1, 2).T
        if (one == other).any():
            raise InputError("a region cannot have a border with itself")
        given = np.zeros((len(one), 2, 2)) if contacts is None else np.asarray(contacts)
        distinct, border = distinct_pairs(one, other)
        lengths = np.zeros(len(distinct), np.int64)
        summed = np.zeros((len(distinct), *given.shape[1:]), np.int32)
        np.add.at(lengths, border, np.asarray(length, np.int64))
        _add_contacts(np.ascontiguousarray(given, np.int32), one > other, border, summed)
        return cls(distinct, lengths, summed)

    def __len__(self) -> int:
        return len(self.pairs)

    def merged(self, object_of: Ints) -> Self:
        """The borders between objects, where region i is part of `object_of[i]`, or none at -1."""
        pairs = object_of[self.pairs]
        kept = (pairs.min(axis=1) >= 0) & (pairs[:, 0] != pairs[:, 1])
        return self.from_pairs(pairs[kept], self.length[kept], self.contacts[kept])

    def sizes(self, grid: Grid) -> Sizes:
        """`length`, with each face weighed by its area where voxels are not cubes."""
        if grid.face_sizes is None:
            return self.length
        return np.asarray(grid.weighed(self.contacts.sum(axis=2)).sum(axis=1))

    def directed(self, kind: str, direction: str, grid: Grid) -> tuple[Ints, Sizes]:
        """Ordered pairs (a, b) with a `directly` or `mostly` in `direction` of b, and lengths."""
        axis, leader = grid.end(direction)
        leading, trailing = (grid.weighed(self.contacts[..., end]) for end in (leader, 1 - leader))
        if kind == "directly":
            forward, backward = leading[:, axis], trailing[:, axis]
        elif kind == "mostly":
            normal = leading - trailing
            # argmax takes the first of equals.
            strongest = np.take(grid.precedence, np.abs(normal[:, grid.precedence]).argmax(axis=1))
            lead = np.where(strongest == axis, normal[:, axis], 0)
            sizes = self.sizes(grid)
            forward, backward = sizes * (lead > 0), sizes * (lead < 0)
        else:
            raise InputError(unknown("relation", kind, ["touches", "directly", "mostly"]))
        pairs, lengths = both_orders(self.pairs, forward, backward)
        return pairs[lengths > 0], lengths[lengths > 0]


@kernel
def _add_contacts(given: Ints, is_reversed: Bools, border: Ints, summed: Ints) -> None:
    for row in range(len(given)):
        for axis in range(given.shape[1]):
            for leader in range(2):
                summed[border[row], axis, leader ^ is_reversed[row]] += given[row, axis, leader]


def distinct_pairs(one: Ints, other: Ints) -> tuple[Ints, Ints]:
    """The distinct unordered pairs, sorted, and the place of each given pair among them."""
    distinct, place = np.unique(pack_unordered(one, other), return_inverse=True)
    return np.stack(unpack_pairs(distinct), axis=1).astype(np.int32), place


def both_orders(pairs: Ints, forward: Sizes, backward: Sizes) -> tuple[Ints, Sizes]:
    """Sorted pairs with their reverses, sorted again, and the value that goes with each."""
    ordered = np.concatenate([pairs[:, ::-1], pairs])
    order = counting_order(ordered[:, 0])
    return ordered.take(order, axis=0), np.concatenate([backward, forward])[order]


def meeting_pixels(graph: "RegionGraph", pairs: Ints) -> Ints:
    """For each pair of regions that touch, a pixel of one that lies against the other."""
    runs = graph.runs
    involved = np.zeros(len(graph) + 1, np.bool_)
    involved[pairs] = True
    wanted = involved[runs.region]
    keys, pixels = [], []
    for one, other, pixel in runs.contacts(wanted):
        kept = wanted[one] & wanted[other]
        keys.append(pack_unordered(runs.region[one[kept]], runs.region[other[kept]]))
        pixels.append(pixel[kept])
    key, pixel = np.concatenate(keys), np.concatenate(pixels)
    order = np.lexsort((pixel, key))
    middle = middle_of_each(key[order], pack_unordered(pairs[:, 0], pairs[:, 1]))
    return np.column_stack(np.unravel_index(pixel[order[middle]], runs.shape))


def edge_pixels(graph: "RegionGraph", regions: Ints, side: str | None) -> Ints:
    """For each region on a side of the image, or on any, a pixel of it there."""
    grid, faces = graph.geometry, []
    for axis, end in grid.ends(side):
        ranges = [np.arange(size) for size in grid.shape]
        ranges[axis] = ranges[axis][[-end]]
        faces.append(np.ravel_multi_index(np.ix_(*ranges), grid.shape).ravel())
    pixels = np.concatenate(faces)
    owners = graph.runs.regions_at(pixels)
    order = np.argsort(owners, kind="stable")
    middle = pixels[order[middle_of_each(owners[order], regions)]]
    return np.column_stack(np.unravel_index(middle, grid.shape))


def middle_of_each(keys: Ints, wanted: Ints) -> Ints:
    """The position of the middle occurrence of each wanted key among sorted ones."""
    return (np.searchsorted(keys, wanted) + np.searchsorted(keys, wanted, side="right")) // 2
