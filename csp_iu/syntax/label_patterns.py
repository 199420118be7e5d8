"""Patterns over label names, such as `sky* roof* (wall | window)+`.

A pattern means the same under any segmentation, because lengths never matter: a run of one label
counts once, however long, and neighbouring items that admit its label may share it. So `sky wall`
matches sky, sky, wall, and `wall window* wall` matches a plain wall. Put exactly, a sequence
matches if its runs can be given lengths, of one or more each, that the regular expression matches.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from csp_iu import limits
from csp_iu.errors import InputError
from csp_iu.syntax.automata import Automaton

Resolve = Callable[[str], Iterable[int]]

_NAME = re.compile(r"""\w[\w-]*|"[^"]+"|'[^']+'""")
_TOKEN = re.compile(rf"{_NAME.pattern}|\S")
_START = 1  # The set that holds only the item before the first.


def compile_pattern(text: str, resolve: Resolve, n_labels: int) -> Automaton:
    """The minimal automaton of a pattern. In it, reading a label twice equals reading it once.

    `resolve` gives the label indices that a name stands for, and raises for an unknown name.
    """
    items = _Items(text, resolve, n_labels)

    @cache
    def after_run(before: int, admitting: int) -> tuple[int, bool]:
        """The items where a run can end, and whether a second such run would change them."""
        reached = 0
        while (grown := items.following(before | reached) & admitting) != reached:
            reached = grown
        return reached, items.following(reached) & admitting != reached

    # A state is a set of items and, where it matters, the label whose run is being read.
    states: list[tuple[int, int | None]] = [(_START, None)]
    numbers = {states[0]: 0}

    @cache
    def successors(before: int) -> list[int]:
        row = []
        for label, admitting in enumerate(items.admitting):
            reached, label_matters = after_run(before, admitting)
            if (state := (reached, label if label_matters else None)) not in numbers:
                numbers[state] = len(states)
                states.append(state)
                limits.PATTERN_STATES.check(len(states))
            row.append(numbers[state])
        return row

    # The list of states grows as it is read.
    transitions = np.array([successors(reached) for reached, _ in states], np.int32)
    for number, (_, label) in enumerate(states):
        if label is not None:
            transitions[number, label] = number
    accepting = np.array([bool(reached & items.last) for reached, _ in states])
    return Automaton(transitions, accepting).minimal()


class _Part(NamedTuple):
    """Of a part of a pattern: the items that can begin it and end it, and if it can be left out."""

    first: int
    last: int
    optional: bool


class _Items:
    """Reads a pattern into its position automaton (Glushkov 1961). Sets of items are bit masks."""

    def __init__(self, text: str, resolve: Resolve, n_labels: int) -> None:
        self._text = text
        self._resolve = resolve
        self._tokens = ["", *reversed(_TOKEN.findall(text))]
        self._follow = [0]
        self.admitting = [0] * n_labels
        whole = self._choice(depth=0)
        if self._tokens[-1]:
            raise self._error("a ')' closes no bracket")
        self._link(_START, whole.first)
        self.last = whole.last | (_START if whole.optional else 0)

    def following(self, items: int) -> int:
        followers = 0
        for item in _members(items):
            followers |= self._follow[item]
        return followers

    def _link(self, items: int, followers: int) -> None:
        for item in _members(items):
            self._follow[item] |= followers

    def _choice(self, depth: int) -> _Part:
        limits.EXPRESSION_DEPTH.check(depth)
        part = self._sequence(depth)
        while self._tokens[-1] == "|":
            self._tokens.pop()
            first, last, optional = self._sequence(depth)
            part = _Part(part.first | first, part.last | last, part.optional or optional)
        return part

    def _sequence(self, depth: int) -> _Part:
        part = self._repetition(depth)
        while self._tokens[-1] not in ("", "|", ")"):
            first, last, optional = self._repetition(depth)
            self._link(part.last, first)
            part = _Part(
                part.first | (first if part.optional else 0),
                last | (part.last if optional else 0),
                part.optional and optional,
            )
        return part

    def _repetition(self, depth: int) -> _Part:
        part = self._atom(depth)
        while self._tokens[-1] in ("*", "+", "?"):
            sign = self._tokens.pop()
            if sign != "?":
                self._link(part.last, part.first)
            if sign != "+":
                part = part._replace(optional=True)
        return part

    def _atom(self, depth: int) -> _Part:
        token = self._tokens.pop()
        if token == "(":
            part = self._choice(depth + 1)
            if self._tokens.pop() != ")":
                raise self._error("a '(' is not closed")
            return part
        labels: Iterable[int]
        if token == "." or token.casefold() == "any":
            labels = range(len(self.admitting))
        elif _NAME.fullmatch(token):
            labels = self._resolve(token[1:-1] if token[0] in "\"'" else token)
        elif token in ('"', "'"):
            raise self._error("a quoted name is empty or not closed")
        else:
            place = f"where '{token}' stands" if token else "at the end"
            raise self._error(f"a name is missing {place}; the signs are ( | ) * + ? and .")
        limits.PATTERN_ITEMS.check(len(self._follow))
        item = 1 << len(self._follow)
        self._follow.append(0)
        for label in labels:
            self.admitting[label] |= item
        return _Part(item, item, optional=False)

    def _error(self, problem: str) -> InputError:
        return InputError(f"in the pattern '{self._text}': {problem}")


def _members(items: int) -> Iterator[int]:
    while items:
        yield (item := items.bit_length() - 1)
        items ^= 1 << item
