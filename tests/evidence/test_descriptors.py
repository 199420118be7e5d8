import numpy as np
import pytest

from csp_iu.evidence.classifiers import CLASSIFIERS
from csp_iu.evidence.classifiers.perceptrons import MLP, gradients
from csp_iu.evidence.descriptors import Canvas, Describer, Sites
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


def described(group, light, side=8):
    blocks = np.indices(light.shape) // side
    graph = RegionGraph.from_segments(100 * blocks[0] + blocks[1])
    canvas = Canvas(Sites.of(graph), np.dstack([light, 0 * light, 0 * light]).astype(np.float32))
    return Describer((group,), None, np.zeros((WORDS, 0), np.float32), None).describe(canvas)


@pytest.mark.parametrize("angle", [0, 0.5, 2])
def test_stripes_are_parallel_at_any_angle_and_tiles_are_only_square(angle):
    y, x = np.indices((56, 56))
    along, across = (x * np.cos(each) + y * np.sin(each) for each in (angle, angle + np.pi / 2))
    one, other = (np.tanh(3 * np.sin(each / 3)) for each in (along, across))
    # At the middle region: how parallel, and how square, the finest edges in the wider box are.
    stripes, tiles = (
        described("orientation", 20 * each)[24, [3, 5]] for each in (one, one + other)
    )
    assert stripes.min() > 0.85
    assert tiles[0] < 0.25 < tiles[1]


def test_the_expanse_of_a_road_is_long_and_thin():
    light = np.zeros((56, 56))
    light[24:32] = 90
    down, across = described("expanse", light)[24, 20:22]
    assert across > 5 * down


def test_mixup_leaves_the_odds_between_two_clusters_less_sure():
    samples, targets = np.float32([[-1], [1]] * 50), np.tile(np.eye(2, dtype=np.float32), (50, 1))
    plain, blended = (
        MLP.fit(samples, targets, np.random.default_rng(0), mixup=share, dropout=0)
        for share in (0, 0.5)
    )
    assert MLP.predict(blended, np.float32([[0.5]]))[0, 1] == pytest.approx(0.75, abs=0.05)
    assert MLP.predict(plain, np.float32([[0.5]]))[0, 1] > 0.9
