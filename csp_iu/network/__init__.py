"""The frozen constraint network, and the cost of a labelling. It knows no images.

Costs are minimised, and `inf` forbids. No finite cost, however large, forbids anything.
"""

from csp_iu.network.cost_network import Binary, Fragment, Network, Unary, assemble
from csp_iu.network.edges import Edges, Tables
from csp_iu.network.lazy import (
    NO_HINT,
    OFF,
    ON,
    Auxiliary,
    Cut,
    LazyConstraint,
    Literal,
    ObjectSums,
    label_bits,
)

__all__ = [
    "NO_HINT",
    "OFF",
    "ON",
    "Auxiliary",
    "Binary",
    "Cut",
    "Edges",
    "Fragment",
    "LazyConstraint",
    "Literal",
    "Network",
    "ObjectSums",
    "Tables",
    "Unary",
    "assemble",
    "label_bits",
]
