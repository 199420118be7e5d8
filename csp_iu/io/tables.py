"""Tables as spreadsheets save them: their cells, and how the names of columns are compared."""

import csv
import re
from collections.abc import Sequence
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from csp_iu.arrays import Floats
from csp_iu.errors import InputError
from csp_iu.language.knowledge import KnowledgeBase

ID_HEADERS = ("id", "region", "region_id", "segment", "segment_id")
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|n/?a", re.IGNORECASE)
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

_VALUE_AS_NAME = re.compile(r"(?:class_?)?(-?\d{1,10})(?:\.0*)?")
# What programs call bands that have no name.
_NO_NAME = re.compile(r"(band|b|layer|lyr|channel)[\W_]*[\d:]*|", re.IGNORECASE)
_NEARLY = 0.75  # The share of letters in common that makes one name a misspelling of another.


def read_cells(path: Path) -> pd.DataFrame:
    """The text of every row and column that holds any, indexed by line number."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as CSV UTF-8") from None
    declared = re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE)  # Excel's own first line.
    content = text[declared.end() if declared else 0 :].lstrip("\n")
    if not content.strip(" \n\t,;"):
        raise InputError("the table is empty")
    # Commas come late, since beside another separator they are decimal commas.
    marks = (mark for mark in "\t;|," if mark in content.partition("\n")[0])
    separator = (
        declared[1] if declared else next(marks, r"\s+" if path.suffix.lower() == ".txt" else ",")
    )
    lines = re.sub(r"\A# (?=\w)", "", content)  # NumPy makes a comment of the header.
    if lines.startswith('"') and _lacks_a_heading(lines, separator):
        lines = f'""{" " if len(separator) > 1 else separator}{lines}'
    try:
        cells = pd.read_csv(
            StringIO(lines),
            sep=separator,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(
            "the rows do not match the first line; remove any title above the header, and check "
            f"the separators and quotes ({str(error).rpartition(': ')[2].strip()})"
        ) from None
    cells.index += 1 + text.count("\n") - content.count("\n")
    filled = cells != ""
    return cells.loc[filled.any(axis=1), filled.any(axis=0)]


def _lacks_a_heading(lines: str, separator: str) -> bool:
    """R's `write.table` gives its column of row names none."""
    delimiter = " " if len(separator) > 1 else separator
    header, *rows = filter(None, csv.reader(StringIO(lines), delimiter=delimiter))
    return bool(rows) and all(len(row) == len(header) + 1 and row[-1] for row in rows)


def as_numbers(cells: "pd.Series[str]") -> "pd.Series[float]":
    return pd.to_numeric(cells.str.replace(",", "."), errors="coerce")


def first_line(wrong: "pd.Series[bool]") -> int:
    return int(wrong.index[wrong][0])


def number_column(cells: "pd.Series[str]", what: str) -> Floats:
    numbers = as_numbers(cells)
    if numbers.isna().any():
        line = first_line(numbers.isna())
        raise InputError(f"{what} must be a number, not '{cells[line]}'", line=line)
    return np.asarray(numbers, np.float64)


def folded(name: str) -> str:
    """A name in lower case, with underscores for spaces."""
    return "_".join(normalize("NFC", name).casefold().split())


def named_labels(names: Sequence[str], kb: KnowledgeBase) -> list[int | None]:
    """The label that each name is, or else whose value it is, if the names cover all values."""
    by_name = {folded(label.name): position for position, label in enumerate(kb.labels)}
    exact = {label.name: position for position, label in enumerate(kb.labels)}
    labels = [exact.get(name, by_name.get(folded(name))) for name in names]
    matches = (_VALUE_AS_NAME.fullmatch(folded(name)) for name in names)
    numbers = [int(match[1]) if match else None for match in matches]
    by_value = {value: at for at, label in enumerate(kb.labels) for value in label.values}
    if set(labels) <= {None} and by_value.keys() <= set(numbers):
        return [None if number is None else by_value.get(number) for number in numbers]
    return labels


def near_label(name: str, kb: KnowledgeBase) -> int | None:
    """A label that this name holds, abbreviates or misspells."""
    if _NO_NAME.fullmatch(name) or _VALUE_AS_NAME.fullmatch(folded(name)):
        return None
    words = header_words(name)
    for position, label in enumerate(kb.labels):
        own = header_words(label.name)
        if set(own) <= set(words) or get_close_matches(
            "".join(own), ["".join(words), *words], 1, _NEARLY
        ):
            return position
        if any(_begins(word, part) for word in words for part in own):
            return position
    return None


def numbered_otherwise(names: Sequence[str], kb: KnowledgeBase) -> bool:
    """Whether names such as `prob_2` end in numbers that belie the order of the labels."""
    endings = [re.search(r"\d{1,10}$", name) for name in names if not _NO_NAME.fullmatch(name)]
    numbers = [int(ending[0]) for ending in endings if ending]
    if len(numbers) != len(kb.labels):
        return False
    values = [label.value for label in kb.labels]
    return numbers != (values if set(numbers) == set(values) else sorted(numbers))


def header_words(name: str) -> list[str]:
    """The words of a name in lower case, however they are joined."""
    return re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _begins(one: str, other: str) -> bool:
    """Whether either word is the start of the other, and more than an initial or two."""
    short, long = sorted([one, other], key=len)
    return len(short) >= 3 and long.startswith(short)
