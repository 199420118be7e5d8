"""A parcel is one region, even in several pieces, and its attributes are features."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import csp_iu
from csp_iu import Scene, check, count, explain, interpret, parse_knowledge
from csp_iu.errors import InputError

# Parcel 7 lies on both sides of parcel 8: a dark piece of 16 pixels, and a light one of 8.
IDS = np.tile(np.repeat([7, 8, 7], [4, 4, 2]), (4, 1))
IMAGE = np.tile(np.repeat(np.uint8([20, 220]), [4, 6]), (4, 1))
LOOKS = """\
labels:
  dark: {looks: {intensity: {range: [0, 127], veto: false}}}
  light: {looks: {intensity: {range: [128, 255], veto: false}}}
"""
KB = parse_knowledge(LOOKS)


def parcel(*spans, **properties):
    boxes = [[[[left, 0], [right, 0], [right, 4], [left, 4]]] for left, right in spans]
    geometry = {"type": "MultiPolygon", "coordinates": boxes}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@pytest.fixture
def register(tmp_path):
    """Writes parcels 7 and 8, with a pair of cells for each column, and any further parcels."""

    def write(columns=None, more=()):
        rows = [{name: cells[row] for name, cells in (columns or {}).items()} for row in (0, 1)]
        features = [parcel((0, 4), (8, 10), id=7, **rows[0]), parcel((4, 8), id=8, **rows[1])]
        document = {"type": "FeatureCollection", "features": [*features, *more]}
        (path := tmp_path / "parcels.geojson").write_text(json.dumps(document))
        return path

    return write


def marking(condition, more=""):
    return parse_knowledge(f"labels:\n  marked: {{looks: {{where: {condition}}}}}\n  rest:\n{more}")


def test_a_parcel_in_pieces_is_one_variable(register):
    for segments in (register(), IDS):
        scene = Scene.from_image(IMAGE, segments)
        rows = interpret(scene, KB).table[["region", "label", "area"]].to_numpy().tolist()
        assert rows == [[7, "dark", 24], [8, "light", 16]]
        assert count(scene, KB) == 4
        assert explain(scene, KB, region=7).to_dict()["region"]["area"] == 24


def test_pieces_are_regions_on_request_and_in_a_mask(caplog):
    assert len(Scene.from_mask(IDS).regions(KB)) == 3
    for choice, ids in {"pieces": [7, 8, 7], "whole": [7, 8]}.items():
        with csp_iu.assuming(segments_are=choice):
            scene = Scene.from_image(IMAGE, IDS)
        assert scene.regions(KB).ids.tolist() == ids
    assert not caplog.text
    Scene.from_image(IMAGE, IDS).regions(KB)
    assert "1 id(s) lie in several pieces" in caplog.text


def test_a_pin_holds_for_the_whole_parcel(register):
    scene = Scene.from_image(IMAGE, register())
    assert interpret(scene, KB, pins={(9, 0): "light"}).label_map[0, 0] == 1
    assert interpret(scene, KB, pins={(9, 0): "light", (0, 0): "dark"}).status == "infeasible"


def test_an_object_is_made_of_whole_parcels(register):
    kb = parse_knowledge(f"{LOOKS}rules: [exactly 1 dark, every dark has area >= 20]")
    mask = interpret(Scene.from_image(IMAGE, register()), kb).label_map
    assert_array_equal(mask, IDS - 7)
    assert check(mask, kb, segments=register()).passed
    assert not check(mask, kb).passed


def test_check_parts_a_parcel_only_where_its_labels_differ(register):
    mask = np.tile(np.repeat(np.uint8([0, 1, 0]), [2, 6, 2]), (4, 1))
    kb = parse_knowledge("labels: [a, b]\nrules: [a touches b only if a.rent == b.rent]")
    verdict = check(mask, kb, segments=register({"rent": [5, 6]}))
    assert verdict.context.graph.area.tolist() == [16, 8, 16]
    assert [each.at[0] in (7, 8) for each in verdict.violations] == [True]


def test_parcels_with_no_region_are_named(register, caplog):
    image = np.ma.masked_array(IMAGE, IDS == 8)
    more = [parcel((2.6, 2.9), id=9), parcel((50, 60), id=10)]
    record = interpret(Scene.from_image(image, register(more=more)), KB).to_dict()
    assert record["unlabelled_segments"] == [8, 9]
    assert "get no pixel, and so no label; the first is 9" in caplog.text
    assert "wholly on nodata, and so get no label; the first is 8" in caplog.text
    assert interpret(Scene.from_image(image, IDS), KB).to_dict()["unlabelled_segments"] == [8]


@pytest.mark.parametrize(
    ("column", "cells", "name", "values"),
    [
        ("rent", [0.1, None], "rent", [0.1, np.nan]),
        ("Organic", [True, False], "Organic", [1, 0]),
        ("organic", ["TRUE", "false"], "organic", [1, 0]),
        ("soil pH (2016)", [" 6.5", "N/A"], "soil_pH_2016", [6.5, np.nan]),
        ("hældning", ["1,5", ""], "hældning", [1.5, np.nan]),
        ("2016", [123_456_789_012, 3], "_2016", [123_456_789_012, 3]),
        ("height", [12, 3], "attribute_height", [12, 3]),
        ("red", [12, 3], "attribute_red", [12, 3]),
        ("not", [12, 3], "attribute_not", [12, 3]),
    ],
)
def test_attributes_are_features(register, tmp_path, column, cells, name, values):
    scene = Scene.from_image(IMAGE, register({column: cells}))
    result = interpret(scene, marking("copy == " + str(values[0]), f"features: {{copy: {name}}}"))
    assert result.label_names == ["marked", "rest"]
    result.save(tmp_path)
    assert_array_equal(pd.read_csv(tmp_path / "scene.regions.csv")[name], values)


def test_a_column_hides_neither_a_built_in_feature_nor_a_column_of_the_table(register, caplog):
    scene = Scene.from_image(IMAGE, register({"area": [1, 99], "value": [50, 60]}))
    table = interpret(scene, marking("value > 55")).table
    assert table[["value", "attribute_value"]].to_numpy().tolist() == [[1, 50], [0, 60]]
    assert [each.name for each in caplog.records if each.name != "csp_iu.progress"] == []
    assert interpret(scene, marking("area > 20")).label_names == ["marked", "rest"]
    assert "for that, write `attribute_area`" in caplog.text


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("crop", ["3", "rye"], "the column crop holds text such as 'rye'.* numbers: id, rent$"),
        ("crop", ["1,200", "3"], "whose comma could mean thousands"),
        ("crop", ["007", "3"], "leading zero"),
        ("crop", [2**53 + 1, 3], "too long to compare exactly"),
        ("crop", [[1], None], r"values such as '\[1\]'"),
        ("Rent", ["rye", None], r"did you mean 'rent'\?"),
        ("owner", ["rye", None], "numbers: id, rent; of text and the like: crop"),
    ],
)
def test_an_unknown_feature_is_told_from_the_columns(register, name, cells, message):
    path = register({"rent": [1, 2], "crop": cells})
    with pytest.raises(InputError, match=message):
        interpret(Scene.from_image(IMAGE, path), marking(f"{name} > 1"))
    kb = parse_knowledge(f"labels: [a, b]\nrules: [a touches b only if a.{name} > 1]")
    with pytest.raises(InputError, match=message):
        check(np.uint8(IDS - 7), kb, segments=path)


def test_the_parts_of_a_refined_parcel_keep_its_attributes(register):
    looks = "labels:\n  a: {looks: {intensity: [0, 50], rent: [5, 5]}}\n"
    kb = parse_knowledge(looks + "  b: {looks: {intensity: [200, 255]}}")
    table = interpret(Scene.from_image(IMAGE, register({"rent": [5, 6]})), kb, refine=True).table
    rows = table[["region", "label", "rent"]].to_numpy().tolist()
    assert rows == [[7, "a", 5], [8, "b", 6], [7, "b", 5]]


def test_learning_and_evaluating_on_parcels(register, tmp_path):
    kb = marking("rent > 5", "evidence: ranges")
    mask, path = np.uint8(IDS == 7), register({"rent": [5, 6]})
    assert csp_iu.evaluate([IMAGE] * 2, [mask] * 2, kb, segments=path).accuracy == 1
    assert csp_iu.evaluate(IMAGE, np.uint8(IMAGE > 99), KB, segments=IDS).ceiling == 0.8
    learned = csp_iu.learn(IMAGE, mask, kb, tmp_path / "learned.yaml", segments=path)
    assert learned.lessons.ranges["rest"]["intensity"] == (86.7, 86.7)  # The mean of both pieces.
    with pytest.raises(InputError, match="segments for 1"):
        csp_iu.evaluate([IMAGE] * 2, [mask] * 2, KB, segments=[IDS])


def test_the_parts_of_a_model_are_made_of_whole_parcels(register):
    model = """\
