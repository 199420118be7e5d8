"""A conflict in the terminal."""

import math
from pathlib import PurePath
from typing import TYPE_CHECKING

from csp_iu.cli.phrases import Lines, amount, counted, dim, located, more

if TYPE_CHECKING:
    from csp_iu.explanation import Conflict, Remedy
    from csp_iu.language import Rule, Source

_MOST_REGIONS = 4
_MOST_IDS = 8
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
    for origin, where in members:
        veto = f" rule it out of {_listed(graph.ids[where].tolist())}"
        yield f"    {quoted(origin.source, origin.rule)}{veto if origin.kind == 'veto' else ''}"
    if len(regions):
        note = "" if conflict.regions_are_minimal else " (fewer may be enough)"
        yield f"  The clash lies in {counted(len(regions), 'region')}{note}:"
    for region in regions[:_MOST_REGIONS]:
        yield f"    region {located(graph, region)}"
        yield from show_vetoes(vetoes_in(conflict, region), "      ")
    yield from more(len(regions) - _MOST_REGIONS)
    yield from _show_remedy(conflict.remedy)


def quoted(source: "Source", rule: "Rule | None") -> str:
    """A statement in its author's words, with its file and line."""
    text = f"{rule.name}: {source.text}" if rule and rule.name else source.text
    file = PurePath(source.file).name if source.file else ""
    line = f"{'' if file else 'line '}{source.line}" if source.line else ""
    where = ":".join(filter(None, (file, line)))
    return f"{text} ({where})" if where else text


def show_vetoes(vetoes: dict[str, list[str]], indent: str) -> Lines:
    for label, looks in vetoes.items():
        lead = f"not {label}: "
        for number, reason in enumerate(looks):
            yield [indent, " " * len(lead) if number else lead, dim(reason)]


def _listed(ids: list[object]) -> str:
    if len(ids) > _MOST_IDS:
        return counted(len(ids), "region")
    return f"region{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}"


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
