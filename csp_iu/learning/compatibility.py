"""Soft matrices of neighbours, from the borders that the masks show."""

from collections.abc import Sequence

import numpy as np

from csp_iu.arrays import Floats
from csp_iu.geometry import LINES, towards
from csp_iu.language import Matrix, PairBan, Relation, Rule, Source
from csp_iu.learning.true_masks import TrueMask

_LEAST_IMAGES_FOR_MATRIX = 3
_MOST_LABELS_IN_MATRIX = 40  # A larger one is beyond reading.
# Added to each pair's border, in sides of an image, so that unseen is not impossible.
_PRIOR_BORDER = 0.1
_COMMONEST = 0.5  # That pair's cost, to which rarity adds up to 1.


def compatibilities(masks: Sequence[TrueMask], label_count: int) -> list[Rule]:
    """A matrix for `directly above` and one for `directly left of`, each of weight 1.

    A pair's rarity is −ln(the border that the labels share / the geometric mean of their areas).
    The rarest costs three times the commonest. A price on borders erases a line in inverse
    proportion to its width, so each pair's cost is scaled by the width of its thinner label.
    But no border may cost more than a way through other labels, or those would fringe it.
    """
    if len(masks) < _LEAST_IMAGES_FOR_MATRIX or not 2 <= label_count <= _MOST_LABELS_IN_MATRIX:
        return []
    directions = [towards(side) for side in LINES.values()]
    above, beside = (_borders(masks, label_count, each) for each in directions)
    areas = np.zeros(label_count)
    for mask in masks:
        graph = mask.context.graph
        areas += np.bincount(mask.labels, graph.area / graph.total_area, label_count)
    # The classifier learns from mirror images, so left and right are alike here too.
    borders = np.array([above, (beside + beside.T) / 2]) + _PRIOR_BORDER
    roots = np.sqrt(areas + _PRIOR_BORDER)
    rarity = -np.log(borders / np.outer(roots, roots))
    differ = ~np.eye(label_count, dtype=bool)
    rarity = (rarity - rarity[:, differ].min()) * differ
    widths = _widths(areas, above + beside)
    costs = (_COMMONEST + rarity / (rarity.max() or 1)) * np.minimum.outer(widths, widths) * differ
    for between in range(label_count):  # Floyd and Warshall's shortest paths
        costs = np.minimum(costs, costs[:, :, between, None] + costs[:, None, between])
    entries = np.round(1 - 2 * costs / costs.max(), 2) + 0.0
    rules = []
    for direction, rows in zip(directions, entries.tolist(), strict=True):
        matrix = Matrix(tuple(range(label_count)), tuple(map(tuple, rows)), is_graded=True)
        ban = PairBan(Relation("directly", direction), matrix)
        rules.append(Rule(Source(f"directly {direction}"), ban, weight=1.0))
    return rules


def _widths(areas: Floats, borders: Floats) -> Floats:
    """Twice each label's area over the length of its borders. Without any, the others' median."""
    lengths = borders.sum(axis=0) + borders.sum(axis=1)
    if not (is_known := lengths > 0).any():
        return np.ones(len(areas))
    widths = 2 * areas / np.where(is_known, lengths, 1)
    return np.where(is_known, widths, np.median(widths[is_known]))


def _borders(masks: Sequence[TrueMask], label_count: int, direction: str) -> Floats:
    total = np.zeros((label_count, label_count))
    for mask in masks:
        graph = mask.context.bridged
        pairs, lengths = graph.adjacent("directly", direction)
        np.add.at(total, tuple(mask.labels[pairs.T]), lengths / graph.total_area**0.5)
    return total
