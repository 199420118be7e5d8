"""Run jobs, here or on workers, and give their outcomes in order."""

import signal
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from csp_iu.batch.job import AnyJob, Outcome
from csp_iu.batch.ledger import Entry
from csp_iu.batch.processes import LostClusterError, Processes
from csp_iu.budget import Budget
from csp_iu.cores import usable_cores
from csp_iu.errors import CspIuError, InputError
from csp_iu.io.output import protect_inputs
from csp_iu.io.runs.names import INDEX
from csp_iu.io.runs.run import inputs_at_risk
from csp_iu.scene.windows import windows_on
from csp_iu.tasks.results import Exit, tending

if TYPE_CHECKING:
    from csp_iu.batch.cluster import Cluster

# Workers take a second or two to start, so a little work is done sooner without them.
_FEW_JOBS, _FEW_BYTES = 16, 2_000_000
_SECONDS_WORTH_WORKERS = 4.0
_IMPORT_SECONDS = 1.0
_MOST_THREADS = 8  # More would wait for the one that joins their windows.

# Jobs by their place in the input, and outcomes in the order in which they end.
_Waiting = dict[int, AnyJob]
_Spared = frozenset[Path]
_Ending = Generator[tuple[int, Outcome], None, None]


def run_jobs(
    jobs: Sequence[AnyJob],
    workers: int | None = None,
    scheduler: str | None = None,
    indexed: bool = False,
) -> Generator[Outcome, None, None]:
    """No job starts if any would write over an input of any, or over another's output.

    Several jobs are shared among `workers` processes or a Dask cluster, and what an earlier run
    finished is reused. One job runs here, and shares out its windows. After Ctrl-C come the
    outcomes that there are, and then KeyboardInterrupt.

    However the run ends, an index in the output folder is brought up to date. `indexed` asks for
    one where there is none.
    """
    inputs = {path for job in jobs for path in job.inputs.files}
    outputs = [path for job in jobs for path in job.replaced]
    folders = {path.parent for path in outputs}
    protect_inputs([*outputs, *(folder / INDEX for folder in folders if indexed)], inputs)
    _require_own_outputs(jobs)
    with (
        tending(folders, indexed) as (indexes, moves),
        closing(_outcomes(jobs, workers, scheduler, inputs_at_risk(outputs, inputs))) as outcomes,
    ):
        for job, outcome in outcomes:
            moves.extend(outcome.moves)
            if outcome.card is not None:
                indexes[job.replaced[0].parent].note(outcome.card)
            yield outcome


def _outcomes(
    jobs: Sequence[AnyJob], workers: int | None, scheduler: str | None, spared: _Spared
) -> Generator[tuple[AnyJob, Outcome], None, None]:
    with ExitStack() as stack:
        cluster = None
        if scheduler is not None:
            from csp_iu.batch.cluster import Cluster

            cluster = stack.enter_context(Cluster(scheduler))
        if len(jobs) == 1:
            with _sharing_windows(workers, cluster):
                outcome = jobs[0].run()
            yield jobs[0], outcome
        else:
            yield from _resumed(jobs, workers, cluster, spared)


def _require_own_outputs(jobs: Sequence[AnyJob]) -> None:
    """Distinct stems can still clash, as `a` and `a.top2` do under `--top`."""
    owners: dict[str, AnyJob] = {}
    for job in jobs:
        for path in job.replaced:
            if (owner := owners.setdefault(str(path).casefold(), job)) is not job:
                problem = f"both {owner.inputs.name} and {job.inputs.name} would write this"
                raise InputError(f"{problem}; rename one of them", path)


def _resumed(
    jobs: Sequence[AnyJob], workers: int | None, cluster: "Cluster | None", spared: _Spared
) -> Iterator[tuple[AnyJob, Outcome]]:
    entries = list(map(Entry, jobs))
    ready = {at: kept for at, entry in enumerate(entries) if (kept := entry.recall())}
    waiting = {at: job for at, job in enumerate(jobs) if at not in ready}
    if cluster is None:
        ending = _on_this_machine(waiting, workers, spared)
    else:
        ending = _spread(waiting, cluster, spared)
    try:
        for turn in range(len(jobs)):
            while turn not in ready:
                at, outcome = next(ending)
                ready[at] = outcome
                entries[at].keep(outcome)
            yield jobs[turn], ready.pop(turn)
        next(ending, None)  # Ctrl-C may have come with the last job.
    except KeyboardInterrupt:
        yield from ((jobs[at], ready[at]) for at in sorted(ready))
        raise
    finally:
        ending.close()


