"""Kernels of sequential reweighted message passing (Kolmogorov's TRW-S and SRMP), with clauses.

A visit to a variable collects messages from its edges and clauses, prunes the labels that cannot
beat the cutoff, rounds to a label, and sends messages onward. A label with no support costs `inf`
and is pruned, so sweeps maintain arc consistency too. `dual` defines the terms and the arrays.

A sweep may cover only some variables, the *active* ones. An edge or clause that reaches outside
them then counts at the least it could cost, so that their problem is a relaxation.
"""

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.jit import inlined, kernel
from csp_iu.solvers.optimising.dual import (
    CLAUSE,
    LABEL_SET,
    LEAST_CHANGE,
    NEIGHBOUR,
    OWN_STEP,
    PROJECTION,
    TABLE,
    THEIR_MESSAGES,
    THEIR_STEP,
    VARIABLE,
    WEIGHT,
    Clauses,
    Dual,
)

# Rows of `Dual.scratch`, by position among the visited variable's live labels: each one's
# min-marginal, and what rounding to it would add beside the variables already rounded.
_BELIEF, _CHOICE = 0, 1
# A multiplier too small to change a sum, which tells the other literals that the clause is met.
_SATISFIED = -1e-300
# Rounding would rather break a hard constraint at one place than lose track of all the others.
_BROKEN = 1e150
# Past this many literals, rounding looks only at the cheapest, to keep a visit short.
_WIDE_CLAUSE = 64


@inlined
def _is_later(dual: Dual, other: int, variable: int, direction: int) -> bool:
    return bool((dual.rank[other] - dual.rank[variable]) * direction > 0)


@inlined
def _collect_edge(dual: Dual, variable: int, arc: int, own: int) -> None:
    """Take from an edge all that each of the variable's labels must pay there."""
    messages, tables, domain = dual.messages, dual.tables, dual.domain
    other, theirs = dual.arcs[arc, NEIGHBOUR], dual.arcs[arc, THEIR_MESSAGES]
    own_step, their_step = dual.arcs[arc, OWN_STEP], dual.arcs[arc, THEIR_STEP]
    table, weight = dual.arcs[arc, TABLE], dual.arc_costs[arc, WEIGHT]
    start, other_start = dual.starts[variable], dual.starts[other]
    square = dual.starts[variable + 1] - start == dual.starts[other + 1] - other_start

    labels = domain[start : start + dual.live[variable]]
    rivals = domain[other_start : other_start + dual.live[other]]
    least_change = dual.arc_costs[arc, LEAST_CHANGE]

    favourite, lowest = rivals[0], np.inf
    for rival in rivals:
        message = messages[theirs + rival]
        favourite = rival if message < lowest else favourite
        lowest = min(lowest, message)
    # The neighbour's favourite and the equal label settle most entries, and all of a Potts table.
    highest, column = -np.inf, table + favourite * their_step
    for label in labels:
        cost = lowest + weight * tables[column + label * own_step]
        if square:
            same = tables[table + label * (own_step + their_step)]
            cost = min(cost, messages[theirs + label] + weight * same)
        messages[own + label] = -cost
        highest = max(highest, cost)
    for rival in rivals:
        message = messages[theirs + rival]
        if message + least_change < highest and rival != favourite:
            highest, column = -np.inf, table + rival * their_step
            for label in labels:
                cost = message + weight * tables[column + label * own_step]
                cost = min(cost, -messages[own + label])
                messages[own + label] = -cost
                highest = max(highest, cost)


@inlined
def _collect_agreement(dual: Dual, variable: int, arc: int, own: int) -> None:
    """`_collect_edge` between a hidden variable and one of its scope, in a step for each tuple."""
    messages, domain, start = dual.messages, dual.domain, dual.starts[variable]
    other, theirs = dual.arcs[arc, NEIGHBOUR], dual.arcs[arc, THEIR_MESSAGES]
    projection, is_hidden = dual.arcs[arc, PROJECTION], variable > other
    for index in range(start, start + dual.live[variable]):
        label = domain[index]
        messages[own + label] = (
            -messages[theirs + dual.projections[projection + label]] if is_hidden else -np.inf
        )
    if not is_hidden:
        for index in range(dual.starts[other], dual.starts[other] + dual.live[other]):
            entry = own + dual.projections[projection + domain[index]]
            messages[entry] = max(messages[entry], -messages[theirs + domain[index]])


