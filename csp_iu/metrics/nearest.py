"""The exact distance from each of some cells to the nearest of some others with the same label.

A distance transform visits every pixel once for each label. This visits only the cells: they are
sorted by label and then along a Z-order curve, and searched through a tree of bounding boxes.
As rays do in ray tracing, neighbouring cells go through it as a packet, in vector instructions.

| array | shape | holds |
| --- | --- | --- |
| `keys` | (cells,) | each cell's place in that order |
| `points` | (cells, 4) | its label, slice, row and column. A plane is one slice. |
| `boxes` | (nodes, 2, 4) | the least and greatest of a node's points |
| `packet` | (7, size) | some cells' points, and then their spacing along the three axes |
| `least` | (size,) | the square of each one's least distance so far |

Node 1 is the root, and node n has the children 2n and 2n + 1. The later half are the leaves.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.geometry import Spacings
from csp_iu.jit import inlined, kernel

_LEAF_SIZE = 32  # Of a packet too. Scanning so many is about as quick as descending to fewer.
_CELLS_A_CALL = 2**13 * _LEAF_SIZE  # A kernel cannot be interrupted.
_MOST_DEPTH = 64
_LABEL_SHIFT = 40  # The curve needs fewer bits than this on the largest grid.
_SHAPES_KEPT = 16
_EMPTY_BOX = np.array([[2**30] * 4, [-1] * 4], np.int32)


class LabelledCells(NamedTuple):
    """Cells of one grid, in order."""

    keys: Ints
    points: Ints

    @classmethod
    def of(cls, labels: Ints, indices: Sequence[Ints], shape: tuple[int, ...]) -> Self:
        """From the cells' labels, and their indices along each of two or three axes."""
        keys = labels.astype(np.int64) << _LABEL_SHIFT
        points = np.zeros((len(labels), 4), np.int32)
        points[:, 0] = labels
        for axis, bits in enumerate(_curve_bits(shape), -len(shape)):
            keys |= bits[indices[axis]]
            points[:, axis] = indices[axis]
        order = keys.argsort()
        return cls(keys[order], points.take(order, axis=0))

    def by_label(self, values: Floats, label_count: int) -> list[Floats]:
        """A value for each cell, as an array for each label."""
        starts = self.keys.searchsorted(np.arange(1, label_count) << _LABEL_SHIFT)
        return np.split(values, starts)


@lru_cache(_SHAPES_KEPT)
def _curve_bits(shape: tuple[int, ...]) -> list[Ints]:
    """What each index along each axis adds to a key: its bits, interleaved with the others'."""
    tables: list[Ints] = [np.zeros(size, np.int64) for size in shape]
    position = 0
    for bit in range(max(shape).bit_length()):
        for table in reversed(tables):
            if len(table) > 1 << bit:
                table |= (np.arange(len(table)) >> bit & 1) << position
                position += 1
    return tables


