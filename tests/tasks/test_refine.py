import numpy as np
import pytest
from PIL import Image

from csp_iu import Scene, interpret
from csp_iu.errors import InputError
from csp_iu.language import parse_knowledge
from csp_iu.problem.refining import doubtful_regions
from tests.painted_scenes import landscape

LOOKS = """\
labels:
  dark: {looks: {intensity: [0, 60]}}
  light: {looks: {intensity: [190, 255]}}
"""
PLAIN = parse_knowledge("labels: [dark, light]")
# The middle segment is half dark and half light.
TRUTH = np.tile(np.arange(24) // 12, (8, 1))
IMAGE = np.uint8(20 + 200 * TRUTH)
SEGMENTS = np.tile(np.repeat([30, 10, 20], 8), (8, 1))
SCENE = Scene.from_image(IMAGE, SEGMENTS)


def test_a_region_that_admits_no_label_is_split_and_keeps_its_id():
    assert interpret(SCENE, parse_knowledge(LOOKS)).status == "infeasible"
    result = interpret(SCENE, parse_knowledge(LOOKS), refine=True)
    assert result.status == "optimal"
    assert (result.label_map == TRUTH).all()
    assert result.table["region"].tolist() == [30, 10, 10, 20]


def test_pixel_scores_are_pooled_again_and_pins_hold():
    scores = 0.1 + 0.8 * np.eye(2)[TRUTH]
    assert (interpret(SCENE, PLAIN, scores, refine=True).label_map == TRUTH).all()
    pinned = interpret(SCENE, PLAIN, scores, pins={(14, 3): "dark"}, refine=True)
    assert pinned.label_names == ["dark", "dark", "dark", "light"]


def test_parts_inherit_their_segments_scores():
    scores = np.array([(0.55, 0.45), (0.1, 0.9), (0.8, 0.2)])
    result = interpret(SCENE, PLAIN, scores, refine=True)
    assert result.table["confidence_dark"].tolist() == pytest.approx([0.8, 0.55, 0.55, 0.1])


def test_a_segment_in_pieces_is_split_only_by_its_colours():
    segments = np.tile(np.repeat([1, 2, 1, 3, 2], [6, 3, 2, 12, 1]), (8, 1))
    scene, scores = Scene.from_image(IMAGE, segments), np.full((3, 2), 0.5)
    result = interpret(scene, PLAIN, scores, pins={(10, 0): "light"}, refine=True)
    rows = result.table[["region", "area"]].to_numpy().tolist()
    # 1 is flat, 2 has a piece of each colour, and 3 has a dark sliver too thin to be a part.
    assert rows == [[1, 64], [2, 24], [3, 96], [2, 8]]
    assert result.label_names[0] == "light"


def test_a_speck_that_lies_apart_gets_no_label_of_its_own():
    segments = SEGMENTS.copy()
    segments[0, 0] = 10
    result = interpret(Scene.from_image(IMAGE, segments), parse_knowledge(LOOKS), refine=True)
    assert (result.status, result.table["region"].tolist().count(10)) == ("optimal", 2)


def test_overruled_regions_come_before_ambiguous_ones():
    scores = np.array([(0.9, 0.1), (0.1, 0.9), (0.55, 0.45)])
    result = interpret(SCENE, PLAIN, scores, pins={(20, 0): "dark"})
    assert doubtful_regions(result.problem, result.labels).tolist() == [2, 0]


def test_a_round_that_loses_the_labelling_is_undone():
    kb = parse_knowledge("labels: {a: {looks: {area: [64, 64]}}, b: {looks: {area: [64, 64]}}}")
    result = interpret(SCENE, kb, refine=True)
    assert (result.status, len(result.labels)) == ("optimal", 3)


def test_nothing_is_split_without_time():
    assert len(interpret(SCENE, PLAIN, refine=True, time_limit=0).problem.graph) == 3


def test_the_classifier_measures_the_parts():
    scene = Scene.from_image(np.kron(landscape(0)[0], np.ones((5, 5, 1), np.uint8)))
    plain, refined = (interpret(scene, "outdoor", refine=each) for each in (False, True))
    graph = refined.problem.graph
    assert refined.status == "optimal"
    assert len(graph) > len(plain.problem.graph)
    assert graph.ids.tolist() == list(range(len(graph)))


def test_refining_needs_an_image():
    with pytest.raises(InputError, match="needs the image"):
        interpret(Scene.grid(2, 2), PLAIN, refine=True)


def test_the_command(run_cli, tmp_path):
    Image.fromarray(IMAGE).save(image := tmp_path / "image.png")
    np.save(segments := tmp_path / "segments.npy", SEGMENTS)
    (kb := tmp_path / "kb.yaml").write_text(LOOKS)
    arguments = ("-k", kb, "--segments", segments, "-o", tmp_path / "out", "--refine", "--json")
    [record] = run_cli("interpret", image, *arguments).records
    assert (record["status"], record["regions"]) == ("optimal", 4)
