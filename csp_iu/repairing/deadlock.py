"""Offences that `keep` and `freeze` make permanent, which needs no search to prove."""

import numpy as np

from csp_iu.judge import region_rules
from csp_iu.language import AlwaysAtEdge, Area, Count, Cover, Rule
from csp_iu.repairing.judged_mask import JudgedMask


def is_permanent(judged: JudgedMask, rule: Rule) -> bool:
    """Whether a broken rule must stay so. It must not be one that speaks of regions as such."""
    kb, offences = judged.kb, judged.offences[rule]
    labels = judged.labels[offences.regions]
    if isinstance(rule, Count | Cover | AlwaysAtEdge):
        return set(rule.subject.indices) <= set(kb.freeze)
    if isinstance(rule, Area):  # Whether an object is inner depends on its own pixels alone.
        frozen = (each.indices for each in rule.subjects if set(each.indices) <= set(kb.freeze))
        return any(np.isin(labels, indices).any() for indices in frozen)
    if region_rules.is_on_borders(rule):
        loose = ~np.isin(labels, [*kb.keep, *kb.freeze])
        return not np.bincount(offences.offence_of, loose).all()
    return False