def _on_this_machine(waiting: _Waiting, workers: int | None, spared: _Spared) -> _Ending:
    """Work here for as long as that is quicker, or until the kernels are compiled for all."""
    count = workers or usable_cores()
    is_little = workers is None and _is_little(list(waiting.values()))
    stays, warm_up = count == 1 or is_little or _nothing_is_compiled(), _IMPORT_SECONDS
    while waiting and stays:
        at, clock = next(iter(waiting)), Budget(None)
        with _sharing_windows(workers, None):
            outcome = _attempt(waiting.pop(at), spared)
        seconds_left, warm_up = (clock.elapsed - warm_up) * len(waiting), 0
        yield at, outcome
        if outcome.exit is Exit.INTERRUPTED:
            raise KeyboardInterrupt
        is_quick = seconds_left < _SECONDS_WORTH_WORKERS or len(waiting) == 1
        stays = count == 1 or (is_little and is_quick)
    if waiting:
        yield from _spread(waiting, Processes(min(count, len(waiting))), spared)


def _is_little(jobs: list[AnyJob]) -> bool:
    if len(jobs) > _FEW_JOBS:
        return False
    files = {path for job in jobs for path in job.inputs.files if path.is_file()}
    return len(jobs) == 1 or sum(path.stat().st_size for path in files) <= _FEW_BYTES


def _nothing_is_compiled() -> bool:
    from numba import config

    return not any(Path(config.CACHE_DIR or Path(__file__).parents[1]).rglob("*.nbi"))


def _spread(waiting: _Waiting, executor: "Processes | Cluster", spared: _Spared) -> _Ending:
    """The first Ctrl-C lets running jobs keep what they have. The second does not."""
    ended: SimpleQueue[Future[Outcome]] = SimpleQueue()
    places: dict[Future[Outcome], int] = {}
    try:
        with _noting_interrupt() as interrupted:
            for at, job in waiting.items():
                if not interrupted.is_set():
                    places[future := executor.submit(_attempt, job, spared)] = at
                    future.add_done_callback(ended.put)
            told = False
            while places:
                if interrupted.is_set() and not told:
                    executor.interrupt()
                    told = True
                with suppress(Empty):
                    at = places.pop(future := ended.get(timeout=0.05))
                    if (outcome := _outcome_of(future, waiting[at])) is not None:
                        yield at, outcome
        if interrupted.is_set():
            raise KeyboardInterrupt
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def _outcome_of(future: Future[Outcome], job: AnyJob) -> Outcome | None:
    """None for a job that was stopped with nothing to show."""
    if future.cancelled() or isinstance(error := future.exception(), KeyboardInterrupt):
        return None
    if isinstance(error, LostClusterError):
        raise error
    if error is not None:
        return _failure(job, error)
    # A cluster knows files by their absolute paths.
    outcome, given = future.result(), {path.absolute(): path for path in job.replaced}
    return replace(outcome, files=[given.get(path, path) for path in outcome.files])


def _attempt(job: AnyJob, spared: _Spared) -> Outcome:
    try:
        return job.run(spared)
    except Exception as error:  # The other jobs go on, whatever it was.
        return _failure(job, error)


def _failure(job: AnyJob, error: BaseException) -> Outcome:
    if isinstance(error, CspIuError):
        problem = str(error)
    elif isinstance(error, MemoryError):
        problem = "this input needs more memory than is free; give fewer --jobs"
    else:
        problem = f"csp-iu failed with {error!r}; run this input alone to see where"
    return job.refusal(problem)


@contextmanager
def _sharing_windows(workers: int | None, cluster: "Cluster | None") -> Iterator[None]:
    count = max(cluster.threads, 1) if cluster else workers or min(usable_cores(), _MOST_THREADS)
    threads = ThreadPoolExecutor(count)  # Segmenters release the interpreter's lock.
    try:
        with windows_on(cluster or threads, count):
            yield
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _noting_interrupt() -> Iterator[threading.Event]:
    interrupted, usual = threading.Event(), signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield interrupted
        return

    def note(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        interrupted.set()

    signal.signal(signal.SIGINT, note)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual)
