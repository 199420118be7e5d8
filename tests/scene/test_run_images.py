"""Run-length images against ordinary arrays."""

import numpy as np
import pytest

from csp_iu.scene import mask_objects
from csp_iu.scene.run_images import RunImage


@pytest.mark.parametrize("seed", range(20))
def test_they_agree_with_arrays(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 7, 2 + seed % 2).tolist())
    one, other = rng.integers(-1, 3, (2, *shape)) * (rng.random((2, *shape)) < 0.6)
    first, second = RunImage.of(one), RunImage.of(other)
    combined = (first < second).where(first * 3, second - 1)
    assert np.array_equal(combined, np.where(one < other, one * 3, other - 1))
    assert (first.count(), first.any()) == (np.count_nonzero(one), one.any())

    cells = np.flatnonzero(one)
    assert np.array_equal(first.cells(), cells)
    assert np.array_equal(first.cells(3), cells[:3])
    assert np.array_equal(RunImage.of_cells(shape, cells, one.ravel()[cells], 0), one)

    window = tuple(slice(start := rng.integers(size), start + rng.integers(1, 9)) for size in shape)
    assert np.array_equal(first[window], one[window])

    for connectivity in (4, 8):
        graph = mask_objects(one, connectivity)
        assert np.array_equal(first.objects(graph, connectivity).region_map, graph.region_map)
        met = np.isin(np.arange(len(graph)), graph.region_map[other != 0])
        assert np.array_equal(second.regions_meeting(graph), met)
