"""`--series`, for `check` and `repair`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csp_iu.batch.job import AnyJob, Job
from csp_iu.cli.phrases import Lines, counted, dim, table, wrote
from csp_iu.errors import InputError
from csp_iu.report.wording import area_text

if TYPE_CHECKING:
    from csp_iu.language import KnowledgeBase
    from csp_iu.tasks.series.results import SeriesResult

_MOST_TRANSITIONS = 12
_FILES_AT_EACH_END = 6  # A video has a file for each frame, and the files of the whole come last.


def refuse_options(**given: object) -> None:
    """Refuse those options that were given, since they have no meaning for a series."""
    if names := [f"--{name}" for name, value in given.items() if value]:
        raise InputError(f"--series cannot be used with {' or '.join(names)}")


def series_job(
    command: str,
    kind: type["SeriesResult"],
    task: Callable[..., Any],
    show: Callable[[str, Any], Lines],
    paths: Sequence[Path],
    kb: "KnowledgeBase",
    folder: Path | None,
    scores: Path | None = None,
) -> AnyJob:
    """`task` returns a result of this `kind`."""
    from csp_iu.batch.series import SeriesInputs

    inputs = SeriesInputs.of(paths, kb, scores)
    outputs = inputs.maps.outputs(folder, kind.endings, with_maps=kind.writes_maps)
    return Job(command, inputs, task, show, outputs)


def show_transitions(result: "SeriesResult") -> Lines:
    dates, rows, titles = result.dates, result.transitions, list(result.states)
    unit = result.area_unit
    span = f"{counted(len(dates), 'date')}, {dates[0]} to {dates[-1]}"
    if not rows:
        yield f"  No pixel changes its label over {span}."
        return
    yield f"  Transitions over {span}:"
    totals = {title: sum(row[title] for row in rows) for title in titles}
    shown = [*rows[:_MOST_TRANSITIONS], {"from": "all", "to": "", **totals}]
    yield from table(
        ["from", "to", *(f"{title} ({unit})" for title in titles)],
        ([row["from"], row["to"], *(area_text(row[at], unit) for at in titles)] for row in shown),
        left=2,
    )
    if (rest := len(rows) - _MOST_TRANSITIONS) > 0:
        yield dim(f"  'all' includes {counted(rest, 'smaller transition')}; --json lists all")


def show_files(files: Sequence[Path]) -> Lines:
    if (between := len(files) - 2 * _FILES_AT_EACH_END) <= 1:
        yield from map(wrote, files)
        return
    yield from map(wrote, files[:_FILES_AT_EACH_END])
    yield dim(f"  wrote {between:,} more like these")
    yield from map(wrote, files[-_FILES_AT_EACH_END:])
