"""The chart: the weight with which each symbol derives each stretch of a string.

This is the Cocke-Younger-Kasami algorithm in logarithms, so long strings do not underflow. Time
is cubic in the length at worst, and quadratic for a regular grammar. A closed string has
stretches that run over its end, so one chart serves all its rotations.

The grammar is binarised first: short productions are padded with `EMPTY`, and long ones cut with
helper symbols. Empty and unit productions stay, so trees and counts keep the author's shape. Their
effect is solved once, ahead of any string (Stolcke 1995; Lange and Leiß 2009).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.jit import inlined, kernel
from csp_iu.syntax.grammar import Grammar

EMPTY = 0
HELPER = -1

_TIE_BREAK = 1e-9  # Makes every cycle cost something, so that a best tree is finite.
_NEWTON_STEPS = 100  # Each gains at least a bit in the end, and a double has 53.

_NEGLIGIBLE = -40.0  # A term this much smaller cannot change a sum of doubles.


class Rules(NamedTuple):
    """Rule r rewrites `parent[r]` as `first[r]` and `second[r]`."""

    parent: Ints
    first: Ints
    second: Ints
    weight: Floats


class Chains(NamedTuple):
    """`top[c]` derives `bottom[c]` and nothing else, in any number of steps, or in none."""

    top: Ints
    bottom: Ints
    weight: Floats


@dataclass(frozen=True, eq=False)
class BinaryGrammar:
    """`summed` says whether weights add up over derivations, or the best one counts."""

    index: dict[str, int]  # Terminals and nonterminals; helper symbols come after them.
    rules: Rules
    production: Ints  # For each rule, its position in the grammar, or HELPER.
    empty: Floats  # For each symbol, the weight of deriving nothing.
    chains: Chains
    summed: bool


@lru_cache(maxsize=16)
def binarised(grammar: Grammar, summed: bool) -> BinaryGrammar:
    """Without probabilities, the best tree is the one with the fewest productions."""
    names = (*grammar.terminals, *grammar.alternatives)
    index = {name: number for number, name in enumerate(names, start=EMPTY + 1)}
    helpers: dict[tuple[int, int], int] = {}
    rows = []
    for position in grammar.usable:
        production = grammar.productions[position]
        right = [index[symbol] for symbol in production.right]
        while len(right) > 2:
            right[-2:] = [helpers.setdefault((right[-2], right[-1]), len(index) + len(helpers) + 1)]
        rows.append([index[production.left], *[*right, EMPTY, EMPTY][:2], position])
    rows += [[helper, *pair, HELPER] for pair, helper in helpers.items()]
    n_symbols = len(index) + len(helpers) + 1
    limits.GRAMMAR_SYMBOLS.check(n_symbols, grammar.file)

    parent, first, second, source = np.array(rows, np.int64).T.copy()
    weight = np.zeros(len(rows))
    own = source != HELPER
    if summed or grammar.stochastic:
        weight[own] = np.log(np.take(grammar.probabilities, source[own]))
    if not summed:
        weight[own] -= _TIE_BREAK if grammar.stochastic else 1
    rules = Rules(parent, first, second, weight)
    empty = _empty_weights(rules, n_symbols, summed)
    closed = _chain_weights(rules, empty, summed)
    top, bottom = np.array(np.nonzero(closed > -np.inf), np.int64, order="C")
    chains = Chains(top, bottom, closed[top, bottom])
    return BinaryGrammar(index, rules, source, empty, chains, summed)


def _closure(steps: Floats, summed: bool) -> Floats:
    """The weight of all paths, or the best path, between any two symbols: Kleene's algorithm."""
    add = np.logaddexp if summed else np.maximum
    paths = steps.copy()
    for via in range(len(paths)):
        into, onward = (np.flatnonzero(line > -np.inf) for line in (paths[:, via], paths[via]))
        # A loop of probability 1 occurs only where nothing but the empty string can follow.
        loops = -np.log(-np.expm1(min(paths[via, via], -1e-16))) if summed else 0.0
        block = np.ix_(into, onward)
        paths[block] = add(paths[block], paths[into, via, None] + loops + paths[via, onward])
    np.fill_diagonal(paths, add(paths.diagonal(), 0.0))
    return paths