@inlined
def _edge_cost(dual: Dual, arc: int, own: int, label: int, other_label: int) -> float:
    entry = label * dual.arcs[arc, OWN_STEP] + other_label * dual.arcs[arc, THEIR_STEP]
    theirs = dual.arcs[arc, THEIR_MESSAGES]
    cost = dual.arc_costs[arc, WEIGHT] * dual.tables[dual.arcs[arc, TABLE] + entry]
    return float(cost + dual.messages[own + label] + dual.messages[theirs + other_label])


@inlined
def _is_true(clauses: Clauses, literal: int, label: int) -> bool:
    return bool(clauses.label_sets[clauses.literals[literal, LABEL_SET], label])


@inlined
def _clause_message(clauses: Clauses, literal: int, label: int) -> float:
    multiplier: float = clauses.multipliers[literal]
    return max(multiplier if _is_true(clauses, literal, label) else -multiplier, 0.0)


@inlined
def _rival(clauses: Clauses, literal: int) -> int:
    """Of the other literals of the clause, the one with the lowest multiplier."""
    clause = clauses.literals[literal, CLAUSE]
    return int(clauses.cheapest[clause, 1 if clauses.cheapest[clause, 0] == literal else 0])


@inlined
def _set_multiplier(clauses: Clauses, literal: int, value: float) -> float:
    """Returns the rise in the clause's local bound. `_rank` must follow."""
    rival = clauses.multipliers[_rival(clauses, literal)]
    before = max(min(clauses.multipliers[literal], rival), 0.0)
    clauses.multipliers[literal] = value
    return float(max(min(value, rival), 0.0) - before)


@inlined
def _rank(clauses: Clauses, literal: int) -> None:
    """Bring a clause's two cheapest literals up to date, reading all only if one has changed."""
    multipliers, clause = clauses.multipliers, clauses.literals[literal, CLAUSE]
    first, second = clauses.cheapest[clause, 0], clauses.cheapest[clause, 1]
    start, stop = literal, literal + 1
    if literal in (first, second):
        start, stop, first, second = clauses.starts[clause], clauses.starts[clause + 1], -1, -1
    for other in range(start, stop):
        if multipliers[other] <= multipliers[first]:
            first, second = other, first
        elif multipliers[other] <= multipliers[second]:
            second = other
    clauses.cheapest[clause, 0], clauses.cheapest[clause, 1] = first, second


@inlined
def _cost_of_leaving(dual: Dual, literal: int, direction: int) -> float:
    """What a clause costs if this literal is rounded to false, given those rounded before it."""
    clauses = dual.clauses
    variable, clause = clauses.literals[literal, VARIABLE], clauses.literals[literal, CLAUSE]
    start, stop = clauses.starts[clause], clauses.starts[clause + 1]
    if stop - start > _WIDE_CLAUSE:
        start = _rival(clauses, literal)
        stop = start + 1
    cost = _BROKEN
    for other in range(start, stop):
        owner = clauses.literals[other, VARIABLE]
        if not dual.active[owner] or _is_later(dual, owner, variable, direction):
            cost = min(cost, max(clauses.multipliers[other], 0.0))
        elif other != literal and _is_true(clauses, other, dual.labels[owner]):
            return 0.0
    return cost


@inlined
def _collect_clause(dual: Dual, variable: int, literal: int, direction: int) -> float:
    """Take from a clause all that it can spare, and return the rise in its local bound."""
    clauses, start, count = dual.clauses, dual.starts[variable], dual.live[variable]
    true_labels = 0
    for index in range(count):
        true_labels += _is_true(clauses, literal, dual.domain[start + index])
    if true_labels == 0:
        return _set_multiplier(clauses, literal, np.inf)
    if true_labels == count:
        return _set_multiplier(clauses, literal, _SATISFIED)
    otherwise = max(clauses.multipliers[_rival(clauses, literal)], 0.0)
    leaving = _cost_of_leaving(dual, literal, direction)
    for index in range(count):
        if not _is_true(clauses, literal, dual.domain[start + index]):
            dual.scratch[_CHOICE, index] += leaving
            if otherwise == np.inf:
                dual.scratch[_BELIEF, index] = np.inf
        elif otherwise < np.inf:
            dual.scratch[_BELIEF, index] -= otherwise
            dual.scratch[_CHOICE, index] += otherwise
    return _set_multiplier(clauses, literal, otherwise if otherwise < np.inf else _SATISFIED)


