import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import csp_iu
from csp_iu.errors import InputError
from csp_iu.learning.census import Census
from csp_iu.learning.rule_choice import FOR_CHECKING, Chooser
from csp_iu.learning.rule_mining import Proposal
from csp_iu.problem.examples import true_masks
from csp_iu.tasks.vetting import without_clashes, without_implied

SKY, HOUSE, ROAD, CAR = range(4)
SEED = {"labels": ["sky", "house", "road", "car"], "ignore": [255]}


def street(seed, specks=0):
    """Sky over houses over a road, and a car that stands across the kerb."""
    random = np.random.default_rng(seed)
    mask, roofs, left = (
        np.zeros((60, 80), np.uint8),
        random.integers(12, 20),
        random.integers(3, 55),
    )
    mask[roofs:], mask[40:] = HOUSE, ROAD
    mask[32:45, left : left + 20] = CAR
    mask[2, 3 : 3 + 2 * specks : 2] = CAR
    return mask


def flying(seed):
    mask = street(seed)
    mask[1:10, 30:50] = CAR
    return mask


@pytest.fixture
def learn(tmp_path):
    return lambda masks, seed=SEED: csp_iu.learn_rules(masks, seed, tmp_path / "new.yaml")


def sentences(learned):
    return {each.rule.source.text: each for each in learned.rules}


def test_true_masks_pass_and_wrong_ones_do_not(learn):
    learned = learn([street(seed) for seed in range(40)])
    assert "- car always touches road # learned: 40 of 40 masks" in learned.text
    assert [csp_iu.check(street(n), learned.kb).severity for n in range(40, 50)] == [0] * 10
    for wrong in (flying(50), street(50)[::-1], (street(50) + 1) % 4):
        assert not csp_iu.check(wrong, learned.kb).passed


def test_specks_raise_no_alarm(learn):
    learned = learn([street(seed, specks=seed % 4) for seed in range(40)])
    assert "car with area >= 0.1% always touches road" in sentences(learned)
    assert not csp_iu.check(street(50, specks=3), learned.kb).violations
    assert csp_iu.check(flying(50), learned.kb).violations


def test_a_few_wrong_masks_hide_no_rule_and_come_first(learn):
    masks = [*map(flying, range(3)), *map(street, range(3, 40))]
    learned = learn(masks)
    broken = [each for each in learned.rules if each.exceptions == 3]
    assert {(each.support, each.rule.weight) for each in broken} == {("37 of 40 masks", 2.3)}
    assert [csp_iu.check(mask, learned.kb).severity > 0 for mask in masks] == [True] * 3 + [
        False
    ] * 37


def test_no_rule_is_hard_where_masks_left_out_break_such_rules(learn):
    """Each mask has a pair of labels that touch in no other."""
    masks = []
    for first, second in list(zip(*np.triu_indices(10, 1), strict=True))[:35]:
        mask = np.zeros((9, 62), np.uint8)
        mask[3:6, 1:61] = np.repeat([(1 + label, 0) for label in range(10)], 3)
        mask[6:8, 1 + 6 * first : 4 + 6 * first] = 1 + second
        masks.append(mask)
    rules = learn(masks, {"labels": ["background", *"abcdefghij"]}).rules
    assert any(each.is_reliable for each in rules)
    assert not any(each.rule.is_hard for each in rules)


def test_a_direction_is_named_only_where_it_matters(learn):
    """As in a view from above, each car has road on all its sides."""
    masks = [np.zeros((60, 80), np.uint8) for _ in range(40)]
    for left, mask in enumerate(masks, 5):
        mask[20:40], mask[45:52, left : left + 9], mask[27:32, left : left + 9] = ROAD, HOUSE, CAR
    found = sentences(learn(masks))
    assert "car always inside road" in found
    assert not [each for each in found if each.startswith("car") and "directly" in each]


def test_no_two_rules_differ_only_in_their_numbers(learn):
    masks = [street(seed, specks=seed % 4) for seed in range(40)]
    for seed in range(3):
        masks[seed][: 30 + 3 * seed] = SKY
    bare = [re.sub(r" with area \S+ \S+|\d", "", each) for each in sentences(learn(masks))]
    bounds = [each for each in bare if each.startswith("every")]
    assert len(bounds) == len(set(bounds)) > 3


def test_outlines_and_gaps_stop_nothing(learn):
    masks = [street(seed) for seed in range(10)]
    for mask in masks:
        mask[1:][mask[1:] != mask[:-1]] = 255
        mask[48:] = 255
    assert sentences(learn(masks))["car always directly below house"].support == "10 of 10 masks"


