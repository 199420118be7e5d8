import math
import time
import tracemalloc
from itertools import count

import numpy as np
import pytest

from csp_iu import check, parse_knowledge, repair
from csp_iu.budget import Budget


def knowledge(*rules, extra=""):
    listed = "".join(f"  - {rule}\n" for rule in rules)
    return parse_knowledge(f"labels: [a, b, c]\nignore: [9]\n{extra}\nrules:\n{listed}")


def drawn(text):
    return np.array([["abc......-".index(cell) for cell in row] for row in text.split()])


def test_no_bridge_is_built_to_save_a_speck():
    mask = drawn("aaaaaaaa bbbabbaa bbbabbaa aaaaaaaa")
    result = repair(mask, knowledge("every b has area >= 5"))
    assert np.array_equal(result.label_map, drawn("aaaaaaaa bbbaaaaa bbbaaaaa aaaaaaaa"))
    [change] = result.changes
    assert (change.pixels, change.before, change.after) == (4, "b", "a")
    assert change.rules[0].source.text == "every b has area >= 5"


def test_no_ring_is_cut_to_free_an_enclave():
    mask = drawn("cccccc cbbbbc cbaabc cbaabc cbbbbc cccccc")
    result = repair(mask, knowledge("a never inside b"))
    assert np.array_equal(result.label_map[mask != 0], mask[mask != 0])
    assert check(result.label_map, knowledge("a never inside b")).passed


def test_a_large_object_gives_way_only_where_it_must():
    mask = np.zeros((200, 300), int)
    mask[:, 150:] = 2
    mask[50:90, 150:] = 1
    result = repair(mask, knowledge("a never touches b"))
    assert [(each.pixels, each.before, each.after) for each in result.changes] == [(40, "b", "c")]


def test_a_cover_rule_is_met_to_the_pixel():
    mask = np.zeros((12, 12), int)
    mask[:, 8:] = 1
    assert repair(mask, knowledge("a covers <= 81")).changed_pixels == 15


def test_the_innocent_give_way_when_nothing_else_can():
    mask = drawn("aaaaa aabaa aaaaa")
    result = repair(mask, knowledge("every b has area >= 3", extra="keep: [b]"))
    assert (result.status, (result.label_map == 1).sum()) == ("optimal", 3)
    assert result.cost == 2 * 5 + 6  # Two innocent pixels, and the outline of a column.


def test_a_frozen_label_can_make_repair_impossible_and_best_effort_mends_the_rest():
    mask, kb = (
        drawn("aaaaa abaca aaaaa"),
        knowledge("every object has area >= 3", extra="freeze: [b]"),
    )
    assert (repair(mask, kb).status, repair(mask, kb).label_map) == ("infeasible", None)
    closest = repair(mask, kb, best_effort=True)
    assert closest.status == "approximate"
    assert np.array_equal(closest.label_map, drawn("aaaaa abaaa aaaaa"))
    assert [violation.at for violation in closest.violations] == [(1, 1)]


def test_becomes_names_the_new_label():
    result = repair(drawn("bbbb baab bbbb"), knowledge("a inside b becomes c"))
    assert np.array_equal(result.label_map, drawn("bbbb bccb bbbb"))


def test_scores_choose_the_heir():
    mask, scores = drawn("aaaa abbc aaac"), np.tile([0.01, 0.59, 0.4], (3, 4, 1))
    kb = knowledge("every b has area >= 4")
    assert np.array_equal(repair(mask, kb).label_map, drawn("aaaa aaac aaac"))
    result = repair(mask, kb, scores)
    assert np.array_equal(result.label_map, drawn("aaaa accc aaac"))
    assert result.cost == pytest.approx(2 * math.log(0.59 / 0.4) + 5)


@pytest.mark.parametrize(("weight", "changed"), [(0.5, 0), (1, 0), (1.5, 2)])
def test_a_soft_rule_is_worth_its_weight_in_pixels(weight, changed):
    kb = knowledge(f"{{rule: every b has area >= 4, weight: {weight}}}")
    assert repair(drawn("aaaa abba aaaa"), kb).changed_pixels == changed


def test_pins_are_obeyed_and_ignored_pixels_are_kept():
    result = repair(drawn("aaaa- aaaa-"), knowledge("every b has area >= 2"), pins={(0, 0): "b"})
    assert result.label_map[0, 0] == 1
    assert (result.changed_pixels, result.label_map[:, 4].tolist()) == (2, [9, 9])


def test_a_rule_on_whole_regions_is_met_but_not_called_optimal():
    kb = knowledge("a never mostly above b")
    result = repair(drawn("aaaa aaaa bbbb bbbb"), kb)
    assert result.status == "feasible"
    assert check(result.label_map, kb).passed


