"""Which rules a series of maps breaks, where and when."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.auditing.severity import mask_severity
from csp_iu.io.runs.names import (
    CHECKED_TRANSITIONS,
    VIOLATION_LAYERS,
    VIOLATIONS,
    VIOLATIONS_PAGE,
    Outputs,
)
from csp_iu.io.series.files import SeriesFiles, SeriesSource
from csp_iu.io.series.reading import read_series
from csp_iu.language import KnowledgeSource, load_knowledge
from csp_iu.problem.looks import has_looks
from csp_iu.report.notebook import mask_cell
from csp_iu.report.pages import save_page
from csp_iu.report.pictures import save_picture
from csp_iu.report.series import SeriesView, series_page, series_sheet
from csp_iu.report.wording import verdict_text
from csp_iu.series import JudgedSeries
from csp_iu.tasks.layers.series import write_series_layers
from csp_iu.tasks.results import Exit, Record
from csp_iu.tasks.series.findings import dated_violation_records
from csp_iu.tasks.series.results import SeriesResult, judge_series, series_owner


@dataclass(frozen=True, eq=False, repr=False)
class SeriesCheck(SeriesResult):
    """The verdict on a series."""

    endings = (VIOLATIONS, VIOLATIONS_PAGE, VIOLATION_LAYERS, CHECKED_TRANSITIONS)
    is_final = True

    judged: JudgedSeries

    @property
    def states(self) -> dict[str, JudgedSeries]:
        return {"area": self.judged}

    @property
    def passed(self) -> bool:
        """Whether every hard rule holds. Soft rules may be broken."""
        return self.judged.is_valid

    @property
    def status(self) -> str:
        return "valid" if self.passed else "invalid"

    @property
    def severity(self) -> float:
        """The higher, the likelier the series is wrong. It is 0 with no violations."""
        return mask_severity((each.rule.source.text, each.severity) for each in self.violations)

    @cached_property
    def label_map(self) -> NDArray[Any]:
        """The given values, as (dates, rows, columns)."""
        return self.given.as_given(self.judged.labels, self.judged.kb)

    @property
    def exit_status(self) -> Exit:
        return Exit.of(self.status)

    def __repr__(self) -> str:
        return f"<SeriesCheck: {self.status}, {len(self.violations)} violations>"

    def _repr_html_(self) -> str:
        return mask_cell(self.status, self.violations, series_sheet(self._view))

    def record(self) -> Record:
        return {
            "status": self.status,
            "severity": self.severity,
            "violations": dated_violation_records(self.violations),
            "accepted": [],
            "area": np.count_nonzero(self.given.labels >= 0),
            "looks_left_out": has_looks(self.judged.kb),
            **self._shared_record(),
        }

    def write(self, outputs: Outputs) -> Iterator[Path]:
        if not (files := outputs.files):
            return
        facts = {"dates": len(self.dates), "violations": len(self.violations)}
        status = verdict_text(self.status, len(self.violations))
        page = series_page(self._view, self.stem, status, facts)
        yield self._write_transitions(files[CHECKED_TRANSITIONS])
        yield save_picture(files[VIOLATIONS], series_sheet(self._view))
        yield save_page(files[VIOLATIONS_PAGE], page)
        if self.violations:
            yield from write_series_layers(files[VIOLATION_LAYERS], self.judged, self.violations)

    @cached_property
    def _view(self) -> SeriesView:
        return SeriesView.of(self)


def check_series(maps: SeriesSource, kb: KnowledgeSource) -> SeriesCheck:
    """Judge maps through time. Rules without time hold at each date.

    `maps` is a file with a band for each date, a folder, an array (dates, rows, columns), or a list
    of paths or arrays. Paths go in the order of their dates, and arrays as they are given.
    """
    knowledge, files = load_knowledge(kb), SeriesFiles.of(maps)
    owner = series_owner("check", knowledge, files)
    given = read_series(files, knowledge)
    judged = judge_series(given, knowledge, (each.void for each in given.masks))
    return SeriesCheck(given, judged, owner=owner)
