"""Which rules a finished mask breaks, and where."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from PIL.Image import Image

from csp_iu.arrays import Ints
from csp_iu.auditing.baseline import Acceptance, sort_out
from csp_iu.auditing.severity import Peers, Worst, mask_severity, share_of
from csp_iu.errors import InputError, require_type
from csp_iu.io.baselines import read_baseline
from csp_iu.io.paths import checked_path, source_path
from csp_iu.io.pixels.alignment import grid_of, require_same_grid
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.names import (
    VIOLATION_LAYERS,
    VIOLATIONS,
    VIOLATIONS_PAGE,
    VIOLATIONS_THUMBNAIL,
    Outputs,
)
from csp_iu.io.runs.owner import Owner, owner_of
from csp_iu.io.segments import read_segments
from csp_iu.judge import RuleContext, Violation, violations
from csp_iu.language import KnowledgeSource, Rule, load_knowledge
from csp_iu.problem.labelled import mask_with_image, note_misnumbering, objects_in, require_features
from csp_iu.problem.looks import has_looks, look_rules, look_violations
from csp_iu.problem.shapes import ShapeAttributes, cut_by, shape_objects
from csp_iu.report import mask_page
from csp_iu.report.index import Card, linked_names
from csp_iu.report.notebook import mask_cell
from csp_iu.report.pages import save_page
from csp_iu.report.pictures import blended, save_picture, violations_picture
from csp_iu.report.places import breaches
from csp_iu.report.volumes import Study, check_page, check_study, sheet, slice_thumbnail
from csp_iu.tasks.layers.packages import write_check_layers
from csp_iu.tasks.layers.parcels import Parcels
from csp_iu.tasks.records import left_out, violation_records
from csp_iu.tasks.results import Exit, Record, Result

# A baseline's file, or the mask's own entries in it.
BaselineSource = str | PathLike[str] | list[Acceptance] | None

_CARD_PICTURE_SIDE = 480  # The index shows only a part of it.

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, repr=False)
class RatedViolation(Violation):
    """The higher its `severity`, the likelier the mask is wrong there."""

    severity: float


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """The verdict on a mask. `labels` has a label position for each of the context's regions.

    `new` and `accepted` are its violations, as a baseline parts them. `peers` are the masks by
    which they are rated, if there are others.
    """

    endings = (VIOLATIONS, VIOLATIONS_PAGE, VIOLATION_LAYERS)
    is_final = True

    context: RuleContext
    labels: Ints
    new: list[Violation]
    accepted: list[Violation]
    looks_applied: bool = False
    peers: Peers | None = None
    parcels: Parcels | None = None

    @cached_property
    def violations(self) -> Sequence[RatedViolation]:
        """Those that no baseline accepts, in the order of their rules."""
        peers = self.peers or Peers([self.worst])

        @cache  # A noisy map has many violations of few sizes.
        def severity(rule: Rule, size: float) -> float:
            return peers.severity(rule.source.text, rule.weight, self._share(size))

        return [
            RatedViolation(**vars(each), severity=severity(each.rule, each.size))
            for each in self.new
        ]

    @property
    def severity(self) -> float:
        """The higher, the likelier the mask is wrong. It is 0 with no violations."""
        return mask_severity((each.rule.source.text, each.severity) for each in self.violations)

    @cached_property
    def worst(self) -> Worst:
        """Accepted violations count too, since they show how often a rule is broken."""
        kb = self.context.kb
        rules = [*kb.rules, *(look_rules(kb) if self.looks_applied else ())]
        worst = {rule.source.text: 0.0 for rule in rules}
        for each in (*self.new, *self.accepted):
            worst[each.rule.source.text] = max(worst[each.rule.source.text], each.size, 1)
        return {rule: size and self._share(size) for rule, size in worst.items()}

    def among(self, peers: Peers) -> Self:
        return replace(self, peers=peers)

    def accepting_all(self) -> Self:
        return replace(self, new=[], accepted=[*self.accepted, *self.new])

    @cached_property
    def positions(self) -> Ints:
        """Each pixel's label position, or -1."""
        return self.context.graph.paint(self.labels.astype(np.int32), -1)

    @property
    def passed(self) -> bool:
        """Whether every hard rule holds, but for what is accepted. Soft rules may be broken."""
        return not any(violation.is_hard for violation in self.violations)

    @property
    def status(self) -> str:
        if not self.passed:
            return "invalid"
        return "accepted" if any(each.is_hard for each in self.accepted) else "valid"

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
        found = zip(violation_records(self.violations), self.violations, strict=True)
        return {
            "status": self.status,
            "severity": self.severity,
            "violations": [
                record | {"size": each.size, "severity": each.severity} for record, each in found
            ],
            "accepted": list(map(Acceptance.of, self.accepted)),
            "area": self.context.graph.total_area,
            "left_out": left_out(self.context.graph),
            "looks_left_out": self.looks_left_out,
        }

    def write(self, outputs: Outputs) -> Iterator[Path]:
        if VIOLATIONS in outputs.files and self.violations:
            yield save_picture(outputs.files[VIOLATIONS], self._picture())
        has_page = bool(self.violations) or self._study is not None
        has_index = VIOLATIONS_THUMBNAIL in outputs.files
        if VIOLATIONS_PAGE in outputs.files and has_page:
            yield save_page(outputs.files[VIOLATIONS_PAGE], self._page(has_index))
        if has_index and has_page:
            yield save_picture(outputs.files[VIOLATIONS_THUMBNAIL], self._thumbnail())
        yield from write_check_layers(self, outputs)

    def card(self, owner: Owner, files: list[Path]) -> Card | None:
        graph = self.context.graph
        return Card(
            owner.name,
            owner.source,
            self.status,
            violation_count=len(self.violations),
            files=linked_names(files),
            command="check",
            shape=None if graph.geometry.is_volume else list(graph.geometry.shape),
            worst=self.worst,
            breaches=breaches(self.violations, graph),
            legend=mask_page.legend_of(self.context, self.labels),
        )

    def _share(self, size: float) -> float:
        return share_of(size, self.context.graph.total_area)

    def _page(self, has_index: bool) -> str:
        if self._study is not None:
            return check_page(self, self._study, has_index)
        return mask_page.check_page(self, has_index)

    def _thumbnail(self) -> Image:
        if self._study is not None:
            return slice_thumbnail(self._study)
        return blended(self.positions, self.context, _CARD_PICTURE_SIDE)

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
    baseline: BaselineSource = None,
) -> Check:
    """Judge a mask, given as a path or as an array of label values or colours.

    Its regions are its objects, unless `segments` cuts them further. Each shape of an annotation
    file is an object, unless `flatten` paints them into one picture first. `image` is needed by
    rules that speak of colours, and by `looks`, which holds each region to its label's looks too.
    What the file `baseline` accepts for this mask is set apart.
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
        if segments is None:
            ShapeAttributes.of(given.shapes, graph).give_objects(graph, given.shapes)
    cut = None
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
    new, accepted = sort_out(found, _accepted(baseline, owner.name), graph)
    return Check(context, labels, new, accepted, looks, parcels=Parcels.of(cut, given), owner=owner)


def _accepted(baseline: BaselineSource, mask: str) -> Sequence[Acceptance]:
    """A run over many masks reads the file once, and gives each mask its own entries."""
    if baseline is None:
        return ()
    if isinstance(baseline, list):
        for each in baseline:
            require_type("baseline", each, Acceptance, "one file")
        return baseline
    return read_baseline(checked_path("baseline", baseline)).accepted_for(mask)
