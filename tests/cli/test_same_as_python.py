"""A result's `to_dict` and `save` give what its command prints and writes."""

import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import csp_iu
from csp_iu import Scene
from tests.small_scene import BEST, BLACK, GREEN, KNOWLEDGE, SEGMENTS, write_picture, write_scene

PONDS = "models:\n  pond:\n    parts: {w: water, g: grass}\n    relations: [w touches g]\n"
SCENE = "scene.png --segments segments.npy -k kb.yaml"
GRID = "--grid 4x2 -k agrarian"


def scene(image="scene.png"):
    return Scene.from_image(image, "segments.npy")


CASES = {
    f"interpret {SCENE} -o out": lambda: csp_iu.interpret(scene(), "kb.yaml"),
    f"interpret {SCENE} -o out --top 3": lambda: csp_iu.interpret(scene(), "kb.yaml", top=3),
    f"interpret {SCENE} -o out --pin 15,15=sky": lambda: csp_iu.interpret(
        scene(), "kb.yaml", pins={(15, 15): "sky"}
    ),
    f"interpret {SCENE} -o out --method relaxation --export a.uai": lambda: csp_iu.interpret(
        scene(), "kb.yaml", method="relaxation", export="a.uai"
    ),
    f"interpret {SCENE} -k dry.yaml -o out": lambda: csp_iu.classify(
        scene(), ["kb.yaml", "dry.yaml"]
    ),
    "interpret --scores scores.npy -k kb.yaml -o out": lambda: csp_iu.interpret(
        None, "kb.yaml", "scores.npy"
    ),
    f"interpret {GRID} -o out": lambda: csp_iu.interpret(Scene.grid(4, 2), "agrarian"),
    f"explain {SCENE} -o out": lambda: csp_iu.explain(scene(), "kb.yaml"),
    f"explain {SCENE} -o out --at 15,15 --why-not sky": lambda: csp_iu.explain(
        scene(), "kb.yaml", (15, 15), "sky"
    ),
    f"compare {SCENE} --truth best.png -o out": lambda: csp_iu.compare(
        scene(), "kb.yaml", truth="best.png"
    ),
    "check wrong.png -k kb.yaml -o out": lambda: csp_iu.check("wrong.png", "kb.yaml"),
    "repair wrong.png -k kb.yaml -o out": lambda: csp_iu.repair("wrong.png", "kb.yaml"),
    "verify kb.yaml -o out": lambda: csp_iu.verify("kb.yaml"),
    f"enumerate {GRID} -o out/grid-4x2.labelings.csv": lambda: csp_iu.labelings(
        Scene.grid(4, 2), "agrarian"
    ),
    f"count {GRID} --possible -o out/grid-4x2.possible.csv": lambda: csp_iu.count(
        Scene.grid(4, 2), "agrarian", possible=True
    ),
    f"count {GRID} -o out/grid-4x2.possible.csv --possible": lambda: csp_iu.possible_labels(
        Scene.grid(4, 2), "agrarian"
    ),
}
WITHOUT_FILES = {
    f"count {GRID}": lambda: csp_iu.count(Scene.grid(4, 2), "agrarian"),
    "parse chromosome babcbabdbabcbabd": lambda: csp_iu.parse("chromosome", "babcbabdbabcbabd"),
    "evaluate scene.png best.png -k kb.yaml": lambda: csp_iu.evaluate(
        "scene.png", "best.png", "kb.yaml"
    ),
}


@pytest.fixture(autouse=True)
def files(run_cli, tmp_path):
    write_scene(tmp_path)
    Path("kb.yaml").write_text(KNOWLEDGE + PONDS)
    Path("dry.yaml").write_text(KNOWLEDGE + "  - at most 0 water\n")
    np.save("scores.npy", np.full((20, 30, 3), [0.1, 0.7, 0.2]))
    for name, labels in (("best", BEST), ("wrong", BEST % 2)):
        Image.fromarray(labels[SEGMENTS].astype(np.uint8)).save(f"{name}.png")


def untimed(value):
    if isinstance(value, dict):
        return {key: untimed(each) for key, each in value.items() if "seconds" not in key}
    return list(map(untimed, value)) if isinstance(value, list) else value


def contents(folder):
    paths = filter(Path.is_file, Path(folder).iterdir())
    return {path.name: re.sub(rb"search [\d.]+ s", b"", path.read_bytes()) for path in paths}


@pytest.mark.parametrize("line", CASES)
def test_the_same_record_and_files(run_cli, line):
    run = run_cli(*line.split(), "--json")
    written = contents("out")
    result = CASES[line]()
    paths = result.save("out")
    assert untimed(result.to_dict()) == untimed(run.records[0])
    assert sorted(path.name for path in paths) == sorted(written) != []
    assert (result.exit_status, result.is_final) == (run.status, True)
    # The command and Python have one owner for a result, so each replaces the other's.
    assert not Path("out/csp-iu-earlier").exists()
    result.save("fresh")
    assert contents("fresh") == written


@pytest.mark.parametrize("line", WITHOUT_FILES)
def test_a_result_with_no_files_is_saved_as_its_record(run_cli, line):
    result = WITHOUT_FILES[line]()
    assert untimed(result.to_dict()) == untimed(run_cli(*line.split(), "--json").records[0])
    (path,) = result.save("out")
    assert json.loads(path.read_text()) == result.to_dict()


def test_unsaved_labellings_are_in_the_record(run_cli):
    record = csp_iu.labelings(Scene.grid(4, 2), "agrarian").to_dict()
    assert untimed(record) == untimed(run_cli("enumerate", *GRID.split(), "--json").records[0])
    assert len(record["labelings"]) == 10


