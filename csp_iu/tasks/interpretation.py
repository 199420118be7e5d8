"""A labelling of a scene, with what is known of it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget, progress
from csp_iu.errors import InputError
from csp_iu.evidence import failed_tests
from csp_iu.grounding.anytime import seeks_proof
from csp_iu.io.masks import label_values, labels_suffix, write_labels
from csp_iu.io.output import write_table
from csp_iu.io.runs.names import (
    CONFLICT,
    OVERLAY,
    PARCELS,
    REGIONS,
    REPORT,
    THUMBNAIL,
    Outputs,
    ranked,
    ranked_endings,
)
from csp_iu.io.runs.owner import Owner
from csp_iu.io.vectors.attributes import ATTRIBUTE_PREFIX
from csp_iu.io.volumes.forms import as_given
from csp_iu.judge import RuleContext, Violation, violations
from csp_iu.language import used_features
from csp_iu.problem import Problem
from csp_iu.problem.segment_regions import unlabelled_segments
from csp_iu.report.account import Account
from csp_iu.report.index import Card, has_index, linked_names
from csp_iu.report.notebook import interpretation_cell
from csp_iu.report.pages import save_page
from csp_iu.report.pictures import overlay, save_picture, thumbnail
from csp_iu.report.scene_page import report
from csp_iu.scene import RegionGraph
from csp_iu.scene.sizes import area_in
from csp_iu.solvers.solution import TOLERANCE, Solution, Status
from csp_iu.tasks.layers.packages import write_parcels
from csp_iu.tasks.objects import write_objects
from csp_iu.tasks.records import (
    conflict_record,
    left_out,
    parts_record,
    region_record,
    violation_records,
)
from csp_iu.tasks.results import Exit, Record, Result, search_record

if TYPE_CHECKING:
    import pandas as pd
    from PIL.Image import Image

    from csp_iu.explanation import Causes, Conflict
    from csp_iu.structure import Parts
    from csp_iu.tasks.classify import Classification

_MOST_EMPTIED = 20
# A photo's causes take some 10 ms. Those of a hard scene are guessed, rather than waited for.
_SECONDS_ON_CAUSES, _SHARE_ON_CAUSES = 2.0, 0.25
_OWN_COLUMNS = ("region", "label", "value", "confidence", "plan")
_TABLE_FEATURES = (
    *("x", "y", "top", "bottom", "left", "right"),
    *("red", "green", "blue", "hue", "saturation", "intensity"),
)
_VOLUME_FEATURES = ("x", "y", "z", "top", "bottom", "left", "right", "front", "back", "intensity")


@dataclass(frozen=True)
class Costs:
    """The parts of a labelling's cost. `rules` counts the soft ones."""

    evidence: float
    smoothing: float
    rules: float
    invention: float = 0.0

    @property
    def total(self) -> float:
        return self.evidence + self.smoothing + self.rules + self.invention

    @property
    def parts(self) -> dict[str, float]:
        """Those that are not zero, by name."""
        return {part: cost for part, cost in vars(self).items() if cost}


class Export(NamedTuple):
    """A network's file. A labelling costs `cost in the file / scale + offset`, within `error`."""

    file: Path
    scale: float
    offset: float
    error: float


