"""The causes of changed regions, on hand-made strips and against brute force."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

import csp_iu
from csp_iu.budget import Budget
from csp_iu.explanation import Trials, find_causes
from csp_iu.judge import offences_against
from csp_iu.solvers.solution import Status
from csp_iu.tasks.interpretation import causes_in
from tests.small_scene import write_scene

LABELS = ["land", "sea", "ice"]
RULES = [
    "land never touches sea",
    "ice never touches top edge",
    "every object has area >= 2",
    "sea covers >= 40%",
    "at most 1 land",
    "ice never anywhere above land",
    {"rule": "land seldom touches ice", "weight": 0.3},
    {"rule": "sea often touches ice", "weight": 0.5},
]
LANDISH, SEA = [0.6, 0.3, 0.1], [0.01, 0.98, 0.01]


def interpreted(scores, *rules, smoothing=0, **options):
    """Each cell is a region."""
    scores = np.array(scores)
    cells = np.arange(scores[..., 0].size).reshape(scores.shape[:2])
    scene = csp_iu.Scene.from_image(np.zeros((*cells.shape, 3), np.uint8), cells)
    kb = {"labels": LABELS, "rules": list(rules), "smoothing": smoothing}
    return csp_iu.interpret(scene, kb, scores, **options)


def stories(result, causes=None):
    """For each region, its moves as (what, label, leader)."""
    causes = causes or causes_in(result)
    return [
        [
            (cause.origin.source.text if cause.origin else cause.kind, LABELS[label], leader)
            for cause, label, leader in causes.of_region(region)
        ]
        for region in range(len(result.labels))
    ]


def test_a_rule_that_smoothing_makes_idle_is_not_named():
    result = interpreted([[SEA, LANDISH, SEA]], "land never touches sea", smoothing=1)
    assert stories(result) == [[], [("smoothing", "sea", None)], []]


def test_a_rule_is_named_where_it_acts_and_its_followers_point_there():
    rule = "land never touches left edge"
    result = interpreted([[LANDISH] * 3], "ice never touches sea", rule, smoothing=5)
    assert stories(result) == [[(rule, "sea", None)], [(rule, "sea", 0)], [(rule, "sea", 0)]]


def test_a_pin_is_the_whole_cause_even_where_smoothing_agrees():
    result = interpreted([[SEA, LANDISH, SEA]], smoothing=1, pins={(1, 0): "sea"})
    assert stories(result)[1] == [("pin 1,0 to sea", "sea", None)]


def test_each_follower_has_its_own_pin():
    pins = {(0, 0): "sea", (3, 0): "ice"}
    scores = [[LANDISH, [0.5, 0.49, 0.01], [0.5, 0.01, 0.49], LANDISH]]
    assert stories(interpreted(scores, smoothing=5, pins=pins))[1:3] == [
        [("pin 0,0 to sea", "sea", 0)],
        [("pin 3,0 to ice", "ice", 3)],
    ]


def test_a_total_is_the_cause_though_another_rule_chooses_the_place():
    scores = [[[0.55, 0.44, 0.01], [0.9, 0.05, 0.05], LANDISH]]
    result = interpreted(scores, "sea covers >= 30%", "sea never touches left edge")
    assert stories(result) == [[], [], [("sea covers >= 30%", "sea", None)]]


def test_a_chain_names_each_link():
    rule = "every sea has area <= 1"
    scores = [[SEA, [0.5, 0.2, 0.3], SEA]]
    assert stories(interpreted(scores, "land never touches sea", rule, smoothing=1))[1] == [
        ("smoothing", "sea", None),
        (rule, "ice", None),
    ]


def test_a_tie_and_a_stopped_search_are_not_blamed_on_a_rule():
    result = interpreted([[[0.5, 0.5, 0], LANDISH, LANDISH]], "land never touches right edge")
    tied = replace(result, labels=np.array([1, 0, 1]))
    assert stories(tied)[0] == [("tie", "sea", None)]
    result = interpreted([[LANDISH, LANDISH]], "ice never touches sea")
    stopped = replace(result, labels=np.array([0, 1]), status=Status.FEASIBLE)
    assert stories(stopped) == [[], [("search", "sea", None)]]


def test_an_approximate_method_is_its_own_cause():
    result = interpreted([[SEA, LANDISH, SEA]], "land never touches sea", method="relaxation")
    assert stories(result)[1] == [("method", "sea", None)]


def test_without_time_the_causes_are_marked_as_guesses():
    scores = [[SEA, LANDISH, SEA, [0.001, 0.001, 0.998], SEA]]
    result = interpreted(scores, "sea never touches ice", smoothing=1)
    trials = Trials(result.problem.model, Budget(0))
    causes = find_causes(trials, result.plan, result.labels, result.status)
    assert [story[0][0] for story in stories(result, causes) if story] == [
        "smoothing",
        "sea never touches ice",
    ]
    assert not any(each.cause.is_proved for each in causes.moves)


def charges(result, every):
    """What the judge makes each statement charge each labelling, with no solver."""
    context = result.problem.context
    found = {"smoothing": np.array([context.smoothing_cost(labels) for labels in every])}
    for rule in context.kb.rules:
        sizes = np.array([offences_against(context, rule, each).sizes.sum() for each in every])
        found[rule.source.text] = (
            np.where(sizes, np.inf, 0) if rule.is_hard else rule.weight * sizes
        )
    return found


@pytest.mark.parametrize("seed", [*range(11), 32])
def test_each_cause_decides_its_move_under_some_of_the_other_statements(seed):
    random = np.random.default_rng(seed)
    rules = [RULES[at] for at in random.choice(len(RULES), 3, replace=False)]
    result = interpreted(random.dirichlet([2] * 3, (2, 3)), *rules, smoothing=0.2)
    every = np.array(list(product(range(3), repeat=6)))
    evidence = result.problem.costs[np.arange(6), every].sum(axis=1)
    charged = charges(result, every)

    def best(names):
        return every[sum((charged[name] for name in names), evidence).argmin()]

    for region, story in enumerate(stories(result)):
        assert bool(story) == (result.labels[region] != result.plan[region])
        assert not story or story[-1][1] == result.label_names[region]
        for name, label, _ in story:
            others = set(charged) - {name}
            assert any(
                best(some)[region] != best([*some, name])[region] == LABELS.index(label)
                for size in range(len(charged))
                for some in combinations(others, size)
            )


def test_explain_gives_the_same_cause(run_cli, tmp_path):
    options = (*write_scene(tmp_path)[:-2], "--at", "15,15")
    text = "changed to water by the rule 'sky never touches bottom edge' (kb.yaml:7)"
    assert text in run_cli("explain", "scene.png", *options).out
    (move,) = run_cli("explain", "scene.png", *options, "--json").records[0]["region"]["moves"]
    assert (move["kind"], move["label"], move["line"], move["proved"]) == ("rule", "water", 7, True)
