"""A scene's network with its lazy rules spelt out, where that lets them be listed and counted."""

import math
from dataclasses import replace

import numpy as np

from csp_iu import language
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.grounding.model import Model, Statement
from csp_iu.judge import RuleContext, region_rules
from csp_iu.judge.relation_index import ListedPairs
from csp_iu.network import Binary, LazyConstraint, Network, ObjectSums

_MOST_PAIRED_REGIONS = 400
_SUMMED = (
    language.Always,
    language.AlwaysAtEdge,
    language.AlwaysInside,
    language.Area,
    language.BorderShare,
    language.Count,
    language.Cover,
    language.NeverInside,
)


def countable_network(model: Model, max_cost: float | None) -> Network:
    """The network of the consistent labellings, or of those that cost `max_cost` at most."""
    statements = tuple(_as_tables(model.context, each) for each in model.statements)
    model = replace(model, statements=statements)
    network = model.hard_network if max_cost is None else model.network.under(max_cost)
    return replace(network, lazy=tuple(map(_as_sums, network.lazy)))


def _as_tables(context: RuleContext, statement: Statement) -> Statement:
    """In a small scene, a hard ban on a distant relation as a table for each pair."""
    rule, regions = statement.source.rule, len(context.graph)
    if not isinstance(rule, region_rules.PairRule) or not (rule.is_hard and statement.lazy):
        return statement
    if not 0 < regions <= _MOST_PAIRED_REGIONS:
        return statement
    index = region_rules.index_of(context, rule)
    partners = [index.partners(region) for region in np.arange(regions)[:, None]]
    firsts = np.repeat(np.arange(regions), list(map(len, partners)))
    pairs = np.column_stack([firsts, np.concatenate(partners)])
    table = np.where(region_rules.severities(context, rule) > 0, np.inf, 0.0)
    return replace(statement, binary=(Binary(pairs, table),), lazy=())


def _as_sums(lazy: LazyConstraint) -> LazyConstraint:
    """A hard rule on objects as sums, which can be counted. Any other constraint stays as it is."""
    if not isinstance(lazy, LazyRule) or not lazy.hard or not isinstance(lazy.rule, _SUMMED):
        return lazy
    context, rule = lazy.context, lazy.rule
    graph, (pairs, lengths) = context.graph, context.touching
    groups = np.full(len(context.kb.labels), -1)
    subjects = (
        rule.subjects if isinstance(rule, language.Area | language.BorderShare) else [rule.subject]
    )
    for group, subject in enumerate(subjects):
        groups[list(subject.indices)] = group
    outside = (groups[:, None] != groups).astype(np.float64)
    sums = ObjectSums(lazy, groups, pairs, np.zeros(len(graph)), 0 * outside)
    excused = np.where(context.exposed, np.inf, 0.0)
    match rule:
        case language.Count():
            return replace(sums, tally=(rule.least, math.inf if rule.most is None else rule.most))
        case language.Cover():
            sizes, limit, *_ = context.area_limit(rule, rule.threshold)
            tally = (limit, math.inf) if rule.threshold.at_least else (0, limit)
            return replace(sums, joins=pairs[:0], sizes=sizes, tally=tally)
        case language.Area():
            sizes, limit, *_ = context.area_limit(rule, rule.threshold)
            sign = 1 if rule.threshold.at_least else -1
            scores = (excused if rule.inner else 0.0) + sign * sizes.astype(np.float64)
            least = sign * limit
            return replace(sums, scores=scores, least_score=least)
        case language.AlwaysAtEdge():
            scores = graph.edge_length(rule.side).astype(np.float64)
            return replace(sums, scores=scores, least_score=1)
        case language.AlwaysInside():  # Its tables see to it that every neighbour is the target.
            return replace(sums, links=pairs, gains=outside, least_score=1)
        case language.NeverInside():
            gains = np.where(outside, np.where(context.holds(rule.target), -1.0, np.inf), 0.0)
            return replace(sums, scores=excused, links=pairs, gains=gains)
        case language.Always() if not rule.relation.is_distant:
            index = context.index(rule, rule.relation)
            assert isinstance(index, ListedPairs)
            gains = outside * context.holds(rule.target)
            return replace(sums, links=index.pairs, gains=gains, least_score=1)
        case language.BorderShare():
            share, whole = (rule.threshold.quantity.exact / 100).as_integer_ratio()
            scale = int(lengths.sum()) + 1
            if max(share, whole) * scale**2 < 2**52:  # Past that, floats would round the sums.
                gains = float(whole) * context.holds(rule.target) - share
                # An object with no border has a share of 0, so a border must win the tie.
                least = int(rule.threshold.at_least and share > 0)
                gains = scale * gains + least if rule.threshold.at_least else -gains
                sums = replace(sums, scores=excused) if rule.inner else sums
                gains = outside * gains
                return replace(sums, links=pairs, lengths=lengths, gains=gains, least_score=least)
    return lazy
