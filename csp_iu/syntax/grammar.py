"""Context-free grammars, with or without probabilities, and random strings from them."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from csp_iu import limits
from csp_iu.errors import InputError, unknown

Text = str | Sequence[str]

_ROUNDING = 0.0101  # Admits three productions written as 0.33 each.

# A random derivation may never end, so it is cut short, and drawn again so many times.
_STEPS_PER_SYMBOL, _ATTEMPTS = 20, 1_000


@dataclass(frozen=True)
class Production:
    """`left` may be rewritten as `right`, which may be empty. `line` is for messages."""

    left: str
    right: tuple[str, ...]
    probability: float | None = None
    line: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Grammar:
    """Productions over terminals, and the start symbols, which are called classes.

    A stochastic grammar gives every production a probability; those of one nonterminal sum to 1.
    """

    classes: tuple[str, ...]
    terminals: tuple[str, ...]
    productions: tuple[Production, ...]
    file: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        limits.RULES.check(len(self.productions), self.file)
        limits.GRAMMAR_SYMBOLS.check(len(self.terminals) + len(self.alternatives), self.file)
        self._check_names()
        self._check_productions()
        if self.stochastic:
            self._check_probabilities()

    @cached_property
    def alternatives(self) -> dict[str, list[Production]]:
        """The productions of each nonterminal."""
        grouped = defaultdict(list)
        for production in self.productions:
            grouped[production.left].append(production)
        return dict(grouped)

    @cached_property
    def stochastic(self) -> bool:
        return any(production.probability is not None for production in self.productions)

    @cached_property
    def regular(self) -> bool:
        """Whether nonterminals stand only last in their productions, or only first."""
        return any(
            all(
                symbol not in self.alternatives
                for p in self.productions
                for symbol in p.right[rest]
            )
            for rest in (slice(None, -1), slice(1, None))
        )

    @cached_property
    def probabilities(self) -> tuple[float, ...]:
        """One for each production, normalised. Without any, alternatives are equally likely."""
        weights = [1.0 if p.probability is None else p.probability for p in self.productions]
        totals: dict[str, float] = defaultdict(float)
        for production, weight in zip(self.productions, weights, strict=True):
            totals[production.left] += weight
        return tuple(w / totals[p.left] for p, w in zip(self.productions, weights, strict=True))

    @cached_property
    def usable(self) -> tuple[int, ...]:
        """The positions of the productions that take part in deriving some string."""
        possible = {i: p for i, p in enumerate(self.productions) if p.probability != 0}
        finished = set(self.terminals)
        while True:
            usable = tuple(i for i, p in possible.items() if finished.issuperset(p.right))
            if finished.issuperset(lefts := {possible[i].left for i in usable}):
                return usable
            finished |= lefts

    def symbols(self, text: Text) -> list[str]:
        """`text` as a list of symbols, among which some may be no terminals."""
        return split_symbols(text, self.terminals) if isinstance(text, str) else list(text)

    def check_class(self, name: str) -> None:
        if name not in self.classes:
            raise InputError(unknown("class", name, self.classes), self.file)

    def _check_names(self) -> None:
        if not self.classes:
            raise InputError("a grammar needs at least one class", self.file)
        for kind, names in ("class", self.classes), ("terminal", self.terminals):
            for name in names:
                if names.count(name) > 1:
                    raise InputError(f"the {kind} '{name}' is listed twice", self.file)
        for name in self.terminals:
            if not re.fullmatch(r"[^\s<>|]+", name):
                problem = f"the terminal '{name}' must not be empty, or hold spaces, <, > or |"
                raise InputError(problem, self.file)
        for name, (first, *_) in self.alternatives.items():
            if not re.fullmatch(r"[^\s<>|]+( [^\s<>|]+)*", name):
                problem = f"the name '{name}' must be words without <, > or |"
                raise InputError(problem, self.file, first.line)
            if name in self.terminals:
                problem = f"'{name}' is a terminal, so it cannot have productions"
                raise InputError(problem, self.file, first.line)
        for name in self.classes:
            if name not in self.alternatives:
                raise InputError(f"the class '{name}' has no productions", self.file)

    def _check_productions(self) -> None:
        known = {*self.terminals, *self.alternatives}
        seen = set()
        for production in self.productions:
            for symbol in production.right:
                if symbol not in known:
                    raise InputError(unknown("symbol", symbol, known), self.file, production.line)
            if (production.left, production.right) in seen:
                problem = f"'{production.left}' has the same production twice"
                raise InputError(problem, self.file, production.line)
            seen.add((production.left, production.right))
        finished = {self.productions[i].left for i in self.usable}
        for name in self.classes:
            if name not in finished:
                problem = f"the class '{name}' derives no string: its rewriting never ends"
                raise InputError(problem, self.file, self.alternatives[name][0].line)

    def _check_probabilities(self) -> None:
        for name, productions in self.alternatives.items():
            total = 0.0
            for production in productions:
                if production.probability is None or not 0 <= production.probability <= 1:
                    problem = (
                        f"in a stochastic grammar, every production of '{name}' "
                        "needs a probability from 0 to 1"
                    )
                    raise InputError(problem, self.file, production.line)
                total += production.probability
            if abs(total - 1) > _ROUNDING:
                problem = f"the probabilities of '{name}' sum to {total:g}, not to 1"
                raise InputError(problem, self.file, productions[0].line)


def split_symbols(text: str, terminals: Iterable[str]) -> list[str]:
    """Cut `text` into terminals, longest first. What is no terminal stays as a symbol of its own.

    Spaces only separate, and so does `+`, the sign for head to tail, unless it is a terminal.
    """
    longest_first = sorted(terminals, key=len, reverse=True)
    has_words = any(len(terminal) > 1 for terminal in longest_first)
    other = r"[^\s+]+" if has_words else r"[^\s+]"
    return re.findall("|".join([*map(re.escape, longest_first), other]), text)


def join_symbols(symbols: Iterable[str], terminals: Iterable[str]) -> str:
    """The inverse of `split_symbols`."""
    return (" " if any(len(terminal) > 1 for terminal in terminals) else "").join(symbols)


def generate(
    grammar: Grammar,
    class_name: str | None = None,
    count: int = 1,
    *,
    seed: int = 0,
    max_length: int = 200,
) -> list[str]:
    """Draw strings of a class, by default the first.

    Without probabilities, alternatives are equally likely. A derivation that outgrows
    `max_length` symbols is drawn again, since many grammars may never stop.
    """
    class_name = grammar.classes[0] if class_name is None else class_name
    grammar.check_class(class_name)
    limits.STRING_SYMBOLS.check(max_length)
    rights, weights = defaultdict(list), defaultdict(list)
    for position in grammar.usable:
        production = grammar.productions[position]
        rights[production.left].append(production.right)
        weights[production.left].append(grammar.probabilities[position])
    generator = random.Random(seed)

    def draw() -> str:
        for _ in range(_ATTEMPTS):
            symbols: list[str] = []
            pending = [class_name]
            for _ in range(_STEPS_PER_SYMBOL * max_length + len(grammar.productions)):
                if (symbol := pending.pop()) in rights:
                    pending += generator.choices(rights[symbol], weights[symbol])[0][::-1]
                else:
                    symbols.append(symbol)
                if len(symbols) > max_length:
                    break
                if not pending:
                    return join_symbols(symbols, grammar.terminals)
        raise InputError(
            f"'{class_name}' gave no string of at most {max_length} symbols "
            f"in {_ATTEMPTS:,} attempts; raise max_length"
        )

    return [draw() for _ in range(count)]
