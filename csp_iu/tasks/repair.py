"""The change that a careful person would make, so that a mask obeys the rules."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import DEFAULT_TIME_LIMIT, Budget
from csp_iu.evidence import pool_scores
from csp_iu.geometry import Grid
from csp_iu.io.masks import Mask, flattened, labels_suffix, write_labels
from csp_iu.io.output import write_table
from csp_iu.io.pixels.alignment import grid_of
from csp_iu.io.pixels.formats import PixelSource, writable_suffixes, write_stored
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.runs.names import (
    CHANGE_LAYERS,
    CHANGES_PICTURE,
    CHANGES_TABLE,
    LABELS,
    REPORT,
    THUMBNAIL,
    Outputs,
)
from csp_iu.io.runs.owner import Owner, owner_of
from csp_iu.io.scores import read_pixel_scores
from csp_iu.io.volumes.forms import as_given
from csp_iu.judge import RuleContext, Violation, violations
from csp_iu.language import KnowledgeBase, KnowledgeSource, ObjectBound, load_knowledge
from csp_iu.problem import Pins, PinSources
from csp_iu.problem.labelled import mask_with_image, note_misnumbering, require_features
from csp_iu.problem.parcels import DrawnParcels
from csp_iu.problem.pins import pin_masks
from csp_iu.repairing import (
    Change,
    InstanceMask,
    JudgedMask,
    ParcelMask,
    large_gains,
    large_losses,
    list_changes,
    mend_instances,
    mend_mask,
    mend_parcels,
)
from csp_iu.report import mask_page
from csp_iu.report.index import Card, linked_names
from csp_iu.report.notebook import mask_cell
from csp_iu.report.pages import save_page
from csp_iu.report.pictures import blended, changes_picture, save_picture
from csp_iu.report.volumes import Study, repair_page, repair_study, sheet, slice_thumbnail
from csp_iu.scene import Raster
from csp_iu.solvers.solution import Status
from csp_iu.tasks.layers.packages import write_repair_layers
from csp_iu.tasks.objects import write_objects
from csp_iu.tasks.records import left_out, violation_records
from csp_iu.tasks.results import Exit, Record, Result, search_record

if TYPE_CHECKING:
    from csp_iu.io.annotations.objects import LabelledShapes

_CHANGE_COLUMNS = ("pixels", "from", "to", "rule")

_log = logging.getLogger(__name__)


class RepairEnding:
    """What follows from how the search for a repair ended, of a mask or of a series."""

    status: Status
    interrupted: bool
    timed_out: bool

    @property
    def exit_status(self) -> Exit:
        """The closest mask still breaks rules, so it is a negative answer."""
        status = "invalid" if self.status is Status.APPROXIMATE else self.status
        return Exit.of(status, self.interrupted)

    @property
    def is_final(self) -> bool:
        is_proved = self.status in (Status.OPTIMAL, Status.INFEASIBLE)
        is_finished = self.status is Status.FEASIBLE and not self.timed_out
        return (is_proved or is_finished) and not self.interrupted


@dataclass(frozen=True, eq=False, repr=False)
class Repair(RepairEnding, Result):
    """A mask before and after. With the status `infeasible` or `unknown` there is no after."""

    endings = (*LABELS, CHANGES_TABLE, CHANGES_PICTURE, CHANGE_LAYERS, REPORT)

    status: Status
    cost: float
    bound: float
    given: Mask
    before: JudgedMask
    after: JudgedMask | None
    seconds: float
    interrupted: bool
    timed_out: bool

    def __repr__(self) -> str:
        return f"<Repair: {self.status}, {self.changed_pixels:,} pixels changed>"

    def _repr_html_(self) -> str:
        if self.after is None:
            return mask_cell(self.status, self.violations, self._study)
        shown = self._study or self._picture(self.after)
        return mask_cell(self.status, self.violations, shown, self.changed_pixels)

    @property
    def grid(self) -> Grid:
        return self.before.context.graph.geometry

    @cached_property
    def label_map(self) -> NDArray[Any] | None:
        """The repaired mask in the form of the given one. Ignored pixels are as they were."""
        if self.after is None:
            return None
        pixels = self._redrawn(self.after).pixels
        return as_given(pixels[..., 0] if pixels.shape[-1] == 1 else pixels, self.given.placement)

    @cached_property
    def changed_pixels(self) -> int:
        return 0 if self.after is None else self.before.changed_in(self.after).count()

    @cached_property
    def changes(self) -> list[Change]:
        return [] if self.after is None else list_changes(self.before, self.after)

    @cached_property
    def violations(self) -> list[Violation]:
        """What `check` finds in the repaired mask or, where there is none, in the given one."""
        mask = self.after or self.before
        return violations(mask.context, mask.labels, mask.offences)

    @cached_property
    def shapes(self) -> "LabelledShapes | None":
        """For a map of polygons, those with their new labels."""
        if not isinstance(self.after, ParcelMask):
            return None
        assert isinstance(self.after.parcels, DrawnParcels)
        return self.after.parcels.relabelled(self.after.parcel_labels)

    @property
    def labelling(self) -> tuple[RuleContext, Ints] | None:
        return None if self.after is None else (self.after.context, self.after.labels)

    @property
    def confidence(self) -> Floats | None:
        """(objects, labels): the mean scores in each object of the repaired mask, if given."""
        if self.after is None or self.before.scores is None:
            return None
        return self.after.context.graph.by_layer(partial(pool_scores, self.before.scores))

    def record(self) -> Record:
        return {
            **search_record(self),
            "timed_out": self.timed_out,
            "changed_pixels": None if self.after is None else self.changed_pixels,
            "left_out": left_out(self.before.context.graph),
            "changes": list(map(change_record, self.changes)),
            "violations": violation_records(self.violations),
        }

    def write(self, outputs: Outputs) -> Iterator[Path]:
        if (after := self.after) is not None:
            rows = list(map(change_record, self.changes))
            names = (*"xyz"[: after.mask.ndim], *_CHANGE_COLUMNS)
            columns = {name: [row[name] for row in rows] for name in names}
            yield from self._write_mask(after, outputs)
            yield write_table(outputs.files[CHANGES_TABLE], columns)
            yield save_picture(outputs.files[CHANGES_PICTURE], self._picture(after))
            if REPORT in outputs.files:
                yield save_page(outputs.files[REPORT], self._page(THUMBNAIL in outputs.files))
            if THUMBNAIL in outputs.files:
                yield save_picture(outputs.files[THUMBNAIL], self._thumbnail(after))
        yield from write_repair_layers(self, outputs)
        yield from write_objects(self, outputs)

    def card(self, owner: Owner, files: list[Path]) -> Card | None:
        shown = self.after or self.before
        return Card(
            owner.name,
            owner.source,
            self.status.value,
            violation_count=len(self.violations),
            files=linked_names(files),
            command="repair",
            changed=None if self.after is None else self.changed_pixels,
            shape=None if self._study else list(self.before.mask.shape),
            legend=mask_page.legend_of(shown.context, shown.labels),
        )

    def _redrawn(self, after: JudgedMask) -> Stored:
        if self.shapes is not None:
            return flattened(self.shapes, self.given.georeference)[1]
        ids = after.ids if isinstance(after, InstanceMask) else None
        return self.given.redrawn(after.mask, after.kb, ids)

    def _write_mask(self, after: JudgedMask, outputs: Outputs) -> list[Path]:
        """In the given mask's own form, if a file of labels can hold that or it says more."""
        own_form, place = self._redrawn(after), self.given.georeference
        if (
            self.given.stored.is_placed
            or self.given.placement
            or not self.given.legend.is_one_to_one
        ):
            suffix = writable_suffixes(own_form)[0]
        else:
            suffix = labels_suffix(after.kb, place)
        path = outputs.files[f"labels{suffix}"]
        if suffix in writable_suffixes(own_form):
            return write_stored(path, own_form)
        return write_labels(path, after.mask, after.kb, place, void=after.void)

    @cached_property
    def _study(self) -> Study | None:
        return repair_study(self) if self.before.context.graph.geometry.is_volume else None

    def _page(self, has_index: bool) -> str:
        if self._study is not None:
            return repair_page(self, self._study, has_index)
        return mask_page.repair_page(self, has_index)

    def _thumbnail(self, after: JudgedMask) -> Image:
        return slice_thumbnail(self._study) if self._study else blended(after.mask, after.context)

    def _picture(self, after: JudgedMask) -> Image:
        if self._study is not None:
            return sheet(self._study)
        changed = np.asarray(self.before.changed_in(after))
        return changes_picture(changed, after.mask, after.labels, after.kb)


