"""Solving the network of some pieces well enough. A proof on pieces is worth nothing to a user."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.graphs import grouped
from csp_iu.grounding.anytime import guide_of, improved
from csp_iu.grounding.sieve import cheapest_sieved
from csp_iu.network import Network
from csp_iu.repairing.pieces import Pieces
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.solution import Solution, Status

# The effort of the first exact search. Each later one has more than the last.
_FIRST_EFFORT = 0.25
# A search is not worth another try if it gains less than this share of the cost, or could.
_LEAST_GAIN = 0.02
# A repair that costs this many times its bound may be a wreck, and gets a few more tries.
_SUSPECT, _MOST_IDLE_TRIES = 1.5, 3
_TRIMMING_SHARE = 0.3
# Each step of a search prices every piece and mends a few, so with more pieces it gains nothing.
_MOST_SEARCHED = 100_000
# The guide cannot be cut short, and may take this many times as long as all that came before it.
_GUIDE_TIME = 1


def relabelled(
    pieces: Pieces,
    network: Network,
    known: Ints | None,
    budget: Budget,
    *,
    is_free: bool,
    share: float,
) -> Solution:
    """Sieve, then search while that gains. Unless `is_free`, a piece takes a label beside it.

    Where the sieve fails there may be no labelling, so the search has only a `share` of the time.
    """
    offered = np.ones_like(pieces.offered) if is_free else pieces.offered.copy()
    relaxed = Solution(Status.UNKNOWN, math.inf, 0.0, None)
    if known is not None or budget.remaining > _GUIDE_TIME * budget.elapsed:
        relaxed = guide_of(network.restricted(offered.ravel()), budget)
    if relaxed.interrupted:
        return replace(relaxed, status=Status.UNKNOWN, labels=None)
    guide = pieces.before if relaxed.labels is None else relaxed.labels
    best = cheapest_sieved(pieces.context, network, _drafts(pieces, guide), known, budget)
    if best.labels is None:
        network = network.restricted(offered.ravel())
        best = _first_found(network, budget.portion(share))
    else:
        offered[np.arange(len(offered)), best.labels] = True
        network = network.restricted(offered.ravel())
        best = replace(best, bound=0.0 if relaxed.labels is None else relaxed.bound)
    if best.labels is None or best.interrupted or len(network) > _MOST_SEARCHED:
        return best
    return _searched(best, network, pieces, guide, budget)


def _first_found(network: Network, budget: Budget) -> Solution:
    """Search for ever longer, until there is a labelling or a proof that there is none."""
    effort = _FIRST_EFFORT
    while True:
        found = optimise(network, budget.with_effort(effort))
        if found.status is not Status.UNKNOWN or found.interrupted or budget.spent:
            return found
        effort *= 4


def _searched(
    best: Solution, network: Network, pieces: Pieces, guide: Ints, budget: Budget
) -> Solution:
    """Alternate exact search of the whole with local search, until they gain little."""
    try:
        effort, idle_tries, polished_cost = _FIRST_EFFORT, 0, math.inf
        while best.gap > _LEAST_GAIN * best.cost and not budget.spent:
            before = best.cost
            found = optimise(network, budget.with_effort(effort), known=best.labels)
            best = replace(found, bound=max(found.bound, best.bound))
            if best.status is Status.OPTIMAL or best.interrupted:
                break
            if best.cost < polished_cost:  # Else local search would only repeat itself.
                best = _trimmed(best, network, pieces, budget.portion(_TRIMMING_SHARE))
                best = improved(pieces.context, network, best, guide, budget)
                polished_cost = best.cost
            effort *= 2
            idle_tries += before - best.cost < _LEAST_GAIN * best.cost
            if idle_tries >= (_MOST_IDLE_TRIES if best.cost > _SUSPECT * best.bound else 1):
                break
    except KeyboardInterrupt:
        best = replace(best, interrupted=True)
    return best


def _drafts(pieces: Pieces, guide: Ints) -> Iterator[Ints]:
    """The sieve only removes, so it also starts from a draft with the promising edits made."""
    yield guide
    proposed = pieces.proposed
    if (proposed >= 0).any():
        # An edit is wasted unless the objects on both sides of it stay.
        pairs, _ = pieces.context.touching
        beside, draft = pairs[proposed[pairs[:, 0]] >= 0, 1], guide.copy()
        draft[beside] = pieces.before[beside]
        yield pieces.without_inventions(np.where(proposed < 0, draft, proposed))


def _trimmed(solution: Solution, network: Network, pieces: Pieces, budget: Budget) -> Solution:
    """Restore changed pieces wherever that is cheaper: an object's, or else each half of them.

    As the pieces grow finer, this thins a cut through an object down to a line of pixels.
    """
    assert solution.labels is not None
    labels, cost = solution.labels, solution.cost
    is_part = pieces.graph.area < pieces.given.context.graph.area[pieces.object_of]
    changed = np.flatnonzero((labels != pieces.before) & is_part)
    waiting = grouped(changed, pieces.object_of[changed])
    while waiting and not budget.spent:
        group, trial = waiting.pop(), labels.copy()
        trial[group] = pieces.before[group]
        if (trial_cost := network.cost(trial)) < cost:
            labels, cost = trial, trial_cost
        elif len(group) > 1:
            waiting += np.array_split(group, 2)
    return replace(solution, labels=labels, cost=cost)
