"""Which files or arrays are a series, in what order, and what its outputs are called."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self, TypeAlias, cast

from csp_iu.errors import InputError
from csp_iu.io import folders
from csp_iu.io.paths import source_path, stem_of
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.runs.names import LABELS_NAME, Outputs
from csp_iu.io.series.dates import Date, OrderError, dates_of, order_of, shared_stem

_MAP_ENDINGS = ("labels.tif", "labels.tif.aux.xml", "labels.png", "labels.npy")
_IN_MEMORY = "series"
_MOST_NAMES_SHOWN = 6


@dataclass(frozen=True, eq=False)
class SeriesFiles:
    """One source that holds every date, or else a source for each of `dates`, earliest first.

    `name` is the series as the user knows it, and `stem` that of the outputs of the whole.
    """

    sources: Sequence[PixelSource]
    dates: Sequence[Date]
    name: str
    stem: str
    was_reordered: bool = False  # Whether a list named its files in another order.

    @classmethod
    def of(cls, given: "SeriesSource", suffixes: Sequence[str] = folders.MASK_SUFFIXES) -> Self:
        if isinstance(given, cls):
            return given
        is_list = isinstance(given, list | tuple)
        sources = cast("list[PixelSource]", given if is_list else [given])
        if not sources:
            raise InputError("a series needs at least two dates, and this list is empty")
        paths = [path for path in map(source_path, sources) if path is not None]
        if len(paths) == len(sources):
            return cls._of_paths(paths, suffixes)
        dates = [Date((), f"date {number}") for number in range(1, len(sources) + 1)]
        return cls(sources, dates if is_list else [], _IN_MEMORY, _IN_MEMORY)

    @classmethod
    def _of_paths(cls, named: list[Path], suffixes: Sequence[str]) -> Self:
        files = _without_results(folders.find_inputs(named, suffixes), named)
        folders.note_passed_over(named, files)
        if len(files) == 1:
            return cls(files, [], str(named[0] if len(named) == 1 else files[0]), stem_of(files[0]))
        folder = Path(os.path.commonpath([_absolute(each.parent) for each in files]))
        dates = _dates_of_files(files, folder)
        order = order_of(dates)
        stems = [stem_of(files[at]) for at in order]
        stem = shared_stem(stems) or folder.name or _IN_MEMORY
        name = named[0] if len(named) == 1 else files[order[0]].with_name(f"{stem}*")
        ordered = [files[at] for at in order]
        was_reordered = len(named) > 1 and ordered != files
        return cls(ordered, [dates[at] for at in order], str(name), stem, was_reordered)

    @property
    def paths(self) -> list[Path | None]:
        return list(map(source_path, self.sources))

    @property
    def stems(self) -> list[str]:
        """One for each source. Where their own are alike, dates tell them apart."""
        own = [self.stem if path is None else stem_of(path) for path in self.paths]
        if len(set(map(str.casefold, own))) == len(own):
            return own
        names = (each.name.replace("/", "_").removeprefix("date ") for each in self.dates)
        return [f"{stem}_{name}" for stem, name in zip(own, names, strict=True)]

    def outputs(self, folder: Path | None, endings: Sequence[str], *, with_maps: bool) -> Outputs:
        """The files of the whole go by ending, and each source's repaired map by its name."""
        if folder is None:
            return Outputs()
        names = [f"{stem}.{ending}" for stem in self.stems for ending in _MAP_ENDINGS]
        maps = {name: folder / name for name in names if with_maps}
        return Outputs({**Outputs.in_folder(folder, self.stem, endings).files, **maps})


SeriesSource: TypeAlias = PixelSource | Sequence[PixelSource] | SeriesFiles


def listed(files: Sequence[object]) -> str:
    """Two or more names, for a message."""
    names = list(map(str, files[:_MOST_NAMES_SHOWN]))
    last = f"{more:,} more" if (more := len(files) - len(names)) else names.pop()
    return f"{', '.join(names)} and {last}"


def _without_results(files: list[Path], named: Sequence[Path]) -> list[Path]:
    """Repaired maps are dates only by themselves, or if named in place of their inputs."""
    stems = {stem_of(each) for each in files}
    results = {each: match["stem"] for each in files if (match := LABELS_NAME.fullmatch(each.name))}
    kept = [each for each in files if results.get(each) not in stems]
    if all(each in results for each in kept):
        return kept
    return [each for each in kept if each not in results or each in named]


def _dates_of_files(files: Sequence[Path], folder: Path) -> list[Date]:
    """By their paths within the folder that holds them all."""
    stems = [stem_of(each).removesuffix(".labels") for each in files]
    parents = [_absolute(each.parent).relative_to(folder) for each in files]
    whole = [(parent / stem).as_posix() for parent, stem in zip(parents, stems, strict=True)]
    try:
        return dates_of(whole)
    except OrderError as error:
        names = listed([files[at] for at in error.positions])
        if error.date is not None:
            problem = (
                f"{names} have one date, {error.date}; leave one out, or add their months, "
                "as in 2020-03"
            )
        else:
            problem = (
                f"the order of {names} is unclear; put a year, a date such as 2020-03-01, or a "
                "number in the same place in each name"
            )
        raise InputError(problem) from None


def _absolute(path: str | PathLike[str]) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
