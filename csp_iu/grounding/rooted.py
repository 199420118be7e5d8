"""Nothing is invented: every object holds a *root*, a region that entitles it to its label."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.grounding.lazy_rule import any_of
from csp_iu.grounding.offenders import Offender, PerObjectRule, Reason
from csp_iu.judge import Objects, Offences, RuleContext
from csp_iu.language import LabelSet, Measure, ObjectBound, Rule, Source

NOTHING_INVENTED = Source("nothing is invented")
# Scores support a label if they give it this share of what they give the label in place.
SUPPORT = 0.5


class Wholes(NamedTuple):
    """Sets of regions that are a root if one object holds all of a set."""

    set_of: Ints  # (regions,)
    allowed: Bools  # (regions, labels): the labels for which that holds


class Rooted(PerObjectRule):
    """`roots` is (regions, labels)."""

    def __init__(self, context: RuleContext, roots: Bools, wholes: Wholes | None = None) -> None:
        may_lack = np.flatnonzero(~roots.all(axis=0)).tolist()
        self._each_label = tuple(LabelSet((label,)) for label in may_lack)
        shape = ObjectBound(self._each_label, Measure("roots", "number"))
        super().__init__(context, Rule(NOTHING_INVENTED, shape), self._each_label)
        self._roots = roots
        self._wholes = wholes or Wholes(np.arange(len(roots)), np.zeros_like(roots))

    def offences(self, labels: Ints) -> Offences:
        objects, regions = Objects(self.context, labels, self._each_label), np.arange(len(labels))
        roots, (set_of, allowed) = self._roots[regions, labels], self._wholes
        if (in_whole := allowed[regions, labels]).any():
            one_region = np.zeros(set_of.max() + 1, np.int64)
            one_region[set_of] = regions
            is_apart = objects.of_region != objects.of_region[one_region[set_of]]
            roots |= in_whole & (np.bincount(set_of, is_apart) == 0)[set_of]
        return Offences.of_objects(objects, np.flatnonzero(objects.total(roots) == 0), str)

    def reasons(self, offender: Offender) -> Iterable[Reason]:
        """Any part of it lacks a root too, so it must cross each layer up to one that has some."""
        regions, subject, labels, label_costs = offender
        label, crossed = labels[regions[0]], list[list[int]]()
        for layer in self.search.layers(regions, label_costs):
            crossed.append(layer)
            may_be_whole = self._wholes.allowed[regions + layer, label].any()
            if may_be_whole or self._roots[layer, label].any():
                break
        return [Reason(regions, [any_of(layer, subject) for layer in crossed])]
