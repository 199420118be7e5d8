"""Images, scores, segments and pins as volumes, singly and in folders."""

import json

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile

from csp_iu import InputError, Scene, assuming, check, compare, interpret, learn, repair
from csp_iu.io.scores import read_scores
from csp_iu.language import load_knowledge
from tests.stored_volumes import (
    AFFINE,
    KB,
    LABELS,
    SPECK,
    body,
    in_ras,
    save_folder,
    save_nifti,
    save_nrrd,
    turned,
)

SCAN = body().astype(np.int16) * 400 - 1000
LOOKS = {
    "labels": {
        name: {"looks": {"grey": [value * 400 - 1100, value * 400 - 900]}}
        for name, value in LABELS.items()
    }
}
SCORES = (np.eye(4, dtype=np.float32) * 0.6 + 0.1)[body()]
BRIGHT = {"labels": LABELS, "rules": ["every liver has grey <= -600"]}


def labels_of(result, folder):
    result.save(folder / "out")
    return next((folder / "out").glob("*.labels*"))


def as_nnunet(path, voxels):
    np.savez_compressed(path, probabilities=voxels.T)
    return path


def test_labels_lie_on_their_image_with_a_legend(tmp_path):
    image = save_nifti(tmp_path / "a_0000.nii", SCAN, "SLP")
    segments = save_nrrd(tmp_path / "parts.nrrd", body(), "LAI")
    result = interpret(Scene.from_image(image, segments), LOOKS)
    written = nibabel.load(path := labels_of(result, tmp_path))
    assert (path.name, written.get_data_dtype()) == ("a.labels.nii.gz", np.uint8)
    assert np.array_equal(written.affine, nibabel.load(image).affine)
    assert np.array_equal(written.dataobj, result.label_map)
    assert np.array_equal(in_ras(path), body())
    assert not check(path, {"labels": ["liver"], "rules": ["at most 1 liver"]}).passed


def test_labels_of_an_nrrd_with_channels(tmp_path):
    result = interpret(None, KB, save_nrrd(tmp_path / "a.nrrd", SCORES, "LPS"))
    voxels, header = nrrd.read(str(labels_of(result, tmp_path)))
    assert np.array_equal(voxels, turned(body(speck=False), "LPS")[0])
    assert header["space directions"].tolist() == np.diag([1, 2, 3]).tolist()


def score_sources(folder):
    stored = turned(SCORES, "PSL")[0]
    yield save_nifti(folder / "s.nii.gz", SCORES, "IRA")
    yield save_nifti(folder / "vector.nii", SCORES[:, :, :, None])
    yield save_nrrd(folder / "s.nrrd", SCORES, "ARS")
    yield as_nnunet(folder / "nn.npz", stored)
    yield from (stored, stored.T, np.moveaxis(stored, -1, 0)[None])
    for name, value in LABELS.items():
        save_nifti(folder / "all" / f"{name}.nii", SCORES[..., value])
        if value:
            save_nifti(folder / "most" / f"{name}.nii", np.uint8(SCORES[..., value] * 255 + 0.5))
    yield from (folder / "all", folder / "most")


def test_every_form_of_scores_lies_on_the_mask(tmp_path):
    kb = load_knowledge(KB)
    grid = Scene.from_image(save_nifti(tmp_path / "a.nii", SCAN, "PSL")).footprint
    expected = SCORES.transpose(2, 1, 0, 3)[::-1, ::-1]
    for source in score_sources(tmp_path):
        assert np.allclose(read_scores(source, kb, grid).values, expected, atol=0.01)


@pytest.mark.parametrize("order", ["LPS", "RAS"])
def test_nnunets_scores_lie_on_the_mask_beside_them(tmp_path, order):
    """One of its readers keeps the file's axes, and another turns them to RAS."""
    save_nifti(tmp_path / "a.nii.gz", body(), "LPS")
    result = interpret(None, KB, as_nnunet(tmp_path / "a.npz", turned(SCORES, order)[0]))
    assert np.array_equal(in_ras(labels_of(result, tmp_path)), body(speck=False))


