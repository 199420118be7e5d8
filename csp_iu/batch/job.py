"""What every job has, and what it gives back."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

from csp_iu.assumptions import Assumptions, assumed, assuming
from csp_iu.errors import CspIuError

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
    def inputs(self) -> list[Path]:
        """Every file that the job reads."""

    @property
    @abstractmethod
    def outputs(self) -> list[Path]:
        """Every file that the job may write."""

    @abstractmethod
    def work(self) -> Outcome: ...

    def keep_only(self, written: Sequence[Path]) -> list[str]:
        """Set this job's other outputs aside, and give the names of those that it wrote."""
        from csp_iu.io.output import set_aside  # `--help` should not wait for NumPy.

        for stale in set(self.outputs) - set(written):
            set_aside(stale)
        return list(map(str, written))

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

    def run(self) -> Outcome:
        """Do the work. Bad input is an outcome like any other, so that other jobs go on."""
        try:
            with assuming(**vars(self.assumptions)):
                outcome = self.work()
        except CspIuError as error:
            outcome = Outcome({"error": str(error)}, Exit.BAD_INPUT)
        return Outcome({"input": self.name, **outcome.record}, outcome.exit)


def finite(number: float) -> float | None:
    """JSON has no infinity."""
    return number if math.isfinite(number) else None
