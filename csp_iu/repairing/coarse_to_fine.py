"""The search for a repair: nested neighbourhoods, each solved from coarse pieces to fine.

A *stage* says which objects may change, and how they are first cut into pieces. The stages widen
until one has a repair: the offenders and then all objects, each coarsely and then pixel by pixel.
The objective is lexicographic, since a big-M *surcharge* on *innocent* objects, which break no
rule, has them change only if they must. A stage goes in rounds:

1. Solve the network of the pieces, with the best repair so far as the incumbent.
2. If that proves nothing, undo needless changes by local search.
3. Judge the candidate as a mask, and add stand-ins for the rules that pieces could not express.
4. Halve the pieces where the change ends, as in adaptive mesh refinement.

A repair is optimal on its pieces only without stand-ins, and if every earlier stage was refuted.
Only a stage in which every pixel is free to change on its own can prove that there is no repair.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget, progress
from csp_iu.evidence import CONFIDENCE_FLOOR
from csp_iu.graphs import grouped
from csp_iu.language import Rule
from csp_iu.network import Network
from csp_iu.repairing import cutting
from csp_iu.repairing.judged_mask import JudgedMask, is_permanent
from csp_iu.repairing.pieces import Pieces, StandIn, stand_ins
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.solution import Solution, Status

# A network of more pixels than this takes too long to build and solve.
_MOST_SINGLE_PIXELS = 300_000
# Enough to halve any cell down to pixels, with some to spare for stand-ins.
_MOST_ROUNDS = 24
# Shares of the time that is left. Even a long turn leaves some for trimming its answer, and an
# attempt that may find nothing leaves some for the next.
_SHORT_TURN, _LONG_TURN, _TRIMMING, _ATTEMPT = 0.1, 0.9, 0.3, 0.5
# In a best effort, what a pixel of offence costs, in pixels of innocent objects.
_OFFENCE = 100
# In pixels. An offender below this may borrow a few from the innocent, so those are cut finely.
_SPECK = 64


@dataclass(frozen=True, eq=False)
class Mended:
    """`cost` is what the changes and the soft rules cost, without any surcharge."""

    status: Status
    result: JudgedMask | None = None
    cost: float = math.inf
    bound: float = 0.0
    interrupted: bool = False


def mend_mask(given: JudgedMask, budget: Budget, *, best_effort: bool = False) -> Mended:
    """With `best_effort`, a mask that cannot be made valid is brought as close as it can be."""
    search = _Search(given)
    mended = search.run(budget.portion(_ATTEMPT) if best_effort else budget)
    if mended.result is None and best_effort and not mended.interrupted:
        return search.come_close(budget)
    return mended


class _Stage(NamedTuple):
    movable: Bools  # for each object
    levels: Ints  # for each pixel, as in `cutting`
    rules: list[Rule]
    is_last: bool
    strict: bool = True  # If not, pins may give way, and a candidate need not be lawful.


class _Search:
    """The stages of one repair, and what they share."""

    def __init__(self, given: JudgedMask) -> None:
        self.given, self._graph, kb = given, given.context.graph, given.kb
        regional = {rule for rule in kb.rules if rule.shape.depends_on_regions}
        self.needing_stand_ins = [rule for rule in kb.rules if rule in regional and rule.is_hard]
        self._exact = [rule for rule in kb.rules if rule not in regional]
        self._broken = [rule for rule in given.offences if rule.is_hard or rule not in regional]
        self._repinned = (given.targets >= 0) & (given.targets != given.mask)
        self._free = ~np.isin(given.labels, [*kb.keep, *kb.freeze])
        self.innocent = np.ones(len(self._graph), np.bool_)
        self.innocent[self._graph.region_map[self._repinned]] = False
        for rule in self._broken:
            self.innocent &= ~given.involved[rule]

    def run(self, budget: Budget) -> Mended:
        if not self._broken and not self._repinned.any():
            return Mended(Status.OPTIMAL, self.given, 0.0)
        hard = (rule for rule in self._broken if rule.is_hard and rule in self._exact)
        if any(is_permanent(self.given, rule) for rule in hard):
            return Mended(Status.INFEASIBLE, bound=math.inf)
        all_refuted = True
        for stage in self._stages():
            mended = _Refinement(self, stage, budget).run()
            if mended.result is not None:
                return mended if all_refuted else replace(mended, status=Status.FEASIBLE)
            if mended.interrupted or (stage.is_last and mended.status is Status.INFEASIBLE):
                return mended
            all_refuted &= mended.status is Status.INFEASIBLE
        return Mended(Status.UNKNOWN)

    def come_close(self, budget: Budget) -> Mended:
        """Hard rules become soft, at a weight above any change."""
        weight = _OFFENCE * self.surcharge
        rules = [replace(rule, weight=weight) if rule.is_hard else rule for rule in self._exact]
        stage = _Stage(self._free, self._levels(self._free), rules, is_last=True, strict=False)
        mended = _Refinement(self, stage, budget).run()
        if mended.result is None:
            return Mended(Status.APPROXIMATE, self.given, self.soft_cost(self.given))
        obeyed = (mended.result.mask == self.given.targets) | (self.given.targets < 0)
        status = Status.FEASIBLE if mended.result.is_valid and obeyed.all() else Status.APPROXIMATE
        return replace(mended, status=status, bound=0.0)

    @cached_property
    def surcharge(self) -> float:
        """More than sparing one innocent pixel could ever cost."""
        a_pixel = 1 if self.given.scores is None else math.ceil(-math.log(CONFIDENCE_FLOOR))
        offending = int(self._graph.area[~self.innocent].sum())
        return math.ceil(a_pixel * (offending + 1) + self.soft_cost(self.given))

    def soft_cost(self, mask: JudgedMask) -> float:
        broken = (rule for rule in self._exact if rule in mask.offences)
        return sum((rule.weight or 0) * float(mask.offences[rule].sizes.sum()) for rule in broken)

    def _stages(self) -> Iterator[_Stage]:
        if (self._free & self.innocent).any():
            yield from self._coarse_then_fine(self._free & ~self.innocent, is_last=False)
        yield from self._coarse_then_fine(self._free, is_last=True)

    def _coarse_then_fine(self, movable: Bools, *, is_last: bool) -> Iterator[_Stage]:
        levels = self._levels(movable)
        coarse = (levels > 0) & self._graph.paint(movable & (self._graph.area > 1), False)
        yield _Stage(movable, levels, self._exact, is_last and not coarse.any())
        if coarse.any() and self._graph.area[movable].sum() <= _MOST_SINGLE_PIXELS:
            yield _Stage(movable, np.where(coarse, np.uint8(0), levels), self._exact, is_last)

    def _levels(self, movable: Bools) -> Ints:
        levels, focus = cutting.first_levels(self.given, movable, self._broken), self._repinned
        if (movable & self.innocent).any():
            focus = focus | self._graph.paint(~self.innocent & (self._graph.area < _SPECK), False)
        return cutting.finest_near(focus, levels) if focus.any() else levels


class _Refinement:
    """The rounds of one stage."""

    def __init__(self, search: _Search, stage: _Stage, budget: Budget) -> None:
        self._search, self._stage, self._budget = search, stage, budget
        self._levels = stage.levels
        self._stand_ins: list[StandIn] = []
        self._best = Mended(Status.UNKNOWN)
        self._rounds_left = _MOST_ROUNDS

    def run(self) -> Mended:
        if cutting.has_cells(self._levels):
            self._short_turns()
        self._long_turns()
        return self._best

    def _short_turns(self) -> None:
        """Go on while the pieces grow finer, which gains more than a proof on coarse ones would."""
        while self._rounds_left:
            levels = self._levels
            self._round(_SHORT_TURN)
            if np.array_equal(levels, self._levels):
                return

    def _long_turns(self) -> None:
        """Go on until a turn that had a repair to beat ends without a proof."""
        while self._rounds_left:
            had_repair = self._best.result is not None
            if self._round(1.0) is not Status.OPTIMAL and had_repair:
                return

    def _round(self, share: float) -> Status:
        """Solve, judge and refine. Returns the solver's status, and may end the stage."""
        search, stage = self._search, self._stage
        graph = cutting.cut(search.given, self._levels)
        pieces = Pieces(search.given, graph, stage.movable, search.innocent, stage.strict)
        progress.info("repairing %s pieces", f"{len(graph):,}")
        solution = self._solve(pieces, share)
        self._rounds_left -= 1
        if solution.labels is None:
            if self._best.result is None and not self._stand_ins:
                self._best = Mended(solution.status, bound=max(solution.bound, 0))
            return self._end(solution)
        candidate = replace(search.given, mask=pieces.painted(solution.labels))
        needed = stand_ins(candidate, search.needing_stand_ins)
        if not needed or not stage.strict:
            self._keep(candidate, pieces.loss(solution.labels), solution)
        if solution.interrupted or self._budget.spent:
            return self._end(solution)
        innocent = search.innocent[pieces.object_of]
        finer = cutting.refined(self._levels, graph, pieces.before, solution.labels, innocent)
        if solution.status is Status.OPTIMAL and not needed and np.array_equal(finer, self._levels):
            return self._end(solution)
        self._levels = finer
        self._stand_ins += needed
        return solution.status

    def _solve(self, pieces: Pieces, share: float) -> Solution:
        """Solve in a share of a long turn or, if that finds nothing, in all of it. Then trim."""
        extra = [each.fragment(pieces) for each in self._stand_ins]
        network = pieces.network(self._stage.rules, self._search.surcharge, extra)
        if self._best.result is None:
            known, turn = None, self._budget.portion(1.0 if self._stage.is_last else _ATTEMPT)
        else:
            known, turn = pieces.at_pieces(self._best.result.mask), self._budget.portion(_LONG_TURN)
        solution = optimise(network, turn.portion(share), known=known)
        if share < 1 and solution.status is Status.UNKNOWN and not solution.interrupted:
            solution = optimise(network, turn)
        budget = self._budget.portion(_TRIMMING)
        return trimmed(solution, network, pieces.before, pieces.object_of, budget)

    def _keep(self, candidate: JudgedMask, loss: float, solution: Solution) -> None:
        cost = loss + self._search.soft_cost(candidate)
        if self._stand_ins:
            self._best = Mended(Status.FEASIBLE, candidate, cost)
        elif solution.status is Status.OPTIMAL:
            self._best = Mended(Status.OPTIMAL, candidate, cost, cost)
        else:
            self._best = Mended(Status.FEASIBLE, candidate, cost, max(cost - solution.gap, 0.0))

    def _end(self, solution: Solution) -> Status:
        self._rounds_left = 0
        self._best = replace(self._best, interrupted=solution.interrupted)
        return solution.status


def trimmed(
    solution: Solution, network: Network, before: Ints, objects: Ints, budget: Budget
) -> Solution:
    """Restore changed pieces wherever that is cheaper: an object's, or else each half of them.

    As the pieces grow finer, this thins a cut through an object down to a line of pixels.
    """
    if solution.labels is None or solution.status is Status.OPTIMAL or solution.interrupted:
        return solution
    labels, cost = solution.labels, solution.cost
    changed = np.flatnonzero(labels != before)
    waiting = grouped(changed, objects[changed])
    try:
        while waiting and not budget.spent:
            pieces, trial = waiting.pop(), labels.copy()
            trial[pieces] = before[pieces]
            if (trial_cost := network.cost(trial)) < cost:
                labels, cost = trial, trial_cost
            elif len(pieces) > 1:
                waiting += np.array_split(pieces, 2)
    except KeyboardInterrupt:
        return replace(solution, interrupted=True)
    return replace(solution, labels=labels, cost=cost)
