"""Scores for each voxel, as files and arrays hold them, with their channels last."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.assumptions import assumed
from csp_iu.errors import InputError
from csp_iu.io.paths import VOLUME_SUFFIXES, stem_of
from csp_iu.io.pixels.alignment import Footprint, OnGrid
from csp_iu.io.pixels.formats import read_stored
from csp_iu.io.pixels.plain_arrays import is_from_nnunet
from csp_iu.io.pixels.stored import Stored
from csp_iu.io.volumes.arrays import array_volume, beside
from csp_iu.io.volumes.structure_folders import read_part, structure_files
from csp_iu.language.knowledge import KnowledgeBase
from csp_iu.language.label_tables import plain_name
from csp_iu.placement import Placement, directions_of

_SAMPLED_SIDE = 48  # Voxels along each axis that show how scores lie on their mask.


def voxel_scores(
    array: NDArray[Any],
    count: int,
    can_stand_for: Callable[[int], bool],
    grid: OnGrid | None,
    path: Path | None,
) -> Stored:
    """From (z, y, x), or that with an axis of channels at either end for `count` labels."""
    if array.ndim == 4 and path is not None and is_from_nnunet(path):
        return _from_nnunet(array, grid, path)
    kinds, views = assumed().scores_are, [array[..., None]]
    if array.ndim == 4:
        first = np.moveaxis(array, 0, -1)
        views = [first] if "labels-first" in kinds else [array, first]
        views = views[:1] if "labels-last" in kinds else views
    exact = [view for view in views if view.shape[3] == count]
    views = exact or [view for view in views if can_stand_for(view.shape[3])]
    if grid is not None:
        views = [view for view in views if sorted(view.shape[:3]) == sorted(grid.shape)] or views
    if not views:
        raise InputError(
            f"the scores have shape {array.shape}, but a volume needs (depth, height, width, "
            f"{count}), ({count}, depth, height, width) or (regions, {count})"
        )
    if len(views) > 1:
        raise InputError(
            f"the axes of scores of shape {array.shape} are ambiguous; give --scores-are "
            "labels-first or --scores-are labels-last"
        )
    return beside(array_volume(views[0], path), grid)


def _from_nnunet(array: NDArray[Any], grid: OnGrid | None, path: Path) -> Stored:
    """Its axes are (labels, z, y, x): the file's, or those of RAS if its reader reorients.

    Only a pickle says which, so the mask that nnU-Net saves beside the scores decides.
    """
    voxels = np.moveaxis(array, 0, -1)
    masks = (path.with_suffix(suffix) for suffix in (*VOLUME_SUFFIXES, ".tif"))
    mask = next((read_stored(each) for each in masks if each.is_file()), None)
    if mask is not None and mask.as_volume is not None:
        mask = mask.as_volume()
    if mask is not None and mask.placement is not None:
        grid = Footprint(mask.pixels.shape[:3], placement=mask.placement)
    if grid is None or grid.placement is None:
        return array_volume(voxels, path)
    views = [grid.placement.from_file(voxels)]
    if mask is not None and grid.placement.is_oriented:
        views.append(
            Placement.of(voxels.shape[2::-1], None, directions_of("RAS")).from_file(voxels)
        )
    if not (fitting := [view for view in views if view.shape[:3] == grid.shape]):
        raise InputError(
            f"these scores of shape {array.shape} do not fit a volume of "
            f"{'x'.join(map(str, grid.placement.sizes_of(grid.shape)))} voxels as (labels, z, y, x)"
        )
    if mask is not None:
        sample = tuple(slice(None, None, 1 + size // _SAMPLED_SIDE) for size in grid.shape)
        labels = mask.pixels[sample][..., 0]
        fitting.sort(key=lambda view: np.count_nonzero(view[sample].argmax(-1) != labels))
    return Stored(fitting[0], path, placement=grid.placement)


def scores_by_structure(folder: Path, kb: KnowledgeBase) -> tuple[Stored, list[int]]:
    """A channel for each label that has a file in a folder, and the positions of those labels."""
    files = {plain_name(stem_of(each)): each for each in structure_files(folder)}
    names = list(map(plain_name, kb.label_names))
    labels = [at for at, name in enumerate(names) if name in files]
    if (
        len(lacking := [kb.labels[at].name for at in range(len(names)) if at not in labels]) > 1
        or not labels
    ):
        raise InputError(
            f"this folder has no scores for {', '.join(lacking)}; it needs a file for each label, "
            "but for one that takes what the others leave"
        )
    first = read_part(files[names[labels[0]]], None)
    parts = [first, *(read_part(files[names[at]], first) for at in labels[1:])]
    scaling = tuple(each.scaling[0] if each.scaling else (1.0, 0.0) for each in parts)
    voxels = np.concatenate([each.pixels for each in parts], axis=-1)
    is_scaled = any(each.scaling for each in parts)
    return replace(first, pixels=voxels, scaling=scaling if is_scaled else None), labels
