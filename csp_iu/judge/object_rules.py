"""The meaning of rules on whole objects."""

from collections.abc import Callable
from dataclasses import replace
from typing import assert_never

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.judge.object_measures import Objects
from csp_iu.judge.offences import Offences
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import LabelSet, ObjectBound, Tally, Threshold, Total

# A missing object has no area of its own, so it counts as this share of the scene.
MISSING_OBJECT = 0.01


def object_bound(context: RuleContext, bound: ObjectBound, labels: Ints) -> Offences:
    objects, measure = Objects(context, labels, bound.subjects), bound.measure
    values = objects.measure(measure)
    amounts, limit, as_text = _on_one_scale(objects, bound, values)
    offending = ~(amounts >= limit if bound.threshold.at_least else amounts <= limit)
    if bound.inner:
        offending &= objects.inner

    def describe(number: int) -> str:
        area, value = objects.area[number], as_text(amounts[number])
        return measure.finding.format(
            name=measure.name, area=area, value=value, **measure.arguments
        )

    measured = 100 * values if measure.values == "share" else values
    reported = measured if measure.is_reported else None
    return Offences.of_objects(objects, np.flatnonzero(offending), describe, reported)


def _on_one_scale(
    objects: Objects, bound: ObjectBound, values: Ints | Floats
) -> tuple[Ints | Floats, float, Callable[[float], str]]:
    """The objects' values and the rule's limit, ready to compare, and the words for a value."""
    quantity = bound.threshold.quantity
    match bound.measure.values:
        case "area":
            area = objects.context.area_limit(bound.threshold)
            if area.sizes is not objects.context.graph.area:  # Pixels differ in size.
                values = values / objects.area * objects.total(area.sizes)
            return values, area.limit, area.text
        case "share":  # Equal fractions round to equal floats.
            return values, float(quantity.exact / 100), lambda share: f"{100 * share:.3g}%"
        case "number":
            return values, quantity.value, lambda number: f"{number:,.10g}"
        case _:
            assert_never(bound.measure.values)


def total(context: RuleContext, shape: Total, labels: Ints) -> Offences:
    if isinstance(shape.limit, Tally):
        return _count(context, shape.subject, shape.limit, labels)
    return _cover(context, shape.subject, shape.limit, labels)


def _count(context: RuleContext, subject: LabelSet, tally: Tally, labels: Ints) -> Offences:
    objects = Objects(context, labels, [subject])
    number = len(objects)
    text = f"{number:,} {'object' if number == 1 else 'objects'} of {subject.text}"
    if tally.most is None or number <= tally.most:
        size = (tally.least - number) * MISSING_OBJECT * max(context.graph.total_area, 1)
        return replace(Offences.of_scene(objects.regions, size, number, text), is_shortfall=True)
    surplus = np.ones(number, np.bool_)
    surplus[np.argsort(-objects.area, kind="stable")[: tally.most]] = False
    regions = objects.regions[surplus[objects.of_region[objects.regions]]]
    offences = Offences.of_scene(regions, objects.area[surplus].sum(), number, text)
    return replace(offences, accomplices=lambda: objects.regions)  # Any may be the one to go.


def _cover(context: RuleContext, subject: LabelSet, threshold: Threshold, labels: Ints) -> Offences:
    regions = np.flatnonzero(context.holds(subject)[labels])
    area = context.area_limit(threshold)
    covered = int(area.sizes[regions].sum())
    missed = area.limit - covered if threshold.at_least else covered - area.limit
    pixels = context.graph.area[regions].sum()
    text = f"{subject.text} covers {area.text(covered)}"
    offences = Offences.of_scene(regions, missed / area.steps_a_pixel, pixels, text)
    return replace(offences, is_shortfall=threshold.at_least)
