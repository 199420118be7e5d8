import json
import re
from dataclasses import replace

import numpy as np
import pytest
from markupsafe import Markup

import csp_iu
from csp_iu.report import scene_page
from csp_iu.report.account import Account
from csp_iu.report.index import Card, index_page
from csp_iu.report.scene_page import report
from csp_iu.scene import Raster
from tests.small_scene import BLACK, SEGMENTS, write_picture, write_scene


@pytest.fixture
def interpret(tmp_path):
    write_scene(tmp_path)

    def run(image=tmp_path / "scene.png", segments=SEGMENTS):
        return csp_iu.interpret(csp_iu.Scene.from_image(image, segments), tmp_path / "kb.yaml")

    return run


def data_of(result):
    page = report(Account(result))
    return json.loads(re.search(r'application/json">(.*?)</script>', page)[1])


def test_a_notebook_gets_a_picture_and_a_table(interpret):
    result = interpret()
    page = result._repr_html_()
    assert page.count('<img src="data:image/') == 1
    assert re.findall(r"(\w+)</td><td>([\d.]+)%", page) == [
        ("sky", "50.0"),
        ("grass", "33.3"),
        ("water", "16.7"),
    ]
    assert result.overlay().getpixel((300, 300)) == pytest.approx((45, 60, 247), abs=1)


def test_an_infeasible_result_displays_too(interpret, tmp_path):
    write_picture(tmp_path / "scene.png", fourth=BLACK)
    result = interpret()
    assert "infeasible" in result._repr_html_()
    assert result.overlay() is None


def test_a_large_image_is_reduced_but_not_its_regions(interpret):
    image = np.full((10, 4000, 3), 200, np.uint8)
    picture = data_of(interpret(image, np.zeros((10, 4000), int)))["picture"]
    assert (picture["width"], picture["photoStep"], picture["step"]) == (4000, 3, 1)


def text_of(result, folder):
    """The words of a result's saved report."""
    (path,) = (path for path in result.save(folder) if path.suffix == ".html")
    markup = re.sub(r"<(script|style).*?</\1>", "", path.read_text("utf-8"), flags=re.DOTALL)
    return Markup(markup).striptags()


def test_a_ranking_says_when_it_is_short(tmp_path):
    write_scene(tmp_path)
    scene = csp_iu.Scene.from_image(tmp_path / "scene.png", SEGMENTS)
    result = csp_iu.interpret(scene, tmp_path / "kb.yaml", top=12)
    text = text_of(result, tmp_path / "all")
    assert "Of the 12 labellings asked for, only 8 obey the rules." in text
    assert "cut short" not in text
    stopped = replace(result, runners_up=result.runners_up[:2], ranking_complete=False)
    assert "cut short The search stopped with 3 of the best 12" in text_of(
        stopped, tmp_path / "few"
    )


def test_rival_classes_are_listed_with_why_they_lose(tmp_path):
    write_scene(tmp_path)
    rules = {"dear": "{rule: sky seldom touches grass, weight: 0.01}", "dry": "at most 0 water"}
    for name, rule in rules.items():
        (tmp_path / f"{name}.yaml").write_text(f"extend: kb.yaml\nrules: [{rule}]")
    scene = csp_iu.Scene.from_image(tmp_path / "scene.png", SEGMENTS)
    found = csp_iu.classify(scene, [tmp_path / f"{name}.yaml" for name in ("dry", "dear", "kb")])
    text = text_of(found, tmp_path / "out")
    assert "Class kb." in text
    assert f"dear optimal costs {found.ranking[1].excess.total:.4g} more rules +" in text
    assert "dry infeasible These cannot all hold" in text
    assert "rule at most 0 water dry.yaml:2" in text


def test_details_are_left_out_past_the_limit(interpret, monkeypatch):
    result = interpret()
    assert len(data_of(result)["details"]["rules"]) == 2
    monkeypatch.setattr(scene_page, "MOST_CELLS", 50)
    assert data_of(result)["details"] is None


def test_the_index_orders_by_status_and_then_by_cost_per_pixel():
    cards = [
        Card("e", "e", "optimal", cost=100, area=1000),
        Card("d", "d", "optimal", cost=5, area=10),
        Card("c", "c", "feasible", cost=0),
        Card("b", "b", "infeasible"),
        Card("a", "a", error="unreadable"),
    ]
    assert re.findall(r">(\w)</h2>", index_page(cards)) == list("abcde")


def test_bands_that_are_not_colours_are_stretched_one_by_one():
    ramp = np.arange(101, dtype=np.uint16).reshape(1, -1)
    raster = Raster.from_array(np.dstack([ramp, ramp + 1000, 5 * ramp + 8000]))
    shown = raster.named(["near", "middle", "far"]).display()
    assert shown[0, [0, 26, 100]].tolist() == [[0] * 3, [64] * 3, [255] * 3]
    assert raster.display()[0, :, 0].max() < 10
