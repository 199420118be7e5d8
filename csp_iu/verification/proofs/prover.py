"""Proofs that no scene, of any size, obeys some rules.

Each rule becomes constraints on an `Abstraction` that follow from it in any number of dimensions.
A rule, or part of one, that implies nothing there is left out, which can only make a proof fail.
"""

from collections.abc import Sequence
from itertools import pairwise, product
from typing import Any, assert_never

from ortools.sat.python import cp_model

from csp_iu.budget import Budget
from csp_iu.geometry import opposite, towards
from csp_iu.judge.line_rules import automaton_of
from csp_iu.language import (
    TOUCHES,
    Area,
    BorderShare,
    Bound,
    Conjunction,
    Containment,
    EdgeBan,
    Implication,
    KnowledgeBase,
    LabelSet,
    ObjectBound,
    PairBan,
    Pattern,
    Related,
    Relation,
    Rule,
    Shape,
    Succession,
    Tally,
    Threshold,
    Total,
    filters_of,
)
from csp_iu.language.terms import AT_LEAST_ONE
from csp_iu.verification.degeneracy import NO_ROOM, Room
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.proofs.abstraction import MOST_OBJECTS, Abstraction, Labels, Variable
from csp_iu.verification.proofs.areas import Areas
from csp_iu.verification.proofs.object_tests import AMONG_PEERS, ObjectTests, as_atom, offender
from csp_iu.verification.proofs.selections import Selections
from csp_iu.verification.proofs.topology import clashes, is_flat

_SECONDS_FOR_A_PROOF = 5.0


