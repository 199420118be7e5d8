"""A knowledge base's terms on one scene: its features, its units and its borders."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints, Sizes
from csp_iu.errors import InputError, NoPixelsError
from csp_iu.geometry import UnitError
from csp_iu.judge.relation_index import ListedPairs, RelationIndex, index_relation
from csp_iu.language import Expression, KnowledgeBase, LabelSet, Relation, Source, Threshold
from csp_iu.scene import BridgedGraph, Neighbours, RegionGraph
from csp_iu.scene.region_features import Features

_DEPTHS_IN_A_SIDE = 8
_MOST_DEPTH = 12.0
_FIXED_DEPTH = 2.0  # Roads and vessels are a few cells wide, whatever a map's or a scan's extent.


class UnfitSceneError(InputError):
    """A scene cannot be judged by a rule. The problem is worded to follow the rule's name."""


class AreaLimit(NamedTuple):
    """Regions' sizes and a limit on their sum, in steps. A step is so much of the rule's unit."""

    sizes: Ints
    limit: int
    steps_a_pixel: float  # on average
    step: Fraction
    unit: str

    def text(self, steps: float) -> str:
        """A size in the unit that the rule uses."""
        value = float(round(steps) * self.step)
        if self.unit == "%":
            return f"{value:.3g}%"
        # Few digits mean anything unless the pixels are all of one size, and that is a round one.
        is_exact = self.steps_a_pixel == 1 and self.unit not in ("acre", "ml", "cm3", "mm3", "um3")
        is_exact &= round(value, 6) == value
        unit = "voxel" if (value, self.unit) == (1, "voxels") else self.unit
        return f"{value if is_exact else float(f'{value:.4g}'):,.10g} {unit}"