def _chain_weights(rules: Rules, empty: Floats, summed: bool) -> Floats:
    add = np.logaddexp if summed else np.maximum
    steps = np.full((len(empty), len(empty)), -np.inf)
    for kept, vanishing in (rules.first, rules.second), (rules.second, rules.first):
        add.at(steps, (rules.parent, kept), rules.weight + empty[vanishing])
    steps[:, EMPTY] = -np.inf
    return _closure(steps, summed)


def _empty_weights(rules: Rules, n_symbols: int, summed: bool) -> Floats:
    """The least fixed point. Plain iteration can crawl on sums, so those take Newton's steps."""
    add = np.logaddexp if summed else np.maximum
    empty = np.full(n_symbols, -np.inf)
    empty[EMPTY] = 0.0
    for _ in range(n_symbols + _NEWTON_STEPS):
        derived = np.full(n_symbols, -np.inf)
        add.at(derived, rules.parent, rules.weight + empty[rules.first] + empty[rules.second])
        grown = np.flatnonzero(derived > empty + 1e-14)
        if not len(grown):
            break
        if summed:
            residual = derived[grown] + np.log(-np.expm1(empty[grown] - derived[grown]))
            step = add.reduce(_chain_weights(rules, empty, summed)[:, grown] + residual, axis=1)
            empty = np.minimum(add(empty, step), 0.0)
        else:
            empty[grown] = derived[grown]
    return empty


class Chart(NamedTuple):
    """The weights are stored twice, so that both halves of a split are read along a row."""

    by_start: Floats  # (symbols, starts, lengths)
    by_end: Floats  # (symbols, ends, lengths)
    longest_from: Ints  # (symbols, starts): the longest stretch found so far.
    longest_to: Ints  # (symbols, ends)


def fill_chart(grammar: BinaryGrammar, symbols: Sequence[str], closed: bool = False) -> Chart:
    """The chart of a string. Nothing derives a stretch that holds an unknown symbol."""
    n, n_symbols = len(symbols), len(grammar.empty)
    limits.STRING_SYMBOLS.check(n)
    limits.CHART_ENTRIES.check(n_symbols * n * n)
    places = n if closed and n else n + 1
    weights = np.full((2, n_symbols, places, n + 1), -np.inf)
    weights[..., 0] = grammar.empty[:, None]
    longest = np.zeros((2, n_symbols, places), np.int64)
    chart = Chart(weights[0], weights[1], longest[0], longest[1])
    string = np.array([grammar.index.get(symbol, -1) for symbol in symbols], np.int64)
    direct, chained = np.empty((2, n_symbols))
    rules, chains = grammar.rules, grammar.chains
    for length in range(1, n + 1):
        starts = n if closed else n - length + 1
        _fill(chart, rules, chains, grammar.summed, string, length, starts, direct, chained)
    return chart


def expected_uses(grammar: BinaryGrammar, chart: Chart, roots: Sequence[int]) -> Floats:
    """How often each rule is used in deriving the string, on average: the outside pass.

    The string comes from one of `roots`, which are equally likely beforehand.
    """
    n = chart.by_start.shape[2] - 1
    whole = chart.by_start[roots, 0, n]
    nodes = np.zeros_like(chart.by_start)
    nodes[roots, 0, n] = np.exp(whole - np.logaddexp.reduce(whole))
    uses, chained = np.zeros(len(grammar.production)), np.empty(len(grammar.empty))
    for length in range(n, -1, -1):
        _share_out(chart, grammar.rules, grammar.chains, length, nodes, chained, uses)
    return uses


def viable_prefix(
    grammar: BinaryGrammar, chart: Chart, symbols: Sequence[str], roots: Sequence[int]
) -> int:
    """How many of the leading symbols also begin some string that one of `roots` derives."""
    parent, first, second, _ = grammar.rules
    n, n_symbols = len(symbols), len(grammar.empty)
    steps = np.full((n_symbols, n_symbols), -np.inf)
    steps[parent, first] = 0.0
    vanishes = grammar.empty[first] > -np.inf
    steps[parent[vanishes], second[vanishes]] = 0.0
    top, corner = np.nonzero(_closure(steps, summed=False) == 0)

    # reach[s, i] is how far a derivation from s at place i can agree with the string.
    reach = np.tile(np.arange(n + 1), (n_symbols, 1))
    for start in range(n - 1, -1, -1):
        direct = reach[:, start].copy()
        if symbols[start] in grammar.index:
            direct[grammar.index[symbols[start]]] += 1
        derived = chart.by_start[first, start, 1 : n - start + 1] > -np.inf
        np.maximum.at(direct, parent, (reach[second, start + 1 :] * derived).max(axis=1))
        np.maximum.at(reach[:, start], top, direct[corner])
    return int(reach[roots, 0].max())


