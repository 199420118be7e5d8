"""A draft of a mask in which misshapen objects are redrawn, as a person with a ruler would.

| offence | redrawn as |
| --- | --- |
| an irregular shape | the nearest simple figure that obeys: less its spurs, filled, or a box |
| out of line, or unequal | a box with the usual ends of its row or column, or of the usual size |
| too thin | see `widening` |

No relabelling of the pieces that are there already could give these shapes. An object that is far
from any of them is left as it is, and can only go whole. The draft only proposes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget
from csp_iu.evidence.gathering import nearest_pixels
from csp_iu.judge import Objects, offences_against
from csp_iu.judge.object_layout import sizes_and_medians
from csp_iu.language import (
    Disparity,
    Misalignment,
    ObjectBound,
    Rule,
    ThinArea,
)
from csp_iu.repairing.figures import (
    Box,
    best_box,
    best_interval,
    figures,
    lines_of,
    nearest_values,
    overlap,
    profile,
    slices,
)
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.repairing.widening import widened
from csp_iu.scene.sizes import SHARES

# An object is near a figure if they share this much of their joint area.
_NEAR = 0.5
# What is less than this share of its figure is a speck, and is not blown up to that.
_SPECK = 0.25
# Redrawing for one rule may break another on the same objects, so those are gone through again.
_PASSES = 3
# The gain of a pixel that a figure may not take. No box is worth one.
_BARRED = -1e9


def redrawn(mask: JudgedMask, budget: Budget) -> Ints:
    """Labels are drawn in turn, and none takes pixels from one that was drawn before it."""
    by_labels = defaultdict[tuple[int, ...], list[Rule]](list)
    for rule in mask.rules:
        if rule.shape.asks_for_a_figure:
            by_labels[tuple(rule.labels)].append(rule)
    is_settled = np.zeros(len(mask.kb.labels) + 1, np.bool_)
    is_settled[-1] = True  # for ignored pixels
    area, given = mask.context.graph.area, mask.labels
    # Otherwise small things are first, since they stand on large ones.
    by_size = sorted(by_labels, key=lambda labels: area[np.isin(given, labels)].max(initial=0))
    for labels in sorted(by_size, key=lambda labels: _turn(by_labels[labels])):
        for rule in budget.until_spent(by_labels[labels] * _PASSES):
            if len(offences_against(mask.context, rule, mask.labels)):
                mask = replace(mask, mask=_Draft(mask, rule, is_settled).drawn(budget))
        is_settled[list(labels)] = True
    return mask.mask


def _turn(rules: list[Rule]) -> tuple[bool, bool]:
    """Boxes in a line have the least freedom, so they are first. A least width is last."""
    measures = [measure for rule in rules for measure in rule.shape.measures]
    is_regular = any(isinstance(each, Misalignment | Disparity) for each in measures)
    return not is_regular, any(isinstance(each, ThinArea) for each in measures)


class _Figure(NamedTuple):
    """An object's number, and the pixels that it is to have within a box."""

    number: int
    box: Box
    pixels: Bools


