import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csp_iu import Scene, interpret
from csp_iu.errors import InputError
from csp_iu.evidence import EVIDENCE, best_labels, failed_tests, gather, pool_scores
from csp_iu.language import load_knowledge, parse_condition, parse_knowledge
from csp_iu.scene import Raster, RegionGraph
from csp_iu.scene.region_features import Features

RED, BLUE, GREY = (200, 0, 0), (50, 100, 200), (90, 90, 90)


def scene(text, colours=(RED, BLUE, GREY)):
    """A row of regions, each of one pixel."""
    raster = Raster.from_array(np.uint8([colours]))
    kb = parse_knowledge(text)
    return Features(RegionGraph.from_segments([np.arange(len(colours))], raster), kb.features), kb


def support(looks, preamble=""):
    return gather(*scene(f"{preamble}\nlabels: {{a: {{looks: {looks}}}}}")).support[:, 0]


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        ("{red: [50, 150]}", [0, 2 * 50 / 150, 2 * 90 / 190]),
        ("{red: {range: [40, 60], weight: 3, veto: false}, blue: [90, 90]}", [0, 0, 1]),
        ("{red: {range: [40, 60], weight: 3}, blue: [200, 200]}", [0, 4, 0]),
        ("{hue: [340, 20]}", [1, 0, 1]),
        ("{hue: [330, 360]}", [0.5, 0, 0.5]),
        ("{green: [0, 200]}", [0.5, 1, 0.95]),
        ("{red: [90, .inf]}", [1, 0, 1]),
        ("{where: blue > red}", [0, 1, 0]),
        ("[{red: [50, 150]}, {blue: [190, 210]}]", [0, 1, 2 * 90 / 190]),
    ],
)
def test_support(looks, expected):
    assert_allclose(support(looks), expected)


def test_signed_and_nan_features():
    derived = "features: {balance: (red - blue) / 150, ratio: green / green}"
    assert_allclose(support("{balance: [-1, 1]}", derived), [0, 0.5, 1])
    assert_allclose(support("{ratio: [1, 1]}", derived), [0, 1, 1])


def test_confidence_and_costs():
    evidence = gather(
        *scene("""
labels:
  sky: {looks: {blue: [190, 210]}}
  roof: {looks: {red: {range: [190, 210], veto: false}}}
  other: {}
""")
    )
    assert evidence.admitted.tolist() == [[0, 1, 1], [1, 1, 1], [0, 1, 1]]
    assert_allclose(evidence.confidence * 11, [[0, 10, 1], [10, 0, 1], [0, 5.5, 5.5]])
    assert_allclose(evidence.costs(np.array([1, 1, 3]))[2], -3 * np.log([1e-6, 0.5, 0.5]))


def test_an_emptied_region_names_its_vetoes():
    features, kb = scene("""labels:
  sky:
    looks:
      - blue: [190, 210]
        red: {range: [0, 1], veto: false}
      - where: green > red
""")
    evidence = gather(features, kb)
    assert evidence.admitted[:, 0].tolist() == [False, True, False]
    assert np.isfinite(evidence.costs(features.graph.area)).all()
    (first,), (second,) = failed_tests(features, kb.labels[0], 0)
    assert (first.source.line, first.measured) == (4, {"blue": 0})
    assert str(second).endswith("but green is 0, red is 200")
    assert failed_tests(features, kb.labels[0], 1) == [[], []]


def test_vetoes_apply_to_scores_without_renormalising():
    features, kb = scene("labels: {sky: {looks: {blue: [190, 210]}}, other: {}}")
    evidence = gather(features, kb, np.array([[[0.9, 0.1], [0, 1], [np.nan, np.nan]]]))
    assert evidence.admitted[:, 0].tolist() == [False, True, False]
    assert_allclose(evidence.confidence, [[0.9, 0.1], [0, 1], [0.5, 0.5]])
    with pytest.raises(InputError, match="3 regions"):
        gather(features, kb, np.ones((2, 2)))


def test_looks_need_an_image_or_their_columns():
    kb = parse_knowledge("labels: {a: {looks: {y: [0.9, 1]}}, b: {looks: {hue: [1, 2]}}}")
    on_grid = gather(Features(RegionGraph.grid(2, 2), kb.features), kb)
    assert on_grid.admitted.all()
    assert_allclose(on_grid.confidence, 0.5)
    borders = RegionGraph.grid(2, 1).borders
    table = RegionGraph.from_tables(["p", "q"], {"y": [0.95, 0.2]}, borders)
    assert gather(Features(table, kb.features), kb).admitted.tolist() == [
        [True, True],
        [False, True],
    ]


@pytest.mark.parametrize("factor", [1, 3])
def test_pooling_equals_the_mean_of_enlarged_scores(factor):
    random = np.random.default_rng(factor)
    scores = random.dirichlet(np.ones(4), (5, 6)).astype(np.float32)
    scores[1, 2] = np.nan
    enlarged = scores.repeat(factor, axis=0).repeat(factor, axis=1)
    shape = enlarged.shape[:2]
    valid = random.random(shape) < 0.9
    graph = RegionGraph.from_segments(random.integers(0, 2, shape), valid=valid)
    scored = ~np.isnan(enlarged[..., 0])
    for region, means in enumerate(pool_scores(scores, graph)):
        pixels = enlarged[(graph.region_map == region) & scored]
        assert_allclose(means, pixels.mean(axis=0) if len(pixels) else np.nan, rtol=1e-5)
    assert_array_equal(best_labels(scores, shape), np.where(scored, enlarged.argmax(axis=2), -1))


@pytest.mark.parametrize("name", [name for name in EVIDENCE if name != "scores"])
def test_every_method_gives_finite_support(name):
    features, _ = scene("labels: [any]")
    values = EVIDENCE[name](features, load_knowledge("outdoor"))
    assert values.shape == (3, 8)
    assert (np.isfinite(values) & (values >= 0)).all()


def test_an_unknown_method_is_named():
    with pytest.raises(InputError, match="did you mean 'ranges'"):
        gather(*scene("labels: [a]\nevidence: rnages"))


def test_derived_features_and_conditions():
    features, _ = scene("labels: [a]\nfeatures: {twice: warmth * two, two: 2, warmth: red - blue}")
    assert features("twice").tolist() == [400, -300, 0]
    assert "twice" in features
    assert "nir" not in features
    assert features.holds(parse_condition("twice > 0")).tolist() == [True, False, False]
    warmer = parse_condition("a.warmth > b.warmth", pair=True)
    assert features.holds_between(warmer, np.array([[0, 1], [1, 2]])).tolist() == [True, False]


def test_an_image_that_nothing_looks_at_is_warned_of(caplog):
    scene = Scene.from_image(np.zeros((8, 8, 3), np.uint8))
    interpret(scene, {"labels": {"a": {"looks": {"red": [0, 9]}}, "b": {}}})
    assert "No label has looks" not in caplog.text
    interpret(scene, {"labels": ["a", "b"]})
    assert "No label has looks" in caplog.text
