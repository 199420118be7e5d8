"""Repairing a map of polygons, by relabelling whole parcels.

The user chose these pieces, so one exact search of their network is both the repair and its proof.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget, progress
from csp_iu.language import ObjectBound, Rule
from csp_iu.repairing.cutting import Cutting
from csp_iu.repairing.parcel_mask import ParcelMask
from csp_iu.repairing.parcel_pieces import ParcelPieces
from csp_iu.repairing.pieces import reluctance, softened
from csp_iu.repairing.proof import Mended
from csp_iu.repairing.terms import Terms
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.solution import Solution, Status

# A search that may find nothing has this share of the time, if a best effort is to follow.
_ATTEMPT = 0.5
# Naming the rules that cannot be mended changes no result, so it may not keep a user waiting.
_EFFORT_TO_BLAME = 0.5

_log = logging.getLogger(__name__)


def mend_parcels(given: ParcelMask, budget: Budget, *, best_effort: bool = False) -> Mended:
    """`mend_mask` for parcels. The status and the bound speak of all ways to relabel them."""
    pieces = ParcelPieces(Terms(given), Cutting.uncut(given))
    if not given.offences and _obeys_pins(pieces, pieces.before):
        return Mended(Status.OPTIMAL, given, 0.0)
    progress.info("repairing %s parcels", f"{len(pieces.graph):,}")
    attempt = budget.portion(_ATTEMPT) if best_effort else budget
    mended = _mended(pieces, _solved(pieces, given.rules, attempt), attempt)
    if mended.status is Status.INFEASIBLE:
        _blame(pieces, attempt)
        _note_fragments(pieces)
    _suggest_merging(given)
    if mended.result is None and best_effort and not mended.interrupted:
        mended = _come_close(replace(pieces, strict=False), budget)
    if isinstance(mended.result, ParcelMask):
        _warn_of_last_resorts(pieces, mended.result.parcel_labels)
    return mended


def _solved(pieces: ParcelPieces, rules: Sequence[Rule], budget: Budget) -> Solution:
    """The costs see to it that labels come from neighbours, so objects need no roots."""
    return optimise(pieces.network(rules, invents=True), budget, known=pieces.before)


def _come_close(pieces: ParcelPieces, budget: Budget) -> Mended:
    given = pieces.given
    solution = _solved(pieces, softened(given.rules, pieces.terms), budget)
    labels = pieces.before if solution.labels is None else solution.labels
    is_lawful = pieces.painted(labels).is_valid and _obeys_pins(pieces, labels)
    status = Status.FEASIBLE if is_lawful else Status.APPROXIMATE
    return _mended(pieces, replace(solution, status=status, labels=labels, bound=0.0), budget)


def _mended(pieces: ParcelPieces, solution: Solution, budget: Budget) -> Mended:
    status, labels = solution.status, solution.labels
    timed_out = budget.spent and status not in (Status.OPTIMAL, Status.INFEASIBLE)
    bound = max(solution.bound, 0.0) / reluctance(pieces.given.rules)
    if labels is None:
        return Mended(status, None, math.inf, bound, solution.interrupted, timed_out)
    result = pieces.painted(labels)
    cost = pieces.cost(result, labels)
    bound = cost if status is Status.OPTIMAL else bound
    return Mended(status, result, cost, bound, solution.interrupted, timed_out)


def _obeys_pins(pieces: ParcelPieces, labels: Ints) -> bool:
    return bool(((pieces.targets < 0) | (pieces.targets == labels)).all())


def _blame(pieces: ParcelPieces, budget: Budget) -> None:
    """Name each rule that could not be mended even if it were the only one."""

    def is_hopeless(rules: list[Rule]) -> bool:
        return (
            _solved(pieces, rules, budget.with_effort(_EFFORT_TO_BLAME)).status is Status.INFEASIBLE
        )

    if is_hopeless([]):
        _log.warning("A pin or `becomes` asks for what `keep`, `freeze` or `prices` forbids.")
        return
    hard = (rule for rule in pieces.given.offences if rule.is_hard)
    for text in dict.fromkeys(rule.source.text for rule in hard if is_hopeless([rule])):
        _log.warning(
            "No relabelling of whole parcels obeys '%s'. Ease the rule, or what holds the parcels "
            "to their labels, or edit them in a GIS.",
            text,
        )


def _note_fragments(pieces: ParcelPieces) -> None:
    """A parcel's stray pixels are objects of their own if its label merges, and can join none."""
    given = pieces.given
    is_alone = np.bincount(given.context.touching[0][:, 0], minlength=len(given.labels)) == 0
    regions = np.flatnonzero(is_alone & pieces.terms.offending & (given.parcel_of < 0))
    pairs, pixels = given.sets.taken(regions).shared(pieces.graph.sets)
    if len(parcels := np.unique(pairs[pixels < pieces.graph.area[pairs[:, 1]], 1])):
        _log.warning(
            "%d parcel(s) have a piece that breaks a rule and touches nothing; the first is "
            "feature %s. If the pixel grid cuts it off, try `connectivity: 8` or a finer image.",
            len(parcels),
            given.parcels.ids[parcels[0]],
        )


def _suggest_merging(given: ParcelMask) -> None:
    """Where rules on sizes or numbers are broken by parcels that a GIS user may think of as one."""
    is_at_fault = np.zeros(len(given.labels), np.bool_)
    for rule, offences in given.offences.items():
        is_of_size = isinstance(rule.shape, ObjectBound) and rule.shape.is_minimum_area
        is_at_fault[offences.regions] |= rule.is_hard and (is_of_size or rule.pieces is not None)
    own = given.context.touching[0][:, 0]
    alone = np.unique(own[is_at_fault[own] & (given.parcel_of[own] >= 0)])
    if len(alone):
        _log.info(
            "Each polygon is an object of its own, so the %d that break a rule on size or number "
            "cannot merge with their neighbours. To let them, give the labels `instances: false`.",
            len(alone),
        )


def _warn_of_last_resorts(pieces: ParcelPieces, labels: Ints) -> None:
    is_erased, ids = labels == len(pieces.given.kb.labels), pieces.given.parcels.ids
    kept = np.flatnonzero(~is_erased)
    if len(strange := kept[pieces.strangers[kept, labels[kept]]]):
        _log.warning(
            "%d parcel(s) take a label that lies nowhere beside them; the first is feature %s. "
            "That label is a guess, which --scores or `repair: prices` can guide.",
            len(strange),
            ids[strange[0]],
        )
    if is_erased.any():
        _log.warning(
            "%d parcel(s) are left with no label, since they touch none that they could join; the "
            "first is feature %s. Parcels with a pixel of gap between them do not touch.",
            is_erased.sum(),
            ids[is_erased.argmax()],
        )
