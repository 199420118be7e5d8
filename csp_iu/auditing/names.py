"""A mask goes by its file's name, with any folders that tell it from a namesake."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """The shortest end of each path that no other has, or else all of it."""
    ends = {path: ends_of(path) for path in paths}
    uses = Counter(end for each in ends.values() for end in each)
    return {
        path: next((end for end in each if uses[end] == 1), PurePath(path).as_posix())
        for path, each in ends.items()
    }


def ends_of(path: str) -> list[str]:
    """The shortest first."""
    parts = PurePath(path).parts
    return [PurePath(*parts[start:]).as_posix() for start in reversed(range(len(parts)))]
