"""Deterministic finite automata over label indices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from csp_iu.arrays import Bools, Ints
from csp_iu.errors import InputError
from csp_iu.graphs import breadth_first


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
