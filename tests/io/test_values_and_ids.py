"""Labels with several values or colours, and masks of instance ids."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import csp_iu
from csp_iu.errors import InputError
from csp_iu.io.masks import labels_suffix, read_mask, write_labels
from csp_iu.io.scores import read_scores
from csp_iu.language import parse_knowledge

CELLS = "labels: {background: 0, cell: {instances: true}}\nrules: [at most 0 cell]\n"
IDS = np.array([[0, 1, 2, 0, 1]], np.uint8)


def ids_in(source, text=CELLS):
    (violation,) = csp_iu.check(source, parse_knowledge(text)).violations
    return sorted(violation.ids)


def paletted(indices, colours):
    picture = Image.fromarray(indices, "P")
    picture.putpalette(np.ravel(colours).tolist())
    return picture


@pytest.mark.parametrize(
    ("source", "ids"),
    [
        (IDS.astype(np.float32), [1, 2]),
        (IDS.astype(np.int64) * 2**40, [2**40, 2**41]),
        (Image.fromarray(IDS).convert("RGB"), [1, 2]),
        (Image.fromarray(IDS[..., None] * np.uint8([1, 0, 0])), [0x010000, 0x020000]),
        (paletted(IDS, [(0, 0, 0), (128, 0, 0), (0, 128, 0)]), [1, 2]),
    ],
)
def test_ids_in_any_form(source, ids):
    assert ids_in(source) == ids


def test_ignored_values_are_no_ids():
    assert ids_in(IDS, CELLS + "ignore: 2") == [1]


def test_what_could_pass_for_ids_is_refused(tmp_path):
    with pytest.raises(InputError, match="whole numbers"):
        ids_in(IDS / 2)
    Image.fromarray(IDS).save(tmp_path / "a.jpg")
    with pytest.raises(InputError, match="JPEG"):
        ids_in(tmp_path / "a.jpg")
    reordered = paletted(2 - IDS, [(0, 0, 2), (0, 0, 1), (0, 0, 0)])
    with pytest.raises(InputError, match="--palette"):
        ids_in(reordered)
    with csp_iu.assuming(palette="colours"):
        assert ids_in(reordered) == [1, 2]


def test_written_objects_get_an_id_each(tmp_path):
    kb, labels = parse_knowledge(CELLS), np.arange(600)[None] % 2
    write_labels(path := tmp_path / f"a{labels_suffix(kb)}", labels, kb)
    assert ids_in(path) == list(range(1, 301))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("{a: [1, 2], b: [3, 2]}", "the value 2 of 'b' belongs to 'a' too"),
        ("{a: {color: [red, blue]}, b: {color: blue}}", "#0000ff of 'b' belongs to 'a' too"),
        ("{a: {value: []}}", "at least 1"),
        ("{a: {color: [red, bleu]}}", "'bleu' is not a colour"),
        ("{a: {instances: true}, b: {instances: true}}", "'a' already takes every value"),
        ("{cell: {instances: true}, background: {}}", "'background' needs a `value`"),
    ],
)
def test_mistakes_in_labels(labels, message):
    with pytest.raises(InputError, match=message):
        parse_knowledge(f"labels: {labels}")


def test_several_values_make_one_object():
    kb = parse_knowledge(
        "labels: {road: 7, vehicle: {value: [26, 27]}}\nrules: [exactly 1 vehicle]"
    )
    mask = np.array([[7, 26, 27]], np.uint8)
    assert csp_iu.check(mask, kb).passed
    assert_array_equal(read_mask(Image.fromarray(mask).convert("RGB"), kb).labels, [[0, 1, 1]])


def test_scores_of_a_labels_values_add_up(tmp_path):
    kb = parse_knowledge("labels: {vehicle: [0, 2], road: 1}")
    pixels = np.broadcast_to(np.log([0.3, 0.4, 0.3]), (4, 5, 3))
    assert_allclose(read_scores(pixels, kb, None).values[0, 0], [0.6, 0.4], 1e-5)
    (tmp_path / "a.csv").write_text("id,class_2,class_1,class_0\n5,0.1,0.4,0.5\n")
    assert_allclose(read_scores(tmp_path / "a.csv", kb, None).values, [[0.6, 0.4]], 1e-5)
