"""Rules, and the few shapes that every sentence is lowered to. docs/language.md has the wording."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain, product
from typing import Literal, NamedTuple

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.geometry import LINES
from csp_iu.language.expressions import Expression
from csp_iu.language.measures import (
    Area,
    Bound,
    ChangedArea,
    Disparity,
    Duration,
    EdgeContact,
    Measure,
    Related,
    Selection,
    Succession,
)
from csp_iu.language.source import Source
from csp_iu.language.terms import (
    AT_LEAST_ONE,
    HISTORY,
    NONE,
    TOUCHES,
    TURNS_INTO,
    LabelSet,
    Quantity,
    Relation,
    Threshold,
)


@dataclass(frozen=True)
class _Shape:
    """What any shape can be asked. Its terms are found by their type, so none can be forgotten."""

    @cached_property
    def _all_terms(self) -> list[object]:
        return list(_terms(self))

    @property
    def label_sets(self) -> list[LabelSet]:
        return [term for term in self._all_terms if isinstance(term, LabelSet)]

    @property
    def relations(self) -> list[Relation]:
        return [term for term in self._all_terms if isinstance(term, Relation)]

    @property
    def conditions(self) -> list[Expression]:
        """The expressions through which it reads features."""
        return [term for term in self._all_terms if isinstance(term, Expression)]

    @property
    def measures(self) -> list[Measure]:
        return [term for term in self._all_terms if isinstance(term, Measure)]

    @property
    def sides(self) -> list[str]:
        """The sides and the directions that it speaks of."""
        words = [each.direction for each in self.relations]
        for term in self._all_terms:
            match term:
                case EdgeBan(side=word) | EdgeContact(side=word) | Succession(side=word):
                    words.append(word)
                case Related(edge=word):
                    words.append(word)
                case Pattern(line=line):
                    words.append(LINES.get(line))
                case Disparity(feature="depth"):
                    words.append("front")
        return [word for word in words if word is not None]

    @property
    def distances(self) -> list[Quantity]:
        return [each.distance for each in self.relations if each.distance is not None]

    @property
    def is_filtered(self) -> bool:
        """Whether it speaks of only some of a label's objects."""
        return any(isinstance(each, Selection) for each in self.label_sets)

    @property
    def area_threshold(self) -> Threshold | None:
        """Its limit on an area, whether of each object or of all together."""
        return None

    @property
    def depends_on_regions(self) -> bool:
        """Whether cutting an object into more regions can change the verdict."""
        of_regions = (each for each in self.relations if each.kind != "centred")
        return any(each.condition is not None or each.kind == "mostly" for each in of_regions)

    @cached_property
    def is_of_time(self) -> bool:
        """Whether it compares dates, so that only a series can be judged by it."""
        return any(
            isinstance(term, Duration | ChangedArea)
            or (isinstance(term, Relation) and term.kind == TURNS_INTO.kind)
            or (isinstance(term, Pattern) and term.line == HISTORY)
            for term in self._all_terms
        )

    @property
    def is_of_place(self) -> bool:
        """Whether it speaks of where an object lies along an axis, and not of what it is like."""
        if any(each.kind in ("centred", "anywhere") for each in self.relations):
            return True
        is_order = any(isinstance(each, Succession) for each in self.measures)
        return is_order or any(each.features <= {"x", "y"} for each in self.conditions)

    @property
    def lies_on_borders(self) -> bool:
        """Whether each offence is a stretch of border, between regions or at the image's edge."""
        return False

    @property
    def is_minimum_area(self) -> bool:
        return False

    @property
    def asks_for_a_figure(self) -> bool:
        """Whether an offender is likely to be a true object that is badly drawn."""
        return False


@dataclass(frozen=True)
class Exclusion:
    """Bans the subject with the target or, if `only`, with all but the target and itself."""

    subject: LabelSet
    target: LabelSet
    only: bool = False

    @property
    def subjects(self) -> list[LabelSet]:
        return [self.subject]

    @property
    def opposes_itself(self) -> bool:
        return not self.only and self.subject.overlaps(self.target)

    def severities(self, label_count: int) -> Floats:
        table = np.zeros((label_count, label_count))
        table[np.ix_(self.subject.indices, self._banned(label_count))] = 1
        return table

    def banned_pairs(self, label_count: int) -> list[tuple[int, int]]:
        return list(product(self.subject.indices, self._banned(label_count)))

    def _banned(self, label_count: int) -> list[int]:
        if not self.only:
            return list(self.target.indices)
        return sorted(set(range(label_count)) - {*self.subject.indices, *self.target.indices})


