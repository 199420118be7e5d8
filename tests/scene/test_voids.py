"""Crossings and outlines, against the naive twin and on strips of known width."""

import numpy as np
import pytest

from csp_iu.scene import Voids
from tests import naive_voids


@pytest.mark.parametrize("seed", range(40))
def test_crossings_and_outlines_are_those_of_the_naive_twin(seed):
    rng = np.random.default_rng(seed)
    shape, width = rng.integers(2, 6, 3) if seed % 4 == 0 else rng.integers(1, 13, 2), seed % 5 + 1
    labelled = rng.random(shape) < rng.choice([0.1, 0.3, 0.6])
    void = ~labelled & (rng.random(shape) < rng.choice([0.9, 1]))
    voids = Voids(labelled, void, width)
    cells = np.arange(labelled.size).reshape(shape)
    expected = naive_voids.crossings(labelled, void, width)
    found = sorted(zip(*voids.crossings, strict=True))
    assert found == sorted((cells[one], cells[other], axis) for one, other, axis in expected)
    assert np.array_equal(voids.shores, naive_voids.shores(labelled, void, width))


@pytest.mark.parametrize("degrees", [0, 5, 20, 30, 45, 70, 135])
@pytest.mark.parametrize("width", range(1, 8))
def test_a_strip_is_measured_across_itself(width, degrees):
    y, x = np.indices((60, 60)) - [[[30.1]], [[30.3]]]
    depth = y * np.cos(np.radians(degrees)) + x * np.sin(np.radians(degrees))
    near, void = depth < 0, (depth >= 0) & (depth < width)
    voids = Voids(~void, void, 5)
    before, after, _ = voids.crossings
    crossed = (near.flat[before] != near.flat[after]).sum()
    faces = sum(np.diff(near, axis=axis).sum() for axis in range(2))
    assert 0.6 * faces <= crossed <= faces if width <= 5 else crossed == 0
    is_exposed = np.isin(np.arange(void.size), voids.beside_gaps(8)).reshape(void.shape)
    assert is_exposed[20:40, 20:40].any() == (width > 5)
