"""The meaning of rules on whole objects."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.judge.object_features import readings
from csp_iu.judge.object_measures import Objects, selected_regions
from csp_iu.judge.object_relations import related_pairs
from csp_iu.judge.offences import Offences
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import (
    Bound,
    Disparity,
    Expression,
    Holes,
    Implication,
    LabelSet,
    Meets,
    ObjectBound,
    Quantity,
    Related,
    Relation,
    Succession,
    Tally,
    ThinArea,
    Threshold,
    Total,
)

# A missing object has no area of its own, so it counts as this share of the scene.
MISSING_OBJECT = 0.01


def object_bound(context: RuleContext, bound: ObjectBound, labels: Ints) -> Offences:
    objects, measure = Objects(context, labels, bound.subjects), bound.measure
    values, passes, as_text = objects.compare(Bound(measure, bound.threshold))
    offending = np.flatnonzero(~passes & objects.inner if bound.inner else ~passes)

    def describe(number: int) -> str:
        area, value = objects.area[number], as_text(number)
        return measure.finding.format(area=area, value=value, **measure.arguments)

    measured = 100 * values if measure.values == "share" else values
    reported = measured if measure.is_reported else None
    match measure:
        case Meets(condition=condition) if len(offending):
            return _unmet(objects, offending, condition)
        case Related():
            describe = partial(_relatives, objects, measure, values, bound.threshold)
        case Succession():
            describe = partial(_successor, objects, measure)
    offences = Offences.of_objects(objects, offending, describe, reported)
    match measure:
        case ThinArea(side=side):
            return replace(offences, locate=partial(_thinnest, objects, offending, side))
        case Holes():
            return replace(offences, accomplices=lambda: np.flatnonzero(objects.hole_of >= 0))
        case Succession() | Disparity():  # The others may be the ones that are wrong.
            return replace(offences, accomplices=lambda: objects.regions)
        case Related(relation=relation, target=target) if not bound.threshold.at_least:
            return _with_targets_met(offences, objects, offending, relation, target)
    return offences


def _unmet(objects: Objects, offending: Ints, condition: Expression) -> Offences:
    """What is measured is the first name in the condition."""
    found = readings(objects, condition)

    def describe(number: int) -> str:
        parts = (f"{name} {values[number]:.4g}{unit}" for name, (values, unit) in found.items())
        return f"an object of {objects.area[number]:,} px has {', '.join(parts)}"

    first = next((values for values, _ in found.values()), None)
    return Offences.of_objects(objects, offending, describe, first)


def _relatives(
    objects: Objects, related: Related, counts: Ints | Floats, threshold: Threshold, number: int
) -> str:
    lead, count = f"an object of {objects.area[number]:,} px", counts[number]
    target = related.target.text + " or the edge" * bool(related.edge)
    if not threshold.at_least:
        return f"{lead} is so related to {f'{count} or more of ' * (related.most > 1)}{target}"
    if count:
        return f"{lead} is so related to only {count} of {target}"
    return f"{lead} lacks the {target} that it needs"


def _successor(objects: Objects, succession: Succession, number: int) -> str:
    rank = objects.subject[number]
    own, following = (succession.order[each].text for each in (rank, rank + 1))
    fault = "does not come after it" if rank + 1 in objects.subject else "is missing"
    return f"{following}, which should follow {own}, {fault}"


def _thinnest(objects: Objects, offending: Ints, side: Quantity) -> Ints:
    """A pixel in a thin part of each object."""
    thin = objects.thin_parts(side)
    return thin.cells[np.searchsorted(thin.region, offending)]


def _with_targets_met(
    offences: Offences, objects: Objects, offending: Ints, relation: Relation, target: LabelSet
) -> Offences:
    """The targets that the offenders are related to have a part in their offences."""

    @cache
    def related() -> tuple[Objects, Ints, Ints]:
        targets = Objects(objects.context, objects.labels, [target])
        return targets, *related_pairs(objects, relation, targets)

    def accomplices() -> Ints:
        targets, own, others = related()
        return np.flatnonzero(np.isin(targets.of_region, others[np.isin(own, offending)]))

    def against(offence: int) -> Ints:
        targets, own, others = related()
        first, stop = np.searchsorted(own, offending[offence] + np.arange(2))
        return targets.regions_in(others[first:stop])

    return replace(offences, accomplices=accomplices, against=against)


def implication(context: RuleContext, shape: Implication, labels: Ints) -> Offences:
    if len(total(context, shape.premise, labels)):
        return Offences.joined([])
    offences = total(context, shape.conclusion, labels)
    causes = Objects(context, labels, [shape.premise.subject]).regions
    if offences.is_shortfall and len(offences) and len(causes):  # They ask for what is lacking.
        size, measured = offences.sizes[0], offences.measured[0]
        text = f"there is {shape.premise.subject.text}, and {offences.describe(0)}"
        offences = Offences.of_scene(causes, size, measured, text)
    involved = np.flatnonzero(offences.involved(len(labels)))
    return replace(offences, accomplices=lambda: np.append(involved, causes))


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
    # Any may be the one to go.
    return replace(offences, accomplices=lambda: objects.regions, against=lambda _: objects.regions)


def _cover(context: RuleContext, subject: LabelSet, threshold: Threshold, labels: Ints) -> Offences:
    regions = np.flatnonzero(selected_regions(context, labels, subject))
    area = context.area_limit(threshold)
    covered = context.graph.size_together(regions, area.sizes)
    missed = area.limit - covered if threshold.at_least else covered - area.limit
    pixels = context.graph.size_together(regions, context.graph.area)
    text = f"{subject.text} covers {area.text(covered)}"
    offences = Offences.of_scene(regions, missed / area.steps_a_pixel, pixels, text)
    return replace(offences, is_shortfall=threshold.at_least)
