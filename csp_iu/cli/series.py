"""`--series`, for `check` and `repair`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from csp_iu.batch.job import AnyJob, Job
from csp_iu.cli.phrases import Lines, counted, dim, table
from csp_iu.errors import InputError

if TYPE_CHECKING:
    from csp_iu.language import KnowledgeBase
    from csp_iu.tasks.series.results import SeriesResult

_MOST_TRANSITIONS = 12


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
    span = f"{counted(len(dates), 'date')}, {dates[0]} to {dates[-1]}"
    if not rows:
        yield f"  No pixel changes its label over {span}."
        return
    yield f"  Transitions over {span}:"
    digits = int(result.area_unit != "px") * 2
    totals = {title: sum(row[title] for row in rows) for title in titles}
    shown = [*rows[:_MOST_TRANSITIONS], {"from": "all", "to": "", **totals}]
    yield from table(
        ["from", "to", *(f"{title} ({result.area_unit})" for title in titles)],
        ([row["from"], row["to"], *(f"{row[at]:,.{digits}f}" for at in titles)] for row in shown),
        left=2,
    )
    if (rest := len(rows) - _MOST_TRANSITIONS) > 0:
        yield dim(f"  'all' includes {counted(rest, 'smaller transition')}; --json lists all")
