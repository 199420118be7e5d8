"""The places in a volume that deserve a look, the worst first: violations and changes."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csp_iu.arrays import Ints
from csp_iu.geometry import Grid
from csp_iu.judge import Violation
from csp_iu.language import PairBan, Rule, Total
from csp_iu.report.wording import named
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
        places = [place for each in found for place in _places_of(each, graph, names)]
        places.sort(key=lambda place: -place.voxels)
        if not outlined:
            places = [each._replace(regions=_NO_REGIONS) for each in places]
        title = named(rule.source, rule)
        if len(found) == 1 and isinstance(found[0].part.shape, Total):
            title += f"; {found[0].detail}"
        findings.append(Finding("hard" if rule.is_hard else "soft", title, places))
    return sorted(findings, key=lambda each: (each.kind != "hard", -each.places[0].voxels))


def _places_of(violation: Violation, graph: RegionGraph, names: Names) -> list[Place]:
    shape, regions = violation.part.shape, violation.regions
    if isinstance(shape, Total) and len(regions):
        # Too many objects are one violation, but each of them lies somewhere else.
        return region_places(graph, regions, names[regions].tolist())
    if isinstance(shape, PairBan) and not shape.relation.is_distant:
        # The fault is the contact. It counts as a cube with a face as large.
        voxels = round(violation.measured**1.5)
    else:
        voxels = int(graph.area[regions].sum())
    return [Place(violation.at, voxels, violation.detail, regions)]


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
