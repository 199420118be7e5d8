"""Top-down control: a labelling decides which regions to split and measure again."""

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.errors import InputError
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.scores import Scores, read_scores
from csp_iu.problem.pins import Pins, PinSources
from csp_iu.problem.preparing import Problem, prepare_regions
from csp_iu.scene import RegionGraph, split

_SHARE_A_ROUND, _FEW = 0.1, 16  # Of the regions: a tenth may be split, or a few if that is more.
_LEAST_AREA = 32  # pixels
_CLEAR_LEAD = 0.2  # in confidence, over the next best label


class Refiner:
    """Makes finer problems from a `first` one, given the scores and pins that it was made from.

    With `keep_ids`, parts have the id of their segment. They always have its attributes.
    """

    def __init__(
        self, first: Problem, scores: PixelSource | None, pins: PinSources, keep_ids: bool
    ) -> None:
        if (raster := first.graph.raster) is None:
            raise InputError("refining splits regions by their colours, so it needs the image")
        self._first, self._keep_ids = first.graph, keep_ids
        self._scores = None if scores is None else read_scores(scores, first.kb, raster)
        if self._scores is not None and not self._scores.of_pixels:
            self._scores = Scores(self._scores.for_regions(first.graph.ids))
        self._pins = Pins.read(pins, first.kb, raster)

    def finer(self, problem: Problem, labels: Ints | None) -> Problem | None:
        """Split the most doubtful regions. None if there are none, or if each has one colour."""
        coarse = problem.graph
        most = max(_FEW, round(_SHARE_A_ROUND * len(coarse)), len(problem.emptied))
        ids = split(coarse, doubtful_regions(problem, labels)[:most])
        pieces = RegionGraph.from_segments(ids, coarse.raster, ids >= 0, coarse.geometry)
        graph = pieces.joined(pieces.ids)
        if len(graph) <= len(coarse):
            return None
        # While evidence is gathered, a part's id is the row of its first region's scores.
        graph.ids = self._first.region_map[tuple(graph.anchor.T)]
        given = {name: values[graph.ids] for name, values in self._first.given_features.items()}
        graph.give_features(given, self._first.withheld)
        finer = prepare_regions(
            problem.scene, problem.owner, graph, problem.kb, self._scores, self._pins
        )
        graph.ids = self._first.ids[graph.ids] if self._keep_ids else np.arange(len(graph))
        return finer


def doubtful_regions(problem: Problem, labels: Ints | None) -> Ints:
    """Those whose label has no clear lead in the evidence, by area times what the lead lacks.

    The lead is negative where the rules overrule the evidence. A region that admits no label
    comes before all others, since nothing can be labelled until it is split.
    """
    evidence, area = problem.evidence, problem.graph.area
    labels = problem.plan if labels is None else labels
    confidence = np.where(evidence.admitted, evidence.confidence, 0)
    is_own = np.arange(confidence.shape[1]) == labels[:, None]
    lead = confidence[is_own] - np.where(is_own, 0, confidence).max(axis=1)
    doubt = area * (_CLEAR_LEAD - lead) * (area >= _LEAST_AREA)
    doubt[problem.emptied] = np.inf
    return np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt > 0)]
