"""What the check and the repair of a series share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools
from csp_iu.geometry import Grid
from csp_iu.io.output import write_table
from csp_iu.io.runs.names import Outputs
from csp_iu.io.runs.owner import Owner, knowledge_files
from csp_iu.io.series.files import SeriesFiles
from csp_iu.io.series.reading import Series
from csp_iu.language import KnowledgeBase
from csp_iu.problem.labelled import require_features
from csp_iu.series import JudgedSeries
from csp_iu.tasks.results import Record, Result
from csp_iu.tasks.series.findings import SeriesViolation, named_violations

_NO_IMAGES = "a series has no images, so leave those rules out"


@dataclass(frozen=True, eq=False, repr=False)
class SeriesResult(Result):
    writes_maps: ClassVar[bool] = False

    given: Series

    @property
    @abstractmethod
    def states(self) -> dict[str, JudgedSeries]:
        """The series as it was given and any repair of it, by the heading of their areas."""

    @property
    def latest(self) -> JudgedSeries:
        return [*self.states.values()][-1]

    @property
    def dates(self) -> list[str]:
        """Their names, earliest first."""
        return self.given.names

    @property
    def grid(self) -> Grid:
        return self.latest.grid

    @property
    def area_unit(self) -> str:
        return self.latest.area_unit

    @cached_property
    def violations(self) -> list[SeriesViolation]:
        """Those of the repaired series or, where there is none, of the given one."""
        return named_violations(self.latest, self.dates)

    @cached_property
    def transitions(self) -> list[Record]:
        """The area that turns from one label into another over all dates, the largest first."""
        names = self.latest.kb.label_names
        totals = {title: each.transitions.sum(axis=0) for title, each in self.states.items()}
        largest = np.max([*totals.values()], axis=0)
        np.fill_diagonal(largest, 0)
        pairs = sorted(np.argwhere(largest).tolist(), key=lambda pair: -largest[*pair])
        return [
            {"from": names[old], "to": names[new]}
            | {title: float(areas[old, new]) for title, areas in totals.items()}
            for old, new in pairs
        ]

    @property
    def stem(self) -> str:
        return self.given.files.stem

    def outputs_in(self, folder: Path) -> Outputs:
        return self.given.files.outputs(folder, self.endings, with_maps=self.writes_maps)

    def _shared_record(self) -> Record:
        return {
            "left_out": np.count_nonzero(self.given.labels < 0),
            "dates": self.dates,
            "area_unit": self.area_unit,
            "transitions": self.transitions,
        }

    def _write_transitions(self, path: Path) -> Path:
        """A row for each step and pair of labels, with what stays as it is."""
        areas = {title: each.transitions for title, each in self.states.items()}
        step, old, new = np.nonzero(np.any([*areas.values()], axis=0))
        dates, names = np.array(self.dates), np.array(self.latest.kb.label_names)
        columns = {"from_date": dates[step], "to_date": dates[step + 1]}
        columns |= {"from": names[old], "to": names[new]}
        for title, each in areas.items():
            columns[f"{title}_{self.area_unit}"] = each[step, old, new]
        return write_table(path, columns)


def series_owner(
    command: str, kb: KnowledgeBase, maps: SeriesFiles, scores: SeriesFiles | None = None
) -> Owner:
    data = [*maps.paths, *(scores.paths if scores else ())]
    return Owner.of(command, data, knowledge_files(kb), name=maps.name)


def judge_series(
    given: Series,
    kb: KnowledgeBase,
    voids: Iterable[Bools | None],
    scores: Sequence[NDArray[Any]] | None = None,
) -> JudgedSeries:
    """`voids` are only gone through if a rule in space may need them."""
    in_space = kb.at_one_date
    judged = JudgedSeries(
        given.labels, kb, given.grid, scores, list(voids) if in_space.rules else None
    )
    if in_space.rules:
        require_features(in_space, judged.at(0).context.graph, remedy=_NO_IMAGES)
    return judged
