"""The order in which sweeps visit variables.

A sweep carries news only along paths that run forwards, so a good order has few variables with no
earlier neighbour. Raster order is good. An order that is not gives way to breadth-first order.
"""

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.graphs import Adjacency, breadth_first_order
from csp_iu.jit import kernel

_MOST_FRESH_STARTS = 0.1


def sweep_ranks(arc_starts: Ints, arcs: Ints) -> Ints:
    """Each variable's place in the order. Column 0 of `arcs` has each variable's neighbours."""
    count = len(arc_starts) - 1
    if _fresh_starts(arc_starts, arcs) <= _MOST_FRESH_STARTS * count:
        return np.arange(count)
    order, _ = breadth_first_order(Adjacency(arc_starts, arcs[:, 0]), np.arange(count))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(count)
    return ranks


@kernel
def _fresh_starts(arc_starts: Ints, arcs: Ints) -> int:
    found = 0
    for variable in range(len(arc_starts) - 1):
        fresh = arc_starts[variable] < arc_starts[variable + 1]
        for arc in range(arc_starts[variable], arc_starts[variable + 1]):
            fresh &= arcs[arc, 0] > variable
        found += fresh
    return found
