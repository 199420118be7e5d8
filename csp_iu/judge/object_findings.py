"""What to say of an object that fails a bound, where to point, and what else has a part in it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.geometry import point_text
from csp_iu.judge.object_features import readings
from csp_iu.judge.object_layout import misaligned, sizes_and_medians
from csp_iu.judge.object_measures import Comparison, Objects
from csp_iu.judge.object_relations import Relatives
from csp_iu.judge.offences import Offences
from csp_iu.language import (
    Disparity,
    Expression,
    Holes,
    Meets,
    Misalignment,
    ObjectBound,
    Quantity,
    Related,
    Relation,
    Succession,
    ThinArea,
)


def findings(objects: Objects, bound: ObjectBound, found: Comparison, offending: Ints) -> Offences:
    offenders = _Offenders(objects, found, offending)
    match measure := bound.measure:
        case Meets(condition=condition) if len(offending):
            return offenders.unmet(condition)
        case Related() if bound.threshold.at_least:
            return offenders.too_few(measure)
        case Related():
            return _TooMany(objects, found, offending, measure).offences()
        case Holes():
            return offenders.holed()
        case ThinArea(side=side):
            return offenders.thin(side)
        case Succession():
            return offenders.out_of_order(measure)
        case Misalignment():
            return offenders.out_of_line(measure)
        case Disparity(feature=feature):
            return offenders.unequal(feature)

    def describe(number: int) -> str:
        size, value = objects.size_text(number), found.text(number)
        cells = objects.context.graph.geometry.unit_name()
        words = {"size": size, "value": value, "cells": cells, "label": objects.label_text(number)}
        return measure.finding.format(**words, **measure.arguments)

    measured = 100 * found.values if measure.values == "share" else found.values
    return Offences.of_objects(
        objects, offending, describe, measured if measure.is_reported else None
    )


class _Offenders:
    """Words and places are asked for seldom, and so wait until they are."""

    def __init__(self, objects: Objects, found: Comparison, offending: Ints) -> None:
        self._objects, self._values, self._offending = objects, found.values, offending
        self._graph = objects.context.graph
        self._cells = self._graph.geometry.cells_text

    def _claim(self, relation: Relation, target: str) -> str:
        """That something stands in a relation to a target, such as `is directly above road`."""
        if relation.distance is not None:
            bearing = "" if relation.bearing is None else f" towards {relation.bearing:g} degrees"
            unit = self._graph.geometry.unit_name(relation.distance.unit)
            return f"is within {relation.distance.value:g} {unit} of {target}{bearing}"
        if relation.direction is not None:
            return f"is {relation.kind} {relation.direction} {target}"
        return f"{relation.kind} {target}"

    def _offences(self, fault: Callable[[int], str], measured: Any = None, **more: Any) -> Offences:
        """`fault` ends a sentence on the object with that number."""

        def describe(number: int) -> str:
            return f"an object of {self._objects.size_text(number)} {fault(number)}"

        offences = Offences.of_objects(self._objects, self._offending, describe, measured)
        return replace(offences, **more)

    def _place(self, region: int) -> str:
        (point,) = self._graph.points([region])
        return f"region {self._graph.ids[region]}" if point is None else point_text(point)

    def unmet(self, condition: Expression) -> Offences:
        """What is measured is the first name in the condition."""
        found = readings(self._objects, condition)

        def fault(number: int) -> str:
            parts = (
                f"{name} {_rounded(values[number])}{unit}" for name, (values, unit) in found.items()
            )
            return f"has {', '.join(parts)}" if found else "fails the condition"

        return self._offences(fault, next((values for values, _ in found.values()), None))

    def too_few(self, related: Related) -> Offences:
        target = related.target.text + _or_edge(related.edge)

        def fault(number: int) -> str:
            if related.most == 1 and related.edge is None:
                return f"lacks the {target} that it needs"
            if count := self._values[number]:
                return self._claim(related.relation, f"only {count:,} {target}")
            edge = _or_edge(related.edge).replace(" or ", ", nor ")
            return self._claim(related.relation, f"no {related.target.text}{edge}")

        return self._offences(fault)

    def holed(self) -> Offences:
        objects = self._objects

        def locate() -> Ints:
            """A hole with nodata in it is not traced, so then the point is in the object."""
            regions, in_holes = objects.first_region.copy(), np.flatnonzero(objects.hole_of >= 0)
            regions[objects.hole_of[in_holes[::-1]]] = in_holes[::-1]
            return self._graph.anchor[regions[self._offending]]

        def fault(number: int) -> str:
            count = self._values[number]
            return "has a hole" if count == 1 else f"has {count:,.0f} holes"

        return self._offences(
            fault,
            self._values,
            locate=locate,
            accomplices=lambda: np.flatnonzero(objects.hole_of >= 0),
        )

    def thin(self, side: Quantity) -> Offences:
        def fault(number: int) -> str:
            if self._values[number] == self._objects.area[number]:
                return "is too thin throughout"
            return f"has {self._cells(self._values[number])} in parts that are too thin"

        def locate() -> Ints:
            thin = self._objects.thin_parts(side).spans
            return thin.cells[np.searchsorted(thin.region, self._offending)]

        return self._offences(fault, self._values, locate=locate)

    def out_of_order(self, succession: Succession) -> Offences:
        objects = self._objects

        def describe(number: int) -> str:
            rank = objects.subject[number]
            own, following = (succession.order[each].text for each in (rank, rank + 1))
            fault = "does not come after it" if rank + 1 in objects.subject else "is missing"
            return f"{following}, which should follow {own}, {fault}"

        offences = Offences.of_objects(objects, self._offending, describe)
        return replace(offences, accomplices=lambda: objects.regions)  # Any may be the wrong one.

    def out_of_line(self, measure: Misalignment) -> Offences:
        found = cache(partial(misaligned, self._objects, measure.line, measure.tolerance))

        def fault(number: int) -> str:
            place = self._place(self._objects.first_region[found().example[number]])
            if (count := self._values[number]) == 1:
                return f"is out of line with another in its {measure.line} (at {place})"
            return f"is out of line with {count:,} others in its {measure.line} (one at {place})"

        return self._offences(fault, self._values)

    def unequal(self, feature: str) -> Offences:
        found = cache(partial(sizes_and_medians, self._objects, feature))

        def fault(number: int) -> str:
            size, median = (each[number] for each in found())
            own = "" if feature == "area" else f"has {feature} {self._cells(size)}, which "
            how = f"{abs(size - median) / median:.0%} {'above' if size > median else 'below'}"
            return f"{own}is {how} the median of {self._cells(median)}"

        return self._offences(fault, 100 * self._values, accomplices=lambda: self._objects.regions)


class _TooMany(_Offenders):
    """The targets that the offenders are related to have a part in their offences."""

    def __init__(
        self, objects: Objects, found: Comparison, offending: Ints, related: Related
    ) -> None:
        super().__init__(objects, found, offending)
        self._related = related

    @cached_property
    def _relatives(self) -> Relatives:
        return Relatives(self._objects, self._related.relation, self._related.target)

    def offences(self) -> Offences:
        is_ban_on_a_border = self._related.most == 1 and not self._related.relation.is_distant
        return self._offences(
            self._fault,
            locate=self._borders if is_ban_on_a_border else None,
            accomplices=lambda: self._targets_of(self._offending),
            against=lambda offence: self._targets_of(self._offending[[offence]]),
        )

    def _fault(self, number: int) -> str:
        related, objects = self._related, self._objects
        if related.most > 1:
            target = related.target.text + _or_edge(related.edge)
            return self._claim(related.relation, f"more than {related.most - 1:,} {target}")
        if (region := self._relatives.meetings[number, 1]) < 0:
            return self._claim(related.relation, _or_edge(related.edge).removeprefix(" or "))
        name = objects.context.kb.labels[objects.labels[region]].name
        area = self._relatives.targets.area[self._relatives.targets.of_region[region]]
        place = f", at {self._place(region)}" if related.relation.is_distant else ""
        return f"{self._claim(related.relation, name)} (one of {self._cells(area)}{place})"

    def _borders(self) -> Ints:
        cells = self._graph.anchor[self._objects.first_region[self._offending]]
        pairs = self._relatives.meetings[self._offending]
        meets = pairs[:, 0] >= 0
        if meets.any():
            cells[meets] = self._objects.context.bridged.meeting_pixels(pairs[meets])
        return cells

    def _targets_of(self, numbers: Ints) -> Ints:
        return self._relatives.targets.regions_in(self._relatives.of(numbers))


def _or_edge(side: str | None) -> str:
    return "" if side is None else " or the edge" if side == "any" else f" or the {side} edge"


def _rounded(value: float) -> str:
    """Four digits, or all those before the point."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
