import math
import runpy
from pathlib import Path

import numpy as np
import pytest

from csp_iu import InputError, Scene, classify, parse_knowledge

EXAMPLE = Path(__file__).parents[2] / "examples" / "scene_classes.py"
DARK, LIGHT = "{looks: {intensity: [null, 100]}}", "{looks: {intensity: [100, .inf]}}"


def halves():
    """Eight dark pixels beside eight light ones."""
    sides = np.repeat([[0, 0, 1, 1]], 4, axis=0)
    return Scene.from_image(np.uint8([[40] * 3, [200] * 3])[sides], sides)


def costs(*texts, **options):
    kbs = [parse_knowledge(text, f"{number}.yaml") for number, text in enumerate(texts)]
    found = classify(halves(), kbs, **options)
    return {int(each.name): each.result.cost for each in found.ranking}


def test_neither_more_labels_nor_fewer_looks_decide():
    found = costs(
        "labels: [anything]",
        "labels: [one, two, three]",
        f"labels: {{dark: {DARK}, rest: {{}}}}",
        f"labels: {{dark: {DARK}, light: {LIGHT}}}",
        f"labels: {{dark: {DARK}, light: {LIGHT}, night: {DARK}, spare: {{}}}}",
        f"labels: {{dark: {DARK}}}",
    )
    half = 8 * math.log(10)
    assert found == pytest.approx({3: 0, 4: 0, 2: half, 0: 2 * half, 1: 2 * half, 5: math.inf})
    assert list(found) == [3, 4, 2, 0, 1, 5]


def test_scores_and_pins_speak_of_all_the_labels():
    scores = np.array([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]])
    classes = "labels: [a, b]", "labels: [c, b]"
    expected = {0: -8 * math.log(0.5 * 0.1), 1: -8 * math.log(0.25 * 0.8)}
    assert costs(*classes, scores=scores) == pytest.approx(expected)
    pinned = costs(*classes, scores=scores, pins={(0, 0): "a"})
    assert pinned == pytest.approx({0: expected[0], 1: math.inf})


def test_the_excess_is_split():
    labels = f"labels: {{dark: {DARK}, light: {LIGHT}}}\nborder_depth: 1\n"
    kbs = [labels + "rules: [dark seldom touches light]", labels]
    found = classify(halves(), map(parse_knowledge, kbs))
    assert (found.status, found.best.name) == ("optimal", "knowledge (2)")
    excess = vars(found.ranking[1].excess)
    assert excess == {"evidence": 0, "smoothing": 0, "rules": 4, "invention": 0}


def test_a_classifier_is_not_compared_with_looks():
    scene = Scene.from_image(np.random.default_rng(0).integers(256, size=(40, 40, 3), dtype="u1"))
    with pytest.raises(InputError, match="cannot be compared"):
        classify(scene, ["outdoor", "outdoor-ranges"])


def test_house_scene_and_road_scene(run_cli, capsys):
    results = runpy.run_path(str(EXAMPLE))["results"]
    capsys.readouterr()
    for drawing, name, own in (
        ("homestead", "house-scene", {"house", "garage", "driveway"}),
        ("highway", "road-scene", {"guardrail", "pole"}),
    ):
        best = results[drawing].best
        assert best.name == name
        assert set(best.result.label_names) == {"road", "other", "tree", "car", *own}
    clash = {each.origin.source.text for each in results["highway"].ranking[1].conflict.members}
    assert clash == {"at least 1 house", "the looks of house"}

    classes = "-k", "road-scene", "-k", "house-scene"
    run = run_cli("interpret", "homestead.png", "highway.png", *classes, "--json")
    assert run.status == 0
    assert {each["input"]: each["class"] for each in run.records} == {
        "homestead.png": "house-scene",
        "highway.png": "road-scene",
    }
    assert "road-scene" in run_cli("interpret", "homestead.png", "highway.png", *classes).out
    assert "at least 1 house" in run_cli("interpret", "highway.png", *classes).out
    assert run_cli("interpret", "highway.png", *classes, "--top", 2).status == 2