@inlined
def _is_open(clauses: Clauses, literal: int) -> bool:
    """Whether a clause still has a say in this literal."""
    return bool(
        0 <= clauses.multipliers[literal] < np.inf
        and clauses.multipliers[_rival(clauses, literal)] >= 0
    )


@inlined
def _send_to_clause(dual: Dual, variable: int, literal: int, share: float) -> float:
    """Send a share of the variable's preference. Returns the rise in the clause's local bound."""
    clauses, start = dual.clauses, dual.starts[variable]
    if_true = if_false = np.inf
    for index in range(dual.live[variable]):
        if _is_true(clauses, literal, dual.domain[start + index]):
            if_true = min(if_true, dual.scratch[_BELIEF, index])
        else:
            if_false = min(if_false, dual.scratch[_BELIEF, index])
    multiplier = clauses.multipliers[literal]
    if if_true < if_false and (multiplier == 0 or if_false == np.inf):
        return _set_multiplier(clauses, literal, _SATISFIED)
    return _set_multiplier(clauses, literal, multiplier + share * (if_true - if_false))


@inlined
def _prune(dual: Dual, variable: int, index: int) -> None:
    """Prune the label at a position among the live ones. The last live label takes its place."""
    start, size = dual.starts[variable], dual.starts[variable + 1] - dual.starts[variable]
    dual.live[variable] -= 1
    last, label = start + dual.live[variable], dual.domain[start + index]
    dual.domain[start + index], dual.domain[last] = dual.domain[last], label
    for own in range(dual.message_starts[variable], dual.message_starts[variable + 1], size):
        dual.messages[own + label] = np.inf


@inlined
def _collect_rounded(dual: Dual, variable: int, arc: int, own: int) -> None:
    """Add to each choice the edge's cost beside the label that the neighbour is rounded to."""
    start, other_label = dual.starts[variable], np.uint32(dual.labels[dual.arcs[arc, NEIGHBOUR]])
    column = dual.arcs[arc, TABLE] + other_label * dual.arcs[arc, THEIR_STEP]
    own_step, weight = dual.arcs[arc, OWN_STEP], dual.arc_costs[arc, WEIGHT]
    their_message = dual.messages[dual.arcs[arc, THEIR_MESSAGES] + other_label]
    for index in range(dual.live[variable]):
        label = dual.domain[start + index]
        cost = weight * dual.tables[column + label * own_step] + dual.messages[own + label]
        dual.scratch[_CHOICE, index] += min(cost + their_message, _BROKEN)


@inlined
def _collect_edges(dual: Dual, variable: int, direction: int, spread: bool) -> int:
    """Start the beliefs from the unary costs and the edges. Returns how many edges share them."""
    domain, scratch = dual.domain, dual.scratch
    start, count = dual.starts[variable], dual.live[variable]
    size = dual.starts[variable + 1] - start
    for index in range(count):
        scratch[_BELIEF, index] = dual.unary[start + domain[start + index]]
        scratch[_CHOICE, index] = 0.0
    ahead = behind = 0
    own = dual.message_starts[variable]
    for arc in range(dual.arc_starts[variable], dual.arc_starts[variable + 1]):
        other = dual.arcs[arc, NEIGHBOUR]
        later = _is_later(dual, other, variable, direction)
        undecided = dual.live[other] > 1 and (dual.active[other] or spread)
        if spread or count == 1 or not (undecided and later):
            if dual.arcs[arc, PROJECTION]:
                _collect_agreement(dual, variable, arc, own)
            else:
                _collect_edge(dual, variable, arc, own)
        ahead += undecided and (later or spread)
        behind += undecided and not later
        if undecided and not (later and dual.active[other]):
            _collect_rounded(dual, variable, arc, own)
        for index in range(count):
            scratch[_BELIEF, index] -= dual.messages[own + domain[start + index]]
        own += size
    return max(ahead, behind)


@inlined
def _prune_and_round(dual: Dual, variable: int, rise: float, allowance: float) -> float:
    """Prune the labels whose belief is too high, and pick one. Returns the least belief left."""
    scratch = dual.scratch
    least = best = np.inf
    for index in range(dual.live[variable] - 1, -1, -1):
        belief = scratch[_BELIEF, index]
        if rise + belief < allowance:
            least = min(least, belief)
            if belief + scratch[_CHOICE, index] <= best:
                best = belief + scratch[_CHOICE, index]
                dual.labels[variable] = dual.domain[dual.starts[variable] + index]
        else:
            _prune(dual, variable, index)
            scratch[_BELIEF, index] = scratch[_BELIEF, dual.live[variable]]
    return least


