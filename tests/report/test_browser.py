"""The pages in each browser, with real clicks."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

from tests.small_scene import BLACK, BLUE, GREEN, KNOWLEDGE, write_picture, write_scene

FARM = Path(__file__).parents[2] / "examples" / "scenes" / "farm.yaml"
REPORT = "out/scene.report.html"


@pytest.fixture(autouse=True)
def options(tmp_path):
    return write_scene(tmp_path)


@pytest.fixture
def page(run_cli, visit, options):
    run_cli("interpret", "scene.png", *options)
    return visit(REPORT)


def position(page, x, y, size):
    """Where a pixel's centre is on the canvas, when the whole picture shows."""
    canvas = np.array(page.size("canvas"))
    scale = (canvas / size).min()
    return canvas / 2 + (np.array([x, y]) + 0.5 - np.divide(size, 2)) * scale


def click(page, x, y, size=(30, 20)):
    page.click_at("canvas", position(page, x, y, size))
    return inspector(page)


def inspector(page):
    return page.text("#inspector")


def colour(page, x, y):
    across, down = position(page, x, y, (30, 20)).astype(int)
    return tuple(page.pixels("canvas")[down, across])


def test_a_click_shows_why_a_region_has_its_label(page):
    assert page.text(".status") == "optimal"
    assert page.text("#legend").split()[1:5] == ["sky", "50.0%", "grass", "33.3%"]
    text = click(page, 15, 15)
    assert text.startswith("water Region 4, 100 px changed The evidence alone says sky.")
    assert "sky 66.7% water 33.3% grass vetoed" in text
    assert "broken water seldom touches grass" in text
    assert "mended sky never touches bottom edge line 7" in text
    assert "red 90 green 120 blue 240" in text
    page.click("#inspector summary")
    assert "green: [150, 255], but green is 120 line 4" in inspector(page)


def test_the_controls_change_the_picture(page):
    page.slide("#blend", 0)
    assert colour(page, 15, 15) == BLUE
    page.slide("#blend", 100)
    assert colour(page, 15, 15) == (0, 0, 255)
    page.choose("#showing", "Evidence alone")
    assert colour(page, 15, 15) == (0, 255, 255)
    page.choose("#showing", "Answer")
    page.click("#changed")
    assert colour(page, 15, 15) == (0, 0, 255)
    assert max(colour(page, 5, 15)) < 120
    page.click("#changed")
    page.click("#legend button", "grass")
    assert colour(page, 5, 15) == (0, 255, 0)
    assert max(colour(page, 15, 15)) < 120


def test_a_violation_leads_to_its_regions(page):
    page.click("[data-place='1']")
    assert "broken water seldom touches grass" in inspector(page)
    assert max(colour(page, 25, 15)) > 200 > max(colour(page, 5, 15))


def test_the_keyboard_moves_between_regions(page):
    click(page, 5, 5)
    for key, region in [("RIGHT", 1), ("DOWN", 4), ("DOWN", 4), ("LEFT", 3)]:
        page.press(key)
        assert f"Region {region}," in inspector(page)
    page.press("ESCAPE")
    assert inspector(page).startswith("Choose a region")


def test_a_narrow_window_does_not_scroll_sideways(run_cli, visit, options):
    run_cli("interpret", "scene.png", *options)
    page = visit(REPORT, width=340)
    assert "Region 5," in click(page, 25, 15)
    assert page.size("body")[0] <= 340
    assert not page.scrolls_sideways()


def test_one_of_20000_regions_can_be_found_and_clicked(run_cli, visit):
    Path("free.yaml").write_text("format: 1\nlabels: [land, sea]\n")
    run_cli("interpret", "--grid", "200x100", "-k", "free.yaml", "-o", "out")
    page = visit("out/grid-200x100.report.html")
    assert "Region 14150," in click(page, 150, 70, (200, 100))
    page.enter("#find", "60,40")
    assert "Region 8060," in inspector(page)
    width, height = page.size("canvas")
    page.click_at("canvas", (width / 2 + 48, height / 2))
    assert "Region 8061," in inspector(page)
    assert page.count("*") < 300


