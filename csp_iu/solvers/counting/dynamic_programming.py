"""Counting by dynamic programming along one order of the variables, a layer for each.

A state is what the variables done so far leave of the others' domains, so partial labellings
with the same consequences merge, however their labels differ. Only reachable states exist.
A layer is rows of int64: the key; under a ceiling, the cost (part of the key) and the excess;
and how many partial labellings the state stands for, in limbs of 62 bits, lowest first.
A layer that outgrows its table drops states, as in beam search, which leaves a lower bound.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget
from csp_iu.jit import inlined, kernel
from csp_iu.solvers.listing.arcs import NEIGHBOUR, SUPPORTS, Arcs
from csp_iu.solvers.listing.ceiling import COST, EXCESS, ORIGIN, OTHER_STEP, OWN_STEP, SOFT, Prices

LAYER_WORDS = 1 << 25  # 256 MB, for each of two layers

_STEP, _CURSOR, _SOURCES, _TARGETS, _LIMBS, _NEXT_LIMBS, _SHED, _SCALE = range(8)  # registers
_BUCKETS, _CHECKS, _LOSSES = range(8, 11)
_WORD, _MASK, _IS_LAST = range(3)  # columns of the checks
_LIMB_BITS = 62
_TOP_LIMB_BITS = 16  # A step multiplies a number by less than 2 ** 46, so none overflows.
_INEXACT_LIMBS = 3  # of leading digits, which are all that a lower bound needs
# States are ranked by a histogram of the logarithms of their weights, which spares a sort.
_GRADES, _GRADES_A_BIT = 1024, 16
_MOST_GROWTH = 8  # of a layer in one step, before it is truncated
_SLICE_EFFORT = 3_000_000  # words handled between looks at the budget


class Layout(NamedTuple):
    """A state's key is a row of slots, each holding one word of a domain while it matters.

    That is from the step of a variable's first neighbour to its own step or, under a ceiling,
    to that of the last neighbour whose cost depends on it. A free slot has every bit set.
    """

    order: Ints  # (steps,)
    steps: Ints  # (variables,) each variable's place in the order
    lasts: Ints  # (variables,) the last step at which each matters
    domains: Ints  # (words,)
    slots: Ints  # (words,) the bit of the key at which each word of a domain starts
    ahead: Floats  # (steps + 1,) the most that the steps from each one on can cost
    slot_bits: int
    key_words: int
    most_labels: int


def lay_out(arcs: Arcs, prices: Prices, domains: Ints, sizes: Ints, order: Ints) -> Layout:
    steps = np.empty(len(sizes), np.int64)
    steps[order] = np.arange(len(order))
    most_labels = int(sizes[order].max())
    layout = Layout(
        order=order,
        steps=steps,
        lasts=steps.copy(),
        domains=domains,
        slots=np.full(len(domains), -1),
        ahead=np.zeros(len(order) + 1),
        slot_bits=min(most_labels, 64),
        key_words=0,
        most_labels=most_labels,
    )
    if prices.binding:
        _look_ahead(prices, layout)
    slots = _allot(arcs, prices, layout, np.empty(len(domains), np.int64))
    return layout._replace(key_words=-(-slots // (64 // layout.slot_bits)))


@inlined
def _largest(values: Floats, first: int, end: int) -> float:
    largest = -np.inf
    for entry in range(first, end):
        largest = max(largest, values[entry]) if values[entry] < np.inf else largest
    return largest


@kernel
def _look_ahead(prices: Prices, layout: Layout) -> None:
    labels, rows = prices.label_starts, prices.rows
    for step in range(len(layout.order) - 1, -1, -1):
        variable = layout.order[step]
        most = _largest(prices.unary[COST], labels[variable], labels[variable + 1])
        for arc in range(prices.starts[variable], prices.starts[variable + 1]):
            other = rows[arc, NEIGHBOUR]
            if rows[arc, SOFT] and layout.steps[other] < step:
                layout.lasts[other] = max(layout.lasts[other], step)
                entries = labels[variable + 1] - labels[variable]
                entries *= labels[other + 1] - labels[other]
                origin = rows[arc, ORIGIN]
                most += _largest(prices.pairwise[COST], origin, origin + entries)
        layout.ahead[step] = layout.ahead[step + 1] + most


@kernel
def _allot(arcs: Arcs, prices: Prices, layout: Layout, spare: Ints) -> int:
    """Give slots out and take them back, step by step. Returns how many are needed."""
    words, in_a_word, used, spares = arcs.word_starts, 64 // layout.slot_bits, 0, 0
    for step, variable in enumerate(layout.order):
        for arc in range(arcs.starts[variable] - 1, arcs.starts[variable + 1]):
            other = variable if arc < arcs.starts[variable] else arcs.rows[arc, NEIGHBOUR]
            for word in range(words[other], words[other + 1]):
                if layout.slots[word] < 0 and spares:
                    spares -= 1
                    layout.slots[word] = spare[spares]
                elif layout.slots[word] < 0:
                    layout.slots[word] = used // in_a_word * 64
                    layout.slots[word] += used % in_a_word * layout.slot_bits
                    used += 1
        first = prices.starts[variable] if len(prices.cutoffs) else 0
        for arc in range(first - 1, prices.starts[variable + 1] if len(prices.cutoffs) else 0):
            other = variable if arc < first else prices.rows[arc, NEIGHBOUR]
            if (arc < first or prices.rows[arc, SOFT]) and layout.lasts[other] == step:
                for word in range(words[other], words[other + 1]):
                    spare[spares] = layout.slots[word]
                    spares += 1
    return used


class Tally(NamedTuple):
    value: int
    losses: int  # how often states were dropped; without any, the value is exact


class _Table(NamedTuple):
    registers: Ints
    layers: Ints  # (2, words) the states before and after a step, by turns
    reals: Floats  # the same memory
    buckets: Ints  # int32 hash table of the rows of the new layer
    freed: Ints  # (key words,) the slots that this step clears
    filters: Ints  # (labels, key words) what each label leaves of a key
    checks: Ints  # (checks, 3) the slots that a label may empty, neighbour by neighbour
    weights: Floats  # (states,)
    grades: Ints  # a histogram of the weights
    most_states: int


def sweep(
    arcs: Arcs, prices: Prices, layout: Layout, most_states: int, budget: Budget
) -> Tally | None:
    """Count, keeping only the most promising states of a layer. None if time runs out."""
    header = layout.key_words + len(prices.cutoffs)
    room = most_states * _MOST_GROWTH
    most_limbs = 2 + len(layout.order) * layout.most_labels.bit_length() // _LIMB_BITS
    layers = np.empty((2, min(LAYER_WORDS, (room + 1) * (header + most_limbs))), np.int64)
    room = min(room, LAYER_WORDS // (header + 1))
    registers = np.zeros(_LOSSES + 1, np.int64)
    registers[[_SOURCES, _LIMBS]] = 1
    layers[0, : header + 1] = [-1] * layout.key_words + [0] * len(prices.cutoffs) + [1]
    table = _Table(
        registers=registers,
        layers=layers,
        reals=layers.view(np.float64),
        buckets=np.empty(4 * room, np.int32),
        freed=np.empty(layout.key_words, np.int64),
        filters=np.empty((layout.most_labels, layout.key_words), np.int64),
        checks=np.empty((64 * layout.key_words, 3), np.int64),
        weights=np.empty(room),
        grades=np.empty(_GRADES, np.int64),
        most_states=most_states,
    )
    while not _run(arcs, prices, layout, table, _SLICE_EFFORT):
        if budget.spent:
            return None
    states, limbs = registers[_SOURCES], registers[_LIMBS]
    rows = layers[len(layout.order) % 2, : states * (header + limbs)].reshape(-1, header + limbs)
    sums = rows[:, header:].sum(axis=0, dtype=object)
    total = sum(int(limb) << _LIMB_BITS * place for place, limb in enumerate(sums))
    return Tally(total << _LIMB_BITS * int(registers[_SCALE]), int(registers[_LOSSES]))


@inlined
def _mix(code: int, word: int) -> int:
    code = (code ^ word) * 0x2545F4914F6CDD1D
    return code ^ code >> 32


@inlined
def _full_slot(layout: Layout) -> int:
    return (1 << layout.slot_bits) - 1 if layout.slot_bits < 64 else -1


@inlined
def _narrow(layout: Layout, key: Ints, word: int, bits: int) -> None:
    slot = layout.slots[word]
    key[slot >> 6] &= ~((_full_slot(layout) & ~(bits & layout.domains[word])) << (slot & 63))


@inlined
def _free(arcs: Arcs, layout: Layout, table: _Table, variable: int) -> None:
    for word in range(arcs.word_starts[variable], arcs.word_starts[variable + 1]):
        table.freed[layout.slots[word] >> 6] |= _full_slot(layout) << (layout.slots[word] & 63)


@inlined
def _prepare(arcs: Arcs, prices: Prices, layout: Layout, table: _Table) -> None:
    """Work out what each label of the next variable does to a key."""
    registers, words, step = table.registers, arcs.word_starts, table.registers[_STEP]
    variable, checks = layout.order[step], 0
    labels = min(layout.most_labels, 64 * (words[variable + 1] - words[variable]))
    for part in range(layout.key_words):
        table.freed[part] = 0
        for label in range(labels):
            table.filters[label, part] = -1
    _free(arcs, layout, table, variable)
    if len(prices.cutoffs):
        for arc in range(prices.starts[variable], prices.starts[variable + 1]):
            if prices.rows[arc, SOFT] and layout.lasts[prices.rows[arc, NEIGHBOUR]] == step:
                _free(arcs, layout, table, prices.rows[arc, NEIGHBOUR])
    for word in range(words[variable], words[variable + 1] if layout.lasts[variable] > step else 0):
        for label in range(labels):
            own = 1 << (label & 63) if word - words[variable] == label >> 6 else 0
            _narrow(layout, table.filters[label], word, own)
    for arc in range(arcs.starts[variable], arcs.starts[variable + 1]):
        other = arcs.rows[arc, NEIGHBOUR]
        width = words[other + 1] - words[other]
        for part in range(width if layout.steps[other] > step else 0):
            for label in range(labels):
                if layout.domains[words[variable] + (label >> 6)] >> (label & 63) & 1:
                    supports = arcs.masks[arcs.rows[arc, SUPPORTS] + label * width + part]
                    _narrow(layout, table.filters[label], words[other] + part, supports)
            slot = layout.slots[words[other] + part]
            table.checks[checks, _WORD] = slot >> 6
            table.checks[checks, _MASK] = _full_slot(layout) << (slot & 63)
            table.checks[checks, _IS_LAST] = part == width - 1
            checks += 1
    buckets = 2
    while buckets < 2 * min(registers[_SOURCES] * min(labels, _MOST_GROWTH), len(table.weights)):
        buckets *= 2
    while buckets <= min(registers[_SOURCES] * labels, len(table.weights)):
        buckets *= 2
    for bucket in range(buckets):
        table.buckets[bucket] = -1
    registers[_BUCKETS], registers[_CHECKS], registers[_TARGETS] = buckets, checks, 0


@inlined
def _pay(
    arcs: Arcs, prices: Prices, layout: Layout, table: _Table, label: int, source: int, target: int
) -> bool:
    """Write the new state's cost and excess, and say whether it can stay under the ceiling."""
    step, rows = table.registers[_STEP], prices.rows
    variable, before = layout.order[step], step & 1
    entry = prices.label_starts[variable] + label
    cost = table.reals[before, source + layout.key_words + COST] + prices.unary[COST, entry]
    excess = table.reals[before, source + layout.key_words + EXCESS] + prices.unary[EXCESS, entry]
    for arc in range(prices.starts[variable], prices.starts[variable + 1]):
        other = rows[arc, NEIGHBOUR]
        if rows[arc, SOFT] and layout.steps[other] < step:
            for word in range(arcs.word_starts[other], arcs.word_starts[other + 1]):
                slot = layout.slots[word]
                bits = table.layers[before, source + (slot >> 6)] >> (slot & 63)
                bits &= _full_slot(layout)
                if bits:
                    partner = (word - arcs.word_starts[other]) * 64 + trailing_zeros(bits)
                    entry = rows[arc, ORIGIN] + label * rows[arc, OWN_STEP]
                    entry += partner * rows[arc, OTHER_STEP]
                    cost += prices.pairwise[COST, entry]
                    excess += prices.pairwise[EXCESS, entry]
    if cost + layout.ahead[step + 1] < prices.cutoffs[COST]:
        cost = excess = -np.inf  # Every completion is cheap enough, so such states merge.
    elif step == len(layout.order) - 1:
        return False
    table.reals[1 - before, target + layout.key_words + COST] = cost
    table.reals[1 - before, target + layout.key_words + EXCESS] = excess
    return bool(excess < prices.cutoffs[EXCESS])


