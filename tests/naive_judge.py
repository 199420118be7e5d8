"""The meaning of every sentence, worked out from pixels in any number of dimensions.

Nothing here shares code with the product. Arrays are (height, width) or (depth, height, width).
Each rule is a function of a `Picture` and of many labellings at once, (labellings, regions), and
gives their `Offences`. Subjects and targets are sets of labels or, where they have filters,
functions that mark their regions. naive_objects.py has those, and the rules on whole objects.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tests import naive_voids

# The axis of each direction, and the sign of a step from a to b when a lies that way from b.
DIRECTIONS = {
    "above": (-2, 1),
    "below": (-2, -1),
    "left of": (-1, 1),
    "right of": (-1, -1),
    "in front of": (-3, 1),
    "behind": (-3, -1),
}
# The axis of each edge, and its place on that axis.
EDGES = {
    "top edge": (-2, 0),
    "bottom edge": (-2, -1),
    "left edge": (-1, 0),
    "right edge": (-1, -1),
    "front edge": (-3, 0),
    "back edge": (-3, -1),
}
LINES = {"row": -1, "column": -2}
TIE_ORDER = (-2, -1, -3)  # `mostly` prefers the vertical axis, then the horizontal.
IN_METRES = {"m": 1, "mm": 1e-3, "m2": 1, "ha": 1e4, "mm3": 1e-9, "ml": 1e-6}
IN_METRES |= {"km": 1e3, "km2": 1e6, "ft": 0.3048, "acre": 43_560 * 0.3048**2}
BORDER_DEPTH = 2
LONGEST_STEP = 13  # No distance in a random sentence spans more cells.
DIGITS = 9  # Amounts that agree to this many decimals of a cell are equal.


@dataclass(frozen=True)
class Geometry:
    """How an array lies in the world."""

    spacing: tuple[float, ...]  # metres from one cell to the next, for each axis
    reversed: tuple[bool, ...] = ()  # for each axis: a south-up map is (True, False)
    cell_sizes: np.ndarray | None = None  # broadcast to the array; by default the spacings' product
    rotation: float = 0  # degrees clockwise, of a map that is otherwise as described


class Relation(NamedTuple):
    """(regions, regions) tables. A distant relation has no border, and so no lengths."""

    holds: np.ndarray
    lengths: np.ndarray | None
    is_mutual: bool = False  # whether both orders of a pair are one offence

    def where(self, condition):
        return self._replace(holds=self.holds & condition)


class Bound(NamedTuple):
    sign: str  # ">=" or "<="
    value: float
    unit: str  # "px", "%" or a key of IN_METRES

    def missed_by(self, amount, limit):
        excess = limit - amount if self.sign == ">=" else amount - limit
        return np.maximum(np.round(excess, DIGITS), 0)


class Offences(NamedTuple):
    """For each labelling. An offence at a corner breaks a rule, but has no size."""

    broken: np.ndarray
    size: np.ndarray  # in cells
    culprits: np.ndarray  # (labellings, regions): those with a part in an offence


def _pairs(left, right):
    """The product of Boolean matrices."""
    return left.astype(np.float32) @ right.astype(np.float32) > 0


def among(picture, labels, chosen):
    """Marks the regions of a subject or a target."""
    return chosen(picture, labels) if callable(chosen) else np.isin(labels, list(chosen))


def heat(shape):
    """A band for rules to measure, as it is stored."""
    return np.arange(np.prod(shape)).reshape(shape) ** 2 % 7 % 5


class Picture:
    """Regions numbered from 0, with -1 for ignored cells. Reversed axes are turned round first."""

    def __init__(self, regions, connectivity, geometry=None, outline_width=0):
        geometry = geometry or Geometry((1,) * regions.ndim)
        sizes = np.prod(geometry.spacing) if geometry.cell_sizes is None else geometry.cell_sizes
        turned = tuple(np.flatnonzero(geometry.reversed))
        self.regions = np.flip(regions, turned)
        self.heat = np.flip(heat(regions.shape), turned)
        self.spacing, self._rotation = np.array(geometry.spacing), geometry.rotation
        self.count = regions.max() + 1

        self._cells = np.argwhere(np.ones(regions.shape))
        self._owns = self.regions.ravel() == np.arange(self.count)[:, None]  # (regions, cells)
        self._steps = self._cells[None, :] - self._cells[:, None]  # (from, to, axes)
        self._faces = np.abs(self._steps).sum(axis=2) == 1
        corners_too = np.abs(self._steps).max(axis=2) == 1
        meet = self._faces if connectivity in (4, 6) else corners_too

        self.area = self._owns.sum(axis=1)
        self.size = self._owns @ np.flip(np.broadcast_to(sizes, regions.shape), turned).ravel()
        self.x = self._owns @ self._cells[:, -1] / self.area
        self.joining = self._count_pairs(meet) > 0
        self._crossings, gaps = np.zeros((regions.ndim, *meet.shape), bool), self.regions < 0
        if outline_width:
            for *cells, axis in naive_voids.crossings(~gaps, gaps, outline_width):
                self._crossings[axis, *np.ravel_multi_index(np.transpose(cells), gaps.shape)] = True
            gaps &= ~naive_voids.shores(~gaps, gaps, outline_width)
        # In a volume, each face counts by its area, over that of a face of a cube as large.
        cube_side = self.spacing.prod() ** (1 / 3)
        self._face_areas = cube_side / self.spacing if regions.ndim == 3 else np.ones(2, int)
        forwards = sum(self._contacts(axis, 1) for axis in range(regions.ndim))
        self.border = forwards + forwards.T
        self.touching = self.joining | (self.border > 0)
        by_ignored = meet[:, gaps.ravel()].any(axis=1)
        self.exposed = (self.edge_length("edge") > 0) | (self._owns @ by_ignored)

    def _count_pairs(self, of_cells):
        """For each two different regions, how many pairs of their cells are marked."""
        counts = self._owns @ of_cells.astype(int) @ self._owns.T
        np.fill_diagonal(counts, 0)
        return counts

    def _contacts(self, axis, sign):
        crossings = self._crossings[axis] if sign > 0 else self._crossings[axis].T
        faces = self._count_pairs(crossings | (self._faces & (self._steps[..., axis] == sign)))
        return faces * self._face_areas[axis]

    def edge_length(self, edge):
        """The faces that each region has on an edge, or with "edge" on any."""
        sides = EDGES.values() if edge == "edge" else [EDGES[edge]]
        return sum(
            np.bincount(self.regions.take(end, axis).ravel() + 1, minlength=self.count + 1)[1:]
            * self._face_areas[axis]
            for axis, end in sides
            if -axis <= self.regions.ndim
        )

    def relation(self, words):
        """Such as "touches", "mostly above" or "within 30 m of"."""
        kind, _, rest = words.partition(" ")
        if kind == "touches":
            return Relation(self.touching, self.border, is_mutual=True)
        if kind == "within":
            return Relation(self._count_pairs(self._are_within(self._steps, rest)) > 0, None)
        axis, sign = DIRECTIONS[rest]
        if kind == "directly":
            return Relation(self._contacts(axis, sign) > 0, self._contacts(axis, sign))
        if kind == "anywhere":
            return Relation(self._count_pairs(self._steps[..., axis] * sign > 0) > 0, None)
        assert kind == "mostly", words
        axes = TIE_ORDER[: self.regions.ndim]
        normal = np.array([self._contacts(each, 1) - self._contacts(each, -1) for each in axes])
        normal = normal.round(DIGITS)
        is_longest = np.abs(normal).argmax(axis=0) == axes.index(axis)
        return Relation(is_longest & (normal[axes.index(axis)] * sign > 0), self.border)

    def _are_within(self, steps, words):
        """Marks the steps that fit such words as "30 m of" or "2 px of towards 90 degrees"."""
        reach, unit, _, *towards = words.split()
        scaled = steps if unit == "px" else steps * self.spacing / IN_METRES[unit]
        near = np.round(np.linalg.norm(scaled, axis=-1), DIGITS) <= float(reach)
        if not towards:
            return near
        south, east = np.moveaxis(steps * self.spacing, -1, 0)
        turn = np.degrees(np.arctan2(east, -south)) + self._rotation - float(towards[1])
        return near & (np.round(np.abs((turn + 180) % 360 - 180), DIGITS) <= 15)

    def related_to_edge(self, words, edge):
        """Marks the regions that stand in a relation to a cell beyond an edge."""
        kind, _, rest = words.partition(" ")
        if kind == "touches":
            return self.edge_length(edge) > 0
        if kind != "within":
            axis, sign = DIRECTIONS[rest]
            (ahead,) = (name for name, side in EDGES.items() if side == (axis, -(sign > 0)))
            return (self.edge_length(ahead) > 0) & (edge in ("edge", ahead))
        steps = np.argwhere(np.ones([2 * LONGEST_STEP + 1] * self.regions.ndim)) - LONGEST_STEP
        reached = self._cells[:, None] + steps[self._are_within(steps, rest)]
        before, after = reached < 0, reached >= self.regions.shape
        if edge == "edge":
            return self._owns @ (before | after).any(axis=(1, 2))
        axis, end = EDGES[edge]
        return self._owns @ (after if end else before)[..., axis].any(axis=1)

    def cells_missed(self, bound, members):
        """By how many cells of mean size each set of regions, (..., regions), misses a bound."""
        if bound.unit in IN_METRES:
            cell = self.size.sum() / self.area.sum()
            limit = bound.value * IN_METRES[bound.unit]
            return bound.missed_by(members @ self.size / cell, limit / cell)
        limit = bound.value * self.area.sum() / 100 if bound.unit == "%" else bound.value
        return bound.missed_by(members @ self.area, limit)


class Objects:
    """The objects of some subjects. Each is filed under its first region, and other rows are empty.

    `members` and `neighbours` are (labellings, objects, regions); the rest (labellings, objects).
    """

    def __init__(self, picture, labels, *subjects):
        itself = np.eye(picture.count, dtype=bool)
        held = [among(picture, labels, subject) for subject in subjects]
        alike = np.any([each[:, :, None] & each[:, None, :] for each in held], axis=0)
        joined = alike & (picture.joining | itself)
        for _ in range(int(picture.count).bit_length()):  # Each squaring doubles the paths.
            joined = _pairs(joined, joined)
        self.exists = np.any(held, axis=0) & (joined.argmax(axis=2) == np.arange(picture.count))
        self.members = joined & self.exists[:, :, None]
        # Over an outline, what has an object's own labels is no neighbour.
        kinds = [among(picture, labels, getattr(each, "labels", each)) for each in subjects]
        self._kin = np.any([each[:, :, None] & each[:, None, :] for each in kinds], axis=0)
        self.neighbours = self.partners(picture.relation("touches"))
        self.area = self.members @ picture.area
        self.inner = self.exists & ~(self.members @ picture.exposed)

    def partners(self, relation):
        """The regions outside each object that it stands in a relation to."""
        excluded = self.members if relation.lengths is None else self._kin
        return _pairs(self.members, relation.holds) & ~excluded

    def inside(self, regions):
        """Whether each object has neighbours, all of them among these (labellings, regions)."""
        strangers = self.neighbours & ~regions[:, None, :]
        return self.neighbours.any(axis=2) & ~strangers.any(axis=2)

    def border_percent(self, picture, regions):
        """How much of each object's border lies against these (labellings, regions)."""
        lengths = self.members @ picture.border.astype(float) * self.neighbours
        against = (lengths * regions[:, None, :]).sum(axis=2)
        return 100 * against / np.where(lengths.any(axis=2), lengths.sum(axis=2), 1)

    def offences(self, severity):
        """Each object offends by its area, times its severity from 0 to 1."""
        offends = self.exists & (severity > 0)
        culprits = (self.members & offends[:, :, None]).any(axis=1)
        return Offences(offends.any(axis=1), (severity * self.area).sum(axis=1), culprits)


