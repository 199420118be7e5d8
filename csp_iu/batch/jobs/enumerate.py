"""List the labellings of one scene or model, to a file or to a printer."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from csp_iu.batch.job import Outcome
from csp_iu.batch.jobs.count import exit_for, space_record
from csp_iu.batch.jobs.spaces import SpaceJob
from csp_iu.budget import Budget, progress
from csp_iu.io.tables.labeling_rows import BatchWriter, writing_labelings
from csp_iu.solvers.listing import Labelings
from csp_iu.tasks.labelings import Space


@dataclass(frozen=True)
class EnumerateJob(SpaceJob):
    """`target` is a file, or makes a writer. With no `limit`, `room` gives one from the regions."""

    target: Path | Callable[[Space], BatchWriter]
    time_limit: float
    limit: int | None = None
    room: Callable[[int], int] | None = None
    engine: str = "native"

    @property
    def result_files(self) -> list[Path]:
        return [self.target] if isinstance(self.target, Path) else []

    def work(self) -> Outcome:
        progress.info("reading the input")
        space, limit = self.source.space(), self.limit
        if limit is None and self.room is not None:
            limit = self.room(max(len(space.network), 1))
        budget = Budget(self.time_limit)
        listing = Labelings(space.network, limit, budget, self.engine)
        found, interrupted = 0, False
        with self._writer(space) as write:
            try:
                progress.info("searching")
                for batch in listing.batches():
                    with _uninterrupted():
                        write(batch)
                        found += len(batch)
                    progress.info("%s labellings", f"{found:,}")
            except KeyboardInterrupt:
                interrupted = True
        is_limited = listing.stopped_by == "limit"
        cause = "size" if is_limited and self.limit is None else listing.stopped_by
        record = {
            "count": found,
            "complete": listing.complete,
            "stopped_by": "interrupt" if interrupted else cause,
            **space_record(self.source, space),
            "region_ids": space.region_ids.tolist(),
            "seconds": round(budget.elapsed, 6),
            "interrupted": interrupted,
            "files": list(map(str, self.outputs)),
        }
        return Outcome(record, exit_for(found > 0 or is_limited, listing.complete, interrupted))

    def _writer(self, space: Space) -> AbstractContextManager[BatchWriter]:
        if isinstance(self.target, Path):
            return writing_labelings(self.target, space.region_ids, space.label_names)
        return nullcontext(self.target(space))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, so that no labelling is half written or uncounted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if held:
        signal.raise_signal(signal.SIGINT)
