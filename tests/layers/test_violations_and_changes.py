import logging
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio

import csp_iu
from tests.small_map import (
    CRS,
    LABELS,
    TRANSFORM,
    cells,
    drawn,
    legend,
    pixels_of,
    shapes,
    write_map,
    write_rules,
)

VIOLATIONS, CHANGES = Path("out/a.violations.gpkg"), Path("out/a.changes.gpkg")
PONDS = drawn("""
    .2......
    ....222.
    ....222.
    ....222.
    ..3333..
    ..3333..
""")
LEAST_AREA = "{rule: every water has area >= 0.05 ha, name: ponds}"


def where(mask):
    return set(map(tuple, np.argwhere(mask).tolist()))


def places(picture, *rules, labels=LABELS, transform=TRANSFORM):
    path = write_map("a.tif", picture, transform=transform)
    csp_iu.check(path, write_rules(*rules, labels=labels)).save("out")
    found = shapes(VIOLATIONS, "violations")
    return [each and pixels_of(each, picture.shape, transform) for each in found]


def test_a_row_says_what_the_record_says(run_cli):
    rules = write_rules(LEAST_AREA, "{rule: town never touches water, weight: 2}")
    (record,) = run_cli(
        "check", write_map("a.tif", PONDS), "-k", rules, "-o", "out", "--json"
    ).records
    assert str(VIOLATIONS) in record["files"]
    assert pyogrio.read_info(VIOLATIONS, layer="violations")["crs"] == CRS
    assert cells(VIOLATIONS, "violations", "name", "kind", "label", "other_label", "area_m2") == [
        ("ponds", "hard", "water", None, 100),
        (None, "soft", "town", "water", 400),
    ]
    shared = ("rule", "detail", "measured", "cost", "severity")
    expected = [tuple(each[key] for key in shared) for each in record["violations"]]
    assert cells(VIOLATIONS, "violations", *shared) == expected
    column, lines = legend(VIOLATIONS, "violations")
    assert (column, list(lines)) == ("rule", ["ponds", "town never touches water"])


def test_severities_in_a_folder_are_those_of_the_records(run_cli):
    rules, found = write_rules(LEAST_AREA), []
    for names in ("ab", "ab", "abc"):
        maps = [name + ".tif" for name in names]
        for each in maps:
            if not Path(each).exists():
                write_map(each, PONDS)
        records = run_cli("check", *maps, "-k", rules, "-o", "out", "--json").records
        (violation,) = records[0]["violations"]
        assert cells(VIOLATIONS, "violations", "severity") == [(violation["severity"],)]
        found.append((violation["severity"], records[0].get("reused", False)))
    (first, _), again, (among_three, is_reused) = found
    assert again == (first, True)
    assert is_reused
    assert among_three < first
    run_cli("check", "a.tif", "-k", write_rules("at most 0 town"), "-o", "out")
    assert not Path("out/csp-iu-earlier").exists()


@pytest.mark.parametrize(
    "transform",
    [
        TRANSFORM,
        rasterio.Affine(10, 0, 512_000, 0, 10, 0),
        rasterio.Affine(8, 6, 512_000, 6, -8, 6_247_000),
    ],
)
def test_an_object_lies_where_it_does_on_the_map(transform):
    assert places(PONDS, "every town has area >= 1 ha", transform=transform) == [where(PONDS == 3)]


def test_a_banned_border_is_the_pixels_on_its_two_sides():
    assert places(PONDS, "town never touches water") == [{(3, 4), (3, 5), (4, 4), (4, 5)}]


def test_a_direction_marks_only_its_own_part_of_a_border():
    picture = drawn("222 232 222")
    assert places(picture, "water never directly above town") == [{(0, 1), (1, 1)}]
    assert places(picture, "water never directly right of town") == [{(1, 1), (1, 2)}]


def test_a_border_across_void_has_a_place():
    labels = LABELS + "outline_width: 1\n"
    (place,) = places(drawn("22933 22933"), "town never touches water", labels=labels)
    assert len(place) == 1


def test_a_thin_part_is_marked_and_not_its_object():
    picture = drawn("222..... 2222222. 222.....")
    spur = {(1, column) for column in range(3, 7)}
    assert places(picture, "every water is nowhere thinner than 30 m") == [spur]


def test_lines_that_do_not_match_are_marked_whole():
    picture = drawn("2.2.. 2.2.2")
    columns = [{(0, at), (1, at)} for at in (0, 2, 4)]
    assert places(picture, "every column matches grass+") == columns
    assert places(drawn("... .2. ..."), "every row matches grass+") == [{(1, 0), (1, 1), (1, 2)}]


