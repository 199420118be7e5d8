"""The names of the files that commands write. Each is a stem, a dot and an ending."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Self

from csp_iu.io.runs.earlier import EARLIER_FOLDER

DEFAULT_FOLDER = "csp-iu-out"
INDEX = "index.html"

# The last is a folder, with a file for each structure.
_VOLUME_LABELS = (
    "labels.nii.gz",
    "labels.nii",
    "labels.nrrd",
    "labels.seg.nrrd",
    "labels.npy",
    "labels",
)
CLASS_NAMES, PARCELS = "labels.tif.aux.xml", "labels.gpkg"
LABELS = ("labels.png", "labels.tif", CLASS_NAMES, PARCELS, *_VOLUME_LABELS)
REGIONS, OVERLAY, CONFLICT = "regions.csv", "overlay.png", "conflict.png"
REPORT, THUMBNAIL = "report.html", "thumbnail.jpg"
CHANGES_TABLE, CHANGES_PICTURE = "changes.csv", "changes.png"
VIOLATIONS, COMPARISON, EXPLANATION = "violations.png", "compare.png", "explain.png"
VIOLATIONS_PAGE, VIOLATIONS_THUMBNAIL = "violations.html", "violations.jpg"
CHANGE_LAYERS, VIOLATION_LAYERS = "changes.gpkg", "violations.gpkg"
# Of a series. Each command has its own, so that neither displaces the other's result.
TRANSITIONS, CHECKED_TRANSITIONS = "transitions.csv", "checked-transitions.csv"
WITNESSES = "witnesses.png"
# The index links to these.
PAGES, THUMBNAILS = (REPORT, VIOLATIONS_PAGE), (THUMBNAIL, VIOLATIONS_THUMBNAIL)
# These stand in for a name that the command takes from its user.
SOLUTION, LABELINGS, POSSIBLE = "solution.csv", "labelings.csv", "possible.csv"
SCORE_TABLES = ("confusion.csv", "by-label.csv", "by-mask.csv", "by-mask-and-label.csv")

# Results that have no files are saved as their records.
_RECORDS = ("count.json", "evaluate.json", "parse.json", "parts.json")

_OF_EACH_RANK = (*LABELS, REGIONS, OVERLAY)
# `interpret` and `repair` both write labels, so their results for a stem displace each other.
_BESIDE_LABELS = (
    *(*_OF_EACH_RANK, CONFLICT, REPORT, THUMBNAIL),
    *(CHANGES_TABLE, CHANGES_PICTURE, CHANGE_LAYERS),
)
_ALL = (
    *(*_BESIDE_LABELS, VIOLATIONS, VIOLATIONS_PAGE, VIOLATIONS_THUMBNAIL, VIOLATION_LAYERS),
    *(COMPARISON, EXPLANATION, WITNESSES, TRANSITIONS, CHECKED_TRANSITIONS),
    *(SOLUTION, LABELINGS, POSSIBLE, *SCORE_TABLES, *_RECORDS),
)


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, words))})"


_RANK = r"(?:top\d+\.)?"
LABELLING_ENDING = re.compile(_RANK + _any_of(_BESIDE_LABELS))
LABELS_NAME = re.compile(rf"(?P<stem>.*?)\.{_RANK}{_any_of(LABELS)}")
RUNNER_UP = re.compile(rf".*\.top\d+\.{_any_of(LABELS)}")
# What csp-iu writes for people, and never takes from a folder as an input.
NAME_FOR_PEOPLE = re.compile(
    rf".*\.{_any_of(each for each in _ALL if each not in LABELS)}"
    f"|{_any_of([INDEX, DEFAULT_FOLDER, EARLIER_FOLDER])}"
)


def ranked(ending: str, rank: int) -> str:
    """Rank 1 is the best labelling."""
    return ending if rank == 1 else f"top{rank}.{ending}"


def ranked_endings(ranks: int) -> list[str]:
    return [ranked(ending, rank) for rank in range(1, ranks + 1) for ending in _OF_EACH_RANK]


@dataclass(frozen=True)
class Outputs:
    """Where a result is wanted. It writes those of its files that have a place here.

    `files` are by ending. They lie in one folder, and change together. `extras` are further files,
    by the option that names them.
    """

    files: Mapping[str, Path] = field(default_factory=dict)
    extras: Mapping[str, Path] = field(default_factory=dict)

    @classmethod
    def in_folder(
        cls, folder: Path | None, stem: str, endings: Collection[str], **extras: Path | None
    ) -> Self:
        files = {ending: folder / f"{stem}.{ending}" for ending in endings} if folder else {}
        return cls(files, {option: path for option, path in extras.items() if path})

    @classmethod
    def named(cls, ending: str, path: Path | None) -> Self:
        """A result's one file under the user's own name for it, if it is wanted."""
        return cls({ending: path} if path else {})

    def relatives(self) -> Iterator[Path]:
        """All that an earlier labelling of this stem may have left, without listing the folder."""
        if (labels := self.files.get(LABELS[0])) is None:
            return
        start = labels.name.removesuffix(LABELS[0])
        yield from (labels.with_name(start + ending) for ending in _BESIDE_LABELS)
        for rank in count(2):
            paths = [labels.with_name(start + ranked(ending, rank)) for ending in _OF_EACH_RANK]
            if not any(map(os.path.lexists, paths)):
                return
            yield from paths
