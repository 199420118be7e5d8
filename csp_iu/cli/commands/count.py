"""`csp-iu count`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.batch.job import Job
from csp_iu.cli import options, spaces
from csp_iu.cli.phrases import Lines, bold, counted, dim, duration, table
from csp_iu.cli.running import run
from csp_iu.errors import InputError
from csp_iu.io.runs.names import POSSIBLE, Outputs

if TYPE_CHECKING:
    from csp_iu.tasks.labelings import Count, PossibleLabels

_MOST_CELLS = 2_500
_MOST_LINES = 30


def command(
    *,
    scenes: Annotated[
        list[Path] | None,
        typer.Argument(metavar="SCENE", help="Images, scene files or model files."),
    ] = None,
    knowledge: spaces.Knowledge = None,
    max_cost: spaces.MaxCost = None,
    possible: Annotated[
        bool, typer.Option("--possible", help="Also find the labels that each region can take.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write the possible labels as CSV."),
    ] = None,
    scene_options: options.Scenes,
    pins: options.Pins,
    evidence: options.Evidence = None,
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    workers: options.Workers,
    as_json: options.Json = False,
) -> None:
    """Count the labellings that obey the rules, without listing them."""
    given = scene_options.inputs(scenes, [], pins)
    if output is not None:
        if not possible or output.suffix.lower() != ".csv":
            raise InputError("-o writes the possible labels; give --possible and a .csv file")
        if len(given) > 1:
            raise InputError(f"-o writes one table, but there are {len(given)} inputs")
    task = partial(csp_iu.count, max_cost=max_cost, time_limit=time_limit, possible=possible)
    jobs = [
        Job("count", each, task, _show, Outputs.named(POSSIBLE, output))
        for each in spaces.with_constraints(given, knowledge, evidence)
    ]
    run(jobs, as_json, workers)


def _show(name: str, count: "Count") -> Lines:
    text = spaces.consistent(count.space, int(count), count.exact)
    kind = ("exact", "bold green") if count.exact else ("a lower bound", "bold yellow")
    ending = ", interrupted" if count.interrupted else ""
    yield [bold(name), f": {text}; ", kind, f"{ending}, {duration(count.seconds)}"]
    if (possible := count.possible) is None:
        return
    if possible.marks.any():
        if count.space.cells and len(possible.marks) <= _MOST_CELLS:
            yield from _show_grid(possible, width=count.space.cells[0])
        else:
            yield from _show_regions(possible)
    if not possible.complete:
        yield "  time ran out: other labels may be possible too"


def _show_grid(possible: "PossibleLabels", width: int) -> Lines:
    names = possible.label_names
    letters = spaces.initials(names)
    words = dict(zip(names, letters or names, strict=True))
    cells = [("" if letters else "|").join(map(words.__getitem__, each)) for each in possible.names]
    size = max(map(len, cells))
    yield "  possible labels" + (f" ({spaces.key(letters, names)})" if letters else "")
    for start in range(0, len(cells), width):
        yield "  " + " ".join(cell.ljust(size) for cell in cells[start : start + width]).rstrip()


def _show_regions(possible: "PossibleLabels") -> Lines:
    """Each region's labels or, for many regions, the commonest sets of labels."""
    choices = [", ".join(names) for names in possible.names]
    if len(choices) <= _MOST_LINES:
        rows = zip(map(str, possible.region_ids), choices, strict=True)
        yield from table(["region", "possible labels"], rows, left=2)
        return
    settled = (possible.marks.sum(axis=1) == 1).sum()
    yield f"  {counted(len(choices), 'region')}, {settled:,} with only one possible label"
    sets = Counter(choices).most_common()
    lines = ([labels, f"{regions:,}"] for labels, regions in sets[:_MOST_LINES])
    yield from table(["possible labels", "regions"], lines)
    others = len(sets) - _MOST_LINES
    rest = f"and {counted(others, 'other set')}; " if others > 0 else ""
    yield dim(f"  {rest}--json or -o FILE.csv gives each region's labels")
