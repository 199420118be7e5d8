import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import csp_iu
from tests.auditing.streets import save, street


def severities(run):
    return {Path(each["input"]).stem: each["severity"] for each in run.records}


@pytest.mark.parametrize(("weight", "log_odds"), [(None, 7), (2, 2), (1e6, 7)])
def test_one_mask_is_rated_by_the_weight(weight, log_odds):
    kb = csp_iu.add_rules(
        {"labels": ["sky", "road", "car"]}, "car always touches road", weight=weight
    )
    result = csp_iu.check(street(specks=1, car=20), kb)
    expected = [math.log(1 + math.exp(log_odds)) * (size / 19_200) ** (1 / 3) for size in (1, 400)]
    assert [each.severity for each in result.violations] == pytest.approx(expected, rel=1e-3)
    assert result.severity == result.violations[1].severity
    assert csp_iu.check(street(), kb).severity == 0


def test_common_specks_do_not_outrank_one_rare_offence(run_cli):
    save(**{f"s{n}": street(specks=5) for n in range(8)}, many=street(2000), one=street(car=8))
    found = severities(run_cli("check", "masks", "-k", "kb.yaml", "--json"))
    assert found["one"] > 10 * found["many"] == 10 * found["s0"] > 0


def test_an_offence_is_less_severe_where_others_have_it():
    alone, clean, alike = (csp_iu.check(street(car=side), "kb.yaml") for side in (20, 0, 15))
    (common, *_), (rare, *_) = (csp_iu.audit([alone, *[other] * 5]) for other in (alike, clean))
    assert common.severity < alone.severity < rare.severity


def test_every_way_to_run_gives_the_same_figures(run_cli):
    save(a=street(3), b=street(1, car=10), c=street(), d=street(car=30))
    command = ("check", "masks", "-k", "kb.yaml", "--json")
    expected = severities(run_cli(*command, "--jobs", 1))
    run_cli("check", "masks/a.png", "masks/b.png", "-k", "kb.yaml", "-o", "out")
    resumed = run_cli(*command, "-o", "out", "--jobs", 1)
    assert [each.get("reused") for each in resumed.records] == [True, True, None, None]
    assert severities(resumed) == severities(run_cli(*command, "--jobs", 2)) == expected
    ranked = csp_iu.audit(csp_iu.check(f"masks/{name}.png", "kb.yaml") for name in "dcba")
    records = sorted(run_cli(*command).records, key=lambda each: -each["severity"])
    assert [each.to_dict() for each in ranked] == records
    assert f"severity {expected['d']:.3g}" in Path("out/index.html").read_text(encoding="utf-8")


def test_the_terminal_has_only_the_worst_of_a_large_folder(run_cli):
    save(**{f"m{side:02}": street(car=side) for side in range(2, 30)})
    lines = run_cli("check", "masks", "-k", "kb.yaml", "--jobs", 1).out.splitlines()
    named = [Path(line.partition(":")[0]).stem for line in lines if ".png" in line]
    assert named == [f"m{side}" for side in range(29, 19, -1)]
    assert "and 18 more; --json lists all" in lines


def test_the_terminal_names_what_fails_the_run(run_cli):
    soft = [f"{{rule: every car has area <= {area}, weight: 7}}" for area in range(1, 22)]
    rules = ", ".join([*soft, "every car has area >= 2", "at most 1 road"])
    Path("kb.yaml").write_text(f"labels: [sky, road, car]\nrules: [{rules}]")
    save(**{f"m{side}": street(car=side) for side in range(20, 32)}, x=street(specks=1, car=5))
    lines = run_cli("check", "masks", "-k", "kb.yaml", "--jobs", 1).out.splitlines()
    assert "valid, 21 soft violations" in lines[0]
    last = next(at for at, line in enumerate(lines) if "x.png: invalid" in line)
    assert lines[last + 1].startswith("  broken: every car has area >= 2")
    summary = lines.index("13 masks: 12 valid, 1 invalid; 12 breaking only soft rules")
    assert (lines[summary - 2][:10], "hard" in lines[summary + 2]) == ("and 2 more", True)
    assert lines[-1] == "  and 2 more broken rules"


def test_a_check_with_no_rules_says_so(run_cli):
    Path("kb.yaml").write_text("labels: [sky, road, car]")
    save(a=street(), b=street())
    run = run_cli("check", "masks", "-k", "kb.yaml", "--jobs", 1)
    assert ("has no rules" in run.err, run.out.strip()) == (True, "2 masks: 2 valid")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_mask_that_is_cut_short_is_called_so(run_cli, name):
    noise = np.random.default_rng(0).integers(3, size=(90, 90), dtype=np.uint8)
    Image.fromarray(noise).save(name, compression="tiff_lzw")
    Path(name).write_bytes(Path(name).read_bytes()[:700])
    assert "cut short or damaged" in run_cli("check", name, "-k", "kb.yaml").err


def test_one_mask_has_its_worst_place_first(run_cli):
    save(a=street(specks=20, car=9))
    lines = run_cli("check", "masks/a.png", "-k", "kb.yaml").out.splitlines()
    assert "car always touches road" in lines[1]
    assert "81 px" in lines[2]