relations: {adjoins: touches and a.area == 24 and a.rent == 0.1}
models: {farm: {parts: {a: dark, b: light}, relations: [a adjoins b]}}
"""
    scene = Scene.from_image(IMAGE, register({"rent": [0.1, 3]}))
    result = interpret(scene, parse_knowledge(LOOKS + model))
    assert len(result.models["farm"].instances) == 1


def test_verify_takes_an_unknown_feature_for_an_attribute():
    verdict = csp_iu.verify(marking("rent > nir", "bands: [red, nir]"))
    assert [(each.severity, each.kind) for each in verdict.findings] == [
        ("warning", "unknown feature")
    ]


@pytest.mark.parametrize("suffix", [".gpkg", ".shp"])
def test_typed_columns_and_objects_in_pieces(tmp_path, suffix):
    raw, shapely = pytest.importorskip("pyogrio.raw"), pytest.importorskip("shapely")
    boxes = [shapely.box(left, 0, right, 4) for left, right in [(0, 4), (8, 10), (4, 8)]]
    shapes = [shapely.MultiPolygon(boxes[:2]), shapely.MultiPolygon(boxes[2:])]
    columns = {
        "Slope": np.array([0.1, 0.2], np.float32 if suffix == ".gpkg" else np.float64),
        "organic": np.array([True, False]),
        "code": np.int32([4, 0]),
        "sown": np.array(["2016-04-01", "2016-05-01"], "datetime64[D]"),
    }
    nulls = [None, None, np.array([False, True]), None]
    path = tmp_path / f"a{suffix}"
    table = (shapely.to_wkb(shapes), list(columns.values()), list(columns), nulls)
    with pytest.warns(UserWarning, match="'crs' was not provided"):
        raw.write(path, *table, geometry_type="MultiPolygon")
    result = interpret(Scene.from_image(IMAGE, path), marking("Slope <= 0.1 and organic == 1"))
    assert result.label_names == ["marked", "rest"]
    assert_array_equal(result.table["code"], [4, np.nan])
    assert "sown" not in result.table
    csp_iu.save_objects(result, tmp_path / "objects.gpkg")
    outlines = shapely.from_wkb(raw.read(tmp_path / "objects.gpkg", layer="objects")[2])
    assert shapely.equals(outlines, shapes).tolist() == [True, True]
