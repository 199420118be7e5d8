"""Reads grammars from YAML files, which the looks in a knowledge base may name."""

import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from csp_iu.errors import InputError, unknown
from csp_iu.language.documents import Document, Entry, read_document
from csp_iu.language.loading import bundled_folder, find_file
from csp_iu.syntax import Grammar, Production, split_symbols

FORMAT = 1
KEYS = ("format", "classes", "terminals", "productions")
_NONTERMINAL = re.compile(r"<([^<>]*)>")


def load_grammar(grammar: str | PathLike[str] | Grammar, folder: Path = Path()) -> Grammar:
    """Read a grammar from a file in `folder` or, if no file has that name, from those bundled."""
    if isinstance(grammar, Grammar):
        return grammar
    document = read_document(_find(Path(grammar), folder))
    sections = _sections(document)
    terminals = tuple(_names(document, "terminals"))
    classes = tuple(map(_nonterminal, _names(document, "classes")))
    if not isinstance(written := sections["productions"].content, dict):
        problem = "'productions' must map each nonterminal to its alternatives"
        raise document.error(problem, "productions")
    nonterminals = [_nonterminal(left) for left in written]
    for position, name in enumerate(classes):
        if name not in nonterminals:
            raise document.error(unknown("nonterminal", name, nonterminals), "classes", position)
    productions = []
    for left, entry in zip(nonterminals, written.values(), strict=True):
        for text, probability, line in _alternatives(entry, document.file):
            try:
                right = tuple(_symbols(text, terminals, nonterminals))
            except InputError as error:
                raise InputError(error.problem, document.file, line) from None
            productions.append(Production(left, right, probability, line))
    return Grammar(classes, terminals, tuple(productions), document.file)


def bundled_grammars() -> list[str]:
    """The names of the grammars that come with csp-iu."""
    return sorted(path.stem for path in (bundled_folder() / "grammars").glob("*.yaml"))


def _find(written: Path, folder: Path) -> Path:
    if found := find_file("grammar", written, folder, bundled_folder() / "grammars"):
        return found
    raise InputError(f"no such file: {unknown('grammar', str(written), bundled_grammars())}")


def _sections(document: Document) -> dict[str, Entry]:
    if not isinstance(sections := document.root.content, dict):
        raise document.error(f"a grammar is a mapping with the keys {', '.join(KEYS)}")
    if "format" not in sections or sections["format"].text != str(FORMAT):
        raise document.error(f"a grammar must say 'format: {FORMAT}'", "format")
    if "labels" in sections:
        raise document.error("this is a knowledge base, not a grammar", "labels")
    for key in sections:
        if key not in KEYS:
            raise document.error(unknown("key", key, KEYS), key)
    for key in KEYS:
        if key not in sections:
            raise document.error(f"the key '{key}' is missing")
    return sections


def _names(document: Document, key: str) -> Iterator[str]:
    """Names as they are written, so that the chain code `0` and the word `true` stay text."""
    section, _ = document.find([key])
    for entry in section.content if isinstance(section.content, list) else [section]:
        if not entry.text:
            problem = f"'{key}' must be a list of names, such as [a, b]"
            raise InputError(problem, document.file, entry.line)
        yield entry.text


def _nonterminal(text: str) -> str:
    return " ".join(text.strip().removeprefix("<").removesuffix(">").split())


def _alternatives(entry: Entry, file: str | None) -> Iterator[tuple[str, float | None, int]]:
    """Each right side, with its probability and its line."""
    for item in entry.content if isinstance(entry.content, list) and entry.content else [entry]:
        if isinstance(item.content, dict) and item.content:
            for text, value in item.content.items():
                if isinstance(value.content, bool) or not isinstance(value.content, int | float):
                    problem = f"'{text}' needs a probability, such as 0.25"
                    raise InputError(problem, file, value.line)
                yield text, float(value.content), value.line
        elif item.text is None or (item.content is None and not item.text):
            problem = 'a right side is needed here, such as a <side>, or "" for an empty one'
            raise InputError(problem, file, item.line)
        else:
            texts = item.text.split("|")
            yield from (("" if t.strip() == '""' else t, None, item.line) for t in texts)


def _symbols(text: str, terminals: tuple[str, ...], nonterminals: list[str]) -> Iterator[str]:
    for position, piece in enumerate(_NONTERMINAL.split(text)):
        if position % 2:
            if (name := _nonterminal(piece)) not in nonterminals:
                raise InputError(unknown("nonterminal", name, nonterminals))
            yield name
            continue
        if "<" in piece or ">" in piece:
            raise InputError(f"the angle brackets in '{text.strip()}' do not pair up")
        for symbol in split_symbols(piece, terminals):
            if symbol not in terminals:
                problem = unknown("terminal", symbol, terminals)
                raise InputError(f"{problem} (a nonterminal goes in <angle brackets>)")
            yield symbol