def change_record(change: Change) -> Record:
    what = {"pixels": change.pixels, "from": change.before, "to": change.after}
    return {**dict(zip("xyz", change.at, strict=False)), **what, "rule": change.reason}


def repair(
    mask: PixelSource,
    kb: KnowledgeSource,
    scores: PixelSource | None = None,
    *,
    image: PixelSource | None = None,
    pins: PinSources = None,
    best_effort: bool = False,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
) -> Repair:
    """Remove false objects whole, and mend those that are nearly lawful. Nothing is invented.

    The cost is the changed pixels or, with `scores`, the confidence lost, plus the borders. With
    `best_effort`, a mask that cannot be made valid comes back as close as it can be. In a map
    of polygons, only whole parcels are relabelled.
    """
    knowledge = load_knowledge(kb)
    owner = owner_of("repair", "mask", [knowledge], mask, scores, image, *pin_masks(pins))
    given, raster = mask_with_image(mask, image, knowledge)
    grid = grid_of(given, raster)
    judged = _kind_of(given, knowledge, raster, grid)(
        given.labels,
        knowledge,
        raster,
        grid,
        None if scores is None else read_pixel_scores(scores, knowledge, given),
        Pins.read(pins, knowledge, given).by_label,
        given.void_if_erased,
    )
    require_features(knowledge, judged.context.graph)
    note_misnumbering(given, knowledge, judged.labels)
    budget = Budget(time_limit)
    if isinstance(judged, ParcelMask):
        mended = mend_parcels(judged, budget, best_effort=best_effort)
    elif isinstance(judged, InstanceMask):
        mended = mend_instances(judged, given.spare_ids(), budget, best_effort=best_effort)
    else:
        mended = mend_mask(judged, budget, best_effort=best_effort)
    if mended.result and mended.status is not Status.APPROXIMATE and not mended.result.is_valid:
        raise RuntimeError("a fault in csp-iu: the judge refuses the repaired mask")
    if mended.result is not None:
        _warn_of_large_changes(judged, mended.result)
    figures = (mended.status, mended.cost, min(mended.bound, mended.cost))
    ending = (budget.elapsed, mended.interrupted, mended.timed_out)
    return Repair(*figures, given, judged, mended.result, *ending, owner=owner)


