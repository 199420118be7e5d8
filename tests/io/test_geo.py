import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from csp_iu import Scene
from csp_iu.errors import InputError
from csp_iu.io.images import read_image
from csp_iu.io.scores import read_scores
from csp_iu.io.segments import read_segments
from csp_iu.language import parse_knowledge

pyogrio = pytest.importorskip("pyogrio")
rasterio = pytest.importorskip("rasterio")
shapely = pytest.importorskip("shapely")

EXAMPLES = Path(__file__).parents[2] / "examples"
LABELS = """
labels:
  land: {looks: {grey: {range: [0, 0.5], veto: false}}}
  pond: {looks: {grey: {range: [0.5, 255], veto: false}}}
"""


def cells(left, top, right, bottom):
    """A box in the columns and rows of the `geotiff` fixture."""
    west, north = 630_000, 228_000
    return shapely.box(west + 30 * left, north - 30 * bottom, west + 30 * right, north - 30 * top)


def save_polygons(path, shapes, crs="EPSG:32119", layer=None, **fields):
    def move(points):
        return np.transpose(rasterio.warp.transform("EPSG:32119", crs, *points.T))

    pytest.importorskip("rasterio.warp")
    columns = [
        np.array(each, object if isinstance(each[0], str) else int) for each in fields.values()
    ]
    moved = shapely.to_wkb(shapely.transform(shapes, move))
    kind = shapes[0].geom_type
    pyogrio.raw.write(path, moved, columns, list(fields), geometry_type=kind, crs=crs, layer=layer)
    return path


def read_objects(path):
    about, _, shapes, columns = pyogrio.raw.read(path, layer=0)
    return about["crs"], shapely.from_wkb(shapes), dict(zip(about["fields"], columns, strict=True))


@pytest.fixture
def ponds():
    """Ponds of 4 and of 12 pixels."""
    pixels = np.zeros((10, 12), np.uint8)
    pixels[1:3, 1:3] = pixels[5:8, 5:9] = 1
    return pixels


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".shp"])
@pytest.mark.parametrize("crs", ["EPSG:32119", "EPSG:4326"])
def test_polygons_keep_their_ids_and_the_smaller_wins(tmp_path, geotiff, ponds, suffix, crs):
    shapes = [cells(1, 1, 3, 3), cells(0, 0, 6, 10), cells(7, 0, 20, 4), cells(50, 0, 60, 4)]
    path = save_polygons(tmp_path / f"a{suffix}", shapes, crs, ID=[70, 3, 900_000, 4])
    segments = read_segments(path, read_image(geotiff("a.tif", ponds)))
    expected = np.full(ponds.shape, -1)
    expected[:, :6], expected[1:3, 1:3], expected[:4, 7:] = 3, 70, 900_000
    assert_array_equal(np.where(segments.valid, segments.polygons.ids[segments.ids], -1), expected)


def test_polygons_that_cannot_be_used(tmp_path, geotiff, ponds):
    image = read_image(geotiff("a.tif", ponds))
    for layer in ("fields", "lakes"):
        save_polygons(tmp_path / "two.gpkg", [cells(0, 0, 2, 2)], layer=layer)
    save_polygons(tmp_path / "far.gpkg", [cells(50, 0, 60, 4)])
    save_polygons(tmp_path / "lines.geojson", [cells(0, 0, 2, 2).boundary])
    (tmp_path / "text.gpkg").write_text("<OGRVRTDataSource/>")
    linked = {"type": "FeatureCollection", "features": [], "crs": {"type": "link"}}
    (tmp_path / "linked.geojson").write_text(json.dumps(linked))
    for name, corner in {"endless": [np.inf, 0], "null": [None, 0]}.items():
        geometry = {"type": "Polygon", "coordinates": [[[0, 0], corner, [1, 1]]]}
        feature = {"type": "Feature", "geometry": geometry}
        (tmp_path / f"{name}.geojson").write_text(json.dumps(feature))
    for name, message in {
        "endless.geojson": "not a finite number",
        "null.geojson": "is damaged",
        "two.gpkg": r"found fields, lakes; name one, as in .*two.gpkg.fields",
        "two.gpkg/lake": "did you mean 'lakes'",
        "far.gpkg": "no polygon covers",
        "lines.geojson": "LineString, not a polygon",
        "text.gpkg": "not a .gpkg file",
        "linked.geojson": "names no EPSG code",
    }.items():
        with pytest.raises(InputError, match=message):
            read_segments(tmp_path / name, image)
    with pytest.raises(InputError, match="georeferenced image"):
        read_segments(tmp_path / "far.gpkg", read_image(ponds))


