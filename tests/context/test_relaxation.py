import math

import numpy as np
import pytest

from csp_iu import InputError, Scene, interpret, parse_knowledge
from csp_iu.budget import Budget
from csp_iu.context import CONTEXT
from csp_iu.context.relaxation import relaxed
from csp_iu.problem import prepare
from csp_iu.problem.approximating import method_input

APART = "labels: [a, b]\nrules: [a never touches b]\n"


def relax(scene, text, scores):
    problem = prepare(scene, parse_knowledge(text), np.array(scores, float))
    return problem, relaxed(method_input(problem, Budget()))


def test_one_step_by_hand():
    # The first region gains 0.4 - 0.6 for a and 0.6 - 0.4 for b; the second 0.8 and -0.8.
    _, steps = relax(Scene.grid(2, 1), APART, [[[0.9, 0.1], [0.4, 0.6]]])
    confidence, change = next(steps)
    np.testing.assert_allclose(confidence, [[6 / 7, 1 / 7], [6 / 7, 1 / 7]], 1e-6)
    assert change == pytest.approx(6 / 7 - 0.4)


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_the_formula(seed):
    random = np.random.default_rng(seed)
    matrix = np.array([[1, 0.5, -0.4], [0.5, -1, 0], [-0.4, 0, 0.8]])
    text = f"""
labels: [a, b, c]
smoothing: 2
rules: [a never directly above c, at most 1 b, b always inside c]
compatibility: [{{relation: touches, matrix: {matrix.tolist()}, weight: 1}}]
"""
    segments = random.integers(3, size=(10, 12))
    problem, steps = relax(
        Scene.from_image(None, segments), text, random.dirichlet([1] * 3, segments.shape)
    )
    graph, expected = problem.graph, problem.evidence.confidence
    above = set(map(tuple, graph.adjacent("directly", "above")[0].tolist()))
    pairs, lengths = graph.adjacent()
    for _ in range(3):
        gain = np.zeros_like(expected)
        for (i, j), length in zip(pairs.tolist(), lengths, strict=True):
            delta = matrix.copy()
            delta[0, 2] = -1 if (i, j) in above else delta[0, 2]
            delta[2, 0] = -1 if (j, i) in above else delta[2, 0]
            gain[i] += length / lengths[pairs[:, 0] == i].sum() * delta @ expected[j]
        expected = expected * (1 + gain)
        expected /= expected.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(next(steps)[0], expected, 1e-5)


def test_a_heavy_soft_rule_is_as_a_hard_one():
    scores = [[[0.9, 0.1], [0.4, 0.6]]]
    heavy = "labels: [a, b]\nrules: [{rule: a never touches b, weight: 7}]"
    hard, soft = (next(relax(Scene.grid(2, 1), text, scores)[1])[0] for text in (APART, heavy))
    np.testing.assert_allclose(soft, hard)


def run(text=APART, scores=((0.9, 0.1), (0.4, 0.6)), method="relaxation", **options):
    pixels = np.arange(len(scores), dtype=np.uint8)[None]
    scene, kb = Scene.from_image(pixels, segments=pixels), parse_knowledge(text)
    return interpret(scene, kb, np.array([scores], float), method=method, **options)


def test_converges_and_claims_nothing():
    result = run()
    assert (result.status, result.bound, result.violations) == ("approximate", -math.inf, [])
    assert result.label_names == ["a", "a"]
    assert result.history[-1] <= 1e-4 < result.history[-2]
    assert len(run(APART + "context: {relaxation: {iterations: 2}}").history) == 2


def test_a_zero_normaliser_leaves_a_region_as_it_is():
    result = run(scores=((1, 0), (0, 1)))
    assert (result.label_names, result.history) == (["a", "b"], (0,))
    assert [each.is_hard for each in result.violations] == [True]


@pytest.mark.parametrize("method", list(CONTEXT))
def test_pins_and_vetoes_hold(method):
    assert run(scores=[(1, 0)] * 5, method=method, pins={(2, 0): "b"}).label_names[2] == "b"
    vetoed = "labels: {a: {looks: {where: x < 0.5}}, b: {}}"
    assert run(vetoed, [(1, 0)] * 4, method).label_names[2:] == ["b", "b"]
    assert run(vetoed, method=method, pins={(1, 0): "a"}).status == "infeasible"


def test_no_time_is_unknown():
    assert run(time_limit=0).status == "unknown"


def test_an_unknown_method_offers_the_optimiser_too():
    with pytest.raises(InputError, match=r"choose from plan, .*optimal"):
        run(method="xyz")


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ("majorty: {}", "did you mean 'majority'"),
        ("majority: {windw: 3}", "did you mean 'window'"),
        ("majority: {window: 4}", "an odd number"),
        ("recursive: {connectivity: 6}", "must be 4 or 8, not 6"),
        ("majority: {window: true}", "a whole number"),
        ("recursive: {strength: .nan}", "a number, from 0"),
        ("recursive: {transitions: [[1, 2], [3]]}", "1 entries where there are 2 labels"),
        ("recursive: {transitions: [[1, 0], [0, 1]]}", "must be a number, above 0, not 0"),
    ],
)
def test_bad_options_name_their_line(context, message):
    with pytest.raises(InputError, match=message) as caught:
        run(f"{APART}context:\n  {context}")
    assert caught.value.line == 4
