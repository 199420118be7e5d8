import random
import re

import pytest

from csp_iu.errors import InputError
from csp_iu.language import add_rules, load_knowledge
from csp_iu.language.doubts import DOUBTS
from csp_iu.language.plain_wording import english

LABELS = ["sky", "road", "car", "pole", "person", "bus", "shelf", "traffic_light", "bare soil"]
KNOWLEDGE = load_knowledge(
    {
        "labels": [*LABELS, "trees", "L1", "L2", "PriceTag"],
        "groups": {"vertebra": ["L1", "L2"]},
        "relations": {"overhangs": "touches and a.y < b.y"},
    }
)


def rule(sentence, knowledge=KNOWLEDGE):
    return add_rules(knowledge, [sentence]).rules[-1]


def refusal(sentence, knowledge=KNOWLEDGE):
    """The message, without its quotation of the sentence."""
    with pytest.raises(InputError) as caught:
        rule(sentence, knowledge)
    return caught.value.problem.split("`: ", 1)[1]


def shown(message):
    return re.findall("`([^`]+)`", message)


def cases(table):
    return [tuple(line.split(" = ")) for line in table.strip().splitlines()]


SURE = cases("""
every car touches road = car always touches road
A car should be adjacent to the road. = car always touches road
sky must not touch road = sky never touches road
buses don't border trees = bus never touches trees
sky and road never touch = sky never touches road
sky touches neither road nor a tree = sky never touches road or trees
no car is inside sky = car never inside sky
people are never surrounded by bare soil = person never inside "bare soil"
there are no cars inside the sky = car never inside sky
the sky cannot contain cars = car never inside sky
cars can only touch road and cars = car only touches road or car
only cars touch the road = road only touches car
traffic lights are attached to poles = traffic_light always touches pole
price tags are directly under shelves = PriceTag always directly below shelf
trees do not overhang the road = trees never overhangs road
cars must not overlap = car never overlaps car
sky is centered above road = sky always centred above road
sky is never mostly below road = sky never mostly below road
road touches the bottom of the image = road always touches bottom edge
no bus reaches the image border = bus never touches edge
nothing but sky touches the upper edge = only sky touches top edge
people are within 10 pixels of the road = person always within 10 px of road
no person is more than 5 metres from a road = person always within 5 m of road
cars are more than 5 px away from sky = car never within 5 px of sky
cars are within 9 m of a pole towards 135° = car always within 9 m of pole towards 135 degrees
cars touch road only if a.y < b.y = car touches road only if a.y < b.y
there is at most one road = at most 1 road
there are fewer than ten cars = at most 9 car
the number of buses is more than 2 = at least 3 bus
there can be no more than 3 poles per image = at most 3 pole
every image contains road = at least 1 road
no buses = at most 0 bus
no bus is visible = at most 0 bus
roads are at least half a hectare = every road has area >= 0.5 ha
there is not a single bus = at most 0 bus
at most 2 cars are larger than 50 px = at most 2 car with area > 50
cars exist only if road exists = if at least 1 car then at least 1 road
if there is a car then there is a road = if at least 1 car then at least 1 road
if there is no road, there are no cars = if at most 0 road then at most 0 car
there is a road whenever a car is present = if at least 1 car then at least 1 road
no person touches more than one pole = every person touches at most 1 pole
each pole touches exactly two traffic lights = every pole touches exactly 2 traffic_light
sky covers less than 20% of the image = sky covers < 20%
sky never covers more than half of the image = sky covers <= 50%
at least 10 percent of the scene is road = road covers >= 10%
the total area of road is under 5 square kilometres = road covers < 5 km2
no car covers more than 40% = every car has area <= 40%
car area < 40% of image = every car has area < 40%
no object smaller than 10 pixels = every object has area >= 10
all regions except poles are at least 50 px = every object except pole has area >= 50
road patches are between 1 and 5 ha = every road has area between 1 and 5 ha
cars are larger than 5 px and no larger than 9 px = every car has area > 5 and area <= 9
no car is longer than 5 px or taller than 9 px = every car has length <= 5 px and height <= 9 px
poles are at least 10 pixels tall = every pole has height >= 10 px
roads are nowhere narrower than 3 px = road is nowhere thinner than 3 px
shelves span at least 80% of the image width = every shelf has width >= 80%
cars have width / height >= 3 = every car has width / height >= 3
cars touching sky are forbidden = car never touches sky
a car completely surrounded by sky is not allowed = car never inside sky
there are no cars unless there is a road = if at most 0 road then at most 0 car
people are taller than they are wide = every person has height > width
poles are at least twice as tall as wide = every pole has height >= 2 * width
road has no holes = every road has holes <= 0
trees have a mean ndvi of at least 0.4 = every trees has ndvi >= 0.4
the mean wetness of road is below -0.1 = every road has wetness < -0.1
cars share at least 30% of their border with road = every car has border with road >= 30%
cars larger than 200 px touch road = car with area > 200 always touches road
trees smaller than 1 ha become road = trees with area < 1 ha becomes road
sky surrounded by trees becomes trees = sky inside trees becomes trees
shelves line up in rows = shelf lines up in rows
all poles have the same height = pole is equal in height
cars are equal in size = car is equal in area
vertebrae are in order from top to bottom = vertebra in order from top to bottom
each column matches sky* road+ = every column matches sky* road+
""")


