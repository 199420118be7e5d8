from pathlib import Path

import pytest

from csp_iu import InputError, load_knowledge, parse_knowledge
from csp_iu.evidence.trained import recipe_of

PARENT = """\
labels:
  sky: {color: skyblue, looks: {hue: [180, 250]}}
  wall: 7
groups: {solid: [wall]}
features: {dark: 255 - intensity}
relations: {over: directly above}
rules:
  - solid never over sky
  - every object has area >= 4
  - {rule: at most 1 sky, name: one sky}
smoothing: 0.5
"""
CHILD = """\
extend: base/parent.yaml
labels:
  sky: {looks: {dark: [0, 50]}}
  wall: {color: red}
  roof:
groups: {solid: [wall, roof]}
rules:
  - {rule: at most 2 sky, name: one sky}
  - roof always over wall
"""


@pytest.fixture(autouse=True)
def parent(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "parent.yaml").write_text(PARENT)


def load(tmp_path, text):
    (tmp_path / "child.yaml").write_text(text)
    return load_knowledge(tmp_path / "child.yaml")


def test_a_child_adds_and_overrides(tmp_path):
    kb = load(tmp_path, CHILD)
    sky, wall, _ = kb.labels
    assert (kb.name, kb.label_names, kb.smoothing) == ("child", ["sky", "wall", "roof"], 0.5)
    assert (sky.color, sky.looks[0].ranges[0].feature) == ((135, 206, 235), "dark")
    assert (wall.value, wall.color) == (7, (255, 0, 0))
    assert [(r.source.text, Path(r.source.file).name, r.source.line) for r in kb.rules] == [
        ("solid never over sky", "parent.yaml", 8),
        ("every object has area >= 4", "parent.yaml", 9),
        ("at most 2 sky", "child.yaml", 8),
        ("roof always over wall", "child.yaml", 9),
    ]
    assert kb.rules[0].shape.table.subject.indices == (1, 2)
    assert len(kb.rules[1].shape.subjects) == 3


def test_grandchildren_and_lists_of_labels(tmp_path):
    (tmp_path / "middle.yaml").write_text(CHILD)
    kb = load(tmp_path, "extend: middle.yaml\nlabels: [sky, 3]\nrules:\n")
    assert kb.label_names == ["sky", "wall", "roof", "3"]
    assert Path(kb.labels[0].looks[0].source.file).name == "middle.yaml"
    assert Path(kb.rules[0].source.file).name == "parent.yaml"


def test_a_bundled_parent_keeps_its_weights():
    kb = parse_knowledge("extend: outdoor")
    assert Path(recipe_of(kb).weights).samefile(recipe_of(load_knowledge("outdoor")).weights)


@pytest.mark.parametrize(
    ("child", "parent_text", "message"),
    [
        ("extend: stret", "", r"child\.yaml:1: .*did you mean 'street'"),
        ("extend: child.yaml", "", "child.yaml extends child.yaml"),
        ("", "extend: ../child.yaml", r"parent\.yaml:1: .*child.yaml extends parent.yaml extends"),
        ("", "labels: [a]\nrules: [a never touches b]", r"parent\.yaml:2: .*unknown label 'b'"),
        ("", "labels: [a]\nsmothing: 1", r"parent\.yaml:2: .*'smoothing'"),
        ("extend: street\nlabels: [x, x]", "", r"child\.yaml:2: .*listed twice"),
    ],
)
def test_mistakes(tmp_path, child, parent_text, message):
    (tmp_path / "base" / "parent.yaml").write_text(parent_text)
    with pytest.raises(InputError, match=message):
        load(tmp_path, child or "extend: base/parent.yaml")
