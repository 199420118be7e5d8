import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from csp_iu import InputError, Scene, parse_knowledge
from csp_iu.metrics import Agreement, region_confusion, truth_histogram
from csp_iu.problem.approximating import METHODS
from csp_iu.scene import RegionGraph
from csp_iu.tasks.compare import compare

KB = """
labels: {a: {color: "#ff0000"}, b: {color: "#0000ff"}}
ignore: [255]
rules: [a never touches b]
smoothing: 0
"""
SCORES = np.array([[[0.9, 0.1], [0.4, 0.6], [0.9, 0.1], [0.9, 0.1]]])
TRUTH = np.array([[0, 0, 1, 255]], np.uint8)


def test_accuracy_counts_labelled_pixels():
    graph = RegionGraph.from_segments([[0, 0, 0, 1, 1, 2]], valid=[[True] * 5 + [False]])
    counts = region_confusion(
        truth_histogram(graph, np.array([[0, 0, 1, 1, -1, 0]]), 3), np.array([0, 1])
    )
    assert counts.tolist() == [[2, 0, 0], [1, 1, 0], [0, 0, 0]]
    assert Agreement.of(counts).accuracy == 0.75
    assert Agreement.of(counts).mean_iou == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert math.isnan(Agreement.of(0 * counts).accuracy)
    assert math.isnan(Agreement.of(0 * counts).mean_iou)


def test_the_figures():
    table = compare(Scene.grid(4, 1), parse_knowledge(KB), SCORES, truth=TRUTH).table
    assert table.index.tolist() == ["plan", "relaxation", "optimal"]
    assert table.status.tolist() == ["approximate", "approximate", "optimal"]
    assert table.hard_violations.tolist() == [2, 0, 0]
    assert table.agreement.tolist() == [0.75, 1, 1]
    np.testing.assert_allclose(table.accuracy, [1 / 3, 2 / 3, 2 / 3])
    np.testing.assert_allclose(table.cost, -np.log(0.9**3 * np.array([0.6, 0.4, 0.4])), 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": TRUTH[:, :3]}, "the truth"),
        ({"truth": np.full_like(TRUTH, 255)}, "labels no pixel"),
        ({"methods": ["plan", "optimum"]}, "did you mean 'optimal'"),
        ({"methods": []}, "at least one"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        compare(Scene.grid(4, 1), parse_knowledge(KB), SCORES, **options)


@pytest.fixture
def run_compare(run_cli):
    Path("kb.yaml").write_text(KB)
    np.save("scores.npy", SCORES)
    Image.fromarray(TRUTH).save("truth.png")
    common = ("compare", "--grid", "4x1", "-k", "kb.yaml", "--scores", "scores.npy", "-o", "out")
    return lambda *more: run_cli(*common, *more)


def test_the_command_writes_json_and_a_picture(run_compare):
    run = run_compare("--truth", "truth.png", "--all", "--json")
    (record,) = run.records
    assert run.status == 0
    assert tuple(each["name"] for each in record["methods"]) == METHODS
    assert record["methods"][-1]["accuracy"] == pytest.approx(2 / 3)
    with Image.open(record["files"][0]) as picture:
        commonest = [colour for _, colour in sorted(picture.getcolors(2**16))[-4:]]
    assert {(255, 0, 0), (0, 0, 255)} < set(commonest)


def test_the_table_has_no_accuracy_without_a_truth(run_compare):
    _, header, plan, *_ = run_compare().out.splitlines()
    assert header.split() == ["method", "status", "cost", "hard", "soft", "agrees", "time"]
    assert plan.split()[:6] == ["plan", "approximate", "0.83", "2", "0", "75.0%"]


def test_an_infeasible_scene_is_a_negative_answer(run_compare):
    Path("kb.yaml").write_text("labels: [a, b]\nrules: [at least 5 a]")
    run = run_compare("--json")
    assert run.status == 1
    assert [each["cost"] is None for each in run.records[0]["methods"]] == [False, False, True]


def test_ctrl_c_keeps_the_methods_that_are_done(run_compare, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("csp_iu.context.relaxation._add_objections", interrupt)
    run = run_compare("--json")
    assert run.status == 130
    assert [each["status"] for each in run.records[0]["methods"]] == ["approximate", "unknown"]
