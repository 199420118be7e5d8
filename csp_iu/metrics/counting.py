"""Counting the pixels of each true and given label, in a mask or in a scene's regions."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints
from csp_iu.geometry import Grid
from csp_iu.jit import kernel
from csp_iu.scene import RegionGraph


class CrossTable(NamedTuple):
    """A confusion matrix with a last row and a last column for no label, and the same as areas."""

    pixels: Ints
    areas: Floats


def area_unit(grid: Grid) -> str:
    """The unit in which a grid's areas, or its volumes, are usually given."""
    if not grid.has_metres:
        return "px"
    if not grid.is_volume:
        return "ha"
    return "ml" if grid.length_unit == "mm" else "um3"


def cross_table(truth: Ints, given: Ints, label_count: int, grid: Grid) -> CrossTable:
    """Of two arrays of label positions on a grid. Areas are in its `area_unit`."""
    assert truth.shape == given.shape == grid.shape
    assert all(each.min() >= -1 and each.max() < label_count for each in (truth, given))
    width, unit = grid.shape[-1], area_unit(grid)
    dtype = np.result_type(truth, given)
    truth, given = (np.ascontiguousarray(each, dtype).reshape(-1, width) for each in (truth, given))
    varying = None if unit == "px" else grid.size_steps
    cell_steps, block_width = varying or (np.ones((len(truth), 1), np.int64), width)
    pixels, steps = np.zeros((2, label_count + 1, label_count + 1), np.int64)
    _count_runs(truth, given, cell_steps, block_width, pixels, steps)
    step = 1.0 if unit == "px" else float(grid.step_in(unit))
    return CrossTable(pixels, steps.astype(np.float64) * step)


@kernel
def _count_runs(
    truth: Ints, given: Ints, cell_steps: Ints, block_width: int, pixels: Ints, steps: Ints
) -> None:
    for line in range(len(truth)):
        for block in range(cell_steps.shape[1]):
            true_labels = truth[line, block * block_width : (block + 1) * block_width]
            given_labels = given[line, block * block_width : (block + 1) * block_width]
            true, label, length = true_labels[0], given_labels[0], 0
            for column in range(len(true_labels)):
                if true_labels[column] != true or given_labels[column] != label:
                    pixels[true, label] += length
                    steps[true, label] += length * cell_steps[line, block]
                    true, label, length = true_labels[column], given_labels[column], 0
                length += 1
            pixels[true, label] += length
            steps[true, label] += length * cell_steps[line, block]


def truth_histogram(graph: RegionGraph, truth: Ints, label_count: int) -> Ints:
    """(regions, labels): each region's pixels of each true label.

    It serves any number of labellings. Pixels in no region are left out.
    """
    regions = graph.region_map
    counted = (regions >= 0) & (truth >= 0)
    cells = regions[counted].astype(np.int64) * label_count + truth[counted]
    return np.bincount(cells, minlength=len(graph) * label_count).reshape(-1, label_count)


def region_confusion(histogram: Ints, labels: Ints) -> Ints:
    """The confusion matrix of a label for each region of a `truth_histogram`."""
    by_given = np.zeros((histogram.shape[1],) * 2, np.int64)
    np.add.at(by_given, labels, histogram)
    return by_given.T


def correct_pixels(histogram: NDArray[Any], labels: Ints) -> float:
    """The trace of `region_confusion`. The histogram may hold weights."""
    return float(histogram[np.arange(len(labels)), labels].sum())


def region_accuracy(histogram: NDArray[Any], labels: Ints) -> float:
    return correct_pixels(histogram, labels) / float(histogram.sum())