@dataclass(frozen=True, eq=False, repr=False)
class Interpretation(Result):
    """`labels` has a position in the knowledge base's labels for each region, or is None.

    `cost` leaves out the hard rules that an approximate method breaks: see `violations`.
    """

    problem: Problem
    status: Status
    labels: Ints | None
    bound: float
    method: str = "optimal"
    seconds: float = 0.0
    interrupted: bool = False
    history: tuple[float, ...] = ()  # of an iterative method: the largest change at each step
    runners_up: tuple["Interpretation", ...] = ()
    ranks: int = 1  # how many of the best labellings were asked for
    ranking_complete: bool = True
    time_limit: float = DEFAULT_TIME_LIMIT
    export: Export | None = None

    @classmethod
    def of(cls, problem: Problem, solution: Solution, **details: Any) -> "Interpretation":
        details = {"seconds": solution.seconds, "interrupted": solution.interrupted} | details
        figures = (solution.status, solution.labels, solution.bound)
        return cls(problem, *figures, owner=problem.owner, **details)

    @classmethod
    def judged(cls, problem: Problem, solution: Solution, **details: Any) -> "Interpretation":
        """A solver's answer, once the judge has priced it afresh and found it lawful."""
        result = cls.of(problem, solution, **details)
        if (labels := solution.labels) is not None:
            vetoed = not problem.evidence.admitted[np.arange(len(labels)), labels].all()
            broken = [each for each in result.violations if each.is_hard]
            mispriced = abs(result.cost - solution.cost) > TOLERANCE * max(1, abs(solution.cost))
            if vetoed or broken or mispriced:
                raise RuntimeError(
                    f"a fault in csp-iu: the solver's labelling costs {solution.cost}, but the "
                    f"judge finds {result.cost}, {vetoed=} and {broken=}"
                )
        return result

    def __repr__(self) -> str:
        cost = "" if self.labels is None else f", cost {self.cost:,.6g}"
        return f"<Interpretation of {self.problem.name}: {self.status}{cost}>"

    def _repr_html_(self) -> str:
        return interpretation_cell(self)

    def overlay(self) -> "Image | None":
        """The labelling over its image, with a legend. None without a labelling or pixels."""
        return overlay(self)

    @cached_property
    def violations(self) -> list[Violation]:
        return [] if self.labels is None else violations(self.problem.context, self.labels)

    @cached_property
    def costs(self) -> Costs:
        if (labels := self.labels) is None:
            return Costs(math.inf, 0.0, 0.0)
        return Costs(
            float(self.problem.costs[np.arange(len(labels)), labels].sum()),
            self.problem.context.smoothing_cost(labels),
            math.fsum(each.cost for each in self.violations if not each.is_hard),
            self.problem.model.invention_cost(labels),
        )

    @property
    def cost(self) -> float:
        return self.costs.total

    @property
    def gap(self) -> float:
        """The most by which the labelling may miss the optimum."""
        return math.inf if self.labels is None else max(self.cost - self.bound, 0.0)

    @property
    def top(self) -> list["Interpretation"]:
        """The best labellings in order, this one first."""
        return [] if self.labels is None else [self, *self.runners_up]

    @property
    def label_names(self) -> list[str]:
        """The name of each region's label."""
        names = self.problem.kb.label_names
        return [] if self.labels is None else [names[label] for label in self.labels]

    @cached_property
    def position_map(self) -> Ints | None:
        """Each pixel's label as a position, or -1 outside all regions."""
        graph = self.problem.graph
        if self.labels is None or graph.shape is None:
            return None
        return graph.paint(self.labels.astype(np.int16), -1)

    @cached_property
    def label_map(self) -> Ints | None:
        """Each pixel's label as its value, as in the label image."""
        if (positions := self.position_map) is None:
            return None
        values = label_values(positions, self.problem.kb)
        return as_given(values, self.problem.graph.geometry.placement)

    @property
    def shares(self) -> dict[str, float]:
        """The share of the labelled area that each label has."""
        if self.labels is None:
            return {}
        graph, names = self.problem.graph, self.problem.kb.label_names
        areas = np.bincount(self.labels, graph.area, len(names)) / max(graph.total_area, 1)
        return dict(zip(names, areas.tolist(), strict=True))

    @property
    def plan(self) -> Ints:
        """Each region's most confident admitted label, which is what the evidence alone says."""
        return self.problem.plan

    @property
    def emptied(self) -> Ints:
        """The regions that admit no label."""
        return self.problem.emptied

    def vetoes(self, region: int) -> dict[str, list[str]]:
        """For each label that a region does not admit, the tests that it fails."""
        problem, count = self.problem, len(self.problem.graph)
        if not isinstance(region, Integral) or not 0 <= region < count:
            raise InputError(f"`region` must be a position from 0 to {count - 1}, not {region!r}")
        return {
            label.name: [
                str(test)
                for look in failed_tests(problem.context.features, label, region)
                for test in look
            ]
            for label, admitted in zip(
                problem.kb.labels, problem.evidence.admitted[region], strict=True
            )
            if not admitted
        }

    def columns(self) -> dict[str, NDArray[Any]]:
        """The region table, without the cost of importing pandas."""
        problem, kb = self.problem, self.problem.kb
        graph, features = problem.graph, problem.context.features
        confidence = problem.evidence.confidence
        names, regions = np.array(kb.label_names, object), np.arange(len(graph))
        columns: dict[str, NDArray[Any]] = {"region": graph.ids}
        if self.labels is not None:
            columns["label"] = names[self.labels]
            columns["value"] = np.array([label.value for label in kb.labels])[self.labels]
            columns["confidence"] = confidence[regions, self.labels]
        columns["plan"] = np.where(problem.evidence.admitted.any(axis=1), names[self.plan], "")
        columns["area"] = graph.area
        is_volume = graph.geometry.ndim > 2
        columns |= _volume_columns(graph) if is_volume else {}
        usual = _VOLUME_FEATURES if is_volume else _TABLE_FEATURES
        attributes = {} if graph.shape is None else graph.given_features
        for name in (*usual, *sorted(used_features(kb)), *kb.features):
            if name in features and name not in attributes:
                columns.setdefault(name, features(name))
        by_label = dict(zip(map("confidence_{}".format, kb.label_names), confidence.T, strict=True))
        taken = {*_OWN_COLUMNS, *columns, *by_label}
        for name, values in attributes.items():
            header = name
            while header in taken or (header != name and header in attributes):
                header = ATTRIBUTE_PREFIX + header
            columns[header] = _whole_if_possible(values)
        return columns | by_label

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A row for each region: its id, label, features and confidences."""
        import pandas as pd

        return pd.DataFrame(self.columns())

    @property
    def labelling(self) -> tuple[RuleContext, Ints] | None:
        return None if self.labels is None else (self.problem.context, self.labels)

    @property
    def confidence(self) -> Floats:
        """(regions, labels): what the evidence says."""
        return self.problem.evidence.confidence

    @cached_property
    def conflict(self) -> "Conflict | None":
        """Why an infeasible scene has no labelling. It is sought now, in the time that was left."""
        if self.status is not Status.INFEASIBLE or self.interrupted:
            return None
        progress.info("finding the rules that clash")
        return conflict_in(self.problem, Budget(max(self.time_limit - self.seconds, 0)))

    @cached_property
    def models(self) -> "dict[str, Parts]":
        """What the labelling shows of each part model. They are sought now, in one time limit."""
        kb = self.problem.kb
        if not kb.models or self.labelling is None or self.interrupted:
            return {}
        from csp_iu.problem.labelled import objects_of, parts_among

        budget, objects = Budget(self.time_limit), objects_of(*self.labelling, kb)
        return {name: parts_among(*objects, model, budget) for name, model in kb.models.items()}

    @property
    def exit_status(self) -> Exit:
        return Exit.of(self.status, (self.conflict or self).interrupted)

    @property
    def search_is_final(self) -> bool:
        """Whether more time could not have changed the labellings or the status."""
        if self.status is Status.APPROXIMATE:  # It must have ended clearly before the limit.
            return self.seconds < self.time_limit / 2 and not self.interrupted
        is_proved = self.status in (Status.OPTIMAL, Status.INFEASIBLE)
        is_finished = self.status is Status.FEASIBLE and not self.timed_out and self.ranks == 1
        return ((is_proved and self.ranking_complete) or is_finished) and not self.interrupted

    @property
    def timed_out(self) -> bool:
        """Whether an unproved search ran out of time. One with a draft may stop sooner."""
        draft = self.problem.draft
        is_unproved = self.status in (Status.FEASIBLE, Status.UNKNOWN)
        is_hurried = draft is not None and draft.is_hurried
        return is_unproved and (
            seeks_proof(draft) or is_hurried or self.seconds > self.time_limit / 2
        )

    @property
    def is_final(self) -> bool:
        if self.status is Status.INFEASIBLE:
            return is_settled(self.conflict)
        return self.search_is_final and all(each.complete for each in self.models.values())

    def record(self) -> Record:
        record = self.labelling_record()
        if self.export is not None:
            record["export"] = self.export
        if self.ranks > 1:
            record["top"] = [{"cost": each.cost, "shares": each.shares} for each in self.top]
            record["top_complete"] = self.ranking_complete
        if self.conflict is not None:
            record["conflict"] = conflict_record(self.conflict)
            record["interrupted"] = self.conflict.interrupted
        return record | self.models_record()

    def labelling_record(self) -> Record:
        """The keys that need no further search."""
        graph = self.problem.graph
        record: Record = {
            **search_record(self),
            "method": self.method,
            "regions": len(graph),
            "area": graph.total_area,
            "left_out": left_out(graph),
            "shares": self.shares,
            "violations": violation_records(self.violations),
        }
        if self.labels is not None:
            record["costs"] = self.costs
        segments = self.problem.scene.segments
        if segments is not None and len(lost := unlabelled_segments(segments, graph)):
            record["unlabelled_segments"] = lost
        if self.history:
            record["history"] = self.history
        if len(emptied := self.emptied):
            record["emptied_count"] = len(emptied)
            record["emptied"] = [
                region_record(graph, region) | {"vetoes": self.vetoes(region)}
                for region in emptied[:_MOST_EMPTIED].tolist()
            ]
        return record

    def models_record(self) -> Record:
        models = {name: parts_record(found) for name, found in self.models.items()}
        return {"models": models} if models else {}

    def outputs_in(self, folder: Path) -> Outputs:
        endings = interpretation_endings(self.ranks, with_thumbnail=has_index(folder))
        return Outputs.in_folder(folder, self.stem, endings)

    def write(self, outputs: Outputs) -> Iterator[Path]:
        return self.write_with(self.conflict, outputs)

    def write_with(
        self,
        conflict: "Conflict | None",
        outputs: Outputs,
        classification: "Classification | None" = None,
    ) -> Iterator[Path]:
        progress.info("writing files")
        files = outputs.files
        for rank, each in enumerate(self.top or [self], 1):
            yield from each._write_labelling(files, rank)
        yield from write_objects(self, outputs, self.problem.scene.segments is not None)
        if conflict is not None:
            from csp_iu.report.conflicts import conflict_picture

            if (picture := conflict_picture(conflict)) is not None:
                yield save_picture(files[CONFLICT], picture)
        if REPORT in files:
            account = Account(self, conflict, causes_in(self), classification, THUMBNAIL in files)
            yield save_page(files[REPORT], report(account))
        if THUMBNAIL in files and (picture := thumbnail(self)) is not None:
            yield save_picture(files[THUMBNAIL], picture)

    def _write_labelling(self, files: Mapping[str, Path], rank: int) -> Iterator[Path]:
        kb, place = self.problem.kb, self.problem.context.georeference
        if self.position_map is not None:
            voids, volume = self.problem.graph.voids, self.problem.graph.geometry.placement
            path = files[ranked(f"labels{labels_suffix(kb, place, volume)}", rank)]
            void = voids.void if voids else None
            yield from write_labels(path, self.position_map, kb, place, void=void, placement=volume)
            yield from write_parcels(self, files[ranked(PARCELS, rank)])
        yield write_table(files[ranked(REGIONS, rank)], self.columns())
        if (picture := overlay(self)) is not None:
            yield save_picture(files[ranked(OVERLAY, rank)], picture)

    def card(self, owner: Owner, files: list[Path]) -> Card:
        return Card(
            owner.name,
            owner.source,
            self.status.value,
            cost=None if self.labels is None else self.cost,
            area=self.problem.graph.total_area,
            regions=len(self.problem.graph),
            violation_count=len(self.violations),
            files=linked_names(files),
        )


def interpretation_endings(
    ranks: int, with_report: bool = True, with_thumbnail: bool = False
) -> list[str]:
    endings = [*ranked_endings(ranks), CONFLICT]
    if with_report:
        endings += [REPORT, THUMBNAIL] if with_thumbnail else [REPORT]
    return endings


def conflict_in(problem: Problem, budget: Budget) -> "Conflict | None":
    """Why a scene has no labelling. None if it has one, or if time ran out before a proof."""
    from csp_iu.explanation import Trials, find_conflict

    trials = Trials(problem.model, budget)
    found = find_conflict(trials, problem.model.statements)
    if found is None and trials.interrupted:
        raise KeyboardInterrupt  # There is no conflict to carry the news.
    return found


def causes_in(best: Interpretation) -> "Causes | None":
    """Why regions differ from the evidence alone, in a search's first labelling if it has one."""
    if best.labels is None:
        return None
    from csp_iu.explanation import Trials, find_causes

    seconds = min(_SECONDS_ON_CAUSES, _SHARE_ON_CAUSES * best.time_limit)
    problem = best.problem
    trials = Trials(problem.model, Budget(0 if best.interrupted else seconds))
    found = find_causes(trials, problem.plan, best.labels, best.status)
    if trials.interrupted:
        raise KeyboardInterrupt
    return found


def is_settled(conflict: "Conflict | None") -> bool:
    """Whether a conflict was found, and more time could not have made it or its remedy smaller."""
    if conflict is None or conflict.interrupted:
        return False
    remedy = conflict.remedy
    is_best = not remedy.is_possible or (remedy.is_fewest and remedy.is_cheapest)
    return conflict.is_minimal and conflict.regions_are_minimal and is_best


def _volume_columns(graph: RegionGraph) -> dict[str, NDArray[Any]]:
    """Each region's physical size, if that is known, and a voxel by which to find it."""
    grid, columns = graph.geometry, {}
    if grid.has_metres:
        columns[f"volume_{grid.length_unit}3"] = area_in(graph, grid.length_unit)
    points = np.reshape(grid.points(graph.anchor), (-1, 3))
    return columns | dict(zip(("at_x", "at_y", "at_z"), points.T, strict=True))


def _whole_if_possible(values: Floats) -> NDArray[Any]:
    """Codes are written in full, where floats would be rounded."""
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int64)
    return whole if (whole == values).all() else values
