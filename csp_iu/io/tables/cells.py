"""The cells of a CSV file, as spreadsheets save it."""

import csv
import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from csp_iu.arrays import Floats
from csp_iu.errors import InputError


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
