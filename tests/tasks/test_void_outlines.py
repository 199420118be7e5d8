"""Masks whose objects are parted by ignored outlines, in each task."""

import numpy as np
import pytest
import rasterio
from PIL import Image

from csp_iu import (
    InputError,
    Scene,
    check,
    count,
    find_parts,
    interpret,
    parse_knowledge,
    repair,
)
from csp_iu.budget import Budget
from csp_iu.learning.rule_mining import TrueMask, propose_rules
from csp_iu.verification.proofs.prover import Prover

WALL, WINDOW, BALCONY, VOID = 0, 1, 2, 255


def knowledge(*rules, more="ignore: [255]"):
    return parse_knowledge(f"labels: [wall, window, balcony]\nrules: [{', '.join(rules)}]\n{more}")


def holds(mask, rule, **options):
    return check(mask, knowledge(rule, **options)).passed


def facade(width):
    """A window over a balcony, with a strip of void between them."""
    mask = np.full((50, 40), WALL, np.uint8)
    mask[5:20, 10:30], mask[20:40, 10:30], mask[20 : 20 + width, 10:30] = WINDOW, BALCONY, VOID
    return mask


def ringed(width, ndim=2, *, square=False):
    """A window in a wall, with void all round it."""
    offsets = np.abs(np.indices((36,) * ndim) - 18)
    radius = offsets.max(axis=0) if square else np.linalg.norm(offsets, axis=0)
    return np.select([radius <= 7, radius <= 7 + width], [WINDOW, VOID], WALL).astype(np.uint8)


@pytest.mark.parametrize("width", range(1, 8))
def test_objects_touch_across_five_pixels_and_no_more(width):
    mask, touch = facade(width), width <= 5
    for relation in ("touches", "directly below", "mostly below"):
        assert holds(mask, f"balcony always {relation} window") == touch
    assert holds(mask, "balcony never directly left of window")
    violations = check(mask, knowledge("balcony never touches window")).violations
    assert [each.measured for each in violations] == [20] * touch
    assert not holds(mask, "balcony always touches window", more="ignore: 255\noutline_width: 0")
    assert holds(mask, "balcony always touches window", more="ignore: 255\noutline_width: 7")


@pytest.mark.parametrize("square", [False, True])
@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("width", [1, 3, 5, 6])
def test_a_ringed_object_is_inner_and_inside(width, ndim, square):
    mask = ringed(width, ndim, square=square)
    for rule in (
        "window always inside wall",
        "wall always contains window",
        "at least 1 inner window",
        "every window has border with wall >= 100%",
    ):
        assert holds(mask, rule) == (width <= 5), rule


def test_junctions_leave_an_object_inner_and_wide_void_does_not():
    mask = np.full((60, 60), WALL, np.uint8)
    mask[10:50, 10:50] = VOID
    mask[15:25, 15:45], mask[30:45, 15:27], mask[30:45, 32:45] = WINDOW, BALCONY, BALCONY
    assert holds(mask, "at least 2 inner balcony")
    assert holds(mask, "at least 1 inner window")
    mask[9, 20:26] = VOID
    assert not holds(mask, "at least 1 inner window")


def test_objects_of_one_label_neither_join_nor_touch():
    mask = np.where(facade(2) == BALCONY, WINDOW, facade(2))
    for rule in ("exactly 2 window", "window never touches window", "window always inside wall"):
        assert holds(mask, rule), rule
    assert not holds(mask, "window always touches window")


def test_an_ignored_colour_is_an_outline():
    colours = np.array([(9, 9, 9), (0, 0, 255), (255, 0, 0), (224, 224, 192)], np.uint8)
    kb = parse_knowledge("""
labels: {wall: {color: "#090909"}, window: {color: "#0000ff"}, balcony: {color: "#ff0000"}}
ignore: ["#e0e0c0"]
rules: [balcony always touches window]""")
    assert check(colours[facade(3).clip(max=3)], kb).passed


@pytest.mark.parametrize("nodata", [None, VOID])
def test_nodata_is_no_outline_even_if_it_is_ignored(nodata, tmp_path):
    layout = {"count": 1, "height": 50, "width": 40, "dtype": "uint8", "nodata": nodata}
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(10, 0, 680_000, 0, -10, 5_000_000)}
    with rasterio.open(path := tmp_path / "mask.tif", "w", "GTiff", **layout, **place) as file:
        file.write(facade(2), 1)
    assert holds(path, "balcony always touches window") == (nodata is None)
    counted = count(Scene.from_mask(path), knowledge("window never touches balcony"))
    assert counted == (15 if nodata is None else 17)  # of three regions in a ring, or in a row


@pytest.mark.parametrize("width", ["-1", "21", "2.5", "true"])
def test_a_width_must_be_a_few_whole_pixels(width):
    with pytest.raises(InputError, match="outline_width"):
        knowledge(more=f"outline_width: {width}")


