import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from csp_iu import Scene, assuming, parse_knowledge
from csp_iu.errors import InputError, LimitError
from csp_iu.io.images import read_bands, read_image
from csp_iu.io.masks import read_mask
from csp_iu.io.pixels.alignment import require_same_grid
from csp_iu.io.segments import read_segments
from csp_iu.scene import RegionGraph

RGB = np.random.default_rng(0).integers(1, 256, (5, 7, 3), np.uint8)
ANY = parse_knowledge("labels: [a]")


def png_bytes(width, height, depth, rows):
    def chunk(kind, body):
        return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.bmp", {}),
        ("a.webp", {"lossless": True}),
        ("a.tif", {}),
        ("a.TIFF", {"compression": "tiff_lzw"}),
    ],
)
def test_formats_agree(tmp_path, name, options):
    Image.fromarray(RGB).save(tmp_path / name, **options)
    assert_array_equal(read_image(tmp_path / name).pixels, RGB)


def save_turned(path, pixels, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(pixels).save(path, exif=exif, lossless=True)
    return path


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
def test_exif_turns_a_picture_as_a_viewer_does(tmp_path, name, orientation):
    path = save_turned(tmp_path / name, RGB, orientation)
    # Pillow turns a TIFF as it loads it, so a PNG stands in.
    twin = path if name != "a.tif" else save_turned(tmp_path / "b.png", RGB, orientation)
    with Image.open(twin) as picture:
        assert_array_equal(read_image(path).pixels, ImageOps.exif_transpose(picture))
        with assuming(exif="ignore"):
            assert_array_equal(read_image(path).pixels, picture)


def test_a_mask_that_fits_only_the_stored_photo_is_told_the_option(tmp_path, kb):
    image = read_image(save_turned(tmp_path / "a.jpg", RGB, 6))
    require_same_grid(image, read_mask(np.zeros((7, 5), int), kb))
    with pytest.raises(InputError, match=r"\(5, 7\).*\(7, 5\).*90°.*--exif ignore"):
        require_same_grid(image, read_mask(np.zeros((5, 7), int), kb))


@pytest.mark.parametrize(("orientation", "width"), [(3, 6), (2, 6), (8, 4)])
@pytest.mark.parametrize(
    "command",
    [
        ("check", "mask.png", "--image", "a.png"),
        ("interpret", "a.png", "--segments", "mask.png"),
        ("interpret", "a.png", "--pins", "mask.png"),
        ("interpret", "a.png", "--scores", "scores.npy"),
        ("compare", "a.png", "--truth", "mask.png"),
        ("evaluate", "a.png", "mask.png"),
        ("check", "box.txt", "--image", "a.png"),
    ],
)
def test_what_fits_a_photo_either_way_up_is_not_guessed(run_cli, command, orientation, width):
    Path("kb.yaml").write_text("labels: [sky, grass]")
    save_turned("a.png", np.zeros((4, width, 3), np.uint8), orientation)
    Image.new("L", (width, 4)).save("mask.png")
    Path("box.txt").write_text("0 0.5 0.5 0.5 0.5")
    np.save("scores.npy", np.full((4, width, 2), 0.5))
    refused = run_cli(*command, "-k", "kb.yaml")
    assert refused.status == 2
    assert "--exif apply" in refused.err
    assert run_cli(*command, "-k", "kb.yaml", "--exif", "ignore").status == 0


@pytest.mark.parametrize(("choice", "status"), [("ignore", 0), ("apply", 1)])
def test_the_choice_of_exif_decides_which_pixels_meet(run_cli, choice, status):
    rule = "sky touches grass only if a.blue > b.blue"
    Path("kb.yaml").write_text(f"labels: [sky, grass]\nrules: [{rule}]")
    for folder in ("photos", "masks"):
        Path(folder).mkdir()
    for name in ("a.png", "b.png"):
        save_turned(f"photos/{name}", np.uint8([[(0, 0, 255)], [(0, 255, 0)]]), 3)
        Image.fromarray(np.uint8([[0], [1]])).save(f"masks/{name}")
    command = ("check", "masks", "--image", "photos", "-k", "kb.yaml", "--jobs", 2)
    assert run_cli(*command, "--exif", choice).status == status


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "a.png"), ("P", "a.png"), ("P", "a.tif"), ("CMYK", "a.tif")]
)
def test_modes_give_their_colours(tmp_path, mode, name):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / name)
    for source in (picture, tmp_path / name):
        assert_array_equal(read_image(source).display(), picture.convert("RGB"))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L", "RGB"])
def test_transparent_pixels_are_nodata(tmp_path, mode):
    pixels = np.full((2, 3, 4), 255, np.uint8)
    pixels[0, 1], pixels[1, 1, 0] = 0, 0
    picture = Image.fromarray(pixels if "A" in mode else pixels[..., :3]).convert(mode)
    options = {} if "A" in mode else {"transparency": picture.getpixel((1, 0))}
    picture.save(tmp_path / "a.png", **options)
    assert_array_equal(read_image(tmp_path / "a.png").valid, pixels[..., 3] > 0)


