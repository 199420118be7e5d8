"""Masks to learn rules from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geodesy import Georeference
from csp_iu.geometry import Grid
from csp_iu.judge import RuleContext, offences_against
from csp_iu.language import KnowledgeBase, Rule, used_features
from csp_iu.scene import RegionGraph

# A mask shows what touches what only if these shares of its area and its borders are labelled.
_LEAST_LABELLED, _LEAST_CONTACT = 0.8, 0.5
_MOST_BROKEN = 0.05  # A warning is due if this share of the masks break an author's rule.

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class TrueMask:
    """An example's mask as a labelled scene, with a region for each object."""

    context: RuleContext
    labels: Ints

    @classmethod
    def of(
        cls,
        mask: Ints,
        kb: KnowledgeBase,
        place: Georeference | None = None,
        void: Bools | None = None,
    ) -> Self | None:
        """None for a mask that hides what touches what: scribbles, or gaps along the borders.

        Gaps that are outlines hide nothing. `void` marks the pixels that may be.
        """
        labelled = mask >= 0
        graph = RegionGraph.from_segments(mask, None, labelled, Grid.of(mask.shape, place))
        context = RuleContext(graph.with_voids(void, kb.outline_width), kb)
        known = labelled if graph.voids is None else labelled | graph.voids.narrow
        if known.mean() < _LEAST_LABELLED:
            return None
        contact = int(context.bridged.borders.length.sum())
        if graph.voids is None:
            gaps = sum(int(np.diff(labelled, axis=axis).sum()) for axis in range(2))
        else:
            gaps = len(graph.voids.beside_gaps(4))
        if contact < _LEAST_CONTACT * (contact + gaps / 2):
            return None
        return cls(context, graph.ids.astype(np.int64))

    def obeys(self, rule: Rule) -> bool:
        return not len(offences_against(self.context, rule, self.labels))


def rules_borne_out(masks: Sequence[TrueMask], kb: KnowledgeBase) -> list[Rule]:
    """The author's hard rules, less those that many masks break. It warns of those."""
    kept = []
    for rule in (each for each in kb.rules if each.is_hard):
        features = used_features(replace(kb, rules=(rule,)), looks=False)
        judged = [each for each in masks if features <= {*each.context.graph.feature_names}]
        broken = sum(not mask.obeys(rule) for mask in judged)
        if broken > _MOST_BROKEN * len(masks):
            _log.warning("%d of %d masks break your rule %s.", broken, len(masks), rule.source)
        else:
            kept.append(rule)
    return kept
