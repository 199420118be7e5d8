"""The report on one scene: a single page that works offline."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from csp_iu.arrays import Ints
from csp_iu.evidence.appearance import measurable_looks, vetoes
from csp_iu.judge import Violation
from csp_iu.language import Label, Rule
from csp_iu.problem import Problem
from csp_iu.report.account import Account, Rank
from csp_iu.report.pages import data_url, packed, render
from csp_iu.report.pictures import reduction
from csp_iu.report.volumes import interpretation_page
from csp_iu.report.wording import cause_text, named, written_at
from csp_iu.scene import RegionGraph
from csp_iu.scene.runs import run_starts

if TYPE_CHECKING:
    from csp_iu.explanation import Causes
    from csp_iu.tasks.interpretation import Interpretation

MOST_RUNS = 3_000_000  # of one region along a row. Each takes about two bytes of the page.
MOST_PLACES = 50  # listed for each rule
# In an image this small, single pixels are what the reader zooms in on, and JPEG would blur them.
_MOST_LOSSLESS_PIXELS = 50_000
_MOST_CHART_POINTS = 200
# Regions times columns. Past this a page grows too large to send, and the region table serves.
MOST_CELLS = 1_500_000
_NOT_FEATURES = ("region", "label", "value", "confidence", "plan", "area")


@dataclass(frozen=True)
class LegendRow:
    position: int
    label: Label
    share: float
    regions: int


def legend(problem: Problem, labels: Ints) -> list[LegendRow]:
    """The labels in use, largest first. Regions labelled -1 count for none."""
    graph, length = problem.graph, len(problem.kb.labels) + 1
    shares = np.bincount(labels + 1, graph.area, length)[1:] / max(graph.total_area, 1)
    counts = np.bincount(labels + 1, minlength=length)[1:]
    return [
        LegendRow(at, problem.kb.labels[at], float(shares[at]), int(counts[at]))
        for at in np.argsort(-shares, kind="stable").tolist()
        if counts[at]
    ]


def report(account: Account) -> str:
    """The page for a result. Without a labelling, it shows the evidence alone."""
    result, problem = account.result, account.result.problem
    graph = problem.graph
    if graph.geometry.is_volume:
        return interpretation_page(account)
    by_cause = account.causes.by_last_cause() if account.causes else []
    data = {
        "labels": [{"name": label.name, "colour": label.color} for label in problem.kb.labels],
        "ids": graph.ids.tolist() if graph.ids.dtype.kind in "OU" else packed(graph.ids, float),
        "area": packed(graph.area, float),
        "plan": packed(account.evidence_alone, np.int16),
        "atFault": packed(account.at_fault, np.int32),
        "ranks": list(map(_rank_data, account.ranks)),
        "moves": _moves(account.causes) if account.causes else [],
        "byCause": [packed(regions, np.int32) for _, regions in by_cause],
        "picture": _picture(graph),
        "details": _region_details(result),
    }
    return render(
        "report.html",
        account=account,
        result=result,
        kb=problem.kb,
        ranks=[_rank(account, each) for each in account.ranks],
        causes=[(cause_text(cause), _extent(graph, regions)) for cause, regions in by_cause],
        most_places=MOST_PLACES,
        plan_legend=legend(problem, account.evidence_alone),
        chart=_chart(result.history) if result.history else None,
        photo=_photo(graph),
        data=data,
    )


def _extent(graph: RegionGraph, regions: Ints) -> dict[str, float]:
    return {"count": len(regions), "share": graph.area[regions].sum() / max(graph.total_area, 1)}


def _moves(causes: "Causes") -> list[dict[str, Any]]:
    return [
        {
            "cause": cause_text(each.cause),
            "regions": packed(each.regions, np.int32),
            "labels": packed(each.labels, np.int16),
            "leaders": packed(each.leaders, np.int32),
        }
        for each in causes.moves
    ]


def _by_rule(result: "Interpretation") -> list[list[Violation]]:
    """The violations of each broken rule: hard rules first, and the dearest places first."""
    groups = defaultdict(list)
    for violation in sorted(result.violations, key=lambda each: -each.cost):
        groups[id(violation.rule)].append(violation)
    return list(groups.values())


def _rank(account: Account, rank: Rank) -> dict[str, Any]:
    problem, listed = rank.result.problem, rank.differing[:MOST_PLACES]
    changes = account.changes(listed, account.ranks[0].labels, rank.labels)
    return {
        "result": rank.result,
        "legend": legend(problem, rank.labels),
        "changed": _extent(problem.graph, np.flatnonzero(rank.labels != problem.plan)),
        "differing": _extent(problem.graph, rank.differing),
        "differences": list(zip(listed.tolist(), changes, strict=True)),
        "broken": _by_rule(rank.result),
    }


def _rank_data(rank: Rank) -> dict[str, Any]:
    """`broken` is in the order of the page's list of violations."""
    result = rank.result
    numbers = {id(rule): number for number, rule in enumerate(result.problem.kb.rules)}
    return {
        "labels": packed(rank.labels, np.int16),
        "broken": [
            {
                "rule": numbers[id(found[0].rule)],
                "regions": packed(np.concatenate([each.regions for each in found]), np.int32),
                "places": [
                    {"size": len(each.regions), "at": each.at} for each in found[:MOST_PLACES]
                ],
            }
            for found in _by_rule(result)
        ],
    }


