"""The wording of rules about time, what `verify` says of them, and repairs that look right."""

import numpy as np
import pytest
from scipy import ndimage

from csp_iu import InputError, check, load_knowledge, verify
from csp_iu.budget import Budget
from csp_iu.geometry import Grid
from csp_iu.series import JudgedSeries, mend_series

LABELS = ["forest", "pasture", "urban"]


def knowledge(*rules, **more):
    return load_knowledge({"labels": LABELS, "rules": list(rules), **more})


def repaired(histories, *rules, fill=False, **more):
    """Each history is a column of the map, in the labels' first letters."""
    rows = [["fpu".find(letter) for letter in each] for each in histories.split()]
    series = np.array(rows, np.int8).T[:, None]
    given = JudgedSeries(series, knowledge(*rules, **more), Grid.of(series.shape[1:]))
    result = mend_series(given, Budget(None), fill=fill).result
    return " ".join("".join("fpu-"[label] for label in each) for each in result.labels[:, 0].T)


@pytest.mark.parametrize(
    ("plain", "canonical"),
    [
        ("urban must not turn into forest", "urban never turns into forest"),
        ("Urban never becomes forest.", "urban never turns into forest"),
        ("urban cannot change back to forest", "urban never turns into forest"),
        ("no urban turns into forest", "urban never turns into forest"),
        ("urban can only turn into pasture", "urban only turns into pasture"),
        ("urban must never change", "urban only turns into urban"),
        ("forest must last at least three dates", "every forest lasts >= 3 dates"),
        ("every forest lasts >= 3 frames", "every forest lasts >= 3 dates"),
        ("every change has an area of at least 1 ha", "every change has area >= 1 ha"),
        ("every change must be at least 1 ha", "every change has area >= 1 ha"),
    ],
)
def test_plain_wordings(plain, canonical):
    assert knowledge(plain).rules[0].shape == knowledge(canonical).rules[0].shape


@pytest.mark.parametrize(
    ("sentence", "advice"),
    [
        ("every forest lasts >= 3 years", "counted in dates"),
        ("every forest lasts 3 dates", "every forest lasts >= 3 dates"),
        ("forest always turns into urban", "never turns into"),
        ("forest with area > 9 never turns into urban", "no filter"),
        ("every forest with area > 9 lasts >= 3 dates", "no filter"),
        ("every change has area <= 9", "least area"),
    ],
)
def test_what_cannot_be_said(sentence, advice):
    with pytest.raises(InputError, match=advice):
        knowledge(sentence)


def test_a_label_called_change_keeps_its_meaning():
    kb = load_knowledge({"labels": ["same", "change"], "rules": ["every change has area >= 2"]})
    assert not check(np.array([[0, 1, 0]]), kb).passed


def test_one_mask_cannot_be_judged_in_time():
    with pytest.raises(InputError, match="--series"):
        check(np.zeros((2, 2), int), knowledge("urban never changes"))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("fffppfff", "ffffffff"),
        ("fppfff", "ffffff"),
        ("pfffffp", "pfffffp"),
        ("ffp-pff", "fff-fff"),
    ],
)
def test_flicker_goes(given, expected):
    assert repaired(given, "every object lasts >= 3 dates") == expected


def test_a_tie_keeps_the_first_and_last_labels():
    assert repaired("fpu", "every object lasts >= 2 dates") == "ffu"
    assert repaired("ffffpu", "every object lasts >= 3 dates") == "fffffu"
    assert repaired("ffffppf", "every object lasts >= 3 dates") == "fffffff"


@pytest.mark.parametrize("seed", range(4))
def test_only_pixels_beside_a_cloud_go_missing(seed):
    rng = np.random.default_rng(seed)
    series = (ndimage.gaussian_filter(rng.normal(size=(12, 20, 20)), 1.3) > 0.05).astype(np.int8)
    series[::3][ndimage.gaussian_filter(rng.normal(size=(4, 20, 20)), (0, 2, 2)) > 0.05] = -1
    kb = knowledge("every object lasts >= 3 dates", "every inner object has area >= 6")
    result = mend_series(JudgedSeries(series, kb, Grid.of((20, 20))), Budget(None)).result
    assert result.is_valid
    assert (result.labels[(series >= 0).all(axis=(1, 2))] >= 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_patch_that_must_last_does_not_wander(seed):
    rng = np.random.default_rng(seed)
    series = np.zeros((16, 24, 24), np.int8)
    series[:6] = ndimage.gaussian_filter(rng.normal(size=(6, 24, 24)), 1.2) > 0.05
    kb = knowledge("every object lasts >= 3 dates", "every object has area >= 6")
    result = mend_series(JudgedSeries(series, kb, Grid.of((24, 24))), Budget(None)).result
    assert not result.labels[8:].any()


def test_a_soft_rule_on_changes_costs_no_more_than_the_hard_one():
    series = np.zeros((8, 12, 12), np.int8)
    for date in range(1, 8):
        series[date, 4:7, 1 : 1 + date] = 1
    rule = "every change has area >= 5"
    hard, soft = (
        mend_series(JudgedSeries(series, knowledge(each), Grid.of((12, 12))), Budget(None)).cost
        for each in (rule, {"rule": rule, "weight": 3})
    )
    assert soft <= hard


def test_a_nearly_lawful_stay_gains_a_date():
    assert repaired("fffppppfff", "every pasture lasts >= 5 dates").count("p") == 5


def test_no_label_is_planted_between_two_that_must_not_follow():
    assert repaired("uuuuffffff", "urban never turns into forest") == "ffffffffff"


def test_a_matrix_bans_changes_and_never_staying():
    matrix = {"relation": "turns into", "matrix": [[-1, 1, 1], [-1, 1, 1], [1, 1, 1]]}
    assert repaired("fffp pppf", compatibility=matrix) == "fffp pppp"


def test_gaps_take_the_nearest_date_but_make_no_flicker_last():
    stay = "every object lasts >= 3 dates"
    assert repaired("-f----p- fp---fff --------", stay, fill=True) == "ffffpppp ffffffff --------"


def test_a_small_change_waits_for_its_neighbour():
    assert repaired("fppp ffpp ffff", "every change has area >= 2") == "ffpp ffpp ffff"


def test_a_change_under_a_cloud_joins_those_around_it():
    assert repaired("fpp f-p fpp", "every change has area >= 3") == "fpp f-p fpp"


@pytest.mark.parametrize(
    ("rules", "status", "kinds"),
    [
        (["urban never changes", "every object has area >= 4"], "consistent", []),
        (["every history matches forest* urban*"], "inconsistent", ["absent label"]),
        (["every history matches forest+ . urban+"], "consistent", []),
        (["every history matches forest+ . urban+", "at most 1 urban"], "undecided", ["undecided"]),
        (
            ["every history matches forest+ urban+", "forest never changes", "urban never changes"],
            "inconsistent",
            ["contradiction"],
        ),
    ],
)
def test_verify(rules, status, kinds):
    result = verify(knowledge(*rules))
    assert (result.status, [each.kind for each in result.findings]) == (status, kinds)
    assert all(len(each.rules) <= 2 for each in result.findings)
