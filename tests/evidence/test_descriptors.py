import numpy as np
import pytest

from csp_iu.evidence.classifiers import CLASSIFIERS
from csp_iu.evidence.classifiers.perceptrons import MLP, gradients
from csp_iu.evidence.descriptors import Sites
from csp_iu.evidence.descriptors.pooling import FAR, BoxMeans, region_means
from csp_iu.evidence.descriptors.texture import WORDS, pixel_codes
from csp_iu.scene import RegionGraph

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.random((6, 8, 3), np.float32)


def test_region_means_match_a_loop():
    graph = RegionGraph.from_segments(RANDOM.integers(3, size=(6, 8)), valid=VALUES[..., 0] > 0.2)
    expected = [VALUES[graph.region_map == region].mean(axis=0) for region in range(len(graph))]
    assert np.allclose(region_means(VALUES, Sites.of(graph)), expected)


def test_a_region_too_small_for_the_working_size_takes_the_pixel_under_it():
    sites = Sites.of(RegionGraph.grid(16, 12)).resampled((6, 8))
    expected = VALUES.repeat(2, axis=0).repeat(2, axis=1).reshape(-1, 3)
    assert np.allclose(region_means(VALUES, sites), expected)


def test_box_means_match_slices():
    boxes = BoxMeans(VALUES, Sites.of(RegionGraph.grid(8, 6)))
    means = boxes([(-1.4, 1.4, -1.4, 1.4), (-0.4, 0.4, -FAR, FAR), (20, 30, -0.4, 0.4)])
    for region, (y, x) in enumerate(np.ndindex(6, 8)):
        square = VALUES[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].mean(axis=(0, 1))
        assert np.allclose(means[region], [*square, *VALUES[y].mean(axis=0), *VALUES[-1, x]])


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (33, 20)])
def test_words_stay_in_the_vocabulary(shape):
    codes = pixel_codes(RANDOM.normal(0, 300, (*shape, 3)).astype(np.float32))
    assert codes.shape == (6, *shape)
    assert codes.max() < WORDS
    assert (codes[:-1].max(axis=(1, 2)) < codes[1:].min(axis=(1, 2))).all()


def test_gradients_match_finite_differences():
    layers = [RANDOM.normal(size=shape) for shape in [(4, 5), (6, 3), (4, 2)]]
    samples, targets = RANDOM.normal(size=(7, 3)), RANDOM.random((7, 2))

    def loss():
        model = {f"layer{number}": layer for number, layer in enumerate(layers)}
        return -(targets * np.log(MLP.predict(model, samples))).sum()

    for layer, slope in zip(layers, gradients(layers, samples, targets), strict=True):
        for place in np.ndindex(layer.shape):
            before = loss()
            layer[place] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(slope[place], abs=1e-3)


@pytest.mark.parametrize("name", list(CLASSIFIERS))
def test_every_classifier_parts_three_clusters_and_bears_an_absent_label(name):
    random = np.random.default_rng(1)
    labels = np.arange(300) % 3
    samples = (2 * np.eye(3)[labels].repeat(2, axis=1) - 0.7).astype(np.float32)
    samples += random.normal(0, 0.3, samples.shape).astype(np.float32)
    model = CLASSIFIERS[name].fit(samples[:200], np.eye(4, dtype=np.float32)[labels[:200]], random)
    assert all(array.dtype.kind in "biuf" and np.isfinite(array).all() for array in model.values())
    probabilities = CLASSIFIERS[name].predict(model, samples[200:])
    assert np.allclose(probabilities.sum(axis=1), 1, atol=1e-4)
    assert (probabilities.argmax(axis=1) == labels[200:]).mean() > 0.95
