from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from csp_iu import assuming
from csp_iu.errors import InputError
from csp_iu.geodesy import Georeference
from csp_iu.io.masks import (
    label_values,
    labels_suffix,
    read_mask,
    write_labels,
)
from csp_iu.io.pixels.formats import write_stored
from csp_iu.language import parse_knowledge

SKY, ROOF, WALL, GREY = (9, 9, 200), (200, 9, 9), (9, 200, 9), (155, 155, 155)
LABELS = np.array([[0, 1, 2], [2, -1, 0]])


def paletted(indices, colours):
    picture = Image.fromarray(np.uint8(indices))
    picture.putpalette(np.uint8(colours).tobytes())
    return picture


@pytest.mark.parametrize(
    ("colours", "expected"),
    [
        ([(0, 0, 0), (128, 0, 0), (0, 128, 0)], [0, 1, 2]),
        ([WALL, (128, 0, 0), (0, 128, 0)], [0, 1, 2]),
        ([WALL, WALL, WALL], [0, 1, 2]),
        ([WALL, SKY, ROOF], [2, 0, 1]),
        ([GREY, WALL, SKY], [-1, 2, 0]),
    ],
)
def test_a_palette_goes_by_index_unless_it_has_the_labels_colours(make_kb, colours, expected):
    mask = read_mask(paletted([[0, 1, 2]], colours), make_kb(ignore=(GREY,)))
    assert mask.labels.tolist() == [expected]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.uint8([[SKY, SKY], [SKY, (1, 2, 3)]]), "#010203 .* x=1, y=1"),
        (paletted([[0, 1, 2]], [WALL, SKY, (1, 2, 3)]), "#010203 .* x=2, y=0"),
        (np.array([[0, 1], [7, 1]]), "value 7 at pixel x=0, y=1"),
        (np.array([[0, 0.5]]), "whole numbers"),
        (np.array([[0, np.inf]]), "whole numbers"),
        (np.zeros((2, 2, 2, 5)), "one channel"),
    ],
)
def test_what_is_no_label_is_named(kb, source, message):
    with pytest.raises(InputError, match=message):
        read_mask(source, kb)


@pytest.mark.parametrize(
    "values", [(0, 1, 2), (255, 7, 0), (1, 300, 2), (5, 70_000, 1), (-4, 0, 1)]
)
@pytest.mark.parametrize("ignore", [(), (99,)])
@pytest.mark.parametrize("crs", [None, "EPSG:32632"])
def test_labels_read_back(tmp_path, make_kb, values, ignore, crs):
    place = crs and Georeference(crs, (10, 0, 5e5, 0, -10, 6e6), 1.0)
    kb = make_kb(values, ignore)
    path = tmp_path / f"a{labels_suffix(kb, place)}"
    write_labels(path, LABELS, kb, place)
    mask = read_mask(path, kb)
    assert_array_equal(mask.labels, LABELS)
    assert_array_equal(mask.stored.pixels[..., 0], label_values(LABELS, kb))
    assert mask.georeference == place


def test_a_label_png_has_values_for_indices(tmp_path, make_kb):
    write_labels(tmp_path / "a.png", LABELS, make_kb((4, 5, 6), ignore=(0,)))
    with Image.open(tmp_path / "a.png") as picture:
        assert np.asarray(picture).tolist() == [[4, 5, 6], [6, 0, 4]]
        assert picture.convert("RGBA").getpixel((1, 0)) == (*ROOF, 255)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    "picture",
    [
        Image.fromarray(np.uint8([[0, 1, 255]])),
        Image.fromarray(np.uint16([[0, 1, 255]])),
        Image.fromarray(np.uint8([[SKY, ROOF, GREY]])),
        Image.fromarray(np.uint8([[(*SKY, 255), (*ROOF, 255), (1, 2, 3, 0)]])),
        paletted([[2, 1, 0]], [GREY, ROOF, SKY]),
        paletted([[0, 1, 255]], [(1, 1, 1), (2, 2, 2)] * 128),
    ],
)
def test_a_mask_is_written_in_its_own_form(tmp_path, make_kb, picture, suffix):
    kb = make_kb(ignore=(255, GREY))
    picture.save(tmp_path / f"in{suffix}")
    mask = read_mask(tmp_path / f"in{suffix}", kb)
    write_stored(tmp_path / f"out{suffix}", mask.redrawn(np.array([[0, 2, -1]]), kb))
    assert read_mask(tmp_path / f"out{suffix}", kb).labels.tolist() == [[0, 2, -1]]
    with Image.open(tmp_path / f"out{suffix}") as written:
        assert written.mode == picture.mode
        assert_array_equal(np.asarray(written)[0, ::2], np.asarray(picture)[0, ::2])


