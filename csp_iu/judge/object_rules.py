"""The meaning of rules on whole objects."""

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.judge.objects import Objects
from csp_iu.judge.offences import Offences
from csp_iu.judge.setting import Setting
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


def always(setting: Setting, rule: Always, labels: Ints) -> Offences:
    objects = Objects(setting, labels, [rule.subject])
    found = setting.link(rule, rule.relation).witnesses(
        objects.of_region >= 0, setting.holds(rule.target)[labels], objects.of_region
    )
    return _each(
        objects, objects.total(found >= 0) == 0, f"lacks the {rule.target.text} that it needs"
    )


def always_at_edge(setting: Setting, rule: AlwaysAtEdge, labels: Ints) -> Offences:
    objects = Objects(setting, labels, [rule.subject])
    contact = objects.total(setting.graph.edge_length(rule.side))
    return _each(objects, contact == 0, "does not reach that edge")


def always_inside(setting: Setting, rule: AlwaysInside, labels: Ints) -> Offences:
    objects = Objects(setting, labels, [rule.subject])
    enclosed = objects.enclosed_by(setting.holds(rule.target)[labels])
    return _each(objects, ~enclosed, f"is not inside {rule.target.text}")


def never_inside(setting: Setting, rule: NeverInside, labels: Ints) -> Offences:
    objects = Objects(setting, labels, [rule.subject])
    enclosed = objects.enclosed_by(setting.holds(rule.target)[labels])
    return _each(objects, enclosed & objects.inner, f"is inside {rule.target.text}")


def contains(setting: Setting, rule: Contains, labels: Ints) -> Offences:
    objects = Objects(setting, labels, [rule.subject])
    contents = Objects(setting, labels, [rule.target])
    content, neighbour, _ = contents.contacts
    lowest, highest = np.full(len(contents), len(objects)), np.full(len(contents), -1)
    np.minimum.at(lowest, content, objects.of_region[neighbour].astype(np.int64))
    np.maximum.at(highest, content, objects.of_region[neighbour].astype(np.int64))
    empty = np.ones(len(objects), np.bool_)
    empty[lowest[contents.inner & (lowest == highest) & (lowest >= 0)]] = False
    return _each(objects, empty, f"contains no {rule.target.text}")


def area(setting: Setting, rule: Area, labels: Ints) -> Offences:
    objects = Objects(setting, labels, rule.subjects)
    bound = setting.area_limit(rule, rule.threshold)
    sizes = objects.total(bound.sizes)
    offending = sizes < bound.limit if rule.threshold.at_least else sizes > bound.limit
    if rule.inner:
        offending &= objects.inner

    def describe(number: int) -> str:
        return f"an object of {bound.text(int(sizes[number]))}"

    return Offences.of_objects(objects, np.flatnonzero(offending), describe)


def border_share(setting: Setting, rule: BorderShare, labels: Ints) -> Offences:
    objects = Objects(setting, labels, rule.subjects)
    against = objects.border_with(setting.holds(rule.target)[labels])
    share = against / np.maximum(objects.border_with(np.ones(len(labels), np.bool_)), 1)
    # Equal fractions round to equal floats.
    limit = float(rule.threshold.quantity.exact / 100)
    offending = share < limit if rule.threshold.at_least else share > limit
    if rule.inner:
        offending &= objects.inner

    def describe(number: int) -> str:
        return f"an object with {100 * share[number]:.3g}% of its border on {rule.target.text}"

    return Offences.of_objects(objects, np.flatnonzero(offending), describe, 100 * share)


def count(setting: Setting, rule: Count, labels: Ints) -> Offences:
    objects = Objects(setting, labels, [rule.subject])
    number = len(objects)
    text = f"{number:,} {'object' if number == 1 else 'objects'} of {rule.subject.text}"
    if rule.most is None or number <= rule.most:
        size = (rule.least - number) * MISSING_OBJECT * max(setting.graph.total_area, 1)
        return Offences.of_scene(objects.regions, size, number, text)
    surplus = np.ones(number, np.bool_)
    surplus[np.argsort(-objects.area, kind="stable")[: rule.most]] = False
    regions = objects.regions[surplus[objects.of_region[objects.regions]]]
    return Offences.of_scene(regions, objects.area[surplus].sum(), number, text)


def cover(setting: Setting, rule: Cover, labels: Ints) -> Offences:
    regions = np.flatnonzero(setting.holds(rule.subject)[labels])
    bound = setting.area_limit(rule, rule.threshold)
    covered = int(bound.sizes[regions].sum())
    missed = bound.limit - covered if rule.threshold.at_least else covered - bound.limit
    pixels, text = (
        setting.graph.area[regions].sum(),
        f"{rule.subject.text} covers {bound.text(covered)}",
    )
    return Offences.of_scene(regions, missed / bound.steps_a_pixel, pixels, text)
