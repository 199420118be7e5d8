"""Lowers each parsed sentence to one of the shapes of rules."""

import math
from dataclasses import replace
from typing import Any, assert_never

from lark import Token, Tree

from csp_iu.geometry import UNITS
from csp_iu.language.expressions import parse_condition
from csp_iu.language.measures import MEASURES, BorderShare, EdgeContact, Measure, Related
from csp_iu.language.rules import (
    Containment,
    EdgeBan,
    Exclusion,
    ObjectBound,
    PairBan,
    PartRelation,
    Pattern,
    Rule,
    Shape,
    Tally,
    Total,
)
from csp_iu.language.sentence_grammar import is_frequency, read_sentence
from csp_iu.language.source import Source
from csp_iu.language.terms import (
    TOUCHES,
    LabelSet,
    Quantity,
    Relation,
    Threshold,
    Vocabulary,
    union,
)

_SOFT_WORDS = ("often", "seldom", "rarely")


def parse_rule(
    source: Source, vocabulary: Vocabulary, weight: float | None = None, name: str | None = None
) -> Rule:
    """The rule that the sentence in `source` states."""
    tree = read_sentence(source, vocabulary, "sentence")
    shape: Shape = _Meaning(source, vocabulary).of(tree)
    is_soft = any(is_frequency(word) and word in _SOFT_WORDS for word in tree.children)
    return Rule(source, shape, weight or (1.0 if is_soft else None), name)


def parse_relation(source: Source, vocabulary: Vocabulary) -> Relation:
    """The relation that `source` gives as `RELATION` or `RELATION and CONDITION`."""
    tree = read_sentence(source, vocabulary, "definition")
    relation: Relation = _Meaning(source, vocabulary).of(tree)
    return relation


def parse_part_relation(source: Source, parts: Vocabulary) -> PartRelation:
    """`PART RELATION PART`, where `parts` has a model's parts for its labels."""
    tree = read_sentence(source, parts, "between_parts")
    relation: PartRelation = _Meaning(source, parts).of(tree)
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
        parts = [self.of(child) for child in node.children if not is_frequency(child)]
        return getattr(self, node.data)(*parts)

    def never(self, subject: LabelSet, relation: Relation, target: LabelSet) -> Shape:
        return PairBan(relation, Exclusion(subject, target))

    def only(self, subject: LabelSet, relation: Relation, target: LabelSet) -> Shape:
        return PairBan(relation, Exclusion(subject, target, only=True))

    def only_if(self, subject: LabelSet, relation: Relation, target: LabelSet, text: str) -> Shape:
        condition = parse_condition(text, self._source, pair=True)
        return PairBan(relation, Exclusion(subject, target), unless=condition)

    def always(self, subject: LabelSet, relation: Relation, target: LabelSet) -> Shape:
        return ObjectBound((subject,), Related(relation=relation, target=target))

    def never_at_edge(self, subject: LabelSet, side: str | None) -> Shape:
        return EdgeBan(subject, side)

    def always_at_edge(self, subject: LabelSet, side: str | None) -> Shape:
        return ObjectBound((subject,), EdgeContact(side=side))

    def only_at_edge(self, subject: LabelSet, side: str | None) -> Shape:
        return EdgeBan(subject, side, only=True)

    def always_inside(self, subject: LabelSet, target: LabelSet) -> Shape:
        return Containment(subject, "inside", target)

    def never_inside(self, subject: LabelSet, target: LabelSet) -> Shape:
        return Containment(subject, "not inside", target)

    def becomes(self, subject: LabelSet, target: LabelSet, name: str) -> Shape:
        outcome, *others = self.labels(name).indices
        if others:
            raise self._source.error(f"'becomes' needs one label, and '{name}' is a group")
        if outcome in subject.indices:
            raise self._source.error(f"an object that becomes '{name}' would still break the rule")
        return Containment(subject, "not inside", target, becomes=outcome)

    def contains(self, subject: LabelSet, target: LabelSet) -> Shape:
        return Containment(subject, "contains", target)

    def count(self, bound: str, digits: str, subject: LabelSet) -> Shape:
        if not digits.isdigit() or len(digits) > 9:
            raise self._source.error("a count is a whole number below one billion")
        least = 0 if bound == "at most" else int(digits)
        most = None if bound == "at least" else int(digits)
        return Total(subject, Tally(least, most))

    def has(
        self,
        inner: str | None,
        subjects: tuple[LabelSet, ...],
        measure: Measure,
        at_least: bool,
        limit: Quantity,
    ) -> Shape:
        threshold = Threshold(at_least, self._as_value_of(measure, limit))
        return ObjectBound(subjects, measure, threshold, bool(inner))

    def cover(self, subject: LabelSet, at_least: bool, size: Quantity) -> Shape:
        return Total(subject, Threshold(at_least, self._as_area(size)))

    def matches(self, line: str, pattern: str) -> Shape:
        return Pattern(line, pattern, self._source)

    def between_parts(self, one: str, relation: Relation, other: str) -> PartRelation:
        (first,), (second,) = self.labels(one).indices, self.labels(other).indices
        if first == second:
            raise self._source.error("no part stands in a relation to itself")
        return PartRelation(first, relation, second, self._source)

    def named_measure(self, name: str) -> Measure:
        return MEASURES[name]

    def border_share(self, target: LabelSet) -> Measure:
        return BorderShare(target=target)

    def _as_value_of(self, measure: Measure, limit: Quantity) -> Quantity:
        match measure.values:
            case "area":
                return self._as_area(limit)
            case "share":
                if limit.unit != "%":
                    noun = (
                        "a share of a border" if isinstance(measure, BorderShare) else measure.name
                    )
                    raise self._source.error(f"{noun} is written with %, as in 40%")
            case "number":
                if limit.unit:
                    raise self._source.error(f"{measure.name} is a plain number, with no unit")
            case _:
                assert_never(measure.values)
        return limit

    def _as_area(self, size: Quantity) -> Quantity:
        size = replace(size, unit=size.unit or "px")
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
        return TOUCHES

    def directed(self, kind: Any, direction: str) -> Relation:
        return Relation(kind, direction)

    def within(self, distance: Quantity) -> Relation:
        distance = replace(distance, unit=distance.unit or "px")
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
        return Quantity(value, unit or "")

    def direction(self, *words: str) -> str:
        return " ".join(words)

    bound = direction

    def comparator(self, *words: str) -> bool:
        return words[-1] in (">=", "least")
