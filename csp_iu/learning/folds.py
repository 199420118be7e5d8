"""What validation leaves out: whole images, or else whole patches or blocks with a margin.

A classifier that has seen a pixel's neighbours knows its label already. So what is left out must
lie about as far from the training labels as the pixels that the classifier will be used on.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal, NamedTuple, Self

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.learning.training_set import Example, distances_to

FOLDS = 4

Unit = Literal["images", "patches", "blocks"]

# Files in a row are often alike, as a video's frames are, so they are left out in so many runs.
_RUNS = 4 * FOLDS
_LEAST_ORIGINS, _FILES_AN_ORIGIN = 3, 3  # With fewer, the names are no sign of origins.
_LARGEST_POINT = 4  # pixels
_LEAST_WITH_TWINS = 0.5  # A label's only patch cannot be predicted, so most must have a second.
_BLOCKS_ACROSS, _BLOCKS_ACROSS_POINTS = 6, (64, 45, 32, 23, 16, 11, 8, 6)
_MARGIN_OF_A_BLOCK = 1 / 6  # of its side
_LEAST_KEPT = 0.5  # The share of the training regions that margins must leave.


@dataclass(frozen=True, eq=False)
class Split:
    """How an example's regions are left out. An unlabelled one goes with the nearest label."""

    unit: Unit
    units: Ints  # (n,): those of one unit are left out together
    folds: Ints  # (n,)
    teaches: Bools  # (n, FOLDS): whether the member that leaves out a fold may learn from a region

    @classmethod
    def whole(cls, regions: int, fold: int) -> Self:
        """An image that is left out as one."""
        folds = np.full(regions, fold)
        return cls("images", np.zeros_like(folds), folds, folds[:, None] != np.arange(FOLDS))

    def of_rows(self, rows: Ints) -> "Split":
        return Split(self.unit, self.units[rows], self.folds[rows], self.teaches[rows])


class _Layout(NamedTuple):
    """The units of one mask."""

    unit: Unit
    units: Ints  # (H, W), and -1 where unlabelled
    folds: Ints  # of each unit
    margin: float  # in pixels


def split(example: Example, number: int, count: int, reach: float) -> Split:
    """For the example of this number among `count`. Descriptors see `reach` pixels far."""
    if count >= FOLDS or not example.truth.any():
        return Split.whole(len(example.graph), number * min(count, _RUNS) // count % FOLDS)
    layout = _layout(example)
    centres = _centres(example)
    units = _nearest_units(layout.units, centres)
    unit_folds = (layout.folds + number) % FOLDS
    fold_map = np.where(layout.units >= 0, unit_folds[layout.units], -1)
    distances = np.column_stack([distances_to(fold_map == fold)[centres] for fold in range(FOLDS)])
    others = unit_folds[units, None] != np.arange(FOLDS)
    is_labelled = example.truth.any(axis=1)
    margin = min(layout.margin, reach)
    while True:
        teaches = others & (distances >= margin)
        if margin < 1 or teaches[is_labelled].sum() >= _LEAST_KEPT * others[is_labelled].sum():
            return Split(layout.unit, units, unit_folds[units], teaches)
        margin /= 2


def origins_of(files: Sequence[str]) -> list[str] | None:
    """Each file's place or video, where names begin with a few such, as in `tile1_007.jpg`."""
    origins = [re.split("[-_ ]", PurePath(file).stem)[0] for file in files]
    return origins if _LEAST_ORIGINS <= len(set(origins)) <= len(files) / _FILES_AN_ORIGIN else None


def _layout(example: Example) -> _Layout:
    """Patches of one label, unless they are mere points, fill the mask, or are each label's all."""
    from skimage.measure import label

    mask = np.where(example.graph.region_map >= 0, example.mask, -1)
    patches = label(mask, background=-1, connectivity=2) - 1
    owners = patches[mask >= 0]
    sizes = np.bincount(owners)
    if np.median(sizes[owners]) <= _LARGEST_POINT:
        return _blocks_of_points(mask, example.gap)
    labels = np.empty_like(sizes)
    labels[owners] = mask[mask >= 0]
    has_a_twin = np.bincount(labels)[labels] > 1
    if example.is_dense or has_a_twin[owners].mean() < _LEAST_WITH_TWINS:
        return _blocks(mask, _BLOCKS_ACROSS, _MARGIN_OF_A_BLOCK * min(mask.shape) / _BLOCKS_ACROSS)
    # Each label's patches are dealt out in turn, so that every member learns every label.
    folds = np.empty_like(sizes)
    folds[np.lexsort((-sizes, labels))] = np.arange(len(sizes)) % FOLDS
    return _Layout("patches", patches, folds, example.gap)


def _blocks(mask: Ints, across: int, margin: float) -> _Layout:
    """No two blocks of a fold share a side."""
    rows, columns = (np.arange(size) * across // size for size in mask.shape)
    units = np.where(mask >= 0, rows[:, None] * across + columns, -1)
    row, column = np.divmod(np.arange(across**2), across)
    return _Layout("blocks", units, (2 * row + column) % FOLDS, margin)


def _blocks_of_points(mask: Ints, gap: float) -> _Layout:
    """The smallest that put left-out points as far from the others as a typical pixel is.

    This is nearest-neighbour distance matching (Milà and others, 2022).
    """
    from scipy.spatial import KDTree

    points = np.argwhere(mask >= 0)
    for across in _BLOCKS_ACROSS_POINTS:
        layout = _blocks(mask, across, margin=0)
        folds = layout.folds[layout.units[mask >= 0]]
        distances = [
            KDTree(points[folds != fold]).query(points[folds == fold])[0] for fold in range(FOLDS)
        ]
        if np.median(np.concatenate(distances)) >= gap:
            return layout
    return layout._replace(margin=gap)


def _centres(example: Example) -> tuple[Ints, Ints]:
    """The row and the column of each region's centre."""
    height, width = example.mask.shape
    y, x = example.graph.feature("y"), example.graph.feature("x")
    return (y * height).astype(np.int64), (x * width).astype(np.int64)


def _nearest_units(unit_map: Ints, centres: tuple[Ints, Ints]) -> Ints:
    """The unit nearest to each region's centre."""
    from scipy.ndimage import distance_transform_edt

    rows, columns = distance_transform_edt(
        unit_map < 0, return_distances=False, return_indices=True
    )
    return np.asarray(unit_map[rows[centres], columns[centres]])
