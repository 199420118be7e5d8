"""Knowledge bases that are built in code, and saved."""

import dataclasses
import math
from pathlib import Path

import numpy as np
import pytest

import csp_iu
from csp_iu import InputError, add_rules, load_knowledge, parse_knowledge, save_knowledge
from csp_iu.language import bundled_names

LABELS = {"labels": ["sky", "sea"]}


def rules_of(kb):
    return sorted((rule.source.text, rule.weight or 0, rule.name or "") for rule in kb.rules)


def test_a_dict_says_what_its_yaml_does():
    kb = load_knowledge(
        {
            "labels": {
                "sky": {"value": np.uint8(7), "color": "#87ceeb", "looks": {"y": (0, math.inf)}},
                "no": {"color": np.array([1, 2, 3])},
                "1e3": None,
            },
            "rules": ["sky never touches no", {"rule": "at most 1 sky", "weight": np.float32(2)}],
        }
    )
    assert kb.label_names == ["sky", "no", "1e3"]
    sky, second, _ = kb.labels
    assert (sky.value, sky.color, second.color) == (7, (135, 206, 235), (1, 2, 3))
    assert sky.looks[0].ranges[0].high == math.inf
    assert [rule.weight for rule in kb.rules] == [None, 2]
    assert not csp_iu.check([[0, 1]], LABELS | {"rules": ["sky never touches sea"]}).passed


def test_rules_take_weights_and_names():
    entries = ["at most 1 sky", {"rule": "at most 1 sea", "weight": 5, "name": "one sea"}]
    assert rules_of(add_rules(LABELS, entries, weight=2)) == [
        ("at most 1 sea", 5, "one sea"),
        ("at most 1 sky", 2, ""),
    ]
    assert add_rules(LABELS, {"rule": "at most 1 sky"}).rules[0].is_hard


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: load_knowledge(7), "not int"),
        (lambda: load_knowledge({"labels": {"sky", "sea"}}), "^labels should be .* not set"),
        (lambda: load_knowledge(LABELS | {"smoothing": "much"}), "^smoothing should be a number"),
        (lambda: load_knowledge(LABELS | {"rules": [len]}), "^rules > item 1 should be"),
        (lambda: load_knowledge({}), "needs 'labels'"),
        (lambda: parse_knowledge(LABELS), "load_knowledge takes a dict"),
        (lambda: add_rules(None, "at most 1 sky"), "not NoneType"),
        (lambda: add_rules(LABELS, 3), "a rule is a sentence"),
        (lambda: add_rules(LABELS, [("at most 1 sky", 2)]), "a rule is a sentence"),
        (lambda: add_rules(LABELS, "at most 1 sky", weight=-1), "weight should be greater"),
        (lambda: add_rules(LABELS, "at most 1 sky", weight=True), "weight should be a number"),
        (lambda: add_rules(LABELS, {"rule": "at most 1 sky", "wieght": 1}), "mean 'weight'"),
        (lambda: save_knowledge(LABELS, 3), "ends in .yaml"),
    ],
)
def test_a_wrong_type_is_an_input_error(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


@pytest.mark.parametrize("name", bundled_names())
def test_a_saved_knowledge_base_is_the_same_from_any_folder(tmp_path, name):
    kb = load_knowledge(name)
    kb = add_rules(kb, f'at most 3 "{kb.label_names[0]}"', weight=0.5)
    save_knowledge(kb, path := tmp_path / "new" / "copy.yaml")
    saved = load_knowledge(path)
    assert rules_of(saved) == rules_of(kb)
    assert [(each.name, each.value, each.color) for each in saved.labels] == [
        (each.name, each.value, each.color) for each in kb.labels
    ]
    if kb.evidence is not None and "weights" in kb.evidence.options:
        assert (path.parent / saved.evidence.options["weights"]).is_file()


def test_saving_keeps_comments_grammars_and_every_rule(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("box.yaml").write_text(
        Path(load_knowledge("house").path)
        .with_name("grammars")
        .joinpath("rectangle.yaml")
        .read_text()
    )
    Path("parent.yaml").write_text("labels: [sky]\nrules: [{rule: at most 1 sky, name: one}]")
    Path("kb.yaml").write_text(
        "# Mine.\nextend: parent.yaml\nlabels: {sea: {looks: {outline: box.yaml}}}"
    )
    kb = add_rules("kb.yaml", "at most 2 sea")
    for path in ("kb.yaml", "elsewhere/kb.yaml"):
        save_knowledge(kb, path)
        assert Path(path).read_text().startswith("# Mine.")
        assert rules_of(saved := load_knowledge(path)) == rules_of(kb)
        assert saved.files[1].samefile("box.yaml")
    for spoilt, path, message in [
        (kb, "parent.yaml", "extend itself"),
        (add_rules(kb, {"rule": "at most 4 sky", "name": "one"}), "a.yaml", "rename it"),
        (dataclasses.replace(kb, smoothing=1), "a.yaml", "no text to save"),
    ]:
        with pytest.raises(InputError, match=message):
            save_knowledge(spoilt, path)
    assert Path("parent.yaml").read_text().startswith("labels")
    assert not Path("a.yaml").exists()
