"""Cutting a mask into pieces: its objects within square cells whose side is a power of two."""

from typing import assert_never

import numpy as np
from scipy import ndimage

from csp_iu.arrays import Bools, Ints
from csp_iu.geometry import Grid
from csp_iu.judge import line_rules
from csp_iu.language import Containment, EdgeBan, ObjectBound, PairBan, Pattern, Rule, Total
from csp_iu.repairing.judged_mask import JudgedMask
from csp_iu.scene import RegionGraph

# A pixel's level is the base 2 logarithm of its cell's side.
WHOLE, FIXED = 30, 31
_PIECES_AN_OBJECT = 64
_REACH = 2
_FEW_PIXELS = 20
_FEW_PIXELS_ON_LINES = 2_000


def first_levels(given: JudgedMask, movable: Bools, rules: list[Rule]) -> Ints:
    """Single pixels where a border offends, and a few dozen pieces where a whole object does."""
    graph = given.context.graph
    by_size = np.ceil(np.log2(np.maximum(graph.area / _PIECES_AN_OBJECT, 1)) / 2)
    if graph.area[movable].sum() > _FEW_PIXELS:
        by_size[_need_no_cells(given, rules)] = WHOLE
    levels = graph.paint(np.where(movable, by_size, FIXED).astype(np.uint8), FIXED)
    focus = np.zeros(levels.shape, np.bool_)
    for rule in rules:
        match shape := rule.shape:
            case EdgeBan():
                focus |= _rim_of_image(graph.geometry, shape.side) & _pixels_of(given, rule)
            case PairBan() if shape.lies_on_borders:
                focus |= _contacts(given.mask, _pixels_of(given, rule))
            case Pattern():
                focus |= _short_lines(given, shape)
            case PairBan() | ObjectBound() | Total() | Containment():
                pass  # Whole objects offend.
            case _:
                assert_never(shape)
    return finest_near(focus, levels) if focus.any() else levels


def _need_no_cells(given: JudgedMask, rules: list[Rule]) -> Bools:
    """Offenders that err only along borders, or are too small, as any part left would be too."""
    simply, otherwise = np.zeros((2, len(given.labels)), np.bool_)
    for rule in rules:
        faults = simply if rule.shape.is_minimum_area or rule.shape.lies_on_borders else otherwise
        faults |= given.involved[rule]
    return np.asarray(simply & ~otherwise)


def finest_near(focus: Bools, levels: Ints) -> Ints:
    near = ndimage.maximum_filter(focus, 2 * _REACH - 1)
    return np.where(near & (levels < FIXED), np.uint8(0), levels)


def has_cells(levels: Ints) -> bool:
    """Whether any object is cut into cells of more than a pixel."""
    return bool(((levels > 0) & (levels < WHOLE)).any())


def cut(given: JudgedMask, levels: Ints) -> RegionGraph:
    """The pieces. None crosses a border of the mask or of its pins."""
    height, width = levels.shape
    rows, columns = np.ogrid[:height, :width]
    corners = (rows >> levels << levels) * width + (columns >> levels << levels)
    kinds = len(given.kb.labels) + 1
    ids = ((corners * (FIXED + 1) + levels) * kinds + given.mask) * kinds + given.targets
    return RegionGraph.from_segments(ids, None, given.mask >= 0, given.context.graph.geometry)


def refined(levels: Ints, pieces: RegionGraph, before: Ints, after: Ints, innocent: Bools) -> Ints:
    """Halve the pieces on both sides of where a change ends, and any innocent one that changed."""
    first, second = pieces.borders.pairs.T
    frontier = (before[first] == before[second]) & (after[first] != after[second])
    split = innocent & (before != after)
    split[first[frontier]] = split[second[frontier]] = True
    split &= pieces.area > 1
    splitting = pieces.paint(split, False)
    finer = np.where(splitting & (levels > 0) & (levels < WHOLE), levels - 1, levels)
    if (whole := splitting & (levels == WHOLE)).any():
        ends = pieces.paint(np.isin(np.arange(len(split)), pieces.borders.pairs[frontier]), False)
        return finest_near(ndimage.maximum_filter(ends & ~whole, 3) & whole, finer)
    return finer


def _pixels_of(given: JudgedMask, rule: Rule) -> Bools:
    return given.context.graph.paint(given.involved[rule], False)


def _short_lines(given: JudgedMask, pattern: Pattern) -> Bools:
    """The pixels of the offending lines, if they are few. Otherwise refining finds the places."""
    offending = line_rules.offending_lines(given.context, pattern, given.labels)
    along = given.context.graph.geometry.end(pattern.start).axis
    pixels = np.expand_dims(offending, along) & (given.mask >= 0)
    return np.asarray(pixels & (pixels.sum() <= _FEW_PIXELS_ON_LINES))


def _contacts(mask: Ints, among: Bools) -> Bools:
    """The marked pixels that lie beside a marked pixel of another label."""
    highest = ndimage.maximum_filter(np.where(among, mask, -1), 3)
    lowest = ndimage.minimum_filter(np.where(among, mask, mask.max()), 3)
    return np.asarray(among & (highest != lowest))


def _rim_of_image(grid: Grid, side: str | None) -> Bools:
    rim = np.zeros(grid.shape, np.bool_)
    for end in grid.ends(side):
        rim[grid.face(end)] = True
    return rim