class _Draft:
    """The redrawing of one mask for one rule."""

    def __init__(self, mask: JudgedMask, rule: Rule, is_settled: Bools) -> None:
        assert isinstance(rule.shape, ObjectBound)
        self._mask, self._rule, self._bound = mask, rule, rule.shape
        self._objects = Objects(mask.context, mask.labels, rule.shape.subjects)
        regions = offences_against(mask.context, rule, mask.labels).regions
        self._offenders = np.unique(self._objects.of_region[regions])
        self._prices, self._is_settled = mask.kb.prices, is_settled
        self._grid = mask.context.graph.geometry

    def drawn(self, budget: Budget) -> Ints:
        match measure := self._bound.measure:
            case ThinArea(side=side):
                subject_of = np.full(len(self._prices), -1)
                for number, subject in enumerate(self._bound.subjects):
                    subject_of[list(subject.indices)] = number
                sides = self._grid.cells_across(side.value, side.unit)
                return widened(
                    self._mask.mask,
                    np.asarray(self._mask.targets >= 0),
                    sides,
                    subject_of,
                    self._prices,
                    budget,
                )
            case Misalignment():
                return self._painted(self._aligned(self._grid.end(measure.side).axis))
            case Disparity():
                return self._painted(self._equalled(measure.feature))
            case _:
                return self._simplified(budget)

    def _simplified(self, budget: Budget) -> Ints:
        """Each offender takes its nearest figure, and the next for as long as it offends."""
        options = {}
        for number in budget.until_spent(self._offenders.tolist()):
            box = self._extent(number)
            pixels, gains = self._pixels(number, box), self._gains(number, box)
            drawable = (each & (gains > _BARRED) for each in figures(pixels, gains))
            near = (each for each in drawable if _NEAR <= overlap(each, pixels) < 1)
            ranked = sorted(near, key=lambda each: gains[each].sum())
            options[number] = [_Figure(number, box, each) for each in ranked]
        while True:
            chosen = [left[-1] for left in options.values() if left]
            draft = replace(self._mask, mask=self._painted(chosen))
            offending = np.zeros(len(draft.labels), np.bool_)
            offending[offences_against(draft.context, self._rule, draft.labels).regions] = True
            offends = draft.context.graph.paint(offending, False)
            failed = [each for each in chosen if offends[slices(each.box)][each.pixels].any()]
            if not failed or budget.spent:
                return draft.mask
            for each in failed:
                options[each.number].pop()

    def _aligned(self, axis: int) -> Iterator[_Figure]:
        """In each line that has an offender, all take the ends that suit them best together."""
        for subject in np.unique(self._objects.subject[self._offenders]):
            numbers = np.flatnonzero(self._objects.subject == subject)
            boxes = np.array([self._box(number) for number in numbers.tolist()])
            weights = self._objects.area[numbers]
            for members in lines_of(boxes[:, axis], weights, takes_strays=self._rule.is_hard):
                if not np.isin(numbers[members], self._offenders).any():
                    continue
                line, start = boxes[members], boxes[members, axis, 0].min()
                line[:, axis] = start, line[:, axis, 1].max()
                in_line = list(zip(numbers[members], line, strict=True))
                gains = sum(profile(self._evidence(*each), axis) for each in in_line)
                line[:, axis] = start + np.array(best_interval(np.asarray(gains)))
                yield from (self._as_box(*each) for each in in_line)

    def _equalled(self, feature: str) -> Iterator[_Figure]:
        """Each offender takes the sides of the median object, about its own centre."""
        graph, objects = self._objects.graph, self._objects
        ranges = np.array([graph.index_range(axis) for axis in range(self._grid.ndim)])
        sides = ranges[:, 1] - ranges[:, 0] + 1
        axes = list(range(self._grid.ndim))
        if feature != "area":
            axes = [self._grid.end(SHARES[feature]).axis]
        sizes, medians = sizes_and_medians(objects, feature)
        for number in self._offenders:
            is_peer = objects.subject == objects.subject[number]
            median = (is_peer & (sizes == medians[number])).argmax()
            box, side = self._box(number), sides[axes, median]
            room = np.take(self._grid.shape, axes) - side
            starts = ((box[axes].sum(axis=1) - side) // 2).clip(0, room)
            box[axes] = np.column_stack([starts, starts + side])
            yield self._as_box(number, box)

    def _extent(self, number: int) -> Box:
        ranges = map(self._objects.graph.index_range, range(self._grid.ndim))
        return np.array([(first[number], last[number] + 1) for first, last in ranges])

    def _box(self, number: int) -> Box:
        extent = self._extent(number)
        if self._pixels(number, extent).all():
            return extent
        return best_box(self._pixels(number, extent), self._gains(number, extent)) + extent[:, :1]

    def _pixels(self, number: int, box: Box) -> Bools:
        return np.asarray(self._objects.graph.region_map[slices(box)] == number)

    def _gains(self, number: int, box: Box) -> Floats:
        gains = np.where(self._is_barred(number, box), _BARRED, self._evidence(number, box))
        return np.where(self._mask.mask[slices(box)] < 0, 0, gains)  # A figure may span nodata.

    def _is_barred(self, number: int, box: Box) -> Bools:
        """The pixels of settled labels, and those in or beside other objects of its subject."""
        window = np.add(box, [-1, 1]).clip(0)
        given, objects = (
            self._mask.mask[slices(window)],
            self._objects.graph.region_map[slices(window)],
        )
        is_rival = (self._objects.subject[objects] == self._objects.subject[number]) & (
            objects >= 0
        )
        is_barred = self._is_settled[given] | ndimage.maximum_filter(
            is_rival & (objects != number), 3
        )
        return np.asarray((is_barred & (objects != number))[slices(box - window[:, :1])])

    def _evidence(self, number: int, box: Box) -> Floats:
        """From -1 to 1, how much better it is for each pixel to be in an object than not."""
        if (scores := self._mask.scores) is None:
            return np.where(self._pixels(number, box), 1.0, -1.0)
        under = zip(nearest_pixels(scores.shape, self._grid.shape), slices(box), strict=True)
        scores = np.nan_to_num(scores[np.ix_(*(index[at] for index, at in under))])
        is_own = self._mask.context.holds(self._bound.subjects[self._objects.subject[number]])
        is_open = ~is_own & ~self._is_settled[:-1]
        own, other = (scores.max(axis=-1, where=each, initial=0) for each in (is_own, is_open))
        return np.asarray(
            (own - other) / np.maximum(own + other, np.finfo(np.float32).tiny), np.float64
        )

    def _pays(self, figure: _Figure) -> bool:
        """Whether a redrawing is of more than a speck, and loses less than the rule charges."""
        number, box, pixels = figure
        if self._objects.area[number] < _SPECK * pixels.sum():
            return False
        extent = self._extent(number)
        before = self._gains(number, extent)[self._pixels(number, extent)].sum()
        loss = before - self._gains(number, box)[pixels].sum()
        return bool(
            loss < min((self._rule.weight or np.inf) * self._objects.area[number], -_BARRED / 2)
        )

    def _as_box(self, number: int, box: Box) -> _Figure:
        return _Figure(number, box, np.ones(box[:, 1] - box[:, 0], np.bool_))

    def _painted(self, redrawings: Iterable[_Figure]) -> Ints:
        """A gained pixel takes its object's nearest label, and a lost one the nearest other."""
        draft = self._mask.mask.copy()
        for number, box, pixels in filter(self._pays, redrawings):
            # One more pixel all round shows what lies beside the object.
            corners = np.hstack([self._extent(number), box])
            window = np.column_stack([corners.min(axis=1) - 1, corners.max(axis=1) + 1]).clip(0)
            at = slices(window)
            before = self._pixels(number, window)
            after, given = np.zeros_like(before), self._mask.mask[at]
            after[slices(box - window[:, :1])] = pixels
            is_foreign = ~self._is_settled[given] & ~np.isin(given, given[before])
            is_free = (given >= 0) & (self._mask.targets[at] < 0)
            for changed, source in ((before & ~after, is_foreign), (after & ~before, before)):
                if (changed := changed & is_free).any() and source.any():
                    old, new = given[changed], nearest_values(given, source, changed)
                    draft[at][changed] = np.where(self._prices[old, new] < np.inf, new, old)
        return draft
