import numpy as np
import pytest
from sklearn import metrics

from csp_iu.geometry import Grid, Spacings
from csp_iu.metrics import Agreement, cross_table, nearest, surface_distances
from csp_iu.metrics.nearest import LabelledCells, nearest_distances
from tests import naive_metrics
from tests.naive_metrics import patchy

LABELS = 6
SHAPES = [(1, 1), (1, 40), (33, 2), (70, 90), (2, 2, 2), (9, 30, 21)]


def pair(seed, shape):
    """Label 3 is only true, 4 is only given, and 5 is neither."""
    random = np.random.default_rng(seed)
    truth = patchy(random, shape, [-1, 0, 0, 1, 2, 3], grain=1 + 5 * seed)
    given = patchy(random, shape, [-1, 0, 0, 1, 2, 4], grain=9)
    given = np.where(patchy(random, shape, [0, 1], grain=12) & (truth != 3), truth, given)
    return truth.astype(np.int16), given.astype(np.int16)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(70, 90), (9, 30, 21)])
def test_figures_are_those_of_scikit_learn(shape, seed):
    truth, given = pair(seed, shape)
    pixels = cross_table(truth, given, LABELS, Grid.of(shape)).pixels
    expected = metrics.confusion_matrix(truth.ravel(), given.ravel(), labels=[*range(LABELS), -1])
    assert pixels.tolist() == expected.tolist()

    ours = Agreement.of(pixels[:-1, :-1], pixels[:-1, -1])
    both = truth[truth >= 0], given[truth >= 0]
    each = {"labels": range(LABELS), "average": None, "zero_division": np.nan}
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(*both))
    assert ours.kappa == pytest.approx(metrics.cohen_kappa_score(*both))
    np.testing.assert_allclose(ours.users_accuracy, metrics.precision_score(*both, **each))
    np.testing.assert_allclose(ours.producers_accuracy, metrics.recall_score(*both, **each))
    np.testing.assert_allclose(ours.f1, metrics.f1_score(*both, **each))
    mean = {"labels": np.setdiff1d(both, -1), "average": "macro"}
    assert ours.mean_iou == pytest.approx(metrics.jaccard_score(*both, **mean))
    assert ours.mean_f1 == pytest.approx(metrics.f1_score(*both, **mean))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", SHAPES)
def test_distances_are_those_of_a_distance_transform(shape, seed, monkeypatch):
    monkeypatch.setattr(nearest, "_CELLS_A_CALL", 9 * nearest._LEAF_SIZE)
    truth, given = pair(seed, shape)
    spacing = np.random.default_rng(seed).uniform(0.3, 5, len(shape))
    grid = Grid.of(shape, spacing=spacing.tolist())
    *ours, unit = surface_distances(truth, given, LABELS, grid)
    scale = {"m": 1, "mm": 1000}[unit]
    expected = [
        naive_metrics.surface_distances(truth == label, given == label, scale * spacing)
        for label in range(LABELS)
    ]
    np.testing.assert_allclose(np.transpose(ours), expected)


def test_the_background_has_no_surface_and_moves_no_other():
    truth, given = np.zeros((2, 20, 30, 40), np.int16)
    truth[3:9, 5:12, 20:30], given[6:15, 8:20, 22:26] = 1, 1
    grid = Grid.of(truth.shape)
    *ours, unit = surface_distances(truth, given, 2, grid, background=0)
    background, box = np.transpose(ours)
    assert (unit, np.isnan(background).all()) == ("px", True)
    assert box == pytest.approx(naive_metrics.surface_distances(truth == 1, given == 1))
    assert surface_distances(truth, 0 * given, 2, grid, background=0).hausdorff[1] == np.inf


def test_each_cell_measures_by_its_own_spacing():
    cells = LabelledCells.of(np.array([0, 0]), [np.array([0, 1]), np.array([0, 0])], (2, 5))
    targets = LabelledCells.of(np.array([0, 0]), [np.array([0, 1]), np.array([4, 4])], (2, 5))
    spacings = Spacings(np.array([[9.0, 1], [9, 2]]), np.array([[0], [1]]), 5)
    assert nearest_distances(cells, targets, spacings).tolist() == [4, 8]
