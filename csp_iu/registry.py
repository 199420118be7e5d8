"""Named methods that fill one slot, each imported on first use, and their options.

A method's options are its keyword-only parameters, and their annotations say what is valid:
`def majority(given, *, window: Annotated[int, Span(1, 999)] = 9)`.
"""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar, cast

from pydantic import TypeAdapter, ValidationError
from pydantic_core import CoreSchema, core_schema

from csp_iu.errors import InputError, unknown

_Method = TypeVar("_Method")


class Registry(Generic[_Method]):
    """The methods of one slot, by name. `paths` gives each as `module:attribute`."""

    def __init__(self, slot: str, paths: Mapping[str, str]) -> None:
        self._slot = slot
        self._paths = dict(paths)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __getitem__(self, name: str) -> _Method:
        if name not in self._paths:
            raise InputError(unknown(self._slot, name, self._paths))
        return cast(_Method, resolve_name(self._paths[name]))


@dataclass(frozen=True)
class Span:
    """Annotates an `int` or a `float` with its range. `above` leaves out the least value itself."""

    least: float
    greatest: float | None = None
    above: bool = False

    def __str__(self) -> str:
        if self.greatest is None:
            return f"above {self.least:,}" if self.above else f"{self.least:,} or more"
        if self.above:
            return f"above {self.least:,} and at most {self.greatest:,}"
        return f"from {self.least:,} to {self.greatest:,}"

    def __get_pydantic_core_schema__(self, kind: type, _: object) -> CoreSchema:
        ends: dict[str, Any] = {"gt" if self.above else "ge": self.least, "le": self.greatest}
        whole = kind is int
        number = (
            core_schema.int_schema(**ends)
            if whole
            else core_schema.float_schema(**ends, allow_inf_nan=False)
        )
        return core_schema.custom_error_schema(
            core_schema.no_info_before_validator_function(_refuse_truth, number),
            "span",
            custom_error_message=f"Input should be a {'whole ' if whole else ''}number, {self}",
        )


def _refuse_truth(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("pydantic alone would take `true` for 1")
    return value


def options_of(method: Callable[..., object]) -> dict[str, Any]:
    """The annotation of each option of a method, and of any method that it wraps, by name."""
    signature = inspect.getfullargspec(method)
    own = {name: signature.annotations[name] for name in signature.kwonlyargs}
    return own | options_of(method.__wrapped__) if hasattr(method, "__wrapped__") else own


def checked_options(
    owner: str, options: Mapping[str, Any], accepted: Mapping[str, Any], labels: int | None = None
) -> dict[str, Any]:
    """The options, each checked against its annotation in `accepted`. None counts as left out.

    Given the number of `labels`, a list needs an entry for each, and so does a list within it.
    """
    valid = {}
    for name, value in options.items():
        if name not in accepted:
            raise InputError(unknown(f"{owner} option", str(name), accepted))
        if value is not None:
            valid[name] = checked(name, value, accepted[name])
            if labels is not None:
                _require_one_a_label(name, valid[name], labels)
    return valid


def checked(name: str, value: object, annotation: Any) -> Any:
    """The value as the annotated type. An error names the option, or the key within it."""
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        mistake = error.errors()[0]
    problem, keys = mistake["msg"], [key for key in mistake["loc"] if isinstance(key, str)]
    # Pydantic says "Input should be ..." or "List should have ...". Other messages are our own.
    if demand := re.fullmatch(r"(\w+) should (.*)", problem):
        found = f", not {mistake['input']!r}" if demand[1] == "Input" else ""
        problem = f"`{keys[-1] if keys else name}` must {demand[2]}{found}"
    raise InputError(problem)


def _require_one_a_label(name: str, value: object, labels: int) -> None:
    if isinstance(value, list):
        if len(value) != labels:
            raise InputError(f"`{name}` has {len(value)} entries where there are {labels} labels")
        for row in value:
            _require_one_a_label(name, row, labels)
