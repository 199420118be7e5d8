"""Covers and counts as sums over parcels, which one inequality states better than many nogoods."""

from collections.abc import Container, Iterator

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.judge import Offences
from csp_iu.language import Rule, Threshold, Total
from csp_iu.network import ON, Auxiliary, Cut, Literal, label_bits
from csp_iu.repairing.nogoods import JudgedRule, regrets_of
from csp_iu.repairing.parcel_judge import Candidate, ParcelJudge


def judged_rule(judge: ParcelJudge, rule: Rule) -> JudgedRule:
    """A sum, if each parcel adds a known amount at most to the rule's total."""
    shape = rule.shape
    if not isinstance(shape, Total) or shape.is_filtered:
        return JudgedRule(judge, rule)
    counts_shapes = not judge.given.merges[list(shape.subject.indices)].any()
    is_plain = not (judge.hiding.any() and judge.given.background.any())
    is_sum = isinstance(shape.limit, Threshold) or (rule.is_hard and counts_shapes and is_plain)
    return _JudgedSum(judge, rule, shape) if is_sum else JudgedRule(judge, rule)


class _JudgedSum(JudgedRule):
    def __init__(self, judge: ParcelJudge, rule: Rule, total: Total) -> None:
        super().__init__(judge, rule)
        self._subject, self._limit = total.subject, total.limit

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        """Changes must make up what is lacking. A soft rule may pay for the rest, in binary."""
        candidate = self._judge.judged(labels)
        if not len(offences := self._offences(candidate)):
            return
        helps, gains, lacking = self._gains(candidate, offences)
        terms: dict[Literal, int] = {
            (parcel, label_bits(np.flatnonzero(helps[parcel]))): int(gains[parcel])
            for parcel in np.flatnonzero(helps.any(axis=1)).tolist()
        }
        if not self.hard and isinstance(self._limit, Threshold):
            area = self._judge.context.area_limit(self._limit)
            for digit in range(max(area.limit, int(area.sizes.sum())).bit_length() + 1):
                price = self._weight * 2**digit / area.steps_a_pixel
                terms[Auxiliary((self, digit), price), ON] = 2**digit
        yield Cut(tuple(terms), tuple(terms.values()), lacking)

    def mend(self, labels: Ints, costs: Floats) -> Iterator[tuple[int, int]]:
        """The parcels that gain most for their cost, until they make up what is lacking."""
        candidate = self._judge.judged(labels)
        if not self.hard or not len(offences := self._offences(candidate)):
            return
        helps, gains, lacking = self._gains(candidate, offences)
        rates = regrets_of(costs, labels, helps) / gains
        for parcel in np.argsort(rates, kind="stable").tolist():
            if lacking > 0 and rates[parcel] < np.inf:
                lacking -= gains[parcel]
                yield parcel, label_bits(np.flatnonzero(helps[parcel]))

    def _gains(self, candidate: Candidate, offences: Offences) -> tuple[Bools, Ints, int]:
        """The labels by which each parcel could help, by how much at most, and what is lacking."""
        labels, limit = candidate.parcel_labels, self._limit
        is_wanted = self._holds(self._subject) == offences.is_shortfall
        helps = is_wanted & ~is_wanted[labels, None]
        if not isinstance(limit, Threshold):
            number = limit.least if offences.is_shortfall else limit.most
            assert number is not None
            return helps, np.ones(len(labels), np.int64), abs(int(offences.measured[0]) - number)
        helps |= self._differs[labels] & self._judge.hiding[:, None]
        if self._feels_erasing:
            helps |= self._is_erased[labels, None] != self._is_erased
        steps_a_pixel = candidate.drawn.context.area_limit(limit).steps_a_pixel
        sizes = self._judge.context.area_limit(limit).sizes
        return helps, sizes, round(offences.sizes[0] * steps_a_pixel)
