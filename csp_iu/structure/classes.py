"""Costs of evidence that mean the same under several knowledge bases.

A confidence is a label's share among the labels of its own class. A class of one label is then
certain of everything, and each further label makes a class dearer. So here support is measured
against the best that any class offers the region, which is the same yardstick for all.
"""

from collections.abc import Sequence

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.errors import InputError
from csp_iu.evidence import Evidence
from csp_iu.evidence.appearance import FREE_LABEL_SHARE, is_free
from csp_iu.judge import RuleContext


def comparable_costs(contexts: Sequence[RuleContext], evidence: Sequence[Evidence]) -> list[Floats]:
    """For each class, (regions, labels): area × −ln(support / the best support in any class).

    The contexts share their regions. Supplied scores are on one scale already, and stay as given.
    """
    area = contexts[0].graph.area
    if evidence[0].is_probability:
        return [each.costs(area) for each in evidence]
    if not all(map(_goes_by_looks, contexts)):
        _require_one_classifier(contexts, evidence)
        return [Evidence(each.support, each.admitted, True).costs(area) for each in evidence]
    best = np.max([each.support.max(axis=1) for each in evidence], axis=0)[:, None]
    costs = []
    for context, each in zip(contexts, evidence, strict=True):
        # A region that no look describes favours no class.
        shares = np.divide(each.support, best, out=np.ones(each.support.shape), where=best > 0)
        free = [is_free(context.features, label) for label in context.kb.labels]
        shares[:, free] = np.maximum(shares[:, free], FREE_LABEL_SHARE)
        costs.append(Evidence(shares, each.admitted, is_probability=True).costs(area))
    return costs


def _goes_by_looks(context: RuleContext) -> bool:
    return context.kb.evidence is None or context.kb.evidence.name == "ranges"


def _require_one_classifier(contexts: Sequence[RuleContext], evidence: Sequence[Evidence]) -> None:
    """A classifier spends all its probability on its own labels, however foreign the scene."""
    for context, each in zip(contexts, evidence, strict=True):
        if not np.array_equal(each.support, evidence[0].support):
            raise InputError(
                f"'{contexts[0].kb.name}' and '{context.kb.name}' cannot be compared: a classifier "
                "weighs only its own labels against each other. Let all the classes extend one "
                "learned knowledge base, or let all use looks, or give scores for all their labels"
            )
