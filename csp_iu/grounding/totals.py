"""Rules on a whole labelling: how many objects it has, how much a label covers, and `if`."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.grounding.lazy_rule import LazyRule, any_of, bits_of, label_costs_of
from csp_iu.grounding.membership import Membership
from csp_iu.grounding.moves import NO_MOVE, Hint, Moves, regret
from csp_iu.judge import Objects, Offences, RuleContext
from csp_iu.judge.object_rules import MISSING_OBJECT
from csp_iu.language import Implication, LabelSet, Rule, Tally, Threshold, Total, filters_of
from csp_iu.network import NO_HINT, OFF, ON, Auxiliary, Cut, Literal

_MOST_COMPARED = 1000
# A new object that must pass filters is tried from this many places.
_MOST_SEEDS = 4


def _at_least(owner: LazyRule, terms: dict[Literal, int], least: int, price: float) -> Cut:
    """The true terms sum to `least`. A soft rule may fall short, at a price for each unit."""
    if not owner.hard:
        most_missing = least - sum(min(coefficient, 0) for coefficient in terms.values())
        for bit in range(most_missing.bit_length()):
            terms[Auxiliary((owner, "short", bit), price * 2**bit), ON] = 2**bit
    elif least > sum(max(coefficient, 0) for coefficient in terms.values()):
        return Cut(())
    if least == 1 and min(terms.values(), default=1) >= 1:
        return Cut(tuple(terms))
    return Cut(tuple(terms), tuple(terms.values()), least)


class Coverage(LazyRule):
    def __init__(
        self, context: RuleContext, rule: Rule, subject: LabelSet, threshold: Threshold
    ) -> None:
        super().__init__(context, rule)
        self._sizes, self._limit, self._steps_a_pixel, *_ = context.area_limit(threshold)
        self._labels, self._subject = subject, bits_of(subject)
        self._sign = 1 if threshold.at_least else -1

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        if not len(self.offences(labels)):
            return
        members = any_of(range(len(labels)), self._subject)
        if filters_of(self._labels):
            members = tuple((Auxiliary((self, "counts", each)), ON) for each in range(len(labels)))
            yield from self._counted_rightly(Membership(self.search, self._labels, labels))
        terms = dict(zip(members, (self._sign * self._sizes).tolist(), strict=True))
        yield _at_least(self, terms, self._sign * self._limit, self.weight / self._steps_a_pixel)

    def _counted_rightly(self, membership: Membership) -> Iterator[Cut]:
        """Under filters an auxiliary says whether a region counts. It may err only to our loss."""
        wrong_way, value = (False, OFF) if self._sign > 0 else (True, ON)
        for region in np.flatnonzero(membership.is_member == wrong_way).tolist():
            yield from membership.unless_flipped(
                region, (Auxiliary((self, "counts", region)), value)
            )

    def mend(self, labels: Ints, costs: Floats) -> Iterable[Hint]:
        """Turn the regions that lose least by it, and hold those that already help."""
        if not len(offences := self.offences(labels)):
            return []
        wanted = self._subject if self._sign > 0 else ~self._subject
        helps = self.context.holds(self._labels)[labels] == (self._sign > 0)
        others = np.flatnonzero(~helps)
        area = self._sizes[others] / self._steps_a_pixel
        prices = regret(costs, labels, others, wanted) / area
        order = np.argsort(prices, kind="stable")
        enough = np.searchsorted(np.cumsum(area[order]), offences.sizes[0]) + 1
        order = order[: (enough + 1) // 2]
        turned = others[order[prices[order] < (np.inf if self.hard else self.weight)]].tolist()
        return [(region, wanted) for region in turned + np.flatnonzero(helps).tolist() if turned]


class ObjectCount(LazyRule):
    def __init__(self, context: RuleContext, rule: Rule, subject: LabelSet, tally: Tally) -> None:
        super().__init__(context, rule)
        self._labels, self._subject = subject, bits_of(subject)
        self._least, self._most = tally

    def _objects(self, labels: Ints) -> list[list[int]]:
        """The regions of each object, largest first."""
        objects = Objects(self.context, labels, [self._labels])
        by_size = np.argsort(-objects.area, kind="stable")
        return [each.tolist() for each in Offences.of_objects(objects, by_size, str).places()]

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        objects, membership = self._objects(labels), Membership(self.search, self._labels, labels)
        if len(objects) < self._least:
            yield from self._too_few(objects, membership)
        elif self._most is not None and len(objects) > self._most:
            yield from membership.widened(
                self._too_many(objects, self._most, auxiliaries_on, costs)
            )

    def _too_many(
        self,
        objects: list[list[int]],
        most: int,
        auxiliaries_on: Container[Auxiliary],
        costs: Floats | None,
    ) -> Iterator[Cut]:
        if self.hard:
            yield Cut(((self._numbers(most + 1), OFF),))
        if not most and not filters_of(self._labels):  # No region may have the labels, or come to.
            for region in range(len(self.context.graph)):
                yield Cut(((region, ~self._subject), *self.or_penalised(region, self._subject)))
            return
        subject, unpenalised = self._subject, []
        for regions in objects:
            if self.hard:
                unpenalised.append(regions)
            elif not self.is_penalised(regions, subject, auxiliaries_on):
                yield from self.penalties_spread(regions, subject)
                if not any(self.penalty(each, subject) in auxiliaries_on for each in regions):
                    unpenalised.append(regions)
        if extras := unpenalised[most:]:
            label_costs = label_costs_of(self._labels, costs)
            yield from self._each_one_too_many(extras, unpenalised[:most], label_costs)

    def _numbers(self, least: int) -> Auxiliary:
        """On when the subject has at least that many objects.

        All rules on the subject share it, so counts that contradict each other do so outright.
        """
        return Auxiliary(("objects", self._labels, least))

    def _each_one_too_many(
        self, extras: list[list[int]], kept: list[list[int]], label_costs: Floats | None
    ) -> Iterator[Cut]:
        """Of each extra object and the kept ones, one must go, or two must join across a layer."""
        subject, kept_gone, kept_grow = self._subject, list[Literal](), list[Literal]()
        for regions in kept:
            gone, links = self.all_gone(regions, subject)
            kept_gone.append(gone)
            yield from links
        for regions in kept[1:]:
            kept_grow += any_of(self.search.rim(regions, label_costs), subject)
        goals = set(self.search.rim(list(chain(*kept))))
        for extra in extras:
            gone, links = self.all_gone(extra, subject)
            yield from links
            for separator in self.search.separators(extra, goals, label_costs) if kept else [[]]:
                yield Cut((gone, *kept_gone, *kept_grow, *any_of(separator, subject)))

    def _too_few(self, objects: list[list[int]], membership: Membership) -> Iterator[Cut]:
        """Objects are counted by their leaders: a leader is joined to no earlier region."""
        if self.hard:
            for number in range(1, min(self._least, _MOST_COMPARED) + 1):
                yield Cut(((self._numbers(number), ON),))
        subject, regions = self._subject, range(len(self.context.graph))
        price = self.weight * MISSING_OBJECT * max(self.context.graph.total_area, 1)
        if self._least == 1 and not filters_of(self._labels):
            yield _at_least(self, dict.fromkeys(any_of(regions, subject), 1), 1, price)
            return
        leaders = []
        for region in regions:
            leaders.append(leader := Auxiliary((self, "leads", region)))
            yield Cut(((leader, OFF), (region, subject)))
            for earlier in self.search.neighbours(region):
                if earlier < region:
                    yield Cut(((leader, OFF), (earlier, ~subject)))
        yield _at_least(self, dict.fromkeys(zip(leaders, repeat(ON)), 1), self._least, price)
        for region in membership.rejected:
            yield from membership.unless_flipped(region, (leaders[region], OFF))
        for members in objects:
            inside = set(members)
            for region in members[1:]:
                path = self._path_to_earlier(region, inside)
                yield Cut(((leaders[region], OFF), *any_of(path, ~subject)))

    def _path_to_earlier(self, start: int, members: set[int]) -> list[int]:
        """A shortest path through an object to an earlier region, without its start."""
        paths: dict[int, list[int]] = {}
        for region, parent in self.search.walk(start, members):
            paths[region] = [] if region == start else [*paths[parent], region]
            if region < start:
                break
        return paths[region]

    def mend(self, labels: Ints, costs: Floats) -> Iterable[Hint]:
        objects = self._objects(labels)
        if len(objects) < self._least:
            return self._start_an_object(labels, costs, objects) if self.hard else []
        if self._most is None or len(objects) <= self._most:
            return []
        return self._join_or_remove(labels, costs, objects, self._most)

    def _join_or_remove(
        self, labels: Ints, costs: Floats, objects: list[list[int]], most: int
    ) -> Iterator[Hint]:
        """Keep the objects that are dearest to remove. Each of the others goes, or joins one."""
        subject, moves = self._subject, Moves(self.search, labels, costs, set())
        regrets = regret(costs, labels, np.fromiter(chain(*objects), np.int64), ~subject)
        prices = np.add.reduceat(regrets, np.cumsum([0, *map(len, objects[:-1])]))
        objects = [objects[each] for each in np.argsort(-prices, kind="stable").tolist()]
        kept, area = set(chain(*objects[:most])), self.context.graph.area
        for regions in objects[most:]:
            abandoned = moves.relabel(regions, ~subject)
            joined = moves.connect(regions, subject, kept, abandoned.price)
            best = min(abandoned, joined)
            is_worth_it = self.hard or best.price < self.weight * area[regions].sum()
            yield from best.hints if is_worth_it and best.hints else [NO_HINT]

    def _start_an_object(self, labels: Ints, costs: Floats, objects: list[list[int]]) -> list[Hint]:
        """Turn the cheapest region that is clear of all objects, or else cut one off."""
        subject = self._subject
        taken = [region for regions in objects for region in regions]
        prices = regret(costs, labels, np.arange(len(labels)), subject)
        prices[taken + self.search.rim(taken)] = np.inf
        anchors = [(regions[0], subject) for regions in objects]
        if prices.min(initial=np.inf) < np.inf:
            return [*self._grown_to_pass(labels, costs, prices, len(objects)), *anchors]
        if not objects:
            return []
        rims = {region: self.search.neighbours(region) for region in objects[0]}
        cut = min(
            rims, key=lambda each: regret(costs, labels, np.array(rims[each], int), ~subject).sum()
        )
        return [(cut, subject), *((region, ~subject) for region in rims[cut])]

    def _grown_to_pass(
        self, labels: Ints, costs: Floats, prices: Floats, number: int
    ) -> list[Hint]:
        """A new object, from one of the cheapest regions. Under filters it may have to grow."""
        if filters_of(self._labels):
            moves, best = Moves(self.search, labels, costs, set()), NO_MOVE

            def adds_one(trial: Ints) -> bool:
                return len(Objects(self.context, trial, [self._labels])) > number

            for seed in np.argsort(prices, kind="stable")[:_MOST_SEEDS].tolist():
                best = min(best, moves.swell([seed], self._subject, adds_one, best.price))
            if best.hints:
                return best.hints
        return [(int(prices.argmin()), self._subject)]


def total(context: RuleContext, rule: Rule, shape: Total) -> Coverage | ObjectCount:
    if isinstance(shape.limit, Tally):
        return ObjectCount(context, rule, shape.subject, shape.limit)
    return Coverage(context, rule, shape.subject, shape.limit)


class Implied(LazyRule):
    """`if P then Q`, as a choice: Q is enforced, or one of the ways for P to fail is.

    Each has an auxiliary, its *gate*, and its cuts hold only while that is on.
    """

    def __init__(self, context: RuleContext, rule: Rule, shape: Implication) -> None:
        super().__init__(context, rule)
        failures = (
            total(context, Rule(rule.source, each), each) for each in _denials(shape.premise)
        )
        conclusion = total(context, replace(rule, shape=shape.conclusion), shape.conclusion)
        self._ways = [conclusion, *failures]

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        if not len(self.offences(labels)):
            return
        gates = [Auxiliary((self, "gate", number)) for number in range(len(self._ways))]
        yield Cut(tuple((gate, ON) for gate in gates))
        for gate, way in zip(gates, self._ways, strict=True):
            for literals, coefficients, least in way.cuts(labels, auxiliaries_on, costs):
                if coefficients is not None:
                    enough = least - sum(min(each, 0) for each in coefficients)
                    coefficients = (*coefficients, max(enough, 0))
                yield Cut((*literals, (gate, OFF)), coefficients, least)

    def mend(self, labels: Ints, costs: Floats) -> Iterable[Hint]:
        """Take away rather than invent, where some way allows that."""
        if not self.hard or not len(self.offences(labels)):
            return []
        return min(self._ways, key=lambda way: way.offences(labels).is_shortfall).mend(
            labels, costs
        )


def _denials(premise: Total) -> Iterator[Total]:
    if isinstance(limit := premise.limit, Threshold):
        yield replace(premise, limit=limit.negation)
        return
    if limit.least:
        yield replace(premise, limit=Tally(0, limit.least - 1))
    if limit.most is not None:
        yield replace(premise, limit=Tally(limit.most + 1, None))
