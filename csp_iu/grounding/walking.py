"""The Metropolis walk of the annealer: random moves, priced by the tables and by shortfalls.

A *shortfall* is how far a labelling is from obeying a rule, and is 0 only if it does. A move
relabels a few regions or a whole object, and then each neighbour that a table no longer allows.
"""

from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.jit import inlined, kernel

# The random numbers of one move, each from 0 to 1.
REGION, KIND, LABEL, OTHER, SIZE, CHANCE = range(DRAWS := 6)
NOW, BEST = range(2)
# The kinds of move, as the upper ends of their shares of KIND. The rest dissolve an object.
_FLIP, _RING, _PATH, _PATCH, _OBJECT = 0.6, 0.7, 0.8, 0.96, 0.98
# A table may force this many more regions to change than the move itself named.
_MOST_FORCED = 40
_LONGEST_TRAIL = 12  # One random number has digits for no more turns.
_WORK_OF_A_MOVE = 25  # in regions visited
# What it counts for that a forced label forces another: more than any cost.
_CLASH = 1e12


class Tables(NamedTuple):
    """The network without its lazy constraints. Each edge is an arc from both its ends."""

    unary: Floats  # (regions, labels)
    starts: Ints  # (regions + 1,) of each region's arcs
    neighbours: Ints  # (arcs,)
    table_index: Ints  # (arcs,)
    weights: Floats  # (arcs,)
    tables: Floats  # (tables, own label, other label)


class Rules(NamedTuple):
    """`ObjectSums`, with a row for each rule."""

    join_starts: Ints  # (regions + 1,)
    joins: Ints
    exposed: Bools  # (regions,)
    groups: Ints  # (rules, labels)
    are_joined: Bools  # (rules,): if not, each region is an object
    scores: Floats  # (rules, regions)
    gains: Floats  # (rules, labels, labels)
    link_starts: Ints  # (rules, regions + 1)
    links: Ints
    lengths: Floats  # (links,)
    least_scores: Floats  # (rules,)
    contents: Ints  # (rules, labels), 0 or 1: an object scores 1 for each of these that it encloses
    sizes: Floats  # (rules, regions): tallied where regions are not joined
    tallies: Floats  # (rules, 2)
    units: Floats  # (rules,) in which shortfalls are counted


class Walk(NamedTuple):
    """Where the walk is, the best lawful place that it has been, and its scratch space."""

    labels: Ints
    shortfalls: Floats  # (rules,)
    prices: Floats  # (rules,) of a unit of shortfall
    best: Ints
    costs: Floats  # NOW and BEST: what the tables charge more than at the start
    former: Ints  # (regions,): a region's label before this move, or -1 if it is no part of it
    moved: Ints  # the regions of this move
    trial: Floats  # (rules,): the shortfalls after this move
    object_of: Ints  # (regions,)
    queue: Ints  # (regions,)
    totals: Floats  # (regions,): each object's score

    @classmethod
    def starting_at(cls, labels: Ints, rules: Rules, price: float) -> "Walk":
        regions, count = len(labels), len(rules.units)
        walk = cls(
            labels=labels.astype(np.int64),
            shortfalls=np.zeros(count),
            prices=np.full(count, price),
            best=labels.astype(np.int64),
            costs=np.array([0.0, np.inf]),
            former=np.full(regions, -1),
            moved=np.zeros(regions, np.int64),
            trial=np.zeros(count),
            object_of=np.zeros(regions, np.int64),
            queue=np.zeros(regions, np.int64),
            totals=np.zeros(regions),
        )
        walk.shortfalls[:] = [_shortfall(rules, rule, walk)[0] for rule in range(count)]
        return walk


@kernel
def wander(tables: Tables, rules: Rules, walk: Walk, draws: Floats, temperature: float) -> int:
    """Try a move for each row of `draws`. Returns the work done, in regions visited."""
    work = 0
    for draw in draws:
        named = _propose(tables, rules, walk, draw)
        count, is_allowed = _force(tables, walk, named)
        work += count + _WORK_OF_A_MOVE
        is_taken = False
        if is_allowed and count:
            rise = _rise(tables, walk, count)
            allowance = -temperature * np.log(1 - draw[CHANCE]) - rise
            is_taken, visited = _is_affordable(rules, walk, count, allowance)
            work += visited
            walk.costs[NOW] += rise if is_taken else 0.0
        for region in walk.moved[:count]:
            if not is_taken:
                walk.labels[region] = walk.former[region]
            walk.former[region] = -1
        if is_taken:
            _record(walk)
    return work


@inlined
def _record(walk: Walk) -> None:
    is_lawful = True
    for rule in range(len(walk.trial)):
        walk.shortfalls[rule] = walk.trial[rule]
        is_lawful &= walk.trial[rule] == 0
    if is_lawful and walk.costs[NOW] < walk.costs[BEST]:
        walk.costs[BEST] = walk.costs[NOW]
        for region in range(len(walk.labels)):
            walk.best[region] = walk.labels[region]


# Moves. Each function takes the number of regions moved so far, and returns the new number.


