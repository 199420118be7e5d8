"""Labels that no lawful labelling has: each object needs a neighbour that the tables forbid.

Cuts would only ever rule out such objects one at a time.
"""

import numpy as np

from csp_iu.arrays import Bools
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.judge import RuleContext
from csp_iu.language import (
    BorderShare,
    Containment,
    LabelSet,
    ObjectBound,
    Related,
    Rule,
    filters_of,
)
from csp_iu.network import Network


def without_absent_labels(context: RuleContext, network: Network) -> Network:
    """A network with the same lawful labellings. Its variables are the regions."""
    rules = [each.rule for each in network.lazy if isinstance(each, LazyRule) and each.hard]
    if not (needs := [need for rule in rules if (need := _needed_neighbour(rule))]):
        return network
    may_touch = _may_touch(context, network)
    is_possible = network.allowed.reshape(len(network), -1).any(axis=0)
    for subject, target in needs * len(needs):  # One absence may cause another.
        is_subject = context.holds(subject)
        if not may_touch[is_subject & is_possible][:, context.holds(target) & is_possible].any():
            is_possible &= ~is_subject
    return network.restricted(np.tile(is_possible, len(network)))


def _needed_neighbour(rule: Rule) -> tuple[LabelSet, LabelSet] | None:
    """A subject, and other labels of which each of its objects must touch one."""
    match shape := rule.shape:
        case Containment(kind="inside" | "contains"):
            subject, target = shape.subject, shape.target
        case ObjectBound(measure=Related(relation=relation, target=target, edge=None)):
            if not shape.is_always or relation.kind not in ("touches", "directly", "mostly"):
                return None
            (subject,) = shape.subjects
        case ObjectBound(subjects=(subject,), measure=BorderShare(target=target), inner=False):
            if not (shape.threshold.at_least and shape.threshold.quantity.value > 0):
                return None
        case _:
            return None
    return None if filters_of(subject) or subject.overlaps(target) else (subject, target)


def _may_touch(context: RuleContext, network: Network) -> Bools:
    """(labels, labels): the pairs that some two neighbours may have."""
    edges, count, labels = network.edges, len(network), context.label_count
    is_allowed = edges.tables.values.reshape(-1, labels, labels) < np.inf
    keys = np.sort(edges.pairs, axis=1).astype(np.int64) @ [count, 1]
    touching = np.sort(context.touching[0], axis=1).astype(np.int64) @ [count, 1]
    if not np.isin(touching, keys).all():
        return np.ones((labels, labels), np.bool_)
    one_way = is_allowed[np.unique(edges.table_index[np.isin(keys, touching)])].any(axis=0)
    return np.asarray(one_way | one_way.T)
