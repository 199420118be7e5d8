"""What `check` says of annotation files, and of looks."""

import json

import numpy as np
import pytest
from PIL import Image

import csp_iu
from csp_iu.errors import InputError


def labelme(path, *boxes):
    keys = ("label", "points", "group_id")
    shapes = [dict(zip(keys, box, strict=False), shape_type="rectangle") for box in boxes]
    path.write_text(json.dumps({"shapes": shapes, "imageHeight": 20, "imageWidth": 30}))
    return path


def ids(source, *rules, labels=("background", "road", "car"), **options):
    labels = labels if isinstance(labels, dict) else list(labels)
    kb = csp_iu.load_knowledge({"labels": labels, "rules": list(rules)})
    record = csp_iu.check(source, kb, **options).to_dict()
    return [each["ids"] for each in record["violations"]]


def test_each_format_has_its_ids(tmp_path):
    image, rule = np.zeros((20, 30, 3), np.uint8), "car never overlaps road"
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.4 0.4\n\n1 0.6 0.6 0.4 0.4\n")
    assert ids(tmp_path / "a.txt", rule, image=image) == [[3, 1]]
    square = {"type": "Polygon", "coordinates": [[[1, 1], [9, 1], [9, 9], [1, 9]]]}
    features = [
        {"geometry": square, "properties": {"label": "road"}},
        {"geometry": square, "properties": {"label": "car"}, "id": "c-7"},
    ]
    (tmp_path / "a.geojson").write_text(json.dumps(features))
    assert ids(tmp_path / "a.geojson", rule, image=image) == [["c-7", 0]]


def test_shapes_merge_only_when_told_to(tmp_path):
    left, right = ("road", [[0, 5], [9, 9]]), ("road", [[10, 5], [19, 9]])
    path, rule = labelme(tmp_path / "a.json", left, right), "every road has area >= 60"
    assert ids(path, rule) == [[1], [2]]
    assert ids(path, rule, flatten=True) == []
    assert ids(path, rule, labels={"road": {"instances": False}}) == []
    grouped = labelme(tmp_path / "b.json", (*left, 7), (*right, 7))
    assert ids(grouped, rule, "at most 0 road") == [["group 7"]]


def test_a_background_shape_cuts_a_hole_in_those_under_it(tmp_path):
    road, hole = ("road", [[2, 2], [15, 15]]), ("_background_", [[5, 5], [9, 9]])
    path = labelme(tmp_path / "a.json", road, hole, ("car", [[6, 6], [7, 7]]))
    assert ids(path, "car never overlaps road", "every road has holes <= 0") == [[1]]


def test_the_picture_outlines_a_hidden_offender(tmp_path):
    path = labelme(tmp_path / "a.json", ("car", [[5, 5], [9, 9]]), ("road", [[2, 2], [25, 15]]))
    kb = csp_iu.load_knowledge(
        {"labels": ["background", "road", "car"], "rules": ["at most 0 car"]}
    )
    csp_iu.check(path, kb).save(tmp_path)
    is_black = ~np.array(Image.open(tmp_path / "a.violations.png"))[:400, :600].any(axis=2)
    rows, columns = np.nonzero(is_black)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (100, 199, 100, 199)


def test_looks_are_applied_only_when_asked(caplog):
    kb = csp_iu.parse_knowledge("""
    labels:
      ground: {}
      sky: {looks: [{intensity: [150, 255]}, {where: blue > red}]}
    """)
    mask = np.array([[1, 0, 1, 0, 1]])
    image = np.uint8([[(200, 200, 200), (0, 0, 0), (9, 9, 90), (0, 0, 0), (30, 30, 30)]])
    with caplog.at_level("INFO"):
        record = csp_iu.check(mask, kb, image=image).to_dict()
    assert (record["status"], record["looks_left_out"]) == ("valid", True)
    assert "--looks" in caplog.text
    result = csp_iu.check(mask, kb, image=image, looks=True)
    (violation,) = result.violations
    assert (result.status, result.looks_left_out, violation.at) == ("invalid", False, (4, 0))
    assert "intensity is 30" in violation.detail
    with pytest.raises(InputError, match="image"):
        csp_iu.check(mask, kb, looks=True)
