"""Lowers each parsed sentence to one of the shapes of rules."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from lark import Token, Tree

from csp_iu.errors import InputError, LimitError
from csp_iu.geometry import COMPASS, opposite, towards
from csp_iu.language import lowering
from csp_iu.language.amounts import as_area, as_length, as_share, bounds_of, threshold_of
from csp_iu.language.expressions import MalformedError, fold, parse_condition
from csp_iu.language.lowering import Targets
from csp_iu.language.measures import (
    INNER,
    Area,
    BorderShare,
    Bound,
    ChangedArea,
    Disparity,
    Duration,
    EdgeContact,
    Misalignment,
    ThinArea,
    filters_of,
    selected,
)
from csp_iu.language.plain_wording import Draft, drafts
from csp_iu.language.rules import (
    Containment,
    Exclusion,
    Implication,
    ObjectBound,
    PairBan,
    PartRelation,
    Pattern,
    Rule,
    Shape,
    Tally,
    Total,
)
from csp_iu.language.sentence_grammar import is_frequency
from csp_iu.language.sentence_reader import Reader
from csp_iu.language.source import Source
from csp_iu.language.suggestions import Adviser
from csp_iu.language.terms import (
    NONE,
    TOUCHES,
    TURNS_INTO,
    LabelSet,
    Quantity,
    Relation,
    Threshold,
    Vocabulary,
)

_Subjects = tuple[LabelSet, ...]

# Drawn objects are never quite in line or quite equal.
_TOLERANCE = Quantity(10, "%")
_SIZES = {"area": "area", "size": "area", "volume": "area", "width": "width", "height": "height"}
_SIZES |= {"depth": "depth"}
_SOFT_WORDS = ("often", "seldom", "rarely")


def parse_rule(
    source: Source, vocabulary: Vocabulary, weight: float | None = None, name: str | None = None
) -> Rule:
    """The rule that the sentence in `source` states, in canonical or in plain words."""
    statement = _Interpreter(source, vocabulary).statement()
    return Rule(source, statement.shape, weight or (1.0 if statement.is_soft else None), name)


def parse_relation(source: Source, vocabulary: Vocabulary) -> Relation:
    """The relation that `source` gives as `RELATION` or `RELATION and CONDITION`."""
    relation: Relation = _meaning_of(source, vocabulary, "definition")
    return relation


def parse_part_relation(source: Source, parts: Vocabulary) -> PartRelation:
    """`PART RELATION PART`, where `parts` has a model's parts for its labels."""
    relation: PartRelation = _meaning_of(source, parts, "between_parts")
    return relation


def _meaning_of(source: Source, vocabulary: Vocabulary, start: str) -> Any:
    reader = Reader(source.text, vocabulary, start)
    if (tree := reader.read()) is None:
        raise source.error(reader.problem())
    return _Meaning(source, vocabulary).of(tree)


def _check_time(shape: Shape, source: Source) -> None:
    """Rules about time speak of pixels, so they take nothing that belongs to objects."""
    if not shape.is_of_time:
        return
    if shape.is_filtered or shape.conditions:
        raise source.error("a rule about time speaks of pixels, so it takes no filter or condition")
    if shape.relations and not isinstance(shape, PairBan):
        raise source.error("write 'A never turns into B' or 'A only turns into B'")


class _Statement(NamedTuple):
    shape: Shape
    is_soft: bool


