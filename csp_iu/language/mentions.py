"""Finds the author's labels and relations in a plainly worded sentence.

Each is replaced by a mark, `@0` for a label and `#0` for a relation, so that no rewriting of
English can touch it. Text that is not English at all, such as a pattern, becomes `$0`.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from csp_iu.language.expressions import fold
from csp_iu.language.sentence_grammar import QUOTED
from csp_iu.language.terms import Vocabulary

# Longer sentences must be canonical, which bounds the time that rewriting can take.
_MOST_CHARACTERS = 600
_MOST_WORDS = 60
# Each name that is also an English word doubles the readings.
_MOST_READINGS = 64
_MOST_WORDS_IN_A_NAME = 16

_TOKEN = re.compile(
    rf"['\u2019]s\b|{QUOTED.pattern}|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]{{1,3}}\b)?"
    r"|\w+(?:['\u2019]t\b)?|[<>=!]=|\*\*|\S"
)
_VERBATIM = re.compile(r"(?:\b(?:row|column)s? match(?:es)?|\bonly if) (?=.*[*+?<>=])(.+)", re.I)
_MARK = re.compile(r"([@#$])([0-9]+)")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")
_SPELLINGS = {"≥": ">=", "≤": "<=", "&": "and", ";": "and"}
# The endings of a singular and of its plural. A verb's two forms differ likewise.
_ENDINGS = [
    pair.split("/")
    for pair in """/s s/ses x/xes z/zes ch/ches sh/shes o/oes y/ies f/ves fe/ves a/ae us/i um/a
    is/es ex/ices ix/ices ion/ia man/men person/people child/children foot/feet tooth/teeth
    goose/geese mouse/mice""".split()  # noqa: SIM905
]


class Reading(NamedTuple):
    """A sentence with single spaces between its words, and what its marks stand for."""

    text: str
    names: tuple[str, ...]

    def spelt_out(self, bare: Collection[str] = ()) -> str:
        """The text with its names put back, in quotes unless they are `bare`."""

        def name(mark: re.Match[str]) -> str:
            text = self.names[int(mark[2])]
            if (mark[1] != "@" and " " not in text) or mark[1] == "$" or text in bare:
                return text
            return next((text.join(pair) for pair in _QUOTES if pair[1] not in text), text)

        return _MARK.sub(name, self.text.replace(" %", "%"))


class _Name(NamedTuple):
    mark: str
    text: str


def words_of(sentence: str) -> list[str]:
    return [token[0] for token in _TOKEN.finditer(sentence)]


def readings(
    sentence: str, vocabulary: Vocabulary, english: Collection[str], nouns: Collection[str]
) -> list[Reading]:
    """Every way to find names in a sentence.

    A label that is also an `english` word is read both ways, unless it is one of the `nouns`.
    """
    if len(sentence) > _MOST_CHARACTERS:
        return []
    sentence, verbatim = sentence.strip(), []
    if tail := _VERBATIM.search(sentence):
        sentence, verbatim = sentence[: tail.start(1)], [_Name("$", tail[1])]
    words = words_of(sentence)
    if len(words) > _MOST_WORDS:
        return []
    names = _index(tuple(vocabulary.sets), tuple(vocabulary.relations))
    steps = [list(_steps(words, start, names, english, nouns)) for start in range(len(words))]
    paths = list(islice(_paths(steps, 0), _MOST_READINGS + 1))
    return [_marked([*path, *verbatim]) for path in paths] if len(paths) <= _MOST_READINGS else []


_Step = tuple[str | _Name, int]  # A word or a name, and the position after it.


def _steps(
    words: Sequence[str],
    start: int,
    names: dict[str, list[_Name]],
    english: Collection[str],
    nouns: Collection[str],
) -> Iterator[_Step]:
    """What may stand at `start`: the longest name, or else the word itself."""
    word = words[start]
    if quoted := QUOTED.fullmatch(word):
        text = quoted[quoted.lastindex or 0]
        found = _named(names, words_of(text))
        yield found[0] if len(found) == 1 else _Name("@", text), start + 1
        return
    plain = fold(word).replace("\u2019", "'")
    for end in range(min(len(words), start + _MOST_WORDS_IN_A_NAME), start, -1):
        if found := _named(names, words[start:end]):
            yield from ((name, end) for name in found)
            following = words[end] if end < len(words) else ""
            may_be_feature = following[:1] in ("<", ">", "≤", "≥")
            is_english = plain[0].isdigit() or (plain in english and plain not in nouns)
            if found[0].mark == "#" or not (is_english or may_be_feature):
                return
            break
    yield plain if plain in english else _SPELLINGS.get(word, word), start + 1


def _named(names: dict[str, list[_Name]], words: Sequence[str]) -> list[_Name]:
    if not words or "-" in (words[0], words[-1]):
        return []
    found = names.get(_key(words), [])
    return [name for name in found if words_of(name.text) == list(words)] or found


def _paths(steps: Sequence[Sequence[_Step]], start: int) -> Iterator[list[str | _Name]]:
    if start == len(steps):
        yield []
        return
    for step, end in steps[start]:
        yield from ([step, *rest] for rest in _paths(steps, end))


def _marked(path: Sequence[str | _Name]) -> Reading:
    names = list(dict.fromkeys(step for step in path if isinstance(step, _Name)))
    words = (step if isinstance(step, str) else f"{step.mark}{names.index(step)}" for step in path)
    return Reading(" ".join(words), tuple(name.text for name in names))


def _key(words: Sequence[str]) -> str:
    return " ".join(fold(" ".join(words)).replace("_", " ").replace("-", " ").split())


@lru_cache(maxsize=4)
def _index(labels: tuple[str, ...], relations: tuple[str, ...]) -> dict[str, list[_Name]]:
    """The names by each way to write them. A name as it is spelt hides another's plural."""
    spelt: dict[str, list[_Name]] = {}
    inflected: dict[str, list[_Name]] = {}
    for name in [_Name("@", text) for text in labels] + [_Name("#", text) for text in relations]:
        keys = {_key(words_of(text)) for text in (name.text, _CAMEL_HUMP.sub(" ", name.text))}
        for key in keys:
            spelt.setdefault(key, []).append(name)
        for form in {form for key in keys for form in _inflections(key)}:
            inflected.setdefault(form, []).append(name)
    return inflected | spelt


def _inflections(name: str) -> Iterator[str]:
    """The name with any one of its words changed from singular to plural, or back."""
    words = name.split()
    for position, word in enumerate(words[:_MOST_WORDS_IN_A_NAME]):
        for endings in _ENDINGS:
            for old, new in (endings, endings[::-1]):
                if word.endswith(old) and word[-1].isalpha() and len(word) > 1:
                    changed = word.removesuffix(old) + new
                    yield " ".join([*words[:position], changed, *words[position + 1 :]])
