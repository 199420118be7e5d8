"""Structures by name: legends inside files, Slicer's layers, and a file for each structure."""

import nibabel
import nrrd
import numpy as np
import pytest

from csp_iu import InputError, check, repair
from tests.stored_volumes import KB, LABELS, SPECK, body, in_ras, save_folder, save_nifti, save_nrrd

LIVER = {"labels": ["background", "liver"], "rules": ["at most 1 liver"]}
RENUMBERED = np.array([0, 5, 1, 200], np.uint8)
LEGEND = {"Liver": 5, "left kidney": 1, "Right-Kidney": 200}
TO_CYST = "liver with volume < 2 voxels becomes cyst"


def saved(result, folder):
    result.save(folder / "out")
    return next((folder / "out").glob("*.labels*"))


def areas(path, kb):
    result = check(path, kb)
    totals = np.bincount(result.labels, result.context.graph.area, len(result.context.kb.labels))
    return dict(zip(result.context.kb.label_names[1:], totals[1:].tolist(), strict=True))


@pytest.fixture
def named(tmp_path):
    return save_nifti(tmp_path / "a.nii.gz", RENUMBERED[body()], "LPS", legend=LEGEND)


@pytest.mark.parametrize("kb", [KB, LIVER, {**LIVER, "labels": ["liver", "background"]}])
def test_names_outrank_values_and_other_structures_stay(named, tmp_path, kb):
    written = saved(repair(named, kb), tmp_path)
    assert np.array_equal(in_ras(written), RENUMBERED[body(speck=False)])
    assert nibabel.load(written).header.extensions == nibabel.load(named).header.extensions


def test_a_label_that_the_legend_lacks_takes_no_other_structure(named, caplog):
    caplog.set_level("INFO")
    kb = {"labels": {"background": 0, "liver": 2, "spleen": 1}}
    assert areas(named, kb) == {"liver": 49, "spleen": 0}
    assert "no structure by the name of spleen" in caplog.text
    assert areas(named, {"labels": ["background", "spleen", "liver"]}) == {"spleen": 0, "liver": 49}


def test_stated_values_rename_structures_in_the_same_numbering(named, caplog):
    kb = {"labels": {"background": 0, "liver": 5, "kidney": [1, 200]}}
    assert areas(named, kb) == {"liver": 49, "kidney": 54}
    assert areas(named, {"labels": {"rest": 0, "Leber": 5}}) == {"Leber": 49}
    assert "none of the labels' names" in caplog.text
    with pytest.raises(InputError, match=r"is no label's.*legend calls it"):
        check(named, {"labels": ["rest", "Leber"]})


def test_a_value_that_the_legend_lacks_is_refused(tmp_path):
    path = save_nifti(tmp_path / "a.nii", body(), legend={"liver": 1, "left_kidney": 2})
    with pytest.raises(InputError, match="the value 3 at voxel"):
        check(path, {"labels": ["background", "liver", "cyst"]})


def save_segmentation(path, layers, *segments):
    fields = {}
    for number, (name, layer, value) in enumerate(segments):
        own = {"Name": name, "Layer": layer, "LabelValue": value, "Extent": "0 11 0 9 0 8"}
        fields |= {f"Segment{number}_{key}": each for key, each in own.items()}
    return save_nrrd(path, layers, "LPS", **fields)


def segments_of(path):
    """Each segment's voxels in RAS, as Slicer reads them."""
    data, header = nrrd.read(str(path))
    layers, found = data.reshape(-1, *data.shape[-3:]), {}
    for start in (key.removesuffix("Name") for key in header if key.endswith("_Name")):
        extent = np.array(header[f"{start}Extent"].split(), int).reshape(3, 2)
        box = tuple(slice(low, high + 1) for low, high in extent)
        mask = np.zeros(layers.shape[1:], bool)
        mask[box] = layers[int(header[f"{start}Layer"])][box] == int(header[f"{start}LabelValue"])
        found[header[f"{start}Name"]] = mask[::-1, ::-1]
    return found


ORGANS = [(name, 0, value) for name, value in LABELS.items() if value]


@pytest.fixture
def layered(tmp_path):
    """A zone cuts right through the liver, and reuses its value."""
    zone = np.zeros_like(body())
    zone[8] = 1
    layers = np.stack([body(), zone], axis=-1)
    return save_segmentation(tmp_path / "a.seg.nrrd", layers, *ORGANS, ("zone", 1, 1))


def test_a_layer_that_is_no_label_hides_nothing_and_stays(layered, tmp_path):
    assert areas(layered, LIVER) == {"liver": 49}
    written = saved(repair(layered, LIVER), tmp_path)
    before, after = segments_of(layered), segments_of(written)
    before["liver"][SPECK] = False
    assert written.name == "a.labels.seg.nrrd"
    assert all(np.array_equal(before[name], after[name]) for name in before)


