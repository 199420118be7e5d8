"""`settle_borders`, on a disc whose edge the regions miss."""

import numpy as np
import pytest

import csp_iu
from csp_iu import Scene, interpret
from csp_iu.learning.tuning import Outcome, ValidationScene
from csp_iu.metrics import correct_pixels, truth_histogram
from csp_iu.scene.bilateral import _lattice, bilateral_means

Y, X = np.mgrid[:64, :64]
DISC = (np.hypot(Y - 31, X - 33) < 19).astype(np.uint8)
NOISE = np.random.default_rng(0).integers(-6, 7, (64, 64, 3))
IMAGE = np.uint8(np.array([[40, 60, 200], [220, 180, 40]])[DISC] + NOISE)
SCENE = Scene.from_image(IMAGE)
# A network's coarse output: a score for each block of 8 by 8.
SHARE = 0.05 + 0.9 * DISC.reshape(8, 8, 8, 8).mean(axis=(1, 3))
SCORES = np.dstack([1 - SHARE, SHARE])
# So compact that the regions are squares, whatever the colours.
SQUARES = {"method": "slic", "size": 64, "compactness": 1e4}
PLAIN = {"labels": ["sea", "isle"], "smoothing": 0.05, "segmenter": SQUARES}
KB = PLAIN | {"settle_borders": True}


def wrong(result):
    return int((result.label_map != DISC).sum())


@pytest.mark.parametrize("smoothing", [0.05, None])
def test_borders_move_to_the_edge_only_when_asked(smoothing):
    before, after = (interpret(SCENE, kb | {"smoothing": smoothing}, SCORES) for kb in (PLAIN, KB))
    assert wrong(before) > 100 > 40 > wrong(after)
    assert after.status == "optimal"
    assert after.costs.smoothing > 0


def test_the_proof_is_of_the_final_regions():
    result = interpret(SCENE, KB, SCORES)
    again = Scene.from_image(IMAGE, result.problem.graph.region_map)
    posed = interpret(again, PLAIN, result.confidence, engine="cpsat")
    assert result.cost == pytest.approx(posed.cost) == pytest.approx(result.bound)
    assert csp_iu.explain(SCENE, KB, (33, 31), scores=SCORES).result.cost == result.cost


@pytest.mark.parametrize("smoothing", [0.05, None])
def test_a_rule_that_the_true_edge_breaks_still_holds(smoothing):
    kb = KB | {"rules": ["isle covers <= 26%"], "smoothing": smoothing}
    assert csp_iu.check(DISC, kb).violations
    result = interpret(SCENE, kb, SCORES)
    assert not csp_iu.check(result.label_map, kb).violations
    assert wrong(result) < wrong(interpret(SCENE, kb | {"settle_borders": False}, SCORES))


def test_cuts_that_would_cost_the_proof_are_undone(monkeypatch):
    monkeypatch.setattr("csp_iu.problem.fitting._PROVING_EFFORT", 0.05)
    rules = {"rules": ["every isle has area >= 1150"]}
    before, after = (interpret(SCENE, kb | rules, SCORES) for kb in (PLAIN, KB))
    assert after.status == "optimal"
    assert np.array_equal(before.label_map, after.label_map)


def test_a_pin_holds_its_whole_region():
    before, after = (interpret(SCENE, kb, SCORES, pins={(18, 17): "isle"}) for kb in (PLAIN, KB))
    regions = before.problem.graph.region_map
    assert (after.label_map[regions == regions[17, 18]] == 1).all()
    assert wrong(after) < wrong(before)


def test_no_piece_is_cut_off_that_its_label_would_not_admit():
    def smallest_region(least):
        spans = {"sea": [0, 120], "isle": [140, 255]}
        labels = {
            name: {"looks": {"red": {"range": span, "veto": False}, "area": [least, None]}}
            for name, span in spans.items()
        }
        result = interpret(SCENE, KB | {"labels": labels})
        assert result.status == "optimal"
        return result.problem.graph.area.min()

    assert smallest_region(1) < 5 <= smallest_region(5)


def test_given_regions_and_scenes_with_no_image_are_left_alone():
    given = Scene.from_image(IMAGE, Y // 8 * 8 + X // 8)
    for scene in (given, None):
        before, after = (interpret(scene, kb, SCORES) for kb in (PLAIN, KB))
        assert np.array_equal(before.label_map, after.label_map)
        assert before.cost == after.cost


def test_learn_settles_borders_where_that_helps(tmp_path):
    images, masks = ([np.roll(each, 3 * n, 1) for n in range(-3, 3)] for each in (IMAGE, DISC))
    seed = KB | {
        "evidence": {"method": "classifier", "classifier": "bayes", "descriptors": ["bands"]}
    }
    learned = csp_iu.learn(images, masks, seed | {"settle_borders": False}, tmp_path / "disc.yaml")
    assert learned.kb.settle_borders
    methods = csp_iu.evaluate(images, masks, learned.kb).methods
    assert methods["smoothing"].accuracy + 0.02 < methods["optimal"].accuracy
    reported = learned.to_dict()["validation"]["optimal"]
    assert reported == pytest.approx(methods["optimal"].accuracy, abs=0.01)

    blocks = [np.kron(each[4::8, 4::8], np.ones((8, 8), np.uint8)) for each in masks]
    assert not csp_iu.learn(images, blocks, seed, tmp_path / "blocks.yaml").kb.settle_borders


def test_validation_keeps_its_labelling_when_time_runs_out(monkeypatch):
    monkeypatch.setattr("csp_iu.learning.tuning._SECONDS_UNDER_OBJECT_RULES", 0)
    first = interpret(SCENE, PLAIN | {"rules": ["every isle has area >= 1150"]}, SCORES)
    problem = first.problem
    truth = truth_histogram(problem.graph, DISC, 2)
    scene = ValidationScene(problem.graph, truth, problem.evidence, DISC)
    outcome = scene.settled(problem.kb, Outcome(truth, first.labels, np.zeros(len(truth), int)))
    assert len(outcome.labels) > len(truth)
    assert DISC.size - correct_pixels(outcome.truth, outcome.labels) <= wrong(first)


def test_bilateral_means_against_their_definition():
    random = np.random.default_rng(1)
    rows, values = random.integers(-1, 5, (9, 11)), random.random((5, 3))
    colours, pixels = random.random((9, 11, 2), np.float32), np.flatnonzero(rows >= 0)
    for pixel, mean in zip(pixels, bilateral_means(values, rows, pixels, 5, colours), strict=True):
        here = np.array(divmod(pixel, 11))
        near = here + _lattice(5)
        near = near[((near >= 0) & (near < rows.shape)).all(axis=1)]
        near = near[rows[*near.T] >= 0]
        unlikeness = 1 + ((colours[*near.T] - colours[*here]) ** 2).sum(axis=1)
        weights = np.exp(-((near - here) ** 2).sum(axis=1) / 25) / unlikeness**2
        assert mean == pytest.approx(np.average(values[rows[*near.T]], 0, weights), rel=1e-4)
