import numpy as np
import pytest
from PIL import Image

RULES = """
labels:
  land: {color: "#00ff00"}
  water: {color: "#0000ff"}
  town: {color: "#ff0000"}
rules:
  - every object has area >= 4
  - water never touches town
  - land seldom touches top edge
"""


@pytest.fixture
def masks(tmp_path):
    (tmp_path / "kb.yaml").write_text(RULES)
    (tmp_path / "masks").mkdir()
    good = np.zeros((8, 10), np.uint8)
    good[:2] = 1
    speck = good.copy()
    speck[5, 7] = 2
    for name, mask in {"good": good, "speck": speck}.items():
        Image.fromarray(mask).save(tmp_path / "masks" / f"{name}.png")
    return good, speck


def test_check_gives_rule_place_and_measure(run_cli, masks):
    run = run_cli("check", "masks", "-k", "kb.yaml", "--json")
    good, speck = run.records
    assert (run.status, good["violations"], speck["status"]) == (1, [], "invalid")
    [found] = speck["violations"]
    assert (found["rule"], found["at"], found["measured"]) == (
        "every object has area >= 4",
        [7, 5],
        1,
    )


def test_check_summarises_each_rule_and_draws(run_cli, masks, tmp_path):
    run = run_cli("check", "masks", "-k", "kb.yaml", "-o", "out")
    assert "2 masks: 1 valid, 1 invalid" in run.out
    [line] = [line for line in run.out.splitlines() if "area" in line and "hard" in line]
    assert "50.0%" in line
    written = {path.name for path in (tmp_path / "out").glob("[!.]*")}
    assert written == {
        "index.html",
        *(f"speck.violations.{each}" for each in ("png", "html", "jpg")),
    }


def test_a_soft_violation_is_listed_but_passes(run_cli, masks):
    np.save("land.npy", np.zeros((4, 6), int))
    run = run_cli("check", "land.npy", "-k", "kb.yaml", "--json")
    [found] = run.records[0]["violations"]
    assert (run.status, found["hard"], found["measured"], found["at"][1]) == (0, False, 6, 0)


def test_a_violation_between_two_objects_lies_on_their_border(run_cli, masks):
    mask = np.ones((20, 30), int)
    mask[:, 25:] = 2
    np.save("shore.npy", mask)
    [found] = run_cli("check", "shore.npy", "-k", "kb.yaml", "--json").records[0]["violations"]
    assert (found["at"], found["measured"]) == ([25, 9], 20)


def test_an_unknown_value_is_bad_input_and_the_rest_go_on(run_cli, masks):
    Image.fromarray(np.full((3, 3), 7, np.uint8)).save("masks/bad.png")
    run = run_cli("check", "masks", "-k", "kb.yaml", "--json")
    assert (run.status, len(run.records)) == (2, 3)
    assert "the value 7" in run.err


def test_rules_on_colours_ask_for_the_image(run_cli, masks, tmp_path):
    rule = "  - water touches land only if a.blue > b.blue\n"
    (tmp_path / "kb.yaml").write_text(RULES + rule)
    assert "give the image" in run_cli("check", "masks/good.png", "-k", "kb.yaml").err
    Image.fromarray(np.eye(3, dtype=np.uint8)[masks[0] + 1] * 200).save("photo.png")
    assert run_cli("check", "masks/good.png", "-k", "kb.yaml", "--image", "photo.png").status == 0


def test_repair_writes_masks_that_pass_and_lists_changes(run_cli, masks, tmp_path):
    run = run_cli("repair", "masks", "-k", "kb.yaml", "-o", "out", "--json")
    assert run.status == 0
    assert [(each["status"], each["changed_pixels"]) for each in run.records] == [
        ("optimal", 0),
        ("optimal", 1),
    ]
    for name in ("good", "speck"):
        assert np.array_equal(Image.open(f"out/{name}.labels.png"), masks[0])
    assert (
        "7,5,1,town,land,every object has area >= 4"
        in (tmp_path / "out/speck.changes.csv").read_text()
    )
    assert run_cli("check", "out/speck.labels.png", "-k", "kb.yaml").status == 0


def test_a_colour_mask_is_repaired_in_colour(run_cli, masks):
    colours = np.array([[0, 255, 0], [0, 0, 255], [255, 0, 0]], np.uint8)
    Image.fromarray(colours[masks[1]]).save("rgb.png")
    assert "town to land" in run_cli("repair", "rgb.png", "-k", "kb.yaml", "-o", "out").out
    assert np.array_equal(Image.open("out/rgb.labels.png"), colours[masks[0]])


def test_an_impossible_repair_writes_a_mask_only_as_a_best_effort(run_cli, masks, tmp_path):
    (tmp_path / "kb.yaml").write_text(RULES + "freeze: [town]\n")
    command = ("repair", "masks/speck.png", "-k", "kb.yaml", "-o", "out", "--json")
    closest = run_cli(*command, "--best-effort")
    assert (closest.status, closest.records[0]["status"]) == (1, "approximate")
    assert len(closest.records[0]["violations"]) == 1
    assert (tmp_path / "out/speck.labels.png").exists()
    strict = run_cli(*command)
    assert (strict.status, strict.records[0]["status"]) == (1, "infeasible")
    assert not (tmp_path / "out/speck.labels.png").exists()


def test_an_output_folder_can_be_checked_whole(run_cli, masks):
    run_cli("repair", "masks", "-k", "kb.yaml", "-o", "out")
    run = run_cli("check", "out", "-k", "kb.yaml", "--json")
    assert (run.status, len(run.records)) == (0, 2)
