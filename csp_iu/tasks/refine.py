"""Top-down control: an interpretation decides which regions to split and measure again.

The latest result is the blackboard. Segmenter, evidence and solver each add to it in turn, and
`doubtful_regions` is the scheduler.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget, progress
from csp_iu.errors import InputError
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.scores import Scores, read_scores
from csp_iu.scene import RegionGraph, split
from csp_iu.tasks.pins import Pins, PinSource
from csp_iu.tasks.problem import Problem, prepare_regions
from csp_iu.tasks.result import Interpretation

ROUNDS = 3

_SHARE_A_ROUND, _FEW = 0.1, 16  # Of the regions: a tenth may be split, or a few if that is more.
_LEAST_AREA = 32  # pixels
_CLEAR_LEAD = 0.2  # in confidence, over the next best label


def refined(
    problem: Problem,
    solve: Callable[[Problem], Interpretation],
    budget: Budget,
    scores: PixelSource | None = None,
    pins: PinSource | tuple[PinSource, ...] | None = None,
    *,
    keep_ids: bool = False,
) -> Interpretation:
    """Solve, split the most doubtful regions and solve again, up to `ROUNDS` times.

    `scores` and `pins` are those that `problem` was prepared with, and `solve` keeps to `budget`.
    With `keep_ids`, parts have the id of their segment. A round that loses the labelling or its
    proof is undone, and is the last.
    """
    first, kb = problem.graph, problem.kb
    if first.raster is None:
        raise InputError("refining splits regions by their colours, so it needs the image")
    given = None if scores is None else read_scores(scores, kb, first.raster)
    if given is not None and not given.of_pixels:
        given = Scores(given.for_regions(first.ids))
    pinned = Pins.read(pins, kb, first.raster)

    def measured(graph: RegionGraph) -> Problem:
        # While evidence is gathered, a part's id is the row of its first region's scores.
        graph.ids = first.region_map[tuple(graph.anchor.T)]
        finer = prepare_regions(problem.name, graph, kb, given, pinned)
        graph.ids = first.ids[graph.ids] if keep_ids else np.arange(len(graph))
        return finer

    result = solve(problem)
    try:
        for number in range(ROUNDS):
            if result.interrupted or budget.spent or (graph := _split(result)) is None:
                break
            progress.info("refining: round %d has %d regions", number + 1, len(graph))
            finer = solve(measured(graph))
            if _standing(finer) < _standing(result):
                result = replace(result, interrupted=finer.interrupted)
                break
            result = finer
    except KeyboardInterrupt:
        result = replace(result, interrupted=True)
    return replace(result, seconds=budget.elapsed)


def doubtful_regions(result: Interpretation) -> Ints:
    """Those whose label has no clear lead in the evidence, by area times what the lead lacks.

    The lead is negative where the rules overrule the evidence. A region that admits no label
    comes before all others, since nothing can be labelled until it is split.
    """
    evidence, area = result.problem.evidence, result.problem.graph.area
    labels = result.plan if result.labels is None else result.labels
    confidence = np.where(evidence.admitted, evidence.confidence, 0)
    is_own = np.arange(confidence.shape[1]) == labels[:, None]
    lead = confidence[is_own] - np.where(is_own, 0, confidence).max(axis=1)
    doubt = area * (_CLEAR_LEAD - lead) * (area >= _LEAST_AREA)
    doubt[result.emptied] = np.inf
    return np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt > 0)]


def _split(result: Interpretation) -> RegionGraph | None:
    """None if nothing is in doubt, or if what is has one colour."""
    graph = result.problem.graph
    most = max(_FEW, round(_SHARE_A_ROUND * len(graph)), len(result.emptied))
    ids = split(graph, doubtful_regions(result)[:most])
    finer = RegionGraph.from_segments(ids, graph.raster, ids >= 0, graph.geometry)
    return finer if len(finer) > len(graph) else None


def _standing(result: Interpretation) -> tuple[bool, bool]:
    """Whether there is a labelling, and whether the search came to its end."""
    return result.labels is not None, result.status not in ("feasible", "unknown")
