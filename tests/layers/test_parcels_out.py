"""Polygons go out as they came in, with what the result says of each."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import shapely
from rasterio.warp import transform_geom

import csp_iu
from tests.small_map import CRS, TRANSFORM, cells, legend, query, shapes, write_map, write_rules

OUT = Path("out/a.labels.gpkg")
LOOKS = """\
labels:
  dark: {looks: {intensity: {range: [0, 127], veto: false}}}
  light: {looks: {intensity: {range: [128, 255], veto: false}}}
"""
IMAGE = np.tile(np.repeat(np.uint8([20, 220]), 10), (10, 1))


def box(left, right, top=0, bottom=10):
    """From columns and rows."""
    west, north = TRANSFORM.c, TRANSFORM.f
    return shapely.box(west + 10 * left, north - 10 * bottom, west + 10 * right, north - 10 * top)


PARCELS = {
    "in pieces": shapely.MultiPolygon([box(0.1, 2.2), box(7.9, 9.8)]),
    "large": shapely.MultiPolygon([box(10.2, 19.9)]),
    "on the large": shapely.MultiPolygon([box(12, 14, 2, 4)]),
    "sliver": shapely.MultiPolygon([box(4.1, 4.2)]),
    "unmapped": None,
    "elsewhere": shapely.MultiPolygon([box(50, 60)]),
}


def write_layer(path, geometries, columns, crs=CRS, kind="MultiPolygon", **options):
    arrays = list(columns.values())
    masks = [np.ma.getmaskarray(each) for each in arrays]
    data = list(map(np.ma.getdata, arrays))
    binary = shapely.to_wkb(np.array(list(geometries), object))
    pyogrio.raw.write(
        path, binary, data, list(columns), masks, crs=crs, geometry_type=kind, **options
    )
    return path


def write_geojson(geometries, rows, **members):
    features = [
        {"type": "Feature", "id": f"P{number}", "geometry": geometry, "properties": row}
        for number, (geometry, row) in enumerate(zip(geometries, rows, strict=True))
    ]
    document = {"type": "FeatureCollection", "features": features, **members}
    Path("in.geojson").write_text(json.dumps(document))
    return "in.geojson"


def interpreted(segments, image=IMAGE, **options):
    scene = csp_iu.Scene.from_image(write_map("a.tif", image), segments)
    result = csp_iu.interpret(scene, csp_iu.parse_knowledge(LOOKS), **options)
    assert OUT in result.save("out")
    return result


@pytest.mark.parametrize("path", ["in.gpkg", "in.shp"])
def test_each_parcel_on_the_image_goes_out_as_it_came(path):
    result = interpreted(
        write_layer(path, PARCELS.values(), {"field": np.array(list(PARCELS), object)})
    )
    assert cells(OUT, "parcels", "field", "label", "pixels") == [
        ("in pieces", "dark", 40),
        ("large", "light", 96),
        ("on the large", "light", 4),
        ("sliver", None, 0),
        ("unmapped", None, 0),
    ]
    for shape, given in zip(shapes(OUT, "parcels"), PARCELS.values(), strict=False):
        assert shapely.normalize(shape) == shapely.normalize(given)
    by_number = dict(cells(OUT, "parcels", "fid", "confidence"))
    assert [by_number[each] for each in result.table["region"]] == result.table[
        "confidence"
    ].tolist()
    assert list(legend(OUT, "parcels")[1]) == ["dark", "light", "no label"]


def test_types_nulls_heights_and_the_key_stay():
    def with_null(value, kind):
        return np.ma.masked_array(np.array([value, value], kind), [False, True])

    columns = {
        "OBJECTID": np.array([70, 90]),
        'long "id"': with_null(12_345_678_901_234_567, np.int64),
        "small": with_null(3, np.int16),
        "organic": with_null(True, bool),
        "single": with_null(0.1, np.float32),
        "sown": with_null("2016-04-02", "datetime64[D]"),
        "seen": with_null("2016-04-02T10:20:30.5", "datetime64[ms]"),
        "ejer på Ærø": np.array(["=1+1", ""], object),
    }
    given = shapely.force_3d([box(0, 5), box(10, 15)], 7.5)
    options = {
        "layer_options": {"FID": "OBJECTID"},
        "gdal_tz_offsets": {"seen": np.array([100] * 2)},
    }
    interpreted(write_layer("in.gpkg", given, columns, kind="Polygon Z", layer="fields", **options))
    assert cells(OUT, "parcels", *columns) == cells("in.gpkg", "fields", *columns)
    declared = "SELECT name, type, pk FROM pragma_table_info(?)"
    before = query("in.gpkg", declared, "fields")
    assert query(OUT, declared, "parcels")[: len(before)] == before
    assert shapely.equals_identical(shapes(OUT, "parcels"), given).all()


def test_bytes_go_out_as_hexadecimal_text():
    write_layer("in.gpkg", [box(0, 5)], {}, kind="Polygon", layer="fields", SPATIAL_INDEX=False)
    with closing(sqlite3.connect("in.gpkg")) as package, package:
        package.execute("ALTER TABLE fields ADD COLUMN photo BLOB")
        package.execute("UPDATE fields SET photo = x'00ff'")
    interpreted("in.gpkg")
    assert cells(OUT, "parcels", "photo") == [("00ff",)]


def test_geojson_stays_in_degrees_and_no_column_is_lost_to_a_clash():
    given = [transform_geom(CRS, "EPSG:4326", each) for each in (box(0, 5), box(10, 15))]
    first = {
        "Label": "mine",
        "attribute_label": 1,
        "NAME": "a",
        "name": "b",
        "fid": 2.5,
        "geom": "g",
    }
    rows = [
        first | {"mixed": 1, "tags": {"å": [1]}},
        {"mixed": "cut \ud83d\0 short", "confidence": True},
    ]
    interpreted(write_geojson(given, rows))
    assert pyogrio.read_info(OUT, layer="parcels")["crs"] == "EPSG:4326"
    assert shapes(OUT, "parcels") == list(map(shapely.geometry.shape, given))
    expected = {
        "id": ("P0", "P1"),
        "label": ("dark", "light"),
        "attribute_attribute_Label": ("mine", None),
        "attribute_label": (1, None),
        "attribute_confidence": (None, 1),
        "NAME": ("a", None),
        "attribute_name": ("b", None),
        "fid": (2.5, None),
        "geom": ("g", None),
        "mixed": ("1", r"cut \ud83d\u0000 short"),
        "tags": ('{"å": [1]}', None),
    }
    assert cells(OUT, "parcels", *expected) == list(zip(*expected.values(), strict=True))


def test_a_parcel_that_refining_splits_stays_one_polygon(caplog):
    image = np.tile(np.repeat(np.uint8([60, 229]), [12, 8]), (10, 1))
    result = interpreted(
        write_layer("in.gpkg", [box(0, 20)], {}, kind="Polygon"), image, refine=True
    )
    assert sorted(result.label_names) == ["dark", "light"]
    assert cells(OUT, "parcels", "label", "label_share") == [("dark", 0.6)]
    assert "1 polygon(s) hold several labels" in caplog.text


@pytest.fixture
def register():
    """A small pond that lies on grass, a large one beside its double, and a sliver of town."""
    labels = np.array(["grass", "water", "water", "water", "town"], object)
    given = [box(0, 10), box(2, 4, 2, 4), box(10, 20), box(10, 20), box(4.1, 4.2)]
    return write_layer("a.gpkg", given, {"label": labels}, kind="Polygon"), write_map(
        "a.tif", IMAGE
    )


def test_check_says_which_parcels_are_at_fault_even_hidden_ones(register, run_cli):
    rules = write_rules(
        "{rule: every water has area >= 0.1 ha, name: ponds}", "water never overlaps water"
    )
    arguments = ("check", register[0], "--image", register[1], "-k", rules, "-o", "out")
    run_cli(*arguments)
    path = "out/a.violations.gpkg"
    assert cells(path, "parcels", "label", "verdict", "violations", "rules") == [
        ("grass", "valid", 0, None),
        ("water", "invalid", 1, "ponds"),
        *[("water", "invalid", 1, "water never overlaps water")] * 2,
        ("town", None, 0, None),
    ]
    assert cells(path, "violations", "area") == [(4,), (100,)]
    run_cli(*arguments, "--baseline", "known.jsonl", "--accept")
    assert cells(path, "parcels", "verdict")[:2] == [("valid",), ("accepted",)]


def test_check_gives_segments_the_masks_label(register):
    mask = write_map("mask.tif", np.where(IMAGE > 127, 2, 1).astype(np.uint8))
    csp_iu.check(mask, write_rules("no water"), segments=register[0]).save("out")
    assert cells("out/mask.violations.gpkg", "parcels", "label", "verdict") == [
        *[("grass", "valid")] * 2,
        (None, None),
        ("water", "invalid"),
        (None, None),
    ]


def test_repaired_parcels_read_back_by_their_new_label(register):
    rules = write_rules("every water has area >= 0.1 ha")
    assert not csp_iu.check(register[0], rules, image=register[1]).passed
    csp_iu.repair(register[0], rules, image=register[1]).save("out")
    assert cells(OUT, "parcels", "label_before", "label") == [
        ("grass", "grass"),
        ("water", "grass"),
        ("water", "water"),
        ("water", "water"),
        ("town", "town"),
    ]
    assert csp_iu.check(OUT, rules, image=register[1]).passed


def test_a_parcel_that_repair_erases_has_no_label():
    labels = {"label": np.array(["water", "grass"], object)}
    mask = write_layer("a.gpkg", [box(2, 4, 2, 4), box(10, 20)], labels, kind="Polygon")
    result = csp_iu.repair(mask, write_rules("no water"), image=write_map("a.tif", IMAGE))
    result.save("out")
    assert [each.after for each in result.changes] == ["unlabelled"]
    assert cells(OUT, "parcels", "label_before", "label") == [("water", None), ("grass", "grass")]
