"""How far each label's surface in one mask lies from its surface in another.

A label's surface is its pixels that share a face with another label, with no label or with the
outside. Distances are between pixels' centres.
"""

from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import Grid, Spacings, UnitError
from csp_iu.metrics.nearest import LabelledCells, nearest_distances

_PERCENTILE = 0.95


class SurfaceDistances(NamedTuple):
    """A distance for each label. It is infinite if one mask lacks the label, and NaN if both do.

    Each surface pixel has a distance to the nearest one of the other surface. `hausdorff` is the
    greatest, `hausdorff_95` the greater of the two surfaces' 95th percentiles, and `average` the
    mean over both surfaces together.
    """

    hausdorff: Floats
    hausdorff_95: Floats
    average: Floats
    unit: str


def surface_distances(
    truth: Ints, given: Ints, label_count: int, grid: Grid, background: int = -1
) -> SurfaceDistances:
    """Between two arrays of label positions on a grid. The `background` has no surface."""
    unit, spacings = _spacings(grid)
    surfaces = [_surface(labels, background) for labels in (truth, given)]
    there, back = (
        own.by_label(nearest_distances(own, other, spacings), label_count)
        for own, other in (surfaces, surfaces[::-1])
    )
    hausdorff, hausdorff_95, average = np.full((3, label_count), np.nan)
    for label, both in enumerate(zip(there, back, strict=True)):
        if sides := [np.sort(each) for each in both if len(each)]:
            hausdorff[label] = max(each[-1] for each in sides)
            hausdorff_95[label] = max(map(_percentile, sides))
            average[label] = sum(each.sum() for each in sides) / sum(map(len, sides))
    return SurfaceDistances(hausdorff, hausdorff_95, average, unit)


def _spacings(grid: Grid) -> tuple[str, Spacings]:
    """In the grid's usual unit of length, or in pixels where it has none."""
    try:
        unit = grid.length_unit if grid.is_volume else "m"
        return unit, grid.spacings_in(unit)
    except UnitError:
        return "px", grid.spacings_in("px")


def _surface(labels: Ints, background: int) -> LabelledCells:
    window = _window_round(labels != background)
    within = labels[window]
    is_surface = np.zeros(within.shape, np.bool_)
    for axis in range(within.ndim):
        layers, marks = within.swapaxes(0, axis), is_surface.swapaxes(0, axis)
        differs = layers[1:] != layers[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
        marks[0] = marks[-1] = True
    is_surface &= within >= 0
    is_surface &= within != background
    cells = np.unravel_index(np.flatnonzero(is_surface), within.shape)
    indices = [index + part.start for index, part in zip(cells, window, strict=True)]
    return LabelledCells.of(within[cells], indices, labels.shape)


def _window_round(marked: Bools) -> tuple[slice, ...]:
    """The box round the marked cells. Most of a volume is background, which needs no more work."""
    window = []
    for _ in range(marked.ndim):
        used = np.flatnonzero(marked.reshape(len(marked), -1).any(axis=1))
        window.append(slice(used[0], used[-1] + 1) if len(used) else slice(0, 1))
        marked = np.asarray(marked[window[-1]].any(axis=0))
    return tuple(window)


def _percentile(ascending: Floats) -> float:
    """Interpolated as NumPy's is, whose overhead would be most of the time for a small mask."""
    rank, fraction = divmod(_PERCENTILE * (len(ascending) - 1), 1)
    below, above = ascending[int(rank)], ascending[min(int(rank) + 1, len(ascending) - 1)]
    return float(below if below == above else below + fraction * (above - below))
