"""Tables that rewrite a sentence word by word, with a row `PATTERN -> REPLACEMENT` for each step.

A pattern is in EBNF: `(a | b)` is a choice, `[a]` is optional and `{a}` repeats. `^` and `$` are
the ends of the sentence. `?(a)` must come next and `!(a)` must not; neither is replaced.

A word in capitals is one of the `_SLOTS`, with a digit added if it is needed twice. The replacement
may repeat what a slot matched, or apply one of the `_FUNCTIONS` to it, as in `not(BOUND)`.
"""

import re
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import cache, cached_property

from csp_iu.geometry import COMPASS, SIDES, UNITS, opposite
from csp_iu.language.expressions import UNIT_WORDS
from csp_iu.language.sentence_grammar import MANNERS, WAYS

# These slots are one word each. mentions.py puts the first three in place of the author's own text.
_WORD_SLOTS = {
    "LABEL": r"@\d+",
    "NAMED": r"#\d+",
    "VERBATIM": r"\$\d+",
    "NUMBER": r"(?:[0-9]*\.)?[0-9]+(?:e[-+]?[0-9]{1,3})?",
    "LARGE": r"[1-9][0-9]+(?:\.[0-9]+)?|[2-9](?:\.[0-9]+)?",
    "WORD": r"[^\W\d]\w*",
    "SIGN": r"[-+*/^]",
    "ANY": r"\S+",
}
_SLOTS = {
    "TEXT": "ANY {ANY}",
    "UNIT": " | ".join(dict.fromkeys(UNIT_WORDS.values())),
    "SPACE": " | ".join(["px", *(name for name, unit in UNITS.items() if unit.power > 1)]),
    "AMOUNT": "[-] NUMBER [UNIT]",
    "EXTENT": "NUMBER (px | %)",
    "DISTANCE": "NUMBER UNIT",
    "BOUND": "< | <= | > | >=",
    "RANGE": "BOUND | between AMOUNT and",
    "COUNT": "(RANGE | exactly) NUMBER",
    "QUANTIFIER": "COUNT | no",
    "IF": "if | then",
    "LEADER": "IF | there is | has | contains | RELATION",
    "DIGITS": "NUMBER , NUMBER {, NUMBER}",
    "MEASURE": "SIZE | size | width | height | depth | length | thickness | elongation | perimeter"
    " | solidity | rectangularity | compactness | holes",
    "SIZE": "area | volume",
    "FEATURE": "MEASURE | hue | saturation | intensity | texture | linearity | orientation | x | y"
    " | z | red | green | blue | nir | ndvi | ndwi | mean WORD",
    "TERM": "{ANY SIGN} (AMOUNT | WORD)",
    "TEST": "(TERM | border with LABELS) RANGE TERM",
    "CONDITION": "TEST {(and | or) TEST}",
    "LABELS": "LABEL {or LABEL}",
    "LIST": "LABEL and LABEL {and LABEL}",
    "OBJECTS": "[inner] (LABEL {(or | and | &) LABEL} | object [except LABELS]) [with CONDITION]",
    "EACH": "every | a | all",
    "SUBJECT": "[EACH] OBJECTS",
    "NEVER": "never",
    "IS": "is",
    "SIDE": " | ".join(SIDES),
    "WAY": " | ".join(WAYS),
    "MANNER": " | ".join(MANNERS),
    "RELATION": "touches | overlaps | turns into | [MANNER] (WAY | NAMED) | within AMOUNT of",
    "VERB": "never | only | is | has | may | inside | exists | contains | covers"
    " | surrounds | lines | RELATION",
    "ARTICLE": "a | an | the | any",
    "PLACE": "in | on | at | near | close | along | between | outside",
}
_SYNTAX = {"(": "(?:", ")": ")", "[": "(?:", "]": ")?", "{": "(?:", "}": ")*", "|": "|"}
_SYNTAX |= {"?(": "(?=", "!(": "(?!", "^": r"(?<=\A )", "$": r"\Z"}
_PIECE = re.compile(r"[?!]\(|[][(){}|]|[^][(){}|\s]+")
_SLOT_NAME = re.compile(r"\b([A-Z]+\d?)\b")
_REFERENCE = re.compile(rf"(\w+)\({_SLOT_NAME.pattern}\)|{_SLOT_NAME.pattern}")

