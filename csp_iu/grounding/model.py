"""All that is known of one scene, as fragments of a network: one for each rule, veto and pin."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar, assert_never

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.grounding.containment import Contained
from csp_iu.grounding.distant import DistantBan
from csp_iu.grounding.object_bounds import AvoidsEdge, Bordering, Bounded, ReachesEdge, Sized
from csp_iu.grounding.patterns import pattern_fragment
from csp_iu.grounding.relatives import relating
from csp_iu.grounding.shapes import Aligned, Thick, Unholed
from csp_iu.grounding.totals import Implied, total
from csp_iu.judge import RuleContext, naming
from csp_iu.judge.region_rules import tiers
from csp_iu.judge.relation_index import ListedPairs
from csp_iu.language import (
    Area,
    BorderShare,
    Conjunction,
    Containment,
    EdgeBan,
    EdgeContact,
    Holes,
    Implication,
    Misalignment,
    ObjectBound,
    PairBan,
    Pattern,
    Related,
    Relation,
    Rule,
    Source,
    ThinArea,
    Total,
    filters_of,
)
from csp_iu.network import Binary, Fragment, Network, Unary, assemble

_Source = TypeVar("_Source")

Kind = Literal["evidence", "smoothing", "invention", "veto", "rule", "pin"]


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
                return Fragment(source, lazy=(_bounded(context, rule, shape),))
            case Total():
                return Fragment(source, lazy=(total(context, rule, shape),))
            case Containment():
                # All of a hard `inside` but "has a neighbour" is pairwise.
                has_tables = (
                    shape.kind == "inside" and rule.is_hard and not filters_of(shape.subject)
                )
                tables = _adjacent_pairs(context, rule, shape.enclosure) if has_tables else ()
                return Fragment(source, binary=tables, lazy=(Contained(context, rule, shape),))
            case Pattern():
                return pattern_fragment(context, rule, shape, source)
            case Implication():
                return Fragment(source, lazy=(Implied(context, rule, shape),))
            case Conjunction():
                parts = [ground_rule(context, part, source) for part in rule.parts]
                return Fragment(
                    source,
                    tuple(term for part in parts for term in part.unary),
                    tuple(term for part in parts for term in part.binary),
                    tuple(term for part in parts for term in part.lazy),
                )
            case _:
                assert_never(shape)


def _bounded(context: RuleContext, rule: Rule, bound: ObjectBound) -> Bounded:
    """The general cut serves any measure. Some have stronger ones."""
    match measure := bound.measure:
        case Area():
            return Sized(context, rule, bound)
        case BorderShare(target=target):
            return Bordering(context, rule, bound, target)
        case EdgeContact(side=side) if bound.is_always:
            return ReachesEdge(context, rule, bound, side)
        case EdgeContact(side=side) if bound.is_never:
            return AvoidsEdge(context, rule, bound, side)
        case Related():
            return relating(context, rule, bound, measure)
        case Holes() if bound.is_never:
            return Unholed(context, rule, bound)
        case ThinArea():
            return Thick(context, rule, bound, measure.side)
        case Misalignment() if rule.is_hard:  # Which of two pays depends on all the others.
            return Aligned(context, rule, bound, measure)
        case _:
            return Bounded(context, rule, bound)


def _priced(context: RuleContext, rule: Rule, offence: Floats) -> Floats:
    """The costs of offences that are measured in pixel sides."""
    if rule.weight is None:
        return np.where(offence > 0, np.inf, 0.0)
    return rule.weight * context.depth * offence


def _at_edge(context: RuleContext, rule: Rule, ban: EdgeBan) -> Unary:
    lengths = context.graph.edge_size(ban.side)
    regions = np.flatnonzero(lengths)
    barred = context.holds(ban.barred(context.label_count)).astype(np.float64)
    return Unary(regions, _priced(context, rule, lengths[regions, None] * barred))


def _adjacent_pairs(context: RuleContext, rule: Rule, ban: PairBan) -> tuple[Binary, ...]:
    index = context.adjacent(ban.relation, ban.unless)
    table = _priced(context, rule, ban.table.severities(context.label_count))
    if not (context.has_outlines and table[context.alike].any()):
        return _on_pairs(index, table, ban.relation)
    parted = index.filtered(context.are_parted)
    others = index.filtered(lambda pairs: ~context.are_parted(pairs))
    between_labels = np.where(context.alike, 0.0, table)
    return _on_pairs(others, table, ban.relation) + _on_pairs(parted, between_labels, ban.relation)


def _on_pairs(index: ListedPairs, table: Floats, relation: Relation) -> tuple[Binary, ...]:
    if relation.kind not in ("touches", "overlaps"):
        return (Binary(index.pairs, table, index.lengths),)
    return tuple(
        Binary(pairs, np.maximum(table, table.T) if mutual else table, lengths)
        for pairs, lengths, mutual in index.by_border
    )


class Origin(NamedTuple):
    """Where a fragment came from. A veto has its label, and a rule itself."""

    kind: Kind
    source: Source
    rule: Rule | None = None
    label: int | None = None

    @property
    def is_hard(self) -> bool:
        return self.rule.is_hard if self.rule else self.kind in ("veto", "pin")


Statement = Fragment[Origin]


@dataclass(frozen=True, eq=False)
class Model:
    """A scene and its statements. Variables are its regions, and labels its labels."""

    context: RuleContext
    statements: tuple[Statement, ...]

    @cached_property
    def network(self) -> Network:
        return self.network_of(self.statements)

    @cached_property
    def hard_network(self) -> Network:
        """The network whose labellings are the consistent ones, all at no cost."""
        return self.network_of(each for each in self.statements if each.source.is_hard)

    def invention_cost(self, labels: Ints) -> float:
        """What a labelling pays for specks, threads and seams that the scores do not show."""
        own = [each for each in self.statements if each.source.kind == "invention"]
        return self.network_of(own).cost(labels) if own else 0.0

    def network_of(self, statements: Iterable[Statement]) -> Network:
        return assemble(len(self.context.graph), len(self.context.kb.labels), statements)


def ground(
    context: RuleContext,
    costs: Floats | None = None,
    admitted: Bools | None = None,
    pins: Iterable[Statement] = (),
) -> Model:
    """`costs` and `admitted` are the evidence: an entry for each region and label."""
    has_looks = admitted is not None and context.graph.raster is not None
    rules = [*context.kb.rules, *(context.kb.outline_rules if has_looks else ())]
    statements = [
        *_evidence(costs),
        *_vetoes(context, admitted),
        *pins,
        *_smoothing(context),
        *(ground_rule(context, rule, Origin("rule", rule.source, rule)) for rule in rules),
    ]
    return Model(context, tuple(statements))


def restriction(source: Source, regions: Ints, allowed: Bools) -> Statement:
    """Hold distinct regions to the allowed labels: a row of (L,) for all, or a row for each."""
    return Fragment(Origin("pin", source), (Unary(regions, np.where(allowed, 0.0, np.inf)),))


def _evidence(costs: Floats | None) -> Iterator[Statement]:
    if costs is not None:
        yield Fragment(
            Origin("evidence", Source("evidence")), (Unary(np.arange(len(costs)), costs),)
        )


def _vetoes(context: RuleContext, admitted: Bools | None) -> Iterator[Statement]:
    if admitted is None:
        return
    for index in np.flatnonzero(~admitted.all(axis=0)).tolist():
        label = context.kb.labels[index]
        source = Source(f"the looks of {label.name}", label.source.file, label.source.line)
        costs = np.where(np.arange(admitted.shape[1]) == index, np.inf, 0.0)
        vetoed = Unary(np.flatnonzero(~admitted[:, index]), costs)
        yield Fragment(Origin("veto", source, label=index), (vetoed,))


def _smoothing(context: RuleContext) -> Iterator[Statement]:
    if context.border_costs is not None:
        potts = 1 - np.eye(len(context.kb.labels))
        borders = Binary(context.graph.borders.pairs, potts, context.border_costs)
        yield Fragment(Origin("smoothing", Source("smoothing")), binary=(borders,))
