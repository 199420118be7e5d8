"""A measure that is only declared and registered works in every task, through the general cut."""

import math

import numpy as np
import pytest

from csp_iu import Scene, check, explain, labelings, parse_knowledge, verify
from csp_iu.errors import InputError
from csp_iu.judge.object_measures import FUNCTIONS
from csp_iu.language import MEASURES, Measure
from tests import naive_judge as naive
from tests import random_rules
from tests.grounding import test_sentences as brute_force
from tests.random_rules import SETS, Sentence
from tests.repairing.test_against_brute_force import JudgedMask, agrees_with_brute_force


def perimeter(objects):
    everywhere = np.ones(len(objects.labels), bool)
    return objects.border_with(everywhere) + objects.total(objects.context.graph.edge_length())


def naive_perimeter(picture, objects, labels):
    lengths = objects.members @ picture.border.astype(float) * objects.neighbours
    return lengths.sum(axis=2) + objects.members @ picture.edge_length("edge")


def variety(objects):
    """How many labels an object touches."""
    return sum(objects.touch(objects.labels == label).astype(int) for label in range(3))


def naive_variety(picture, objects, labels):
    beside = (objects.neighbours & (labels == label)[:, None, :] for label in range(3))
    return sum(each.any(axis=2).astype(int) for each in beside)


def dominance(objects):
    """An object's share of all the pixels that are not of the last label."""
    others = objects.context.graph.area[objects.labels != 2].sum()
    return np.minimum(objects.area / max(others, 1), 1)


def naive_dominance(picture, objects, labels):
    others = (labels != 2) @ picture.area
    return 100 * np.minimum(objects.area / np.maximum(others, 1)[:, None], 1)


def purity(objects):
    """The share of an object, perhaps of a group, that has the middle label."""
    return objects.total(objects.context.graph.area * (objects.labels == 1)) / objects.area


def naive_purity(picture, objects, labels):
    own = (objects.members & (labels == 1)[:, None, :]) @ picture.area
    return 100 * own / np.maximum(objects.area, 1)


# Each trial measure, its function, its naive twin, and some limits that bind.
TRIALS = {
    "perimeter": (Measure("perimeter", "number"), perimeter, naive_perimeter, ["4", "6", "10"]),
    "variety": (Measure("variety", "number", "neighbours"), variety, naive_variety, ["1"]),
    "purity": (Measure("purity", "share"), purity, naive_purity, ["40%", "75%"]),
    "dominance": (Measure("dominance", "share", "scene"), dominance, naive_dominance, ["50%"]),
}


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    for name, (measure, function, _, _) in TRIALS.items():
        monkeypatch.setitem(MEASURES, name, measure)
        monkeypatch.setitem(FUNCTIONS, name, function)
    monkeypatch.setattr(random_rules, "random_sentence", random_sentence)


def random_sentence(rng, name, wording):
    _, _, twin, limits = TRIALS[name]
    subject, sign, limit = (str(rng.choice(each)) for each in (list(SETS), [">=", "<="], limits))
    bound, inner = naive.Bound(sign, float(limit.rstrip("%")), ""), rng.random() < 0.2

    def offences(picture, labels):
        objects = naive.Objects(picture, labels, SETS[subject])
        missed = bound.missed_by(twin(picture, objects, labels), bound.value) > 0
        return objects.offences((objects.inner if inner else objects.exists) & missed)

    return Sentence(
        f"every {'inner ' * inner}{subject} has {name} {sign} {limit}", offences, is_slow=True
    )


@pytest.mark.parametrize("soft_share", [0, 1], ids=["hard", "soft"])
@pytest.mark.parametrize("name", TRIALS)
def test_check_count_and_the_optimum_agree_with_brute_force(name, soft_share, tmp_path):
    for seed in brute_force.seeds(name, soft_share):
        brute_force.random_case(seed, [name], soft_share, brute_force.PHOTO).agrees(tmp_path)


@pytest.mark.parametrize("name", TRIALS)
def test_the_general_cut_rules_out_no_consistent_labelling(name, tmp_path):
    brute_force.test_no_cut_rules_out_a_consistent_labelling(name, "usual limits", tmp_path)


