"""`learn` with a user's own scores."""

import json

import numpy as np
import pytest
from PIL import Image

import csp_iu
from csp_iu import Scene, interpret, learn
from csp_iu.errors import InputError

# Borders are so shallow that no smoothing outweighs a whole lake, and a rule must.
SEED = {"labels": ["sky", "field", "lake"], "ignore": [255], "border_depth": "1%"}
COLOURS = np.uint8([[130, 190, 240], [60, 140, 50], [40, 80, 160]])


def view(seed):
    """Sky over a field with a lake, and scores with specks that take the lake for sky."""
    random = np.random.default_rng(seed)
    truth = np.ones((32, 40), np.uint8)
    truth[: random.integers(8, 13)] = 0
    left = random.integers(3, 20)
    truth[18:, left : left + 16] = 2
    scores = 0.1 + 0.7 * np.eye(3)[truth]
    if seed % 4:
        scores[truth == 2] = 0.65, 0.001, 0.349
    specks = random.random(truth.shape) < 0.03
    scores[specks] = np.roll(scores[specks], 1, axis=1)
    return scores, truth


SCORES, MASKS = map(list, zip(*map(view, range(8)), strict=True))


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return learn(None, MASKS, SEED, tmp_path_factory.mktemp("kb") / "new.yaml", scores=SCORES)


def accuracy(masks):
    return np.mean(np.equal(masks, MASKS))


def test_rules_and_smoothing_mend_new_scores(learned):
    assert learned.rules
    assert [path.name for path in learned.files] == ["new.yaml"]
    scores, truth = view(101)
    assert (scores.argmax(axis=2) == truth).mean() < 0.87
    assert (interpret(None, learned.kb, scores).label_map == truth).mean() > 0.99


def test_the_validation_is_what_interpret_gives(learned):
    validation = learned.to_dict()["validation"]
    assert validation["evidence"] == pytest.approx(accuracy([s.argmax(axis=2) for s in SCORES]))
    results = [interpret(None, learned.kb, each).label_map for each in SCORES]
    assert validation["optimal"] == pytest.approx(accuracy(results))
    assert validation["mean_iou"] > validation["evidence_mean_iou"]


def test_the_result_asks_for_scores_and_can_be_learned_again(learned, tmp_path):
    with pytest.raises(InputError, match="give --scores"):
        interpret(Scene.from_image(COLOURS[MASKS[0]]), learned.kb)
    again = learn(None, MASKS, learned.kb, tmp_path / "again.yaml", scores=SCORES)
    assert again.text == learned.text


def test_scores_that_are_right_are_left_as_they_are(tmp_path):
    speckled = [each.argmax(axis=2).astype(np.uint8) for each in SCORES[:5]]
    result = learn(None, speckled, SEED, tmp_path / "new.yaml", scores=SCORES[:5])
    assert result.lessons.validation.accuracy.value == 1
    assert np.array_equal(interpret(None, result.kb, SCORES[1]).label_map, speckled[1])


def test_own_rules_stay_and_their_harm_is_told(tmp_path, caplog):
    seed = SEED | {"rules": ["field never touches bottom edge"]}
    result = learn(
        None, MASKS[:1], seed, tmp_path / "new.yaml", scores=0.1 + 0.7 * np.eye(3)[MASKS[0]]
    )
    assert result.kb.rules[0].source.text == seed["rules"][0]
    assert "worse than the scores" in caplog.text


def test_images_let_coarse_scores_settle(tmp_path):
    coarse = [(0.1 + 0.7 * np.eye(3)[each]).reshape(8, 4, 10, 4, 3).mean((1, 3)) for each in MASKS]
    images = [COLOURS[each] for each in MASKS]
    lessons = learn(images, MASKS, SEED, tmp_path / "new.yaml", scores=coarse).lessons
    assert lessons.by_evidence.accuracy.value < 0.96 < 0.99 < lessons.validation.accuracy.value


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"scores": SCORES[:2]}, r"2 score map\(s\) and 8 mask"),
        ({"scores": SCORES, "classifier": "knn"}, "nothing is trained"),
        ({"scores": [each[:20] for each in SCORES]}, r"that of the scores is \(20, 40\)"),
        ({}, "give images or scores"),
    ],
)
def test_bad_input_is_named(arguments, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        learn(None, MASKS, SEED, tmp_path / "new.yaml", **arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("images", [[], ["images"]])
def test_folders_pair_by_stem(images, run_cli, tmp_path):
    for folder in ("images", "masks", "scores"):
        (tmp_path / folder).mkdir()
    for number in range(4):
        Image.fromarray(COLOURS[MASKS[number]]).save(f"images/{number}.png")
        Image.fromarray(MASKS[number]).save(f"masks/{number}.png")
        np.save(f"scores/{number}.npy", SCORES[number])
    (tmp_path / "seed.yaml").write_text(json.dumps(SEED))
    run = run_cli(
        "learn", *images, "masks", "--scores", "scores", "-k", "seed.yaml", "-o", "new.yaml"
    )
    before = np.mean([SCORES[n].argmax(axis=2) == MASKS[n] for n in range(4)])
    assert f"by the scores {before:.1%}" in " ".join(run.out.split())
    assert csp_iu.load_knowledge("new.yaml").is_for_scores
