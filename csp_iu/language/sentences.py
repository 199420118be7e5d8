"""Turns parsed sentences into rules."""

import math
from dataclasses import replace
from typing import Any

from lark import Token, Tree

from csp_iu.geometry import UNITS
from csp_iu.language import rules
from csp_iu.language.expressions import parse_condition
from csp_iu.language.rules import LabelSet, Quantity, Relation, Rule, Threshold
from csp_iu.language.sentence_grammar import read_sentence
from csp_iu.language.source import Source
from csp_iu.language.vocabulary import Vocabulary, union

_SOFT_WORDS = ("often", "seldom", "rarely")
_RULES_WITH_FREQUENCY: dict[str, type[Rule]] = {
    "never": rules.Never,
    "always": rules.Always,
    "never_at_edge": rules.NeverAtEdge,
    "always_at_edge": rules.AlwaysAtEdge,
    "never_inside": rules.NeverInside,
    "always_inside": rules.AlwaysInside,
    "contains": rules.Contains,
}


def parse_rule(
    source: Source, vocabulary: Vocabulary, weight: float | None = None, name: str | None = None
) -> Rule:
    """The rule that the sentence in `source` states."""
    rule: Rule = _Meaning(source, vocabulary).of(read_sentence(source, vocabulary, "sentence"))
    return replace(rule, weight=weight or rule.weight, name=name)


def parse_relation(source: Source, vocabulary: Vocabulary) -> Relation:
    """The relation that `source` gives as `RELATION` or `RELATION and CONDITION`."""
    tree = read_sentence(source, vocabulary, "definition")
    relation: Relation = _Meaning(source, vocabulary).of(tree)
    return relation


def parse_part_relation(source: Source, parts: Vocabulary) -> rules.PartRelation:
    """`PART RELATION PART`, where `parts` has a model's parts for its labels."""
    tree = read_sentence(source, parts, "between_parts")
    relation: rules.PartRelation = _Meaning(source, parts).of(tree)
    return relation


def _units(power: int) -> str:
    *others, last = (name for name, unit in UNITS.items() if unit.power == power)
    return f"{', '.join(others)} or {last}"


