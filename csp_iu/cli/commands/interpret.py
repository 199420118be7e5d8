"""`csp-iu interpret`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, cast

import typer

import csp_iu
from csp_iu.batch.job import Job, Outcome, Tally
from csp_iu.cli import options
from csp_iu.cli.clashes import show_conflict
from csp_iu.cli.phrases import (
    Lines,
    amount,
    bold,
    broken_rules,
    counted,
    dim,
    headline,
    located,
    more,
    place,
    status,
    statuses,
    table,
    totals,
    wrote,
)
from csp_iu.cli.running import run, wants_index
from csp_iu.errors import InputError
from csp_iu.report.index import has_index

if TYPE_CHECKING:
    from csp_iu.problem import Scene
    from csp_iu.solvers.optimise import Engine
    from csp_iu.structure import Instance
    from csp_iu.tasks.classify import Classification
    from csp_iu.tasks.interpretation import Costs, Interpretation

_BAR = 30
_MOST_EMPTIED = 3
_MOST_INSTANCES = 5

_Found: TypeAlias = "Interpretation | Classification"


def command(
    *,
    knowledge: Annotated[
        list[str],
        typer.Option(
            "-k",
            "--knowledge",
            metavar="KB",
            help="A YAML file or a bundled name. Repeat it to choose among scene classes.",
        ),
    ],
    images: options.Images = None,
    folder: options.Folder = options.DEFAULT_FOLDER,
    scene_options: options.Scenes,
    pins: options.Pins,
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
    workers: options.Workers,
    as_json: options.Json = False,
) -> None:
    """Find the best labelling that obeys the rules, and prove it."""
    from csp_iu.tasks.interpretation import interpretation_endings

    kbs = list(map(csp_iu.load_knowledge, knowledge))
    if len(kbs) > 1 and (method != "optimal" or top > 1 or export or pins.pin_mask):
        raise InputError("--method, --top, --export and --pins work with one -k, not several")
    if refine and (len(kbs) > 1 or export):
        raise InputError("--refine changes the regions, so it works with one -k and no --export")
    inputs = scene_options.inputs(images, kbs, pins, folder)
    if export is not None and len(inputs) > 1:
        raise InputError(f"--export writes one network, but there are {len(inputs)} inputs")
    options.check_objects(objects, len(inputs))

    task: Callable[..., _Found]
    if len(kbs) > 1:
        task = csp_iu.classify
    else:
        task = partial(csp_iu.interpret, method=method, top=top, refine=refine, export=export)
    task = partial(task, engine=cast("Engine", engine), time_limit=time_limit)
    if objects is not None:
        task = partial(_refusing_bad_objects, task, objects, inputs[0].partners.get("segments"))
    is_alone = len(inputs) == 1
    indexed = not no_report and wants_index(images or (), inputs)
    endings = interpretation_endings(top, not no_report, indexed or has_index(folder))
    outputs = [each.outputs(folder, endings, objects=objects, export=export) for each in inputs]
    jobs = [
        Job(
            "interpret", each, task, show if is_alone else _show_briefly, own, _tally, has_card=True
        )
        for each, own in zip(inputs, outputs, strict=True)
    ]
    run(jobs, as_json, workers, _summary, lists_files=is_alone, indexed=indexed)


def _refusing_bad_objects(
    task: Callable[..., _Found], objects: Path, segments: Path | None, scene: "Scene", **rest: Any
) -> _Found:
    """Refuse before the search, unless only the scores can say where the scene lies."""
    from csp_iu.io.vectors.object_layers import protect_layer
    from csp_iu.tasks.objects import require_outlines

    if segments is not None:
        protect_layer(objects, segments)
    if "scores" not in rest or scene.georeference or scene.graph is not None:
        require_outlines(objects, scene.shape, scene.georeference)
    return task(scene, **rest)


def show(name: str, found: _Found) -> Lines:
    result = _first(found)
    yield from _show_briefly(name, found)
    if found is result and result.conflict and not len(result.emptied):
        yield from show_conflict(result.conflict)
    shares = sorted(result.shares.items(), key=lambda item: -item[1])
    width = max((len(label) for label, _ in shares), default=0)
    for label, share in shares:
        if share:
            yield [f"  {label:<{width}} {share:>6.1%} ", dim("#" * round(_BAR * share))]
    if result.labels is not None:
        yield dim(f"  cost: {_parts_of(result.costs) or 'none'}")
    yield from broken_rules([each for each in result.violations if each.is_hard], most=0)
    if not found.interrupted:
        yield from _show_models(result)
    if not isinstance(found, csp_iu.Interpretation):
        yield from _show_losers(found)
    yield from _show_method(result)


def _first(found: _Found) -> "Interpretation":
    """The labelling whose files are written."""
    return found if isinstance(found, csp_iu.Interpretation) else found.ranking[0].result


def _show_briefly(name: str, found: _Found) -> Lines:
    result = _first(found)
    graph, emptied = result.problem.graph, result.emptied
    best = None if isinstance(found, csp_iu.Interpretation) else found.best
    chosen = [f"class {best.name}"] if best else []
    yield headline(name, found, *chosen, counted(len(graph), "region"), timed_out=result.timed_out)
    for region in emptied[:_MOST_EMPTIED]:
        yield f"  region {located(graph, region)} admits no label:"
        for label, tests in result.vetoes(region).items():
            yield from (f"    {label}: {test}" for test in tests)
    if others := len(emptied[_MOST_EMPTIED:]):
        yield f"  and {counted(others, 'other region')} likewise"


def _parts_of(costs: "Costs") -> str:
    return ", ".join(f"{part} {amount(cost)}" for part, cost in costs.parts.items())


def _show_models(result: "Interpretation") -> Lines:
    for name, found in result.models.items():
        note = "" if found.complete else " (there may be more)"
        yield [bold(f"  {name}"), f": {counted(len(found.instances), 'whole instance')}{note}"]
        yield from (f"    {_places(each)}" for each in found.instances[:_MOST_INSTANCES])
        yield from more(len(found.instances) - _MOST_INSTANCES)
        if (rest := found.partial) is not None:
            yield f"    in part, without {', '.join(rest.missing)}: {_places(rest)}"


def _places(instance: "Instance") -> str:
    return "; ".join(f"{name}{place(part.at)}" for name, part in instance.parts.items())


def _show_losers(found: "Classification") -> Lines:
    """Why each class but the best loses."""
    for each in (each for each in found.ranking if each is not found.best):
        name, result = bold(f"  {each.name}"), each.result
        if each.excess is None:
            yield [name, " is ", status(result.status)]
        elif not (total := each.excess.total):
            yield [name, " costs the same"]
        else:
            unproved = "" if result.status == "optimal" else "; it may have a cheaper labelling"
            yield [name, f" costs {amount(total)} more: {_parts_of(each.excess)}{unproved}"]
        # The first class's emptied regions stand at the top already.
        if each.conflict and not (each is found.ranking[0] and len(result.emptied)):
            yield from show_conflict(each.conflict)


def _show_method(result: "Interpretation") -> Lines:
    """What `--method`, `--top` and `--export` add."""
    if history := result.history:
        yield f"  {counted(len(history), 'iteration')}; the last changed by {history[-1]:.2g}"
    if result.ranks > 1:
        rows = ([str(rank), amount(each.cost)] for rank, each in enumerate(result.top, 1))
        yield from table(["rank", "cost"], rows)
        if not result.ranking_complete:
            yield "  stopped before all were found"
    if result.export is not None:
        file, scale, offset, _ = result.export
        note = f" (cost = its cost / {scale:g} + {offset:.12g})"
        yield wrote(file if (scale, offset) == (1, 0) else f"{file}{note}")


def _tally(found: _Found) -> Tally:
    return Tally(found.status, _first(found).shares)


def _summary(outcomes: list[Outcome]) -> Lines:
    yield f"\n{counted(len(outcomes), 'input')}"
    rows = ([word, f"{number:,}"] for word, number in statuses(outcomes, "error"))
    yield from table(["status", "inputs"], rows)
    if labelled := sum(bool(each.tally and each.tally.amounts) for each in outcomes):
        means = ([label, f"{total / labelled:.1%}"] for label, total in totals(outcomes).items())
        yield from table(["label", "mean share"], means)
    if files := [path for each in outcomes for path in each.files]:
        yield wrote(f"{counted(len(files), 'file')} in {os.path.commonpath(files)}")
