"""Checks a YAML document against a pydantic model, and words the first mistake for its author."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, Union

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Tag,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError, PydanticKnownError

from csp_iu.errors import InputError, unknown
from csp_iu.language.documents import Document, Step

if TYPE_CHECKING:
    from pydantic import GetCoreSchemaHandler
    from pydantic_core import CoreSchema, ErrorDetails

_Model = TypeVar("_Model", bound=BaseModel)

_SHAPES: dict[type, str] = {dict: "mapping", list: "list"}
_EXPECTED = {
    "model_type": "should be a mapping, with `key: value` entries",
    "dict_type": "should be a mapping, with `key: value` entries",
    "list_type": "should be a list, such as [x, y] or lines that start with '- '",
    "string_type": "should be text",
    "string_too_short": "should not be empty",
    "float_parsing": "should be a number, such as 0.5",
    "float_type": "should be a number",
    "int_parsing": "should be a whole number",
    "int_from_float": "should be a whole number",
    "int_type": "should be a whole number",
    "bool_parsing": "should be true or false",
    "bool_type": "should be true or false",
    "too_short": "should have at least {min_length} item(s)",
    "too_long": "should have at most {max_length} item(s)",
}


class Section(BaseModel):
    """A mapping with fixed keys. An unknown key is refused with the nearest valid one.

    A key with nothing after it counts as left out, and a section with nothing in it as empty.
    """

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return {} if given is None else given
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given:
            if key not in keys and cls.model_config["extra"] == "forbid":
                raise mistake_at(key, unknown("key", key, keys))
        return {key: value for key, value in given.items() if value is not None or key not in keys}


def mistake_at(key: str, problem: str) -> PydanticCustomError:
    """An error for a model's validator to raise about one of its keys."""
    return PydanticCustomError("key", "{problem}", {"key": key, "problem": problem})


def _refuse_truth(value: Any) -> Any:
    if isinstance(value, bool):
        raise PydanticKnownError("float_type")
    return value


# Annotates a number, last of all. Pydantic alone would take `true` for 1.
NOT_TRUTH = BeforeValidator(_refuse_truth)


class ByShape:
    """Annotates a union, so that a value is checked only against the member of its own shape.

    `Annotated[str | list[str], ByShape(scalar=str, list=list[str])]`. The shapes are `scalar`,
    `list`, `mapping` and, for a list that starts with one, `numbers`. A value of a shape not given
    is checked against the first.
    """

    def __init__(self, **members: Any) -> None:
        self._members = members

    def __get_pydantic_core_schema__(self, _: Any, handler: "GetCoreSchemaHandler") -> "CoreSchema":
        def choose(value: Any) -> str:
            shape = _SHAPES.get(type(value), "scalar")
            if "numbers" in self._members and shape == "list" and _starts_with_number(value):
                shape = "numbers"
            return f"<{shape if shape in self._members else next(iter(self._members))}>"

        union: Any = Union
        tagged = tuple(Annotated[kind, Tag(f"<{shape}>")] for shape, kind in self._members.items())
        return handler.generate_schema(Annotated[union[tagged], Discriminator(choose)])


def _starts_with_number(items: list[Any]) -> bool:
    return bool(items) and isinstance(items[0], int | float)


def validate(document: Document, model: type[_Model]) -> _Model:
    """The document as `model`. Where the model wants text, `1` or `true` is taken as written."""
    values = document.root.plain()
    while True:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            mistakes = error.errors()
        remaining = [found for found in mistakes if not _restore_text(document, values, found)]
        if remaining:
            errors = [_explain(document, found) for found in remaining]
            raise min(errors, key=lambda error: error.line or 0)


def _restore_text(document: Document, values: Any, mistake: "ErrorDetails") -> bool:
    entry, path = document.find(mistake["loc"])
    if mistake["type"] != "string_type" or not path or not entry.text:
        return False
    for step in path[:-1]:
        values = values[step]
    changed: bool = values[path[-1]] != entry.text
    values[path[-1]] = entry.text
    return changed


def _explain(document: Document, mistake: "ErrorDetails") -> InputError:
    entry, path = document.find(mistake["loc"])
    context: Mapping[str, Any] = mistake.get("ctx", {})
    if mistake["type"] == "key":
        return document.error(mistake["msg"], *path, context["key"])
    if mistake["type"] == "missing":
        *owner, key = mistake["loc"]
        return document.error(f"{_place(document.find(owner)[1])} needs '{key}'", *path)
    if mistake["type"] == "value_error":
        return document.error(f"{_place(path)}: {context['error']}", *path)
    if mistake["type"] in _EXPECTED:
        expected = _EXPECTED[mistake["type"]].format_map(context)
    else:
        expected = mistake["msg"].removeprefix("Input ")
    found = f", not {entry.text[:60]!r}" if entry.text else ""
    if mistake["type"].endswith("_type") and type(entry.content) in _SHAPES:
        found = f", not a {_SHAPES[type(entry.content)]}"
    elif isinstance(entry.content, str) and entry.content.isdigit():
        found += " in quotes"
    return document.error(f"{_place(path)} {expected}{found}", *path)


def _place(path: list[Step]) -> str:
    steps = (f"item {step + 1}" if isinstance(step, int) else step for step in path)
    return " > ".join(steps) or "the file"
