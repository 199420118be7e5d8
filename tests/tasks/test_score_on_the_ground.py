"""Polygons and points as the truth."""

import json

import nibabel
import numpy as np
import pyogrio.raw
import pytest
import shapely
from rasterio.warp import transform

import csp_iu
from csp_iu import InputError
from tests.tasks.test_score import KB, ORGANS, save_map

UTM = "EPSG:32718"  # South and west, so that signs matter.
MAP = np.array([[1, 1, 2, 2], [1, 1, 2, 2], [0, 3, 3, 3]])
# The last two lie on nodata and off the map, and two share a pixel.
COLUMNS, ROWS = np.array([[0, 0, 2, 3, 1, 0, 9], [0, 0, 1, 0, 2, 2, 0]]) + 0.5
NAMES = ["field", "wood", "wood", "wood", "lake", "lake", "lake"]
CONFUSION = [[1, 0, 0], [1, 2, 0], [0, 0, 1]]
X, Y = 400_000 + 100 * COLUMNS, 8_600_000 - 100 * ROWS
LON, LAT = transform(UTM, "EPSG:4326", X, Y)


def tile(path, values=MAP, left=0):
    return save_map(path, values, UTM, (100, 0, 400_000 + 100 * left, 0, -100, 8_600_000), 0)


def save_layer(path, shapes, crs, **fields):
    columns = [
        np.array(each, object if isinstance(each[0], str) else None) for each in fields.values()
    ]
    kind = shapes[0].geom_type
    pyogrio.raw.write(path, shapely.to_wkb(shapes), columns, [*fields], crs=crs, geometry_type=kind)
    return path