@inlined
def _propose(tables: Tables, rules: Rules, walk: Walk, draw: Floats) -> int:
    regions, width = tables.unary.shape
    region, kind = int(draw[REGION] * regions), draw[KIND]
    own, label = walk.labels[region], int(2 * draw[LABEL] * width)
    first, end = rules.join_starts[region], rules.join_starts[region + 1]
    if label >= width and end > first:  # Half the time, a neighbour's label.
        label = walk.labels[rules.joins[first + int(draw[OTHER] * (end - first))]]
    label %= width
    if kind >= _OBJECT:
        count = _spread(tables, rules, walk, region, own, regions, own)
        return _dissolve(tables, walk, count)
    if label == own and not _FLIP <= kind < _PATH:
        return 0
    if kind < _FLIP:
        return _move(tables, walk, 0, region, label)
    if kind < _RING:
        count = _move(tables, walk, 0, region, label)
        around = int(2 * draw[SIZE] * width)
        for other in rules.joins[first:end]:
            count = _move(tables, walk, count, other, around if around < width else own)
        return count
    size = int(2 / (1 - draw[SIZE]))  # Half have up to 4 regions, and a tenth over 20.
    if kind < _PATH:
        return _trail(tables, rules, walk, region, label, size, draw[OTHER])
    if kind < _PATCH:
        return _spread(tables, rules, walk, region, label, size, own if size % 2 else -1)
    return _spread(tables, rules, walk, region, label, regions, own)


@inlined
def _move(tables: Tables, walk: Walk, count: int, region: int, label: int) -> int:
    """Give a region a label, unless that is vetoed or the region has moved already."""
    if walk.former[region] >= 0 or tables.unary[region, label] == np.inf:
        return count
    walk.moved[count], walk.former[region] = region, walk.labels[region]
    walk.labels[region] = label
    return count + 1


@kernel
def _spread(
    tables: Tables, rules: Rules, walk: Walk, start: int, label: int, size: int, within: int
) -> int:
    """A patch, breadth first, of about this size. It keeps `within` one label, or any for -1."""
    done, count = 0, _move(tables, walk, 0, start, label)
    while done < count:
        region = walk.moved[done]
        done += 1
        for other in rules.joins[rules.join_starts[region] : rules.join_starts[region + 1]]:
            if count < size and (within < 0 or walk.labels[other] == within):
                count = _move(tables, walk, count, other, label)
    return count


@inlined
def _trail(
    tables: Tables, rules: Rules, walk: Walk, region: int, label: int, size: int, turns: float
) -> int:
    """A random path, which may join two objects or part one. Its turns are the digits of a draw."""
    count = _move(tables, walk, 0, region, label)
    for _ in range(min(size, _LONGEST_TRAIL)):
        first, end = rules.join_starts[region], rules.join_starts[region + 1]
        if end > first:
            turns *= end - first
            region = rules.joins[first + int(turns)]
            turns -= int(turns)
            count = _move(tables, walk, count, region, label)
    return count


@inlined
def _dissolve(tables: Tables, walk: Walk, count: int) -> int:
    """Give each region of the move its own cheapest other label."""
    for region in walk.moved[:count]:
        own, least = walk.labels[region], np.inf
        for label in range(tables.unary.shape[1]):
            if label != own and tables.unary[region, label] < least:
                walk.labels[region], least = label, tables.unary[region, label]
    return count


@inlined
def _force(tables: Tables, walk: Walk, named: int) -> tuple[int, bool]:
    """Relabel the neighbours that a table forbids, and theirs. Also says if that ended well."""
    done, count = 0, named
    while done < count:
        region = walk.moved[done]
        done += 1
        for arc in range(tables.starts[region], tables.starts[region + 1]):
            other, table = tables.neighbours[arc], tables.table_index[arc]
            if tables.tables[table, walk.labels[region], walk.labels[other]] < np.inf:
                continue
            if walk.former[other] >= 0 or count >= named + _MOST_FORCED:
                return count, False
            label = _least_harmful(tables, walk, other)
            if label < 0:
                return count, False
            count = _move(tables, walk, count, other, label)
    return count, True


@inlined
def _least_harmful(tables: Tables, walk: Walk, region: int) -> int:
    """Of the labels that suit the move so far, the cheapest that forces the fewest, or -1."""
    best, least = -1, np.inf
    for label in range(tables.unary.shape[1]):
        cost = tables.unary[region, label]
        for arc in range(tables.starts[region], tables.starts[region + 1]):
            other = tables.neighbours[arc]
            entry = tables.tables[tables.table_index[arc], label, walk.labels[other]]
            if entry < np.inf or walk.former[other] >= 0:
                cost += tables.weights[arc] * entry
            else:
                cost += _CLASH
        if cost < least:
            best, least = label, cost
    return best


# Prices


