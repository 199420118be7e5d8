"""What the message for a refused sentence offers in its place."""

import re

import numpy as np
import pytest

from csp_iu import InputError, load_knowledge
from csp_iu.geometry import Grid
from csp_iu.judge import RuleContext, violations
from csp_iu.scene.objects import mask_objects

LABELS = ["sky", "road", "car"]


def refusal(sentence):
    with pytest.raises(InputError) as caught:
        load_knowledge({"labels": LABELS, "rules": [sentence]})
    return caught.value.problem.split("`: ", 1)[1]


def hints(sentence):
    """The sentences offered. Each is first judged on a map, which refuses an unknown measure."""
    offered = re.findall("`([^`]+)`", refusal(sentence))
    for each in offered:
        holds(each)
    return offered


def holds(sentence):
    """Whether it is true of a car on a level road that is 4 m thick and 100 m long."""
    mask = np.zeros((20, 100), int)
    mask[10:14], mask[7:10, 20:26] = 1, 2
    graph = mask_objects(mask, 4, geometry=Grid.of(mask.shape, spacing=(1.0, 1.0)))
    knowledge = load_knowledge({"labels": LABELS, "rules": [sentence]})
    return not list(violations(RuleContext(graph, knowledge), graph.ids))


@pytest.mark.parametrize("unit", ["px", "m"])
@pytest.mark.parametrize(
    ("wording", "verdicts"),
    [
        ("no road is narrower than 5 {}", [False, False, True]),
        ("no roads narrower than 5 {}", [False, False, True]),
        ("roads are no thinner than 5 {}", [False, False, True]),
        ("roads are wider than 5 {}", [False, False, True]),
        ("roads are at least 5 {} wide", [False, False, True]),
        ("the minimum width of roads is 5 {}", [False, False, True]),
        ("roads are no wider than 30 {}", [True, False]),
        ("roads are at most 30 {} in width", [True, False]),
        ("roads have a maximum width of 30 {}", [True, False]),
        ("roads are between 3 and 30 {} wide", [True, False]),
        ("no road is wider than 30 {} or taller than 9 px", [True, False]),
        ("roads narrower than 5 {} become sky", [False, True]),
    ],
)
def test_wide_may_be_across_or_from_left_to_right(wording, verdicts, unit):
    assert [holds(each) for each in hints(wording.format(unit))] == verdicts


@pytest.mark.parametrize(
    ("sentence", "offered"),
    [
        ("cars smaller than 10 pixels should be removed", ["every car has area >= 10 px"]),
        ("cars are removed if they are smaller than 10 px", ["every car has area >= 10 px"]),
        ("remove all cars that touch the sky", ["car never touches sky"]),
        ("the two cars are about the same size", ["every car is equal in size"]),
        ("car fields are roughly rectangular", ["every car has rectangularity >= 0.9"]),
        ("cars in the same row have the same height", ["every car lines up in rows"]),
        (
            "cars have an aspect ratio between 0.3 and 3",
            [
                f"every car has {each} between 0.3 and 3"
                for each in ("width / height", "elongation")
            ],
        ),
        (
            "the car's diameter is at most 40 pixels",
            ["every car has thickness <= 40 px", "every car has length <= 40 px"],
        ),
    ],
)
def test_a_hint_keeps_the_sense(sentence, offered):
    assert hints(sentence) == offered


@pytest.mark.parametrize(
    "sentence",
    [
        "avoid cars touching sky",
        "cars touching the top edge are nonsense",
        "cars inside the road are mistakes",
        "cars within 3 px of the road are wrong",
        "cars mostly above road are suspect",
        "cars smaller than 10 px are noise",
        "sky covering over 30% is implausible",
        "more than 3 cars would be odd",
        "cars hardly line up in rows",
        "car girth must be at most 5 px",
    ],
)
def test_an_unclear_sentence_gets_examples_of_both_senses(sentence):
    assert sorted(holds(each) for each in hints(sentence)) == [False, True]


def test_a_stray_number_is_in_no_hint():
    assert "7" not in " ".join(hints("cars were counted 7 times in 7 towns"))


@pytest.mark.parametrize(
    "sentence",
    [
        "the road is bigger than the car",
        "no car is taller than a road",
        "cars are the same size as roads",
        "the area of cars is less than the area of roads",
        "a car takes up less than 30% of its road",
        "if there is a car, it must be smaller than half of the road",
        "there are at least as many cars as roads",
        "there are more cars than roads",
    ],
)
def test_two_labels_cannot_be_compared(sentence):
    assert refusal(sentence).startswith("no rule compares the sizes or counts of two labels")
    assert hints(sentence)
