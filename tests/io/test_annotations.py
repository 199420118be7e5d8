import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask

from csp_iu.errors import InputError
from csp_iu.io.annotations import drawing as annotations
from csp_iu.io.folders import MASK_SUFFIXES, find_inputs, pair_by_stem
from csp_iu.io.images import read_image
from csp_iu.io.masks import read_mask
from csp_iu.language import parse_knowledge

HEIGHT, WIDTH = 12, 16
WITH_BACKGROUND = "labels: [background, roof, wall]\nrules: [every roof has area >= 10]"


def labelme(*shapes):
    keys = ("label", "shape_type", "points", "mask")
    shapes = [dict(zip(keys, shape, strict=False)) for shape in shapes]
    return {"shapes": shapes, "imageHeight": HEIGHT, "imageWidth": WIDTH}


def coco(*entries, names=("a.jpg",)):
    return {
        "images": [
            {"id": number, "file_name": name, "height": HEIGHT, "width": WIDTH}
            for number, name in enumerate(names)
        ],
        "categories": [
            {"id": 7, "name": "Roof"},
            {"id": 9, "name": "wall"},
            {"id": 1, "name": "x"},
        ],
        "annotations": [{"image_id": 0, "category_id": 7} | entry for entry in entries],
    }


@pytest.fixture
def save(tmp_path):
    def write(document, name="a.json"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(document), encoding="utf-8-sig")
        return path

    return write


def test_later_labelme_shapes_cover_earlier_ones(save, kb):
    patch = io.BytesIO()
    Image.fromarray(np.eye(2, dtype=np.uint8)).save(patch, "PNG")
    document = labelme(
        ("ROOF", "rectangle", [[3, 2], [1, 1]]),
        ("wall", None, [[3, 0], [6, 0], [6, 4], [3, 4]]),
        ("__ignore__", "rectangle", [[6, 4], [6, 4]]),
        ("sky", "circle", [[12, 8], [13, 8]]),
        ("roof", "mask", [[0, 9], [1, 10]], base64.b64encode(patch.getvalue()).decode()),
    )
    expected = np.full((HEIGHT, WIDTH), -1)
    expected[1:3, 1:4], expected[:5, 3:7], expected[4, 6] = 1, 2, -1
    expected[7:10, 12] = expected[8, 11:14] = 0
    expected[9, 0] = expected[10, 1] = 1
    assert_array_equal(read_mask(save(document), kb).labels, expected)


@pytest.mark.parametrize("seed", range(10))
def test_labelme_shapes_have_the_pixels_of_one_drawing(save, kb, seed):
    random = np.random.default_rng(seed)
    canvas, shapes = Image.new("I", (90, 70), -1), []
    pen = ImageDraw.Draw(canvas)
    for label, kind in enumerate(("polygon", "linestrip", "rotation")):
        points = list(map(tuple, random.uniform(-20, 60) + random.uniform(0, 50, (4, 2))))
        shapes.append((kb.label_names[label], kind, points))
        pen.line(points, label, 10) if kind == "linestrip" else pen.polygon(points, label, label)
    document = labelme(*shapes) | {"imageHeight": 70, "imageWidth": 90}
    assert_array_equal(read_mask(save(document), kb).labels, canvas)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", range(20))
def test_coco_shapes_have_the_pixels_that_pycocotools_gives(save, kb, seed):
    random = np.random.default_rng(seed)
    rings = (random.uniform(-6, 12) + random.uniform(0, 12, (2, 6 + 2 * seed))).round(1).tolist()
    polygons = coco_mask.merge(coco_mask.frPyObjects(rings, HEIGHT, WIDTH))
    noise = coco_mask.encode(np.asfortranarray(random.random((HEIGHT, WIDTH)) < seed / 19, "u1"))
    as_text = noise | {"counts": noise["counts"].decode()}
    for name, segmentation, runs in (("a.json", rings, polygons), ("b.json", as_text, noise)):
        mask = read_mask(save(coco({"segmentation": segmentation}), name), kb)
        assert_array_equal(mask.labels == 1, coco_mask.decode(runs))


def test_a_small_shape_takes_little_memory_on_a_large_image(save, kb):
    document = coco({"bbox": [20_000, 10_000, 3, 2]})
    document["images"][0] |= {"height": 30_000, "width": 30_000}
    (shape,) = annotations.read_drawing(save(document), kb, None).shapes
    assert shape.pixels.window == (slice(10_000, 10_002), slice(20_000, 20_003))
    assert shape.pixels.inside.tolist() == [[True] * 3] * 2


