"""Deterministic finite automata over label indices.

For a sequence that one rejects, there is a small reason why, and the cheapest that it accepts.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.errors import InputError
from csp_iu.graphs import breadth_first
from csp_iu.jit import inlined, kernel


@dataclass(frozen=True, eq=False)
class Automaton:
    """A complete automaton that starts in state 0."""

    transitions: Ints  # (states, labels): the next state.
    accepting: Bools  # (states,)

    @cached_property
    def live(self) -> Bools:
        """For each state, whether some labels still lead from it to acceptance."""
        live = self.accepting
        while ((grown := live | live[self.transitions].any(axis=1)) != live).any():
            live = grown
        return live

    @property
    def can_begin(self) -> Bools:
        """For each label, whether an accepted sequence begins with it."""
        return np.asarray(self.live[self.transitions[0]])

    @property
    def can_end(self) -> Bools:
        """For each label, whether reading it can lead to acceptance."""
        return np.asarray(self.accepting[self.transitions].any(axis=0))

    @cached_property
    def can_follow(self) -> Bools:
        """(labels, labels): whether the second can come straight after the first."""
        onward = self.live[self.transitions]
        return np.array([onward[np.unique(states)].any(axis=0) for states in self.transitions.T])

    def accepts(self, labels: ArrayLike) -> Bools:
        """Whether each sequence along the last axis of `labels` is accepted."""
        sequences = np.asarray(labels, np.intp)
        n_labels = self.transitions.shape[1]
        if sequences.size and not 0 <= sequences.min() <= sequences.max() < n_labels:
            raise InputError(f"labels must be indices from 0 to {n_labels - 1}")
        states = np.zeros(sequences.shape[:-1], self.transitions.dtype)
        for step in np.moveaxis(sequences, -1, 0):
            states = self.transitions[states, step]
        return self.accepting[states]

    def minimal(self) -> "Automaton":
        """Drop the unreachable states, and merge those that no labels tell apart (Moore 1956)."""
        reachable = np.zeros_like(self.accepting)
        for state, _ in breadth_first(0, lambda state: set(self.transitions[state].tolist())):
            reachable[state] = True
        transitions = (reachable.cumsum() - 1)[self.transitions[reachable]]
        accepting = self.accepting[reachable]
        groups, n_groups = accepting.astype(np.int32), 0
        while True:
            numbers: dict[bytes, int] = {}
            futures = np.column_stack([groups, groups[transitions]])
            groups = np.array(
                [numbers.setdefault(future.tobytes(), len(numbers)) for future in futures], np.int32
            )
            if len(numbers) == n_groups:
                _, kept = np.unique(groups, return_index=True)
                return Automaton(groups[transitions[kept]], accepting[kept])
            n_groups = len(numbers)


def doomed_sets(automaton: Automaton, given: Bools, possible: Bools) -> Bools | None:
    """Widen the label sets `given` (n, L) within `possible`, so that still no choice is accepted.

    First as many positions as can be are freed altogether, and then the other sets grow as far as
    they can. None if some choice from `given` is accepted.
    """
    sets, possible = np.array(given, np.bool_), np.array(possible, np.bool_)
    states = len(automaton.accepting)
    viable, reached = np.empty((len(sets) + 1, states), np.bool_), np.empty((2, states), np.bool_)
    viable[-1] = automaton.accepting
    for partly in (False, True):
        if not _widen(automaton.transitions, sets, possible, partly, viable, reached):
            return None
    return sets


def cheapest_accepted(automaton: Automaton, costs: Floats) -> Ints | None:
    """The accepted labels of least total cost (Viterbi), or None if all cost `inf`."""
    onward = np.empty((len(costs) + 1, len(automaton.accepting)))
    onward[-1] = np.where(automaton.accepting, 0.0, np.inf)
    labels = np.empty(len(costs), np.int64)
    _viterbi(automaton.transitions, np.array(costs, np.float64), onward, labels)
    return labels if onward[0, 0] < np.inf else None


@kernel
def _widen(
    transitions: Ints, sets: Bools, possible: Bools, partly: bool, viable: Bools, reached: Bools
) -> bool:
    """`viable[i, q]` says that the sets from position i on can lead from state q to acceptance."""
    states, labels = transitions.shape
    for position in range(len(sets) - 1, -1, -1):
        for state in range(states):
            found = False
            for label in range(labels):
                found |= sets[position, label] and viable[position + 1, transitions[state, label]]
            viable[position, state] = found
    if viable[0, 0]:
        return False
    for state in range(states):
        reached[0, state] = state == 0
    for position in range(len(sets)):
        before, after = reached[position % 2], reached[1 - position % 2]
        later = viable[position + 1]
        widens = True
        if not partly:
            for label in range(labels):
                if possible[position, label] and _saves(transitions, before, label, later):
                    widens = False
        for state in range(states):
            after[state] = False
        for label in range(labels):
            if widens and possible[position, label]:
                sets[position, label] = not _saves(transitions, before, label, later)
            if sets[position, label]:
                for state in range(states):
                    after[transitions[state, label]] |= before[state]
    return True


@inlined
def _saves(transitions: Ints, before: Bools, label: int, viable: Bools) -> bool:
    found = False
    for state in range(len(before)):
        found |= before[state] and viable[transitions[state, label]]
    return found


@kernel
def _viterbi(transitions: Ints, costs: Floats, onward: Floats, chosen: Ints) -> None:
    states, labels = transitions.shape
    for position in range(len(costs) - 1, -1, -1):
        for state in range(states):
            least = np.inf
            for label in range(labels):
                rest = onward[position + 1, transitions[state, label]]
                least = min(least, costs[position, label] + rest)
            onward[position, state] = least
    state = 0
    for position in range(len(costs)):
        for label in range(labels):
            rest = onward[position + 1, transitions[state, label]]
            if costs[position, label] + rest == onward[position, state]:
                chosen[position] = label
        state = transitions[state, chosen[position]]
