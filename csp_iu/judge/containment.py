"""The meaning of `inside` and `contains`."""

from typing import assert_never

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.judge.object_measures import Objects
from csp_iu.judge.offences import Offences
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import Containment


def containment(context: RuleContext, shape: Containment, labels: Ints) -> Offences:
    objects = Objects(context, labels, [shape.subject])
    targets = objects.regions_of(shape.target)
    match shape.kind:
        case "inside":
            offending, fault = ~objects.enclosed_by(targets), "is not inside"
        case "not inside":
            offending, fault = objects.enclosed_by(targets) & objects.inner, "is inside"
        case "contains":
            contents = Objects(context, labels, [shape.target])
            offending, fault = ~_contain_any(objects, contents), "contains no"
        case _:
            assert_never(shape.kind)

    def describe(number: int) -> str:
        return f"an object of {objects.area[number]:,} px {fault} {shape.target.text}"

    return Offences.of_objects(objects, np.flatnonzero(offending), describe)


def _contain_any(objects: Objects, contents: Objects) -> Bools:
    """Whether each object is the only neighbour of some inner one of the contents."""
    content, neighbour, _ = contents.contacts
    around = objects.of_region[neighbour].astype(np.int64)
    lowest, highest = np.full(len(contents), len(objects)), np.full(len(contents), -1)
    np.minimum.at(lowest, content, around)
    np.maximum.at(highest, content, around)
    filled = np.zeros(len(objects), np.bool_)
    filled[lowest[contents.inner & (lowest == highest) & (lowest >= 0)]] = True
    return filled
