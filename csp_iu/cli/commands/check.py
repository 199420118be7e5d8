"""`csp-iu check`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.batch.job import Job, Outcome, Tally
from csp_iu.cli import options
from csp_iu.cli.phrases import (
    Lines,
    bold,
    broken_rules,
    counted,
    masks_summary,
    status,
    table,
    totals,
)
from csp_iu.cli.running import run, wants_index
from csp_iu.errors import InputError
from csp_iu.io.runs.names import VIOLATIONS_THUMBNAIL
from csp_iu.report.index import has_index

if TYPE_CHECKING:
    from csp_iu.language import Rule
    from csp_iu.tasks.check import Check

_MOST_PLACES, _MOST_PLACES_IN_A_FOLDER = 10, 2


def command(
    *,
    masks: options.Masks,
    knowledge: options.Knowledge,
    folder: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="Draw the violations here.")
    ] = None,
    image: options.ImageOfMask = None,
    segments: options.Segments = None,
    looks: Annotated[
        bool, typer.Option("--looks", help="Hold objects to their labels' looks too, on --image.")
    ] = False,
    flatten: Annotated[
        bool, typer.Option("--flatten", help="Paint an annotation file's shapes into one mask.")
    ] = False,
    workers: options.Workers,
    as_json: options.Json = False,
) -> None:
    """List the rules that finished masks break, and where. Exits with 1 if any is hard."""
    from csp_iu.batch.inputs import Inputs
    from csp_iu.problem.looks import look_rules

    if looks and image is None:
        raise InputError("--looks needs --image, since looks are measured on the image")
    kb = csp_iu.load_knowledge(knowledge)
    inputs = Inputs(kbs=[kb]).for_masks(masks, image=image, segments=segments)
    show = _show if len(inputs) == 1 else _show_if_broken
    task = partial(csp_iu.check, looks=looks, flatten=flatten)
    indexed = folder is not None and wants_index(masks, inputs)
    endings = list(csp_iu.Check.endings)
    if indexed or (folder is not None and has_index(folder)):
        endings.append(VIOLATIONS_THUMBNAIL)
    jobs = [
        Job(
            "check",
            each,
            task,
            show,
            each.outputs(folder, endings),
            _tally,
            has_card=folder is not None and each.is_named_as_volume,
        )
        for each in inputs
    ]
    rules = [*kb.rules, *(look_rules(kb) if looks else ())]
    run(jobs, as_json, workers, partial(_summary, rules), indexed=indexed)


def _show(name: str, verdict: "Check", most: int = _MOST_PLACES) -> Lines:
    found = verdict.violations
    number = f", {counted(len(found), 'violation')}" if found else ""
    yield [bold(name), ": ", status(verdict.status), number]
    yield from broken_rules(found, most)


def _show_if_broken(name: str, verdict: "Check") -> Lines:
    if verdict.violations:
        yield from _show(name, verdict, _MOST_PLACES_IN_A_FOLDER)


def _tally(verdict: "Check") -> Tally:
    return Tally(verdict.status, dict(Counter(_key(each.rule) for each in verdict.violations)))


def _key(rule: "Rule") -> str:
    return f"{rule.source.line}: {rule.source.text}"


def _summary(rules: list["Rule"], outcomes: list[Outcome]) -> Lines:
    """A rule that most masks break is more likely wrong than they are."""
    checked, places = [each.tally for each in outcomes if each.tally], totals(outcomes)
    masks = Counter(key for tally in checked for key in tally.amounts)
    yield masks_summary(outcomes)
    rows = [
        [
            rule.name or rule.source.text,
            "hard" if rule.is_hard else "soft",
            f"{masks[_key(rule)]:,}",
            f"{masks[_key(rule)] / max(len(checked), 1):.1%}",
            f"{places.get(_key(rule), 0):,}",
        ]
        for rule in sorted(rules, key=lambda rule: -masks[_key(rule)])
    ]
    yield from table(["rule", "kind", "masks", "rate", "places"], rows, left=2)
