"""Proofs that no scene, of any size, obeys some rules.

Each rule becomes constraints on an `Outline` that follow from it. A rule, or part of one, that
implies nothing there is left out, which can only make a proof fail.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any

from ortools.sat.python import cp_model

from csp_iu import language
from csp_iu.budget import Budget
from csp_iu.judge.line_rules import automaton_of
from csp_iu.language import KnowledgeBase, Relation, Rule, Threshold
from csp_iu.verification.outline import (
    MOST_AMOUNT,
    MOST_OBJECTS,
    SIDES,
    Amounts,
    Labels,
    Outline,
    Variable,
)
from csp_iu.verification.relations import banned_pairs
from csp_iu.verification.topology import clashes

_SECONDS_FOR_A_PROOF = 5.0
_TOUCHES = Relation("touches")
_WAYS = [Relation("directly", way) for way in ("above", "below", "left of", "right of")]
# The whole steps in which each base unit is counted.
_STEPS = {"px": 1, "%": 1_000, "m2": 100}
_WHOLE = Fraction(100 * _STEPS["%"])


class Prover:
    """Answers for any subset of a knowledge base's hard rules."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb
        self._outline = Outline(len(kb.labels), kb.connectivity)
        self._model = self._outline.model
        self._areas, self._borders = cache(self._new_areas), cache(self._new_borders)
        self._largest: dict[tuple[str, Labels], Variable] = {}
        self._guards = {rule: self._outline.flag() for rule in kb.rules if rule.is_hard}
        for rule, guard in self._guards.items():
            self._encode(rule, guard)
        for rules, shown in clashes(list(self._guards), kb.connectivity):
            facts = [*map(self._guards.__getitem__, rules), *map(self._outline.any_present, shown)]
            self._model.add_bool_or([~fact for fact in facts])

    def refutes(
        self, rules: Sequence[Rule], label: int | None, may_ignore: bool, budget: Budget
    ) -> bool:
        """Whether it is proved that no scene obeys the rules and shows the label, if any."""
        model, chosen, present = self._model.clone(), set(rules), self._outline.present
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

    def _encode(self, rule: Rule, guard: Variable) -> None:
        outline = self._outline
        match rule:
            case language.Never() | language.Only() | language.Matrix():
                pairs = banned_pairs(rule, len(outline.labels))
                self._none([outline.related(a, rule.relation, b) for a, b in pairs], guard)
            case language.NeverAtEdge():
                self._none(self._at_edge(rule.subject.indices, rule.side), guard)
            case language.OnlyAtEdge():
                self._none(self._at_edge(self._others(rule.subject.indices), rule.side), guard)
            case language.AlwaysAtEdge():
                subject = rule.subject.indices
                self._some(self._at_edge(subject, rule.side), guard, outline.any_present(subject))
            case language.Always():
                self._always(rule.subject.indices, rule.relation, rule.target.indices, guard)
            case language.AlwaysInside():
                self._always(rule.subject.indices, _TOUCHES, rule.target.indices, guard)
                self._none(self._strangers(rule), guard)
            case language.NeverInside():
                subject = rule.subject.indices
                enclosed = outline.any_present(subject), outline.all_inner(subject)
                self._some(self._strangers(rule), guard, *enclosed)
            case language.Contains():
                self._contains(rule.subject.indices, rule.target.indices, guard)
            case language.Count():
                most = MOST_OBJECTS if rule.most is None else min(rule.most, MOST_OBJECTS)
                count, least = outline.objects(rule.subject.indices), min(rule.least, MOST_OBJECTS)
                self._model.add_linear_constraint(count, least, most).only_enforce_if(guard)
            case language.Matches():
                self._none(self._against_pattern(rule), guard)
            case language.Cover():
                measure, at_least, limit = _in_steps(rule.threshold)
                self._areas(measure).bound(rule.subject.indices, at_least, limit, guard)
            case language.Area() | language.BorderShare():
                for subject in (each.indices for each in rule.subjects):
                    when = [guard, outline.any_present(subject)]
                    when += [outline.all_inner(subject)] if rule.inner else []
                    if isinstance(rule, language.Area):
                        self._area(subject, rule.threshold, when)
                    else:
                        self._border_share(subject, rule.target.indices, rule.threshold, when)

    def _none(self, flags: list[Variable], *when: Variable) -> None:
        self._model.add_bool_and([~flag for flag in flags]).only_enforce_if(when)

    def _some(self, flags: list[Variable], *when: Variable) -> None:
        self._model.add_bool_or(flags).only_enforce_if(when)

    def _others(self, labels: Labels) -> Labels:
        return tuple(a for a in self._outline.labels if a not in labels)

    def _at_edge(self, labels: Labels, side: str | None) -> list[Variable]:
        return [self._outline.at_edge[s][a] for s in ([side] if side else SIDES) for a in labels]

    def _against_pattern(self, rule: language.Matches) -> list[Variable]:
        """What no line that matches can show: some labels at its ends, and some side by side."""
        automaton, outline = automaton_of(self._kb, rule), self._outline
        is_column = rule.line == "column"
        start, end = ("top", "bottom") if is_column else ("left", "right")
        before = Relation("directly", "above" if is_column else "left of")
        pairs = product(outline.labels, repeat=2)
        return [
            # A run may be of any length, so a label that cannot follow itself cannot occur.
            *(outline.present[a] for a in outline.labels if not automaton.can_follow[a, a]),
            *(outline.at_edge[start][a] for a in outline.labels if not automaton.can_begin[a]),
            *(outline.at_edge[end][a] for a in outline.labels if not automaton.can_end[a]),
            *(outline.related(a, before, b) for a, b in pairs if not automaton.can_follow[a, b]),
        ]

    def _strangers(self, rule: language.AlwaysInside | language.NeverInside) -> list[Variable]:
        subject = rule.subject.indices
        pairs = product(subject, self._others(subject + rule.target.indices))
        return [self._outline.related(a, _TOUCHES, b) for a, b in pairs]

    def _always(self, subject: Labels, relation: Relation, target: Labels, guard: Variable) -> None:
        # A region that touches an object and has one of its labels is part of it.
        outside = [b for b in target if relation.is_distant or b not in subject]
        flags = [self._outline.related(a, relation, b) for a, b in product(subject, outside)]
        self._some(flags, guard, self._outline.any_present(subject))

    def _contains(self, subject: Labels, target: Labels, guard: Variable) -> None:
        outline, when = self._outline, (guard, self._outline.any_present(subject))
        pairs = [(a, b) for a, b in product(subject, target) if a not in target]
        for way in _WAYS:
            self._some([outline.related(a, way, b) for a, b in pairs], *when)
        # An inner object has one container, which reaches above it and below it.
        self._model.add(outline.objects(target) >= outline.objects(subject)).only_enforce_if(when)
        shorter = outline.least_height(target) < outline.least_height(subject)
        self._model.add(shorter).only_enforce_if(when)

    def _new_areas(self, measure: str) -> Amounts:
        outline = self._outline
        present = {a: outline.present[a] for a in outline.labels}
        areas = Amounts(outline, present, is_whole=measure == "px")
        if measure == "%":
            for at_least in (True, False):
                areas.bound(outline.labels, at_least, _WHOLE)
        return areas

    def _area(self, subject: Labels, threshold: Threshold, when: list[Variable]) -> None:
        measure, at_least, limit = _in_steps(threshold)
        outline, model, areas = self._outline, self._model, self._areas(measure)
        count, largest = outline.objects(subject), self._largest_object(measure, subject)
        if at_least:
            areas.bound(subject, True, limit, *when)
            model.add(largest >= min(math.ceil(limit), MOST_AMOUNT)).only_enforce_if(when)
            each = min(math.floor(limit), MOST_AMOUNT // MOST_OBJECTS)
            areas.at_least(subject, each * count, *when)
        elif (most := math.ceil(limit)) < MOST_AMOUNT:
            model.add(largest <= most).only_enforce_if(when)
            areas.at_most(subject, most * count, fits := outline.flag())
            self._some([fits, outline.saturated(count)], *when)

    def _largest_object(self, measure: str, labels: Labels) -> Variable:
        """The area of the largest object, rounded up. More labels make no object smaller."""
        if (measure, labels) not in self._largest:
            largest = self._outline.number(MOST_AMOUNT)
            self._model.add(largest >= self._outline.any_present(labels))
            for (other_measure, others), other in self._largest.items():
                if other_measure == measure and set(others) <= set(labels):
                    self._model.add(other <= largest)
                elif other_measure == measure and set(labels) <= set(others):
                    self._model.add(largest <= other)
            self._largest[measure, labels] = largest
        return self._largest[measure, labels]

    def _new_borders(self, subject: Labels) -> Amounts:
        """The shares of one object's border: an object that has a border, if any has."""
        outline, others = self._outline, self._others(subject)
        meets = {b: outline.either(outline.beside(a, b) for a in subject) for b in others}
        shares = Amounts(outline, {b: outline.flag(meets[b]) for b in others}, is_whole=False)
        shares.bound(others, False, _WHOLE)
        shares.bound(others, True, _WHOLE, outline.either(meets.values()))
        return shares

    def _border_share(
        self, subject: Labels, target: Labels, threshold: Threshold, when: list[Variable]
    ) -> None:
        _, at_least, limit = _in_steps(threshold)
        outside = tuple(b for b in target if b not in subject)
        self._borders(subject).bound(outside, at_least, limit, *when)
        if limit == (_WHOLE if at_least else 0):
            barred = self._others(subject + target) if at_least else outside
            self._none([self._outline.beside(a, b) for a, b in product(subject, barred)], *when)


def _in_steps(threshold: Threshold) -> tuple[str, bool, Fraction]:
    amount, measure = threshold.quantity.in_base_unit
    limit = amount * _STEPS[measure]
    if measure == "px":
        limit = Fraction(math.ceil(limit) if threshold.at_least else math.floor(limit))
    return measure, threshold.at_least, limit
