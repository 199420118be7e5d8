"""A run: one owner's writing, from the first file to the last.

```python
with running(Run(Owner.of("interpret", [photo], kb.files), [labels, table])) as run:
    write_labels(labels, ...)
announce(run.moves)
```
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Self

from csp_iu.errors import InputError
from csp_iu.io.runs.earlier import Move, attached_files, set_aside
from csp_iu.io.runs.names import CLASS_NAMES, Outputs
from csp_iu.io.runs.owner import Owner, resolved
from csp_iu.io.runs.partials import remove
from csp_iu.io.runs.register import Register, has_register, locked_register

REPLACES_INPUT = "this output would replace an input; give the output another name or folder"

# Entered for a name that belongs to a result, but whose file a later run must not delete.
_NO_DIGEST = ""
_FOLDER_SUFFIX = ".labels"

_current: ContextVar["Run | None"] = ContextVar("run", default=None)


@dataclass
class Run:
    """`files` are all that the result may have, in one folder. They change together, at the end.

    Any other file that the run writes is a result by itself, and appears at once.
    """

    owner: Owner
    files: Sequence[Path] = ()
    # Other files that an earlier result of this name may have. They stand in for a lost register.
    relatives: Iterable[Path] = ()
    # Files that other runs are about to read, resolved. Like the owner's inputs, they stay.
    spared: Collection[Path] = ()
    summary: object = None  # JSON, kept in the register for as long as the result stays
    moves: list[Move] = field(default_factory=list)
    _partials: dict[Path, Path] = field(default_factory=dict)

    @classmethod
    def of(
        cls, owner: Owner, outputs: Outputs, moves: list[Move], spared: Collection[Path] = ()
    ) -> Self:
        """A run that writes a result, and adds to `moves`."""
        return cls(owner, list(outputs.files.values()), outputs.relatives(), spared, moves=moves)

    @cached_property
    def _members(self) -> frozenset[Path]:
        return frozenset(self.files)

    def take(self, partial: Path, path: Path) -> None:
        """Take charge of a finished file that is to become `path`."""
        if resolved(path) in self.owner.reads:
            raise InputError(REPLACES_INPUT, path)
        if path not in self._members:
            self._install([path], {path: partial})
            return
        if path in self._partials:
            remove(self._partials[path])
        self._partials[path] = partial

    def withdraw(self, path: Path) -> None:
        """Leave nothing at `path` that could pass for this run's work."""
        self._install([path], {})

    def finish(self) -> None:
        if self.files:
            self._install(self.files, self._partials, self.relatives, self.summary)

    def abandon(self) -> None:
        for partial in self._partials.values():
            with suppress(OSError):
                remove(partial)

    def _install(
        self,
        files: Sequence[Path],
        partials: Mapping[Path, Path],
        relatives: Iterable[Path] = (),
        summary: object = None,
    ) -> None:
        """Put a result in the place of what is there.

        The register changes last. After a kill it disowns the new files, which is safe.
        """
        if not partials and not any(map(os.path.lexists, files)):
            return
        folder = files[0].parent
        result = sha256(self.owner.key.encode() + os.fsencode(files[0].name)).hexdigest()
        with writing(files[0]):
            digests = {path.name: _digest(partial) for path, partial in partials.items()}
            with locked_register(folder) as register:
                plan = _plan(register, result, files, digests, relatives)
                for move in set_aside(folder, self._movable(folder, plan.kept)):
                    self.moves.append(move)
                for name in self._movable(folder, plan.stale):
                    remove(folder / name)
                for path, partial in partials.items():
                    if partial.is_dir() and path.is_dir():  # Any other was moved aside.
                        remove(path)
                    partial.replace(path)
                for each in (result, *plan.displaced):
                    register.forget(each)
                if digests:
                    # Even a result with no labels holds their name, so that a rival meets it.
                    digests.setdefault(files[0].name, _NO_DIGEST)
                    digests |= dict.fromkeys(plan.inherited, _NO_DIGEST)
                    register.enter(result, self.owner.command, digests, summary)

    def _movable(self, folder: Path, names: Iterable[str]) -> list[str]:
        """The names that are not inputs. What is no earlier file at all is refused."""
        movable = []
        for name in names:
            path = resolved(folder / name)
            if path.is_dir():
                holds_input = any(path in each.parents for each in self.owner.reads)
                if holds_input or not Path(name).suffix:
                    raise InputError("this is a folder; give the name of a file", folder / name)
            elif path.exists() and not path.is_file():
                raise InputError("this is a device or a pipe; give a file", folder / name)
            if path not in self.owner.reads and path not in self.spared:
                movable.append(name)
        return movable


