"""Find the optimum of one model file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csp_iu.batch.job import Exit, Job, Outcome, finite
from csp_iu.budget import progress
from csp_iu.io.models import read_network, write_solution
from csp_iu.io.output import write_table
from csp_iu.solvers.optimise import Engine, solve


@dataclass(frozen=True)
class SolveJob(Job):
    model: Path
    time_limit: float
    evidence: Path | None = None
    engine: Engine = "native"
    output: Path | None = None

    @property
    def name(self) -> str:
        return str(self.model)

    @property
    def data(self) -> list[Path]:
        return list(filter(None, [self.model, self.evidence]))

    @property
    def result_files(self) -> list[Path]:
        return list(filter(None, [self.output]))

    def work(self) -> Outcome:
        progress.info("reading the model")
        network = read_network(self.model, self.evidence)
        solution = solve(network, self.time_limit, self.engine)
        labels = solution.labels
        if labels is not None and self.output is not None:
            if self.output.suffix.lower() == ".csv":
                write_table(self.output, {"variable": np.arange(len(labels)), "value": labels})
            else:
                write_solution(self.output, labels)
        record = {
            "status": solution.status,
            "cost": finite(solution.cost),
            "bound": finite(solution.bound + 0.0),  # Adding turns -0.0 into 0.0.
            "gap": finite(solution.gap),
            "variables": len(network),
            "seconds": round(solution.seconds, 6),
            "interrupted": solution.interrupted,
            "labels": None if labels is None else labels.tolist(),
            "files": [] if labels is None else list(map(str, self.outputs)),
        }
        return Outcome(record, Exit.of(solution.status, solution.interrupted))
