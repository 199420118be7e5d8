"""Plan generation: support from the ranges in a label's looks. docs/evidence.md gives the sums."""

from math import isfinite

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.evidence.looks import from_low_end, is_arc, is_free, measurable_looks, passes, within
from csp_iu.language import KnowledgeBase, Look, Range
from csp_iu.measures import Features

# As a share of the region's best support, this stays low on any scale of weights, and leaves a
# region that matches nothing undecided.
FREE_LABEL_SHARE = 0.1


def ranges(features: Features, kb: KnowledgeBase) -> Floats:
    """(n, L): the support of the best look that admits the region."""
    support = np.zeros((len(kb.labels), len(features.graph)))
    for best, label in zip(support, kb.labels, strict=True):
        for look in measurable_looks(features, label):
            np.maximum(best, _support(features, look), out=best, where=passes(features, look))
    free = [is_free(features, label) for label in kb.labels]
    support[free] = np.maximum(support[free], FREE_LABEL_SHARE * support.max(axis=0))
    return np.ascontiguousarray(support.T)


def _support(features: Features, look: Look) -> Floats:
    if not look.ranges:
        return np.ones(len(features.graph))
    total = np.zeros(len(features.graph))
    for span in look.ranges:
        values = features(span.feature)
        inside = within(values, span)
        total[inside] += span.weight * _similarity(values[inside], span)
    return total


def _similarity(values: Floats, span: Range) -> Floats:
    """For values inside the range: 1 at its centre, and less towards its ends."""
    if span.low == span.high or not isfinite(span.high - span.low):
        return np.ones(len(values))
    if span.low > 0 and not is_arc(span):
        centre = span.low / 2 + span.high / 2
        return np.minimum(values, centre) / (values / 2 + centre / 2)
    # A ratio means nothing for angles or signed values, and would give a value of 0 no support.
    offsets, width = from_low_end(values, span)
    return 1 - np.abs(offsets / width - 0.5) if width else np.ones(len(values))