def test_a_bool_mask_widens_for_a_third_label(kb):
    mask = read_mask(np.array([[False, True]]), kb)
    assert mask.labels.tolist() == [[0, 1]]
    assert mask.redrawn(np.array([[2, 1]]), kb).pixels[..., 0].tolist() == [[2, 1]]


def test_a_float_geotiff_keeps_its_nodata_and_place(tmp_path, geotiff, kb):
    mask = read_mask(geotiff("a.tif", np.float32([[0, 1, -99999, np.nan]]), nodata=-99999), kb)
    assert mask.labels.tolist() == [[0, 1, -1, -1]]
    write_stored(tmp_path / "b.tif", mask.redrawn(np.array([[2, 1, -1, -1]]), kb))
    written = read_mask(tmp_path / "b.tif", kb)
    assert_array_equal(written.stored.pixels[0, :, 0], np.float32([2, 1, -99999, np.nan]))
    assert (written.stored.nodata, written.georeference) == (-99999, mask.georeference)


def test_no_label_is_written_as_nodata(geotiff, kb):
    mask = read_mask(geotiff("a.tif", np.uint8([[1, 2]]), nodata=0), kb)
    with pytest.raises(InputError, match="'sky' cannot be written"):
        mask.redrawn(np.array([[0, 2]]), kb)


THREE = "labels: [a, b, c]\n"
COLOURED = "labels: {a: {color: black}, b: {color: green}, c: {color: gray}}\n"
VALUED = (
    "labels: {a: {value: 0, color: black}, b: {value: 1, color: green}, c: {value: 2, color: gray}}"
)
BLACK, WHITE, GREEN, GRAY = (0, 0, 0), (255, 255, 255), (0, 128, 0), (128, 128, 128)
DEFAULTS = [label.color for label in parse_knowledge(THREE).labels]


def greys(*levels):
    return [(level,) * 3 for level in levels]


@pytest.mark.parametrize(
    ("text", "source", "expected"),
    [
        # A stated value outranks a palette, unless the indices are no values at all.
        (VALUED, paletted([[0, 2]], [BLACK, (128, 0, 0), GREEN]), [0, 2]),
        (COLOURED, paletted([[0, 2]], [BLACK, (128, 0, 0), GREEN]), [0, 1]),
        (VALUED, paletted([[3, 0]], [GRAY, BLACK, BLACK, GREEN]), [1, 2]),
        # Default colours decide nothing.
        (THREE, paletted([[0, 1, 2]], DEFAULTS[::-1]), [0, 1, 2]),
        # A grey picture, however it is stored.
        (THREE + "ignore: 255", np.uint8([greys(0, 2, 255)]), [0, 2, -1]),
        (THREE, paletted([[0, 1]], greys(0, 2)), [0, 2]),
        (THREE, paletted([[0, 1, 2]], greys(0, 128, 255)), [0, 1, 2]),
        (THREE + "ignore: 255", paletted([[0, 1]], [BLACK, WHITE]), [0, 1]),
        (COLOURED, np.uint8([[128, 0]]), [2, 0]),
        # Two labels in black and white.
        ("labels: [a, b]", np.uint8([[0, 255]]), [0, 1]),
        ("labels: [a, b]", np.float32([[255, 255]]), [1, 1]),
        ("labels: [a, b]", np.uint8([[WHITE, BLACK]]), [1, 0]),
        ("labels: [a, b]\nignore: 255", np.uint8([[0, 255]]), [0, -1]),
        ("labels: {a: 0, b: 255}", Image.fromarray(np.array([[False, True]])), [0, 1]),
        (THREE, np.array([[[0, 1], [2, 0]]]), [0, 1, 2, 0]),
    ],
)
def test_a_mask_is_read_and_written_back_by_the_legend_that_fits(tmp_path, text, source, expected):
    kb = parse_knowledge(text)
    mask = read_mask(source, kb)
    assert mask.labels.ravel().tolist() == expected
    for label in range(len(kb.labels)):
        labels = np.where(mask.labels < 0, -1, label)
        labels.flat[0] = mask.labels.flat[0]
        write_stored(tmp_path / "a.tif", mask.redrawn(labels, kb))
        assert_array_equal(read_mask(tmp_path / "a.tif", kb).labels, labels)