def test_sixteen_bits_survive(tmp_path):
    deep = np.random.default_rng(1).integers(0, 65536, (5, 7, 3), np.uint16)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in deep)
    (tmp_path / "a.png").write_bytes(png_bytes(7, 5, 16, rows))
    tifffile.imwrite(tmp_path / "a.tif", deep)
    Image.fromarray(deep[..., 0]).save(tmp_path / "grey.png")
    assert_array_equal(read_image(tmp_path / "a.png").pixels, deep)
    assert_array_equal(read_image(tmp_path / "a.tif").pixels, deep)
    assert_array_equal(read_image(tmp_path / "grey.png").pixels, deep[..., :1])


def test_many_float_bands_with_nan(tmp_path):
    cube = np.random.default_rng(2).random((8, 9, 6), np.float32)
    cube[1, 2, 3] = np.nan
    np.save(tmp_path / "a.npy", cube)
    tifffile.imwrite(tmp_path / "last.tif", cube)
    tifffile.imwrite(tmp_path / "first.tif", np.moveaxis(cube, -1, 0))
    for path in tmp_path.iterdir():
        image = read_image(path).named(list("abcdef"))
        assert_array_equal(image.pixels, cube)
        assert np.argwhere(~image.valid).tolist() == [[1, 2]]


def test_a_fourth_band_is_not_alpha_unless_declared(geotiff):
    pixels = np.dstack([RGB, np.zeros((5, 7), np.uint8)])
    image = read_image(geotiff("a.tif", pixels, photometric="minisblack", alpha="no"))
    assert image.valid is None
    assert_array_equal(image.pixels, pixels)


def test_a_colour_is_nodata_only_in_all_its_channels(geotiff):
    pixels = RGB.copy()
    pixels[0, 0], pixels[1, 1, 2] = 0, 0
    assert np.argwhere(~read_image(geotiff("a.tif", pixels, nodata=0)).valid).tolist() == [[0, 0]]


def test_bands_that_differ_in_type_and_nodata(geotiff):
    red = geotiff("r.tif", np.float32([[0.5, -99999, 3]]), nodata=-99999)
    infrared = geotiff("n.tif", np.int16([[300, 2, -32768]]), nodata=-32768)
    image = read_bands({"red": red, "nir": infrared})
    assert image.bands == ("red", "nir")
    assert image.pixels[0, 0].tolist() == [0.5, 300]
    assert image.valid.tolist() == [[True, False, False]]
    assert image.georeference.transform == (30, 0, 630_000, 0, -30, 228_000)
    assert (image.georeference.crs, image.georeference.metres_per_unit) == ("EPSG:32119", 1)


def test_one_grid_may_go_by_two_codes(geotiff, kb):
    zeros = np.zeros((4, 5), np.uint8)
    image = read_image(geotiff("a.tif", zeros))
    require_same_grid(image, read_mask(geotiff("b.tif", zeros, crs="EPSG:3358"), kb))
    for change in ({"west": 630_015}, {"size": 31}, {"crs": "EPSG:32617"}, {"crs": "EPSG:4326"}):
        with pytest.raises(InputError, match="grid of the mask"):
            require_same_grid(image, read_mask(geotiff("b.tif", zeros, **change), kb))


def test_our_limit_replaces_pillows(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2)
    Image.fromarray(RGB).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").shape == (5, 7)
    assert Image.MAX_IMAGE_PIXELS == 2
    (tmp_path / "huge.png").write_bytes(png_bytes(50_000, 50_000, 8, b""))
    with pytest.raises(LimitError, match=r"huge\.png: too many pixels"):
        read_image(tmp_path / "huge.png")


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<VRTDataset/>",
        b"II*\0\xff\xff",
        b"PK\3\4",
        b"\x93NUMPY",
        png_bytes(9, 9, 8, b"\0")[:45],
    ],
)
def test_damaged_files_are_named(tmp_path, content):
    (tmp_path / "bad.tif").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.tif"):
        read_image(tmp_path / "bad.tif")


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.jp2", "a.bmp", "a.ppm", "a.webp"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 256, (90, 90, 3), np.uint8)
    Image.fromarray(noise).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=name):
        read_image(path)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_frames_are_never_passed_over(tmp_path, kb, name):
    first, *rest = (Image.new("L", (6, 5), level) for level in (0, 100, 200))
    first.save(path := tmp_path / name, save_all=True, append_images=rest)
    with pytest.raises(InputError, match="3 frames"):
        read_mask(path, kb)
    with pytest.raises(InputError, match="frames"):
        Scene.from_image(path).regions(kb)