def banned_pairs(picture, labels, relation, severities, subjects):
    """`never`, `only`, `only if` and matrices. `severities` has an entry for each two labels."""
    severity = severities[labels[:, :, None], labels[:, None, :]] * relation.holds
    if relation.lengths is None:
        objects = Objects(picture, labels, *subjects)
        worst = (objects.members * severity.max(axis=2)[:, None, :]).max(axis=2)
        offences = objects.offences(worst)
        return offences._replace(culprits=offences.culprits | severity.any(axis=1))
    severity = severity * (picture.joining | (labels[:, :, None] != labels[:, None, :]))
    if relation.is_mutual:
        severity = np.triu(np.maximum(severity, severity.swapaxes(1, 2)))
    culprits = severity.any(axis=1) | severity.any(axis=2)
    size = BORDER_DEPTH * (severity * relation.lengths).sum(axis=(1, 2))
    return Offences(culprits.any(axis=1), size, culprits)


def never_at_edge(picture, labels, subject, edge):
    lengths = among(picture, labels, subject) * picture.edge_length(edge)
    return Offences(lengths.any(axis=1), BORDER_DEPTH * lengths.sum(axis=1), lengths > 0)


def always(picture, labels, subject, relation, target):
    objects = Objects(picture, labels, subject)
    partners = objects.partners(relation)
    return objects.offences(~(partners & among(picture, labels, target)[:, None, :]).any(axis=2))