def test_each_of_the_top_labellings_can_be_shown(run_cli, visit, options):
    run_cli("interpret", "scene.png", *options, "--top", 2)
    page = visit(REPORT)
    page.choose("#showing", "Rank 2")
    assert sorted(click(page, x, 5).split()[0] for x in (5, 15, 25)) == ["sky", "sky", "water"]
    assert "Above rank 1" in page.texts("dt")


def test_relaxation_shows_its_convergence(run_cli, visit, options):
    run = run_cli("interpret", "scene.png", *options, "--method", "relaxation", "--json")
    steps = len(run.records[0]["history"])
    assert f"at iteration {steps}." in visit(REPORT).text("#convergence")


def test_scores_alone_have_no_blend(run_cli, visit):
    np.save("scene.npy", np.full((20, 30, 3), [0.1, 0.7, 0.2]))
    run_cli("interpret", "--scores", "scene.npy", "-k", "kb.yaml", "-o", "out")
    page = visit(REPORT)
    assert page.count("#blend") == 0
    assert "grass 70.0% water 20.0% sky 10.0%" in click(page, 3, 3)


def test_a_scene_file_is_a_table(run_cli, visit):
    run_cli("interpret", FARM, "-k", "agrarian", "-o", "out")
    page = visit("out/farm.report.html")
    assert page.texts("tbody button") == ["west", "brook", "middle", "east"]
    page.click("tbody button", "brook")
    assert "Region brook, 300 px" in inspector(page)


def test_an_emptied_region_is_shown_with_its_vetoes(run_cli, visit, options):
    write_picture("scene.png", fourth=BLACK)
    run_cli("interpret", "scene.png", *options)
    page = visit(REPORT)
    assert page.text(".status") == "infeasible"
    assert inspector(page).startswith("no label Region 4,")
    assert "green: [150, 255], but green is 0" in inspector(page)


def test_a_conflict_is_shown_with_its_regions(run_cli, visit, options):
    run_cli("interpret", "scene.png", *options, "--pin", "15,15=sky")
    page = visit(REPORT)
    text = page.text("#conflict")
    assert "pin 15,15 to sky" in text
    assert "sky never touches bottom edge" in text.split("Drop to get a labelling")[1]
    assert "Region 4," in inspector(page)
    assert max(colour(page, 5, 15)) < 120
    page.click("#at-fault")
    assert max(colour(page, 5, 15)) > 150


@pytest.mark.parametrize("name", ["<script>", "</script><b>", "=1+1"])
def test_a_label_stays_text(run_cli, visit, options, name):
    labels = KNOWLEDGE.split("  - {rule")[0]
    Path("kb.yaml").write_text(labels.replace("water:", f"{json.dumps(name)}:"))
    assert run_cli("interpret", "scene.png", *options).status == 0
    page = visit(REPORT)
    assert name in page.text("#legend")
    assert click(page, 15, 15).startswith(name)
    assert (page.count("script"), page.count("b")) == (2, 0)
    rows = list(csv.DictReader(Path("out/scene.regions.csv").read_text().splitlines()))
    assert rows[4]["label"] == name.replace("=", "'=")


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_the_index_puts_the_worst_first_and_its_links_work(run_cli, visit):
    write_picture("in/=1+1.png", fourth=GREEN)
    write_picture("in/<script>.png")
    write_picture("in/a:b #1?%20.png", fourth=BLACK)
    Path("in/z.png").write_text("not an image")
    run_cli("interpret", "in", "-k", "kb.yaml", "-o", "out")
    page = visit("out/index.html")
    names = ["z.png", "a:b #1?%20.png", "<script>.png", "=1+1.png"]
    assert page.texts("h2") == names
    page.wait_until(lambda: page.evaluate("[...document.images].every(each => each.complete)"))
    assert page.evaluate("[...document.images].map(each => each.naturalWidth)") == [280] * 3
    for name in names[1:]:
        visit("out/index.html").follow(name)
        assert page.text("h1") == name
