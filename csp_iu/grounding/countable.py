"""A scene's network with its lazy rules spelt out, where that lets them be listed and counted."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.grounding.model import Model, Statement
from csp_iu.judge import RuleContext
from csp_iu.language import (
    Area,
    BorderShare,
    Conjunction,
    Containment,
    EdgeBan,
    EdgeContact,
    Implication,
    LabelSet,
    ObjectBound,
    PairBan,
    Pattern,
    Related,
    Tally,
    Threshold,
    Total,
)
from csp_iu.network import Binary, LazyConstraint, Network, ObjectSums

_MOST_PAIRED_REGIONS = 400
_LARGEST_EXACT_SUM = 2**52  # Past this, floats would round.


def countable_network(model: Model, max_cost: float | None) -> Network:
    """The network of the consistent labellings, or of those that cost `max_cost` at most."""
    statements = tuple(_as_tables(model.context, each) for each in model.statements)
    model = replace(model, statements=statements)
    network = model.hard_network if max_cost is None else model.network.under(max_cost)
    return replace(network, lazy=tuple(as_sums(lazy) or lazy for lazy in network.lazy))


def _as_tables(context: RuleContext, statement: Statement) -> Statement:
    """In a small scene, a hard ban on a distant relation as a table for each pair."""
    rule, regions = statement.source.rule, len(context.graph)
    if not (rule and rule.is_hard and statement.lazy and 0 < regions <= _MOST_PAIRED_REGIONS):
        return statement
    if not isinstance(ban := rule.shape, PairBan):
        return statement
    index = context.index(ban.relation, ban.unless)
    partners = [index.partners(region) for region in np.arange(regions)[:, None]]
    firsts = np.repeat(np.arange(regions), list(map(len, partners)))
    pairs = np.column_stack([firsts, np.concatenate(partners)])
    table = np.where(ban.table.severities(context.label_count) > 0, np.inf, 0.0)
    return replace(statement, binary=(Binary(pairs, table),), lazy=())


def as_sums(lazy: LazyConstraint) -> ObjectSums | None:
    """A hard rule on objects as sums, which can be counted. Without them, labellings are listed."""
    if not isinstance(lazy, LazyRule) or not lazy.hard or lazy.rule.shape.is_filtered:
        return None
    match shape := lazy.rule.shape:
        case ObjectBound():
            return _Sums(lazy, shape.subjects).of_bound(shape)
        case Total():
            return _Sums(lazy, [shape.subject]).of_total(shape.limit)
        case Containment():
            return _Sums(lazy, [shape.subject]).of_containment(shape)
        case PairBan() | EdgeBan() | Pattern() | Implication() | Conjunction():
            return None
        case _:
            assert_never(shape)


class _Sums:
    """Each method fills in sums that start out with no demand on the subjects' objects."""

    def __init__(self, lazy: LazyRule, subjects: Sequence[LabelSet]) -> None:
        self._context = context = lazy.context
        self._pairs, sizes = context.touching
        faces = context.graph.geometry.face_sizes
        # In whole steps, so that their sums are exact.
        self._lengths = np.rint(sizes / (faces.step if faces else 1)).astype(np.int64)
        groups = np.full(context.label_count, -1)
        for group, subject in enumerate(subjects):
            groups[list(subject.indices)] = group
        # 1 where the second label cannot belong to an object of the first.
        self._outside = (groups[:, None] != groups).astype(np.float64)
        self._exposed_excused = np.where(context.exposed, np.inf, 0.0)
        scores, gains = np.zeros(len(context.graph)), np.zeros_like(self._outside)
        joins, _ = context.abutting
        self._blank = ObjectSums(lazy, groups, joins, scores, gains)

    def of_total(self, limit: Tally | Threshold) -> ObjectSums:
        if isinstance(limit, Tally):
            most = math.inf if limit.most is None else limit.most
            return replace(self._blank, tally=(limit.least, most))
        area = self._context.area_limit(limit)
        tally = (area.limit, math.inf) if limit.at_least else (0, area.limit)
        return replace(self._blank, joins=self._pairs[:0], sizes=area.sizes, tally=tally)

    def of_containment(self, shape: Containment) -> ObjectSums | None:
        match shape.kind:
            case "inside":  # Its tables see to it that every neighbour is the target.
                return replace(self._blank, links=self._pairs, gains=self._outside, least_score=1)
            case "not inside":
                by_label = np.where(self._context.holds(shape.target), -1.0, np.inf)
                gains = np.where(self._outside, by_label, 0.0)
                scores = self._exposed_excused
                return replace(self._blank, scores=scores, links=self._pairs, gains=gains)
            case "contains":
                return None
            case _:
                assert_never(shape.kind)

    def of_bound(self, bound: ObjectBound) -> ObjectSums | None:
        """Only these measures are sums."""
        context, threshold = self._context, bound.threshold
        excused = self._exposed_excused if bound.inner else self._blank.scores
        match bound.measure:
            case Area():
                area, sign = context.area_limit(threshold), 1 if threshold.at_least else -1
                scores = excused + sign * area.sizes.astype(np.float64)
                return replace(self._blank, scores=scores, least_score=sign * area.limit)
            case BorderShare(target=target) if not threshold.is_strict:
                return self._of_border_share(target, threshold, excused)
            case EdgeContact(side=side) if bound.is_always:
                scores = context.graph.edge_length(side).astype(np.float64)
                return replace(self._blank, scores=scores, least_score=1)
            case Related(relation=relation, target=target, edge=None) if bound.is_always:
                if relation.is_distant:
                    return None
                links = context.adjacent(relation).pairs
                gains = self._outside * context.holds(target)
                return replace(self._blank, links=links, gains=gains, least_score=1)
            case _:
                return None

    def _of_border_share(
        self, target: LabelSet, threshold: Threshold, excused: Floats
    ) -> ObjectSums | None:
        share, whole = (threshold.quantity.exact / 100).as_integer_ratio()
        scale = int(self._lengths.sum()) + 1
        if max(share, whole) * scale**2 >= _LARGEST_EXACT_SUM:
            return None
        gains = float(whole) * self._context.holds(target) - share
        # An object with no border has a share of 0, so a border must win the tie.
        least = int(threshold.at_least and share > 0)
        gains = self._outside * (scale * gains + least if threshold.at_least else -gains)
        linked = replace(self._blank, links=self._pairs, lengths=self._lengths, gains=gains)
        return replace(linked, scores=excused, least_score=least)
