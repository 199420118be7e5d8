"""Time limits and progress for long work.

Kernels cannot be interrupted, so searches run them in slices of about 20 ms and consult a
`Budget` in between. Progress goes to the logger `csp_iu.progress`.
"""

import logging
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import TypeVar

from csp_iu.errors import InputError, require_type
from csp_iu.jit import compile_clock

DEFAULT_TIME_LIMIT = 60.0
_EFFORT_OF_AN_ITEM = 3e-5  # such as making a cut

_Item = TypeVar("_Item")

progress = logging.getLogger("csp_iu.progress")


@contextmanager
def one_step(message: str | None = None) -> Iterator[None]:
    """Announce a part of a job, and keep back its own progress, whose costs are not the job's."""
    if message is not None:
        progress.info("%s", message)
    was_disabled, progress.disabled = progress.disabled, True
    try:
        yield
    finally:
        progress.disabled = was_disabled


class Budget:
    """The time that one job may take. Compiling kernels does not count against it."""

    def __init__(self, seconds: float | None = DEFAULT_TIME_LIMIT) -> None:
        require_type("time_limit", seconds, Real | None, "a number of seconds")
        if seconds is not None and not seconds >= 0:
            raise InputError(f"the time limit must be 0 or more seconds, not {seconds}")
        self._seconds = math.inf if seconds is None else seconds
        self._start = self._now()
        self.effort = math.inf

    def portion(self, share: float) -> "Budget":
        """A budget for a share of the time that is left."""
        return Budget(share * self.remaining)

    def until_spent(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """The first few items: once the time is up, no more are asked for."""
        if self.spent:
            return
        for item in items:
            yield item
            self.effort -= _EFFORT_OF_AN_ITEM
            if self.spent:
                return

    def with_effort(self, effort: float) -> "Budget":
        """A budget that also ends after so much work, and so at the same step on every run.

        Effort is counted, not timed. Its unit is about a second on a common machine.
        """
        budget = Budget(self.remaining)
        budget.effort = effort
        return budget

    def extended(self, seconds: float) -> "Budget":
        """A budget that ends so many seconds after this one."""
        return Budget(max(0.0, self._seconds + seconds - self.elapsed))

    @staticmethod
    def _now() -> float:
        return time.monotonic() - compile_clock.seconds

    @property
    def elapsed(self) -> float:
        return self._now() - self._start

    @property
    def remaining(self) -> float:
        return max(0.0, self._seconds - self.elapsed)

    @property
    def spent(self) -> bool:
        return self.effort <= 0 or self.elapsed >= self._seconds
