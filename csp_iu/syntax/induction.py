"""Grammars from examples: probabilities for given productions, or the productions themselves."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.errors import InputError
from csp_iu.syntax.chart import HELPER, binarised, expected_uses, fill_chart
from csp_iu.syntax.grammar import Grammar, Production, Text, split_symbols
from csp_iu.syntax.parsing import masked, parse

# How often each string occurs, with the classes that it may belong to.
_Sample = Counter[tuple[tuple[str, ...], tuple[str, ...]]]

_TOLERANCE = 1e-7  # Fitting has converged when no probability changes by this much.


def learn_probabilities(
    grammar: Grammar,
    examples: Iterable[Text] | Mapping[str, Iterable[Text]],
    *,
    smoothing: float = 0.0,
    iterations: int = 100,
) -> Grammar:
    """Fit the productions' probabilities by the inside-outside algorithm (Baker 1979).

    `examples` are strings of any class, or strings by class. The search starts from the grammar's
    own probabilities, or from equal ones, and finds a local maximum of the likelihood. `smoothing`
    is added to every production's count; without it, one that no example uses is ruled out.
    """
    if not 0 <= smoothing < np.inf:
        raise InputError(f"smoothing must be 0 or more, not {smoothing}")
    sample = _sample(grammar, examples)
    _, left = np.unique([p.left for p in grammar.productions], return_inverse=True)
    for _ in range(iterations):
        before = np.array(grammar.probabilities)
        counts = _expected_counts(grammar, sample) + smoothing
        totals = np.bincount(left, counts)[left]
        after = np.divide(counts, totals, out=before.copy(), where=totals > 0)
        learned = zip(grammar.productions, after.tolist(), strict=True)
        productions = tuple(replace(p, probability=probability) for p, probability in learned)
        grammar = replace(grammar, productions=productions)
        if np.abs(after - before).max() < _TOLERANCE:
            break
    return grammar


def infer_regular(examples: Iterable[Text], k: int = 2, class_name: str = "example") -> Grammar:
    """The smallest k-testable language that holds the examples (García and Vidal 1990).

    It accepts a string whose beginning, end and windows of `k` symbols all occur in examples, so
    a greater `k` generalises less. Probabilities are relative frequencies. In an example that is
    text, each character is a terminal.
    """
    if k < 1:
        raise InputError(f"k must be 1 or more, not {k}")
    strings = [split_symbols(e, ()) if isinstance(e, str) else list(e) for e in _listed(examples)]
    counts: Counter[tuple[str, tuple[str, ...]]] = Counter()
    totals: Counter[str] = Counter()
    for string in strings:
        memories = (string[max(0, end - k + 1) : end] for end in range(len(string) + 1))
        states = [" ".join(["after", *memory]) if memory else class_name for memory in memories]
        rights = [*zip(string, states[1:], strict=True), ()]
        counts.update(zip(states, rights, strict=True))
        totals.update(states)
    order = {state: number for number, state in enumerate(totals)}
    productions = (Production(left, right, n / totals[left]) for (left, right), n in counts.items())
    terminals = tuple(sorted({symbol for string in strings for symbol in string}))
    return Grammar(
        (class_name,), terminals, tuple(sorted(productions, key=lambda p: order[p.left]))
    )


def _listed(examples: Iterable[Text]) -> list[Text]:
    if isinstance(examples, str):
        raise InputError("the examples must be a list of strings, not one string")
    if not (listed := list(examples)):
        raise InputError("there are no examples to learn from")
    return listed


def _sample(grammar: Grammar, examples: Iterable[Text] | Mapping[str, Iterable[Text]]) -> _Sample:
    groups: list[tuple[tuple[str, ...], Iterable[Text]]]
    if isinstance(examples, Mapping) and examples:
        for name in examples:
            grammar.check_class(name)
        groups = [((name,), texts) for name, texts in examples.items()]
    else:
        groups = [(grammar.classes, examples)]
    return Counter(
        (tuple(grammar.symbols(text)), classes)
        for classes, texts in groups
        for text in _listed(texts)
    )


def _expected_counts(grammar: Grammar, sample: _Sample) -> Floats:
    binary = binarised(grammar, summed=True)
    uses = np.zeros(len(binary.production))
    for (symbols, classes), times in sample.items():
        chart = fill_chart(binary, masked(grammar, list(symbols)))
        roots = [binary.index[name] for name in classes]
        if chart.by_start[roots, 0, -1].max() == -np.inf:
            problem = parse(replace(grammar, classes=classes), symbols).problem
            example = " ".join(symbols)
            raise InputError(f"the example '{example}' is no {' or '.join(classes)}: {problem}")
        uses += times * expected_uses(binary, chart, roots)
    counts = np.zeros(len(grammar.productions))
    own = binary.production != HELPER
    counts[binary.production[own]] = uses[own]
    return counts
