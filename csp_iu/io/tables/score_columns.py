"""Scores in a CSV file, with a row for each region."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from csp_iu.arrays import Floats
from csp_iu.errors import InputError, unknown
from csp_iu.io.tables.cells import as_numbers, first_line, number_column, read_cells
from csp_iu.io.tables.headers import ID_HEADERS, folded, named_labels
from csp_iu.language.knowledge import KnowledgeBase

_INDEX_HEADER = re.compile(r"|Unnamed: \d+")
_WHOLE_NUMBER = r"[-+]?\d{1,18}([.,]0{1,2})?\s*"


def read_score_table(path: Path, kb: KnowledgeBase) -> tuple[Floats, "pd.Series[str] | None"]:
    """Scores (rows, L) in the order of the labels, and each row's id if there is such a column."""
    cells, names = read_cells(path), kb.label_names
    header, body = [str(cell) for cell in cells.iloc[0]], cells.iloc[1:]
    if not _is_header(cells, kb):
        if len(header) != len(names):
            raise InputError(
                f"the table has {len(header)} columns and no header, but there are "
                f"{len(names)} labels; start it with the line id,{','.join(names)}"
            )
        header, body = names, cells
    if body.empty:
        raise InputError("the table has no rows of scores")
    id_column = _id_column(header, body, kb, int(cells.index[0]))
    columns = _label_columns(header, kb, id_column is not None, int(cells.index[0]))
    scores = [
        number_column(body.iloc[:, column].str.rstrip("% "), f"a score for {name}")
        for name, column in zip(names, columns, strict=True)
    ]
    return np.column_stack(scores), None if id_column is None else body.iloc[:, id_column]


def _is_header(cells: pd.DataFrame, kb: KnowledgeBase) -> bool:
    """pandas heads unnamed columns 0, 1, 2. Only with two labels could that be a row of scores."""
    first = cells.iloc[0].str.rstrip("% ")
    if as_numbers(first).isna().any():
        return True
    if set(map(folded, kb.label_names)) <= set(map(folded, first)):
        return True
    return len(kb.labels) > 2 and None not in named_labels(list(first), kb)


def _id_column(header: list[str], body: pd.DataFrame, kb: KnowledgeBase, line: int) -> int | None:
    """A column named for ids, or else the index that pandas or R saved, unless it only counts."""
    labels = named_labels(header, kb)
    free = [column for column, label in enumerate(labels) if label is None]
    named = [column for column in free if folded(header[column]) in ID_HEADERS]
    if len(named) > 1:
        raise InputError("two columns hold ids", line=line)
    if named:
        return named[0]
    for column in (column for column in free if _INDEX_HEADER.fullmatch(header[column])):
        numbers = as_numbers(body.iloc[:, column]).to_numpy()
        if numbers[0] not in (0, 1) or (np.diff(numbers) != 1).any():
            return column
    return None


def _label_columns(header: list[str], kb: KnowledgeBase, has_ids: bool, line: int) -> list[int]:
    labels = named_labels(header, kb)
    # Beside ids and every label, a further column cannot be one of them misnamed.
    is_complete = has_ids and set(labels) >= set(range(len(kb.labels)))
    for name, label in zip(header, labels, strict=True):
        is_for_ids = folded(name) in ID_HEADERS or _INDEX_HEADER.fullmatch(name)
        if label is None and not is_for_ids and not is_complete:
            raise InputError(unknown("column", name, ["id", *kb.label_names]), line=line)
        if label is not None and labels.count(label) > 1:
            raise InputError(f"two columns hold {kb.labels[label].name}", line=line)
    if missing := [name for label, name in enumerate(kb.label_names) if label not in labels]:
        raise InputError(f"there is no column for {', '.join(missing)}", line=line)
    return [labels.index(label) for label in range(len(kb.labels))]


def as_ids(cells: "pd.Series[str]", are_text: bool) -> NDArray[Any]:
    """Only the scene can say whether `007` is a name or the number 7."""
    if not are_text and not (is_whole := cells.str.fullmatch(_WHOLE_NUMBER)).all():
        line = first_line(~is_whole)
        raise InputError(f"an id must be a plain whole number, not '{cells[line]}'", line=line)
    ids = cells.str.strip() if are_text else as_numbers(cells).astype(np.int64)
    if (repeated := ids.duplicated()).any():
        line = first_line(repeated)
        raise InputError(f"id {ids[line]} has two rows", line=line)
    return np.asarray(ids, str if are_text else np.int64)