@pytest.mark.parametrize("shape", [(24, 24), (12, 12, 12)])
def test_the_census_agrees_with_the_judge(shape, monkeypatch):
    """Random blocks support few rules, so every sentence is let through."""
    for name, value in {"MOST_EXCEPTIONS": 1.5, "_LEAST_EXPECTED": -99, "_MOST_RULES": 999}.items():
        monkeypatch.setattr(f"csp_iu.learning.rule_choice.{name}", value)
    random, kb = np.random.default_rng(0), csp_iu.load_knowledge(SEED)
    blocks = (random.choice([0, 0, 0, 1, 1, 2, 3, 255], np.array(shape) // 4) for _ in range(8))
    masks = true_masks([np.kron(each, np.ones((4,) * len(shape), int)) for each in blocks], kb)
    families = [
        family._replace(forms=[form], most=9)
        for family in FOR_CHECKING.families
        for form in family.forms
    ]
    chooser = Chooser(Census(masks, 4), kb.label_names, FOR_CHECKING._replace(families=families))
    choices = chooser.choose(np.ones(8, bool))
    assert sum(len(each.broken) > 0 for each in choices) > 30
    for choice in choices:
        (rule,) = csp_iu.add_rules(kb, choice.sentence).rules
        broken = [at for at, mask in enumerate(masks) if not mask.obeys(rule)]
        assert broken == choice.broken.tolist(), choice.sentence


def test_volumes_get_rules_on_sides_and_pieces(learn):
    def body(shift):
        mask = np.zeros((12, 12, 30), np.uint8)
        mask[3:9, 3:9, 2 + shift : 8 + shift], mask[3:9, 3:9, 20:26] = 1, 2
        return mask

    learned = learn([body(n % 4) for n in range(16)], {"labels": ["background", "a", "b"]})
    assert {"at most 1 a", "a never centred right of b"} <= sentences(learned).keys()
    assert csp_iu.check(body(0)[..., ::-1], learned.kb).violations


def test_one_map_is_counted_by_its_objects_in_hectares(learn, tmp_path):
    rasterio = pytest.importorskip("rasterio")
    tile = np.zeros((10, 10), np.uint8)
    tile[1:9, 1:9], tile[3:7, 3:7] = 1, 2
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 5e6)}
    size = {"width": 60, "height": 60, "count": 1, "dtype": "uint8"}
    with rasterio.open(tmp_path / "map.tif", "w", **size, **place) as file:
        file.write(np.tile(tile, (6, 6)), 1)
    rules = sentences(learn(tmp_path / "map.tif", {"labels": ["field", "reeds", "pond"]}))
    assert rules["pond always inside reeds"].support == "36 of 36 objects"
    assert "every inner pond has area >= 0.72 ha" in rules
    assert not any(word in text for text in rules for word in ("above", "edge", " y "))


def proposals(kb, *rules):
    return [
        Proposal(csp_iu.add_rules(kb, text, weight=weight).rules[-1], obeyed, 40)
        for text, weight, obeyed in rules
    ]


def test_a_rule_goes_only_if_one_as_strong_implies_it():
    kb = csp_iu.add_rules(SEED, "sky never touches road")
    given = proposals(
        kb,
        ("sky never directly above road", None, 40),
        ("at most 1 car", 2, 37),
        ("at most 2 car", 3, 40),
        ("at most 3 car", 3, 40),
    )
    assert without_implied(given, kb, kb.rules) == given[1:3]


def test_a_rule_that_contradicts_the_seed_is_softened():
    kb = csp_iu.add_rules(SEED, "car always touches sky")
    given = proposals(kb, ("car never touches sky", None, 40), ("at most 1 sky", None, 40))
    assert [each.rule.weight for each in without_clashes(given, kb)] == [3.7, None]


def test_the_command(run_cli):
    Path("masks").mkdir()
    for seed in range(6):
        Image.fromarray(street(seed)).save(f"masks/{seed}.png")
    own = "labels:\n  sky:\n    looks: # learned: so\n      y: [0, 1]\n  house:\n  road:\n  car:\n"
    Path("seed.yaml").write_text(own + "rules:\n  - at most 1 car # mine\n")
    (record,) = run_cli("learn", "masks", "-k", "seed.yaml", "-o", "a.yaml", "--json").records
    assert record == csp_iu.learn_rules("masks", "seed.yaml", "a.yaml").to_dict()
    assert {each["weight"] for each in record["rules"]} == {1.9}
    assert "0 hard" in run_cli("learn", "masks", "-k", "a.yaml", "-o", "b.yaml").out
    text = Path("b.yaml").read_text()
    assert text == Path("a.yaml").read_text()
    assert (text.count("at most 1 car"), text.count("y: [0, 1]")) == (1, 1)
    run = run_cli("learn", "masks", "-k", "seed.yaml", "-o", "c.yaml", "--classifier", "knn")
    assert (run.status, "need IMAGES" in run.err) == (2, True)


def test_what_cannot_be_learned_from(learn):
    with pytest.raises(InputError, match="mix images and volumes"):
        learn([street(0), np.zeros((5, 5, 5), int)])
    with pytest.raises(InputError, match="no masks"):
        learn([])
    assert not learn([np.zeros((5, 5), int)]).rules
