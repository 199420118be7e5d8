"""Whose a result is."""

import json
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Self

from csp_iu.io.paths import holding_file, source_path, volume_files
from csp_iu.io.pixels.sidecars import companions

if TYPE_CHECKING:
    from csp_iu.language import KnowledgeBase


@dataclass(frozen=True)
class Owner:
    """A command, and what it was run on. Runs with equal keys replace each other's results."""

    command: str
    key: str
    reads: frozenset[Path] = frozenset()  # resolved
    name: str = ""  # the input, as the user named it
    source: str = ""  # which input that is, from any working folder

    @classmethod
    def of(
        cls,
        command: str,
        data: Iterable[Path | None] = (),
        knowledge: Iterable[Path | None] = (),
        *,
        name: str = "",
        updated: Collection[Path] = (),
    ) -> Self:
        """Data counts by its path, size and date, but knowledge only by its path.

        So editing the rules and running again replaces a result, while a new photo under an old
        name does not. None stands for what is in memory, which equals nothing else. The first of
        `data` is the input, and the rest are its partners. `name` tells inputs apart that are no
        files, and `updated` are inputs that the run itself adds to.
        """
        data, knowledge, updated = list(data), list(knowledge), set(map(resolved, updated))
        reads = [resolved(path) for path in knowledge if path]
        facts = [command, Path(name).name, *map(str, reads)]
        for path in sorted(set(filter(None, data))):
            reads += (files := list(map(resolved, files_of(path))))
            versions = [None if file in updated else _size_and_date(file) for file in files]
            facts.append(f"{resolved(path)} {versions}")
        if None in data or None in knowledge:
            facts.append(os.urandom(16).hex())
        key = sha256(json.dumps(facts).encode()).hexdigest()
        source = str(resolved(data[0])) if data and data[0] else name
        return cls(command, key, frozenset(reads), name, source)


def owner_of(command: str, name: str, kbs: Iterable["KnowledgeBase"], *given: object) -> Owner:
    """Whose a result is, from a task's arguments that are paths or arrays, the input first.

    `name` serves where the input is no file. Arguments that are None were left out.
    """
    data = [source_path(each) for each in given if each is not None]
    path = source_path(given[0]) if given else None
    knowledge = [file for kb in kbs for file in knowledge_files(kb)]
    return Owner.of(command, data, knowledge, name=str(path or name))


def knowledge_files(kb: "KnowledgeBase") -> list[Path | None]:
    """Its files, and None if part of it is only in memory."""
    is_on_file = kb.path is not None and all(rule.source.file for rule in kb.rules)
    return [*kb.files] if is_on_file and not kb.measures else [*kb.files, None]


def files_of(path: Path) -> list[Path]:
    """The file that holds an input and, for a VRT or a folder, those that its pixels are in."""
    file = holding_file(path)
    with suppress(OSError):  # It is reported when it is read.
        if file.is_dir():
            return [file, *volume_files(file)]
    return [file, *companions(file)] if file.suffix.lower() == ".vrt" else [file]


def resolved(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a loop of links for the reader to report."""
    return Path(os.path.realpath(path))


def _size_and_date(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
