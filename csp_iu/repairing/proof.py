"""A bound that is true of every mask that keeps the promises, from networks of single pixels.

Each is a relaxation. The first keeps only the pixels around the offenders and the rules on borders:
no cost is negative, so what is left out can only add. The second is the whole mask under every
rule that pixels can express. Neither bars a thread or a seam, so their optimum may be no repair.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget
from csp_iu.repairing.cutting import Cutting
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.repairing.pieces import Pieces, reluctance
from csp_iu.repairing.terms import Terms
from csp_iu.scene.run_images import RunImage
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.solution import Status, is_closed

# In a mask of so few pixels nothing is thicker than a thread, so the optimum is the repair.
_TINY = 64
# The whole mask is worth a try if it is small, or if the user wants the fewest pixels of a larger.
_SMALL, _MOST_PIXELS = 2_500, 100_000
# The entries, pixels times labels, that the network around the offenders may have.
_MOST_ENTRIES = 1_000_000
# A proof changes no pixel, so it may not keep a user waiting long.
_EFFORT_AROUND, _EFFORT_WHOLE = 0.02, 0.5


@dataclass(frozen=True, eq=False)
class Mended:
    """A repair, if there is one. `timed_out` says that the time limit ended the search."""

    status: Status
    result: JudgedMask | None = None
    cost: float = math.inf
    bound: float = 0.0
    interrupted: bool = False
    timed_out: bool = False


def proved(terms: Terms, mended: Mended, budget: Budget, *, had_islets: bool) -> Mended:
    """The repair with its bound, or a cheaper one.

    Where islets were settled beforehand, only the first bound holds, since the second takes rules
    on the whole scene. The first knows only borders, and islets share none with the rest.
    """
    pixels = terms.given.context.graph.total_area
    most_pixels = _SMALL if terms.given.kb.repair.border else _MOST_PIXELS
    if not budget.spent:
        mended = _around_offenders(terms, mended, budget.with_effort(_EFFORT_AROUND))
    is_open = not (is_closed(mended.cost, mended.bound) or mended.interrupted)
    if is_open and (pixels <= _TINY or (pixels <= most_pixels and not budget.spent)):
        attempt = budget if pixels <= _TINY else budget.with_effort(_EFFORT_WHOLE)
        whole = _on_whole_mask(terms, mended, attempt)
        mended = replace(whole, bound=mended.bound) if had_islets else whole
    if is_closed(mended.cost, mended.bound):
        return replace(mended, status=Status.OPTIMAL, bound=mended.cost)
    return replace(mended, timed_out=mended.timed_out or budget.spent)


def is_tiny(given: JudgedMask) -> bool:
    return given.context.graph.total_area <= _TINY


def _takes_optimum(given: JudgedMask) -> bool:
    """With `border: 0` the user asks for the fewest pixels, however they look."""
    return not given.kb.repair.border or is_tiny(given)


def _around_offenders(terms: Terms, mended: Mended, budget: Budget) -> Mended:
    given = terms.given
    most = _MOST_ENTRIES // len(given.kb.labels)
    if given.context.graph.area[terms.offending].sum() > most and len(given.labels) > most:
        return mended  # A bound from a few of so many objects would say nothing.
    offenders = RunImage.painted(given.context.graph, terms.offending, False).cells(most)
    near = np.unique(list(_neighbourhood(offenders, given.mask.shape)))
    labels = given.mask.ravel()
    on_outline = np.any(
        [labels[each] != labels[near] for each in _neighbourhood(near, given.mask.shape)], axis=0
    )
    cells = np.union1d(near[on_outline], terms.repinned.cells(most))
    if not len(cells := cells[labels[cells] >= 0][:most]):
        return mended
    around = RunImage.of_cells(given.mask.shape, cells, True, False)
    rules = [rule for rule in terms.exact_rules if rule.is_hard and rule.shape.lies_on_borders]
    pieces = Pieces(terms, Cutting.in_pixels(given, around))
    solution = optimise(pieces.network(rules, invents=True), budget)
    return replace(mended, bound=max(solution.bound, 0.0), interrupted=solution.interrupted)


def _neighbourhood(cells: Ints, shape: tuple[int, ...]) -> Iterator[Ints]:
    """Some pixels as they are, and moved by a step in each direction, as far as the edge allows."""
    indices = np.array(np.unravel_index(cells, shape))
    for step in product((-1, 0, 1), repeat=len(shape)):
        yield np.ravel_multi_index(tuple(indices + np.array(step)[:, None]), shape, "clip")


def _on_whole_mask(terms: Terms, mended: Mended, budget: Budget) -> Mended:
    assert mended.result is not None
    given = terms.given
    pieces = Pieces(terms, Cutting.in_pixels(given))
    known = pieces.at_pieces(mended.result.mask)
    solution = optimise(pieces.network(terms.exact_rules), budget, known=known)
    bound = max(solution.bound / reluctance(terms.exact_rules), mended.bound)
    mended = replace(mended, bound=bound, interrupted=solution.interrupted)
    if solution.labels is None or not _takes_optimum(given):
        return mended
    candidate = pieces.painted(solution.labels)
    cost = pieces.cost(candidate, solution.labels)
    is_better = cost < mended.cost and candidate.is_valid
    return replace(mended, result=candidate, cost=cost) if is_better else mended