def test_scores_steer_a_repair(tmp_path):
    scores = SCORES.copy()
    scores[body(speck=False) == 1] = [0.499, 0.501, 0, 0]
    scores[SPECK] = [0, 1, 0, 0]
    mask = save_nifti(tmp_path / "a.nii", body(), "ASL")
    assert repair(mask, KB, save_nifti(tmp_path / "s.nii", scores)).changed_pixels == 48


def test_pins_are_in_the_files_own_indices(tmp_path):
    mask, kb = save_nifti(tmp_path / "a.nii", body(), "SLA"), {**KB, "ignore": 255}
    sparse = np.full_like(body(), 255)
    sparse[SPECK] = 1
    for pins in ({(1, 10, 8): "liver"}, save_nrrd(tmp_path / "p.nrrd", sparse)):
        assert in_pieces(repair(mask, kb, pins=pins)) == (1, True)


def in_pieces(result):
    """The liver that stayed at the speck, and whether all is well."""
    return result.label_map[1, 10, 8], not result.violations


def test_partners_that_state_nothing_lie_as_the_file_does(tmp_path):
    mask, scan = turned(body(), "ILP")[0], turned(SCAN, "ILP")[0]
    np.save(tmp_path / "scan.npy", scan.T)
    np.save(tmp_path / "mask.npy", mask)
    tifffile.imwrite(tmp_path / "scan.tif", scan.T)
    path = save_nifti(tmp_path / "mask.nii", body(), "ILP")
    image = save_nifti(tmp_path / "scan.nii", SCAN, "ILP")
    pairs = [(path, each) for each in (scan, tmp_path / "scan.npy", tmp_path / "scan.tif")]
    for given, partner in (*pairs, (mask, image), (tmp_path / "mask.npy", image), (mask, scan)):
        assert check(given, BRIGHT, image=partner).passed
        assert not check(
            given, {**BRIGHT, "rules": ["every liver has grey < -600"]}, image=partner
        ).passed
    assert np.array_equal(repair(mask, KB, image=image).label_map, turned(body(False), "ILP")[0])


def test_an_array_that_fits_both_ways_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"both as \(x, y, z\) and as \(z, y, x\)"):
        check(save_nifti(tmp_path / "a.nii", body()[:9]), KB, image=SCAN[:9])


@pytest.mark.parametrize("change", [(0, 3, 0.5), (2, 2, 0.1), (0, 1, 0.1)])
def test_a_partner_on_another_grid_is_refused(tmp_path, change):
    moved = AFFINE.copy()
    moved[change[:2]] += change[2]
    image = save_nifti(tmp_path / "b.nii", SCAN, affine=moved)
    with pytest.raises(InputError, match=r"its corners lie up to 0\.\d voxels away"):
        check(save_nifti(tmp_path / "a.nii", body()), KB, image=image)


def test_three_axes_are_slices_or_bands_as_the_user_says(tmp_path):
    def shape(path, kb):
        return interpret(Scene.from_image(path), kb).label_map.shape

    np.save(cube := tmp_path / "a.npy", np.ones((18, 17, 5), np.uint8))
    tifffile.imwrite(stack := tmp_path / "a.tif", np.ones((5, 18, 17), np.uint8), metadata=None)
    plain = {"labels": ["a", "b"]}
    named = {**plain, "bands": list("vwxyz")}
    assert shape(cube, plain) == shape(cube, named) == shape(stack, named) == (18, 17)
    assert shape(stack, plain) == (5, 18, 17)
    assert shape(cube, {**plain, "bands": ["stain"]}) == (18, 17, 5)
    assert shape(cube, {"labels": {"a": {"looks": {"grey": [0, 9]}}}}) == (18, 17, 5)
    with assuming(spacing=(1, 1, 1)):
        assert shape(cube, plain) == (18, 17, 5)


def test_pages_that_are_named_as_bands_take_flat_partners(tmp_path):
    pages, flat = np.ones((2, 8, 9), np.uint8), np.zeros((8, 9), np.uint8)
    tifffile.imwrite(path := tmp_path / "a.tif", pages, imagej=True, metadata={"axes": "ZYX"})
    kb = {"labels": ["a"], "bands": ["dna", "actin"], "rules": ["every a has actin >= 1"]}
    assert check(flat, kb, image=path).passed
    assert Scene.from_image(path, flat).regions(kb).shape == (8, 9)
    assert Scene.from_image(path, layers={"height": flat}).regions(kb).shape == (8, 9)
    assert compare(Scene.from_image(path), kb, truth=flat, methods=["plan"]).truth.shape == (8, 9)


