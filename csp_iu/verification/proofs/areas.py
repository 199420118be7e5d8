"""What rules on areas, and on shares of a border, demand of the amounts of each label."""

import math
from fractions import Fraction
from functools import cache
from itertools import product

from csp_iu.language import Area, Bound, LabelSet, Threshold, filters_of
from csp_iu.verification.proofs.abstraction import (
    MOST_AMOUNT,
    MOST_OBJECTS,
    Abstraction,
    Amounts,
    Labels,
    Variable,
)
from csp_iu.verification.proofs.selections import Selections

# The whole steps in which each base unit is counted.
_STEPS = {"px": 1, "%": 1_000, "m2": 100, "m3": 10**9}
_WHOLE = Fraction(100 * _STEPS["%"])


class Areas:
    """Only `cover` and `has_pixels` hold of scenes that are not flat, where areas do not add up."""

    def __init__(self, scene: Abstraction, objects: Selections) -> None:
        self._scene, self._model, self._objects = scene, scene.model, objects
        self._areas, self._borders = cache(self._new_areas), cache(self._new_borders)
        self._largest: dict[tuple[str, Labels], Variable] = {}

    def has_pixels(self, least: int) -> Variable:
        """A flag that can be true only if so many pixels have a label."""
        return self._scene.holds(self._areas("px").floor(self._scene.labels) >= least)

    def cover(self, subject: LabelSet, threshold: Threshold, guard: Variable) -> None:
        """The subject's objects together pass a threshold."""
        labels, filters = subject.indices, filters_of(subject)
        if not threshold.at_least:
            too_large = Bound(Area(), threshold.negation)
            self._objects.specimens.forbid(labels, [*filters, too_large], guard)
        elif threshold.quantity.value or threshold.is_strict:
            self._model.add_implication(guard, self._objects.exists(subject))
        if threshold.at_least:
            self._bound(labels, threshold, guard)
        elif not filters:
            for part in [labels] if self._scene.is_flat else [(a,) for a in labels]:
                self._bound(part, threshold, guard)

    def of_each(self, subject: LabelSet, threshold: Threshold, when: list[Variable]) -> None:
        """The subject has objects, and each passes a threshold."""
        unit, limit = _in_steps(threshold)
        scene, model, areas, labels = self._scene, self._model, self._areas(unit), subject.indices
        count, largest = self._objects.count(subject), self._largest_object(unit, labels)
        if threshold.at_least:
            self._bound(labels, threshold, *when)
            model.add(largest >= min(math.ceil(limit), MOST_AMOUNT)).only_enforce_if(when)
            each = min(math.floor(limit), MOST_AMOUNT // MOST_OBJECTS)
            areas.at_least(labels, each * count, *when)
        elif (most := math.ceil(limit)) < MOST_AMOUNT and not filters_of(subject):
            model.add(largest <= most).only_enforce_if(when)
            areas.at_most(labels, most * count, fits := scene.flag())
            model.add_bool_or([fits, scene.saturated(count)]).only_enforce_if(when)
            # An object of one label lies within one of its group.
            for label in labels if len(labels) > 1 else ():
                self._objects.specimens.forbid((label,), [Bound(Area(), threshold.negation)], *when)

    def border_share(
        self, subject: Labels, target: Labels, threshold: Threshold, when: list[Variable]
    ) -> None:
        scene, (_, limit) = self._scene, _in_steps(threshold)
        outside = tuple(b for b in target if b not in subject)
        self._borders(subject).bound(outside, threshold.at_least, limit, *when)
        if limit == (_WHOLE if threshold.at_least else 0):
            barred = scene.others(subject + target) if threshold.at_least else outside
            apart = [~scene.beside(a, b) for a, b in product(subject, barred)]
            self._model.add_bool_and(apart).only_enforce_if(when)

    def _bound(self, labels: Labels, threshold: Threshold, *when: Variable) -> None:
        unit, limit = _in_steps(threshold)
        self._areas(unit).bound(labels, threshold.at_least, limit, *when)
        if threshold.is_strict and unit != "px":
            self._areas(unit).exclude(labels, threshold.at_least, limit, *when)

    def _new_areas(self, unit: str) -> Amounts:
        scene = self._scene
        present = {a: scene.present[a] for a in scene.labels}
        areas = Amounts(scene, present, is_whole=unit == "px")
        if unit == "%" and scene.is_flat:
            for at_least in (True, False):
                areas.bound(scene.labels, at_least, _WHOLE)
        return areas

    def _largest_object(self, unit: str, labels: Labels) -> Variable:
        """The area of the largest object, rounded up. More labels make no object smaller."""
        if (unit, labels) not in self._largest:
            largest = self._scene.number(MOST_AMOUNT)
            self._model.add(largest >= self._scene.any_present(labels))
            for (other_unit, others), other in self._largest.items():
                if other_unit == unit and set(others) <= set(labels):
                    self._model.add(other <= largest)
                elif other_unit == unit and set(labels) <= set(others):
                    self._model.add(largest <= other)
            self._largest[unit, labels] = largest
        return self._largest[unit, labels]

    def _new_borders(self, subject: Labels) -> Amounts:
        """The shares of one object's border: an object that has a border, if any has."""
        scene, others = self._scene, self._scene.others(subject)
        meets = {b: scene.either(scene.beside(a, b) for a in subject) for b in others}
        shares = Amounts(scene, {b: scene.flag(meets[b]) for b in others}, is_whole=False)
        shares.bound(others, False, _WHOLE)
        shares.bound(others, True, _WHOLE, scene.either(meets.values()))
        return shares


def _in_steps(threshold: Threshold) -> tuple[str, Fraction]:
    """The unit and the limit. One in pixels is whole, and so need not be strict."""
    amount, unit = threshold.quantity.in_base_unit
    limit = amount * _STEPS[unit]
    if unit != "px":
        return unit, limit
    if threshold.is_strict and limit.denominator == 1:
        limit += 1 if threshold.at_least else -1
    return unit, Fraction(math.ceil(limit) if threshold.at_least else math.floor(limit))
