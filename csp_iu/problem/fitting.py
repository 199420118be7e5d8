"""Regions that can give the shapes that the rules ask for.

No set of superpixels is a rectangle, so a rule on figures would erase every true object. The scene
is therefore labelled without such rules, the misshapen objects are redrawn, and the regions are
cut along the new outlines too. Regions that the user gave are never cut.
"""

from dataclasses import replace

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget, progress
from csp_iu.grounding.anytime import Draft, best_in_time, guide_of
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.language.knowledge import RepairCosts
from csp_iu.network import LazyConstraint, Network
from csp_iu.problem.mending import is_to_be_mended, mended
from csp_iu.problem.preparing import Problem, cut_along
from csp_iu.repairing import JudgedMask
from csp_iu.repairing.redrawing import redrawn

# Of the time that is left, for the first labelling and then for the drawing.
_SHARE = 0.4


def fitted(problem: Problem, scores: PixelSource | None, budget: Budget) -> Problem:
    """The same scene, with regions cut along a `draft`. `scores` are those it was made from."""
    if is_to_be_mended(problem):  # A repair draws figures too.
        return mended(problem, budget, scores)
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
        return replace(problem, draft=Draft(rough.labels))
    cut = cut_along(problem, draft, scores)
    labels = draft.ravel()[cut.graph.first_pixels].astype(np.int64)
    drawn = [label for rule in rules for label in rule.labels]
    return replace(cut, draft=Draft(_filled_in(cut.model.network, labels, drawn, budget)))


def _filled_in(network: Network, draft: Ints, drawn: list[int], budget: Budget) -> Ints:
    """Label afresh all that lies round the figures, so that none is lost for what it touches."""
    is_drawn = np.isin(np.arange(network.unary.size // len(draft)), drawn)
    allowed = np.where(is_drawn[draft, None], draft[:, None] == np.arange(len(is_drawn)), ~is_drawn)
    labels = guide_of(network.restricted(allowed.ravel()), budget).labels
    return draft if labels is None else labels


def _asks_for_a_figure(constraint: LazyConstraint) -> bool:
    return isinstance(constraint, LazyRule) and constraint.rule.shape.asks_for_a_figure
