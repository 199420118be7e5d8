"""A folder's register of the results in it: their files, and a digest of each as it was written.

It is an SQLite file, whose lock lets one process at a time change the folder. A register that is
missing, damaged or out of reach knows no files, so that nothing is deleted on its word.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from zlib import crc32

# Beside the outputs, for what csp-iu keeps from one run to the next.
HIDDEN_FOLDER = ".csp-iu"

_SECONDS_TO_WAIT = 120.0  # Another process may be taking the digest of a very large raster.
_SIGNS_OF_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR", "SQLITE_CONSTRAINT")
_OPENING = (
    "PRAGMA synchronous = OFF",  # A power cut can only make it forget.
    "BEGIN IMMEDIATE",
    "CREATE TABLE IF NOT EXISTS files (name BLOB PRIMARY KEY, result TEXT, digest TEXT)",
    "CREATE INDEX IF NOT EXISTS files_by_result ON files (result)",
    "CREATE TABLE IF NOT EXISTS results (result TEXT PRIMARY KEY, command, summary, checksum)",
)


class Register:
    def __init__(self, file: Path) -> None:
        self._connection: sqlite3.Connection | None = None
        self.is_damaged = False
        with suppress(OSError, sqlite3.Error):
            file.parent.mkdir(exist_ok=True)
            self._connection = sqlite3.connect(file, _SECONDS_TO_WAIT, isolation_level=None)
        for statement in _OPENING:
            self._execute(statement)

    def result_with(self, name: str) -> str | None:
        """The result that a file belongs to."""
        rows = self._execute("SELECT result FROM files WHERE name = ?", os.fsencode(name))
        return rows[0][0] if rows else None

    def files_of(self, result: str) -> dict[str, str]:
        """Digests by name. A name that could lead out of the folder is passed over."""
        rows = self._execute("SELECT name, digest FROM files WHERE result = ?", result)
        named = {os.fsdecode(name): digest for name, digest in rows if isinstance(name, bytes)}
        return {name: digest for name, digest in named.items() if _is_plain(name)}

    def summaries(self, command: str) -> list[Any]:
        """What each result of a command says of itself, if anything, the latest last."""
        statement = "SELECT summary, checksum FROM results WHERE command = ? ORDER BY rowid"
        rows = self._execute(statement, command)
        sound = (text for text, checksum in rows if crc32(str(text).encode()) == checksum)
        return [summary for summary in map(json.loads, sound) if summary is not None]

    def enter(self, result: str, command: str, files: Mapping[str, str], summary: object) -> None:
        text = json.dumps(summary)
        row = (result, command, text, crc32(text.encode()))
        self._execute("REPLACE INTO results VALUES (?, ?, ?, ?)", *row)
        for name, digest in files.items():
            self._execute("REPLACE INTO files VALUES (?, ?, ?)", os.fsencode(name), result, digest)

    def replace_digest(self, name: str, old: str, new: str) -> None:
        statement = "UPDATE files SET digest = ? WHERE name = ? AND digest = ?"
        self._execute(statement, new, os.fsencode(name), old)

    def forget(self, result: str) -> None:
        self._execute("DELETE FROM results WHERE result = ?", result)
        self._execute("DELETE FROM files WHERE result = ?", result)

    def commit(self) -> None:
        self._execute("COMMIT")

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _execute(self, statement: str, *values: object) -> list[Any]:
        if self._connection is None:
            return []
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            self.is_damaged = getattr(error, "sqlite_errorname", "").startswith(_SIGNS_OF_DAMAGE)
            self.close()
            return []


def has_register(folder: Path) -> bool:
    return os.path.lexists(_file_in(folder))


@contextmanager
def locked_register(folder: Path) -> Iterator[Register]:
    """Wait for the folder's register. Changes to it count only if the block ends well."""
    file = _file_in(folder)
    register = Register(file)
    if register.is_damaged:
        _delete(file)
        register = Register(file)
    with closing(register):
        yield register
        register.commit()
    if register.is_damaged:
        _delete(file)


def summaries(folder: Path, command: str) -> list[Any]:
    if not has_register(folder):
        return []
    with locked_register(folder) as register:
        return register.summaries(command)


def _file_in(folder: Path) -> Path:
    return folder / HIDDEN_FOLDER / "results.sqlite"


def _delete(file: Path) -> None:
    with suppress(OSError):
        file.unlink()


def _is_plain(name: str) -> bool:
    return Path(name).name == name and name not in ("", "..", HIDDEN_FOLDER) and "\0" not in name