def test_pages_are_bands_where_the_file_or_the_user_says_so(tmp_path):
    pages = np.moveaxis(RGB, -1, 0)
    tifffile.imwrite(tmp_path / "channels.tif", pages, imagej=True, metadata={"axes": "CYX"})
    for page in pages:
        tifffile.imwrite(tmp_path / "pages.tif", page, append=True)
    assert_array_equal(read_image(tmp_path / "channels.tif").named(None).pixels, RGB)
    assert_array_equal(read_image(tmp_path / "pages.tif").named(list("abc")).pixels, RGB)


def test_a_preview_is_no_page_but_another_image_is(tmp_path):
    for name, kind in (("preview.tif", 1), ("two.tif", 0)):
        with tifffile.TiffWriter(tmp_path / name) as file:
            file.write(RGB)
            file.write(RGB[:2, :5], subfiletype=kind)
    assert_array_equal(read_image(tmp_path / "preview.tif").pixels, RGB)
    with pytest.raises(InputError, match="2 images"):
        read_image(tmp_path / "two.tif")


def test_a_page_that_may_be_a_preview_is_named(tmp_path, caplog):
    whole, half = Image.new("L", (64, 64)), Image.new("L", (32, 32))
    whole.save(tmp_path / "a.tif", save_all=True, append_images=[half])
    assert read_image(tmp_path / "a.tif").shape == (64, 64)
    assert "1 smaller image(s)" in caplog.text


@pytest.mark.parametrize("bands", [1, 3, 6])
def test_an_array_may_plainly_have_its_bands_first(bands):
    cube = np.random.default_rng(0).random((bands, 20, 30))
    assert_array_equal(read_image(cube).pixels, np.moveaxis(cube, 0, -1))


@pytest.mark.parametrize("levels", [(0.2, 1), (51, 255), (-0.1, 1.1)])
def test_a_float_photo_may_run_to_one_or_to_255(levels):
    graph = Scene.from_image(np.float32([levels]), np.array([[0, 1]])).regions(ANY)
    assert_allclose(graph.feature("grey"), np.multiply(levels, 1 if levels[1] > 2 else 255), 1e-6)


@pytest.mark.parametrize("levels", [(-2.1, 2.6), (0, 1.7), (0, 4000)])
def test_other_floats_need_their_bands_named(levels):
    with pytest.raises(InputError, match="name its `bands`"):
        Scene.from_image(np.float32([levels])).regions(ANY).feature("grey")


def test_a_photo_is_what_a_viewer_shows_and_a_band_what_is_stored(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.uint8([[0, 55]]), photometric="miniswhite")
    image = read_image(tmp_path / "a.tif")
    assert image.pixels.ravel().tolist() == [255, 200]
    assert image.named(["density"]).pixels.ravel().tolist() == [0, 55]


def test_bands_of_mixed_resolution_meet_on_the_finest_grid(geotiff):
    fine = np.arange(35, dtype=np.uint16).reshape(5, 7)
    coarse = np.arange(12, dtype=np.uint16).reshape(3, 4)  # It overhangs by half a pixel.
    files = {
        "swir": geotiff("b11.tif", coarse, size=20, nodata=0),
        "red": geotiff("b4.tif", fine, size=10),
    }
    enlarged = coarse.repeat(2, 0).repeat(2, 1)[:5, :7]
    image = read_bands(files)
    assert_array_equal(image.pixels, np.dstack([enlarged, fine]))
    assert_array_equal(image.valid, enlarged > 0)
    assert image.georeference.transform[0] == 10
    layered = Scene.from_image(files["swir"], layers={"fine": files["red"]})
    assert layered.raster.pixels[:2, :3, 1].tolist() == fine[1::2, 1::2].tolist()
    with pytest.raises(InputError, match="corners lie"):
        read_bands(files | {"swir": geotiff("far.tif", coarse, size=20, west=631_000)})


def test_other_bad_images(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    for source, message in [
        (tmp_path / "objects.npy", "objects"),
        (tmp_path / "missing.png", "No such file"),
        (np.zeros(5), "shape"),
    ]:
        with pytest.raises(InputError, match=message):
            read_image(source)


@pytest.mark.parametrize("dtype", [np.int32, np.uint64, np.float32])
def test_segments_keep_sparse_large_and_split_ids(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", np.array([[70_000, 0, 70_000, 5]], dtype))
    ids = read_segments(tmp_path / "a.tif").ids
    assert RegionGraph.from_segments(ids).ids.tolist() == [70_000, 0, 70_000, 5]


def test_segments_by_colour_and_with_gaps():
    assert read_segments(np.uint8([[[1, 2, 3], [0, 0, 7]]])).ids.tolist() == [[0x010203, 7]]
    assert read_segments(np.array([[1, np.nan]])).valid.tolist() == [[True, False]]
    with pytest.raises(InputError, match=r"x=1, y=0 holds 2\.5"):
        read_segments(np.array([[1, 2.5]]))
