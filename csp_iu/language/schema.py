"""The shape of a knowledge base file. The descriptions are what an editor shows."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, FiniteFloat, StrictBool, StrictFloat, model_validator

from csp_iu.errors import unknown
from csp_iu.language.validation import NOT_TRUTH, ByShape, Section, mistake_at

FORMAT = 1
OUTLINE_WIDTH = 5  # in pixels, as in Pascal VOC

_Text = Annotated[str, Field(min_length=1)]
_Names = Annotated[str | list[str], ByShape(list=list[_Text], scalar=_Text)]
_Value = Annotated[int, Field(strict=True, ge=-(2**31), lt=2**32)]
# Times any area, a weight must stay far from overflowing to `inf`, which would forbid.
_LARGEST = 1e15
_Size = Annotated[FiniteFloat, Field(ge=0, le=_LARGEST), NOT_TRUTH]
_Weight = Annotated[FiniteFloat, Field(gt=0, le=_LARGEST), NOT_TRUTH]
# The search across a strip grows with the cube of its width, and more in a volume.
_OutlineWidth = Annotated[int, Field(strict=True, ge=0, le=20)]
_Rgb = Annotated[
    list[Annotated[int, Field(ge=0, le=255), NOT_TRUTH]], Field(min_length=3, max_length=3)
]
_Color = Annotated[str | list[int], ByShape(scalar=str, list=_Rgb)]
_Values = Annotated[list[_Value], Field(min_length=1)]
_OneOrMoreValues = Annotated[int | list[int], ByShape(scalar=_Value, list=_Values)]
_Colors = Annotated[list[_Color], Field(min_length=1)]
# A list of numbers is one colour.
_OneOrMoreColors = Annotated[
    str | list[int] | list[str | list[int]], ByShape(scalar=str, numbers=_Rgb, list=_Colors)
]
_Ends = Annotated[list[Annotated[float, NOT_TRUTH] | None], Field(min_length=2, max_length=2)]
_Ignored = Annotated[int | str | list[int], ByShape(scalar=_Value | str, list=_Rgb)]


class RangeEntry(Section):
    """A range with its options."""

    range: _Ends = Field(description="[low, high], inclusive. null or .inf leaves an end open.")
    weight: _Size = Field(1.0, description="Its share in the label's confidence.")
    veto: bool = Field(True, description="Whether a value outside the range forbids the label.")


_Range = Annotated[list[float | None] | RangeEntry, ByShape(list=_Ends, mapping=RangeEntry)]


class OutlineEntry(Section):
    """One class of a grammar."""

    grammar: _Text = Field(description="A bundled name, or a path from this file.")
    name: _Text | None = Field(None, alias="class", description="By default, any of its classes.")


_Outline = Annotated[str | OutlineEntry, ByShape(scalar=_Text, mapping=OutlineEntry)]


class LookEntry(Section):
    """One way that a label may look: a range for each feature named, and perhaps a condition."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, _Range]

    where: _Text | None = Field(None, description="A condition, such as `blue > green`.")
    outline: _Outline | None = Field(None, description="A grammar that the outline must obey.")

    @model_validator(mode="before")
    @classmethod
    def _check_ranges(cls, given: Any) -> Any:
        for key, value in given.items() if isinstance(given, dict) else ():
            if key in cls.model_fields or isinstance(value, list | dict):
                continue
            if get_close_matches(key.lower(), list(cls.model_fields)):
                raise mistake_at(key, unknown("key", key, cls.model_fields))
            if key in RangeEntry.model_fields:
                raise mistake_at(key, f"'{key}' goes in a range: hue: {{range: ..., {key}: ...}}")
            raise mistake_at(key, f"'{key}' needs a range, as in `{key}: [0, 10]`")
        return given


_Looks = Annotated[LookEntry | list[LookEntry], ByShape(mapping=LookEntry, list=list[LookEntry])]


class LabelEntry(Section):
    """A label."""

    description: str = Field("", description="Free text.")
    color: _OneOrMoreColors | None = Field(
        None, description='In pictures and RGB masks: "#87ceeb", or a list of colours.'
    )
    value: _OneOrMoreValues | None = Field(
        None, description="In index masks: a number or a list. By default its position."
    )
    instances: StrictBool | None = Field(
        None,
        description="With true, every value that no other label has is the id of one of its "
        "objects. With false, its shapes in annotation files merge where they touch.",
    )
    looks: _Looks = Field([], description="A region may take the label if any look admits it.")


_Label = Annotated[
    int | list[int] | LabelEntry | None,
    ByShape(mapping=LabelEntry, scalar=_Value | None, list=_Values),
]
_Labels = Annotated[
    list[str] | dict[str, _Label], ByShape(list=list[_Text], mapping=dict[_Text, _Label])
]


class _Weighted(Section):
    weight: _Weight | None = Field(None, description="Makes the rule soft.")
    name: _Text | None = Field(None, description="What reports call the rule.")


