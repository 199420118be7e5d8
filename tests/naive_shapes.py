"""What the sentences mean for objects that may overlap, from plain sets of (row, column)."""

import math
from itertools import groupby, permutations
from typing import NamedTuple

import numpy as np
from scipy import ndimage

SIDES = {"above": (1, 0), "below": (-1, 0), "left of": (0, 1), "right of": (0, -1)}
CORNERS = [(1, 1), (1, -1), (-1, 1), (-1, -1)]


class Thing(NamedTuple):
    """An object. An ordinary one has no id."""

    label: str
    id: int | None
    pixels: frozenset


def pixels_of(marked):
    return frozenset(map(tuple, np.argwhere(marked).tolist()))


def patches(label, marked, connectivity):
    numbers, count = ndimage.label(marked, np.ones((3, 3)) if connectivity == 8 else None)
    return [Thing(label, None, pixels_of(numbers == each + 1)) for each in range(count)]


def moved(pixels, step):
    return {(row + step[0], column + step[1]) for row, column in pixels}


def contacts(a, b, step):
    """The sides from a pixel of a to one of b, but for those within what they share."""
    shared = a & b
    return len((moved(a, step) & b) - (moved(shared, step) & shared))


def border(a, b):
    """The sides where they abut, and the outline of what they share."""
    shared = a & b
    abutting = sum(len(moved(a - b, step) & (b - a)) for step in SIDES.values())
    return abutting + sum(len(moved(shared, step) - shared) for step in SIDES.values())


class NaiveScene:
    """`are_drawn` says that the things with ids are shapes, and not the ids of a mask."""

    def __init__(self, things, shape, connectivity, are_drawn=True):
        self.things, self.shape, self.are_drawn = things, shape, are_drawn
        self.steps = [*SIDES.values(), *(CORNERS if connectivity == 8 else ())]
        self.labelled = self.union(things)

    def of(self, labels):
        return [thing for thing in self.things if thing.label in labels.split(" or ")]

    def union(self, things):
        return set().union(*(thing.pixels for thing in things))

    def rim(self, thing):
        return set().union(*(moved(thing.pixels, step) for step in self.steps)) - thing.pixels

    def is_inner(self, thing):
        return self.rim(thing) <= self.labelled

    def related(self, one, relation, other):
        a, b = one.pixels, other.pixels
        kind, _, direction = relation.partition(" ")
        if one is other:
            return False
        if kind == "overlaps":
            return bool(a & b)
        if kind == "touches":
            return bool((a | self.rim(one)) & b)
        if kind == "within":
            return min(math.dist(p, q) for p in a for q in b) <= float(direction.split()[0])
        down, across = SIDES[direction]
        if kind == "anywhere":
            steps = [[row * down + column * across for row, column in each] for each in (a, b)]
            return min(steps[0]) < max(steps[1])
        if kind == "directly":
            return contacts(a, b, (down, across)) > 0
        along = contacts(a, b, (down, across)) - contacts(a, b, (-down, -across))
        sideways = abs(contacts(a, b, (across, down)) - contacts(a, b, (-across, -down)))
        return along > sideways or (along == sideways > 0 and across == 0)

    def pairs(self, subject, relation, target):
        return [
            (a, b)
            for a, b in permutations(self.things, 2)
            if a in self.of(subject) and b in self.of(target) and self.related(a, relation, b)
        ]

    def neighbours(self, thing):
        return [other for other in self.things if self.related(thing, "touches", other)]

    def is_enclosed(self, thing, containers):
        """As in a mask. It never holds between two shapes, and with one only if it is inner."""
        around = self.neighbours(thing)
        drawn = (thing.id is not None) + any(each.id is not None for each in around)
        if self.are_drawn and (drawn == 2 or (drawn == 1 and not self.is_inner(thing))):
            return False
        return bool(around) and all(each in containers for each in around)

    def is_nested(self, thing, container):
        is_held = thing.pixels <= container.pixels or self.rim(thing) <= container.pixels
        return self.are_drawn and thing is not container and is_held

    def is_inside(self, thing, containers, must_be_inner):
        is_enclosed = self.is_enclosed(thing, containers)
        if is_enclosed and (self.is_inner(thing) or not must_be_inner):
            return True
        return any(self.is_nested(thing, each) for each in containers)

    def border_share(self, thing, target):
        outside = [p for step in SIDES.values() for p in moved(thing.pixels, step) - thing.pixels]
        against = self.union(self.of(target))
        return sum(p in against for p in outside) / max(sum(p in self.labelled for p in outside), 1)

    def columns(self):
        """The labels down each column, where a later thing lies on an earlier."""
        top = {pixel: thing.label for thing in self.things for pixel in thing.pixels}
        for column in range(self.shape[1]):
            met = (top.get((row, column)) for row in range(self.shape[0]))
            yield [label for label, _ in groupby(filter(None, met))]
