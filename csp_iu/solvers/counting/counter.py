"""The count of a network, as a product over its independent parts.

A part is counted by `dynamic_programming` or, under lazy constraints, by listing. Rules on
objects get a decision diagram. Where none fits, easy sets of labellings near one witness are
counted exactly, which gives a lower bound.
"""

import heapq
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget
from csp_iu.graphs import components, grouped
from csp_iu.network import Network
from csp_iu.solvers.counting.dynamic_programming import LAYER_WORDS, Layout, Tally, lay_out, sweep
from csp_iu.solvers.counting.orders import candidate_orders, graph_of, independent_set
from csp_iu.solvers.listing.arcs import live_arcs
from csp_iu.solvers.listing.diagram import diagram_of, object_sums
from csp_iu.solvers.listing.ordered_search import OrderedSearch, live_constraints
from csp_iu.solvers.listing.possible import find_witness

# Setting up a sweep costs more than counting a small component, so several share one.
_SMALL_COMPONENT, _COMPONENTS_A_SWEEP = 12, 32
# Orders are raced with few states, and within an effort that is states times steps.
_FIRST_STATES, _FIRST_EFFORT = 128, 500_000
# The next sweep has up to so many times the states. One that could grow little is not worth it.
_MOST_GROWTH, _LEAST_GROWTH = 8, 1.5
_SURVIVING_SHARE = 1 / 4  # of the orders, at each round of the race
_TOO_MANY_TO_LIST = 10**12

# Shares of the time that is left. Each method leaves some for those that follow if it fails.
_DIAGRAM_SHARE, _SAME_OBJECTS_SHARE, _SCATTERED_SHARE, _SWEEP_SHARE = 0.5, 0.4, 0.7, 0.8
_WITNESS_SHARE, _PLAINEST_WITNESS_SHARE = 0.25, 0.02
_WITNESS_SECONDS = 0.25  # where a witness only improves a bound


@dataclass(frozen=True)
class Count:
    """The number of labellings if `exact`, and otherwise a number that it is not below."""

    value: int
    exact: bool
    interrupted: bool = False


def count(network: Network, budget: Budget | None = None) -> Count:
    """Count the labellings that nothing forbids. Ctrl-C returns the bound so far."""
    best = Count(0, exact=False)
    try:
        for each in _Counter(network, budget or Budget()).counts():
            best = each if each.exact or each.value > best.value else best
    except KeyboardInterrupt:
        return Count(best.value, best.exact, interrupted=True)
    return best


class _Trial(NamedTuple):
    """A sweep that had to drop states."""

    layout: Layout
    tally: Tally
    seconds: float