class _Interpreter:
    """Tries a sentence as it stands, and only then as plain wording."""

    def __init__(self, source: Source, vocabulary: Vocabulary) -> None:
        self._source = source
        self._vocabulary = vocabulary
        # The latest mistake in a sentence that was well formed, such as a wrong unit.
        self._mistake: str | None = None

    def statement(self) -> _Statement:
        if statement := self._understood(self._source.text):
            return statement
        adviser = Adviser(self._vocabulary, self._understood, self._paraphrased)
        raise self._source.error(adviser.advice(self._source.text, self._mistake))

    def _understood(self, text: str) -> _Statement | None:
        """What the text states, unless that is nothing or more than one thing."""
        if statement := self._canonical(text):
            return statement
        found = [each for each in map(self._paraphrased, drafts(text, self._vocabulary)) if each]
        return found[0] if found and found.count(found[0]) == len(found) else None

    def _paraphrased(self, draft: Draft) -> _Statement | None:
        shapes = []
        for sentence in draft.sentences():
            if (statement := self._canonical(sentence.spelt_out())) is None:
                return None
            shapes.append(statement.shape)
        return _Statement(lowering.all_of(shapes), draft.is_soft)

    def _canonical(self, text: str) -> _Statement | None:
        if (tree := Reader(text, self._vocabulary).read()) is None:
            return None
        try:
            shape = _Meaning(self._source, self._vocabulary).of(tree)
            _check_time(shape, self._source)
        except LimitError:
            raise
        except InputError as error:
            # A malformed paraphrase is no mistake of the author's.
            if text == self._source.text or not isinstance(error, MalformedError):
                self._mistake = error.problem.removeprefix(self._source.error("").problem)
            return None
        is_soft = any(is_frequency(word) and word in _SOFT_WORDS for word in tree.children)
        return _Statement(shape, is_soft)


