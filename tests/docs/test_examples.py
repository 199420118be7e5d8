"""Examples that no package's own tests run, and a check that none is left out."""

import re
import runpy

import pytest

from tests.docs.pages import ROOT, read

EXAMPLES = ROOT / "examples"
FILES = sorted([*EXAMPLES.glob("*.py"), *EXAMPLES.glob("scenes/*")])


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("agrarian.py", "10 of 6,561 labellings"),
        ("learn_from_examples.py", "at most 1 boat"),
        ("corine.py", "after: 0,"),
        ("flicker.py", "forest to water: 13.4 ha, now 0.0"),
        ("spine.py", "after: 0, with 1,200 voxels changed"),
        ("spine.py --from-l5", "1,200 voxels from vertebrae_L2 to vertebrae_L3"),
        ("abdomen.py", "after: 0, with 1,027 voxels changed"),
        ("cloud_shadows.py", "2 dark patches of 156 px"),
        ("facade_windows.py", "facade-regular: 0 windows are not"),
    ],
)
def test_example(capsys, monkeypatch, tmp_path, command, expected):
    monkeypatch.chdir(tmp_path)
    arguments = command.split()
    monkeypatch.setattr("sys.argv", arguments)
    runpy.run_path(str(EXAMPLES / arguments[0]))
    assert expected in capsys.readouterr().out


def test_every_program_is_run_by_a_test():
    runners = "".join(text for text in map(read, ROOT.glob("tests/*/*.py")) if "run_path(" in text)
    named = set(re.findall(r'"(\w+)(?:\.py)?"', runners))
    assert [path.name for path in EXAMPLES.glob("*.py") if path.stem not in named] == []


def test_every_data_file_is_read_by_a_test_or_a_program():
    readers = "".join(map(read, [*ROOT.glob("tests/*/*.py"), *EXAMPLES.glob("*.py")]))
    assert [path.name for path in EXAMPLES.glob("scenes/*") if path.name not in readers] == []


def test_every_file_is_listed():
    assert [path.name for path in FILES if path.name not in read(EXAMPLES / "README.md")] == []
