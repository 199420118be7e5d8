"""Which objects of a target each object stands in a relation to."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import opposite
from csp_iu.graphs import pack_pairs
from csp_iu.judge.object_measures import Objects, measures
from csp_iu.judge.relation_index import GROWTH, OrderedPairs, RelationIndex, centres
from csp_iu.judge.rule_context import RuleContext
from csp_iu.language import LabelSet, Relation
from csp_iu.scene.region_features import Features


@measures("related")
def related(
    objects: Objects, relation: Relation, target: LabelSet, edge: str | None, most: int
) -> Ints:
    context, of_region = objects.context, objects.of_region
    if most == 1 and relation.kind != "centred":
        index = objects.index(relation)
        found = index.witnesses(of_region >= 0, objects.regions_of(target), of_region)
        counts = objects.total(found >= 0)
    else:
        counts = Relatives(objects, relation, target).counts(most)
    if edge is not None:
        counts += objects.total(reaches_edge(context, relation, edge)) > 0
    return np.minimum(counts, most)


class _Nodes(NamedTuple):
    """What a relation holds between: regions, or under `centred` the objects and the targets."""

    relation: RelationIndex
    object_of: Ints  # or -1
    target_of: Ints


class Relatives:
    """The targets of some objects. Each may have thousands, so they are never all listed."""

    def __init__(self, objects: Objects, relation: Relation, target: LabelSet) -> None:
        self.objects, self._relation = objects, relation
        self.targets = Objects(objects.context, objects.labels, [target])

    def counts(self, most: int) -> Ints:
        """How many targets each object has. A count above `most` may be too low."""
        numbers = self._nodes.object_of[self._links(most)[:, 0]]
        return np.bincount(numbers, minlength=len(self.objects))

    def of(self, numbers: Ints) -> Ints:
        """The targets of any of these objects. Those of one object are exact."""
        index, object_of, target_of = self._nodes
        if not len(numbers):
            return numbers
        partners = index.partners(np.flatnonzero(np.isin(object_of, numbers)))
        if len(numbers) == 1:
            partners = partners[object_of[partners] != numbers[0]]
        return np.setdiff1d(target_of[partners], -1)

    @cached_property
    def meetings(self) -> Ints:
        """(objects, 2): a region of each object and a related one of a target, or else -1."""
        links, meetings = self._links(1), np.full((len(self.objects), 2), -1)
        numbers = self._nodes.object_of[links[:, 0]]
        if self._relation.kind == "centred":
            links = np.append(self.objects.first_region, self.targets.first_region)[links]
        meetings[numbers] = links
        return meetings

    def _links(self, most: int) -> Ints:
        """(k, 2): a pair of nodes for each target of each object, or at least for `most`."""
        index, object_of, target_of = self._nodes
        links: Ints = np.zeros((0, 2), np.int64)
        asking, tries = object_of >= 0, most
        while asking.any():
            found, has_more = [links], np.zeros_like(asking)
            for pairs, cut_short in index.pairs_between(asking, target_of >= 0, tries):
                found.append(self._distinct(pairs))
                has_more[cut_short] = True
            links = self._distinct(np.concatenate(found))
            counts = np.bincount(object_of[links[:, 0]], minlength=len(self.objects))
            asking, tries = has_more & (counts[object_of] < most), tries * GROWTH
        return links

    def _distinct(self, pairs: Ints) -> Ints:
        """One pair for each object and target. A partner must lie outside the object."""
        _, object_of, target_of = self._nodes
        pairs = pairs[object_of[pairs[:, 0]] != object_of[pairs[:, 1]]]
        keys = pack_pairs(object_of[pairs[:, 0]], target_of[pairs[:, 1]])
        return np.asarray(pairs[np.unique(keys, return_index=True)[1]])

    @cached_property
    def _nodes(self) -> _Nodes:
        objects, targets, relation = self.objects, self.targets, self._relation
        if relation.kind != "centred":
            return _Nodes(objects.index(relation), objects.of_region, targets.of_region)
        graphs, condition = (objects.graph, targets.graph), relation.condition
        own, others = (Features(graph, objects.context.kb.features) for graph in graphs)
        nodes = np.arange(len(objects) + len(targets))
        object_of = np.where(nodes < len(objects), nodes, -1)
        target_of = np.where(nodes < len(objects), -1, nodes - len(objects))

        def keep(pairs: Ints) -> Bools:
            assert condition is not None
            numbers = np.column_stack([pairs[:, 0], target_of[pairs[:, 1]]])
            return own.holds_between(condition, numbers, others)

        places = np.concatenate([centres(graph, str(relation.direction)) for graph in graphs])
        _, ranks = np.unique(places, return_inverse=True)
        backs = np.where(target_of < 0, -1, ranks)
        return _Nodes(OrderedPairs(ranks, backs, keep if condition else None), object_of, target_of)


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
