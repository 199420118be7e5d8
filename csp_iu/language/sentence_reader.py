"""Feeds the grammar of sentences word by word.

Names are the author's own and may hold any character, so no fixed lexer can find them. At each
step the reader asks the parser what may come next, and looks for just that.
"""

import re
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import Any

from lark import Token, Tree, UnexpectedToken

from csp_iu.errors import unknown
from csp_iu.geometry import LINES, PLANE, SIDES
from csp_iu.language.expressions import UNIT_WORDS, fold
from csp_iu.language.sentence_grammar import (
    FREQUENCIES,
    MANNERS,
    QUOTED,
    WAYS,
    keywords,
    sentence_parser,
)
from csp_iu.language.spelling import misspelt, unknown_label
from csp_iu.language.terms import HISTORY, Vocabulary

_RELATIONAL = {
    "touches",
    "overlaps",
    "turns",
    "within",
    *MANNERS,
    *(way.split()[0] for way in WAYS),
}
# A filter's condition runs up to one of these words, a named relation, or the edge as a target.
_AFTER_A_FILTER = {*FREQUENCIES, *_RELATIONAL}
_AFTER_A_FILTER |= {"only", "inside", "becomes", "covers", "then", "has", "is", "in", "lines"}
_AFTER_A_FILTER |= {"towards", "lasts", "changes"}
_COMPARATORS = {">=": ">=", "≥": ">=", "<=": "<=", "≤": "<=", ">": ">", "<": "<"}
_END = "$END"
_DESCRIPTIONS = {
    "LABEL": "a label",
    "RELATION": "a relation (such as 'touches' or 'mostly above')",
    "NUMBER": "a number",
    "UNIT": "a unit (such as px, %, m, mm, ha or ml)",
    "COMPARATOR": "a bound ('>=' or '<=')",
    "CONDITION": "a condition",
    "FILTER": "a condition",
    "NAME": "a measure (such as area or height)",
    "LINE_MATCHES": "'column matches' or 'row matches'",
    "PATTERN": "a pattern (such as sky* wall+)",
    _END: "the end",
}

