"""What every job has, and what it gives back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

from csp_iu.assumptions import Assumptions, assumed, assuming
from csp_iu.errors import CspIuError
from csp_iu.io.paths import holding_file
from csp_iu.io.runs.earlier import Move
from csp_iu.io.runs.owner import Owner
from csp_iu.io.runs.run import Run, running

# What `--json` prints. The terminal shows nothing that is not in it.
Record = dict[str, Any]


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
        if status in ("infeasible", "inconsistent"):
            return cls.NEGATIVE
        return cls.UNKNOWN if status in ("unknown", "undecided") else cls.ANSWER


@dataclass(frozen=True)
class Outcome:
    record: Record
    exit: Exit


@dataclass(frozen=True)
class Job(ABC):
    """One input's work. It carries the user's assumptions to whichever process runs it."""

    assumptions: Assumptions = field(default_factory=assumed, kw_only=True)

    @property
    @abstractmethod
    def name(self) -> str:
        """The input, as the user named it."""

    @property
    @abstractmethod
    def data(self) -> list[Path]:
        """What the job works on, as the user named it: its input, and that input's partners."""

    @property
    def knowledge(self) -> list[Path]:
        """The files of its knowledge bases."""
        return []

    @property
    def inputs(self) -> list[Path]:
        """Every file that the job reads."""
        return [*map(holding_file, self.data), *self.knowledge]

    @property
    @abstractmethod
    def result_files(self) -> list[Path]:
        """The files that its result may have. They lie in one folder, and change together."""

    @property
    def outputs(self) -> list[Path]:
        """Every file that the job may replace: the result's, and any that an option names."""
        return self.result_files

    @property
    def updated(self) -> list[Path]:
        """Files that the job may add to, and so may also read."""
        return []

    @abstractmethod
    def work(self) -> Outcome: ...

    def relatives(self) -> Iterable[Path]:
        """Further files that an earlier result of the same name may have."""
        return ()

    def summary(self, record: Record) -> Record | None:
        """What the folder's register keeps about the result."""
        return None

    def is_final(self, outcome: Outcome) -> bool:
        """Whether more time could not have changed this outcome, so that it may be reused."""
        record = outcome.record
        if outcome.exit > Exit.NEGATIVE:
            return False
        if (time_limit := getattr(self, "time_limit", None)) is None:
            return True
        if record.get("status") == "approximate" and "method" in record:
            return bool(record["seconds"] < time_limit / 2)  # Clearly before the limit.
        searches = [each["complete"] for each in record.get("models", {}).values()]
        return record.get("status") == "optimal" and all(
            [record.get("top_complete", True), *searches]
        )

    def run(self, spared: Collection[Path] = ()) -> Outcome:
        """Do the work. Bad input is an outcome like any other, so that other jobs go on.

        `spared` are other jobs' inputs, which must stay where they are.
        """
        command = type(self).__name__.removesuffix("Job").lower()
        name = Path(self.name).name
        owner = Owner.of(command, self.data, self.knowledge, name=name, updated=self.updated)
        run = Run(owner, self.result_files, self.relatives(), spared)
        try:
            with assuming(**vars(self.assumptions)), running(run):
                outcome = self.work()
                run.summary = self.summary(outcome.record)
        except CspIuError as error:
            outcome = Outcome({"error": str(error)}, Exit.BAD_INPUT)
        record = {"input": self.name, **outcome.record}
        if run.moves:
            record["moved"] = move_records(run.moves)
        return Outcome(record, outcome.exit)


def move_records(moves: Iterable[Move]) -> list[Record]:
    return [{"from": str(source), "to": str(target)} for source, target in moves]


def finite(number: float) -> float | None:
    """JSON has no infinity."""
    return number if math.isfinite(number) else None
