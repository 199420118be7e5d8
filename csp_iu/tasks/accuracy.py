"""How well regions' labels agree with a truth mask, pixel by pixel."""

import math

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.scene import RegionGraph


def truth_histogram(graph: RegionGraph, truth_positions: Ints, n_labels: int) -> Ints:
    """(regions, labels): each region's pixels of each true label.

    `truth_positions` (H, W) is -1 where unlabelled. Pixels in no region are left out.
    """
    regions = graph.region_map
    counted = (regions >= 0) & (truth_positions >= 0)
    cells = regions[counted].astype(np.int64) * n_labels + truth_positions[counted]
    return np.bincount(cells, minlength=len(graph) * n_labels).reshape(-1, n_labels)


def confusion_from(histogram: Ints, labels: Ints) -> Ints:
    """`confusion` from a `truth_histogram`, which serves any number of labellings."""
    by_given = np.zeros((histogram.shape[1],) * 2, np.int64)
    np.add.at(by_given, labels, histogram)
    return by_given.T


def confusion(graph: RegionGraph, labels: Ints, truth_positions: Ints, n_labels: int) -> Ints:
    """(L, L) pixel counts, with a row for each true label and a column for each given one."""
    return confusion_from(truth_histogram(graph, truth_positions, n_labels), labels)


def accuracy(confusion: Ints) -> float:
    """The share of the pixels that are right, or NaN if there are none."""
    return float(confusion.trace() / total) if (total := confusion.sum()) else math.nan


def mean_iou(confusion: Ints) -> float:
    """Mean intersection over union, of the labels that are true or given somewhere."""
    both = confusion.diagonal()
    either = confusion.sum(axis=0) + confusion.sum(axis=1) - both
    present = either > 0
    return float((both[present] / either[present]).mean()) if present.any() else math.nan
