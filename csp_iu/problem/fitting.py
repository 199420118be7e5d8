"""Regions that can give the shapes that the rules ask for.

No set of superpixels is a rectangle, so a rule on figures would erase every true object. The scene
is therefore labelled without such rules, the misshapen objects are redrawn, and the regions are
cut along the new outlines too. Regions that the user gave are never cut.
"""

from dataclasses import replace

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget, progress
from csp_iu.grounding.anytime import best_in_time, guide_of
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.io.scores import Scores, read_scores
from csp_iu.language.knowledge import RepairCosts
from csp_iu.network import LazyConstraint, Network
from csp_iu.problem.pins import Pins, PinSources
from csp_iu.problem.preparing import Problem, prepare_regions
from csp_iu.problem.scene import regions_within
from csp_iu.repairing import JudgedMask
from csp_iu.repairing.redrawing import redrawn

# Of the time that is left, for the first labelling and then for the drawing.
_SHARE = 0.4


def fitted(
    problem: Problem, scores: PixelSource | None, pins: PinSources, budget: Budget
) -> Problem:
    """The same scene, with regions cut along a `draft`. `scores` and `pins` are those it has."""
    network, graph, kb = problem.model.network, problem.graph, problem.kb
    others = tuple(each for each in network.lazy if not _asks_for_a_figure(each))
    if problem.scene.has_regions or len(others) == len(network.lazy):
        return problem
    progress.info("fitting figures")
    relaxed = replace(network, lazy=others)
    rough = best_in_time(problem.context, relaxed, budget.portion(_SHARE), until_proved=False)
    if rough.interrupted:
        raise KeyboardInterrupt
    if rough.labels is None:
        return problem
    rules = tuple(
        each.rule for each in network.lazy if isinstance(each, LazyRule) and each not in others
    )
    to_draw = replace(kb, rules=rules, keep=(), freeze=(), repair=RepairCosts())
    mask = graph.paint(rough.labels.astype(np.int16), -1)
    confidence = graph.paint(problem.evidence.confidence.astype(np.float16), 0)
    rough_mask = JudgedMask(mask, to_draw, graph.raster, graph.geometry, confidence)
    draft = redrawn(rough_mask, budget.portion(_SHARE))
    if np.array_equal(draft, mask):
        return replace(problem, draft=rough.labels)
    finer = regions_within(graph.region_map, draft, graph.raster, graph.geometry)
    given = None if scores is None else read_scores(scores, kb, problem.scene.footprint)
    # Slivers are like nothing that a classifier has seen, so they inherit what it said.
    if problem.evidence.is_probability or (kb.evidence and kb.evidence.name == "classifier"):
        parents = graph.region_map.ravel()[finer.first_pixels]
        given = given if given and given.of_pixels else Scores(problem.evidence.confidence[parents])
    pinned = Pins.read(pins, kb, problem.scene.footprint or given)
    cut = prepare_regions(problem.scene, problem.owner, finer, kb, given, pinned)
    labels = draft.ravel()[finer.first_pixels].astype(np.int64)
    drawn = [label for rule in rules for label in rule.labels]
    return replace(cut, draft=_filled_in(cut.model.network, labels, drawn, budget))


def _filled_in(network: Network, draft: Ints, drawn: list[int], budget: Budget) -> Ints:
    """Label afresh all that lies round the figures, so that none is lost for what it touches."""
    is_drawn = np.isin(np.arange(network.unary.size // len(draft)), drawn)
    allowed = np.where(is_drawn[draft, None], draft[:, None] == np.arange(len(is_drawn)), ~is_drawn)
    labels = guide_of(network.restricted(allowed.ravel()), budget).labels
    return draft if labels is None else labels


def _asks_for_a_figure(constraint: LazyConstraint) -> bool:
    return isinstance(constraint, LazyRule) and constraint.rule.shape.asks_for_a_figure
