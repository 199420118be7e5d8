import shutil
from pathlib import Path

import pytest

from csp_iu.batch.inputs import Inputs
from csp_iu.report.index import Index
from tests.small_scene import BLACK, GREEN, WITH_RIVALS, write_picture


def earlier(name, folder="out"):
    return [path.read_bytes() for path in sorted(Path(folder).glob(f"csp-iu-earlier/*/{name}"))]


def names(folder="out"):
    return {path.name for path in Path(folder).iterdir() if path.is_file()}


def index():
    return Path("out/index.html").read_text(encoding="utf-8")


@pytest.fixture
def interpret(run_cli):
    Path("kb.yaml").write_text(WITH_RIVALS)
    for name in ("a", "b", "a.top2"):
        write_picture(f"{name}.png")
    Path("out").mkdir()
    return lambda *more: run_cli("interpret", "a.png", *more, "-k", "kb.yaml", "-o", "out")


@pytest.mark.parametrize("name", ["a.labels.png", "a.labels.tif", "index.html"])
def test_a_users_file_moves_aside_each_time_and_the_run_says_so(interpret, name):
    for work in (b"a day's work", b"another day's"):
        Path("out", name).write_bytes(work)
        (notice,) = [line for line in interpret("b.png").err.splitlines() if name in line]
        assert Path(notice.split(" in ")[1].rstrip("."), name).read_bytes() == work
    assert earlier(name) == [b"a day's work", b"another day's"]


def test_new_rules_or_options_replace_a_result_without_a_copy(interpret):
    interpret("--top", 3)
    assert "a.top3.labels.png" in names()
    Path("kb.yaml").write_text(
        WITH_RIVALS.replace("sky never touches bottom", "sky never touches top")
    )
    assert "moved" not in interpret("--no-report", "--json").records[0]
    assert names() == {"a.labels.png", "a.regions.csv", "a.overlay.png"}
    assert not earlier("*")


def test_interprets_result_moves_whole_when_repair_takes_its_name(interpret, run_cli):
    interpret("b.png", "--top", 2)
    before = {name: Path("out", name).read_bytes() for name in names() if name.startswith("a.")}
    Path("masks").mkdir()
    shutil.copy("out/a.labels.png", "masks/a.png")
    (record,) = run_cli("repair", "masks", "-k", "kb.yaml", "-o", "out", "--json").records
    moved = {Path(each["from"]).name: Path(each["to"]).read_bytes() for each in record["moved"]}
    assert moved == before
    assert (index().count("a.report.html"), index().count("pixels changed")) == (1, 1)
    assert "b.report.html" in index()


def test_a_displaced_result_leaves_behind_what_the_run_reads(interpret, run_cli):
    interpret("--top", 2)
    Path("masks").mkdir()
    shutil.copy("out/a.labels.png", "masks/a.png")
    Path("masks/z.png").symlink_to(Path("out/a.top2.labels.png").resolve())
    assert run_cli("repair", "masks", "-k", "kb.yaml", "-o", "out").status == 0
    assert "a.top2.labels.png" in names()
    assert earlier("a.top2.overlay.png")


def test_runners_up_go_even_when_the_records_are_lost(interpret):
    interpret("--top", 3)
    shutil.rmtree("out/.csp-iu")
    interpret()
    assert not [name for name in names() if ".top" in name]
    assert earlier("a.top3.labels.png")


def test_bad_input_changes_no_result(interpret):
    interpret()
    before = {name: Path("out", name).read_bytes() for name in names()}
    Path("a.png").write_text("no picture")
    assert interpret().status == 2
    assert {name: Path("out", name).read_bytes() for name in names()} == before


def test_the_index_follows_one_photo_that_is_run_again(interpret):
    Path("c.png").write_text("no picture")
    interpret("b.png", "c.png")
    write_picture("a.png", fourth=BLACK)
    interpret()
    for words in ("1 infeasible", "1 optimal", "1 error"):
        assert words in index()
    write_picture("a.png", fourth=GREEN)
    Path("c.png").unlink()
    interpret()
    assert "2 optimal" in index()
    assert "1 error" not in index()
    assert 'src="a.thumbnail.jpg"' in index()
    assert not earlier("index.html")


def test_the_next_run_mends_an_index_that_a_killed_run_left_behind(interpret, run_cli, monkeypatch):
    interpret("b.png")
    write_picture("a.png", fourth=BLACK)
    with monkeypatch.context() as killed:
        killed.setattr(Index, "refresh", lambda *_: None)
        interpret()
    assert "2 optimal" in index()
    run_cli("check", "out/b.labels.png", "-k", "kb.yaml", "-o", "out")
    assert "1 infeasible" in index()


def test_an_index_goes_with_its_reports_but_another_page_stays(interpret):
    interpret("b.png")
    interpret("b.png", "--no-report")
    assert not list(Path("out").glob("*.html"))
    interpret("b.png")
    Path("out/index.html").write_text("my site")
    interpret()
    interpret("b.png", "--no-report")
    assert index() == "my site"


@pytest.mark.parametrize("command", ["interpret", "repair"])
def test_an_output_folder_that_is_the_input_folder_resumes(interpret, run_cli, command):
    interpret()
    Path("in").mkdir()
    for stem in "ab":
        shutil.copy("a.png" if command == "interpret" else "out/a.labels.png", f"in/{stem}.png")

    def reused(*inputs):
        run = run_cli(command, *inputs, "-k", "kb.yaml", "-o", "in", "--json")
        return ["reused" in record for record in run.records]

    assert reused("in") == [False, False]
    assert reused("in") == [True, True]
    assert reused(*sorted(Path("in").glob("*.png"))) == [True, True]
    shutil.rmtree("in/.csp-iu")
    assert reused("in") == [False, False]


def test_check_reads_the_labels_in_its_own_output_folder(interpret, run_cli):
    interpret()
    (record,) = run_cli("check", "out", "-k", "kb.yaml", "-o", "out", "--json").records
    assert Path(record["input"]) == Path("out/a.labels.png")


def test_files_that_options_name_do_not_replace_each_other(interpret):
    for name in ("one.uai", "two.uai"):
        interpret("--export", f"out/{name}")
    interpret()
    assert {"one.uai", "two.uai"} <= names()


def test_two_inputs_never_share_an_output(interpret):
    result = interpret("a.top2.png", "--top", 2)
    assert result.status == 2
    assert "both a.png and a.top2.png would write" in result.err
    assert not list(Path("out").iterdir())


def test_a_truth_in_a_coco_file_counts_as_that_file(tmp_path):
    (coco := tmp_path / "coco.json").touch()
    assert Inputs(partners={"truth": coco / "a.jpg"}).files == [coco]
