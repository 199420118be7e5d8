"""Writing safely: whole files, never over an input, and tables that a spreadsheet cannot run."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csp_iu.errors import InputError
from csp_iu.io.runs.partials import partial_path, remove
from csp_iu.io.runs.run import REPLACES_INPUT, current_run, writing

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")
_ROWS_AT_ONCE = 50_000


@contextmanager
def atomic_write(path: str | PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path to write to, which becomes `path` if all goes well.

    Missing folders are made. Within a run, the run decides what becomes of an earlier file, and
    when the new one appears. Otherwise an earlier file is replaced.
    """
    path, run = Path(path), current_run()
    partial = partial_path(path)
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            if run is None:
                partial.replace(path)
            else:
                run.take(partial, path)
    except BaseException:
        with suppress(OSError):
            remove(partial)
        raise


def withdraw(path: Path) -> None:
    """Within a run, clear away an earlier file that could pass for the run's work."""
    if (run := current_run()) is not None:
        run.withdraw(path)


def protect_inputs(
    outputs: Iterable[str | PathLike[str]], inputs: Iterable[str | PathLike[str]]
) -> None:
    """Refuse outputs that would replace an input, under whatever name or link."""
    protected = {_identity(path) for path in inputs} - {None}
    for output in outputs:
        if _identity(output) in protected:
            raise InputError(REPLACES_INPUT, output)


def write_table(
    path: str | PathLike[str], columns: "Mapping[str, ArrayLike] | pd.DataFrame"
) -> Path:
    """Write CSV. NaN is an empty cell, and text that looks like a formula gets an apostrophe."""
    arrays = {str(name): np.asarray(column) for name, column in columns.items()}
    count = max(map(len, arrays.values()), default=0)
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(map(text_cell, arrays)) + "\n")
        for start in range(0, count, _ROWS_AT_ONCE):
            cells = [_cells(array[start : start + _ROWS_AT_ONCE]) for array in arrays.values()]
            file.write("\n".join(map(",".join, zip(*cells, strict=True))) + "\n")
    return Path(path)


def _identity(path: str | PathLike[str]) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _cells(column: NDArray[Any]) -> list[str]:
    if column.dtype.kind in "biu":
        return list(map(str, column.tolist()))
    if column.dtype.kind == "f":
        pattern = "%.10g" if column.itemsize > 4 else "%.7g"
        # One format call for the whole column is much faster than one for each number.
        text = ",".join([pattern] * len(column)) % tuple(column.tolist())
        return text.replace("nan", "").split(",")
    texts = column.tolist()
    return list(map({text: text_cell(text) for text in set(texts)}.__getitem__, texts))


def text_cell(value: object) -> str:
    text = "" if value is None or value != value else str(value)
    if isinstance(value, str) and text.lstrip().startswith(_FORMULA_STARTS):
        text = "'" + text
    # Some spreadsheets also split at semicolons and tabs.
    needs_quotes = any(mark in text for mark in ',;\t"\r\n')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
