"""The pages in each browser, with real clicks."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

from csp_iu.report import scene_page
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
    assert page.count("a") == 0  # There is no index to go back to.
    assert page.text("#legend").split()[1:5] == ["sky", "50.0%", "grass", "33.3%"]
    text = click(page, 15, 15)
    assert text.startswith("water Region 4, 100 px changed The evidence alone says sky.")
    assert "sky 66.7% water 33.3% grass vetoed" in text
    assert "To water by the rule 'sky never touches bottom edge' (kb.yaml:7) Confidence" in text
    assert "Broken here soft water seldom touches grass weight 0.01, kb.yaml:8" in text
    assert "red 90 green 120 blue 240" in text
    page.click("#inspector summary")
    assert "green: [150, 255], but green is 120 kb.yaml:4" in inspector(page)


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
    assert "Broken here soft water seldom touches grass" in inspector(page)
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
    page.evaluate("document.dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}))")
    assert inspector(page).startswith("Choose a region")
    page.press("ENTER")
    assert "Region 8060," in inspector(page)
    width, height = page.size("canvas")
    page.click_at("canvas", (width / 2 + 48, height / 2))
    assert "Region 8061," in inspector(page)
    assert page.count("*") < 300


def test_each_of_the_top_labellings_can_be_shown(run_cli, visit, options):
    run_cli("interpret", "scene.png", *options, "--top", 2)
    page = visit(REPORT)
    page.choose("#showing", "Rank 2")
    region = page.text(".differences .row").removeprefix("sky to water region ")
    assert inspector(page).startswith(f"water Region {region}, 100 px differs Rank 1 says sky.")
    assert [max(colour(page, x, 5)) > 120 for x in (5, 15, 25)] == [region == at for at in "012"]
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
    assert "pin 15,15 to sky in region 4 at" in text
    assert "sky never touches bottom edge" in text.split("Drop to get a labelling")[1]
    assert "Region 4," in inspector(page)
    assert max(colour(page, 5, 15)) < 120
    page.click("#at-fault")
    assert max(colour(page, 5, 15)) > 150


def test_a_conflict_says_what_a_veto_rules_out_and_where(run_cli, visit, options):
    Path("dry.yaml").write_text("extend: kb.yaml\nrules: [{rule: at most 0 water, name: drought}]")
    run_cli("interpret", "scene.png", "-k", "dry.yaml", *options[2:])
    page = visit(REPORT)
    text = page.text("#conflict")
    assert "drought: at most 0 water dry.yaml:2" in text
    assert "sky never touches bottom edge kb.yaml:7" in text
    assert "the looks of grass kb.yaml:4 rule grass out of region 4 at" in text
    assert "green: [150, 255] (kb.yaml:4), but green is 120" in text
    click(page, 5, 5)
    page.click("#conflict .link")
    assert "Region 4," in inspector(page)


def test_a_follower_leads_to_its_leader_and_a_cause_to_its_regions(run_cli, visit):
    Path("strip.yaml").write_text(
        "labels: [land, sea, ice]\nsmoothing: 5\nrules: [{rule: at least 1 ice, weight: 0.001}]"
    )
    np.save("strip.npy", np.array([[[0.6, 0.4, 0], [0.6, 0.4, 0], [0.6, 0.4, 0]]]))
    np.save("cells.npy", np.arange(3)[None])
    given = ("--scores", "strip.npy", "--segments", "cells.npy", "--pin", "0,0=sea")
    run_cli("interpret", *given, "-k", "strip.yaml", "-o", "out")
    page = visit("out/strip.report.html")
    assert "To sea by pin 0,0 to sea, following region 0" in click(page, 2, 0, (3, 1))
    page.click("#inspector .link")
    assert "Region 0," in inspector(page)
    assert page.texts("#causes button") == ["pin 0,0 to sea 3 regions"]
    # What is missing lies nowhere, so there is nothing to click.
    assert page.texts("details .places > p") == ["0 objects of ice"]
    assert page.count("[data-place]") == 0


def test_a_pixel_of_a_wide_image_is_found_exactly(run_cli, visit, monkeypatch):
    Path("free.yaml").write_text("labels: [land, sea]\n")
    run_cli("interpret", "--grid", "3300x2", "-k", "free.yaml", "-o", "out")
    page = visit("out/grid-3300x2.report.html")
    for x, y in [(1, 0), (1601, 1), (3299, 1)]:
        page.enter("#find", f"{x},{y}")
        assert f"Region {3300 * y + x:d}," in inspector(page)
        assert "near" not in inspector(page)
    monkeypatch.setattr(scene_page, "MOST_RUNS", 1000)
    run_cli("interpret", "--grid", "3300x2", "-k", "free.yaml", "-o", "reduced")
    page = visit("reduced/grid-3300x2.report.html")
    page.enter("#find", "1601,1")
    assert "lacks the pixel 1601,1, so here is 1599,0. land Region 1599," in inspector(page)


def test_a_pinch_zooms_about_the_fingers(page):
    assert "Region 1," in click(page, 15, 5)
    page.pinch("canvas", position(page, 2, 17, (30, 20)), 4)
    assert "Region 1," in inspector(page)
    assert "Region 3," in click(page, 15, 5)


@pytest.mark.parametrize("name", ["</script><b>", "=1+1"])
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
        assert page.follow(name).text("h1") == name
        page.follow("Index")