_GAP = re.compile(r"\s*")
_REST = re.compile(r"\.?\s*\Z")
# Read as one token, so that `column` and `row` remain free to name labels.
_LINE_MATCHES = re.compile(rf"({'|'.join([*LINES, HISTORY])})\s+matches\b", re.IGNORECASE)
# A dot that stands alone is part of a pattern.
_FULL_STOP = re.compile(r"(?<=[^\s|])\.\Z")
_BORDER_WITH = re.compile(r"border\s+with\b", re.IGNORECASE)
_SIDE_EDGE = re.compile(r"\S+\s+edge\b(?![^\s.])", re.IGNORECASE)
_OR_EDGE = re.compile(rf"(or)\s+((?:{'|'.join(SIDES)})\s+)?(edge)\b(?![^\s.])", re.IGNORECASE)
_WANTS_OPERAND = re.compile(r"[-+*/^<>=≤≥≠×−(,]\Z|\A(and|or|not|between|least|most)\Z", re.I)
_NUMBER = re.compile(r"([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
# The readings of an unquoted word: up to a space, a final full stop or a sign; or a sign itself.
_WORDS = [
    re.compile(pattern) for pattern in (r"\S+", r"\S+(?=\.\s*\Z)", r"[^\s<>=≥≤(]+", r"[<>=]=?|[≥≤]")
]


class Reader:
    """Parses a `sentence`, a `definition` or `between_parts`, as `start` says."""

    def __init__(self, text: str, vocabulary: Vocabulary, start: str = "sentence") -> None:
        self._text = text
        self._vocabulary = vocabulary
        self._start = start
        self._tokens: list[Token] = []
        self._position = 0

    def read(self) -> Tree[Token] | None:
        """The tree, in which all names are known. If there is none, `problem` says why."""
        parser = self._replay()
        while found := self._next_token(parser.choices()):
            token, end = found
            try:
                tree: Tree[Token] = parser.feed_token(token)
            except UnexpectedToken:
                break
            if token.type == _END:
                return tree
            self._tokens.append(token)
            self._position = _GAP.match(self._text, end).end()  # type: ignore[union-attr]
        return None

    @property
    def rest(self) -> str:
        """The text from where reading stopped."""
        return self._text[self._position :].strip().removesuffix(".")

    def problem(self) -> str:
        return self._describe(self._replay().accepts())

    def _replay(self) -> Any:
        parser = sentence_parser().parse_interactive("", start=self._start)
        for token in self._tokens:
            parser.feed_token(token)
        return parser

    def _next_token(self, expected: Collection[str]) -> tuple[Token, int] | None:
        """The token that stands next, and where it ends."""
        text, position = self._text, self._position
        if "PATTERN" in expected and (pattern_text := text[position:].rstrip()):
            return Token("PATTERN", _FULL_STOP.sub("", pattern_text)), len(text)
        if _REST.match(text, position):
            return Token(_END, ""), len(text)
        if "LINE_MATCHES" in expected and (line := _LINE_MATCHES.match(text, position)):
            return Token("LINE_MATCHES", fold(line[1])), line.end()
        if "BORDER" not in expected or not _BORDER_WITH.match(text, position):
            for kind in {"CONDITION", "FILTER"}.intersection(expected):
                end = self._end_of_filter() if kind == "FILTER" else len(text)
                return Token(kind, text[position:end].rstrip().removesuffix(".")), end
        if "_OR_BEFORE_EDGE" in expected and (ending := self._or_edge_at(position)):
            return Token("_OR_BEFORE_EDGE", "or"), ending.end(1)
        if "NUMBER" in expected and (number := _NUMBER.match(text, position)):
            return Token("NUMBER", number[0]), number.end()
        if quoted := QUOTED.match(text, position):
            token = self._name(quoted[quoted.lastindex or 0], expected)
            return None if token is None else (token, quoted.end())
        for pattern in _WORDS:
            word = pattern.match(text, position)
            if word and (token := self._word(word[0], expected)) is not None:
                return token, word.end()
        return None

    def _end_of_filter(self) -> int:
        """A word where an operand is due names a feature, even if it is spelt like a verb."""
        for before, word in pairwise(_WORDS[0].finditer(self._text, self._position)):
            is_operand = _WANTS_OPERAND.search(before[0]) and fold(word[0]) not in FREQUENCIES
            if not is_operand and self._follows_filter(word):
                return word.start()
        return len(self._text)

    def _follows_filter(self, word: re.Match[str]) -> bool:
        is_relation = word[0][0] in "\"'\u201c\u2018" or self._vocabulary.relations.get(word[0])
        return bool(
            fold(word[0]) in _AFTER_A_FILTER or is_relation or self._or_edge_at(word.start())
        )

    def _or_edge_at(self, position: int) -> re.Match[str] | None:
        """The words `or edge` or `or top edge`, unless a label is called `edge`."""
        found = _OR_EDGE.match(self._text, position)
        return found if found and (found[2] or not self._vocabulary.sets.get(found[3])) else None

    def _word(self, word: str, expected: Collection[str]) -> Token | None:
        folded = fold(word)
        if (name := self._name(word, expected)) is not None and self._outranks_keyword(name):
            return name
        if keywords().get(folded) in expected:
            return Token(keywords()[folded], folded)
        if "NAME" in expected and word.isidentifier():
            return Token("NAME", word)
        if "UNIT" in expected and folded in UNIT_WORDS:
            return Token("UNIT", UNIT_WORDS[folded])
        if "COMPARATOR" in expected and word in _COMPARATORS:
            return Token("COMPARATOR", _COMPARATORS[word])
        return name

    def _outranks_keyword(self, name: Token) -> bool:
        if name.type == "RELATION":
            follows_number = bool(self._tokens) and self._tokens[-1].type == "NUMBER"
            return fold(name) not in WAYS and not (follows_number and fold(name) in UNIT_WORDS)
        if name != fold(name) and name in self._vocabulary.sets:
            return True  # A label called `Edge`, spelt so, is not the keyword.
        if fold(name) in SIDES and fold(name) not in PLANE.sides:
            # A label called `back` needs no quotes.
            return not _SIDE_EDGE.match(self._text, self._position)
        if fold(name) == "change":
            return True  # Maps of change have such a label.
        follows_every = bool(self._tokens) and self._tokens[-1].type == "EVERY"
        if fold(name) in ("if", "inner") and not follows_every:
            return True
        # The parser offers a count after any relation, though only `every` takes one.
        takes_count = not self._tokens or self._tokens[0].type in ("EVERY", "IF")
        return fold(name) in ("at", "exactly") and not takes_count

    def _name(self, word: str, expected: Collection[str]) -> Token | None:
        if "LABEL" in expected and self._vocabulary.sets.get(word):
            return Token("LABEL", word)
        if "RELATION" in expected and self._vocabulary.relations.get(word):
            return Token("RELATION", word)
        return None

    def _describe(self, expected: Collection[str]) -> str:
        rest = self.rest
        words = [word for word, name in keywords().items() if name in expected]
        options = [text for name, text in _DESCRIPTIONS.items() if name in expected]
        shown = [word for word in words if "RELATION" not in expected or word not in _RELATIONAL]
        wanted = _either([f"'{word}'" for word in shown] + options)
        if advice := self._quoting_advice(rest):
            return advice
        if not rest:
            return f"the sentence ends too soon; expected {wanted}"
        quoted = QUOTED.match(rest)
        word = (quoted[quoted.lastindex or 0] if quoted else rest.split()[0])[:100]
        if re.match(r",[0-9]", word):
            return "write numbers without commas, and decimals with a point"
        if word.endswith(",") or (fold(word) == "and" and "OR" in expected):
            return "join labels with 'or', or write one rule for each"
        if "LINE_MATCHES" in expected and fold(word).removesuffix("s") in LINES:
            return "a pattern follows 'every column matches' or 'every row matches'"
        noun = "part" if self._start == "between_parts" else "label"
        labels = [*self._vocabulary.sets] if "LABEL" in expected else []
        relations = [*self._vocabulary.relations] if "RELATION" in expected else []
        choices = [*words, *relations, *labels, *(UNIT_WORDS if "UNIT" in expected else ())]
        if quoted or fold(word) not in keywords():
            if meant := misspelt(word, choices):
                return unknown(noun if labels else "word", word, meant[:1])
            if labels:
                return unknown_label(word, labels, noun)
        return f"expected {wanted}, not '{word}'"

    def _quoting_advice(self, rest: str) -> str | None:
        """Advice for a name that was not read as one because it has spaces or is a keyword."""
        last = self._tokens[-1] if self._tokens else Token(_END, "")
        if last.type in keywords().values() and self._vocabulary.sets.get(last):
            return f"'{last}' is a keyword here; to mean the label, write \"{last}\" in quotes"
        readings = (fold(f"{rest} "), fold(f"{last} {rest} "))
        for name in (*self._vocabulary.sets, *self._vocabulary.relations):
            if " " in name and any(reading.startswith(fold(f"{name} ")) for reading in readings):
                return f'a name with spaces goes in quotes: "{name}"'
        return None


def _either(options: Iterable[str]) -> str:
    *others, last = options
    return f"{', '.join(others)} or {last}" if others else last
