"""`csp-iu enumerate`."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from csp_iu.batch.job import Exit, Record
from csp_iu.cli import options, spaces, terminal
from csp_iu.cli.phrases import duration, show_files
from csp_iu.errors import InputError

if TYPE_CHECKING:
    from csp_iu.batch.job import Job
    from csp_iu.cli.printers import Printer

# Without --limit, these keep a minute's labellings from flooding a terminal or filling a disk.
_LABELINGS_ON_SCREEN = 100
_LABELS_ON_SCREEN = 5_000
_LABELS_IN_A_FILE = 500_000_000

_CAUSES = {
    "limit": "stopped at the limit, and there are more",
    "size": "stopped to save space, and there are more",
    "time": "time ran out",
    "interrupt": "interrupted",
}


def command(
    scene: Annotated[
        Path | None, typer.Argument(metavar="SCENE", help="An image, scene file or model file.")
    ] = None,
    knowledge: spaces.Knowledge = None,
    grid: options.Grid = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Stop after N labellings.")
    ] = None,
    max_cost: spaces.MaxCost = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="A .csv or .npy file.")
    ] = None,
    segments: options.Segments = None,
    scores: options.Scores = None,
    bands: options.Bands = None,
    points: options.Points = None,
    pin_mask: options.PinMask = None,
    evidence: spaces.Evidence = None,
    engine: Annotated[
        str, typer.Option(metavar="NAME", help="native, or python-constraint as a reference.")
    ] = "native",
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    as_json: options.Json = False,
) -> None:
    """List every labelling that obeys the rules."""
    from csp_iu.batch.jobs.enumerate import EnumerateJob
    from csp_iu.batch.sources import space_sources
    from csp_iu.cli.printers import Printer
    from csp_iu.io.tables.labeling_rows import require_labelings_suffix

    scenes = options.sources(
        [scene] if scene else None,
        bands=bands,
        grid=grid,
        segments=segments,
        scores=scores,
        points=points,
        pin_mask=pin_mask,
    )
    if len(scenes) > 1:
        raise InputError(f"enumerate takes one scene, but this folder holds {len(scenes)}", scene)
    (source,) = space_sources(scenes, knowledge, evidence, max_cost)
    if output is not None:
        require_labelings_suffix(output)
        job = EnumerateJob(source, output, time_limit, limit, _room_in_a_file, engine)
        terminal.run([job], _show, as_json)
    display = ExitStack()
    printer = Printer(source, as_json, on_start=display.close)
    room = _room_on_screen if sys.stdout.isatty() else None
    _print(EnumerateJob(source, printer, time_limit, limit, room, engine), printer, display)


def _room_on_screen(regions: int) -> int:
    return max(1, min(_LABELINGS_ON_SCREEN, _LABELS_ON_SCREEN // regions))


def _room_in_a_file(regions: int) -> int:
    return _LABELS_IN_A_FILE // regions


def _print(job: "Job", printer: "Printer", display: ExitStack) -> NoReturn:
    """Run a job that prints. Progress shows until the printer closes `display`."""
    try:
        with display:
            display.enter_context(terminal.showing_progress())
            outcome = job.run()
        if failed := "error" in outcome.record:
            terminal.complain(outcome.record["error"])
        printer.finish(outcome.record, [] if failed else _summary(outcome.record))
    except BrokenPipeError:
        # The reader has all that it wants. Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(Exit.ANSWER) from None
    raise typer.Exit(outcome.exit)


def _show(record: Record) -> None:
    for line in _summary(record):
        terminal.say(line)
    show_files(record)


def _summary(record: Record) -> list[str]:
    name, found, time = record["input"], record["count"], duration(record["seconds"])
    if record["complete"]:
        return [f"{name}: {spaces.tally(record, found)}; the list is complete, {time}"]
    cause = _CAUSES[record["stopped_by"]]
    lines = [f"{name}: listed {spaces.share(record, found)}; incomplete: {cause}, {time}"]
    if record["stopped_by"] == "size":
        lines.append(
            f"  --limit N lists more{'' if record['files'] else ', and -o FILE saves them'}"
        )
    if record["stopped_by"] in ("size", "time"):
        lines.append("  csp-iu count says how many there are, and with --possible what they share")
    return lines
