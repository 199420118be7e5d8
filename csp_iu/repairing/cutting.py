"""Cutting a mask into pieces: its objects, parted by edits and by cells with a side of 2, 4, 8...

Cells serve the rules that have no one edit, such as a largest area. They are halved wherever a
change ends, as in adaptive mesh refinement.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self, assert_never

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Ints
from csp_iu.graphs import ranges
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
from csp_iu.scene import RegionGraph
from csp_iu.scene.run_images import RunImage

# A pixel's level is the base 2 logarithm of its cell's side.
WHOLE = 30
_PIECES_AN_OBJECT = 64
_FEW_PIXELS_ON_LINES = 2_000
_HOSTS = 8
# In per cent. An object whose border share misses by more is false, and no lining may excuse it.
_NEAR_SHARE = 10
# Cells and edits are numbered below this prime, to leave room for two labels in an int64.
_PLACES = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Cutting:
    """What parts the pixels of a mask, besides its labels and its pins."""

    given: JudgedMask
    levels: RunImage
    edits: RunImage  # a number that tells which edits hold it, or 0 for none
    proposed: RunImage  # the label that one of them would give it, or -1
    among: RunImage | bool = True  # the pixels that count

    @classmethod
    def uncut(cls, given: JudgedMask) -> Self:
        return cls.at_levels(given, RunImage.full(given.mask.shape, WHOLE))

    @classmethod
    def in_cells(cls, given: JudgedMask, objects: Bools) -> Self:
        """A few dozen cells for each marked object. The others stay whole."""
        graph = given.context.graph
        cells = np.maximum(graph.area / _PIECES_AN_OBJECT, 1)
        levels = np.where(objects, np.ceil(np.log2(cells) / given.mask.ndim), WHOLE)
        return cls.at_levels(given, RunImage.painted(graph, levels.astype(np.int64), WHOLE))

    @classmethod
    def for_offences(cls, given: JudgedMask) -> Self:
        """Cells where the broken rules call for them."""
        objects = np.zeros(len(given.labels), np.bool_)
        for rule in given.offences:
            objects |= _needing_cells(given, rule)
        levels = cls.in_cells(given, objects).levels
        for rule in given.offences:
            if isinstance(rule.shape, Pattern):
                levels = RunImage.of(_short_lines(given, rule.shape)).where(0, levels)
        return cls.at_levels(given, levels)

    @classmethod
    def in_pixels(cls, given: JudgedMask, among: RunImage | bool = True) -> Self:
        levels = (RunImage.full(given.mask.shape, True) & among).where(0, WHOLE)
        return replace(cls.at_levels(given, levels), among=among)

    @classmethod
    def at_levels(cls, given: JudgedMask, levels: RunImage) -> Self:
        return cls(given, levels, RunImage.full(levels.shape, 0), RunImage.full(levels.shape, -1))

    def with_edits(self, edits: Iterable[Edit]) -> Self:
        shape, rows = self.levels.shape, [np.zeros((3, 0), np.int64)]
        for number, edit in enumerate(edits, int(self.edits.values.max()) + 1):
            label = -1 if edit.label is None else edit.label
            rows.append(np.stack(np.broadcast_arrays(edit.cells(shape), number, label)))
        cells, numbers, labels = np.hstack(rows)
        distinct, place = np.unique(cells, return_inverse=True)
        sums, proposals = np.bincount(place, numbers).astype(np.int64), np.full(len(distinct), -1)
        proposals[place[labels >= 0]] = labels[labels >= 0]
        proposed = RunImage.of_cells(shape, distinct, proposals, -1)
        return replace(
            self,
            edits=self.edits + RunImage.of_cells(shape, distinct, sums, 0),
            proposed=(proposed < 0).where(self.proposed, proposed),
        )

    def with_draft(self, draft: Ints, redrawn: Bools) -> Self:
        """Propose a whole mask, which some labelling of these pieces gives but where `redrawn`."""
        labels = np.unique(draft[redrawn]).tolist()
        cutting = self.with_edits(Edit((), redrawn & (draft == label)) for label in labels)
        return replace(cutting, proposed=RunImage.of(draft))

    @cached_property
    def pieces(self) -> RegionGraph:
        """No piece crosses a border of the mask or of its pins."""
        given, objects = self.given, self.given.context.graph
        if not (self.levels < WHOLE).any() and not (self.edits.any() or (given.targets >= 0).any()):
            return objects
        kinds = len(given.kb.labels) + 1
        places = (
            _cell_numbers(self.levels) * (int(self.edits.values.max()) + 1) + self.edits
        ) % _PLACES
        ids = (places * kinds + given.image) * kinds + given.targets + 1
        counted: RunImage = (given.image >= 0) & self.among
        pieces = counted.where(ids, -1).objects(objects, given.kb.connectivity)
        pieces.voids = objects.voids
        return pieces

    def refined(self, before: Ints, after: Ints, innocent: Bools) -> Self:
        """Halve the cells on both sides of where a change ends, and innocent ones that changed.

        Gives this very cutting if there are none.
        """
        pieces = self.pieces
        first, second = pieces.borders.pairs.T
        frontier = (before[first] == before[second]) & (after[first] != after[second])
        split = innocent & (before != after)
        split[first[frontier]] = split[second[frontier]] = True
        level = self.levels.at(pieces.first_pixels)
        split &= (pieces.area > 1) & (level > 0) & (level < WHOLE)
        if not split.any():
            return self
        return replace(self, levels=self.levels - RunImage.painted(pieces, split, False))


def _cell_numbers(levels: RunImage) -> RunImage:
    """A number for each cell: that of its first pixel, and its level."""
    shape, width = levels.shape, levels.shape[-1]
    starts = np.union1d(levels.starts, np.arange(0, prod(shape), width))
    level, column = levels.at(starts), starts % width
    last = column + np.diff(starts, append=prod(shape)) - 1
    counts = (last >> level) - (column >> level) + 1
    run = np.repeat(np.arange(len(starts)), counts)
    level, lefts = level[run], ranges(column >> level, counts) << level[run]
    starts = starts[run] + (lefts - column[run]).clip(0)
    corners = tuple(index >> level << level for index in np.unravel_index(starts, shape))
    return RunImage(shape, starts, np.ravel_multi_index(corners, shape) * (WHOLE + 1) + level)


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