@dataclass(frozen=True)
class Matrix:
    """Compatibilities from −1 to 1. Rows are a and columns b, both in the order of `labels`."""

    labels: tuple[int, ...]
    entries: tuple[tuple[float, ...], ...]
    is_graded: bool = False  # whether every entry below 1 offends in part, or only −1 does

    @property
    def subjects(self) -> list[LabelSet]:
        return [LabelSet((label,)) for label in self.labels]

    @property
    def cells(self) -> dict[tuple[int, int], float]:
        return dict(zip(product(self.labels, self.labels), chain(*self.entries), strict=True))

    @property
    def opposes_itself(self) -> bool:
        return bool(self._severities().diagonal().any())

    def severities(self, label_count: int) -> Floats:
        table = np.zeros((label_count, label_count))
        table[np.ix_(self.labels, self.labels)] = self._severities()
        return table

    def banned_pairs(self, label_count: int) -> list[tuple[int, int]]:
        return [pair for pair, entry in self.cells.items() if entry == -1]

    def _severities(self) -> Floats:
        entries = np.array(self.entries, np.float64)
        return (1 - entries) / 2 if self.is_graded else np.where(entries == -1, 1.0, 0.0)


@dataclass(frozen=True)
class PairBan(_Shape):
    """Two regions in the relation offend by their labels, except where `unless` holds.

    The table's `severities` say how far, from 0 to 1, each ordered pair of labels offends. Under
    a distant relation there is no border to pay for, so the objects of its `subjects` pay.
    Its labels have no filter, and its relation is not `centred`: those make an `ObjectBound`.
    """

    relation: Relation
    table: Exclusion | Matrix
    unless: Expression | None = None

    @property
    def depends_on_regions(self) -> bool:
        reaches_own_parts = self.relation.is_distant and self.table.opposes_itself
        return self.unless is not None or reaches_own_parts or super().depends_on_regions

    @property
    def lies_on_borders(self) -> bool:
        return not self.relation.is_distant


@dataclass(frozen=True)
class EdgeBan(_Shape):
    """The subject keeps off a side of the image or, if `only`, all others do. No side means any."""

    subject: LabelSet
    side: str | None
    only: bool = False

    @property
    def lies_on_borders(self) -> bool:
        return True

    def barred(self, label_count: int) -> LabelSet:
        if not self.only:
            return self.subject
        return LabelSet(tuple(sorted(set(range(label_count)) - set(self.subject.indices))))


@dataclass(frozen=True)
class ObjectBound(_Shape):
    """A measure of each object, or each inner one, passes a threshold. No subjects overlap.

    `becomes` is the label that a repair gives to an offender.
    """

    subjects: tuple[LabelSet, ...]
    measure: Measure
    threshold: Threshold = AT_LEAST_ONE
    inner: bool = False
    becomes: int | None = None

    @property
    def area_threshold(self) -> Threshold | None:
        return self.threshold if self.measure.values == "area" else None

    @property
    def is_minimum_area(self) -> bool:
        return isinstance(self.measure, Area) and self.threshold.at_least

    @property
    def asks_for_a_figure(self) -> bool:
        return self.measure.is_of_figure and self.becomes is None

    @property
    def ban(self) -> "PairBan | EdgeBan | None":
        """If it reads `A never ...`, the same ban on plain labels. Only a part of A offends."""
        subject = LabelSet.joining(self.subjects, "")
        match self.measure:
            case Related(relation=relation, target=target) if relation.kind != "centred":
                ban = PairBan(relation, Exclusion(subject, LabelSet(target.indices)))
                return ban if self.is_never else None
            case EdgeContact(side=side) if self.is_never:
                return EdgeBan(subject, side)
        return None

    @property
    def is_always(self) -> bool:
        """Whether it reads `A always ...`: all objects of one subject have some of the measure."""
        return self.threshold == AT_LEAST_ONE and not self.inner and len(self.subjects) == 1

    @property
    def is_never(self) -> bool:
        """Whether an object may have none of the measure, so that a part of it offends."""
        return self.threshold in (NONE, AT_LEAST_ONE.negation)


