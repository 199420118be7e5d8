"""`verify` on rules about whole objects: clashes, implications, witnesses and degenerate scenes."""

import numpy as np
import pytest

import csp_iu
from csp_iu.budget import Budget
from csp_iu.errors import InputError
from csp_iu.language import load_knowledge
from csp_iu.tasks.verify import verify
from csp_iu.verification.lint import twin_labels
from csp_iu.verification.proofs.implication import implied_rules
from csp_iu.verification.proofs.prover import Prover
from tests.verification.test_rules import BOTH, alike, errors, knowledge

NDVI = "bands: [red, nir]\nfeatures: {ndvi: (nir - red) / (nir + red)}"
CELLS = {"background": 0, "cell": {"instances": True}}

# Each leaves no scene with an a1, and needs all its rules for that.
CLASHES = [
    ["every a1 has thickness >= 10", "every a1 has thickness <= 5"],
    ["every a1 has ndvi >= 0.4", "every a1 has ndvi < 40%"],
    ["every a1 has nir > red", "every a1 has red > 0", "every a1 has ndvi < 0"],
    ["every a1 has area between 1 and 5 ha", "every a1 has area > 0.05 km2"],
    ["every a1 has area > 5", "every a1 has area < 6"],
    ["every a1 has rectangularity > 1"],
    ["every a1 has elongation < 1"],
    ["every a1 has deviation(nir) < 0"],
    ["every a1 has height > width", "every a1 has width > 2 * height"],
    ["every a1 has holes <= 0", "every a1 has holes >= 1"],
    ["a1 is nowhere thinner than 100 m", "every a1 has area < 1 ha"],
    ["a1 is nowhere thinner than 10 px", "every a1 has thickness <= 9"],
    ["a1 is nowhere thinner than 10 px", "a1 covers <= 99"],
    ["every a1 has thickness >= 20", "every ab has area <= 300"],
    ["every a1 has length >= 100", "every a1 has area <= 50"],
    ["every a1 has width <= 5 px and height <= 5 px", "every a1 has area >= 26"],
    ["every a1 has bottom < 0.9", "a1 always touches bottom edge"],
    ["every a1 touches exactly 1 b1", "a1 never touches b1"],
    ["every a1 touches at least 3 b1", "at most 2 b1"],
    ["every a1 touches at least 2 b1", "every a1 within 3 px of at most 1 b1"],
    ["if at least 1 a1 then at least 2 b1", "at most 1 b1"],
    ["if a1 covers > 0% then b1 covers > 50%", "b1 covers <= 50%"],
    ["a1 with area >= 9 always touches b1", "a1 never touches b1", "every a1 has area >= 20"],
    ["a1 always touches b1 with area >= 20", "b1 with area >= 9 never touches a1"],
    ["a1 always touches b1 with area >= 20", "every b1 has area < 20"],
    ["a1 always touches b1 or edge", "a1 never touches edge", "b1 never touches a1"],
    ["at least 3 a1 with area >= 20", "at most 2 a1 with area >= 9"],
    ["at least 3 a1 with area >= 40%"],
    ["at least 1 inner a1", "a1 always touches top edge"],
    ["a1 always centred above b1", "b1 always centred above a1"],
    ["a1 always centred above a1"],
    ["a1 always centred above b1", "b1 never centred below a1"],
    ["a1 always centred left of b1", "a1 never anywhere left of b1"],
    ["ab in order from top to bottom", "ab in order from bottom to top", "at least 1 b1"],
    ["ab in order from top to bottom", "a1 always centred below b1"],
    ["a1 or b1 or c1 in order from left to right", "at least 1 c1", "at most 0 b1"],
    ["a1 with area < 1 ha becomes b1", "at least 1 a1 with area < 5000 m2"],
    ["a1 always within 5 px of b1 towards 90 degrees", "b1 never within 6 px of a1"],
    ["a1 always overlaps b1", "b1 never touches a1"],
]
# Each is just short of a clash.
NEAR_MISSES = [
    ["every a1 has thickness >= 5", "every a1 has thickness <= 5"],
    ["every a1 has y >= 7%", "every a1 has y <= 0.07"],
    ["every a1 has ndvi > 1"],
    ["a1 is nowhere thinner than 100 m", "every a1 has area <= 1 ha"],
    ["every a1 has thickness >= 100 m", "every a1 has thickness <= 5"],
    ["a1 with depth > 5 becomes b1", "a1 with depth <= 5 becomes b1"],  # It may be NaN.
    ["a1 with area >= 9 always touches b1", "a1 never touches b1"],
    ["a1 always touches b1", "a1 never touches b1 with area >= 9"],
    ["a1 always touches b1 or edge", "a1 never touches b1"],
    ["a1 always centred above b1", "a1 always centred below b1"],
    ["a1 always within 5 px of b1", "a1 never within 5 px of b1 towards 90 degrees"],
    ["a1 always overlaps b1", "a1 covers >= 70%", "b1 covers >= 70%"],
    ["a1 always overlaps c1", "a1 always inside b1"],
]


