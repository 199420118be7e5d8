"""The cheapest labelling of a network."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csp_iu.budget import DEFAULT_TIME_LIMIT
from csp_iu.io.models import write_solution
from csp_iu.io.output import write_table
from csp_iu.io.runs.names import SOLUTION, Outputs
from csp_iu.io.runs.owner import owner_of
from csp_iu.network import Network
from csp_iu.solvers import optimise, solution
from csp_iu.solvers.optimise import Engine
from csp_iu.tasks.results import Exit, Record, Result


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution(solution.Solution, Result):
    """The best labelling found, if any, and a cost that no labelling is below."""

    endings = (SOLUTION,)

    variables: int

    @property
    def exit_status(self) -> Exit:
        return Exit.of(self.status, self.interrupted)

    @property
    def is_final(self) -> bool:
        return self.status in ("optimal", "infeasible")

    def record(self) -> Record:
        return {
            "status": self.status,
            "cost": self.cost,
            "bound": self.bound,
            "gap": self.gap,
            "variables": self.variables,
            "seconds": round(self.seconds, 6),
            "interrupted": self.interrupted,
            "labels": self.labels,
        }

    def write(self, outputs: Outputs) -> Iterator[Path]:
        if (path := outputs.files.get(SOLUTION)) and self.labels is not None:
            if path.suffix.lower() == ".csv":
                write_table(path, {"variable": np.arange(self.variables), "value": self.labels})
            else:
                write_solution(path, self.labels)
            yield path


def solve(
    network: Network, time_limit: float | None = DEFAULT_TIME_LIMIT, engine: Engine = "native"
) -> Solution:
    """The cheapest labelling of a network.

    When time runs out, or on Ctrl-C, the best labelling so far comes back with a lower bound.
    The engine `cpsat` gives the whole network to CP-SAT, which is far slower.
    """
    found = optimise.solve(network, time_limit, engine)
    owner = owner_of("solve", "network", (), network)
    return Solution(**vars(found), variables=len(network), owner=owner)