class _Condition(NamedTuple):
    """What follows `has` or `with`: bounds that must all hold, and the words for them."""

    bounds: tuple[Bound, ...]
    text: str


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

    # Sentences

    def never(self, subject: LabelSet, related: tuple[Relation, Targets]) -> Shape:
        return lowering.never(subject, *related)

    def only(self, subject: LabelSet, related: tuple[Relation, Targets]) -> Shape:
        return lowering.only(subject, *related, self._vocabulary.labels)

    def only_if(self, subject: LabelSet, related: tuple[Relation, Targets], text: str) -> Shape:
        if related[1].edge:
            raise self._source.error("the edge has no features for 'only if' to compare")
        return lowering.never(subject, *related, parse_condition(text, self._source, pair=True))

    def always(self, subject: LabelSet, related: tuple[Relation, Targets]) -> Shape:
        return lowering.counted((subject,), *related, Tally(1, None))

    def never_at_edge(self, subject: LabelSet, side: str | None) -> Shape:
        return lowering.never_at_edge(subject, side)

    def always_at_edge(self, subject: LabelSet, side: str | None) -> Shape:
        return ObjectBound((subject,), EdgeContact(side=side))

    def only_at_edge(self, subject: LabelSet, side: str | None) -> Shape:
        return lowering.only_at_edge(subject, side)

    def always_inside(self, subject: LabelSet, target: LabelSet) -> Shape:
        return Containment(subject, "inside", target)

    def never_inside(self, subject: LabelSet, target: LabelSet) -> Shape:
        return Containment(subject, "not inside", target)

    def inside_becomes(self, subject: LabelSet, target: LabelSet, name: str) -> Shape:
        return Containment(subject, "not inside", target, self._outcome(subject, name))

    def becomes(self, subject: LabelSet, name: str) -> Shape:
        return lowering.becomes(subject, self._outcome(subject, name))

    def _outcome(self, subject: LabelSet, name: str) -> int:
        outcome, *others = self.labels(name).indices
        if others:
            raise self._source.error(f"'becomes' needs one label, and '{name}' is a group")
        if outcome in subject.indices:
            raise self._source.error(f"an object that becomes '{name}' would still break the rule")
        return outcome

    def contains(self, subject: LabelSet, target: LabelSet) -> Shape:
        return Containment(subject, "contains", target)

    def has(self, subjects: _Subjects, condition: _Condition) -> Shape:
        return lowering.bounded(subjects, condition.bounds)

    def counted(
        self, subjects: _Subjects, relation: Relation, bound: str, digits: str, targets: Targets
    ) -> Shape:
        tally = self._tally(bound, digits)
        return lowering.counted(subjects, *self.related(relation, targets), tally)

    def matches(self, line: str, pattern: str) -> Shape:
        return Pattern(line, pattern, self._source)

    def lasts(self, subjects: _Subjects, comparator: str, digits: str, unit: str) -> Shape:
        if fold(unit).removesuffix("s") not in ("date", "frame"):
            raise self._source.error(
                f"a stay is counted in dates, as in 'lasts {comparator} {digits} dates', since "
                "the maps of a series need not be evenly spaced"
            )
        count = Quantity(self._tally("exactly", digits).least, "")
        return ObjectBound(subjects, Duration(), threshold_of(comparator, count))

    def change_has(
        self, origin: LabelSet | None, outcome: LabelSet | None, condition: _Condition
    ) -> Shape:
        bound, *others = condition.bounds
        if others or not isinstance(bound.measure, Area) or not bound.threshold.at_least:
            raise self._source.error("a change has a least area, as in 'has area >= 1 ha'")
        every = LabelSet.joining(self._vocabulary.labels, "")
        measure = ChangedArea(origin=origin or every)
        return ObjectBound((outcome or every,), measure, bound.threshold)

    def never_changes(self, subject: LabelSet) -> Shape:
        return PairBan(TURNS_INTO, Exclusion(subject, subject, only=True))

    def nowhere_thinner(self, subjects: _Subjects, side: Quantity) -> Shape:
        return ObjectBound(subjects, ThinArea(side=as_length(side, self._source)), NONE)

    def lines_up(self, subjects: _Subjects, lines: list[str], tolerance: Quantity | None) -> Shape:
        tolerance = tolerance or _TOLERANCE
        tolerance = tolerance if tolerance.unit == "%" else as_length(tolerance, self._source)
        measures = (Misalignment(line=line, tolerance=tolerance) for line in lines)
        return lowering.bounded(subjects, [Bound(measure, NONE) for measure in measures])

    def equal(self, subjects: _Subjects, name: str, tolerance: Quantity | None) -> Shape:
        share = as_share(tolerance or _TOLERANCE, "how near to equal they are", self._source)
        if fold(name) not in _SIZES:
            raise self._source.error(
                f"objects are equal in area, width, height or depth, not '{name}'"
            )
        return ObjectBound(subjects, Disparity(feature=_SIZES[fold(name)]), Threshold(False, share))

    def in_order(self, group: LabelSet, start: str, end: str) -> Shape:
        if end != opposite(start):
            raise self._source.error(f"an order runs from {start} to {opposite(start)}")
        if len(group.indices) < 2:
            raise self._source.error(f"an order is of a group, and '{group.text}' is one label")
        members = (self._vocabulary.labels[label] for label in group.listed)
        return lowering.in_order([selected(each, filters_of(group)) for each in members], start)

    def implication(self, premise: Total, conclusion: Total) -> Shape:
        return Implication(premise, conclusion)

    def count(self, bound: str, digits: str, subject: LabelSet) -> Total:
        return Total(subject, self._tally(bound, digits))

    def _tally(self, bound: str, digits: str) -> Tally:
        if not digits.isdigit() or len(digits) > 9:
            raise self._source.error("a count is a whole number below one billion")
        least = 0 if bound == "at most" else int(digits)
        return Tally(least, None if bound == "at least" else int(digits))

    def cover(self, subject: LabelSet, comparator: str, size: Quantity) -> Total:
        return Total(subject, threshold_of(comparator, as_area(size, self._source)))

    def between_parts(self, one: str, relation: Relation, other: str) -> PartRelation:
        (first,), (second,) = self.labels(one).indices, self.labels(other).indices
        if relation == TURNS_INTO:
            raise self._source.error("a model's parts lie at one date, so none turns into another")
        if first == second:
            raise self._source.error("no part stands in a relation to itself")
        return PartRelation(first, relation, second, self._source)

    def definition(self, base: Relation, bearing: float | None, text: str | None) -> Relation:
        base = self._towards(base, bearing)
        if text is None:
            return base
        if base == TURNS_INTO:
            raise self._source.error("'turns into' speaks of pixels, so it takes no condition")
        condition = parse_condition(text, self._source, pair=True)
        if base.condition is not None:
            both = f"({base.condition.text}) and ({text})"
            condition = parse_condition(both, self._source, pair=True)
        return replace(base, condition=condition)

    # Which objects

    def labels(self, *names: str) -> LabelSet:
        sets = [found for name in names if (found := self._vocabulary.sets.get(name))]
        return LabelSet.joining(sets, " or ".join(labels.text for labels in sets))

    def objects(
        self, inner: str | None, labels: LabelSet, condition: _Condition | None
    ) -> LabelSet:
        filters, text = ((INNER,), f"inner {labels.text}") if inner else ((), labels.text)
        if condition is None:
            return selected(labels, filters, text)
        return selected(labels, (*filters, *condition.bounds), f"{text} with {condition.text}")

    def one_subject(self, labels: LabelSet) -> _Subjects:
        return (labels,)

    def each(self, subjects: _Subjects) -> _Subjects:
        return subjects

    def each_label(
        self, inner: str | None, excepted: LabelSet | None, condition: _Condition | None
    ) -> _Subjects:
        spared = set(excepted.indices if excepted else ())
        labels = (label for label in self._vocabulary.labels if label.indices[0] not in spared)
        return tuple(self.objects(inner, label, condition) for label in labels)

    def object_condition(self, text: str) -> _Condition:
        return _Condition(bounds_of(text, self._source), text)

    def border_share(self, target: LabelSet, comparator: str, limit: Quantity) -> _Condition:
        threshold = threshold_of(comparator, as_share(limit, "a share of a border", self._source))
        text = f"border with {target.text} {comparator} {limit.value:g}%"
        return _Condition((Bound(BorderShare(target=target), threshold),), text)

    # Relations and their targets

    def related(self, relation: Relation, targets: Targets) -> tuple[Relation, Targets]:
        if targets.edge and relation.kind in ("anywhere", "centred", "overlaps", "turns into"):
            raise self._source.error(f"'{relation.kind}' cannot have the edge among its targets")
        return self._towards(relation, targets.bearing), targets

    def _towards(self, relation: Relation, bearing: float | None) -> Relation:
        if bearing is not None and relation.kind != "within":
            raise self._source.error("a bearing goes with a distance, as in 'within 400 m of'")
        return relation if bearing is None else replace(relation, bearing=bearing)

    def targets(self, labels: LabelSet, bearing: float | None, edge: str | None) -> Targets:
        return Targets(labels, bearing, edge)

    def edge_then_bearing(self, labels: LabelSet, edge: str, bearing: float) -> Targets:
        return Targets(labels, bearing, edge)

    def edge(self, side: str | None) -> str | None:
        return side

    def or_edge(self, side: str | None) -> str:
        return side or "any"

    def bearing(self, digits: str) -> float:
        if not float(digits) <= 360:
            raise self._source.error("a bearing runs from 0 to 360 degrees, clockwise from north")
        return float(digits) % 360

    def touches(self) -> Relation:
        return TOUCHES

    def turns_into(self) -> Relation:
        return TURNS_INTO

    def overlaps(self) -> Relation:
        return Relation("overlaps")

    def directed(self, kind: Any, direction: str) -> Relation:
        point = direction.removesuffix(" of")
        return Relation(kind, towards(COMPASS[point]) if point in COMPASS else direction)

    def within(self, distance: Quantity) -> Relation:
        return Relation("within", distance=as_length(distance, self._source))

    def named(self, name: str) -> Relation | None:
        return self._vocabulary.relations.get(name)

    def bare(self, direction: str) -> Relation:
        if relation := self.named(direction):
            return relation
        raise self._source.error(
            f"'{direction}' alone is ambiguous; write 'directly {direction}' (pixel against "
            f"pixel), 'mostly {direction}' (along most of a shared border), 'anywhere "
            f"{direction}' (touching or not) or 'centred {direction}' (by their centres)"
        )

    # Amounts and words

    def quantity(self, digits: str, unit: Any) -> Quantity:
        value = float(digits)
        if not math.isfinite(value) or (unit == "%" and value > 100):
            raise self._source.error(f"{digits}{unit or ''} is too large")
        return Quantity(value, unit or "")

    def direction(self, *words: str) -> str:
        return " ".join(words)

    bound = direction

    def as_it_is(self, part: object) -> object:
        return part

    def side(self, word: str) -> str:
        return COMPASS.get(word, word)

    def lines(self, *words: str) -> list[str]:
        return [word.removesuffix("s") for word in words if word != "and"]

    def comparator(self, *words: str) -> str:
        return {"least": ">=", "most": "<="}.get(words[-1], words[-1])
