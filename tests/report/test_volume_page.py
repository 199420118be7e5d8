"""The page of a volume in each browser, with real clicks."""

from pathlib import Path

import numpy as np
import pytest

import csp_iu
from csp_iu.report.volumes import page as volume_page
from tests.small_volume import (
    NAMES,
    RIGHT,
    TISSUES,
    patient,
    write_patient,
    write_scan,
    write_volume,
)

WHITE = (255, 255, 255)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shown(visit, result, width=None):
    (path,) = (path for path in result.save("out") if path.suffix == ".html")
    return visit(path, width)


def canvas(page, plane, number=0):
    return page.all(f"#{plane} canvas")[number]


def pixels(page, plane, number=0):
    return page.pixels(canvas(page, plane, number))


def where(picture, colour):
    """The pixels (y, x) of a label's colour, as it is drawn over black."""
    return np.argwhere((np.abs(picture - 0.8 * np.array(colour)) < 3).all(axis=-1))


def reading(page, field="#crosshair"):
    names, point = page.text(field).split(" at ")
    return names, tuple(map(int, point.split(",")))


def go_to(page, point):
    page.enter("#find", ",".join(map(str, point)))


@pytest.mark.parametrize("orientation", ["RAS", "PIR"])
def test_slices_are_upright_and_the_pointer_reads_the_file(visit, orientation):
    stored = write_patient(orientation)
    page = shown(visit, csp_iu.check("patient.nii.gz", "patient.yaml"))
    page.click("#names")
    red, green, magenta = (255, 0, 0), (0, 255, 0), (255, 0, 255)
    colours = {"right": red, "front": green, "head": magenta}
    for plane, on_left, on_top in [
        ("axial", "right", "front"),
        ("coronal", "right", "head"),
        ("sagittal", "front", "head"),
    ]:
        picture = pixels(page, plane)
        body = where(picture, (0, 0, 255))
        height, width = np.ptp(body, axis=0)
        assert abs(height - width) <= 2
        for name, way in [(on_left, 1), (on_top, 0)]:
            y, x = middle = np.median(where(picture, colours[name]), axis=0)
            assert middle[way] < body[:, way].min()
            page.hover(canvas(page, plane), (x, y))
            said, point = reading(page, "#pointer")
            assert said == NAMES[stored[point]] == name


def test_sliders_clicks_and_keys_move_one_crosshair(visit):
    write_patient()
    page = shown(visit, csp_iu.check("patient.nii.gz", "patient.yaml"))
    go_to(page, (20, 20, 8))
    assert page.texts("output") == ["z = 8", "y = 20", "x = 20"]
    page.slide("#axial input", 12)
    assert reading(page) == ("head", (20, 20, 12))
    assert not len(where(pixels(page, "axial"), (0, 0, 255)))
    y, x = np.median(where(pixels(page, "coronal"), (255, 0, 0)), axis=0)
    page.click_at(canvas(page, "coronal"), (x, y))
    name, (x, y, z) = reading(page)
    assert (name, y) == ("right", 20)
    assert page.find("#sagittal input").get_property("value") == str(x)
    page.press("LEFT", "UP", "PAGE_UP")
    assert reading(page)[1] == (x + 1, y + 1, z + 1)
    go_to(page, (48, 0, 0))
    assert page.text("#crosshair") == "There is no voxel 48,0,0."
    go_to(page, (20, 20, 8))
    page.slide("#axial input", 12)
    page.press("ENTER")
    assert reading(page)[1] == (20, 20, 8)
    area = len(where(pixels(page, "axial"), (0, 0, 255)))
    page.pinch(canvas(page, "axial"), np.divide(page.size(canvas(page, "axial")), 2), 0.5)
    assert len(where(pixels(page, "axial"), (0, 0, 255))) == pytest.approx(area / 4, rel=0.2)


def test_each_violation_is_a_jump_to_its_outline(visit):
    stored = write_patient("SLA")
    page = shown(visit, csp_iu.check("patient.nii.gz", "patient.yaml"))
    page.click("#names")
    assert not (pixels(page, "axial")[5:-5, 5:-5] == WHITE).all(axis=-1).any()
    visited = set()
    for button in page.all(".places button"):
        button.click()
        name, point = reading(page)
        assert name == NAMES[stored[point]] == "right"
        assert (pixels(page, "axial")[5:-5, 5:-5] == WHITE).all(axis=-1).any()
        visited.add(point)
    assert len(visited) == 2


def test_a_repair_shows_before_and_after_over_the_scan(visit):
    write_patient("LPS")
    page = shown(visit, csp_iu.repair("patient.nii.gz", "patient.yaml", image="scan.nii.gz"))
    assert "681 → 648" in page.text("#legend")
    page.click("#names")
    page.click("#next")
    assert reading(page)[0] == "right → background"
    page.slide("#blend", 100)
    before, after = ((pixels(page, "axial", n) == (255, 0, 0)).all(axis=-1) for n in (0, 1))
    assert before.any()
    assert not after.any()
    # The scan is bright just where the island was.
    assert np.median(pixels(page, "axial", 1)[before]) == 255
    assert np.median(pixels(page, "axial", 1)[~before]) == 0
    page.click("label", "Before")
    assert reading(page)[0] == "background"
    assert not canvas(page, "axial", 0).is_displayed()