@inlined
def _rise(tables: Tables, walk: Walk, count: int) -> float:
    """What the move adds to the cost of the tables."""
    rise = 0.0
    for region in walk.moved[:count]:
        now, before = walk.labels[region], walk.former[region]
        rise += tables.unary[region, now] - tables.unary[region, before]
        for arc in range(tables.starts[region], tables.starts[region + 1]):
            other, table = tables.neighbours[arc], tables.table_index[arc]
            beside, was_beside = walk.labels[other], walk.former[other]
            if was_beside < 0 or other < region:
                was = tables.tables[table, before, beside if was_beside < 0 else was_beside]
                rise += tables.weights[arc] * (tables.tables[table, now, beside] - was)
    return rise


@inlined
def _is_affordable(rules: Rules, walk: Walk, count: int, allowance: float) -> tuple[bool, int]:
    """Whether the price of the shortfalls rises by no more than this, and the work of asking."""
    most = allowance
    for rule in range(len(walk.trial)):
        most += walk.prices[rule] * walk.shortfalls[rule]
    if most < 0:  # Most moves are too dear even if they mend every rule.
        return False, 0
    for rule in range(len(walk.trial)):
        walk.trial[rule] = walk.shortfalls[rule]
        if _may_change(rules, rule, walk, count):
            walk.trial[rule] = -1.0
            allowance += walk.prices[rule] * walk.shortfalls[rule]
    work = 0
    for rule in range(len(walk.trial)):
        if walk.trial[rule] < 0 and allowance >= 0:
            walk.trial[rule], visited = _shortfall(rules, rule, walk)
            allowance -= walk.prices[rule] * walk.trial[rule]
            work += visited
    return allowance >= 0, work


@inlined
def _may_change(rules: Rules, rule: int, walk: Walk, count: int) -> bool:
    groups, gains, contents = rules.groups[rule], rules.gains[rule], rules.contents[rule]
    for region in walk.moved[:count]:
        now, before = walk.labels[region], walk.former[region]
        if groups[now] != groups[before] or contents[now] != contents[before]:
            return True
        for own in range(len(groups)):
            if groups[own] >= 0 and gains[own, now] != gains[own, before]:
                return True
    return False


@kernel
def _shortfall(rules: Rules, rule: int, walk: Walk) -> tuple[float, int]:
    """A rule's shortfall, and the work of finding it."""
    groups, labels = rules.groups[rule], walk.labels
    tally, objects, work = 0.0, 0, len(labels) // 16
    walk.object_of[:] = -1
    for start in range(len(labels)):
        if groups[labels[start]] < 0 or walk.object_of[start] >= 0:
            continue
        if not rules.are_joined[rule]:
            tally += rules.sizes[rule, start]
            continue
        size = _fill(rules, groups, walk, start, objects)
        walk.totals[objects] = _score(rules, rule, walk, size)
        tally, objects, work = tally + 1, objects + 1, work + size
    work += _score_contents(rules, rules.contents[rule], rule, walk, objects)
    unit, (least, most) = rules.units[rule], rules.tallies[rule]
    shortfall = 0.0
    if not least <= tally <= most:
        shortfall += 1 + max(least - tally, tally - most) / unit
    for total in walk.totals[:objects]:
        if total < rules.least_scores[rule]:
            shortfall += 1 + (rules.least_scores[rule] - total) / unit
    return shortfall, work


@inlined
def _fill(rules: Rules, groups: Ints, walk: Walk, start: int, number: int) -> int:
    """Number the regions of one object, and list them in the queue. Returns how many there are."""
    group, done, size = groups[walk.labels[start]], 0, 1
    walk.queue[0], walk.object_of[start] = start, number
    while done < size:
        region = walk.queue[done]
        done += 1
        for join in range(rules.join_starts[region], rules.join_starts[region + 1]):
            other = rules.joins[join]
            if walk.object_of[other] < 0 and groups[walk.labels[other]] == group:
                walk.queue[size], walk.object_of[other] = other, number
                size += 1
    return size


@inlined
def _score(rules: Rules, rule: int, walk: Walk, size: int) -> float:
    """The score of the object in the queue."""
    score, starts = 0.0, rules.link_starts[rule]
    for region in walk.queue[:size]:
        score += rules.scores[rule, region]
        gains = rules.gains[rule, walk.labels[region]]
        for link in range(starts[region], starts[region + 1]):
            score += rules.lengths[link] * gains[walk.labels[rules.links[link]]]
    return score


@inlined
def _score_contents(rules: Rules, contents: Ints, rule: int, walk: Walk, objects: int) -> int:
    """Credit each object with the inner contents whose only neighbour it is. Returns the work."""
    work, starts = 0, rules.link_starts[rule]
    for start in range(len(walk.labels) if objects and contents.any() else 0):
        if not contents[walk.labels[start]] or walk.object_of[start] >= 0:
            continue
        size = _fill(rules, contents, walk, start, objects)
        lowest, highest, is_inner = objects, -1, True
        for region in walk.queue[:size]:
            is_inner &= not rules.exposed[region]
            for other in rules.links[starts[region] : starts[region + 1]]:
                if not contents[walk.labels[other]]:
                    lowest = min(lowest, walk.object_of[other])
                    highest = max(highest, walk.object_of[other])
        if is_inner and lowest == highest >= 0:
            walk.totals[lowest] += 1
        work += size
    return work
