import csv
import json
import math
from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
from PIL import Image
from sklearn import metrics

import csp_iu
from csp_iu import InputError
from tests.naive_metrics import patchy, surface_distances

KB = {"labels": {"field": 1, "wood": 2, "lake": 3}, "ignore": [0]}
ORGANS = {"labels": ["background", "liver", "spleen"]}
DISTANCES = ("hausdorff", "hausdorff_95", "average_distance")
TRUTH = np.array([[1, 1, 2, 2], [1, 1, 2, 2], [0, 1, 2, 2]], np.uint8)
MASK = np.array([[1, 1, 2, 2], [1, 2, 2, 0], [3, 1, 2, 2]], np.uint8)


def save_map(path, values, crs="EPSG:32633", transform=(10, 0, 500_000, 0, -20, 6e6), nodata=None):
    place = {"crs": crs, "transform": rasterio.Affine(*transform), "nodata": nodata}
    with rasterio.open(path, "w", "GTiff", *values.shape[::-1], 1, dtype="uint8", **place) as file:
        file.write(values.astype(np.uint8), 1)
    return path


def save_folders(root, masks, ending=".png"):
    for folder in ("masks", "truth"):
        (root / folder).mkdir()
    for stem, mask in masks.items():
        Image.fromarray(mask).save(root / "masks" / f"{stem}{ending}")
        Image.fromarray(TRUTH).save(root / "truth" / f"{stem}.png")
    return root / "masks", root / "truth"


def test_figures_worked_by_hand():
    result = csp_iu.score(MASK, TRUTH, KB)
    assert result.confusion.tolist() == [[4, 1, 0], [0, 5, 0], [0, 0, 0]]
    record = result.to_dict()
    assert (record["scored"], record["missed"], record["left_out"]) == (11, 1, 1)
    assert (record["accuracy"], record["accuracy_where_labelled"]) == (9 / 11, 9 / 10)
    assert record["mean_iou"] == pytest.approx((4 / 5 + 5 / 7) / 2)
    field, wood, lake = record["by_label"]
    assert (field["users_accuracy"], field["producers_accuracy"]) == (1, 4 / 5)
    assert (wood["f1"], wood["hausdorff"], record["distance_unit"]) == (5 / 6, 1, "px")
    # It lies only where there is no truth, so it has an area and no other figure.
    assert (lake["area"], lake["iou"], lake["hausdorff"]) == (1, None, None)


def test_a_label_that_one_side_lacks_scores_nothing_and_lies_infinitely_far():
    result = csp_iu.score([np.ones_like(TRUTH), TRUTH], [TRUTH, TRUTH], KB)
    lacking = result.masks[0]
    assert (lacking.agreement.f1[1], lacking.distances.hausdorff[1]) == (0, math.inf)
    wood = result.by_label["wood"]
    assert (wood["f1"], wood["f1_by_mask"]) == (2 / 3, 1 / 2)
    assert (wood["hausdorff"], wood["one_sided"]) == (0, 1)


def test_a_masks_nodata_is_left_out_and_a_map_is_measured_on_the_ground(tmp_path):
    truth = save_map(tmp_path / "truth.tif", TRUTH)
    result = csp_iu.score(save_map(tmp_path / "a.tif", MASK, nodata=0), truth, KB)
    assert (result.accuracy, result.whole.missed, result.whole.uncovered) == (9 / 10, 0, 1)
    assert result.whole.units() == {"area_unit": "ha", "distance_unit": "m"}
    assert result.whole.area == pytest.approx([0.08, 0.12, 0.02])
    assert result.whole.true_area == pytest.approx([0.1, 0.1, 0])
    assert result.whole.distances.hausdorff[:2].tolist() == [10, 10]


def test_cells_in_degrees_shrink_towards_the_pole(tmp_path):
    values = np.repeat([1, 2], 30)[:, None].repeat(4, axis=1)
    path = save_map(tmp_path / "a.tif", values, "EPSG:4326", (1, 0, 10, 0, -1, 60))
    sines = np.sin(np.radians([60, 30, 0]))
    on_a_sphere = -np.diff(sines) * np.radians(4) * 6_371_000**2 / 10_000
    assert csp_iu.score(path, path, KB).whole.area[:2] == pytest.approx(on_a_sphere, rel=0.005)


def test_sparse_truth_has_no_distances():
    sparse = np.where(np.eye(3, 4), TRUTH, 0)
    assert csp_iu.score(MASK, sparse, KB).whole.distances is None
    assert csp_iu.score(MASK, TRUTH, KB, distances=False).whole.distances is None


