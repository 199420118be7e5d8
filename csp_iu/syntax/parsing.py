"""Which classes of a grammar accept a string, and by which trees.

Nothing here recurses, since a tree can be as deep as its string is long.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Context, Decimal

import numpy as np

from csp_iu import limits
from csp_iu.errors import unknown
from csp_iu.syntax.chart import (
    EMPTY,
    HELPER,
    BinaryGrammar,
    Chart,
    binarised,
    fill_chart,
    viable_prefix,
)
from csp_iu.syntax.grammar import Grammar, Production, Text, join_symbols

_CONTEXT_SHOWN = 20  # symbols before a mistake, in its message


@dataclass(eq=False, repr=False)
class Tree:
    """A symbol that derives `string[start:end]`. A terminal has no production."""

    symbol: str
    start: int
    end: int
    production: Production | None = None
    children: list["Tree"] = field(default_factory=list)

    def walk(self) -> Iterator[tuple[int, "Tree"]]:
        """Every node with its depth, parents first and from left to right."""
        stack = [(0, self)]
        while stack:
            depth, node = stack.pop()
            yield depth, node
            stack += [(depth + 1, child) for child in reversed(node.children)]

    def bracketed(self) -> str:
        """The tree on one line, as in `(<arm> b (<arm> a))`."""
        words, open_nodes = [], 0
        for depth, node in self.walk():
            words.append(")" * (open_nodes - depth))
            words.append(f" (<{node.symbol}>" if node.production else f" {node.symbol}")
            open_nodes = depth + bool(node.production)
        return "".join(words).lstrip() + ")" * open_nodes

    def __str__(self) -> str:
        """An indented outline, a node a line."""
        return "\n".join(
            "  " * depth + (f"<{node.symbol}>" if node.production else node.symbol)
            for depth, node in self.walk()
        )

    def __repr__(self) -> str:
        return f"Tree({self.bracketed()!r})"


def _best_tree(
    grammar: BinaryGrammar, productions: tuple[Production, ...], chart: Chart, root: int
) -> tuple[Tree, list[int]]:
    """The best tree of an accepted string, and the positions of the productions that it uses."""
    names = {number: name for name, number in grammar.index.items()}
    parent, first, second, weight = grammar.rules
    roots: list[Tree] = []
    used: list[int] = []
    stack = [(root, 0, chart.by_start.shape[2] - 1, roots)]
    while stack:
        symbol, start, end, siblings = stack.pop()
        if symbol == EMPTY:
            continue
        if not len(own := np.flatnonzero(parent == symbol)):
            siblings.append(Tree(names[symbol], start, end))
            continue
        heads = chart.by_start[first[own], start, : end - start + 1]
        tails = chart.by_end[second[own], end, end - start :: -1]
        choice, split = divmod(int((heads + tails + weight[own, None]).argmax()), end - start + 1)
        rule = own[choice]
        if (position := int(grammar.production[rule])) != HELPER:
            used.append(position)
            limits.TREE_NODES.check(len(used))
            siblings.append(Tree(names[symbol], start, end, productions[position]))
            siblings = siblings[-1].children
        stack.append((second[rule], start + split, end, siblings))
        stack.append((first[rule], start, start + split, siblings))
    return roots[0], used


@dataclass(frozen=True)
class Derivation:
    """How one class derives a string: by the most probable tree, or else by the smallest.

    A stochastic grammar also gives the natural logarithms of the tree's probability and of the
    string's total over all its trees. The probabilities themselves underflow on long strings.
    """

    tree: Tree
    log_probability: float | None = None
    log_total: float | None = None

    @property
    def probability(self) -> float | None:
        return None if self.log_probability is None else math.exp(self.log_probability)

    @property
    def total(self) -> float | None:
        return None if self.log_total is None else math.exp(self.log_total)

    @property
    def odds(self) -> str | None:
        """Both probabilities in words, however small they are."""
        if self.log_probability is None or self.log_total is None:
            return None
        tree, total = _from_logarithm(self.log_probability), _from_logarithm(self.log_total)
        return f"probability {tree} for this tree, {total} over all trees"

    def __str__(self) -> str:
        return f"{self.tree}\n{self.odds}" if self.odds else str(self.tree)


@dataclass(frozen=True)
class Parse:
    """The classes that accept a string, likeliest first. It is false if there are none.

    `reached` counts the leading symbols that begin some string of the grammar, and `problem` says
    why a string is rejected.
    """

    symbols: tuple[str, ...]
    derivations: dict[str, Derivation]
    reached: int
    problem: str | None = None

    @property
    def classes(self) -> list[str]:
        return list(self.derivations)

    def __bool__(self) -> bool:
        return bool(self.derivations)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.derivations.values())) or f"rejected: {self.problem}"


def parse(grammar: Grammar, text: Text) -> Parse:
    """Parse text, or a sequence of terminals, as each of the grammar's classes."""
    symbols = grammar.symbols(text)
    terminals = masked(grammar, symbols)
    binary = binarised(grammar, summed=False)
    chart = fill_chart(binary, terminals)
    roots = {name: binary.index[name] for name in grammar.classes}
    trees = {
        name: _best_tree(binary, grammar.productions, chart, root)
        for name, root in roots.items()
        if chart.by_start[root, 0, -1] > -math.inf
    }
    if not trees:
        reached = viable_prefix(binary, chart, terminals, list(roots.values()))
        return Parse(tuple(symbols), {}, reached, _problem(grammar, symbols, reached))
    derivations = {name: Derivation(tree) for name, (tree, _) in trees.items()}
    if grammar.stochastic:
        del chart  # The next one is as large.
        totals = fill_chart(binarised(grammar, summed=True), terminals).by_start[:, 0, -1]
        derivations = {}
        for name in sorted(trees, key=lambda name: -totals[roots[name]]):
            tree, used = trees[name]
            weight = math.fsum(math.log(grammar.probabilities[position]) for position in used)
            derivations[name] = Derivation(tree, weight, float(totals[roots[name]]))
    return Parse(tuple(symbols), derivations, len(symbols))


def accepts_any_rotation(grammar: Grammar, class_name: str, text: Text) -> bool:
    """Whether the class accepts a closed outline, read from any of its starting points."""
    grammar.check_class(class_name)
    binary = binarised(grammar, summed=False)
    chart = fill_chart(binary, masked(grammar, grammar.symbols(text)), closed=True)
    return bool(chart.by_start[binary.index[class_name], :, -1].max() > -math.inf)


def masked(grammar: Grammar, symbols: list[str]) -> list[str]:
    """Blank the symbols that are no terminals, lest one pass for a nonterminal of that name."""
    limits.STRING_SYMBOLS.check(len(symbols))
    terminals = set(grammar.terminals)
    return [symbol if symbol in terminals else "" for symbol in symbols]


def _problem(grammar: Grammar, symbols: list[str], reached: int) -> str:
    for place, symbol in enumerate(symbols, start=1):
        if symbol not in grammar.terminals:
            return f"at symbol {place}: {unknown('terminal', symbol, grammar.terminals)}"
    if reached == len(symbols):
        return "the string ends too early" if symbols else "the string is empty"
    if not reached:
        return f"no string of the grammar starts with '{symbols[0]}'"
    before = join_symbols(symbols[:reached][-_CONTEXT_SHOWN:], grammar.terminals)
    dots = "..." if reached > _CONTEXT_SHOWN else ""
    return f"at symbol {reached + 1}: '{symbols[reached]}' cannot follow '{dots}{before}'"


def _from_logarithm(logarithm: float) -> str:
    return f"{Decimal(logarithm).exp().normalize(Context(prec=4)):g}"
