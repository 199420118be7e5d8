"""The places in a volume that deserve a look, the worst first: violations and changes."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.geometry import Grid
from csp_iu.judge import Violation
from csp_iu.language import PairBan, Rule, Total
from csp_iu.scene import RegionGraph

if TYPE_CHECKING:
    from csp_iu.repairing import Change

Names = NDArray[np.object_]  # of each region's label

_NO_REGIONS: Ints = np.zeros(0, np.int64)


class Place(NamedTuple):
    """`at` is None for what lies nowhere, such as a missing object."""

    at: tuple[int, ...] | None
    voxels: int
    text: str
    regions: Ints = _NO_REGIONS


class Finding(NamedTuple):
    """The places that have one cause, the worst first. `kind` is a word such as `hard`."""

    kind: str
    title: str
    places: Sequence[Place]


def worst_places(findings: Sequence[Finding], most: int) -> list[tuple[Finding, Place]]:
    """Hard findings first, and then the largest places. No point comes twice.

    A finding's second place counts for half its size, and so on, so that other causes are seen.
    """
    queues = [
        [
            ((finding.kind != "hard", -place.voxels / rank), finding, place)
            for rank, place in enumerate(finding.places[:most], 1)
        ]
        for finding in findings
    ]
    by_point: dict[tuple[int, ...], tuple[Finding, Place]] = {}
    for _, finding, place in heapq.merge(*queues, key=itemgetter(0)):
        if place.at is not None:
            by_point.setdefault(place.at, (finding, place))
    return list(by_point.values())[:most]


def violation_findings(
    graph: RegionGraph, names: Names, violations: Sequence[Violation], outlined: bool = True
) -> list[Finding]:
    """A finding for each broken rule: hard rules first, and then by their largest place.

    `outlined` is False where the graph is not that of the study's first labelling.
    """
    by_rule: dict[Rule, list[Violation]] = defaultdict(list)
    for violation in violations:
        by_rule[violation.rule].append(violation)
    findings = []
    for rule, found in by_rule.items():
        places = _places_against(rule, graph, names, found)
        if not outlined:
            places = [each._replace(regions=_NO_REGIONS) for each in places]
        title = f"{rule.name}: {rule.source.text}" if rule.name else rule.source.text
        if isinstance(rule.shape, Total) and len(found) == 1:
            title += f"; {found[0].detail}"
        findings.append(Finding("hard" if rule.is_hard else "soft", title, places))
    return sorted(findings, key=lambda each: (each.kind != "hard", -each.places[0].voxels))


def _places_against(
    rule: Rule, graph: RegionGraph, names: Names, found: list[Violation]
) -> list[Place]:
    area = graph.area.tolist()
    if isinstance(rule.shape, PairBan):
        # The fault is the contact, so the larger of the two says nothing of its size.
        return [
            Place(each.at, min(area[region] for region in each.regions), each.detail, each.regions)
            for each in sorted(found, key=lambda each: (-each.cost, -each.measured))
        ]
    if isinstance(rule.shape, Total):
        places = [place for each in found for place in _each_region(graph, names, each)]
    else:
        places = [
            Place(each.at, sum(area[region] for region in each.regions), each.detail, each.regions)
            for each in found
        ]
    return sorted(places, key=lambda place: -place.voxels)


def _each_region(graph: RegionGraph, names: Names, violation: Violation) -> Iterator[Place]:
    """Too many objects are one violation, but each of them lies somewhere else."""
    if not len(regions := violation.regions):
        yield Place(None, 0, violation.detail)
    yield from region_places(graph, regions, names[regions].tolist())


def region_places(graph: RegionGraph, regions: Ints, texts: Sequence[str]) -> list[Place]:
    """A place for each region, the largest first."""
    facts = zip(graph.points(regions), graph.area[regions].tolist(), texts, strict=True)
    places = [
        Place(
            at, voxels, f"{text}: {graph.geometry.cells_text(voxels)}", regions[number : number + 1]
        )
        for number, (at, voxels, text) in enumerate(facts)
    ]
    return sorted(places, key=lambda place: -place.voxels)


def change_findings(grid: Grid, changes: Sequence["Change"]) -> list[Finding]:
    """A finding for each reason to change, in the order of their largest changes."""
    by_reason = defaultdict(list)
    for change in sorted(changes, key=lambda change: -change.pixels):
        text = f"{change.before} to {change.after}: {grid.cells_text(change.pixels)}"
        by_reason[change.reason].append(Place(change.at, change.pixels, text))
    return [Finding("changed", reason, places) for reason, places in by_reason.items()]