@pytest.mark.parametrize("axes", [[[0, 1], [1, 1], [2, 1]], [[2, -1], [0, 1], [1, -1]]])
def test_a_volume_scores_the_same_however_it_is_stored(tmp_path, axes):
    random, spacing = np.random.default_rng(0), (0.7, 1.1, 3)
    truth, given = (patchy(random, (14, 12, 9), [0, 0, 1, 2]).astype(np.uint8) for _ in range(2))
    affine = np.diag([*spacing, 1])
    nibabel.Nifti1Image(truth, affine).to_filename(tmp_path / "truth.nii.gz")
    nibabel.Nifti1Image(given, affine).as_reoriented(np.array(axes)).to_filename(tmp_path / "a.nii")
    for mask in (tmp_path / "a.nii", given):
        result = csp_iu.score(mask, tmp_path / "truth.nii.gz", ORGANS)
        assert (result.confusion == metrics.confusion_matrix(truth.ravel(), given.ravel())).all()
        liver = result.by_label["liver"]
        expected = surface_distances(truth == 1, given == 1, spacing)
        assert [liver[key] for key in DISTANCES] == pytest.approx(expected)
        assert liver["area"] == pytest.approx((given == 1).sum() * math.prod(spacing) / 1000)


def test_a_folder_of_results_pairs_with_its_truth_and_saves_tables(tmp_path, run_cli):
    masks, truth = save_folders(tmp_path, {"a": MASK, "b": TRUTH}, ".labels.png")
    Image.fromarray(MASK).save(masks / "b.top2.labels.png")
    (tmp_path / "kb.yaml").write_text(json.dumps(KB))
    (record,) = run_cli("score", "masks", "truth", "-k", "kb.yaml", "-o", "out", "--json").records
    assert record["accuracy"] == 20 / 22
    assert [each["accuracy"] for each in record["masks"]] == [9 / 11, 1]
    confusion, by_label, by_mask, by_both = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in record["files"]
    )
    assert list(confusion[1].values()) == ["wood", "0", "11", "0", "1"]
    assert [row["producers_accuracy"] for row in by_label] == ["0.9", "0.9166666667", ""]
    assert [row["missed"] for row in by_mask] == ["1", "0", "1"]
    assert [row["label"] for row in by_both] == ["field", "wood", "lake", "field", "wood"]
    shown = run_cli("score", "masks", "truth", "-k", "kb.yaml")
    assert (shown.status, "2 masks: accuracy 90.9%" in shown.out) == (0, True)
    assert csp_iu.score(truth, truth, KB).accuracy == 1


def test_annotations_serve_on_either_side(tmp_path):
    ring = [[2, 0], [4, 0], [4, 3], [2, 3], [2, 0]]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    shapes = tmp_path / "a.geojson"
    shapes.write_text(json.dumps([{"geometry": geometry, "properties": {"cover": "wood"}}]))
    assert csp_iu.score(MASK, shapes, KB).accuracy == 5 / 6
    assert csp_iu.score(shapes, TRUTH, KB).accuracy == 6 / 11
    with pytest.raises(InputError, match="neither this nor its truth states the size"):
        csp_iu.score(shapes, shapes, KB)


def test_yolo_takes_its_size_from_a_truth_in_coco(tmp_path):
    coco = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 10, "height": 10}],
        "categories": [{"id": 1, "name": "liver"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 4, 10]}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    (tmp_path / "a.txt").write_text("0 0.4 0.5 0.4 1.0")
    result = csp_iu.score(tmp_path / "a.txt", tmp_path / "coco.json", ORGANS)
    assert result.confusion[:2, :2].tolist() == [[40, 20], [20, 20]]


@pytest.mark.parametrize(
    ("mask", "truth", "message"),
    [
        (MASK, TRUTH.T, r"of the truth is \(4, 3\), but that of the mask"),
        (MASK, 0 * TRUTH, "the truth labels no pixel"),
        ([MASK, MASK], [TRUTH], r"2 mask\(s\) and 1 truth"),
        ([MASK, 9 * MASK], [TRUTH, TRUTH], "mask 2: the value 9"),
    ],
)
def test_what_cannot_be_scored_is_refused(mask, truth, message):
    with pytest.raises(InputError, match=message):
        csp_iu.score(mask, truth, KB)


def test_a_mask_with_no_truth_stops_the_whole_score(tmp_path):
    masks, truth = save_folders(tmp_path, {"a": MASK, "b": MASK})
    (truth / "b.png").unlink()
    with pytest.raises(InputError, match=r"no file here has the stem of b\.png"):
        csp_iu.score(masks, truth, KB)


def test_evaluate_sends_finished_masks_to_score(tmp_path, caplog):
    masks, truth = save_folders(tmp_path, {"a": MASK})
    for images in (masks, truth, truth / "a.png"):
        with pytest.raises(InputError, match="use `csp-iu score`"):
            csp_iu.evaluate(images, truth, KB)
    looks = {"value": 1, "looks": {"intensity": [0, 1]}}
    csp_iu.evaluate(masks, truth, KB | {"labels": KB["labels"] | {"field": looks}})
    assert "seems to hold labels" in caplog.text


@pytest.mark.parametrize(("mask", "is_noted"), [([0, 1, 1], True), ([0, 1, 9], False)])
def test_the_terminal_says_when_areas_cover_more_than_the_truth(run_cli, mask, is_noted):
    Path("kb.yaml").write_text("labels: [field, road]\nignore: [9]")
    np.save("mask.npy", [mask])
    np.save("truth.npy", [[0, 1, 9]])
    shown = run_cli("score", "mask.npy", "truth.npy", "-k", "kb.yaml").out
    assert ("also counts what has no truth" in shown) == is_noted
