"""A layer's attribute table, as columns of numbers that can serve as features."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints
from csp_iu.io.tables import MAYBE_THOUSANDS, NUMBER

if TYPE_CHECKING:
    from csp_iu.io.vectors.originals import Originals

# Marks an attribute whose own name means something else.
ATTRIBUTE_PREFIX = "attribute_"

_NULLS = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null", "<null>"}
_BOOLEANS = {"true": 1.0, "false": 0.0}
_LEADING_ZERO = re.compile(r"0\d+")
_LARGEST_EXACT = 2**53
_LONGEST_EXAMPLE = 30


class _NotNumbersError(Exception):
    """Says what a column holds instead."""


@dataclass(frozen=True, eq=False)
class Attributes:
    """Columns by names that an expression can hold.

    `numbers` have a value for each polygon, or NaN. `others` say what each other column holds.
    """

    numbers: dict[str, Floats] = field(default_factory=dict)
    others: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_rows(cls, rows: Sequence[dict[str, Any]]) -> Self:
        attributes = cls()
        headers = dict.fromkeys(header for row in rows for header in row)
        for header, name in _feature_names(headers).items():
            try:
                attributes.numbers[name] = _as_numbers([row.get(header) for row in rows])
            except _NotNumbersError as error:
                attributes.others[name] = str(error)
        return attributes


class PolygonTable(NamedTuple):
    """A row for each polygon of a layer. `without_pixels` lie on the image, but got none of it."""

    ids: NDArray[Any]
    attributes: Attributes
    without_pixels: Ints
    originals: "Originals"  # those that lie on the image


def _feature_names(headers: Iterable[str]) -> dict[str, str]:
    """A different name for each header. One that is a name already stays as it is."""
    wanted = {header: _as_name(header) for header in headers}
    taken = {name for header, name in wanted.items() if header == name}
    names = {}
    for header, name in wanted.items():
        while name != header and name in taken:
            name += "_"
        taken.add(name)
        names[header] = name
    return names


def _as_name(header: str) -> str:
    """`Slope (%)` is `Slope`, `soil pH` is `soil_pH`, and `2016` is `_2016`."""
    name = "_".join(re.findall(r"\w+", normalize("NFC", header)))
    return f"_{name}" if not name or name[0].isdecimal() else name


def _as_numbers(cells: Sequence[Any]) -> Floats:
    with_commas = [cell.strip() for cell in cells if isinstance(cell, str) and "," in cell]
    if with_commas and all(map(MAYBE_THOUSANDS.fullmatch, with_commas)):
        raise _NotNumbersError(f"text such as '{with_commas[0]}', whose comma could mean thousands")
    return np.array([_as_number(cell) for cell in cells], np.float64)


def _as_number(cell: Any) -> float:
    if cell is None:
        return math.nan
    if isinstance(cell, str):
        return _text_as_number(cell.strip())
    if isinstance(cell, int) and abs(cell) > _LARGEST_EXACT:
        raise _NotNumbersError("whole numbers that are too long to compare exactly")
    if isinstance(cell, int | float):
        return float(cell)
    raise _NotNumbersError(f"values such as {_example(cell)}")


def _text_as_number(text: str) -> float:
    if text.casefold() in _NULLS:
        return math.nan
    if text.casefold() in _BOOLEANS:
        return _BOOLEANS[text.casefold()]
    if _LEADING_ZERO.fullmatch(text):
        raise _NotNumbersError(f"text such as {_example(text)}, whose leading zero marks a code")
    if not NUMBER.fullmatch(text):
        raise _NotNumbersError(f"text such as {_example(text)}")
    number = float(text.replace(",", "."))
    if text.isdecimal() and number >= _LARGEST_EXACT:
        raise _NotNumbersError("whole numbers that are too long to compare exactly")
    return number


def _example(cell: Any) -> str:
    return repr(str(cell)[:_LONGEST_EXAMPLE])
