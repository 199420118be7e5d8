"""Interpret one scene, and write its files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from csp_iu.batch.index import card
from csp_iu.batch.job import Exit, Job, Outcome, Record
from csp_iu.batch.names import (
    RANKED_ENDINGS,
    REPORT_ENDINGS,
    labelling_files,
    ranked_path,
    replaced_by_objects,
)
from csp_iu.batch.records import interpretation_record
from csp_iu.batch.sources import SceneSource
from csp_iu.budget import Budget, progress
from csp_iu.io.masks import labels_suffix, write_labels
from csp_iu.io.output import write_table
from csp_iu.io.runs.owner import resolved
from csp_iu.io.vectors.object_layers import protect_layer, withdraw_outlines
from csp_iu.language import KnowledgeBase
from csp_iu.report.pictures import overlay, save_picture, thumbnail
from csp_iu.solvers.optimise import Engine
from csp_iu.tasks.export import export
from csp_iu.tasks.interpret import interpret_problem
from csp_iu.tasks.objects import require_outlines, save_objects
from csp_iu.tasks.refine import refined
from csp_iu.tasks.result import Interpretation

if TYPE_CHECKING:
    from csp_iu.explanation import Conflict


@dataclass(frozen=True)
class InterpretJob(Job):
    source: SceneSource
    kb: KnowledgeBase
    folder: Path
    time_limit: float
    method: str = "optimal"
    top: int = 1
    engine: Engine = "native"
    export_to: Path | None = None
    objects: Path | None = None
    refine: bool = False
    with_report: bool = True
    with_thumbnail: bool = False
    rivals: tuple[
        KnowledgeBase, ...
    ] = ()  # further scene classes; the best one's files are written

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def data(self) -> list[Path]:
        return self.source.data

    @property
    def knowledge(self) -> list[Path]:
        return [path for kb in (self.kb, *self.rivals) for path in kb.files]

    @property
    def result_files(self) -> list[Path]:
        ranked = [self._path(end, rank) for rank in range(self.top) for end in RANKED_ENDINGS]
        return [*ranked, *map(self._path, REPORT_ENDINGS)]

    @property
    def outputs(self) -> list[Path]:
        exported = filter(None, [self.export_to])
        return [*self.result_files, *exported, *replaced_by_objects(self.objects)]

    @property
    def updated(self) -> list[Path]:
        return list(filter(None, [self.objects]))

    def relatives(self) -> Iterable[Path]:
        return labelling_files(self.folder, self.source.stem)

    def summary(self, record: Record) -> Record:
        """What the index shows. `source` says which input it is, from any working folder."""
        source = resolved(self.data[0]) if self.data else self.name
        return card({"input": self.name, **record}) | {"source": str(source)}

    def work(self) -> Outcome:
        if self.objects is not None and self.source.segments is not None:
            protect_layer(self.objects, self.source.segments)
        progress.info("measuring regions")
        result, record, conflict = self._classify() if self.rivals else self._interpret()
        if result.problem.kb.models and result.labels is not None and not record["interrupted"]:
            from csp_iu.batch.structure import models_record

            record["models"] = models_record(result, Budget(self.time_limit))
        progress.info("writing files")
        ranked = enumerate(result.top or [result])
        written = [path for rank, each in ranked for path in self._write(each, rank)]
        if self.objects is not None:
            written += self._write_objects(result, self.objects)
        if conflict is not None:
            written += self._write_conflict(conflict)
        if self.with_report:
            written += self._write_report(result, record, conflict)
        record["files"] = list(map(str, written))
        return Outcome(record, Exit.of(record["status"], record["interrupted"]))

    def _interpret(self) -> tuple[Interpretation, Record, "Conflict | None"]:
        problem = self.source.problem(self.kb)
        if self.objects is not None:
            require_outlines(problem.context, self.objects)
        exported: Record = {}
        if self.export_to is not None:
            scaling = export(problem, self.export_to)
            exported["export"] = {"file": str(self.export_to), **scaling._asdict()}
        budget = Budget(self.time_limit)
        solve = partial(
            interpret_problem, budget=budget, method=self.method, top=self.top, engine=self.engine
        )
        if self.refine:
            source, keep_ids = self.source, self.source.segments is not None
            result = refined(problem, solve, budget, source.scores, source.pins, keep_ids=keep_ids)
        else:
            result = solve(problem)
        record = interpretation_record(result) | exported
        if self.top > 1:
            record["top"] = [{"cost": each.cost, "shares": each.shares} for each in result.top]
            record["top_complete"] = result.ranking_complete
        return result, record, _explain_infeasible(result, budget, record)

    def _classify(self) -> tuple[Interpretation, Record, "Conflict | None"]:
        from csp_iu.batch.structure import classification_record
        from csp_iu.tasks.classify import classify

        source = self.source
        found = classify(
            source.scene(),
            (self.kb, *self.rivals),
            source.scores,
            pins=source.points,
            engine=self.engine,
            time_limit=self.time_limit,
        )
        first = found.ranking[0]
        if self.objects is not None:
            require_outlines(first.result.problem.context, self.objects)
        record = interpretation_record(first.result) | classification_record(found)
        return first.result, record, first.conflict

    def _path(self, ending: str, rank: int = 0) -> Path:
        return ranked_path(self.folder, self.source.stem, ending, rank)

    def _write(self, result: Interpretation, rank: int) -> Iterator[Path]:
        kb, place = result.problem.kb, result.problem.context.georeference
        if result.position_map is not None:
            path = self._path(f"labels{labels_suffix(kb, place)}", rank)
            write_labels(path, result.position_map, kb, place)
            yield path
        write_table(path := self._path("regions.csv", rank), result.columns())
        yield path
        if (picture := overlay(result)) is not None:
            save_picture(path := self._path("overlay.png", rank), picture)
            yield path

    def _write_objects(self, result: Interpretation, path: Path) -> Iterator[Path]:
        if result.labels is None:
            withdraw_outlines(path)
        else:
            save_objects(result, path, with_regions=self.source.segments is not None)
            yield path

    def _write_conflict(self, conflict: "Conflict") -> Iterator[Path]:
        from csp_iu.report.conflicts import conflict_picture

        if (picture := conflict_picture(conflict)) is not None:
            save_picture(path := self._path("conflict.png"), picture)
            yield path

    def _write_report(
        self, result: Interpretation, record: Record, conflict: "Conflict | None"
    ) -> Iterator[Path]:
        from csp_iu.report.interpretation import report
        from csp_iu.report.pages import save_page

        save_page(path := self._path("report.html"), report(result, record, conflict))
        yield path
        if self.with_thumbnail and (picture := thumbnail(result)) is not None:
            save_picture(path := self._path("thumbnail.jpg"), picture)
            yield path


def _explain_infeasible(
    result: Interpretation, budget: Budget, record: Record
) -> "Conflict | None":
    """Look for a conflict in the time that is left, and enter it in the record."""
    if result.status != "infeasible" or result.interrupted:
        return None
    from csp_iu.batch.conflicts import conflict_record
    from csp_iu.tasks.explain import conflict

    progress.info("finding the rules that clash")
    if (found := conflict(result.problem, budget)) is not None:
        record.update(conflict=conflict_record(found), interrupted=found.interrupted)
    return found
