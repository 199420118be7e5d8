"""Tells a slip of the fingers from another word, so that `must` is never taken for `mostly`."""

from collections.abc import Iterable

from csp_iu.errors import MOST_CHOICES_SHOWN

# Any short word is one letter away from many others.
_FEWEST_LETTERS = 3


def misspelt(word: str, choices: Iterable[str]) -> list[str]:
    """The choices that differ from the word by case, by one letter, or by two letters swapped."""
    word = word.casefold()
    if len(word) < _FEWEST_LETTERS:
        return []
    return [choice for choice in choices if _is_one_slip_apart(word, choice.casefold())]


def _is_one_slip_apart(one: str, other: str) -> bool:
    start = next((at for at, (x, y) in enumerate(zip(one, other, strict=False)) if x != y), None)
    if start is None:
        return abs(len(one) - len(other)) <= 1
    one, other = one[start:], other[start:]
    is_swap = one[:2] == other[1::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:]


def unknown_label(word: str, labels: list[str], noun: str = "label") -> str:
    more = ", ..." if len(labels) > MOST_CHOICES_SHOWN else ""
    return f"unknown {noun} '{word}'; choose from {', '.join(labels[:MOST_CHOICES_SHOWN])}{more}"
