from dataclasses import replace

import pytest

from csp_iu import language
from csp_iu.errors import InputError
from csp_iu.language import (
    TOUCHES,
    Area,
    BorderShare,
    Containment,
    EdgeBan,
    EdgeContact,
    Exclusion,
    LabelSet,
    ObjectBound,
    PairBan,
    Quantity,
    Related,
    Relation,
    Tally,
    Threshold,
    Total,
    add_rules,
    parse_knowledge,
)

KNOWLEDGE = parse_knowledge("""
labels: [a, b, c]
groups: {ab: [a, b]}
relations:
  behind: touches and a.bottom < b.bottom
  far behind: behind and a.y < 0.5
  below: mostly below
""")
A, B, C, AB, AC, BC = map(LabelSet, [(0,), (1,), (2,), (0, 1), (0, 2), (1, 2)])


def rule(sentence, knowledge=KNOWLEDGE):
    return add_rules(knowledge, [sentence]).rules[-1]


def always(subject, relation, target):
    return ObjectBound((subject,), Related(relation=relation, target=target), at_least(1, ""))


def at_least(value, unit):
    return Threshold(True, Quantity(value, unit))


def at_most(value, unit):
    return Threshold(False, Quantity(value, unit))


def pair(text):
    return language.parse_condition(text, pair=True)


@pytest.mark.parametrize(
    ("sentence", "shape"),
    [
        ("a never touches b or c", PairBan(TOUCHES, Exclusion(A, BC))),
        ("AB Never Mostly Left Of C.", PairBan(Relation("mostly", "left of"), Exclusion(AB, C))),
        ("a never below b", PairBan(Relation("mostly", "below"), Exclusion(A, B))),
        ("a only directly above b", PairBan(Relation("directly", "above"), Exclusion(A, B, True))),
        ("a touches b only if a.y < 0.5.", PairBan(TOUCHES, Exclusion(A, B), pair("a.y < 0.5"))),
        ("a always within 30px of b", always(A, Relation("within", None, Quantity(30, "px")), B)),
        ("a always within 30 of b", always(A, Relation("within", None, Quantity(30, "px")), B)),
        ("a always within 9 m of b", always(A, Relation("within", None, Quantity(9, "m")), B)),
        ("a always anywhere right of b", always(A, Relation("anywhere", "right of"), B)),
        (
            'a never "far behind" b',
            PairBan(
                replace(TOUCHES, condition=pair("a.bottom < b.bottom and a.y < 0.5")),
                Exclusion(A, B),
            ),
        ),
        ("a never touches edge", EdgeBan(A, None)),
        (
            "a always touches left edge",
            ObjectBound((A,), EdgeContact(side="left"), at_least(1, "")),
        ),
        ("only a or c touches top edge", EdgeBan(AC, "top", only=True)),
        ("a always inside b", Containment(A, "inside", B)),
        ("a never inside b", Containment(A, "not inside", B)),
        ("a inside b becomes c", Containment(A, "not inside", B, becomes=2)),
        ("a always contains b", Containment(A, "contains", B)),
        ("at least 2 a", Total(A, Tally(2, None))),
        ("at most 0 ab", Total(AB, Tally(0, 0))),
        ("exactly 3 a", Total(A, Tally(3, 3))),
        ("every ab has area>=40", ObjectBound((AB,), Area(), at_least(40, "px"))),
        ("every inner a has area ≥ 0.5ha", ObjectBound((A,), Area(), at_least(0.5, "ha"), True)),
        ("every object has Area at most 9 m²", ObjectBound((A, B, C), Area(), at_most(9, "m2"))),
        (
            "every inner object except ab has area ≤ 2%.",
            ObjectBound((C,), Area(), at_most(2, "%"), True),
        ),
        (
            "every a has border with b>=40%",
            ObjectBound((A,), BorderShare(target=B), at_least(40, "%")),
        ),
        ("a covers <= 30 %", Total(A, at_most(30, "%"))),
    ],
)
def test_meaning(sentence, shape):
    parsed = rule(sentence)
    assert parsed.shape == shape
    assert parsed.is_hard
    assert parsed.source.text == sentence


