"""Witnesses with many objects, made by setting small scenes side by side.

Counts are what the optimiser finds hardest on a blank grid. So it draws motifs for the other
rules, and a local search adds and removes them until the counts come out right.
"""

import math
from collections.abc import Sequence

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.judge import RuleContext, offences_against
from csp_iu.language import Rule
from csp_iu.verification.layouts import MOST_PIXELS, Layouts
from csp_iu.verification.witnesses import WitnessSearch

_ROWS = 3
_STEPS_WITHOUT_GAIN = 150


def assemble(
    search: WitnessSearch, motifs: Sequence[Ints], layouts: Layouts, budget: Budget
) -> None:
    """Offer `search` friezes of motifs, which are grids of label positions of up to three rows."""
    pieces = [each[np.arange(_ROWS) * len(each) // _ROWS] for each in motifs]
    random = np.random.default_rng(0)
    frieze: list[int] = []
    best, idle = math.inf, 0
    while search.wanted and idle < _STEPS_WITHOUT_GAIN and not budget.spent:
        trial, idle = list(frieze), idle + 1
        start = random.integers(len(trial) + 1)
        added = random.integers(len(pieces), size=random.integers(not trial, 3))
        trial[start : start + random.integers(3)] = added.tolist()
        if not trial:
            continue
        cells = np.hstack([pieces[each] for each in trial])
        layout = layouts.of_shape(*cells.shape)
        if layout.pixels > MOST_PIXELS:
            continue
        context, labels = search.scene(search.drawn(cells, layout))
        faults = sum(_faults(context, rule, labels) for rule in context.kb.rules)
        faults += search.wanted.isdisjoint(labels.tolist())
        if faults <= best:
            frieze, best, idle = trial, faults, idle * (faults == best)
        if not faults and search.offer(cells, layout):
            best = math.inf


def _faults(context: RuleContext, rule: Rule, labels: Ints) -> float:
    """The number of offences or, for a count, of objects too few or too many."""
    offences = offences_against(context, rule, labels)
    if rule.tally is None or not len(offences):
        return len(offences)
    (least, most), number = rule.tally, float(offences.measured[0])
    return least - number if most is None or number < least else number - most
