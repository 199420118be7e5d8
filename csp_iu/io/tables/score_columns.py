"""Scores in a CSV file, with a row for each region."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from csp_iu.arrays import Floats
from csp_iu.errors import InputError, unknown
from csp_iu.io.tables.cells import as_numbers, first_line, number_column, read_cells
from csp_iu.io.tables.headers import ID_HEADERS, folded

_WHOLE_NUMBER = r"[-+]?\d{1,18}([.,]0{1,2})?\s*"


def read_score_table(path: Path, labels: Sequence[str]) -> tuple[Floats, "pd.Series[str] | None"]:
    """Scores (rows, L) in the order of `labels`, and each row's id if there is such a column."""
    cells = read_cells(path)
    header, body = [str(cell) for cell in cells.iloc[0]], cells.iloc[1:]
    names = {folded(label): label for label in labels}
    has_header = names.keys() <= set(map(folded, header)) or as_numbers(cells.iloc[0]).isna().any()
    if not has_header:
        if len(header) != len(labels):
            raise InputError(
                f"the table has {len(header)} columns and no header, but there are "
                f"{len(labels)} labels; start it with the line id,{','.join(labels)}"
            )
        header, body = list(labels), cells
    if body.empty:
        raise InputError("the table has no rows of scores")
    columns = _find_columns(header, labels, int(cells.index[0]))
    scores = [
        number_column(body.iloc[:, columns[label]], f"a score for {label}") for label in labels
    ]
    ids = body.iloc[:, columns[None]] if None in columns else None
    return np.column_stack(scores), ids


def _find_columns(header: list[str], labels: Sequence[str], line: int) -> dict[str | None, int]:
    """Each label's column, and under None the column of ids."""
    meanings: dict[str, str | None] = dict.fromkeys(("", *ID_HEADERS))
    meanings |= {folded(label): label for label in labels}
    columns: dict[str | None, int] = {}
    # Beside ids and every label, a further column cannot be one of them misnamed.
    is_complete = {meanings.get(folded(name), "") for name in header if name} >= {None, *labels}
    for column, name in enumerate(header):
        if folded(name) not in meanings:
            if is_complete:
                continue
            raise InputError(unknown("column", name, ["id", *labels]), line=line)
        meaning = name if name in labels else meanings[folded(name)]
        if meaning in columns and (meaning or header[columns[None]]):
            raise InputError(f"two columns hold {meaning or 'ids'}", line=line)
        columns[meaning] = column
    if None in columns and not header[columns[None]]:  # The row numbers of pandas or R.
        del columns[None]
    if missing := [label for label in labels if label not in columns]:
        raise InputError(f"there is no column for {', '.join(missing)}", line=line)
    return columns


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
