"""Measures that set an object beside others: what it is related to, its order and its line."""

from collections.abc import Iterator

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import LINES, opposite
from csp_iu.graphs import pack_pairs, unpack_pairs
from csp_iu.judge.object_measures import Objects, measures
from csp_iu.judge.relation_index import centres
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import LabelSet, Quantity, Relation
from csp_iu.scene.region_features import Features
from csp_iu.scene.sizes import spacing_at

_PAIRS_AT_ONCE = 1_000_000


@measures("related")
def related(
    objects: Objects, relation: Relation, target: LabelSet, edge: str | None, most: int
) -> Ints:
    context, of_region = objects.context, objects.of_region
    if most == 1 and relation.kind != "centred":
        index = context.index(relation)
        found = index.witnesses(of_region >= 0, objects.regions_of(target), of_region)
        counts = objects.total(found >= 0)
    else:
        targets = Objects(context, objects.labels, [target])
        counts = np.bincount(related_pairs(objects, relation, targets)[0], minlength=len(objects))
    if edge is not None:
        counts += objects.total(reaches_edge(context, relation, edge)) > 0
    return np.minimum(counts, most)


def related_pairs(objects: Objects, relation: Relation, targets: Objects) -> tuple[Ints, Ints]:
    """The numbers of each object and each target that stand in a relation, sorted."""
    slices: list[Ints] = [np.zeros(0, np.int64)]
    if relation.kind == "centred":
        slices += _centred(objects, relation, targets)
    else:
        own, index = objects.of_region, objects.context.index(relation)
        for pairs in index.pairs_between(own >= 0, targets.of_region >= 0):
            first, second = pairs[own[pairs[:, 0]] != own[pairs[:, 1]]].T
            slices.append(np.unique(pack_pairs(own[first], targets.of_region[second])))
    return unpack_pairs(np.unique(np.concatenate(slices)))


def _centred(objects: Objects, relation: Relation, targets: Objects) -> Iterator[Ints]:
    own, others = (centres(each.graph, str(relation.direction)) for each in (objects, targets))
    features = [Features(each.graph, objects.context.kb.features) for each in (objects, targets)]
    for chunk in _chunks(len(own), len(others)):
        rows, columns = np.nonzero(own[chunk, None] < others)
        pairs = np.column_stack([chunk[rows], columns])
        if relation.condition is not None:
            pairs = pairs[features[0].holds_between(relation.condition, pairs, features[1])]
        yield pack_pairs(*pairs.T)


def _chunks(rows: int, columns: int) -> list[Ints]:
    return np.array_split(np.arange(rows), rows * columns // _PAIRS_AT_ONCE + 1)


def reaches_edge(context: RuleContext, relation: Relation, edge: str) -> Bools:
    """The regions that stand in a relation to a pixel just beyond a side, or `any`."""
    graph, side = context.graph, None if edge == "any" else edge
    if relation.distance is None:
        ahead = relation.direction and opposite(graph.geometry.side(relation.direction))
        is_possible = side is None or ahead in (None, side)
        return np.asarray((graph.edge_length(ahead or side) > 0) & is_possible)
    proximity = graph.within(relation.distance.value, relation.distance.unit, relation.bearing)
    reached = np.zeros(len(graph), np.bool_)
    for axis, end in graph.geometry.ends(side):
        gaps, _ = graph.extent(graph.geometry.axes[axis].ends[end])
        reached |= gaps < proximity.steps_towards(axis, end)
    return reached


@measures("succession")
def succession(objects: Objects, order: tuple[LabelSet, ...], side: str) -> Ints:
    """The objects are those of `order`, so each one's subject is its rank."""
    rank, centre = objects.subject, centres(objects.graph, side)
    furthest = np.full(len(order) + 1, -np.inf)
    np.maximum.at(furthest, rank, centre)
    return np.asarray((rank == rank.max(initial=0)) | (centre < furthest[rank + 1]), np.int64)


@measures("misalignment")
def misalignment(objects: Objects, line: str, tolerance: Quantity) -> Ints:
    return np.bincount(misaligned_pairs(objects, line, tolerance)[0], minlength=len(objects))


def misaligned_pairs(objects: Objects, line: str, tolerance: Quantity) -> tuple[Ints, Ints]:
    """The numbers of each two objects that are out of line, in both orders, sorted."""
    (side,) = set(LINES.values()) - {LINES[line]}
    first, last = objects.graph.extent(side)
    slices: list[Ints] = [np.zeros(0, np.int64)]
    for chunk in _chunks(len(objects), len(objects)):
        share_lines = (first[chunk, None] <= last) & (first <= last[chunk, None])
        rows, other = np.nonzero(share_lines & (objects.subject[chunk, None] == objects.subject))
        one = chunk[rows]
        offset = np.maximum(np.abs(first[one] - first[other]), np.abs(last[one] - last[other]))
        slack = _slack(objects, side, tolerance)
        is_off = offset > np.maximum(slack[one], slack[other])
        slices.append(pack_pairs(one[is_off], other[is_off]))
    return unpack_pairs(np.concatenate(slices))


def _slack(objects: Objects, side: str, tolerance: Quantity) -> Floats:
    """For each object, the pixels by which its ends may differ from another's."""
    graph = objects.graph
    if tolerance.unit == "%":
        first, last = graph.extent(side)
        return np.round((last - first + 1) * tolerance.value / 100, 9)
    spacing = spacing_at(graph, tolerance.unit)[:, graph.geometry.end(side).axis]
    return np.round(tolerance.value / spacing, 9)
