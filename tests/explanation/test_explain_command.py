import runpy
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from csp_iu import Scene
from csp_iu.budget import Budget
from csp_iu.explanation import Trials, prices
from csp_iu.language import parse_knowledge
from csp_iu.problem import prepare
from csp_iu.report.conflicts import conflict_picture
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.solution import Solution, Status
from csp_iu.tasks.explain import explain
from csp_iu.tasks.interpretation import conflict_in

KNOWLEDGE = """format: 1
labels:
  sky: {looks: {blue: [200, 255]}}
  roof: {looks: {red: [100, 255], green: {range: [0, 50], weight: 9, veto: false}}}
  wall: {looks: {red: [100, 255], green: {range: [100, 255], veto: false}}}
rules:
  - sky never touches wall
"""
STRIPES = ("stripes.png", "-k", "kb.yaml", "--segments", "segments.png")


@pytest.fixture
def run(run_cli):
    """Explain three stripes: blue, and two that look like walls."""
    colours = np.array([(0, 0, 255), (200, 200, 0), (220, 220, 0)], np.uint8)
    segments = np.arange(1, 4, dtype=np.uint8).repeat(40).reshape(12, 10)
    Image.fromarray(colours[segments - 1]).save("stripes.png")
    Image.fromarray(segments).save("segments.png")

    def run(*options, rules=""):
        Path("kb.yaml").write_text(KNOWLEDGE + rules)
        return run_cli("explain", *STRIPES, *options)

    return run


def test_a_region_and_a_label_that_a_rule_forbids(run):
    [record] = run("--at", "5,5", "--why-not", "wall", "--json").records
    region, clash = record["region"], record["why_not"]["conflict"]
    assert (record["status"], region["region"], region["label"]) == ("optimal", 2, "roof")
    assert region["vetoes"] == {"sky": ["blue: [200, 255] (line 3), but blue is 0"]}
    assert [(each["label"], each["border"]) for each in region["neighbours"]] in (
        [("sky", 10), ("wall", 10)],
        [("wall", 10), ("sky", 10)],
    )
    assert [(each["line"], each["against"]) for each in region["rules"]] == [(7, ["wall"])]
    assert record["runner_up"]["status"] == "infeasible"
    assert clash["region_ids"] == [1, 2]
    assert [each["text"] for each in clash["drop"]["choices"][0]["rules"]] == [
        "sky never touches wall"
    ]
    shown = run("--region", "2", "--why-not", "wall", "-o", "out")
    assert shown.status == 0
    assert "sky never touches wall (kb.yaml:7)" in shown.out
    assert Path("out/stripes.explain.png").exists()


def test_the_parts_of_a_forced_label_sum_to_its_cost(run):
    rules = "  - roof seldom touches bottom edge\nsmoothing: 0.01\n"
    [record] = run("--at", "5,10", "--why-not", "roof", "--json", rules=rules).records
    forced = record["why_not"]
    assert sum(forced["parts"].values()) == pytest.approx(forced["cost"] - record["cost"])
    assert forced["extra"]["least"] == pytest.approx(forced["cost"] - record["cost"])
    assert forced["parts"]["smoothing"] < 0 < forced["parts"]["rules"]
    assert "wall to roof: region 3" in run("--at", "5,10", "-o", "out", rules=rules).out


def test_the_whole_result(run):
    shown = run("-o", "out", rules="  - sky never touches bottom edge\n").out
    dear, free = shown.split("would gain nothing")
    assert "wall to roof: region 2" in dear
    assert "sky never touches bottom edge" in free


def test_an_infeasible_scene(run):
    shown = run("-o", "out", rules="  - {rule: sky never touches roof, name: '[bold]gap'}\n")
    assert shown.status == 1
    assert "Dropping 1 rule gives a labelling:\n    sky never touches wall" in shown.out
    assert "or [bold]gap: sky never touches roof" in shown.out
    pinned = run("--pin", "0,0=wall")
    assert "dropping rules cannot help" in pinned.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--at", "50,0"], "outside the image"),
        (["--at", "1,1", "--why-not", "wal"], "did you mean 'wall'"),
        (["--why-not", "wall"], "--at X,Y"),
        (["--region", "9"], "unknown region"),
        (["--region", "1", "--at", "1,1"], "not both"),
    ],
)
def test_bad_questions(run, options, message):
    refused = run(*options)
    assert (refused.status, message in refused.err) == (2, True)


def chain():
    return parse_knowledge(
        "format: 1\nlabels: [a, b, c, d]\n"
        "rules: [a only touches b, d only touches c, b never touches top edge]"
    )


def test_a_conflict_in_a_large_scene_is_narrowed_and_drawn():
    problem = prepare(Scene.grid(40, 30), chain(), pins={(20, 10): "a", (22, 10): "d", (3, 3): "c"})
    found = conflict_in(problem, Budget())
    assert found.regions.tolist() == [420, 421, 422]
    assert sorted(each.origin.source.text for each in found.members) == [
        *("a only touches b", "d only touches c", "pin 20,10 to a", "pin 22,10 to d")
    ]
    picture = conflict_picture(found)
    assert picture.getpixel((5, 5)) == (255, 255, 255) != picture.getpixel((301, 151))
    rushed = conflict_in(problem, Budget(0))
    assert rushed is None or not (rushed.is_minimal or rushed.remedy.is_fewest)


def test_ties_change_no_more_than_they_must():
    kb = parse_knowledge("format: 1\nlabels: [a, b, c]\nrules: [a never touches c]")
    found = explain(Scene.grid(6, 5), kb, at=(3, 2), why_not="c", pins={(0, 0): "a"})
    assert found.why_not.alternative.extra == (0, 0)
    assert len(found.why_not.alternative.changed) <= 5


def test_idle_rules_share_one_solve():
    rules = ", ".join(f"every a has area <= {size}" for size in range(100, 160))
    model = prepare(
        Scene.grid(4, 4), parse_knowledge(f"format: 1\nlabels: [a, b]\nrules: [{rules}]")
    ).model
    trials = Trials(model, Budget())
    found = prices(trials, trials.best(model.statements))
    assert ([each.cost.most for each in found], trials.work) == ([0] * 60, 2)


def test_the_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "why_not.py"))
    shown = capsys.readouterr().out
    assert shown.startswith("It is a car.")
    assert "street to other" in shown
    assert "house always inside other" in shown


@pytest.mark.parametrize("command", ["explain", "interpret"])
@pytest.mark.parametrize("solves", [0, 1, 3])
def test_ctrl_c_during_the_search_for_a_conflict(run, run_cli, monkeypatch, command, solves):
    run(rules="  - at most 0 roof\n")
    calls = count()

    def optimise_until_interrupted(network, budget, known):
        if next(calls) == solves:
            return Solution(Status.UNKNOWN, np.inf, 0.0, None, interrupted=True)
        return optimise(network, budget, known=known)

    monkeypatch.setattr("csp_iu.explanation.trials.optimise", optimise_until_interrupted)
    assert run_cli(command, *STRIPES).status == 130
    assert next(calls) <= solves + 2


def test_an_emptied_region_has_its_vetoes_once(run, run_cli):
    run()
    Path("kb.yaml").write_text("labels: {sky: {looks: {red: [0, 210]}}}")
    Path("other.yaml").write_text("labels: {sea: {looks: {green: [0, 210]}}}")
    assert run_cli("explain", *STRIPES).out.count("sky") == 1
    shown = run_cli("interpret", *STRIPES, "-k", "other.yaml").out
    assert (shown.count("but red is 220"), shown.count("but green is 220")) == (1, 1)
