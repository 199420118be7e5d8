import pytest

from csp_iu.language import bundled_names
from csp_iu.tasks.check import check
from csp_iu.tasks.verify import verify


def test_nothing_can_be_a_tree(run_cli):
    run = run_cli("verify", "lecture", "--json")
    [record] = run.records
    error, *warnings = record["findings"]
    assert (run.status, record["status"]) == (1, "inconsistent")
    assert (error["severity"], error["labels"]) == ("error", ["tree"])
    assert error["rules"] == ["hue: [51, 93]", "red: [49, 154]", "blue: [162, 239]"]
    assert {each["severity"] for each in warnings} == {"warning"}
    assert warnings[0]["rules"][0].endswith("hue_difference(a.hue, b.hue) > 20")
    assert f"lecture.yaml:{error['lines'][0]}: hue: [51, 93]" in run_cli("verify", "lecture").out


def test_a_line_of_an_extended_file_names_that_file(run_cli, tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base/farm.yaml").write_text("labels: [field, pond]\nrules: [at least 1 pond]")
    (tmp_path / "farm.yaml").write_text("extend: base/farm.yaml\nrules: [at most 0 pond]")
    shown = run_cli("verify", "farm.yaml").out.replace("\\", "/")
    assert "base/farm.yaml:2: at least 1 pond" in shown
    assert " farm.yaml:2: at most 0 pond" in shown


@pytest.mark.parametrize("name", sorted(set(bundled_names()) - {"lecture"}))
def test_every_other_bundled_knowledge_base_is_consistent(name):
    assert verify(name).status == "consistent"


@pytest.mark.parametrize(
    "rule",
    [
        "every object has area >= 400",
        "every pond has area >= 2 ha",
        "pond touches field only if a.blue > b.blue",
    ],
)
def test_written_witnesses_pass_check(run_cli, tmp_path, rule):
    rules = ["pond always inside field", "pond never touches edge", rule]
    (tmp_path / "farm.yaml").write_text(f"labels: [field, pond]\nrules: {rules}")
    run = run_cli("verify", "farm.yaml", "-o", "out")
    assert run.status == 0
    assert "field pond  field" in run.out
    masks = list(tmp_path.glob("out/*.labels.???"))
    assert masks
    assert (tmp_path / "out/farm.witnesses.png").exists()
    for mask in masks:
        image = mask.with_name(mask.name.split(".labels")[0] + ".image.npy")
        assert not check(mask, "farm.yaml", image=image if image.exists() else None).violations


def test_running_out_of_time_exits_with_3(run_cli):
    assert run_cli("verify", "agrarian", "--time-limit", 0).status == 3
