import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from csp_iu.errors import InputError
from csp_iu.io.output import atomic_write
from csp_iu.io.runs.owner import Owner
from csp_iu.io.runs.partials import clear_abandoned, partial_path
from csp_iu.io.runs.run import Run, running

REGISTER = Path("out/.csp-iu/results.sqlite")
NAMES = ("a.png", "a.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()


def write(name, text):
    with atomic_write(Path("out", name)) as partial:
        partial.write_text(text)


def run(text, owner="me", names=NAMES):
    """Write a result, and give the names of the files that moved."""
    owner = Owner.of(owner) if isinstance(owner, str) else owner
    with running(Run(owner, [Path("out", name) for name in NAMES])) as done:
        for name in names:
            write(name, text)
    return {move.source.name for move in done.moves}


def test_outside_a_run_a_file_is_replaced_and_nothing_is_recorded():
    write("a.png", "one")
    write("a.png", "two")
    assert [path.read_text() for path in Path("out").iterdir()] == ["two"]


def test_only_an_owners_unchanged_files_are_deleted():
    assert run("one") == run("two") == run("three", names=["a.png"]) == set()
    assert not Path("out/a.csv").exists()
    Path("out/a.png").write_text("THREE")
    assert run("four") == {"a.png"}
    assert run("five", "you", ["a.csv"]) == set(NAMES)


def test_a_file_that_was_already_the_same_is_still_not_ours():
    Path("out/a.png").write_text("one")
    assert run("one") == run("one") == set()
    assert run("two") == {"a.png"}


def test_data_counts_by_its_date_but_knowledge_does_not():
    def owner():
        return Owner.of("interpret", [Path("photo")], [Path("kb")])

    for name in ("photo", "kb"):
        Path(name).write_text("old")
    first = owner()
    Path("kb").write_text("edited")
    assert owner() == first
    os.utime("photo", (1, 1))
    assert owner() != first
    assert Owner.of("learn", [None]) != Owner.of("learn", [None])


def test_a_run_that_fails_changes_nothing():
    def fail_halfway():
        write("a.png", "two")
        with atomic_write("out/a.csv"):
            Path("absent").read_text()

    run("one")
    other = Run(Owner.of("you"), [Path("out", name) for name in NAMES])
    with pytest.raises(InputError, match="No such file"), running(other):
        fail_halfway()
    assert {path.name for path in Path("out").iterdir()} == {*NAMES, ".csp-iu"}
    assert Path("out/a.png").read_text() == "one"


@pytest.mark.skipif(os.name == "nt", reason="links need privileges")
def test_a_link_or_a_folder_in_the_way_moves_whole():
    Path("mine").write_text("one")
    Path("out/a.png").symlink_to(Path("mine").resolve())
    Path("out/a.csv").mkdir()
    Path("out/a.csv/inner").write_text("inner")
    assert run("one") == set(NAMES)
    (place,) = Path("out/csp-iu-earlier").iterdir()
    assert (place / "a.png").readlink() == Path("mine").resolve()
    assert (place / "a.csv/inner").read_text() == "inner"


def test_a_folder_given_for_a_file_is_refused():
    Path("out/results").mkdir()
    with pytest.raises(InputError, match="this is a folder"), running(Run(Owner.of("solve"))):
        write("results", "one")
    assert Path("out/results").is_dir()


def test_sidecars_go_when_their_raster_changes_unless_another_dataset_shares_them():
    own, shared = {"a.png.aux.xml", "a.png.ovr", "a.pgw"}, {"a.prj", "a.qml"}
    run("one")
    for name in (*own, *shared, "a.shp"):
        Path("out", name).touch()
    assert run("one") == set()
    assert run("two") == own
    Path("out/a.shp").unlink()
    assert run("three") == shared


@pytest.mark.parametrize(
    "damage", [lambda old: b"junk" * 99, lambda old: old[:5000], lambda _: b""]
)
def test_a_damaged_register_owns_nothing_and_starts_again(damage):
    run("one")
    REGISTER.write_bytes(damage(REGISTER.read_bytes()))
    assert run("two") == set(NAMES)
    assert run("three") == set()


def test_without_room_for_a_register_everything_is_kept():
    Path("out/.csp-iu").write_text("mine")
    assert (run("one"), run("two")) == (set(), set(NAMES))
    assert Path("out/.csp-iu").read_text() == "mine"


@pytest.mark.parametrize("owner", ["me", "you"])
def test_a_register_cannot_point_out_of_its_folder(owner):
    run("one")
    Path("outside").write_text("one")
    with closing(sqlite3.connect(REGISTER)) as register, register:
        for name in ("../outside", Path("outside").resolve(), "..", "."):
            statement = "INSERT INTO files SELECT ?, result, digest FROM files LIMIT 1"
            register.execute(statement, [os.fsencode(name)])
    assert run("two", owner) <= set(NAMES)
    assert Path("outside").read_text() == "one"


def test_concurrent_runs_lose_no_result_and_mix_none():
    owners = list(map(str, range(24)))
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(run, owners, owners))
    places = [Path("out"), *Path("out/csp-iu-earlier").iterdir()]
    results = [[(place / name).read_text() for name in NAMES] for place in places]
    assert sorted(results) == sorted([owner, owner] for owner in owners)


def test_only_the_partial_files_of_ended_processes_are_cleared():
    code = (
        f"import pathlib, {partial_path.__module__} as p; p.partial_path(pathlib.Path('a')).touch()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    (ended,) = Path().glob(".*")
    os.utime(ended, None if os.name == "posix" else (1, 1))
    staying = {partial_path(Path("a.png")), Path(".0123456789abcdef.png")}
    for path in staying:
        path.touch()
    clear_abandoned([Path()])
    assert set(Path().glob(".*")) == staying
