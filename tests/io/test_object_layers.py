import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import rasterio

import csp_iu
from tests.small_scene import BLACK, KNOWLEDGE, write_picture, write_scene

pyogrio = pytest.importorskip("pyogrio")
shapely = pytest.importorskip("shapely")

PROJECT = Path("project.gpkg")


def add_layer(name):
    shapes, ids = shapely.to_wkb([shapely.box(0, -9, 9, 0)]), [np.array([7])]
    where = {"layer": name, "geometry_type": "Polygon", "crs": "EPSG:32119"}
    pyogrio.raw.write(PROJECT, shapes, ids, ["id"], **where)


def add_raster(path=PROJECT, driver="GPKG", **options):
    place = {"crs": "EPSG:32119", "transform": rasterio.Affine(1, 0, 0, 0, -1, 0.5)}
    with rasterio.open(path, "w", driver, 16, 16, 1, dtype="uint8", **place, **options) as raster:
        raster.write(np.full((1, 16, 16), 200, np.uint8))


def column(layer, name, path=PROJECT):
    return pyogrio.raw.read(path, layer=layer, columns=[name])[3][0].tolist()


def earlier():
    return sorted(Path().glob("csp-iu-earlier/*/project.gpkg"))


@pytest.fixture
def interpret(run_cli, tmp_path):
    options = write_scene(tmp_path)
    return lambda: run_cli("interpret", "scene.png", *options, "--objects", PROJECT)


@pytest.fixture(params=["command", "api"])
def save(request, interpret):
    def from_python():
        scene = csp_iu.Scene.from_image("scene.png", "segments.npy")
        csp_iu.save_objects(csp_iu.interpret(scene, "kb.yaml"), PROJECT)

    return interpret if request.param == "command" else from_python


def test_one_layer_is_added_and_then_replaced_and_all_else_stays(save):
    add_raster(RASTER_TABLE="photo")
    save()
    assert "water" in column("objects", "label")
    add_layer("roads")
    with closing(sqlite3.connect(PROJECT)) as package, package:
        package.execute("UPDATE layer_styles SET styleQML = 'mine'")
    Path("kb.yaml").write_text(KNOWLEDGE.replace("water", "lake"))
    save()
    assert "lake" in column("objects", "label")
    assert column("roads", "id") == [7]
    with rasterio.open(PROJECT) as raster:
        assert (raster.read(1) == 200).all()
    with closing(sqlite3.connect(PROJECT)) as package:
        mine, ours = package.execute("SELECT styleQML, useAsDefault FROM layer_styles")
    assert mine == ("mine", 1)
    assert "lake" in ours[0]
    assert not ours[1]
    assert not earlier()


@pytest.mark.parametrize("name", ["objects", "Objects"])
def test_a_users_layer_of_that_name_is_kept(save, name):
    add_layer(name)
    save()
    assert [column(name, "id", path) for path in earlier()] == [[7]]
    assert "water" in column("objects", "label")


def test_a_layer_that_was_edited_is_kept(save):
    save()
    with closing(sqlite3.connect(PROJECT)) as package, package:
        package.execute("DELETE FROM objects WHERE label = 'water'")
    save()
    (kept,) = earlier()
    assert "water" not in column("objects", "label", kept)


def test_a_file_that_is_no_geopackage_moves_aside(save):
    PROJECT.write_text("notes")
    save()
    assert [path.read_text() for path in earlier()] == ["notes"]


def test_a_package_that_a_gis_has_open_keeps_its_edits_and_shows_the_layer(interpret):
    add_layer("roads")
    with closing(sqlite3.connect(PROJECT, isolation_level=None)) as gis:
        gis.execute("PRAGMA journal_mode = WAL")
        gis.execute("CREATE TABLE notes AS SELECT 'only in the log' AS text")
        assert Path("project.gpkg-wal").stat().st_size
        assert interpret().status == 0
        assert gis.execute("SELECT count(*) FROM objects").fetchone() == (4,)
        assert gis.execute("SELECT * FROM notes").fetchall() == [("only in the log",)]
        assert gis.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_locked_package_is_refused_and_left_as_it_was(interpret, monkeypatch):
    monkeypatch.setattr("csp_iu.io.vectors.geopackage._SECONDS_TO_WAIT", 0)
    add_layer("roads")
    with closing(sqlite3.connect(PROJECT, isolation_level=None)) as gis:
        gis.execute("BEGIN IMMEDIATE")
        assert "locked" in interpret().err
    assert pyogrio.list_layers(PROJECT)[:, 0].tolist() == ["roads"]


def test_an_infeasible_scene_leaves_no_earlier_objects(interpret):
    add_layer("roads")
    interpret()
    write_picture("scene.png", fourth=BLACK)
    assert interpret().status == 1
    assert pyogrio.read_info(PROJECT, layer="objects")["features"] == 0
    assert column("roads", "id") == [7]
    assert len(earlier()) == 1


@pytest.mark.parametrize(("layer", "status"), [("fields", 0), ("objects", 2)])
@pytest.mark.parametrize("is_named", [False, True])
def test_the_package_may_also_hold_the_segments(run_cli, layer, status, is_named):
    add_layer(layer)
    add_raster("a.tif", "GTiff")
    Path("kb.yaml").write_text("labels: [crop]")
    options = ("--segments", PROJECT / layer if is_named else PROJECT, "--objects", PROJECT)
    for _ in range(2 if is_named else 1):  # With two layers, the one to read must be named.
        assert run_cli("interpret", "a.tif", "-k", "kb.yaml", *options).status == status
    assert column(layer, "id") == [7]
    assert not earlier()
