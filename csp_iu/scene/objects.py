"""Objects: largest sets of touching regions that have something in common."""

from csp_iu.arrays import Ints
from csp_iu.graphs import components
from csp_iu.scene.graph import RegionGraph


def connected_sets(graph: RegionGraph, keys: Ints, connectivity: int = 4) -> tuple[Ints, int]:
    """Each region's set (int32), and the number of largest touching sets with equal `keys`.

    Sets are numbered in the order of their first region. A negative key gives -1.
    """
    if keys.shape != (len(graph),):
        raise ValueError(f"expected a key for each of {len(graph)} regions, not {keys.shape}")
    return components(len(keys), graph.touching_pairs(connectivity), keys, keys >= 0)
