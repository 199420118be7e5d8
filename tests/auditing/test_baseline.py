import json
from pathlib import Path

import numpy as np
import pytest

import csp_iu
from tests.auditing.streets import CAR, ROAD, RULES, SKY, save, street


def faulty():
    mask = street(specks=2, car=20)
    mask[115:, 10:30] = SKY
    mask[30:40, 120:140] = ROAD
    return mask


@pytest.fixture
def check(run_cli):
    def run(*options, masks=("masks",)):
        return run_cli(
            "check", *masks, "-k", "kb.yaml", "--baseline", "b.jsonl", "--json", *options
        )

    save(a=faulty(), b=street(), c=street(1))
    assert run("--accept").status == 0
    return run


def lines():
    return [json.loads(line) for line in Path("b.jsonl").read_text().splitlines()]


def test_accepted_violations_pass(check):
    run = check()
    assert (run.status, run.err) == (0, "")
    assert [each["status"] for each in run.records] == ["accepted", "valid", "accepted"]
    assert {
        "mask": "masks/a.png",
        "rule": "car always touches road",
        "at": [79, 69],
        "size": 400,
    } in lines()
    checks = [csp_iu.check(f"masks/{name}.png", "kb.yaml") for name in "cba"]
    assert csp_iu.save_baseline(checks, "p.jsonl").read_bytes() == Path("b.jsonl").read_bytes()
    assert csp_iu.check("masks/a.png", "kb.yaml", baseline="p.jsonl").to_dict() == run.records[0]


def test_harmless_edits(check):
    mask = faulty()
    mask[60:80, 90], mask[60, 70:80] = CAR, SKY  # The car is redrawn,
    mask[115:, 30:33] = SKY  # the gap is wider,
    mask[30:40, 140] = mask[99, 50:60] = ROAD  # and so are the roads.
    mask[1, 3], mask[2, 4] = SKY, CAR
    save("renamed", a=mask)
    heading, *rules = RULES.split("  - ")
    Path("kb.yaml").write_text("\n\n" + "  - ".join([heading, *map(str.capitalize, rules[::-1])]))
    (record,) = check(masks=["renamed"]).records
    assert (record["status"], record["violations"]) == ("accepted", [])


@pytest.mark.parametrize(
    ("edits", "rules"),
    [
        ([(np.s_[60:80, 70:100], CAR)], ["car always touches road"]),
        ([(np.s_[60:80, 70:90], SKY), (np.s_[60:80, 10:30], CAR)], ["car always touches road"]),
        ([(np.s_[3, 3], CAR)], ["every object has area >= 4", "car always touches road"]),
        ([(np.s_[50:52, 5:7], ROAD)], ["at most 1 road"]),
        ([(np.s_[118:, 100:104], SKY)], ["sky never touches bottom edge"]),
    ],
    ids=["grown", "moved", "one more speck beside them", "one more object", "another border"],
)
def test_what_is_new_fails(check, edits, rules):
    mask = faulty()
    for place, label in edits:
        mask[place] = label
    save(a=mask)
    run = check()
    assert (run.status, [each["rule"] for each in run.records[0]["violations"]]) == (1, rules)


def test_accepting_some_masks_keeps_the_lines_of_others(check):
    before = lines()
    save(c=street())
    assert "2 lines of the baseline" in check().err
    check("--accept", masks=["masks/c.png"])
    assert lines() == [each for each in before if each["mask"] == "masks/a.png"]


def test_namesakes_are_told_apart_by_their_folders(check):
    save("train", x=street(1))
    save("val", x=faulty())
    check("--accept", masks=["train"])
    assert check(masks=["val"]).status == 1
    check("--accept", masks=["val"])
    run = check(masks=["train", "val"])
    assert ([each["status"] for each in run.records], run.err) == (["accepted"] * 2, "")


def test_the_lines_of_a_moved_folder_move_with_it(check):
    Path("masks").rename("moved")
    check("--accept", masks=["moved"])
    assert {each["mask"] for each in lines()} == {"moved/a.png", "moved/c.png"}


def test_a_resumed_run_heeds_an_edited_baseline(check):
    assert check("-o", "out").status == 0
    Path("b.jsonl").write_text(
        "".join(json.dumps(each) + "\r\n" for each in lines()[1:]), "utf-8-sig"
    )
    run = check("-o", "out")
    assert (run.status, [each.get("reused") for each in run.records]) == (1, [None, True, True])


def test_a_volume():
    mask = np.zeros((9, 9, 20), int)
    mask[2:5, 2:5, 2:5] = CAR
    csp_iu.save_baseline([csp_iu.check(mask, "kb.yaml")], "b.jsonl")
    moved = (csp_iu.check(np.roll(mask, by, 2), "kb.yaml", baseline="b.jsonl") for by in (1, 10))
    assert [each.status for each in moved] == ["accepted", "invalid"]


def test_a_file_that_is_no_baseline_is_refused_and_kept(check, run_cli):
    Path("b.jsonl").write_text('\n{"mask": "a.png"}\n')
    run = check("--accept")
    assert (run.status, run.records, "b.jsonl:2" in run.err) == (2, [], True)
    assert Path("b.jsonl").read_text() == '\n{"mask": "a.png"}\n'
    Path("b.jsonl").unlink()
    assert "--accept starts one" in check().err
    assert "needs --baseline" in run_cli("check", "masks", "-k", "kb.yaml", "--accept").err
