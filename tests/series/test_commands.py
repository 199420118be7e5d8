import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile

import csp_iu
from tests.series.test_reading import YEARS, write_bands, write_years
from tests.small_map import cells, pixels_of, shapes, write_map, write_rules

SERIES = ("--series", "maps", "-k", "kb.yaml")


def rows_of(path):
    return [tuple(row.values()) for row in csv.DictReader(Path(path).read_text().splitlines())]


def test_check_names_dates_and_has_the_keys_of_a_mask(run_cli, kb, noisy):
    write_years(noisy)
    run = run_cli("check", *SERIES, "--json")
    [record] = run.records
    [found] = record["violations"]
    assert (run.status, record["status"], record["dates"]) == (1, "invalid", YEARS)
    assert (found["at"], found["dates"]) == ([5, 3], ["2001", "2001"])
    assert found["detail"] == "water lasts 1 date on 2 px, in 2001"
    assert record == csp_iu.check_series("maps", kb).to_dict()
    lone = csp_iu.check(noisy[1], csp_iu.add_rules(kb.at_one_date, ["every water has area >= 3"]))
    assert record.keys() >= lone.to_dict().keys()
    assert found.keys() >= lone.to_dict()["violations"][0].keys()
    assert record["severity"] == lone.severity  # Two pixels break a hard rule in each.


def test_repair_gives_transitions_in_hectares(run_cli, kb, noisy):
    write_years(noisy)
    run = run_cli("repair", *SERIES, "-o", "out")
    lines = [" ".join(line.split()) for line in run.out.splitlines()]
    assert run.status == 0
    assert "2 px at 5,3: water to grass, in 2001, for every object lasts >= 2 dates" in lines
    table = lines[lines.index("from to before (ha) after (ha)") + 1 :][:4]
    assert table[0] == "grass town 0.04 0.04"
    assert table[1:] == ["grass water 0.02 0.00", "water grass 0.02 0.00", "all 0.08 0.04"]
    assert rows_of("out/cover.changes.csv") == [
        ("5", "3", "2", "water", "grass", "every object lasts >= 2 dates", "2001", "2001")
    ]
    assert rows_of("out/cover.transitions.csv")[:3] == [
        ("2000", "2001", "grass", "grass", "0.4", "0.42"),
        ("2000", "2001", "grass", "water", "0.02", "0"),
        ("2000", "2001", "water", "water", "0.06", "0.06"),
    ]
    [record] = run_cli("repair", *SERIES, "-o", "out", "--json").records
    assert record.keys() >= csp_iu.repair(noisy[0], kb.at_one_date).to_dict().keys()
    assert record["changed_by_date"] == [0, 2, 0, 0]


def test_the_summary_is_short_with_many_labels(run_cli):
    Path("kb.yaml").write_text(f"labels: [{', '.join(f'c{at}' for at in range(38))}]")
    np.save("maps.npy", np.random.default_rng(0).integers(38, size=(3, 30, 30)))
    run = run_cli("check", "--series", "maps.npy", "-k", "kb.yaml")
    assert (run.status, len(run.out.splitlines())) == (0, 17)
    assert "area (px)" in run.out


def test_layers_have_dates_for_rules_in_time_and_in_space(run_cli, noisy):
    pytest.importorskip("pyogrio")
    write_rules("water never turns into grass", "every water has area >= 3")
    write_years(noisy)
    run_cli("check", *SERIES, "-o", "out")
    run_cli("repair", *SERIES, "-o", "out")
    checked, changed = "out/cover.violations.gpkg", "out/cover.changes.gpkg"
    columns = ("area_m2", "first_date", "last_date")
    assert cells(checked, "violations", "label", *columns) == [
        ("water", 200, "2001", "2002"),
        ("water", 200, "2001", "2001"),
    ]
    assert cells(changed, "changes", "to", *columns) == [("grass", 200, "2001", "2001")]
    for shape in (*shapes(checked, "violations"), *shapes(changed, "changes")):
        assert pixels_of(shape, (6, 8)) == {(3, 5), (3, 6)}
    assert not Path("out/csp-iu-earlier").exists()


