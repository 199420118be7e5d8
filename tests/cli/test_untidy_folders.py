"""Data sets as they really lie on disk, and results that users have worked on."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from PIL import Image

from csp_iu import load_knowledge

MASK = np.uint8([[0] * 20] * 10 + [[1] * 20] * 10)
PHOTO = 30 + 90 * MASK


@pytest.fixture
def run(run_cli):
    Path("kb.yaml").write_text("labels: [background, roof]\nrules: [every object has area >= 4]")
    return lambda *arguments: run_cli(*arguments, "-k", "kb.yaml", "--json")


def save(*names, pixels=MASK):
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(name)


def test_an_input_with_no_partner_spoils_no_other(run):
    save("masks/a.png", "masks/b.png", "photos/b.png")
    refused, checked = run("check", "masks", "--image", "photos").records
    assert "no file here has the stem of a.png" in refused["error"]
    assert checked["status"] == "valid"
    save("photos/b.png", "photos/c.png", pixels=PHOTO)
    assert "stem of c.png" in run("evaluate", "photos", "masks").err


def test_a_yolo_set_may_have_images_with_no_file(run):
    save("images/a.png", "images/empty.png", pixels=PHOTO)
    Path("labels").mkdir()
    Path("labels/a.txt").write_text("0 0.5 0.75 1.0 0.5")
    result = run("evaluate", "images", "labels")
    assert result.records[0]["images"] == 1
    assert "passed over empty.png" in result.err


def test_a_pattern_chooses_among_kinds_of_mask(run):
    for scene in ("t_01", "t_02"):
        save(f"images/{scene}_leftImg8bit.png", f"both/{scene}.png", pixels=PHOTO)
        save(f"gt/{scene}_gtFine_color.png", pixels=MASK + 7)
        save(f"gt/{scene}_gtFine_labelIds.png", f"both/{scene}_mask.png")
    assert "'gt/*labelIds.png'" in run("evaluate", "images", "gt").err
    assert run("evaluate", "images", "gt/*labelIds.png").records[0]["images"] == 2
    assert run("evaluate", "both", "both/*_mask.png").records[0]["images"] == 2
    assert "no file matches" in run("check", "gt/*.tif").err


def test_a_users_file_that_is_named_like_a_result_is_named(run):
    save("masks/a.png", "masks/site.changes.png")
    assert "passed over site.changes.png" in run("check", "masks").err
    run("repair", "masks/a.png", "-o", "out")
    assert "passed over" not in run("check", "out").err


def test_the_palette_option_reaches_the_reader(run):
    picture = Image.fromarray(MASK)
    picture.putpalette([255, 255, 255, 0, 0, 0])
    picture.save("a.png")
    assert "--palette indices" in run("check", "a.png").err
    assert run("check", "a.png", "--palette", "indices").status == 0


def test_an_edited_knowledge_base_is_kept_with_its_weights(run):
    save("photos/a.png", "photos/b.png", pixels=MASK * 200)
    save("masks/a.png", "masks/b.png")
    command = ("learn", "photos", "masks", "-o", "new.yaml", "--classifier")
    run(*command, "euclidean")
    weights = Path("new.npz").read_bytes()
    Path("new.yaml").write_text(Path("new.yaml").read_text() + "# Mine.\n")
    run(*command, "bayes")
    (kept,) = Path("csp-iu-earlier").glob("*/new.yaml")
    assert (kept.parent / load_knowledge(kept).evidence.options["weights"]).read_bytes() == weights


def test_the_source_of_a_vrt_is_an_input(run):
    Path("out").mkdir()
    place = ("EPSG:32633", rasterio.Affine(10, 0, 5e5, 0, -10, 5e6))
    with rasterio.open("out/m.labels.tif", "w", "GTiff", 20, 20, 1, *place, "uint8") as file:
        file.write(MASK, 1)
    rasterio.shutil.copy("out/m.labels.tif", "m.vrt", driver="VRT")
    assert "would replace an input" in run("repair", "m.vrt", "-o", "out").err


def test_the_index_shows_an_input_once_whatever_stems_it_has_had(run):
    save("in/a.bmp", "in/a.png")
    run("interpret", "in", "-o", "out")
    run("interpret", "in/a.png", "-o", "out")
    page = Path("out/index.html").read_text(encoding="utf-8")
    assert ("a.report.html" in page, "a-2.report.html" in page) == (True, False)


def test_a_column_in_another_letter_case_is_not_passed_over(run):
    Path("kb.yaml").write_text("labels: {dark: {looks: {tone: [0, 5]}}, light: {}}")
    Path("scene.csv").write_text("id,Tone\n1,9\n")
    assert "did you mean 'Tone'" in run("interpret", "scene.csv").err
