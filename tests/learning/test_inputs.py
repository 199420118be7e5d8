"""Learning from bands, polygons and points, as a GIS keeps them."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import csp_iu
from csp_iu.errors import InputError
from tests.painted_scenes import SEED, save_landscapes

rasterio = pytest.importorskip("rasterio")

NAMES = ("field", "wood")
TRUTH = np.kron(np.indices((4, 4)).sum(axis=0) % 2, np.ones((8, 8), int))
CRS = {"type": "name", "properties": {"name": "EPSG:32633"}}
QUICK = ("-k", "seed.yaml", "--classifier", "euclidean", "-o", "new.yaml", "--json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seed.yaml").write_text("labels: [field, wood]")


def write_map(name, bands=2, west=0):
    """Only the last band tells the labels apart. A pixel is one metre."""
    pixels = np.random.default_rng(0).normal(100, 5, (bands, *TRUTH.shape))
    pixels[-1] += 60 * TRUTH
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, west, 0, -1, 32)}
    with rasterio.open(name, "w", "GTiff", 32, 32, bands, dtype="float32", **place) as file:
        file.write(pixels)


def write_survey(kind):
    """A square or a point in each block. The field `guess` is always wrong."""
    features = []
    for row, column in np.ndindex(4, 4):
        x, y, label = 8 * column + 4, 28 - 8 * row, (row + column) % 2
        ring = [[x - 2, y - 2], [x + 2, y - 2], [x + 2, y + 2], [x - 2, y + 2], [x - 2, y - 2]]
        geometry = {"type": kind, "coordinates": [ring] if kind == "Polygon" else [x, y]}
        fields = {"guess": NAMES[1 - label], "seen": NAMES[label]}
        features.append({"type": "Feature", "geometry": geometry, "properties": fields})
    layer = {"type": "FeatureCollection", "crs": CRS, "features": features}
    Path("survey.geojson").write_text(json.dumps(layer))


@pytest.mark.parametrize("kind", ["Polygon", "Point"])
def test_bands_and_a_survey_with_a_class_field(run_cli, kind):
    write_map("nir.tif", bands=1)
    write_survey(kind)
    given = ("--band", "nir=nir.tif", "survey.geojson", "--class-field", "seen")
    run = run_cli("learn", *given, *QUICK)
    assert run.status == 0, run.err
    assert run.records[0]["validation"]["optimal"] == 1
    result = csp_iu.interpret(csp_iu.Scene.from_bands({"nir": "nir.tif"}), "new.yaml")
    assert (result.label_map == TRUTH).all()
    assert run_cli("evaluate", *given, "-k", "new.yaml", "--json").records[0]["accuracy"] == 1


def test_a_band_may_be_a_layer_of_an_image(run_cli):
    write_map("image.tif")
    write_map("height.tif", bands=1)
    np.save("mask.npy", TRUTH)
    assert run_cli("learn", "image.tif", "mask.npy", "--band", "height=height.tif", *QUICK).records
    assert csp_iu.load_knowledge("new.yaml").bands[2:] == ("height",)


def test_one_survey_serves_the_tiles_that_it_lies_on(run_cli, tmp_path):
    (tmp_path / "tiles").mkdir()
    for west in (-16, 16, 500):
        write_map(f"tiles/{west}.tif", west=west)
    write_survey("Polygon")
    run = run_cli("learn", "tiles", "survey.geojson", "--class-field", "seen", *QUICK)
    assert run.records[0]["images"] == 2
    assert run.records[0]["validation"]["optimal"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "a.tif", "-k", "seed.yaml"], "give IMAGES before MASKS"),
        (["learn", ".", "a.tif", "--band", "b=a.tif", *QUICK], "this is a folder"),
        (["learn", "a.tif", "a.tif", "a.tif", *QUICK], "not 3 paths"),
        (["learn", "a.tif", "--band", "a.tif", *QUICK], "takes a form such as"),
    ],
)
def test_bad_arguments(run_cli, arguments, message):
    write_map("a.tif", bands=1)
    run = run_cli(*arguments)
    assert run.status == 2
    assert message in run.err


def test_a_scene_needs_an_image():
    with pytest.raises(InputError, match="has no image"):
        csp_iu.learn(csp_iu.Scene.grid(32, 32), TRUTH, "seed.yaml", "new.yaml")


def test_a_mask_with_no_image_is_named(tmp_path, caplog):
    (tmp_path / "seed.yaml").write_text(SEED)
    images, masks = save_landscapes(tmp_path, [0])
    Image.new("L", (48, 36)).save(masks / "orphan.png")
    csp_iu.learn(images, masks, "seed.yaml", "new.yaml", classifier="euclidean")
    assert "passed over orphan.png" in caplog.text


def test_an_empty_image_and_labels_on_nodata_are_named(tmp_path, caplog):
    images, masks = save_landscapes(tmp_path, range(3))
    for number, hidden in enumerate([np.s_[:], np.s_[20:]]):
        pixels = np.array(Image.open(images / f"{number}.png").convert("RGBA"))
        pixels[hidden, :, 3] = 0
        Image.fromarray(pixels).save(images / f"{number}.png")
    assert csp_iu.learn(images, masks, csp_iu.parse_knowledge(SEED), "new.yaml").images == 2
    assert "Passed over 0.png, where every pixel is nodata" in caplog.text
    assert "50% of stone" in caplog.text


def test_scores_are_not_evaluated_but_the_way_is_shown(tmp_path):
    with pytest.raises(InputError, match="and then `score`"):
        csp_iu.evaluate(*save_landscapes(tmp_path, [0]), {"labels": ["a"], "evidence": "scores"})
