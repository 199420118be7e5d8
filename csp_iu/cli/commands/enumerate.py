"""`csp-iu enumerate`."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import csp_iu
from csp_iu.batch.job import Job, Outcome
from csp_iu.cli import options, spaces, terminal
from csp_iu.cli.phrases import Lines, duration
from csp_iu.cli.running import run
from csp_iu.errors import InputError
from csp_iu.io.runs.names import LABELINGS, Outputs
from csp_iu.tasks.results import Exit

if TYPE_CHECKING:
    from csp_iu.arrays import Ints
    from csp_iu.io.labeling_rows import Speller
    from csp_iu.tasks.labelings import Listing, Space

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
    *,
    scene: Annotated[
        Path | None, typer.Argument(metavar="SCENE", help="An image, scene file or model file.")
    ] = None,
    knowledge: spaces.Knowledge = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Stop after N labellings.")
    ] = None,
    max_cost: spaces.MaxCost = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="A .csv or .npy file.")
    ] = None,
    scene_options: options.Scenes,
    pins: options.Pins,
    evidence: options.Evidence = None,
    engine: Annotated[
        str, typer.Option(metavar="NAME", help="native, or python-constraint as a reference.")
    ] = "native",
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    as_json: options.Json = False,
) -> None:
    """List every labelling that obeys the rules."""
    from csp_iu.io.labeling_rows import require_labelings_suffix

    given = scene_options.inputs([scene] if scene else None, [], pins)
    if len(given) > 1:
        raise InputError(f"enumerate takes one scene, but this folder holds {len(given)}", scene)
    (inputs,) = spaces.with_constraints(given, knowledge, evidence)
    task = partial(_list, max_cost=max_cost, limit=limit, engine=engine, time_limit=time_limit)
    if output is not None:
        require_labelings_suffix(output)
        run([Job("enumerate", inputs, task, _show, Outputs.named(LABELINGS, output))], as_json)
    progress = ExitStack()
    printer = _Printer(as_json, on_start=progress.close)
    job = Job("enumerate", inputs, partial(task, printer=printer), _show)
    try:
        with progress:
            progress.enter_context(terminal.showing_progress())
            outcome = job.run()
        printer.finish(outcome)
    except BrokenPipeError:
        # The reader has all that it wants. Python flushes once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(Exit.ANSWER) from None
    raise typer.Exit(outcome.exit)


def _list(limit: int | None, printer: "_Printer | None" = None, **arguments: Any) -> "Listing":
    """Without a printer, the labellings are still to be written to a file."""
    listing = csp_iu.labelings(limit=limit, **arguments)
    regions = max(len(listing.network), 1)
    if limit is None and printer is None:
        listing.cap(_LABELS_IN_A_FILE // regions)
    elif limit is None and sys.stdout.isatty():
        listing.cap(max(1, min(_LABELINGS_ON_SCREEN, _LABELS_ON_SCREEN // regions)))
    if printer is not None:
        listing.send(partial(printer.write, *_layout(listing.space, printer.as_json)))
    return listing


def _show(name: str, listing: "Listing") -> Lines:
    space, time = listing.space, duration(listing.seconds)
    if listing.complete:
        yield f"{name}: {spaces.consistent(space, listing.count)}; the list is complete, {time}"
        return
    share = f"{listing.count:,} of {spaces.candidates(space)} labellings"
    yield f"{name}: listed {share}; incomplete: {_CAUSES[str(listing.cause)]}, {time}"
    if listing.cause == "size":
        yield f"  --limit N lists more{'' if listing.files else ', and -o FILE saves them'}"
    if listing.cause in ("size", "time"):
        yield "  csp-iu count says how many there are, and with --possible what they share"


class _Printer:
    """Prints labellings as they are found. It calls `on_start` just before the first."""

    def __init__(self, as_json: bool, on_start: Callable[[], None]) -> None:
        self.as_json, self._on_start, self._started = as_json, on_start, False

    def write(self, heading: str, spell: "Speller", batch: "Ints") -> None:
        text = spell(batch)
        if self.as_json:  # Each row ends by opening the next, and the last must not.
            text = (b",[" if self._started else b"[") + text[:-3] + b"]"
        if not self._started:
            self._on_start()
            _send(_encoded(heading))
            self._started = True
        _send(text)

    def finish(self, outcome: Outcome) -> None:
        """End the JSON object with the record, or the text with the summary."""
        if outcome.error is not None:
            terminal.complain(outcome.error)
        if self.as_json:
            opening = "], " if self._started else "{" if outcome.error else '{"labelings": [], '
            _send(f"{opening}{json.dumps(outcome.to_dict(), allow_nan=False)[1:]}\n".encode())
        else:
            for line in outcome.lines:
                _send(_encoded("".join(text for text, _ in line) + "\n"))


def _layout(space: "Space", as_json: bool) -> tuple[str, "Speller"]:
    """A heading, and how to spell labellings: as JSON, numbers, a table or grids."""
    import numpy as np

    from csp_iu.io.labeling_rows import Speller

    regions, encoding = len(space.sizes), sys.stdout.encoding
    numbers = list(map(str, range(len(space.label_names))))
    if as_json:
        return '{"labelings": [', Speller.of_rows(numbers, regions, ",", "],[")
    if not space.is_scene:
        return "", Speller.of_rows(numbers, regions, " ", "\n")
    names = [terminal.plain(name, encoding) for name in space.label_names]
    if space.cells is None:
        titles = list(map(str, space.region_ids.tolist()))
        width = max(map(len, names + titles))
        heading = "  ".join(title.ljust(width) for title in titles).rstrip() + "\n"
        words = [name.ljust(width) for name in names]
        return heading, Speller.of_rows(words, regions, "  ", "\n", encoding)
    width, ending_of = space.cells[0], np.zeros(regions, np.intp)
    ending_of[width - 1 :: width], ending_of[-1] = 1, 2
    if letters := spaces.initials(names):
        return f"{spaces.key(letters, names)}\n\n", Speller(letters, ["", "\n", "\n\n"], ending_of)
    words = [name.ljust(max(map(len, names))) for name in names]
    return "", Speller(words, [" ", "\n", "\n\n"], ending_of, encoding)


def _encoded(text: str) -> bytes:
    return terminal.plain(text, sys.stdout.encoding).encode(sys.stdout.encoding)


def _send(text: bytes) -> None:
    # Unbuffered output may take only a part when a signal arrives.
    rest = memoryview(text)
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
