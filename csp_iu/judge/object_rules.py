"""The meaning of rules on whole objects."""

from dataclasses import replace

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.judge.object_findings import findings
from csp_iu.judge.object_measures import Objects, selected_regions
from csp_iu.judge.offences import Offences
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import (
    Bound,
    Implication,
    LabelSet,
    ObjectBound,
    Tally,
    Threshold,
    Total,
)

# A missing object has no area of its own, so it counts as this share of the scene.
MISSING_OBJECT = 0.01


def object_bound(context: RuleContext, bound: ObjectBound, labels: Ints) -> Offences:
    objects = Objects(context, labels, bound.subjects)
    found = objects.compare(Bound(bound.measure, bound.threshold))
    fails = ~found.passes & objects.inner if bound.inner else ~found.passes
    offences = findings(objects, bound, found, np.flatnonzero(fails))
    if bound.becomes is None:
        return offences
    outcome = context.kb.labels[bound.becomes].name
    return replace(
        offences, describe=lambda at: f"{offences.describe(at)}, which should become {outcome}"
    )


def implication(context: RuleContext, shape: Implication, labels: Ints) -> Offences:
    if len(premise := total(context, shape.premise, labels)):
        return Offences.joined([])
    found = total(context, shape.conclusion, labels)
    text = f"{premise.describe(0)}, but {found.describe(0)}"
    offences = replace(found, describe=lambda _: text)
    causes = Objects(context, labels, [shape.premise.subject]).regions
    if offences.is_shortfall and len(offences) and len(causes):  # They ask for what is lacking.
        size, measured = offences.sizes[0], offences.measured[0]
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
