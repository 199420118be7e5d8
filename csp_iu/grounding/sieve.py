"""A lawful labelling before any proof: merge offenders into their neighbours, smallest first.

This is the sieve of map generalisation, but for any rule, and by cost. Every merge leaves one
object fewer, so it ends, at worst with one label everywhere. It only proposes, and proves nothing.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.grounding.merging import Merger
from csp_iu.judge import RuleContext
from csp_iu.language import ObjectBound
from csp_iu.network import Network
from csp_iu.solvers.solution import Solution, Status

# Merging the smallest offenders may mend larger ones. So those over this many times their size
# wait for the next verdict.
_SIZES_A_ROUND = 2
# The first answer may overrun a limit by this many seconds. It may also take as long as it took to
# get this far, since wiping a large map to one label would save little of the whole time.
_GRACE = 0.8


def cheapest_sieved(
    context: RuleContext,
    network: Network,
    drafts: Iterable[Ints],
    known: Ints | None,
    budget: Budget,
) -> Solution:
    """The cheapest of a known labelling and the sieved drafts, heeding soft rules or not."""
    best, least = known, np.inf if known is None else network.cost(known)
    has_soft = not all(constraint.hard for constraint in network.lazy)
    with_grace = Budget(max(budget.extended(_GRACE).remaining, budget.elapsed))
    for draft, heeds_soft in product(drafts, (False, True)[: 1 + has_soft]):
        if least < np.inf and budget.spent:
            break
        turn = with_grace if least == np.inf else budget
        sieved = sieve(context, network, draft, turn, heeds_soft=heeds_soft)
        if (cost := network.cost(sieved)) < least:
            best, least = sieved, cost
    if least == np.inf:
        return Solution(Status.UNKNOWN, least, -np.inf, None)
    return Solution(Status.FEASIBLE, least, -np.inf, best)


def cheapest_uniform(network: Network) -> Ints | None:
    """The last resort: one label everywhere, if any is lawful."""
    totals = network.unary.reshape(len(network), -1).sum(axis=0)
    for label in np.argsort(totals, kind="stable")[: np.isfinite(totals).sum()]:
        if network.cost(uniform := np.full(len(network), label)) < np.inf:
            return uniform
    return None


def sieve(
    context: RuleContext, network: Network, start: Ints, budget: Budget, *, heeds_soft: bool = False
) -> Ints:
    """Merge until nothing offends, or no offender can move. The variables are the regions.

    The merger itself sees to tables and minimum areas. Other rules are judged before each round.
    """
    heeded = [each for each in network.lazy if each.hard or heeds_soft]
    rules = [each for each in heeded if isinstance(each, LazyRule)]
    sizes, least, judged = _minimum_areas(context, rules)
    merger = Merger(context, network, start, sizes)
    while _merge_smallest(merger, network, least, judged, int(sizes.sum())) and not budget.spent:
        pass
    return merger.labels


def _minimum_areas(
    context: RuleContext, rules: list[LazyRule]
) -> tuple[Ints, Ints, list[LazyRule]]:
    """The regions' sizes, the least size of each label's objects, and the rules that say more."""
    sizes, least, others = None, np.zeros(context.label_count, np.int64), []
    for each in rules:
        match shape := each.rule.shape:
            case ObjectBound(inner=False) if shape.is_minimum_area and not shape.is_filtered:
                area = context.area_limit(shape.threshold)
                sizes = area.sizes if sizes is None else sizes
                labels = [label for subject in shape.subjects for label in subject.indices]
                if area.sizes is sizes and len(labels) == len(shape.subjects):
                    least[labels] = np.maximum(least[labels], min(area.limit, sizes.sum() + 1))
                    continue
        others.append(each)
    return context.graph.area if sizes is None else sizes, least, others


def _merge_smallest(
    merger: Merger, network: Network, least: Ints, judged: list[LazyRule], total: int
) -> bool:
    """One round, for as long as the judge's verdict is likely to hold. False if nothing moved."""
    labels, object_of, sizes = merger.labels, merger.object_of, merger.sizes
    clashing, offending, involved = np.zeros((3, len(labels)), np.bool_)
    clashing[object_of[_forbidden(network, labels)]] = True
    for rule in judged:
        if not (offences := rule.offences(labels)).is_shortfall:
            offending[object_of[offences.regions]] = True
            involved[object_of[offences.involved(len(labels))]] = True
    # An accomplice, such as the one road that may stay, goes only in place of a larger offender,
    # or of one that cannot.
    is_smaller = sizes < sizes[offending].min(initial=total)
    for condemned in (offending | (involved & is_smaller), involved):
        enough = _SIZES_A_ROUND * sizes[condemned].min(initial=total)
        merger.accuse(condemned, clashing)
        merges = 0
        for size in (2**power for power in range(total.bit_length() + 1)):
            merges += merger.merge_up_to(size, least)
            if merges and size >= enough:
                break
        if merges:
            return True
    return False


def _forbidden(network: Network, labels: Ints) -> Bools:
    """The regions whose label a table forbids."""
    forbidden: Bools = network.unary[network.starts[:-1] + labels] == np.inf
    if network.edges.tables.hard.any():
        forbidden[network.edges.pairs[network.edges.costs(labels) == np.inf]] = True
    return forbidden
