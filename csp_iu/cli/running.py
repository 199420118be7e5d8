"""Run a command's jobs, print what comes of them, and exit with the highest status."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from csp_iu.batch.job import AnyJob, Outcome
from csp_iu.cli.options import Workers
from csp_iu.cli.phrases import Lines, wrote
from csp_iu.cli.terminal import complain, print_json, say, showing_progress
from csp_iu.io.runs.names import INDEX
from csp_iu.report.index import has_index
from csp_iu.tasks.results import Exit, Result

if TYPE_CHECKING:
    from csp_iu.batch.inputs import Inputs


def run(
    jobs: Sequence[AnyJob],
    as_json: bool,
    workers: Workers | None = None,
    summary: Callable[[list[Outcome]], Lines] | None = None,
    *,
    lists_files: bool = True,
    indexed: bool = False,
    review: Callable[[list[Outcome]], list[Outcome]] | None = None,
) -> NoReturn:
    """`summary` ends a run over several inputs. `indexed` asks for an index in the folder.

    `review` revises outcomes that depend on each other. They are then printed when all are in.
    """
    from csp_iu.batch.runner import run_jobs

    workers, is_alone = workers or Workers(), len(jobs) == 1
    done, worst = list[Outcome](), Exit.ANSWER
    with (
        showing_progress(len(jobs)) as advance,
        closing(run_jobs(jobs, workers.jobs, workers.scheduler, indexed)) as outcomes,
    ):
        try:
            for outcome in outcomes:
                done.append(outcome)
                worst = max(worst, outcome.exit)
                if review is None:
                    _print(outcome, as_json, is_alone, lists_files)
                advance()
        except KeyboardInterrupt:
            worst = Exit.INTERRUPTED
    if review is not None:
        for outcome in (done := review(done)):
            _print(outcome, as_json, is_alone, lists_files)
    if skipped := sum(each.is_reused for each in done):
        say(f"Skipped {skipped:,} of {len(jobs):,} inputs: an earlier run did them.", stderr=True)
    if summary is not None and done and not is_alone and not as_json:
        for line in summary(done):
            say(line)
    if indexed and any(each.card for each in done):
        folder = jobs[0].replaced[0].parent
        if has_index(folder):
            say(wrote(folder / INDEX), stderr=as_json)
    raise typer.Exit(worst)


def wants_index(paths: Iterable[Path], inputs: Sequence["Inputs"]) -> bool:
    """Whether the user named several inputs, or a folder that is not itself one input."""
    return len(inputs) > 1 or any(path.is_dir() and path != inputs[0].path for path in paths)


def finish(result: Result, lines: Lines, as_json: bool) -> NoReturn:
    """End a command whose one result is for all its inputs, and so needs no jobs."""
    if as_json:
        print_json(result.to_dict())
    else:
        for line in [*lines, *map(wrote, result.files)]:
            say(line)
    raise typer.Exit(result.exit_status)


def _print(outcome: Outcome, as_json: bool, is_alone: bool, lists_files: bool) -> None:
    if (error := outcome.error) is not None:
        complain(error if is_alone or outcome.name in error else f"{outcome.name}: {error}")
    if as_json:
        print_json(outcome.to_dict())
        return
    for line in outcome.lines:
        say(list(line))
    for path in outcome.files if lists_files else ():
        say(wrote(path))
