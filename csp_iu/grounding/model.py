"""All that is known of one scene, as fragments of a network."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.grounding.fragments import ground_rule
from csp_iu.judge import RuleContext
from csp_iu.language import Rule, Source
from csp_iu.network import Binary, Fragment, Network, Unary, assemble

Kind = Literal["evidence", "smoothing", "veto", "rule", "pin"]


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

    def network_of(self, statements: Iterable[Statement]) -> Network:
        return assemble(len(self.context.graph), len(self.context.kb.labels), statements)


def ground(
    context: RuleContext,
    costs: Floats | None = None,
    admitted: Bools | None = None,
    pins: Iterable[Statement] = (),
) -> Model:
    """`costs` and `admitted` are the evidence: an entry for each region and label."""
    statements = [
        *_evidence(costs),
        *_vetoes(context, admitted),
        *pins,
        *_smoothing(context),
        *(
            ground_rule(context, rule, Origin("rule", rule.source, rule))
            for rule in context.kb.rules
        ),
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
    if smoothing := context.kb.smoothing:
        potts = smoothing * context.depth * (1 - np.eye(len(context.kb.labels)))
        borders = Binary(context.graph.borders.pairs, potts, context.border_strength)
        yield Fragment(Origin("smoothing", Source("smoothing")), binary=(borders,))
