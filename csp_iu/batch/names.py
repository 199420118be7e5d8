"""The names of the files that `interpret` and `repair` write for a stem."""

import os
import re
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path

from csp_iu.io.folders import output_stems
from csp_iu.io.runs.owner import resolved
from csp_iu.io.runs.register import has_register, locked_register
from csp_iu.io.vectors.object_layers import adds_a_layer

RANKED_ENDINGS = ("labels.png", "labels.tif", "regions.csv", "overlay.png")
REPORT_ENDINGS = ("conflict.png", "report.html", "thumbnail.jpg")
REPAIR_ENDINGS = ("labels.png", "labels.tif", "changes.csv", "changes.png")

_ENDINGS = (*RANKED_ENDINGS, *REPORT_ENDINGS, *REPAIR_ENDINGS)
_AFTER_STEM = re.compile(rf"(top\d+\.)?({'|'.join(map(re.escape, _ENDINGS))})")


def ranked_path(folder: Path, stem: str, ending: str, rank: int = 0) -> Path:
    """Rank 0 is the best labelling."""
    return folder / (f"{stem}.top{rank + 1}.{ending}" if rank else f"{stem}.{ending}")


def labelling_files(folder: Path, stem: str) -> Iterator[Path]:
    """All that either command may have left for this stem, without listing the folder."""
    yield from (ranked_path(folder, stem, ending) for ending in _ENDINGS)
    for rank in count(1):
        paths = [ranked_path(folder, stem, ending, rank) for ending in RANKED_ENDINGS]
        if not any(map(os.path.lexists, paths)):
            return
        yield from paths


def replaced_by_objects(path: Path | None) -> list[Path]:
    """A GeoPackage is not replaced, but gains a layer."""
    return [] if path is None or adds_a_layer(path) else [path]


def without_results(found: list[Path], named: Collection[Path], folder: Path | None) -> list[Path]:
    """The inputs, less those in the output folder that are results for other inputs.

    A file found in a folder is judged by its name, so that a lost register does not matter. One
    that the user named, perhaps through a wildcard, must also be in the register.
    """
    if folder is None:
        return found
    folder, named = resolved(folder), set(named)
    parents = {parent for parent in {path.parent for path in found} if resolved(parent) == folder}
    stems = set(output_stems(found))
    suspects = {path: _endings(path.name, stems) for path in found if path.parent in parents}
    results = {
        path
        for path, endings in suspects.items()
        if path not in named and any(map(_AFTER_STEM.fullmatch, endings))
    }
    if (doubtful := [path for path in suspects if suspects[path]]) and has_register(folder):
        with locked_register(folder) as register:
            results |= {path for path in doubtful if register.result_with(path.name)}
    return [path for path in found if path not in results]


def _endings(name: str, stems: Collection[str]) -> list[str]:
    """What follows each of these stems in a file's name, unless that is only a suffix."""
    dots = [at for at, letter in enumerate(name) if letter == "."]
    return [name[at + 1 :] for at in dots[:-1] if name[:at] in stems]