@pytest.mark.parametrize("rules", CLASHES, ids=" & ".join)
def test_clashes_are_proved_from_all_their_rules(rules):
    kb = knowledge(rules, NDVI)
    prover = Prover(kb)
    assert prover.refutes(kb.rules, 0, False, Budget())
    for dropped in kb.rules:
        rest = [rule for rule in kb.rules if rule is not dropped]
        assert prover.refutes(rest, 0, False, Budget()) is False


@pytest.mark.parametrize("rules", NEAR_MISSES, ids=" & ".join)
def test_near_misses_are_not_refuted(rules):
    kb = knowledge(rules, NDVI)
    assert Prover(kb).refutes(kb.rules, 0, False, Budget()) is False


def test_a_clash_of_measures_is_named_with_scenes_for_each_part():
    rules = ["every a1 has ndvi >= 0.4", "every a1 has ndvi < 0.2"]
    [error] = errors(verify(knowledge([*rules, "every a1 has height > width"], NDVI)))
    assert (error.labels, [each.text for each in error.rules]) == (("a1",), rules)
    assert error.message.endswith("without any one, a scene exists")


@pytest.mark.parametrize(
    ("stronger", "weaker", "is_implied"),
    [
        ("every a1 has thickness >= 9", "every a1 has thickness > 5", True),
        ("a1 is nowhere thinner than 100 m", "every a1 has area >= 1 ha", True),
        ("every a1 has area between 5 and 9", "every a1 has area between 4 and 10", True),
        ("a1 always touches b1", "a1 with area >= 9 always touches b1 or edge", True),
        ("a1 never touches b1", "a1 with area >= 9 never touches b1", True),
        ("every a1 touches exactly 1 b1", "a1 always touches b1", True),
        ("at least 2 b1", "if at least 1 a1 then at least 1 b1", True),
        ("at most 2 a1", "at most 2 a1 with area >= 9", True),
        ("ab in order from top to bottom", "at most 1 a1", True),
        ("every a1 has area >= 9", "a1 with area < 5 becomes b1", False),
        ("every a1 has area between 5 and 9", "every a1 has area between 4 and 8", False),
        ("every a1 touches at least 2 b1", "every a1 touches at least 2 b1 or c1", False),
        ("a1 is equal in area", "a1 with area >= 9 is equal in area", False),
        ("a1 with area >= 9 always inside b1", "a1 never touches c1", False),
    ],
)
def test_implied_rules_on_objects(stronger, weaker, is_implied):
    found = implied_rules(knowledge([stronger, weaker]), Budget())
    assert (weaker in [each.rules[0].text for each in found]) == is_implied


@pytest.mark.parametrize(
    ("rules", "twins"),
    [
        (["ab in order from top to bottom"], []),
        (["every a1 has area between 4 and 9"], [("b1", "c1")]),
        (["at most 1 a1 with area >= 4", "at most 1 b1 with area >= 9"], []),
        (["a1 with area < 4 becomes b1"], []),
        (["every a1 touches exactly 1 c1", "every b1 touches exactly 1 c1"], [("a1", "b1")]),
    ],
)
def test_twins_are_alike_in_filters_orders_and_outcomes(rules, twins):
    assert [each.labels for each in twin_labels(alike(rules), Budget())] == twins