class RuleContext:
    """What the judge and the grounding both need to know of a scene, worked out once.

    `default_border_price` is for a pixel side of border, if the knowledge base sets no smoothing.
    Objects join in `graph`, and touch in `bridged`, which differs only by void outlines.
    """

    def __init__(
        self, graph: RegionGraph, kb: KnowledgeBase, default_border_price: float = 0.0
    ) -> None:
        kb.require_timeless()
        self.graph = graph
        self.bridged = graph if graph.voids is None else BridgedGraph(graph, graph.voids)
        self.kb = kb
        self.default_border_price = default_border_price
        self.label_count = len(kb.labels)
        self.features = Features(graph, kb.features)
        self.georeference = graph.geometry.georeference
        self._indexes: dict[tuple[Relation, Expression | None], RelationIndex] = {}
        self._area_limits: dict[Threshold, AreaLimit] = {}
        if (place := graph.geometry.placement) is not None and place.unknown_sides:
            for rule in kb.rules:
                with naming(rule.source):
                    for word in rule.shape.sides:
                        graph.geometry.require_known(word)

    def holds(self, labels: LabelSet) -> Bools:
        """For each label, whether the set holds it."""
        members = np.zeros(self.label_count, np.bool_)
        members[list(labels.indices)] = True
        return members

    @property
    def neighbours(self) -> Neighbours:
        return self.bridged.neighbours(self.kb.connectivity)

    @property
    def touching(self) -> tuple[Ints, Sizes]:
        """The pairs of regions that touch, in both orders, and their borders' lengths."""
        return self.bridged.adjacent("touches", None, self.kb.connectivity)

    @property
    def abutting(self) -> tuple[Ints, Ints]:
        """`touching`, with no outline between."""
        return self.graph.adjacent("touches", None, self.kb.connectivity)

    @property
    def exposed(self) -> Bools:
        return self.bridged.exposed(self.kb.connectivity)

    @property
    def has_outlines(self) -> bool:
        return self.bridged is not self.graph

    @cached_property
    def alike(self) -> Bools:
        """(labels, labels): the pairs that count as one label, and so touch over no outline."""
        originals = self.kb.stands_for or range(self.label_count)
        return np.equal.outer(originals, originals)

    def are_parted(self, pairs: Ints) -> Bools:
        """For pairs (k, 2) of regions that touch, whether they do so only across an outline."""
        if isinstance(self.bridged, BridgedGraph):
            return self.bridged.are_parted(pairs, self.kb.connectivity)
        return np.zeros(len(pairs), np.bool_)

    def crossing_ends(self, one: int, other: int) -> Ints:
        """The sorted flat indices of the pixels where two regions face each other over outlines."""
        if isinstance(self.bridged, BridgedGraph):
            return self.bridged.crossing_ends(one, other)
        return np.zeros(0, np.int64)

    def among(self, kinds: Ints, relation: Relation) -> RelationIndex:
        """`index`, where regions of one kind, such as one label, do not touch across outlines."""
        if relation.is_distant or not self.has_outlines:
            return self.index(relation)

        def touch(pairs: Ints) -> Bools:
            kept: Bools = kinds[pairs[:, 0]] != kinds[pairs[:, 1]]
            kept[~kept] = ~self.are_parted(pairs[~kept])
            return kept

        return self.adjacent(relation).filtered(touch)

    def index(self, relation: Relation, unless: Expression | None = None) -> RelationIndex:
        """The pairs of regions in a relation, less those for which `unless` holds."""
        key = relation, unless
        if key not in self._indexes:
            if relation.is_distant and self.graph.shape is None:
                raise UnfitSceneError("needs pixels, and this scene has only tables")
            self._indexes[key] = index_relation(
                self.features, self.bridged, self.kb, relation, unless
            )
        return self._indexes[key]

    def adjacent(self, relation: Relation, unless: Expression | None = None) -> ListedPairs:
        """The index of a relation that is not distant, which always lists its pairs."""
        index = self.index(relation, unless)
        assert isinstance(index, ListedPairs)
        return index

    @cached_property
    def depth(self) -> float:
        """The pixels of area that one pixel side of border counts for in a cost."""
        ndim, given = self.graph.geometry.ndim, self.kb.border_depth
        side = math.pow(self.graph.total_area, 1 / ndim)
        if given is not None:
            return given.value * side / 100 if given.unit == "%" else given.value
        # Saved classifiers that give no depth had their weights tuned at a photo's, on maps too.
        is_learned = self.kb.evidence is not None and self.kb.evidence.name == "classifier"
        if ndim > 2 or (self.georeference is not None and not is_learned):
            return _FIXED_DEPTH
        return min(max(side / _DEPTHS_IN_A_SIDE, 1.0), _MOST_DEPTH)

    @cached_property
    def border_costs(self) -> Floats | None:
        """What smoothing charges for each border between different labels. None without any."""
        if self.kb.smoothing:
            return self.kb.smoothing * self.depth * self.border_strength
        if self.kb.states_smoothing or not self.default_border_price:
            return None
        # Contrast is left out. Scores already follow the colours, and it would spare their specks.
        return self.default_border_price * self.graph.border_sizes.astype(np.float64)

    @cached_property
    def border_strength(self) -> Floats:
        """Each border's length, discounted by its contrast against the scene's mean contrast."""
        length, contrast = self.graph.border_sizes, self.graph.contrast
        mean = float(length @ contrast) / (float(length.sum()) or 1.0)
        return np.exp(-contrast / (mean or 1.0)) * length.astype(np.float64)

    def smoothing_cost(self, labels: Ints) -> float:
        if self.border_costs is None:
            return 0.0
        first, second = labels[self.graph.borders.pairs.T]
        return float(self.border_costs[first != second].sum())

    def area_limit(self, threshold: Threshold) -> AreaLimit:
        """An area threshold in whole steps: pixels, or finer ones where pixels differ in size."""
        if threshold not in self._area_limits:
            graph, unit = self.graph, threshold.quantity.unit
            if unit in ("px", "%"):
                sizes, step = graph.area, Fraction(1)
                step *= Fraction(100, max(graph.total_area, 1)) if unit == "%" else 1
            else:
                sizes, step = graph.size_steps, graph.geometry.step_in(unit)
            steps, total = threshold.quantity.exact / step, int(sizes.sum())
            if threshold.is_strict and steps.denominator == 1:
                steps += 1 if threshold.at_least else -1
            limit = math.ceil(steps) if threshold.at_least else min(math.floor(steps), total + 1)
            steps_a_pixel = total / int(graph.area.sum()) if total else 1.0
            name = graph.geometry.unit_name(unit)
            self._area_limits[threshold] = AreaLimit(sizes, limit, steps_a_pixel, step, name)
        return self._area_limits[threshold]


@contextmanager
def naming(source: Source) -> Iterator[None]:
    """Where a scene does not suit a rule, say which rule."""
    try:
        yield
    except (UnitError, UnfitSceneError) as error:
        problem = f"the rule '{source.text}' {error.problem}"
        raise InputError(problem, source.file, source.line) from None
    except NoPixelsError:
        problem = f"the rule '{source.text}' needs pixels, and this scene has only tables"
        raise InputError(problem, source.file, source.line) from None
