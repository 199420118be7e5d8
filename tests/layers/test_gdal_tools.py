"""GDAL's own programs read what is handed over. These tests need them on the path."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.small_map import drawn, write_map, write_rules

pytestmark = pytest.mark.skipif(not shutil.which("ogrinfo"), reason="needs GDAL's programs")


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not done.stderr
    return done.stdout


@pytest.fixture
def packages(run_cli):
    write_map("a.tif", drawn("222... 222.2. 222..."))
    options = ("-k", write_rules("every water has area >= 2 px"), "-o", "out")
    run_cli("check", "a.tif", *options)
    run_cli("repair", "a.tif", *options, "--objects", "out/objects.gpkg")
    run_cli("check", "out/objects.gpkg", "--image", "a.tif", *options)
    return sorted(Path("out").glob("*.gpkg"))


def test_layers_and_class_names_are_read_back(packages):
    pond = ("POLYGON (((512040 6246980", 'ID["EPSG",32632]', "area_m2 (Real) = 100\n")
    for layer, cell in [
        ("violations", "label (String) = water"),
        ("changes", "to (String) = grass"),
    ]:
        listing = output_of("ogrinfo", "-ro", f"out/a.{layer}.gpkg", layer)
        assert [each for each in (*pond, cell) if each not in listing] == []
    assert "verdict (String) = valid" in output_of("ogrinfo", "-ro", packages[-1], "parcels")
    (band,) = json.loads(output_of("gdalinfo", "-json", "out/a.labels.tif"))["bands"]
    assert band["categories"] == ["", "grass", "water", "town"]
    assert band["colorTable"]["entries"][2] == [0, 0, 255, 255]


def test_the_packages_are_valid(packages):
    python = Path(shutil.which("ogrinfo")).with_name("python3")
    validator = "osgeo_utils.samples.validate_gpkg"
    if not python.exists() or subprocess.run([python, "-c", f"import {validator}"]).returncode:
        pytest.skip("needs GDAL's Python package")
    assert len(packages) == 4
    for package in packages:
        assert not output_of(python, "-m", validator, "--extra", "--warning-as-error", package)