def test_what_is_missing_has_a_row_but_no_place():
    assert places(drawn("... ..."), "at least 1 water") == [None]


def test_areas_in_degrees_are_those_on_the_ground():
    path = write_map("a.tif", PONDS, "EPSG:4326", rasterio.Affine(0.01, 0, 9, 0, -0.01, 60.005))
    csp_iu.check(path, write_rules("every water has area >= 2 px")).save("out")
    # At 60 degrees, a degree is 111,412 m of latitude, and 55,800 m of longitude.
    assert cells(VIOLATIONS, "violations", "area_m2") == [(pytest.approx(1114.12 * 558, 2e-3),)]


def test_changes_cover_just_the_pixels_that_differ():
    rules = write_rules(LEAST_AREA, "town never touches water", "{rule: no town, weight: 0.001}")
    result = csp_iu.repair(write_map("a.tif", PONDS), rules)
    assert CHANGES in result.save("out")
    values, covered = {"grass": 1, "water": 2, "town": 3}, set()
    rows = cells(CHANGES, "changes", "from", "to", "area", "area_m2")
    for shape, (old, new, area, metres) in zip(shapes(CHANGES, "changes"), rows, strict=True):
        pixels = pixels_of(shape, PONDS.shape)
        assert pixels <= where((values[old] == PONDS) & (result.label_map == values[new]))
        assert 100 * len(pixels) == 100 * area == metres == shape.area
        covered |= pixels
    assert covered == where(result.label_map != PONDS)
    assert ("ponds", "every water has area >= 0.05 ha") in cells(CHANGES, "changes", "name", "rule")
    assert legend(CHANGES, "changes") == ("to", {"grass": "0,255,0,255"})
    assert cells(CHANGES, "violations", "rule") == [("no town",)]


def test_a_valid_map_leaves_no_earlier_violations_and_no_changes(run_cli):
    write_map("a.tif", PONDS)
    for rule, is_broken in [(LEAST_AREA, True), ("at least 1 water", False)]:
        run_cli("check", "a.tif", "-k", write_rules(rule), "-o", "out")
        assert VIOLATIONS.exists() == is_broken
    run_cli("repair", "a.tif", "-k", "kb.yaml", "-o", "out")
    assert not shapes(CHANGES, "changes")
    assert not Path("out/csp-iu-earlier").exists()


def test_save_writes_the_commands_bytes_and_keeps_an_edited_file(run_cli):
    run_cli("check", write_map("a.tif", PONDS), "-k", write_rules(LEAST_AREA), "-o", "out")
    written = VIOLATIONS.read_bytes()
    VIOLATIONS.write_bytes(written + b"edited")
    csp_iu.check("a.tif", "kb.yaml").save("out")
    assert VIOLATIONS.read_bytes() == written
    (kept,) = Path("out/csp-iu-earlier").glob("*/a.violations.gpkg")
    assert kept.read_bytes().endswith(b"edited")


def test_only_a_map_gets_layers_and_only_with_the_extra(monkeypatch, caplog):
    rules = write_rules("every water has area >= 2 px")
    assert ".gpkg" not in {each.suffix for each in csp_iu.check(PONDS, rules).save("out")}
    monkeypatch.setattr("csp_iu.io.vectors.writing.LIBRARIES", ("not_installed",))
    with caplog.at_level(logging.INFO, "csp_iu"):
        files = csp_iu.check(write_map("a.tif", PONDS), rules).save("out")
    assert files
    assert VIOLATIONS not in files
    assert "needs the geo extra" in caplog.text


@pytest.mark.parametrize("task", ["interpret", "repair"])
def test_objects_have_their_mean_confidence_and_a_legend(task):
    water = np.array([[0.9, 0.8, 0.7, 0.2, 0.3, 0.1]] * 2, np.float32)
    scores = write_map("scores.tif", np.dstack([1 - water, water, 0 * water]))
    first = write_map("a.tif", drawn("222... 222...")) if task == "repair" else None
    result = getattr(csp_iu, task)(first, write_rules(LEAST_AREA), scores)
    csp_iu.save_objects(result, "objects.gpkg")
    mean = pytest.approx(0.8, 0.01)
    assert cells("objects.gpkg", "objects", "label", "confidence") == [
        ("water", mean),
        ("grass", mean),
    ]
    lines = {"grass": "0,255,0,255", "water": "0,0,255,255"}
    assert legend("objects.gpkg", "objects") == ("label", lines)
