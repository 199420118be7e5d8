"""A price on obeying the rules by a speck, a thread or a seam that the scores do not show.

The scores alone give the *smoothed* labels, and a repair of those gives the *mended* ones. A
*patch* is a connected set of regions that are alike in both. It may have either label or, if the
two agree, one that its scores support, and it changes whole. All else is invention. The price is
finite, so it never changes which labellings are consistent.
"""

import math

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.graphs import components
from csp_iu.grounding.model import Model, Origin, Statement
from csp_iu.grounding.rooted import NOTHING_INVENTED, SUPPORT
from csp_iu.judge import RuleContext
from csp_iu.judge.verdict import offending_alone
from csp_iu.network import Binary, Fragment, Unary


def invention(
    model: Model, costs: Floats, smoothed: Ints, mended: Ints, lawful: Ints, *, in_patches: bool
) -> Statement:
    """`costs` are the evidence. `lawful` is the labelling to beat, and it pays nothing.

    Unless `in_patches`, each region is a patch of its own.
    """
    context, labellings = model.context, np.stack([smoothed, mended, lawful])
    # A repair of objects cannot see these. Each is a patch, and may take a neighbour's label.
    offending = offending_alone(context, mended)
    pairs = context.graph.borders.pairs
    are_alike = (labellings[:, pairs[:, 0]] == labellings[:, pairs[:, 1]]).all(axis=0)
    joined = pairs[are_alike & ~offending[pairs].any(axis=1) & in_patches]

    is_free = _supported(context, costs, joined)
    if in_patches:  # An edit is a sliver, and under a third label it would be a speck.
        is_free[smoothed != mended] = False
    is_free[np.arange(len(costs)), labellings] = True
    touching, _ = context.touching
    own, other = touching[offending[touching[:, 0]]].T
    is_free[own, mended[other]] = True

    # More than any labelling could save.
    price = model.network.cost(lawful) - float(costs.min(axis=1).sum()) + 1
    unary = Unary(np.arange(len(costs)), np.where(is_free, 0.0, price))
    splits = Binary(joined, price * (1 - np.eye(context.label_count)))
    return Fragment(Origin("invention", NOTHING_INVENTED), (unary,), (splits,))


def _supported(context: RuleContext, costs: Floats, joined: Ints) -> Bools:
    """(regions, labels): whether the scores of each region's patch support the label."""
    patch_of, _ = components(len(costs), joined)
    totals = np.column_stack([np.bincount(patch_of, each) for each in costs.T])
    regrets = totals - totals.min(axis=1, keepdims=True)
    most = -math.log(SUPPORT) * np.bincount(patch_of, context.graph.area)
    return np.asarray((regrets <= most[:, None])[patch_of])
