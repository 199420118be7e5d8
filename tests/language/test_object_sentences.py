import pytest

from csp_iu.errors import InputError
from csp_iu.language import Quantity, Relation, Threshold, add_rules, load_knowledge
from csp_iu.language.measures import INNER, Area, Bound, filters_of

KNOWLEDGE = load_knowledge(
    {
        "labels": ["a", "b", "c"],
        "groups": {"spine": ["c", "a"]},
        "relations": {"near": "within 5 px of", "far behind": "touches and a.y < b.y"},
    }
)


def shape(sentence, knowledge=KNOWLEDGE):
    return add_rules(knowledge, [sentence]).rules[-1].shape


@pytest.mark.parametrize(
    "rest",
    [
        "always touches b",
        "never near b",
        'never "far behind" b',
        "becomes b",
        "covers < 5%",
        "lines up in rows",
        "is equal in area",
    ],
)
@pytest.mark.parametrize("feature", ["bin", "north", "near", "lines", "overlaps"])
def test_a_filter_ends_at_the_verb_and_not_at_a_feature(feature, rest):
    condition = f"{feature} > 1 and 2 < {feature} + {feature}"
    texts = [each.text for each in shape(f"a with {condition} {rest}").conditions]
    assert condition in texts


@pytest.mark.parametrize("relation", ["touches", "near", '"far behind"', "within 3 px of"])
def test_a_filter_ends_at_a_counted_relation(relation):
    (subject,) = shape(f"every inner a with area >= 4 m² {relation} at least 2 b").subjects
    assert filters_of(subject) == (INNER, Bound(Area(), Threshold(True, Quantity(4, "m2"))))


def test_a_target_may_have_a_filter_the_edge_and_a_bearing():
    related = shape("a always within 2 km of b with area > 1 ha or top edge towards 360 degrees")
    assert related.measure.relation == Relation("within", None, Quantity(2, "km"), bearing=0)
    assert related.measure.edge == "top"
    assert related.measure.target.text == "b with area > 1 ha"


def test_if_joins_two_totals():
    implication = shape("if at least 2 a with area > 5 then at most 1 b")
    assert implication.premise == shape("at least 2 a with area > 5")
    assert implication.conclusion == shape("at most 1 b")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("every a has area between 1 and 5 ha", "every a has 1 ha <= area <= 5 ha"),
        ("every a has volume at least 5", "every a has area >= 5 px"),
        ("every a has mean(nir) > deviation(nir)", "every a has nir > nir_deviation"),
        ("every a has holes == 0", "every a has holes < 1"),
        ("a never centred north of b", "a never centred above b"),
        ("spine in order from north to south", "c or a in order from top to bottom"),
        ("a is equal in size", "every a is equal in area to within 10%"),
        ("a always touches b", "every a touches at least 1 b"),
    ],
)
def test_two_ways_to_say_one_thing(one, other):
    assert shape(one) == shape(other)


def test_a_negative_amount_keeps_its_unit():
    assert shape("every a has x - y > -5%") != shape("every a has x - y > -5")


@pytest.mark.parametrize("name", ["if", "inner", "is", "in", "then", "at", "lines", "north"])
def test_labels_may_be_called_after_keywords(name):
    knowledge = load_knowledge({"labels": [name, "b"]})
    for sentence in ("b never mostly above {}", "b always within 3 of {}", "b always inside {}"):
        assert shape(sentence.format(name), knowledge) == shape(sentence.format("a"))


@pytest.mark.parametrize("name", ["m", "overlaps", "centred", "north", "is", "towards"])
def test_relations_may_be_called_after_keywords(name):
    knowledge = load_knowledge({"labels": ["a", "b"], "relations": {name: "within 5 px of"}})
    assert shape(f"a never {name} b", knowledge) == shape("a never near b")
    assert shape("a never within 3 m of b", knowledge) == shape("a never within 3 m of b")


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("every a has area between 5 and 1", "lower end comes first.*between 1 and 5`"),
        ("every a has area >= 5 wheels", "unknown unit 'wheels'"),
        ("every a has area >= -5", "cannot be negative"),
        ("every a has area > 120%", "too large"),
        ("every a has height", "needs a condition"),
        ("every a has a.y > 0", "only one region"),
        ("a with area > never touches b", "ends too soon"),
        ("a always touches b towards 90 degrees", "goes with a distance"),
        ("a always within 5 of b towards 400 degrees", "from 0 to 360"),
        ("a always centred above b or edge", "cannot have the edge"),
        ("a in order from top to bottom", "is one label"),
        ("spine in order from top to left", "`spine in order from top to bottom`"),
        ("a is equal in hue", "area, width, height or depth"),
        ("a is nowhere thinner than 5 ha", "a distance is in"),
        ("a with area < 5 becomes spine", "is a group"),
    ],
)
def test_mistakes(sentence, message):
    with pytest.raises(InputError, match=message):
        shape(sentence)
