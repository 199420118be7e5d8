"""Violations and changes that name their dates."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from csp_iu.auditing.severity import Peers, share_of
from csp_iu.repairing import Change
from csp_iu.report.wording import during
from csp_iu.series import DatedChange, DatedViolation, JudgedSeries
from csp_iu.tasks.check import RatedViolation
from csp_iu.tasks.records import violation_records
from csp_iu.tasks.repair import change_record
from csp_iu.tasks.results import Record


@dataclass(frozen=True, eq=False, repr=False)
class SeriesViolation(RatedViolation):
    """`dates` names its first and last date. `found` has their positions."""

    dates: tuple[str, str]
    found: DatedViolation

    @property
    def detail(self) -> str:
        return f"{super().detail}, {during(self.dates)}"


@dataclass(frozen=True)
class SeriesChange(Change):
    """A patch that took one label for another at each date from the first of `dates` to the last.

    `pixels` is its area at one date.
    """

    dates: tuple[str, str]
    found: DatedChange = field(repr=False, compare=False)

    @property
    def reason(self) -> str:
        return self.found.reason

    @property
    def text(self) -> str:
        return f"{super().text}, {during(self.dates)}"


def named_violations(judged: JudgedSeries, names: Sequence[str]) -> list[SeriesViolation]:
    """Each is rated as in a mask that is checked alone."""
    area = judged.histories.graph.total_area
    shares = [share_of(each.violation.size, area) for each in judged.violations]
    worst: dict[str, float] = {}
    for each, share in zip(judged.violations, shares, strict=True):
        text = each.violation.rule.source.text
        worst[text] = max(worst.get(text, 0), share)
    peers, named = Peers([worst]), []
    for each, share in zip(judged.violations, shares, strict=True):
        rule, dates = each.violation.rule, (names[each.first], names[each.last])
        severity = peers.severity(rule.source.text, rule.weight, share)
        named.append(
            SeriesViolation(**vars(each.violation), severity=severity, dates=dates, found=each)
        )
    return named


def named_changes(changes: Sequence[DatedChange], names: Sequence[str]) -> list[SeriesChange]:
    return [
        SeriesChange(**vars(each.change), dates=(names[each.first], names[each.last]), found=each)
        for each in changes
    ]


def dated_violation_records(found: Sequence[SeriesViolation]) -> list[Record]:
    return [
        record | {"size": each.size, "severity": each.severity, "dates": each.dates}
        for record, each in zip(violation_records(found), found, strict=True)
    ]


def dated_change_records(changes: Sequence[SeriesChange]) -> list[Record]:
    return [change_record(each) | {"dates": each.dates} for each in changes]