class Tally(NamedTuple):
    """The least and the most objects."""

    least: int
    most: int | None


@dataclass(frozen=True)
class Total(_Shape):
    """A limit on the subject as a whole: a tally of its objects, or a threshold on its area."""

    subject: LabelSet
    limit: Tally | Threshold

    @property
    def area_threshold(self) -> Threshold | None:
        return self.limit if isinstance(self.limit, Threshold) else None


@dataclass(frozen=True)
class Containment(_Shape):
    """Each object of the subject is inside the target, is not, or contains it.

    `becomes` is the label that a repair gives to an offender.
    """

    subject: LabelSet
    kind: Literal["inside", "not inside", "contains"]
    target: LabelSet
    becomes: int | None = None

    @property
    def enclosure(self) -> PairBan:
        """`A only touches B`. An object with neighbours obeys it just when it is inside B."""
        return PairBan(TOUCHES, Exclusion(self.subject, self.target, only=True))


@dataclass(frozen=True)
class Pattern(_Shape):
    """The labels along every column, row or history match a pattern, compiled where it is used."""

    line: str  # one of `geometry.LINES`, or `HISTORY`
    text: str
    source: Source = field(compare=False)

    @property
    def start(self) -> str:
        """The side from which each line is read."""
        return LINES[self.line]


@dataclass(frozen=True)
class Implication(_Shape):
    """`if ... then ...`: the conclusion is judged only where the premise holds."""

    premise: Total
    conclusion: Total


@dataclass(frozen=True)
class Conjunction(_Shape):
    """Several demands in one sentence, such as the two ends of `between`. Their costs add up."""

    parts: tuple["Shape", ...]

    @property
    def depends_on_regions(self) -> bool:
        return any(part.depends_on_regions for part in self.parts)


Shape = PairBan | EdgeBan | ObjectBound | Total | Containment | Pattern | Implication | Conjunction


def _terms(whole: object) -> Iterator[object]:
    """Everything that a shape is made of, at any depth."""
    yield whole
    if isinstance(whole, Matrix):
        yield from whole.subjects
    elif isinstance(whole, _Shape | Exclusion | Measure | Relation | Selection | Bound):
        for each in fields(whole):
            yield from _terms(getattr(whole, each.name))
    elif isinstance(whole, tuple):
        for each in whole:
            yield from _terms(each)


@dataclass(frozen=True)
class Rule:
    """A statement in its author's words, and what it means. A rule without a weight is hard."""

    source: Source
    shape: Shape
    weight: float | None = None
    name: str | None = None

    def __hash__(self) -> int:
        """The words are enough, and a shape is slow to hash for each of many violations."""
        return hash(self.source.text)

    @property
    def is_hard(self) -> bool:
        return self.weight is None

    @property
    def parts(self) -> list["Rule"]:
        """A rule for each of its demands, all with its source and weight. Most have just one."""
        if isinstance(self.shape, Conjunction):
            return [replace(self, shape=part) for part in self.shape.parts]
        return [self]

    @property
    def becomes(self) -> int | None:
        """The label that a repair gives to an offender."""
        return self.shape.becomes if isinstance(self.shape, Containment | ObjectBound) else None

    @property
    def labels(self) -> list[int]:
        """The positions of the labels that it names, sorted."""
        return sorted({label for each in self.shape.label_sets for label in each.indices})

    @property
    def pieces(self) -> LabelSet | None:
        """The labels that it allows only so many objects, so that joining two could obey it."""
        match self.shape:
            case Total(subject, Tally(_, int())):
                return subject
            case Implication(Total(subject, Tally(least, None)), _) if least > 1:
                return subject
        return None

    @property
    def tally(self) -> Tally | None:
        """Its limits on a number of objects, if it counts them."""
        limit = self.shape.limit if isinstance(self.shape, Total) else None
        return limit if isinstance(limit, Tally) else None


@dataclass(frozen=True)
class PartRelation:
    """`PART REL PART` in a model. Parts are positions in the model's parts."""

    first: int
    relation: Relation
    second: int
    source: Source
