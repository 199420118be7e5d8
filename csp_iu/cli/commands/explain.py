"""`csp-iu explain`."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import csp_iu
from csp_iu.batch.job import Job, Line
from csp_iu.cli import options
from csp_iu.cli.clashes import show_conflict, show_vetoes
from csp_iu.cli.phrases import Lines, bold, counted, headline, located, more, table
from csp_iu.cli.running import run
from csp_iu.report.wording import cause_text, quoted

if TYPE_CHECKING:
    from csp_iu.arrays import Ints
    from csp_iu.explanation import Difference, Price
    from csp_iu.tasks.explain import Explanation, Rival
    from csp_iu.tasks.interpretation import Interpretation

_MOST_ROWS = 8
_MOST_KINDS_OF_CHANGE = 3


def command(
    *,
    knowledge: options.Knowledge,
    image: Annotated[
        Path | None, typer.Argument(metavar="IMAGE", help="An image or a scene file.")
    ] = None,
    at: Annotated[
        str | None, typer.Option(metavar="X,Y[,Z]", help="A pixel of the region to explain.")
    ] = None,
    region: Annotated[
        str | None, typer.Option(metavar="ID", help="The region's id, in place of --at.")
    ] = None,
    why_not: Annotated[
        str | None, typer.Option(metavar="LABEL", help="What forcing this label there would do.")
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Also draw what would change."),
    ] = None,
    scene_options: options.Scenes,
    pins: options.Pins,
    time_limit: options.TimeLimit = options.DEFAULT_SECONDS,
    as_json: options.Json = False,
) -> None:
    """Say why a region has its label. Without --at, say what each rule cost."""
    kb = csp_iu.load_knowledge(knowledge)
    point = None if at is None else options.point(at, "--at")
    task = partial(csp_iu.explain, at=point, region=region, why_not=why_not, time_limit=time_limit)
    jobs = [
        Job("explain", each, task, _show, each.outputs(folder, csp_iu.Explanation.endings))
        for each in scene_options.inputs(None if image is None else [image], [kb], pins)
    ]
    run(jobs, as_json)


def _show(name: str, found: "Explanation") -> Lines:
    result = found.result
    yield headline(
        name, result, counted(len(result.problem.graph), "region"), timed_out=result.timed_out
    )
    if found.conflict is not None:
        yield from show_conflict(found.conflict)
    if found.region is not None:
        yield from _show_region(result, found.region)
        yield from _show_moves(found)
        yield from _show_bearings(found)
    if found.runner_up is not None:
        yield from _show_runner_up(result, found.runner_up, found.why_not)
    if found.why_not is not None and found.region is not None:
        yield from _show_why_not(result, found.why_not, found.region)
    if found.prices is not None:
        yield from _show_prices(result, found.prices)


def _heading(text: str) -> Line:
    return ["\n", bold(text)]


def _show_region(result: "Interpretation", region: int) -> Lines:
    from csp_iu.tasks.explain import Profile

    profile, graph, labels = (
        Profile(result.problem, region),
        result.problem.graph,
        result.label_names,
    )
    verdict = f" is {labels[region]}" if labels else ""
    size = graph.geometry.cells_text(graph.area[region])
    yield _heading(f"Region {located(graph, region)} ({size}){verdict}")
    yield from (f"  fixed by: {pin}" for pin in profile.pins)
    if evidence := profile.evidence:
        rows = ([label, f"{share:.1%}", _rounded(cost)] for label, share, cost in evidence)
        yield from table(["evidence for", "confidence", "cost"], rows)
    yield from show_vetoes(profile.vetoes, "  ")
    if neighbours := profile.neighbours:
        yield _heading("Its neighbours")
        rows = (
            [
                located(graph, other),
                labels[other] if labels else "",
                graph.geometry.faces_text(border),
            ]
            for other, border in neighbours[:_MOST_ROWS]
        )
        yield from table(["region", "label", "shared border"], rows, left=2)
        yield from more(len(neighbours) - _MOST_ROWS, "  ")


def _show_moves(found: "Explanation") -> Lines:
    problem = found.result.problem
    names = problem.kb.label_names
    if found.moves:
        yield _heading(f"The evidence alone says {names[problem.plan[found.region]]}")
    for cause, label, leader in found.moves:
        led = "" if leader is None else f", following region {located(problem.graph, leader)}"
        yield f"  changed to {names[label]} by {cause_text(cause)}{led}"


def _show_bearings(found: "Explanation") -> Lines:
    names = found.result.problem.kb.label_names
    if found.rules:
        yield _heading("Rules that bear on it, while all other regions stay as they are")
    for rule, is_broken, against in found.rules:
        effects = ["is broken here"] if is_broken else []
        if against:
            verb = "forbids" if rule.is_hard else "counts against"
            effects.append(f"{verb} {', '.join(names[label] for label in against)}")
        yield f"  {quoted(rule.source, rule)} {' and '.join(effects)}"


def _show_runner_up(best: "Interpretation", rival: "Rival", why_not: "Rival | None") -> Lines:
    if rival.result.status == "infeasible":
        yield _heading("No other label is possible there")
    elif rival.label is None:
        yield _heading("No runner-up was found in the time given")
    else:
        so_far = "" if rival.alternative.extra.is_exact else " so far"
        yield _heading(f"The runner-up{so_far} is {best.problem.kb.label_names[rival.label]}")
        # The same labelling is described once, under "Why not".
        if why_not is None or not _are_alike(rival, why_not):
            yield from _show_consequences(best, rival)


def _are_alike(one: "Rival", other: "Rival") -> bool:
    first, second = one.result.labels, other.result.labels
    if first is None or second is None or (first != second).any():
        return False
    return one.alternative.extra == other.alternative.extra


def _show_why_not(best: "Interpretation", rival: "Rival", region: int) -> Lines:
    assert rival.label is not None
    label = best.problem.kb.label_names[rival.label]
    yield _heading(f"Why not {label}?")
    if label == best.label_names[region]:
        yield f"  It is {label} already."
    elif rival.alternative.conflict is not None:
        yield from show_conflict(rival.alternative.conflict)
    elif rival.result.status == "infeasible":
        yield "  It is impossible. Time ran out before the reason was found."
    elif rival.result.status == "unknown":
        yield "  Time ran out before a labelling with it was found, or proved impossible."
    else:
        yield from _show_consequences(best, rival)


def _show_consequences(best: "Interpretation", rival: "Rival") -> Lines:
    assert rival.result.labels is not None
    extra, changed = rival.alternative.extra, rival.alternative.changed
    parts = ", ".join(
        f"{part} {'+' if cost > 0 else ''}{_rounded(cost)}"
        for part, cost in rival.parts_beyond(best).items()
        if round(cost, 6)
    )
    cost = "the same: it is a tie" if extra == (0, 0) else f"{_range(extra)} more"
    found = "" if extra.is_exact else "the best found has "
    yield f"  The best labelling with it costs {cost}" + (f" ({found}{parts})." if parts else ".")
    yield f"  {counted(len(changed), 'region')} would change:"
    otherwise = rival.result.labels[changed]
    yield from _show_changes(best, changed, otherwise, "{label} to {otherwise}", _MOST_ROWS)


def _show_prices(best: "Interpretation", prices: Sequence["Price"]) -> Lines:
    dear = [each for each in prices if each.cost.most != 0 and _is_priced(each)]
    yield _heading("What each rule adds to the best cost, and the regions that it moves")
    for price in sorted(dear, key=lambda each: -each.cost.least):
        moves = counted(len(price.moved), "region") if len(price.moved) else "nothing"
        found = "" if price.cost.is_exact else " in the best labellings found"
        rule = quoted(price.origin.source, price.origin.rule)
        yield f"  {rule} costs {_range(price.cost)} and moves {moves}{found}"
        yield from _show_changes(
            best, price.moved, price.otherwise, "{otherwise} to {label}", _MOST_KINDS_OF_CHANGE
        )
    free = [each for each in prices if each.cost.most == 0]
    yield from _show_rules("Leaving out any one of these would gain nothing:", free)
    unpriced = [each for each in prices if not _is_priced(each)]
    yield from _show_rules("Time ran out before these were priced:", unpriced)
    if not prices:
        yield "  There are no rules and no smoothing: the evidence alone decides."


def _is_priced(price: "Price") -> bool:
    return bool(price.cost.is_exact or 0 < abs(price.cost.least) < math.inf or len(price.moved))


def _show_rules(title: str, prices: list["Price"]) -> Lines:
    if prices:
        yield f"  {title}"
    for price in prices[:_MOST_ROWS]:
        yield f"    {quoted(price.origin.source, price.origin.rule)}"
    yield from more(len(prices) - _MOST_ROWS)


def _show_changes(
    best: "Interpretation", regions: "Ints", otherwise: "Ints", wording: str, most: int
) -> Lines:
    """Like changes share a line, and the largest come first."""
    graph, labels, names = best.problem.graph, best.label_names, best.problem.kb.label_names
    changes = sorted(zip(regions, otherwise, strict=True), key=lambda each: -graph.area[each[0]])
    kinds = defaultdict(list)
    for region, other in changes:
        kinds[wording.format(label=labels[region], otherwise=names[other])].append(region)
    areas = {kind: graph.area[alike].sum() for kind, alike in kinds.items()}
    shown = sorted(kinds, key=lambda kind: -areas[kind])[:most]
    for kind in shown:
        largest, *others = kinds[kind]
        rest = f" and {len(others):,} more" if others else ""
        size = graph.geometry.cells_text(areas[kind])
        yield f"    {kind}: region {located(graph, largest)}{rest}, {size}"
    yield from more(len(changes) - sum(len(kinds[kind]) for kind in shown))


def _range(difference: "Difference") -> str:
    least, most = map(_rounded, difference)
    if difference.is_exact:
        return least
    if not math.isfinite(difference.least):
        return f"at most {most}" if math.isfinite(difference.most) else "an unknown amount"
    return f"between {least} and {most}" if math.isfinite(difference.most) else f"at least {least}"


def _rounded(cost: float) -> str:
    """Four figures are enough to weigh one reason against another."""
    return f"{cost:,.0f}" if abs(cost) >= 1000 else f"{cost:.4g}"
