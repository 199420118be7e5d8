"""Wording that several commands share. A display is a function that yields lines."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from csp_iu.batch.job import Line, Outcome
from csp_iu.tasks.results import Search

if TYPE_CHECKING:
    from csp_iu.judge import Violation
    from csp_iu.scene import RegionGraph

Lines = Iterator[Line]

MOST_LABELS_IN_A_MATRIX = 20  # More columns would not fit a terminal.

_STYLES = {
    **dict.fromkeys(("optimal", "consistent", "valid", "accepted"), "bold green"),
    **dict.fromkeys(("infeasible", "inconsistent", "invalid", "rejected", "error"), "bold red"),
}


def bold(text: str) -> tuple[str, str]:
    return text, "bold"


def dim(text: str) -> tuple[str, str]:
    return text, "dim"


def status(word: str) -> tuple[str, str]:
    return str(word), _STYLES.get(word, "bold yellow")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"


def amount(cost: float) -> str:
    if abs(cost) < 1000:
        return f"{cost + 0.0:,.6f}".rstrip("0").rstrip(".")  # Adding turns -0.0 into 0.0.
    return f"{cost:,.2f}".removesuffix(".00")


def place(at: Sequence[int] | None) -> str:
    return "" if at is None else f" at {','.join(map(str, at))}"


def located(graph: "RegionGraph", region: int) -> str:
    """A region's id, and a pixel in it."""
    (at,) = graph.points([region])
    return f"{graph.ids[region]}{place(at)}"


def wrote(what: object) -> Line:
    return [dim("  wrote "), str(what)]


def more(count: int, indent: str = "    ") -> Lines:
    if count > 0:
        yield dim(f"{indent}and {count:,} more; --json lists all")


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> Lines:
    """The first `left` columns are text, and the others numbers."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = enumerate(zip(line, widths, strict=True))
        text = "  ".join(
            f"{cell:{'<' if at < left else '>'}{width}}" for at, (cell, width) in cells
        )
        yield "  " + text.rstrip(), "dim" if line is header else ""


def headline(name: str, result: Search, *details: str, timed_out: bool = True) -> Line:
    cost, bound = result.cost, min(result.bound, result.cost)
    figures = {"cost": cost}
    notes = []
    if result.status in ("feasible", "unknown"):
        figures |= {"bound": bound, "gap": cost - bound}
        unproved = "not proved in the time given" if timed_out else "not proved"
        notes.append("interrupted" if result.interrupted else unproved)
    facts = [f"{word} {amount(value)}" for word, value in figures.items() if math.isfinite(value)]
    text = ", ".join([*facts, *notes, *details, duration(result.seconds)])
    return [bold(name), ": ", status(result.status), f", {text}"]


def broken_rules(violations: Iterable["Violation"], most: int) -> Lines:
    """Each broken rule, with the first `most` of its places."""
    by_rule = defaultdict(list)
    for violation in violations:
        by_rule[violation.rule.source.text, violation.rule.source.line].append(violation)
    for (text, _), found in by_rule.items():
        is_hard, name = found[0].is_hard, found[0].rule.name
        price = "" if is_hard else f", at a cost of {amount(sum(each.cost for each in found))}"
        kind = ("broken", "red") if is_hard else dim("soft rule")
        title = f"{name} ({text})" if name else text
        yield ["  ", kind, f": {title}, {counted(len(found), 'place')}{price}"]
        yield from (f"    {each.detail}{place(each.at)}" for each in found[:most])
        if most:
            yield from more(len(found) - most)


def statuses(outcomes: Sequence[Outcome], refused: str) -> list[tuple[str, int]]:
    """How many inputs had each status, the commonest first."""
    return Counter(each.tally.status if each.tally else refused for each in outcomes).most_common()


def masks_summary(outcomes: Sequence[Outcome]) -> str:
    counts = ", ".join(f"{number:,} {word}" for word, number in statuses(outcomes, "refused"))
    return f"\n{counted(len(outcomes), 'mask')}: {counts}"


def totals(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Each amount of the tallies, summed over the inputs."""
    sums: defaultdict[str, float] = defaultdict(int)
    for tally in (each.tally for each in outcomes if each.tally):
        for name, value in tally.amounts.items():
            sums[name] += value
    return sums
