import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.distance import mahalanobis as mahalanobis_distance
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

import csp_iu
from csp_iu.errors import InputError
from csp_iu.evidence.classifiers import CLASSIFIERS
from csp_iu.evidence.classifiers.perceptrons import descend
from csp_iu.evidence.classifiers.statistical import nudge
from csp_iu.evidence.preprocessing import checked_step, preprocessed
from csp_iu.language import parse_knowledge

EXAMPLES = Path(__file__).parents[2] / "examples"
_random = np.random.default_rng(0)
LABELS = _random.choice(3, 600, p=[0.5, 0.3, 0.2])
SAMPLES = np.float32(_random.normal(np.eye(3)[LABELS], 0.5 + LABELS[:, None] * [0.1, 0.3, 0]))
TARGETS = np.eye(3, dtype=np.float32)[LABELS]
UNSEEN = np.float32(_random.normal(0.3, 1, (200, 3)))


def predicted(name, samples=SAMPLES, targets=TARGETS, unseen=UNSEEN, **options):
    model = CLASSIFIERS[name].fit(samples, targets, np.random.default_rng(0), **options)
    return CLASSIFIERS[name].predict(model, unseen)


def test_pooled_bayes_is_linear_discriminants():
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(SAMPLES, LABELS)
    assert_allclose(predicted("bayes", shrinkage=0), peer.predict_proba(UNSEEN), atol=1e-4)


def test_full_bayes_follows_the_densities_and_the_priors():
    priors, groups = [1, 2, 5], [SAMPLES[label == LABELS] for label in range(3)]
    densities = [multivariate_normal(each.mean(0), np.cov(each.T)).pdf(UNSEEN) for each in groups]
    joint = np.transpose(densities) * priors
    found = predicted("bayes", covariance="full", priors=priors, shrinkage=0)
    assert_allclose(found, joint / joint.sum(axis=1, keepdims=True), atol=0.03)


def test_bayes_takes_the_least_risk():
    loss, posterior = [[0, 1, 4], [9, 0, 1], [2, 3, 0.5]], predicted("bayes")
    decisions = predicted("bayes", loss=loss).argmax(axis=1)
    assert_array_equal(decisions, (posterior @ loss).argmin(axis=1))
    assert (decisions != posterior.argmax(axis=1)).any()


@pytest.mark.parametrize("name", ["bayes", "euclidean"])
def test_a_weight_counts_as_repetition(name):
    repeats = 1 + np.arange(600) % 3
    repeated = predicted(name, SAMPLES.repeat(repeats, axis=0), TARGETS.repeat(repeats, axis=0))
    weighted = predicted(name, targets=TARGETS * np.float32(repeats[:, None]))
    assert_allclose(weighted, repeated, atol=1e-2)


def test_euclidean_takes_the_nearest_mean():
    peer = NearestCentroid().fit(SAMPLES, LABELS)
    assert_array_equal(predicted("euclidean").argmax(axis=1), peer.predict(UNSEEN))


