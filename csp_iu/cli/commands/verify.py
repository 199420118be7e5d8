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
    from csp_iu.language import Source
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
            yield [dim(f"    {_place(each, result.kb.path)}"), each.text]
    if result.status != "inconsistent" and (witnesses := result.scenes):
        yield "  Scenes that obey every hard rule:"
        for number, witness in enumerate(witnesses[:_MOST_DRAWN], 1):
            yield from _draw(number, witness, result.kb.label_names)
        yield from more(len(witnesses) - _MOST_DRAWN)


def _place(source: "Source", verified: Path | None) -> str:
    """A file that is extended keeps its folder, since it may have the same name."""
    if not source.file or not source.line:
        return ""
    file = Path(source.file)
    return f"{file.name if file == verified else file}:{source.line}: "


def _draw(number: int, witness: "Witness", names: list[str]) -> Lines:
    first, *others = _rows(witness, names)
    yield [dim(f"  {number:>3}  "), first, dim(f"   {_size(witness)}")]
    yield from (" " * 7 + line.rstrip() for line in others)


def _rows(witness: "Witness", names: list[str]) -> list[str]:
    """A volume's slices stand side by side, from front to back."""
    shown = [names[label] for label in witness.labels]
    if witness.cells.size > _MOST_CELLS_DRAWN:
        return [f"(too large to draw; it shows {', '.join(shown)})"]
    words = [name.ljust(max(map(len, shown))) for name in (*names, "-")]
    return [
        " | ".join(" ".join(words[label] for label in part) for part in row)
        for row in witness.slices.swapaxes(0, 1)
    ]


def _size(witness: "Witness") -> str:
    from csp_iu.geometry import UNITS

    layout, size = witness.layout, witness.size_text
    if layout.metres:
        unit = "m" if layout.depths is None else layout.grid.length_unit
        size += f" of {layout.metres / UNITS[unit].size:g} {unit}"
    if len({length for lengths in layout.sides for length in lengths}) > 1:
        slices = "" if layout.depths is None else f"slices of {layout.depths.tolist()}, "
        rows, columns = layout.heights.tolist(), layout.widths.tolist()
        size += f", in {slices}rows of {rows} and columns of {columns}"
    return size
