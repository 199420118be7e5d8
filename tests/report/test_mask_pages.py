"""The audit page, and the pages of flat masks."""

import json
import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest

import csp_iu
from csp_iu.report import index
from csp_iu.report.index import Card, index_page
from tests.auditing.streets import CAR, save, street

NAME = "<b>sky"
KB = {
    "labels": {
        NAME: {"color": "#0000ff"},
        "road": {"color": "#808080"},
        "car": {"color": "#ff0000"},
    },
    "rules": [{"rule": "car always touches road", "name": "<i>cars"}, "at most 1 road"],
}


@pytest.fixture(autouse=True)
def files(run_cli):
    Path("kb.yaml").write_text(json.dumps(KB))
    save(**{"a": street(specks=1), "b#&": street(specks=2, car=30), "c": street()})


def middle(page, selector):
    pixels = page.pixels(selector)
    return pixels[len(pixels) // 2 + 15, pixels.shape[1] // 2 + 15, :3].tolist()


def test_the_audit_page_leads_to_the_worst_place(run_cli, visit):
    save(
        "photos", **dict.fromkeys(["a", "b#&", "c"], np.full((120, 160, 3), (0, 200, 0), np.uint8))
    )
    run_cli("check", "masks", "-k", "kb.yaml", "--image", "photos", "-o", "out")
    page = visit("out/index.html")
    assert page.texts("li h2") == ["b#&.png", "a.png"]
    assert re.search(r"<i>cars: car always touches road\s+2\s+66.7%\s+4", page.text(".rates tbody"))
    assert NAME in page.text(".legend")
    assert middle(page, ".gallery svg") == pytest.approx([127, 100, 0], abs=6)
    page.follow("b#&.png")
    assert "900 px" in page.text("#place-1")
    assert middle(page, "#place-1 svg") == pytest.approx([127, 100, 0], abs=6)
    page.click("#only-labels")
    assert middle(page, "#place-1 svg") == [255, 0, 0]
    assert page.count("b, i") == 0
    page.follow("← Index")
    assert not visit("out/index.html", width=360).scrolls_sideways()


def test_a_repair_shows_before_and_after(run_cli, visit):
    save(**{"b#&": street(specks=2, car=12)})
    run_cli("repair", "masks", "-k", "kb.yaml", "-o", "out")
    page = visit("out/index.html")
    assert "146 pixels changed" in page.text("li.card")
    assert NAME in page.text(".legend")
    page.follow("b#&.png")
    assert f"car to {NAME}: 144 px" in page.text("#place-1")
    shown = [middle(page, f"#place-1 [aria-label={state}]") for state in ("Before", "After")]
    assert shown == [[255, 0, 0], [0, 0, 255]]


def test_a_speck_in_a_large_map_is_not_reduced_away(visit):
    mask = np.zeros((90, 3400), np.uint8)
    mask[40, 1000] = CAR
    csp_iu.check(mask, "kb.yaml").save("out")
    pixels = visit("out/mask.violations.html").pixels("#place-1 svg")
    assert (pixels[..., :3] == (255, 0, 0)).all(axis=2).any()


def test_the_index_remembers_valid_masks_and_follows_a_mended_one(run_cli):
    def statuses():
        header = Path("out/index.html").read_text(encoding="utf-8").partition("</header>")[0]
        return re.findall(r">(\d+ \w*valid)<", header)

    run_cli("check", "masks", "-k", "kb.yaml", "-o", "out")
    save(a=street())
    run_cli("check", "masks/a.png", "-k", "kb.yaml", "-o", "out")
    assert statuses() == ["1 invalid", "2 valid"]
    save(c=street(1))
    csp_iu.check("masks/c.png", "kb.yaml").save("out")
    assert statuses() == ["2 invalid", "1 valid"]


def test_the_index_tells_namesakes_apart(run_cli):
    save("others", a=street(car=9))
    run_cli("check", "masks", "others", "-k", "kb.yaml", "-o", "out")
    names = re.findall(r">([^<]*png)</a></h2>", Path("out/index.html").read_text(encoding="utf-8"))
    assert sorted(map(unescape, names)) == ["b#&.png", "masks/a.png", "others/a.png"]


def test_the_index_forgets_a_deleted_mask(run_cli):
    run_cli("check", "masks", "-k", "kb.yaml", "-o", "out")
    Path("masks/a.png").unlink()
    run_cli("check", "masks", "-k", "kb.yaml", "-o", "out")
    page = Path("out/index.html").read_text(encoding="utf-8")
    assert ("a.png" in page, ">1 invalid<" in page) == (False, True)


def test_soft_violations_get_no_green_badge_and_hide_no_hard_one(run_cli, monkeypatch):
    rules = ["every car has area >= 2", "car often touches road"]
    Path("kb.yaml").write_text(json.dumps(KB | {"rules": rules}))
    save(d=street(car=38), e=street(specks=1, car=35))
    monkeypatch.setattr(index, "_MOST_MASKS_PICTURED", 3)
    run_cli("check", "masks", "-k", "kb.yaml", "-o", "out")
    header, rest = unescape(Path("out/index.html").read_text(encoding="utf-8")).split("</header>")
    assert {"1 valid", "1 breaking soft rules"} < set(re.findall(r'">([^<]*)</span>', header))
    assert rest.index(rules[0]) < rest.index(rules[1])
    card = next(each for each in rest.split('<li class="card">')[1:] if "e.png" in each)
    assert rules[0] in card
    assert "of them invalid" in rest
    for page in (rest, Path("out/d.violations.html").read_text(encoding="utf-8")):
        assert (">breaking soft rules<" in page, '"status valid"' in page) == (True, False)


def test_only_the_worst_masks_are_pictured(run_cli, monkeypatch):
    monkeypatch.setattr(index, "_MOST_MASKS_PICTURED", 1)
    run_cli("check", "masks", "-k", "kb.yaml", "-o", "out")
    pictured, listed = Path("out/index.html").read_text(encoding="utf-8").split("2 more masks")
    assert (pictured.count("<image"), 'href="a.violations.html"' in listed) == (1, True)


def test_a_card_with_no_labelling_counts_no_violations():
    assert "0 violations" not in index_page([Card("a", "a", "infeasible")])
    assert "0 violations" in index_page([Card("a", "a", "optimal", cost=0)])