def test_the_labels_that_interpret_saves_keep_their_outlines(tmp_path):
    kb = knowledge("balcony always touches window", "at least 1 balcony")
    result = interpret(Scene.from_mask(facade(3)), kb, 0.7 * np.eye(3) + 0.1)
    assert result.labels.tolist() == [WALL, WINDOW, BALCONY]
    result.save(tmp_path)
    (saved,) = tmp_path.glob("*.labels.png")
    assert check(saved, kb).passed


def test_parts_are_related_across_outlines():
    model = "models: {bay: {parts: {w: window, b: balcony}, relations: [b directly below w]}}"
    kb = knowledge(more=f"ignore: 255\n{model}")
    assert [len(find_parts(facade(width), kb, "bay").instances) for width in (5, 6)] == [1, 0]


def test_rules_are_learned_across_outlines():
    kb, mask = knowledge(), ringed(5).astype(int)
    true = TrueMask.of(np.where(mask == VOID, -1, mask), kb, void=mask == VOID)
    proposed = [each.rule.source.text for each in propose_rules([true] * 30, kb)]
    assert "window always inside wall" in proposed
    assert "wall never touches window" not in proposed


def test_verify_does_not_refute_what_an_outlined_mask_obeys():
    rules = "window always touches balcony", "window never within 2 px of balcony"
    assert check(facade(3), knowledge(*rules)).passed
    for width, is_refuted in ((5, False), (0, True)):
        kb = knowledge(*rules, more=f"ignore: 255\noutline_width: {width}")
        assert Prover(kb).refutes(kb.rules, WINDOW, True, Budget(None)) == is_refuted


def saved_repair(mask, kb, folder):
    Image.fromarray(mask).save(folder / "mask.png")
    result = repair(folder / "mask.png", kb)
    result.save(folder / "out")
    assert check(folder / "out" / "mask.labels.png", kb).passed
    assert np.array_equal(result.label_map == VOID, mask == VOID)
    return result


def test_repair_keeps_what_touches_across_an_outline(tmp_path):
    kb = knowledge("balcony always touches window")
    assert saved_repair(facade(4), kb, tmp_path).changed_pixels == 0


def test_repair_parts_objects_by_a_strip_along_the_outline(tmp_path):
    kb = knowledge("balcony never touches window")
    assert saved_repair(facade(4), kb, tmp_path).changed_pixels == 20


def test_a_strip_goes_on_along_the_void_to_something_that_it_can_join(tmp_path):
    mask = np.full((60, 80), WINDOW, np.uint8)
    mask[25:35], mask[35:], mask[:25, :10], mask[27:35, 35:45] = VOID, BALCONY, WALL, BALCONY
    kb = knowledge("balcony never touches window", "at most 1 wall")
    assert saved_repair(mask, kb, tmp_path).changed_pixels < 100


def test_ringed_objects_are_parted_by_the_label_across_their_outline(tmp_path):
    mask = np.full((60, 60), WALL, np.uint8)
    mask[7:53, 7:53] = VOID
    mask[10:28, 10:50], mask[31:50, 10:50] = WINDOW, BALCONY
    kb = knowledge("balcony never touches window")
    assert saved_repair(mask, kb, tmp_path).changed_pixels <= 42


def test_a_large_object_that_mostly_borders_void_is_not_false(tmp_path):
    mask = np.full((100, 100), VOID, np.uint8)
    mask[10:60, 10:90], mask[60:90, 10:30], mask[60:90, 30:34] = WINDOW, BALCONY, WALL
    kb = knowledge("balcony never touches window")
    assert saved_repair(mask, kb, tmp_path).changed_pixels <= 22


def test_a_speck_ringed_by_an_outline_goes_alone():
    mask = facade(2)
    mask[42:48, 2:8], mask[44:46, 4:6] = VOID, WALL
    assert repair(mask, knowledge("every object has area >= 10")).changed_pixels == 4


def test_a_strip_that_ends_at_wide_void_finds_something_to_join():
    mask = np.full((60, 120), WINDOW, np.uint8)
    mask[30:], mask[20:40, :40], mask[20:40, 60:], mask[:20, :20] = BALCONY, VOID, VOID, WALL
    kb = knowledge("balcony never touches window", "at most 1 wall")
    assert repair(mask, kb).changed_pixels < 100


def test_instances_that_an_outline_parts_are_left_alone():
    mask = np.zeros((30, 70), np.uint8)
    mask[5:25, 5:65] = np.repeat([1, VOID, 2, 0, 3, 4], [15, 3, 15, 7, 10, 10])
    labels = "labels: {background: 0, cell: {instances: true}}"
    kb = parse_knowledge(f"{labels}\nignore: 255\nrules: [cell never touches cell]")
    assert [change.pixels for change in repair(mask, kb).changes] == [20]