def always_at_edge(picture, labels, subject, edge):
    objects = Objects(picture, labels, subject)
    return objects.offences(objects.members @ picture.edge_length(edge) == 0)


def always_inside(picture, labels, subject, target):
    objects = Objects(picture, labels, subject)
    return objects.offences(~objects.inside(among(picture, labels, target)))


def never_inside(picture, labels, subject, target):
    objects = Objects(picture, labels, subject)
    return objects.offences(objects.inner & objects.inside(among(picture, labels, target)))


def contains(picture, labels, subject, target):
    objects, contents = Objects(picture, labels, subject), Objects(picture, labels, target)
    leaks = _pairs(~objects.members, contents.neighbours.swapaxes(1, 2))
    is_held = contents.inner & contents.neighbours.any(axis=2)
    return objects.offences(~(is_held[:, None, :] & ~leaks).any(axis=2))


def area(picture, labels, subjects, bound, inner=False):
    objects = Objects(picture, labels, *subjects)
    judged = objects.inner if inner else objects.exists
    return objects.offences(judged & (picture.cells_missed(bound, objects.members) > 0))


def border_share(picture, labels, subjects, target, bound, inner=False):
    objects = Objects(picture, labels, *subjects)
    percent = objects.border_percent(picture, among(picture, labels, target))
    judged = objects.inner if inner else objects.exists
    return objects.offences(judged & (bound.missed_by(percent, bound.value) > 0))


