"""Pairing inputs with their partners by name."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from csp_iu.errors import InputError
from csp_iu.io.paths import case_of, stem_of

# A core starts after a separator, or where a word meets a number. It ends before a separator.
_CORE_START = re.compile(r"^|(?<=[\W_])(?=[^\W_])|(?<=[^\W\d_])(?=\d)")
_CORE_END = re.compile(r"(?<=[^\W_])(?=[\W_])|$")
_LAST_WORD = re.compile(r"[^\W_]*(?:\.\w*)?$")  # With the suffix.
_DIGIT = re.compile(r"\d")
# The 8 of `_leftImg8bit` numbers nothing, and nnU-Net's `_0000` is an image's first channel.
_SERIAL_NUMBER = re.compile(r"(?<!\d)(?!0000\b)\d+(?![^\W_])")

_log = logging.getLogger(__name__)


class _Affixes(NamedTuple):
    """What stands before and after the core of a stem, in lower case."""

    prefix: str
    suffix: str

    def __str__(self) -> str:
        return f"{self.prefix}*{self.suffix}"


def paired_by_name(inputs: Sequence[Path], files: Sequence[Path], place: Path) -> list[Path | None]:
    """Each input's partner among the files in `place`: the one of its stem, or `STEM.labels`.

    If no input has one, stems may differ by a prefix or a suffix, in the same way for all. Some
    inputs may be left with None, but not all.
    """
    choices = _by_stem(inputs, files)
    if not any(choices):
        choices = _by_affixes(inputs, _others(files, inputs)) or choices
    if not any(choices):
        raise no_partner(inputs[0], place)
    paired: dict[Path, Path] = {}
    for path, matches in zip(inputs, choices, strict=True):
        if len(matches) > 1:
            names = " and ".join(match.name for match in matches)
            ending = _LAST_WORD.findall(matches[-1].name)[0]
            problem = f"{names} each pair with {path.name}; choose with a pattern in quotes"
            raise InputError(f"{problem}, such as '{place / '*'}{ending}'", place)
        if matches and matches[0] in paired:
            problem = f"this pairs with both {paired[matches[0]]} and {path}; run them separately"
            raise InputError(problem, matches[0])
        paired |= dict.fromkeys(matches, path)
    if unlike := [pair for pair in paired.items() if len(set(map(_plain_stem, pair))) > 1]:
        partner, path = unlike[0]
        rest = ", and the others likewise" if len(unlike) > 1 else ""
        _log.warning("%s: paired %s with %s%s.", place, partner.name, path.name, rest)
    return [matches[0] if matches else None for matches in choices]


def no_partner(path: Path, place: Path) -> InputError:
    return InputError(f"no file here has the stem of {path.name}", place)


def _by_stem(inputs: Sequence[Path], files: Sequence[Path]) -> list[list[Path]]:
    by_stem, by_plain_stem, by_name = defaultdict(list), defaultdict(list), defaultdict(list)
    for file in files:
        by_stem[stem_of(file)].append(file)
        by_plain_stem[_plain_stem(file)].append(file)
        by_name[file.name].append(file)
    return [
        _others(by_stem[stem_of(path)], [path])
        or _others(by_plain_stem[_plain_stem(path)], [path])
        or [*by_stem[path.name], *by_name[stem_of(path)]]  # a.jpg and a.jpg.png
        for path in inputs
    ]


def _by_affixes(inputs: Sequence[Path], files: Sequence[Path]) -> list[list[Path]] | None:
    """Each input's matches under the changes of affix that suit all and keep the longest cores."""
    forms: defaultdict[_Affixes, dict[str, list[Path]]] = defaultdict(dict)
    affixes_of = defaultdict(set)
    for file in files:
        for core, affixes in _splits(file):
            forms[affixes].setdefault(core, []).append(file)
            affixes_of[core].add(affixes)
    cores_by_affixes = [{affixes: core for core, affixes in _splits(path)} for path in inputs]
    for first, ours in sorted(_splits(inputs[0]), key=lambda split: -len(split[0])):
        if not all(ours in each for each in cores_by_affixes):
            continue
        cores = [each[ours] for each in cores_by_affixes]
        suitable = [
            forms[theirs]
            for theirs in sorted(affixes_of[first])
            if all(core in forms[theirs] for core in cores)
            and _marks_a_role(ours, theirs, cores)
            # If partners have our affixes too, those tell scenes apart, and not kinds of file.
            and not (any(ours) and any(theirs) and ours in forms)
            # Among other scenes' files, affixes that only one has are an oddity, like `_old`.
            and (len(forms[theirs]) > 1 or all(first in _plain_stem(file) for file in files))
        ]
        if suitable:
            return [[file for form in suitable for file in form[core]] for core in cores]
    return None


def _marks_a_role(ours: _Affixes, theirs: _Affixes, cores: list[str]) -> bool:
    """Whether the affixes can be telling image from mask, and not one scene from another."""
    texts = str(ours), str(theirs)
    changes_both_ends = ours.prefix and theirs.prefix and ours.suffix != theirs.suffix
    if changes_both_ends or all(map(_DIGIT.search, texts)):
        return False
    if len(set(cores)) > 1:
        return True
    # One name shows no pattern, so it must stay whole or keep a number, and lose no number.
    stays_whole = not any(ours) or not any(theirs)
    keeps_a_number = _DIGIT.search(cores[0]) is not None
    return (stays_whole or keeps_a_number) and not any(map(_SERIAL_NUMBER.search, texts))


def _splits(path: Path) -> Iterator[tuple[str, _Affixes]]:
    """Each way to cut a stem into a core and its affixes."""
    stem = _plain_stem(path)
    ends = [match.start() for match in _CORE_END.finditer(stem)]
    for start in (match.start() for match in _CORE_START.finditer(stem)):
        for end in ends:
            if start < end:
                yield stem[start:end], _Affixes(stem[:start], stem[end:])


def _plain_stem(path: Path) -> str:
    return case_of(path).casefold().removesuffix(".labels")


def _others(files: Sequence[Path], inputs: Sequence[Path]) -> list[Path]:
    """Partners may share the inputs' folder, but an input is not its own partner."""
    own = {path.resolve() for path in inputs}
    return [file for file in files if file.resolve() not in own]
