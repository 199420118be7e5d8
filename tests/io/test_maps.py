import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.enums import ColorInterp

from csp_iu import assuming
from csp_iu.errors import InputError
from csp_iu.io.images import read_bands, read_image
from csp_iu.io.masks import read_mask
from csp_iu.io.pixels.sidecars import companions

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

SPECK = np.pad(np.ones((1, 1), np.uint8), 4)
WORLD_FILE = "10\n0\n0\n-10\n500005\n4999995\n"
HECTARES = "labels: [land, water]\nrules: [every object has area >= 0.1 ha]"


def vrt_of(*sources):
    bands = "".join(
        f'<VRTRasterBand dataType="{kind}" band="{band}">{extra}<SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{name}</SourceFilename></SimpleSource></VRTRasterBand>'
        for band, (name, kind, extra) in enumerate(sources, 1)
    )
    return f'<VRTDataset rasterXSize="9" rasterYSize="9">{bands}</VRTDataset>'


@pytest.mark.parametrize(
    ("driver", "name"),
    [
        ("JP2OpenJPEG", "a.jp2"),
        ("VRT", "a.vrt"),
        ("HFA", "a.img"),
        ("ENVI", "a.dat"),
        ("PNG", "a.png"),
    ],
)
def test_every_format_of_map_gives_a_geotiff_in_its_place(run_cli, geotiff, driver, name):
    Path("kb.yaml").write_text(HECTARES)
    source = geotiff("source.tif", SPECK, "EPSG:32633")
    rasterio.shutil.copy(source, name, driver=driver)
    assert run_cli("repair", name, "-k", "kb.yaml").status == 0
    with rasterio.open("csp-iu-out/a.labels.tif") as result, rasterio.open(source) as given:
        assert (result.crs, result.transform) == (given.crs, given.transform)
        assert not result.read().any()


def test_scale_and_offset_apply_to_bands_but_not_to_masks(geotiff, kb):
    with rasterio.open(path := geotiff("a.tif", np.uint16([[2, 1, 9]]), nodata=9), "r+") as file:
        file.scales, file.offsets = [0.25], [-0.2]
    image = read_image(path).named(["red"])
    assert_allclose(image.pixels[image.valid, 0], [0.3, 0.05], 1e-6)
    assert read_mask(path, kb).labels.tolist() == [[2, 1, -1]]


@pytest.mark.parametrize("is_internal", [True, False])
@pytest.mark.parametrize("crs", ["EPSG:32633", None])
def test_a_mask_inside_or_beside_a_map_counts_with_its_nodata(tmp_path, crs, is_internal):
    place = {"crs": crs, "transform": rasterio.Affine.scale(10), "nodata": 7} if crs else {}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal),
        rasterio.open(tmp_path / "a.tif", "w", "GTiff", 3, 1, 1, dtype="float32", **place) as file,
    ):
        file.write(np.float32([[1, 2, 7]]), 1)
        file.write_mask(np.array([[False, True, True]]))
    assert read_image(tmp_path / "a.tif").valid.tolist() == [[False, True, crs is None]]


@pytest.mark.parametrize(
    ("name", "beside"), [("w.tif", "w.tfw"), ("w.png", "w.PGW"), ("w.bmp", "w.wld")]
)
def test_a_world_file_is_kept_and_its_crs_can_be_given(run_cli, name, beside):
    Path("kb.yaml").write_text(HECTARES)
    Image.fromarray(SPECK).save(name)
    Path(beside).write_text(WORLD_FILE)
    refused = run_cli("repair", name, "-k", "kb.yaml")
    assert refused.status == 2
    assert "states no CRS; give one with --crs" in refused.err
    assert "is no CRS" in run_cli("repair", name, "-k", "kb.yaml", "--crs", "utm").err
    assert run_cli("repair", name, "-k", "kb.yaml", "--crs", "EPSG:32633").status == 0
    with rasterio.open("csp-iu-out/w.labels.tif") as file:
        assert (file.crs, file.transform[:6]) == ("EPSG:32633", (10, 0, 5e5, 0, -10, 5e6))
    Path("w.prj").write_text(rasterio.CRS.from_epsg(32633).to_wkt(version="WKT1_ESRI"))
    assert run_cli("check", name, "-k", "kb.yaml").status == 1
    with assuming(crs="EPSG:32618"):
        assert read_image(name).georeference.crs == "EPSG:32633"


