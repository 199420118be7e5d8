"""JSON files, and plain messages for what is wrong in them."""

import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.io.paths import reading

# Drawing a shape takes time in proportion to its size, even outside the image.
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6, allow_inf_nan=False)]
Side = Annotated[int, Field(gt=0)]

_Model = TypeVar("_Model", bound=BaseModel)


def read_json(path: Path) -> dict[str, Any]:
    """The file's object, or an empty one if it holds something else."""
    with reading(path):
        limits.JSON_BYTES.check(path.stat().st_size)
        try:
            document = json.loads(path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise InputError("this is not UTF-8 text; save it as UTF-8") from None
        except json.JSONDecodeError as error:
            problem = f"this is not valid JSON: {error.msg} (column {error.colno})"
            raise InputError(problem, line=error.lineno) from None
    return document if isinstance(document, dict) else {}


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
