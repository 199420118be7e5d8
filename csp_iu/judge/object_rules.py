"""The meaning of rules on whole objects."""

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.judge.objects import Objects
from csp_iu.judge.offences import Offences
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import (
    Always,
    AlwaysAtEdge,
    AlwaysInside,
    Area,
    BorderShare,
    Contains,
    Count,
    Cover,
    NeverInside,
)

# A missing object has no area of its own, so it counts as this share of the scene.
MISSING_OBJECT = 0.01


def _each(objects: Objects, offending: Bools, finding: str) -> Offences:
    def describe(number: int) -> str:
        return f"an object of {objects.area[number]:,} px {finding}"

    return Offences.of_objects(objects, np.flatnonzero(offending), describe)


def always(context: RuleContext, rule: Always, labels: Ints) -> Offences:
    objects = Objects(context, labels, [rule.subject])
    found = context.index(rule, rule.relation).witnesses(
        objects.of_region >= 0, context.holds(rule.target)[labels], objects.of_region
    )
    return _each(
        objects, objects.total(found >= 0) == 0, f"lacks the {rule.target.text} that it needs"
    )


def always_at_edge(context: RuleContext, rule: AlwaysAtEdge, labels: Ints) -> Offences:
    objects = Objects(context, labels, [rule.subject])
    contact = objects.total(context.graph.edge_length(rule.side))
    return _each(objects, contact == 0, "does not reach that edge")


def always_inside(context: RuleContext, rule: AlwaysInside, labels: Ints) -> Offences:
    objects = Objects(context, labels, [rule.subject])
    enclosed = objects.enclosed_by(context.holds(rule.target)[labels])
    return _each(objects, ~enclosed, f"is not inside {rule.target.text}")


def never_inside(context: RuleContext, rule: NeverInside, labels: Ints) -> Offences:
    objects = Objects(context, labels, [rule.subject])
    enclosed = objects.enclosed_by(context.holds(rule.target)[labels])
    return _each(objects, enclosed & objects.inner, f"is inside {rule.target.text}")


def contains(context: RuleContext, rule: Contains, labels: Ints) -> Offences:
    objects = Objects(context, labels, [rule.subject])
    contents = Objects(context, labels, [rule.target])
    content, neighbour, _ = contents.contacts
    lowest, highest = np.full(len(contents), len(objects)), np.full(len(contents), -1)
    np.minimum.at(lowest, content, objects.of_region[neighbour].astype(np.int64))
    np.maximum.at(highest, content, objects.of_region[neighbour].astype(np.int64))
    empty = np.ones(len(objects), np.bool_)
    empty[lowest[contents.inner & (lowest == highest) & (lowest >= 0)]] = False
    return _each(objects, empty, f"contains no {rule.target.text}")


def area(context: RuleContext, rule: Area, labels: Ints) -> Offences:
    objects = Objects(context, labels, rule.subjects)
    bound = context.area_limit(rule, rule.threshold)
    sizes = objects.total(bound.sizes)
    offending = sizes < bound.limit if rule.threshold.at_least else sizes > bound.limit
    if rule.inner:
        offending &= objects.inner

    def describe(number: int) -> str:
        return f"an object of {bound.text(int(sizes[number]))}"

    return Offences.of_objects(objects, np.flatnonzero(offending), describe)


def border_share(context: RuleContext, rule: BorderShare, labels: Ints) -> Offences:
    objects = Objects(context, labels, rule.subjects)
    against = objects.border_with(context.holds(rule.target)[labels])
    share = against / np.maximum(objects.border_with(np.ones(len(labels), np.bool_)), 1)
    # Equal fractions round to equal floats.
    limit = float(rule.threshold.quantity.exact / 100)
    offending = share < limit if rule.threshold.at_least else share > limit
    if rule.inner:
        offending &= objects.inner

    def describe(number: int) -> str:
        return f"an object with {100 * share[number]:.3g}% of its border on {rule.target.text}"

    return Offences.of_objects(objects, np.flatnonzero(offending), describe, 100 * share)


def count(context: RuleContext, rule: Count, labels: Ints) -> Offences:
    objects = Objects(context, labels, [rule.subject])
    number = len(objects)
    text = f"{number:,} {'object' if number == 1 else 'objects'} of {rule.subject.text}"
    if rule.most is None or number <= rule.most:
        size = (rule.least - number) * MISSING_OBJECT * max(context.graph.total_area, 1)
        return Offences.of_scene(objects.regions, size, number, text)
    surplus = np.ones(number, np.bool_)
    surplus[np.argsort(-objects.area, kind="stable")[: rule.most]] = False
    regions = objects.regions[surplus[objects.of_region[objects.regions]]]
    return Offences.of_scene(regions, objects.area[surplus].sum(), number, text)


def cover(context: RuleContext, rule: Cover, labels: Ints) -> Offences:
    regions = np.flatnonzero(context.holds(rule.subject)[labels])
    bound = context.area_limit(rule, rule.threshold)
    covered = int(bound.sizes[regions].sum())
    missed = bound.limit - covered if rule.threshold.at_least else covered - bound.limit
    pixels, text = (
        context.graph.area[regions].sum(),
        f"{rule.subject.text} covers {bound.text(covered)}",
    )
    return Offences.of_scene(regions, missed / bound.steps_a_pixel, pixels, text)
