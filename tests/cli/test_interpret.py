import csv
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.small_scene import BEST, BLACK, GREEN, KNOWLEDGE, SEGMENTS, write_picture, write_scene

PLAIN = ("-k", "kb.yaml", "-o", "out")


@pytest.fixture(autouse=True)
def options(tmp_path):
    return write_scene(tmp_path)


def labels(stem="scene"):
    with Image.open(f"out/{stem}.labels.png") as picture:
        return np.asarray(picture)


def written():
    return {path.name for path in Path("out").glob("[!.]*") if path.is_file()}


def test_the_terminal_shows_the_answer_and_where_it_went(run_cli, options):
    run = run_cli("interpret", "scene.png", *options)
    assert run.status == 0
    assert "scene.png: optimal" in run.out
    assert all(share in run.out for share in ("50.0%", "33.3%", "16.7%"))
    endings = ("labels.png", "regions.csv", "overlay.png", "report.html")
    assert written() == {f"scene.{ending}" for ending in endings}
    assert all(name in run.out for name in written())
    assert (labels() == BEST[SEGMENTS]).all()
    rows = list(csv.DictReader(Path("out/scene.regions.csv").read_text().splitlines()))
    assert (len(rows), rows[4]["label"], rows[4]["plan"]) == (6, "water", "sky")


def test_json_is_one_object_and_nothing_else(run_cli, options):
    [record] = run_cli("interpret", "scene.png", *options, "--json").records
    assert (record["status"], record["regions"], record["area"]) == ("optimal", 6, 600)
    assert record["bound"] == pytest.approx(record["cost"])
    assert sum(record["costs"].values()) == pytest.approx(record["cost"])
    assert [each["rule"] for each in record["violations"]] == ["water seldom touches grass"] * 2
    assert {Path(file).name for file in record["files"]} == written()


def test_scores_need_no_image(run_cli):
    wanted = np.array([0, 2, 0, 1, 1, 1])[SEGMENTS]
    np.save("model.npy", 0.7 * np.eye(3)[wanted] + 0.1)
    assert run_cli("interpret", "--scores", "model.npy", *PLAIN).status == 0
    assert (labels("model") == wanted).all()


def test_bands_make_one_scene(run_cli, options):
    Path("kb.yaml").write_text(KNOWLEDGE + "bands: [red, green, blue]\n")
    names = ("red", "green", "blue")
    with Image.open("scene.png") as picture:
        for name, band in zip(names, picture.split(), strict=True):
            band.save(f"{name}.png")
    bands = [f"--band={name}={name}.png" for name in names]
    assert run_cli("interpret", *bands, *options).status == 0
    assert (labels("red") == BEST[SEGMENTS]).all()


def test_a_pin_fixes_a_label(run_cli, options):
    assert run_cli("interpret", "scene.png", *options, "--pin", "25,5=water").status == 0
    assert (labels() == np.array([0, 0, 2, 1, 2, 1])[SEGMENTS]).all()


def test_top_writes_different_labellings_in_order(run_cli, options):
    [record] = run_cli("interpret", "scene.png", *options, "--top", 3, "--json").records
    costs = [each["cost"] for each in record["top"]]
    assert costs[1] - costs[0] == pytest.approx(100 * np.log(2))  # one square at half the support
    assert costs[2] > costs[1]
    assert len({labels(stem).tobytes() for stem in ("scene", "scene.top2", "scene.top3")}) == 3


def test_an_exported_network_has_the_same_optimum(run_cli, options):
    [record] = run_cli("interpret", "scene.png", *options, "--export", "n.wcsp", "--json").records
    [solved] = run_cli("solve", "n.wcsp", "--json").records
    scale, offset = record["export"]["scale"], record["export"]["offset"]
    assert solved["cost"] / scale + offset == pytest.approx(record["cost"], rel=1e-4)


def test_an_approximate_method_lists_what_it_breaks(run_cli, options):
    [record] = run_cli("interpret", "scene.png", *options, "--method", "plan", "--json").records
    assert (record["status"], record["bound"]) == ("approximate", None)
    [broken] = record["violations"]
    assert (broken["rule"], broken["hard"]) == ("sky never touches bottom edge", True)