def nearest_distances(cells: LabelledCells, targets: LabelledCells, spacings: Spacings) -> Floats:
    """Infinite where no target has the label. Each cell measures by the spacing where it lies."""
    if not len(targets.keys):
        return np.full(len(cells.keys), np.inf)
    squares = np.full(len(cells.keys) + _LEAF_SIZE, np.inf)  # The last packet is filled up.
    leaves = 1 << ((len(targets.keys) - 1) // _LEAF_SIZE).bit_length()
    boxes = np.tile(_EMPTY_BOX, (2 * leaves, 1, 1))
    _fit_boxes(targets.points, boxes)
    by_zone, zone_of, block_width = spacings
    steps = np.zeros((len(by_zone), 3))
    steps[:, -by_zone.shape[1] :] = by_zone
    stack, packet = np.empty(_MOST_DEPTH, np.int64), np.empty((7, _LEAF_SIZE))
    for start in range(0, len(cells.keys), _CELLS_A_CALL):
        points = cells.points[start : start + _CELLS_A_CALL]
        firsts = np.arange(start, start + len(points), _LEAF_SIZE)
        middles = cells.keys.take(firsts + _LEAF_SIZE // 2, mode="clip")
        guesses = targets.keys[:-1].searchsorted(middles) // _LEAF_SIZE
        zones = zone_of[points[:, 2], points[:, 3] // block_width]
        _search(
            points, zones, steps, guesses, targets.points, boxes, stack, packet, squares[start:]
        )
    return np.asarray(np.sqrt(squares[: len(cells.keys)]))


@kernel
def _fit_boxes(points: Ints, boxes: Ints) -> None:
    leaves = len(boxes) // 2
    for at in range(len(points)):
        leaf = leaves + at // _LEAF_SIZE
        for axis in range(4):
            boxes[leaf, 0, axis] = min(boxes[leaf, 0, axis], points[at, axis])
            boxes[leaf, 1, axis] = max(boxes[leaf, 1, axis], points[at, axis])
    for node in range(leaves - 1, 0, -1):
        for axis in range(4):
            boxes[node, 0, axis] = min(boxes[2 * node, 0, axis], boxes[2 * node + 1, 0, axis])
            boxes[node, 1, axis] = max(boxes[2 * node, 1, axis], boxes[2 * node + 1, 1, axis])


@kernel
def _search(
    points: Ints,
    zones: Ints,
    steps: Floats,
    guesses: Ints,
    targets: Ints,
    boxes: Ints,
    stack: Ints,
    packet: Floats,
    squares: Floats,
) -> None:
    """Each packet starts at its guess of a leaf, and then searches each ancestor's sibling."""
    for number in range(len(guesses)):
        first = number * _LEAF_SIZE
        for lane in range(_LEAF_SIZE):
            cell = min(first + lane, len(points) - 1)
            for axis in range(4):
                packet[axis, lane] = points[cell, axis]
            for axis in range(3):
                packet[4 + axis, lane] = steps[zones[cell], axis]
        least = squares[first : first + _LEAF_SIZE]
        node = len(boxes) // 2 + guesses[number]
        _descend(packet, least, node, targets, boxes, stack)
        while node > 1:
            _descend(packet, least, node ^ 1, targets, boxes, stack)
            node //= 2


@inlined
def _descend(
    packet: Floats, least: Floats, root: int, targets: Ints, boxes: Ints, stack: Ints
) -> None:
    """Search under a node, with the child first that is nearer to the packet's middle cell."""
    leaves, middle = len(boxes) // 2, _LEAF_SIZE // 2
    stack[0], depth = root, 1
    while depth > 0:
        depth -= 1
        node = stack[depth]
        if not _could_be_nearer(packet, least, boxes, node):
            continue
        if node >= leaves:
            first = (node - leaves) * _LEAF_SIZE
            _scan(packet, least, targets[first : first + _LEAF_SIZE])
            continue
        near, far = 2 * node, 2 * node + 1
        if _to_box(packet, middle, _box(boxes, far)) < _to_box(packet, middle, _box(boxes, near)):
            near, far = far, near
        stack[depth], stack[depth + 1] = far, near
        depth += 2


@inlined
def _could_be_nearer(packet: Floats, least: Floats, boxes: Ints, node: int) -> bool:
    box, count = _box(boxes, node), 0
    for lane in range(_LEAF_SIZE):
        count += _to_box(packet, lane, box) < least[lane]
    return count > 0


@inlined
def _scan(packet: Floats, least: Floats, targets: Ints) -> None:
    for target in range(len(targets)):
        label, z, y, x = _point(targets[target])
        for lane in range(_LEAF_SIZE):
            offsets = packet[1, lane] - z, packet[2, lane] - y, packet[3, lane] - x
            square = _square(packet, lane, offsets)
            is_nearer = (packet[0, lane] == label) & (square < least[lane])
            least[lane] = square if is_nearer else least[lane]


_Point = tuple[float, float, float, float]


@inlined
def _point(row: Ints) -> _Point:
    return float(row[0]), float(row[1]), float(row[2]), float(row[3])


@inlined
def _box(boxes: Ints, node: int) -> tuple[_Point, _Point]:
    return _point(boxes[node, 0]), _point(boxes[node, 1])


@inlined
def _to_box(packet: Floats, lane: int, box: tuple[_Point, _Point]) -> float:
    """The square of a distance that no target in the box is nearer than."""
    low, high = box
    label, z, y, x = packet[0, lane], packet[1, lane], packet[2, lane], packet[3, lane]
    offsets = _beyond(z, low[1], high[1]), _beyond(y, low[2], high[2]), _beyond(x, low[3], high[3])
    square = _square(packet, lane, offsets)
    return square if (low[0] <= label) & (label <= high[0]) else np.inf


@inlined
def _beyond(value: float, low: float, high: float) -> float:
    return value - min(max(value, low), high)


@inlined
def _square(packet: Floats, lane: int, offsets: tuple[float, float, float]) -> float:
    z: float = offsets[0] * packet[4, lane]
    y: float = offsets[1] * packet[5, lane]
    x: float = offsets[2] * packet[6, lane]
    return z * z + y * y + x * x
