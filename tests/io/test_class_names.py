"""A map of labels names its classes, in the file where GDAL looks for them."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil

import csp_iu
from csp_iu.io.masks import read_mask
from tests.small_map import LABELS, drawn, write_map, write_rules

PICTURE = drawn("222... 222.2. 222...")
OUT, NAMES = Path("out/a.labels.tif"), Path("out/a.labels.tif.aux.xml")
RULE = "every water has area >= 2 px"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_gdal_reads(path):
    """The category names and the attribute table, which GDAL copies into a VRT."""
    rasterio.shutil.copy(path, "copy.vrt", driver="VRT")
    band = ElementTree.parse("copy.vrt").find("VRTRasterBand")
    rows = [" ".join(cell.text for cell in row) for row in band.iterfind("*/Row")]
    return [each.text for each in band.iterfind("*/Category")], rows


def name_classes(path, *names):
    categories = "".join(f"<Category>{name}</Category>" for name in names)
    band = f'<PAMRasterBand band="1"><CategoryNames>{categories}</CategoryNames></PAMRasterBand>'
    Path(f"{path}.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>", encoding="utf-8")


def names_in(path, labels):
    kb = csp_iu.parse_knowledge(labels)
    return [kb.label_names[each] for each in read_mask(path, kb).labels[0, [0, -1]]]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
def test_a_repaired_map_has_names_and_colours_and_keeps_its_type(dtype):
    result = csp_iu.repair(write_map("a.tif", PICTURE.astype(dtype)), write_rules(RULE))
    assert NAMES in result.save("out")
    rows = ["1 grass 0 255 0", "2 water 0 0 255", "3 town 255 0 0"]
    assert as_gdal_reads(OUT) == ([None, "grass", "water", "town"], rows)
    with rasterio.open(OUT) as file:
        assert file.read(1).dtype == dtype
        assert dtype != np.uint8 or file.colormap(1)[2] == (0, 0, 255, 255)
    assert csp_iu.check(OUT, "kb.yaml").passed


def test_a_maps_own_names_and_colours_stay():
    with rasterio.open(write_map("a.tif", PICTURE), "r+") as file:
        file.write_colormap(1, {1: (1, 2, 3), 2: (4, 5, 6)})
    name_classes("a.tif", "", "Græs &amp; eng")
    csp_iu.repair("a.tif", write_rules(RULE)).save("out")
    assert as_gdal_reads(OUT)[1][:2] == ["1 Græs & eng 1 2 3", "2 water 4 5 6"]


def test_values_that_no_list_can_hold_are_in_the_table():
    rules = write_rules(RULE, labels=LABELS.replace("value: 3", "value: -70000"))
    csp_iu.repair(write_map("a.tif", PICTURE.astype(np.int32)), rules).save("out")
    categories, rows = as_gdal_reads(OUT)
    assert (categories, rows[0]) == ([], "-70000 town 255 0 0")


def test_instance_ids_get_no_legend_that_would_hide_them():
    labels = "labels: {grass: {value: 1}, pond: {instances: true}}\n"
    rules = write_rules("at least 1 pond", labels=labels)
    assert NAMES not in csp_iu.repair(write_map("a.tif", PICTURE), rules).save("out")


def test_an_interpretation_reads_back_under_labels_in_another_order():
    scores = write_map("a.tif", np.dstack([PICTURE == 1, PICTURE == 2]).astype(np.float32))
    csp_iu.interpret(None, csp_iu.parse_knowledge("labels: [grass, water]"), scores).save("out")
    assert as_gdal_reads(OUT)[0] == ["grass", "water"]
    assert names_in(OUT, "labels: [water, town, grass]") == ["water", "grass"]
    assert names_in(OUT, "labels: [meadow, water]") == ["water", "meadow"]


def test_stated_values_outrank_names_with_a_warning(caplog):
    name_classes(write_map("a.tif", PICTURE), "", "Water", "Grass")
    assert names_in("a.tif", LABELS) == ["water", "grass"]
    assert "class names and the labels' values disagree" in caplog.text


def test_names_that_a_gis_has_added_to_move_aside_alone(run_cli):
    def repair(rule):
        run_cli("repair", "a.tif", "-k", write_rules(rule), "-o", "out")
        return [each.name for each in Path("out/csp-iu-earlier").glob("*/*")]

    write_map("a.tif", PICTURE)
    assert not repair(RULE)
    assert not repair("no water")
    with rasterio.open(OUT) as file:
        file.stats()
    assert repair(RULE) == [NAMES.name]
    assert as_gdal_reads(OUT)[0][1] == "grass"
