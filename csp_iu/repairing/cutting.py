"""Cutting a mask into pieces: its objects, parted by edits and by cells with a side of 2, 4, 8...

Cells serve the rules that have no one edit, such as a largest area. They are halved wherever a
change ends, as in adaptive mesh refinement.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, assert_never

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Ints
from csp_iu.judge import line_rules
from csp_iu.language import (
    Area,
    BorderShare,
    Conjunction,
    Containment,
    EdgeBan,
    Implication,
    ObjectBound,
    PairBan,
    Pattern,
    Rule,
    Total,
)
from csp_iu.repairing.edits import Edit
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene import RegionGraph, mask_objects

# A pixel's level is the base 2 logarithm of its cell's side.
WHOLE = 30
_PIECES_AN_OBJECT = 64
_FEW_PIXELS_ON_LINES = 2_000
_HOSTS = 8
# In per cent. An object whose border share misses by more is false, and no lining may excuse it.
_NEAR_SHARE = 10
# Cells are numbered below this, to leave room for two labels in an int64.
_CELL_NUMBERS = 2**42


@dataclass(frozen=True, eq=False)
class Cutting:
    """Arrays have an entry for each pixel."""

    given: JudgedMask
    levels: Ints
    edits: Ints  # a number that tells which edits hold it, or 0 for none
    proposed: Ints  # the label that one of them would give it, or -1
    among: Bools | None = None  # the pixels that count, if not all

    @classmethod
    def uncut(cls, given: JudgedMask) -> Self:
        return cls.at_levels(given, np.full(given.mask.shape, WHOLE, np.uint8))

    @classmethod
    def in_cells(cls, given: JudgedMask, objects: Bools) -> Self:
        """A few dozen cells for each marked object. The others stay whole."""
        graph = given.context.graph
        cells = np.maximum(graph.area / _PIECES_AN_OBJECT, 1)
        levels = np.where(objects, np.ceil(np.log2(cells) / given.mask.ndim), WHOLE)
        painted = graph.paint(levels.astype(np.uint8), WHOLE)
        return cls.at_levels(given, painted)

    @classmethod
    def for_offences(cls, given: JudgedMask) -> Self:
        """Cells where the broken rules call for them."""
        objects = np.zeros(len(given.labels), np.bool_)
        for rule in given.offences:
            objects |= _needing_cells(given, rule)
        cutting = cls.in_cells(given, objects)
        for rule in given.offences:
            if isinstance(rule.shape, Pattern):
                cutting.levels[_short_lines(given, rule.shape)] = 0
        return cutting

    @classmethod
    def in_pixels(cls, given: JudgedMask, among: Bools | None = None) -> Self:
        return replace(cls.at_levels(given, np.zeros(given.mask.shape, np.uint8)), among=among)

    @classmethod
    def at_levels(cls, given: JudgedMask, levels: Ints) -> Self:
        return cls(given, levels, np.zeros(levels.shape, np.int32), np.full_like(given.mask, -1))

    def with_edits(self, edits: Iterable[Edit]) -> Self:
        numbers, proposed = self.edits.copy(), self.proposed.copy()
        for number, (window, pixels, label) in enumerate(edits, int(numbers.max()) + 1):
            numbers[window][pixels] += number
            if label is not None:
                proposed[window][pixels] = label
        return replace(self, edits=numbers, proposed=proposed)

    def with_draft(self, draft: Ints, redrawn: Bools) -> Self:
        """Propose a whole mask, which some labelling of these pieces gives but where `redrawn`."""
        labels = np.unique(draft[redrawn]).tolist()
        cutting = self.with_edits(Edit((), redrawn & (draft == label)) for label in labels)
        return replace(cutting, proposed=draft)

    @cached_property
    def pieces(self) -> RegionGraph:
        """No piece crosses a border of the mask or of its pins."""
        given, levels, among = self.given, self.levels, self.among
        if levels.min() == WHOLE and not self.edits.any() and given.targets.max() < 0:
            return given.context.graph
        cells = self.edits.astype(np.int64)
        if levels.min() < WHOLE:
            indices: tuple[Ints, ...] = np.indices(levels.shape, sparse=True)
            for index in indices:
                cells = cells * index.size + (index >> levels << levels)
            cells = (cells * (WHOLE + 1) + levels) % _CELL_NUMBERS
        kinds = len(given.kb.labels) + 1
        ids = (cells * kinds + given.mask) * kinds + given.targets + 1
        valid = given.mask >= 0 if among is None else (given.mask >= 0) & among
        geometry = given.context.graph.geometry
        return mask_objects(np.where(valid, ids, -1), given.kb.connectivity, given.raster, geometry)

    def refined(self, before: Ints, after: Ints, innocent: Bools) -> Self:
        """Halve the cells on both sides of where a change ends, and innocent ones that changed.

        Gives this very cutting if there are none.
        """
        pieces = self.pieces
        first, second = pieces.borders.pairs.T
        frontier = (before[first] == before[second]) & (after[first] != after[second])
        split = innocent & (before != after)
        split[first[frontier]] = split[second[frontier]] = True
        level = self.levels.ravel()[pieces.first_pixels]
        split &= (pieces.area > 1) & (level > 0) & (level < WHOLE)
        if not split.any():
            return self
        return replace(self, levels=self.levels - pieces.paint(split, False))


def _needing_cells(given: JudgedMask, rule: Rule) -> Bools:
    offences, involved = given.offences[rule], given.involved[rule]
    marked = np.zeros_like(involved)
    match shape := rule.shape:
        case PairBan() | EdgeBan() | Containment() | Implication() | Conjunction():
            return marked
        case ObjectBound() if shape.is_minimum_area or shape.is_always:
            return marked
        case ObjectBound(measure=BorderShare()):
            is_near = np.abs(offences.measured - shape.threshold.quantity.value) <= _NEAR_SHARE
            marked[offences.regions] = is_near[offences.offence_of]
            return marked
        case ObjectBound():
            return involved if isinstance(shape.measure, Area) else marked
        case Pattern():
            return involved
        case Total() if not offences.is_shortfall:
            return involved if rule.tally is None else marked
        case Total():
            # A cover that falls short has a collar. A new object needs room in a large one.
            if rule.tally is not None or not involved.any():
                marked[np.argsort(-given.context.graph.area)[:_HOSTS]] = True
            return marked
        case _:
            assert_never(shape)


def _short_lines(given: JudgedMask, pattern: Pattern) -> Bools:
    """The pixels on and beside the offending lines, if few. Otherwise refining finds the places."""
    offending = line_rules.offending_lines(given.context, pattern, given.labels)
    along = given.context.graph.geometry.end(pattern.start).axis
    pixels = np.expand_dims(offending, along) & (given.mask >= 0)
    return np.asarray(ndimage.maximum_filter(pixels, 3) & (pixels.sum() <= _FEW_PIXELS_ON_LINES))