@pytest.mark.parametrize(
    "entry",
    [
        {"bbox": [3, 1, 2, 4]},
        {"bbox": [2, 2, 4, 2], "segmentation": [], "attributes": {"rotation": 90.0}},
        {"bbox": [2, 2, 4, 2], "rotation": -270},
        {"bbox": [3, 1, 5, 1, 5, 5, 3, 5]},
        {"segmentation": [3, 1, 5, 1, 5, 5, 3, 5], "image_id": "0", "category_id": 7.0},
        {"segmentation": [[8, 8, 3, 3], [3, 1, 5, 1, 5, 5, 3, 5], [9, 9]]},
        {"bbox": [3, 1, 2, 4], "segmentation": []},
        {"segmentation": [[3, 1, 5, 1, 5, 3, 3, 3], [3, 2, 5, 2, 5, 5, 3, 5]]},
        {"segmentation": {"size": [HEIGHT, WIDTH], "counts": [37, 4, 8, 4, 139]}},
        {"segmentation": {"size": [HEIGHT, WIDTH], "counts": "U1480S4"}},
    ],
)
def test_the_smaller_coco_shape_is_on_top_in_every_form(save, kb, entry):
    expected = np.full((HEIGHT, WIDTH), 2)
    expected[1:5, 3:5] = 1
    document = coco(entry, {"category_id": 9, "bbox": [0, 0, WIDTH, HEIGHT]})
    assert_array_equal(read_mask(save(document), kb).labels, expected)


def test_background_takes_what_is_left_but_not_in_pins(save):
    path, kb = save(coco({"bbox": [0, 0, 2, 2]})), parse_knowledge(WITH_BACKGROUND)
    assert read_mask(path, kb).labels[5, 5] == 0
    assert read_mask(path, kb, sparse=True).labels[5, 5] == -1


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (labelme(("rooof", "point", [[1, 1]])), "did you mean 'roof'"),
        (labelme(("roof", "circle", [[1, 1]])), "shape 1 .* 1 point"),
        (labelme(("roof", "cuboid", [[1, 1]])), "unknown shape type"),
        (labelme(("roof", "point", [[1, 1e30]])), r"shapes\[0\].points"),
        (labelme() | {"imageHeight": 10**9}, "too many pixels"),
        ({"shapes": []}, "--image"),
        ([1], "neither LabelMe"),
        (coco({"category_id": 1, "bbox": [0, 0, 1, 1]}), "unknown label 'x'"),
        (coco({"category_id": 2}), "no category"),
        (coco({}), "no `segmentation`"),
        (coco({"segmentation": [[1, 2, 3, 4, 5]]}), "odd count"),
        (coco({"segmentation": [[0, 0, 1e6, 1e6] * 9]}), "too many pixels along"),
        (coco({"bbox": [1, 2, 3, 4, 0.5]}), "angle"),
        (coco({"bbox": [1, 2, 3, 4], "angle": 0.5}), "angle"),
        (coco({"segmentation": {"size": [HEIGHT, WIDTH], "counts": "U14"}}), "add up"),
        (coco({"segmentation": {"size": [HEIGHT, WIDTH], "counts": "U1480S"}}), "add up"),
        (coco({"segmentation": {"size": [WIDTH, HEIGHT], "counts": [192]}}), "`size`"),
        (coco({"segmentation": {"size": [HEIGHT, WIDTH], "counts": [10**15]}}), "add up"),
        (coco({"segmentation": {"size": [HEIGHT, WIDTH], "counts": "é"}}), "add up"),
        (coco(names=("a.jpg", "a.jpg")), "same `id` or `file_name`"),
        (coco(names=("a.jpg", "b.jpg")), "2 masks; name one"),
    ],
)
def test_bad_annotations(save, kb, document, message):
    with pytest.raises(InputError, match=f"a.json: .*{message}"):
        read_mask(save(document), kb)


def test_a_box_turns_clockwise(save, kb):
    labels = read_mask(
        save(coco({"bbox": [0, 5, 12, 2], "attributes": {"rotation": 45}})), kb
    ).labels
    assert (labels[3, 3], labels[8, 8], labels[3, 8]) == (1, 1, -1)


@pytest.mark.parametrize(
    "document",
    [
        coco({"segmentation": [[1, 2, 6, 7]], "bbox": [1, 2, 5, 5]}),
        labelme(("roof", "polygon", [[1, 2], [6, 7]])),
        labelme(("roof", "polygon", [[1, 2], [6, 7], [1, 2]])),
        labelme(("roof", "polygon", [])),
    ],
)
def test_a_ring_of_two_points_is_passed_over_and_named(save, kb, caplog, document):
    assert (read_mask(save(document), kb).labels == -1).all()
    assert "1 shape(s) hold no pixel" in caplog.text