def test_mahalanobis_measures_each_cluster_by_its_own_spread():
    centres, spreads = [(-4, 0), (4, 0), (0, 4), (0, -4)], [(0.2, 1), (1, 0.2), (1, 1), (0.3, 0.3)]
    random = np.random.default_rng(0)
    groups = [random.normal(*each, (3000, 2)) for each in zip(centres, spreads, strict=True)]
    unseen = random.uniform(-5, 5, (200, 2)).astype(np.float32)
    shapes = [(each.mean(axis=0), np.linalg.inv(np.cov(each.T))) for each in groups]
    nearest = [np.argmin([mahalanobis_distance(x, *shape) for shape in shapes]) for x in unseen]
    samples, targets = np.float32(np.vstack(groups)), np.eye(2, dtype=np.float32).repeat(6000, 0)
    found = predicted("mahalanobis", samples, targets, unseen, clusters=2, shrinkage=0)
    assert np.mean(found.argmax(axis=1) == np.array(nearest) // 2) >= 0.98


def test_nearest_neighbours_vote():
    samples = np.float32(np.float16(SAMPLES))
    votes = KNeighborsClassifier(7).fit(samples, LABELS).predict_proba(UNSEEN)
    assert_allclose(predicted("knn", samples, k=7), 0.99 * votes + 0.01 / 3, atol=1e-6)


def test_lvq_attracts_and_repels_the_winner():
    points = np.float32([(0, 0), (10, 0), (50, 50)])
    agrees = np.array([(True, True), (False, False), (True, True)])
    nudge(points, agrees, np.float32([(2, 4), (8, 0)]), 0.25)
    assert points.tolist() == [[0.5, 1], [10.5, 0], [50, 50]]


def test_rprop_grows_a_steady_step_and_halves_one_that_overshot():
    weights, step, sign = np.zeros(3), np.array([1.0, 1, 45]), np.array([1.0, 1, -1])
    descend(weights, np.array([0.001, -7, -2]), step, sign)
    assert step.tolist() == [1.2, 0.5, 50]
    assert weights.tolist() == [-1.2, 0, 50]
    assert sign.tolist() == [1, 0, -1]


@pytest.mark.parametrize("name", ["mlp", "rprop", "knn", "lvq", "mahalanobis"])
def test_exclusive_or(name):
    corners = np.float32([(-1, -1), (1, 1), (-1, 1), (1, -1)])
    targets = np.eye(2, dtype=np.float32).repeat(40, axis=0)
    found = predicted(name, corners.repeat(20, axis=0), targets, corners)
    assert found.argmax(axis=1).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("name", list(CLASSIFIERS))
@pytest.mark.parametrize("count", [1, 2])
def test_one_example_a_label_is_enough(name, count):
    samples, targets = np.eye(count, 80, dtype=np.float32), np.eye(count, 3, dtype=np.float32)
    assert predicted(name, samples, targets, samples).argmax(axis=1).tolist() == [0, 1][:count]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["minimum"], [0, 2, 6, 2]),
        (["minimum", {"ceiling": 3}], [0, 2, 3, 2]),
        ([{"threshold": 3}], [0, 0, 1, 0]),
        (["gradient"], [1, 3, 0, 2]),
        ([{"z-axis": 5}], [0.1, 0.3, 0.5, 0.3, 0.56**0.5]),
    ],
)
def test_operators(written, expected):
    found = preprocessed(np.float32([[1, 3, 7, 3]]), [checked_step(each) for each in written])
    assert_allclose(found, [expected], atol=1e-6)


def test_the_gradient_of_a_patch_is_sobels():
    patch = SAMPLES[:5]
    sobel = np.hypot(ndimage.sobel(patch, 0), ndimage.sobel(patch, 1)) / 8
    assert_allclose(preprocessed(patch.reshape(1, -1), [("gradient", 3)])[0], sobel.ravel(), 1e-5)


def test_a_cluster_names_the_regions_that_miss_every_range():
    image = np.uint8([[10, 14, 30, 200, 204, 180]])
    text = """
    labels:
      dark: {looks: {intensity: {range: [0, 20], veto: false}}}
      light: {looks: {intensity: {range: [190, 255], veto: false}}}
    segmenter: pixels
    evidence: {method: clusters, clusters: 2}
    """
    result = csp_iu.interpret(csp_iu.Scene.from_image(image), parse_knowledge(text))
    assert result.label_names == ["dark"] * 3 + ["light"] * 3
    assert_allclose(result.problem.evidence.support[2], [(1 + 0.8 + 0) / 3, 0])
    with pytest.raises(InputError, match=r"line 6: .*`clusters` must be a whole number"):
        csp_iu.interpret(
            csp_iu.Scene.from_image(image), parse_knowledge(text.replace("2}", "2.5}"))
        )


def test_the_fish_sorter_trades_one_mistake_for_the_other(capsys):
    runpy.run_path(str(EXAMPLES / "fish_sorter.py"))
    lines = capsys.readouterr().out.splitlines()
    (bass, salmon), (fewer, more) = ([int(line.split()[at]) for at in (2, 7)] for line in lines)
    assert more > salmon
    assert 5 * fewer + more < 5 * bass + salmon


def test_gradients_help_with_the_artificial_patches(capsys):
    runpy.run_path(str(EXAMPLES / "artificial_patches.py"))
    rows = [line.replace("%", "").split()[1:] for line in capsys.readouterr().out.splitlines()[1:]]
    scores = np.array(rows, float)
    assert scores[:, 2].mean() > scores[:, 0].mean() + 10
    assert scores.max() > 95