class _Meaning:
    """One method for each alternative in the grammar, called with the meanings of its parts."""

    def __init__(self, source: Source, vocabulary: Vocabulary) -> None:
        self._source = source
        self._vocabulary = vocabulary

    def of(self, node: Tree[Token] | Token | None) -> Any:
        if not isinstance(node, Tree):
            return node and str(node)
        parts = [self.of(child) for child in node.children]
        if node.data in _RULES_WITH_FREQUENCY:
            subject, frequency, *rest = parts
            weight = 1.0 if frequency in _SOFT_WORDS else None
            kind: Any = _RULES_WITH_FREQUENCY[node.data]
            return kind(subject, *rest, source=self._source, weight=weight)
        return getattr(self, node.data)(*parts)

    def only(self, subject: LabelSet, relation: Relation, target: LabelSet) -> Rule:
        return rules.Only(subject, relation, target, source=self._source)

    def only_if(self, subject: LabelSet, relation: Relation, target: LabelSet, text: str) -> Rule:
        condition = parse_condition(text, self._source, pair=True)
        return rules.OnlyIf(subject, relation, target, condition, source=self._source)

    def only_at_edge(self, subject: LabelSet, side: rules.Side | None) -> Rule:
        return rules.OnlyAtEdge(subject, side, source=self._source)

    def becomes(self, subject: LabelSet, target: LabelSet, name: str) -> Rule:
        outcome, *others = self.labels(name).indices
        if others:
            raise self._source.error(f"'becomes' needs one label, and '{name}' is a group")
        if outcome in subject.indices:
            raise self._source.error(f"an object that becomes '{name}' would still break the rule")
        return rules.NeverInside(subject, target, outcome, source=self._source)

    def count(self, bound: str, digits: str, subject: LabelSet) -> Rule:
        if not digits.isdigit() or len(digits) > 9:
            raise self._source.error("a count is a whole number below one billion")
        least = 0 if bound == "at most" else int(digits)
        most = None if bound == "at least" else int(digits)
        return rules.Count(subject, least, most, source=self._source)

    def area(
        self, inner: str | None, subjects: tuple[LabelSet, ...], at_least: bool, size: Quantity
    ) -> Rule:
        threshold = Threshold(at_least, self._as_area(size))
        return rules.Area(subjects, bool(inner), threshold, source=self._source)

    def border(
        self,
        inner: str | None,
        subjects: tuple[LabelSet, ...],
        target: LabelSet,
        at_least: bool,
        share: Quantity,
    ) -> Rule:
        if share.unit != "%":
            raise self._source.error("a share of a border is written with %, as in 40%")
        threshold = Threshold(at_least, share)
        return rules.BorderShare(subjects, bool(inner), target, threshold, source=self._source)

    def cover(self, subject: LabelSet, at_least: bool, size: Quantity) -> Rule:
        return rules.Cover(subject, Threshold(at_least, self._as_area(size)), source=self._source)

    def matches(self, line: rules.Line, pattern: str) -> Rule:
        return rules.Matches(line, pattern, source=self._source)

    def between_parts(self, one: str, relation: Relation, other: str) -> Rule:
        (first,), (second,) = self.labels(one).indices, self.labels(other).indices
        if first == second:
            raise self._source.error("no part stands in a relation to itself")
        return rules.PartRelation(first, relation, second, source=self._source)

    def _as_area(self, size: Quantity) -> Quantity:
        if size.in_base_unit[1] == "m":
            raise self._source.error(f"{size.unit} is a length; an area is in px, %, {_units(2)}")
        if size.unit == "px" and 0 < size.value < 1:
            percent = f"{100 * size.value:g}%"
            raise self._source.error(f"this is less than a pixel; for a share, write {percent}")
        return size

    def definition(self, base: Relation, text: str | None) -> Relation:
        if text is None:
            return base
        condition = parse_condition(text, self._source, pair=True)
        if base.condition is not None:
            both = f"({base.condition.text}) and ({text})"
            condition = parse_condition(both, self._source, pair=True)
        return replace(base, condition=condition)

    def labels(self, *names: str) -> LabelSet:
        sets = [found for name in names if (found := self._vocabulary.sets.get(name))]
        return LabelSet(union(sets), " or ".join(labels.text for labels in sets))

    def one_subject(self, labels: LabelSet) -> tuple[LabelSet, ...]:
        return (labels,)

    def each_label(self, excepted: LabelSet | None) -> tuple[LabelSet, ...]:
        spared = set(excepted.indices if excepted else ())
        return tuple(label for label in self._vocabulary.labels if label.indices[0] not in spared)

    def edge(self, side: str | None) -> str | None:
        return side

    def touches(self) -> Relation:
        return Relation("touches")

    def directed(self, kind: Any, direction: rules.Direction) -> Relation:
        return Relation(kind, direction)

    def within(self, distance: Quantity) -> Relation:
        if distance.in_base_unit[1] not in ("px", "m"):
            raise self._source.error(f"a distance is in px, {_units(1)}, not {distance.unit}")
        return Relation("within", distance=distance)

    def named(self, name: str) -> Relation | None:
        return self._vocabulary.relations.get(name)

    def bare(self, direction: str) -> Relation:
        if relation := self.named(direction):
            return relation
        raise self._source.error(
            f"'{direction}' alone is ambiguous; write 'directly {direction}' (pixel against "
            f"pixel), 'mostly {direction}' (along most of a shared border) or 'anywhere "
            f"{direction}' (touching or not)"
        )

    def quantity(self, digits: str, unit: Any) -> Quantity:
        value = float(digits)
        if not math.isfinite(value) or (unit == "%" and value > 100):
            raise self._source.error(f"{digits}{unit or ''} is too large")
        return Quantity(value, unit or "px")

    def direction(self, *words: str) -> str:
        return " ".join(words)

    bound = direction

    def comparator(self, *words: str) -> bool:
        return words[-1] in (">=", "least")
