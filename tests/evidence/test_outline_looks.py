import numpy as np
import pytest

from csp_iu import InputError, Scene, check, interpret, load_knowledge, parse_knowledge
from csp_iu.evidence import appearance

# A rectangle that is read from its bottom right corner.
SHAPES = """\
format: 1
classes: [box, unit]
terminals: [a, b, c, d]
productions:
  box: <c's> <d's> <a's> <b's>
  unit: abcd
  a's: a <a's> | a
  b's: b <b's> | b
  c's: c <c's> | c
  d's: d <d's> | d
"""


def admitted(segments, kb):
    """The segments that pass as boxes, each judged with none but the rest around it."""
    image = np.zeros((*segments.shape, 3), np.uint8)
    masks = {each: np.uint8(segments != each) for each in np.unique(segments).tolist()}
    return {each for each, mask in masks.items() if check(mask, kb, image=image, looks=True).passed}


def boxes(look):
    return parse_knowledge(f"labels:\n  box:\n    looks: {look}\n  rest:", "kb.yaml")


def drawing():
    """A 3 by 2 rectangle, an L and a single pixel, which all bite into the background."""
    segments = np.zeros((5, 10), int)
    segments[:2, :3], segments[2:, 5], segments[4, 6], segments[0, 8] = 1, 2, 2, 3
    return segments


def test_the_rectangle_from_its_pixels():
    assert admitted(drawing(), boxes("{outline: rectangle}")) == {1, 3}


def test_an_outline_is_that_of_the_whole_object():
    """Two Ls make a rectangle, and two rectangles an L."""
    segments = np.zeros((5, 10), int)
    segments[1:4, 1:3], segments[1:3, 1], segments[1, 2] = 2, 1, 1
    segments[1:4, 5], segments[3, 6:8] = 3, 4
    image = np.repeat(np.uint8(segments > 0)[..., None] * 200, 3, axis=2)
    scene, kb = Scene.from_image(image, segments), boxes("{outline: rectangle, red: [100, 255]}")
    result = interpret(scene, kb)
    assert result.status == "optimal"
    assert set(segments[result.label_map == 0].tolist()) == {1, 2, 3}


def test_a_look_without_an_outline_takes_any_shape_that_it_admits():
    kb, mask = boxes("[{outline: rectangle}, {red: [100, 255]}]"), np.uint8(drawing() != 2)
    for red, passes in ((0, False), (200, True)):
        assert (
            check(mask, kb, image=np.full((5, 10, 3), red, np.uint8), looks=True).passed == passes
        )


def test_superpixels_are_cut_to_give_the_rectangle():
    rng, truth = np.random.default_rng(0), np.ones((60, 80), np.uint8)
    truth[10:32, 12:30] = truth[10:32, 45:63] = 0
    scores = np.dstack([truth == 0, truth == 1]) + rng.random((60, 80, 2)) / 2
    scores[31:34, 20:24] = 1, 0
    scene = Scene.from_image(rng.integers(0, 255, (60, 80, 3), np.uint8))
    result = interpret(scene, boxes("{outline: rectangle}"), scores / scores.sum(2, keepdims=True))
    assert np.array_equal(result.label_map, truth)


@pytest.mark.parametrize(("name", "expected"), [("box", {1, 3}), ("unit", {3})])
def test_a_class_of_a_grammar_beside_the_file(tmp_path, name, expected):
    (tmp_path / "shapes.yaml").write_text(SHAPES)
    look = f"{{outline: {{grammar: shapes.yaml, class: {name}}}}}"
    (tmp_path / "kb.yaml").write_text(f"labels:\n  box: {{looks: {look}}}\n  rest:")
    kb = load_knowledge(tmp_path / "kb.yaml")
    assert admitted(drawing(), kb) == expected
    assert [path.name for path in kb.files] == ["kb.yaml", "shapes.yaml"]


def test_long_outlines_keep_their_corners():
    segments = np.zeros((700, 1500), int)
    segments[:, :500], segments[:, 1000:], segments[300, 1000] = 1, 2, 0
    assert admitted(segments, boxes("{outline: rectangle}")) == {1}
    assert appearance._shortened("ab" * 100 + "cd" * 100) is None


@pytest.mark.parametrize(
    ("outline", "problem"),
    [("rectangel", "did you mean 'rectangle'"), ("{grammar: rectangle, class: x}", "class 'x'")],
)
def test_mistakes(outline, problem):
    with pytest.raises(InputError, match=rf"^kb\.yaml:3: .*{problem}"):
        admitted(drawing(), boxes(f"{{outline: {outline}}}"))
