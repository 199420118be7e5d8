"""What is wrong with a mask, which of its objects have a part in that, and what cannot change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.geometry import Grid, point_text
from csp_iu.judge import Objects, Offences, RuleContext, offences_against
from csp_iu.judge.object_relations import reaches_edge
from csp_iu.language import (
    Conjunction,
    Containment,
    EdgeBan,
    Implication,
    KnowledgeBase,
    LabelSet,
    ObjectBound,
    PairBan,
    Pattern,
    Related,
    Rule,
    Shape,
    Total,
)
from csp_iu.language.expressions import fold
from csp_iu.scene import Raster, mask_objects
from csp_iu.scene.run_images import RunImage

# An object lies against a structure along this share of its border.
_AGAINST = 0.1
# Up to this many times the share that another piece of its label has is usual, and does not count.
_USUAL = 3


class Surcharges(NamedTuple):
    """What it costs more to give some pixels each label, for reasons outside the mask."""

    cells: Ints  # flat positions
    costs: Floats  # (cells, labels)


@dataclass(frozen=True, eq=False)
class JudgedMask:
    """A mask of label positions under a knowledge base. Its regions are its objects."""

    mask: Ints
    kb: KnowledgeBase
    raster: Raster | None = None
    geometry: Grid | None = None
    scores: NDArray[Any] | None = None  # (h, w, L)
    pins: Mapping[int, Ints] = field(default_factory=dict)  # flat pixel positions, by label
    void: Bools | None = None  # the pixels that may be outline if they have no label
    surcharges: Surcharges | None = None

    @cached_property
    def context(self) -> RuleContext:
        graph = mask_objects(self.mask, self.kb.connectivity, self.raster, self.geometry)
        return RuleContext(graph.with_voids(self.void, self.kb.outline_width), self.kb)

    @cached_property
    def labels(self) -> Ints:
        return self.context.graph.ids.astype(np.int64)

    @cached_property
    def rules(self) -> list[Rule]:
        """Each demand of each rule."""
        return [part for rule in self.kb.rules for part in rule.parts]

    @cached_property
    def offences(self) -> dict[Rule, Offences]:
        """Of each rule that is broken."""
        found = ((rule, offences_against(self.context, rule, self.labels)) for rule in self.rules)
        return {rule: offences for rule, offences in found if len(offences)}

    @property
    def is_valid(self) -> bool:
        return not any(rule.is_hard for rule in self.offences)

    def changed_in(self, other: "JudgedMask") -> RunImage:
        return self.image.differs(other.image)

    @cached_property
    def involved(self) -> dict[Rule, Bools]:
        """For each broken rule, the objects whose change could mend it."""
        return {rule: each.involved(len(self.labels)) for rule, each in self.offences.items()}

    @cached_property
    def background(self) -> Bools:
        """For each label, whether it is the background."""
        return np.array([fold(name) == "background" for name in self.kb.label_names])

    @cached_property
    def patches(self) -> Bools:
        """Where there is a background, the objects that lie against another structure.

        A piece is none if its label's largest other piece lies so too, as cortex on white matter.
        """
        if not self.background.any():
            return np.zeros(len(self.labels), np.bool_)
        (pairs, lengths), width = self.context.touching, len(self.background)
        keys = pairs[:, 0] * width + self.labels[pairs[:, 1]]
        shares = np.bincount(keys, lengths, len(self.labels) * width).reshape(-1, width)
        shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1)
        by_size, (largest, second) = np.argsort(self.context.graph.area), np.full((2, width), -1)
        largest[self.labels[by_size]] = by_size
        others = by_size[~np.isin(by_size, largest)]
        second[self.labels[others]] = others
        model = largest[self.labels]
        model = np.where(model == np.arange(len(model)), second[self.labels], model)
        usual = shares[model] * (model >= 0)[:, None]
        unusual = (shares - _USUAL * usual).clip(0)[:, ~self.background]
        return np.asarray(unusual.sum(axis=1) > _AGAINST)

    @cached_property
    def ill_bordered(self) -> Bools:
        """The objects that touch something which a rule forbids them."""
        marked = np.zeros(len(self.labels), np.bool_)
        for rule, offences in self.offences.items():
            marked[offences.regions] |= _bans_neighbours(rule.shape)
        if marked.any():
            marked &= np.bincount(self.context.touching[0][:, 0], minlength=len(marked)) > 0
        return marked

    @cached_property
    def doomed(self) -> Bools:
        """The objects that offend as a whole, and those that only such ones excuse.

        A car that stands on a speck of road is no more innocent than the speck.
        """
        doomed = np.zeros(len(self.labels), np.bool_)
        for rule, offences in self.offences.items():
            is_surplus = rule.tally is not None and not offences.is_shortfall
            if rule.is_hard and (condemns_whole(rule.shape) or is_surplus):
                doomed[offences.regions] = True
        shapes = [rule.shape for rule in self.rules if rule.is_hard]
        bounds = [shape for shape in shapes if isinstance(shape, ObjectBound)]
        while True:
            before = doomed.sum()
            for bound in bounds:
                doomed |= self.unsupported(bound, doomed)
            if doomed.sum() == before:
                return doomed

    def unsupported(self, bound: ObjectBound, doomed: Bools) -> Bools:
        """The objects that lack the partner that this bound asks for, once the doomed are gone."""
        unsupported = np.zeros_like(doomed)
        if isinstance(related := bound.measure, Related) and bound.is_always:
            objects = Objects(self.context, self.labels, bound.subjects)
            own, targets = objects.of_region, objects.regions_of(related.target) & ~doomed
            found = objects.index(related.relation).witnesses(own >= 0, targets, own)
            is_supported = found >= 0
            if related.edge is not None:
                is_supported |= reaches_edge(self.context, related.relation, related.edge)
            unsupported[objects.regions] = objects.total(is_supported)[own[objects.regions]] == 0
        return unsupported

    @cached_property
    def targets(self) -> RunImage:
        """The label that each pixel is pinned to, by the user or by `becomes`, or -1."""
        by_object = np.full(len(self.labels), -1, np.int16)
        for rule, offences in reversed(self.offences.items()):
            if rule.becomes is not None:
                by_object[offences.regions] = rule.becomes
        if (by_object >= 0).any():  # What would be false under its new label goes like any other.
            become = np.where(by_object < 0, self.labels, by_object)
            for rule in self.rules:
                if rule.is_hard and rule.shape.is_minimum_area:
                    by_object[offences_against(self.context, rule, become).regions] = -1
        targets = RunImage.painted(self.context.graph, by_object, -1)
        for label, pixels in self.pins.items():
            is_pinned = RunImage.of_cells(self.mask.shape, np.unique(pixels), True, False)
            targets = (is_pinned & (self.image >= 0)).where(label, targets)
        return targets

    @cached_property
    def image(self) -> RunImage:
        return RunImage.painted(self.context.graph, self.labels, -1)

    def is_pinned(self, cells: Ints) -> Bools:
        """For each flat position, whether `pins` holds it."""
        return np.isin(cells, np.concatenate([[], *self.pins.values()]))

    def obeys(self, targets: RunImage) -> bool:
        return not ((targets >= 0) & (targets != self.image)).any()


def _bans_neighbours(shape: Shape) -> bool:
    ban = shape.ban if isinstance(shape, ObjectBound) else shape
    if isinstance(ban, Containment):
        return ban.kind == "inside"
    return isinstance(ban, PairBan) and not ban.relation.is_distant


def condemns_whole(shape: Shape) -> bool:
    return isinstance(shape, ObjectBound) and not (shape.asks_for_a_figure or shape.ban)


def deadlock(given: JudgedMask) -> str | None:
    """How `keep` and `freeze` plainly leave a hard rule broken, whatever else changes."""
    for rule in given.offences:
        if rule.is_hard and not rule.shape.depends_on_regions and _is_permanent(given, rule):
            return f"What `keep` or `freeze` holds breaks '{rule.source.text}'. Exempt that label."
    if given.kb.freeze and len(pockets := _small_pockets(given)):
        graph = given.context.graph
        (first,) = graph.geometry.points(graph.anchor[pockets[:1]])
        return (
            f"Frozen labels shut in {len(pockets):,} object(s) with no room to reach the least "
            f"area; the first is at {point_text(first)}. Write `keep` for `freeze`, so that they "
            "may join those labels."
        )
    return None


def _small_pockets(given: JudgedMask) -> Ints:
    """The objects in places that frozen labels shut in, and that are too small for any label."""
    kb, is_frozen = given.kb, np.isin(given.labels, given.kb.freeze)
    rules = [rule for rule in given.rules if rule.is_hard and rule.shape.is_minimum_area]
    hopeless = ~is_frozen
    for label in set(range(len(kb.labels))) - set(kb.freeze):
        too_small, filled = np.zeros_like(hopeless), np.where(is_frozen, given.labels, label)
        for rule in rules:
            too_small[offences_against(given.context, rule, filled).regions] = True
        hopeless &= too_small
    return np.flatnonzero(hopeless)


def _is_permanent(given: JudgedMask, rule: Rule) -> bool:
    """Whether `keep` and `freeze` leave a rule broken. It must not depend on regions."""
    kb, offences = given.kb, given.offences[rule]
    labels, frozen = given.labels[offences.regions], LabelSet(kb.freeze)
    match shape := rule.shape:
        case PairBan() | EdgeBan():
            loose = ~np.isin(labels, kb.unchanging)
            return shape.lies_on_borders and not np.bincount(offences.offence_of, loose).all()
        case ObjectBound():  # Whether an object is inner depends on its own pixels alone.
            fixed = [label for each in shape.subjects if each <= frozen for label in each.indices]
            return shape.measure.reads == "object" and bool(np.isin(labels, fixed).any())
        case Total():
            return shape.subject <= frozen
        case Containment() | Pattern() | Implication() | Conjunction():
            return False
        case _:
            assert_never(shape)
