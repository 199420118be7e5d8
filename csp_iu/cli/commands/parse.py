"""`csp-iu parse`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.batch.job import Job
from csp_iu.cli import options
from csp_iu.cli.phrases import Lines, bold, status
from csp_iu.cli.running import run

if TYPE_CHECKING:
    from csp_iu.tasks.parse import Parse


def command(
    grammar: Annotated[
        str, typer.Argument(metavar="GRAMMAR", help="A YAML file or a bundled name.")
    ],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A string of its terminals.")],
    as_json: options.Json = False,
) -> None:
    """Say which classes of a grammar accept a string, and how."""
    from csp_iu.batch.inputs import Inputs

    run([Job("parse", Inputs(text), partial(csp_iu.parse, grammar, text), _show)], as_json)


def _show(_: str, found: "Parse") -> Lines:
    if not found:
        yield [status(found.status), f": {found.problem}"]
    for name, derivation in found.derivations.items():
        yield [status(found.status), " as ", bold(name)]
        yield f"  {derivation.tree.bracketed()}"
        if derivation.odds:
            yield f"  {derivation.odds}"
