"""With pixel scores on given regions, no speck or thread excuses a false object."""

import itertools

import numpy as np
import pytest

import csp_iu
from csp_iu import Scene

WALL, ROAD, CAR = range(3)
ON_ROAD = "car always touches road"
CELLS = Scene.from_image(None, np.arange(400).reshape(20, 20).repeat(4, 0).repeat(4, 1))


def street(label=CAR, bottom=32):
    """A wall above a road, with a large object on it."""
    mask = np.full((80, 80), WALL)
    mask[64:], mask[16:bottom, 16:64] = ROAD, label
    return mask


def interpreted(mask, *rules, pins=None, time_limit=None, **settings):
    scores = np.array([[0.98, 0.01, 0.01], [0.02, 0.97, 0.01], [0.02, 0.01, 0.97]])[mask]
    kb = {"labels": ["wall", "road", "car"], "rules": list(rules)} | settings
    return csp_iu.interpret(CELLS, kb, scores, pins=pins, time_limit=time_limit)


@pytest.mark.parametrize(
    ("label", "rule"),
    [
        (CAR, ON_ROAD),
        (CAR, {"rule": ON_ROAD, "weight": 10}),
        (CAR, "car always touches edge"),
        (CAR, "car never inside wall"),
        (CAR, "every car has border with road >= 1%"),
        (CAR, "every car has border with wall <= 99%"),
        (CAR, "car always contains road"),
        (CAR, "car always inside road"),
        (ROAD, "at most 1 road"),
    ],
)
def test_a_false_object_goes_whole(label, rule):
    result = interpreted(street(label), rule)
    assert (result.status, result.costs.invention) == ("optimal", 0)
    np.testing.assert_array_equal(result.label_map, street(WALL))


def test_an_object_that_only_a_false_one_excuses_goes_too():
    mask = street()
    mask[32:40, 16:64] = ROAD
    result = interpreted(mask, ON_ROAD, "at most 1 road", "wall always touches edge", time_limit=0)
    assert result.costs.invention == 0
    np.testing.assert_array_equal(result.label_map, street(WALL))


def test_a_short_gap_is_bridged():
    mask = street(bottom=60)
    assert (interpreted(mask, ON_ROAD).label_map != mask).sum() == 16


def test_a_stated_smoothing_sets_no_price():
    assert (interpreted(street(), ON_ROAD, smoothing=0).label_map != street()).sum() == 16


def test_a_pin_is_a_root():
    result = interpreted(street(), ON_ROAD, pins={(20, 33): "road"})
    assert ((result.label_map != street()).sum(), result.costs.invention) == (16, 0)


def test_a_label_that_is_lacking_needs_no_root():
    result = interpreted(street(WALL), ON_ROAD, "at least 1 car")
    assert ((result.label_map == CAR).sum(), result.costs.invention) == (16, 0)


def test_a_pinned_object_gets_a_neck_and_no_speck():
    result = interpreted(street(), ON_ROAD, pins={(20, 20): "car"})
    assert (result.status, result.costs.invention) == ("optimal", 0)
    assert (result.label_map[32:64] != WALL).any(axis=1).all()


def test_rules_on_attributes_need_no_mask():
    """A repair of the pixels could not read the attribute."""
    graph = Scene.from_image(None, street()).regions({"labels": ["any"]})
    graph.give_features({"height_m": np.array([9.0, 2.0, 0.0])}, {})
    kb = {"labels": ["wall", "road", "car"], "rules": ["car with height_m > 1 always touches road"]}
    result = csp_iu.interpret(Scene(graph=graph), kb, np.eye(3)[street()] * 0.97 + 0.01)
    np.testing.assert_array_equal(result.label_map, street(WALL))


@pytest.mark.parametrize("seed", range(12))
def test_the_optimum_is_that_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    scores = rng.dirichlet([2, 0.3, 0.5], (2, 3))
    kb = {"labels": ["wall", "road", "car"], "rules": [ON_ROAD, "at most 1 car"]}
    result = csp_iu.interpret(Scene.grid(3, 2), kb, scores, pins={(0, 0): "car"})
    labellings = np.array(list(itertools.product([CAR], *[range(3)] * 5)))
    assert (result.status, result.costs.invention) == ("optimal", 0)
    assert result.cost == pytest.approx(min(map(result.problem.model.network.cost, labellings)))