def test_no_report_leaves_no_page_of_this_run_or_the_last(run_cli, options):
    run_cli("interpret", "scene.png", *options)
    write_picture("other.png")
    assert run_cli("interpret", "scene.png", "other.png", *PLAIN, "--no-report").status == 0
    endings = {name.split(".", 1)[1] for name in written()}
    assert endings == {"labels.png", "regions.csv", "overlay.png"}


def test_an_emptied_region_is_named_with_its_vetoes(run_cli, options):
    run_cli("interpret", "scene.png", *options)
    write_picture("scene.png", fourth=BLACK)
    run = run_cli("interpret", "scene.png", *options)
    assert run.status == 1
    assert "infeasible" in run.out
    assert "region 4 at 14,14 admits no label" in run.out
    assert "grass: green: [150, 255] (kb.yaml:4), but green is 0" in run.out
    assert "scene.labels.png" not in written()


def test_an_infeasible_scene_gives_its_conflict(run_cli, options):
    arguments = ("interpret", "scene.png", *options, "--pin", "15,15=sky")
    run = run_cli(*arguments)
    assert run.status == 1
    assert "cannot all hold" in run.out
    assert "sky never touches bottom edge (kb.yaml:7)" in run.out
    assert written() == {"scene.regions.csv", "scene.conflict.png", "scene.report.html"}
    conflict = run_cli(*arguments, "--json").records[0]["conflict"]
    assert {each["kind"] for each in conflict["statements"]} == {"rule", "pin"}
    assert conflict["region_ids"] == [4]


def test_one_bad_file_does_not_stop_a_folder(run_cli):
    write_picture("in/a.png", fourth=GREEN)
    Path("in/b.png").write_text("not an image")
    write_picture("in/c.png")
    run = run_cli("interpret", "in", *PLAIN, "--json")
    assert run.status == 2
    assert [record.get("status") for record in run.records] == ["optimal", None, "optimal"]
    assert "b.png" in run.records[1]["error"]
    assert "b.png" in run.err
    assert {"a.labels.png", "c.labels.png", "index.html"} <= written()


@pytest.mark.parametrize("name", ["scene.labels.png", "scene.report.html", "index.html"])
def test_an_output_never_replaces_an_input(run_cli, name):
    write_picture("other.png")
    Path(name).write_text(KNOWLEDGE)
    run = run_cli("interpret", "scene.png", "other.png", "-k", f"./{name}", "-o", ".")
    assert run.status == 2
    assert "would replace an input" in run.err
    assert Path(name).read_text() == KNOWLEDGE
    assert not Path("other.regions.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["scene.png", "-k", "typo.yaml"], ["typo.yaml:7", "skye", "'sky'"]),
        (["text.png", "-k", "kb.yaml"], ["text.png", "not an image"]),
        (["absent.png", "-k", "kb.yaml"], ["absent.png"]),
        (["scene.png", "-k", "kb.yaml", "--segments", "small.npy"], ["small.npy", "(20, 30)"]),
        (["scene.png", "-k", "kb.yaml", "--scores", "five.npy"], ["five.npy", "3 labels"]),
        (["scene.png", "-k", "kb.yaml", "--method", "relaxaton"], ["'relaxation'"]),
        (["scene.png", "-k", "kb.yaml", "--pin", "99,0=sky"], ["outside the image"]),
    ],
)
def test_bad_input_is_named_and_writes_nothing(run_cli, arguments, words):
    Path("typo.yaml").write_text(KNOWLEDGE.replace("- sky never", "- skye never"))
    Path("text.png").write_text("not an image")
    np.save("small.npy", SEGMENTS[:5])
    np.save("five.npy", np.full((20, 30, 5), 0.2))
    run = run_cli("interpret", *arguments, "-o", "out")
    assert (run.status, run.out, written()) == (2, "", set())
    assert all(word in run.err for word in words), run.err


def test_the_demo_proves_a_real_photo(run_cli):
    run = run_cli("demo", "--json")
    [record] = run.records
    assert (run.status, record["status"]) == (0, "optimal")
    assert record["shares"]["sky"] > 0.2
    assert Path("csp-iu-out/china.report.html").is_file()
