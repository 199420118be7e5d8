"""Telling text files apart: YOLO's shapes, a matrix of whole numbers, or neither."""

import re
from pathlib import Path

_BYTES_LOOKED_AT = 65_536


def cells_of(line: str) -> list[str]:
    """A line's numbers as text, without any comment. Between spaces, a comma is a decimal one."""
    line = line.partition("#")[0].strip()
    cells = re.split(r"[,;]?\s+|;", line) if re.search(r"[\s;]", line) else line.split(",")
    return [cell.replace(",", ".") for cell in cells if cell]


def is_yolo(path: Path) -> bool:
    """Whether the file is empty, or starts with a class number and goes on with fractions."""
    if not (rows := _first_rows(path)):
        return rows is not None
    if not float(rows[0][0]).is_integer():
        return False
    # Unlike a matrix, `0 0.0 0.0 1.0 ...` writes its first number in another way than the rest.
    is_mixed = rows[0][0].isdigit() and any("." in cell for cell in rows[0])
    return is_mixed or not _are_whole(rows)


def is_matrix(path: Path) -> bool:
    rows = _first_rows(path)
    return bool(rows and len(rows[0]) > 1 and _are_whole(rows))


def _are_whole(rows: list[list[str]]) -> bool:
    return not any(float(cell) % 1 > 0 for row in rows for cell in row)


def _first_rows(path: Path) -> list[list[str]] | None:
    """The rows of numbers that a file starts with, or None if it starts with something else."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_BYTES_LOOKED_AT)
    except OSError:  # It is reported when it is read.
        return None
    if len(text) == _BYTES_LOOKED_AT:
        text = text.rstrip("0123456789.eE+-")  # The last number may be cut short.
    rows: list[list[str]] = []
    for row in filter(None, map(cells_of, text.splitlines())):
        try:
            list(map(float, row))
        except ValueError:
            return rows or None
        rows.append(row)
    return rows
