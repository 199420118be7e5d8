"""JSON files, and plain messages for what is wrong in them."""

import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.io.paths import reading

# Drawing a shape takes time in proportion to its size, even outside the image.
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6, allow_inf_nan=False)]
# Programs write null, 0 or -1 for a side that they do not know.
Side = Annotated[int | None, AfterValidator(lambda side: side if side and side > 0 else None)]

_Model = TypeVar("_Model", bound=BaseModel)


def read_json(path: Path) -> Any:
    with reading(path):
        return parsed_json(read_json_text(path))


def read_json_text(path: Path) -> str:
    limits.JSON_BYTES.check(path.stat().st_size)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8") from None


def parsed_json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"this is not valid JSON: {error.msg} (column {error.colno})"
        raise InputError(problem, line=error.lineno) from None


def validated(model: type[_Model], value: object, what: str) -> _Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        # Of the forms that a value may take, the one that got furthest was the one meant.
        mistake = max(error.errors(), key=lambda each: len(each["loc"]))
        place = "".join(
            f"[{step}]" if isinstance(step, int) else f".{step}"
            for step in mistake["loc"]
            if isinstance(step, int) or step.isidentifier()
        )
        where = f"`{place.lstrip('.')}` of {what}" if place else what
        raise InputError(f"in {where}: {mistake['msg']}") from None
