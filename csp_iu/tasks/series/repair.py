"""The change that makes a series of maps obey the rules in space and in time together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.errors import require_type
from csp_iu.io.folders import SCORE_SUFFIXES
from csp_iu.io.output import write_table
from csp_iu.io.runs.names import (
    CHANGE_LAYERS,
    CHANGES_PICTURE,
    CHANGES_TABLE,
    REPORT,
    TRANSITIONS,
    Outputs,
)
from csp_iu.io.series.files import SeriesFiles, SeriesSource
from csp_iu.io.series.reading import read_series
from csp_iu.io.series.scores import read_series_scores
from csp_iu.language import KnowledgeSource, load_knowledge
from csp_iu.report.notebook import mask_cell
from csp_iu.report.pages import save_page
from csp_iu.report.pictures import save_picture
from csp_iu.report.series import SeriesView, series_page, series_sheet
from csp_iu.series import JudgedSeries, SeriesChanges, mend_series
from csp_iu.solvers.solution import Status
from csp_iu.tasks.layers.series import date_columns, write_series_layers
from csp_iu.tasks.repair import RepairEnding, change_record
from csp_iu.tasks.results import Record, search_record
from csp_iu.tasks.series.findings import (
    SeriesChange,
    dated_change_records,
    dated_violation_records,
    named_changes,
)
from csp_iu.tasks.series.results import SeriesResult, judge_series, series_owner

_CHANGE_COLUMNS = ("x", "y", "pixels", "from", "to", "rule")


@dataclass(frozen=True, eq=False, repr=False)
class SeriesRepair(RepairEnding, SeriesResult):
    """A series before and after. With the status `infeasible` or `unknown` there is no after."""

    endings = (CHANGES_TABLE, TRANSITIONS, CHANGES_PICTURE, CHANGE_LAYERS, REPORT)
    writes_maps = True

    status: Status
    cost: float
    bound: float
    before: JudgedSeries
    difference: SeriesChanges | None
    seconds: float
    interrupted: bool
    timed_out: bool

    @property
    def after(self) -> JudgedSeries | None:
        return None if self.difference is None else self.difference.after

    @property
    def states(self) -> dict[str, JudgedSeries]:
        return {"before": self.before} | ({} if self.after is None else {"after": self.after})

    @cached_property
    def label_map(self) -> NDArray[Any] | None:
        """The repaired values, as (dates, rows, columns). Bands keep the order that they had."""
        if self.after is None:
            return None
        return self.given.as_given(self.after.labels, self.after.kb)

    @property
    def changed_pixels(self) -> int:
        """A pixel counts at each date at which it changed."""
        return 0 if self.difference is None else int(self.difference.by_date.sum())

    @cached_property
    def changes(self) -> list[SeriesChange]:
        return [] if self.difference is None else named_changes(self.difference.listed, self.dates)

    def __repr__(self) -> str:
        return f"<SeriesRepair: {self.status}, {self.changed_pixels:,} pixels changed>"

    def _repr_html_(self) -> str:
        changed = None if self.after is None else self.changed_pixels
        return mask_cell(self.status, self.violations, series_sheet(self._view), changed)

    def record(self) -> Record:
        return {
            **search_record(self),
            "timed_out": self.timed_out,
            "changed_pixels": None if self.after is None else self.changed_pixels,
            "changed_by_date": None if self.difference is None else self.difference.by_date,
            "changes": dated_change_records(self.changes),
            "violations": dated_violation_records(self.violations),
            **self._shared_record(),
        }

    def write(self, outputs: Outputs) -> Iterator[Path]:
        if (difference := self.difference) is None:
            return
        after, files = difference.after, outputs.files
        yield from self.given.write(after.labels, after.kb, outputs)
        yield self._write_changes(files[CHANGES_TABLE])
        yield self._write_transitions(files[TRANSITIONS])
        yield save_picture(files[CHANGES_PICTURE], series_sheet(self._view))
        yield save_page(files[REPORT], self._page())
        changed = difference.histories.graph, self.changes
        yield from write_series_layers(files[CHANGE_LAYERS], after, self.violations, changed)

    def _write_changes(self, path: Path) -> Path:
        rows = list(map(change_record, self.changes))
        columns = {name: [row[name] for row in rows] for name in _CHANGE_COLUMNS}
        return write_table(path, {**columns, **date_columns(self.changes)})

    def _page(self) -> str:
        facts = {
            "dates": len(self.dates),
            "pixels changed": self.changed_pixels,
            "changes": len(self.changes),
            "violations left": len(self.violations),
        }
        return series_page(self._view, self.stem, self.status, facts)

    @cached_property
    def _view(self) -> SeriesView:
        return SeriesView.of(self, self.changes)


def repair_series(
    maps: SeriesSource,
    kb: KnowledgeSource,
    scores: SeriesSource | None = None,
    *,
    fill: bool = False,
    best_effort: bool = False,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> SeriesRepair:
    """Change maps, given as to `check_series`, so that they obey every rule at once.

    `scores` are a folder or list with those of each date, a file with a band for each date and
    label, or an array (dates, rows, columns, labels). `fill` gives labels to missing dates, but a
    pixel with no date at all stays empty.
    """
    require_type("fill", fill, bool, "True or False")
    require_type("best_effort", best_effort, bool, "True or False")
    knowledge, files = load_knowledge(kb), SeriesFiles.of(maps)
    score_files = None if scores is None else SeriesFiles.of(scores, SCORE_SUFFIXES)
    owner = series_owner("repair", knowledge, files, score_files)
    given = read_series(files, knowledge)
    values = None if score_files is None else read_series_scores(score_files, given, knowledge)
    before = judge_series(given, knowledge, (each.void_if_erased for each in given.masks), values)
    budget = Budget(time_limit)
    mended = mend_series(before, budget, fill=fill, best_effort=best_effort)
    after = mended.result
    difference = None if after is None else SeriesChanges(before, after, mended.causes)
    figures = (mended.status, mended.cost, min(mended.bound, mended.cost))
    ending = (budget.elapsed, mended.interrupted, mended.timed_out)
    return SeriesRepair(given, *figures, before, difference, *ending, owner=owner)
