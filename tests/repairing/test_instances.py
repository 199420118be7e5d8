"""Repairs of instance ids, of labels with several values, and of annotation files."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import csp_iu
from csp_iu.errors import InputError

LABELS = {"background": 0, "debris": 1, "cell": {"instances": True}}


def repaired(mask, *rules, keep=(), **options):
    kb = csp_iu.load_knowledge({"labels": LABELS, "rules": list(rules), "keep": list(keep)})
    result = csp_iu.repair(mask, kb, **options)
    if result.status in ("optimal", "feasible"):
        assert csp_iu.check(result.label_map, kb).passed
        changed = (result.label_map != mask).sum()
        assert changed == result.changed_pixels == sum(each.pixels for each in result.changes)
    return result


@pytest.fixture
def cells():
    """Two of 64 px that touch, and one of 36 px."""
    mask = np.zeros((20, 30), np.uint16)
    mask[2:10, 2:10], mask[2:10, 10:18], mask[12:18, 21:27] = 700, 9, 40
    return mask


def test_touching_ids_do_not_add_up(cells):
    result = repaired(cells, "every cell has area <= 64", "exactly 3 cell")
    assert (result.status, result.changed_pixels) == ("optimal", 0)


def test_a_speck_against_a_cell_goes(cells):
    mask = cells.copy()
    mask[10, 4] = 5
    result = repaired(mask, "every cell has area >= 30")
    assert (result.status, result.bound) == ("feasible", 0)
    assert_array_equal(result.label_map, cells)


@pytest.mark.parametrize("has_scores", [False, True])
def test_a_speck_within_a_cell_takes_its_id(cells, has_scores):
    mask = cells.copy()
    mask[5, 5] = 5
    scores = np.eye(3)[mask.clip(0, 2)] * 0.7 + 0.1 if has_scores else None
    result = repaired(mask, "every cell has area >= 30", scores=scores)
    assert_array_equal(result.label_map, cells)
    assert [(each.before, each.after) for each in result.changes] == [("cell", "cell")]


def test_a_collar_takes_the_id_of_its_cell(cells):
    mask = repaired(cells, "every cell has area >= 38").label_map
    assert mask[mask != cells].tolist() == [40, 40]


def test_holes_take_the_ids_of_their_cells(cells):
    mask = cells.copy()
    mask[4:6, 7:9] = mask[4:6, 11:13] = 0
    assert_array_equal(repaired(mask, "background inside cell becomes cell").label_map, cells)


def test_small_pieces_of_a_large_id_stay(cells):
    cells[15, 3] = 700
    mask = cells.copy()
    mask[15, 8] = 5
    assert_array_equal(repaired(mask, "every cell has area >= 30").label_map, cells)


def test_an_id_that_is_too_wide_loses_its_stray_piece(cells):
    mask = cells.copy()
    mask[1, 28] = 700
    assert_array_equal(repaired(mask, "every cell has width <= 10 px").label_map, cells)


@pytest.mark.parametrize(
    ("rule", "ids"),
    [
        ("at most 2 cell", [0, 9, 700]),
        ({"rule": "at most 2 cell", "weight": 9}, [0, 9, 700]),
        ({"rule": "at most 2 cell", "weight": 0.1}, [0, 9, 40, 700]),
        ("at least 4 cell", [0, 3, 9, 40, 700]),
    ],
)
def test_counts_go_by_id(cells, rule, ids):
    assert np.unique(repaired(cells, rule).label_map).tolist() == ids


def test_packed_cells_are_parted_by_seams():
    mask = np.pad(np.arange(2, 11).reshape(3, 3).repeat(8, 0).repeat(8, 1), 2)
    after = repaired(mask, "cell never touches cell").label_map
    assert not after[after != mask].any()
    assert np.bincount(after.ravel())[2:].min() >= 6 * 6


def test_kept_ids_that_offend_have_no_repair(cells):
    assert repaired(cells, "cell never touches cell", keep=["cell"]).status == "infeasible"
    result = repaired(cells, "every cell has area <= 50", keep=["cell"], best_effort=True)
    assert result.status == "approximate"


def test_a_file_keeps_its_form_and_its_ids(cells, tmp_path):
    mask = cells.copy()
    mask[5, 5] = 5
    Image.fromarray(mask).save(tmp_path / "a.png")
    kb = csp_iu.load_knowledge({"labels": LABELS, "rules": ["every cell has area >= 30"]})
    csp_iu.repair(tmp_path / "a.png", kb).save(tmp_path / "out")
    assert_array_equal(Image.open(tmp_path / "out" / "a.labels.png"), cells)


def test_outlines_have_the_ids_as_their_values(cells, tmp_path):
    pyogrio = pytest.importorskip("pyogrio")
    cells[15, 3] = 700
    csp_iu.save_objects(repaired(cells), tmp_path / "a.gpkg")
    *_, (values, areas) = pyogrio.raw.read(tmp_path / "a.gpkg", columns=["value", "area"])
    assert sorted(zip(values, areas, strict=True)) == [(0, 435), (9, 64), (40, 36), (700, 65)]


@pytest.mark.parametrize("by_colour", [False, True])
def test_a_changed_pixel_takes_the_value_of_what_it_joins(by_colour):
    mask = np.zeros((12, 24), np.uint8)
    mask[2:8, 2:8], mask[2:8, 8:14], mask[2:8, 16:22] = 27, 28, 26
    expected = mask.copy()
    mask[4, 4] = mask[4, 11] = 0
    labels = {"road": 0, "vehicle": [26, 27, 28]}
    if by_colour:
        labels = {
            "road": {"color": "black"},
            "vehicle": {"color": [[n, 0, 0] for n in (26, 27, 28)]},
        }
        mask, expected = (each[..., None] * np.uint8([1, 0, 0]) for each in (mask, expected))
    kb = csp_iu.load_knowledge({"labels": labels, "rules": ["every object has area >= 4"]})
    assert_array_equal(csp_iu.repair(mask, kb).label_map, expected)


def test_annotations_are_repaired_as_the_mask_that_is_written(tmp_path, caplog):
    boxes = [[[1, 1], [6, 6]], [[5, 1], [12, 6]], [[15, 8], [15, 8]]]
    shapes = [{"label": "cell", "shape_type": "rectangle", "points": box} for box in boxes]
    path = tmp_path / "a.json"
    path.write_text(json.dumps({"shapes": shapes, "imageHeight": 10, "imageWidth": 18}))
    document = {"labels": LABELS, "rules": ["every cell has area >= 9", "exactly 2 cell"]}
    with caplog.at_level("INFO"):
        csp_iu.repair(path, kb := csp_iu.load_knowledge(document)).save(tmp_path)
    assert "flattened" in caplog.text
    assert csp_iu.check(tmp_path / "a.labels.png", kb).passed
    with pytest.raises(InputError, match="cannot hold"):
        csp_iu.repair(path, csp_iu.add_rules(kb, ["cell always overlaps cell"]))
