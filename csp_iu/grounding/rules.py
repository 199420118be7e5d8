"""The fragment that each kind of rule grounds to."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from csp_iu import language
from csp_iu.arrays import Floats
from csp_iu.grounding import per_object
from csp_iu.grounding.distant import DistantBan
from csp_iu.grounding.patterns import pattern_fragment
from csp_iu.grounding.totals import Coverage, ObjectCount
from csp_iu.judge import RuleContext, region_rules
from csp_iu.judge.relation_index import ListedPairs
from csp_iu.language import Rule
from csp_iu.network import Binary, Fragment, LazyConstraint, Unary

_Source = TypeVar("_Source")

_LAZY: dict[type[Rule], Callable[[RuleContext, Any], LazyConstraint]] = {
    language.Always: per_object.Supported,
    language.AlwaysAtEdge: per_object.ReachesEdge,
    language.AlwaysInside: per_object.Enclosed,
    language.NeverInside: per_object.NotEnclosed,
    language.Contains: per_object.Containing,
    language.Area: per_object.Sized,
    language.BorderShare: per_object.Bordering,
    language.Count: ObjectCount,
    language.Cover: Coverage,
}


def ground_rule(context: RuleContext, rule: Rule, source: _Source) -> Fragment[_Source]:
    if isinstance(rule, region_rules.EdgeRule):
        return Fragment(source, unary=(_at_edge(context, rule),))
    if isinstance(rule, region_rules.PairRule):
        if not rule.relation.is_distant:
            return Fragment(source, binary=_adjacent_pairs(context, rule))
        bans = region_rules.bans(context, rule)
        return Fragment(source, lazy=tuple(DistantBan(context, rule, ban) for ban in bans))
    if isinstance(rule, language.Matches):
        return pattern_fragment(context, rule, source)
    lazy = (_LAZY[type(rule)](context, rule),)
    if isinstance(rule, language.AlwaysInside) and rule.is_hard:
        # All of the rule but "has a neighbour" is pairwise.
        touches = language.Relation("touches")
        only = language.Only(rule.subject, touches, rule.target, source=rule.source)
        return Fragment(source, binary=_adjacent_pairs(context, only), lazy=lazy)
    return Fragment(source, lazy=lazy)


def _priced(context: RuleContext, rule: Rule, offence: Floats) -> Floats:
    """The costs of offences that are measured in pixel sides."""
    if rule.weight is None:
        return np.where(offence > 0, np.inf, 0.0)
    return rule.weight * context.depth * offence


def _at_edge(context: RuleContext, rule: region_rules.EdgeRule) -> Unary:
    lengths = context.graph.edge_length(rule.side)
    regions = np.flatnonzero(lengths)
    barred = region_rules.barred_from_edge(context, rule).astype(np.float64)
    offence = lengths[regions, None] * barred
    return Unary(regions, _priced(context, rule, offence))


def _adjacent_pairs(context: RuleContext, rule: region_rules.PairRule) -> tuple[Binary, ...]:
    index = region_rules.index_of(context, rule)
    assert isinstance(index, ListedPairs)
    table = _priced(context, rule, region_rules.severities(context, rule))
    parts = (
        index.by_border
        if rule.relation.kind == "touches"
        else [(index.pairs, index.lengths, False)]
    )
    return tuple(
        Binary(pairs, np.maximum(table, table.T) if mutual else table, lengths)
        for pairs, lengths, mutual in parts
    )
