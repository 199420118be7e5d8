"""The meaning of `inside` and `contains`.

An object is inside others when they are all its neighbours. But a drawn shape is inside another
only when that one covers it, or has a hole that it fills.
"""

from dataclasses import replace
from typing import assert_never

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import pack_pairs
from csp_iu.judge.object_measures import Objects
from csp_iu.judge.offences import Offences
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import Containment
from csp_iu.scene import RegionGraph, ShapeGraph


def containment(context: RuleContext, shape: Containment, labels: Ints) -> Offences:
    objects = Objects(context, labels, [shape.subject])
    targets = Objects(context, labels, [shape.target])
    container = np.full(len(objects), -1)
    match shape.kind:
        case "inside":
            offending, fault = ~_enclosed(objects, targets), "is not inside"
            offending[_nested(objects, targets)[:, 0]] = False
        case "not inside":
            offending, fault = _enclosed(objects, targets) & objects.inner, "is inside"
            inner, outer = _nested(objects, targets).T
            offending[inner], container[inner] = True, outer
        case "contains":
            offending, fault = ~_contain_any(objects, targets), "contains no"
            offending[_nested(targets, objects)[:, 1]] = False
        case _:
            assert_never(shape.kind)
    offenders = np.flatnonzero(offending)

    def describe(number: int) -> str:
        return f"an object of {objects.size_text(number)} {fault} {shape.target.text}"

    def against(offence: int) -> Ints:
        outer = container[offenders[[offence]]]
        return targets.regions_in(outer[outer >= 0])

    return replace(Offences.of_objects(objects, offenders, describe), against=against)


def _enclosed(objects: Objects, targets: Objects) -> Bools:
    """Whether all the neighbours of each object are targets.

    That is not enough between two shapes. Where one side is a shape, the object must be inner too,
    or it could stick out into what nobody drew.
    """
    is_target, is_shape = targets.of_region >= 0, _shapes(objects.context.graph)
    enclosed = objects.enclosed_by(is_target)
    if is_shape.any():
        is_drawn, meets_drawn = objects.total(is_shape) > 0, objects.touch(is_shape)
        enclosed &= ~(is_drawn & meets_drawn) & (objects.inner | ~(is_drawn | meets_drawn))
    return enclosed


def _shapes(graph: RegionGraph) -> Bools:
    """Marks the regions that are drawn shapes."""
    if isinstance(graph, ShapeGraph) and graph.instances is not None:
        return graph.instances.of_region >= 0
    return np.zeros(len(graph), np.bool_)


def _nested(inner: Objects, outer: Objects) -> Ints:
    """(k, 2): each inner object with each outer one that covers it, or whose hole it fills."""
    graph = inner.context.graph
    if not isinstance(graph, ShapeGraph):
        return np.zeros((0, 2), np.int64)
    own = graph.sets.united(inner.of_region, len(inner))
    others = graph.sets.united(outer.of_region, len(outer))
    rims = own.dilated(inner.context.kb.connectivity) - own
    pairs = np.concatenate([own.covered_by(others), rims.covered_by(others)])
    # Where the two sides of a rule share a label, an object is still not inside itself.
    in_both = (inner.of_region >= 0) & (outer.of_region >= 0)
    same = pack_pairs(inner.of_region[in_both], outer.of_region[in_both])
    return pairs[~np.isin(pack_pairs(*pairs.T), same)]


def _contain_any(objects: Objects, contents: Objects) -> Bools:
    """Whether each object is the only neighbour of some inner one of the contents."""
    content, neighbour, _ = contents.contacts
    around = objects.of_region[neighbour].astype(np.int64)
    lowest, highest = np.full(len(contents), len(objects)), np.full(len(contents), -1)
    np.minimum.at(lowest, content, around)
    np.maximum.at(highest, content, around)
    enclosed = contents.inner & (lowest == highest) & _enclosed(contents, objects)
    filled = np.zeros(len(objects), np.bool_)
    filled[lowest[enclosed]] = True
    return filled
