"""Count the labellings of one scene or model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csp_iu.batch.job import Exit, Outcome, Record, finite
from csp_iu.batch.jobs.spaces import SpaceJob
from csp_iu.batch.sources import SpaceSource
from csp_iu.budget import Budget, progress
from csp_iu.io.output import write_table
from csp_iu.tasks.labelings import Space

# Whoever asks for possible labels often has too many labellings to count, and should not wait.
_COUNTING_SHARE = 0.1


@dataclass(frozen=True)
class CountJob(SpaceJob):
    time_limit: float
    possible: bool = False
    output: Path | None = None

    @property
    def result_files(self) -> list[Path]:
        return list(filter(None, [self.output]))

    def work(self) -> Outcome:
        progress.info("reading the input")
        space = self.source.space()
        budget = Budget(self.time_limit)
        progress.info("counting")
        count = space.count(Budget(self.time_limit * _COUNTING_SHARE) if self.possible else budget)
        value, exact, interrupted = int(count), count.exact, count.interrupted
        details: Record = {"files": []}
        if self.possible and not interrupted:
            try:
                details = self._possible_labels(space, budget)
            except KeyboardInterrupt:
                interrupted = True
            else:
                if any(details["possible"]):
                    value = max(value, 1)
                elif len(space.network):
                    exact |= details["possible_complete"]
        record = {
            "count": value if exact else None,
            "exact": exact,
            "lower_bound": value,
            **space_record(self.source, space),
            "seconds": round(budget.elapsed, 6),
            "interrupted": interrupted,
            **details,
        }
        return Outcome(record, exit_for(bool(value), exact, interrupted))

    def _possible_labels(self, space: Space, budget: Budget) -> Record:
        progress.info("finding possible labels")
        found = space.possible_labels(budget)
        for path in self.outputs:
            write_table(path, found.columns())
        return {
            "region_ids": space.region_ids.tolist(),
            "possible": found.names,
            "possible_complete": found.complete,
            "files": list(map(str, self.outputs)),
        }


def space_record(source: SpaceSource, space: Space) -> Record:
    """What is being labelled. `domains` pairs a number of labels with the regions that have it."""
    return {
        "regions": len(space.network),
        "labels": list(space.label_names),
        "domains": np.column_stack(np.unique(space.sizes, return_counts=True)).tolist(),
        "grid": source.scene.grid,
        "max_cost": None if source.max_cost is None else finite(source.max_cost),
    }


def exit_for(any_exist: bool, settled: bool, interrupted: bool) -> Exit:
    return Exit.of("feasible" if any_exist else "infeasible" if settled else "unknown", interrupted)
