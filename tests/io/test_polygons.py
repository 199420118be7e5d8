import json
import struct
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from rasterio.warp import transform

import csp_iu
from csp_iu.errors import InputError
from csp_iu.io.images import read_image
from csp_iu.io.masks import read_mask
from csp_iu.io.segments import read_segments
from csp_iu.language import parse_knowledge

BLANK = np.zeros((10, 12), np.uint8)


def square(left, top, side):
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * side + (left, top)


def on_map(ring):
    return ring * (30, -30) + (630_000, 228_000)


def in_degrees(ring):
    return np.transpose(transform("EPSG:32119", "EPSG:4326", *on_map(ring).T))


def feature(*polygons, **properties):
    coordinates = [[np.asarray(ring).tolist() for ring in rings] for rings in polygons]
    geometry = {"type": "MultiPolygon", "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


@pytest.fixture
def save(tmp_path):
    def write(*features, name="a.geojson", **members):
        document = {"type": "FeatureCollection", "features": features, **members}
        (path := tmp_path / name).write_text(json.dumps(features if name == "a.json" else document))
        return path

    return write


@pytest.mark.parametrize("name", ["a.geojson", "a.json"])
def test_qupath_polygons_need_no_extra(save, kb, monkeypatch, caplog, name):
    for library in ("shapely", "pyogrio"):
        monkeypatch.setitem(sys.modules, library, None)
    holed = [square(0, 0, 6), square(4, 4, 1), [[1, 1], [2, 2], [1, 1]]]
    path = save(
        feature([square(1, 1, 2)[:-1]], classification={"names": ["Roof"]}),
        feature(holed, [square(10, 8, 5)], [[[7, 7]]], classification={"name": "wall"}),
        feature([[[0, 7.5], [9, 7.5], [0, 7.5], [0, 7.5]]], classification={"name": "sky"}),
        feature([square(7, 0, 1)], name="field of view"),
        name=name,
    )
    expected = np.full(BLANK.shape, -1)
    expected[:6, :6] = expected[8:, 10:] = 2
    expected[1:3, 1:3], expected[4, 4] = 1, -1
    assert_array_equal(read_mask(path, kb, grid=read_image(BLANK)).labels, expected)
    assert "the first is feature 2 ('sky')" in caplog.text
    assert "1 feature(s) with no `classification`" in caplog.text

    segments = read_segments(path, read_image(BLANK))
    expected[0, 7] = 4
    assert_array_equal(np.where(segments.valid, segments.ids + 1, -1), expected)
    assert "get no pixel, and so no label; the first is 2" in caplog.text


@pytest.mark.parametrize(
    ("move", "is_map", "extra", "notice"),
    [
        (in_degrees, True, {}, ""),
        (on_map, True, {}, "taken as the image's"),
        (np.array, True, {}, "taken as pixels"),
        (np.array, True, {"objectType": "annotation"}, ""),
        (lambda ring: ring * (1, -1), False, {}, "as QGIS draws"),
    ],
)
def test_coordinates_are_placed_or_a_notice_says_how(
    save, kb, geotiff, caplog, move, is_map, extra, notice
):
    image = read_image(geotiff("a.tif", BLANK) if is_map else BLANK)
    path = save(feature([move(square(2, 3, 4))], label="roof", **extra))
    expected = np.full(BLANK.shape, -1)
    expected[3:7, 2:6] = 1
    assert_array_equal(read_mask(path, kb, grid=image).labels, expected)
    assert notice in caplog.text
    assert bool(notice) == bool(caplog.text)


def test_polygons_that_would_be_misplaced_are_refused(save, kb, geotiff):
    picture, chart = read_image(BLANK), read_image(geotiff("a.tif", BLANK))
    degrees = feature([square(5.49, 5.49, 0.02)], label="roof")
    stated = {"crs": {"properties": {"name": "EPSG:32119"}}}
    whole = feature([square(2, 3, 4)], label="roof")
    lifted = whole | {"geometry": whole["geometry"] | {"plane": {"z": 1}}}
    for features, members, grid, message in [
        ([degrees], {}, picture, "give a georeferenced image"),
        ([degrees], {}, chart, "is their CRS EPSG:4326"),
        ([whole], stated, chart, "no polygon covers"),
        ([whole], stated, picture, "need a georeferenced image"),
        ([whole], {}, None, "--image"),
        ([whole, lifted], {}, picture, "several planes"),
        ([feature([square(2, 3, 4)])], {}, picture, "no feature has a label"),
    ]:
        with pytest.raises(InputError, match=message):
            read_mask(save(*features, **members), kb, grid=grid)


def test_pixel_polygons_cut_a_mask_with_no_image(save):
    kb = parse_knowledge("labels: [land]")
    verdict = csp_iu.check(BLANK, kb, segments=save(feature([square(2, 3, 4)])))
    assert len(verdict.labels) == 2


@pytest.mark.parametrize("form", ["{}/parcels", "{}|layername=parcels"])
def test_a_named_layer_with_short_rings(tmp_path, geotiff, kb, caplog, form):
    raw = pytest.importorskip("pyogrio.raw")

    def polygon(*rings):
        data = (
            struct.pack("<I", len(ring)) + on_map(ring).astype("<f8").tobytes() for ring in rings
        )
        return struct.pack("<BII", 1, 3, len(rings)) + b"".join(data)

    ring = square(2, 3, 4)
    layers = {
        "lakes": [polygon(square(0, 0, 9))] * 2,
        "parcels": [polygon(ring, ring[:1], ring[:2]), polygon(ring[:2])],
    }
    path, options = tmp_path / "a.gpkg", {"geometry_type": "Polygon", "crs": "EPSG:32119"}
    for layer, shapes in layers.items():
        fields = [np.array(["roof", "wall"], object)]
        raw.write(path, np.array(shapes, object), fields, ["Class"], layer=layer, **options)
    image = read_image(geotiff("a.tif", BLANK))
    expected = np.zeros(BLANK.shape, bool)
    expected[3:7, 2:6] = True
    assert_array_equal(read_segments(form.format(path), image).valid, expected)
    assert "1 polygon(s) get no pixel" in caplog.text
    assert_array_equal(read_mask(form.format(path), kb, grid=image).labels == 1, expected)
