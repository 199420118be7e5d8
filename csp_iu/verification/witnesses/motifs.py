"""Small arrangements of labels, from which the local searches start."""

from collections.abc import Iterator, Sequence

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.geometry import Grid
from csp_iu.language import Rule, Succession


def speck(label: int, ground: int, ndim: int) -> Ints:
    return np.pad(np.full((1,) * ndim, label), 1, constant_values=ground)


def stacks(rules: Sequence[Rule], labels: Sequence[int], grid: Grid) -> Iterator[Ints]:
    """The labels of each order in a line: bare, on each other label, and spaced out on that."""
    orders = (each for rule in rules for each in rule.shape.measures)
    for succession in (each for each in orders if isinstance(each, Succession)):
        axis, end = grid.end(succession.side)
        across = tuple(each for each in range(grid.ndim) if each != axis)
        order = [each.indices[0] for each in succession.order][:: -1 if end else 1]
        yield np.expand_dims(order, across)
        for ground in (label for label in labels if label not in order):
            for line in (order, np.insert(order, range(1, len(order)), ground)):
                yield np.pad(np.expand_dims(line, across), 1, constant_values=ground)
