"""Seams between instances that must not touch.

A long banned border marks an ordinary object as false, so that it goes whole. But packed cells are
all real, and a person would part them.
"""

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import pack_pairs
from csp_iu.language import PairBan
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene.spreading import neighbour_offsets


def seam_pins(given: JudgedMask) -> dict[int, Ints]:
    """The pixels of the seams, for the ordinary label that lies most against instances."""
    graph, is_instance = given.context.graph, given.labels == given.kb.instance_label
    touching, lengths = given.context.abutting
    leaving = is_instance[touching[:, 0]] & ~is_instance[touching[:, 1]]
    pairs = _crowded_pairs(given, is_instance)
    if not len(pairs) or not leaving.any():
        return {}
    label = int(np.bincount(given.labels[touching[leaving, 1]], lengths[leaving]).argmax())
    is_smaller = graph.area[pairs[:, 0]] < graph.area[pairs[:, 1]]
    pairs[is_smaller] = pairs[is_smaller, ::-1]  # The larger can better spare the pixels.
    on_seam = _pixels_against(graph.region_map, pairs, given.kb.connectivity)
    return {label: np.flatnonzero(on_seam & np.asarray(given.targets < 0))}


def _crowded_pairs(given: JudgedMask, is_instance: Bools) -> Ints:
    """(k, 2): the instances that touch against a hard rule, and are not false for other reasons."""
    graph = given.context.graph
    is_sound = is_instance & ~given.doomed & (graph.area > graph.feature("perimeter"))
    found: list[Ints] = [np.zeros((0, 2), np.int64)]
    for rule, offences in given.offences.items():
        if rule.is_hard and isinstance(rule.shape, PairBan) and rule.shape.lies_on_borders:
            found.append(offences.regions.reshape(-1, 2))
    pairs = np.concatenate(found)
    return np.asarray(pairs[is_sound[pairs].all(axis=1)])


def _pixels_against(region_map: Ints, pairs: Ints, connectivity: int) -> Bools:
    """Marks the pixels of each pair's first region that have a neighbour in its second."""
    padded = np.pad(region_map, 1, constant_values=-1)
    flat, marked = padded.ravel(), np.zeros(padded.shape, np.bool_)
    own = np.flatnonzero(np.isin(flat, pairs[:, 0]))
    for offset in neighbour_offsets(padded.shape, connectivity):
        at = own[(flat[own + offset] >= 0) & (flat[own + offset] != flat[own])]
        marked.ravel()[at] |= np.isin(pack_pairs(flat[at], flat[at + offset]), pack_pairs(*pairs.T))
    return np.asarray(marked[(slice(1, -1),) * padded.ndim])