def test_labels_that_overlap_are_flattened_aloud(layered, caplog):
    kb = {"labels": ["background", "liver", "zone"]}
    assert areas(layered, kb) == {"liver": 49, "zone": 78}
    assert "most of all liver and zone. In 12 voxels the smaller counts" in caplog.text
    with pytest.raises(InputError, match="'liver never overlaps zone' cannot be judged"):
        check(layered, {**kb, "rules": ["liver never overlaps zone"]})


def test_a_segment_that_grows_over_another_gets_a_layer(tmp_path):
    zone = np.zeros_like(body())
    zone[SPECK] = 1
    layers = np.stack([body(speck=False), zone], axis=-1)
    layers[(*SPECK, 0)] = 9
    path = save_segmentation(
        tmp_path / "a.seg.nrrd", layers, *ORGANS, ("mark", 0, 9), ("zone", 1, 1)
    )
    kb = {
        "labels": ["background", "liver", "zone"],
        "rules": [TO_CYST.replace("liver", "zone").replace("cyst", "liver")],
    }
    after = segments_of(saved(repair(path, kb), tmp_path))
    assert np.array_equal(after["liver"], body() == 1)
    assert (after["mark"].sum(), after["zone"].sum()) == (1, 0)


def test_names_need_not_be_ascii(tmp_path):
    path = save_segmentation(tmp_path / "a.seg.nrrd", body(), *ORGANS)
    path.write_bytes(path.read_bytes().replace(b":=liver", ":=Fígado".encode()))
    kb = {"labels": ["background", "fígado"], "rules": ["at most 1 fígado"]}
    assert areas(saved(repair(path, kb), tmp_path), kb) == {"fígado": 48}


@pytest.mark.parametrize("form", ["nifti", "slicer", "folder"])
def test_a_new_label_joins_the_legend(tmp_path, named, form):
    path = {
        "nifti": named,
        "slicer": save_segmentation(tmp_path / "a.seg.nrrd", body(), *ORGANS),
        "folder": save_folder(tmp_path / "a", body()),
    }[form]
    kb = {"labels": ["background", "liver", "Cyst"], "rules": [TO_CYST.replace("cyst", "Cyst")]}
    written = saved(repair(path, kb), tmp_path)
    everything = {"labels": ["background", "Cyst", "left_kidney", "right_kidney", "liver"]}
    assert areas(written, everything) == {
        "Cyst": 1,
        "left_kidney": 27,
        "right_kidney": 27,
        "liver": 48,
    }


def test_a_folder_keeps_each_files_own_form(tmp_path):
    folder = save_folder(tmp_path / "case.01", body())
    save_nifti(folder / "liver.nii.gz", (body() == 1) * np.int16(255), "PSL")
    (folder / "._liver.nii.gz").write_text("macOS")
    written = saved(repair(folder, LIVER), tmp_path)
    assert written.name == "case.01.labels"
    assert np.array_equal(in_ras(written / "liver.nii.gz"), (body(speck=False) == 1) * 255)
    assert (
        nibabel.load(written / "liver.nii.gz").header
        == nibabel.load(folder / "liver.nii.gz").header
    )
    for name in ("left_kidney.nii.gz", "right_kidney.nii.gz"):
        assert (written / name).read_bytes() == (folder / name).read_bytes()


def test_a_folder_of_other_things_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no NIfTI or NRRD file"):
        check(tmp_path, LIVER)
    folder = save_folder(tmp_path / "a", body())
    with pytest.raises(
        InputError, match="none of its structures, such as 'left_kidney', is a label"
    ):
        check(folder, {"labels": ["a", "b"]})
    save_nifti(folder / "whole.nii.gz", body())
    with pytest.raises(InputError, match=r"whole\.nii\.gz: a structure's file holds 0 and one"):
        check(folder, LIVER)
    save_nifti(folder / "whole.nii.gz", body()[1:] * 0)
    with pytest.raises(InputError, match=r"this file is 11x10x9 voxels, but .* is 12x10x9"):
        check(folder, LIVER)


def test_a_value_that_is_no_segments_is_refused(tmp_path):
    with pytest.raises(InputError, match="layer 0 holds the value 3, which is no segment's"):
        check(save_segmentation(tmp_path / "a.seg.nrrd", body(), *ORGANS[:2]), LIVER)


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_speck_inside_another_structure_joins_it(tmp_path, is_folder):
    voxels = body(speck=False)
    voxels[2, 2, 2] = 1
    path = save_nifti(tmp_path / "a.nii", voxels, legend=LABELS)
    path = save_folder(tmp_path / "a", voxels) if is_folder else path
    written = saved(repair(path, LIVER), tmp_path)
    assert areas(written, KB) == {"liver": 48, "left_kidney": 27, "right_kidney": 27}
