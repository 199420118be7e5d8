import numpy as np

from csp_iu.evidence.descriptors import Sites
from csp_iu.evidence.descriptors.context import context
from csp_iu.scene import RegionGraph


def pooled(probabilities, graph, looks):
    """(4, n, L): three readings of diffusion, and the lookalikes' means."""
    found = context(np.float32(probabilities), Sites.of(graph), np.float32(looks), ())
    return np.array(np.hsplit(found[:, -4 * probabilities.shape[1] :] ** 2, 4))


def test_diffusion_matches_powers_of_a_matrix():
    random = np.random.default_rng(0)
    graph = RegionGraph.from_segments(
        random.integers(5, size=(6, 7)), valid=random.random((6, 7)) < 0.9
    )
    regions, count = graph.region_map, len(graph)
    looks, values = random.random((count, 5)), random.dirichlet(np.ones(3), count)
    borders = np.zeros((count, count))
    for y, x in np.ndindex(regions.shape):
        for other in (*regions[y + 1 : y + 2, x], *regions[y, x + 1 : x + 2]):
            if min(one := regions[y, x], other) >= 0 and one != other:
                borders[[one, other], [other, one]] += 1
    weights = borders * np.exp(-np.linalg.norm(looks[:, None] - looks, axis=2))
    weights += np.diag(0.03 * np.maximum(borders.sum(axis=1), 1))
    step = weights / weights.sum(axis=1, keepdims=True)
    expected = [np.linalg.matrix_power(step, power) @ values for power in (2, 8, 32)]
    assert np.allclose(pooled(values, graph, looks)[:3], expected, atol=1e-4)


def test_lookalikes_share_their_probabilities_however_far_apart():
    looks = np.array([[0] * 5, [9] * 5, [9] * 5, [0] * 5])
    values = np.array([[1, 0], [0, 1], [0, 1], [0.5, 0.5]])
    found = pooled(values, RegionGraph.grid(4, 1), looks)[3]
    assert np.allclose(found, [[0.75, 0.25], [0, 1], [0, 1], [0.75, 0.25]], atol=1e-4)


def test_a_lone_region_keeps_its_own():
    values = np.array([[0.3, 0.7]])
    assert np.allclose(pooled(values, RegionGraph.grid(1, 1), np.zeros((1, 5))), values)
