from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from csp_iu.errors import InputError
from csp_iu.io.images import read_image
from csp_iu.io.masks import read_mask
from csp_iu.io.paths import holds_annotations
from csp_iu.language import parse_knowledge

LABELS = "labels: [background, ship, quay]"
BOX = "0.3 0.5 0.2 0.4"


@pytest.fixture
def drawn(tmp_path):
    def draw(text, knowledge=LABELS, name="set/labels/train/a.txt"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8-sig")
        return read_mask(
            path, parse_knowledge(knowledge), grid=read_image(np.zeros((10, 20)))
        ).labels

    return draw


@pytest.mark.parametrize(
    "line",
    [
        f"1 {BOX}",
        f"1 {BOX} 0.91\r\n\r\n",
        "1.0\t3e-1\t5e-1\t2e-1\t4e-1",
        "1 0,3 0,5 0,2 0,4",
        "1 0.2 0.3 0.4 0.3 0.4 0.7 0.2 0.7",
        "1 0.2 0.3 0.4 0.3 0.4 0.7 0.2 0.7 0.91",
    ],
)
def test_every_form_of_a_shape(drawn, line):
    expected = np.ones((10, 20))
    expected[3:7, 4:8] = 2
    assert_array_equal(drawn(f"{line}\n0 0.5 0.5 1 1"), expected)


def test_an_empty_file_is_all_background(drawn):
    assert_array_equal(drawn(""), np.zeros((10, 20)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("set/labels/train/classes.txt", "Quay\r\nship\r\n"),
        ("set/data.yaml", "nc: 2\nnames: ['quay', 'ship']"),
        ("set/harbour.yaml", "names:\n  1: ship\n  0: quay"),
    ],
)
def test_the_data_set_names_its_classes(drawn, tmp_path, name, text):
    assert drawn(f"0 {BOX}")[5, 5] == 1
    (tmp_path / name).write_text(text)
    assert drawn(f"0 {BOX}")[5, 5] == 2


def test_stated_values_outrank_the_order_of_labels(drawn):
    assert drawn(f"0 {BOX}", "labels: {ship: {value: 4}, quay: {value: 0}}")[5, 5] == 1


def test_keypoints_are_not_taken_for_a_polygon(drawn, tmp_path):
    with pytest.raises(InputError, match="kpt_shape"):
        drawn(line := f"0 {BOX} 0.9 0.9 2 0.1 0.1 2")
    (tmp_path / "set/data.yaml").write_text("names: [ship]\nkpt_shape: [2, 3]")
    assert drawn(line).sum() == 16


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"2 {BOX}", "no class 2"),
        ("0 0.5 0.5", "four numbers"),
        ("0 4.5 3 8 7", "fractions of the image"),
        (f"ship {BOX}", "class number"),
    ],
)
def test_a_bad_line_is_named(drawn, line, message):
    with pytest.raises(InputError, match=f"a.txt:2: .*{message}"):
        drawn(f"0 {BOX}\n{line}")


@pytest.mark.parametrize(
    ("text", "is_shapes"),
    [
        ("0 1 1 0 1\n0 1 1 0 1", False),
        ("0,1,1\n0,1,1", False),
        ("0, 1, 1\n0, 1, 1", False),
        ("0.000e+00 1.000e+00\n2.000e+00 nan", False),
        ("Drawn in May.", False),
        ("0 0.0 0.0 1.0 0.0 1.0 1.0", True),
    ],
)
def test_a_matrix_is_not_yolo(tmp_path, text, is_shapes):
    (tmp_path / "a.txt").write_text(text)
    assert holds_annotations(tmp_path / "a.txt") == is_shapes


def test_check_needs_the_image(run_cli):
    Path("kb.yaml").write_text(f"{LABELS}\nrules: [ship never touches quay]")
    Path("a.txt").write_text("0 0.1 0.1 0.5 0.1 0.5 0.5\n1 0.75 0.5 0.5 1")
    Image.new("RGB", (20, 20)).save("a.png")
    assert "--image" in run_cli("check", "a.txt", "-k", "kb.yaml").err
    assert run_cli("check", "a.txt", "-k", "kb.yaml", "--image", "a.png").status == 1


def test_a_resumed_run_sees_that_the_classes_changed(run_cli):
    Path("kb.yaml").write_text(f"{LABELS}\nrules: [every ship has area >= 100]")
    Path("labels").mkdir()
    for stem in "ab":
        Path(f"labels/{stem}.txt").write_text(f"0 {BOX}")
        Image.new("RGB", (20, 10)).save(f"{stem}.png")
    command = ("check", "labels", "--image", ".", "-k", "kb.yaml", "-o", "out", "--jobs", 1)
    for names, status in (("quay\nship", 0), ("ship\nquay", 1)):
        Path("classes.txt").write_text(names)
        assert run_cli(*command).status == status
