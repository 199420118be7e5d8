"""The naive judge's rules on whole objects: measures, filters, counts, order and alignment.

A *test* is a function of a picture, its labellings and their `Objects`, and marks those that pass.
"""

import numpy as np

from tests import naive_measures as measures
from tests.naive_judge import (
    DIGITS,
    DIRECTIONS,
    IN_METRES,
    LINES,
    Objects,
    Offences,
    among,
    count,
)


def measured(picture, objects, measure):
    """(labellings, objects): a function of each object's pixels, and 0 where there is none."""
    bits = 1 << np.arange(picture.count)
    codes, place = np.unique(objects.members @ bits, return_inverse=True)
    masks = (np.isin(picture.regions, np.flatnonzero(code & bits)) for code in codes)
    values = np.array([measure(mask) if mask.any() else 0 for mask in masks], float)
    return values[place].reshape(objects.exists.shape)


def meets(condition):
    """The test of a condition on a picture and an object's pixels."""
    return lambda picture, _, objects: (
        measured(picture, objects, lambda mask: condition(picture, mask)) > 0
    )


def is_inner(picture, labels, objects):
    return objects.inner


def has_border(target, bound):
    def test(picture, labels, objects):
        percent = objects.border_percent(picture, among(picture, labels, target))
        return bound.missed_by(percent, bound.value) == 0

    return test


def selection(label_set, tests, passing=True):
    """A subject or a target: the objects that pass all the tests, or else those that do not."""

    def regions(picture, labels):
        objects = Objects(picture, labels, label_set)
        passes = np.all([test(picture, labels, objects) for test in tests], axis=0)
        return (objects.members & (passes == passing)[:, :, None]).any(axis=1)

    regions.labels = label_set
    return regions if tests or not passing else label_set


def together(picture, labels, rules):
    """Several demands whose costs add up."""
    parts = [rule(picture, labels) for rule in rules]
    broken, size, culprits = (np.array(each) for each in zip(*parts, strict=True))
    return Offences(broken.any(axis=0), size.sum(axis=0), culprits.any(axis=0))


def passes(picture, labels, subjects, test):
    objects = Objects(picture, labels, *subjects)
    return objects.offences(~test(picture, labels, objects))


def nowhere_thinner(picture, labels, subjects, side, unit):
    spacing = np.ones_like(picture.spacing) if unit == "px" else picture.spacing / IN_METRES[unit]
    sides = np.ceil(np.round(side / spacing, DIGITS)).astype(int)
    objects = Objects(picture, labels, *subjects)
    return objects.offences(
        measured(picture, objects, lambda mask: measures.thin_pixels(mask, sides).any())
    )


def keeps_off_edge(picture, labels, subject, edge):
    objects = Objects(picture, labels, subject)
    return objects.offences(objects.members @ picture.edge_length(edge) > 0)


def by_regions(relation):
    """Objects are related when their regions are. `relation` gives a picture's `Relation`."""

    def related(picture, objects, targets):
        partners = objects.partners(relation(picture))
        return partners.astype(int) @ targets.members.swapaxes(1, 2) > 0

    return related


def by_centres(direction, compare_areas=None):
    axis, sign = DIRECTIONS[direction]

    def related(picture, objects, targets):
        own, others = (_centres(picture, each, axis) for each in (objects, targets))
        holds = sign * (others[:, None, :] - own[:, :, None]) > 0
        if compare_areas:
            holds &= compare_areas(objects.area[:, :, None], targets.area[:, None, :])
        return holds & targets.exists[:, None, :]

    return related


def _centres(picture, objects, axis):
    return np.round(measured(picture, objects, lambda mask: measures.centre(mask, axis)), DIGITS)


def relatives(picture, labels, subjects, related, target, least, most, at_edge=None):
    """`at_edge` marks a picture's regions that are so related to the edge, if that is a target."""
    objects = Objects(picture, labels, *subjects)
    number = related(picture, objects, Objects(picture, labels, target)).sum(axis=2)
    if at_edge:
        number += objects.members @ at_edge(picture)
    return objects.offences((number < least) | (number > (np.inf if most is None else most)))


def implies(picture, labels, premise, conclusion):
    applies = ~premise(picture, labels).broken
    broken, size, culprits = conclusion(picture, labels)
    return Offences(broken & applies, size * applies, culprits & applies[:, None])


def in_order(picture, labels, members, unfiltered, direction):
    """Each member lies in that direction from the next, unless a filter leaves that out."""

    def followed(rank):
        def rule(picture, labels):
            objects, following = (Objects(picture, labels, each) for each in members[rank:][:2])
            is_followed = by_centres(direction)(picture, objects, following).any(axis=2)
            goes_on = Objects(picture, labels, *members[rank + 1 :]).exists.any(axis=1)
            is_present = Objects(picture, labels, unfiltered[rank + 1]).exists.any(axis=1)
            goes_on &= following.exists.any(axis=1) | ~is_present
            return objects.offences(goes_on[:, None] & ~is_followed)

        return rule

    def single(member):
        return lambda picture, labels: count(picture, labels, member, 0, 1)

    rules = [*map(single, members), *map(followed, range(len(members) - 1))]
    return together(picture, labels, rules)


def _weights(objects):
    return np.floor(np.sqrt(objects.area)) * objects.exists


def lines_up(picture, labels, subject, line, tolerance, unit):
    (axis,) = set(LINES.values()) - {LINES[line]}
    objects = Objects(picture, labels, subject)
    first = measured(picture, objects, lambda mask: measures.first(mask, axis))[:, :, None]
    last = measured(picture, objects, lambda mask: measures.last(mask, axis))[:, :, None]
    other_first, other_last = first.swapaxes(1, 2), last.swapaxes(1, 2)
    share_a_line = (first <= other_last) & (other_first <= last) & objects.exists[:, None, :]
    if unit == "%":
        slack = tolerance / 100 * (np.maximum(last - first, other_last - other_first) + 1)
    else:
        slack = tolerance * (1 if unit == "px" else IN_METRES[unit] / picture.spacing[axis])
    offset = np.maximum(np.abs(first - other_first), np.abs(last - other_last))
    is_off = share_a_line & (offset > np.round(slack, DIGITS))
    faults = (is_off * _weights(objects)[:, None, :]).sum(axis=2)
    return objects.offences((is_off & (faults[:, :, None] >= faults[:, None, :])).any(axis=2))


def is_equal(picture, labels, subject, size_of, percent):
    objects = Objects(picture, labels, subject)
    sizes = measured(picture, objects, size_of)
    weights = _weights(objects)
    up_to = ((sizes[:, None, :] <= sizes[:, :, None]) * weights[:, None, :]).sum(axis=2)
    is_past_half = objects.exists & (2 * up_to >= weights.sum(axis=1, keepdims=True))
    median = np.where(is_past_half, sizes, picture.regions.size).min(axis=1, keepdims=True)
    return objects.offences(100 * np.abs(sizes - median) > percent * median)
