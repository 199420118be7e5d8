"""`csp-iu solve`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

import csp_iu
from csp_iu.batch.job import Job
from csp_iu.cli import options
from csp_iu.cli.phrases import Lines, counted, dim, headline
from csp_iu.cli.running import run
from csp_iu.errors import InputError
from csp_iu.io.runs.names import SOLUTION, Outputs

if TYPE_CHECKING:
    from csp_iu.solvers.optimise import Engine
    from csp_iu.tasks.solve import Solution

_MOST_VALUES = 40


def command(
    *,
    models: Annotated[
        list[Path], typer.Argument(metavar="MODEL", help="UAI or WCSP files, compressed or not.")
    ],
    evidence: options.Evidence = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="Write the labelling: .csv, or else as UAI MPE."
        ),
    ] = None,
    engine: options.Engine = "native",
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    workers: options.Workers,
    as_json: options.Json = False,
) -> None:
    """Find the cheapest labelling of a model file, and prove it."""
    from csp_iu.batch.inputs import Inputs

    if output is not None and len(models) > 1:
        raise InputError(f"-o writes one labelling, but there are {len(models)} models")
    partners = {"evidence": evidence} if evidence else {}
    inputs = [Inputs(str(each), role="network", path=each, partners=partners) for each in models]
    task = partial(csp_iu.solve, time_limit=time_limit, engine=cast("Engine", engine))
    jobs = [Job("solve", each, task, _show, Outputs.named(SOLUTION, output)) for each in inputs]
    run(jobs, as_json, workers)


def _show(name: str, solution: "Solution") -> Lines:
    yield headline(name, solution, counted(solution.variables, "variable"))
    if (labels := solution.labels) is not None and len(labels) and not solution.files:
        rest = " ... (-o FILE or --json gives all)" if len(labels) > _MOST_VALUES else ""
        yield ["  " + " ".join(map(str, labels[:_MOST_VALUES])), dim(rest)]