class RuleEntry(_Weighted):
    """A sentence with its options."""

    rule: _Text = Field(description="A sentence, such as `roof never touches floor`.")

    @model_validator(mode="before")
    @classmethod
    def _check_sentence(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if " " in key:
                raise mistake_at(key, f"a rule with options is written {{rule: {key}, weight: 2}}")
        return given


class MatrixEntry(_Weighted):
    """How well each pair of labels goes together under a relation."""

    relation: _Text = Field("touches", description="The relation of region a to region b.")
    labels: list[_Text] | None = Field(None, description="Of rows and columns. By default all.")
    matrix: list[list[Annotated[FiniteFloat, Field(ge=-1, le=1), NOT_TRUTH]]] = Field(
        description="Rows are a and columns b. Without a weight, -1 forbids and the rest is free."
    )


class ModelEntry(Section):
    """An object made of parts."""

    description: str = Field("", description="Free text.")
    parts: dict[_Text, _Names] = Field(min_length=1, description="Each part's label or labels.")
    relations: list[_Text] = Field([], description="Such as `body directly above wheel`.")


class PriceEntry(Section):
    """The price of a pixel that `repair` changes from one label to another."""

    before: _Names | None = Field(None, alias="from", description="By default, any label.")
    after: _Names | None = Field(None, alias="to", description="By default, any label.")
    price: _Weight | Literal["never"] = Field(description="A number above 0, or `never`.")

    @model_validator(mode="before")
    @classmethod
    def _check_price(cls, given: Any) -> Any:
        price = given.get("price", 1) if isinstance(given, dict) else 1
        if price != "never" and not (type(price) in (int, float) and 0 < price <= _LARGEST):
            raise mistake_at("price", "a price is a number above 0, such as 0.2, or `never`")
        return given


class RepairEntry(Section):
    """What `repair` counts as cheap."""

    border: _Size = Field(1.0, description="The cost of a pixel side of border. 0 ignores borders.")
    prices: list[PriceEntry] = Field([], description="A later entry overrides an earlier one.")


class MethodEntry(Section):
    """A method, with its options as further keys."""

    model_config = ConfigDict(extra="allow")

    method: _Text = Field(description="The method's name.")


_Method = Annotated[str | MethodEntry, ByShape(scalar=_Text, mapping=MethodEntry)]
_Rule = Annotated[str | RuleEntry, ByShape(scalar=_Text, mapping=RuleEntry)]
_Matrices = Annotated[
    MatrixEntry | list[MatrixEntry], ByShape(list=list[MatrixEntry], mapping=MatrixEntry)
]
_Ignore = Annotated[int | str | list[_Ignored], ByShape(list=list[_Ignored], scalar=_Value | str)]


class KnowledgeFile(Section):
    """A csp-iu knowledge base: labels, how they look, and the rules that a labelling obeys."""

    format: Literal[1] = Field(1, description="The version of this language.")
    description: str = Field("", description="Free text.")
    extend: _Text | None = Field(
        None, description="The knowledge base to inherit from: a bundled name, or a path from here."
    )
    labels: _Labels = Field([], description="A list of names, or a mapping from name to details.")
    ignore: _Ignore = Field([], description="Mask values or colours that mean 'not labelled'.")
    outline_width: _OutlineWidth = Field(
        OUTLINE_WIDTH, description="Objects touch across a strip of ignored pixels this wide."
    )
    connectivity: Literal[4, 8, 6, 26] = Field(
        4, description="With 8, regions also touch at corners. In volumes, write 6 or 26."
    )
    bands: list[_Text] | None = Field(None, description="The names of the image's bands.")
    groups: dict[_Text, _Names] = Field({}, description="Names for sets of labels.")
    features: dict[_Text, _Text] = Field({}, description="Formulas over other features.")
    relations: dict[_Text, _Text] = Field({}, description="Each is `RELATION and CONDITION`.")
    rules: list[_Rule] = Field([], description="Sentences, such as `roof never touches floor`.")
    compatibility: _Matrices = Field([], description="Rules given as matrices.")
    models: dict[_Text, ModelEntry] = Field({}, description="Objects made of parts, by name.")
    smoothing: _Size | None = Field(
        None, description="The cost of borders between labels: 0, or light under pixel scores."
    )
    border_depth: StrictFloat | str | None = Field(
        None, description="The depth of area that a border counts for in costs: 8 px or 3%."
    )
    settle_borders: StrictBool = Field(
        False, description="Whether `interpret` moves borders to the image's edges, pixel by pixel."
    )
    keep: _Names = Field([], description="Labels whose pixels `repair` may not change.")
    freeze: _Names = Field([], description="Labels that `repair` may neither shrink nor grow.")
    repair: RepairEntry | None = Field(None, description="What `repair` counts as cheap.")
    segmenter: _Method | None = Field(None, description="What cuts the image into regions.")
    evidence: _Method | None = Field(None, description="What gives regions their confidences.")
    context: dict[_Text, dict[str, Any] | None] = Field(
        {}, description="Options for context methods, by method."
    )


def knowledge_schema() -> dict[str, Any]:
    """The JSON Schema of a knowledge base file, for editors."""
    dialect = "https://json-schema.org/draft/2020-12/schema"
    schema = KnowledgeFile.model_json_schema()
    # A table's labels take the place of `from` before the shape is checked.
    forms = schema["properties"]["labels"]["oneOf"]
    by_name = next(form for form in forms if form.get("type") == "object")
    table = {"type": "string", "description": "A table of labels, as a path from this file."}
    by_name["properties"] = {"from": {"anyOf": [table, by_name["additionalProperties"]]}}
    return {"$schema": dialect, **schema}
