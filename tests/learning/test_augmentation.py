import numpy as np
import pytest

from csp_iu.evidence.descriptors import Canvas, Sites
from csp_iu.learning.training_set import augmented
from csp_iu.scene import RegionGraph


@pytest.mark.parametrize("seed", range(5))
def test_regions_stay_on_their_own_pixels(seed):
    """Each block is lighter than the one before, which no change of light may undo."""
    blocks = np.arange(64).reshape(8, 8).repeat(12, axis=0).repeat(12, axis=1)
    channels = np.dstack([blocks] * 3).astype(np.float32)
    canvas = Canvas(Sites.of(RegionGraph.from_segments(blocks)), channels)
    copy, kept = augmented(canvas, np.random.default_rng(seed))
    assert copy.channels.shape[:2] == copy.sites.shape != canvas.sites.shape
    light = [np.median(copy.channels[copy.sites.region_map == i, 0]) for i in range(len(kept))]
    assert np.corrcoef(light, kept)[0, 1] > 0.9999
