"""A price on excusing a false object by a speck or a tendril that the scores do not show.

A label's roots are the regions whose scores support it, or that are pinned to it. A speck is an
object with no root. A tendril has one, but runs far from it over regions that break no rule.
The price is finite, so it never changes which labellings are consistent.
"""

import math
from typing import TypeVar

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.budget import Budget
from csp_iu.grounding.rooted import SUPPORT, Rooted
from csp_iu.grounding.sieve import sieve
from csp_iu.judge import RuleContext, offences_against
from csp_iu.language import BorderShare, Containment, ObjectBound, Quantity, Relation, Rule
from csp_iu.network import Fragment, Network, Unary
from csp_iu.scene import connected_sets

_Source = TypeVar("_Source")


def excusing_labels(context: RuleContext) -> Bools:
    """For each label, whether a speck or a tendril of it could help an object to obey a rule."""
    excusing = np.zeros(context.label_count, np.bool_)
    for rule in _demands(context):
        excusing[_excusing(rule)] = True
    return excusing


def _demands(context: RuleContext) -> list[Rule]:
    return [part for rule in context.kb.rules for part in rule.parts]


def _excusing(rule: Rule) -> list[int] | slice:
    any_label = slice(None)
    match shape := rule.shape:
        case Containment():
            return any_label if shape.kind == "not inside" else rule.labels
        case ObjectBound(measure=BorderShare()):
            return rule.labels if shape.threshold.at_least else any_label
        case ObjectBound() if shape.is_always:
            return rule.labels
        case _:
            return rule.labels if rule.tally and rule.tally.most else []


def invention_fragment(
    context: RuleContext, costs: Floats, network: Network, source: _Source
) -> Fragment[_Source]:
    """`costs` are the evidence, and `network` is all else that is known of the scene."""
    is_allowed = network.allowed.reshape(costs.shape)
    plan = np.where(is_allowed, costs, np.inf).argmin(axis=1)
    regrets = costs - np.take_along_axis(costs, plan[:, None], axis=1)
    suspects, lacking = _offending(context, network, plan)
    roots = regrets <= -math.log(SUPPORT) * context.graph.area[:, None]
    roots |= lacking | ~excusing_labels(context)
    # More than it costs to give every suspect its worst label, and to draw every border.
    borders = context.default_border_price * context.graph.border_sizes.sum()
    price = float(regrets[suspects].max(axis=1).sum() + borders + 1)
    reached = np.column_stack([_reached(context, own, suspects) for own in roots.T.copy()])
    unary = Unary(np.arange(len(costs)), np.where(reached, 0.0, price))
    rooted = Rooted(context, roots | ~reached, price=price)  # No region pays twice.
    return Fragment(source, (unary,), lazy=(rooted,))


def _offending(context: RuleContext, network: Network, plan: Ints) -> tuple[Bools, Bools]:
    """The regions that may have to go, and the labels that a rule asks for more of.

    The sieve finds those that offend only once others are gone.
    """
    suspects = sieve(context, network, plan, Budget(None), heeds_soft=True) != plan
    lacking = np.zeros(context.label_count, np.bool_)
    for rule in _demands(context):
        offences = offences_against(context, rule, plan)
        suspects |= offences.involved(len(plan))
        lacking[rule.labels] |= offences.is_shortfall and len(offences) > 0
    return suspects, lacking


def _reached(context: RuleContext, roots: Bools, suspects: Bools) -> Bools:
    """Where a label may spread from its roots: as far as smoothing could, and over suspects."""
    reach = max(2 * context.default_border_price / -math.log(SUPPORT), 1.0)
    within = context.index(Relation("within", distance=Quantity(reach, "px")))
    is_near = within.witnesses(~roots, roots, np.arange(len(roots))) >= 0
    keys = np.where(roots | is_near | suspects, 0, -1)
    patch_of, _ = connected_sets(context.graph, keys, context.kb.connectivity)
    return np.isin(patch_of, patch_of[roots])
