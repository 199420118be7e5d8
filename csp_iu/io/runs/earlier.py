"""The folder where files go that a run may not delete."""

import logging
import os
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from itertools import count
from pathlib import Path
from typing import NamedTuple

from csp_iu.io.paths import POLYGON_SUFFIXES

# It is not hidden, since users delete the hidden folder to start afresh.
EARLIER_FOLDER = "csp-iu-earlier"

_MOST_NAMED = 6
_WORLD_FILES = {
    ".png": (".pgw", ".pngw"),
    ".tif": (".tfw", ".tifw"),
    ".jpg": (".jgw", ".jpgw"),
}
_ADDED_TO_NAME = (".aux.xml", ".ovr", ".msk", ".msk.ovr")
_SQLITE_JOURNALS = ("-wal", "-shm", "-journal")
# These replace the suffix, so that they serve any dataset of the same stem.
_SHARED_BY_STEM = (".wld", ".prj", ".qml")
_DATASET_SUFFIXES = (*_WORLD_FILES, ".tiff", ".jpeg", ".jp2", ".img", ".vrt", *POLYGON_SUFFIXES)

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


def sidecars(folder: Path, names: Collection[str]) -> Iterator[str]:
    """The files in which a GIS keeps facts about these datasets, and about no other."""
    for file in map(Path, names):
        if file.suffix == ".gpkg":
            yield from _present(folder, [file.name + ending for ending in _SQLITE_JOURNALS])
        if file.suffix not in _WORLD_FILES:
            continue
        own = [file.name + ending for ending in _ADDED_TO_NAME]
        own += [file.stem + suffix for suffix in _WORLD_FILES[file.suffix]]
        yield from _present(folder, own)
        if shared := _present(folder, [file.stem + suffix for suffix in _SHARED_BY_STEM]):
            datasets = _present(folder, [file.stem + suffix for suffix in _DATASET_SUFFIXES])
            if all(name in names for name in datasets):
                yield from shared


def announce(moves: Sequence[Move]) -> None:
    """Say in one line which files went where."""
    if not moves:
        return
    names = ", ".join(move.source.name for move in moves[:_MOST_NAMED])
    if more := len(moves[_MOST_NAMED:]):
        names += f" and {more:,} more"
    places = " and ".join(dict.fromkeys(str(move.target.parent) for move in moves))
    _log.warning("Kept the earlier %s in %s.", names, places)


def _present(folder: Path, names: list[str]) -> list[str]:
    return [name for name in names if os.path.lexists(folder / name)]
