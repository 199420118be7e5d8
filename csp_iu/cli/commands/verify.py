"""`csp-iu verify`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.batch.job import Job
from csp_iu.cli import options
from csp_iu.cli.phrases import Lines, bold, counted, dim, duration, more, status
from csp_iu.cli.running import run

if TYPE_CHECKING:
    from csp_iu.tasks.verify import Verification
    from csp_iu.verification import Witness

_MOST_DRAWN = 20
_MOST_CELLS_DRAWN = 49


def command(
    knowledge: Annotated[str, typer.Argument(metavar="KB", help="A YAML file or a bundled name.")],
    folder: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Write the witnesses here."),
    ] = None,
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    as_json: options.Json = False,
) -> None:
    """Check that a knowledge base can be obeyed, with no image."""
    from csp_iu.batch.inputs import Inputs
    from csp_iu.tasks.verify import verification_outputs

    kb = csp_iu.load_knowledge(knowledge)
    task, outputs = partial(csp_iu.verify, time_limit=time_limit), verification_outputs(folder, kb)
    run([Job("verify", Inputs(kb.name, kbs=[kb]), task, _show, outputs)], as_json)


def _show(name: str, result: "Verification") -> Lines:
    severities: list[str] = [finding.severity for finding in result.findings]
    counts = [counted(severities.count(word), word) for word in ("error", "warning")]
    facts = ", ".join([*counts, duration(result.seconds)])
    yield [bold(name), ": ", status(result.status), f", {facts}"]
    for finding in result.findings:
        yield ["  ", status(finding.severity), f": {finding.message}"]
        for each in finding.rules:
            where = f"{Path(each.file).name}:{each.line}: " if each.file and each.line else ""
            yield [dim(f"    {where}"), each.text]
    if result.status != "inconsistent" and (witnesses := result.scenes):
        yield "  Scenes that obey every hard rule:"
        for number, witness in enumerate(witnesses[:_MOST_DRAWN], 1):
            yield from _draw(number, witness, result.kb.label_names)
        yield from more(len(witnesses) - _MOST_DRAWN)


def _draw(number: int, witness: "Witness", names: list[str]) -> Lines:
    heights, widths = witness.layout.heights.tolist(), witness.layout.widths.tolist()
    size = f"{sum(widths)}x{sum(heights)} px"
    if metres := witness.layout.metres:
        size += f" of {metres:g} m"
    if len({*heights, *widths}) > 1:
        size += f", in rows of {heights} and columns of {widths}"
    rows = [[names[label] if label >= 0 else "-" for label in row] for row in witness.cells]
    if witness.cells.size > _MOST_CELLS_DRAWN:
        shown = ", ".join(names[label] for label in witness.labels)
        rows = [[f"(too large to draw; it shows {shown})"]]
    width = max(len(name) for row in rows for name in row)
    first, *others = (" ".join(name.ljust(width) for name in row) for row in rows)
    yield [dim(f"  {number:>3}  "), first, dim(f"   {size}")]
    yield from (" " * 7 + line.rstrip() for line in others)
