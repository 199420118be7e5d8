import numpy as np
import pytest

from csp_iu.evidence.descriptors import Canvas, Sites
from csp_iu.learning.training_set import augmented, turned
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


def test_a_tile_is_turned_in_every_other_way_with_its_regions():
    pixels = np.arange(6).reshape(2, 3)
    sites = Sites.of(RegionGraph.from_segments(pixels))
    canvas, random = Canvas(sites, np.float32(pixels[..., None])), np.random.default_rng(0)
    ways = set()
    for copy in (turned(canvas, random) for _ in range(60)):
        rows, columns = (copy.sites.centres * copy.sites.shape).astype(int).T
        assert copy.channels[rows, columns, 0].tolist() == list(range(6))
        assert (copy.sites.region_map == copy.channels[..., 0]).all()
        ways.add(str(copy.sites.region_map.tolist()))
    assert len(ways - {str(pixels.tolist())}) == len(ways) == 7
