"""What is left out, and what the figures from it are worth."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from csp_iu.learning.folds import FOLDS, origins_of, split
from csp_iu.learning.region_size import choose_segmenter
from csp_iu.learning.training_set import Example, are_framed, hide_borders
from csp_iu.learning.validation import Validation, first_as_good
from csp_iu.metrics import Agreement, region_confusion, truth_histogram
from csp_iu.scene import Raster, RegionGraph, segment
from csp_iu.tasks.learn import learn
from tests.painted_scenes import landscape

SIDE = 48
PLACES = np.indices((SIDE, SIDE)).reshape(2, -1).T


def example_of(mask, image=None, segmenter="pixels"):
    raster = Raster.from_array(np.zeros((*mask.shape, 5)) if image is None else image)
    graph = RegionGraph.from_segments(segment(raster, segmenter), raster)
    return Example("example", graph, mask, truth_histogram(graph, mask, 4), void=mask < 0)


def polygons(labels):
    """A square of 4 pixels in the middle of each block of 12."""
    block = np.pad(np.ones((4, 4), int), 4)
    return np.kron(labels + 1, block) - 1


def test_patches_are_left_out_whole_and_every_member_learns_every_label():
    mask = polygons(np.arange(16).reshape(4, 4) // 2 % 4)
    found, labelled = split(example_of(mask), 0, 1, 96), mask.ravel() >= 0
    assert found.unit == "patches"
    assert len({*zip(found.units[labelled], found.folds[labelled], strict=True)}) == 16
    for fold in range(FOLDS):
        taught = labelled & found.teaches[:, fold]
        assert not (found.folds[taught] == fold).any()
        assert set(mask.ravel()[taught]) == {0, 1, 2, 3}


def test_blocks_of_a_full_mask_have_a_margin():
    found = split(example_of(PLACES[:, 0].reshape(SIDE, SIDE) // 12), 0, 1, 96)
    assert found.unit == "blocks"
    assert cdist(PLACES[found.folds == 0], PLACES[found.teaches[:, 0]]).min() > 1


@pytest.mark.parametrize("spread", [2, 30])
def test_left_out_points_lie_as_far_from_the_others_as_the_pixels_do(spread):
    random = np.random.default_rng(0)
    points = random.integers(SIDE, size=(12, 1, 2)) + random.integers(spread, size=(12, 9, 2)) * 2
    mask = np.full((SIDE, SIDE), -1)
    mask[tuple(points.reshape(-1, 2).T % SIDE)] = 1
    example = example_of(mask)
    found, labelled = split(example, 0, 1, 96), mask.ravel() >= 0
    distances = [
        cdist(PLACES[labelled & (found.folds == fold)], PLACES[labelled & found.teaches[:, fold]])
        for fold in range(FOLDS)
    ]
    typical = np.median(np.concatenate([each.min(axis=1) for each in distances]))
    assert example.gap <= typical <= 2 * example.gap


def test_frames_in_a_row_are_left_out_together():
    example = example_of(np.zeros((2, 2), int))
    folds = np.array([split(example, number, 160, 96).folds[0] for number in range(160)])
    assert np.bincount(folds).tolist() == [40] * FOLDS
    assert np.count_nonzero(np.diff(folds)) < 16


def test_void_outlines_leave_a_mask_dense_and_gaps_between_points_do_not():
    mask = np.kron(np.arange(16).reshape(4, 4) % 3 + 1, np.pad(np.ones((10, 10), int), 1)) - 1
    outlined = example_of(mask)
    assert outlined.coverage < 0.7
    assert outlined.is_dense
    assert not hide_borders([outlined])
    assert not example_of(
        np.where(np.random.default_rng(0).random(mask.shape) < 0.4, 1, -1)
    ).is_dense


def test_scenes_are_framed_and_tiles_are_not():
    random = np.random.default_rng(0)
    tiles = [np.kron(random.integers(4, size=(3, 3)), np.ones((8, 8), int)) for _ in range(8)]
    assert not are_framed([*map(example_of, tiles)])
    assert are_framed([example_of(landscape(number)[1].astype(int)) for number in range(8)])


def test_thin_things_get_smaller_regions_and_broad_ones_do_not():
    def chosen(width):
        mask = np.indices((200, 200))[1] // width % 2
        noise = np.random.default_rng(0).normal(0, 2, (200, 200, 3))
        example = example_of(mask, (120 + 6 * mask[..., None] + noise).astype(np.uint8), "slic")
        return choose_segmenter([lambda: example], None)

    assert chosen(200) is None
    assert chosen(11).options["regions"] >= 1000


def validation(random, units, chance=0.8):
    """Each unit is one region, and wholly right or wrong."""
    true = np.arange(units) % 2
    labels = np.where(random.random(units) < chance, true, 1 - true)
    return Validation.of([(100 * np.eye(2, dtype=int)[true], labels, np.arange(units))])


def test_the_figures_are_those_of_the_confusion_matrix():
    random = np.random.default_rng(0)
    truth, labels = random.integers(9, size=(30, 3)), random.integers(3, size=30)
    found = Validation.of([(truth, labels, random.integers(5, size=30))])
    expected = Agreement.of(region_confusion(truth, labels))
    assert found.accuracy.value == pytest.approx(expected.accuracy)
    assert found.mean_iou.value == pytest.approx(expected.mean_iou)


def test_intervals_hold_the_true_accuracy_and_few_units_are_inconclusive():
    random = np.random.default_rng(0)
    estimates = [validation(random, 60).accuracy for _ in range(100)]
    assert 88 <= sum(each.low <= 0.8 <= each.high for each in estimates) < 100
    assert not validation(random, 60).is_conclusive
    assert not validation(random, 5, chance=1).is_conclusive
    assert validation(random, 600).is_conclusive


def test_the_luckiest_of_equal_candidates_has_most_of_its_luck_taken_off():
    random, raw, reported = np.random.default_rng(0), [], []
    for _ in range(30):
        trials = [validation(random, 50) for _ in range(8)]
        place, optimism = first_as_good(trials, errors=0)
        raw.append(trials[place].accuracy.value)
        reported.append(trials[place].less(optimism).accuracy.value)
    assert np.mean(raw) > 0.86
    assert abs(np.mean(reported) - 0.8) < 0.035


def test_a_clear_winner_is_chosen_at_no_cost_and_a_narrow_one_is_not_chosen():
    random = np.random.default_rng(0)
    poor, good = validation(random, 400, 0.5), validation(random, 400, 0.9)
    place, optimism = first_as_good([poor, good])
    assert (place, optimism.tolist()) == (1, [0, 0])
    # It mends six of the other's mistakes, and makes five of its own.
    truth, units = np.eye(2, dtype=int)[np.arange(100) % 2], np.arange(100)
    worse, better = (
        Validation.of([(truth, truth.argmax(axis=1) ^ wrong, units)])
        for wrong in (units < 6, units >= 95)
    )
    assert better.merit > worse.merit
    assert not better.beats(worse)


def test_polygons_that_can_only_be_learned_by_heart_get_a_low_figure(tmp_path):
    """Each block has a look of its own, which has nothing to do with its label."""
    random = np.random.default_rng(0)
    looks = random.normal(size=(8, 8, 5)).repeat(12, axis=0).repeat(12, axis=1)
    mask = polygons(random.integers(2, size=(8, 8))).astype(np.uint8)
    seed = {"labels": ["a", "b"], "ignore": [255]}
    found = learn(looks, mask, seed, tmp_path / "new.yaml", classifier="knn").lessons.validation
    assert found.accuracy.value < 0.65
    assert not found.is_conclusive


def test_a_label_in_few_units_is_named_as_scarce():
    true = np.array([0] * 5 + [1] * 4)
    labels = np.array([0, 0, 0, 0, 1, 1, 1, 1, 2])
    found = Validation.of([(np.eye(4, dtype=int)[true], labels, np.arange(9))])
    assert found.scarce_labels == [1]
    assert found.iou[:3].tolist() == [4 / 5, 3 / 5, 0]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ([f"x/{place}_{number}.png" for place in "abc" for number in range(3)], list("aaabbbccc")),
        ([f"IMG_{number}.jpg" for number in range(20)], None),
        ([f"{number}.jpg" for number in range(20)], None),
    ],
)
def test_origins_are_read_from_names_that_have_a_few(names, expected):
    assert origins_of(names) == expected


def test_a_look_that_holds_only_within_each_place_is_not_expected_elsewhere(tmp_path):
    """The fourth band tells the places apart, and each has its own band for the label."""
    mask = np.indices((12, 12))[0] // 6
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    for place, number in np.ndindex(3, 4):
        image = np.random.default_rng([place, number]).normal(size=(12, 12, 4))
        image[..., place] += 8 * mask - 4
        image[..., 3] += 8 * place
        np.save(tmp_path / "images" / f"place{place}_{number}.npy", image)
        np.save(tmp_path / "masks" / f"place{place}_{number}.npy", mask)
    evidence = {"method": "classifier", "classifier": "knn", "descriptors": ["bands"], "stages": 1}
    seed = {"labels": ["a", "b"], "segmenter": "pixels", "evidence": evidence}
    learned = learn(tmp_path / "images", tmp_path / "masks", seed, tmp_path / "new.yaml")
    figures = learned.to_dict()["validation"]
    assert figures["optimal"] > 0.95
    assert figures["elsewhere"]["origins"] == ["place0", "place1", "place2"]
    assert figures["elsewhere"]["accuracy"] < 0.65
