import numpy as np
import pytest

import csp_iu
from csp_iu.report.series import page as series_page
from csp_iu.report.series import series_sheet
from tests.small_map import LABELS, write_map

GRASS, WATER, TOWN = (0, 255, 0), (0, 0, 255), (255, 0, 0)
RULES = "rules:\n  - every object lasts >= 2 dates\n  - town never turns into grass\n"
MARKUP = "<img src=x onerror=alert(1)></script>"


@pytest.fixture
def maps():
    """Six dates of 20 by 30 pixels. A pond flickers at the third, and then a town comes."""
    maps = np.ones((6, 20, 30), np.uint8)
    maps[2, 3:8, 21:26] = 2
    maps[3:, 12:, :8] = 3
    maps[4, 15, 3] = 9
    return maps


def saved(result, folder):
    return next(path for path in result.save(folder) if path.suffix == ".html")


@pytest.fixture
def repair_page(maps, tmp_path):
    paths = [write_map(tmp_path / f"c{2000 + at}.tif", plane) for at, plane in enumerate(maps)]
    return saved(csp_iu.repair_series(paths, csp_iu.parse_knowledge(LABELS + RULES)), tmp_path)


def on_screen(page, canvas, pixel):
    """The middle of a pixel, when all of the map shows."""
    size, extent = np.array(page.size(canvas)), np.array([30, 20])
    return size / 2 + (np.add(pixel, 0.5) - extent / 2) * min(size / extent)


def colour_at(page, canvas, pixel):
    x, y = on_screen(page, canvas, pixel).astype(int)
    return tuple(page.pixels(canvas)[y, x].tolist())


def test_the_slider_shows_before_beside_after(visit, repair_page):
    page = visit(repair_page)
    page.slide("#date", 2)
    assert page.text("#date-name") == "2002"
    assert [colour_at(page, each, (23, 5)) for each in ("#view-0", "#view-1")] == [WATER, GRASS]
    page.slide("#date", 3)
    assert [colour_at(page, "#view-0", at) for at in ((23, 5), (5, 17))] == [GRASS, TOWN]
    page.click("#changed")
    assert colour_at(page, "#view-0", (5, 17)) != TOWN
    assert page.texts("#transitions tbody tr")[:2] == [
        "grass town 0.64 0.64",
        "grass water 0.25 0.00",
    ]


def test_a_click_gives_that_pixels_history(visit, repair_page):
    page = visit(repair_page)
    page.click_at("#view-1", on_screen(page, "#view-1", (21, 7)))
    assert page.texts("#history h3, .strip") == [
        "Pixel 21,7",
        "Before grass 2000 to 2001 water 2002 grass 2003 to 2005",
        "After grass 2000 to 2005",
    ]
    page.press("ARROW_LEFT", "PAGE_DOWN")
    assert page.texts("#history h3, .strip")[:2] == ["Pixel 20,7", "Before grass 2000 to 2005"]
    assert page.text("#date-name") == "2001"
    page.enter("#find", "3,15")
    assert page.text(".strip") == "Before grass 2000 to 2002 town 2003 no label 2004 town 2005"
    page.click('.cell[data-date="5"]')
    assert page.text("#date-name") == "2005"
    page.enter("#find", "30,2")
    assert page.text("#history") == "There is no pixel 30,2."


def test_a_place_goes_to_its_pixel_and_date(visit, repair_page):
    page = visit(repair_page)
    page.click("[data-place]", "25 px: water to grass, in 2002")
    assert page.text("#date-name") == "2002"
    assert "water 2002" in page.text(".strip")
    page.click("#zoom-in")
    assert page.count("canvas.zoomed") == 2


def test_a_reduced_page_names_the_pixel_that_it_shows(visit, maps, tmp_path, monkeypatch):
    monkeypatch.setattr(series_page, "MOST_RUNS", 20)
    maps[1, 9, 13] = 2
    page = visit(saved(csp_iu.check_series(maps, csp_iu.parse_knowledge(LABELS + RULES)), tmp_path))
    assert "reduced 2 times" in page.text(".stage .caption")
    page.click_at("#view-0", on_screen(page, "#view-0", (21, 5)))
    assert page.texts("#history h3, .strip") == ["Pixel 20,4", "grass band 1 to band 6"]
    page.click("[data-place]", "13,9")
    assert page.text("#history h3") == "Pixel 13,9"
    assert "water band 2" in page.text(".strip")
    page.enter("#find", "13,9")
    assert page.text("#history h3") == "Pixel 12,8, since this page lacks 13,9"


def test_users_text_stays_text_on_a_phone(visit, maps, tmp_path):
    import rasterio

    path = write_map(tmp_path / "in.tif", np.moveaxis(maps, 0, -1))
    with rasterio.open(path, "r+") as file:
        file.descriptions = [f"{letter}{MARKUP}{letter}" for letter in "abcdef"]
    rule = {"rule": "every object lasts >= 2 dates", "name": MARKUP}
    kb = {"labels": {"grass": 1, MARKUP: 2, "town": 3}, "ignore": [9], "rules": [rule]}
    page = visit(saved(csp_iu.check_series(path, kb), tmp_path), width=360)
    page.click("[data-place]")
    assert f"{MARKUP} c{MARKUP}c" in page.text(".strip")
    assert MARKUP in page.text("summary")
    assert (page.count("img"), page.scrolls_sideways()) == (0, False)


def test_the_picture_keeps_a_repaired_speck_of_a_large_map():
    maps = np.ones((3, 900, 900), np.uint8)
    kb = csp_iu.parse_knowledge(LABELS + RULES)
    marks = []
    for value in (1, 2):
        maps[1, 451, 451] = value
        picture = np.asarray(series_sheet(csp_iu.repair_series(maps, kb)._view))
        marks.append((picture == (220, 0, 60)).all(axis=2).any())
    assert marks == [False, True]
