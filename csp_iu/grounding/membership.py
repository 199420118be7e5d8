"""What would have to change for a region to enter or leave a label set that may have filters.

A cut for plain labels stays sound under filters once each literal "this region leaves the labels"
is widened to "or its object no longer passes".
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.grounding.lazy_rule import any_of, bits_of
from csp_iu.grounding.region_search import RegionSearch
from csp_iu.judge import Objects
from csp_iu.language import Area, Bound, LabelSet, filters_of
from csp_iu.network import OFF, ON, Auxiliary, Cut, Literal, label_bits

# More literals than this are named once by an auxiliary, and not repeated in every clause.
_MOST_REPEATED = 8


class Membership:
    """Which regions of one labelling are in a label set."""

    def __init__(self, search: RegionSearch, chosen: LabelSet, labels: Ints) -> None:
        self._search, self._labels = search, labels
        self._chosen, self._bits, self._filters = chosen, bits_of(chosen), filters_of(chosen)
        self._of_whole_object: dict[tuple[int, Bound], frozenset[Literal]] = {}
        self._named: set[frozenset[Literal]] = set()

    @cached_property
    def is_member(self) -> Bools:
        if not self._filters:
            return self._search.context.holds(self._chosen)[self._labels]
        passes = np.logical_and.reduce(self._verdicts)
        return np.asarray(np.append(passes, False)[self._objects.of_region])

    @cached_property
    def rejected(self) -> list[int]:
        """The regions that have the labels, in an object that fails a filter."""
        has_label = self._search.context.holds(self._chosen)[self._labels]
        return list(np.flatnonzero(has_label & ~self.is_member).tolist())

    def flips(self, regions: Iterable[int]) -> tuple[Literal, ...]:
        """Literals, now false, of which one is true wherever any of these has come in or left."""
        causes = dict.fromkeys(cause for region in regions for cause in self._causes(region))
        return merged(chain.from_iterable(causes))

    def unless_flipped(self, region: int, *others: Literal) -> Iterator[Cut]:
        """The clause that one of the other literals is true, unless the region flips."""
        literals = list(others)
        for cause in self._causes(region):
            yield from self._add(cause, literals)
        yield Cut(merged(literals))

    def widened(self, cuts: Iterable[Cut]) -> Iterator[Cut]:
        """Cuts for the plain labels, made sound under the filters."""
        if not self._filters:
            yield from cuts
            return
        for cut in cuts:
            literals = list(cut.literals)
            leaving = (each for each, bits in cut.literals if bits == ~self._bits)
            members = (each for each in leaving if isinstance(each, int) and self.is_member[each])
            for cause in dict.fromkeys(chain.from_iterable(map(self._causes, members))):
                yield from self._add(cause, literals)
            yield cut if cut.coefficients else Cut(merged(literals))

    def _add(self, cause: frozenset[Literal], literals: list[Literal]) -> Iterator[Cut]:
        if len(cause) <= _MOST_REPEATED:
            literals += sorted(cause)
            return
        literals.append((Auxiliary(cause), ON))
        if cause not in self._named:
            self._named.add(cause)
            yield Cut(((Auxiliary(cause), OFF), *sorted(cause)))

    def _causes(self, region: int) -> Iterator[frozenset[Literal]]:
        """Sets of literals, one of which must come true if the region is to flip."""
        if not self._bits >> int(self._labels[region]) & 1:
            yield frozenset([(region, self._bits)])
        elif self.is_member[region]:
            yield frozenset([(region, ~self._bits)])
            yield from (self._overturning(region, bound, True) for bound in self._filters)
        else:
            passes = [each[self._objects.of_region[region]] for each in self._verdicts]
            yield self._overturning(region, self._filters[passes.index(False)], False)

    def _overturning(self, region: int, bound: Bound, passes: bool) -> frozenset[Literal]:
        """What could change a filter's verdict on the object that holds a region."""
        number = int(self._objects.of_region[region])
        is_high = passes == bound.threshold.at_least
        if is_high and isinstance(bound.measure, Area):
            return frozenset(any_of(self._large_part(region, bound), ~self._bits))
        if (number, bound) not in self._of_whole_object:
            regions = self._objects.regions_in(np.array([number])).tolist()
            rim, is_monotone = self._search.rim(regions), bound.measure.is_monotone
            shrinks = () if is_monotone and not is_high else any_of(regions, ~self._bits)
            grows = () if is_monotone and is_high else any_of(rim, self._bits)
            if bound.measure.reads != "object":
                read = rim + self._search.across(regions)
                grows = tuple((each, ~label_bits([self._labels[each]])) for each in read)
            self._of_whole_object[number, bound] = frozenset(shrinks + grows)
        return self._of_whole_object[number, bound]

    def _large_part(self, region: int, bound: Bound) -> list[int]:
        """Connected regions round this one that by themselves settle a bound on area."""
        sizes, limit, *_ = self._search.context.area_limit(bound.threshold)
        part, lacking = [], limit + (not bound.threshold.at_least)
        for each, _ in self._search.walk(region, self._labelled):
            part.append(each)
            if (lacking := lacking - sizes[each]) <= 0:
                break
        return part

    @cached_property
    def _objects(self) -> Objects:
        return Objects(self._search.context, self._labels, [LabelSet(self._chosen.indices)])

    @cached_property
    def _labelled(self) -> set[int]:
        return set(self._objects.regions.tolist())

    @cached_property
    def _verdicts(self) -> list[Bools]:
        return [self._objects.compare(bound).passes for bound in self._filters]


def merged(literals: Iterable[Literal]) -> tuple[Literal, ...]:
    """The same clause with one literal for each variable."""
    bits_of_variable: dict[int | Auxiliary, int] = {}
    for variable, bits in literals:
        bits_of_variable[variable] = bits_of_variable.get(variable, 0) | bits
    return tuple(bits_of_variable.items())