def test_a_stack_with_channels_keeps_their_names(tmp_path):
    channels = np.stack([body().T, 7 * body().T], axis=1)
    metadata = {"axes": "ZCYX", "Channel": {"Name": ["dna", "actin"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", channels, ome=True, metadata=metadata)
    graph = Scene.from_image(tmp_path / "a.ome.tif", body().T).regions(KB)
    assert np.array_equal(graph.feature("actin"), 7 * graph.ids)


def test_learning_is_refused_by_name(tmp_path):
    image, mask = save_nifti(tmp_path / "a.nii", SCAN), save_nifti(tmp_path / "b.nii", body())
    with pytest.raises(InputError, match="learning needs an image of two dimensions"):
        learn([image], [mask], KB, tmp_path / "learned.yaml")


def test_folders_in_nnunets_layout(run_cli, tmp_path):
    for case in ("a_01", "a_02"):
        save_nifti(tmp_path / "images" / f"{case}_0000.nii.gz", SCAN)
        save_nifti(tmp_path / "found" / f"{case}.nii.gz", body())
        as_nnunet(tmp_path / "found" / f"{case}.npz", SCORES)
        (tmp_path / "found" / f"{case}.pkl").write_text("never opened")
    (tmp_path / "found" / "dataset.json").write_text(json.dumps({"labels": LABELS}))
    (tmp_path / "kb.yaml").write_text(
        "labels: {from: found/dataset.json}\nrules: [at most 1 liver]"
    )
    shared = ("-k", "kb.yaml", "--jobs", 1, "--scores", "found")
    runs = {
        "one": run_cli("repair", "found", "--image", "images", "-o", "one", *shared),
        "two": run_cli("interpret", "images", "-o", "two", *shared),
    }
    for folder, run in runs.items():
        assert (run.status, "passed over" in run.err, "paired" in run.err) == (0, False, False)
        for case in ("a_01", "a_02"):
            assert np.array_equal(in_ras(tmp_path / folder / f"{case}.labels.nii.gz"), body(False))


def test_folders_of_structures_are_replaced_only_if_unedited(run_cli, tmp_path):
    save_folder(tmp_path / "cases" / "a", body())
    save_folder(tmp_path / "cases" / "b" / "segmentations", body())

    def run(*rules):
        (tmp_path / "kb.yaml").write_text(json.dumps({**KB, "rules": rules}))
        return run_cli("repair", "cases", "-k", "kb.yaml", "-o", "out", "--jobs", 1)

    assert run("at most 1 liver").status == 0
    assert run_cli("check", "out", "-k", "kb.yaml", "--jobs", 1).status == 0
    assert run_cli("check", "cases/a", "-k", "kb.yaml", "--json").records[0]["status"] == "invalid"
    (tmp_path / "out" / "b.labels" / "notes.txt").write_text("mine")
    assert run("at most 0 liver").status == 0
    assert not any(
        in_ras(tmp_path / "out" / f"{case}.labels" / "liver.nii.gz").any() for case in "ab"
    )
    (kept,) = (tmp_path / "out" / "csp-iu-earlier").glob("*/*.labels")
    assert (kept.name, (kept / "notes.txt").read_text()) == ("b.labels", "mine")


def test_the_command_line_supplies_what_a_stack_lacks(run_cli, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", body().T)
    rules = ["every liver has volume >= 6 mm3", "left_kidney never anywhere right of right_kidney"]
    (tmp_path / "kb.yaml").write_text(json.dumps({**KB, "rules": rules}))
    command = ("check", "a.tif", "-k", "kb.yaml")
    assert run_cli(*command).status == 2
    assert run_cli(*command, "--spacing", "1,2,3", "--orientation", "RAS").status == 0
    assert run_cli(*command, "--spacing", "1,2,2", "--orientation", "RAS").status == 1
    assert run_cli(*command, "--spacing", "1,2,3", "--orientation", "LAS").status == 1