_GROUPED = re.compile(r"[1-9][0-9]*( , [0-9]{3})+")
_NEGATIONS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def _opposite(way: str) -> str:
    point = way.removesuffix(" of")
    points = {side: f"{name} of" for name, side in COMPASS.items()}
    return points[opposite(COMPASS[point])] if point in COMPASS else opposite(way)


def _arithmetic(function: Callable[[Decimal], Decimal]) -> Callable[[str], str]:
    return lambda digits: f"{function(Decimal(digits)).normalize():f}"


_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "not": _NEGATIONS.__getitem__,
    "opposite": _opposite,
    "axis": lambda side: "yxz"[SIDES.index(side) // 2],
    "each": lambda labels: labels.replace(" and ", " & "),
    "either": lambda labels: labels.replace(" and ", " or "),
    "thousands": lambda digits: digits.replace(" , ", "") if _GROUPED.fullmatch(digits) else digits,
    "decimal": lambda digits: digits.replace(" , ", "."),
    "next": _arithmetic(lambda number: number + 1),
    "previous": _arithmetic(lambda number: number - 1),
    "percent": _arithmetic(lambda share: 100 * share),
    "rest": _arithmetic(lambda percent: 100 - percent),
}


class Row:
    """A pattern, and any replacements for it."""

    def __init__(self, text: str) -> None:
        self._pattern, *self.replacements = (part.strip() for part in text.split("->"))

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        kept = set(_SLOT_NAME.findall(" ".join(self.replacements)))
        return re.compile(f"(?<= )(?:{_translated(self._pattern, kept)})")

    def occurs_in(self, sentence: str) -> bool:
        return bool(self._regex.search(f" {sentence} "))

    def rewrite(self, sentence: str, replacement: str) -> str:
        """The sentence, whose words are parted by single spaces, with every match replaced."""
        padded = self._regex.sub(lambda match: _filled(replacement, match), f" {sentence} ")
        return " ".join(padded.split())


class Table:
    """A row starts at the margin, and goes on in indented lines. `#` starts a comment line."""

    def __init__(self, text: str) -> None:
        self._text = re.sub(r"(?m)^#.*", "", text)

    @cached_property
    def rows(self) -> list[Row]:
        return [Row(row) for row in re.split(r"\n+(?=\S)", self._text.strip())]

    @cached_property
    def words(self) -> frozenset[str]:
        """The words that its patterns look for."""
        patterns = [*_SLOTS.values(), re.sub("->.*", "", self._text)]
        return frozenset(word for word in _PIECE.findall(" ".join(patterns)) if word.islower())

    def rewrite(self, sentence: str) -> str:
        """Apply each row once, from the top down."""
        for row in self.rows:
            sentence = row.rewrite(sentence, row.replacements[0])
        return sentence


def _translated(pattern: str, kept: Collection[str] = ()) -> str:
    """A regular expression in which each word takes the space after it."""
    pieces = []
    for piece in _PIECE.findall(pattern):
        if piece.isupper():
            slot = _slot(piece.rstrip("0123456789"))
            pieces.append(f"(?P<{piece}>{slot})" if piece in kept else f"(?:{slot})")
        else:
            pieces.append(_SYNTAX.get(piece, f"{re.escape(piece)} "))
    return "".join(pieces)


@cache
def _slot(name: str) -> str:
    if name in _WORD_SLOTS:
        return f"(?:{_WORD_SLOTS[name]}) "
    return _translated(_SLOTS[name])


def _filled(replacement: str, match: re.Match[str]) -> str:
    def value(reference: re.Match[str]) -> str:
        function, argument, slot = reference.groups()
        words = (match[argument or slot] or "").strip()
        return _FUNCTIONS[function](words) if function else words

    return _REFERENCE.sub(value, replacement) + " "