def _kind_of(
    given: Mask, kb: KnowledgeBase, raster: Raster | None, grid: Grid
) -> Callable[..., JudgedMask]:
    """The polygons of a map stay whole, but other shapes are flattened."""
    if (shapes := given.shapes) is not None:
        is_map = shapes.drawing.originals is not None and given.georeference is not None
        if is_map and len(parcels := DrawnParcels(shapes, raster, grid)):
            return partial(ParcelMask, parcels=parcels, parcel_labels=parcels.graph.ids)
        _allow_flattening(kb)
    return JudgedMask if kb.instance_label is None else partial(InstanceMask, ids=given.codes)


def _warn_of_large_changes(before: JudgedMask, after: JudgedMask) -> None:
    """A rule that is not true of this scene shows as a label that shrinks or grows much."""
    if losses := large_losses(before, after):
        _log.warning(
            "The repair takes away %s. If that was right, some rule does not hold of this scene, "
            "or the label needs a group with the one that it is taken for.",
            ", ".join(f"{share:.0%} of {name}" for name, share in losses.items()),
        )
    if gains := large_gains(before, after):
        _log.warning(
            "The repair adds %s, since what `keep` holds can obey a rule only by growing. To leave "
            "it as it is, exempt it: `every object except %s has ...`.",
            ", ".join(f"{share:.0%} to {name}" for name, share in gains.items()),
            next(iter(gains)),
        )


def _allow_flattening(kb: KnowledgeBase) -> None:
    """Nothing overlaps in a mask, so a rule that asks for an overlap would erase sound shapes."""
    for rule in chain.from_iterable(each.parts for each in kb.rules):
        shape = rule.shape
        asks = isinstance(shape, ObjectBound) and shape.threshold.at_least
        if asks and any(relation.kind == "overlaps" for relation in shape.relations):
            raise rule.source.error(
                f"repair flattens shapes into a mask, where '{rule.source.text}' cannot hold; "
                "leave the rule out, or write `touches`"
            )
    _log.info("Shapes are flattened into a mask, and the result speaks of that, not of the file.")