class _Counter:
    """A network's independent parts, each with a method that gives ever better counts."""

    def __init__(self, network: Network, budget: Budget) -> None:
        self._network, self._budget = network, budget
        self._search = OrderedSearch(network, budget)
        self._allowed = self._search.allowed
        self._arcs = live_arcs(self._search.arcs, self._search.state.roots)
        self._graph = graph_of(self._arcs, self._search.prices)
        self._scopes = [constraint.scope() for constraint in live_constraints(network)]

    def counts(self) -> Iterator[Count]:
        """True lower bounds, of which the last is exact unless a limit is reached."""
        if self._search.finished:
            yield Count(0, exact=True)
            return
        if diagram := diagram_of(self._search, self._budget.portion(_DIAGRAM_SHARE)):
            yield Count(diagram.count(), exact=True)
            return
        if self._scopes or self._search.prices.binding:
            witness, settled = self._witness
            yield Count(int(witness is not None), exact=settled and witness is None)
            if witness is None and (settled or self._scopes):
                return
        if object_sums(self._network):
            most = 0
            for bound in self._near_witness():
                most = max(most, bound)
                yield Count(most, exact=False)
            if most > _TOO_MANY_TO_LIST:
                return
        yield from self._products(*self._parts())

    def _near_witness(self) -> Iterator[int]:
        network, budget, witness = self._network, self._budget, self._witness[0]
        assert witness is not None
        tables = _same_objects(network, witness, budget)
        for each in _Counter(tables, budget.portion(_SAME_OBJECTS_SHARE)).counts():
            yield each.value
        yield from scattered_changes(network, witness, budget.portion(_SCATTERED_SHARE))

    def _products(self, alone: Bools, swept: list[Ints], listed: list[Ints]) -> Iterator[Count]:
        """The parts take turns, so that a hard one cannot starve the rest."""
        factor = _product(self._labels_left(self._allowed)[alone])
        pending = dict(enumerate([*map(self._sweep, swept), *map(self._list, listed)]))
        values, exact, has_easy_bounds = [0] * len(pending), True, False
        while True:
            for index, method in list(pending.items()):
                latest = next(method, None)
                if latest == Count(0, exact=True):
                    yield latest
                    return
                values[index] = max(values[index], latest.value if latest else 0)
                if latest is None or latest.exact:
                    exact &= latest is not None
                    del pending[index]
            if (pending or not exact) and not has_easy_bounds:
                values = list(map(max, values, self._easy_bounds([*swept, *listed])))
                has_easy_bounds = True
            yield Count(factor * math.prod(values), exact and not pending)
            if not pending:
                return

    @cached_property
    def _witness(self) -> tuple[Ints | None, bool]:
        # Listing a part needs a witness. A sweep does not, and may succeed where search fails.
        if self._scopes:
            return find_witness(self._network, self._budget)
        if self._search.prices.binding:
            return find_witness(self._network, self._budget.portion(_WITNESS_SHARE))
        return find_witness(self._network, Budget(_WITNESS_SECONDS))

    def _parts(self) -> tuple[Bools, list[Ints], list[Ints]]:
        """The variables that depend on none, the parts to sweep, and the parts to list."""
        network = self._network
        starts, neighbours = self._graph
        sources = np.repeat(np.arange(len(network.sizes)), np.diff(starts))
        component, _ = components(len(network.sizes), np.column_stack([sources, neighbours]))
        is_soft = any(not each.hard for each in live_constraints(network))
        if self._search.prices.binding or is_soft:
            whole: list[Ints] = [np.arange(len(component))]
            none = np.zeros(len(component), np.bool_)
            return (none, [], whole) if self._scopes else (none, whole, [])
        sizes = np.bincount(component)[component]
        joined = np.zeros(len(component), np.bool_)
        for scope in self._scopes:
            members = np.isin(component, component[scope])
            component[members] = component[members].min(initial=len(component))
            joined |= members
        small = _groups(component, ~joined & (sizes > 1) & (sizes <= _SMALL_COMPONENT))
        swept = _groups(component, ~joined & (sizes > _SMALL_COMPONENT))
        for start in range(0, len(small), _COMPONENTS_A_SWEEP):
            swept.append(np.concatenate(small[start : start + _COMPONENTS_A_SWEEP]))
        return ~joined & (sizes == 1), swept, _groups(component, joined)

    def _sweep(self, part: Ints) -> Iterator[Count]:
        """Race some orders with small tables, and give the best ever larger ones."""
        search, budget, prices = self._search, self._budget, self._search.prices
        layouts: Iterable[Layout] = (
            lay_out(self._arcs, prices, search.state.roots, self._network.sizes, order)
            for order in candidate_orders(self._graph, part)
        )
        states = max(2, min(_FIRST_STATES, _FIRST_EFFORT // len(part)))
        while True:
            trials = []
            for layout in layouts:
                start = budget.elapsed
                if tally := sweep(self._arcs, prices, layout, states, budget):
                    trials.append(_Trial(layout, tally, budget.elapsed - start))
                    yield Count(tally.value, exact=not tally.losses)
                if budget.spent:
                    return
            trials = _survivors(trials)
            affordable = _SWEEP_SHARE * budget.remaining / max(trials[0].seconds, 1e-6)
            growth = min(_MOST_GROWTH, affordable)
            is_full = states * (trials[0].layout.key_words + 1) >= LAYER_WORDS
            if growth < _LEAST_GROWTH or is_full:
                break
            states, layouts = int(states * growth), [trial.layout for trial in trials]
        if prices.binding:  # Where costs never tie, nothing merges, and listing needs no memory.
            yield from self._list(part)

    def _list(self, part: Ints) -> Iterator[Count]:
        """Search through one part, with every other fixed at the witness."""
        free = np.zeros(len(self._network.sizes), np.bool_)
        free[part] = True
        search = OrderedSearch(self._network if free.all() else self._fixed_but(free), self._budget)
        listed = 0
        while True:
            listed += len(search.next_batch())
            yield Count(listed, search.finished)
            if self._budget.spent:
                return

    def _easy_bounds(self, parts: list[Ints]) -> list[int]:
        """For each part, how many labellings differ from a witness only in unrelated variables."""
        if self._witness[0] is None:
            return [0] * len(parts)
        if self._network.ceiling < math.inf and (self._scopes or self._search.prices.binding):
            return [1] * len(parts)
        candidates = np.ones(len(self._network.sizes), np.bool_)
        for scope in self._scopes:
            candidates[scope] = False
        fixed = self._fixed_but(independent_set(self._graph, candidates))
        labels = self._labels_left(OrderedSearch(fixed, self._budget).allowed)[: len(fixed)]
        # A hidden variable may tie visible ones that share no edge; those count once.
        for hidden in fixed.hidden:
            labels[list(hidden.scope)] = 1
        return [_product(labels[part[part < len(fixed)]]) for part in parts]

    def _fixed_but(self, free: Bools) -> Network:
        """The network in which the other visible variables keep their labels in the witness."""
        network, witness = self._network, self._witness[0]
        assert witness is not None
        free = free | (np.arange(len(free)) >= len(network))
        allowed = self._allowed & np.repeat(free, network.sizes)
        allowed[network.starts[: len(network)] + witness] = True
        return network.restricted(allowed)

    def _labels_left(self, allowed: Bools) -> Ints:
        return np.add.reduceat(allowed, self._network.starts[:-1], dtype=np.int64)


def _survivors(trials: list[_Trial]) -> list[_Trial]:
    """The orders that deserve a larger table, best first: those with the highest bounds."""
    ranked = sorted(trials, key=lambda trial: (-trial.tally.value, trial.tally.losses))
    return ranked[: math.ceil(_SURVIVING_SHARE * len(ranked))] if ranked[0].tally.value else ranked


def _groups(component: Ints, members: Bools) -> list[Ints]:
    return grouped(np.flatnonzero(members), component[members])


def _product(numbers: Ints) -> int:
    bases, powers = np.unique(numbers, return_counts=True)
    return math.prod(map(pow, bases.tolist(), powers.tolist()))


def _same_objects(network: Network, witness: Ints, budget: Budget) -> Network:
    """A network without rules on objects, whose labellings those rules cannot tell apart."""
    rules = object_sums(network)
    # A witness with as few objects as can be leaves most variables free.
    allowed = network.allowed.reshape(len(network), -1)
    plain = allowed & np.all([rule.groups < 0 for rule in rules], axis=0)
    plain = np.where(plain.any(axis=1, keepdims=True), plain, allowed)
    search = OrderedSearch(network.restricted(plain.ravel()), budget)
    plainest = search.first(budget.portion(_PLAINEST_WITNESS_SHARE))
    witness = witness if plainest is None else plainest
    harmless = np.all([rule.harmless(witness) for rule in rules], axis=0)
    return replace(network.restricted(harmless.ravel()), lazy=())


def scattered_changes(network: Network, witness: Ints, budget: Budget) -> Iterator[int]:
    """Counts with ever more variables free, and the rest fixed at the witness.

    A diagram stays narrow while few of the variables on its frontier are free.
    """
    lasts = np.max([rule.lasts for rule in object_sums(network)], axis=0)
    fixed = np.arange(network.sizes[0]) == witness[:, None]
    for at_once in itertools.count(1):
        free = _scattered(lasts, at_once)
        if free.all():
            return
        search = OrderedSearch(network.restricted((fixed | free[:, None]).ravel()), budget)
        if (diagram := diagram_of(search, budget)) is None:
            return
        yield diagram.count()


def _scattered(lasts: Ints, at_once: int) -> Bools:
    """Variables of which only so many at once are between their own step and their last."""
    free, ends = np.zeros(len(lasts), np.bool_), [0] * at_once
    for variable, last in enumerate(lasts.tolist()):
        if ends[0] <= variable:
            free[variable] = True
            heapq.heapreplace(ends, last)
    return free
