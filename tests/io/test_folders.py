import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from csp_iu.errors import InputError
from csp_iu.io.folders import (
    MASK_SUFFIXES,
    SCORE_SUFFIXES,
    find_inputs,
    note_passed_over,
    pair_by_stem,
)


def touch(folder, names):
    folder.mkdir(exist_ok=True)
    for name in names.split():
        (folder / name).touch()
    return [folder / name for name in names.split()]


@pytest.mark.parametrize(
    ("inputs", "partners", "others"),
    [
        ("t_01_gtFine_labelIds.png", "t_01_leftImg8bit.png", ""),
        ("t_01_leftImg8bit.png", "t_01_gtFine_labelIds.png", "t_010_gtFine_labelIds.png"),
        ("a_1_leftImg8bit.png b_1_leftImg8bit.png", "a_1_gt.png b_1_gt.png", "c_1_gt.png"),
        ("1.png 10.png", "1_mask.png 10_mask.png", "2_mask.png"),
        ("cat.jpg", "cat-seg.png", "cats-seg.png"),
        ("img_01.png img_02.png", "mask_01.png mask_02.png", ""),
        ("a_mask.png", "a.jpg", "b.jpg b_mask.png"),
        ("img01.png", "mask01.png", "mask02.png"),
        ("case_001_0000.png", "case_001.png", "case_000.png"),
        ("21_training.tif 22_training.tif", "21_manual1.gif 22_manual1.gif", ""),
        ("a.jpg b.jpeg", "a.jpg.png b.jpeg.png", ""),
    ],
)
def test_stems_that_differ_in_one_way_are_paired(tmp_path, caplog, inputs, partners, others):
    expected = touch(tmp_path / "partners", partners)
    touch(tmp_path / "partners", others)
    given = touch(tmp_path / "inputs", inputs)
    assert pair_by_stem(given, tmp_path / "partners") == expected
    assert f"paired {expected[0].name} with {given[0].name}" in caplog.text


@pytest.mark.parametrize(
    ("inputs", "partners"),
    [
        ("t_01.png", "t_010.png"),
        ("t_01.png", "t_010_mask.png"),
        ("1.png", "2.png"),
        ("img_1.png", "img_2.png"),
        ("tile_1.png", "tile_1_2.png"),
        ("s1_tile_1.png", "s2_tile_1.png"),
        ("photo_a.png", "photo_b.png"),
        ("cat_01.png", "dog_01.png cat_02.png"),
        ("aachen_01_img.png", "bochum_01_gt.png"),
        ("t_1_a.png t_1_b.png", "t_2_a.png t_2_b.png"),
        ("b.png", "a.png b_old.png"),
        ("a.png b.png", "a_mask.png b_seg.png"),
    ],
)
def test_nothing_is_paired_by_guess(tmp_path, inputs, partners):
    touch(tmp_path / "partners", partners)
    with pytest.raises(InputError, match="no file here has the stem"):
        pair_by_stem(touch(tmp_path / "inputs", inputs), tmp_path / "partners")


def test_one_odd_name_is_not_paired_by_guess(tmp_path):
    partners = touch(tmp_path, "a.png b_old.png")
    assert pair_by_stem([Path("a.jpg"), Path("b.jpg")], tmp_path) == [partners[0], None]


def test_two_ways_to_pair_are_both_named(tmp_path):
    touch(tmp_path, "t_1_gt_color.png t_1_gt_ids.png")
    with pytest.raises(InputError, match=r"t_1_gt_color\.png and t_1_gt_ids\.png each pair"):
        pair_by_stem([Path("t_1_img.png")], tmp_path)


def test_maps_are_listed_and_their_sidecars_are_not_named(tmp_path, caplog):
    maps = touch(tmp_path, "a.vrt b.img c.jp2 d.asc e f.bil g.dat")
    touch(tmp_path, "b.img.aux.xml c.j2w d.prj e.hdr f.hdr g.dat.hdr .hidden a.overlay.png")
    touch(tmp_path, "lost.prj scan.heic")
    for name in ("csp-iu-earlier", "more"):
        (tmp_path / name).mkdir()
    for suffixes in (MASK_SUFFIXES, SCORE_SUFFIXES):
        assert find_inputs([tmp_path], suffixes) == maps
    note_passed_over([tmp_path], find_inputs([tmp_path]))
    assert caplog.messages == [
        f"{tmp_path}: passed over a.overlay.png, lost.prj, more/, scan.heic."
    ]


def test_text_files_among_masks(tmp_path):
    touch(tmp_path, "empty.txt shapes.jpg")
    texts = {"shapes": "0 .5 .5 1 1", "matrix": "0 1\n1 0", "classes": "", "about": "2 ships"}
    for stem, text in texts.items():
        (tmp_path / f"{stem}.txt").write_text(text)
    found = find_inputs([tmp_path], MASK_SUFFIXES)
    assert [path.name for path in found] == ["empty.txt", "matrix.txt", "shapes.txt"]


@pytest.mark.parametrize(
    ("image", "is_mask"),
    [("a.jpg", True), ("..\\images\\a.png", True), ("a.png", False), (None, False)],
)
def test_a_picture_is_a_mask_unless_an_annotation_names_it(tmp_path, image, is_mask):
    touch(tmp_path / "images", "a.png")
    (picture,) = touch(tmp_path / "masks", "a.png")
    (tmp_path / "masks/a.json").write_text(json.dumps({"shapes": [], "imagePath": image}))
    assert (picture in find_inputs([tmp_path / "masks"], MASK_SUFFIXES)) == is_mask


def test_a_command_names_all_that_it_leaves_out(run_cli):
    Path("kb.yaml").write_text("labels: [road]\nrules: [at most 1 road]")
    for path in touch(Path("set"), "a.png b.png c.png"):
        Image.fromarray(np.zeros((4, 4), np.uint8)).save(path)
    images = [{"id": name, "file_name": f"{name}.png"} for name in "ab"]
    Path("set/coco.json").write_text(
        json.dumps({"images": images, "categories": [], "annotations": []})
    )
    run = run_cli("check", "set/coco.json", "--image", "set", "-k", "kb.yaml", "--jobs", 1)
    assert (run.status, run.err) == (0, "set: passed over c.png.\n")
    run = run_cli("interpret", "set/a.png", "--pins", "set/coco.json", "-k", "kb.yaml")
    assert "coco.json: passed over b.png." in run.err


def test_truth_beside_the_images_is_not_said_to_be_passed_over(run_cli):
    Path("kb.yaml").write_text("labels: [road]")
    touch(Path("set"), "notes.md")
    Image.new("RGB", (4, 4)).save("set/a.png")
    Path("set/a.json").write_text(
        json.dumps({"shapes": [{"label": "road", "points": [[0, 0], [3, 0], [3, 3]]}]})
    )
    run = run_cli("compare", "set", "--truth", "set", "-k", "kb.yaml")
    assert (run.status, run.err) == (0, "set: passed over notes.md.\n")
