"""Where to cut a volume, and how much of each slice to show."""

from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.geometry import Grid
from csp_iu.report.volumes.places import Place
from csp_iu.report.volumes.planes import Box, index_of, voxel_sides
from csp_iu.report.volumes.study import Study

_STRAY_SHARE = 0.005  # of all that is labelled, at either end, which the overview may leave out
_MARGIN = 0.06  # round the overview, as a share of its longest side
_LEAST_SHARE_OF_SCAN = 1 / 3  # of its longest side, so that a small label is seen in its place
# A close-up is this many times as wide as a cube of its place's size, within these bounds.
CONTEXT = 5
_LEAST_SHARE_OF_OVERVIEW = 0.25
_FEWEST_VOXELS_ACROSS = 24


class Frame(NamedTuple):
    """Three slices through one voxel, cropped to a box."""

    voxel: Ints
    box: Box


def overview(study: Study) -> Frame:
    """All that is labelled, through the slices that show the most of the most labels."""
    shape, sides = np.array(study.grid.shape), voxel_sides(study.grid)
    index, box = shape // 2, np.array([np.zeros_like(shape), shape])
    for axis in range(3):
        areas = _areas_by_slice(study, axis)
        if not len(areas):
            return Frame(index, box)
        index[axis] = np.sqrt(areas).sum(axis=0).argmax()
        reached = areas.sum(axis=0).cumsum() / areas.sum()
        ends = np.searchsorted(reached, [_STRAY_SHARE, 1 - _STRAY_SHARE])
        # However small a label is, its largest slice is in view.
        wanted = [*ends, *areas.argmax(axis=1), index[axis]]
        box[:, axis] = min(wanted), max(wanted) + 1
    lengths = (box[1] - box[0]) * sides
    beyond = np.full(3, _MARGIN * lengths.max())
    if study.scan is not None or not study.has_background:
        beyond = np.maximum(beyond, (_LEAST_SHARE_OF_SCAN * (shape * sides).max() - lengths) / 2)
    margin = np.ceil(beyond / sides).astype(np.int64)
    return Frame(index, np.clip([box[0] - margin, box[1] + margin], 0, shape))


def _areas_by_slice(study: Study, axis: int) -> Floats:
    """(labels, slices): the voxels of each label that is drawn, in each slice along an axis."""
    width = study.grid.shape[axis] + 1
    steps = np.zeros(len(study.swatches) * width)
    for labelling in study.shown:
        runs = labelling.graph.runs
        labels = labelling.padded[runs.region]
        drawn = np.flatnonzero(study.is_drawn(labels))
        first = labels[drawn] * width + np.unravel_index(runs.starts[drawn], runs.shape)[axis]
        length = runs.starts[drawn + 1] - runs.starts[drawn]
        # A run lies along the last axis, and within one slice of each other.
        slices, area = (length, None) if axis == 2 else (1, length)
        steps += np.bincount(first, area, len(steps))
        steps -= np.bincount(first + slices, area, len(steps))
    areas = steps.reshape(-1, width).cumsum(axis=1)[:, :-1]
    return np.asarray(areas[areas.any(axis=1)])


def least_close_up(grid: Grid, whole: Frame) -> float:
    """The least width of a close-up, in the units of `voxel_sides`."""
    longest = ((whole.box[1] - whole.box[0]) * voxel_sides(grid)).max()
    return float(max(_LEAST_SHARE_OF_OVERVIEW * longest, _FEWEST_VOXELS_ACROSS))


def close_up(grid: Grid, whole: Frame, place: Place) -> Frame:
    """A cube round a place, moved and cut so that it lies within the volume."""
    assert place.at is not None
    index, sides = index_of(grid, place.at), voxel_sides(grid)
    width = max(CONTEXT * np.cbrt(place.voxels * sides.prod()), least_close_up(grid, whole))
    counts = np.minimum(np.ceil(width / sides).astype(np.int64), grid.shape)
    first = np.clip(index - counts // 2, 0, grid.shape - counts)
    return Frame(index, np.array([first, first + counts]))
