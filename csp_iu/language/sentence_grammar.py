"""The grammar of sentences, and the reader that feeds it word by word.

Names are the author's own and may hold any character, so no fixed lexer can find them. At each
step the reader asks the parser what may come next, and looks for just that.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedToken

from csp_iu.errors import unknown
from csp_iu.geometry import DIRECTIONS, LINES, SIDES, UNITS
from csp_iu.language.measures import MEASURES
from csp_iu.language.source import Source
from csp_iu.language.terms import Vocabulary, fold

_SIDES = " | ".join(side.upper() for side in SIDES)
_DIRECTIONS = " | ".join(" ".join(f'"{word}"' for word in way.split()) for way in DIRECTIONS)
# An alternative `-> name` is lowered by the method of that name in sentences.py. The method is
# given the meanings of its parts, without the words in quotes and those that say how often.
_GRAMMAR = f"""
sentence: labels _never relation labels                      -> never
        | labels "only" relation labels                      -> only
        | labels relation labels "only" "if" CONDITION       -> only_if
        | labels _always relation labels                     -> always
        | labels _never "touches" edge                       -> never_at_edge
        | labels _always "touches" edge                      -> always_at_edge
        | "only" labels "touches" edge                       -> only_at_edge
        | labels _always "inside" labels                     -> always_inside
        | labels _never "inside" labels                      -> never_inside
        | labels "inside" labels "becomes" LABEL             -> becomes
        | labels _always "contains" labels                   -> contains
        | bound NUMBER labels                                -> count
        | "every" [INNER] subjects "has" measure comparator quantity -> has
        | labels "covers" comparator quantity                -> cover
        | "every" LINE_MATCHES PATTERN                       -> matches
definition: relation ["and" CONDITION]
between_parts: LABEL relation LABEL

labels: LABEL ("or" LABEL)*
subjects: labels -> one_subject | "object" ["except" labels] -> each_label
measure: MEASURE -> named_measure | "border" "with" labels -> border_share
edge: [{_SIDES}] "edge"
relation: "touches"                                          -> touches
        | (DIRECTLY | MOSTLY | ANYWHERE) direction           -> directed
        | "within" quantity "of"                             -> within
        | RELATION                                           -> named
        | direction                                          -> bare
quantity: NUMBER [UNIT]
!direction: {_DIRECTIONS}
!bound: "at" "least" | "at" "most" | "exactly"
!comparator: COMPARATOR | "at" "least" | "at" "most"
_never: NEVER | SELDOM | RARELY
_always: ALWAYS | OFTEN

%declare LABEL RELATION MEASURE NUMBER UNIT COMPARATOR CONDITION LINE_MATCHES PATTERN
"""
_FREQUENCIES = ("never", "seldom", "rarely", "always", "often")
_MANNERS = ("directly", "mostly", "anywhere")
# These have names, and so stay in the tree.
_KEPT_KEYWORDS = (*_FREQUENCIES, "inner", *SIDES, *_MANNERS)

_RELATIONAL = {"touches", "within", *_MANNERS, *(way.split()[0] for way in DIRECTIONS)}
_UNITS = {unit: unit for unit in ("px", "%", *UNITS)}
_UNITS |= {"pixel": "px", "pixels": "px", "acres": "acre", "feet": "ft"}
_COMPARATORS = {">=": ">=", "≥": ">=", "<=": "<=", "≤": "<="}
_END = "$END"
_DESCRIPTIONS = {
    "LABEL": "a label",
    "RELATION": "a relation (such as 'touches' or 'mostly above')",
    "NUMBER": "a number",
    "UNIT": f"a unit (px, %, {', '.join(UNITS)})",
    "COMPARATOR": "a bound ('>=' or '<=')",
    "CONDITION": "a condition",
    "LINE_MATCHES": "'column matches' or 'row matches'",
    "PATTERN": "a pattern (such as sky* wall+)",
    _END: "the end",
}

_GAP = re.compile(r"\s*")
_REST = re.compile(r"\.?\s*\Z")
# Read as one token, so that `column` and `row` remain free to name labels.
_LINE_MATCHES = re.compile(rf"({'|'.join(LINES)})\s+matches\b", re.IGNORECASE)
# A dot that stands alone is part of a pattern.
_FULL_STOP = re.compile(r"(?<=[^\s|])\.\Z")
_NUMBER = re.compile(r"([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'|\u201c([^\u201d]*)\u201d|\u2018([^\u2019]*)\u2019""")
# The readings of an unquoted word: up to a space, a final full stop or a sign; or a sign itself.
_WORDS = [
    re.compile(pattern) for pattern in (r"\S+", r"\S+(?=\.\s*\Z)", r"[^\s<>=≥≤(]+", r"[<>=]=?|[≥≤]")
]


def read_sentence(source: Source, vocabulary: Vocabulary, start: str) -> Tree[Token]:
    """Parse a `sentence`, a `definition` or `between_parts`. Names in the tree are all known."""
    return _Reader(source, vocabulary, start).read()


def is_keyword(word: str) -> bool:
    """Whether `word` has a meaning of its own in sentences."""
    return fold(word) in _keywords()


def is_frequency(node: object) -> bool:
    """Whether a part of a parsed sentence says how often, as `never` and `often` do."""
    return isinstance(node, Token) and node.type.lower() in _FREQUENCIES