@pytest.mark.parametrize("name", TRIALS)
def test_a_repair_is_the_least_that_brute_force_finds(name):
    for seed in brute_force.seeds(name):
        rng = np.random.default_rng(seed)
        while True:
            knowledge, mask = (
                random_rules.random_knowledge(rng, [name], 0, 4),
                rng.integers(0, 3, (2, 3)),
            )
            if JudgedMask(mask, 4).breaks_first(knowledge):
                break
        agrees_with_brute_force(knowledge, mask, 4, border=1)


def knowledge(*rules):
    return parse_knowledge(f"labels: [a, b]\nrules: {list(rules)}")


def test_a_violation_gives_the_value():
    [violation] = check(np.array([[0, 1, 1]]), knowledge("every b has perimeter <= 4")).violations
    assert (violation.measured, violation.cost) == (6, math.inf)
    assert violation.detail == "an object of 2 px has perimeter 6"


def test_a_conflict_names_the_rule():
    rules = ["b never touches top edge", "every a has perimeter <= 4"]
    conflict = explain(Scene.grid(2, 2), knowledge(*rules, "at most 3 b")).conflict
    assert [member.origin.source.text for member in conflict.members] == rules


def test_labellings_are_listed():
    listed = labelings(Scene.grid(3, 1), knowledge("every b has perimeter >= 6"))
    assert sorted(map(tuple, listed)) == [(0, 0, 0), (0, 1, 1), (1, 1, 0), (1, 1, 1)]


def test_verify_finds_witnesses_and_implications_but_claims_no_proof():
    result = verify(knowledge("every a has perimeter >= 8", "every a has perimeter >= 6"))
    assert result.status == "consistent"
    assert [each.kind for each in result.findings] == ["implied"]
    impossible = knowledge("at least 1 a", "every a has perimeter <= 3")
    assert verify(impossible, time_limit=0.5).status == "undecided"


def test_a_measure_is_refused_in_other_dimensions(monkeypatch):
    monkeypatch.setitem(MEASURES, "perimeter", Measure("perimeter", "number", dimensions=(2,)))
    kb = knowledge("every a has perimeter >= 4")
    assert check(np.zeros((2, 2), np.uint8), kb).passed
    with pytest.raises(InputError, match=r"perimeter >= 4' uses perimeter.* in 3 dimensions"):
        check(np.zeros((2, 2, 2, 1), np.uint8), kb)


def test_a_measure_that_needs_pixels_is_refused_on_tables(monkeypatch, tmp_path):
    def from_the_top(objects):
        return objects.total(objects.context.graph.extent("top")[0])

    monkeypatch.setitem(FUNCTIONS, "perimeter", from_the_top)
    (path := tmp_path / "scene.yaml").write_text("regions: {one: {touches: two}, two: {}}")
    with pytest.raises(InputError, match="'every a has perimeter >= 4' needs pixels"):
        explain(Scene.from_file(path), knowledge("every a has perimeter >= 4", "at most 0 b"))


def test_names_that_a_measure_shares_keep_their_meaning():
    kb = parse_knowledge("""
    labels: [perimeter, area]
    groups: {variety: [perimeter, area]}
    relations: {dominance: touches and a.y < b.y}
    rules:
      - perimeter never dominance area
      - every variety has perimeter >= 4
      - every perimeter has border with area >= 5%
    """)
    ban, on_group, on_label = (rule.shape for rule in kb.rules)
    assert ban.relation == kb.relations["dominance"]
    assert (on_group.subjects[0].indices, on_group.measure.name) == ((0, 1), "perimeter")
    assert (on_label.subjects[0].indices, on_label.measure.target.indices) == ((0,), (1,))


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("every a has perimetre >= 4", "did you mean 'perimeter'"),
        ("every a has perimeter >= 4 m", "perimeter is a plain number"),
        ("every a has dominance >= 0.4", "dominance is written with %"),
    ],
)
def test_mistakes(sentence, message):
    with pytest.raises(InputError, match=message):
        knowledge(sentence)


def test_each_measure_that_sentences_can_name_has_a_function():
    assert set(MEASURES) <= set(FUNCTIONS)
