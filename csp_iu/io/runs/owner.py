"""Whose a result is."""

import json
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

from csp_iu.io.paths import holding_file


@dataclass(frozen=True)
class Owner:
    """A command, and what it was run on. Runs with equal keys replace each other's results."""

    command: str
    key: str
    reads: frozenset[Path] = frozenset()  # resolved

    @classmethod
    def of(
        cls,
        command: str,
        data: Iterable[Path | None] = (),
        knowledge: Iterable[Path] = (),
        *,
        name: str = "",
        updated: Collection[Path] = (),
    ) -> Self:
        """Data counts by its path, size and date, but knowledge only by its path.

        So editing the rules and running again replaces a result, while a new photo under an old
        name does not. None stands for data in memory, which equals no other. `name` tells inputs
        apart that are no files, and `updated` are inputs that the run itself adds to.
        """
        updated = set(map(resolved, updated))
        reads = list(map(resolved, knowledge))
        facts: list[object] = [command, name, *map(str, reads)]
        for path in data:
            if path is None:
                facts.append(os.urandom(16).hex())
                continue
            reads.append(file := resolved(holding_file(path)))
            facts.append([str(resolved(path)), None if file in updated else _size_and_date(file)])
        return cls(command, sha256(json.dumps(facts).encode()).hexdigest(), frozenset(reads))


def resolved(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a loop of links for the reader to report."""
    return Path(os.path.realpath(path))


def _size_and_date(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