@pytest.mark.parametrize(("plain", "canonical"), SURE)
def test_plain_wording_means_what_it_says(plain, canonical):
    parsed, expected = rule(plain), rule(canonical)
    if "matches" in plain:
        assert (parsed.shape.line, parsed.shape.text) == (expected.shape.line, expected.shape.text)
    else:
        assert parsed.shape == expected.shape
    assert parsed.is_hard
    assert parsed.source.text == plain


@pytest.mark.parametrize(
    ("plain", "canonical"),
    cases("""
cars, buses and people touch road = car touches road; bus touches road; person touches road
every pole touches sky and road = pole always touches sky; pole always touches road
there are between 2 and 5 cars = at least 2 car; at most 5 car
sky covers between 10 and 50% of the image = sky covers >= 10%; sky covers <= 50%
"""),
)
def test_one_sentence_may_make_several_demands(plain, canonical):
    expected = [rule(each).shape for each in canonical.split("; ")]
    assert [part.shape for part in rule(plain).parts] == expected


@pytest.mark.parametrize(
    ("plain", "hard"),
    cases("""
cars usually touch the road = car always touches road
most cars touch road = car always touches road
cars almost never touch sky = car never touches sky
cars do not often touch sky = car never touches sky
buses are rarely smaller than 50 px = every bus has area >= 50
there is seldom more than one road = at most 1 road
"""),
)
def test_words_of_frequency_make_any_rule_soft(plain, hard):
    assert (rule(plain).shape, rule(plain).weight) == (rule(hard).shape, 1)


@pytest.mark.parametrize(
    ("sentence", "reading"),
    cases("""
sky is never below road = sky never anywhere below road
sky is above road = sky never mostly below road
sky is mostly above the road = sky always mostly above road
cars are on the road = car always directly above road
people usually stand on the road = person often touches road
trees are near the road = trees always within 20 px of road
sky is in the top half of the image = every sky has bottom <= 50%
sky is never in the top 30% of the image = every sky has top >= 30%
poles are thin and vertical = every pole has elongation >= 3 and height > width
there are two roads = exactly 2 road
there is only one road = at most 1 road
the area of road is at least 100 ha = road covers >= 100 ha
roads are at least 20 m wide = every road is nowhere thinner than 20 m
poles are higher than 50 px = every pole has height > 50 px
car width > 20 = every car has width > 20 px
cars are only next to road = car always touches road
cars do not always touch road = car often touches road
cars never touch sky and poles = car never touches sky or pole
cars touch road larger than 5 px and are wider than tall = every car has width > height
bare soil is in the road = bare soil always inside road
cars nevr touch the sky = car never touches sky
buses touch raod = bus always touches road
sky covers <= 0.3 = sky covers <= 30%
every car has area >= 1,000 = every car has area >= 1000
cars are larger than 5 m = every car has area > 5 m2
"""),
)
def test_doubtful_wording_is_refused_with_its_readings(sentence, reading):
    assert reading in shown(refusal(sentence))