def count(picture, labels, subject, least, most):
    """`most` is None where there is no limit."""
    objects = Objects(picture, labels, subject)
    missing = np.maximum(least - objects.exists.sum(axis=1), 0)
    size = missing * picture.area.sum() / 100
    if most is not None:
        largest_first = -np.sort(-objects.area, axis=1)
        size += largest_first[:, most:].sum(axis=1)
    return Offences(size > 0, size, among(picture, labels, subject) & (size > 0)[:, None])


def cover(picture, labels, subject, bound):
    members = among(picture, labels, subject)
    size = np.ceil(picture.cells_missed(bound, members))
    return Offences(size > 0, size, members & (size > 0)[:, None])


def matches(picture, labels, line, pattern):
    """`pattern` is a regular expression over the digits of a row's or a column's labels."""
    along = np.moveaxis(picture.regions, LINES[line], -1)
    size, culprits = np.zeros(len(labels)), np.zeros(labels.shape, bool)
    for cells in along.reshape(-1, along.shape[-1]):
        regions = cells[cells >= 0]
        if len(regions):
            digits = np.ascontiguousarray(labels[:, regions] + ord("0"), np.uint8)
            words, word_of = np.unique(digits.view(f"S{len(regions)}").ravel(), return_inverse=True)
            fails = np.array([not re.fullmatch(pattern, word.decode()) for word in words])[word_of]
            size += fails * len(regions)
            culprits[np.ix_(fails, regions)] = True
    return Offences(size > 0, size, culprits)
