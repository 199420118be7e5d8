"""What can be measured of an object, and the filters that choose objects by it.

judge/object_measures.py has a function for each measure's name.
"""

from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Literal

from csp_iu.language.expressions import Expression
from csp_iu.language.terms import NONE, LabelSet, Quantity, Relation, Threshold


@dataclass(frozen=True)
class Measure:
    """A number for each object. Cuts and proofs rely on what is declared here.

    `values` are an area in whole pixels, a share from 0 to 1, or a plain number. `reads` says
    what they depend on: the object's own pixels, the labels of its neighbours too, or any label
    in the scene.
    """

    name: str
    values: Literal["area", "share", "number"]
    reads: Literal["object", "neighbours", "scene"] = "object"

    # The words for an offending object, unless judge/object_findings.py has its own, and whether
    # a violation gives its value or its area.
    finding: ClassVar[str] = "an object of {size} has {value}"
    is_reported: ClassVar[bool] = True
    # Whether it can only rise as an object grows, whatever else changes.
    is_monotone: ClassVar[bool] = False

    @property
    def is_of_figure(self) -> bool:
        """Whether it tells how regular an outline is, rather than what kind of thing it bounds."""
        return isinstance(self, Holes | ThinArea | Misalignment | Disparity | Outlined)

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The keyword-only fields of a subclass, which its function takes as keywords too."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.kw_only}


@dataclass(frozen=True)
class Area(Measure):
    name: str = "area"
    values: Literal["area"] = "area"
    finding = "an object of {value}{label}"
    is_monotone = True


@dataclass(frozen=True)
class Meets(Measure):
    """1 for an object whose features meet a condition, and otherwise 0."""

    name: str = "meets"
    values: Literal["number"] = "number"
    _: KW_ONLY
    condition: Expression

    @property
    def is_of_figure(self) -> bool:
        return bool(
            self.condition.features & {"rectangularity", "solidity", "compactness", "holes"}
        )


@dataclass(frozen=True)
class Holes(Measure):
    name: str = "holes"
    values: Literal["number"] = "number"


@dataclass(frozen=True)
class BorderShare(Measure):
    """The share of an object's border that lies against the target."""

    name: str = "border share"
    values: Literal["share"] = "share"
    reads: Literal["neighbours"] = "neighbours"
    _: KW_ONLY
    target: LabelSet
    finding = "an object with {value} of its border on {target.text}"


@dataclass(frozen=True)
class EdgeContact(Measure):
    """The pixel sides that an object has on one side of the image, or with None on any."""

    name: str = "edge contact"
    values: Literal["number"] = "number"
    _: KW_ONLY
    side: str | None
    finding = "an object of {size} has {value} {cells} on that edge"
    is_reported = False
    is_monotone = True


@dataclass(frozen=True)
class Exposure(Measure):
    """1 for an object that meets the image's edge or an ignored pixel, and 0 for an inner one."""

    name: str = "exposure"
    values: Literal["number"] = "number"
    finding = "an inner object of {size}"
    is_reported = False
    is_monotone = True


@dataclass(frozen=True)
class Related(Measure):
    """The objects of the target that an object stands in a relation to, counted up to `most`.

    `edge` is a side of the image, or `any`, that counts as one more.
    """

    name: str = "related"
    values: Literal["number"] = "number"
    reads: Literal["scene"] = "scene"
    _: KW_ONLY
    relation: Relation
    target: LabelSet
    edge: str | None = None
    most: int = 1
    is_reported = False


@dataclass(frozen=True)
class ThinArea(Measure):
    """The pixels of an object in spurs, necks and strips that are thinner than this side."""

    name: str = "thin area"
    values: Literal["number"] = "number"
    _: KW_ONLY
    side: Quantity


@dataclass(frozen=True)
class Misalignment(Measure):
    """The objects of its subject that share a row, or a column, with an object but not its ends.

    Ends may differ by the `tolerance`. In %, that is a share of the longer of the two.
    """

    name: str = "misalignment"
    values: Literal["number"] = "number"
    reads: Literal["scene"] = "scene"
    _: KW_ONLY
    line: str  # one of `geometry.LINES`
    tolerance: Quantity

    @property
    def side(self) -> str:
        """The side of the image from which the ends are measured."""
        return "top" if self.line == "row" else "left"


@dataclass(frozen=True)
class Disparity(Measure):
    """How far a feature of an object lies from the weighted median of its subject's, as a share."""

    name: str = "disparity"
    values: Literal["share"] = "share"
    reads: Literal["scene"] = "scene"
    _: KW_ONLY
    feature: str


@dataclass(frozen=True)
class Succession(Measure):
    """1 for an object of the last label present, or one that the next label's object follows.

    `order` has the labels from the `side` of the image at which they start.
    """

    name: str = "succession"
    values: Literal["number"] = "number"
    reads: Literal["scene"] = "scene"
    _: KW_ONLY
    order: tuple[LabelSet, ...]
    side: str
    is_reported = False


@dataclass(frozen=True)
class Outlined(Measure):
    """1 for an object whose regions are each admitted by a look that its outline suits."""

    name: str = "outlined"
    values: Literal["number"] = "number"
    _: KW_ONLY
    label: int
    finding = "an object of {size} has another outline"
    is_reported = False


@dataclass(frozen=True)
class Duration(Measure):
    """In a series, the dates of a pixel's unbroken stay in the subject."""

    name: str = "duration"
    values: Literal["number"] = "number"


@dataclass(frozen=True)
class ChangedArea(Measure):
    """In a series, the area of a connected patch that changes from `origin` to the subject."""

    name: str = "changed area"
    values: Literal["area"] = "area"
    _: KW_ONLY
    origin: LabelSet


@dataclass(frozen=True)
class Bound:
    """A test of one object, which reads its neighbours at most."""

    measure: Measure
    threshold: Threshold

    @property
    def negation(self) -> "Bound":
        return Bound(self.measure, self.threshold.negation)


@dataclass(frozen=True)
class Passes(Measure):
    """1 for an object that passes all of some filters, and otherwise 0."""

    name: str = "passes"
    values: Literal["number"] = "number"
    reads: Literal["neighbours"] = "neighbours"
    _: KW_ONLY
    filters: tuple[Bound, ...]


INNER = Bound(Exposure(), NONE)


@dataclass(frozen=True)
class Selection(LabelSet):
    """Those objects of a label set that pass every filter, as in `car with area >= 200`."""

    _: KW_ONLY
    filters: tuple[Bound, ...]


def filters_of(labels: LabelSet) -> tuple[Bound, ...]:
    return labels.filters if isinstance(labels, Selection) else ()


def selected(labels: LabelSet, filters: tuple[Bound, ...], text: str | None = None) -> LabelSet:
    """These labels with these filters, in place of any that they had."""
    plain = labels.indices, text or labels.text, labels.listed
    return Selection(*plain, filters=filters) if filters else LabelSet(*plain)