def test_earlier_outputs_are_no_dates_and_an_edited_one_is_kept(run_cli, kb, noisy):
    paths = write_years(noisy)
    first = run_cli("repair", *SERIES, "-o", "maps", "--json").records[0]
    again = run_cli("repair", *SERIES, "-o", "maps", "--json")
    assert (again.records[0]["files"], again.err) == (first["files"], "")
    csp_iu.repair_series("maps", kb).save("maps")
    assert not Path("maps/csp-iu-earlier").exists()
    everything = sorted(Path("maps").glob("*.tif"))
    assert csp_iu.check_series(everything, kb).dates == YEARS

    edited = Path(write_map("maps/cover_2003.labels.tif", noisy[0])).read_bytes()
    paths[-1].unlink()
    assert run_cli("repair", *SERIES, "-o", "maps", "--json").records[0]["dates"] == YEARS[:3]
    [kept] = Path("maps").rglob("cover_2003.labels.tif")
    assert kept.read_bytes() == edited


def test_a_folder_of_repaired_maps_is_a_series(run_cli, kb, noisy):
    write_years(noisy)
    run_cli("repair", *SERIES, "-o", "out")
    run = run_cli("check", "--series", "out", "-k", "kb.yaml", "-o", "out", "--json")
    assert (run.status, run.records[0]["dates"], run.err) == (0, YEARS, "")
    assert Path("out/cover.violations.html").exists()


def test_a_series_with_no_repair_writes_nothing_unless_asked(run_cli, clean):
    write_rules("every history matches grass town water town grass")
    write_years(clean)
    run = run_cli("repair", *SERIES, "-o", "out")
    assert (run.status, list(Path("out").glob("[!.]*"))) == (1, [])
    assert "infeasible" in run.out
    assert "<img" in csp_iu.repair_series("maps", "kb.yaml")._repr_html_()
    run = run_cli("repair", *SERIES, "-o", "out", "--best-effort", "--json")
    assert (run.status, run.records[0]["status"]) == (1, "approximate")
    assert Path("out/cover_2000.labels.tif").exists()


@pytest.mark.parametrize("command", ["check", "repair"])
def test_a_rule_about_time_asks_for_series_once(run_cli, kb, clean, command):
    write_years(clean)
    run = run_cli(command, "maps", "-k", "kb.yaml")
    assert (run.status, run.out, run.err.count("--series")) == (2, "", 1)


@pytest.mark.parametrize("form", [2, 3, 4, 8, "frames"])
def test_a_mask_of_many_bands_asks_for_series(run_cli, noisy, form):
    write_rules("every water has area >= 3")
    if form == "frames":
        tifffile.imwrite("in.tif", noisy, imagej=True, metadata={"axes": "TYX"})
    else:
        write_bands("in.tif", np.concatenate([noisy, noisy])[:form])
    run = run_cli("check", "in.tif", "-k", "kb.yaml")
    assert run.status == 2
    assert "--series" in run.err


@pytest.mark.parametrize(
    "arguments",
    [
        "check --image a.tif",
        "check --segments a.tif",
        "check --looks",
        "check --flatten",
        "check --baseline a.csv",
        "check --accept",
        "repair --image a.tif",
        "repair --pin 1,1=grass",
        "repair --pins a.tif",
        "repair --objects a.gpkg",
    ],
)
def test_options_of_one_mask_are_refused_by_name(run_cli, kb, arguments):
    run = run_cli(*arguments.split(), *SERIES)
    assert run.status == 2
    assert f"--series cannot be used with {arguments.split()[1]}" in run.err


def test_fill_needs_series(run_cli, kb):
    assert "needs --series" in run_cli("repair", "maps", "-k", "kb.yaml", "--fill").err


def test_a_video_does_not_list_every_frame(run_cli, kb, clean):
    Path("maps").mkdir()
    for number, plane in enumerate(clean.repeat(10, axis=0)):
        np.save(f"maps/frame{number}.npy", plane)
    run = run_cli("repair", *SERIES, "-o", "out")
    assert len(list(Path("out").glob("frame*.labels.npy"))) == 40
    assert run.out.count("wrote") == 13
    assert "frame.report.html" in run.out
