"""A knowledge base in which some labels are several, so that labels can tell instances apart.

Touching regions of one label are one object to the solver. So each instance takes a *variant* of
its label that no instance near it has, as countries take colours on a map. A rule on objects then
holds for each variant, and any other rule for all of them together.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.language import (
    Bound,
    Containment,
    Exclusion,
    KnowledgeBase,
    LabelSet,
    Matrix,
    Measure,
    ObjectBound,
    Pattern,
    Related,
    Rule,
    Shape,
    Tally,
    Total,
)
from csp_iu.language.knowledge import Price


class Variant(NamedTuple):
    """A label, as some of its objects have it.

    They are `exempt` from rules that would misjudge them, and must go if a rule has `banned` them.
    """

    label: int
    colour: int = 0
    exempt: frozenset[Rule] = frozenset()
    banned: Rule | None = None


def judges_each_object(rule: Rule) -> bool:
    """Whether it takes its subject's objects one by one, rather than against each other."""
    match shape := rule.shape:
        case ObjectBound():
            return shape.measure.reads != "scene" or isinstance(shape.measure, Related)
    return isinstance(shape, Containment)


def counts_instances(rule: Rule, kb: KnowledgeBase) -> bool:
    return rule.tally is not None and kb.instance_label in rule.labels


class Variants:
    """The variants in use. The plain variant of each label keeps that label's position."""

    def __init__(self, kb: KnowledgeBase, used: Iterable[Variant]) -> None:
        self._kb = kb
        self.listed = list(dict.fromkeys([*map(Variant, range(len(kb.labels))), *used]))
        self.labels = np.array([each.label for each in self.listed])

    def positions(self, variants: Iterable[Variant]) -> Ints:
        position = {variant: at for at, variant in enumerate(self.listed)}
        return np.array([position[each] for each in variants], np.int16)

    def knowledge(self, rules: Iterable[Rule], joining_price: float) -> KnowledgeBase:
        """With these rules on variants, and this price for a pixel that changes instance."""
        kb, count = self._kb, len(self._kb.labels)
        names = [*kb.label_names, *(f"variant {at}" for at in range(count, len(self.listed)))]
        labels = (
            replace(kb.labels[label], name=name, instances=None)
            for label, name in zip(self.labels.tolist(), names, strict=True)
        )
        return replace(
            kb,
            labels=tuple(labels),
            stands_for=tuple(self.labels.tolist()),
            rules=(*rules, *self._bans()),
            groups=self._groups(),
            keep=self._widened(LabelSet(kb.keep)).indices,
            freeze=self._widened(LabelSet(kb.freeze)).indices,
            repair=replace(kb.repair, prices=tuple(self._prices(joining_price))),
        )

    def translated(self, rule: Rule) -> list[Rule]:
        """Rules on variants that come near to one demand of a rule."""
        shapes: Sequence[Shape]
        match shape := self._widened(rule.shape):
            case ObjectBound() if judges_each_object(rule):
                subjects = tuple(
                    part for each in shape.subjects for part in self._split(each, rule)
                )
                shapes = [replace(shape, subjects=subjects, becomes=None)] if subjects else []
            case ObjectBound():
                shapes = [replace(shape, becomes=None)]
            case Containment():
                parts = self._split(shape.subject, rule)
                shapes = [replace(shape, subject=part, becomes=None) for part in parts]
            case Total() if counts_instances(rule, self._kb):
                shapes = []  # A least number has `quotas`, and a surplus is banned once known.
            case _:
                shapes = [shape]
        return [replace(rule, shape=each) for each in shapes]

    def quotas(self, rule: Rule, kept: Iterable[Variant]) -> Iterator[Rule]:
        """A rule's least number of objects, shared out by the colours of those that it keeps."""
        assert isinstance(rule.shape, Total)
        subject = self._widened(rule.shape.subject)

        def kind(variant: Variant) -> int | None:
            return variant.colour if variant.label == self._kb.instance_label else None

        for own, number in Counter(map(kind, kept)).items():
            alike = tuple(at for at in subject.indices if kind(self.listed[at]) == own)
            yield replace(rule, shape=Total(replace(subject, indices=alike), Tally(number, None)))

    def _split(self, subject: LabelSet, rule: Rule) -> Iterator[LabelSet]:
        """The subject's ordinary labels together, and each variant of its instances alone."""
        judged = [at for at in subject.indices if rule not in self.listed[at].exempt]
        if ordinary := tuple(at for at in judged if at not in self._of_instances.indices):
            yield replace(subject, indices=ordinary)
        yield from (replace(subject, indices=(at,)) for at in judged if at not in ordinary)

    @cached_property
    def _of_instances(self) -> LabelSet:
        return LabelSet(tuple(np.flatnonzero(self.labels == self._kb.instance_label).tolist()))

    def _widened(self, term: Any) -> Any:
        """A shape, or any part of one, with each label's variants wherever it has the label."""
        if isinstance(term, Matrix):
            variants = self._widened(LabelSet(term.labels)).indices
            rows = [term.labels.index(self.labels[at]) for at in variants]
            entries = tuple(tuple(term.entries[a][b] for b in rows) for a in rows)
            return replace(term, labels=variants, entries=entries)
        if type(term) is tuple:
            return tuple(map(self._widened, term))
        if not isinstance(term, Shape | Exclusion | Measure | Bound | LabelSet):
            return term
        parts = {each.name: self._widened(getattr(term, each.name)) for each in fields(term)}
        if isinstance(term, LabelSet):
            parts["indices"] = tuple(np.flatnonzero(np.isin(self.labels, term.indices)).tolist())
        return replace(term, **parts)

    def _bans(self) -> Iterator[Rule]:
        for at, variant in enumerate(self.listed):
            if variant.banned is not None:
                yield replace(variant.banned, shape=Total(LabelSet((at,)), Tally(0, 0)))

    def _groups(self) -> dict[str, LabelSet]:
        """A pattern looks its labels up by name, so there each name is a group of variants."""
        groups = dict(self._kb.groups)
        if any(isinstance(rule.shape, Pattern) for rule in self._kb.rules):
            groups |= {name: LabelSet((at,)) for at, name in enumerate(self._kb.label_names)}
        return {name: self._widened(labels) for name, labels in groups.items()}

    def _prices(self, joining_price: float) -> Iterator[Price]:
        yield Price(self._of_instances, self._of_instances, joining_price)
        for before, after, price in self._kb.repair.prices:
            yield Price(self._widened(before), self._widened(after), price)
        every = LabelSet(tuple(range(len(self.listed))))
        for at, variant in enumerate(self.listed):
            if variant.banned is not None:
                yield Price(every, LabelSet((at,)), math.inf)
                if at not in self._of_instances.indices:  # Only an instance can join a neighbour.
                    yield Price(LabelSet((at,)), LabelSet((variant.label,)), math.inf)
