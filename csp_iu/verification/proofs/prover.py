"""Proofs that no scene, of any size, obeys some rules.

Each rule becomes constraints on an `Abstraction` that follow from it in any number of dimensions.
A rule, or part of one, that implies nothing there is left out, which can only make a proof fail.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any, assert_never

from ortools.sat.python import cp_model

from csp_iu.budget import Budget
from csp_iu.geometry import opposite, towards
from csp_iu.judge.line_rules import automaton_of
from csp_iu.language import (
    TOUCHES,
    Area,
    BorderShare,
    Conjunction,
    Containment,
    EdgeBan,
    EdgeContact,
    Implication,
    KnowledgeBase,
    ObjectBound,
    PairBan,
    Pattern,
    Related,
    Relation,
    Rule,
    Shape,
    Tally,
    Threshold,
    Total,
)
from csp_iu.verification.proofs.abstraction import (
    MOST_AMOUNT,
    MOST_OBJECTS,
    Abstraction,
    Amounts,
    Labels,
    Variable,
)
from csp_iu.verification.proofs.topology import clashes, has_lemmas

_SECONDS_FOR_A_PROOF = 5.0
# The whole steps in which each base unit is counted.
_STEPS = {"px": 1, "%": 1_000, "m2": 100}
_WHOLE = Fraction(100 * _STEPS["%"])


class Prover:
    """Answers for any subset of a knowledge base's hard rules, on scenes of `ndim` axes."""

    def __init__(self, kb: KnowledgeBase, ndim: int = 2) -> None:
        self._kb = kb
        self._scene = Abstraction(len(kb.labels), kb.connectivity, ndim)
        self._model = self._scene.model
        self._areas, self._borders = cache(self._new_areas), cache(self._new_borders)
        self._largest: dict[tuple[str, Labels], Variable] = {}
        self._guards = {rule: self._scene.flag() for rule in kb.rules if rule.is_hard}
        understood = [rule for rule in self._guards if has_lemmas(rule.shape)]
        for rule in understood:
            self._encode(rule.shape, self._guards[rule])
        for rules, shown in clashes(understood, kb.connectivity, ndim):
            facts = [self._guards[rule] for rule in rules]
            facts += [self._scene.any_present(labels.indices) for labels in shown]
            self._model.add_bool_or([~fact for fact in facts])

    def refutes(
        self, rules: Sequence[Rule], label: int | None, may_ignore: bool, budget: Budget
    ) -> bool:
        """Whether it is proved that no scene obeys the rules and shows the label, if any."""
        model, chosen, present = self._model.clone(), set(rules), self._scene.present
        facts = [guard if rule in chosen else ~guard for rule, guard in self._guards.items()]
        facts += [] if label is None else [present[label]]
        model.add_bool_and(facts if may_ignore else [*facts, ~present[-1]])
        solver = cp_model.CpSolver()
        solver.parameters.num_workers = 1
        # Presolve has been reported to lose solutions where coefficients are large.
        solver.parameters.cp_model_presolve = False
        solver.parameters.cp_model_probing_level = 0
        solver.parameters.symmetry_level = 0
        solver.parameters.catch_sigint_signal = False
        solver.parameters.max_time_in_seconds = min(budget.remaining, _SECONDS_FOR_A_PROOF)
        status: Any = solver.solve(model)
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(f"invalid model of a scene: {model.validate()}")
        return bool(status == cp_model.INFEASIBLE)

    def _encode(self, shape: Shape, guard: Variable) -> None:
        scene = self._scene
        match shape:
            case PairBan(relation, table, unless):
                pairs = table.banned_pairs(len(scene.labels)) if unless is None else []
                self._none([scene.related(a, relation, b) for a, b in pairs], guard)
            case EdgeBan():
                barred = shape.barred(len(scene.labels)).indices
                self._none(self._at_edge(barred, shape.side), guard)
            case ObjectBound():
                for subject in shape.subjects:
                    self._bound(subject.indices, shape, guard)
            case Total():
                self._total(shape.subject.indices, shape.limit, guard)
            case Containment():
                self._containment(shape, guard)
            case Pattern():
                self._none(self._against_pattern(shape), guard)
            case Implication() | Conjunction():
                pass
            case _:
                assert_never(shape)

    def _bound(self, subject: Labels, bound: ObjectBound, guard: Variable) -> None:
        when = [guard, self._scene.any_present(subject)]
        when += [self._scene.all_inner(subject)] if bound.inner else []
        match bound.measure:
            case Area():
                self._area(subject, bound.threshold, when)
            case BorderShare(target=target):
                self._border_share(subject, target.indices, bound.threshold, when)
            case EdgeContact(side=side) if bound.is_always:
                self._some(self._at_edge(subject, side), *when)
            case Related(relation=relation, target=target) if bound.is_always:
                self._some(self._supports(subject, relation, target.indices), *when)
            case _:
                pass  # No lemma is known, so the rule proves nothing.

    def _total(self, subject: Labels, limit: Tally | Threshold, guard: Variable) -> None:
        if isinstance(limit, Tally):
            most = MOST_OBJECTS if limit.most is None else min(limit.most, MOST_OBJECTS)
            count, least = self._scene.objects(subject), min(limit.least, MOST_OBJECTS)
            self._model.add_linear_constraint(count, least, most).only_enforce_if(guard)
        else:
            unit, at_least, steps = _in_steps(limit)
            self._areas(unit).bound(subject, at_least, steps, guard)

    def _containment(self, shape: Containment, guard: Variable) -> None:
        subject, target = shape.subject.indices, shape.target.indices
        when = guard, self._scene.any_present(subject)
        match shape.kind:
            case "inside":
                self._some(self._supports(subject, TOUCHES, target), *when)
                self._none(self._strangers(subject, target), guard)
            case "not inside":
                self._some(self._strangers(subject, target), *when, self._scene.all_inner(subject))
            case "contains":
                self._contains(subject, target, *when)
            case _:
                assert_never(shape.kind)

    def _none(self, flags: list[Variable], *when: Variable) -> None:
        self._model.add_bool_and([~flag for flag in flags]).only_enforce_if(when)

    def _some(self, flags: list[Variable], *when: Variable) -> None:
        self._model.add_bool_or(flags).only_enforce_if(when)

    def _others(self, labels: Labels) -> Labels:
        return tuple(a for a in self._scene.labels if a not in labels)

    def _at_edge(self, labels: Labels, side: str | None) -> list[Variable]:
        sides = [side] if side else self._scene.sides
        return [self._scene.at_edge[each][a] for each in sides for a in labels]

    def _against_pattern(self, pattern: Pattern) -> list[Variable]:
        """What no line that matches can show: some labels at its ends, and some side by side."""
        automaton, scene = automaton_of(self._kb, pattern), self._scene
        start, end = pattern.start, opposite(pattern.start)
        before = Relation("directly", towards(start))
        pairs = product(scene.labels, repeat=2)
        return [
            # A run may be of any length, so a label that cannot follow itself cannot occur.
            *(scene.present[a] for a in scene.labels if not automaton.can_follow[a, a]),
            *(scene.at_edge[start][a] for a in scene.labels if not automaton.can_begin[a]),
            *(scene.at_edge[end][a] for a in scene.labels if not automaton.can_end[a]),
            *(scene.related(a, before, b) for a, b in pairs if not automaton.can_follow[a, b]),
        ]

    def _strangers(self, subject: Labels, target: Labels) -> list[Variable]:
        pairs = product(subject, self._others(subject + target))
        return [self._scene.related(a, TOUCHES, b) for a, b in pairs]

    def _supports(self, subject: Labels, relation: Relation, target: Labels) -> list[Variable]:
        # A region that touches an object and has one of its labels is part of it.
        outside = [b for b in target if relation.is_distant or b not in subject]
        return [self._scene.related(a, relation, b) for a, b in product(subject, outside)]

    def _contains(self, subject: Labels, target: Labels, *when: Variable) -> None:
        scene = self._scene
        pairs = [(a, b) for a, b in product(subject, target) if a not in target]
        for way in (Relation("directly", towards(side)) for side in scene.sides):
            self._some([scene.related(a, way, b) for a, b in pairs], *when)
        # An inner object has one container, which reaches above it and below it.
        self._model.add(scene.objects(target) >= scene.objects(subject)).only_enforce_if(when)
        shorter = scene.least_height(target) < scene.least_height(subject)
        self._model.add(shorter).only_enforce_if(when)

    def _new_areas(self, unit: str) -> Amounts:
        scene = self._scene
        present = {a: scene.present[a] for a in scene.labels}
        areas = Amounts(scene, present, is_whole=unit == "px")
        if unit == "%":
            for at_least in (True, False):
                areas.bound(scene.labels, at_least, _WHOLE)
        return areas

    def _area(self, subject: Labels, threshold: Threshold, when: list[Variable]) -> None:
        unit, at_least, limit = _in_steps(threshold)
        scene, model, areas = self._scene, self._model, self._areas(unit)
        count, largest = scene.objects(subject), self._largest_object(unit, subject)
        if at_least:
            areas.bound(subject, True, limit, *when)
            model.add(largest >= min(math.ceil(limit), MOST_AMOUNT)).only_enforce_if(when)
            each = min(math.floor(limit), MOST_AMOUNT // MOST_OBJECTS)
            areas.at_least(subject, each * count, *when)
        elif (most := math.ceil(limit)) < MOST_AMOUNT:
            model.add(largest <= most).only_enforce_if(when)
            areas.at_most(subject, most * count, fits := scene.flag())
            self._some([fits, scene.saturated(count)], *when)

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
        scene, others = self._scene, self._others(subject)
        meets = {b: scene.either(scene.beside(a, b) for a in subject) for b in others}
        shares = Amounts(scene, {b: scene.flag(meets[b]) for b in others}, is_whole=False)
        shares.bound(others, False, _WHOLE)
        shares.bound(others, True, _WHOLE, scene.either(meets.values()))
        return shares

    def _border_share(
        self, subject: Labels, target: Labels, threshold: Threshold, when: list[Variable]
    ) -> None:
        _, at_least, limit = _in_steps(threshold)
        outside = tuple(b for b in target if b not in subject)
        self._borders(subject).bound(outside, at_least, limit, *when)
        if limit == (_WHOLE if at_least else 0):
            barred = self._others(subject + target) if at_least else outside
            self._none([self._scene.beside(a, b) for a, b in product(subject, barred)], *when)


def _in_steps(threshold: Threshold) -> tuple[str, bool, Fraction]:
    amount, unit = threshold.quantity.in_base_unit
    limit = amount * _STEPS[unit]
    if unit == "px":
        limit = Fraction(math.ceil(limit) if threshold.at_least else math.floor(limit))
    return unit, threshold.at_least, limit
