"""`csp-iu check`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import csp_iu
from csp_iu.auditing.severity import Peers
from csp_iu.batch.job import AnyJob, Job, Line, Outcome, Tally
from csp_iu.cli import options
from csp_iu.cli.phrases import (
    Lines,
    bold,
    broken_rules,
    counted,
    dim,
    masks_summary,
    more,
    place,
    status,
    table,
)
from csp_iu.cli.running import run, wants_index
from csp_iu.cli.series import refuse_options, series_job, show_transitions
from csp_iu.cli.terminal import say
from csp_iu.errors import InputError
from csp_iu.io.runs.names import VIOLATION_LAYERS, VIOLATIONS_THUMBNAIL
from csp_iu.report.index import has_index
from csp_iu.tasks.results import Record

if TYPE_CHECKING:
    from csp_iu.auditing.baseline import Baseline
    from csp_iu.language import Rule
    from csp_iu.tasks.check import Check
    from csp_iu.tasks.series.check import SeriesCheck

_MOST_PLACES = 10
# In the summary of a folder:
_MOST_MASKS, _MOST_RULES_OF_A_MASK, _MOST_RULES = 10, 3, 20


def command(
    *,
    masks: options.Masks,
    knowledge: options.Knowledge,
    folder: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="DIR", help="Write an audit page here.")
    ] = None,
    series: options.Series = False,
    image: options.ImageOfMask = None,
    segments: options.Segments = None,
    looks: Annotated[
        bool, typer.Option("--looks", help="Hold objects to their labels' looks too, on --image.")
    ] = False,
    flatten: Annotated[
        bool, typer.Option("--flatten", help="Paint an annotation file's shapes into one mask.")
    ] = False,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Violations that are accepted.")
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Accept these masks' violations, in --baseline.")
    ] = False,
    workers: options.Workers,
    as_json: options.Json = False,
) -> None:
    """List the rules that finished masks break, worst first. Exits with 1 if any is hard."""
    from csp_iu.batch.inputs import Inputs
    from csp_iu.problem.looks import look_rules

    kb = csp_iu.load_knowledge(knowledge)
    if not kb.rules and not looks:
        say(f"{knowledge} has no rules to break; `csp-iu learn MASKS` proposes some.", stderr=True)
    if series:
        refuse_options(image=image, segments=segments, looks=looks, flatten=flatten)
        refuse_options(baseline=baseline, accept=accept)
        job = series_job(
            "check", csp_iu.SeriesCheck, csp_iu.check_series, _show_series, masks, kb, folder
        )
        run([job], as_json, workers)
    kb.require_timeless()
    if looks and image is None:
        raise InputError("--looks needs --image, since looks are measured on the image")
    inputs = Inputs(kbs=[kb]).for_masks(masks, image=image, segments=segments)
    accepted = _read_baseline(baseline, accept)
    show = _show if len(inputs) == 1 else _show_nothing
    task = partial(_accept_all if accept else csp_iu.check, looks=looks, flatten=flatten)
    indexed = folder is not None and wants_index(masks, inputs)
    endings = list(csp_iu.Check.endings)
    if indexed or (folder is not None and has_index(folder)):
        endings.append(VIOLATIONS_THUMBNAIL)
    jobs = [
        Job(
            "check",
            each,
            partial(task, baseline=accepted.accepted_for(each.name)),
            show,
            each.outputs(folder, endings),
            _tally,
            has_card=folder is not None,
        )
        for each in inputs
    ]
    rules = [*kb.rules, *(look_rules(kb) if looks else ())]
    run(
        jobs,
        as_json,
        workers,
        partial(_summary, rules),
        lists_files=len(inputs) == 1,
        indexed=indexed,
        review=partial(_review, jobs, rules, accepted, baseline if accept else None),
    )


def _read_baseline(path: Path | None, accept: bool) -> "Baseline":
    """Even under `accept`, so that a file of another kind is refused before any work."""
    from csp_iu.auditing.baseline import Baseline
    from csp_iu.io.baselines import read_baseline

    if path is None and accept:
        raise InputError("--accept needs --baseline, the file to write")
    if path is None or (accept and not path.exists()):
        return Baseline()
    if not path.exists():
        raise InputError("there is no such baseline; --accept starts one", path)
    return read_baseline(path)


def _accept_all(**arguments: Any) -> "Check":
    return csp_iu.check(**arguments).accepting_all()


def _show(name: str, verdict: "Check") -> Lines:
    found = sorted(verdict.violations, key=lambda each: -each.severity)
    yield _headline(name, verdict.status, len(found), verdict.severity, len(verdict.accepted))
    yield from broken_rules(found, _MOST_PLACES)


def _show_series(name: str, verdict: "SeriesCheck") -> Lines:
    found = sorted(verdict.violations, key=lambda each: -each.severity)
    yield _headline(name, verdict.status, len(found), verdict.severity, 0)
    yield from broken_rules(found, _MOST_PLACES)
    yield from show_transitions(verdict)


def _show_nothing(_name: str, _verdict: "Check") -> Lines:
    """Which masks are the worst is known only at the end."""
    yield from ()


def _headline(name: str, word: str, violations: int, severity: float, accepted: int) -> Line:
    is_soft = violations and word != "invalid"
    found = counted(violations, "soft violation" if is_soft else "violation")
    facts = [found, f"severity {severity:.3g}"] if violations else []
    if accepted:
        facts.append(f"{accepted:,} in the baseline")
    verdict = (word, "bold yellow") if is_soft else status(word)
    return [bold(name), ": ", verdict, *(f", {each}" for each in facts)]


def _tally(verdict: "Check") -> Tally:
    return Tally(verdict.status, verdict.worst)


def _review(
    jobs: Sequence[AnyJob],
    rules: Sequence["Rule"],
    before: "Baseline",
    to_write: Path | None,
    outcomes: list[Outcome],
) -> list[Outcome]:
    """Settle the baseline, and rate each mask by the others."""
    from csp_iu.tasks.audit import record_among

    checked = [each for each in outcomes if each.tally]
    if to_write is not None:
        _write_baseline(to_write, checked)
    elif before.entries:
        _note_mended(before, checked)
    peers = Peers(each.tally.amounts for each in outcomes if each.tally)
    rated = [
        replace(each, record=record_among(each.record, peers, rules)) if each.tally else each
        for each in outcomes
    ]
    if len(jobs) > 1:
        _revise_layers(jobs, rated)
    return rated


def _revise_layers(jobs: Sequence[AnyJob], rated: list[Outcome]) -> None:
    from csp_iu.batch.ledger import Entry
    from csp_iu.tasks.layers.packages import revise_severities

    records = {path: each.record for each in rated for path in each.files}
    for job in jobs:
        if (path := job.outputs.files.get(VIOLATION_LAYERS)) and path in records:
            with Entry(job).amending():
                revise_severities(path, [each["severity"] for each in records[path]["violations"]])


def _write_baseline(path: Path, checked: list[Outcome]) -> None:
    from csp_iu.auditing.baseline import Acceptance
    from csp_iu.tasks.audit import accept

    masks = {
        each.name: [Acceptance(**entry) for entry in each.record["accepted"]] for each in checked
    }
    accept(masks, path)
    say(f"Accepted {counted(sum(map(len, masks.values())), 'violation')} in {path}.", stderr=True)


def _note_mended(baseline: "Baseline", checked: list[Outcome]) -> None:
    spare = (len(baseline.listed_for(each.name)) - len(each.record["accepted"]) for each in checked)
    if unused := sum(max(0, lines) for lines in spare):
        lines = counted(unused, "line")
        say(f"No violation matches {lines} of the baseline; --accept renews it.", stderr=True)


def _summary(rules: Sequence["Rule"], outcomes: list[Outcome]) -> Lines:
    checked = [each for each in outcomes if each.tally]
    broken = [each for each in checked if each.record["violations"]]
    broken.sort(key=lambda each: -each.record["severity"])
    # Soft violations may outrank those that fail the run, but must not hide them.
    shown, others = broken[:_MOST_MASKS], broken[_MOST_MASKS:]
    room = _MOST_MASKS - sum(map(_is_invalid, shown))
    shown += list(filter(_is_invalid, others))[:room]
    for each in shown:
        yield from _worst_places(each.name, each.record)
    yield from more(len(broken) - len(shown), indent="")
    soft = sum(not _is_invalid(each) for each in broken)
    yield masks_summary(outcomes) + (f"; {soft:,} breaking only soft rules" if soft else "")
    yield from _rates(rules, [each.record for each in checked])


def _is_invalid(outcome: Outcome) -> bool:
    return bool(outcome.record["status"] == "invalid")


def _worst_places(name: str, record: Record) -> Lines:
    found = sorted(record["violations"], key=lambda each: (not each["hard"], -each["severity"]))
    yield _headline(name, record["status"], len(found), record["severity"], len(record["accepted"]))
    by_rule: dict[str, Record] = {}
    for each in found:
        by_rule.setdefault(each["name"] or each["rule"], each)
    for rule, each in list(by_rule.items())[:_MOST_RULES_OF_A_MASK]:
        kind = ("broken", "red") if each["hard"] else dim("soft rule")
        yield ["  ", kind, f": {rule}", dim(f": {each['detail']}{place(each['at'])}")]


def _rates(rules: Sequence["Rule"], records: list[Record]) -> Lines:
    """A rule that most masks break is more likely wrong than they are."""
    masks, places = Counter[object](), Counter[object]()
    for record in records:
        keys = [(each["rule"], each["line"]) for each in record["violations"]]
        masks.update(set(keys))
        places.update(keys)
    rows = []
    broken = [rule for rule in rules if masks[_key(rule)]]
    broken.sort(key=lambda rule: (not rule.is_hard, -masks[_key(rule)]))
    for rule in broken[:_MOST_RULES]:
        count, kind = masks[_key(rule)], "hard" if rule.is_hard else "soft"
        figures = [f"{count:,}", f"{count / max(len(records), 1):.1%}", f"{places[_key(rule)]:,}"]
        rows.append([rule.name or rule.source.text, kind, *figures])
    if rows:
        yield from table(["rule", "kind", "masks", "rate", "places"], rows, left=2)
    if len(broken) > len(rows):
        yield dim(f"  and {counted(len(broken) - len(rows), 'more broken rule')}")


def _key(rule: "Rule") -> tuple[str, int | None]:
    return rule.source.text, rule.source.line