def test_a_solution(run_cli):
    network = csp_iu.Network.from_arrays([[0, 2], [3, 1]], [[0, 1]], [np.eye(2)])
    csp_iu.write_network(network, "network.wcsp")
    (record,) = run_cli("solve", "network.wcsp", "-o", "out/network.solution.csv", "--json").records
    written, solution = contents("out"), csp_iu.solve(network)
    solution.save("out")
    assert untimed(solution.to_dict()) == untimed(record) | {"input": "network"}
    assert contents("out") == written
    assert isinstance(solution, csp_iu.Solution)


@pytest.mark.parametrize("command", ["solve", "count"])
def test_a_network_is_named_after_its_file(run_cli, command):
    Path("models").mkdir()
    network = csp_iu.Network.from_arrays([[0, 2], [3, 1]], [[0, 1]], [np.eye(2)])
    csp_iu.write_network(network, "models/n.uai")
    (record,) = run_cli(command, "models/n.uai", "--json").records
    result = getattr(csp_iu, command)(csp_iu.read_network("models/n.uai"))
    assert untimed(result.to_dict()) == untimed(record)
    assert result.save("out")[0].name.startswith("n.")


def test_what_was_learned_opens_from_another_folder(run_cli):
    Path("base.yaml").write_text("labels: [sky, grass, water]\n")
    shutil.copy(csp_iu.load_knowledge("house").path.with_name("grammars") / "rectangle.yaml", ".")
    boxed = "labels: {water: {looks: [{outline: ./rectangle.yaml}, {y: [0, 1]}]}}"
    Path("seed.yaml").write_text(f"extend: base.yaml\n{boxed}\n")
    line = "learn scene.png best.png -k seed.yaml -o new.yaml --classifier bayes --json"
    (record,) = run_cli(*line.split()).records
    learned = csp_iu.learn("scene.png", "best.png", "seed.yaml", "new.yaml", classifier="bayes")
    assert learned.to_dict() == record
    assert learned.save("deep/out") == [Path("deep/out/new.yaml"), Path("deep/out/new.npz")]
    expected = csp_iu.interpret(scene(), "new.yaml").cost
    Path("new.npz").unlink()
    assert csp_iu.load_knowledge("deep/out/new.yaml").files[1].samefile("rectangle.yaml")
    assert csp_iu.interpret(scene(), "deep/out/new.yaml").cost == expected


def test_parts_are_recorded_as_interpret_records_them():
    result = csp_iu.interpret(scene(), "kb.yaml")
    (path,) = csp_iu.find_parts(result, "kb.yaml", "pond").save("out")
    assert path.name == "scene.parts.json"
    pond = result.to_dict()["models"]["pond"]
    assert len(pond["instances"]) == 2
    assert pond.items() <= json.loads(path.read_text()).items()


def test_results_of_arrays_move_aside_unless_they_are_the_same():
    for labels, moved in ((BEST % 2, 0), (BEST % 2, 0), (BEST * 0, 1)):
        csp_iu.check(labels[SEGMENTS], "kb.yaml").save("out")
        assert len(list(Path("out").glob("csp-iu-earlier/*/mask.violations.png"))) == moved


def test_a_result_belongs_to_the_photo_as_it_was_read():
    first = csp_iu.interpret(scene(), "kb.yaml")
    write_picture("scene.png", GREEN)
    csp_iu.interpret(scene(), "kb.yaml").save("out")
    first.save("out")
    assert list(Path("out").glob("csp-iu-earlier/*/scene.labels.png"))


def test_saving_keeps_an_index_true(run_cli):
    write_picture("other.png")
    run_cli("interpret", "scene.png", "other.png", "-k", "kb.yaml", "-o", "out")
    write_picture("other.png", BLACK)
    csp_iu.interpret(Scene.from_image("other.png"), "kb.yaml").save("out")
    page = Path("out/index.html").read_text(encoding="utf-8")
    assert "1 infeasible" in page
    assert 'src="other.thumbnail.jpg"' in page


def test_saving_never_replaces_an_input():
    Path("best.png").rename("scene.labels.png")
    result = csp_iu.interpret(scene(), "kb.yaml", pins="scene.labels.png")
    with pytest.raises(csp_iu.InputError, match="would replace an input"):
        result.save(".")


def test_pixels_in_no_region_are_counted():
    kb = csp_iu.parse_knowledge(KNOWLEDGE + "ignore: [9]\n")
    mask = np.where(SEGMENTS == 0, 9, BEST[SEGMENTS])
    Path("holed.yaml").write_text("labels: [a, b, c]\nignore: [9]\n")
    results = [
        csp_iu.check(mask, kb),
        csp_iu.repair(mask, kb),
        csp_iu.interpret(Scene.from_mask(mask), "holed.yaml"),
        csp_iu.interpret(scene(), kb),
    ]
    assert [each.to_dict()["left_out"] for each in results] == [100, 100, 100, 0]


def test_a_count_can_travel():
    kb = csp_iu.parse_knowledge("labels: [a, b]\nrules: [at most 1 a]")
    count = csp_iu.count(Scene.grid(3, 1), kb, possible=True)
    assert pickle.loads(pickle.dumps(count)).to_dict() == count.to_dict()


def test_a_volume_has_a_record_and_pictures():
    volume = Scene.from_mask(np.arange(2).repeat(150).reshape(6, 5, 10))
    result = csp_iu.interpret(volume, csp_iu.parse_knowledge("labels: [a, b]"))
    assert result.to_dict()["area"] == 300
    endings = [path.name.partition(".")[2] for path in result.save("out")]
    assert endings == ["labels.npy", "regions.csv", "overlay.png", "report.html"]