@pytest.mark.parametrize(
    ("text", "source", "message"),
    [
        (THREE, np.uint8([DEFAULTS]), "as its `color`"),
        (THREE, np.uint8([greys(0, 7)]), "value 7"),
        (THREE, np.uint8([[0, 255]]), "value 255"),
        (THREE, paletted([[0, 7]], [BLACK]), "value 7"),
        ("labels: [a, b]", np.uint8([[0, 1, 255]]), "value 255"),
        ("labels: {a: 0, b: 1}", np.uint8([[0, 255]]), "value 255"),
    ],
)
def test_a_legend_is_never_stretched_to_fit(text, source, message):
    with pytest.raises(InputError, match=message):
        read_mask(source, parse_knowledge(text))


@pytest.mark.parametrize(
    "text", ["0 1 2\n2 -1 0\n", "0,1,2\r\n2,-1,0", "0.0;1.0;2.0\n2,0;-1,0;0,0"]
)
def test_a_matrix_in_text_is_a_mask(tmp_path, make_kb, text):
    (tmp_path / "a.txt").write_text(text)
    assert_array_equal(read_mask(tmp_path / "a.txt", make_kb(ignore=(-1,))).labels, LABELS)


def test_nodata_is_named_and_so_is_a_label_that_it_hides(run_cli, geotiff):
    Path("kb.yaml").write_text(THREE)
    run = run_cli("check", geotiff("a.tif", np.uint8([[0, 0, 1]]), nodata=0), "-k", "kb.yaml")
    assert "2 of 3 pixels are left out as nodata, though they have the value of a" in run.err


@pytest.mark.parametrize("levels", [[255, 0], [0, 255], [255, 255]])
def test_black_and_white_are_not_swapped_by_a_palette(tmp_path, levels):
    picture = Image.fromarray(np.uint8([levels])).convert("RGB")
    picture.save(tmp_path / "a.gif")
    expected, two = [[level // 255 for level in levels]], parse_knowledge("labels: [a, b]")
    assert read_mask(tmp_path / "a.gif", two).labels.tolist() == expected
    void = read_mask(tmp_path / "a.gif", parse_knowledge(THREE + "ignore: 255")).labels
    assert void.tolist() == np.negative(expected).tolist()
    with assuming(palette="colours"):
        assert read_mask(picture.quantize(2), two).labels.tolist() == expected


def test_a_palette_that_starts_with_white_needs_the_option():
    source, two = paletted([[0, 1]], [WHITE, BLACK]), parse_knowledge("labels: [a, b]")
    with pytest.raises(InputError, match="--palette indices"):
        read_mask(source, two)
    with assuming(palette="indices"):
        assert read_mask(source, two).labels.tolist() == [[0, 1]]


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_equal_channels_are_values_at_any_depth(geotiff, make_kb, dtype):
    path = geotiff("a.tif", np.dstack([np.array([[300, 2, 9]], dtype)] * 3), nodata=9)
    assert read_mask(path, make_kb((1, 300, 2))).labels.tolist() == [[1, 2, -1]]
