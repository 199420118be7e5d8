"""The cheapest labelling of a network."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import InputError
from csp_iu.io.models import write_solution
from csp_iu.io.output import write_table
from csp_iu.io.runs.names import SOLUTION, Outputs
from csp_iu.io.runs.owner import owner_of
from csp_iu.network import Network
from csp_iu.solvers import solution
from csp_iu.solvers.optimise import Engine, optimise
from csp_iu.tasks.results import Exit, Record, Result, search_record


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
            **search_record(self),
            "variables": self.variables,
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
    if not isinstance(network, Network):
        raise InputError(
            f"expected a Network, not {type(network).__name__}; "
            "try read_network or Network.from_arrays"
        )
    found = optimise(network, Budget(time_limit), engine)
    owner = owner_of("solve", network.name, (), network)
    return Solution(**vars(found), variables=len(network), owner=owner)
