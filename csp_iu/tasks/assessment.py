"""What `score` finds: the figures of each mask and of all together, as a record and as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError
from csp_iu.io.folders import is_pattern
from csp_iu.io.output import write_table
from csp_iu.io.runs.names import SCORE_TABLES, Outputs
from csp_iu.metrics import Agreement, SurfaceDistances, mean_of_known
from csp_iu.tasks.results import Exit, Record, Result

_DISTANCES = ("hausdorff", "hausdorff_95", "average_distance")


@dataclass(frozen=True, eq=False)
class Figures:
    """Of one mask, or of several together. Arrays have a value for each label.

    `counted` is what `agreement` counts: pixels, voxels or points. `area` is of the whole mask, and
    `true_area` of the truth where the mask has data. Points have none.
    """

    name: str
    counted: str
    agreement: Agreement
    uncovered: int  # truth where the mask has no data
    left_out: int  # pixels with no truth
    area: Floats
    true_area: Floats
    area_unit: str | None
    distances: SurfaceDistances | None = None

    @classmethod
    def pooled(cls, name: str, masks: Sequence["Figures"]) -> Self:
        """Counts and areas add up. A distance is its mean over the masks where it is finite.

        What the masks measure in different units is left unknown.
        """
        counted = sorted({each.counted for each in masks if each.scored}) or [masks[0].counted]
        if len(counted) > 1:
            raise InputError(f"{' and '.join(counted)} cannot be added up; score them separately")
        counts = [
            (each.agreement.true, each.agreement.given, each.agreement.right) for each in masks
        ]
        unit, *others = {each.area_unit for each in masks}
        areas = np.sum([(each.area, each.true_area) for each in masks], axis=0)
        area, true_area = np.full_like(areas, np.nan) if others else areas
        return cls(
            name,
            counted[0],
            Agreement(*np.sum(counts, axis=0)),
            sum(each.uncovered for each in masks),
            sum(each.left_out for each in masks),
            area,
            true_area,
            None if others else unit,
            _mean_distances([each.distances for each in masks if each.distances]),
        )

    @property
    def accuracy(self) -> float:
        return self.agreement.accuracy

    @property
    def mean_iou(self) -> float:
        return self.agreement.mean_iou

    @property
    def scored(self) -> int:
        return int(self.agreement.true.sum())

    @property
    def missed(self) -> int:
        """How many of those scored the mask leaves unlabelled."""
        return self.scored - int(self.agreement.given.sum())

    @property
    def present(self) -> list[int]:
        """The labels that the mask or the truth has."""
        return sorted({*self.agreement.present.tolist(), *np.flatnonzero(self.area > 0).tolist()})

    def summary(self) -> Record:
        return {
            "accuracy": self.accuracy,
            "mean_iou": self.mean_iou,
            "mean_f1": self.agreement.mean_f1,
            "kappa": self.agreement.kappa,
            "accuracy_where_labelled": self.agreement.accuracy_where_labelled,
            "counted": self.counted,
            "scored": self.scored,
            "missed": self.missed,
            "uncovered": self.uncovered,
            "left_out": self.left_out,
            **self.units(),
        }

    def units(self) -> Record:
        distance_unit = self.distances.unit if self.distances else None
        return {"area_unit": self.area_unit, "distance_unit": distance_unit}

    def columns(self) -> dict[str, Any]:
        """The figures that have a value for each label."""
        agreement = self.agreement
        distances = self.distances[:-1] if self.distances else np.full((3, len(self.area)), np.nan)
        return {
            "true": agreement.true,
            "given": agreement.given,
            "right": agreement.right,
            "users_accuracy": agreement.users_accuracy,
            "producers_accuracy": agreement.producers_accuracy,
            "f1": agreement.f1,
            "iou": agreement.iou,
            "area": self.area,
            "true_area": self.true_area,
            **dict(zip(_DISTANCES, distances, strict=True)),
        }


def _mean_distances(masks: Sequence[SurfaceDistances]) -> SurfaceDistances | None:
    if len({each.unit for each in masks}) != 1:
        return None
    by_mask = np.array([each[:-1] for each in masks])
    means = mean_of_known(by_mask)
    means[np.isnan(means) & np.isinf(by_mask).any(axis=0)] = np.inf
    hausdorff, hausdorff_95, average = means
    return SurfaceDistances(hausdorff, hausdorff_95, average, masks[0].unit)


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Result):
    """`confusion` has a row for each true label, and a column for each given one."""

    endings = SCORE_TABLES
    exit_status = Exit.ANSWER
    is_final = True

    labels: list[str]
    confusion: Ints
    whole: Figures
    masks: list[Figures]

    @property
    def accuracy(self) -> float:
        """The share that is right of all the scored pixels or points, whichever mask has them."""
        return self.whole.accuracy

    @property
    def mean_iou(self) -> float:
        return self.whole.mean_iou

    @property
    def by_label(self) -> dict[str, Record]:
        """The figures of the whole set, for each label that either side has."""
        f1 = np.array([each.agreement.f1 for each in self.masks])
        is_true = np.array([each.agreement.true > 0 for each in self.masks])
        is_given = np.array([each.agreement.given > 0 for each in self.masks])
        more = {"f1_by_mask": mean_of_known(f1), "one_sided": (is_true != is_given).sum(axis=0)}
        return {row["label"]: row for row in self._rows(self.whole, more)}

    def __repr__(self) -> str:
        return f"<Assessment: accuracy {self.accuracy:.1%}, mean IoU {self.mean_iou:.1%}>"

    @property
    def stem(self) -> str:
        return self.owner.command if is_pattern(Path(self.owner.name)) else super().stem

    def record(self) -> Record:
        return {
            **self.whole.summary(),
            "labels": self.labels,
            "confusion": self.confusion,
            "by_label": list(self.by_label.values()),
            "masks": [
                {"input": each.name, **each.summary(), "by_label": self._rows(each)}
                for each in self.masks
            ],
        }

    def write(self, outputs: Outputs) -> Iterator[Path]:
        by_label = [row | self.whole.units() for row in self.by_label.values()]
        by_mask = [{"mask": each.name, **each.summary()} for each in self.masks]
        by_mask.append({"mask": "all masks", **self.whole.summary()})
        by_both = [
            {"mask": each.name, **row, **each.units()}
            for each in self.masks
            for row in self._rows(each)
        ]
        tables = self._confusion_table(), *map(_as_columns, (by_label, by_mask, by_both))
        for ending, columns in zip(SCORE_TABLES, tables, strict=True):
            if path := outputs.files.get(ending):
                yield write_table(path, columns)

    def _rows(self, figures: Figures, more: Record | None = None) -> list[Record]:
        columns = {key: each.tolist() for key, each in (figures.columns() | (more or {})).items()}
        return [
            {"label": self.labels[label], **{key: each[label] for key, each in columns.items()}}
            for label in figures.present
        ]

    def _confusion_table(self) -> dict[str, Any]:
        """Brackets keep these headings apart from any label's name."""
        table = {
            "(true label)": self.labels,
            **dict(zip(self.labels, self.confusion.T, strict=True)),
        }
        if self.whole.missed:
            table["(unlabelled)"] = self.whole.agreement.true - self.confusion.sum(axis=1)
        return table


def _as_columns(rows: Sequence[Record]) -> dict[str, Any]:
    """A spreadsheet has no infinity, so such a cell is left empty."""
    return {key: [np.nan if row[key] == np.inf else row[key] for row in rows] for key in rows[0]}
