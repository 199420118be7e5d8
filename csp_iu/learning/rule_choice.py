"""Of the sentences that masks support, the few that would expose the most mistakes.

A sentence is worth as much as the impostors that it catches, and less the more exceptions it has.
Within a family they are chosen greedily, as in set cover, so that none repeats another's work.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.language.sentence_grammar import keywords
from csp_iu.learning import candidates
from csp_iu.learning.census import Census
from csp_iu.learning.trials import MOST_EXCEPTIONS, Claim, Sentences, Trial, is_a_thing

LEAST_CASES = 5
_MOST_OBJECTS_EXCEPTED = 0.02  # Where the cases are objects, which come in thousands.
_IMPOSTORS_DRAWN = 2_000
_IMPOSTOR_POWER = 1 / 3  # One is drawn by this power of its size, as a violation is rated.
# Chance must have been due to break a rule this often, beyond twice its exceptions.
_LEAST_EXPECTED = 3
# A rate of exceptions is taken over this many more cases, so that two or three hide no rule.
_SPARE_CASES = 60
_NEGLIGIBLE_RATE = 0.005
_LEAST_GAIN = 0.15  # A rule's worth, times the share of the impostors that only it catches.
_AS_GOOD = 0.97  # A plainer sentence with this share of the best gain is taken instead.
_MOST_RULES, _FEWEST_FOR_A_LABEL = 64, 4  # More would not be read.


_NUMBERS = re.compile(r"(?<== )[\d.]+|(?<=at most )\d+")
_FILTER = re.compile(r" with (area|volume) >= [\d.]+(%| \w+)")

Form = Callable[[Trial], Iterator[Sentences]]


class Family(NamedTuple):
    """Forms of sentence that do the same work. A label gets at most `most` of them."""

    forms: Sequence[Form]
    most: int
    is_against_specks: bool = False  # and so need catch no impostor
    takes_filters: bool = True


class Repertoire(NamedTuple):
    """Rules for solving never ask for a label. Validation thins them, so they have no quota."""

    families: Sequence[Family]
    is_for_solving: bool = False


FOR_CHECKING = Repertoire(
    (
        Family([candidates.bans, candidates.company], 3),
        Family([candidates.enclosures, candidates.contacts, candidates.flanks], 2),
        Family([candidates.edges, candidates.places], 3),
        Family(
            [candidates.shapes, candidates.border_shares, candidates.covers, candidates.counts], 2
        ),
        Family([candidates.least_sizes, candidates.speck_counts], 1, is_against_specks=True),
    )
)
# Rules on an object's centre or box are left out: they take seconds to solve when they are broken.
FOR_SOLVING = Repertoire(
    (
        Family([candidates.border_bans], 8, takes_filters=False),
        Family([candidates.edges], 2),
        Family([candidates.contacts], 1),
        Family([candidates.enclosures, candidates.flanks], 2),
        Family([candidates.border_shares], 1),
        Family([candidates.counts], 1),
        Family([candidates.least_sizes], 1, is_against_specks=True),
    ),
    is_for_solving=True,
)
# These speak of a whole mask, so objects cannot be their cases.
_OF_MASKS = (candidates.covers, candidates.counts, candidates.company, candidates.speck_counts)


class Choice(NamedTuple):
    """`broken` and `tested` are cases, also those that it was not chosen by."""

    sentence: str
    label: int
    broken: Ints
    tested: Ints
    claim: Claim = Claim.DEMAND


class _Option(NamedTuple):
    trial: Trial
    sentences: Sentences
    number: int
    worth: float

    @property
    def caught(self) -> Bools:
        return _caught(self.trial, self.sentences.broken[:, [self.number]])[:, 0]

    @property
    def sentence(self) -> str:
        return self.sentences.wording(self.number)

    def is_among(self, chosen: set[str]) -> bool:
        converse = self.sentences.converse
        return converse is not None and converse(self.number) in chosen

    def choice(self) -> Choice:
        trial, sentences, at = self.trial, self.sentences, self.number
        cases = trial.cases[trial.case_starts]
        broken, tested = (cases[marks[:, at]] for marks in _by_case(trial, sentences))
        return Choice(self.sentence, trial.label, broken, tested, sentences.claim)


@dataclass(frozen=True, eq=False)
class Chooser:
    """A *case* is a mask or, where masks are too few to count, an object."""

    census: Census
    names: Sequence[str]
    repertoire: Repertoire

    @property
    def counts_objects(self) -> bool:
        return len(self.census.masks) < LEAST_CASES

    def choose(self, known: Bools) -> list[Choice]:
        """By the masks that are marked."""
        shown = np.flatnonzero(self.census.best_grades[known].any(axis=0)).tolist()
        subjects = [each for each in shown if is_a_thing(self._words[each])]
        quota = max(_MOST_RULES // max(len(subjects), 1), _FEWEST_FOR_A_LABEL)
        choices: list[Choice] = []
        for label in subjects:
            found = self._about(label, known, {each.sentence for each in choices})
            best = sorted(range(len(found)), key=lambda at: -found[at][0])
            kept = best if self.repertoire.is_for_solving else best[:quota]
            choices += (found[at][1] for at in sorted(kept))
        return choices

    @cached_property
    def _words(self) -> list[str]:
        return [_as_word(name) for name in self.names]

    def _about(self, label: int, known: Bools, earlier: set[str]) -> list[tuple[float, Choice]]:
        """A label's rules, each with its gain."""
        impostors, shares = self._impostors(label, known)
        trials = list(self._trials(label, impostors, known))
        found = list(self._presence(label, known))
        for family in self.repertoire.families:
            forms = [
                each for each in family.forms if not (self.counts_objects and each in _OF_MASKS)
            ]
            options = [
                option
                for form in forms
                for trial in trials
                if family.takes_filters or not trial.level
                for sentences in form(trial)
                for option in self._supported(trial, sentences, known, shares, family)
            ]
            if family.is_against_specks:
                said = {_NUMBERS.sub("", choice.sentence) for _, choice in found}
                new = [each for each in options if _NUMBERS.sub("", each.sentence) not in said]
                found += ((each.worth, each.choice()) for each in new[: family.most])
            else:
                found += _cover(options, shares, family.most, earlier)
        return found

    def _presence(self, label: int, known: Bools) -> Iterator[tuple[float, Choice]]:
        """That nearly every mask has the label. A solver would invent an object to obey that."""
        lacks = self.census.best_grades[:, label] == 0
        rate = lacks[known].mean()
        if rate <= MOST_EXCEPTIONS and not (self.counts_objects or self.repertoire.is_for_solving):
            sentence, masks = f"at least 1 {self._words[label]}", np.arange(len(known))
            worth = _worth(lacks[known].sum(), known.sum())
            yield _LEAST_GAIN * worth, Choice(sentence, label, masks[lacks], masks, Claim.BOUND)

    def _impostors(self, label: int, known: Bools) -> tuple[Ints, Floats]:
        """An even sample of the other labels' objects, and each one's share of the draws."""
        rows = np.flatnonzero((self.census.label != label) & known[self.census.mask])
        ends = np.cumsum(self.census.size[rows] ** _IMPOSTOR_POWER)
        if not len(rows):
            return rows, ends
        marks = (np.arange(_IMPOSTORS_DRAWN) + 0.5) * ends[-1] / _IMPOSTORS_DRAWN
        drawn, draws = np.unique(np.searchsorted(ends, marks), return_counts=True)
        return rows[drawn], draws / _IMPOSTORS_DRAWN

    def _trials(self, label: int, impostors: Ints, known: Bools) -> Iterator[Trial]:
        census = self.census
        for level in range(census.filters.shape[1]):
            own = np.flatnonzero((census.label == label) & (census.grade > level))
            cases = own if self.counts_objects else census.mask[own]
            is_known = known[census.mask[own]]
            if len(np.unique(cases[is_known])) >= LEAST_CASES:
                rows = np.concatenate([own, impostors])
                yield Trial(census, self._words, label, level, rows, is_known, cases)

    def _supported(
        self, trial: Trial, sentences: Sentences, known: Bools, shares: Floats, family: Family
    ) -> Iterator[_Option]:
        """Those that enough cases test, that few break, and that chance does not explain."""
        exceptions, tests = (each[trial.known_cases].sum(0) for each in _by_case(trial, sentences))
        is_supported = (tests >= LEAST_CASES) & (exceptions <= MOST_EXCEPTIONS * tests)
        if self.counts_objects:  # Few must break it, and those must not be the giants.
            sizes = self.census.size[trial.rows[: len(trial.cases)]]
            is_supported &= exceptions <= _MOST_OBJECTS_EXCEPTED * tests
            is_supported &= sizes @ sentences.broken[: len(sizes)] <= MOST_EXCEPTIONS * sizes.sum()
        if not family.is_against_specks:
            expected = shares @ _caught(trial, sentences.broken) * trial.known_cases.sum()
            is_supported &= expected >= _LEAST_EXPECTED + 2 * exceptions
        if sentences.mirrored is not None:  # In a view from above, no direction is special.
            in_reverse = trial.by_case(sentences.mirrored)[trial.known_cases].sum(0)
            is_supported &= in_reverse >= _LEAST_EXPECTED + 2 * exceptions
        if trial.level and self.repertoire.is_for_solving:  # The filter is a fitted number too.
            sentences = sentences._replace(claim=Claim.BOUND)
        # A false alarm costs the same whichever label raises it, so the rate is among all masks.
        cases = len(trial.cases) if self.counts_objects else known.sum()
        for at in np.flatnonzero(is_supported).tolist():
            yield _Option(trial, sentences, at, sentences.reach * _worth(exceptions[at], cases))


