"""How the names of columns and bands are compared."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from unicodedata import normalize

from csp_iu.language.knowledge import KnowledgeBase

ID_HEADERS = ("id", "region", "region_id", "segment", "segment_id")

_VALUE_AS_NAME = re.compile(r"(?:class_?)?(-?\d{1,10})(?:\.0*)?")
# What programs call bands that have no name.
_NO_NAME = re.compile(r"(band|b|layer|lyr|channel)[\W_]*[\d:]*|", re.IGNORECASE)
_NEARLY = 0.75  # The share of letters in common that makes one name a misspelling of another.


def folded(name: str) -> str:
    """A name in lower case, with underscores for spaces."""
    return "_".join(normalize("NFC", name).casefold().split())


def named_labels(names: Sequence[str], kb: KnowledgeBase) -> list[int | None]:
    """The label that each name is, or else whose value it is, if the names cover all values."""
    by_name = {folded(label.name): position for position, label in enumerate(kb.labels)}
    exact = {label.name: position for position, label in enumerate(kb.labels)}
    labels = [exact.get(name, by_name.get(folded(name))) for name in names]
    matches = (_VALUE_AS_NAME.fullmatch(folded(name)) for name in names)
    numbers = [int(match[1]) if match else None for match in matches]
    by_value = {label.value: position for position, label in enumerate(kb.labels)}
    if set(labels) <= {None} and by_value.keys() <= set(numbers):
        return [None if number is None else by_value.get(number) for number in numbers]
    return labels


def near_label(name: str, kb: KnowledgeBase) -> int | None:
    """A label that this name holds, abbreviates or misspells."""
    if _NO_NAME.fullmatch(name) or _VALUE_AS_NAME.fullmatch(folded(name)):
        return None
    words = _words(name)
    for position, label in enumerate(kb.labels):
        own = _words(label.name)
        if set(own) <= set(words) or get_close_matches(
            "".join(own), ["".join(words), *words], 1, _NEARLY
        ):
            return position
        if any(_begins(word, part) for word in words for part in own):
            return position
    return None


def numbered_otherwise(names: Sequence[str], kb: KnowledgeBase) -> bool:
    """Whether names such as `prob_2` end in numbers that belie the order of the labels."""
    endings = [re.search(r"\d{1,10}$", name) for name in names if not _NO_NAME.fullmatch(name)]
    numbers = [int(ending[0]) for ending in endings if ending]
    if len(numbers) != len(kb.labels):
        return False
    values = [label.value for label in kb.labels]
    return numbers != (values if set(numbers) == set(values) else sorted(numbers))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _begins(one: str, other: str) -> bool:
    """Whether either word is the start of the other, and more than an initial or two."""
    short, long = sorted([one, other], key=len)
    return len(short) >= 3 and long.startswith(short)
