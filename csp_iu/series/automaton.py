"""The rules about one pixel's history, as one weighted automaton that reads its labels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from csp_iu import limits
from csp_iu.arrays import Floats, Ints
from csp_iu.judge.line_rules import automaton_of
from csp_iu.language import Duration, KnowledgeBase, ObjectBound, PairBan, Pattern, Rule
from csp_iu.series.time_rules import dates_allowed, subject_of, transition_sizes


class Machine(NamedTuple):
    """It starts in state 0, which no label leads back to. A cost of `inf` bars a step or an end."""

    steps: Ints  # (states, labels): the next state
    costs: Floats  # (states, labels)
    endings: Floats  # (states,): the cost of a history that ends there


def history_machine(kb: KnowledgeBase, dates: int) -> tuple[Machine, Ints]:
    """The product of a machine for each rule, and the label last read in each of its states."""
    count = len(kb.labels)
    parts = [_transitions(kb), *_others(kb, dates)]
    states = [(0,) * len(parts)]
    numbers, steps = {states[0]: 0}, []
    for state in states:  # The list grows as it is read.
        rows = [part.steps[own].tolist() for part, own in zip(parts, state, strict=True)]
        for successor in zip(*rows, strict=True):
            if successor not in numbers:
                numbers[successor] = len(states)
                states.append(successor)
            steps.append(numbers[successor])
        limits.HISTORY_ARCS.check(len(states) * count, kb.path)
    owns = np.array(states).T
    costs = np.sum([part.costs[own] for part, own in zip(parts, owns, strict=True)], axis=0)
    endings = np.sum([part.endings[own] for part, own in zip(parts, owns, strict=True)], axis=0)
    endings[0] = 0  # A pixel with no dates breaks nothing.
    return Machine(np.array(steps, np.int32).reshape(-1, count), costs, endings), owns[0] - 1


def _charged(rule: Rule, sizes: Floats) -> Floats:
    return np.where(sizes > 0, np.inf, 0) if rule.weight is None else rule.weight * sizes


def _transitions(kb: KnowledgeBase) -> Machine:
    """Its state is one more than the last label."""
    count = len(kb.labels)
    costs = np.zeros((count + 1, count))
    for rule in kb.rules_of_time:
        if isinstance(rule.shape, PairBan):
            costs[1:] += _charged(rule, transition_sizes(rule.shape, count))
    return Machine(np.tile(np.arange(1, count + 1), (count + 1, 1)), costs, np.zeros(count + 1))


def _others(kb: KnowledgeBase, dates: int) -> Iterator[Machine]:
    for rule in kb.rules_of_time:
        match rule.shape:
            case Pattern() as pattern:
                automaton = automaton_of(kb, pattern)
                endings = _charged(rule, np.where(automaton.accepting, 0.0, 1.0))
                yield Machine(automaton.transitions, np.zeros(automaton.transitions.shape), endings)
            case ObjectBound(measure=Duration()) as bound:
                steps, offends = _stays(bound, len(kb.labels), dates)
                yield Machine(steps, _charged(rule, offends), np.zeros(len(steps)))


def _stays(bound: ObjectBound, count: int, dates: int) -> tuple[Ints, Floats]:
    """After the start, a state is a subject and the dates that it has lasted, up to a cap.

    The labels of no subject are one more, which is always at the cap.
    """
    at_least, allowed = bound.threshold.at_least, min(dates_allowed(bound.threshold), dates)
    cap = max(allowed if at_least else allowed + 1, 1)
    new = subject_of(bound, count)
    limits.HISTORY_ARCS.check((len(bound.subjects) + 1) * cap * count)
    old, lasted = np.divmod(np.arange(-1, (len(bound.subjects) + 1) * cap)[:, None], cap)
    lasted, goes_on, is_subject = lasted + 1, old == new, new < len(bound.subjects)
    lasts = np.where(goes_on, np.minimum(lasted + 1, cap), 1)
    if at_least:
        lasts[0] = cap  # The first stay may have begun long before.
        offends = ~goes_on & (lasted < cap)
    else:
        offends = is_subject & (lasts == cap) & ~(goes_on & (lasted == cap))
    return new * cap + np.where(is_subject, lasts, cap), offends.astype(np.float64)
