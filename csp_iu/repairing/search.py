"""The search for a repair: from the few edits that a person would weigh to ever freer ones.

A *stage* says how the mask is first cut into pieces. The first stage that has a repair gives the
answer. It goes in rounds:

1. Solve the network of the pieces, starting from the sieve's labelling or the best repair so far.
2. Judge the candidate as a mask. Where it breaks a rule that pieces cannot express, add a
   stand-in (see `pieces`) and go again.
3. Cut finer: halve the cells where a change ends, and plan edits that might spare a large or
   innocent object that went whole.

All this proves nothing, since users do not choose the pieces. `proof` bounds the cost afterwards.
Only the last stage, in which every pixel may take any label, can show that there is no repair.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget, progress
from csp_iu.grounding.sieve import cheapest_uniform
from csp_iu.language import Rule
from csp_iu.repairing.cutting import Cutting
from csp_iu.repairing.edits import LARGE, Editor
from csp_iu.repairing.islets import settle_islets
from csp_iu.repairing.judged_mask import JudgedMask, deadlock
from csp_iu.repairing.ordering import UnorderableError, renumbered
from csp_iu.repairing.pieces import Pieces, StandIn, softened, stand_ins
from csp_iu.repairing.proof import Mended, is_tiny, proved
from csp_iu.repairing.redrawing import redrawn
from csp_iu.repairing.relabelling import relabelled
from csp_iu.repairing.sides import on_their_sides
from csp_iu.repairing.terms import Terms
from csp_iu.scene.run_images import RunImage
from csp_iu.solvers.solution import Status

# A network of more pixels than this takes too long to build and solve.
_MOST_SINGLE_PIXELS = 300_000
# Enough to halve any cell down to pixels, with some to spare for stand-ins and edits.
_MOST_ROUNDS, _MOST_PLANS = 24, 3
# An attempt that may find nothing has this share of the time that is left.
_ATTEMPT = 0.5
# Cutting cannot be stopped, and may take this many times as long as measuring the mask did. So
# where there are many objects and less time than that, they only go whole.
_CUTTING_TIME, _MANY_OBJECTS = 3, 50_000
# Planning edits has a share of the time left, and these seconds, which suffice for most masks.
_PLANNING_SHARE, _PLANNING_GRACE = 0.3, 0.3
# An object is worth another round to spare if it is innocent and has this many pixels, or if it
# is `LARGE`.
_WORTH_SPARING = 16
# Nor is a round spent on less than this share of all the changed pixels.
_SHARE_OF_CHANGE = 0.01

_log = logging.getLogger(__name__)


def mend_mask(
    given: JudgedMask, budget: Budget, *, best_effort: bool = False, proves: bool = True
) -> Mended:
    """With `best_effort`, a mask that cannot be made valid is brought as close as it can be.

    Unless it `proves`, no time goes on a bound.
    """
    settled, settled_cost = settle_islets(given, budget)
    had_islets = settled is not given
    ordered = settled
    try:
        if not is_tiny(settled):
            ordered = renumbered(on_their_sides(settled), budget.portion(_ATTEMPT))
    except UnorderableError as error:
        _log.warning("%s", error)
        return _without(error.rule, given, budget) if best_effort else Mended(Status.UNKNOWN)
    if is_renamed := ordered is not settled:
        settled_cost += settled.changed_in(ordered).count()
    terms = Terms(ordered)
    attempt = budget.portion(_ATTEMPT) if best_effort else budget
    mended = _search(terms, attempt, had_islets=had_islets, proves=proves)
    if mended.result is None and best_effort and not mended.interrupted:
        mended = _come_close(terms, budget)
    if not had_islets and not is_renamed:
        return mended
    # Another fate for the islets, or other names, might be cheaper, or might allow a repair.
    unproved = {Status.OPTIMAL: Status.FEASIBLE, Status.INFEASIBLE: Status.UNKNOWN}
    status = unproved.get(mended.status, mended.status)
    bound = 0.0 if mended.result is None or is_renamed else mended.bound
    return replace(mended, status=status, cost=mended.cost + settled_cost, bound=bound)


def _without(rule: Rule, given: JudgedMask, budget: Budget) -> Mended:
    """The best effort where one rule is better left broken."""
    kb = replace(given.kb, rules=tuple(each for each in given.kb.rules if each is not rule))
    mended = mend_mask(replace(given, kb=kb), budget, best_effort=True)
    result = given if mended.result is None else replace(mended.result, kb=given.kb)
    return replace(mended, status=Status.APPROXIMATE, result=result, bound=0.0)


class _Stage(NamedTuple):
    cutting: Cutting
    rules: list[Rule]
    is_free: bool = False  # Any piece may take any label, and not only one that lies beside it.
    invents: bool = False
    strict: bool = True  # If not, pins may give way, and a candidate need not be lawful.


def _search(terms: Terms, budget: Budget, *, had_islets: bool, proves: bool) -> Mended:
    given = terms.given
    if not given.offences and not terms.repinned.any():
        return Mended(Status.OPTIMAL, given, 0.0)
    if cause := deadlock(given):
        _log.warning("%s", cause)
        return Mended(Status.INFEASIBLE, bound=math.inf)
    edited, timed_out = _edited(terms, budget)
    for stage in _stages(terms, edited):
        is_last = stage.invents and not stage.cutting.levels.any()
        mended = _Rounds(terms, stage, budget, 1.0 if is_last else _ATTEMPT).run()
        timed_out |= mended.timed_out
        mended = replace(mended, timed_out=timed_out)
        if proves and mended.result is not None and not (stage.invents or mended.interrupted):
            return proved(terms, mended, budget, had_islets=had_islets)
        if mended.result is not None and stage.invents:
            _log.warning("No repair was found that invents nothing, so this one has new objects.")
        if mended.result is not None or mended.interrupted:
            return mended
        if is_last and mended.status is Status.INFEASIBLE:
            return replace(mended, bound=math.inf)
        if budget.spent:
            break
    return replace(_in_one_label(terms), timed_out=timed_out)


def _in_one_label(terms: Terms) -> Mended:
    pieces = Pieces(terms, Cutting.uncut(terms.given))
    labels = cheapest_uniform(pieces.network(terms.exact_rules, invents=True))
    if labels is None or not (uniform := pieces.painted(labels)).is_valid:
        return Mended(Status.UNKNOWN)
    return Mended(Status.FEASIBLE, uniform, pieces.cost(uniform, labels))


def _stages(terms: Terms, edited: Cutting) -> Iterator[_Stage]:
    """An object is invented only if no mask was found without."""
    given, rules = terms.given, terms.exact_rules
    yield _Stage(edited, rules)
    in_cells = replace(edited, levels=Cutting.in_cells(given, np.ones_like(terms.innocent)).levels)
    for invents in (False, True):
        if in_cells.levels.any():
            yield _Stage(in_cells, rules, is_free=True, invents=invents)
        if given.context.graph.total_area <= _MOST_SINGLE_PIXELS:
            yield _Stage(Cutting.in_pixels(given), rules, is_free=True, invents=invents)


def _edited(terms: Terms, budget: Budget) -> tuple[Cutting, bool]:
    """The first cutting, and whether time was too short to plan every edit."""
    given = terms.given
    if len(given.labels) > _MANY_OBJECTS and budget.remaining < _CUTTING_TIME * budget.elapsed:
        return Cutting.uncut(given), True
    planning = budget.portion(_PLANNING_SHARE).extended(_PLANNING_GRACE)
    edits = planning.until_spent(Editor(given, terms).edits())
    cutting, is_hurried = Cutting.for_offences(given).with_edits(edits), planning.spent
    return _with_figures(terms, cutting, budget), is_hurried


def _with_figures(terms: Terms, cutting: Cutting, budget: Budget) -> Cutting:
    """Figures are drawn last, on a mask that obeys the other rules, so that specks are gone."""
    others = [rule for rule in terms.exact_rules if not rule.shape.asks_for_a_figure]
    if len(others) == len(terms.exact_rules):
        return cutting
    pieces, turn = Pieces(terms, cutting), budget.portion(_ATTEMPT)
    labels = relabelled(
        pieces, pieces.network(others), None, turn, is_free=False, share=_ATTEMPT
    ).labels
    rough = terms.given if labels is None else pieces.painted(labels)
    draft = redrawn(rough, budget.portion(_ATTEMPT))
    return cutting.with_draft(draft, draft != rough.mask)


def _come_close(terms: Terms, budget: Budget) -> Mended:
    rules = softened(terms.exact_rules, terms)
    edited, _ = _edited(terms, budget)
    mended = _Rounds(terms, _Stage(edited, rules, strict=False), budget, 1.0).run()
    given = terms.given
    if mended.result is None:
        return Mended(Status.APPROXIMATE, given, terms.soft_cost(given))
    is_lawful = mended.result.is_valid and mended.result.obeys(given.targets)
    return replace(mended, status=Status.FEASIBLE if is_lawful else Status.APPROXIMATE)


@dataclass(eq=False)
class _Rounds:
    """The rounds of one stage. One that may find nothing gets `share` of the time left."""

    terms: Terms
    stage: _Stage
    budget: Budget
    share: float

    def run(self) -> Mended:
        terms, stage = self.terms, self.stage
        regional = [rule for rule in terms.given.rules if rule not in terms.exact_rules]
        hard = [rule for rule in regional if rule.is_hard and stage.strict]
        untried = [rule for rule in regional if not rule.is_hard and stage.strict]
        best, cutting, laid, plans = Mended(Status.UNKNOWN), stage.cutting, list[StandIn](), 0
        for _ in range(_MOST_ROUNDS):
            pieces = Pieces(terms, cutting, stage.strict)
            progress.info("repairing %s pieces", f"{len(pieces.graph):,}")
            network = pieces.with_pull(pieces.network(stage.rules, laid, invents=stage.invents))
            known = None if best.result is None else pieces.at_pieces(best.result.mask)
            solution = relabelled(
                pieces, network, known, self.budget, is_free=stage.is_free, share=self.share
            )
            best = replace(best, interrupted=solution.interrupted, timed_out=self.budget.spent)
            if (labels := solution.labels) is None:
                # A stand-in may rule out lawful masks, so a refutation under one is none.
                is_refuted = solution.status is Status.INFEASIBLE and not laid and known is None
                return replace(best, status=solution.status) if is_refuted else best
            filled = pieces.with_whole_necks(labels)
            if filled is not labels and network.cost(filled) < math.inf:
                labels = filled
            candidate = pieces.painted(labels)
            if not (needed := stand_ins(candidate, hard)):
                cost = pieces.cost(candidate, labels)
                if cost < best.cost or not stage.strict:
                    best = replace(best, status=Status.FEASIBLE, result=candidate, cost=cost)
                if best.interrupted or self.budget.spent:
                    break
                # A soft rule gets one try as a hard one, and that is kept only if it pays.
                needed, untried = stand_ins(candidate, untried), []
            elif best.interrupted:
                break
            innocent = terms.innocent[pieces.object_of]
            finer = cutting.refined(pieces.before, labels, innocent)
            if plans < _MOST_PLANS and (lost := self._lost(pieces, labels)).any():
                finer, plans = self._sparing(finer, pieces, labels, lost), plans + 1
            if finer is cutting and not needed:
                break
            cutting, laid = finer, laid + needed
        return best

    def _lost(self, pieces: Pieces, labels: Ints) -> Bools:
        """The pieces that changed with no edit or cell to confine it, and are worth sparing."""
        graph, innocent = pieces.graph, self.terms.innocent[pieces.object_of]
        least = np.where(innocent, _WORTH_SPARING, LARGE * graph.total_area)
        changed = labels != pieces.before
        least = np.maximum(least, _SHARE_OF_CHANGE * graph.area[changed].sum())
        return np.asarray(changed & ~pieces.is_cut & (graph.area >= least))

    def _sparing(self, cutting: Cutting, pieces: Pieces, labels: Ints, lost: Bools) -> Cutting:
        """Add edits for what is wrong once the lost pieces are put back, and for their neighbours.

        Gives this very cutting if there are none.
        """
        terms, graph, (pairs, _) = self.terms, pieces.graph, pieces.context.touching
        spared = lost & terms.innocent[pieces.object_of]
        beside = np.zeros_like(lost)
        beside[pairs[spared[pairs[:, 0]], 1]] = True
        restored = pieces.painted(np.where(lost, pieces.before, labels))
        edits = list(Editor(restored, terms, RunImage.painted(graph, spared, False)).edits())
        if beside.any():
            edits += Editor(terms.given, terms, RunImage.painted(graph, beside, False)).edits()
        finer = cutting.with_edits(edits)
        return finer if edits and len(finer.pieces) > len(cutting.pieces) else cutting
