"""Statements and causes in words, alike on pages, in pictures and in the terminal."""

from pathlib import PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    from csp_iu.explanation import Cause, Conflict, Member
    from csp_iu.language import Rule, Source

_MOST_IDS = 8
_WITHOUT_ORIGIN = {
    "smoothing": "smoothing towards neighbours",
    "tie": "a tie, as either label costs the same",
    "search": "a search that stopped short of a cheaper labelling",
    "method": "the method, which gives no reasons",
    "classes": "the looks of another class, which fit it better than any here",
}


def named(source: "Source", rule: "Rule | None" = None) -> str:
    """A statement in its author's words, after its name if it has one."""
    return f"{rule.name}: {source.text}" if rule and rule.name else source.text


def verdict_text(status: str, violations: int) -> str:
    """A status for a badge. A mask that passes may still be the worst of its folder."""
    return "breaking soft rules" if violations and status in ("valid", "accepted") else status


def area_text(area: float, unit: str) -> str:
    """For a column of a table. A hundredth of a hectare is a pixel of 10 m."""
    return f"{area:,.0f}" if unit == "px" else f"{area:,.2f}"


def during(dates: tuple[str, str]) -> str:
    """From the names of a first and a last date."""
    first, last = (
        f"date {each}" if each.isdecimal() and len(each) != 4 else each for each in dates
    )
    return f"in {first}" if first == last else f"from {first} to {last}"


def written_at(source: "Source") -> str:
    """A statement's file and line, as far as they are known."""
    file = PurePath(source.file).name if source.file else ""
    line = f"{'' if file else 'line '}{source.line}" if source.line else ""
    return ":".join(filter(None, (file, line)))


def quoted(source: "Source", rule: "Rule | None", frame: str = "{}") -> str:
    text, where = frame.format(named(source, rule)), written_at(source)
    return f"{text} ({where})" if where else text


def cause_text(cause: "Cause") -> str:
    """Words to follow "changed by"."""
    if (origin := cause.origin) is None:
        text = _WITHOUT_ORIGIN[cause.kind]
    else:
        text = quoted(origin.source, origin.rule, "the rule '{}'" if origin.rule else "{}")
    return text if cause.is_proved else f"{text}, probably"


def member_text(conflict: "Conflict", member: "Member") -> str:
    """A statement of a conflict. A veto says where it rules its label out."""
    origin, regions = member
    text = quoted(origin.source, origin.rule)
    if origin.kind != "veto":
        return text
    return f"{text} rule it out of {_listed(conflict.context.graph.ids[regions].tolist())}"


def _listed(ids: "Sequence[object]") -> str:
    if len(ids) > _MOST_IDS:
        return f"{len(ids):,} regions"
    return f"region{'s' * (len(ids) > 1)} {', '.join(map(str, ids))}"
