"""What ties the objects that filters select to each other, and to the abstraction of the scene."""

from collections.abc import Sequence
from functools import cache
from itertools import islice, permutations, product
from typing import Any, NamedTuple

from csp_iu import limits
from csp_iu.language import (
    TOUCHES,
    BorderShare,
    Bound,
    EdgeContact,
    LabelSet,
    Related,
    Relation,
    Source,
    filters_of,
)
from csp_iu.language.amounts import bounds_of
from csp_iu.language.measures import Exposure, Passes
from csp_iu.language.terms import AT_LEAST_ONE
from csp_iu.verification.looks.feature_space import EXTENTS
from csp_iu.verification.proofs.abstraction import MOST_OBJECTS, Abstraction, Labels, Variable
from csp_iu.verification.proofs.object_tests import ObjectTests
from csp_iu.verification.proofs.specimens import Specimens

_MOST_COUNTS_COMPARED = 60  # pairs, each of which needs specimens of its own


class Centres(NamedTuple):
    """The ranks of the nearest and the furthest centre of some objects, seen from one side."""

    nearest: Any
    furthest: Any


class Selections:
    """Call `close` once all the rules have been stated."""

    def __init__(self, scene: Abstraction, theory: ObjectTests) -> None:
        self._scene, self._model, self._theory = scene, scene.model, theory
        self.specimens = Specimens(scene, theory)
        self._counts: dict[LabelSet, Variable] = {}
        self._centres = cache(self._new_centres)

    def exists(self, objects: LabelSet, *tests: Bound) -> Variable:
        """Whether any of the objects passes these further tests."""
        if not (tests := (*filters_of(objects), *tests)):
            return self._scene.any_present(objects.indices)
        return self.specimens.exists(objects.indices, tests)

    def count(self, objects: LabelSet) -> Variable:
        every = self._scene.objects(objects.indices)
        if not filters_of(objects):
            return every
        if objects not in self._counts:
            self._counts[objects] = count = self._scene.number(MOST_OBJECTS)
            self._model.add(count <= every)
            self._model.add(count >= 1).only_enforce_if(self.exists(objects))
            self._model.add(count == 0).only_enforce_if(~self.exists(objects))
        return self._counts[objects]

    def centres(self, objects: LabelSet, side: str) -> Centres:
        axis, end = self._scene.grid.end(side)
        first, last = self._centres(objects, axis)
        return Centres(-last, -first) if end else Centres(first, last)

    def supports(self, subject: Labels, relation: Relation, target: Labels) -> list[Variable]:
        """The ways in which an object of the subject can stand in a relation to the target."""
        # In a mask, a region that touches an object and has one of its labels is part of it.
        merges = self._scene.is_flat and not relation.is_distant
        outside = [b for b in target if not (merges and b in subject)]
        return [self._scene.related(a, relation, b) for a, b in product(subject, outside)]

    def close(self) -> None:
        related = [(a, atom) for a, atom in self.specimens.atoms() if _is_relation(atom)]
        for labels, atom in related:
            self._tie_relation(labels, atom)
        for one, other in product(related, repeat=2):
            self._tie_converse(*one, *other)
        self._compare_counts()
        self._tie_spans()
        # This comes last, since the ties above bring in the filters of targets.
        for labels, atom in self.specimens.atoms():
            self._tie_surroundings(labels, atom)

    def _needs(self, labels: Labels, tests: Sequence[Bound], flags: Sequence[Variable]) -> None:
        """If an object passes the tests, one of the flags is true."""
        self.specimens.forbid(labels, tests, ~self._scene.either(flags))

    def _causes(self, flags: Sequence[Variable], labels: Labels, test: Bound) -> None:
        """If one of the flags is true, an object passes the test."""
        exists = self.specimens.exists(labels, [test])
        self._model.add_implication(self._scene.either(flags), exists)

    def _tie_relation(self, labels: Labels, atom: Bound) -> None:
        scene, related = self._scene, atom.measure
        assert isinstance(related, Related)
        relation, target = related.relation, related.target
        if (others := related.most - bool(related.edge)) > 0:
            enough = scene.holds(self.count(target) >= min(others, MOST_OBJECTS))
            self._needs(labels, [atom], [enough])
        outside = tuple(b for b in target.indices if b not in labels)
        if relation.kind == "centred":
            if outside == target.indices:
                anywhere = Relation("anywhere", relation.direction)
                self._needs(labels, [atom], self.supports(labels, anywhere, outside))
            return
        supports = self.supports(labels, relation, target.indices)
        side = None if related.edge == "any" else related.edge
        edges = scene.on_edge(labels, side) if related.edge else []
        if others > 0 or not relation.is_distant:
            self._needs(labels, [atom], supports + (edges if others <= 0 else []))
        if related.most == 1:
            causes = [] if filters_of(target) else self.supports(labels, relation, outside)
            self._causes(causes + (edges if relation == TOUCHES else []), labels, atom)

    def _tie_converse(self, labels: Labels, atom: Bound, others: Labels, reply: Bound) -> None:
        """What an object is related to is related to it in turn."""
        there, back = atom.measure, reply.measure
        assert isinstance(there, Related)
        assert isinstance(back, Related)
        is_mutual = (there.target.indices, back.target.indices) == (others, labels)
        if not is_mutual or there.edge or back.most > 1 or not set(labels).isdisjoint(others):
            return
        converse = there.relation.converse
        if converse and self._theory.entails(converse, back.relation):
            partner = self.exists(there.target, reply)
            self._needs(labels, [atom, *filters_of(back.target)], [partner])

    def _tie_surroundings(self, labels: Labels, atom: Bound) -> None:
        scene, threshold = self._scene, atom.threshold
        is_some = threshold.quantity.value == 1
        match atom.measure:
            case EdgeContact(side=side) if is_some:
                self._needs(labels, [atom], scene.on_edge(labels, side))
                self._causes(scene.on_edge(labels, side), labels, atom)
            case Exposure() if is_some and scene.is_flat:
                self._needs(labels, [atom], [~scene.all_inner(labels)])
                self._causes(scene.on_edge(labels, None), labels, atom)
            case Passes(filters=filters) if is_some:
                self.specimens.forbid(labels, [*filters, atom.negation])
                for test in filters:
                    self.specimens.forbid(labels, [atom, test.negation])
            case BorderShare(target=target) if threshold.quantity.value or threshold.is_strict:
                self._needs(labels, [atom], self.supports(labels, TOUCHES, target.indices))

    def _tie_spans(self) -> None:
        """An object that reaches both ends of an axis is as long as the scene."""
        atoms = set(self.specimens.atoms())
        subjects = dict.fromkeys(labels for labels, _ in self.specimens.atoms())
        for labels, (size, ends) in product(subjects, EXTENTS.items()):
            reaching = [Bound(EdgeContact(side=side), AT_LEAST_ONE) for side in ends]
            if all((labels, test) in atoms for test in reaching):
                [is_short] = bounds_of(f"{size} < 2 px", Source(size))
                is_long = self._scene.is_long[self._scene.grid.end(ends[0]).axis]
                self.specimens.forbid(labels, [*reaching, is_short], is_long)

    def _compare_counts(self) -> None:
        """Two pigeonhole principles: a larger set has a member outside, and large sets meet."""
        scene = self._scene
        counted = dict.fromkeys([*self._counts, *(LabelSet(each.indices) for each in self._counts)])
        pairs = ((a, b) for a, b in permutations(counted, 2) if a.indices == b.indices)
        for one, other in islice(pairs, _MOST_COUNTS_COMPARED):
            if not (filters := filters_of(other)):
                continue
            every, both = scene.objects(one.indices), self.count(one) + self.count(other)
            outside = [self.exists(one, each.negation) for each in filters]
            self._model.add_bool_or([scene.holds(self.count(one) <= self.count(other)), *outside])
            fit = scene.holds(both <= every)
            self._model.add_bool_or([fit, scene.saturated(every), self.exists(one, *filters)])

    def _new_centres(self, objects: LabelSet, axis: int) -> Centres:
        model = self._model
        first, last = (self._scene.number(limits.RULES.most) for _ in range(2))
        model.add(first <= last)
        model.add(self.count(objects) >= 2).only_enforce_if(several := self._scene.flag())
        model.add(first == last).only_enforce_if(~several)
        if filters_of(objects):
            every = self._centres(LabelSet(objects.indices), axis)
            model.add(every.nearest <= first)
            model.add(last <= every.furthest)
        return Centres(first, last)


def _is_relation(atom: Bound) -> bool:
    return isinstance(atom.measure, Related) and atom.measure.most > 0
