"""How well finished masks agree with the truth."""

import logging
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import progress
from csp_iu.errors import InputError, require_type
from csp_iu.io.legends import IGNORED, background_of
from csp_iu.io.masks import Mask
from csp_iu.io.paths import source_path
from csp_iu.io.pixels.alignment import grid_of
from csp_iu.io.runs.owner import owner_of
from csp_iu.language import KnowledgeBase, KnowledgeSource, load_knowledge
from csp_iu.metrics import Agreement, area_unit, cross_table, surface_distances
from csp_iu.problem.pairs import Sources, paired_masks, shares_a_truth
from csp_iu.problem.truth import mask_with_truth
from csp_iu.tasks.assessment import Assessment, Figures

if TYPE_CHECKING:
    from csp_iu.io.points import Points

# Where the truth labels less of a mask than this, its surfaces are of samples and not of objects.
_DENSE = 0.5

_log = logging.getLogger(__name__)


def score(
    masks: Sources, truth: Sources, kb: KnowledgeSource, *, distances: bool = True
) -> Assessment:
    """Compare masks with true masks, annotations, polygons or points, each and all together.

    Folders pair by stem, and lists by position. One file of polygons or points may serve all the
    tiles of a map. `distances` adds surface distances, wherever the truth is dense.
    """
    require_type("distances", distances, bool, "True or False")
    kb = load_knowledge(kb)
    pairs = paired_masks(masks, truth, kb)
    owner = owner_of("score", "masks", [kb], masks, *chain.from_iterable(pairs))
    is_shared = shares_a_truth(pairs)
    confusion, each = np.zeros((len(kb.labels),) * 2, np.int64), list[Figures]()
    is_found: Bools | bool = False  # for each point of a shared truth
    for number, (source, true_source) in enumerate(pairs, 1):
        progress.info("mask %d of %d", number, len(pairs))
        name = str(source_path(source) or f"mask {number}")
        try:
            mask, known = mask_with_truth(source, true_source, kb, is_shared=is_shared)
        except InputError as error:
            raise (error if error.file else InputError(error.problem, name)) from None
        if isinstance(known, Mask):
            figures, counts = _at_pixels(name, mask, known, kb, distances=distances)
        else:
            figures, counts = _at_points(name, mask, known, kb, is_shared=is_shared)
            is_found = is_shared and known.is_inside | is_found
        each.append(figures)
        confusion += counts
    whole = Figures.pooled(owner.name, each)
    if isinstance(is_found, np.ndarray):
        whole = replace(whole, uncovered=whole.uncovered + int((~is_found).sum()))
    _require_truth(whole, kb, source_path(truth), is_shared=is_shared)
    return Assessment(kb.label_names, confusion, whole, each, owner=owner)


def _require_truth(
    whole: Figures, kb: KnowledgeBase, file: Path | None, *, is_shared: bool
) -> None:
    found = set(np.flatnonzero(whole.agreement.true).tolist())
    if is_shared and found <= {background_of(kb)}:
        problem = "none of its polygons or points lies on any of the masks; check its CRS"
        raise InputError(problem, file)
    if not found:
        problem = "the truth labels no pixel where the masks have data"
        raise InputError(f"{problem}; check the labels' values and `ignore`", file)


def _at_pixels(
    name: str, mask: Mask, known: Mask, kb: KnowledgeBase, *, distances: bool
) -> tuple[Figures, Ints]:
    """One mask's figures, and its confusion matrix."""
    grid, given, truth = grid_of(mask, known), mask.labels, known.labels
    uncovered = 0
    if (has_data := _has_data(mask)) is not None:
        uncovered = int(np.count_nonzero((truth != IGNORED) & ~has_data))
        truth = np.where(has_data, truth, IGNORED)
    pixels, areas = cross_table(truth, given, len(kb.labels), grid)
    confusion, missed, unknown = pixels[:-1, :-1], pixels[:-1, -1], pixels[-1, :-1]
    agreement, surfaces = Agreement.of(confusion, missed), None
    if distances and agreement.true.sum() >= _DENSE * (agreement.true.sum() + unknown.sum()):
        if unknown.any():
            given = np.where(truth == IGNORED, IGNORED, given)
        surfaces = surface_distances(truth, given, len(kb.labels), grid, background_of(kb))
    marks_objects = grid.is_volume or (known.shapes is not None and grid.georeference is None)
    if marks_objects and unknown.any() and background_of(kb) == IGNORED:
        _log.warning(
            "With no label named background, what a mask adds outside the true objects is "
            "left out. To count it as wrong, add that label."
        )
    figures = Figures(
        name,
        "voxels" if grid.is_volume else "pixels",
        agreement,
        uncovered=uncovered,
        left_out=int(pixels[-1].sum()) - uncovered,
        area=areas[:, :-1].sum(axis=0),
        true_area=areas[:-1].sum(axis=1),
        area_unit=area_unit(grid),
        distances=surfaces,
    )
    return figures, confusion


def _at_points(
    name: str, mask: Mask, points: "Points", kb: KnowledgeBase, *, is_shared: bool
) -> tuple[Figures, Ints]:
    """The same where each point counts once. Those off a tile are the other tiles' business."""
    grid, count = grid_of(mask), len(kb.labels)
    has_data = _has_data(mask)
    kept = slice(None) if has_data is None else has_data.flat[points.cells]
    table = np.zeros((count, count + 1), np.int64)
    np.add.at(table, (points.labels[kept], mask.labels.flat[points.cells[kept]]), 1)
    figures = Figures(
        name,
        "points",
        Agreement.of(table[:, :-1], table[:, -1]),
        uncovered=len(points.cells if is_shared else points.is_inside) - int(table.sum()),
        left_out=0,
        area=cross_table(mask.labels, mask.labels, count, grid).areas.sum(axis=0)[:-1],
        true_area=np.full(count, np.nan),
        area_unit=area_unit(grid),
    )
    return figures, table[:, :-1]


def _has_data(mask: Mask) -> Bools | None:
    """False at the file's nodata. What no shape covers is unlabelled, but was looked at."""
    return mask.stored.valid() if mask.shapes is None else None