def _worth(exceptions: int, cases: int) -> float:
    """It falls with the logarithm of the rate of exceptions, to 0 where that is too high."""
    rate = exceptions / (cases + _SPARE_CASES) + _NEGLIGIBLE_RATE
    return max(float(np.log(MOST_EXCEPTIONS / rate)), 0)


def _by_case(trial: Trial, sentences: Sentences) -> tuple[Bools, Bools]:
    """(cases, sentences): which break each, and which could have."""
    broken = trial.by_case(sentences.broken)
    if sentences.tested is None:
        return broken, np.ones_like(broken)
    return broken, trial.by_case(sentences.tested)


def _caught(trial: Trial, broken: Bools) -> Bools:
    """(impostors, sentences). One that is too small for the filter gets away."""
    own, census = len(trial.cases), trial.census
    is_large = census.size[trial.rows[own:]] >= census.filters[trial.label, trial.level]
    return np.asarray(broken[own:] & is_large[:, None])


def _cover(
    options: Sequence[_Option], shares: Floats, most: int, earlier: set[str]
) -> Iterator[tuple[float, Choice]]:
    """The best options, with their gains. What another label's rule says already is no gain."""
    if not options:
        return
    left = np.array([each.worth * each.caught for each in options], np.float32)
    if said := [at for at, each in enumerate(options) if each.is_among(earlier)]:
        left = (left - left[said].max(axis=0)).clip(0)
    gists = np.array([_gist(each.sentence) for each in options])
    for _ in range(most):
        gains = left @ shares.astype(np.float32)
        best = int(np.argmax(gains >= _AS_GOOD * gains.max()))
        if gains[best] < _LEAST_GAIN:
            return
        yield float(gains[best]), options[best].choice()
        left = (left - left[best]).clip(0)
        left[gists == gists[best]] = 0


def _gist(sentence: str) -> str:
    """Sentences that differ only in their filters and numbers would read as one, said twice."""
    return _NUMBERS.sub("", _FILTER.sub("", sentence))


def _as_word(name: str) -> str:
    """A label's name as a sentence must spell it, or nothing if no sentence can."""
    if name.isascii() and name.isidentifier() and name.lower() not in keywords():
        return name
    quotes = (f"{mark}{name}{mark}" for mark in "\"'" if mark not in name and name.isprintable())
    return next(quotes, "")
