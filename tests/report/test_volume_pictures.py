"""Pictures of volumes: which way up they are, where they cut, and what they name."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import csp_iu
from csp_iu.report.volumes import check_page, check_study, sheet, sheets
from csp_iu.report.volumes.framing import Frame, overview
from csp_iu.report.volumes.places import Finding, Place, worst_places
from csp_iu.report.volumes.planes import planes_of
from csp_iu.report.volumes.slices import Slice
from tests.small_volume import (
    BODY,
    FRONT,
    HEAD,
    NAMES,
    RIGHT,
    TISSUES,
    patient,
    write_patient,
    write_scan,
    write_volume,
)

ORIENTATIONS = ["RAS", "LPS", "PIR", "SLA"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def written(monkeypatch):
    """Every text that is drawn."""
    texts, draw = [], ImageDraw.ImageDraw.text

    def noting(self, position, text, *others, **options):
        texts.append(text)
        draw(self, position, text, *others, **options)

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", noting)
    return texts


def slices(study, scale=4):
    frame = overview(study)
    return {
        plane.name: Slice(study, study.labellings[0], frame, plane, scale)
        for plane in planes_of(study.grid)
    }


def side_of(labels, label):
    """The side of the picture on which a label lies, seen from the body."""
    down, across = np.argwhere(labels == label).mean(0) - np.argwhere(labels == BODY).mean(0)
    if abs(down) > abs(across):
        return "top" if down < 0 else "bottom"
    return "left" if across < 0 else "right"


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_slices_are_upright_and_true_to_the_spacing(orientation):
    write_patient(orientation)
    drawn = slices(check_study(csp_iu.check("patient.nii.gz", "patient.yaml")))
    expected = {
        "axial": {RIGHT: ("left", "R"), FRONT: ("top", "A")},
        "coronal": {RIGHT: ("left", "R"), HEAD: ("top", "S")},
        "sagittal": {FRONT: ("left", "A"), HEAD: ("top", "S")},
    }
    for name, each in drawn.items():
        letters = dict(zip(["top", "right", "bottom", "left"], each.plane.sides, strict=True))
        for label, (side, letter) in expected[name].items():
            assert (side_of(each.labels, label), letters[side]) == (side, letter)
        assert np.ptp(np.argwhere(each.labels == BODY), axis=0).tolist() == [18 * 4 - 1] * 2


def test_an_array_keeps_its_layout_and_has_no_letters(written):
    write_patient()
    labels = patient()
    study = check_study(csp_iu.check(labels, "patient.yaml"))
    frame = Frame(np.array([20, 21, 7]), np.array([(0, 0, 0), labels.shape]))
    expected = [labels[20], labels[:, 21], labels[:, :, 7]]
    for plane, own in zip(planes_of(study.grid), expected, strict=True):
        assert np.array_equal(Slice(study, study.labellings[0], frame, plane, 1).labels, own)
    sheet(study)
    assert not set(written) & set("RLAPSI")


def test_the_scan_lies_under_the_labels_in_their_own_window():
    write_patient("LPS")
    noise = np.random.default_rng(0).normal(40, 20, patient().shape)
    scan = np.where(patient() > 0, noise, -1000).astype(np.int16)
    scan[patient() == RIGHT] += 50
    write_volume("scan.nii.gz", scan, "LPS")
    study = check_study(csp_iu.check("patient.nii.gz", "patient.yaml", image="scan.nii.gz"))
    assert -200 < study.scan.low < 0
    axial = slices(study)["axial"]
    pixels = np.asarray(axial.painted())
    assert np.median(pixels[axial.labels == 0]) == 0
    # Neither label has any green, so that is the scan's.
    green = pixels[..., 1]
    assert np.median(green[axial.labels == RIGHT]) > np.median(green[axial.labels == BODY]) + 20


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_close_ups_go_through_the_worst_places_first(orientation, written):
    stored = write_patient(orientation)
    findings = check_study(csp_iu.check("patient.nii.gz", "patient.yaml")).findings
    places = [place for _, place in worst_places(findings, 4)]
    assert [(place.voxels, stored[place.at]) for place in places] == [(32, RIGHT), (1, RIGHT)]
    repair = csp_iu.repair("patient.nii.gz", "patient.yaml")
    assert [stored[change.at] for change in repair.changes] == [RIGHT, RIGHT]
    repair.save("out")
    x, y, z = places[0].at
    assert f"At {x},{y},{z}: right to background: 32 voxels (at most 1 right)" in written
    axis = next(at for at, letter in enumerate(orientation) if letter in "SI")
    for title in ("Before", "After"):
        assert f"{title}: axial, {'xyz'[axis]} = {places[0].at[axis]}" in written


def test_every_level_of_a_spine_is_named_and_the_legend_has_no_other(written):
    levels = [
        f"{part}{n}"
        for part, most in zip("CTL", (7, 12, 5), strict=True)
        for n in range(1, most + 1)
    ]
    names = [f"vertebrae_{level}" for level in levels]
    Path("spine.yaml").write_text(f"labels: [air, {', '.join(names)}, sacrum]")
    spine = np.zeros((60, 60, 200), np.uint8)
    for number in range(24):
        spine[20:40, 20:40, 190 - 7 * number : 195 - 7 * number] = number + 1
    write_volume("spine.nii.gz", spine)
    sheet(check_study(csp_iu.check("spine.nii.gz", "spine.yaml")))
    assert all(written.count(level) >= 2 for level in levels)
    assert written[-24:] == names
    assert not any("air" in text or "sacrum" in text for text in written)


def test_a_volume_with_nothing_labelled_is_drawn():
    write_patient()
    study = check_study(csp_iu.check(np.zeros((5, 6, 7), np.uint8), "patient.yaml"))
    assert [each.size for each in slices(study, 1).values()] == [(7, 6), (7, 5), (6, 5)]
    assert sheets.slice_thumbnail(study).getcolors()[0][1] == (0, 0, 0)


def test_nothing_as_large_as_the_volume_is_made():
    write_patient()
    labels = np.zeros((100, 200, 2000), np.uint8)
    labels[10:30, 50:90, 100:1500] = labels[70:72, 10:12, 10:12] = RIGHT
    verdict = csp_iu.check(labels, "patient.yaml")
    tracemalloc.start()
    study = check_study(verdict)
    page = check_page(verdict, study, has_index=False)
    sheet(study)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < labels.size
    assert len(page) < 60_000


def test_notebook_cells_show_slices():
    write_patient()
    for task in (csp_iu.check, csp_iu.repair):
        assert "data:image/png" in task("patient.nii.gz", "patient.yaml")._repr_html_()
    assert "33 voxels changed" in csp_iu.repair("patient.nii.gz", "patient.yaml")._repr_html_()


def test_a_valid_volume_gets_a_page_and_no_picture(run_cli):
    write_patient()
    run_cli("repair", "patient.nii.gz", "-k", "patient.yaml", "-o", "out")
    run_cli("check", "out/patient.labels.nii.gz", "-k", "patient.yaml", "-o", "checked")
    assert [path.suffix for path in Path("checked").glob("patient*")] == [".html"]
    with Image.open("out/patient.changes.png") as picture:
        assert picture.width > picture.height


def test_an_explanation_goes_through_its_region(written):
    write_scan()
    scene = csp_iu.Scene.from_image("scan.nii.gz", "patient.nii.gz")
    picture = csp_iu.explain(scene, TISSUES, at=(35, 20, 8), why_not="bone").picture()
    (heading,) = (text for text in written if text.startswith("At "))
    point = tuple(map(int, heading.removeprefix("At ").split(":")[0].split(",")))
    assert patient()[point] == RIGHT
    assert "bone, in place of soft" in written
    assert picture.width > 1000


def test_large_changes_come_before_small_ones_of_other_causes():
    def finding(kind, *sizes):
        return Finding(kind, "", [Place((size, 0, 0), size, "") for size in sizes])

    findings = [finding("changed", 900, 800, 30), finding("changed", 20), finding("hard", 1)]
    assert [place.voxels for _, place in worst_places(findings, 4)] == [1, 900, 800, 20]


def test_two_bodies_of_one_level_are_both_named(written):
    Path("spine.yaml").write_text("labels: [air, vertebrae_T1, vertebrae_T2]")
    spine = np.zeros((12, 12, 70), np.uint8)
    for number, label in enumerate([2, 2, 1]):
        spine[2:10, 2:10, 30 * number + 2 : 30 * number + 5] = label
    write_volume("spine.nii.gz", spine)
    sagittal = slices(check_study(csp_iu.check("spine.nii.gz", "spine.yaml")))["sagittal"]
    sagittal.annotated(None, points_at_centre=False)
    assert sorted(text for text in written if text.startswith("T")) == ["T1", "T2", "T2"]


def test_each_stray_piece_under_a_rule_of_several_demands_is_a_place():
    write_patient()
    kb = {"labels": NAMES, "rules": ["head or right in order from top to bottom"]}
    (finding,) = check_study(csp_iu.check("patient.nii.gz", kb)).findings
    assert {"right: 32 voxels", "right: 1 voxel"} <= {place.text for place in finding.places}


def test_a_wide_contact_is_worse_than_a_touch_of_larger_objects():
    labels = np.zeros((12, 20, 30), np.uint8)
    labels[1:11, 1:11, 1:5], labels[1:11, 10:19, 5:9] = 1, 2
    labels[2:6, 2:6, 20], labels[2:6, 2:6, 21] = 1, 2
    kb = {"labels": ["air", "a", "b"], "rules": ["a never touches b"]}
    (finding,) = check_study(csp_iu.check(labels, kb)).findings
    assert [place.at[0] > 10 for place in finding.places] == [True, False]


def test_a_folder_of_structures_is_one_volume_and_needs_no_index(run_cli):
    write_patient()
    Path("case").mkdir()
    for label in (BODY, RIGHT):
        write_volume(f"case/{NAMES[label]}.nii.gz", (patient() == label).astype(np.uint8))
    run_cli("check", "case", "-k", "patient.yaml", "-o", "out")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == [
        "case.violations.html",
        "case.violations.png",
    ]
