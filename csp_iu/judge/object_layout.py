"""Measures that set an object beside others of its kind: its order, its line and its size."""

from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.geometry import LINES
from csp_iu.jit import kernel
from csp_iu.judge.object_measures import Objects, measures
from csp_iu.judge.relation_index import centres
from csp_iu.language import LabelSet, Quantity
from csp_iu.scene.sizes import SHARES, spacing_at


@measures("succession")
def succession(objects: Objects, order: tuple[LabelSet, ...], side: str) -> Ints:
    """The objects are those of `order`, so each one's subject is its rank."""
    rank, centre = objects.subject, centres(objects.graph, side)
    furthest = np.full(len(order) + 1, -np.inf)
    np.maximum.at(furthest, rank, centre)
    # A label that the filter leaves out is not missing, and there is nothing to compare with.
    is_present = [np.isin(objects.labels, each.indices).any() for each in order]
    furthest[:-1][is_present & np.isinf(furthest[:-1])] = np.inf
    return np.asarray((rank == rank.max(initial=0)) | (centre < furthest[rank + 1]), np.int64)


@measures("disparity")
def disparity(objects: Objects, feature: str) -> Floats:
    sizes, medians = sizes_and_medians(objects, feature)
    return np.asarray(np.abs(sizes - medians) / medians)


def sizes_and_medians(objects: Objects, feature: str) -> tuple[Ints, Ints]:
    """Each object's area or extent in cells, and the weighted lower median of its subject's."""
    if feature == "area":
        sizes = objects.area
    else:
        first, last = objects.graph.extent(SHARES[feature])
        sizes = last - first + 1
    order, weights = np.lexsort((sizes, objects.subject)), _weights(objects)
    totals = np.bincount(objects.subject, weights)
    middles = np.searchsorted(np.cumsum(weights[order]), np.cumsum(totals) - totals / 2)
    return sizes, sizes[order[middles[objects.subject]]]


def _weights(objects: Objects) -> Ints:
    """Each object's say in what is usual: the whole side of a square of its area.

    With one vote each, specks would outvote real objects. By area, one merged blob would.
    """
    return np.sqrt(objects.area).astype(np.int64)


@measures("misalignment")
def misalignment(objects: Objects, line: str, tolerance: Quantity) -> Ints:
    return misaligned(objects, line, tolerance).number


class Misaligned(NamedTuple):
    """For each object, how many it is out of line with and to blame for, and one of those.

    Of two that are out of line, the blame lies with the one whose opponents weigh more, or both.
    """

    number: Ints
    example: Ints


def misaligned(objects: Objects, line: str, tolerance: Quantity) -> Misaligned:
    """Objects with the same ends are compared as one, which keeps a speckled map quick."""
    (side,) = set(LINES.values()) - {LINES[line]}
    first, last = objects.graph.extent(side)
    apart = objects.subject * (last.max(initial=0) + 1)  # No two subjects then share a line.
    table = np.stack([first + apart, last + apart, _slack(objects, side, tolerance)])
    order = np.lexsort(table[::-1])
    is_new = np.diff(table[:, order], prepend=-1).any(axis=0)
    kind_of = np.empty(len(objects), np.int64)
    kind_of[order] = np.cumsum(is_new) - 1
    leaders = order[is_new]
    table, copies = np.ascontiguousarray(table[:, leaders]), np.bincount(kind_of)
    weights = np.bincount(kind_of, _weights(objects)).astype(np.int64)
    none, faults, counts, examples = np.zeros((4, len(leaders)), np.int64)
    _sweep(table, weights, none, faults, examples)
    _sweep(table, copies, faults, counts, examples)
    return Misaligned(counts[kind_of], leaders[examples[kind_of]])


def _slack(objects: Objects, side: str, tolerance: Quantity) -> Ints:
    """For each object, the whole pixels by which its ends may differ from another's."""
    graph = objects.graph
    if tolerance.unit == "%":
        first, last = graph.extent(side)
        slack = (last - first + 1) * tolerance.value / 100
    else:
        axis = graph.geometry.end(side).axis
        slack = tolerance.value / spacing_at(graph, tolerance.unit)[:, axis]
    return np.asarray(np.round(slack.clip(max=max(graph.geometry.shape)), 9), np.int64)


@kernel
def _sweep(table: Ints, copies: Ints, faults: Ints, counts: Ints, examples: Ints) -> None:
    """Compare each interval with the later ones that begin within it. They come in order."""
    first, last, slack = table[0], table[1], table[2]
    for one in range(len(first)):
        for other in range(one + 1, len(first)):
            if first[other] > last[one]:
                break
            offset = max(first[other] - first[one], abs(last[other] - last[one]))
            if offset > max(slack[one], slack[other]):
                if faults[one] >= faults[other]:
                    counts[one], examples[one] = counts[one] + copies[other], other
                if faults[other] >= faults[one]:
                    counts[other], examples[other] = counts[other] + copies[one], one
