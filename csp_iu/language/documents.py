"""Reads a YAML file into plain values that remember their lines.

Keys are always text. Other scalars follow the core schema of YAML 1.2, so `no` is a word.
"""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from csp_iu import limits
from csp_iu.errors import InputError, unknown
from csp_iu.language.source import Source

Step = str | int

_CONSTANTS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_INFINITY = re.compile(r"[-+]?\.(inf|Inf|INF)")
_BARE_COLOUR = re.compile(r"[:\[,-] *(#(?:[0-9a-fA-F]{3}){1,2})(?= *($|[,\]}#]))")
_LEADING_QUOTE = re.compile(r"""[-:] +(("[^"]*"|'[^']*') +[^\s#:,\]}][^#,}]*)""")


@dataclass(frozen=True)
class Entry:
    """A value, its line, and its text if it is a scalar. Under a key, the line is the key's.

    `file` is given only where it is not the document's own.
    """

    content: "dict[str, Entry] | list[Entry] | str | float | None"
    line: int
    text: str | None = None
    file: str | None = None

    def child(self, step: Step) -> "Entry | None":
        if isinstance(self.content, dict):
            return self.content.get(str(step))
        if isinstance(self.content, list) and isinstance(step, int) and step < len(self.content):
            return self.content[step]
        return None

    def plain(self) -> Any:
        if isinstance(self.content, dict):
            return {key: entry.plain() for key, entry in self.content.items()}
        if isinstance(self.content, list):
            return [entry.plain() for entry in self.content]
        return self.content


@dataclass(frozen=True)
class Document:
    """A YAML file. A path is the keys and list positions that lead to a value."""

    root: Entry
    file: str | None = None
    text: str = ""

    def find(self, path: Iterable[Step]) -> tuple[Entry, list[Step]]:
        """The entry that `path` leads to, skipping steps that lead nowhere, and the steps taken."""
        entry, taken = self.root, []
        for step in path:
            if (child := entry.child(step)) is not None:
                entry = child
                taken.append(step)
        return entry, taken

    def line(self, *path: Step) -> int:
        return self.find(path)[0].line

    def source(self, text: str, *path: Step) -> Source:
        entry, _ = self.find(path)
        return Source(text, entry.file or self.file, entry.line)

    def error(self, problem: str, *path: Step) -> InputError:
        entry, _ = self.find(path)
        return InputError(problem, entry.file or self.file, entry.line)


def read_document(path: str | PathLike[str]) -> Document:
    """Read a YAML file in UTF-8."""
    try:
        with Path(path).open("rb") as stream:
            limits.YAML_BYTES.check(Path(path).stat().st_size, path)
            text = stream.read(limits.YAML_BYTES.most + 1).decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", path) from None
    except UnicodeDecodeError as error:
        problem = "this is not UTF-8 text; if it is UTF-16 or Windows text, save it as UTF-8"
        raise InputError(problem, path, error.object.count(b"\n", 0, error.start) + 1) from None
    return parse_document(text, str(path))


def parse_document(text: str, file: str | None = None) -> Document:
    """Read YAML text."""
    limits.YAML_BYTES.check(len(text), file)
    lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    text = "\n".join(lines)
    try:
        root = _Composer(YAML(typ="safe", pure=True).parse(text), lines, file).document()
    except MarkedYAMLError as error:
        raise _syntax_error(error, lines, file) from None
    except ReaderError as error:
        problem = f"the character U+{error.character:04X} is not allowed; save as plain UTF-8 text"
        raise InputError(problem, file, text.count("\n", 0, error.position) + 1) from None
    except InputError:
        raise
    except (AssertionError, ValueError, OverflowError) as error:  # Bad versions and escapes.
        raise InputError(f"this is not valid YAML: {error}", file) from None
    return Document(root, file, text)


def as_yaml(values: object) -> str:
    """YAML text for Python's and NumPy's plain values, in their order."""
    writer = YAML(typ="safe", pure=True)
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.default_flow_style, writer.width = None, limits.YAML_BYTES.most
    writer.dump(_plain(values, ()), stream := StringIO())
    return stream.getvalue()


def _plain(value: object, path: tuple[object, ...]) -> Any:
    limits.YAML_DEPTH.check(len(path))
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item, (*path, key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, (*path, f"item {at}")) for at, item in enumerate(value, 1)]
    if isinstance(value, str | PathLike):
        return "".join(os.fsdecode(value))  # An enumeration's member becomes plain text.
    for kind in (bool, int, float):
        if isinstance(value, kind):
            return kind(value)
    if value is None:
        return None
    raise InputError(
        f"{' > '.join(map(str, path))} should be text, a number, a list or a mapping, "
        f"not {type(value).__name__}"
    )


