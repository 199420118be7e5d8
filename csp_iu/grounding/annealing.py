"""Simulated annealing, for rules that the evidence breaks so widely that cuts find no way out.

The tables always hold. Hard rules on objects may be broken at a price, which rises while a rule is
broken and falls while it is not, so the walk keeps crossing the edge of what is lawful. That is
strategic oscillation (Glover, 1977). It only proposes, and proves nothing.
"""

from collections.abc import Iterator

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget
from csp_iu.graphs import by_source
from csp_iu.grounding.countable import as_sums
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.grounding.walking import BEST, DRAWS, Rules, Tables, Walk, wander
from csp_iu.judge import RuleContext
from csp_iu.language import Containment
from csp_iu.network import LazyConstraint, Network, ObjectSums

# A move may look at the whole scene, so a larger one would get too few of them.
_MOST_REGIONS = 3000
# Temperatures and prices are in mean regrets: what a label costs more than a region's cheapest.
# A walk now and then loses a large object for good, so there are two, which start unlike.
_HOT, _COLD = (0.2, 0.4), 0.015
# A price changes after each sweep. It falls slowly, so that most sweeps are lawful.
_FIRST_PRICE, _LEAST_PRICE, _MOST_PRICE, _RISE, _FALL = 0.3, 0.01, 1e4, 1.1, 0.98
_EFFORT_A_REGION, _MOST_EFFORT = 6e-4, 0.6  # of one walk
_EFFORT_OF_A_VISIT, _EFFORT_OF_A_SWEEP = 3e-8, 3e-5


def annealed(context: RuleContext, network: Network, start: Ints, budget: Budget) -> Iterator[Ints]:
    """Cheap labellings that obey the tables, and the hard rules that can be spelt out as sums.

    The network's variables are the regions, and its tables must allow `start`.
    """
    if len(network) > _MOST_REGIONS or budget.spent:
        return
    spelt_out = [found for lazy in network.lazy if (found := _spelt_out(context, lazy))]
    if not spelt_out:
        return
    tables, rules = _tables_of(network), _rules_of(context, spelt_out)
    random = np.random.default_rng(0)
    for hot in _HOT:
        if (best := _anneal(tables, rules, start, hot, random, budget)) is not None:
            yield best


def _anneal(
    tables: Tables,
    rules: Rules,
    start: Ints,
    hot: float,
    random: np.random.Generator,
    budget: Budget,
) -> Ints | None:
    """One walk. It cools by the work done, so that it is the same on every run."""
    regrets = tables.unary - tables.unary.min(axis=1, keepdims=True)
    scale = float(regrets[regrets < np.inf].mean()) or 1.0
    walk = Walk.starting_at(start, rules, _FIRST_PRICE * scale)
    spent, effort = 0.0, min(_EFFORT_A_REGION * len(start), _MOST_EFFORT)
    while spent < effort and not budget.spent:
        temperature = scale * hot * (_COLD / hot) ** (spent / effort)
        draws = random.random((len(start), DRAWS))
        visits = wander(tables, rules, walk, draws, temperature)
        spent += _EFFORT_OF_A_SWEEP + _EFFORT_OF_A_VISIT * visits
        prices = walk.prices * np.where(walk.shortfalls > 0, _RISE, _FALL)
        walk.prices[:] = prices.clip(_LEAST_PRICE * scale, _MOST_PRICE * scale)
    return walk.best if walk.costs[BEST] < np.inf else None


def _tables_of(network: Network) -> Tables:
    regions, edges = len(network), network.edges
    unary = network.unary.reshape(regions, -1)
    tables = edges.tables.values.reshape(-1, unary.shape[1], unary.shape[1])
    ends = np.concatenate([edges.pairs, edges.pairs[:, ::-1]])
    starts, rows = by_source(np.column_stack([ends, np.arange(len(ends))]), regions)
    table_index = np.concatenate([edges.table_index, edges.table_index + len(tables)])
    both_ways = np.concatenate([tables, tables.transpose(0, 2, 1)])
    _, neighbours, arcs = rows.T.copy()
    weights = np.tile(edges.weights, 2)[arcs]
    return Tables(unary.copy(), starts, neighbours, table_index[arcs], weights, both_ways)


def _spelt_out(context: RuleContext, lazy: LazyConstraint) -> tuple[ObjectSums, Bools] | None:
    """A rule's sums, and the labels that each of its objects must contain."""
    if (sums := as_sums(lazy)) is not None:
        return sums, np.zeros(context.label_count, np.bool_)
    if not isinstance(lazy, LazyRule) or not isinstance(shape := lazy.rule.shape, Containment):
        return None
    if not lazy.hard or shape.is_filtered or shape.subject.overlaps(shape.target):
        return None
    (joins, _), (links, _) = context.abutting, context.touching
    groups = np.where(context.holds(shape.subject), 0, -1)
    scores, gains = np.zeros(len(context.graph)), np.zeros((len(groups), len(groups)))
    sums = ObjectSums(lazy, groups, joins, scores, gains, links, least_score=1)
    return sums, context.holds(shape.target)


def _rules_of(context: RuleContext, spelt_out: list[tuple[ObjectSums, Bools]]) -> Rules:
    regions, (joins, _) = len(context.graph), context.abutting
    rules, contents = zip(*spelt_out, strict=True)
    join_starts, joins = by_source(joins.astype(np.int64), regions)
    starts, rows = zip(*(by_source(_link_rows(each), regions) for each in rules), strict=True)
    offsets = np.cumsum([0, *map(len, rows[:-1])])
    _, links, lengths = np.concatenate(rows).T.copy()
    sizes = [np.zeros(regions) if each.sizes is None else each.sizes for each in rules]
    return Rules(
        join_starts=join_starts,
        joins=joins[:, 1].copy(),
        exposed=context.exposed.copy(),
        groups=np.array([each.groups for each in rules], np.int64),
        are_joined=np.array([each.sizes is None for each in rules]),
        scores=np.array([each.scores for each in rules]),
        gains=np.array([each.gains for each in rules]),
        link_starts=np.array(starts) + offsets[:, None],
        links=links,
        lengths=lengths.astype(np.float64),
        least_scores=np.array([each.least_score for each in rules], np.float64),
        contents=np.array(contents, np.int64),
        sizes=np.array(sizes, np.float64),
        tallies=np.array([each.tally for each in rules], np.float64),
        units=np.array([_unit(each) for each in rules]),
    )


def _link_rows(rule: ObjectSums) -> Ints:
    lengths = np.broadcast_to(rule.lengths, len(rule.links))
    return np.column_stack([rule.links, lengths]).astype(np.int64)


def _unit(rule: ObjectSums) -> float:
    """About what one region does to an object's score, or to the tally."""
    own = np.abs(rule.scores if rule.sizes is None else rule.sizes)
    unit = float(own[own < np.inf].sum() / len(own))
    if len(rule.links):
        unit += np.abs(rule.gains[np.isfinite(rule.gains)]).max(initial=0) * np.mean(rule.lengths)
    return max(unit, 1.0)
