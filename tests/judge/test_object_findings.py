"""Rules on whole objects as a user meets them: their words, their points and their refusals."""

import numpy as np
import pytest

from csp_iu import Scene, check, count, explain, labelings, parse_knowledge
from csp_iu.errors import InputError

PICTURE = """
.........
aaa..b..c
a.a..b..c
aaabbb...
......aa.
"""
MASK = np.array([[".abc".index(each) for each in row] for row in PICTURE.split()])
TABLES = "regions: {one: {touches: two, area: 3}, two: {touches: three, area: 1}, three: {area: 1}}"


def knowledge(*rules, labels="[ground, a, b, c]"):
    return parse_knowledge(f"labels: {labels}\nrules: {list(rules)}")


@pytest.mark.parametrize(
    ("rule", "words", "point"),
    [
        ("every a has perimeter <= 6", "8 px has perimeter 16 px", None),
        ("every a has height >= width", "2 px has height 1 px, width 2 px", None),
        ("every a has holes == 0", "8 px has a hole", (1, 2)),
        ("c is nowhere thinner than 2 px", "2 px is too thin throughout", (8, 1)),
        ("a with area > 2 never touches b", "8 px touches b (one of 5 px)", (2, 3)),
        ("c never touches a or right edge", "2 px touches the right edge", None),
        ("b always touches c or edge", "5 px touches no c, nor the edge", None),
        ("every b touches at least 2 a", "5 px touches only 1 a", None),
        ("every b within 2 px of at most 1 a", "5 px is within 2 px of more than 1 a", None),
        ("c never centred above b", "2 px is centred above b (one of 5 px, at 4,3)", None),
        ("a is equal in area", "2 px is 75% below the median of 8 px", None),
        ("a is equal in width", "2 px has width 2 px, which is 33% below the median of 3 px", None),
        ("a with area < 3 becomes b", "2 px, which should become b", None),
        ("every object except ground or c has area >= 3", "2 px (a)", None),
        ("every object except ground has holes == 0", "8 px (a) has a hole", None),
        ("every a or b has area <= 8", "13 px (a, b)", None),
    ],
)
def test_words_and_points(rule, words, point):
    [violation] = check(MASK, knowledge(rule)).violations
    assert violation.detail == f"an object of {words}"
    assert point in (None, violation.at)


def test_an_object_out_of_line_points_to_another():
    tall, _ = check(np.array([[1, 0, 1], [1, 0, 0]]), knowledge("a lines up in rows")).violations
    assert tall.detail == "an object of 2 px is out of line with another in its row (at 2,0)"


def test_an_implication_gives_both_sides():
    [violation] = check(MASK, knowledge("if a covers >= 10% then at least 2 b")).violations
    assert violation.detail == "a covers 22.2%, but 1 object of b"


def test_a_sector_may_cross_a_side_far_beyond_the_corner():
    rule = "a always within {} px of b or right edge towards 180 degrees"
    verdicts = [check(np.array([[1]]), knowledge(rule.format(reach))).passed for reach in (4, 5)]
    assert verdicts == [False, True]


def test_a_conflict_names_the_rule():
    rules = ["b never touches top edge", "every a has perimeter <= 4"]
    kb = knowledge(*rules, "at most 3 b", labels="[a, b]")
    conflict = explain(Scene.grid(2, 2), kb).conflict
    assert [member.origin.source.text for member in conflict.members] == rules


def test_labellings_are_listed():
    listed = labelings(Scene.grid(3, 1), knowledge("every b has perimeter >= 6", labels="[a, b]"))
    assert sorted(map(tuple, listed)) == [(0, 0, 0), (0, 1, 1), (1, 1, 0), (1, 1, 1)]


def test_an_outline_is_refused_in_a_volume():
    with pytest.raises(InputError, match="'linearity' needs an image of two dimensions"):
        check(np.zeros((2, 2, 2, 1), np.uint8), knowledge("every a has linearity >= 0.5"))


def test_a_band_s_deviation_needs_the_image():
    with pytest.raises(InputError, match="give the image too"):
        check(MASK, knowledge("every a has deviation(red) < 30"))


@pytest.fixture
def tables(tmp_path):
    (path := tmp_path / "scene.yaml").write_text(TABLES)
    return Scene.from_file(path)


@pytest.mark.parametrize(
    ("rule", "number"),
    [
        ("every a touches exactly 2 b", 2),
        ("a with area >= 3 never touches b", 5),
        ("if at least 2 a then at most 0 b", 7),
    ],
)
def test_tables_are_enough_for_some_rules(rule, number, tables):
    assert count(tables, knowledge(rule, labels="[a, b]")) == number


@pytest.mark.parametrize(
    "rule",
    [
        "a is nowhere thinner than 2 px",
        "a always centred above b",
        "a never within 2 px of b or edge",
        "a lines up in rows",
        "every a has holes == 0",
        "a is equal in width",
        "a or b in order from top to bottom",
    ],
)
def test_a_rule_that_needs_pixels_is_refused_on_tables(rule, tables):
    with pytest.raises(InputError, match=f"'{rule}' needs pixels"):
        count(tables, knowledge(rule))
