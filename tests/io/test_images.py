import struct
import zlib

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from csp_iu.errors import InputError, LimitError, MissingExtraError
from csp_iu.io.images import read_bands, read_image
from csp_iu.io.masks import read_mask
from csp_iu.io.pixels.grids import require_same_grid
from csp_iu.io.segments import read_segments
from csp_iu.scene import RegionGraph

RGB = np.random.default_rng(0).integers(1, 256, (5, 7, 3), np.uint8)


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
def test_formats_agree_on_the_base_install(tmp_path, remove_geo_extra, name, options):
    remove_geo_extra()
    Image.fromarray(RGB).save(tmp_path / name, **options)
    assert_array_equal(read_image(tmp_path / name).pixels, RGB)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_exif_rotation_is_applied_and_explains_a_mismatch(tmp_path, kb, name):
    sideways = np.zeros((16, 32), np.uint8)
    sideways[:, :16] = 255
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(sideways).save(tmp_path / name, exif=exif)
    image = read_image(tmp_path / name)
    assert_allclose(image.pixels[..., 0], np.rot90(sideways, -1), atol=2)
    with pytest.raises(InputError, match=r"\(16, 32\).*\(32, 16\).*EXIF"):
        require_same_grid(image, read_mask(sideways * 0, kb))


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
        image = read_image(path)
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


def test_a_georeference_is_never_dropped(geotiff, remove_geo_extra):
    path = geotiff("a.tif", RGB)
    remove_geo_extra()
    with pytest.raises(MissingExtraError, match="geo"):
        read_image(path)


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


def test_other_bad_images(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}]]))
    for source, message in [
        (tmp_path / "objects.npy", "objects"),
        (tmp_path / "missing.png", "No such file"),
        (np.zeros((3, 40, 50)), "bands first"),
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