def test_a_vrt_may_stack_bands_of_unlike_type_and_nodata(tmp_path, geotiff):
    geotiff("a.tif", SPECK)
    geotiff("b.tif", np.eye(9, dtype=np.float32) * -0.5)
    sources = [("a.tif", "Byte", "<NoDataValue>1</NoDataValue>"), ("b.tif", "Float32", "")]
    (path := tmp_path / "stack.vrt").write_text(vrt_of(*sources))
    image = read_image(path)
    assert_array_equal(image.pixels, np.dstack([SPECK, np.eye(9) * -0.5]))
    assert_array_equal(image.valid, SPECK == 0)
    assert {each.name for each in companions(path)} == {"a.tif", "b.tif"}
    (tmp_path / "b.tif").unlink()
    with pytest.raises(InputError, match=r"b\.tif is missing"):
        read_image(path)


@pytest.mark.parametrize("prefix", ["", "/vsicurl/", "WMS:"])
@pytest.mark.parametrize("way", ["vrt", "nested", "msk", "ovr", "aux", "service"])
def test_no_file_sends_gdal_to_an_address(tmp_path, geotiff, monkeypatch, way, prefix):
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"{prefix}http://127.0.0.1:{server.getsockname()[1]}/a.tif"
        remote = vrt_of((address, "Byte", ""))
        overview = f'<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">{address}</MDI>'
        service = f'<GDAL_WMS><Service name="TiledWMS"><ServerUrl>{address}</ServerUrl>'
        service += "</Service></GDAL_WMS>"
        name, files = {
            "vrt": ("a.vrt", {"a.vrt": remote}),
            "nested": ("a.vrt", {"a.vrt": vrt_of(("b.tif", "Byte", "")), "b.tif": remote}),
            "service": ("a.vrt", {"a.vrt": vrt_of(("b.xml", "Byte", "")), "b.xml": service}),
            "msk": ("a.tif", {"a.tif.msk": remote}),
            "ovr": ("a.tif", {"a.tif.ovr": service}),
            "aux": ("a.tif", {"a.tif.aux.xml": f"<PAMDataset>{overview}</Metadata></PAMDataset>"}),
        }[way]
        geotiff("a.tif", SPECK)
        for each, text in files.items():
            (tmp_path / each).write_text(text)
        with pytest.raises(InputError, match=r"remote|no format|points to"):
            read_image(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_envi_file_may_be_named_by_its_header_and_must_be_whole(tmp_path, geotiff):
    rasterio.shutil.copy(geotiff("source.tif", SPECK), tmp_path / "a", driver="ENVI")
    assert_array_equal(read_image(tmp_path / "a.hdr").pixels[..., 0], SPECK)
    (tmp_path / "a").write_bytes(bytes(70))
    (tmp_path / "b.vrt").write_text(vrt_of(("a", "Byte", "")))
    for name in ("a", "b.vrt"):
        with pytest.raises(InputError, match="70 bytes, but its header describes 81"):
            read_image(tmp_path / name)


def test_a_map_of_several_pages_is_refused(tmp_path):
    scale = (33550, "d", 3, (10, 10, 0))
    tifffile.imwrite(tmp_path / "a.tif", np.stack([SPECK] * 2), extratags=[scale])
    with pytest.raises(InputError, match="stack of 2 pages"):
        read_image(tmp_path / "a.tif")


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems allow no such name.")
def test_a_name_need_not_be_utf8(tmp_path, kb):
    Image.fromarray(SPECK).save(path := tmp_path / os.fsdecode(b"caf\xe9 #1?.png"))
    assert_array_equal(read_mask(path, kb).labels, SPECK)


def test_repair_keeps_what_a_geotiff_says_of_itself(run_cli, geotiff):
    Path("kb.yaml").write_text(HECTARES)
    with rasterio.open(path := geotiff("a.tif", SPECK, nodata=255), "r+") as file:
        file.update_tags(AREA_OR_POINT="Point", licence="CC BY", TIFFTAG_ARTIST="survey")
        file.update_tags(ns="PROJECT", run="7")
        file.update_tags(1, classes="land,water", STATISTICS_MAXIMUM="1")
        file.descriptions, file.units = ["cover 2020"], ["class"]
        file.write_colormap(1, {0: (1, 2, 3), 1: (4, 5, 6)})
    assert run_cli("repair", path, "-k", "kb.yaml").status == 0
    with rasterio.open(path) as given, rasterio.open("csp-iu-out/a.labels.tif") as result:
        assert not result.read().any()
        assert result.tags() == given.tags()
        assert result.tags()["AREA_OR_POINT"] == "Point"
        assert (result.tags(1), result.tags(ns="PROJECT")) == (
            {"classes": "land,water"},
            {"run": "7"},
        )
        for name in ("transform", "descriptions", "units", "nodata"):
            assert getattr(result, name) == getattr(given, name)
        assert result.colormap(1) == given.colormap(1)


def test_repair_keeps_control_points(run_cli):
    Path("kb.yaml").write_text(HECTARES.replace("0.1 ha", "2"))
    points = [
        GroundControlPoint(row, column, column, -row) for row, column in ((0, 0), (9, 0), (0, 9))
    ]
    with rasterio.open(
        "a.tif", "w", "GTiff", 9, 9, 1, "EPSG:4326", None, "uint8", gcps=points
    ) as file:
        file.write(SPECK, 1)
    assert run_cli("repair", "a.tif", "-k", "kb.yaml").status == 0
    with rasterio.open("csp-iu-out/a.labels.tif") as file:
        assert [(each.x, each.y) for each in file.gcps[0]] == [(0, 0), (0, -9), (9, 0)]


def test_no_library_speaks_to_the_user(tmp_path):

    (tmp_path / "kb.yaml").write_text("labels: [land, water]")
    tifffile.imwrite(tmp_path / "a.tif", SPECK, description='{"shape": [5, 5, 5]}', metadata=None)
    Image.fromarray(SPECK).save(tmp_path / "b.png", exif=b"Exif\0\0II*\0\xff\xff\0\0")
    command = [sys.executable, "-m", "csp_iu", "check", ".", "-k", "kb.yaml", "--jobs", "2"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 valid" in run.stdout
    assert not [
        line for line in run.stderr.splitlines() if "Warning" in line or "<tifffile" in line
    ]


def test_statistics_beside_a_tiff_change_nothing(tmp_path, kb):
    tifffile.imwrite(tmp_path / "a.tif", np.uint8([[0, 1]]), extratags=[(274, "H", 1, 3, True)])
    tifffile.imwrite(
        tmp_path / "b.tif",
        np.stack([SPECK] * 2),
        imagej=True,
        truncate=True,
        metadata={"axes": "ZYX"},
    )
    for name in "ab":
        (tmp_path / f"{name}.tif.aux.xml").write_text("<PAMDataset/>")
    assert read_mask(tmp_path / "a.tif", kb).labels.tolist() == [[1, 0]]
    assert_array_equal(read_mask(tmp_path / "b.tif", kb).labels, [SPECK] * 2)


def test_what_a_map_calls_its_bands_is_never_belied(geotiff):
    def image(**settings):
        count = len(next(iter(settings.values())))
        with rasterio.open(
            path := geotiff("a.tif", np.arange(count, 0, -1, np.uint8)[None, None] - 1), "r+"
        ) as file:
            for name, value in settings.items():
                setattr(file, name, value)
        return read_image(path)

    described = image(descriptions=("NIR (B8)", "Red (B4)"))
    assert described.named(["nir", "red"]).pixels.ravel().tolist() == [1, 0]
    with pytest.raises(InputError, match="'red' in another place"):
        described.named(["red", "nir"])
    order = [ColorInterp.blue, ColorInterp.green, ColorInterp.red]
    assert image(colorinterp=order).display().ravel().tolist() == [0, 1, 2]
    flagged_as_alpha = image(descriptions=("red", "green", "blue", "nir"))
    assert (flagged_as_alpha.bands[3], flagged_as_alpha.valid) == ("nir", None)


def test_ground_that_a_coarse_band_misses_is_nodata(geotiff):
    fine, coarse = np.ones((6, 12), np.uint8), np.ones((1, 2), np.uint8)
    bands = {
        "a": geotiff("a.tif", fine, size=10),
        "b": geotiff("b.tif", coarse, size=60, west=630_030),
    }
    assert read_bands(bands).valid.all(axis=0).tolist() == [False] * 3 + [True] * 9