def save_table(path, header, *columns, separator=","):
    rows = [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    path.write_text("\n".join([header, *rows]), encoding="utf-8")
    return path


def sexagesimal(angle, hemisphere):
    minutes, seconds = divmod(abs(angle) * 3600, 60)
    return f"{minutes // 60:.0f}°{minutes % 60:.0f}'{seconds:.2f}\"{hemisphere}"


def commas(numbers):
    return [str(each).replace(".", ",") for each in numbers]


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson"])
@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857"])
def test_a_layer_of_points(tmp_path, suffix, crs):
    points = shapely.points(*transform(UTM, crs, X, Y))
    plots = [f"plot {number}" for number in range(len(NAMES))]
    truth = save_layer(tmp_path / f"plots{suffix}", points, crs, name=plots, LC=NAMES)
    result = csp_iu.score(tile(tmp_path / "a.tif"), truth, KB)
    assert result.confusion.tolist() == CONFUSION
    assert (result.whole.counted, result.whole.uncovered) == ("points", 2)
    assert (result.whole.area.tolist(), result.whole.distances) == ([4, 4, 3], None)


def test_geojson_that_states_no_crs_is_in_degrees(tmp_path, caplog):
    features = [
        {"geometry": {"type": "Point", "coordinates": [x, y, 12]}, "properties": {"class": name}}
        for x, y, name in zip(LON, LAT, NAMES, strict=True)
    ]
    (truth := tmp_path / "plots.json").write_text(json.dumps(features))
    assert csp_iu.score(tile(tmp_path / "a.tif"), truth, KB).confusion.tolist() == CONFUSION
    assert "degrees" not in caplog.text


TABLES = {
    "degrees": ("id,Latitude,Longitude,class", range(7), LAT, LON, NAMES),
    "a form's names": ("_gps_longitude,_gps_latitude,Land cover", LON, LAT, NAMES),
    "the map's CRS": ("Easting (m),Northing (m),class", X, Y, [1, 2, 2.0, 2, 3, 3, 3]),
    "degrees as x and y": ("POINT_X,POINT_Y,label", LON, LAT, [f" {x.title()} " for x in NAMES]),
    "both": ("x,y,lon,lat,class", 0 * X, 0 * Y, LON, LAT, NAMES),
    "pixels": ("row,col,class", ROWS.astype(int), COLUMNS.astype(int), NAMES),
    "text": ("WKT,class", shapely.to_wkt(shapely.points(X, Y)), NAMES),
    "semicolons": ("lon;lat;class", commas(LON), commas(LAT), NAMES),
    "minutes and seconds": (
        "lat,lon,class",
        [sexagesimal(each, "S") for each in LAT],
        [sexagesimal(each, "W") for each in LON],
        NAMES,
    ),
    "no fix and no class": (
        "lat,lon,class",
        [*LAT, 0, "", LAT[0]],
        [*LON, 15, "", LON[0]],
        [*NAMES, "wood", "wood", ""],
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_of_points(tmp_path, form):
    separator = ";" if form == "semicolons" else ","
    truth = save_table(tmp_path / "plots.csv", *TABLES[form], separator=separator)
    assert csp_iu.score(tile(tmp_path / "a.tif"), truth, KB).confusion.tolist() == CONFUSION


def test_the_user_settles_the_crs_and_the_field(tmp_path, run_cli):
    columns = *transform(UTM, "EPSG:3857", X, Y), NAMES, ["lake"] * 7
    save_table(tmp_path / "plots.csv", "x,y,seen,guessed", *columns)
    (tmp_path / "kb.yaml").write_text(json.dumps(KB))
    command = "score", tile(tmp_path / "a.tif"), "plots.csv", "-k", "kb.yaml", "--json"
    assert "--class-field, with one of seen, guessed" in run_cli(*command).err
    assert "give their CRS with --crs" in run_cli(*command, "--class-field", "Seen").err
    assert "is no CRS" in run_cli(*command, "--class-field", "Seen", "--crs", "EPSG:1").err
    (record,) = run_cli(*command, "--class-field", "Seen", "--crs", "3857").records
    assert record["confusion"] == CONFUSION


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lat,lon,class\n-12.6,-75.9,meadow", "plots.csv:2: unknown label 'meadow'"),
        ("lat,lon,class\n8600000,400000,wood", "'400000' is no longitude"),
        ("lat,lon,class\n12.6 E,-75.9,wood", "`lat` must be a latitude"),
        ("lat,lon,class\n-75.9,-12.6,wood", "no point lies on the image"),
        ("x,y,plot\n400050,8599950,1", "give --class-field, with one of plot"),
        ("a,b,class\n1,2,wood", "needs the columns x and y"),
        ("lat 1,lat 2,lon,class\n1,2,3,wood", "lat 1 and lat 2 could each be"),
        ("x,y,class", "a header and no points"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, message):
    (tmp_path / "plots.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        csp_iu.score(tile(tmp_path / "a.tif"), tmp_path / "plots.csv", KB)


def test_one_file_serves_all_the_tiles_of_a_map(tmp_path):
    tiles = [tile(tmp_path / f"{at}.tif", MAP[:, at : at + 2], at) for at in (0, 2)]
    tiles.append(tile(tmp_path / "far.tif", MAP, 50))
    points = save_table(tmp_path / "plots.csv", *TABLES["degrees"])
    result = csp_iu.score(tiles, points, KB)
    assert (result.confusion.tolist(), result.whole.uncovered) == (CONFUSION, 2)

    strip = shapely.box(400_100, 8_599_800, 400_400, 8_600_000)
    strip = shapely.transform(strip, lambda xy: np.transpose(transform(UTM, "EPSG:4326", *xy.T)))
    polygons = save_layer(tmp_path / "strip.gpkg", [strip], "EPSG:4326", code=[2])
    with csp_iu.assuming(class_field="code"):
        assert csp_iu.score(tiles, polygons, KB).confusion[1].tolist() == [2, 4, 0]
        with pytest.raises(InputError, match="lies on any of the masks"):
            csp_iu.score(tiles[2:] * 2, polygons, KB)
    with pytest.raises(InputError, match="only if they are georeferenced"):
        csp_iu.score([MAP, MAP], points, KB)


def test_folders_of_tables_pair_by_stem(tmp_path):
    for folder in ("masks", "plots"):
        (tmp_path / folder).mkdir()
    for stem in "ab":
        np.save(tmp_path / "masks" / stem, MAP)
        save_table(tmp_path / "plots" / f"{stem}.csv", "x,y,class", COLUMNS, ROWS, NAMES)
    result = csp_iu.score(tmp_path / "masks", tmp_path / "plots", KB)
    assert (result.confusion.tolist(), result.whole.missed) == (
        (2 * np.array(CONFUSION)).tolist(),
        2,
    )


def test_points_in_a_volume_are_its_files_own_indices(tmp_path):
    voxels = np.zeros((6, 5, 4), np.uint8)
    voxels[5, 1, 0] = 1
    nibabel.Nifti1Image(voxels, np.diag([-1.0, 2, 3, 1])).to_filename(tmp_path / "a.nii")
    (tmp_path / "marks.csv").write_text("x,y,z,label\n5,1,0,liver\n0,1,0,liver")
    result = csp_iu.score(tmp_path / "a.nii", tmp_path / "marks.csv", ORGANS)
    assert result.confusion[1].tolist() == [1, 1, 0]


def test_evaluate_takes_points_and_drops_a_pixel_whose_points_disagree(tmp_path):
    levels = {"field": 50, "wood": 100, "lake": 150}
    labels = {name: {"looks": {"intensity": [at - 9, at + 9]}} for name, at in levels.items()}
    kb = {"labels": labels, "segmenter": "pixels"}
    points = save_table(tmp_path / "plots.csv", *TABLES["degrees"])
    evaluation = csp_iu.evaluate(tile(tmp_path / "image.tif", 50 * MAP), points, kb)
    assert evaluation.methods["optimal"].confusion.tolist() == [[0, 0, 0], [0, 2, 0], [0, 0, 1]]
