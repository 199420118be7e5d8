"""Which rules a finished mask breaks, and where."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL.Image import Image

from csp_iu.arrays import Ints
from csp_iu.errors import InputError, require_type
from csp_iu.io.paths import source_path
from csp_iu.io.pixels.alignment import grid_of, require_same_grid
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.names import VIOLATIONS, VIOLATIONS_PAGE, VIOLATIONS_THUMBNAIL, Outputs
from csp_iu.io.runs.owner import Owner, owner_of
from csp_iu.io.segments import read_segments
from csp_iu.judge import RuleContext, Violation, violations
from csp_iu.language import KnowledgeSource, load_knowledge
from csp_iu.problem.labelled import mask_with_image, note_misnumbering, objects_in, require_features
from csp_iu.problem.looks import has_looks, look_violations
from csp_iu.problem.shapes import cut_by, shape_objects
from csp_iu.report.index import Card, linked_names
from csp_iu.report.notebook import mask_cell
from csp_iu.report.pages import save_page
from csp_iu.report.pictures import save_picture, violations_picture
from csp_iu.report.volumes import Study, check_page, check_study, sheet, slice_thumbnail
from csp_iu.tasks.records import left_out, violation_records
from csp_iu.tasks.results import Exit, Record, Result

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """The verdict on a mask. `labels` has a label position for each of the context's regions."""

    endings = (VIOLATIONS, VIOLATIONS_PAGE)
    is_final = True

    context: RuleContext
    labels: Ints
    violations: list[Violation]
    looks_applied: bool = False

    @property
    def passed(self) -> bool:
        """Whether every hard rule holds. Soft rules may still be broken."""
        return not any(violation.is_hard for violation in self.violations)

    @property
    def status(self) -> str:
        return "valid" if self.passed else "invalid"

    @property
    def exit_status(self) -> Exit:
        return Exit.of(self.status)

    @property
    def looks_left_out(self) -> bool:
        """Whether the knowledge base has looks that this verdict takes no account of."""
        return has_looks(self.context.kb) and not self.looks_applied

    def __repr__(self) -> str:
        return f"<Check: {self.status}, {len(self.violations)} violations>"

    def _repr_html_(self) -> str:
        return mask_cell(self.status, self.violations, self._study or self._picture())

    def record(self) -> Record:
        return {
            "status": self.status,
            "violations": violation_records(self.violations),
            "left_out": left_out(self.context.graph),
            "looks_left_out": self.looks_left_out,
        }

    def write(self, outputs: Outputs) -> Iterator[Path]:
        if VIOLATIONS in outputs.files and self.violations:
            yield save_picture(outputs.files[VIOLATIONS], self._picture())
        if VIOLATIONS_PAGE in outputs.files and self._study is not None:
            yield save_page(outputs.files[VIOLATIONS_PAGE], check_page(self, self._study))
        if VIOLATIONS_THUMBNAIL in outputs.files and self._study is not None:
            yield save_picture(outputs.files[VIOLATIONS_THUMBNAIL], slice_thumbnail(self._study))

    def card(self, owner: Owner, files: list[Path]) -> Card | None:
        """Only a volume has a page to link to."""
        if not (links := linked_names(files)):
            return None
        return Card(
            owner.name,
            owner.source,
            self.status,
            violation_count=len(self.violations),
            files=links,
            command="check",
        )

    @cached_property
    def _study(self) -> Study | None:
        return check_study(self) if self.context.graph.geometry.is_volume else None

    def _picture(self) -> Image:
        if self._study is not None:
            return sheet(self._study)
        return violations_picture(self.context, self.labels, self.violations)


def check(
    mask: PixelSource,
    kb: KnowledgeSource,
    *,
    image: PixelSource | None = None,
    segments: PixelSource | None = None,
    looks: bool = False,
    flatten: bool = False,
) -> Check:
    """Judge a mask, given as a path or as an array of label values or colours.

    Its regions are its objects, unless `segments` cuts them further. Each shape of an annotation
    file is an object, unless `flatten` paints them into one picture first. `image` is needed by
    rules that speak of colours, and by `looks`, which holds each region to its label's looks too.
    """
    require_type("looks", looks, bool, "True or False")
    require_type("flatten", flatten, bool, "True or False")
    knowledge = load_knowledge(kb)
    if looks and image is None:
        raise InputError("looks are measured on the image, so give `image` too")
    owner = owner_of("check", "mask", [knowledge], mask, image, segments)
    given, raster = mask_with_image(mask, image, knowledge)
    if given.shapes is None or flatten:
        graph = objects_in(given, knowledge, raster)
    else:
        graph = shape_objects(given.shapes, knowledge, raster, grid_of(given, raster))
    if segments is not None:
        cut = read_segments(
            segments, given if given.georeference or given.placement or raster is None else raster
        )
        require_same_grid(given, cut, "the mask", "the segments", source_path(segments))
        graph = cut_by(cut, graph, knowledge)
    require_features(knowledge, graph)
    context, labels = RuleContext(graph, knowledge), graph.ids.astype(np.int64)
    note_misnumbering(given, knowledge, labels)
    found = violations(context, labels)
    if looks:
        found += look_violations(context, labels)
    elif has_looks(knowledge):
        _log.info("The labels' looks are left out; --looks applies them, given --image.")
    return Check(context, labels, found, looks, owner=owner)
