"""What the optimiser returns."""

import math
from dataclasses import dataclass
from enum import StrEnum

from csp_iu.arrays import Ints

TOLERANCE = 1e-6


def is_closed(cost: float, bound: float) -> bool:
    """Whether a gap is narrow enough for `optimal`."""
    return cost - bound <= TOLERANCE * max(1.0, abs(cost))


class Status(StrEnum):
    """How much is known about a labelling."""

    OPTIMAL = "optimal"  # cost minus bound is at most TOLERANCE times the larger of 1 and |cost|
    FEASIBLE = "feasible"  # obeys every hard constraint
    INFEASIBLE = "infeasible"  # proved to have no labelling
    UNKNOWN = "unknown"  # stopped with neither a labelling nor a proof
    APPROXIMATE = "approximate"  # from a method that proves nothing

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True, eq=False)
class Solution:
    """The best labelling found, if any, and a cost that no labelling is below."""

    status: Status
    cost: float
    bound: float
    labels: Ints | None
    seconds: float = 0.0
    interrupted: bool = False
    cpsat_calls: int = 0

    @property
    def gap(self) -> float:
        """The most by which the labelling may miss the optimum."""
        return math.inf if self.labels is None else self.cost - self.bound
