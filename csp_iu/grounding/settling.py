"""Cut a labelled scene where its borders could lie better, and keep its labelling lawful."""

from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.evidence import Evidence, gather
from csp_iu.evidence.border_pieces import BorderPieces
from csp_iu.judge import RuleContext
from csp_iu.judge.verdict import offending_alone

_MOST_TRIES = 4  # Each leaves more regions whole, and the second is nearly always the last.


class LabelledRegions(NamedTuple):
    context: RuleContext
    evidence: Evidence
    labels: Ints


def cut_at_borders(
    context: RuleContext, evidence: Evidence, labels: Ints, whole: Bools | None = None
) -> LabelledRegions:
    """The same labelling on finer regions, where it breaks no more rules or vetoes than it did.

    The regions marked `whole` are not cut. Nor are those whose parts would offend, as they may
    under a veto or a rule with `mostly`.
    """
    pieces = BorderPieces.find(context.graph, evidence.confidence, labels)
    whole = np.zeros(len(labels), np.bool_) if whole is None else whole.copy()
    for _ in range(_MOST_TRIES):
        graph, parents, confidence = pieces.cut(whole)
        finer = RuleContext(graph, context.kb, context.default_border_price)
        own = gather(finer.features, context.kb, confidence)
        inherited = labels[parents]
        is_vetoed = ~own.admitted[np.arange(len(graph)), inherited]
        offenders = parents[is_vetoed | offending_alone(finer, inherited)]
        if whole[offenders].all():
            return LabelledRegions(finer, own, inherited)
        whole[offenders] = True
    return LabelledRegions(context, evidence, labels)
