"""Verify one knowledge base, and write its witnesses."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csp_iu.batch.job import Exit, Job, Outcome, Record
from csp_iu.io.masks import labels_suffix, write_labels
from csp_iu.io.output import atomic_write
from csp_iu.language import KnowledgeBase
from csp_iu.report.pictures import save_picture
from csp_iu.report.witnesses import witness_sheet
from csp_iu.tasks.verify import verify
from csp_iu.verification import Finding, Witness


@dataclass(frozen=True)
class VerifyJob(Job):
    kb: KnowledgeBase
    folder: Path | None
    time_limit: float

    @property
    def name(self) -> str:
        return self.kb.name

    @property
    def data(self) -> list[Path]:
        return []

    @property
    def knowledge(self) -> list[Path]:
        return self.kb.files

    @property
    def result_files(self) -> list[Path]:
        ends = ("labels.png", "labels.tif", "image.npy")
        numbered = (f"witness-{n + 1}.{end}" for n in range(len(self.kb.labels)) for end in ends)
        return [self._path(end) for end in ("witnesses.png", *numbered)] if self.folder else []

    def work(self) -> Outcome:
        result = verify(self.kb, self.time_limit)
        witnesses = list(dict.fromkeys(result.witnesses.values()))
        record = {
            "status": result.status,
            "findings": [_finding(each) for each in result.findings],
            "witnesses": [self._witness(each) for each in witnesses],
            "seconds": result.seconds,
            "files": list(map(str, self._write(witnesses))),
        }
        return Outcome(record, Exit.of(result.status))

    def _path(self, end: str) -> Path:
        assert self.folder is not None
        return self.folder / f"{self.name}.{end}"

    def _witness(self, witness: Witness) -> Record:
        names = [*self.kb.label_names, None]
        return {
            "labels": [names[label] for label in witness.labels],
            "cells": [[names[label] for label in row] for row in witness.cells.tolist()],
            "row_heights": witness.layout.heights.tolist(),
            "column_widths": witness.layout.widths.tolist(),
            "metres_a_pixel": witness.layout.metres,
        }

    def _write(self, witnesses: list[Witness]) -> list[Path]:
        if self.folder is None or not witnesses:
            return []
        files = [self._path("witnesses.png")]
        save_picture(files[0], witness_sheet(witnesses, self.kb))
        for number, witness in enumerate(witnesses, 1):
            place = witness.layout.georeference
            files.append(self._path(f"witness-{number}.labels{labels_suffix(self.kb, place)}"))
            write_labels(files[-1], witness.mask, self.kb, place)
            if witness.needs_image:
                files.append(self._path(f"witness-{number}.image.npy"))
                with atomic_write(files[-1]) as partial:
                    np.save(partial, witness.raster.pixels)
        return files


def _finding(finding: Finding) -> Record:
    return {
        "severity": finding.severity,
        "kind": finding.kind,
        "message": finding.message,
        "labels": list(finding.labels),
        "rules": [source.text for source in finding.rules],
        "files": [source.file for source in finding.rules],
        "lines": [source.line for source in finding.rules],
    }
