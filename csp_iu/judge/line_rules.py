"""Patterns that the labels down every column, or along every row, must match."""

from functools import lru_cache
from itertools import groupby
from weakref import WeakKeyDictionary

import numpy as np

from csp_iu import syntax
from csp_iu.arrays import Bools, Ints
from csp_iu.errors import InputError, unknown
from csp_iu.jit import kernel
from csp_iu.judge.offences import Offences
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import KnowledgeBase, Pattern
from csp_iu.language.terms import Vocabulary
from csp_iu.scene import RegionGraph, ScanLines

_MOST_LABELS_SHOWN = 8
_scanned: WeakKeyDictionary[RegionGraph, dict[str, ScanLines]] = WeakKeyDictionary()


@lru_cache(maxsize=256)
def automaton_of(kb: KnowledgeBase, pattern: Pattern) -> "syntax.Automaton":
    """A mistake in the pattern is reported at the rule's file and line."""
    sets = Vocabulary(kb.label_names, kb.groups, {}).sets

    def resolve(name: str) -> tuple[int, ...]:
        if (labels := sets.get(name)) is None:
            raise InputError(f"in the pattern '{pattern.text}': {unknown('label', name, sets)}")
        return labels.indices

    try:
        return syntax.compile_pattern(pattern.text, resolve, len(kb.labels))
    except InputError as error:
        raise type(error)(error.problem, pattern.source.file, pattern.source.line) from None


def lines_of(graph: RegionGraph, pattern: Pattern) -> ScanLines:
    known = _scanned.setdefault(graph, {})
    if pattern.line not in known:
        known[pattern.line] = ScanLines.along_rows(_lines_as_rows(graph, pattern))
    return known[pattern.line]


def rejections(automaton: "syntax.Automaton", lines: ScanLines, labels: Ints) -> Ints:
    """For each route, the step at which it can no longer match, or -1 if it matches."""
    steps, met = np.empty(len(lines), np.int64), labels[lines.regions].astype(np.int64)
    _read(automaton.transitions, automaton.live, automaton.accepting, lines.starts, met, steps)
    return steps


def offending_lines(context: RuleContext, pattern: Pattern, labels: Ints) -> Bools:
    """For each column, or row, whether it fails to match."""
    lines = lines_of(context.graph, pattern)
    steps = rejections(automaton_of(context.kb, pattern), lines, labels)
    return np.append(steps >= 0, False)[lines.route_of]


def matches(context: RuleContext, pattern: Pattern, labels: Ints) -> Offences:
    """An offence for each stretch of offending lines, as large as their labelled pixels."""
    lines, offending = lines_of(context.graph, pattern), offending_lines(context, pattern, labels)
    firsts, stops = np.flatnonzero(np.diff(offending, prepend=False, append=False)).reshape(-1, 2).T
    before = np.append(0, lines.pixels.cumsum())
    sizes = (before[stops] - before[firsts]).astype(np.float64)
    places = [
        np.unique(np.concatenate([lines.route(each) for each in set(lines.route_of[first:stop])]))
        for first, stop in zip(firsts, stops, strict=True)
    ]
    middles = (firsts + stops - 1) // 2

    def describe(offence: int) -> str:
        first, last, middle = firsts[offence], stops[offence] - 1, middles[offence]
        met = labels[lines.route(lines.route_of[middle])].tolist()
        names = [context.kb.labels[label].name for label, _ in groupby(met)]
        shown = names[:_MOST_LABELS_SHOWN] + ["..."] * (len(names) > _MOST_LABELS_SHOWN)
        lead = "" if first == last else f"{pattern.line}s {first} to {last} do not match; "
        return f"{lead}{pattern.line} {middle} reads {', '.join(shown)}"

    def locate() -> Ints:
        steps = rejections(automaton_of(context.kb, pattern), lines, labels)[
            lines.route_of[middles]
        ]
        rows = _lines_as_rows(context.graph, pattern)[middles]
        entered = (rows >= 0) & (np.diff(rows, prepend=-1) != 0)
        along = (entered.cumsum(axis=1) > steps[:, None]).argmax(axis=1)
        return context.graph.geometry.cells_on_lines(pattern.start, middles, along)

    return Offences(
        np.concatenate([np.zeros(0, np.int64), *places]),
        np.repeat(np.arange(len(places)), [len(each) for each in places]),
        sizes,
        sizes,
        describe,
        locate,
    )


def _lines_as_rows(graph: RegionGraph, pattern: Pattern) -> Ints:
    if graph.shape is None:
        raise pattern.source.error("this rule needs pixels, and this scene has only tables")
    return graph.geometry.lines_from(pattern.start, graph.region_map)


@kernel
def _read(
    transitions: Ints, live: Bools, accepting: Bools, starts: Ints, met: Ints, steps: Ints
) -> None:
    for route in range(len(steps)):
        state, step = 0, starts[route]
        while step < starts[route + 1] and (live[state] or step == starts[route]):
            state = transitions[state, met[step]]
            step += 1
        steps[route] = -1 if accepting[state] else step - 1 - starts[route]