class _Composer:
    """Builds entries from the parser's events, and refuses as soon as a limit is passed."""

    def __init__(self, stream: Iterator[Any], lines: Sequence[str], file: str | None) -> None:
        self._stream = stream
        self._lines = lines
        self._file = file
        self._anchors: dict[str, tuple[Entry, int, int]] = {}  # With its size and height.
        self._size = 0

    def document(self) -> Entry:
        root = None
        for event in self._stream:
            if isinstance(event, events.DocumentStartEvent):
                entry, _ = self._entry(next(self._stream), depth=1)
                if root is not None and entry.content is not None:
                    problem = "a second document starts here; remove the '---' before it"
                    raise InputError(problem, self._file, entry.line)
                root = root or entry
        if root is None or root.content is None:
            raise InputError("the file is empty", self._file)
        return root

    def _entry(self, event: Any, depth: int) -> tuple[Entry, int]:
        """The entry that starts at `event`, and how many levels it spans."""
        line = event.start_mark.line + 1
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise InputError(unknown("alias", event.anchor, self._anchors), self._file, line)
            entry, size, height = self._anchors[event.anchor]
            self._count(size, depth + height - 1, line)
            return entry, height
        if event.ctag is not None:
            problem = "YAML tags are not supported; quote text that starts with '!'"
            raise InputError(problem, self._file, line)
        size_before = self._size
        self._count(1, depth, line)
        if isinstance(event, events.ScalarEvent):
            entry, height = self._scalar(event, line), 1
        else:
            children = []
            while not isinstance(child := next(self._stream), events.CollectionEndEvent):
                children.append(self._entry(child, depth + 1))
            entries = [entry for entry, _ in children]
            is_mapping = isinstance(event, events.MappingStartEvent)
            entry = Entry(self._mapping(entries) if is_mapping else entries, line)
            height = 1 + max((height for _, height in children), default=0)
        if event.anchor is not None:
            self._anchors[event.anchor] = entry, self._size - size_before, height
        return entry, height

    def _count(self, size: int, depth: int, line: int) -> None:
        self._size += size
        limits.YAML_NODES.check(self._size, self._file, line)
        limits.YAML_DEPTH.check(depth, self._file, line)

    def _scalar(self, event: Any, line: int) -> Entry:
        if event.style:
            return Entry(event.value, line, event.value)
        if not event.value:
            # The parser places an empty value at the next token, past any comments.
            written = min(line, len(self._lines))
            before = self._lines[written - 1][: event.start_mark.column]
            while written > 1 and not before.partition("#")[0].strip():
                written -= 1
                before = self._lines[written - 1]
            if problem := _bare_colour(self._lines[written - 1]):
                raise InputError(problem, self._file, written)
            line = written
        return Entry(_resolve(event.value), line, event.value)

    def _mapping(self, entries: list[Entry]) -> dict[str, Entry]:
        own: dict[str, Entry] = {}
        for key, value in zip(entries[::2], entries[1::2], strict=True):
            if key.text is None:
                raise InputError("a key must be a name, not a collection", self._file, key.line)
            if key.text in own:
                problem = f"the key '{key.text}' is already given on line {own[key.text].line}"
                raise InputError(problem, self._file, key.line)
            own[key.text] = Entry(value.content, key.line, value.text)
        if (merged := own.pop("<<", None)) is None:
            return own
        for base in merged.content if isinstance(merged.content, list) else [merged]:
            if not isinstance(base.content, dict):
                raise InputError("'<<' merges mappings only", self._file, merged.line)
            own = base.content | own
        return own


def _resolve(text: str) -> str | float | None:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text)
    if _INFINITY.fullmatch(text):
        return -math.inf if text.startswith("-") else math.inf
    return _CONSTANTS.get(text, text)


def _bare_colour(line: str) -> str | None:
    if (match := _BARE_COLOUR.search(line)) and "#" not in line[: match.start(1)]:
        return f'YAML reads {match[1]} as a comment; write it in quotes: "{match[1]}"'
    return None


def _syntax_error(error: MarkedYAMLError, lines: Sequence[str], file: str | None) -> InputError:
    last = min((error.problem_mark or error.context_mark).line + 1, len(lines))
    first = min(error.context_mark.line + 1, last) if error.context_mark else last
    line, problem = lines[last - 1], str(error.problem)
    if "\t" in line:
        return InputError("YAML does not allow a tab here; use spaces", file, last)
    for number in range(max(first - 1, 1), last + 1):
        if "\xa0" in lines[number - 1]:
            return InputError("replace the no-break space here with a plain one", file, number)
    if match := _LEADING_QUOTE.search(line):
        sentence = match[1].strip()
        whole = f"'{sentence}'" if sentence.startswith('"') else f'"{sentence}"'
        problem = f"text that starts with a quote must be quoted as a whole: {whole}"
        return InputError(problem, file, last)
    for number in range(first, last + 1):
        if colour := _bare_colour(lines[number - 1]):
            return InputError(colour, file, number)
    if "flow" in str(error.context):
        return InputError(f"a bracket opened here is not closed: {problem}", file, first)
    if "simple key" in str(error.context):
        problem = "a key needs a ':' and a space after it, and an item of a list a '- ' before it"
        return InputError(problem, file, first)
    if line.lstrip().startswith("weight:") and problem.startswith("mapping values"):
        problem = "check the indentation; a sentence with a weight needs 'rule: ' before it"
        return InputError(problem, file, last)
    advice = "check the indentation, and quote text that holds ': ' or starts with a symbol"
    return InputError(f"this is not valid YAML ({problem}); {advice}", file, last)
