"""Check a knowledge base, with no image."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from csp_iu import verification
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.io.masks import labels_suffix, write_labels
from csp_iu.io.output import atomic_write
from csp_iu.io.runs.names import LABELS, WITNESSES, Outputs
from csp_iu.io.runs.owner import owner_of
from csp_iu.io.volumes.nifti import as_nifti, write_bands
from csp_iu.language import KnowledgeBase, KnowledgeSource, load_knowledge
from csp_iu.report.pictures import save_picture
from csp_iu.report.sheets import witness_sheet
from csp_iu.tasks.results import Exit, Record, Result
from csp_iu.verification import Finding, Witness, examine

_IMAGE, _SCAN = "image.npy", "image.nii"


@dataclass(frozen=True, eq=False, repr=False)
class Verification(verification.Verification, Result):
    """Errors come first among the findings. `witnesses` has a scene that shows each label."""

    @property
    def scenes(self) -> list[Witness]:
        """Each witness once, in the order that numbers its files."""
        return list(dict.fromkeys(self.witnesses.values()))

    @property
    def exit_status(self) -> Exit:
        return Exit.of(self.status)

    @property
    def is_final(self) -> bool:
        return all(finding.kind != "undecided" for finding in self.findings)

    def record(self) -> Record:
        return {
            "status": self.status,
            "findings": list(map(_finding_record, self.findings)),
            "witnesses": [_witness_record(each, self.kb) for each in self.scenes],
            "seconds": self.seconds,
        }

    def outputs_in(self, folder: Path) -> Outputs:
        return verification_outputs(folder, self.kb)

    def write(self, outputs: Outputs) -> Iterator[Path]:
        if not outputs.files or not self.witnesses:
            return
        yield save_picture(outputs.files[WITNESSES], witness_sheet(self.scenes, self.kb))
        for number, witness in enumerate(self.scenes, 1):
            layout, instances = witness.layout, witness.instances(self.kb)
            place = layout.georeference
            volume = layout.placement and as_nifti(layout.placement, layout.shape)
            path = outputs.files[f"witness-{number}.labels{labels_suffix(self.kb, place, volume)}"]
            write_labels(path, witness.mask, self.kb, place, instances, placement=volume)
            yield path
            if witness.needs_image:
                path = outputs.files[f"witness-{number}.{_SCAN if volume else _IMAGE}"]
                with atomic_write(path) as partial:
                    if volume:  # An array would not say which of its axes is x.
                        write_bands(partial, witness.raster.pixels, volume)
                    else:
                        np.save(partial, witness.raster.pixels)
                yield path


def verification_outputs(folder: Path | None, kb: KnowledgeBase) -> Outputs:
    """Each label may need a witness of its own."""
    numbers = range(1, len(kb.labels) + 1)
    endings = (*LABELS, _IMAGE, _SCAN)
    numbered = [f"witness-{number}.{end}" for number in numbers for end in endings]
    return Outputs.in_folder(folder, kb.name, [WITNESSES, *numbered])


def verify(kb: KnowledgeSource, time_limit: float | None = DEFAULT_TIME_LIMIT) -> Verification:
    """Find scenes that obey a knowledge base and show each label, or prove what is wrong."""
    knowledge = load_knowledge(kb)
    evidence = knowledge.evidence
    if evidence and evidence.name == "classifier" and "weights" in evidence.options:
        from csp_iu.evidence.trained import model_of

        model_of(knowledge)  # Weights that are missing or do not fit are bad input.
    found = examine(knowledge.at_one_date, Budget(time_limit))
    if knowledge.rules_of_time:
        from csp_iu.series.consistency import examined_in_time

        found = examined_in_time(found, knowledge)
    return Verification(**vars(found), owner=owner_of("verify", knowledge.name, [knowledge]))


def _finding_record(finding: Finding) -> Record:
    return {
        "severity": finding.severity,
        "kind": finding.kind,
        "message": finding.message,
        "dimensions": finding.dimensions,
        "labels": finding.labels,
        "rules": [source.text for source in finding.rules],
        "files": [source.file for source in finding.rules],
        "lines": [source.line for source in finding.rules],
    }


def _witness_record(witness: Witness, kb: KnowledgeBase) -> Record:
    names, depths = np.array([*kb.label_names, None], object), witness.layout.depths
    return {
        "labels": names[witness.labels].tolist(),
        "cells": names[witness.cells if depths is None else witness.slices].tolist(),
        **({} if depths is None else {"slice_depths": depths}),
        "row_heights": witness.layout.heights,
        "column_widths": witness.layout.widths,
        "metres_a_pixel": witness.layout.metres,
    }
