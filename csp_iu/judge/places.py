"""The pixels at which a labelling of a plane offends, for drawing each violation on a map."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.graphs import ranges
from csp_iu.judge.line_rules import offending_lines
from csp_iu.judge.object_measures import Objects
from csp_iu.judge.rule_context import RuleContext
from csp_iu.judge.verdict import Violation
from csp_iu.language import ObjectBound, PairBan, Pattern, Relation, ThinArea
from csp_iu.scene import PixelSets
from csp_iu.scene.runs import Spans


def offending_pixels(context: RuleContext, labels: Ints, found: Sequence[Violation]) -> PixelSets:
    """A set for each violation, which is empty where the fault is that something is missing.

    It is the offender, or the part at fault where a rule is about a border, a width or a line.
    """
    regions = PixelSets.of(context.graph.runs)
    by_part: dict[int, list[int]] = defaultdict(list)
    for number, each in enumerate(found):
        by_part[id(each.part)].append(number)  # A rule is slow to hash.
    parts = [regions.taken(np.zeros(0, np.int64)).spans]
    for numbers in by_part.values():
        spans = _of_one_demand(context, labels, regions, [found[each] for each in numbers]).spans
        parts.append(spans._replace(region=np.array(numbers)[spans.region]))
    return PixelSets.from_spans(regions.shape, len(found), Spans.joined(parts))


def regions_at_fault(found: Sequence[Violation]) -> tuple[Ints, Ints]:
    """Each violation's regions, one after another, and whose each is."""
    own = [each.regions for each in found]
    regions = np.concatenate([np.zeros(0, np.int64), *own])
    return regions, np.repeat(np.arange(len(found)), list(map(len, own)))


def _of_one_demand(
    context: RuleContext, labels: Ints, regions: PixelSets, found: list[Violation]
) -> PixelSets:
    members, violation_of = regions_at_fault(found)
    match shape := found[0].part.shape:
        case _ if shape.is_of_time:
            pass
        case PairBan() if not shape.relation.is_distant:
            return _borders(context, regions, members.reshape(-1, 2), shape.relation, found)
        case ObjectBound(measure=ThinArea(side=side)):
            objects = Objects(context, labels, shape.subjects)
            number, cells, length = objects.thin_parts(side).spans
            thin = _sets(context, len(objects), number, cells, length)
            return thin.taken(objects.of_region[[each.regions[0] for each in found]])
        case Pattern():
            return _stretches(context, labels, shape, found)
    return regions.taken(members).united(violation_of, len(found))


def _borders(
    context: RuleContext,
    regions: PixelSets,
    pairs: Ints,
    relation: Relation,
    found: list[Violation],
) -> PixelSets:
    """The pixels on both sides of each pair's border, or those that both hold."""
    involved, pairs = np.unique(pairs, return_inverse=True)
    sets = regions.taken(involved)
    if relation.kind == "overlaps":
        return sets.intersections(sets, pairs)
    if relation.kind == "directly":
        axis, end = context.graph.geometry.end(str(relation.direction))
        step = np.eye(2, dtype=np.int64)[axis] * (1 if end else -1)
        ahead, behind = sets.shifted(*step), sets.shifted(*-step)
    else:
        ahead = behind = sets.dilated(context.kb.connectivity)
    # Regions that touch across a void outline have no pixels side by side, but do have a point.
    numbers = np.arange(len(found))
    points = _sets(context, len(found), numbers, _cells(found), np.ones_like(numbers))
    sides = (sets.intersections(ahead, pairs), behind.intersections(sets, pairs), points)
    return PixelSets.from_spans(sets.shape, len(found), Spans.joined(each.spans for each in sides))


def _stretches(
    context: RuleContext, labels: Ints, pattern: Pattern, found: list[Violation]
) -> PixelSets:
    """The neighbouring rows or columns that fail to match, from edge to edge."""
    grid, offending = context.graph.geometry, offending_lines(context, pattern, labels)
    across = 1 - grid.end(pattern.start).axis
    stretches = np.flatnonzero(np.diff(offending, prepend=False, append=False)).reshape(-1, 2)
    own = np.searchsorted(stretches[:, 1], _cells(found)[:, across], "right")
    low, high = np.zeros((len(found), 2), np.int64), np.tile(grid.shape, (len(found), 1))
    low[:, across], high[:, across] = stretches[own].T
    heights, widths = (high - low).T
    number = np.repeat(np.arange(len(found)), heights)
    cells = np.column_stack([ranges(low[:, 0], heights), low[number, 1]])
    return _sets(context, len(found), number, cells, widths[number])


def _cells(found: list[Violation]) -> Ints:
    """(k, 2): the row and column of each violation's point."""
    return np.array([each.at for each in found])[:, ::-1]


def _sets(context: RuleContext, count: int, number: Ints, cells: Ints, length: Ints) -> PixelSets:
    """From runs of pixels: the set of each, its first cell, and its length."""
    row, first = cells.T
    spans = Spans(number, row, first, first + length - 1, length)
    return PixelSets.from_spans(context.graph.geometry.shape, count, spans)
