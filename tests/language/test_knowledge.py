import contextlib
import json
import math
import random
import re
from pathlib import Path

import jsonschema
import pytest

from csp_iu.errors import InputError
from csp_iu.language import (
    Quantity,
    add_rules,
    bundled_names,
    check_features,
    knowledge_schema,
    load_knowledge,
    parse_condition,
    parse_document,
    parse_knowledge,
    used_features,
)

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "language.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]


def test_the_manuals_example():
    knowledge = parse_knowledge(EXAMPLE, "harbour.yaml")
    assert knowledge.name == "harbour"
    assert knowledge.label_names == ["sky", "water", "quay", "boat", "buoy"]
    assert [label.value for label in knowledge.labels] == [0, 1, 2, 10, 4]
    assert knowledge.labels[0].color == (0x9E, 0xCA, 0xE1)
    daylight, sunset = knowledge.labels[0].looks
    ranges = [(r.feature, r.low, r.high, r.weight, r.veto) for r in daylight.ranges + sunset.ranges]
    assert ranges == [
        ("hue", 190, 240, 1, True),
        ("intensity", 140, math.inf, 2, False),
        ("hue", 340, 40, 1, True),
    ]
    assert sunset.where.text == "y < 0.4"
    assert knowledge.ignore == (255, (0, 0, 0))
    assert [rule.weight for rule in knowledge.rules] == [None, None, None, 1, None, 3]
    assert knowledge.rules[-1].name == "boats float"
    assert knowledge.keep == (3, 4)
    assert knowledge.smoothing == 0.2


def test_settings():
    knowledge = parse_knowledge("""
        labels: [a, b]
        border_depth: 3 %
        freeze: B
        segmenter: {method: slic, regions: 300}
        evidence: ranges
        context: {crf: {steps: 5}, relaxation: }
        compatibility: {labels: [b, a], matrix: [[1, -1], [0, 1]], relation: directly above}
    """)
    assert knowledge.border_depth == Quantity(3, "%")
    assert knowledge.freeze == (1,)
    assert (knowledge.segmenter.name, knowledge.segmenter.options) == ("slic", {"regions": 300})
    assert (knowledge.evidence.name, knowledge.evidence.options) == ("ranges", {})
    assert [method.options for method in knowledge.context.values()] == [{"steps": 5}, {}]
    (rule,) = knowledge.rules
    matrix = rule.shape.table
    assert (matrix.labels, matrix.entries, rule.is_hard) == ((1, 0), ((1, -1), (0, 1)), True)
    assert parse_knowledge("labels: [a]\nborder_depth: 8").border_depth == Quantity(8, "px")


def test_default_colours_are_distinct():
    others = "".join(f"  label{number}:\n" for number in range(999))
    knowledge = parse_knowledge(f'labels:\n{others}  last: {{color: "#4e79a7"}}')
    assert len({label.color for label in knowledge.labels}) == 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("  b: {colour: red}", "unknown key 'colour'; did you mean 'color'"),
        ("  b: {color: reddish}", "not a colour"),
        ("  b: {color: '#ff0000'}", "colour #ff0000 of 'b' belongs to 'a'"),
        ("  b: true", "whole number, not 'true'"),
        ("  b: 0", "value 0 of 'b' belongs to 'a'"),
        ("  b:\nignore: [1]", "value 1 of 'b' .* 'ignore'"),
        ("  b: {looks: {red: [9, 1]}}", "lower end comes first"),
        ("  b: {looks: {red: [1]}}", "at least 2"),
        ("  b: {looks: {red: [nan, 1]}}", "no value lies"),
        ("  b: {looks: {hue: [-20, 20]}}", "may wrap"),
        ("  b: {looks: {red: 5}}", "needs a range"),
        ("  b: {looks: {were: x > 1}}", "did you mean 'where'"),
        ("  b: {looks: [{red: {range: [1, 2], vetoe: no}}]}", "did you mean 'veto'"),
        ("rule: []", "did you mean 'rules'"),
        ("rules: a never touches a", "should be a list"),
        ("rules: [{rule: a never touches a, weight: 0}]", "greater than 0"),
        ("format: 2\nnovelty: 1", "upgrade"),
        ("connectivity: 18", "4, 8, 6 or 26"),
        ("smoothing: 0,3", "should be a number"),
        ("groups: {g: [aa]}", "did you mean 'a'"),
        ("groups: {a: [a]}", "already a label"),
        ("relations: {inside: touches}", "keyword"),
        ("features: {f: g + 1, g: 2 * f}", "f uses g uses f"),
        ("features: {f: x > 1}", "needs a number"),
        ("bands: [red, red]", "twice"),
        ("border_depth: 3 m", "8 px or 3%"),
        ("compatibility: [{matrix: [[1, 1]]}]", "needs 1 entries, not 2"),
        ("compatibility: [{matrix: [[2]]}]", "less than or equal to 1"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=f"^kb.yaml:3: .*{message}"):
        parse_knowledge(f"labels:\n  a: {{color: red}}\n{text}", "kb.yaml")


