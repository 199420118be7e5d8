"""What every task's result can do: give its command's record, and write its command's files."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Protocol

from csp_iu.io.paths import case_of, checked_path
from csp_iu.io.runs.earlier import Move, announce
from csp_iu.io.runs.names import Outputs
from csp_iu.io.runs.owner import Owner
from csp_iu.io.runs.partials import clear_abandoned
from csp_iu.io.runs.register import HIDDEN_FOLDER
from csp_iu.io.runs.run import Run, running
from csp_iu.report.index import Card, Index

Record = dict[str, Any]

_PLAIN = {str, int, bool, type(None)}


class Exit(IntEnum):
    """Exit statuses. Over several inputs, the highest counts."""

    ANSWER = 0
    NEGATIVE = 1
    BAD_INPUT = 2
    UNKNOWN = 3
    INTERRUPTED = 130

    @classmethod
    def of(cls, status: str, interrupted: bool = False) -> "Exit":
        if interrupted:
            return cls.INTERRUPTED
        if status in ("infeasible", "inconsistent", "invalid", "rejected"):
            return cls.NEGATIVE
        return cls.UNKNOWN if status in ("unknown", "undecided") else cls.ANSWER


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(ABC):
    """A subclass gives `record`, `exit_status` and `is_final`. With files, it has `write` too."""

    endings: ClassVar[Sequence[str]] = ()  # of the files that it may write

    owner: Owner = field(repr=False)
    files: list[Path] = field(default_factory=list, init=False, repr=False)  # as last saved

    @abstractmethod
    def record(self) -> Record:
        """The keys that are the command's own. Values may hold arrays, paths and dataclasses."""

    @property
    @abstractmethod
    def exit_status(self) -> Exit: ...

    @property
    @abstractmethod
    def is_final(self) -> bool:
        """Whether more time could not have changed this result."""

    def to_dict(self) -> Record:
        """What the command prints with `--json`."""
        return _json_object({"input": self.owner.name, **self.record(), "files": self.files})

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the command's files, and return their paths. Files in the way move aside."""
        from csp_iu.io.output import protect_inputs

        folder = checked_path("folder", folder)
        outputs = self.outputs_in(folder)
        protect_inputs(outputs.files.values(), self.owner.reads)
        with tending([folder]) as (indexes, moves):
            with running(Run.of(self.owner, outputs, moves)) as run:
                card = self.write_within(run, outputs)
            if card is not None:
                indexes[folder].note(card)
        return self.files.copy()

    def outputs_in(self, folder: Path) -> Outputs:
        """Where `save` writes. A result with no files of its own is saved as its record."""
        return Outputs.in_folder(folder, self.stem, self.endings or [f"{self.owner.command}.json"])

    @property
    def stem(self) -> str:
        return (self.owner.name and case_of(Path(self.owner.name))) or self.owner.command

    def write(self, outputs: Outputs) -> Iterator[Path]:
        """Write the files that have a place in `outputs`, and yield their paths."""
        from csp_iu.io.output import atomic_write

        for path in outputs.files.values():
            self.files[:] = [path]
            with atomic_write(path) as partial:
                partial.write_text(json.dumps(self.to_dict()) + "\n", encoding="utf-8")
            yield path

    def card(self, owner: Owner, files: list[Path]) -> Card | None:
        """What a folder's index shows of the result and its files, if anything."""
        return None

    def write_within(self, run: Run, outputs: Outputs) -> Card | None:
        """The step that `save` and the command share. Returns the card that it enters."""
        self.files[:] = list(self.write(outputs))
        card = self.card(run.owner, self.files) if outputs.files else None
        run.summary = card and vars(card)
        return card


@contextmanager
def tending(
    folders: Collection[Path], indexed: bool = False
) -> Iterator[tuple[dict[Path, Index], list[Move]]]:
    """Yield each folder's index, and a list for the files that are moved aside.

    However the block ends, the indexes are brought up to date and the moves are announced.
    `indexed` asks for an index where there is none.
    """
    indexes, moves = {folder: Index(folder, indexed) for folder in folders}, list[Move]()
    with ExitStack() as stack:
        stack.callback(clear_abandoned, [*folders, *(each / HIDDEN_FOLDER for each in folders)])
        stack.callback(announce, moves)
        for index in indexes.values():
            stack.callback(index.refresh, moves)
        yield indexes, moves


class Search(Protocol):
    """The result of whatever optimises."""

    @property
    def status(self) -> str: ...
    @property
    def cost(self) -> float: ...
    @property
    def bound(self) -> float: ...
    @property
    def seconds(self) -> float: ...
    @property
    def interrupted(self) -> bool: ...


def search_record(result: Search) -> Record:
    bound = min(result.bound, result.cost)
    return {
        "status": result.status,
        "cost": result.cost,
        "bound": bound,
        "gap": result.cost - bound,
        "seconds": round(result.seconds, 6),
        "interrupted": result.interrupted,
    }


def moves_record(moves: Sequence[Move]) -> Record:
    pairs = [{"from": str(source), "to": str(target)} for source, target in moves]
    return {"moved": pairs} if pairs else {}


def _json_object(record: Mapping[str, Any]) -> Record:
    # Most values need no work, and a mask may have a hundred thousand violations.
    return {key: each if type(each) in _PLAIN else _as_json(each) for key, each in record.items()}


def _as_json(value: Any) -> Any:
    """Plain lists, dicts, texts and numbers. JSON has no infinity, so that becomes None."""
    if type(value) in (list, tuple):
        return [each if type(each) in _PLAIN else _as_json(each) for each in value]
    if isinstance(value, float):
        return float(value) + 0.0 if math.isfinite(value) else None  # Adding turns -0.0 into 0.0.
    if isinstance(value, dict):
        return _json_object(value)
    if isinstance(value, str | Path):
        return str(value)
    if hasattr(value, "tolist"):  # from NumPy
        return _as_json(value.tolist()) if value.dtype.kind == "f" else value.tolist()
    return _json_object(value._asdict() if hasattr(value, "_asdict") else vars(value))
