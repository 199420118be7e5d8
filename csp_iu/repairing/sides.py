"""Giving each of a pair, such as the two kidneys, the label of its own side.

Renaming only one, or erasing a small neighbour, would often obey the rule with fewer pixels.
"""

from dataclasses import replace

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.judge.relation_index import centres
from csp_iu.language import Exclusion, LabelSet, ObjectBound, PairBan, Related, Rule
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene.morphometry import perimeter

# Each side of a true pair has this share of both. Less will do where they plainly lie crosswise.
_LEAST_SIDE, _LEAST_IF_CROSSED = 0.3, 0.05
# They meet along less than this share of their outlines.
_MOST_CONTACT = 0.1
# Their centres lie this far from the middle, in their own widths.
_LEAST_SPREAD = 0.3


def on_their_sides(given: JudgedMask) -> JudgedMask:
    """This very mask, if no object of such a pair breaks a hard rule."""
    graph, labels = given.context.graph, given.labels.copy()
    offending = [given.labels[each] for rule, each in given.involved.items() if rule.is_hard]
    for rule in given.rules:
        pair = _pair_of(rule, given) if rule.is_hard else None
        if pair is not None and any(np.isin(each, pair[:2]).any() for each in offending):
            regions, wanted = _by_side(given, *pair, is_crossed=rule in given.offences)
            labels[regions] = wanted
    if np.array_equal(labels, given.labels):
        return given
    is_held = (given.targets >= 0).regions_meeting(graph)
    is_held |= given.kb.prices[given.labels, labels] == np.inf
    labels[is_held] = given.labels[is_held]
    if np.array_equal(labels, given.labels):
        return given
    return replace(given, mask=graph.paint(labels.astype(given.mask.dtype), -1))


def _pair_of(rule: Rule, given: JudgedMask) -> tuple[int, int, str] | None:
    """Two labels of one group, and the direction in which the first should lie from the second."""
    match rule.shape:
        case PairBan(relation, Exclusion(subject, target, only=False)):
            ahead, behind = target, subject
        case ObjectBound((subject,), Related(relation=relation, target=target), threshold):
            ahead, behind = (subject, target) if threshold.at_least else (target, subject)
        case _:
            return None
    pair = LabelSet.joining([ahead, behind], "")
    is_pair = len(ahead.indices) == len(behind.indices) == 1 and len(pair.indices) == 2
    is_group = any(pair <= each for each in given.kb.groups.values())
    if is_pair and is_group and relation.kind in ("centred", "anywhere"):
        return ahead.indices[0], behind.indices[0], str(relation.direction)
    return None


def _by_side(
    given: JudgedMask, ahead: int, behind: int, direction: str, *, is_crossed: bool
) -> tuple[Ints, Ints]:
    """The objects of two labels with the label of the side of each, or none if they are no pair."""
    graph, regions = given.context.graph, np.flatnonzero(np.isin(given.labels, (ahead, behind)))
    places, areas = centres(graph, direction)[regions], graph.area[regions]
    side, middle = np.zeros(len(graph), np.int64), np.average(places, weights=areas)
    side[regions] = np.where(places < middle, 1, -1)
    # The fragments of one organ lie one above the other, and not side by side.
    first, last = (each[regions] for each in graph.extent(direction))
    spread = np.average(np.abs(places - middle), weights=areas)
    is_abreast = spread > _LEAST_SPREAD * np.average(last - first + 1, weights=areas)
    pairs, lengths = given.context.touching
    own, other = side[pairs.T]
    is_apart = lengths[own * other < 0].sum() < _MOST_CONTACT * perimeter(graph)[regions].sum()
    least = _LEAST_IF_CROSSED if is_crossed else _LEAST_SIDE
    is_even = abs(side[regions] @ areas) <= (1 - 2 * least) * areas.sum()
    regions = regions if is_apart and is_even and is_abreast else regions[:0]
    wanted = np.where(side > 0, ahead, behind)
    if not is_crossed:  # Then only a piece that continues the other, or stands for it, is renamed.
        continues = np.isin(regions, pairs[given.labels[pairs[:, 1]] == wanted[pairs[:, 0]], 0])
        regions = regions[continues | ~np.isin(wanted[regions], given.labels)]
    return regions, wanted[regions]