@inlined
def _add(one: float, other: float, summed: bool) -> float:
    high, low = max(one, other), min(one, other)
    if summed and low > high + _NEGLIGIBLE:
        return high + math.log1p(math.exp(low - high))
    return high


@inlined
def _over_splits(
    chart: Chart, first: int, second: int, start: int, end: int, length: int, summed: bool
) -> float:
    """The weight of a pair on a stretch, where neither of the two is empty."""
    shortest = max(1, length - chart.longest_to[second, end])
    longest = min(length - 1, chart.longest_from[first, start])
    best, total = -math.inf, 0.0
    for split in range(shortest, longest + 1):
        term = chart.by_start[first, start, split] + chart.by_end[second, end, length - split]
        if term > best:
            if summed:
                total = total * math.exp(best - term) + 1.0
            best = term
        elif summed and term > best + _NEGLIGIBLE:
            total += math.exp(term - best)
    return best + math.log(total) if total > 1.0 else best


@kernel
def _fill(
    chart: Chart,
    rules: Rules,
    chains: Chains,
    summed: bool,
    string: Ints,
    length: int,
    starts: int,
    direct: Floats,
    chained: Floats,
) -> None:
    """Fill in the stretches of one length. `direct` and `chained` are scratch space."""
    for start in range(starts):
        end = (start + length) % chart.by_end.shape[1]
        for symbol in range(len(direct)):
            direct[symbol] = 0.0 if length == 1 and symbol == string[start] else -math.inf
            chained[symbol] = -math.inf
        for rule in range(len(rules.parent)):
            parent, first, second = rules.parent[rule], rules.first[rule], rules.second[rule]
            weight = _over_splits(chart, first, second, start, end, length, summed)
            direct[parent] = _add(direct[parent], rules.weight[rule] + weight, summed)
        for chain in range(len(chains.top)):
            top, weight = chains.top[chain], chains.weight[chain] + direct[chains.bottom[chain]]
            chained[top] = _add(chained[top], weight, summed)
        for symbol in range(len(chained)):
            if chained[symbol] > -math.inf:
                chart.by_start[symbol, start, length] = chained[symbol]
                chart.by_end[symbol, end, length] = chained[symbol]
                chart.longest_from[symbol, start] = length
                chart.longest_to[symbol, end] = length


@kernel
def _share_out(
    chart: Chart,
    rules: Rules,
    chains: Chains,
    length: int,
    nodes: Floats,
    chained: Floats,
    uses: Floats,
) -> None:
    """Pass the expected nodes on the stretches of one length down to rules and shorter stretches.

    `nodes` counts only those whose parent is longer; `chained` adds those below them in chains.
    """
    inside = chart.by_start
    for start in range(inside.shape[1] - length):
        for symbol in range(len(chained)):
            chained[symbol] = 0.0
        for chain in range(len(chains.top)):
            top, bottom = chains.top[chain], chains.bottom[chain]
            if nodes[top, start, length] > 0:
                odds = inside[bottom, start, length] - inside[top, start, length]
                chained[bottom] += nodes[top, start, length] * math.exp(chains.weight[chain] + odds)
        for rule in range(len(rules.parent)):
            parent, first, second = rules.parent[rule], rules.first[rule], rules.second[rule]
            if chained[parent] == 0:
                continue
            weight = rules.weight[rule] - inside[parent, start, length]
            for split in range(length + 1):
                rest = length - split
                term = inside[first, start, split] + chart.by_end[second, start + length, rest]
                if term > -math.inf:
                    share = chained[parent] * math.exp(weight + term)
                    uses[rule] += share
                    if rest > 0:
                        nodes[first, start, split] += share
                    if split > 0:
                        nodes[second, start + split, rest] += share