@dataclass(frozen=True)
class _Plan:
    """What becomes of the files in a result's way, by name."""

    kept: set[str]  # moved aside
    stale: set[str]  # the owner's own and unchanged, with nothing to replace them
    inherited: set[str]  # another's, but the same as their replacements
    displaced: set[str]  # other results, which go whole


def _plan(
    register: Register,
    result: str,
    files: Sequence[Path],
    new: Mapping[str, str],
    relatives: Iterable[Path],
) -> _Plan:
    """Sort the old files, given the digests of the `new` ones by name."""
    folder, own = files[0].parent, register.files_of(result)
    holders = {path.name: register.result_with(path.name) for path in files}
    displaced = {each for each in holders.values() if each is not None} - {result}
    unknown = {path.name for path in relatives if register.result_with(path.name) is None}
    names = {*holders, *own, *unknown}
    old = {name: _digest(folder / name) for name in names if os.path.lexists(folder / name)}

    deletable = {name for name, digest in old.items() if own.get(name) == digest}
    same = {name for name, digest in old.items() if new.get(name) == digest}
    kept = old.keys() - deletable - same
    # An edited file may need the others that it came with. But a GIS adds statistics to a raster's
    # class names whenever it shows it.
    if any(own.get(name) for name in kept if not name.endswith(CLASS_NAMES)):
        kept |= own.keys() & old.keys()
    for other in displaced:
        whole = {name for name in register.files_of(other) if os.path.lexists(folder / name)}
        if not whole <= same:
            kept |= whole
    changing = kept | ({*old, *new} - same)
    kept |= set(attached_files(folder, changing)) - deletable
    return _Plan(kept, deletable - new.keys() - kept, same - deletable - kept, displaced)


def _digest(path: Path) -> str:
    """What cannot be read as a plain file, or as a folder of structures, equals nothing else."""
    if path.suffix == _FOLDER_SUFFIX and path.is_dir() and not path.is_symlink():
        with suppress(PermissionError):
            listing = [(each.name, _digest(each)) for each in sorted(path.iterdir())]
            return sha256(ascii(listing).encode()).hexdigest()
    if path.is_file() and not path.is_symlink():
        with suppress(PermissionError), path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    return os.urandom(16).hex()


def current_run() -> Run | None:
    return _current.get()


@contextmanager
def running(run: Run) -> Iterator[Run]:
    """Send every `atomic_write` through this run. If the block fails, its result is not written."""
    token = _current.set(run)
    try:
        yield run
        run.finish()
    finally:
        _current.reset(token)
        run.abandon()


@contextmanager
def amending(path: Path) -> Iterator[None]:
    """The block changes a file of a finished result, and no later run takes that for an edit."""
    with writing(path), locked_register(path.parent) as register:
        before = _digest(path)
        yield
        register.replace_digest(path.name, before, _digest(path))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusals into an InputError that names `path`."""
    try:
        yield
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"cannot write here: {error.filename} is not a folder", path) from error
    except OSError as error:
        raise InputError(f"cannot write this file: {error.strerror or error}", path) from error


def inputs_at_risk(outputs: Iterable[Path], inputs: Iterable[Path]) -> frozenset[Path]:
    """The inputs, resolved, that belong to results which these outputs would displace."""
    names: dict[Path, list[str]] = {}
    for path in outputs:
        names.setdefault(path.parent, []).append(path.name)
    folders = {resolved(folder): folder for folder in names if has_register(folder)}
    nearby = [path for path in map(resolved, inputs) if path.parent in folders] if folders else []
    at_risk = set()
    for folder in {path.parent for path in nearby}:
        with locked_register(folder) as register:
            results = set(map(register.result_with, names[folders[folder]])) - {None}
            within = (path for path in nearby if path.parent == folder)
            at_risk |= {path for path in within if register.result_with(path.name) in results}
    return frozenset(at_risk)
