"""Changing one layer of a GeoPackage, which is an SQLite file that a GIS may have open."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from csp_iu.errors import InputError
from csp_iu.io.runs.earlier import Move, announce, free_place
from csp_iu.io.runs.run import current_run, writing
from csp_iu.io.vectors.styles import Style, store_style

_SQLITE_HEADER = b"SQLite format 3\0"
_SECONDS_TO_WAIT = 5.0
_OWN_TABLES = ("gpkg_", "rtree_", "sqlite_")


def is_geopackage(path: Path) -> bool:
    if not path.is_file():
        return False
    with writing(path), path.open("rb") as file:
        if file.read(len(_SQLITE_HEADER)) != _SQLITE_HEADER:
            return False
    with _connected(path) as package:
        return "gpkg_contents" in _all_tables(package)


def layer_names(path: Path) -> set[str]:
    """The layers, rasters and other tables, in lower case, since SQLite ignores case."""
    with _connected(path) as package:
        return _layers(package)


def finish_layer(path: Path, layer: str, features: int, style: Style | None) -> None:
    """Make sure that GDAL wrote the whole of a layer, and store its style."""
    with _connected(path) as package:
        # GDAL reports a full disk only in its log.
        if package.execute(f'SELECT count(*) FROM "{layer}"').fetchone() != (features,):
            raise OSError("GDAL left features out; the temporary folder may be full")
        if style is not None:
            store_style(package, layer, style)


def set_column(path: Path, layer: str, column: str, values: Sequence[float]) -> None:
    """Give each feature its value, in the order in which they were written."""
    with _connected(path) as package:
        # The spatial index's triggers name these, but call them only if a shape or an id changes.
        for function in ("ST_IsEmpty", "ST_MinX", "ST_MaxX", "ST_MinY", "ST_MaxY"):
            package.create_function(function, 1, lambda _: None)
        package.execute("BEGIN")
        statement = f'UPDATE "{layer}" SET "{column}" = ?2 WHERE fid = ?1'
        package.executemany(statement, enumerate(values, 1))
        package.execute("COMMIT")


def clear_history(path: Path) -> None:
    """Drop the date and SQLite's count of changes, so that equal layers give equal bytes."""
    fresh = path.with_suffix(".fresh")
    with _connected(path) as package:
        package.execute("UPDATE gpkg_contents SET last_change = '1970-01-01T00:00:00.000Z'")
        package.execute("VACUUM INTO ?", (str(fresh),))
    fresh.replace(path)


def sign(path: Path, layer: str) -> None:
    """Note in a layer's description whose work it is, and what it held when it was written.

    The note travels with the file, and edits to other layers leave it true.
    """
    with _connected(path) as package:
        statement = "UPDATE gpkg_contents SET description = ? WHERE table_name = ?"
        package.execute(statement, (_signature(package, layer), layer))


def replace_layer(path: Path, layer: str, write: Callable[[Path], None]) -> None:
    """Let `write` put a signed layer into a copy, and then take the copy over in one transaction.

    SQLite does the copying both ways, so edits that are still in a `-wal` file are kept, and a GIS
    sees the new layer. If the old layer is not this owner's unchanged work, the whole of the old
    file is kept among the earlier files.
    """
    with writing(path), TemporaryDirectory() as scratch, _connected(path) as package:
        copy, version = Path(scratch, "copy.gpkg"), _version(package)
        _copy(package, copy)
        write(copy)
        if lost := _layers(package) - layer_names(copy):
            raise InputError(f"GDAL would drop {min(lost)} from this file; give another", path)
        if layer in _layers(package) and not _is_signed(package, layer):
            _keep_earlier(package, path)
        if _version(package) != version:
            raise InputError("another program has just changed this file; run again", path)
        with closing(sqlite3.connect(copy)) as changed:
            changed.backup(package, progress=_refuse_to_wait)


def _keep_earlier(package: sqlite3.Connection, path: Path) -> None:
    move = Move(path, free_place(path.parent, [path.name]) / path.name)
    _copy(package, move.target)
    if (run := current_run()) is None:
        announce([move])
    else:
        run.moves.append(move)


def _signature(package: sqlite3.Connection, layer: str) -> str:
    run = current_run()
    digest = sha256(b"" if run is None else run.owner.key.encode())
    rows = package.execute(f'SELECT * FROM "{layer}"')
    digest.update(repr(rows.description).encode())
    for row in rows:
        digest.update(repr(row).encode())
    return f"Written by csp-iu ({digest.hexdigest()[:32]})"


def _is_signed(package: sqlite3.Connection, layer: str) -> bool:
    statement = "SELECT description FROM gpkg_contents WHERE table_name = ?"
    return package.execute(statement, (layer,)).fetchall() == [(_signature(package, layer),)]


def _all_tables(package: sqlite3.Connection) -> set[str]:
    rows = package.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    return {name.lower() for (name,) in rows}


def _layers(package: sqlite3.Connection) -> set[str]:
    return {name for name in _all_tables(package) if not name.startswith(_OWN_TABLES)}


def _version(package: sqlite3.Connection) -> object:
    """It changes whenever another connection commits."""
    return package.execute("PRAGMA data_version").fetchall()


def _copy(package: sqlite3.Connection, path: Path) -> None:
    with closing(sqlite3.connect(path)) as copy:
        package.backup(copy, progress=_refuse_to_wait)


def _refuse_to_wait(status: int, *_: int) -> None:
    """A backup would otherwise try again for ever."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise sqlite3.OperationalError("another program has locked it; save your edits there")


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, _SECONDS_TO_WAIT, isolation_level=None)) as package:
            yield package
    except sqlite3.Error as error:
        raise InputError(f"cannot change this GeoPackage: {error}", path) from error
