"""Auto-context (Tu and Bai, 2010): what one stage made of a scene, as descriptors for the next."""

from collections.abc import Collection

import numpy as np

from csp_iu.arrays import Singles
from csp_iu.evidence.descriptors.canvas import Sites
from csp_iu.evidence.descriptors.describer import ABOVE_AND_BELOW, FINE_STRIPS
from csp_iu.evidence.descriptors.likeness import diffused, of_lookalikes
from csp_iu.evidence.descriptors.pooling import FAR, BoxMeans, arms, squares

_CELL = 2  # Probabilities are pooled in cells this wide, for speed.
_NEAR, _LOOSER = 60, 1.75  # pixels; and how much more unlike a near region may be


def context_by_place(probabilities: Singles, sites: Sites, groups: Collection[str]) -> Singles:
    """The probabilities (n, L) at each region, and in boxes round it."""
    with_nodata = np.pad(probabilities, [(0, 1), (0, 0)])
    grid = with_nodata[sites.region_map[::_CELL, ::_CELL]]
    boxes = [*squares(5, 12, 28, 64), *arms(3, 10, 4), *arms(10, 28, 8), *arms(28, 80, 16)]
    if "lines" in groups:
        boxes += FINE_STRIPS + arms(0, 24, 2)
    if "scene" in groups:
        boxes += [*ABOVE_AND_BELOW, *squares(FAR)]
    around = BoxMeans(grid, sites, _CELL)(boxes)
    return np.hstack([np.log(probabilities + 1e-3), probabilities, np.sqrt(np.abs(around))])


def context(
    probabilities: Singles, sites: Sites, looks: Singles, groups: Collection[str]
) -> Singles:
    """Those in boxes, and those of the regions that look alike, which boxes would blur."""
    pooled = [*diffused(probabilities, sites, looks), of_lookalikes(probabilities, looks)]
    if "position" in groups:  # Only such images have a known size, for the anchors to cover.
        places = (sites.centres * sites.shape / _NEAR).astype(np.float32)
        pooled.append(of_lookalikes(probabilities, np.hstack([looks / _LOOSER, places])))
    return np.hstack([context_by_place(probabilities, sites, groups), *map(np.sqrt, pooled)])
