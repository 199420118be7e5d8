"""Pixel scores whose best labels break a rule are mended as a person would mend them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import csp_iu
from csp_iu.problem import mending

LABELS = ["building", "road", "car", "sky", "tree"]
BUILDING, ROAD, CAR, SKY, TREE = range(5)
ON_ROAD = "car always touches road"


def street(gap=None):
    """With a car 16 pixels high, so many pixels above the road."""
    mask = np.full((80, 100), BUILDING)
    mask[:12], mask[60:] = SKY, ROAD
    if gap is not None:
        mask[44 - gap : 60 - gap, 30:64] = CAR
    return mask


def flat(mask):
    return np.eye(5)[mask] * 0.9 + 0.02


def blurred(mask, logit=6, noise=0.3):
    """Like a network's: the softmax of blurred logits, with smooth noise."""
    logits = logit * ndimage.gaussian_filter(np.eye(5)[mask], (1.5, 1.5, 0))
    bumps = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=logits.shape), (4, 4, 0))
    scores = np.exp(logits + noise * bumps / bumps.std())
    return scores / scores.sum(axis=-1, keepdims=True)


def noiseless(mask):
    return blurred(mask, noise=0)


def unsure(mask):
    """Near a border, every label has half the score of the best."""
    return blurred(mask, logit=1.5, noise=0.1)


def knowledge(*rules):
    return {"labels": LABELS, "rules": list(rules)}


def interpreted(scores, *rules, **options):
    return csp_iu.interpret(None, knowledge(*rules), scores, time_limit=None, **options)


def objects(mask):
    """How many there are of each label."""
    return [ndimage.label(mask == label)[1] for label in range(5)]


every_kind = pytest.mark.parametrize("scored", [flat, blurred, noiseless, unsure])


@every_kind
@pytest.mark.parametrize("rule", [ON_ROAD, {"rule": ON_ROAD, "weight": 10}])
def test_a_false_object_takes_the_label_around_it(scored, rule):
    result = interpreted(scored(street(gap=24)), rule)
    assert (result.status, result.costs.invention) == ("optimal", 0)
    assert objects(result.label_map) == objects(street())


@every_kind
def test_a_seam_takes_a_label_that_lies_beside_it(scored):
    mask = street()
    mask[:60, 30:] = SKY
    result = interpreted(scored(mask), "sky never touches road")
    assert objects(result.label_map) == objects(mask)


@every_kind
def test_a_road_is_joined_by_a_thick_neck(scored):
    mask = np.full((60, 100), BUILDING)
    mask[20:40], mask[:, 50:54] = ROAD, TREE
    result = interpreted(scored(mask), "at most 1 road")
    assert (result.label_map == ROAD).sum(axis=0).min() >= 10


@every_kind
@pytest.mark.parametrize(("gap", "pins"), [(3, None), (24, {(45, 28): "car"})])
def test_a_car_reaches_the_road_by_a_thick_neck(scored, gap, pins):
    result = interpreted(scored(street(gap)), ON_ROAD, pins=pins)
    assert (result.status, objects(result.label_map)) == ("optimal", objects(street(gap)))
    widths = (result.label_map[60 - gap : 60] != BUILDING).sum(axis=1)
    assert 8 <= np.median(widths) <= 20
    assert widths.min() >= 6


def test_a_rule_on_single_regions_gets_a_neck_too():
    result = interpreted(blurred(street(gap=3)), "car always mostly above road")
    assert (result.label_map[57:60] != BUILDING).sum(axis=1).min() >= 6


def test_a_field_gains_the_pixel_that_it_lacks():
    mask = np.full((60, 60), BUILDING)
    mask[10:50, 10:50], mask[10, 10] = ROAD, BUILDING
    result = interpreted(flat(mask), "every road has area >= 1600")
    assert np.argwhere(result.label_map != mask).tolist() == [[10, 10]]


def test_a_spike_loses_only_its_tip():
    mask = street()
    mask[:, 50:53] = ROAD
    result = interpreted(flat(mask), "road never touches top edge")
    assert np.argwhere(result.label_map != mask).tolist() == [[0, 50], [0, 51], [0, 52]]


def test_an_object_may_take_whole_a_label_that_its_scores_support():
    scores = blurred(street(gap=0), noise=0.05)
    scores[60:] = scores[60:, :, [BUILDING, TREE, CAR, SKY, ROAD]] + 0.95 * scores[60:]
    scores[60:, :, [ROAD, TREE]] = np.sort(scores[60:, :, [ROAD, TREE]])
    scores /= scores.sum(axis=-1, keepdims=True)
    assert (scores.argmax(axis=-1)[62:] == TREE).all()
    result = interpreted(scores, ON_ROAD)
    assert (result.label_map[62:] == ROAD).all()
    assert objects(result.label_map) == objects(street(gap=0))


def test_a_volume_gains_the_voxel_that_it_lacks():
    mask = np.full((16, 17, 18), BUILDING)
    mask[2:12, 2:12, 2:12], mask[2, 2, 2] = CAR, BUILDING
    result = interpreted(flat(mask), "every car has volume >= 1000")
    assert np.argwhere(result.label_map != mask).tolist() == [[2, 2, 2]]


def test_scores_that_break_no_rule_need_no_repair(monkeypatch):
    monkeypatch.delattr(mending, "mend_mask")
    scores = blurred(street(gap=0))
    result, unruled = interpreted(scores, ON_ROAD), interpreted(scores)
    assert (result.status, result.cost) == ("optimal", pytest.approx(unruled.cost))


def test_explain_agrees_and_shows_the_price():
    scores = blurred(street(gap=24))
    found = csp_iu.explain(None, knowledge(ON_ROAD), (45, 28), "tree", scores=scores)
    np.testing.assert_array_equal(found.result.label_map, interpreted(scores, ON_ROAD).label_map)
    parts = found.why_not.parts_beyond(found.result)
    assert parts["invention"] > 0
    assert sum(parts.values()) == pytest.approx(found.why_not.result.cost - found.result.cost)


def test_other_tasks_plant_no_speck():
    scores, kb = blurred(street(gap=24)), knowledge(ON_ROAD)
    scene = csp_iu.Scene.from_image((255 * scores[..., :3]).astype(np.uint8))
    results = [
        csp_iu.interpret(scene, kb, scores, refine=True),
        csp_iu.compare(None, kb, scores, methods="optimal").results["optimal"],
        csp_iu.classify(None, [kb], scores).ranking[0].result,
    ]
    assert [objects(each.label_map) for each in results] == [objects(street())] * 3


@pytest.mark.parametrize("ending", ["timed_out", "interrupted"])
def test_a_repair_that_was_cut_short_proves_nothing(monkeypatch, ending):
    mend = mending.mend_mask
    monkeypatch.setattr(mending, "mend_mask", lambda *all: replace(mend(*all), **{ending: True}))
    result = interpreted(blurred(street(gap=3)), ON_ROAD)
    assert (result.status, getattr(result, ending), result.is_final) == ("feasible", True, False)


def test_rules_that_nothing_obeys_are_refuted():
    mask = street(gap=24)[::10, ::10]
    result = interpreted(flat(mask), ON_ROAD, "at least 1 car", "at most 0 road")
    assert result.status == "infeasible"