def test_thousands_of_violations_are_listed_a_few_at_a_time(visit):
    Path("specks.yaml").write_text("labels: [air, speck]\nrules: [every speck has area >= 2]")
    labels = np.zeros((40, 40, 40), np.uint8)
    labels[1::2, 1::2, 1::2] = 1
    page = shown(visit, csp_iu.check(labels, "specks.yaml"))
    assert "×8,000" in page.text("summary")
    assert Path("out/mask.violations.html").stat().st_size < 150_000
    assert page.count(".places button") == 50
    page.click(".places button:last-child")
    page.click("#next")
    assert page.count(".places button") == 100
    assert reading(page)[0] == "speck"


def test_too_many_runs_and_too_large_a_scan_are_reduced(visit, monkeypatch):
    monkeypatch.setattr(volume_page, "MOST_RUNS", 200)
    monkeypatch.setattr(volume_page, "MOST_SCAN_VOXELS", 5_000)
    write_patient()
    page = shown(visit, csp_iu.check("patient.nii.gz", "patient.yaml", image="scan.nii.gz"))
    assert "The labels are reduced 2 times" in page.text(".stage")
    for name, point in [("body", (20, 20, 8)), ("right", (36, 20, 8)), ("front", (20, 34, 8))]:
        go_to(page, point)
        assert reading(page) == (name, point)
    page.click("#names")
    page.slide("#blend", 100)
    body = (pixels(page, "sagittal") == (0, 0, 255)).all(axis=-1)
    page.slide("#blend", 0)
    grey = pixels(page, "sagittal")
    assert grey[body].mean() > 200
    assert grey[~body].mean() < 50


def test_users_text_stays_text(visit):
    name, rule = "</script><img src=x>", "<b>bold</b> {{ 1 }}"
    Path("odd.yaml").write_text(
        f"labels: [air, '{name}']\nrules: [{{name: '{rule}', rule: every object has area >= 2}}]"
    )
    labels = np.zeros((6, 6, 6), np.uint8)
    labels[3, 3, 3] = 1
    page = shown(visit, csp_iu.check(labels, "odd.yaml"))
    page.click("#next")
    assert page.text("#crosshair") == f"{name} at 3,3,3"
    assert rule in page.text("summary")
    assert name in page.text("#legend")
    assert page.count("img, b") == 0


def test_a_narrow_window_does_not_scroll_sideways(visit):
    write_patient()
    page = shown(visit, csp_iu.repair("patient.nii.gz", "patient.yaml"), width=340)
    assert page.size("body")[0] <= 340
    assert not page.scrolls_sideways()


@pytest.mark.parametrize(
    ("command", "verdicts"),
    [("check", ["invalid", "valid"]), ("repair", ["33 voxels changed", "0 voxels changed"])],
)
def test_a_folder_of_volumes_gets_an_index_with_the_worst_first(run_cli, visit, command, verdicts):
    write_patient()
    Path("masks").mkdir()
    write_volume("masks/a.nii.gz", np.where(patient() == RIGHT, 0, patient()))
    write_volume("masks/b.nii.gz", patient())
    Path("masks/c.nii.gz").write_bytes(b"cut short")
    run = run_cli(command, "masks", "-k", "patient.yaml", "-o", "out")
    assert "index.html" in run.out
    page = visit("out/index.html")
    assert page.texts("li h2") == ["c.nii.gz", "b.nii.gz", "a.nii.gz"]
    for text, verdict in zip(page.texts("li.card"), ["error", *verdicts], strict=True):
        assert verdict in text
    page.wait_until(lambda: page.evaluate("[...document.images].every(each => each.complete)"))
    assert page.evaluate("[...document.images].map((each) => each.naturalWidth > 0)") == [True] * 2
    page.follow("b.nii.gz")
    page.click("#next")
    assert reading(page)[0].startswith("right")
    assert page.follow("Index").count("li h2") > 1


def interpreted(visit, *rules):
    write_scan()
    scene = csp_iu.Scene.from_image("scan.nii.gz", "patient.nii.gz")
    result = csp_iu.interpret(scene, {**TISSUES, "rules": list(rules)})
    return shown(visit, result)


def test_an_interpretation_is_set_beside_its_evidence(visit):
    page = interpreted(visit, "bone covers >= 3%")
    page.click("label", "Evidence alone")
    page.click("#next")
    assert page.text(".places [aria-pressed]").startswith("soft to bone: 681 voxels")
    assert page.text("summary").startswith("changed by the rule 'bone covers >= 3%'")
    names, point = reading(page)
    assert (names, patient()[point]) == ("bone → soft", RIGHT)


def test_what_lies_nowhere_is_no_button(visit):
    Path("few.yaml").write_text(
        "labels: [air, speck, bone]\nrules: [at least 1 bone, every speck has area >= 2]"
    )
    labels = np.zeros((6, 6, 6), np.uint8)
    labels[3, 3, 3] = 1
    page = shown(visit, csp_iu.check(labels, "few.yaml"))
    assert (page.count(".places button"), page.count(".places p")) == (1, 1)
    for button in ("#next", "#next", "#previous"):
        page.click(button)
        assert page.text(".places [aria-pressed]").endswith("3,3,3")


def test_an_infeasible_volume_says_why_and_where(visit):
    page = interpreted(visit, "bone never touches air")
    assert "bone never touches air" in page.text("#conflict")
    page.click(".places button:last-child")
    name, point = reading(page)
    assert (name, NAMES[patient()[point]]) == ("bone", "head")
