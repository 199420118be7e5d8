"""A label on trial: its own objects, and impostors that a good rule would catch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.language.expressions import fold
from csp_iu.learning.census import Census, Grades

MOST_EXCEPTIONS = 0.1  # The share of the cases that may break a rule. Masks have mistakes too.
# The shares of the cases that a bound is tried without.
_LEFT_OUT = (0, 0.02, 0.06, MOST_EXCEPTIONS)
_MOST_PARTNERS = 4
_GRADE_OF_SPECKS = 2


def is_a_thing(word: str) -> bool:
    """Whether rules can be about a label. The background has no place or shape of its own."""
    return fold(word) not in ("", "background")


class Claim(IntEnum):
    """What a sentence makes. A later kind is likelier to fail in new masks."""

    BAN = 0
    DEMAND = 1
    BOUND = 2  # on a measure or an amount, as far as the masks happened to go


class Sentences(NamedTuple):
    """Sentences of one form, by number. `broken` and `tested` are (a trial's rows, sentences)."""

    wording: Callable[[int], str]
    broken: Bools
    tested: Bools | None = None  # None if every object tests them
    converse: Callable[[int], str] | None = None  # the same rule, said of its target
    claim: Claim = Claim.DEMAND
    reach: float = 1  # less for a form that misses mistakes which impostors do not show
    mirrored: Bools | None = None  # `broken`, for a sentence with a direction, if that is reversed


@dataclass(frozen=True, eq=False)
class Trial:
    """One label under one of its filters, against some objects of a census.

    The first of the `rows` are the label's own. The others are impostors: objects of other labels,
    as if they had been given this one by mistake. Numbers are fitted to the `known` own ones.
    """

    census: Census
    words: Sequence[str]  # for each label, or empty if no sentence can spell it
    label: int
    level: int  # the number of the filter
    rows: Ints
    known: Bools
    cases: Ints  # of the own rows, in order: their masks or, if those are few, themselves

    @cached_property
    def subject(self) -> str:
        return self.filtered(self.label)

    def filtered(self, label: int) -> str:
        if least := self.census.filters[label, self.level]:
            return f"{self.words[label]} with {self.size_bound('>=', least)}"
        return self.words[label]

    def size_bound(self, sign: str, size: float) -> str:
        measure, unit = "volume" if self.census.is_of_volumes else "area", self.census.unit
        number = np.format_float_positional(size, trim="-")
        return f"{measure} {sign} {number}{'' if unit == '%' else ' '}{unit}"

    @cached_property
    def others(self) -> Ints:
        """The labels that a ban may name."""
        is_other = np.array(list(map(is_a_thing, self.words))) & self.census.best_grades.any(axis=0)
        is_other[self.label] = False
        return np.flatnonzero(is_other)

    @cached_property
    def partners(self) -> list[int]:
        """The labels that it touches in the most cases. Specks and wrong masks make no partner."""
        is_sizable = self.census.grade[self.rows, None] > _GRADE_OF_SPECKS
        touches = self.by_case((self.related("touches") > 0) & is_sizable)[self.known_cases]
        shares = touches.mean(axis=0) * np.array(self.words, bool)
        ranked = np.argsort(-shares, kind="stable")[:_MOST_PARTNERS].tolist()
        return [each for each in ranked if shares[each] > MOST_EXCEPTIONS]

    @cached_property
    def case_starts(self) -> Ints:
        """The first row of each case."""
        return np.flatnonzero(np.diff(self.cases, prepend=-1))

    @property
    def known_cases(self) -> Bools:
        return self.known[self.case_starts]

    def by_case(self, marked: Bools) -> Bools:
        """Whether any own row of each case is marked."""
        return np.asarray(np.logical_or.reduceat(marked[: len(self.cases)], self.case_starts))

    def related(self, kind: str, side: str | None = None) -> Grades:
        return self.census.related(kind, side)[self.rows]

    @cached_property
    def in_same_mask(self) -> Grades:
        """(rows, others): the best grade of each other label in an object's mask, or 0."""
        return self.census.best_grades[self.census.mask[self.rows]][:, self.others]

    def totals(self, values: Floats) -> Floats:
        """For each row, the sum of a value over the label's objects in its mask, with itself."""
        masks, own = self.census.mask[self.rows], len(self.cases)
        totals = np.bincount(masks[:own], values[:own], len(self.census.masks))[masks]
        return np.asarray(totals + values * (np.arange(len(values)) >= own))

    def extremes(self, values: Floats) -> list[float]:
        """The greatest known value, and then the greatest without more and more of the cases."""
        greatest = np.maximum.reduceat(values[: len(self.cases)], self.case_starts)
        ranked = np.sort(greatest[self.known_cases & np.isfinite(greatest)])[::-1]
        places = sorted({int(share * len(ranked)) for share in _LEFT_OUT})
        return [float(ranked[each]) for each in places if len(ranked)]