def test_text_ids_pass_from_polygons_and_scores_to_the_outputs(run_cli, geotiff, ponds):
    Path("kb.yaml").write_text(LABELS)
    shapes = [cells(6, 0, 12, 10), cells(0, 0, 5, 10)]
    fields = save_polygons(Path("fields.gpkg"), shapes, id=["007", "west"])
    Path("scores.csv").write_text("id,land,pond\n007,0,1\nwest,1,0\n")
    command = ("interpret", geotiff("a.tif", ponds), "-k", "kb.yaml", "--segments", fields)
    assert run_cli(*command, "--scores", "scores.csv", "--objects", "out.gpkg").status == 0
    table = pd.read_csv("csp-iu-out/a.regions.csv")
    assert dict(zip(table.region, table.label, strict=True)) == {"west": "land", "007": "pond"}
    _, outlines, columns = read_objects("out.gpkg")
    assert list(columns["regions"]) == ["west", "007"]
    assert shapely.equals(outlines, shapes[::-1]).all()

    Path("scores.csv").write_text("land,pond\n0,1\n1,0\n")
    assert "id column" in run_cli(*command, "--scores", "scores.csv").err


@pytest.mark.parametrize(
    ("crs", "size", "west"),
    [("EPSG:32119", 30, 630_000), ("EPSG:2264", 30 / 0.3048006096, 2_000_000)],
    ids=["metres", "feet"],
)
def test_hectares_through_every_command(run_cli, geotiff, ponds, crs, size, west):
    Path("kb.yaml").write_text(LABELS + "rules: [every pond has area >= 1 ha]")
    path = geotiff("a.tif", ponds, crs, west, size)
    assert len(run_cli("check", path, "-k", "kb.yaml", "--json").records[0]["violations"]) == 1
    for command in ("repair", "interpret"):
        assert run_cli(command, path, "-k", "kb.yaml", "--objects", "a.gpkg").status == 0
        found, _, columns = read_objects("a.gpkg")
        assert (found, list(columns["label"])) == (crs, ["land", "pond"])
        assert_allclose(columns["area_m2"], [108 * 900, 12 * 900])


@pytest.mark.parametrize(("metres", "status"), [(115, 0), (130, 1)])
def test_distances_in_metres_on_a_grid_in_feet(run_cli, geotiff, metres, status):
    Path("kb.yaml").write_text(f"labels: [land, a, b]\nrules: [a never within {metres} m of b]")
    path = geotiff("a.tif", np.uint8([[1, 0, 0, 0, 2]]), "EPSG:2264", 2_000_000, 100)
    assert run_cli("check", path, "-k", "kb.yaml").status == status


def placed(path, pixels, crs, size, west, north):
    transform = rasterio.Affine(size, 0, west, 0, -size, north)
    with rasterio.open(path, "w", "GTiff", *pixels.shape[::-1], 1, crs, transform, "uint8") as file:
        file.write(pixels, 1)
    return path


def test_web_mercator_is_measured_on_the_ground(tmp_path, ponds):
    at_60_north = placed(tmp_path / "a.tif", ponds, "EPSG:3857", 30, 0, 8_399_738)
    assert read_image(at_60_north).georeference.metres_per_unit == pytest.approx(0.501, abs=1e-3)


@pytest.mark.parametrize("command", ["check", "repair", "interpret"])
def test_hectares_on_a_map_in_degrees(run_cli, ponds, command):
    """At 56° north these pixels are 111.3 m by 62.4 m, so the ponds have 2.8 ha and 8.3 ha."""
    Path("kb.yaml").write_text(LABELS + "rules: [every pond has area >= 5 ha]")
    path = placed("a.tif", ponds, "EPSG:4326", 0.001, 9, 56)
    if command == "check":
        (found,) = run_cli(command, path, "-k", "kb.yaml", "--json").records[0]["violations"]
        assert found["detail"] == "an object of 2.779 ha"
    else:
        assert run_cli(command, path, "-k", "kb.yaml", "--objects", "a.gpkg").status == 0
        assert read_objects("a.gpkg")[2]["area_m2"][1] == pytest.approx(83_370, rel=1e-3)


def test_geojson_is_in_wgs_84_with_a_feature_for_each_object(run_cli, geotiff):
    Path("kb.yaml").write_text(LABELS + "connectivity: 8")
    path = geotiff("a.tif", np.eye(2, dtype=np.uint8))
    assert run_cli("repair", path, "-k", "kb.yaml", "--objects", "a.geojson").status == 0
    assert "crs" not in json.loads(Path("a.geojson").read_text())
    _, outlines, columns = read_objects("a.geojson")
    assert list(columns["area"]) == [2, 2]
    assert all(part.exterior.is_ccw for part in shapely.get_parts(outlines))
    segments = read_segments("a.geojson", read_image(path))
    assert_array_equal(segments.ids, [[0, 1], [1, 0]])
    assert_allclose(outlines[0].centroid.coords[0], (-78.77, 35.8), atol=0.01)


