"""The exceptions that csp-iu raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike
from types import UnionType

MOST_CHOICES_SHOWN = 12


class CspIuError(Exception):
    """The root of csp-iu's exceptions. The command line prints these without a traceback."""


class InputError(CspIuError, ValueError):
    """Input that cannot be used. The message names the cause and, when known, the place."""

    def __init__(
        self, problem: str, file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(problem, file, line)
        self.problem = problem
        self.file = file
        self.line = line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        if self.file is None and place:
            place = f"line {place}"
        return f"{place}: {self.problem}" if place else self.problem


class LimitError(InputError):
    """Input past one of the limits in `csp_iu.limits`."""


class NoPixelsError(InputError):
    """Something needs pixels, and the scene has only tables."""


class ElsewhereError(InputError):
    """Polygons all miss the image that they were given for."""


class UnsizedError(InputError):
    """Annotations state no size, and have no image to take one from."""


class BandsError(InputError):
    """A mask has several bands that are no colours."""

    def __str__(self) -> str:
        return f"{super().__str__()}. If its bands are dates, give --series to check or repair"


class MissingExtraError(CspIuError, ImportError):
    """A feature needs optional packages that are not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(feature, extra)

    def __str__(self) -> str:
        feature, extra = self.args
        return f'{feature} needs the {extra} extra: in the csp-iu folder, pip install ".[{extra}]"'


def require_type(name: str, value: object, kind: type | UnionType, wanted: str) -> None:
    """Refuse an argument of another type. `wanted` is the right type in words, as "a number"."""
    if not isinstance(value, kind):
        found = "None" if value is None else type(value).__name__
        raise InputError(f"`{name}` must be {wanted}, not {found}")


def unknown(kind: str, word: object, choices: Iterable[str]) -> str:
    """Say that `word` is no known `kind`, and offer the nearest valid word or else the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if isinstance(word, str):
        problem = f"unknown {kind} '{word}'"
        if nearest := get_close_matches(word.casefold(), by_folded, n=1):
            return f"{problem}; did you mean '{by_folded[nearest[0]]}'?"
    else:
        problem = f"the {kind} must be given by name, not as {word!r}"
    if not by_folded:
        return problem
    shown = list(by_folded.values())[:MOST_CHOICES_SHOWN]
    more = ", ..." if len(by_folded) > len(shown) else ""
    return f"{problem}; choose from {', '.join(shown)}{more}"
