"""What the sentences of a knowledge base say, as data. docs/language.md gives their meaning."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from csp_iu.geometry import UNITS
from csp_iu.language.expressions import Expression
from csp_iu.language.source import Source

Direction = Literal["above", "below", "left of", "right of"]
Line = Literal["column", "row"]
Side = Literal["top", "bottom", "left", "right"]


@dataclass(frozen=True)
class LabelSet:
    """A label, a group or `x or y`: sorted positions in the knowledge base's labels."""

    indices: tuple[int, ...]
    text: str


@dataclass(frozen=True)
class Quantity:
    """A length, an area or a share, as written. An area in pixels has the unit `px`."""

    value: float
    unit: str  # `px`, `%`, or one of `geometry.UNITS`

    @property
    def exact(self) -> Fraction:
        """The decimal number that the author wrote, so that 7% of 100 pixels is 7 and no more."""
        return Fraction(str(self.value))

    @property
    def in_base_unit(self) -> tuple[Fraction, str]:
        """The same amount in `px`, `%`, `m` or `m2`."""
        if self.unit not in UNITS:
            return self.exact, self.unit
        power, size = UNITS[self.unit]
        return self.exact * size, "m" if power == 1 else f"m{power}"


@dataclass(frozen=True)
class Threshold:
    """`>= quantity` or `<= quantity`."""

    at_least: bool
    quantity: Quantity


@dataclass(frozen=True)
class Relation:
    """A relation between regions a and b. A named one adds a condition to its base."""

    kind: Literal["touches", "directly", "mostly", "anywhere", "within"]
    direction: Direction | None = None
    distance: Quantity | None = None
    condition: Expression | None = None

    @property
    def is_distant(self) -> bool:
        return self.kind in ("anywhere", "within")


@dataclass(frozen=True, kw_only=True)
class Rule:
    """What all rules have. A rule without a weight is hard."""

    source: Source
    weight: float | None = None
    name: str | None = None

    @property
    def is_hard(self) -> bool:
        return self.weight is None


@dataclass(frozen=True)
class Never(Rule):
    """`A never REL B`, and `seldom` or `rarely`."""

    subject: LabelSet
    relation: Relation
    target: LabelSet


@dataclass(frozen=True)
class Only(Rule):
    """`A only REL B`."""

    subject: LabelSet
    relation: Relation
    target: LabelSet


@dataclass(frozen=True)
class OnlyIf(Rule):
    """`A REL B only if EXPR`."""

    subject: LabelSet
    relation: Relation
    target: LabelSet
    condition: Expression


@dataclass(frozen=True)
class Matrix(Rule):
    """A compatibility matrix. Rows are a and columns b, both in the order of `labels`."""

    relation: Relation
    labels: tuple[int, ...]
    entries: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class NeverAtEdge(Rule):
    """`A never touches EDGE`. No side means any."""

    subject: LabelSet
    side: Side | None


@dataclass(frozen=True)
class OnlyAtEdge(Rule):
    """`only A touches EDGE`."""

    subject: LabelSet
    side: Side | None


@dataclass(frozen=True)
class AlwaysAtEdge(Rule):
    """`A always touches EDGE`."""

    subject: LabelSet
    side: Side | None


@dataclass(frozen=True)
class Always(Rule):
    """`A always REL B`, and `often`."""

    subject: LabelSet
    relation: Relation
    target: LabelSet


@dataclass(frozen=True)
class AlwaysInside(Rule):
    """`A always inside B`."""

    subject: LabelSet
    target: LabelSet


@dataclass(frozen=True)
class NeverInside(Rule):
    """`A never inside B`, or `A inside B becomes C` with C's position in `becomes`."""

    subject: LabelSet
    target: LabelSet
    becomes: int | None = None


@dataclass(frozen=True)
class Contains(Rule):
    """`A always contains B`."""

    subject: LabelSet
    target: LabelSet


@dataclass(frozen=True)
class Count(Rule):
    """`at least N A`, `at most N A` or `exactly N A`."""

    subject: LabelSet
    least: int
    most: int | None


@dataclass(frozen=True)
class Area(Rule):
    """`every [inner] A has area >= 40`. `every object` has one subject for each label."""

    subjects: tuple[LabelSet, ...]
    inner: bool
    threshold: Threshold


@dataclass(frozen=True)
class BorderShare(Rule):
    """`every [inner] A has border with B >= 40%`."""

    subjects: tuple[LabelSet, ...]
    inner: bool
    target: LabelSet
    threshold: Threshold


@dataclass(frozen=True)
class Cover(Rule):
    """`A covers <= 30%`."""

    subject: LabelSet
    threshold: Threshold


@dataclass(frozen=True)
class Matches(Rule):
    """`every column matches PATTERN`. The pattern is compiled where it is used."""

    line: Line
    pattern: str

    @property
    def start(self) -> Side:
        """The side from which each line is read."""
        return "top" if self.line == "column" else "left"


@dataclass(frozen=True)
class PartRelation(Rule):
    """`PART REL PART` in a model. Parts are positions in the model's parts."""

    first: int
    relation: Relation
    second: int
