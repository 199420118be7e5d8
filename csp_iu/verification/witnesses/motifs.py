"""Small arrangements of labels, from which the local searches start."""

from collections.abc import Iterator, Sequence

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.geometry import PLANE
from csp_iu.language import Rule, Succession


def speck(label: int, ground: int) -> Ints:
    return np.pad([[label]], 1, constant_values=ground)


def stacks(rules: Sequence[Rule], labels: Sequence[int]) -> Iterator[Ints]:
    """The labels of each order in a line: bare, on each other label, and spaced out on that."""
    orders = (each for rule in rules for each in rule.shape.measures)
    for succession in (each for each in orders if isinstance(each, Succession)):
        axis, end = PLANE.end(succession.side)
        order = [each.indices[0] for each in succession.order][:: -1 if end else 1]
        yield np.expand_dims(order, 1 - axis)
        for ground in (label for label in labels if label not in order):
            for line in (order, np.insert(order, range(1, len(order)), ground)):
                yield np.pad(np.expand_dims(line, 1 - axis), 1, constant_values=ground)
