"""Random sequences of commands into one folder that also holds a user's files.

The test keeps its own account of who wrote what, from the records that the commands print.
"""

import os
import random
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests.small_scene import BEST, BLACK, BLUE, GREEN, SEGMENTS, WITH_RIVALS, write_picture

STEPS = 30
OUT = Path("out")
USERS_NAMES = (
    *("index.html", "notes.txt", "a.labels.tif", "b.labels.tif", "a.regions.csv", "a.changes.csv"),
    *("b.report.html", "a.labels.png.aux.xml", "a.violations.png", "list.csv", "model.uai"),
)


def contents():
    """The bytes of each file that a user can see, by path."""
    files = (path for path in OUT.rglob("*") if path.is_file() and ".csp-iu" not in path.parts)
    return {path: path.read_bytes() for path in files}


class Folder:
    def __init__(self, run_cli, seed):
        self.run_cli, self.random = run_cli, random.Random(seed)
        self.users = set()  # bytes
        self.results = {}  # by owner and first file: the bytes of each file
        self.latest = {}  # by stem: the last record of interpret or repair
        Path("kb.yaml").write_text(WITH_RIVALS)
        for path in ("x/a.png", "x/b.png", "out/c.png", "out/d.png"):
            write_picture(path)
        write_picture("y/a.png", GREEN)
        Path("masks").mkdir()
        for stem, labels in (("a", BEST), ("b", BEST % 2)):
            Image.fromarray(labels[SEGMENTS].astype("uint8")).save(f"masks/{stem}.png")
        self.users |= set(contents().values())
        for _ in range(4):
            self.add_a_file()

    def step(self):
        changes = (self.add_a_file, self.edit_a_file, self.edit_rules, self.new_photo, self.forget)
        commands = (*[self.interpret] * 5, self.repair, self.repair, self.other_command)
        self.random.choice([*changes, *commands])()

    def add_a_file(self):
        self.write_by_hand(OUT / self.random.choice(USERS_NAMES), b"")

    def edit_a_file(self):
        files = sorted(path for path in OUT.glob("*.*.*") if path.is_file())
        if files:
            self.write_by_hand(path := self.random.choice(files), path.read_bytes())

    def write_by_hand(self, path, start):
        if path.exists():  # Users may overwrite whatever they like.
            self.users.discard(old := path.read_bytes())
            for files in self.results.values():
                files.discard(old)
        path.write_bytes(new := start + self.random.randbytes(8))
        self.users.add(new)

    def edit_rules(self):
        Path("kb.yaml").write_text(WITH_RIVALS.replace("0.01", f"{self.random.random():.2f}"))

    def new_photo(self):
        path = self.random.choice(["x/a.png", "y/a.png"])
        write_picture(path, self.random.choice([BLUE, GREEN, BLACK]))
        os.utime(path, (date := self.random.randrange(10**9), date))

    def forget(self):
        shutil.rmtree(OUT / ".csp-iu", ignore_errors=True)

    def interpret(self):
        inputs = self.random.choice(["x", "y", "x/a.png", "y/a.png", "x/b.png", "y x", "out y x"])
        options = self.random.choice(["", "", "--top 2", "--top 3", "--no-report"])
        self.run(f"interpret {inputs} {options} -o out")

    def repair(self):
        self.run(f"repair {self.random.choice(['masks', 'masks/a.png'])} -o out")

    def other_command(self):
        commands = [
            "check masks -o out",
            "explain x/a.png -o out",
            "compare y/a.png -o out",
            "enumerate x/a.png -o out/list.csv",
            "count y/a.png --possible -o out/list.csv",
            "interpret x/b.png -o out --export out/model.uai",
        ]
        self.run(self.random.choice(commands))

    def run(self, line):
        command, before = line.split()[0], contents()
        run = self.run_cli(*line.split(), "-k", "kb.yaml", "--json")
        assert run.status in (0, 1), (line, run.err)
        after = contents()
        for record in run.records:
            self.enter(command, record, after)
        self.check_nothing_is_lost(before, after, run.err)
        if command in ("interpret", "repair"):
            for record in run.records:
                self.check_no_stale_file(record)
            self.check_index()

    def enter(self, command, record, after):
        """A new result takes the place of the same owner's last one of that name."""
        source, files = Path(record["input"]), list(map(Path, record["files"]))
        if files:
            stem = files[0].name.split(".")[0]
            owner = (command, source, source.stat().st_mtime_ns, stem)
            self.results[owner] = {after[path] for path in files}
            if command in ("interpret", "repair"):
                self.latest[stem] = record

    def check_nothing_is_lost(self, before, after, message):
        present = set(after.values())
        assert self.users <= present
        assert [owner for owner, files in self.results.items() if not files <= present] == []
        kept = {path: data for path, data in before.items() if "csp-iu-earlier" in path.parts}
        assert kept.items() <= after.items()
        for path in after.keys() - before.keys():
            assert "csp-iu-earlier" not in path.parts or str(path.parent) in message

    def check_no_stale_file(self, record):
        stem = Path(record["files"][0]).name.split(".")[0]
        found = {
            str(path) for path in OUT.glob(f"{stem}.*.*") if path.read_bytes() not in self.users
        }
        others = re.compile(r".*\.(violations\.\w+|(explain|compare)\.png)")
        assert {path for path in found if not others.fullmatch(path)} <= set(record["files"])

    def check_index(self):
        page = OUT / "index.html"
        if not page.exists() or page.read_bytes() in self.users:
            return
        text = page.read_text(encoding="utf-8")
        for card in re.findall(r'<li class="card">(.*?)</li>', text, re.DOTALL):
            for link in re.findall(r'(?:href|src)="(.*?)"', card):
                assert (OUT / link).exists()
                if ".violations." in link:
                    continue
                record = self.latest[link.split(".")[0]]
                assert str(OUT / link) in record["files"]
                assert f'class="status {record["status"]}"' in card


@pytest.mark.parametrize("seed", range(int(os.environ.get("CSP_IU_SEEDS", "4"))))
def test_no_byte_is_lost_and_what_is_left_belongs_together(run_cli, seed):
    folder = Folder(run_cli, seed)
    for _ in range(STEPS):
        folder.step()