@pytest.mark.parametrize(
    ("rule", "extra", "status"),
    [
        ("b never touches c", "keep: [b, c]", "infeasible"),
        ("b never touches c", "keep: [b]", "optimal"),
        ("b never touches edge", "keep: [b]", "infeasible"),
        ("every object has area >= 5", "freeze: [b]", "infeasible"),
        ("every b or c has area >= 9", "freeze: [b]", "feasible"),
        ("at least 2 b", "freeze: [b]", "infeasible"),
    ],
)
def test_a_deadlock_is_proved_on_a_mask_too_large_to_free_every_pixel(rule, extra, status):
    mask = np.zeros((600, 600), int)
    mask[:2, :4] = drawn("bbcc bbcc")
    assert repair(mask, knowledge(rule, extra=extra)).status == status


def test_a_best_effort_mends_the_rest_when_a_pin_defies_keep():
    mask, kb = drawn("aaaa aaba aaaa"), knowledge("every b has area >= 3", extra="keep: [a]")
    assert repair(mask, kb, pins={(0, 0): "c"}).status == "infeasible"
    closest = repair(mask, kb, pins={(0, 0): "c"}, best_effort=True)
    assert (closest.status, closest.label_map.any()) == ("approximate", False)


def test_a_notebook_shows_the_rules_broken_and_the_pixels_changed():
    mask, kb = drawn("aaaa abac"), knowledge("every object has area >= 2")
    checked, repaired = check(mask, kb)._repr_html_(), repair(mask, kb)._repr_html_()
    assert "<b>invalid</b>, 2 violations" in checked
    assert "every object has area &gt;= 2" in checked
    assert "<b>optimal</b>, 2 pixels changed, 0 violations" in repaired
    assert "data:image/png" in checked
    assert "data:image/png" in repaired


def test_a_best_effort_leaves_borders_that_a_hard_matrix_allows():
    kb = parse_knowledge("""
    labels: [a, b, c]
    rules: [at least 1 c]
    freeze: [c]
    compatibility: {relation: touches, matrix: [[1, 0, 1], [0, 1, 1], [1, 1, 1]]}
    """)
    result = repair(np.array([[0, 0, 1, 1]]), kb, best_effort=True, time_limit=None)
    assert (result.status, result.changed_pixels) == ("approximate", 0)


def test_a_search_that_is_not_proved_does_the_same_on_a_slower_machine(monkeypatch):
    monkeypatch.setattr("csp_iu.repairing.relabelling._FIRST_EFFORT", 0.01)
    monkeypatch.setattr("csp_iu.repairing.proof._EFFORT_WHOLE", 0.01)
    monkeypatch.setattr("csp_iu.grounding.anytime._EFFORT_A_TURN", 0.01)
    mask = np.random.default_rng(0).choice(3, (14, 14), p=[0.8, 0.1, 0.1])
    kb = knowledge("every a has area <= 40")
    quick = repair(mask, kb, time_limit=None)
    monkeypatch.setattr(Budget, "_now", staticmethod(lambda: 1000 * time.monotonic()))
    slow = repair(mask, kb, time_limit=None)
    assert (quick.status, quick.timed_out) == ("feasible", False)
    assert np.array_equal(quick.label_map, slow.label_map)
    assert quick.bound == slow.bound


def noisy_map(side):
    rng = np.random.default_rng(0)
    clean = rng.integers(0, 3, (side // 20, side // 20)).repeat(20, 0).repeat(20, 1)
    return clean, np.where(rng.random(clean.shape) < 0.2, rng.integers(0, 3, clean.shape), clean)


def test_a_slow_machine_with_no_time_still_sieves(monkeypatch):
    monkeypatch.setattr(Budget, "_now", staticmethod(count(step=100).__next__))
    clean, mask = noisy_map(200)
    result = repair(mask, knowledge("every object has area >= 30"), time_limit=0)
    assert (result.status, result.timed_out) == ("feasible", True)
    assert (result.label_map == clean).mean() > 0.97


def test_a_short_limit_takes_about_the_memory_of_a_long_one():
    def peak(time_limit):
        tracemalloc.start()
        try:
            repair(mask, kb, time_limit=time_limit)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    (_, mask), kb = noisy_map(200), knowledge("every object has area >= 30")
    repair(mask, kb, time_limit=None)  # Kernels are loaded once.
    # A guide that is cut short leaves a gap, on which an exact search then starts.
    assert max(map(peak, (0, 0.01, 0.03))) <= 1.5 * peak(None)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("every object has area >= 9", "`freeze` holds breaks 'every object has area >= 9'"),
        ("every object except b has area >= 2", "shut in 1 object(s) with no room"),
    ],
)
def test_a_deadlock_names_its_cause(rule, cause, caplog):
    mask = drawn("aaaaa abbba abcba abbba aaaaa")
    assert repair(mask, knowledge(rule, extra="freeze: [b]")).status == "infeasible"
    assert cause in caplog.text


def test_a_kept_label_that_must_grow_much_is_warned_of(caplog):
    mask = np.zeros((80, 80), int)
    mask[10::20, 10::20] = 1
    repair(mask, knowledge("every object has area >= 20", extra="keep: [b]"))
    assert "adds 1900% to b" in caplog.text
