"""`csp-iu interpret`."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, cast

import typer

from csp_iu.batch.job import Record
from csp_iu.cli import options, terminal
from csp_iu.cli.conflicts import show_conflict
from csp_iu.cli.phrases import amount, counted, place, show_files, show_status, show_violations
from csp_iu.cli.structure import show_classes, show_models
from csp_iu.cli.terminal import say
from csp_iu.errors import InputError

_BAR = 30
_MOST_EMPTIED = 3


def command(
    knowledge: Annotated[
        list[str],
        typer.Option(
            "-k",
            "--knowledge",
            metavar="KB",
            help="A YAML file or a bundled name. Repeat it to choose among scene classes.",
        ),
    ],
    images: Annotated[
        list[Path] | None, typer.Argument(metavar="IMAGE", help="Images, or folders of them.")
    ] = None,
    folder: options.Folder = options.DEFAULT_FOLDER,
    segments: options.Segments = None,
    scores: options.Scores = None,
    bands: options.Bands = None,
    grid: options.Grid = None,
    points: options.Points = None,
    pin_mask: options.PinMask = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="optimal, plan, relaxation or another method.")
    ] = "optimal",
    top: Annotated[
        int, typer.Option(metavar="N", min=1, max=10_000, help="The N best labellings, in order.")
    ] = 1,
    refine: Annotated[
        bool, typer.Option("--refine", help="Split doubtful regions, and measure them again.")
    ] = False,
    engine: options.Engine = "native",
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the network, as UAI or WCSP.")
    ] = None,
    objects: options.Objects = None,
    no_report: Annotated[
        bool, typer.Option("--no-report", help="Skip the HTML report and a folder's index.")
    ] = False,
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    workers: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Find the best labelling that obeys the rules, and prove it."""
    from csp_iu.batch.index import INDEX_NAME, has_index
    from csp_iu.batch.jobs.interpret import InterpretJob
    from csp_iu.language import load_knowledge
    from csp_iu.solvers.optimise import Engine

    kb, *rivals = map(load_knowledge, knowledge)
    if rivals and (method != "optimal" or top > 1 or export or pin_mask):
        raise InputError("--method, --top, --export and --pins work with one -k, not several")
    if refine and (rivals or export):
        raise InputError("--refine changes the regions, so it works with one -k and no --export")
    sources = options.sources(
        images,
        bands=bands,
        grid=grid,
        segments=segments,
        scores=scores,
        points=points,
        pin_mask=pin_mask,
        output_folder=folder,
    )
    if export is not None and len(sources) > 1:
        raise InputError(f"--export writes one network, but there are {len(sources)} inputs")
    options.check_objects(objects, len(sources))
    indexed = not no_report and (len(sources) > 1 or any(path.is_dir() for path in images or ()))
    with_thumbnail = indexed or has_index(folder)
    settings = (kb, folder, time_limit, method, top, cast(Engine, engine), export, objects)
    jobs = [
        InterpretJob(
            source,
            *settings,
            refine=refine,
            with_report=not no_report,
            with_thumbnail=with_thumbnail,
            rivals=tuple(rivals),
        )
        for source in sources
    ]
    shown, summarise = (show, None) if len(jobs) == 1 else (_show_briefly, _summarise)
    try:
        terminal.run(
            jobs, shown, as_json, summarise, workers=workers, scheduler=scheduler, indexed=indexed
        )
    except typer.Exit:
        if indexed and has_index(folder):
            say(("  wrote ", "dim"), str(folder / INDEX_NAME), stderr=as_json)
        raise


def show(record: Record) -> None:
    _show_briefly(record)
    if "conflict" in record and "emptied" not in record:
        show_conflict(record["conflict"])
    shares = sorted(record["shares"].items(), key=lambda item: -item[1])
    width = max((len(name) for name, _ in shares), default=0)
    for name, share in shares:
        if share:
            say(f"  {name:<{width}} {share:>6.1%} ", ("#" * round(_BAR * share), "dim"))
    if record["cost"] is not None:
        parts = (f"{name} {amount(cost)}" for name, cost in record["costs"].items() if cost)
        say((f"  cost: {', '.join(parts) or 'none'}", "dim"))
    show_violations([each for each in record["violations"] if each["hard"]], most=0)
    show_models(record.get("models", {}))
    if "classes" in record:
        show_classes(record)
    if history := record.get("history"):
        say(f"  {counted(len(history), 'iteration')}; the last changed by {history[-1]:.2g}")
    if "top" in record:
        rows = enumerate(record["top"], 1)
        terminal.table(["rank", "cost"], ([str(rank), amount(each["cost"])] for rank, each in rows))
        if not record["top_complete"]:
            say("  stopped before all were found")
    if exported := record.get("export"):
        scale, offset = exported["scale"], exported["offset"]
        note = (
            "" if (scale, offset) == (1, 0) else f" (cost = its cost / {scale:g} + {offset:.12g})"
        )
        say(("  wrote ", "dim"), exported["file"] + note)
    show_files(record)


def _show_briefly(record: Record) -> None:
    chosen = [f"class {record['class']}"] if record.get("class") else []
    show_status(record, *chosen, counted(record["regions"], "region"))
    emptied = record.get("emptied", [])[:_MOST_EMPTIED]
    for region in emptied:
        say(f"  region {region['region']}{place(region['at'])} admits no label:")
        for label, tests in region["vetoes"].items():
            for test in tests:
                say(f"    {label}: {test}")
    if more := record.get("emptied_count", 0) - len(emptied):
        say(f"  and {counted(more, 'other region')} likewise")


def _summarise(records: list[Record]) -> None:
    done = [record for record in records if "error" not in record]
    statuses = Counter(record.get("status", "error") for record in records)
    say(f"\n{counted(len(records), 'input')}")
    terminal.table(["status", "inputs"], ([name, f"{n:,}"] for name, n in statuses.most_common()))
    if labelled := [record["shares"] for record in done if record["shares"]]:
        names = dict.fromkeys(name for each in labelled for name in each)
        means = {
            name: sum(each.get(name, 0) for each in labelled) / len(labelled) for name in names
        }
        terminal.table(["label", "mean share"], ([name, f"{means[name]:.1%}"] for name in means))
    if files := [path for record in done for path in record["files"]]:
        say(("  wrote ", "dim"), f"{counted(len(files), 'file')} in {os.path.commonpath(files)}")
