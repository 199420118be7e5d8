"""Patterns along lines: what is pairwise is written out, and the rest comes as short clauses."""

import math
from collections.abc import Container, Iterable, Iterator
from typing import TypeVar

import numpy as np

from csp_iu import syntax
from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import towards
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.grounding.moves import Hint
from csp_iu.judge import RuleContext
from csp_iu.judge.line_rules import automaton_of, lines_of, rejections
from csp_iu.language import Pattern, Rule
from csp_iu.network import NO_HINT, ON, Auxiliary, Binary, Cut, Fragment, Literal, Unary, label_bits

_Source = TypeVar("_Source")

_MOST_CUTS_A_LINE = 16
# Keeps a region as it is where a change would cost nothing.
_RELUCTANCE = 1e-9


def pattern_fragment(
    context: RuleContext, rule: Rule, pattern: Pattern, source: _Source
) -> Fragment[_Source]:
    lazy = Patterned(context, rule, pattern)
    if not rule.is_hard:
        return Fragment(source, lazy=(lazy,))
    automaton, lines = lazy.automaton, lazy.lines
    first, last = lines.regions[lines.starts[:-1]], lines.regions[lines.starts[1:] - 1]
    ends = (
        Unary(np.unique(first), _only(automaton.can_begin)),
        Unary(np.unique(last), _only(automaton.can_end)),
    )
    pairs, _ = context.graph.adjacent("directly", towards(pattern.start))
    return Fragment(source, ends, (Binary(pairs, _only(automaton.can_follow)),), (lazy,))


def _only(allowed: Bools) -> Floats:
    return np.where(allowed, 0.0, np.inf)


class Patterned(LazyRule):
    """Every line matches, or under a soft rule its route pays a penalty for all its pixels."""

    def __init__(self, context: RuleContext, rule: Rule, pattern: Pattern) -> None:
        super().__init__(context, rule)
        self.automaton = automaton_of(context.kb, pattern)
        self.lines = lines = lines_of(context.graph, pattern)
        pixels = np.bincount(lines.route_of + 1, lines.pixels, len(lines) + 1)[1:]
        self._penalties = np.full(len(lines), math.inf) if self.hard else self.weight * pixels

    def cost(self, labels: Ints) -> float:
        return float(self._penalties[self._offending(labels)].sum())

    def cuts(
        self, labels: Ints, auxiliaries_on: Container[Auxiliary], costs: Floats | None = None
    ) -> Iterator[Cut]:
        for route in self._offending(labels).tolist():
            penalty = Auxiliary((self, route), float(self._penalties[route]))
            if self.hard or penalty not in auxiliaries_on:
                penalised = () if self.hard else ((penalty, ON),)
                for escapes in self._reasons(self.lines.route(route), labels, costs):
                    yield Cut(escapes + penalised)

    def mend(self, labels: Ints, costs: Floats) -> Iterable[Hint]:
        """Each offending line takes its cheapest match, and later lines build on the earlier."""
        mended = labels.copy()
        for route in self._offending(labels).tolist():
            yield NO_HINT
            regions = self.lines.route(route)
            regrets = _regrets(costs[regions], mended[regions])
            chosen = syntax.cheapest_accepted(self.automaton, regrets)
            if chosen is None:
                continue
            if regrets[np.arange(len(regions)), chosen].sum() < self._penalties[route]:
                mended[regions] = chosen
        for region in np.flatnonzero(mended != labels).tolist():
            yield region, 1 << int(mended[region])

    def _offending(self, labels: Ints) -> Ints:
        return np.flatnonzero(rejections(self.automaton, self.lines, labels) >= 0)

    def _reasons(
        self, regions: Ints, labels: Ints, costs: Floats | None
    ) -> Iterator[tuple[Literal, ...]]:
        """Clauses that one line breaks, such as "this is not wall, or that is not sky".

        As in dual ascent, each is charged its cheapest escape, and regions that have paid in full
        are left free in the next. So together they bound what mending the line costs.
        """
        given = labels[regions, None] == np.arange(self.context.label_count)
        own = 1.0 - given if costs is None else costs[regions]
        regrets = _regrets(own, labels[regions])
        possible = regrets < np.inf
        paid = np.zeros(len(regions))
        for _ in range(_MOST_CUTS_A_LINE):
            if (doomed := syntax.doomed_sets(self.automaton, given, possible)) is None:
                return
            escapes = possible & ~doomed
            held = np.flatnonzero(escapes.any(axis=1))
            yield tuple((int(regions[at]), label_bits(escapes[at].nonzero()[0])) for at in held)
            if not len(held):
                return
            owed = regrets[held].min(axis=1, where=escapes[held], initial=np.inf) - paid[held]
            paid[held] += owed.min()
            settled = held[owed == owed.min()]
            given[settled] = possible[settled]


def _regrets(costs: Floats, labels: Ints) -> Floats:
    """What each label adds to the cost of the present one. Any change adds something."""
    present = np.arange(len(labels)), labels
    own = np.where(costs[present] < np.inf, costs[present], 0.0)
    regrets: Floats = np.maximum(costs - own[:, None], _RELUCTANCE)
    regrets[present] = 0.0
    return regrets