def test_objects_without_a_georeference_are_in_pixels(run_cli, ponds):
    Path("kb.yaml").write_text(LABELS)
    np.save("a.npy", ponds)
    command = ("interpret", "a.npy", "-k", "kb.yaml", "--objects")
    assert "has no CRS" in run_cli(*command, "a.geojson").err
    assert "ends in .gpkg" in run_cli(*command, "a.shp").err
    assert run_cli(*command, "a.gpkg").status == 0
    assert read_objects("a.gpkg")[1][1].bounds == (1, 1, 3, 3)


def test_a_layer_is_a_feature(run_cli, geotiff, ponds):
    Path("kb.yaml").write_text(
        "labels: {low: {looks: {where: height < red}}, high: {looks: {where: height > red}}}"
    )
    image = geotiff("a.tif", np.full((*ponds.shape, 3), 10, np.uint8))
    geotiff("dem.tif", ponds * np.float32(25))
    assert run_cli("interpret", image, "-k", "kb.yaml", "--band", "height=dem.tif").status == 0
    with rasterio.open("csp-iu-out/a.labels.tif") as file:
        assert_array_equal(file.read(1), ponds)


@pytest.mark.parametrize(
    ("bands", "red"), [("null", 2), ("[red, green, blue]", 514), ("[blue, green, red, dem]", 1028)]
)
def test_a_layer_leaves_the_images_features_as_they_were(bands, red):
    image = np.full((4, 4, 3), (514, 771, 1028), np.uint16)
    scene = Scene.from_image(image, layers={"dem": np.full((4, 4), -3.5)})
    graph = scene.regions(parse_knowledge(f"labels: [a]\nbands: {bands}"))
    assert_allclose([graph.feature("red")[0], graph.feature("dem")[0]], [red, -3.5], 1e-6)


@pytest.mark.parametrize(
    ("descriptions", "names"),
    [
        (("NIR", "Red", "Red Edge"), ("nir", "red", "red_edge")),
        (("Red", "Green", "Blue"), None),
        (("B4", "B3", "B2"), None),
        (("Band 1", "Band 2"), None),
        (("x", "y"), None),
    ],
)
def test_band_descriptions_are_names(geotiff, descriptions, names):
    path = geotiff("a.tif", np.ones((2, 2, len(descriptions)), np.uint16))
    with rasterio.open(path, "r+") as file:
        file.descriptions = descriptions
    assert read_image(path).bands == names


def test_score_bands_that_name_the_labels_may_come_in_any_order(geotiff, kb):
    path = geotiff("a.tif", np.full((2, 2, 3), (0.5, 0.25, 0), np.float32))
    with rasterio.open(path, "r+") as file:
        file.descriptions = ("Wall", "sky", "roof")
    assert_array_equal(read_scores(path, kb).values[0, 0], (0.25, 0, 0.5))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("land_cover", "under 1 ha: 1\nwith it: 0 (optimal)"), ("parcels", "strip soil  crop")],
)
def test_examples(tmp_path, monkeypatch, capsys, name, expected):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    assert expected in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_band_descriptions_count_without_a_georeference(tmp_path, kb):
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 2, 2, 3, dtype="float32") as file:
        file.write(np.tile(np.float32([0.5, 0.3, 0.2])[:, None, None], (2, 2)))
        file.descriptions = ("wall", "sky", "roof")
    assert_allclose(read_scores(tmp_path / "a.tif", kb).values[0, 0], [0.3, 0.2, 0.5])


def test_windows_change_nothing_with_named_bands_layers_and_polygons(
    run_cli, geotiff, ponds, monkeypatch
):
    noise = np.random.default_rng(0).random((*ponds.shape, 3), np.float32)
    with rasterio.open(geotiff("a.tif", noise[..., :2], blockysize=1), "r+") as file:
        file.descriptions = ("NIR", "Red")
    geotiff("dem.tif", noise[..., 2], blockysize=1)
    save_polygons(Path("fields.gpkg"), [cells(0, 0, 3, 5), cells(3, 0, 6, 5)], id=[7, 3])
    Path("kb.yaml").write_text("labels: {a: {looks: {nir: [0, 1], dem: [0, 1]}}, b: }")
    options = ("-k", "kb.yaml", "--band", "dem=dem.tif", "--segments", "fields.gpkg", "-o")
    assert run_cli("interpret", "a.tif", *options, "whole").status == 0
    monkeypatch.setattr("csp_iu.scene.windows.SIDE", 2)
    monkeypatch.setattr("csp_iu.io.pixels.maps.MOST_BYTES_IN_MEMORY", 0)
    assert run_cli("interpret", "a.tif", *options, "parts").status == 0
    whole, parts = (pd.read_csv(f"{name}/a.regions.csv") for name in ("whole", "parts"))
    pd.testing.assert_frame_equal(whole, parts)
    assert_allclose(parts.set_index("region").nir[7], noise[:5, :3, 0].mean(), 1e-5)