@pytest.mark.parametrize(
    ("key", "entry", "message"),
    [
        ("images", {"id": 5, "file_name": "b.jpg", "height": 3, "width": 3}, "same `id`"),
        ("images", {"id": 1, "file_name": "c.jpg", "height": 3, "width": 3}, "same `id`"),
        ("images", {"id": 5, "file_name": "c.jpg", "height": None, "width": None}, "--image"),
        ("images", {"id": 5, "file_name": "c.jpg", "height": "tall", "width": 3}, "height"),
        ("images", None, "entry"),
        ("categories", {"id": 9, "name": "sky"}, "several categories"),
        ("annotations", {"image_id": 1, "category_id": 7, "bbox": "none"}, "bbox"),
        ("annotations", {"image_id": 44}, "passed over 1 annotation(s)"),
        ("annotations", None, "passed over 1 annotation(s)"),
    ],
)
def test_one_bad_coco_entry_spoils_no_other_image(save, run_cli, caplog, key, entry, message):
    Path("kb.yaml").write_text(WITH_BACKGROUND)
    wall = {"image_id": 1, "category_id": 9, "bbox": [0, 0, 2, 2]}
    document = coco({"bbox": [0, 0, 2, 2]}, wall, names=("a.jpg", "b.jpg"))
    document[key].append(entry)
    run = run_cli("check", save(document), "-k", "kb.yaml", "--json", "--jobs", 1)
    assert run.records[0]["status"] == "invalid"
    assert message in run.out + caplog.text


def test_a_missing_size_is_that_of_the_upright_photo(save, kb, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (HEIGHT, WIDTH)).save(photo := tmp_path / "photo.jpg", exif=exif)
    unsized = coco(names=("old\\photo.jpg",))
    unsized["images"][0] |= {"height": 0, "width": None}
    for number, document in enumerate(
        [
            {"shapes": [], "imagePath": "photo.jpg", "imageData": None},
            {"shapes": [], "imagePath": "C:\\old\\photo.jpg", "imageHeight": -1, "imageWidth": -1},
            {"shapes": [], "imageData": base64.b64encode(photo.read_bytes()).decode()},
            unsized,
        ]
    ):
        assert read_mask(save(document, f"{number}.json"), kb).shape == (HEIGHT, WIDTH)
    assert read_mask(save({"shapes": []}), kb, grid=read_image(np.zeros((5, 7)))).shape == (5, 7)


def test_a_coco_file_pairs_by_stem_and_is_parsed_once(save, kb, monkeypatch):
    path = save(coco({"bbox": [0, 0, 2, 2]}, names=("C:\\data\\b.JPG", "../a.jpg", "c.jpg")))
    reads, read = [], annotations.read_json
    monkeypatch.setattr(annotations, "read_json", lambda file: reads.append(file) or read(file))
    masks = pair_by_stem([Path("a.png"), Path("b.png")], path)
    assert [(read_mask(mask, kb).labels == 1).sum() for mask in masks] == [0, 4]
    assert reads == [path]


def test_a_folder_of_annotations_may_hold_the_images_and_other_json(save, tmp_path):
    kept = save(labelme())
    save({"note": 1}, "notes.json")
    (broken := tmp_path / "broken.json").write_text("{")
    Image.new("RGB", (WIDTH, HEIGHT)).save(tmp_path / "a.png")
    assert find_inputs([tmp_path], MASK_SUFFIXES) == [kept, broken]
    assert pair_by_stem(find_inputs([tmp_path]), tmp_path) == [kept]


def test_commands_take_a_coco_file(save, run_cli, tmp_path):
    Path("kb.yaml").write_text(WITH_BACKGROUND)
    big = {"image_id": 1, "bbox": [0, 0, 8, 12]}
    save(coco({"bbox": [4, 4, 2, 2]}, big, names=("a.jpg", "b.jpg")), "set.json")
    Path("photos").mkdir()
    for name in "ab":
        labels = read_mask(f"set.json/{name}.jpg", parse_knowledge(WITH_BACKGROUND)).labels
        Image.fromarray(np.uint8([[0, 0, 200], [200, 0, 0]])[labels]).save(f"photos/{name}.png")

    checked = run_cli("check", "set.json", "-k", "kb.yaml", "--image", "photos", "--json")
    assert [record["status"] for record in checked.records] == ["invalid", "valid"]
    repaired = run_cli("repair", "set.json", "-k", "kb.yaml", "-o", "out", "--json")
    assert [record["changed_pixels"] for record in repaired.records] == [4, 0]
    assert not np.array(Image.open("out/a.labels.png")).any()
    scored = run_cli("evaluate", "photos", "set.json", "-k", "kb.yaml", "--json")
    assert 0 < scored.records[0]["accuracy"] < 1
    compared = run_cli("compare", "photos/b.png", "-k", "kb.yaml", "--truth", "set.json", "--json")
    assert compared.records[0]["methods"][0]["accuracy"] == 0.5
