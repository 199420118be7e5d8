"""The edits that a careful person would weigh, each as a set of pixels for the solver to relabel.

| offence | edit |
| --- | --- |
| too small, or covers too little | a *collar* of just the pixels that it lacks |
| apart from what it needs | a *neck* over a short gap, as thick as itself |
| a border that is banned | a *strip* on either side, unless one object is false |
| a size just out of bounds | a *rim* of one pixel on any side |
| out of order | a *shift* of whole objects' labels |
| a distant ban | the part that is too near, or past a straight cut |

An offender with no edit can only go whole, so no planted pixel or thread can excuse it.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, assert_never

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.judge import Objects
from csp_iu.judge.region_rules import adjacent_pairs, tiers
from csp_iu.judge.relation_index import centres
from csp_iu.language import (
    Conjunction,
    Containment,
    EdgeBan,
    EdgeContact,
    Implication,
    LabelSet,
    Meets,
    ObjectBound,
    PairBan,
    Pattern,
    Quantity,
    Related,
    Rule,
    Succession,
    Total,
)
from csp_iu.repairing.figures import nearest_values
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.repairing.necks import distances, neck, radius_of, ways
from csp_iu.repairing.shores import LONGEST_DETOUR, shore_strips
from csp_iu.repairing.terms import LARGE_FRAGMENT, Terms
from csp_iu.scene.morphometry import perimeter
from csp_iu.scene.run_images import RunImage
from csp_iu.scene.sizes import LENGTHS, SHARES, usual_spacing

# The nearest goal may itself be lost, or be the dearest to reach.
_NECKS_AN_OBJECT = 3
# An object is false if more than the first share of its outline is banned border. So is one that
# is not solid and has less than `LARGE` of the scene, past the second share.
_FALSE_IF_SOLID, _FALSE_IF_SLIGHT, LARGE = 0.5, 0.25, 0.02
# An object is solid once its area is this many times its outline.
_SOLID = 2
_LARGEST_SLIGHT = (4 * _SOLID) ** 2  # in pixels: not even a square of this area is solid
# About the least that a pixel of collar costs. Where erasing the object is cheaper, it gets none.
_COLLAR_PRICE = 2
# In pixels. Only where nodata hems it in would a small collar have to reach further.
_DEEP_COLLAR = 64
# In pixels, with both ends. A patch against another structure is joined over no longer way, since
# it is more likely a part of that.
_SHORTEST_WAY = 6
# A large fragment reaches this many times further.
_FURTHER = 3.5
# Each rim doubles the shapes that the search may have to try.
_MOST_RIMMED = 8
_ROUNDING = 1 + 1e-9

Window = tuple[slice, ...]


class Edit(NamedTuple):
    window: Window
    pixels: Bools
    label: int | Ints | None = None  # what the pixels would become, if that looks worth it

    def cells(self, shape: tuple[int, ...]) -> Ints:
        """The flat indices of its pixels."""
        window = (*self.window, *[slice(None)] * (len(shape) - len(self.window)))
        indices = zip(np.nonzero(self.pixels), window, shape, strict=True)
        return np.ravel_multi_index(
            [at + each.indices(size)[0] for at, each, size in indices], shape
        )


class Editor:
    """Plans edits for the offences of one mask.

    Objects that hold a `spared` pixel get their edits however false they look. So do those that
    cannot go, and their necks may be of any length.
    """

    def __init__(self, mask: JudgedMask, terms: Terms, spared: RunImage | None = None) -> None:
        self._mask, self._context, self._graph = mask, mask.context, mask.context.graph
        self._prices = terms.pixel_prices
        self._held = terms.held_pixels.regions_meeting(self._graph)
        self._needed = (
            self._held if spared is None else self._held | spared.regions_meeting(self._graph)
        )
        self._regions = RunImage.painted(
            self._graph, np.arange(len(self._graph), dtype=np.int32), np.int32(-1)
        )

    def edits(self) -> Iterator[Edit]:
        for rule in self._mask.rules:  # An unbroken one may hold only by a false object.
            if isinstance(rule.shape, ObjectBound) and rule.shape.is_always:
                yield from self._necks_to_support(rule, rule.shape)
        for rule, offences in self._mask.offences.items():
            ban = rule.shape.ban if isinstance(rule.shape, ObjectBound) else None
            match shape := ban or rule.shape:
                case PairBan() if shape.relation.kind == "anywhere":
                    yield from self._straight_cuts(shape)
                case PairBan() if shape.relation.distance is not None:
                    yield from self._too_near(shape, shape.relation.distance)
                case PairBan():
                    yield from self._strips(shape)
                case EdgeBan():
                    yield from self._edge_strips(rule, shape)
                case Containment() if shape.kind == "inside":
                    yield from self._strips(shape.enclosure)
                case Containment() if shape.kind == "contains":
                    enclosed = replace(shape, subject=shape.target, target=shape.subject)
                    yield from self._strips(enclosed.enclosure)
                case ObjectBound() if shape.is_minimum_area:
                    yield from self._collars(rule, shape)
                    yield from self._necks_to_kin(rule, shape)
                case ObjectBound(measure=Succession(order=order, side=side)):
                    yield from self._shifts(np.array([each.indices[0] for each in order]), side)
                case ObjectBound(measure=Meets(condition=condition), becomes=None):
                    if condition.features & {"area", *LENGTHS, *SHARES}:
                        yield from self._rims(rule)
                case Total() | Implication() if rule.pieces and not offences.is_shortfall:
                    yield from self._necks_between(rule.pieces)
                case Total() if rule.tally is None and offences.is_shortfall:
                    if len(regions := offences.regions):
                        collar = self._collar(regions, math.ceil(offences.sizes[0]))
                        yield collar._replace(label=int(self._mask.labels[regions[0]]))
                case (
                    ObjectBound()
                    | Total()
                    | Containment()
                    | Pattern()
                    | Implication()
                    | Conjunction()
                ):
                    pass  # These have no one edit. `cutting` gives them cells.
                case _:
                    assert_never(shape)

    # Which objects are worth an edit

    @cached_property
    def _outline(self) -> Floats:
        """All of each object's faces, whatever lies against them."""
        return perimeter(self._graph)

    @cached_property
    def _solid(self) -> Bools:
        return np.asarray(self._graph.area > _SOLID * self._outline)

    @cached_property
    def _specks(self) -> Bools:
        """The objects that are too small to stay, whatever else is mended."""
        specks = np.zeros(len(self._graph), np.bool_)
        for rule, offences in self._mask.offences.items():
            if rule.is_hard and rule.shape.is_minimum_area:
                specks[offences.regions] = True
        return specks & ~self._needed

    @cached_property
    def _false(self) -> Bools:
        """The specks, and the objects that lie largely against what they must not touch."""
        banned = np.zeros(len(self._graph))
        for rule, offences in self._mask.offences.items():
            if rule.is_hard and rule.shape.lies_on_borders:
                real = np.bincount(offences.offence_of, self._specks[offences.regions]) == 0
                lengths = (offences.measured * real)[offences.offence_of]
                banned += np.bincount(offences.regions, lengths, len(banned))
        is_large = self._graph.area >= LARGE * self._graph.total_area
        most = np.where(is_large | self._solid, _FALSE_IF_SOLID, _FALSE_IF_SLIGHT) * self._outline
        return np.asarray(self._specks | ((banned > most) & ~self._needed))

    # Pixels

    @cached_property
    def _boxes(self) -> tuple[Ints, Ints]:
        """(objects, ndim) twice: each object's first and last index along each axis."""
        first, last = zip(*map(self._graph.index_range, range(self._mask.mask.ndim)), strict=True)
        return np.column_stack(first), np.column_stack(last)

    def _window(self, regions: Ints, margin: int | Ints) -> Window:
        first, last = self._boxes
        starts, stops = first[regions].min(axis=0) - margin, last[regions].max(axis=0) + margin + 1
        return tuple(map(slice, starts.clip(0).tolist(), stops.tolist()))

    def _pixels(self, regions: Ints, window: Window = ()) -> Bools:
        marked = np.zeros(len(self._graph) + 1, np.bool_)
        marked[regions] = True
        return np.asarray(marked[self._regions[window]])

    def _gain(self, regions: Ints, window: Window, pixels: Bools) -> Edit:
        """Pixels for an object to gain."""
        is_cheaper = self._prices[window][pixels].sum() < self._graph.area[regions].sum()
        is_wanted = is_cheaper or self._needed[regions].any()
        return Edit(window, pixels, int(self._mask.labels[regions[0]]) if is_wanted else None)

    # Collars

    def _collars(self, rule: Rule, bound: ObjectBound) -> Iterator[Edit]:
        offences, limit = self._mask.offences[rule], self._context.area_limit(bound.threshold)

        def total(values: Floats | Ints | Bools) -> Floats:
            return np.bincount(offences.offence_of, values[offences.regions]).astype(np.float64)

        area, size = total(self._graph.area), total(limit.sizes)
        lacking = np.ceil((limit.limit - size) * area / size - 1e-9)
        pairs, lengths = self._context.abutting
        borders = np.bincount(pairs[:, 0], lengths, len(self._graph)) + self._graph.edge_length()
        erasing = area - self._mask.kb.repair.border * total(borders) * rule.is_hard
        worth = (_COLLAR_PRICE * lacking < erasing) | (total(self._needed) > 0)
        places = offences.places() if worth.any() else []
        for offence in np.flatnonzero(worth & (area + lacking <= self._graph.total_area)):
            yield self._collar(places[offence], int(lacking[offence]))

    def _collar(self, regions: Ints, lacking: int) -> Edit:
        """Grow layer by layer. Of the last, take the cheapest pixels, and those in hollows."""
        deepest = max(_DEEP_COLLAR, math.ceil(lacking ** (1 / self._mask.mask.ndim)))
        window = self._window(regions, min(lacking, deepest))
        own, valid = self._pixels(regions, window), self._mask.mask[window] >= 0
        is_open = valid & ~np.isin(self._mask.mask[window], self._mask.kb.unchanging)
        grown = own.copy()
        while lacking and (layer := ndimage.binary_dilation(grown) & is_open & ~grown).any():
            cells = np.flatnonzero(layer)
            if len(cells) > lacking:
                faces = ndimage.generate_binary_structure(own.ndim, 1)
                contacts = ndimage.convolve(grown.view(np.uint8), faces, mode="constant")
                costs = (self._prices[window] - contacts).ravel()[cells]
                cells = cells[costs == costs.min()][:lacking]
            grown.ravel()[cells] = True
            lacking -= len(cells)
        return self._gain(regions, window, grown & ~own)

    # Necks

    def _necks_to_support(self, rule: Rule, bound: ObjectBound) -> Iterator[Edit]:
        """To the edge or the partner that an object needs, or to one of its kind that has it."""
        mask, measure, grid = self._mask, bound.measure, self._graph.geometry
        objects = Objects(self._context, mask.labels, bound.subjects)
        goals, edge = objects.of_region >= 0, None
        if isinstance(measure, Related) and measure.relation.kind not in ("anywhere", "centred"):
            lacking, partners = (
                mask.unsupported(bound, mask.doomed),
                objects.regions_of(measure.target),
            )
            if (distance := measure.relation.distance) is None:
                goals |= partners
            elif measure.relation.bearing is None and (lacking & ~self._false).any():
                edge = self._within(distance, self._pixels(np.flatnonzero(partners & ~mask.doomed)))
        elif isinstance(measure, EdgeContact) and rule in mask.offences:
            lacking, edge = mask.involved[rule], np.zeros(grid.shape, np.bool_)
            for end in grid.ends(measure.side):
                edge[grid.face(end)] = True
        else:
            return
        goals &= ~lacking & ~mask.doomed
        for number in np.unique(objects.of_region[lacking & ~self._false]):
            yield from self._necks(np.flatnonzero(objects.of_region == number), goals, edge)

    def _necks_to_kin(self, rule: Rule, bound: ObjectBound) -> Iterator[Edit]:
        """From objects that are too small but far from specks, to others of their kind."""
        offenders = np.flatnonzero(self._mask.involved[rule] & (self._graph.area > _LARGEST_SLIGHT))
        for subject in bound.subjects if len(offenders) else ():
            is_kin = self._context.holds(subject)[self._mask.labels] & self._solid
            for region in offenders[is_kin[offenders]]:
                is_kin[region] = False  # One neck serves both ends.
                yield from self._necks(region[None], is_kin)

    def _necks_between(self, subject: LabelSet) -> Iterator[Edit]:
        """From each object to those that are larger."""
        objects = Objects(self._context, self._mask.labels, [subject])
        by_size = np.argsort(-objects.area, kind="stable")
        larger = np.zeros(len(self._graph), np.bool_)
        for number in by_size[objects.total(~self._false)[by_size] > 0]:
            regions = np.flatnonzero(objects.of_region == number)
            if larger.any():
                yield from self._necks(regions, larger)
            larger[regions] = True

    def _necks(self, regions: Ints, goals: Bools, edge: Bools | None = None) -> Iterator[Edit]:
        """To the nearest few goals, over gaps that are short for an object of this thickness."""
        spacing, area = self._spacing, self._graph.area[regions].sum()
        radius = radius_of(self._pixels(regions, self._window(regions, 0)), spacing)
        is_large = area >= LARGE_FRAGMENT * self._graph.area[goals].sum()
        is_large &= self._mask.background.any()
        # Holes make a large object look thin, so half of its side counts too.
        half_side = (area * spacing.prod()) ** (1 / len(spacing)) / 2
        longest = max(2 * radius + 1, half_side * (_FURTHER if is_large else 1))
        if is_held := self._held[regions].any():
            longest = (self._graph.geometry.shape * spacing).max()
        window = self._window(regions, np.ceil((longest + radius) / spacing).astype(np.int64))
        region_map = self._regions[window]
        goals = goals & (self._graph.area * spacing.prod() >= radius ** len(spacing))  # No specks.
        own, is_goal = self._pixels(regions, window), np.append(goals, False)[region_map]
        ends = np.where(is_goal, region_map, -1)
        if edge is not None:
            ends[edge[window] & ~own] = len(goals)
        if ends.max() < 0:
            return
        is_patch = np.append(self._mask.patches, False) | self._mask.patches[regions].any()
        is_background = np.append(self._mask.background[self._mask.labels], False)[region_map]
        necks = []
        for goal, way in islice(ways(own, ends, region_map >= 0, longest), _NECKS_AN_OBJECT):
            if is_held or not is_patch[goal] or way.sum() <= _SHORTEST_WAY:
                necks.append(
                    neck(way, own, ends == goal, is_background, radius, spacing) & ~is_goal
                )
        if necks:
            first, *others = sorted(necks, key=lambda each: self._prices[window][each].sum())
            label = int(self._mask.labels[regions[0]])
            yield Edit(window, first, label) if is_large else self._gain(regions, window, first)
            yield from (Edit(window, each) for each in others)

    @cached_property
    def _spacing(self) -> Floats:
        return usual_spacing(self._graph)

    # Shifts

    def _shifts(self, order: Ints, side: str) -> Iterator[Edit]:
        """Consecutive labels for the largest object of each, where `ordering` has left a fault."""
        labels, area = self._mask.labels, self._graph.area
        owners = (np.flatnonzero(labels == label) for label in order)
        regions = np.array([own[area[own].argmax()] for own in owners if len(own)])
        regions = regions[~self._specks[regions]]
        regions = regions[np.argsort(centres(self._graph, side)[regions], kind="stable")]
        choices = np.lib.stride_tricks.sliding_window_view(order, len(regions))
        best = choices[((choices == labels[regions]) @ area[regions]).argmax()]
        for region, label in zip(regions, best.tolist(), strict=True):
            if label != labels[region]:
                window = self._window(region[None], 0)
                yield Edit(window, self._pixels(region[None], window), label)

    # Rims

    def _rims(self, rule: Rule) -> Iterator[Edit]:
        """One pixel more, or less, on each side of the largest solid offenders."""
        offenders = np.flatnonzero(self._mask.involved[rule] & self._solid)
        for region in offenders[np.argsort(-self._graph.area[offenders])[:_MOST_RIMMED]]:
            window = self._window(region[None], 1)
            own = self._pixels(region[None], window)
            for step in np.vstack([np.eye(own.ndim), -np.eye(own.ndim)]):
                moved = ndimage.shift(own, step, order=0)
                yield from (Edit(window, moved & ~own), Edit(window, own & ~moved))

    # Strips

    def _strips(self, ban: PairBan) -> Iterator[Edit]:
        """Corners count, so that a strip is connected and reaches what lies at its ends."""
        pairs = adjacent_pairs(self._context, ban, self._mask.labels).regions.reshape(-1, 2)
        for pair in pairs[~self._false[pairs].any(axis=1)]:
            window = self._common_window(pair, 1)
            regions, ends = self._regions[window], self._context.crossing_ends(*pair)
            if len(ends) or (regions < 0).any():
                yield from self._shores(ban, pair, ends)
                continue
            one, other = (regions == region for region in pair)
            yield Edit(window, one & ndimage.maximum_filter(other, 3))
            yield Edit(window, other & ndimage.maximum_filter(one, 3))

    def _common_window(self, pair: Ints, margin: int) -> Window:
        first, last = self._boxes
        starts, stops = first[pair].max(axis=0) - margin, last[pair].min(axis=0) + margin + 1
        return tuple(map(slice, starts.clip(0).tolist(), stops.tolist()))

    def _shores(self, ban: PairBan, pair: Ints, ends: Ints) -> Iterator[Edit]:
        """The strips of two objects that meet near void, given the ends of any crossings."""
        window, labels = self._common_window(pair, LONGEST_DETOUR), self._mask.labels
        is_facing = RunImage.of_cells(self._regions.shape, ends, True, False)[window]
        table = ban.table.severities(self._context.label_count)
        for own, other in (pair, pair[::-1]):
            is_host = (table + table.T)[labels[other], labels] == 0
            is_host &= (labels != labels[other]) & ~self._false
            strips = shore_strips(self._regions[window], own, other, is_facing, is_host)
            yield from (Edit(window, each) for each in strips)

    def _edge_strips(self, rule: Rule, ban: EdgeBan) -> Iterator[Edit]:
        offenders = np.flatnonzero(self._mask.involved[rule] & ~self._false)
        for axis, end in self._graph.geometry.ends(ban.side):
            window = (*[slice(None)] * axis, slice(-1, None) if end else slice(1))
            yield Edit(window, self._pixels(offenders, window))

    # Distant bans

    def _sides(self, ban: PairBan) -> Iterator[tuple[Ints, Ints]]:
        """The objects on each side of the offences, less the specks."""
        for tier in tiers(self._context, ban):
            sides = tier.sides(self._context, self._mask.labels)
            sources, targets = (regions[~self._specks[regions]] for regions in sides)
            if len(sources) and len(targets):
                yield sources, targets

    def _straight_cuts(self, ban: PairBan) -> Iterator[Edit]:
        """At the line that changes fewest pixels, and at those that spare each side's largest."""
        side, grid = str(ban.relation.direction), self._graph.geometry
        (axis, end), (front, back) = grid.end(side), self._graph.extent(side)
        steps = np.indices(grid.shape, sparse=True)[axis]
        steps = grid.shape[axis] - 1 - steps if end else steps
        for sources, targets in self._sides(ban):
            ahead, behind = self._pixels(sources), self._pixels(targets)
            by_line = [grid.lines_from(side, each).sum(axis=0) for each in (ahead, behind)]
            changed = np.cumsum(by_line[0]) - by_line[0] - np.cumsum(by_line[1])
            largest = [each[self._graph.area[each].argmax()] for each in (sources, targets)]
            best = int(changed.argmin())
            for line in sorted({best, front[largest[0]], back[largest[1]]}):
                past = (ahead & (steps < line)) | (behind & (steps > line))
                opposed = np.concatenate([sources, targets])
                yield self._loss(past, opposed) if line == best else Edit((), past)

    def _too_near(self, ban: PairBan, distance: Quantity) -> Iterator[Edit]:
        for sources, targets in self._sides(ban):
            one, other = self._pixels(sources), self._pixels(targets)
            parts = one & self._within(distance, other), other & self._within(distance, one)
            smaller, larger = sorted(parts, key=np.count_nonzero)
            yield self._loss(smaller, np.concatenate([sources, targets]))
            yield Edit((), larger)

    def _loss(self, pixels: Bools, opposed: Ints) -> Edit:
        """Pixels for these objects to lose, to the nearest label that none of them has."""
        is_neutral = ~np.isin(self._mask.labels, self._mask.labels[opposed]) & ~self._specks
        if not is_neutral.any():
            return Edit((), pixels)
        neutral = self._graph.paint(is_neutral, False)
        return Edit((), pixels, nearest_values(self._mask.mask, neutral, pixels))

    def _within(self, distance: Quantity, marked: Bools) -> Bools:
        # Where pixels differ in size, the smallest make the part wide enough everywhere.
        spacing = self._graph.geometry.spacings_in(distance.unit).by_zone.min(axis=0)
        return np.asarray(marked.any() & (distances(marked, spacing) <= distance.value * _ROUNDING))
