"""The folder where files go that a run may not delete."""

import logging
import os
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import count
from pathlib import Path
from typing import NamedTuple

from csp_iu.io.paths import POLYGON_SUFFIXES
from csp_iu.io.pixels.sidecars import sidecars

# It is not hidden, since users delete the hidden folder to start afresh.
EARLIER_FOLDER = "csp-iu-earlier"

_MOST_NAMED = 6
_RASTER_SUFFIXES = (".png", ".tif", ".jpg")  # Those that csp-iu writes.
_DATASET_SUFFIXES = (*_RASTER_SUFFIXES, ".tiff", ".jpeg", ".jp2", ".img", ".vrt", *POLYGON_SUFFIXES)
_SQLITE_JOURNALS = ("-wal", "-shm", "-journal")

_log = logging.getLogger(__name__)


class Move(NamedTuple):
    source: Path
    target: Path


def free_place(folder: Path, names: Collection[str]) -> Path:
    """Make and return the first of today's folders of earlier files with none of these names."""
    today = date.today().isoformat()
    places = (folder / EARLIER_FOLDER / f"{today}.{number}" for number in count(1))
    place = next(each for each in places if not any(os.path.lexists(each / n) for n in names))
    place.mkdir(parents=True, exist_ok=True)
    return place


def set_aside(folder: Path, names: Collection[str]) -> Iterator[Move]:
    """Move files to one place under their own names, so that links among them still work."""
    if names:
        place = free_place(folder, names)
        for name in sorted(names):
            yield Move(folder / name, (folder / name).rename(place / name))


def attached_files(folder: Path, names: Collection[str]) -> Iterator[str]:
    """The files in which a GIS keeps facts about these datasets, and about no other."""
    for path in (folder / name for name in names):
        if path.suffix == ".gpkg":
            yield from _present(folder, [path.name + ending for ending in _SQLITE_JOURNALS])
        elif path.suffix in _RASTER_SUFFIXES and (found := _sidecars_and_style(path)):
            datasets = _present(folder, [path.stem + suffix for suffix in _DATASET_SUFFIXES])
            is_alone = all(name in names for name in datasets)
            yield from (name for name in found if is_alone or _names_format(name, path))


def _sidecars_and_style(raster: Path) -> list[str]:
    """Each once, though a file system that ignores case shows it under two names."""
    names: dict[tuple[str, int], str] = {}
    for file in filter(Path.is_file, [*sidecars(raster), raster.with_suffix(".qml")]):
        names.setdefault((file.name.casefold(), file.stat().st_ino), file.name)
    return list(names.values())


def _names_format(sidecar: str, raster: Path) -> bool:
    """`a.tif.ovr` and `a.tfw` serve only a TIFF, but `a.prj` serves any dataset of its stem."""
    return sidecar.startswith(f"{raster.name}.") or sidecar.lower().endswith("w")


def announce(moves: Sequence[Move]) -> None:
    """Say in one line which files went where."""
    if not moves:
        return
    names = ", ".join(move.source.name for move in moves[:_MOST_NAMED])
    if more := len(moves[_MOST_NAMED:]):
        names += f" and {more:,} more"
    places = " and ".join(sorted({str(move.target.parent) for move in moves}))
    _log.warning("Kept the earlier %s in %s.", names, places)


def _present(folder: Path, names: list[str]) -> list[str]:
    return [name for name in names if os.path.lexists(folder / name)]