@cache
def _parser() -> Lark:
    kept = "".join(f'{word.upper()}: "{word}"\n' for word in _KEPT_KEYWORDS)
    starts = ["sentence", "definition", "between_parts"]
    return Lark(_GRAMMAR + kept, parser="lalr", lexer="basic", start=starts)


@cache
def _keywords() -> dict[str, str]:
    return {terminal.pattern.value: terminal.name for terminal in _parser().terminals}


class _Reader:
    def __init__(self, source: Source, vocabulary: Vocabulary, start: str) -> None:
        self._source = source
        self._text = source.text
        self._vocabulary = vocabulary
        self._start = start
        self._tokens: list[Token] = []
        self._position = 0

    def read(self) -> Tree[Token]:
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
        # `choices` is quick but may offer too much; `accepts` is exact.
        raise self._source.error(self._describe(self._replay().accepts()))

    def _replay(self) -> Any:
        parser = _parser().parse_interactive("", start=self._start)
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
        if "CONDITION" in expected:
            return Token("CONDITION", text[position:].rstrip().removesuffix(".")), len(text)
        if "NUMBER" in expected and (number := _NUMBER.match(text, position)):
            return Token("NUMBER", number[0]), number.end()
        if quoted := _QUOTED.match(text, position):
            token = self._name(quoted[quoted.lastindex or 0], expected)
            return None if token is None else (token, quoted.end())
        for pattern in _WORDS:
            word = pattern.match(text, position)
            if word and (token := self._word(word[0], expected)) is not None:
                return token, word.end()
        return None

    def _word(self, word: str, expected: Collection[str]) -> Token | None:
        folded = fold(word)
        if word != folded and "LABEL" in expected and word in self._vocabulary.sets:
            return Token("LABEL", word)  # A label called `Edge`, spelt so, is not the keyword.
        if _keywords().get(folded) in expected:
            return Token(_keywords()[folded], folded)
        if "MEASURE" in expected and folded in MEASURES:
            return Token("MEASURE", folded)
        if "UNIT" in expected and folded in _UNITS:
            return Token("UNIT", _UNITS[folded])
        if "COMPARATOR" in expected and word in _COMPARATORS:
            return Token("COMPARATOR", _COMPARATORS[word])
        return self._name(word, expected)

    def _name(self, word: str, expected: Collection[str]) -> Token | None:
        if "LABEL" in expected and self._vocabulary.sets.get(word):
            return Token("LABEL", word)
        if "RELATION" in expected and self._vocabulary.relations.get(word):
            return Token("RELATION", word)
        return None

    def _describe(self, expected: Collection[str]) -> str:
        rest = self._text[self._position :].strip().removesuffix(".")
        keywords = [*MEASURES] if "MEASURE" in expected else []
        keywords += [word for word, name in _keywords().items() if name in expected]
        options = [text for name, text in _DESCRIPTIONS.items() if name in expected]
        shown = [word for word in keywords if "RELATION" not in expected or word not in _RELATIONAL]
        wanted = _either([f"'{word}'" for word in shown] + options)
        if advice := self._quoting_advice(rest):
            return advice
        if not rest:
            if set(expected) == {"OR", "ONLY"}:
                return "put 'never', 'always', 'only', 'often' or 'seldom' before the relation"
            return f"the sentence ends too soon; expected {wanted}"
        quoted = _QUOTED.match(rest)
        word = (quoted[quoted.lastindex or 0] if quoted else rest.split()[0])[:100]
        if re.match(r",[0-9]", word):
            return "write numbers without commas, and decimals with a point"
        if word.endswith(",") or (fold(word) == "and" and "OR" in expected):
            return "join labels with 'or', or write one rule for each"
        if "LINE_MATCHES" in expected and fold(word).removesuffix("s") in LINES:
            return "a pattern is written `every column matches sky* wall+`, or `every row matches`"
        noun = "part" if self._start == "between_parts" else "label"
        labels = [*self._vocabulary.sets] if "LABEL" in expected else []
        relations = [*self._vocabulary.relations] if "RELATION" in expected else []
        choices = [*keywords, *relations, *labels, *(_UNITS if "UNIT" in expected else ())]
        problem = unknown(noun if labels else "word", word, choices)
        is_misplaced = is_keyword(word) or fold(word) in MEASURES
        if problem.endswith("?") and not (is_misplaced and not quoted):
            return problem
        if labels and not is_misplaced:
            return unknown(noun, word, labels)
        return f"expected {wanted}, not '{word}'"

    def _quoting_advice(self, rest: str) -> str | None:
        """Advice for a name that was not read as one because it has spaces or is a keyword."""
        last = self._tokens[-1] if self._tokens else Token(_END, "")
        if last.type in _keywords().values() and self._vocabulary.sets.get(last):
            return f"'{last}' is a keyword here; to mean the label, write \"{last}\" in quotes"
        readings = (fold(f"{rest} "), fold(f"{last} {rest} "))
        for name in (*self._vocabulary.sets, *self._vocabulary.relations):
            if " " in name and any(reading.startswith(fold(f"{name} ")) for reading in readings):
                return f'a name with spaces goes in quotes: "{name}"'
        return None


def _either(options: Iterable[str]) -> str:
    *others, last = options
    return f"{', '.join(others)} or {last}" if others else last
