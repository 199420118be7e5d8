"""Pixel scores on a scene. Coarse scores are enlarged by nearest pixel, and never copied."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Floats, Ints
from csp_iu.errors import InputError
from csp_iu.jit import kernel
from csp_iu.scene import RegionGraph


def best_labels(scores: NDArray[Any], shape: tuple[int, ...]) -> Ints:
    """The best label (H, W) under scores (h, w, L): the first in a tie, and -1 at NaN."""
    # NaN counts as the greatest, so a pixel with any picks it.
    best: Ints = scores.argmax(axis=2)
    best[np.isnan(np.take_along_axis(scores, best[..., None], axis=2)[..., 0])] = -1
    rows, columns = _nearest(scores.shape, shape)
    return best.astype(np.int16).take(rows, axis=0).take(columns, axis=1)


def pool_scores(scores: NDArray[Any], graph: RegionGraph) -> Floats:
    """(n, L): each region's mean of scores (h, w, L) that are not NaN, or NaN if all are."""
    if graph.shape is None:
        raise InputError("this scene has no pixels, so its scores need a row for each region")
    region_map = graph.region_map
    sums, counts = np.zeros((len(graph), scores.shape[2])), np.zeros(len(graph))
    rows, columns = _nearest(scores.shape, region_map.shape)
    _pool(np.require(scores, np.float32, ["C", "W"]), region_map, rows, columns, sums, counts)
    return sums / np.where(counts > 0, counts, np.nan)[:, None]


def _nearest(coarse: tuple[int, ...], fine: tuple[int, ...]) -> list[Ints]:
    """For each axis, the coarse pixel under the centre of each fine one."""
    return [(2 * np.arange(fine[axis]) + 1) * coarse[axis] // (2 * fine[axis]) for axis in range(2)]


@kernel
def _pool(
    scores: NDArray[np.float32],
    region_map: Ints,
    rows: Ints,
    columns: Ints,
    sums: Floats,
    counts: Floats,
) -> None:
    for y in range(len(rows)):
        for x in range(len(columns)):
            region, row, column = region_map[y, x], rows[y], columns[x]
            total = 0.0
            for label in range(scores.shape[2]):
                total += scores[row, column, label]
            if region >= 0 and total == total:  # False for NaN.
                counts[region] += 1
                for label in range(scores.shape[2]):
                    sums[region, label] += scores[row, column, label]