@inlined
def _send_to_edges(dual: Dual, variable: int, direction: int, spread: bool, share: float) -> None:
    """Send each edge ahead a share of what the beliefs exceed the local bound by."""
    start, size = dual.starts[variable], dual.starts[variable + 1] - dual.starts[variable]
    own, least = dual.message_starts[variable], dual.local_bounds[variable]
    count = dual.live[variable]
    for arc in range(dual.arc_starts[variable], dual.arc_starts[variable + 1]):
        other = dual.arcs[arc, NEIGHBOUR]
        later = dual.active[other] and _is_later(dual, other, variable, direction)
        if dual.live[other] > 1 and (later or spread):
            for index in range(count):
                label = dual.domain[start + index]
                dual.messages[own + label] += share * (dual.scratch[_BELIEF, index] - least)
        own += size


@inlined
def _visit(dual: Dual, variable: int, direction: int, spread: bool, allowance: float) -> float:
    """Return the rise in the bound. A label is pruned if it would raise that by `allowance`."""
    clauses, was_decided = dual.clauses, dual.live[variable] == 1
    first, stop = clauses.variable_starts[variable], clauses.variable_starts[variable + 1]
    sharers = _collect_edges(dual, variable, direction, spread)
    rise = -dual.local_bounds[variable]
    for position in range(first, stop):
        rise += _collect_clause(dual, variable, clauses.by_variable[position], direction)
        sharers += _is_open(clauses, clauses.by_variable[position])

    least = _prune_and_round(dual, variable, rise, allowance)
    if least == np.inf:
        return np.inf
    dual.local_bounds[variable], dual.settled[variable] = least, was_decided

    share = 1.0 / max(sharers, 1)
    _send_to_edges(dual, variable, direction, spread, share)
    for position in range(first, stop):
        literal = clauses.by_variable[position]
        if _is_open(clauses, literal):
            # Whatever the clause's local bound loses here, the variable's gains.
            dual.local_bounds[variable] -= _send_to_clause(dual, variable, literal, share)
        _rank(clauses, literal)
    return float(rise + least)


@inlined
def _variable_excess(dual: Dual, variable: int) -> float:
    clauses, label = dual.clauses, dual.labels[variable]
    size = dual.starts[variable + 1] - dual.starts[variable]
    excess: float = dual.unary[dual.starts[variable] + label] - dual.local_bounds[variable]
    for own in range(dual.message_starts[variable], dual.message_starts[variable + 1], size):
        excess -= dual.messages[own + label]
    for position in range(clauses.variable_starts[variable], clauses.variable_starts[variable + 1]):
        excess -= _clause_message(clauses, clauses.by_variable[position], label)
    return excess


@inlined
def _clause_excess(dual: Dual, clause: int) -> float:
    """The excess of a clause in the relaxation. Its active variables are blamed for it."""
    clauses = dual.clauses
    excess, unmet = -max(clauses.multipliers[clauses.cheapest[clause, 0]], 0.0), np.inf
    for literal in range(clauses.starts[clause], clauses.starts[clause + 1]):
        variable = clauses.literals[literal, VARIABLE]
        if dual.active[variable]:
            excess += _clause_message(clauses, literal, dual.labels[variable])
            if _is_true(clauses, literal, dual.labels[variable]):
                unmet = 0.0
        else:
            unmet = min(unmet, max(clauses.multipliers[literal], 0.0))
    excess += unmet
    if excess > 0:
        for literal in range(clauses.starts[clause], clauses.starts[clause + 1]):
            if clauses.multipliers[literal] < np.inf:
                dual.blame[clauses.literals[literal, VARIABLE]] += min(excess, _BROKEN)
    return float(excess)


