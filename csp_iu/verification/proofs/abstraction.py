"""An abstraction of a scene of any size, as CP-SAT variables, and what holds of every one.

Each constraint here must be true of the abstraction of every labelled box of pixels, in the given
number of dimensions: then a model with no solution proves that there is no such scene. The reverse
does not hold. Ignored pixels count as one more label, the last.

A scene is *flat* if each pixel has one label, and touching pixels of a label are in one object.
Drawn shapes and instance ids are not, so much less is known of them.
"""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cache, partial
from itertools import combinations, permutations, product
from typing import Any

from ortools.sat.python import cp_model

from csp_iu import limits
from csp_iu.geometry import Grid, towards
from csp_iu.language import TOUCHES, Relation

Labels = tuple[int, ...]
Variable = Any

# Counts and amounts saturate: the largest value stands for itself and all above it.
MOST_OBJECTS = 2**12
MOST_AMOUNT = 2**36


class Abstraction:
    """Which labels are present, meet each other and the edges, and how far each extends.

    `gap` is the widest outline of ignored pixels that labels may meet across.
    """

    def __init__(
        self, labels: int, connectivity: int, ndim: int, is_flat: bool, gap: int = 0
    ) -> None:
        self.is_flat = is_flat
        self.model: Any = cp_model.CpModel()
        self.labels, self.ignored = tuple(range(labels)), labels
        self._all = range(labels + 1)
        self.grid = Grid.of((0,) * ndim)
        self._entails = partial(Relation.entails, connectivity=connectivity, ndim=ndim)
        self._counts_corners = connectivity == 8
        self.sides = [side for axis in self.grid.axes for side in axis.ends]
        self.present = [self.flag() for _ in self._all]
        self._gap = gap
        # The conditions under which labels meet only pixel to pixel.
        self.no_outlines = [~self.present[-1]] if gap else []
        self.at_edge = {side: [self.flag(each) for each in self.present] for side in self.sides}
        self._related: dict[tuple[int, int], dict[Relation, Variable]] = {}
        self.any_present = cache(lambda labels: self.either(self.present[a] for a in labels))
        self.objects, self.least_height = cache(self._objects), cache(self._least_height)
        self.all_inner, self.beside = cache(self._all_inner), cache(self._beside)
        self.model.add_bool_or(self.present[:-1])
        # For each axis, a flag that can be true only if the scene is over one pixel long.
        self.is_long = [self.flag() for _ in self.grid.axes]
        for axis in self.grid.axes:
            self._extents(*axis.ends)
        if is_flat:
            self._corners_and_connection()
            self._labels_apart()

    def _labels_apart(self) -> None:
        for a, b in combinations(self._all, 2):  # Two pixels differ along some axis.
            apart = self._along_any_axis(a, "anywhere", b)
            self.model.add_bool_or([~self.present[a], ~self.present[b], *apart])

    def flag(self, *implied: Variable) -> Variable:
        flag = self.model.new_bool_var("")
        self.model.add_bool_and(implied).only_enforce_if(flag)
        return flag

    def number(self, most: int) -> Variable:
        return self.model.new_int_var(0, most, "")

    def either(self, flags: Iterable[Variable]) -> Variable:
        flags, result = list(flags), self.flag()
        self.model.add_bool_or([~result, *flags])
        self.model.add_bool_and([~flag for flag in flags]).only_enforce_if(~result)
        return result

    def holds(self, constraint: Any, *implied: Variable) -> Variable:
        """A flag that can be true only where the constraint and the other flags are."""
        flag = self.flag(*implied)
        self.model.add(constraint).only_enforce_if(flag)
        return flag

    def others(self, labels: Labels) -> Labels:
        return tuple(a for a in self.labels if a not in labels)

    def on_edge(self, labels: Labels, side: str | None) -> list[Variable]:
        sides = [side] if side else self.sides
        return [self.at_edge[each][a] for each in sides for a in labels]

    def related(self, a: int, relation: Relation, b: int) -> Variable:
        """Whether some region of a stands in the relation to some region of b."""
        # A relation and its converse share a variable.
        is_backward = self.grid.end(relation.direction).end if relation.direction else a > b
        if is_backward and (converse := relation.converse):
            a, relation, b = b, converse, a
        known = self._related.setdefault((a, b), {})
        if relation not in known:
            known[relation] = flag = self.flag(self.present[a], self.present[b])
            if relation.condition is not None:
                self.model.add_implication(flag, self.related(a, relation.base, b))
            elif relation.kind == "mostly":
                directly = Relation("directly", relation.direction)
                self.model.add_implication(flag, self.related(a, directly, b))
            elif relation.kind == "overlaps":
                self.model.add_implication(flag, not self.is_flat and self.related(a, TOUCHES, b))
            elif relation.kind in ("touches", "within"):
                self._nearness(a, relation, b, flag)
        return known[relation]

    def _nearness(self, a: int, relation: Relation, b: int, flag: Variable) -> None:
        if relation.kind == "touches":
            self.model.add_implication(self.beside(a, b), flag)
            if self.is_flat and not self._counts_corners:
                self.model.add_implication(flag, self.beside(a, b))
            return
        self.related(a, TOUCHES, b)
        directly = Relation("directly", towards(self.sides[0]))
        self._follows(directly, self.beside(a, b), relation, flag)
        for other, known in self._related[a, b].items():
            if other.condition is None and other.direction is None:
                self._follows(other, known, relation, flag)
                self._follows(relation, flag, other, known)

    def _follows(self, one: Relation, premise: Variable, other: Relation, claim: Variable) -> None:
        """Tie the flags of two relations, as far as the first entails the second."""
        if self._entails(one, other):
            provided = [] if self._entails(one, other, gap=self._gap) else self.no_outlines
            self.model.add_bool_or([claim]).only_enforce_if(premise, *provided)

    def _beside(self, a: int, b: int) -> Variable:
        """Whether regions of the two labels share a pixel side."""
        if a > b:
            return self.beside(b, a)
        return self.either(self._along_any_axis(a, "directly", b))

    def _along_any_axis(self, a: int, kind: Any, b: int) -> list[Variable]:
        ways = (Relation(kind, towards(axis.ends[0])) for axis in self.grid.axes)
        return [self.related(x, way, y) for way in ways for x, y in ((a, b), (b, a))]

    def _extents(self, start: str, end: str) -> None:
        """`first` and `last` are the ranks of each label's first and last place along one axis."""
        model, most = self.model, 2 * len(self._all)
        first, last = ([self.number(most) for _ in self._all] for _ in range(2))
        final = self.number(most)
        model.add(final > 0).only_enforce_if(self.is_long[self.grid.end(start).axis])
        directly, anywhere = (
            Relation("directly", towards(start)),
            Relation("anywhere", towards(start)),
        )
        for a, b in product(self._all, repeat=2):
            ahead = self.related(a, anywhere, b)
            model.add_implication(self.related(a, directly, b), ahead)
            model.add(first[a] < last[b]).only_enforce_if(ahead)
            if a != b:
                both = self.present[a], self.present[b]
                model.add(first[a] >= last[b]).only_enforce_if(~ahead, *both)
        for a in self._all:
            model.add(first[a] <= last[a])
            model.add(last[a] <= final)
            at_start, at_end = self.at_edge[start][a], self.at_edge[end][a]
            model.add(first[a] == 0).only_enforce_if(at_start)
            model.add(last[a] == final).only_enforce_if(at_end)
            if not self.is_flat:
                continue
            # Beyond a label's first pixel lies the edge, or else a label that starts earlier.
            others = [b for b in self._all if b != a]
            before = [self.holds(first[b] < first[a], self.related(b, directly, a)) for b in others]
            after = [self.holds(last[b] > last[a], self.related(a, directly, b)) for b in others]
            model.add_bool_or([~self.present[a], at_start, *before])
            model.add_bool_or([~self.present[a], at_end, *after])

    def _corners_and_connection(self) -> None:
        for sides in product(*(axis.ends for axis in self.grid.axes)):
            corner = [self.flag(*(self.at_edge[side][a] for side in sides)) for a in self._all]
            self.model.add_exactly_one(corner)
        # Every label is some steps, from label to label, away from that of the last corner.
        steps = [self.number(len(self._all)) for _ in self._all]
        nearer: list[list[Variable]] = [[] for _ in self._all]
        for a, b in permutations(self._all, 2):
            nearer[a].append(self.holds(steps[b] < steps[a], self.beside(a, b)))
        for a in self._all:
            self.model.add_bool_or([~self.present[a], corner[a], *nearer[a]])

    def _objects(self, labels: Labels) -> Variable:
        model, count = self.model, self.number(MOST_OBJECTS)
        model.add(count >= 1).only_enforce_if(self.any_present(labels))
        model.add(count == 0).only_enforce_if(~self.any_present(labels))
        if self.is_flat:
            strangers = [~self.present[a] for a in self._all if a not in labels]
            model.add(count == 1).only_enforce_if(strangers)
        if len(labels) > 1:
            parts = sum(self.objects((a,)) for a in labels)
            model.add(count <= parts)
            joined = [self.related(a, TOUCHES, b) for a, b in combinations(labels, 2)]
            model.add_bool_or([*joined, self.holds(count == parts), self.saturated(count)])
        return count

    def saturated(self, count: Variable) -> Variable:
        return self.holds(count == MOST_OBJECTS)

    def _least_height(self, labels: Labels) -> Variable:
        """The rank of the height of the shortest object."""
        return self.number(limits.RULES.most)

    def _all_inner(self, labels: Labels) -> Variable:
        gaps = [self.related(a, TOUCHES, self.ignored) for a in labels]
        return ~self.either([*self.on_edge(labels, None), *gaps])


