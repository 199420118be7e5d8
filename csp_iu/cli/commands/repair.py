"""`csp-iu repair`."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.batch.job import Job, Outcome, Tally
from csp_iu.cli import options
from csp_iu.cli.phrases import (
    Lines,
    broken_rules,
    counted,
    dim,
    headline,
    masks_summary,
    place,
    table,
    totals,
)
from csp_iu.cli.running import run, wants_index
from csp_iu.cli.series import refuse_options, series_job, show_files, show_transitions
from csp_iu.errors import InputError
from csp_iu.io.runs.names import THUMBNAIL
from csp_iu.report.index import has_index

if TYPE_CHECKING:
    from csp_iu.tasks.repair import Repair
    from csp_iu.tasks.series.repair import SeriesRepair

_MOST_CHANGES = 10


def command(
    *,
    masks: options.Masks,
    knowledge: options.Knowledge,
    folder: options.Folder = options.DEFAULT_FOLDER,
    scores: options.Scores = None,
    series: options.Series = False,
    fill: Annotated[
        bool, typer.Option("--fill", help="With --series, give labels to missing dates.")
    ] = False,
    image: options.ImageOfMask = None,
    pins: options.Pins,
    best_effort: Annotated[
        bool,
        typer.Option("--best-effort", help="If no repair is found, write the closest mask."),
    ] = False,
    objects: options.Objects = None,
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    workers: options.Workers,
    as_json: options.Json = False,
) -> None:
    """Change masks, as little as looks right, so that they obey the rules."""
    from csp_iu.batch.inputs import Inputs

    kb = csp_iu.load_knowledge(knowledge)
    if series:
        refuse_options(image=image, pin=pins.points, pins=pins.pin_mask, objects=objects)
        mend = partial(
            csp_iu.repair_series, fill=fill, best_effort=best_effort, time_limit=time_limit
        )
        job = series_job(
            "repair", csp_iu.SeriesRepair, mend, _show_series, masks, kb, folder, scores
        )
        run([job], as_json, workers, lists_files=False)
    if fill:
        raise InputError("--fill gives labels to missing dates, so it needs --series")
    kb.require_timeless()
    shared = Inputs(kbs=[kb], points=pins.by_point)
    inputs = shared.for_masks(masks, folder, scores=scores, image=image, pins=pins.pin_mask)
    options.check_objects(objects, len(inputs))
    task = partial(csp_iu.repair, best_effort=best_effort, time_limit=time_limit)
    show = partial(_show, most=_MOST_CHANGES if len(inputs) == 1 else 0)
    indexed, endings = wants_index(masks, inputs), list(csp_iu.Repair.endings)
    if indexed or has_index(folder):
        endings.append(THUMBNAIL)
    jobs = [
        Job(
            "repair",
            each,
            task,
            show,
            each.outputs(folder, endings, objects=objects),
            _tally,
            has_card=True,
        )
        for each in inputs
    ]
    run(jobs, as_json, workers, _summary, lists_files=len(inputs) == 1, indexed=indexed)


def _show_series(name: str, result: "SeriesRepair") -> Lines:
    yield from _show(name, result, _MOST_CHANGES)
    if result.after is not None:
        yield from show_transitions(result)
    yield from show_files(result.files)


def _show(name: str, result: "Repair | SeriesRepair", most: int) -> Lines:
    if result.after is None:
        yield headline(name, result, timed_out=result.timed_out)
        yield from broken_rules(result.violations, most)
        yield "  no mask was written; --best-effort writes the closest one"
        return
    grid = result.grid
    changed = f"{counted(result.changed_pixels, 'voxel' if grid.is_volume else 'pixel')} changed"
    yield headline(name, result, changed, timed_out=result.timed_out)
    changes = sorted(result.changes, key=lambda change: -change.pixels)
    for change in changes[:most]:
        what = f"{grid.cells_text(change.pixels)}{place(change.at)}: {change.text}"
        yield [f"  {what}", dim(f", for {change.reason}")]
    if 0 < most < len(changes):
        yield dim(f"  and {counted(len(changes) - most, 'smaller change')}")
    yield from broken_rules(result.violations, most)


def _tally(result: "Repair") -> Tally:
    """A change counts once, for the first rule behind it, so that the rows add up."""
    pixels = Counter[str]()
    for change in result.changes:
        pixels[change.rules[0].source.text if change.rules else "a pin"] += change.pixels
    return Tally(result.status, dict(pixels))


def _summary(outcomes: list[Outcome]) -> Lines:
    yield masks_summary(outcomes)
    pixels = sorted(totals(outcomes).items(), key=lambda item: -item[1])
    yield from table(["rule", "pixels changed"], ([rule, f"{n:,}"] for rule, n in pixels))
