"""Misshapen objects are redrawn, and not erased, by `repair` and by `interpret`."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from csp_iu import Scene, check, explain, interpret, labelings, repair
from csp_iu.budget import Budget
from csp_iu.repairing.figures import best_interval
from csp_iu.repairing.widening import widened
from tests.naive_measures import thin_pixels

WALL, WINDOW, BALCONY, VOID = 0, 1, 2, 9


def knowledge(*rules, **more):
    return {"labels": ["wall", "window", "balcony"], "ignore": [VOID], "rules": list(rules), **more}


def windows():
    mask = np.zeros((50, 70), np.uint8)
    for top in (5, 28):
        for left in (5, 25, 45):
            mask[top : top + 14, left : left + 10] = WINDOW
    return mask


def repaired(mask, *rules, **more):
    return repair(mask, knowledge(*rules, **more), time_limit=None).label_map


def thin_count(mask, label, side):
    return thin_pixels(mask == label, (side,) * mask.ndim).sum()


def test_a_bite_is_filled_and_a_spur_is_cut():
    mask = windows()
    mask[5:8, 5:7], mask[10, 35:42] = WALL, WINDOW
    for rule in ("rectangularity >= 1", "solidity >= 0.999"):
        assert np.array_equal(repaired(mask, f"every window has {rule}"), windows())


def test_a_hole_is_filled():
    mask = windows()
    mask[9:12, 8:11] = BALCONY
    assert np.array_equal(repaired(mask, "every window has holes == 0"), windows())


def test_an_object_that_is_near_no_figure_goes_whole():
    mask = windows()
    mask[45:47, 2:68] = mask[20:47, 66:68] = mask[20:22, 2:68] = WINDOW
    assert np.array_equal(repaired(mask, "every window has rectangularity >= 0.9"), windows())


def test_an_object_of_the_wrong_kind_is_not_whittled():
    mask = windows()
    mask[22:26, 20:25] = WINDOW
    assert np.array_equal(repaired(mask, "every window has height > width"), windows())


@pytest.mark.parametrize("rule", ["lines up in rows to within 0 px", "is equal in height"])
def test_the_odd_one_out_is_brought_into_line(rule):
    mask = windows()
    mask[3:21, 25:35] = WINDOW
    assert np.array_equal(repaired(mask, f"window {rule}"), windows())


@pytest.mark.parametrize("rule", ["lines up in rows", "is equal in area"])
def test_specks_do_not_outvote_windows_and_are_not_blown_up(rule):
    mask = windows()
    mask[6:18, 57:69][np.eye(12, dtype=bool)] = WINDOW
    violations = check(mask, knowledge(f"window {rule}")).violations
    assert [each.detail[:17] for each in violations] == ["an object of 1 px"] * 12
    assert np.array_equal(repaired(mask, f"window {rule}"), windows())


def test_a_merged_blob_does_not_outvote_windows():
    mask = windows()
    mask[24:48, 5:35] = WINDOW
    [violation] = check(mask, knowledge("window is equal in height")).violations
    assert violation.detail.startswith("an object of 720 px")


def test_instances_that_touch_are_compared_one_by_one():
    ids = np.zeros((30, 60), int)
    ids[5:15, 5:15], ids[5:15, 15:25], ids[5:15, 40:50], ids[20:22, 5:30] = 1, 2, 3, 4
    labels = {"background": 0, "cell": {"instances": True}}
    result = repair(ids, {"labels": labels, "rules": ["cell is equal in area"]}, time_limit=None)
    assert np.array_equal(result.label_map, np.where(ids == 4, 0, ids))


@pytest.mark.parametrize("measure", ["holes == 0", "rectangularity >= 1", "solidity >= 1"])
def test_unlabelled_pixels_are_no_holes_or_dents(measure):
    clean, rule = windows(), f"every window has {measure}"
    clean[10, 8] = clean[5:8, 25:28] = clean[33, 40:60] = clean[12, 50] = VOID
    assert check(clean, knowledge(rule)).passed
    mask = clean.copy()
    mask[10:12, 9:11] = BALCONY
    assert len(check(mask, knowledge(rule)).violations) == 1
    assert np.array_equal(repaired(mask, rule), clean)


def fat_shapes():
    y, x = np.indices((60, 110))
    disc, diamond = (x - 28) ** 2 + (y - 30) ** 2 <= 25**2, abs(x - 82) + abs(y - 30) <= 22
    return (disc | diamond).astype(np.uint8)


@pytest.mark.parametrize("side", [2, 5, 12])
def test_corners_and_stair_steps_are_not_thin(side):
    assert check(fat_shapes(), knowledge(f"window is nowhere thinner than {side} px")).passed


@pytest.mark.parametrize(
    "added",
    [np.s_[19:22, 8], np.s_[19:30, 8:12], np.s_[8:12, 15:17], np.s_[40:44, 5:30]],
    ids=["whisker", "spur", "short neck", "strip"],
)
def test_spurs_necks_and_strips_are_thin(added):
    mask, kb = np.zeros((50, 40), np.uint8), knowledge("window is nowhere thinner than 8 px")
    mask[5:19, 5:15] = mask[5:19, 17:30] = WINDOW
    assert check(mask, kb).passed
    mask[added] = WINDOW
    assert not check(mask, kb).passed


@pytest.mark.parametrize("seed", range(4))
def test_cuts_on_necks_and_tips_lose_no_labelling(seed):
    """Columns of unequal width, so that squares fit and necks are common."""
    widths = np.random.default_rng(seed).integers(1, 3, 3)
    regions, side = np.arange(9).reshape(3, 3).repeat(widths, axis=1), 2 + seed % 2
    regions = regions.repeat([side - 1, 1, side - 1], axis=0)
    every = product((WALL, WINDOW), repeat=9)
    lawful = {each for each in every if not thin_count(np.array(each)[regions], WINDOW, side)}
    kb = {"labels": ["wall", "window"], "rules": [f"window is nowhere thinner than {side} px"]}
    assert set(map(tuple, labelings(Scene.from_image(None, regions), kb))) == lawful


def test_a_lawful_object_keeps_its_corners_while_another_is_mended():
    mask = fat_shapes()
    mask[58, 50:100] = WINDOW
    assert np.array_equal(repaired(mask, "window is nowhere thinner than 5 px"), fat_shapes())


def test_a_soft_rule_redraws_only_where_that_pays():
    mask = windows()
    mask[3:21, 25:35] = WINDOW
    for weight, expected in ((0.01, mask), (3, windows())):
        rule = {"rule": "window lines up in rows to within 0 px", "weight": weight}
        assert np.array_equal(repaired(mask, rule), expected)


def test_figures_that_touch_do_not_spoil_each_other():
    clean = windows()
    clean[19:24, 3:17] = clean[19:24, 23:37] = BALCONY
    mask = clean.copy()
    mask[17:19, 5:8], mask[19:21, 30:33] = BALCONY, WINDOW
    rules = [f"every {label} has rectangularity >= 1" for label in ("balcony", "window")]
    assert np.array_equal(repaired(mask, *rules, "window lines up in rows"), clean)


@pytest.mark.parametrize(("width", "expected"), [(2, 0), (5, 6)])
def test_a_strip_is_widened_if_nearly_wide_enough(width, expected):
    mask = np.zeros((40, 60), np.uint8)
    mask[15 : 15 + width] = WINDOW
    after = repaired(mask, "window is nowhere thinner than 6 px")
    assert (after == WINDOW).sum(axis=0).tolist() == [expected] * 60


def test_a_sliver_in_nodata_does_not_cost_its_object():
    mask = np.full((40, 60), VOID, np.uint8)
    mask[:, :15], mask[:, 15:40], mask[20, 40:55] = WALL, WINDOW, WINDOW
    after = repaired(mask, "window is nowhere thinner than 4 px")
    mask[20, 40:55] = VOID
    assert np.array_equal(after, mask)


@pytest.mark.parametrize("shape", [(40, 50), (14, 15, 16)])
def test_widening_leaves_nothing_thin_in_noise(shape):
    for seed in range(4):
        noise = np.random.default_rng(seed).random((4, *shape))
        mask = ndimage.uniform_filter(noise, (0, *[3] * len(shape))).argmax(axis=0)
        subject_of, prices = np.array([0, 1, 2, -1]), np.ones((4, 4))
        after = widened(mask, mask < 0, (3,) * len(shape), subject_of, prices, Budget(None))
        assert [thin_count(after, label, 3) for label in range(3)] == [0, 0, 0]


def test_a_noisy_map_meets_an_area_and_a_width_and_keeps_its_frozen_label():
    noise = np.random.default_rng(1).random((2, 60, 60))
    mask = ndimage.uniform_filter(noise, (0, 5, 5)).argmax(axis=0).astype(np.uint8)
    mask[20:40, 20:40] = BALCONY
    rules = ["every object has area >= 60", "every object is nowhere thinner than 4"]
    after = repaired(mask, *rules, freeze=["balcony"])
    assert [thin_count(after, label, 4) for label in range(3)] == [0, 0, 0]
    assert np.array_equal(after == BALCONY, mask == BALCONY)
    assert (after == mask).mean() > 0.7


def test_what_would_be_a_speck_under_its_new_label_joins_its_neighbours():
    mask = windows()
    mask[22:24, 60:62] = mask[19:21, 6:9] = BALCONY
    after = repaired(mask, "balcony with area < 9 becomes window", "every object has area >= 9")
    assert (after[22:24, 60:62] == WALL).all()
    assert (after[19:21, 6:9] == WINDOW).all()


def test_the_best_interval_is_that_of_brute_force():
    for gains in np.random.default_rng(0).normal(size=(50, 7)):
        best = max(gains[start:stop].sum() for stop in range(8) for start in range(stop))
        assert gains[slice(*best_interval(gains))].sum() == pytest.approx(best)


def ragged_scores():
    noise = np.random.default_rng(0).normal(0, 0.6, windows().shape)
    window = ndimage.gaussian_filter(windows() + noise, 1.2).clip(0.01, 0.98)
    return np.dstack([0.99 - window, window, np.full_like(window, 0.01)])


def test_interpret_cuts_its_regions_to_give_rectangles_and_explain_agrees():
    kb = knowledge("every window has rectangularity >= 1", "window lines up in rows and columns")
    result = interpret(None, kb, ragged_scores())
    assert check(result.label_map, kb).passed
    assert (result.label_map == windows()).mean() > 0.98
    assert result.is_final
    explained = explain(None, kb, scores=ragged_scores(), at=(10, 10), time_limit=2).result
    assert np.array_equal(explained.problem.graph.region_map, result.problem.graph.region_map)


def test_given_segments_are_never_cut():
    segments = np.arange(35).reshape(5, 7).repeat(10, axis=0).repeat(10, axis=1)
    kb = knowledge("every window has rectangularity >= 1")
    result = interpret(Scene.from_image(None, segments), kb, ragged_scores())
    assert len(result.labels) == 35
