"""`csp-iu repair`."""

from collections import Counter
from functools import partial
from typing import Annotated

import typer

from csp_iu.batch.job import Record
from csp_iu.cli import options, terminal
from csp_iu.cli.phrases import counted, show_files, show_status, show_statuses, show_violations
from csp_iu.cli.terminal import say


def command(
    masks: options.Masks,
    knowledge: options.Knowledge,
    folder: options.Folder = options.DEFAULT_FOLDER,
    scores: options.Scores = None,
    image: options.ImageOfMask = None,
    points: options.Points = None,
    pin_mask: options.PinMask = None,
    best_effort: Annotated[
        bool,
        typer.Option("--best-effort", help="If no repair is found, write the closest mask."),
    ] = False,
    objects: options.Objects = None,
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    workers: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Make the smallest change to masks that obeys the rules."""
    from csp_iu.batch.jobs.masks import RepairJob, mask_sources
    from csp_iu.language import load_knowledge

    kb, pinned = load_knowledge(knowledge), options.pinned_points(points)
    sources = mask_sources(masks, folder, scores=scores, image=image, pins=pin_mask)
    options.check_objects(objects, len(sources))
    settings = (kb, folder, time_limit, best_effort, pinned, objects)
    jobs = [RepairJob(source, *settings) for source in sources]
    run = partial(terminal.run, jobs, workers=workers, scheduler=scheduler)
    if len(jobs) == 1:
        run(partial(_show, most=10), as_json)
    run(partial(_show, most=0), as_json, _summarise)


def _show(record: Record, most: int) -> None:
    if record["changed_pixels"] is None:
        show_status(record)
        show_violations(record["violations"], most)
        say("  no mask was written; --best-effort writes the closest one")
        return
    show_status(record, f"{counted(record['changed_pixels'], 'pixel')} changed")
    changes = sorted(record["changes"], key=lambda change: -change["pixels"])
    for change in changes[:most]:
        what = f"{change['pixels']:,} px at {change['x']},{change['y']}"
        say(f"  {what}: {change['from']} to {change['to']}", (f", for {change['rule']}", "dim"))
    if 0 < most < len(changes):
        say((f"  and {counted(len(changes) - most, 'smaller change')}", "dim"))
    show_violations(record["violations"], most)
    if most:
        show_files(record)


def _summarise(records: list[Record]) -> None:
    say()
    show_statuses(records, "mask")
    pixels = Counter[str]()
    for change in (change for record in records for change in record.get("changes", ())):
        pixels[change["rule"]] += change["pixels"]
    terminal.table(
        ["rule", "pixels changed"], ([rule, f"{n:,}"] for rule, n in pixels.most_common())
    )
