"""Always an answer: where a proof is slow, first find a lawful labelling and improve it.

The optimum without the lazy constraints is the *guide*. Annealing and the sieve make it lawful, and
the places where the two differ are then solved exactly, a few at a time, with all else fixed. That
is relaxation induced neighbourhood search (Danna, Rothberg and Le Pape, 2005), and proves nothing.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget, progress
from csp_iu.graphs import grouped
from csp_iu.grounding.absence import without_absent_labels
from csp_iu.grounding.annealing import annealed
from csp_iu.grounding.lagrangian import with_lagrangian_bound
from csp_iu.grounding.sieve import cheapest_sieved, cheapest_uniform
from csp_iu.judge import RuleContext
from csp_iu.network import Network
from csp_iu.scene import connected_sets
from csp_iu.solvers.optimise import Engine, optimise
from csp_iu.solvers.optimising.incumbent import AIM
from csp_iu.solvers.solution import TOLERANCE, Solution, Status, is_closed

# Most scenes are proved in the first attempt, so it comes before any other work.
_FIRST_SHARE, _FIRST_EFFORT = 0.25, 1.0
# Shares of the time that is left, so that some always remains for the next step.
_GUIDE_SHARE, _ANNEALING_SHARE, _IMPROVING_SHARE, _BOUNDING_SHARE = 0.25, 0.6, 0.6, 0.7
# A neighbourhood of this many regions is mostly proved with this effort.
_REGIONS_A_TURN, _EFFORT_A_TURN = 400, 0.3
# Improving stops after this many turns in a row that each gain less than a share of the regret.
_MOST_IDLE_TURNS, _LEAST_GAIN = 4, 0.005
# The sieve changes far more of a large guide than this share of its cost.
_LARGE_GUIDE, _ROUGH_AIM = 20_000, 5e-3
_WIDE_GAP = 0.02  # of the cost


class Draft(NamedTuple):
    """A labelling to start from, which need not be lawful."""

    labels: Ints
    bound: float = -math.inf  # No labelling costs less.
    is_hurried: bool = False  # With more time, it and the network made from it might differ.
    interrupted: bool = False
    effort: float = 0.0  # for one more search of the whole, should a wide gap remain
    until_proved: bool = False  # Otherwise the search stops once gains are small.


def seeks_proof(draft: Draft | None) -> bool:
    """Whether a search from this draft goes on until it has a proof, or its time is up."""
    return draft is None or draft.until_proved


def best_in_time(
    context: RuleContext,
    network: Network,
    budget: Budget,
    engine: Engine = "native",
    *,
    draft: Draft | None = None,
    until_proved: bool = True,
) -> Solution:
    """`optimise` for a network whose variables are the regions of a scene.

    Unless `until_proved`, it stops once gains are small.
    """
    if draft is None:
        return _searched(context, network, budget, engine, None, until_proved=until_proved)
    cost = network.cost(draft.labels)
    if engine == "native" and cost < math.inf and is_closed(cost, draft.bound):
        return Solution(Status.OPTIMAL, cost, min(draft.bound, cost), draft.labels)
    budget = Budget(0) if draft.interrupted else budget
    best = _searched(context, network, budget, engine, draft.labels, until_proved=until_proved)
    if draft.effort and best.gap > _WIDE_GAP * best.cost and not (best.interrupted or budget.spent):
        again = optimise(network, budget.with_effort(draft.effort), engine, best.labels)
        best = replace(_better(best, again), seconds=best.seconds + again.seconds)
    best = replace(best, interrupted=best.interrupted or draft.interrupted)
    if (draft.is_hurried or draft.interrupted) and best.status is Status.OPTIMAL:
        return replace(best, status=Status.FEASIBLE)
    return best


def _searched(
    context: RuleContext,
    network: Network,
    budget: Budget,
    engine: Engine,
    draft: Ints | None,
    *,
    until_proved: bool,
) -> Solution:
    start, is_lazy = budget.elapsed, bool(network.lazy)
    attempt = budget.portion(_FIRST_SHARE).with_effort(_FIRST_EFFORT) if is_lazy else budget
    best = optimise(network, attempt, engine, draft)
    try:
        if not _is_settled(best):
            network = without_absent_labels(context, network)
            found = _sieved_and_improved(
                context, network, budget, best.labels, draft, anneals=until_proved
            )
            best = _better(best, found)
        if until_proved and not _is_settled(best):
            best = with_lagrangian_bound(network, best, budget.portion(_BOUNDING_SHARE))
        goes_on = until_proved or best.labels is None
        if goes_on and not _is_settled(best) and not budget.spent:
            best = _better(best, optimise(network, budget, engine, best.labels))
        if best.status is Status.UNKNOWN and (labels := cheapest_uniform(network)) is not None:
            best = replace(best, status=Status.FEASIBLE, cost=network.cost(labels), labels=labels)
    except KeyboardInterrupt:
        best = replace(best, interrupted=True)
    return replace(best, seconds=budget.elapsed - start)


def _is_settled(solution: Solution) -> bool:
    return solution.interrupted or solution.status in (Status.OPTIMAL, Status.INFEASIBLE)


def _better(earlier: Solution, later: Solution) -> Solution:
    """The cheaper labelling with the higher bound. Only a finished search says `optimal`."""
    calls = earlier.cpsat_calls + later.cpsat_calls
    if later.status in (Status.OPTIMAL, Status.INFEASIBLE):
        return replace(later, cpsat_calls=calls)
    best = min(later, earlier, key=lambda each: each.cost)
    bound = min(max(earlier.bound, later.bound), best.cost)
    return replace(best, bound=bound, interrupted=later.interrupted, cpsat_calls=calls)


def _sieved_and_improved(
    context: RuleContext,
    network: Network,
    budget: Budget,
    known: Ints | None = None,
    draft: Ints | None = None,
    *,
    anneals: bool = True,
) -> Solution:
    """A lawful labelling that is no dearer than `known`, with the guide's bound."""
    relaxed = guide_of(network, budget)
    if relaxed.status is Status.INFEASIBLE or relaxed.interrupted:
        return replace(relaxed, labels=None, cost=math.inf)
    cheapest = network.unary.reshape(len(network), -1).argmin(axis=1)
    guide = cheapest if relaxed.labels is None else relaxed.labels
    drafts = [guide] if draft is None else [draft, guide]
    if relaxed.labels is not None and (anneals or known is None):
        drafts = [*annealed(context, network, guide, budget.portion(_ANNEALING_SHARE)), *drafts]
    start = replace(cheapest_sieved(context, network, drafts, known, budget), bound=relaxed.bound)
    if start.labels is None:
        return start
    return improved(context, network, start, guide, budget.portion(_IMPROVING_SHARE))