def _picture(graph: RegionGraph) -> dict[str, Any] | None:
    """The regions as runs along the rows: of every pixel, unless those are too many."""
    if graph.shape is None:
        return None
    regions, step = graph.region_map, 1
    height, width = regions.shape
    starts = run_starts(regions[..., None], None)
    if len(starts) > MOST_RUNS:
        step = reduction(regions.shape)
        regions = regions[::step, ::step]
        starts = run_starts(regions[..., None], None)
    return {
        "width": width,
        "height": height,
        "step": step,
        "photoStep": reduction((height, width)),
        "lengths": packed(np.diff(starts), np.int32),
        "regions": packed(regions.ravel()[starts[:-1]], np.int32),
    }


def _photo(graph: RegionGraph) -> str | None:
    if (raster := graph.raster) is None:
        return None
    photo = Image.fromarray(raster.display(reduction(raster.shape)))
    return data_url(photo, lossless=photo.width * photo.height <= _MOST_LOSSLESS_PIXELS)


def _chart(history: tuple[float, ...]) -> str:
    """An SVG polyline in a square of 100, with the changes on a logarithmic scale."""
    changes = np.array(history)
    floor = changes[changes > 0].min(initial=1) / 2
    levels = np.log(np.maximum(changes, floor))
    heights = 100 * (levels.max() - levels) / (np.ptp(levels) or 1)
    across = np.linspace(0, 100, min(max(len(history), 2), _MOST_CHART_POINTS))
    down = np.interp(across, np.linspace(0, 100, len(history)), heights)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))


def _region_details(result: "Interpretation") -> dict[str, Any] | None:
    """Features, confidences, vetoes and rules, as flat tables. None if the scene is too large."""
    problem = result.problem
    count, labels = problem.evidence.admitted.shape
    if count * labels > MOST_CELLS:
        return None
    others = {*_NOT_FEATURES, *(f"confidence_{name}" for name in problem.kb.label_names)}
    features = {name: column for name, column in result.columns().items() if name not in others}
    if count * (labels + len(features)) > MOST_CELLS:
        return None
    return {
        "features": [
            {"name": name, "values": packed(column, np.float32)}
            for name, column in features.items()
        ],
        "confidence": packed(problem.evidence.confidence, np.float32),
        "admitted": packed(problem.evidence.admitted, np.uint8),
        "vetoes": list(_vetoes(problem)),
        "rules": list(map(_rule, problem.kb.rules)),
    }


def _vetoes(problem: Problem) -> Iterator[dict[str, Any]]:
    """Each test that helps to veto a label somewhere, with a bit for each region where it does."""
    features = problem.context.features
    for position, label in enumerate(problem.kb.labels):
        vetoed = ~problem.evidence.admitted[:, position]
        for look in measurable_looks(features, label):
            for source, names, passed in vetoes(features, look):
                if (failed := vetoed & ~passed).any():
                    yield {
                        "label": position,
                        "text": source.text,
                        "writtenAt": written_at(source),
                        "features": names,
                        "failed": packed(np.packbits(failed), np.uint8),
                    }


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "text": named(rule.source, rule),
        "writtenAt": written_at(rule.source),
        "weight": rule.weight,
        "labels": rule.labels,
    }