class Prover:
    """Answers for any subset of a knowledge base's hard rules, on scenes of `ndim` axes.

    With `only_masks`, it takes scenes to be flat whatever the knowledge base says.
    """

    def __init__(self, kb: KnowledgeBase, ndim: int = 2, *, only_masks: bool = False) -> None:
        self._kb, self._is_flat = kb, only_masks or is_flat(kb)
        self._scene = Abstraction(
            len(kb.labels), kb.connectivity, ndim, self._is_flat, kb.widest_outline
        )
        self._model = self._scene.model
        self._objects = Selections(self._scene, ObjectTests(FeatureSpace(kb, ndim)))
        self._specimens = self._objects.specimens
        self._areas = Areas(self._scene, self._objects)
        self._guards = {rule: self._scene.flag() for rule in kb.rules if rule.is_hard}
        parts = {part: guard for rule, guard in self._guards.items() for part in rule.parts}
        for rule, guard in self._guards.items():
            self._encode(rule.shape, guard)
        for rules, shown, needs_contact in (
            clashes(list(parts), kb.connectivity, ndim) if self._is_flat else ()
        ):
            facts = [parts[rule] for rule in rules]
            facts += [self._scene.any_present(labels.indices) for labels in shown]
            facts += self._scene.no_outlines if needs_contact else []
            self._model.add_bool_or([~fact for fact in facts])
        self._objects.close()

    def refutes(
        self,
        rules: Sequence[Rule],
        label: int | None,
        may_ignore: bool,
        budget: Budget,
        room: Room = NO_ROOM,
    ) -> bool | None:
        """Whether it is proved that no scene with this room obeys the rules and shows the label.

        None says that the time ran out.
        """
        chosen, present = set(rules), self._scene.present
        facts = [guard if rule in chosen else ~guard for rule, guard in self._guards.items()]
        facts += [] if label is None else [present[label]]
        facts += [] if may_ignore else [~present[-1]]
        facts += self._demands(room)
        budget = Budget(min(budget.remaining, _SECONDS_FOR_A_PROOF))
        while True:
            status, solver = self._solve(facts, budget)
            if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
                return True if status == cp_model.INFEASIBLE else None
            if not self._specimens.refine(solver.boolean_value, budget):
                return None if budget.spent else False

    def _demands(self, room: Room) -> list[Variable]:
        scene = self._scene
        facts = [scene.present[label] for label in room.shown]
        facts += [scene.is_long[scene.grid.end(side).axis] for side in room.long_from]
        if room.labels > 1:
            facts.append(scene.holds(sum(scene.present[:-1]) >= room.labels))
        if room.pixels > 1:
            facts.append(self._areas.has_pixels(room.pixels))
        return facts

    def _solve(self, facts: list[Variable], budget: Budget) -> tuple[Any, cp_model.CpSolver]:
        model = self._model.clone()
        model.add_bool_and(facts)
        solver = cp_model.CpSolver()
        solver.parameters.num_workers = 1
        # Presolve has been reported to lose solutions where coefficients are large.
        solver.parameters.cp_model_presolve = False
        solver.parameters.cp_model_probing_level = 0
        solver.parameters.symmetry_level = 0
        solver.parameters.catch_sigint_signal = False
        solver.parameters.max_time_in_seconds = budget.remaining
        status: Any = solver.solve(model)
        if status == cp_model.MODEL_INVALID:
            raise RuntimeError(f"invalid model of a scene: {model.validate()}")
        return status, solver

    def _encode(self, shape: Shape, guard: Variable) -> None:
        scene = self._scene
        match shape:
            case PairBan(relation, table, unless):
                pairs = table.banned_pairs(len(scene.labels)) if unless is None else []
                self._none([scene.related(a, relation, b) for a, b in pairs], guard)
            case EdgeBan():
                barred = shape.barred(len(scene.labels)).indices
                self._none(scene.on_edge(barred, shape.side), guard)
            case ObjectBound(measure=Succession(order=order, side=side)):
                self._order(order, side, guard)
            case ObjectBound():
                for subject in shape.subjects:
                    self._bound(subject, shape, guard)
            case Total():
                self._total(shape.subject, shape.limit, guard)
            case Containment():
                self._containment(shape, guard)
            case Pattern():
                if self._is_flat:
                    self._pattern(shape, guard)
            case Implication(premise, conclusion):
                cases = [*_negations(premise), conclusion]
                self._some(flags := [scene.flag() for _ in cases], guard)
                for case, flag in zip(cases, flags, strict=True):
                    self._encode(case, flag)
            case Conjunction(parts):
                for part in parts:
                    self._encode(part, guard)
            case _:
                assert_never(shape)

    def _total(self, subject: LabelSet, limit: Tally | Threshold, guard: Variable) -> None:
        if isinstance(limit, Threshold):
            self._areas.cover(subject, limit, guard)
            return
        most = MOST_OBJECTS if limit.most is None else min(limit.most, MOST_OBJECTS)
        count, least = self._objects.count(subject), min(limit.least, MOST_OBJECTS)
        self._model.add_linear_constraint(count, least, most).only_enforce_if(guard)
        for test in filters_of(subject) if self._is_flat else ():
            if isinstance(test.measure, Area):
                self._areas.of_each(subject, test.threshold, [self._objects.exists(subject)])

    def _bound(self, subject: LabelSet, bound: ObjectBound, guard: Variable) -> None:
        if isinstance(bound.measure, AMONG_PEERS):
            return
        self._specimens.forbid(subject.indices, offender(bound, subject), guard)
        # Some lemmas speak of all the objects of the subject at once.
        when = [guard, self._objects.exists(subject)]
        when += [self._scene.all_inner(subject.indices)] if bound.inner else []
        match bound.measure:
            case Area() if self._is_flat:
                self._areas.of_each(subject, bound.threshold, when)
            case BorderShare(target=target) if self._is_flat and not bound.is_filtered:
                self._areas.border_share(subject.indices, target.indices, bound.threshold, when)
            case Related(relation=Relation(kind="centred")) if not bound.inner:
                self._centred(subject, bound, when)

    def _centred(self, subject: LabelSet, bound: ObjectBound, when: list[Variable]) -> None:
        atom, is_demanded = as_atom(Bound(bound.measure, bound.threshold))
        related = atom.measure
        assert isinstance(related, Related)
        side = self._scene.grid.side(str(related.relation.direction))
        own, others = (self._objects.centres(each, side) for each in (subject, related.target))
        if is_demanded and related.most >= 1:
            self._model.add(own.furthest < others.furthest).only_enforce_if(when)
        elif related.most == 1 and related.relation.condition is None:
            both = [*when, self._objects.exists(related.target)]
            self._model.add(own.nearest >= others.furthest).only_enforce_if(both)

    def _order(self, order: Sequence[LabelSet], side: str, guard: Variable) -> None:
        objects, anywhere = self._objects, Relation("anywhere", towards(side))
        later = self._scene.either([])  # whether any label after the one at hand is present
        for one, following in reversed(list(pairwise(order))):
            later = self._scene.either([later, objects.exists(following)])
            when = guard, objects.exists(one), later
            self._some([objects.exists(LabelSet(following.indices))], *when)
            when = guard, objects.exists(one), objects.exists(following)
            self._some(objects.supports(one.indices, anywhere, following.indices), *when)
            first, second = (objects.centres(each, side).furthest for each in (one, following))
            self._model.add(first < second).only_enforce_if(when)

    def _containment(self, shape: Containment, guard: Variable) -> None:
        subject, target = shape.subject.indices, shape.target.indices
        when = guard, self._objects.exists(shape.subject)
        if shape.kind != "not inside":
            self._some([self._objects.exists(shape.target)], *when)
        if shape.kind == "inside" or (shape.kind == "contains" and not self._is_flat):
            self._some(self._objects.supports(subject, TOUCHES, target), *when)
        if not self._is_flat:  # A shape is also inside one that covers it.
            return
        match shape.kind:
            case "inside" if filters_of(shape.subject):
                strangers = LabelSet(self._scene.others(subject + target))
                touches = Bound(Related(relation=TOUCHES, target=strangers), AT_LEAST_ONE)
                self._specimens.forbid(subject, [*filters_of(shape.subject), touches], guard)
            case "inside":
                self._none(self._strangers(subject, target), guard)
            case "not inside" if not filters_of(shape.target):
                self._some(self._strangers(subject, target), *when, self._scene.all_inner(subject))
            case "contains":
                self._contains(shape, *when)

    def _none(self, flags: list[Variable], *when: Variable) -> None:
        self._model.add_bool_and([~flag for flag in flags]).only_enforce_if(when)

    def _some(self, flags: list[Variable], *when: Variable) -> None:
        self._model.add_bool_or(flags).only_enforce_if(when)

    def _pattern(self, pattern: Pattern, guard: Variable) -> None:
        """No line that matches can show some labels at its ends, or some side by side."""
        automaton, scene = automaton_of(self._kb, pattern), self._scene
        start, end = pattern.start, opposite(pattern.start)
        before = Relation("directly", towards(start))
        pairs = product(scene.labels, repeat=2)
        barred = [
            # A run may be of any length, so a label that cannot follow itself cannot occur.
            *(scene.present[a] for a in scene.labels if not automaton.can_follow[a, a]),
            *(scene.at_edge[start][a] for a in scene.labels if not automaton.can_begin[a]),
            *(scene.at_edge[end][a] for a in scene.labels if not automaton.can_end[a]),
        ]
        self._none(barred, guard)
        # Over a slanting outline, one label may be before another in no line.
        steps = [scene.related(a, before, b) for a, b in pairs if not automaton.can_follow[a, b]]
        self._none(steps, guard, *scene.no_outlines)

    def _strangers(self, subject: Labels, target: Labels) -> list[Variable]:
        pairs = product(subject, self._scene.others(subject + target))
        return [self._scene.related(a, TOUCHES, b) for a, b in pairs]

    def _contains(self, shape: Containment, *when: Variable) -> None:
        scene, subject, target = self._scene, shape.subject.indices, shape.target.indices
        pairs = [(a, b) for a, b in product(subject, target) if a not in target]
        self._some([scene.related(a, TOUCHES, b) for a, b in pairs], *when)
        # Over an outline, the content may have its own labels on some sides, and no neighbour.
        all_round = (*when, *scene.no_outlines)
        for way in (Relation("directly", towards(side)) for side in scene.sides):
            self._some([scene.related(a, way, b) for a, b in pairs], *all_round)
        # An inner object has one container, which reaches above it and below it.
        containers, contents = map(self._objects.count, (shape.subject, shape.target))
        self._model.add(contents >= containers).only_enforce_if(when)
        if not filters_of(shape.subject):
            shorter = scene.least_height(target) < scene.least_height(subject)
            self._model.add(shorter).only_enforce_if(all_round)


def _negations(total: Total) -> list[Total]:
    """Limits of which one holds just when this one fails."""
    if isinstance(total.limit, Threshold):
        return [Total(total.subject, total.limit.negation)]
    least, most = total.limit
    fewer = [Tally(0, least - 1)] if least else []
    more = [] if most is None else [Tally(most + 1, None)]
    return [Total(total.subject, tally) for tally in fewer + more]