@pytest.mark.parametrize(
    "sentence",
    [
        "not every car touches road",
        "some cars touch road",
        "only some cars touch road",
        "at least one car touches road",
        "cars can touch road",
        "cars need not touch road",
        "cars might not touch road",
        "cars may be smaller than 50 px",
        "cars are allowed inside the road",
        "the image may contain no cars",
        "if a car covers more than 50% then there is no road",
        "cars sometimes touch road",
        "cars touch every road",
        "cars never touch each other",
        "cars touching road are larger than 5 px",
        "cars are larger than people",
        "cars have area greater than people",
        "cars are larger than 50 px and usually wider than tall",
        "cars and buses cover less than 5%",
        "cars cover at most 40% of the road",
        "car speeds must be at most 5 px",
        "the mean area of cars is at least 50",
        "sky is not present in every image",
        "some images contain sky",
        "cars must not be removed",
        "small cars can be removed",
        "no cars touching sky are forbidden",
        "cars not touching road are forbidden",
        "cars touching road and sky are forbidden",
        "if there is a road there are between 2 and 5 cars",
    ],
)
def test_what_no_rule_says_is_refused(sentence):
    assert shown(refusal(sentence))


def test_another_word_is_not_taken_for_a_slip():
    assert "did you mean" not in refusal("cars must float outside road")
    assert refusal("trucks touch road").startswith("unknown label 'trucks'; choose from sky, road")


@pytest.mark.parametrize("name", ["a", "no", "one", "is", "cars", "must", "the", "usually", "2"])
def test_labels_may_be_english_words(name):
    knowledge = load_knowledge({"labels": ["car", "road", name]})
    for sentence in (f"{name} never touches road", f"every {name} must touch road"):
        parsed = rule(sentence, knowledge)
        assert (parsed.labels, parsed.is_hard) == ([1, 2], True)


def test_a_label_that_could_be_english_is_not_guessed_at():
    knowledge = load_knowledge({"labels": ["car", "edge", "hole", "frame"]})
    readings = shown(refusal("cars do not touch the edge", knowledge))
    assert readings == ['"car" never touches "edge"', "car never touches edge"]
    assert "frame always contains car" in shown(refusal("every frame has a car", knowledge))
    assert "hole never inside car" in shown(refusal("cars have no holes", knowledge))


def test_a_named_relation_outranks_plain_wording():
    knowledge = load_knowledge({"labels": LABELS, "relations": {"next_to": "within 5 px of"}})
    assert rule("cars are next to road", knowledge).shape == rule("cars are within 5 of road").shape


def test_every_error_shows_valid_sentences():
    generator = random.Random(0)
    words = [*sorted(english() | DOUBTS.words), *LABELS * 9, "0", "3", "1.5", "200", "%", ",", "<"]
    messages = []
    for _ in range(300):
        sentence = generator.choice(generator.choice(SURE)).split()
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(sentence) + 1)
            sentence[start : start + generator.randint(0, 1)] = [generator.choice(words)]
        try:
            rule(" ".join(sentence))
        except InputError as error:
            messages.append(error.problem.split("`: ", 1)[1])
    assert len(messages) > 200
    for message in messages:
        assert add_rules(KNOWLEDGE, shown(message)).rules, message


@pytest.mark.parametrize("words", ["car or ", "a ", "area > 1 and ", "'", "1 - ", "if there is "])
@pytest.mark.parametrize("times", [14, 28, 20_000])
def test_long_sentences_are_refused_like_any_other(words, times):
    assert shown(refusal(f"cars with {words * times} on"))
