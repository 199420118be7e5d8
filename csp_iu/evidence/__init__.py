"""Regions to confidences: how well each label suits each region, and which are vetoed.

Evidence knows no rules. The only files that it reads are a classifier's weights.
"""

from csp_iu.evidence.appearance import FailedTest, failed_tests
from csp_iu.evidence.gathering import (
    CONFIDENCE_FLOOR,
    EVIDENCE,
    Evidence,
    best_labels,
    gather,
    pool_scores,
    require_bands,
)

__all__ = [
    "CONFIDENCE_FLOOR",
    "EVIDENCE",
    "Evidence",
    "FailedTest",
    "best_labels",
    "failed_tests",
    "gather",
    "pool_scores",
    "require_bands",
]
