from dataclasses import fields, replace

import pytest

from csp_iu import language
from csp_iu.errors import InputError
from csp_iu.language import LabelSet, Quantity, Relation, Threshold, add_rules, parse_knowledge

KNOWLEDGE = parse_knowledge("""
labels: [a, b, c]
groups: {ab: [a, b]}
relations:
  behind: touches and a.bottom < b.bottom
  far behind: behind and a.y < 0.5
  below: mostly below
""")
A, B, C, AB = (0,), (1,), (2,), (0, 1)
TOUCHES = Relation("touches")


def rule(sentence, knowledge=KNOWLEDGE):
    return add_rules(knowledge, [sentence]).rules[-1]


def plain(value):
    if isinstance(value, tuple):
        return [plain(each) for each in value]
    return value.indices if isinstance(value, LabelSet) else value


def at_least(value, unit):
    return Threshold(True, Quantity(value, unit))


def at_most(value, unit):
    return Threshold(False, Quantity(value, unit))


def pair(text):
    return language.parse_condition(text, pair=True)


@pytest.mark.parametrize(
    ("sentence", "kind", "parts"),
    [
        ("a never touches b or c", "Never", [A, TOUCHES, (1, 2)]),
        ("AB Never Mostly Left Of C.", "Never", [AB, Relation("mostly", "left of"), C]),
        ("a never below b", "Never", [A, Relation("mostly", "below"), B]),
        ("a only directly above b", "Only", [A, Relation("directly", "above"), B]),
        ("a touches b only if a.y < 0.5.", "OnlyIf", [A, TOUCHES, B, pair("a.y < 0.5")]),
        (
            "a always within 30px of b",
            "Always",
            [A, Relation("within", None, Quantity(30, "px")), B],
        ),
        ("a always within 9 m of b", "Always", [A, Relation("within", None, Quantity(9, "m")), B]),
        ("a always anywhere right of b", "Always", [A, Relation("anywhere", "right of"), B]),
        (
            'a never "far behind" b',
            "Never",
            [A, replace(TOUCHES, condition=pair("a.bottom < b.bottom and a.y < 0.5")), B],
        ),
        ("a never touches edge", "NeverAtEdge", [A, None]),
        ("a always touches left edge", "AlwaysAtEdge", [A, "left"]),
        ("only a or c touches top edge", "OnlyAtEdge", [(0, 2), "top"]),
        ("a always inside b", "AlwaysInside", [A, B]),
        ("a never inside b", "NeverInside", [A, B, None]),
        ("a inside b becomes c", "NeverInside", [A, B, 2]),
        ("a always contains b", "Contains", [A, B]),
        ("at least 2 a", "Count", [A, 2, None]),
        ("at most 0 ab", "Count", [AB, 0, 0]),
        ("exactly 3 a", "Count", [A, 3, 3]),
        ("every ab has area>=40", "Area", [[AB], False, at_least(40, "px")]),
        ("every inner a has area ≥ 0.5ha", "Area", [[A], True, at_least(0.5, "ha")]),
        ("every object has area at most 9 m²", "Area", [[A, B, C], False, at_most(9, "m2")]),
        ("every inner object except ab has area ≤ 2%.", "Area", [[C], True, at_most(2, "%")]),
        ("every a has border with b>=40%", "BorderShare", [[A], False, B, at_least(40, "%")]),
        ("a covers <= 30 %", "Cover", [A, at_most(30, "%")]),
    ],
)
def test_meaning(sentence, kind, parts):
    parsed = rule(sentence)
    assert type(parsed) is getattr(language, kind)
    assert [plain(getattr(parsed, each.name)) for each in fields(parsed)[3:]] == parts
    assert parsed.is_hard
    assert parsed.source.text == sentence


@pytest.mark.parametrize("predicate", ["touches b", "inside b", "touches top edge", "contains b"])
@pytest.mark.parametrize(
    ("soft", "hard"), [("often", "always"), ("seldom", "never"), ("rarely", "never")]
)
def test_soft_words_are_hard_words_at_weight_one(soft, hard, predicate):
    if (hard, predicate) == ("never", "contains b"):
        with pytest.raises(InputError, match="not 'contains'"):
            rule(f"a {soft} {predicate}")
        return
    parsed = rule(f"a {soft} {predicate}")
    assert parsed == replace(rule(f"a {hard} {predicate}"), weight=1, source=parsed.source)


@pytest.mark.parametrize(
    "name",
    ["no", "1", "007", "true", "null", "=1+1", "<script>", "forêt", "semi-urban", "area", "misc."],
)
def test_unusual_names_need_no_quotes(name):
    knowledge = parse_knowledge(f"labels: [other, {name}]")
    assert knowledge.label_names == ["other", name]
    for sentence in (f"{name} never touches {name}", f"at most 1 {name}.", f"{name} covers<=5"):
        assert rule(sentence, knowledge).subject == LabelSet((1,), name)


def test_quotes_case_and_accents():
    knowledge = parse_knowledge("labels: [bare soil, edge, Road, road, forêt]")
    assert rule('"Bare Soil" never touches "edge"', knowledge).target.indices == (1,)
    assert rule("\u201cbare soil\u201d never touches Road", knowledge).target.indices == (2,)
    assert rule("road never touches FORE\u0302T", knowledge).target.indices == (4,)
    assert isinstance(rule("road never touches edge", knowledge), language.NeverAtEdge)
    with pytest.raises(InputError, match="did you mean"):
        rule("ROAD never touches edge", knowledge)


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("roof nevr touches wall", "unknown word 'nevr'; did you mean 'never'"),
        ("roof never tuoches wall", "did you mean 'touches'"),
        ("roof never touches wal", "unknown label 'wal'; did you mean 'wall'"),
        ("roof never touches zzz", "unknown label 'zzz'; choose from roof, wall"),
        ("roof never touches edg", "did you mean 'edge'"),
        ("evry roof has area >= 4", "did you mean 'every'"),
        ("roof never above wall", "'directly above'.*'mostly above'.*'anywhere above'"),
        ("roof touches wall", "put 'never', 'always'"),
        ("roof never touches", "ends too soon; expected .* a label"),
        ("bare soil never touches roof", 'in quotes: "bare soil"'),
        ("roof never touches top", 'write "top" in quotes'),
        ("every roof has area > 40", "'>=' or '<='.*not '>'"),
        ("roof never touches wall, top", "join labels with 'or'"),
        ("{roof never touches wall, weight: 2}", "written {rule: roof never touches wall,"),
        ("every roof has area >= 40 m", "m is a length"),
        ("every roof has area >= 40 cm2", "did you mean 'm2'"),
        ("every roof has area >= 1,000", "without commas"),
        ("every roof has border with wall >= 40", "written with %"),
        ("roof covers <= 0.3", "write 30%"),
        ("roof covers <= 130%", "too large"),
        ("at most 1.5 roof", "whole number"),
        ("roof never within 3 ha of wall", "px, m, km or ft"),
        ("roof inside wall becomes roof", "still break"),
        ("roof touches wall only if y < 1", "a.y or b.y"),
    ],
)
def test_mistakes(sentence, message):
    text = f"labels: [roof, wall, bare soil, top]\nrules:\n  - at most 1 roof\n  - {sentence}"
    with pytest.raises(InputError, match=f"^kb.yaml:4: .*{message}"):
        parse_knowledge(text, "kb.yaml")