@pytest.mark.parametrize("predicate", ["touches b", "inside b", "touches top edge", "contains b"])
@pytest.mark.parametrize(
    ("soft", "hard"), [("often", "always"), ("seldom", "never"), ("rarely", "never")]
)
def test_soft_words_are_hard_words_at_weight_one(soft, hard, predicate):
    parsed = rule(f"a {soft} {predicate}")
    assert (parsed.shape, parsed.weight) == (rule(f"a {hard} {predicate}").shape, 1)


@pytest.mark.parametrize(
    "name",
    ["no", "1", "007", "true", "null", "=1+1", "<script>", "forêt", "semi-urban", "area", "misc."],
)
def test_unusual_names_need_no_quotes(name):
    knowledge = parse_knowledge(f"labels: [other, {name}]")
    assert knowledge.label_names == ["other", name]
    for sentence in (f"{name} never touches {name}", f"at most 1 {name}.", f"{name} covers<=5"):
        subject, *_ = rule(sentence, knowledge).shape.label_sets
        assert (subject.indices, subject.text) == ((1,), name)


def test_quotes_case_and_accents():
    knowledge = parse_knowledge("labels: [bare soil, edge, Road, road, forêt]")
    assert rule('"Bare Soil" never touches "edge"', knowledge).shape.table.target.indices == (1,)
    assert rule(
        "\u201cbare soil\u201d never touches Road", knowledge
    ).shape.table.target.indices == (2,)
    assert rule("road never touches FORE\u0302T", knowledge).shape.table.target.indices == (4,)
    assert isinstance(rule("road never touches edge", knowledge).shape, EdgeBan)
    with pytest.raises(InputError, match="more than one way"):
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
        ("roof never above wall", "`roof never mostly above wall`.*anywhere above.*centred above"),
        ("roof never touches", "ends too soon; expected .* a label"),
        ('roof never touches "bare sol"', "did you mean 'bare soil'"),
        ("roof never touches wall, top", "`roof never touches wall or top`"),
        ("{roof never touches wall, weight: 2}", "written {rule: roof never touches wall,"),
        ("every roof has area >= 40 m", "m is a length"),
        ("every roof has area >= 40 yd2", "unknown unit 'yd2'; choose from px"),
        ("every roof has area >= 1,000", "without commas"),
        ("every roof has border with wall >= 40", "written with %"),
        ("roof covers <= 0.3", "write 30%"),
        ("roof covers <= 130%", "too large"),
        ("at most 1.5 roof", "whole number"),
        ("roof never within 3 ha of wall", "px, m, km, ft, cm, mm or um"),
        ("roof inside wall becomes roof", "still break"),
        ("roof touches wall only if y < 1", "a.y or b.y"),
    ],
)
def test_mistakes(sentence, message):
    text = f"labels: [roof, wall, bare soil, top]\nrules:\n  - at most 1 roof\n  - {sentence}"
    with pytest.raises(InputError, match=f"^kb.yaml:4: .*{message}"):
        parse_knowledge(text, "kb.yaml")


@pytest.mark.parametrize(
    ("sentence", "labels", "features", "depends_on_regions"),
    [
        ("a only touches c", [0, 2], set(), False),
        ("a always behind c", [0, 2], {"bottom"}, True),
        ("b behind c only if a.x < b.x", [1, 2], {"bottom", "x"}, True),
        ("a always below b", [0, 1], set(), True),
        ("ab never within 3 px of b", [0, 1], set(), True),
        ("a never within 3 px of b", [0, 1], set(), False),
        ("every object except ab has border with a >= 5%", [0, 2], set(), False),
    ],
)
def test_what_a_rule_knows_of_itself(sentence, labels, features, depends_on_regions):
    parsed = rule(sentence)
    assert parsed.labels == labels
    assert {name for each in parsed.shape.conditions for name in each.features} == features
    assert parsed.shape.depends_on_regions == depends_on_regions
