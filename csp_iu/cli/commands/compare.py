"""`csp-iu compare`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from csp_iu.batch.job import Record
from csp_iu.cli import options, terminal
from csp_iu.cli.phrases import counted, duration, show_files
from csp_iu.cli.terminal import say

# By key in the record: the heading, and how to write a value.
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
    knowledge: options.Knowledge,
    images: Annotated[
        list[Path] | None, typer.Argument(metavar="IMAGE", help="Images, or folders of them.")
    ] = None,
    truth: Annotated[
        Path | None,
        typer.Option(metavar="MASK", help="The true labels, or a folder paired by stem."),
    ] = None,
    every_method: Annotated[
        bool, typer.Option("--all", help="Every method, not just plan, relaxation and optimal.")
    ] = False,
    folder: options.Folder = options.DEFAULT_FOLDER,
    segments: options.Segments = None,
    scores: options.Scores = None,
    bands: options.Bands = None,
    grid: options.Grid = None,
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    as_json: options.Json = False,
) -> None:
    """Set approximate methods beside the optimum."""
    from csp_iu.batch.jobs.compare import CompareJob
    from csp_iu.language import load_knowledge
    from csp_iu.tasks.approximate import METHODS
    from csp_iu.tasks.compare import DEFAULT_METHODS

    kb, methods = load_knowledge(knowledge), METHODS if every_method else DEFAULT_METHODS
    sources = options.sources(
        images,
        bands=bands,
        grid=grid,
        segments=segments,
        scores=scores,
        truth=truth,
        output_folder=folder,
    )
    jobs = [CompareJob(each, kb, folder, time_limit, methods, each.truth) for each in sources]
    terminal.run(jobs, _show, as_json)


def _show(record: Record) -> None:
    note = ", interrupted" if record["interrupted"] else ""
    say((record["input"], "bold"), f": {counted(record['regions'], 'region')}{note}")
    methods = record["methods"]
    keys = [key for key in _COLUMNS if any(method[key] is not None for method in methods)]
    rows = (
        ["-" if method[key] is None else _COLUMNS[key][1](method[key]) for key in keys]
        for method in methods
    )
    terminal.table([_COLUMNS[key][0] for key in keys], rows, left=2)
    if any(method["hard_violations"] for method in methods):
        say(("  hard and soft count violations; a cost leaves out the hard ones", "dim"))
    show_files(record)