@inlined
def _expand(arcs: Arcs, prices: Prices, layout: Layout, table: _Table, end: int) -> None:
    """Add the successors of the states up to `end` to the new layer."""
    registers, checks, buckets = table.registers, table.checks, table.buckets
    step, priced = registers[_STEP], len(prices.cutoffs) > 0
    old, new, variable = table.layers[step & 1], table.layers[~step & 1], layout.order[step]
    keyed, header = layout.key_words + priced, layout.key_words + 2 * priced
    limbs, shed, wrap = registers[_LIMBS], registers[_SHED], registers[_BUCKETS] - 1
    stride, first = header + registers[_NEXT_LIMBS], arcs.word_starts[variable]
    room, targets = min(len(table.weights), len(new) // stride - 1), registers[_TARGETS]
    for state in range(registers[_CURSOR], end):
        source = state * (header + limbs)
        for word in range(first, arcs.word_starts[variable + 1]):
            slot = layout.slots[word]
            bits = old[source + (slot >> 6)] >> (slot & 63) & layout.domains[word]
            while bits:
                label = (word - first) * 64 + trailing_zeros(bits)
                bits &= bits - 1
                target, left, viable = targets * stride, 0, True
                for part in range(layout.key_words):
                    key = old[source + part] | table.freed[part]
                    new[target + part] = key & table.filters[label, part]
                for check in range(registers[_CHECKS]):
                    left |= new[target + checks[check, _WORD]] & checks[check, _MASK]
                    if checks[check, _IS_LAST]:
                        viable, left = viable & (left != 0), 0
                if viable and priced:
                    viable = _pay(arcs, prices, layout, table, label, source, target)
                if not viable:
                    continue
                bucket = 0
                for part in range(keyed):
                    bucket = _mix(bucket, new[target + part])
                bucket = _mix(bucket, 0) & wrap
                while buckets[bucket] >= 0:
                    differs = 0
                    for part in range(keyed):
                        differs |= new[buckets[bucket] * stride + part] ^ new[target + part]
                    if not differs:
                        break
                    bucket = (bucket + 1) & wrap
                if buckets[bucket] < 0:
                    if targets == room:
                        registers[_LOSSES] += 1
                        continue
                    buckets[bucket], targets = targets, targets + 1
                    for part in range(header, stride):
                        new[target + part] = 0
                target, carry = buckets[bucket] * stride, 0
                for part in range(header, stride):
                    carry += new[target + part]
                    carry += old[source + part + shed] if part + shed < header + limbs else 0
                    new[target + part] = carry & ((1 << _LIMB_BITS) - 1)
                    carry >>= _LIMB_BITS
    registers[_CURSOR], registers[_TARGETS] = end, targets


@inlined
def _truncate(prices: Prices, layout: Layout, table: _Table, header: int) -> None:
    """Keep the states that stand for most partial labellings and leave most labels open."""
    registers, weights, grades = table.registers, table.weights, table.grades
    side, stride = registers[_STEP] & 1, header + registers[_LIMBS]
    rows, heaviest = table.layers[side], -np.inf
    for state in range(registers[_SOURCES]):
        number, open_labels = 1e-9, 0
        for part in range(max(header, stride - _INEXACT_LIMBS - 1), stride):
            number = number / 2.0**_LIMB_BITS + rows[state * stride + part]
        for part in range(layout.key_words):
            bits = rows[state * stride + part]
            while bits:
                bits, open_labels = bits & (bits - 1), open_labels + 1
        weights[state] = math.log2(number) + 2 * open_labels / layout.slot_bits
        if len(prices.cutoffs):
            # Excess spent now is denied to all the steps ahead.
            excess = max(0.0, table.reals[side, state * stride + layout.key_words + EXCESS])
            unspent = 1 - excess / prices.cutoffs[EXCESS]
            weights[state] += math.sqrt(len(layout.order) - registers[_STEP]) * math.log2(unspent)
        heaviest = max(heaviest, weights[state])
    for grade in range(_GRADES):
        grades[grade] = 0
    for state in range(registers[_SOURCES]):
        weights[state] = min((heaviest - weights[state]) * _GRADES_A_BIT, _GRADES - 1)
        grades[int(weights[state])] += 1
    places, kept = table.most_states, 0
    for grade in range(_GRADES):
        grades[grade] = min(grades[grade], places)
        places -= grades[grade]
    for state in range(registers[_SOURCES]):
        if grades[int(weights[state])]:
            grades[int(weights[state])] -= 1
            for part in range(stride):
                rows[kept * stride + part] = rows[state * stride + part]
            kept += 1
    registers[_SOURCES] = kept
    registers[_LOSSES] += 1


@inlined
def _choose_limbs(table: _Table, header: int) -> None:
    """Make room for growth. A bound needs only leading digits, so it sheds its lowest limb."""
    registers, limbs, top = table.registers, table.registers[_LIMBS], 0
    for state in range(registers[_SOURCES]):
        top |= table.layers[registers[_STEP] & 1, (state + 1) * (header + limbs) - 1]
    grows = int(top >> _TOP_LIMB_BITS != 0)
    registers[_SHED] = registers[_LOSSES] > 0 and limbs + grows > _INEXACT_LIMBS + 1
    registers[_SCALE] += registers[_SHED]
    registers[_NEXT_LIMBS] = limbs + grows - registers[_SHED]


@kernel
def _run(arcs: Arcs, prices: Prices, layout: Layout, table: _Table, effort: int) -> bool:
    """Work for a slice of time, and say whether the sweep is over."""
    registers, header = table.registers, layout.key_words + len(prices.cutoffs)
    while registers[_STEP] < len(layout.order) and registers[_SOURCES]:
        if effort <= 0:
            return False
        if not registers[_CURSOR]:
            if registers[_SOURCES] > table.most_states:
                _truncate(prices, layout, table, header)
            _choose_limbs(table, header)
            _prepare(arcs, prices, layout, table)
        each = layout.most_labels * (4 + header + registers[_LIMBS])
        end = min(registers[_SOURCES], registers[_CURSOR] + 1 + effort // each)
        effort -= (end - registers[_CURSOR]) * each
        _expand(arcs, prices, layout, table, end)
        if end == registers[_SOURCES]:
            registers[_STEP], registers[_CURSOR] = registers[_STEP] + 1, 0
            registers[_SOURCES], registers[_LIMBS] = registers[_TARGETS], registers[_NEXT_LIMBS]
    return True
