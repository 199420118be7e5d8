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


def compatibilities(masks: Sequence[TrueMask], label_count: int) -> list[Rule]:
    """A matrix for `directly above` and one for `directly left of`, each of weight 1.

    A pair costs −ln(the border that the labels share / the geometric mean of their areas). Costs
    are shifted so that the commonest pair is free, since smoothing charges for every border.
    """
    if len(masks) < _LEAST_IMAGES_FOR_MATRIX or not 2 <= label_count <= _MOST_LABELS_IN_MATRIX:
        return []
    directions = [towards(side) for side in LINES.values()]
    above, beside = (_borders(masks, label_count, each) for each in directions)
    areas = np.full(label_count, _PRIOR_BORDER)
    for mask in masks:
        graph = mask.context.graph
        areas += np.bincount(mask.labels, graph.area / graph.total_area, label_count)
    # The classifier learns from mirror images, so left and right are alike here too.
    borders = np.array([above, (beside + beside.T) / 2]) + _PRIOR_BORDER
    costs = -np.log(borders / np.sqrt(np.outer(areas, areas)))
    differ = ~np.eye(label_count, dtype=bool)
    costs = (costs - costs[:, differ].min()) * differ
    entries = np.round(1 - 2 * costs / (costs.max() or 1), 1) + 0.0
    rules = []
    for direction, rows in zip(directions, entries.tolist(), strict=True):
        matrix = Matrix(tuple(range(label_count)), tuple(map(tuple, rows)), is_graded=True)
        ban = PairBan(Relation("directly", direction), matrix)
        rules.append(Rule(Source(f"directly {direction}"), ban, weight=1.0))
    return rules


def _borders(masks: Sequence[TrueMask], label_count: int, direction: str) -> Floats:
    total = np.zeros((label_count, label_count))
    for mask in masks:
        graph = mask.context.bridged
        pairs, lengths = graph.adjacent("directly", direction)
        np.add.at(total, tuple(mask.labels[pairs.T]), lengths / graph.total_area**0.5)
    return total
