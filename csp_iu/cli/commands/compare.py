"""`csp-iu compare`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import csp_iu
from csp_iu.batch.job import Job
from csp_iu.cli import options
from csp_iu.cli.phrases import Lines, bold, counted, dim, duration, table
from csp_iu.cli.running import run

if TYPE_CHECKING:
    from csp_iu.tasks.compare import Comparison

# By field of a method's row: the heading, and how to write a value.
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "name": ("method", str),
    "status": ("status", str),
    "cost": ("cost", "{:,.2f}".format),
    "hard_violations": ("hard", "{:,}".format),
    "soft_violations": ("soft", "{:,}".format),
    "agreement": ("agrees", "{:.1%}".format),
    "seconds": ("time", duration),
    "accuracy": ("accuracy", "{:.1%}".format),
}


def command(
    *,
    knowledge: options.Knowledge,
    images: options.Images = None,
    truth: Annotated[
        Path | None,
        typer.Option(metavar="MASK", help="The true labels, or a folder paired by stem."),
    ] = None,
    every_method: Annotated[
        bool, typer.Option("--all", help="Every method, not just plan, relaxation and optimal.")
    ] = False,
    folder: options.Folder = options.DEFAULT_FOLDER,
    scene_options: options.Scenes,
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    as_json: options.Json = False,
) -> None:
    """Set approximate methods beside the optimum."""
    from csp_iu.tasks.compare import DEFAULT_METHODS

    kb, methods = csp_iu.load_knowledge(knowledge), "all" if every_method else DEFAULT_METHODS
    task = partial(csp_iu.compare, methods=methods, time_limit=time_limit)
    jobs = [
        Job("compare", each, task, _show, each.outputs(folder, csp_iu.Comparison.endings))
        for each in scene_options.inputs(images, [kb], output_folder=folder, truth=truth)
    ]
    run(jobs, as_json)


def _show(name: str, comparison: "Comparison") -> Lines:
    note = ", interrupted" if comparison.interrupted else ""
    yield [bold(name), f": {counted(len(comparison.problem.graph), 'region')}{note}"]
    rows, columns = comparison.rows.values(), {}
    for field, (heading, write) in _COLUMNS.items():
        values = [getattr(row, field) for row in rows]
        if any(value is not None for value in values):
            columns[heading] = ["-" if value is None else write(value) for value in values]
    yield from table(list(columns), zip(*columns.values(), strict=True), left=2)
    if any(row.hard_violations for row in rows):
        yield dim("  hard and soft count violations; a cost leaves out the hard ones")
