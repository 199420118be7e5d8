import numpy as np
import pytest

from csp_iu import InputError, Scene, interpret, load_knowledge, parse_knowledge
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
    scene = Scene.from_image(np.zeros((*segments.shape, 3), np.uint8), segments)
    result = interpret(scene, kb)
    return result, set(result.problem.graph.ids[result.problem.evidence.admitted[:, 0]])


def boxes(look):
    return parse_knowledge(f"labels:\n  box:\n    looks: {look}\n  rest:", "kb.yaml")


def drawing():
    """A 3 by 2 rectangle, an L and a single pixel, which all bite into the background."""
    segments = np.zeros((5, 10), int)
    segments[:2, :3], segments[2:, 5], segments[4, 6], segments[0, 8] = 1, 2, 2, 3
    return segments


def test_the_rectangle_from_its_pixels():
    result, found = admitted(drawing(), boxes("{outline: rectangle}"))
    graph = result.problem.graph
    assert graph.outline(0) == "aaabbcccdd"
    assert found == {1, 3}
    assert result.label_names[0] == "box"
    assert result.vetoes(graph.region_map[4, 6]) == {"box": ["outline: rectangle (kb.yaml:3)"]}


@pytest.mark.parametrize(("name", "expected"), [("box", {1, 3}), ("unit", {3})])
def test_a_class_of_a_grammar_beside_the_file(tmp_path, name, expected):
    (tmp_path / "shapes.yaml").write_text(SHAPES)
    look = f"{{outline: {{grammar: shapes.yaml, class: {name}}}}}"
    (tmp_path / "kb.yaml").write_text(f"labels:\n  box: {{looks: {look}}}\n  rest:")
    kb = load_knowledge(tmp_path / "kb.yaml")
    assert admitted(drawing(), kb)[1] == expected
    assert [path.name for path in kb.files] == ["kb.yaml", "shapes.yaml"]


def test_long_outlines_keep_their_corners():
    segments = np.zeros((700, 1500), int)
    segments[:, :500], segments[:, 1000:], segments[300, 1000] = 1, 2, 0
    assert admitted(segments, boxes("{outline: rectangle}"))[1] == {1}
    assert appearance._shortened("ab" * 100 + "cd" * 100) is None


def test_only_regions_that_pass_the_other_tests_are_parsed(monkeypatch):
    parsed = set()
    monkeypatch.setattr(appearance, "_accepts", lambda _, code: parsed.add(code) or True)
    admitted(drawing(), boxes("{outline: rectangle, area: [6, 6]}"))
    assert parsed == {"aaabbcccdd"}


@pytest.mark.parametrize(
    ("outline", "problem"),
    [("rectangel", "did you mean 'rectangle'"), ("{grammar: rectangle, class: x}", "class 'x'")],
)
def test_mistakes(outline, problem):
    with pytest.raises(InputError, match=rf"^kb\.yaml:3: .*{problem}"):
        admitted(drawing(), boxes(f"{{outline: {outline}}}"))
