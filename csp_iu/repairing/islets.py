"""False objects that lie alone in nodata. With no neighbour to join, they are settled first."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Ints
from csp_iu.budget import Budget
from csp_iu.grounding.sieve import sieve
from csp_iu.judge import offences_against
from csp_iu.language import ObjectBound, Pattern, ThinArea, Total
from csp_iu.repairing.cutting import Cutting
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.repairing.pieces import Pieces
from csp_iu.repairing.terms import Terms
from csp_iu.repairing.widening import thin_pixels

# An island with more than this share of the scene is erased only for being too small.
_ISLET = 0.1
_SIEVING_SHARE = 0.2
# An islet that goes may leave others without the partner that they had over an outline.
_MOST_ROUNDS = 4


def settle_islets(given: JudgedMask, budget: Budget) -> tuple[JudgedMask, float]:
    """Give each false islet the cheapest lawful label that it may take, or else none.

    Returns this very mask if there are no such islets, and the cost.
    """
    if given.is_valid or given.context.graph.total_area == given.mask.size:
        return given, 0.0
    settled, cost = _without_slivers(given), 0.0
    for _ in range(_MOST_ROUNDS if given.context.has_outlines else 1):
        terms = Terms(settled)
        if not len(settled.labels) or not (false := _false_islets(terms, budget)).any():
            break
        labels, added = _lawful_labels(terms, false)
        painted = settled.context.graph.paint(labels.astype(given.mask.dtype), -1)
        settled, cost = replace(given, mask=np.where(false, painted, settled.mask)), cost + added
    erased = int(((settled.mask < 0) & (given.mask >= 0)).sum())
    return settled, cost + erased


def _lawful_labels(terms: Terms, false: Bools) -> tuple[Ints, float]:
    """A new label or -1 for each object that is a false islet alone, and what they cost."""
    given, graph = terms.given, terms.given.context.graph
    is_alone = np.ones(len(graph), np.bool_)
    is_alone[graph.touching_pairs(given.kb.connectivity)] = False
    is_false = false.ravel()[graph.first_pixels]
    is_allowed = terms.relabellings & (is_alone & is_false)[:, None]
    changes = Pieces(terms, Cutting.uncut(given)).changes_of_objects
    labels, costs = np.full(len(graph), -1), np.full(len(graph), np.inf)
    for label in np.flatnonzero(is_allowed.any(axis=0)):
        tried = is_allowed[:, label] & (changes[:, label] < costs)
        tried &= ~_breaking(given, np.where(tried, label, given.labels))
        labels[tried], costs[tried] = label, changes[tried, label]
    return labels, float(costs[labels >= 0].sum())


def _breaking(given: JudgedMask, labels: Ints) -> Bools:
    """The objects that would have a part in breaking a hard rule under these labels."""
    breaking = np.zeros(len(labels), np.bool_)
    for rule in given.rules:
        if rule.is_hard:
            offences = offences_against(given.context, rule, labels)
            breaking |= offences.involved(len(labels)) & (not offences.is_shortfall)
    return breaking


def erasable_islands(island_of: Ints, area: Ints, is_false: Bools, scene_area: int) -> Bools:
    """The islands whose regions are all false. Otherwise the false ones can join a true one."""
    areas = np.bincount(island_of, area)
    is_erasable = np.bincount(island_of, ~is_false) == 0
    is_erasable[areas.argmax()] &= areas.max() < _ISLET * scene_area  # Else it is the mainland.
    return np.asarray(is_erasable)


def _false_islets(terms: Terms, budget: Budget) -> Bools:
    """The pixels of each islet that offends as it is, or once its own objects have merged."""
    given, graph = terms.given, terms.given.context.graph
    (island_of, _), is_false = terms.islands, terms.offending.copy()
    is_false[terms.held_pixels.regions_meeting(graph)] = False
    erasable = erasable_islands(island_of, graph.area, is_false, given.mask.size)[island_of]
    if not erasable.any():
        return np.zeros(given.mask.shape, np.bool_)
    false = _false_and_alone(given)
    if (erasable & (np.bincount(island_of) > 1)[island_of]).any():
        pieces = Pieces(terms, Cutting.uncut(given))
        stays = pieces.before[:, None] == np.arange(len(given.kb.labels))
        network = pieces.network(terms.exact_rules, invents=True)
        network = network.restricted((stays | erasable[pieces.object_of, None]).ravel())
        merged = sieve(pieces.context, network, pieces.before, budget.portion(_SIEVING_SHARE))
        false |= _false_and_alone(pieces.painted(merged))
    return np.asarray(false & graph.paint(erasable, False))


def _without_slivers(given: JudgedMask) -> JudgedMask:
    """Erase thin parts that nodata leaves no room to widen, and that no neighbour could take."""
    for rule in given.rules:
        match rule.shape:
            case ObjectBound(measure=ThinArea(side=side), is_filtered=False) if rule.is_hard:
                sides = given.context.graph.geometry.cells_across(side.value, side.unit)
                is_valid, is_subject = given.mask >= 0, np.isin(given.mask, rule.labels)
                slivers = np.zeros_like(is_valid)
                slivers.ravel()[thin_pixels(np.where(is_valid, 0, -1), sides)] = True
                slivers &= is_subject & ~np.asarray(Terms(given).held_pixels)
                slivers &= ~ndimage.binary_propagation(is_valid & ~is_subject, mask=slivers)
                if 0 < slivers.sum() < _ISLET * is_valid.sum():
                    given = replace(given, mask=np.where(slivers, -1, given.mask))
    return given


def _false_and_alone(mask: JudgedMask) -> Bools:
    """The pixels of offenders with no neighbour to join."""
    graph, false = mask.context.graph, np.zeros(len(mask.labels), np.bool_)
    is_islet = graph.area < _ISLET * graph.total_area
    is_islet &= ~mask.ill_bordered  # It is mended with what lies over its outline.
    for rule, offences in mask.offences.items():
        # A pattern or a cover is broken by the scene as a whole.
        is_own = rule.tally is not None or not isinstance(rule.shape, Pattern | Total)
        if rule.is_hard and is_own and not offences.is_shortfall:
            false[offences.regions] |= rule.shape.is_minimum_area | is_islet[offences.regions]
    false |= mask.doomed & is_islet
    false[mask.context.abutting[0][:, 0]] = False
    return graph.paint(false, False)
