"""What a folder run has finished, so that the next one can resume.

An entry is a JSON file in a hidden folder beside a job's outputs. It serves only while the job,
the files that it reads, the program and the files that it wrote are all as they were. Where there
is doubt, the job runs again.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from functools import cache, partial
from glob import escape
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from csp_iu.batch.job import AnyJob, Outcome, Tally
from csp_iu.errors import CspIuError
from csp_iu.io.output import atomic_write
from csp_iu.io.paths import class_lists
from csp_iu.io.pixels.sidecars import companions
from csp_iu.io.runs.register import HIDDEN_FOLDER
from csp_iu.report.index import Card
from csp_iu.tasks.results import Exit

if TYPE_CHECKING:
    from csp_iu.language import KnowledgeBase

_PACKAGES = (
    *("nibabel", "pynrrd"),
    *("csp-iu", "imagecodecs", "numba", "numpy", "ortools", "pillow", "pycocotools"),
    *("rasterio", "scikit-image", "scikit-learn", "scipy", "tifffile"),
)


class _OpaqueError(Exception):
    """A job depends on something whose changes cannot be seen."""


class Entry:
    """One job's place in the ledger. Make it before the job runs."""

    def __init__(self, job: AnyJob) -> None:
        self._job = job
        self._key = _key(job) if job.replaced else None

    def recall(self) -> Outcome | None:
        """The outcome of an earlier run, if it still holds."""
        if self._key is not None:
            with suppress(OSError, ValueError, LookupError, TypeError):
                entry = json.loads(self._path.read_bytes())
                if entry["key"] == self._key and entry["outputs"] == _stamps(self._job.replaced):
                    return self._outcome(entry)
        return None

    def keep(self, outcome: Outcome) -> None:
        if self._key is None or not outcome.is_final or outcome.exit > Exit.NEGATIVE:
            return
        entry = {
            "key": self._key,
            "outputs": _stamps(self._job.replaced),
            "exit": outcome.exit,
            "record": outcome.record,
            "lines": outcome.lines,
            "tally": outcome.tally,
            "card": outcome.card and vars(outcome.card),
            "files": list(map(str, outcome.files)),
        }
        # Without an entry, the job merely runs again.
        with suppress(CspIuError), atomic_write(self._path) as unfinished:
            unfinished.write_text(json.dumps(entry), encoding="utf-8")

    @contextmanager
    def amending(self) -> Iterator[None]:
        """The block changes the job's files, and the entry serves afterwards if it did before."""
        outcome = self.recall()
        yield
        if outcome is not None:
            self.keep(outcome)

    def _outcome(self, entry: Mapping[str, Any]) -> Outcome:
        return Outcome(
            self._job.inputs.name,
            Exit(entry["exit"]),
            record=dict(entry["record"]),
            lines=[[(text, style) for text, style in line] for line in entry["lines"]],
            tally=entry["tally"] and Tally(*entry["tally"]),
            card=entry["card"] and Card(**entry["card"]),
            files=list(map(Path, entry["files"])),
            is_final=True,
            is_reused=True,
        )

    @property
    def _path(self) -> Path:
        first = self._job.replaced[0]
        return first.parent / HIDDEN_FOLDER / f"{_digest(first.name)[:32]}.json"


def _key(job: AnyJob) -> str | None:
    try:
        return _digest([_program(), str(Path.cwd()), _plain(job), _input_stamps(job)])
    except (_OpaqueError, CspIuError, OSError):
        return None


def _input_stamps(job: AnyJob) -> object:
    files = job.inputs.files
    if not all(path.is_file() or path.is_dir() for path in files):
        raise _OpaqueError
    return _stamps([*files, *(each for path in files for each in _companions(path))])


def _companions(path: Path) -> list[Path]:
    """The other files that reading this one reads, with the edits that a GIS has not yet merged."""
    if path.suffix.lower() == ".shp":
        return sorted(path.parent.glob(f"{escape(path.stem)}.*"))
    if path.suffix.lower() == ".gpkg":
        return [Path(f"{path.resolve()}-wal")]
    if path.suffix.lower() == ".txt":
        return class_lists(path)
    return companions(path)


def _digest(plain: object) -> str:
    return sha256(json.dumps(plain).encode()).hexdigest()


def _stamps(paths: Iterable[Path]) -> list[list[int] | None]:
    """The time of the last change of status shows even an edit that keeps size and date."""
    stamps: list[list[int] | None] = []
    for path in paths:
        try:
            status = path.stat()
            stamps.append([status.st_size, status.st_mtime_ns, status.st_ctime_ns])
        except OSError:
            stamps.append(None)
    return stamps


@cache
def _program() -> str:
    """Versions, and the source itself, which can change under one version."""
    versions = {}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    files = Path(__file__).parents[1].rglob("*")
    sources = sorted(path for path in files if path.suffix in (".py", ".html", ".js", ".css"))
    return _digest([versions, _stamps(sources)])


def _plain(value: object) -> object:
    """Everything in a value, as JSON. Walking all fields means that no new option is missed."""
    from csp_iu.language import KnowledgeBase  # Solving a model file has no need of it.

    match value:
        case None | str() | int() | float():
            return value
        case Path():
            return str(value)
        case KnowledgeBase():
            return [_knowledge(value), _stamps([*_bundled_grammars(), *_model_files(value)])]
        case FunctionType():
            return f"{value.__module__}.{value.__qualname__}"
        case partial():
            return _plain([value.func, value.args, value.keywords])
        case Mapping():
            return [[_plain(key), _plain(item)] for key, item in value.items()]
        case list() | tuple():
            return list(map(_plain, value))
        case Set():
            return sorted(map(_plain, value), key=json.dumps)
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
    return _fields(value)


def _fields(value: object) -> object:
    if not is_dataclass(value):
        raise _OpaqueError
    named = {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return [type(value).__qualname__, named]


@cache
def _knowledge(kb: "KnowledgeBase") -> str:
    return _digest(_fields(kb))


@cache
def _bundled_grammars() -> list[Path]:
    """Any others are among a job's inputs."""
    from csp_iu.language.loading import bundled_folder

    return sorted(bundled_folder().glob("grammars/*"))


def _model_files(kb: "KnowledgeBase") -> list[Path]:
    if kb.evidence is None or kb.evidence.name != "classifier":
        return []
    from csp_iu.evidence.trained import recipe_of

    recipe = recipe_of(kb)
    weights = [Path(recipe.weights)] if recipe.weights else []
    if recipe.backbone is None:
        return weights
    if not Path(recipe.backbone).is_dir():  # A model that is fetched by name can change unseen.
        raise _OpaqueError
    return [*weights, *sorted(Path(recipe.backbone).rglob("*"))]
