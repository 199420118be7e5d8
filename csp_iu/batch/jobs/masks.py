"""Check or repair one mask."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from csp_iu.batch.job import Exit, Job, Outcome, Record, finite
from csp_iu.batch.names import REPAIR_ENDINGS, labelling_files, replaced_by_objects, without_results
from csp_iu.batch.records import violation_records
from csp_iu.io.folders import (
    IMAGE_SUFFIXES,
    MASK_SUFFIXES,
    SCORE_SUFFIXES,
    SEGMENT_SUFFIXES,
    find_inputs,
    note_passed_over,
    output_stems,
    pair_by_stem,
)
from csp_iu.io.masks import labels_suffix, write_labels
from csp_iu.io.output import write_table
from csp_iu.io.pixels.formats import writable_suffixes, write_stored
from csp_iu.io.vectors.object_layers import withdraw_outlines
from csp_iu.language import KnowledgeBase
from csp_iu.report.masks import changes_picture, violations_picture
from csp_iu.report.pictures import save_picture
from csp_iu.tasks.check import check
from csp_iu.tasks.objects import save_objects
from csp_iu.tasks.pins import Point
from csp_iu.tasks.repair import Repair, repair

_PARTNER_SUFFIXES = {
    "image": IMAGE_SUFFIXES,
    "pins": MASK_SUFFIXES,
    "scores": SCORE_SUFFIXES,
    "segments": SEGMENT_SUFFIXES,
}


@dataclass(frozen=True)
class MaskSource:
    """A mask, the stem of its outputs, and its partners by the name of their option."""

    path: Path
    stem: str
    partners: Mapping[str, Path]


def mask_sources(
    masks: Sequence[Path], output_folder: Path | None = None, **partners: Path | None
) -> list[MaskSource]:
    """A source for each mask, but for the results of the others in `output_folder`."""
    paths = without_results(find_inputs(masks, MASK_SUFFIXES), masks, output_folder)
    paired = {
        name: pair_by_stem(paths, given, _PARTNER_SUFFIXES[name])
        for name, given in partners.items()
        if given is not None
    }
    note_passed_over([*masks, *partners.values()], chain(paths, *paired.values()))
    return [
        MaskSource(path, stem, {name: files[index] for name, files in paired.items()})
        for index, (path, stem) in enumerate(zip(paths, output_stems(paths), strict=True))
    ]


@dataclass(frozen=True)
class _MaskJob(Job):
    source: MaskSource
    kb: KnowledgeBase
    folder: Path | None

    @property
    def name(self) -> str:
        return str(self.source.path)

    @property
    def data(self) -> list[Path]:
        return [self.source.path, *self.source.partners.values()]

    @property
    def knowledge(self) -> list[Path]:
        return self.kb.files

    def _paths(self, *endings: str) -> list[Path]:
        folder = self.folder
        return [folder / f"{self.source.stem}.{ending}" for ending in endings] if folder else []


@dataclass(frozen=True)
class CheckJob(_MaskJob):
    @property
    def result_files(self) -> list[Path]:
        return self._paths("violations.png")

    def work(self) -> Outcome:
        verdict = check(self.source.path, self.kb, **self.source.partners)
        written = self.outputs if verdict.violations else []
        for path in written:
            save_picture(path, violations_picture(verdict))
        record = {
            "status": "valid" if verdict.passed else "invalid",
            "violations": violation_records(verdict.violations),
            "files": list(map(str, written)),
        }
        return Outcome(record, Exit.ANSWER if verdict.passed else Exit.NEGATIVE)


@dataclass(frozen=True)
class RepairJob(_MaskJob):
    time_limit: float
    best_effort: bool = False
    points: Mapping[Point, str] = field(default_factory=dict)
    objects: Path | None = None

    @property
    def result_files(self) -> list[Path]:
        return self._paths(*REPAIR_ENDINGS)

    @property
    def outputs(self) -> list[Path]:
        return [*self.result_files, *replaced_by_objects(self.objects)]

    def relatives(self) -> Iterable[Path]:
        return labelling_files(self.folder, self.source.stem) if self.folder else ()

    def work(self) -> Outcome:
        partners = self.source.partners
        result = repair(
            self.source.path,
            self.kb,
            partners.get("scores"),
            image=partners.get("image"),
            pins=tuple(each for each in (self.points, partners.get("pins")) if each),
            best_effort=self.best_effort,
            time_limit=self.time_limit,
        )
        changes = _change_records(result)
        record = {
            "status": result.status,
            "cost": finite(result.cost),
            "bound": finite(result.bound),
            "gap": finite(result.cost - result.bound),
            "changed_pixels": None if result.after is None else result.changed_pixels,
            "seconds": round(result.seconds, 6),
            "interrupted": result.interrupted,
            "changes": changes,
            "violations": violation_records(result.violations),
            "files": list(map(str, self._write(result, changes))),
        }
        exit_status = Exit.of(result.status, result.interrupted)
        if result.status == "approximate":
            exit_status = max(exit_status, Exit.NEGATIVE)
        return Outcome(record, exit_status)

    def _write(self, result: Repair, changes: list[Record]) -> Iterator[Path]:
        if result.after is None or (picture := changes_picture(result)) is None:
            if self.objects is not None:
                withdraw_outlines(self.objects)
            return
        has_control_points = result.given.stored.metadata.get("options")
        suffix = ".tif" if has_control_points else labels_suffix(self.kb, result.given.georeference)
        labels, table, drawing = self._paths(f"labels{suffix}", "changes.csv", "changes.png")
        own_form = result.given.redrawn(result.after.mask, self.kb)
        if suffix in writable_suffixes(own_form):
            write_stored(labels, own_form)
        else:
            write_labels(labels, result.after.mask, self.kb, result.given.georeference)
        names = ("x", "y", "pixels", "from", "to", "rule")
        write_table(table, {name: [change[name] for change in changes] for name in names})
        save_picture(drawing, picture)
        yield from (labels, table, drawing)
        if self.objects is not None:
            save_objects(result, self.objects)
            yield self.objects


def _change_records(result: Repair) -> list[Record]:
    return [
        {
            "x": change.at[0],
            "y": change.at[1],
            "pixels": change.pixels,
            "from": change.before,
            "to": change.after,
            "rule": "; ".join(rule.source.text for rule in change.rules) or "a pin",
        }
        for change in result.changes
    ]
