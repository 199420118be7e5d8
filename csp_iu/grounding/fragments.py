"""The fragment that each shape of rule grounds to."""

from typing import TypeVar, assert_never

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.grounding.containment import Contained
from csp_iu.grounding.distant import DistantBan
from csp_iu.grounding.object_bounds import bounded
from csp_iu.grounding.patterns import pattern_fragment
from csp_iu.grounding.totals import Coverage, ObjectCount
from csp_iu.judge import RuleContext, naming
from csp_iu.judge.region_rules import tiers
from csp_iu.language import Containment, EdgeBan, ObjectBound, PairBan, Pattern, Rule, Tally, Total
from csp_iu.network import Binary, Fragment, Unary

_Source = TypeVar("_Source")


def ground_rule(context: RuleContext, rule: Rule, source: _Source) -> Fragment[_Source]:
    with naming(rule.source):
        match shape := rule.shape:
            case PairBan() if shape.relation.is_distant:
                bans = (DistantBan(context, rule, tier) for tier in tiers(context, shape))
                return Fragment(source, lazy=tuple(bans))
            case PairBan():
                return Fragment(source, binary=_adjacent_pairs(context, rule, shape))
            case EdgeBan():
                return Fragment(source, unary=(_at_edge(context, rule, shape),))
            case ObjectBound():
                return Fragment(source, lazy=(bounded(context, rule, shape),))
            case Total(subject, limit):
                if isinstance(limit, Tally):
                    return Fragment(source, lazy=(ObjectCount(context, rule, subject, limit),))
                return Fragment(source, lazy=(Coverage(context, rule, subject, limit),))
            case Containment():
                # All of a hard `inside` but "has a neighbour" is pairwise.
                has_tables = shape.kind == "inside" and rule.is_hard
                tables = _adjacent_pairs(context, rule, shape.enclosure) if has_tables else ()
                return Fragment(source, binary=tables, lazy=(Contained(context, rule, shape),))
            case Pattern():
                return pattern_fragment(context, rule, shape, source)
            case _:
                assert_never(shape)


def _priced(context: RuleContext, rule: Rule, offence: Floats) -> Floats:
    """The costs of offences that are measured in pixel sides."""
    if rule.weight is None:
        return np.where(offence > 0, np.inf, 0.0)
    return rule.weight * context.depth * offence


def _at_edge(context: RuleContext, rule: Rule, ban: EdgeBan) -> Unary:
    lengths = context.graph.edge_length(ban.side)
    regions = np.flatnonzero(lengths)
    barred = context.holds(ban.barred(context.label_count)).astype(np.float64)
    return Unary(regions, _priced(context, rule, lengths[regions, None] * barred))


def _adjacent_pairs(context: RuleContext, rule: Rule, ban: PairBan) -> tuple[Binary, ...]:
    index = context.adjacent(ban.relation, ban.unless)
    table = _priced(context, rule, ban.table.severities(context.label_count))
    if ban.relation.kind != "touches":
        return (Binary(index.pairs, table, index.lengths),)
    return tuple(
        Binary(pairs, np.maximum(table, table.T) if mutual else table, lengths)
        for pairs, lengths, mutual in index.by_border
    )
