"""Writing safely: whole files, never over an input, and tables that a spreadsheet cannot run."""

import os
import platform
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from csp_iu.errors import InputError
from csp_iu.io.runs.run import REPLACES_INPUT, current_run, writing

_MACHINE = f"{crc32(platform.node().encode()):08x}"
_NAME = re.compile(r"\.csp-iu-partial-([0-9a-f]{8})-(\d{1,9})-[0-9a-f]{16}(\..*)?")
# Where a process cannot be looked up, a file that has not grown for a day is abandoned.
_SECONDS_IDLE = 24 * 60 * 60

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")
_ROWS_AT_ONCE = 50_000


def partial_path(path: Path) -> Path:
    """A hidden name beside `path`, which says what process is writing there."""
    token = os.urandom(8).hex()
    return path.parent / f".csp-iu-partial-{_MACHINE}-{os.getpid()}-{token}{path.suffix}"


def clear_abandoned(folders: Iterable[Path]) -> None:
    for folder in folders:
        for path in folder.glob(".csp-iu-partial-*"):
            if match := _NAME.fullmatch(path.name):
                with suppress(OSError):
                    is_idle = time.time() - path.stat().st_mtime > _SECONDS_IDLE
                    if is_idle or (match[1] == _MACHINE and _has_ended(int(match[2]))):
                        path.unlink()


def _has_ended(process: int) -> bool:
    if os.name != "posix":  # On Windows, any signal would end the process.
        return False
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    with suppress(OSError):  # In a container, nothing may ever collect a killed orphan.
        return b"State:\tZ" in Path(f"/proc/{process}/status").read_bytes()
    return False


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
            partial.unlink()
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
