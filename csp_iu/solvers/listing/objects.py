"""Rules on objects in a form that can be followed one variable at a time.

This is frontier-based search (Kawahara, Inoue, Iwashita and Minato, 2017): all that matters of the
labels so far is which unfinished objects they form, and what each has scored.
"""

import math

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.graphs import by_source
from csp_iu.network.lazy import ANY_TALLY, ObjectSums

# The label and the object of each variable on the frontier, each object's score, and the tally.
State = tuple[tuple[int, ...], tuple[int, ...], tuple[float, ...], int]
START: State = ((), (), (), 0)


class Frontier:
    """Follows one rule through the variables in order."""

    def __init__(self, rule: ObjectSums) -> None:
        self._rule = rule
        self._groups, self._gains = rule.groups.tolist(), rule.gains.tolist()
        _, firsts, kinds = np.unique(
            np.column_stack([rule.groups, rule.gains.T]), True, True, axis=0
        )
        self.stand_ins: Ints = firsts[kinds.ravel()]  # the first label that is just like each
        self._lasts = rule.lasts.tolist()
        joins = rule.joins[rule.joins[:, 0] > rule.joins[:, 1]]
        self._join_starts, self._joins = by_source(joins, len(rule.scores))
        lengths = np.broadcast_to(rule.lengths, len(rule.links))
        links = np.column_stack([rule.links.max(axis=1), rule.links, lengths])
        self._link_starts, self._all_links = by_source(links, len(rule.scores))
        steps = np.append(rule.scores, rule.gains)
        self._rises, self._falls = bool((steps[steps < np.inf] > 0).any()), bool((steps < 0).any())
        self._excuses = bool(np.isinf(steps).any())
        self._open: list[int] = []

    def move_to(self, variable: int) -> None:
        """Get ready to label the next variable."""
        rule, variables = self._rule, [*self._open, variable]
        place = {each: index for index, each in enumerate(variables)}
        joins = self._joins[self._join_starts[variable] : self._join_starts[variable + 1]]
        self._joined = [place[other] for _, other in joins.tolist()]
        links = self._all_links[self._link_starts[variable] : self._link_starts[variable + 1]]
        self._links = [(place[own], place[other], size) for _, own, other, size in links.tolist()]
        self._score = float(rule.scores[variable])
        self._size = 0 if rule.sizes is None else int(rule.sizes[variable])
        self._open = [each for each in variables if self._lasts[each] > variable]
        self._kept = [place[each] for each in self._open]
        self._is_last = variable == len(rule.scores) - 1

    def after(self, state: State, label: int) -> State | None:
        """The state once the variable has a label, or None if the rule is then broken."""
        labels, objects, scores, tally = (*state[0], label), [*state[1], -1], [*state[2]], state[3]
        groups, least = self._groups, self._rule.least_score
        living = set(range(len(scores)))
        if groups[label] >= 0:
            merged = {objects[at] for at in self._joined if groups[labels[at]] == groups[label]}
            objects = [len(scores) if each in merged else each for each in objects]
            objects[-1] = len(scores)
            living = living - merged | {len(scores)}
            scores.append(self._score + sum([scores[each] for each in merged]))
            tally += self._size
        for own, other, length in self._links:
            if objects[own] >= 0:
                scores[objects[own]] += length * self._gains[labels[own]][labels[other]]
        kept = [objects[at] for at in self._kept]
        for each in living:
            score = scores[each]
            if each not in kept:
                if score < least:
                    return None
                tally += self._rule.sizes is None
            elif score >= least and not self._falls:
                scores[each] = math.inf
            elif score < least and not self._rises:
                if not self._excuses:
                    return None
                scores[each] = least - 1
        fewest, most = self._rule.tally
        if tally > most or (self._is_last and tally < fewest):
            return None
        if self._rule.tally == ANY_TALLY:  # Objects that are safe need not be told apart.
            safe = [each for each in kept if each >= 0 and scores[each] == math.inf]
            kept = [safe[0] if each in safe else each for each in kept]
        numbers = {each: n for n, each in enumerate(dict.fromkeys(x for x in kept if x >= 0))}
        return (
            tuple([labels[at] for at in self._kept]),
            tuple([numbers.get(each, -1) for each in kept]),
            tuple([scores[each] for each in numbers]),
            min(tally, fewest) if most == math.inf else tally,
        )