class Amounts:
    """A real amount for each label, held as its floor and whether anything is left over."""

    def __init__(self, scene: Abstraction, positive: dict[int, Variable], is_whole: bool) -> None:
        self._model = scene.model
        self._floor = {a: scene.number(MOST_AMOUNT) for a in positive}
        self._over = {a: 0 if is_whole else scene.flag() for a in positive}
        for a, flag in positive.items():
            self._model.add(self.ceiling((a,)) >= 1).only_enforce_if(flag)
            self._model.add(self.ceiling((a,)) == 0).only_enforce_if(~flag)

    def floor(self, labels: Iterable[int]) -> Any:
        return sum(self._floor[a] for a in labels)

    def ceiling(self, labels: Iterable[int]) -> Any:
        return sum(self._floor[a] + self._over[a] for a in labels)

    def bound(self, labels: Labels, at_least: bool, limit: Fraction, *when: Variable) -> None:
        if at_least:
            least = min(math.ceil(limit), MOST_AMOUNT)
            self._model.add(self.ceiling(labels) >= least).only_enforce_if(when)
            self.at_least(labels, min(math.floor(limit), MOST_AMOUNT), *when)
        elif limit < MOST_AMOUNT - 1:
            self.at_most(labels, math.ceil(limit), *when)

    def exclude(self, labels: Labels, at_least: bool, limit: Fraction, *when: Variable) -> None:
        """What a strict bound adds to `bound`."""
        if at_least:
            least = min(math.floor(limit) + 1, MOST_AMOUNT)
            self._model.add(self.ceiling(labels) >= least).only_enforce_if(when)
        elif limit < MOST_AMOUNT:
            self._model.add(self.floor(labels) < math.ceil(limit)).only_enforce_if(when)

    def at_least(self, labels: Labels, whole: Any, *when: Variable) -> None:
        """A sum with anything left over is less than the sum of the ceilings."""
        for a in labels:
            self._model.add(self.ceiling(labels) - self._over[a] >= whole).only_enforce_if(when)

    def at_most(self, labels: Labels, whole: Any, *when: Variable) -> None:
        for a in labels:
            self._model.add(self.floor(labels) + self._over[a] <= whole).only_enforce_if(when)