@inlined
def _excess(dual: Dual, members: Ints, member_clauses: Ints) -> float:
    """What the rounding of the last sweep costs above the bound, in the relaxation."""
    total = 0.0
    for variable in members:
        dual.blame[variable] = 0.0
    for variable in members:
        if dual.settled[variable]:
            continue
        excess = _variable_excess(dual, variable)
        total += excess
        dual.blame[variable] += excess
        own, size = dual.message_starts[variable], dual.starts[variable + 1] - dual.starts[variable]
        for arc in range(dual.arc_starts[variable], dual.arc_starts[variable + 1]):
            other = dual.arcs[arc, NEIGHBOUR]
            if dual.active[other] and (other < variable or dual.settled[other]):
                excess = _edge_cost(dual, arc, own, dual.labels[variable], dual.labels[other])
                total += excess
                dual.blame[variable] += min(excess, _BROKEN)
                dual.blame[other] += min(excess, _BROKEN)
            own += size
    for clause in member_clauses:
        total += _clause_excess(dual, clause)
    return total


@kernel
def sweep(
    dual: Dual,
    members: Ints,
    member_clauses: Ints,
    steps: tuple[int, int],
    direction: int,
    spread: bool,
    allowance: float,
) -> tuple[float, float]:
    """Visit variables, in order or reversed. Returns the bound's rise and the rounding's excess.

    A sweep may come in slices, each a range of `steps`. Only the last measures the excess.
    With `spread`, each variable sends to all its edges, not only to those ahead, which leaves
    slack where a later sweep over other variables will find it; the excess is then not measured.
    """
    start, stop = steps
    if start == 0:
        for variable in members:
            dual.active[variable] = True
    rise = 0.0
    for step in range(start, stop):
        variable = members[step if direction > 0 else len(members) - 1 - step]
        if not dual.settled[variable]:
            rise += _visit(dual, variable, direction, spread, allowance - rise)
            if not rise < allowance:
                rise = np.inf
                break
    if stop < len(members) and rise < np.inf:
        return rise, np.inf
    excess = np.inf if spread or rise == np.inf else _excess(dual, members, member_clauses)
    for variable in members:
        dual.active[variable] = False
    return rise, excess


@kernel
def restrict(dual: Dual, variables: Ints, labels: Ints, keep: bool) -> None:
    """Prune each variable's labels but the given one, or that one alone. None loses its last."""
    for position, variable in enumerate(variables):
        for index in range(dual.live[variable] - 1, -1, -1):
            is_given = dual.domain[dual.starts[variable] + index] == labels[position]
            if is_given != keep and dual.live[variable] > 1:
                _prune(dual, variable, index)


@kernel
def mark_disagreements(dual: Dual, core: Bools, noise: float, marks: Bools) -> None:
    """Mark variables outside the core at which the labels cost more than its relaxation knows."""
    clauses, labels = dual.clauses, dual.labels
    for variable in range(len(core)):
        if core[variable] or dual.settled[variable]:
            continue
        worst = _variable_excess(dual, variable)
        own, size = dual.message_starts[variable], dual.starts[variable + 1] - dual.starts[variable]
        start = dual.starts[variable]
        for arc in range(dual.arc_starts[variable], dual.arc_starts[variable + 1]):
            other = dual.arcs[arc, NEIGHBOUR]
            cost = _edge_cost(dual, arc, own, labels[variable], labels[other])
            known = cost if core[other] else 0.0
            if core[other] and cost > noise:
                for index in range(start, start + dual.live[variable]):
                    known = min(
                        known, _edge_cost(dual, arc, own, dual.domain[index], labels[other])
                    )
            worst = max(worst, cost - known)
            own += size
        marks[variable] = worst > noise
    for clause in range(len(clauses.cheapest)):
        _mark_clause(dual, clause, core, noise, marks)


@inlined
def _mark_clause(dual: Dual, clause: int, core: Bools, noise: float, marks: Bools) -> None:
    clauses = dual.clauses
    paid, escape, met, met_in_core = 0.0, np.inf, False, False
    for literal in range(clauses.starts[clause], clauses.starts[clause + 1]):
        variable = clauses.literals[literal, VARIABLE]
        is_true = _is_true(clauses, literal, dual.labels[variable])
        met |= is_true
        met_in_core |= is_true and core[variable]
        if not core[variable]:
            paid += _clause_message(clauses, literal, dual.labels[variable])
            escape = min(escape, max(clauses.multipliers[literal], 0.0))
    if met and paid <= noise + (0.0 if met_in_core else escape):
        return
    for literal in range(clauses.starts[clause], clauses.starts[clause + 1]):
        variable = clauses.literals[literal, VARIABLE]
        pays = _clause_message(clauses, literal, dual.labels[variable]) > 0
        if not core[variable] and (pays or clauses.multipliers[literal] <= 2 * escape + noise):
            marks[variable] |= not dual.settled[variable]