def test_labels_are_no_twins_where_none_has_looks():
    assert not list(twin_labels(knowledge([]), Budget()))


def test_a_long_list_of_twins_is_cut_short():
    labels = {"sky": {"looks": {"blue": [200, 255]}}} | {name: {} for name in "abcdefgh"}
    [finding] = twin_labels(load_knowledge({"labels": labels}), Budget())
    assert "tell a from b from c from d from e from 3 more: they have no looks" in finding.message
    assert finding.labels == tuple("abcdefgh")


VERTEBRAE = [f"v{number}" for number in range(24)]
ORDINARY = {
    "land cover": {
        "labels": ["urban", "field", "forest", "river", "pond"],
        "rules": [
            "every object has area >= 25 ha",
            "every object is nowhere thinner than 100 m",
            "every river has elongation >= 4",
            "field with area < 50 ha becomes forest",
            "pond always inside forest",
            "pond never touches edge",
        ],
    },
    "clouds": {
        "labels": ["clear", "cloud", "shadow"],
        "rules": [
            "shadow always within 1500 m of cloud towards 135 degrees",
            "every object has area >= 1 ha",
            "cloud never touches shadow",
        ],
    },
    "facade": {
        "labels": ["wall", "window"],
        "rules": [
            "every window has rectangularity >= 0.9 and height > width and area >= 200",
            "window lines up in rows and columns",
            "window is equal in area",
            "at least 6 window",
            "window never touches edge",
        ],
    },
    "spine": {
        "labels": ["background", *VERTEBRAE],
        "groups": {"vertebrae": VERTEBRAE},
        "rules": [
            "vertebrae in order from top to bottom",
            "at least 1 v0",
            "at least 1 v23",
            "every object except background has area >= 50 and width > height",
        ],
    },
    "touching instances": {
        "labels": CELLS,
        "rules": ["every cell touches at least 2 cell", "every cell has area >= 4"],
    },
    "bands": {
        "labels": ["water", "forest", "grass"],
        "bands": ["red", "nir"],
        "features": {"ndvi": "(nir - red) / (nir + red)"},
        "rules": [
            "every forest has ndvi >= 0.4 and deviation(nir) >= 0.05",
            "grass with ndvi >= 0.6 becomes forest",
            "at least 1 water with nir < 0.02",
        ],
    },
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_knowledge_has_witnesses_that_pass_check(name, tmp_path):
    kb = load_knowledge(ORDINARY[name])
    result = verify(kb)
    assert (result.status, list(result.witnesses)) == ("consistent", kb.label_names)
    assert {each.kind for each in result.findings} <= {"twins"}
    result.save(tmp_path)
    masks = list(tmp_path.glob("*.labels.???"))
    assert len(masks) == len(result.scenes)
    for mask in masks:
        image = mask.with_name(mask.name.split(".labels")[0] + ".image.npy")
        assert csp_iu.check(mask, kb, image=image if image.exists() else None).passed


def test_measures_written_in_python_have_witnesses():
    kb = csp_iu.add_measures(
        knowledge(["every a1 has asymmetry >= 0.1", "every b1 has peak > 200"]),
        asymmetry=lambda mask: np.mean(mask != mask[:, ::-1]),
        peak=lambda mask, image: image[mask].max(),
    )
    result = verify(kb)
    assert (result.status, result.findings) == ("consistent", ())


def test_a_rule_that_suits_no_scene_is_bad_input():
    with pytest.raises(InputError, match="write 20 px or 20%"):
        verify(knowledge(["every a1 has width >= 20"]))


@pytest.mark.parametrize("ban", ["at most 0 a1", "a1 covers <= 0%", "a1 becomes b1"])
def test_a_banned_label_is_no_error(ban):
    result = verify(knowledge([ban]))
    assert (result.status, list(result.witnesses)) == ("consistent", ["b1", "c1"])
    [error] = errors(verify(knowledge([ban, "c1 always touches a1"])))
    assert error.labels == ("c1",)
    [error] = errors(verify(knowledge([ban, "at least 1 a1"])))
    assert error.kind == "contradiction"


def spanning(start, end, way):
    rules = [f"a1 always touches {start} edge", f"b1 always touches {end} edge"]
    return [*rules, f"b1 never anywhere {way} a1"]


@pytest.mark.parametrize(
    ("rules", "start", "ending"),
    [
        ([*spanning("top", "bottom", "below"), *BOTH], "only scenes one pixel high", "together"),
        ([*spanning("left", "right", "right of"), *BOTH], "only scenes one pixel wide", "together"),
        (spanning("top", "bottom", "below"), "only scenes one pixel high", "show a1 and b1"),
        (
            [*(f"a1 always touches {end} edge" for end in ("top", "bottom")), "a1 covers <= 1"],
            "only scenes one pixel high",
            "show a1",
        ),
        (["a1 or b1 or c1 covers <= 1"], "only scenes of one pixel", "this rule"),
        (["ab covers <= 50", "c1 covers <= 50"], "only scenes of fewer than 784", "together"),
        (["a1 never touches b1 or c1", "b1 never touches c1"], "only scenes of one label", "ther"),
        (["a1 never touches b1 or c1"], "only scenes of one label", "show a1"),
        (
            ["ab in order from top to bottom", "ab in order from bottom to top"],
            "no scenes obey",
            "show a1 and b1",
        ),
    ],
)
def test_degenerate_scenes_are_a_warning(rules, start, ending):
    result = verify(knowledge(rules))
    [warning] = (each for each in result.findings if each.kind == "degenerate")
    assert (result.status, [each.text for each in warning.rules]) == ("consistent", rules)
    assert warning.message.startswith(start)
    assert warning.message.endswith(ending)


@pytest.mark.parametrize(
    "rules",
    [
        ["a1 never touches b1"],
        ["at most 0 ab"],
        ["a1 never touches b1", "if at least 1 a1 then at most 0 b1"],
        ["a1 covers >= 37%", "a1 covers <= 37%"],
    ],
)
def test_what_was_meant_is_not_degenerate(rules):
    assert "degenerate" not in [each.kind for each in verify(knowledge(rules)).findings]


def test_what_needs_shapes_that_overlap_is_undecided():
    [finding] = verify(
        {"labels": ["price", "logo"], "rules": ["logo always overlaps price"]}
    ).findings
    assert (finding.kind, finding.labels) == ("undecided", ("logo",))
    assert finding.message.startswith("no plain mask obeys this rule")


def test_a_group_does_not_join_instances():
    rules = ["every background or cell has area >= 2", "every cell has area <= 1"]
    result = verify({"labels": CELLS, "rules": rules}, time_limit=1)
    assert "cell" not in result.witnesses


def test_instances_may_be_held_against_themselves():
    kb = {"labels": CELLS, "rules": ["cell never touches cell"]}
    assert verify(kb).findings == ()


@pytest.mark.parametrize(
    ("rules", "status"),
    [
        (["every a1 has volume >= 5 ml", "every a1 has volume < 3000 mm3"], "inconsistent"),
        (["a1 is nowhere thinner than 3 mm", "every a1 has volume < 27 mm3"], "inconsistent"),
        (["a1 is nowhere thinner than 3 mm", "every a1 has volume <= 27 mm3"], "consistent"),
        (["a1 always centred behind b1", "b1 always centred behind a1"], "inconsistent"),
        (["a1 always touches front edge", "a1 never touches edge"], "inconsistent"),
        (["a1 always touches front edge", "a1 never touches top edge"], "consistent"),
        (["at most 2 a1 with volume >= 5 ml", "a1 covers >= 1 um3"], "consistent"),
    ],
)
def test_rules_that_need_a_volume_are_proved_there(rules, status):
    assert verify(knowledge(rules)).status == status
