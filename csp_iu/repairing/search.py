"""The search for a repair: from sparing the innocent to moving any pixel, until one succeeds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget, progress
from csp_iu.language import Rule
from csp_iu.repairing import cutting
from csp_iu.repairing.deadlock import is_permanent
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.repairing.pieces import Pieces, speaks_of_regions
from csp_iu.repairing.tightening import StandIn, stand_ins
from csp_iu.repairing.trimming import trimmed
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.solution import Solution, Status

# Only single pixels can prove that there is no repair at all.
_MOST_SINGLE_PIXELS = 300_000
_MOST_ROUNDS = 24
# Shares of the time that is left. Even a long turn leaves some for trimming its answer.
_SHORT_TURN, _LONG_TURN, _TRIMMING = 0.1, 0.9, 0.3
# In a best effort, what a pixel of offence costs, in pixels of innocent objects.
_OFFENCE = 100


@dataclass(frozen=True, eq=False)
class Mended:
    """`cost` is what the changes and the soft rules cost, without any surcharge."""

    status: Status
    result: JudgedMask | None = None
    cost: float = math.inf
    bound: float = 0.0
    interrupted: bool = False


def mend_mask(judged: JudgedMask, budget: Budget, *, best_effort: bool = False) -> Mended:
    """With `best_effort`, a mask that cannot be made valid is brought as close as it can be."""
    mended = _Search(judged).run(budget.portion(0.5) if best_effort else budget)
    if mended.result is None and best_effort and not mended.interrupted:
        return _Search(judged).come_close(budget)
    return mended


class _Search:
    def __init__(self, judged: JudgedMask) -> None:
        self._judged = judged
        rules, graph, kb = judged.kb.rules, judged.context.graph, judged.kb
        regional = {rule for rule in rules if speaks_of_regions(judged.context, rule)}
        self._exact = [rule for rule in rules if rule not in regional]
        self._regional = [rule for rule in rules if rule in regional and rule.is_hard]
        self._broken = [rule for rule in judged.offences if rule.is_hard or rule not in regional]
        self._repinned = (judged.targets >= 0) & (judged.targets != judged.mask)
        self._free = ~np.isin(judged.labels, [*kb.keep, *kb.freeze])
        self._innocent = np.ones(len(graph), np.bool_)
        self._innocent[graph.region_map[self._repinned]] = False
        for rule in self._broken:
            self._innocent &= ~judged.involved[rule]

    def run(self, budget: Budget) -> Mended:
        if not self._broken and not self._repinned.any():
            return Mended(Status.OPTIMAL, self._judged, 0.0)
        hard = (rule for rule in self._broken if rule.is_hard and rule in self._exact)
        if any(is_permanent(self._judged, rule) for rule in hard):
            return Mended(Status.INFEASIBLE, bound=math.inf)
        spared = True  # Whether every stage so far has been shown to fail.
        for movable, levels, is_last in self._stages():
            mended = self._solve(movable, levels, self._exact, budget, 1.0 if is_last else 0.5)
            if mended.result is not None:
                proved = spared and mended.status is Status.OPTIMAL
                return mended if proved else replace(mended, status=Status.FEASIBLE)
            if mended.interrupted or (is_last and mended.status is Status.INFEASIBLE):
                return mended
            spared &= mended.status is Status.INFEASIBLE
        return Mended(Status.UNKNOWN)

    def come_close(self, budget: Budget) -> Mended:
        """Hard rules become soft, at a weight above any change."""
        weight = _OFFENCE * self._surcharge
        rules = [replace(rule, weight=weight) if rule.is_hard else rule for rule in self._exact]
        levels = self._first_levels(self._free)
        mended = self._solve(self._free, levels, rules, budget, 1.0, strict=False)
        if mended.result is None:
            return Mended(Status.APPROXIMATE, self._judged, self._soft_cost(self._judged))
        obeyed = (mended.result.mask == self._judged.targets) | (self._judged.targets < 0)
        status = Status.FEASIBLE if mended.result.is_valid and obeyed.all() else Status.APPROXIMATE
        return replace(mended, status=status, bound=0.0)

    def _stages(self) -> Iterator[tuple[Bools, Ints, bool]]:
        """The objects that may change, their cut, and whether that leaves every way open."""
        offenders, graph = self._free & ~self._innocent, self._judged.context.graph
        for movable in (offenders, self._free)[np.array_equal(offenders, self._free) :]:
            all_free, levels = movable is self._free, self._first_levels(movable)
            coarse = (levels > 0) & graph.paint(movable & (graph.area > 1), False)
            yield movable, levels, all_free and not coarse.any()
            if coarse.any() and graph.area[movable].sum() <= _MOST_SINGLE_PIXELS:
                yield movable, np.where(coarse, np.uint8(0), levels), all_free

    def _first_levels(self, movable: Bools) -> Ints:
        levels = cutting.first_levels(self._judged, movable, self._broken)
        focus = self._repinned
        if (movable & self._innocent).any():
            graph = self._judged.context.graph
            focus = focus | graph.paint(~self._innocent & (graph.area < 64), False)
        return cutting.finest_near(focus, levels) if focus.any() else levels

    @property
    def _surcharge(self) -> float:
        """More than sparing one innocent pixel could ever cost."""
        dearest = 1 if self._judged.scores is None else 14  # −ln of the confidence floor
        offending = int(self._judged.context.graph.area[~self._innocent].sum())
        return math.ceil(dearest * (offending + 1) + self._soft_cost(self._judged))

    def _soft_cost(self, mask: JudgedMask) -> float:
        priced = (rule for rule in self._exact if rule in mask.offences)
        return sum((rule.weight or 0) * float(mask.offences[rule].sizes.sum()) for rule in priced)

    def _solve(
        self,
        movable: Bools,
        levels: Ints,
        rules: list[Rule],
        budget: Budget,
        patience: float,
        *,
        strict: bool = True,
    ) -> Mended:
        """Solve, then tighten or refine, until neither is called for.

        The search for a first answer gets only the share `patience` of the time. A cut into
        cells gets a short turn at first, since finer cells gain more than a proof on these would.
        """
        judged, best = self._judged, Mended(Status.UNKNOWN)
        tightened: list[StandIn] = []
        hurried = bool(((levels > 0) & (levels < cutting.WHOLE)).any())
        for _ in range(_MOST_ROUNDS):
            pieces = Pieces(judged, cutting.cut(judged, levels), movable, self._innocent, strict)
            progress.info("repairing %s pieces", f"{len(pieces.graph):,}")
            network = pieces.network(
                rules, self._surcharge, [each.fragment(pieces) for each in tightened]
            )
            known = None if best.result is None else pieces.at_pieces(best.result.mask)
            time = budget.portion(_LONG_TURN if best.result else patience)
            solution = optimise(
                network, time.portion(_SHORT_TURN) if hurried else time, known=known
            )
            if hurried and solution.status is Status.UNKNOWN and not solution.interrupted:
                solution = optimise(network, time)
            solution = trimmed(
                solution, network, pieces.before, pieces.object_of, budget.portion(_TRIMMING)
            )
            if solution.labels is None:
                status = Status.UNKNOWN if tightened else solution.status
                failed = (
                    best
                    if best.result
                    else Mended(status, bound=max(solution.bound, 0) * (not tightened))
                )
                return replace(failed, interrupted=solution.interrupted)
            candidate = replace(judged, mask=pieces.painted(solution.labels))
            wanting = stand_ins(candidate, self._regional)
            if not wanting or not strict:
                best = self._priced(pieces, solution, candidate, exact=not tightened)
            if solution.interrupted or budget.spent:
                return replace(best, interrupted=solution.interrupted)
            dear = self._innocent[pieces.object_of]
            finer = cutting.refined(levels, pieces.graph, pieces.before, solution.labels, dear)
            unfinished = solution.status is not Status.OPTIMAL
            if unfinished and known is not None and not hurried:  # The long turn was the last.
                break
            if np.array_equal(finer, levels):
                if not (wanting or unfinished):
                    break
                hurried = False
            levels, tightened = finer, tightened + wanting
        return best

    def _priced(
        self, pieces: Pieces, solution: Solution, mask: JudgedMask, *, exact: bool
    ) -> Mended:
        assert solution.labels is not None
        cost = float(pieces.losses[np.arange(len(pieces.graph)), solution.labels].sum())
        cost += self._soft_cost(mask)
        if not exact:
            return Mended(Status.FEASIBLE, mask, cost)
        if solution.status is Status.OPTIMAL:
            return Mended(Status.OPTIMAL, mask, cost, cost)
        return Mended(Status.FEASIBLE, mask, cost, max(cost - solution.gap, 0.0))
