"""A conflict in the terminal."""

import math
from typing import TYPE_CHECKING

from csp_iu.cli.phrases import Lines, amount, counted, dim, located, more
from csp_iu.report.wording import member_text, quoted

if TYPE_CHECKING:
    from csp_iu.explanation import Conflict, Remedy

_MOST_REGIONS = 4
_MOST_CHOICES = 4


def show_conflict(conflict: "Conflict") -> Lines:
    from csp_iu.tasks.records import vetoes_in

    graph, members, regions = conflict.context.graph, conflict.members, conflict.regions
    if len(regions) == 1 and all(each.origin.kind == "veto" for each in members):
        yield f"  region {located(graph, regions[0])} admits no label; change the looks:"
        yield from show_vetoes(vetoes_in(conflict, regions[0]), "    ")
        return
    if len(members) == 1:
        yield "  This cannot hold in this scene:"
    elif conflict.is_minimal:
        yield "  These cannot all hold, and each is part of the reason:"
    else:
        yield "  These cannot all hold (time ran out before each was proved to matter):"
    yield from (f"    {member_text(conflict, each)}" for each in members)
    if len(regions):
        note = "" if conflict.regions_are_minimal else " (fewer may be enough)"
        yield f"  The clash lies in {counted(len(regions), 'region')}{note}:"
    for region in regions[:_MOST_REGIONS]:
        yield f"    region {located(graph, region)}"
        yield from show_vetoes(vetoes_in(conflict, region), "      ")
    yield from more(len(regions) - _MOST_REGIONS)
    yield from _show_remedy(conflict.remedy)


def show_vetoes(vetoes: dict[str, list[str]], indent: str) -> Lines:
    for label, looks in vetoes.items():
        lead = f"not {label}: "
        for number, reason in enumerate(looks):
            yield [indent, " " * len(lead) if number else lead, dim(reason)]


def _show_remedy(remedy: "Remedy") -> Lines:
    if not remedy.is_possible:
        yield "  No rule takes part, so dropping rules cannot help: change the looks or the pins."
        return
    if not (choices := remedy.choices):
        yield "  Time ran out before a set of rules to drop was found."
        return
    note = "" if remedy.is_cheapest else " (another choice may cost less)"
    note = note if remedy.is_fewest else " (fewer may be enough)"
    yield f"  Dropping {counted(len(choices[0].rules), 'rule')} gives a labelling{note}:"
    for number, (rules, solution) in enumerate(choices[:_MOST_CHOICES]):
        text = " and ".join(quoted(rule.source, rule) for rule in rules)
        if math.isfinite(solution.cost):
            at_most = "" if solution.status == "optimal" else "at most "
            text += f", for a cost of {at_most}{amount(solution.cost)}"
        yield f"    {'or ' if number else ''}{text}"
    yield from more(len(choices) - _MOST_CHOICES)
