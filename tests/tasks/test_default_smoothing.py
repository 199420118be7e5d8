"""Pixel scores are smoothed where a knowledge base sets no smoothing, and maps have their depth."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import rasterio
from scipy.ndimage import label

import csp_iu
from csp_iu import Scene, load_knowledge
from csp_iu.judge import RuleContext
from csp_iu.language import Quantity
from csp_iu.tasks.learn import learn

KB = {"labels": ["wall", "pole"]}


def as_scores(pole):
    return np.dstack([1 - pole, pole]).astype(np.float32)


def street():
    """The truth and the scores of a pole two pixels wide and a figure, among doubtful specks."""
    truth = np.zeros((90, 120), np.uint8)
    truth[10:70, 30:32] = truth[50:62, 80:84] = 1
    pole = np.where(truth, 0.9, 0.1)
    pole[5::10, 5::10] = 0.8
    return truth, as_scores(pole)


def square(side):
    """A confident square of 8 by 8 pixels."""
    pole = np.full((side, side), 0.01)
    pole[8:16, 8:16] = 0.99
    return as_scores(pole)


def as_map(name, pixels, metres=30):
    height, width, count = pixels.shape
    place = {"crs": "EPSG:32119", "transform": rasterio.Affine(metres, 0, 6e5, 0, -metres, 2e5)}
    with rasterio.open(name, "w", "GTiff", width, height, count, dtype="float32", **place) as file:
        file.write(np.moveaxis(pixels, -1, 0))
    return name


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_specks_go_and_thin_things_stay():
    truth, scores = street()
    result = csp_iu.interpret(None, KB, scores)
    assert label(scores.argmax(axis=2))[1] > 100
    assert result.status == "optimal"
    np.testing.assert_array_equal(result.label_map, truth)


def test_specks_go_though_the_image_shows_them():
    truth, scores = street()
    image = (255 * scores[..., [1, 1, 1]]).astype(np.uint8)
    result = csp_iu.interpret(Scene.from_image(image), KB, scores)
    np.testing.assert_array_equal(result.label_map, truth)


def test_a_stated_or_inherited_zero_keeps_the_best_labels():
    scores = street()[1]
    Path("parent.yaml").write_text("labels: [wall, pole]\nsmoothing: 0")
    for kb in ("parent.yaml", {"extend": "parent.yaml"}):
        result = csp_iu.interpret(None, kb, scores)
        assert result.costs.smoothing == 0
        np.testing.assert_array_equal(result.label_map, scores.argmax(axis=2))


def test_a_value_replaces_the_default_however_it_is_set():
    kb = load_knowledge(KB | {"border_depth": 1})
    for each in (replace(kb, smoothing=0.25), KB | {"border_depth": 1, "smoothing": 0.25}):
        assert csp_iu.interpret(None, each, square(40)).costs.smoothing == pytest.approx(8)


def test_scores_of_regions_are_not_smoothed():
    result = csp_iu.interpret(Scene.grid(3, 1), KB, np.array([[0.9, 0.1], [0.4, 0.6], [0.9, 0.1]]))
    assert (result.labels.tolist(), result.costs.smoothing) == ([0, 1, 0], 0)


@pytest.mark.parametrize(("side", "price"), [(40, 0.3), (100, 0.75), (400, 1.4), (1500, 5)])
def test_a_photos_price_grows_with_its_side(side, price):
    scores = square(side)
    scene = Scene.from_mask(scores.argmax(axis=2))
    assert csp_iu.interpret(scene, KB, scores).costs.smoothing == pytest.approx(32 * price)


@pytest.mark.parametrize("side", [24, 200])
@pytest.mark.parametrize("kb", [KB, KB | {"smoothing": 0.5}])
def test_a_maps_extent_does_not_matter(side, kb):
    result = csp_iu.interpret(None, kb, as_map("scores.tif", square(side)))
    assert result.costs.smoothing == pytest.approx(32)


def test_coarse_scores_count_in_their_own_pixels():
    truth, scores = street()
    scene = Scene.from_image(as_map("image.tif", np.zeros((270, 360, 1), np.float32), metres=10))
    result = csp_iu.interpret(scene, KB, as_map("scores.tif", scores))
    np.testing.assert_array_equal(result.label_map, truth.repeat(3, 0).repeat(3, 1))


def test_every_task_sees_the_same_costs():
    scores = square(40)
    scene = Scene.from_mask(scores.argmax(axis=2))
    costs = csp_iu.interpret(scene, KB, scores).costs
    cost = costs.evidence + 32 * 0.3
    assert csp_iu.explain(scene, KB, scores=scores).result.cost == pytest.approx(cost)
    assert csp_iu.compare(scene, KB, scores).table.cost.tolist() == pytest.approx([cost] * 3)
    assert csp_iu.classify(scene, [KB], scores).ranking[0].result.cost == pytest.approx(cost)
    counts = (csp_iu.count(scene, KB, scores=scores, max_cost=cost + by) for by in (-1, 1))
    assert list(map(int, counts)) == [0, 1]


def test_the_default_is_not_saved():
    kb = csp_iu.interpret(None, KB, square(40)).problem.kb
    csp_iu.save_knowledge(kb, "saved.yaml")
    assert kb.smoothing == 0
    assert "smoothing" not in Path("saved.yaml").read_text()


def test_a_classifier_keeps_the_depth_that_it_was_tuned_at():
    kb = load_knowledge(KB | {"evidence": "classifier"})
    graph = Scene.from_image(as_map("image.tif", square(100))).regions(kb)
    assert RuleContext(graph, kb).depth == 12
    assert RuleContext(graph, load_knowledge(KB)).depth == 2


def test_learning_on_a_map_writes_the_depth_that_it_tuned_at():
    scores = square(100)
    image, mask = as_map("image.tif", scores), scores.argmax(axis=2)
    learned = learn([image], [mask], KB | {"evidence": "ranges"}, "learned.yaml")
    assert learned.kb.border_depth == Quantity(12, "px")
