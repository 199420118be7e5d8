"""The network whose labellings are the ways to relabel some pieces of a mask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.evidence import CONFIDENCE_FLOOR, pool_scores
from csp_iu.grounding.rules import ground_rule
from csp_iu.judge import RuleContext, region_rules
from csp_iu.language import Always, KnowledgeBase, OnlyIf, Rule
from csp_iu.network import Fragment, Network, Unary, assemble
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene import RegionGraph

# With scores, a change that gains confidence still costs this, so that nothing changes idly.
_LEAST_LOSS = 1e-3
# Far inside the tolerance of `optimal`. It keeps a pixel whose change would only break even.
_RELUCTANCE = 1 + 1e-7


def speaks_of_regions(context: RuleContext, rule: Rule) -> bool:
    """Whether a rule means something else on pieces than on whole objects."""
    if not isinstance(rule, region_rules.PairRule | Always):
        return False
    relation = rule.relation
    if relation.kind == "mostly" or relation.condition is not None or isinstance(rule, OnlyIf):
        return True
    if isinstance(rule, Always) or not relation.is_distant:
        return False
    return bool(region_rules.severities(context, rule).diagonal().any())


@dataclass(frozen=True, eq=False)
class Pieces:
    """A cut of a mask. Only `movable` objects may change, and `innocent` ones only if they must."""

    judged: JudgedMask
    graph: RegionGraph
    movable: Bools
    innocent: Bools
    strict: bool  # If not, a pin gives way to `keep` and `freeze`.

    @cached_property
    def before(self) -> Ints:
        return self.at_pieces(self.judged.mask).astype(np.int64)

    @cached_property
    def object_of(self) -> Ints:
        return self.at_pieces(self.judged.context.graph.region_map)

    def at_pieces(self, pixels: Ints) -> Ints:
        """The value that an image has at each piece's first pixel."""
        return np.asarray(pixels.ravel()[self.graph.first_pixels])

    def painted(self, labels: Ints) -> Ints:
        return self.graph.paint(labels.astype(self.judged.mask.dtype), -1)

    @cached_property
    def changed(self) -> Bools:
        """(pieces, labels)"""
        return np.not_equal(self.before[:, None], np.arange(len(self.judged.kb.labels)))

    @cached_property
    def losses(self) -> Floats:
        """(pieces, labels): the pixels changed or, with scores, the log confidence lost."""
        loss = np.ones(self.changed.shape)
        if self.judged.scores is not None:
            scores = np.nan_to_num(pool_scores(self.judged.scores, self.graph))
            logs = np.log(np.maximum(scores, CONFIDENCE_FLOOR))
            loss = np.maximum(logs[np.arange(len(logs)), self.before, None] - logs, _LEAST_LOSS)
        return np.where(self.changed, loss * self.graph.area[:, None], 0.0)

    def network(
        self, rules: Sequence[Rule], surcharge: float, extra: Sequence[Fragment[None]]
    ) -> Network:
        """Each pixel of an innocent object costs `surcharge` more to change."""
        context = RuleContext(self.graph, self.judged.kb)
        costs = self.losses * (1 if all(rule.is_hard for rule in rules) else _RELUCTANCE)
        costs += (
            self.changed * (surcharge * self.graph.area * self.innocent[self.object_of])[:, None]
        )
        costs[~self._allowed(self.judged.kb)] = np.inf
        evidence = Fragment(None, (Unary(np.arange(len(costs)), costs),))
        return assemble(len(costs), costs.shape[1], [evidence, *_ground(context, rules), *extra])

    def _allowed(self, kb: KnowledgeBase) -> Bools:
        targets = self.at_pieces(self.judged.targets)
        pinned = targets >= 0
        allowed: Bools = ~self.changed | (self.movable[self.object_of] | pinned)[:, None]
        allowed[pinned] &= targets[pinned, None] == np.arange(len(kb.labels))
        kept = np.isin(self.before, [*kb.keep, *kb.freeze])
        allowed[kept] &= ~self.changed[kept]
        allowed[:, list(kb.freeze)] &= ~self.changed[:, list(kb.freeze)]
        if not self.strict:
            allowed |= ~self.changed & ~allowed.any(axis=1, keepdims=True)
        return allowed


def _ground(context: RuleContext, rules: Sequence[Rule]) -> Iterator[Fragment[None]]:
    for rule in rules:
        fragment = ground_rule(context, rule, None)
        # Pieces of one label that touch are one region of the finished mask.
        different = ~np.eye(len(context.kb.labels), dtype=np.bool_)
        apart = (
            term._replace(table=np.where(different, term.table, 0.0)) for term in fragment.binary
        )
        yield replace(fragment, binary=tuple(apart))