def guide_of(network: Network, budget: Budget) -> Solution:
    aim = _ROUGH_AIM if len(network) > _LARGE_GUIDE else AIM
    return optimise(replace(network, lazy=()), budget.portion(_GUIDE_SHARE), aim=aim)


def improved(
    context: RuleContext, network: Network, best: Solution, guide: Ints, budget: Budget
) -> Solution:
    """Solve neighbourhoods, the most promising first, for as long as they gain."""
    idle_turns, least_gain = 0, max(_LEAST_GAIN * best.gap, TOLERANCE)
    while True:
        assert best.labels is not None
        before = best.cost
        for free in _neighbourhoods(context, network, best.labels, guide):
            if budget.spent or best.interrupted or idle_turns >= _MOST_IDLE_TURNS:
                return best
            assert best.labels is not None
            allowed = free[:, None] | (best.labels[:, None] == np.arange(context.label_count))
            turn = budget.with_effort(_EFFORT_A_TURN)
            found = optimise(network.restricted(allowed.ravel()), turn, known=best.labels)
            idle_turns = 0 if best.cost - found.cost >= least_gain else idle_turns + 1
            # What was proved with the surroundings fixed is no bound.
            best = replace(found, status=Status.FEASIBLE, bound=best.bound)
            progress.info("cost %.6g, bound %.6g", best.cost, best.bound)
        if before - best.cost < least_gain:
            return best


def _neighbourhoods(
    context: RuleContext, network: Network, labels: Ints, guide: Ints
) -> Iterator[Bools]:
    """Patches that differ from the guide, with their neighbours, in order of what they cost."""
    differs, (pairs, _) = labels != guide, context.touching
    patch_of, _ = connected_sets(context.graph, np.where(differs, 0, -1), context.kb.connectivity)
    regions, starts = np.flatnonzero(differs), network.starts[:-1]
    regrets = (network.unary[starts + labels] - network.unary[starts + guide])[regions]
    patches = grouped(regions, patch_of[regions])
    order = np.argsort(-np.bincount(patch_of[regions], regrets), kind="stable")
    sizes = np.cumsum([len(patches[patch]) for patch in order])
    for turn in grouped(order, sizes // _REGIONS_A_TURN):
        free = np.zeros(len(labels), np.bool_)
        free[np.concatenate([patches[patch] for patch in turn])] = True
        free[pairs[free[pairs[:, 0]], 1]] = True
        yield free
