"""What can be measured of an object. judge/object_measures.py has a function for each name."""

from dataclasses import dataclass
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

    # Whether a violation gives the value. If not, it gives the object's area.
    is_reported: ClassVar[bool] = True

    @property
    def arguments(self) -> dict[str, Any]:
        """What a sentence says besides the name, as keywords for the measure's function."""
        return {}

    def finding(self, area: int, value: str) -> str:
        """The words for an offending object."""
        return f"an object of {area:,} px has {self.name} {value}"


@dataclass(frozen=True)
class Area(Measure):
    name: str = "area"
    values: Literal["area"] = "area"

    def finding(self, area: int, value: str) -> str:
        return f"an object of {value}"


@dataclass(frozen=True, kw_only=True)
class BorderShare(Measure):
    """The share of an object's border that lies against the target."""

    target: LabelSet
    name: str = "border share"
    values: Literal["share"] = "share"
    reads: Literal["neighbours"] = "neighbours"

    @property
    def arguments(self) -> dict[str, Any]:
        return {"target": self.target}

    def finding(self, area: int, value: str) -> str:
        return f"an object with {value} of its border on {self.target.text}"


@dataclass(frozen=True, kw_only=True)
class EdgeContact(Measure):
    """The pixel sides that an object has on one side of the image, or with None on any."""

    side: str | None
    name: str = "edge contact"
    values: Literal["number"] = "number"
    is_reported = False

    @property
    def arguments(self) -> dict[str, Any]:
        return {"side": self.side}

    def finding(self, area: int, value: str) -> str:
        return f"an object of {area:,} px does not reach that edge"


@dataclass(frozen=True, kw_only=True)
class Related(Measure):
    """The targets outside an object that it stands in a relation to, counted up to one."""

    relation: Relation
    target: LabelSet
    name: str = "related"
    values: Literal["number"] = "number"
    reads: Literal["scene"] = "scene"
    is_reported = False

    @property
    def arguments(self) -> dict[str, Any]:
        return {"relation": self.relation, "target": self.target}

    def finding(self, area: int, value: str) -> str:
        return f"an object of {area:,} px lacks the {self.target.text} that it needs"


# The measures that `every A has NAME >= X` can name.
MEASURES: dict[str, Measure] = {
    measure.name: measure
    for measure in [
        Area(),
    ]
}