def test_features():
    text = """labels: {a: {looks: {vigour: [0, 1]}}}
features:
  vigour: 2 * ndvi
  ndvi: (nir - red) / (nir + red)
  size: sqrt(area)
rules: [a touches a only if a.size > b.y]"""
    knowledge = parse_knowledge(text, "kb.yaml")
    assert list(knowledge.features).index("ndvi") < list(knowledge.features).index("vigour")
    assert used_features(knowledge) == {"nir", "red", "area", "y"}
    assert used_features(knowledge, looks=False) == {"area", "y"}
    check_features(knowledge, ["area", "y"], looks=False)
    with pytest.raises(InputError, match=r"^kb\.yaml:4: .*'nir'; did you mean 'NIR'"):
        check_features(knowledge, ["area", "y", "red", "NIR"])


def test_a_slip_in_a_feature_that_nothing_uses_is_refused():
    knowledge = parse_knowledge("labels: [a]\nfeatures: {lush: gren - red}", "kb.yaml")
    check_features(knowledge, ["area"], looks=False)
    with pytest.raises(InputError, match=r"^kb\.yaml:2: .*'gren'; did you mean 'green'"):
        check_features(knowledge, ["red", "green"])


@pytest.mark.parametrize(
    "line", ["smoothing: 1e308", "rules: [{rule: a never touches b, weight: 1e308}]"]
)
def test_a_weight_that_could_overflow_is_refused(line):
    with pytest.raises(InputError, match=r"^kb\.yaml:2: .*less than or equal to 10{15},"):
        parse_knowledge(f"labels: [a, b]\n{line}", "kb.yaml")


@pytest.mark.parametrize("name", bundled_names())
def test_bundled_names_yield_to_files_but_not_to_folders(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).mkdir()
    knowledge = load_knowledge(name)
    assert knowledge.name == name
    assert load_knowledge(knowledge) is knowledge
    jsonschema.validate(parse_document(knowledge.path.read_text()).root.plain(), knowledge_schema())
    Path(name).rmdir()
    Path(name).write_text("labels: [mine]")
    assert load_knowledge(name).label_names == ["mine"]


def test_a_missing_file_names_the_nearest(tmp_path):
    (tmp_path / "farm.yaml").touch()
    with pytest.raises(InputError, match=r"did you mean '.*farm\.yaml'"):
        load_knowledge(tmp_path / "fram.yaml")


def test_the_published_schema_is_current():
    """To renew it, write `json.dumps(knowledge_schema(), indent=2)` to the file."""
    schema = json.loads((DOCS / "knowledge.schema.json").read_text(encoding="utf-8"))
    assert schema == knowledge_schema()
    jsonschema.validate(parse_document(EXAMPLE).root.plain(), schema)
    jsonschema.validate({"labels": {"a": None, "b": 3, "c": {}}}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"labels": {"a": {"looks": {"hue": [1, 2, 3]}}}}, schema)


NOISE = [
    *"[]{}()<>=:,.-+*/#&!|%?@\"'\\\t\n é²0",
    "",
    "1e999",
    "null",
    "<<",
    "---",
    "*x",
    "&x ",
    "\n  ",
]


@pytest.mark.parametrize(
    ("originals", "read", "trials"),
    [
        ([EXAMPLE], parse_knowledge, 250),
        (
            re.findall(r"^\| `(.*?)`", MANUAL.partition("## Sentences")[2], re.MULTILINE),
            lambda text, known=parse_knowledge("labels: [A, B, C]"): add_rules(known, text),  # noqa: B008
            1500,
        ),
        (
            ["not (x + 1) * -y ** 2 < max(x, 3) <= 4 or abs(y) != 0.5 and x > 1"],
            lambda text: parse_condition(text).evaluate(len),
            1500,
        ),
    ],
    ids=["files", "sentences", "expressions"],
)
def test_damaged_text_is_read_or_refused_cleanly(originals, read, trials):
    rng = random.Random(0)
    accepted = 0
    for _ in range(trials):
        pieces = re.findall(r"\w+|\s+|.", rng.choice(originals))
        for _ in range(rng.randint(1, 3)):
            pieces[rng.randrange(len(pieces))] = rng.choice(rng.choice([NOISE, pieces]))
        with contextlib.suppress(InputError):
            read("".join(pieces))
            accepted += 1
    assert 0 < accepted < trials


@pytest.mark.parametrize(
    "text",
    [
        "labels: [a]\nsmoothing: true",
        "labels: [a]\nrules: [{rule: a never touches a, weight: true}]",
        "labels: [a]\ncompatibility: {matrix: [[true]]}",
        "labels: {a: {color: [0, true, 0]}}",
        "labels: {a: {looks: {red: [0, true]}}}",
        "labels: {a: {looks: {red: {range: [0, 1], weight: true}}}}",
    ],
)
def test_true_is_no_number(text):
    with pytest.raises(InputError, match="should be a number, not 'true'"):
        parse_knowledge(text)
