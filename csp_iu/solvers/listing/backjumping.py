"""Arc consistency, and the two searches that maintain it.

`advance` is MAC with conflict-directed backjumping (Prosser, 1995) in a fixed order. A conflict
is traced back to the choices that caused it, and kept as a clause: a list of (word, bits), one
of whose labels must be taken. A clause is consulted when the search reaches its last variable.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from csp_iu.arrays import Floats, Ints
from csp_iu.jit import inlined, kernel
from csp_iu.solvers.listing.arcs import NEIGHBOUR, REVERSE, SOURCE, SUPPORTS, Arcs
from csp_iu.solvers.listing.ceiling import COST, EXCESS, ORIGIN, OTHER_STEP, OWN_STEP, Prices

PHASE, POSITION, DEPTH, TOP, STORED, UNEXPLAINED, WORK = range(7)  # registers
DESCEND, RETREAT, CONFLICT, FINISHED = range(4)  # phases
WORD, REMOVED, REASON = range(3)  # columns of the trail
MARK, VARIABLE, LABEL = range(3)  # columns of the choices
# A reason is an arc, one of these, or CLAUSE minus a clause's place. ASSUMED has no explanation
# short of every earlier choice, as for a label whose labellings have all been given.
CHOSEN, ASSUMED, CLAUSE = -1, -2, -3
REPAIRED, REFUTED, UNDECIDED = range(3)  # what came of a repair

_CLAUSES_CONSULTED = 256  # Only a variable's newest, so that a step's work is bounded.


class State(NamedTuple):
    """All that a search needs in order to resume."""

    registers: Ints
    domains: Ints  # (words,)
    roots: Ints  # (words,) the domains before any choice
    needed: Ints  # (words,) labels whose removal the conflict in hand depends on
    trail: Ints  # (labels, 3) removals, in order
    choices: Ints  # (variables, 3)
    labels: Ints  # (variables,) int32, valid before POSITION
    sums: Floats  # (variables + 1, 2) cost and excess before each variable
    queue: Ints  # a ring whose length is a power of two
    queued: Ints  # (variables,)
    newest: Ints  # (variables,) the place of each variable's newest clause, or -1
    clauses: Ints  # each is the place of the next older one, its own end, and its literals


@inlined
def _remove(state: State, word: int, bits: int, reason: int) -> None:
    bits &= state.domains[word]
    if bits:
        top = state.registers[TOP]
        state.trail[top, WORD] = word
        state.trail[top, REMOVED] = bits
        state.trail[top, REASON] = reason
        state.registers[TOP] = top + 1
        state.domains[word] ^= bits


@inlined
def _undo(state: State, mark: int) -> None:
    for entry in range(mark, state.registers[TOP]):
        state.domains[state.trail[entry, WORD]] |= state.trail[entry, REMOVED]
    state.registers[TOP] = mark


@inlined
def _choose(arcs: Arcs, state: State, variable: int, label: int) -> None:
    first = arcs.word_starts[variable]
    for word in range(first, arcs.word_starts[variable + 1]):
        _remove(state, word, ~(1 << (label & 63)) if word - first == label >> 6 else -1, CHOSEN)


@inlined
def _holds(arcs: Arcs, state: State, variable: int, label: int) -> bool:
    return bool(state.domains[arcs.word_starts[variable] + (label >> 6)] >> (label & 63) & 1)


@inlined
def _is_empty(arcs: Arcs, state: State, variable: int) -> bool:
    left = 0
    for word in range(arcs.word_starts[variable], arcs.word_starts[variable + 1]):
        left |= state.domains[word]
    return left == 0


@inlined
def _propagate(arcs: Arcs, state: State, first: int, end: int, fixed: int) -> int:
    """Restore arc consistency after variables `first` to `end` have lost labels.

    Those before `fixed` have one label, and lose none. Returns an emptied variable, or -1.
    """
    domains, words, queue, queued = state.domains, arcs.word_starts, state.queue, state.queued
    head, tail, wrap, emptied = 0, end - first, len(queue) - 1, -1
    for variable in range(first, end):
        queue[variable - first], queued[variable] = variable, 1
    while head < tail:
        variable = queue[head & wrap]
        head += 1
        queued[variable] = 0
        for arc in range(arcs.starts[variable], arcs.starts[variable + 1] if emptied < 0 else 0):
            other = arcs.rows[arc, NEIGHBOUR]
            if other < fixed:
                continue
            top, width = state.registers[TOP], words[other + 1] - words[other]
            for part in range(width):
                unsupported = domains[words[other] + part]
                for word in range(words[variable], words[variable + 1]):
                    origin = arcs.rows[arc, SUPPORTS] + (word - words[variable]) * 64 * width + part
                    bits = domains[word]
                    while bits and unsupported:
                        unsupported &= ~arcs.masks[origin + trailing_zeros(bits) * width]
                        bits &= bits - 1
                _remove(state, words[other] + part, unsupported, arc)
            if state.registers[TOP] > top:
                if _is_empty(arcs, state, other):
                    emptied = other
                    break
                if not queued[other]:
                    queue[tail & wrap], queued[other] = other, 1
                    tail += 1
    state.registers[WORK] += 8 * tail
    return emptied


@kernel
def propagate_all(arcs: Arcs, state: State) -> bool:
    """Make every variable arc consistent, and say whether that empties none."""
    return _propagate(arcs, state, 0, len(state.labels), 0) < 0


@inlined
def _need(state: State, word: int, bits: int) -> None:
    bits &= state.roots[word]
    state.registers[UNEXPLAINED] += bits != 0 and state.needed[word] == 0
    state.needed[word] |= bits


@inlined
def _settle(arcs: Arcs, state: State, variable: int) -> bool:
    """Propagate from the variable in hand. On failure, set up the conflict and return False."""
    emptied = variable
    if not _is_empty(arcs, state, variable):
        emptied = _propagate(arcs, state, variable, variable + 1, variable)
    if emptied >= 0:
        for word in range(arcs.word_starts[emptied], arcs.word_starts[emptied + 1]):
            _need(state, word, state.roots[word])
    return emptied < 0


@kernel
def make_room(state: State, length: int) -> None:
    """Forget every clause if one of this length would not fit."""
    if state.registers[STORED] + length > len(state.clauses):
        state.registers[STORED] = 0
        for variable in range(len(state.newest)):
            state.newest[variable] = -1
        for entry in range(state.registers[TOP]):
            state.trail[entry, REASON] = max(state.trail[entry, REASON], ASSUMED)


@kernel
def file_clause(state: State, variable: int, end: int) -> None:
    """File the clause just written under its last variable, and undo the choices from there on."""
    registers, clause = state.registers, state.registers[STORED]
    state.clauses[clause], state.clauses[clause + 1] = state.newest[variable], end
    state.newest[variable], registers[STORED] = clause, end
    while registers[DEPTH] and state.choices[registers[DEPTH] - 1, VARIABLE] >= variable:
        registers[DEPTH] -= 1
        _undo(state, state.choices[registers[DEPTH], MARK])
    registers[POSITION], registers[PHASE] = min(variable, registers[POSITION]), DESCEND


@inlined
def _obey_clauses(arcs: Arcs, state: State, variable: int) -> bool:
    clauses, clause, top = state.clauses, state.newest[variable], state.registers[TOP]
    first, end = arcs.word_starts[variable], arcs.word_starts[variable + 1]
    for _ in range(_CLAUSES_CONSULTED):
        if clause < 0:
            break
        at = clause + 2
        while at < clauses[clause + 1]:
            if clauses[at] < first and state.domains[clauses[at]] & clauses[at + 1]:
                break
            at += 2
        state.registers[WORK] += at - clause
        for word in range(first, end if at == clauses[clause + 1] else 0):
            kept = 0
            for literal in range(clause + 2, at, 2):
                kept |= clauses[literal + 1] if clauses[literal] == word else 0
            _remove(state, word, ~kept, CLAUSE - clause)
        clause = clauses[clause]
    return state.registers[TOP] == top or _settle(arcs, state, variable)


@inlined
def _explain(arcs: Arcs, state: State, word: int, bits: int, reason: int) -> None:
    """Ask for the earlier removals that forced this one."""
    first = arcs.word_starts[arcs.owners[word]]
    if reason <= CLAUSE:
        for at in range(CLAUSE - reason + 2, state.clauses[CLAUSE - reason + 1], 2):
            if state.clauses[at] < first:
                _need(state, state.clauses[at], state.clauses[at + 1])
        return
    source = arcs.rows[reason, SOURCE]
    width = arcs.word_starts[source + 1] - arcs.word_starts[source]
    while bits:
        origin = arcs.rows[reason, REVERSE] + ((word - first) * 64 + trailing_zeros(bits)) * width
        for part in range(width):
            _need(state, arcs.word_starts[source] + part, arcs.masks[origin + part])
        bits &= bits - 1


@inlined
def _backjump(arcs: Arcs, state: State) -> None:
    """Go back to the latest choice that the conflict depends on."""
    registers, trail = state.registers, state.trail
    make_room(state, 2 + 2 * registers[TOP])
    entry, end, latest = registers[TOP], registers[STORED] + 2, -1
    while registers[UNEXPLAINED]:
        entry -= 1
        word = trail[entry, WORD]
        bits = trail[entry, REMOVED] & state.needed[word]
        if bits:
            state.needed[word] ^= bits
            registers[UNEXPLAINED] -= state.needed[word] == 0
            if ASSUMED <= trail[entry, REASON] <= CHOSEN:
                state.clauses[end], state.clauses[end + 1] = word, bits
                end, latest = end + 2, max(latest, entry)
            else:
                _explain(arcs, state, word, bits, trail[entry, REASON])
    registers[WORK] += registers[TOP] - entry
    if latest >= 0 and trail[latest, REASON] == CHOSEN:
        file_clause(state, arcs.owners[trail[latest, WORD]], end)
    else:
        while registers[DEPTH] and state.choices[registers[DEPTH] - 1, MARK] > latest:
            registers[DEPTH] -= 1
        registers[PHASE] = RETREAT


@inlined
def _so_far(prices: Prices, state: State, kind: int, variable: int, label: int, end: int) -> float:
    """What a label costs by itself and beside the variables before `end`."""
    total, rows = prices.unary[kind, prices.label_starts[variable] + label], prices.rows
    for arc in range(prices.starts[variable], prices.starts[variable + 1]):
        if rows[arc, NEIGHBOUR] < end:
            entry = rows[arc, ORIGIN] + label * rows[arc, OWN_STEP]
            entry += state.labels[rows[arc, NEIGHBOUR]] * rows[arc, OTHER_STEP]
            total += prices.pairwise[kind, entry]
    return float(total)


@inlined
def _affordable(prices: Prices, state: State, variable: int) -> bool:
    """Add up a new label. The excess includes the least that each later variable must now add."""
    label, rows, labels = state.labels[variable], prices.rows, prices.label_starts
    cost = state.sums[variable, COST] + _so_far(prices, state, COST, variable, label, variable)
    own = least = np.inf
    for each in range(labels[variable + 1] - labels[variable]):
        if prices.unary[EXCESS, labels[variable] + each] < np.inf:
            added = _so_far(prices, state, EXCESS, variable, each, variable)
            own, least = added if each == label else own, min(least, added)
    excess = state.sums[variable, EXCESS] + own - least
    for arc in range(prices.starts[variable], prices.starts[variable + 1]):
        other, origin = rows[arc, NEIGHBOUR], rows[arc, ORIGIN] + label * rows[arc, OWN_STEP]
        if other > variable and excess < prices.cutoffs[EXCESS]:
            before = after = np.inf
            for each in range(labels[other + 1] - labels[other]):
                if prices.unary[EXCESS, labels[other] + each] < np.inf:
                    added = _so_far(prices, state, EXCESS, other, each, variable)
                    before = min(before, added)
                    added += prices.pairwise[EXCESS, origin + each * rows[arc, OTHER_STEP]]
                    after = min(after, added)
            excess += after - before
            state.registers[WORK] += 2 * (labels[other + 1] - labels[other])
    state.sums[variable + 1, COST], state.sums[variable + 1, EXCESS] = cost, excess
    is_last = variable == len(state.labels) - 1
    return bool(excess < prices.cutoffs[EXCESS] and (not is_last or cost < prices.cutoffs[COST]))


@inlined
def _label(arcs: Arcs, prices: Prices, state: State, variable: int) -> int:
    """Give a variable its least label. Returns the next phase."""
    if state.newest[variable] >= 0 and not _obey_clauses(arcs, state, variable):
        return CONFLICT
    first, label, is_choice = arcs.word_starts[variable], -1, False
    for word in range(first, arcs.word_starts[variable + 1]):
        bits = state.domains[word]
        if bits:
            is_choice |= (label >= 0) | (bits & (bits - 1) != 0)
            if label < 0:
                label = (word - first) * 64 + trailing_zeros(bits)
    state.labels[variable] = label
    if is_choice:
        depth = state.registers[DEPTH]
        state.choices[depth, MARK] = state.registers[TOP]
        state.choices[depth, VARIABLE], state.choices[depth, LABEL] = variable, label
        state.registers[DEPTH] = depth + 1
    if len(prices.cutoffs) and not _affordable(prices, state, variable):
        return RETREAT
    if is_choice:
        _choose(arcs, state, variable, label)
        if not _settle(arcs, state, variable):
            return CONFLICT
    state.registers[POSITION] = variable + 1
    return DESCEND


@inlined
def _retreat(arcs: Arcs, state: State) -> int:
    """Take back the latest choice, and rule its label out. Returns the next phase."""
    depth = state.registers[DEPTH] - 1
    if depth < 0:
        return FINISHED
    variable, label = state.choices[depth, VARIABLE], state.choices[depth, LABEL]
    state.registers[DEPTH], state.registers[POSITION] = depth, variable
    _undo(state, state.choices[depth, MARK])
    _remove(state, arcs.word_starts[variable] + (label >> 6), 1 << (label & 63), ASSUMED)
    return DESCEND if _settle(arcs, state, variable) else CONFLICT


@kernel
def advance(arcs: Arcs, prices: Prices, state: State, batch: Ints, effort: int) -> int:
    """Write the next labellings into `batch`, and return how many."""
    registers, labels, found = state.registers, state.labels, 0
    registers[WORK] = 0
    while registers[PHASE] != FINISHED and found < len(batch) and registers[WORK] < effort:
        registers[WORK] += 2
        if registers[PHASE] == CONFLICT:
            _backjump(arcs, state)
        elif registers[PHASE] == RETREAT:
            registers[PHASE] = _retreat(arcs, state)
        elif registers[POSITION] < len(labels):
            registers[PHASE] = _label(arcs, prices, state, registers[POSITION])
        else:
            row = batch[found]
            for variable in range(len(row)):
                row[variable] = labels[variable]
            found += 1
            registers[PHASE] = RETREAT
    return found


@inlined
def _try(arcs: Arcs, state: State, variable: int, label: int) -> bool:
    if not _holds(arcs, state, variable, label):
        return False
    mark = state.registers[TOP]
    _choose(arcs, state, variable, label)
    if _propagate(arcs, state, variable, variable + 1, 0) >= 0:
        _undo(state, mark)
        return False
    state.labels[variable] = label
    return True


@kernel
def repair(arcs: Arcs, state: State, witness: Ints, wanted: Ints, outcomes: Ints) -> None:
    """For each (variable, label), relabel just those others that lose their label in `witness`.

    The changes are written to `state.labels`.
    """
    for trial in range(len(wanted)):
        outcome = REPAIRED if _try(arcs, state, wanted[trial, 0], wanted[trial, 1]) else REFUTED
        entry = 0
        while outcome == REPAIRED and entry < state.registers[TOP]:
            variable = arcs.owners[state.trail[entry, WORD]]
            entry += 1
            if not _holds(arcs, state, variable, witness[variable]):
                outcome = UNDECIDED
                width = arcs.word_starts[variable + 1] - arcs.word_starts[variable]
                for label in range(64 * width):
                    if _try(arcs, state, variable, label):
                        outcome = REPAIRED
                        break
        outcomes[trial] = outcome
        _undo(state, 0)
