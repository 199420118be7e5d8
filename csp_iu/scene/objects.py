"""From regions to objects: the sets that join, and the objects of a mask."""

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.geometry import Grid
from csp_iu.graphs import components
from csp_iu.scene.graph import RegionGraph
from csp_iu.scene.instances import Instances
from csp_iu.scene.raster import Raster


def connected_sets(graph: RegionGraph, keys: Ints, connectivity: int = 4) -> tuple[Ints, int]:
    """Each region's set (int32), and the number of largest joined sets with equal `keys`.

    Sets are numbered in the order of their first region. A negative key gives -1.
    """
    if keys.shape != (len(graph),):
        raise ValueError(f"expected a key for each of {len(graph)} regions, not {keys.shape}")
    return components(len(keys), graph.joining_pairs(connectivity), keys, keys >= 0)


def mask_objects(
    mask: Ints, connectivity: int, raster: Raster | None = None, geometry: Grid | None = None
) -> RegionGraph:
    """A region for each object of a mask, whose id is its label. Negative labels are ignored."""
    valid = mask >= 0 if mask.min(initial=0) < 0 else None
    graph = RegionGraph.from_segments(mask, raster, valid, geometry)
    if connectivity == 4:
        return graph
    return graph.merged(*connected_sets(graph, graph.ids, connectivity))


def instance_objects(
    mask: Ints,
    ids: Ints,
    label: int,
    connectivity: int,
    raster: Raster | None = None,
    geometry: Grid | None = None,
) -> RegionGraph:
    """`mask_objects`, where the pixels of one label make an object for each of their `ids`."""
    is_instance = mask == label
    least, first_key = int(ids.min(where=is_instance, initial=0)), max(int(mask.max()), 0) + 1
    keys = np.where(is_instance, ids.astype(np.int64) - least + first_key, mask)
    pieces = RegionGraph.from_segments(keys, raster, mask >= 0, geometry)
    in_instance, of_piece = pieces.ids >= first_key, np.full(len(pieces), -1)
    distinct, of_piece[in_instance] = np.unique(pieces.ids[in_instance], return_inverse=True)
    pieces.instances = Instances(of_piece, (distinct - first_key + least).tolist(), "id")
    pieces.ids = np.where(in_instance, label, pieces.ids)
    return pieces.merged(*connected_sets(pieces, pieces.ids, connectivity))
