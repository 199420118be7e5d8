import os
from dataclasses import replace
from pathlib import Path

import pytest

import csp_iu
from csp_iu import Status
from csp_iu.batch import ledger
from csp_iu.batch.inputs import Inputs
from csp_iu.batch.job import Job, Outcome
from csp_iu.language import load_knowledge
from csp_iu.tasks.interpretation import interpretation_endings
from csp_iu.tasks.results import Exit
from tests.odd_jobs import show_nothing
from tests.small_scene import KNOWLEDGE, write_picture, write_scene


@pytest.fixture
def reused(run_cli, tmp_path):
    """Runs two pictures, after a first run of them, and says which were skipped."""
    write_scene(tmp_path)
    for name in "ab":
        write_picture(f"{name}.png")

    def run(*options):
        result = run_cli("interpret", "a.png", "b.png", "-k", "kb.yaml", "--json", *options)
        run.last = result
        return ["reused" in record for record in result.records]

    assert run() == [False, False]
    return run


def test_a_second_run_gives_the_same_records_and_says_what_it_skipped(reused):
    first = reused.last.records
    Path("csp-iu-out/index.html").unlink()
    assert reused() == [True, True]
    assert reused.last.records == [record | {"reused": True} for record in first]
    assert "Skipped 2 of 2" in reused.last.err
    assert "b.report.html" in Path("csp-iu-out/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["a.png", "csp-iu-out/a.labels.png"])
def test_an_edit_that_keeps_size_and_date_is_seen(reused, name):
    path, before = Path(name), Path(name).stat()
    path.write_bytes(path.read_bytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reused() == [os.name != "posix", True]


def test_a_missing_output_or_a_damaged_entry_means_doing_it_again(reused):
    Path("csp-iu-out/b.regions.csv").unlink()
    assert reused() == [True, False]
    for entry, text in zip(Path("csp-iu-out/.csp-iu").glob("*.json"), ("{", "[]"), strict=True):
        entry.write_text(text)
    assert reused() == [False, False]


def test_other_options_rules_or_code_mean_doing_it_again(reused, monkeypatch):
    assert reused("--method", "plan") == [False, False]
    assert reused() == [False, False]
    Path("kb.yaml").write_text(KNOWLEDGE.replace("seldom", "never"))
    assert reused() == [False, False]
    monkeypatch.setattr(ledger, "_program", lambda: "a later version")
    assert reused() == [False, False]


FINISHED = Outcome("", Exit.ANSWER, is_final=True)


def job_for(folder, knowledge):
    (folder / "kb.yaml").write_text(knowledge)
    inputs = Inputs("grid", "grid", "scene", kbs=[load_knowledge(folder / "kb.yaml")], grid=(4, 2))
    outputs = inputs.outputs(folder, interpretation_endings(1, False))
    return Job("interpret", inputs, csp_iu.interpret, show_nothing, outputs)


def test_new_weights_mean_doing_it_again(tmp_path):
    job = job_for(tmp_path, KNOWLEDGE + "evidence: {method: classifier, weights: w.npz}\n")
    (tmp_path / "w.npz").write_text("old")
    ledger.Entry(job).keep(FINISHED)
    assert ledger.Entry(job).recall()
    (tmp_path / "w.npz").write_text("newer")
    assert not ledger.Entry(job).recall()


@pytest.mark.parametrize(
    "change",
    [
        {"status": Status.FEASIBLE},
        {"status": Status.UNKNOWN, "labels": None},
        {"ranking_complete": False},
        {"status": Status.APPROXIMATE, "seconds": 60},
        {"interrupted": True},
    ],
)
def test_what_a_time_limit_cut_short_is_not_kept(tmp_path, change):
    job = job_for(tmp_path, "labels: [a, b]")
    result = job.task(**job.inputs.arguments())
    for each, is_kept in ((replace(result, **change), False), (result, True)):
        ledger.Entry(job).keep(replace(job, task=lambda found=each, **_: found).run())
        assert bool(ledger.Entry(job).recall()) == is_kept


def test_a_changed_parent_means_doing_it_again(reused):
    Path("kb.yaml").rename("parent.yaml")
    Path("kb.yaml").write_text("format: 1\nextend: parent.yaml\n")
    assert (reused(), reused()) == ([False, False], [True, True])
    Path("parent.yaml").write_text(KNOWLEDGE.replace("0.01", "0.02"))
    assert reused() == [False, False]


@pytest.mark.parametrize("changed", ["shape.yaml", "fields.gpkg-wal", "parent.yaml", "mask.pgw"])
def test_a_check_is_done_again_when_a_file_behind_it_changes(tmp_path, changed):
    for name in ("mask.png", "fields.gpkg", "shape.yaml"):
        (tmp_path / name).touch()
    (tmp_path / "parent.yaml").write_text("labels: {a: {looks: {outline: shape.yaml}}}")
    (tmp_path / "kb.yaml").write_text("extend: parent.yaml")
    mask = Inputs("", "mask", "mask", tmp_path / "mask.png", {"segments": tmp_path / "fields.gpkg"})

    def entry():
        inputs = replace(mask, kbs=[load_knowledge(tmp_path / "kb.yaml")])
        outputs = inputs.outputs(tmp_path, csp_iu.Check.endings)
        return ledger.Entry(Job("check", inputs, csp_iu.check, show_nothing, outputs))

    entry().keep(FINISHED)
    assert entry().recall()
    (tmp_path / changed).write_text("labels: [a, b]")
    assert entry().recall() is None
