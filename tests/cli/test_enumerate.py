import csv
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from csp_iu.io.labeling_rows import Speller

GRID = ("--grid", "4x2", "-k", "agrarian")
TOPS = "AABC AABC AABC ABBC ABBC BBBC ABCC ABCC BBCC BCCC"
BOTTOMS = "AABC ABBC BBBC ABBC BBBC BBBC ABCC BBCC BBCC BCCC"
TEN = sorted(zip(TOPS.split(), BOTTOMS.split(), strict=True))
POSITIONS = [["ABC".index(letter) for letter in top + bottom] for top, bottom in TEN]
FARM = Path(__file__).parents[2] / "examples/scenes/farm.yaml"


def test_the_ten_agrarian_grids(run_cli):
    run = run_cli("enumerate", *GRID)
    key, *grids, summary = run.out.split("\n\n")
    assert key == "A = alfalfa, B = barley, C = corn"
    assert [tuple(grid.split()) for grid in grids] == TEN
    assert "10 of 6,561 labellings are consistent; the list is complete" in summary
    assert run.status == 0


@pytest.mark.parametrize("engine", ["native", "python-constraint"])
def test_json_is_one_object(run_cli, engine):
    (record,) = run_cli("enumerate", *GRID, "--json", "--engine", engine).records
    assert (record["count"], record["complete"]) == (10, True)
    assert sorted(record["labelings"]) == POSITIONS


@pytest.mark.parametrize("limit", [0, 3, 10])
def test_a_limit(run_cli, limit):
    run = run_cli("enumerate", *GRID, "--json", "--limit", limit)
    assert run.records[0]["labelings"] == POSITIONS[:limit]
    assert (run.records[0]["complete"], run.status) == (limit == 10, 0)


def test_files(run_cli):
    assert "labelings" not in run_cli("enumerate", *GRID, "-o", "a.npy", "--json").records[0]
    assert np.load("a.npy").tolist() == POSITIONS
    run_cli("enumerate", *GRID, "-o", "a.csv")
    header, *rows = csv.reader(Path("a.csv").read_text().splitlines())
    assert header == list("01234567")
    assert rows == np.array(["alfalfa", "barley", "corn"])[POSITIONS].tolist()


def test_names_stay_text(run_cli):
    Path("kb.yaml").write_text('labels: ["=é,x", "=b"]')
    assert run_cli("enumerate", "--grid", "1x1", "-k", "kb.yaml").out.split()[:2] == ["=é,x", "=b"]
    run_cli("enumerate", "--grid", "1x1", "-k", "kb.yaml", "-o", "a.csv")
    assert Path("a.csv").read_text("utf-8") == "0\n\"'=é,x\"\n'=b\n"


def test_a_scene_file_prints_as_a_table(run_cli):
    *lines, _ = run_cli("enumerate", FARM, "-k", "agrarian").out.splitlines()
    assert lines[0].split() == ["west", "brook", "middle", "east"]
    assert lines[1].split() == ["alfalfa", "alfalfa", "barley", "corn"]
    assert len(lines) == 1 + 4


def test_none_is_a_negative_answer(run_cli):
    run = run_cli("enumerate", "--grid", "1x2", "-k", "agrarian", "--json")
    assert (run.status, run.records[0]["labelings"], run.records[0]["complete"]) == (1, [], True)


def test_no_time_is_no_answer(run_cli):
    run = run_cli("enumerate", *GRID, "--time-limit", 0, "--engine", "python-constraint")
    assert run.status == 3
    assert "incomplete: time ran out" in run.out


def test_a_terminal_is_not_flooded(run_cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    run = run_cli("enumerate", "--grid", "30x30", "-k", "agrarian")
    assert "listed 5 of 3^900 labellings; incomplete" in run.out
    assert "csp-iu count" in run.out


def test_ctrl_c_leaves_a_whole_file(run_cli, monkeypatch):
    spell = Speller.__call__

    def interrupted(self, batch):
        signal.raise_signal(signal.SIGINT)
        return spell(self, batch)

    monkeypatch.setattr(Speller, "__call__", interrupted)
    run = run_cli("enumerate", "--grid", "30x30", "-k", "agrarian", "-o", "a.csv", "--json")
    assert (run.status, run.records[0]["stopped_by"]) == (130, "interrupt")
    _, *rows = Path("a.csv").read_text().splitlines()
    assert len(rows) == run.records[0]["count"] > 0
    assert rows[-1].count(",") == 899


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "csp_iu", "enumerate", "--grid", "30x30", "-k", "agrarian"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"A = alfalfa")
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--grid", "4x2"), "give -k"),
        ((*GRID, "-o", "a.txt"), ".csv or .npy"),
        ((*GRID, "--engine", "nativ"), "did you mean 'native'"),
        ((*GRID, "--evidence", "a.evid"), "for model files"),
        ((FARM, "-k", "agrarian", "--segments", FARM.with_suffix(".csv")), "leave out --segments"),
    ],
)
def test_bad_input(run_cli, arguments, message):
    run = run_cli("enumerate", *arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
