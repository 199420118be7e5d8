"""What can be measured of an object. judge/object_measures.py has a function for each name."""

from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Literal

from csp_iu.language.terms import LabelSet, Relation


@dataclass(frozen=True)
class Measure:
    """A number for each object. Cuts and proofs rely on what is declared here.

    `values` are an area in whole pixels, a share from 0 to 1, or a plain number. `reads` says
    what they depend on: the object's own pixels, the labels of its neighbours too, or any label
    in the scene. `dimensions` are those in which it holds, or None for all.
    """

    name: str
    values: Literal["area", "share", "number"]
    reads: Literal["object", "neighbours", "scene"] = "object"
    dimensions: tuple[int, ...] | None = None

    # The words for an offending object, and whether a violation gives its value or its area.
    finding: ClassVar[str] = "an object of {area:,} px has {name} {value}"
    is_reported: ClassVar[bool] = True

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The keyword-only fields of a subclass, which its function takes as keywords too."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.kw_only}


@dataclass(frozen=True)
class Area(Measure):
    name: str = "area"
    values: Literal["area"] = "area"
    finding = "an object of {value}"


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
    finding = "an object of {area:,} px does not reach that edge"
    is_reported = False


@dataclass(frozen=True)
class Related(Measure):
    """The targets outside an object that it stands in a relation to, counted up to one."""

    name: str = "related"
    values: Literal["number"] = "number"
    reads: Literal["scene"] = "scene"
    _: KW_ONLY
    relation: Relation
    target: LabelSet
    finding = "an object of {area:,} px lacks the {target.text} that it needs"
    is_reported = False


# The measures that `every A has NAME >= X` can name.
MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in [
        Area(),
    ]
}
