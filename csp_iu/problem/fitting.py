"""Regions that can give the outlines that the image shows, and the shapes that the rules ask for.

A segmenter misses some edges, and no set of superpixels is a rectangle, so a rule on figures would
erase every true object. The scene is therefore labelled without such rules, its borders are settled
or its misshapen objects redrawn, and the regions are cut along the new outlines too. The search
that follows is of the whole scene, under all the rules. Regions that the user gave are never cut.
"""

import math
from dataclasses import replace
from itertools import filterfalse

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget, progress
from csp_iu.evidence.border_pieces import may_settle
from csp_iu.grounding.anytime import Draft, best_in_time, guide_of
from csp_iu.grounding.lazy_rule import LazyRule
from csp_iu.grounding.settling import cut_at_borders
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.language.knowledge import RepairCosts
from csp_iu.network import LazyConstraint, Network
from csp_iu.problem.mending import is_to_be_mended, mended
from csp_iu.problem.preparing import Problem, cut_along, problem_of
from csp_iu.repairing import JudgedMask
from csp_iu.repairing.redrawing import redrawn
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.solution import Status

# Of the time that is left, for the first labelling and then for the drawing.
_SHARE = 0.4
_PROVING_EFFORT = 1.0  # Nearly every scene that can be proved once it is settled takes less.


def settled(problem: Problem, budget: Budget) -> Problem:
    """The same scene, cut where its borders could lie better, if the knowledge base asks for it.

    Where the cuts would put a quick proof out of reach, they are undone.
    """
    if not problem.kb.settle_borders or problem.scene.has_regions or not may_settle(problem.graph):
        return problem
    network, portion = _rough_network(problem), budget.portion(_SHARE)
    rough = best_in_time(problem.context, network, portion, until_proved=False)
    if rough.labels is None:
        if rough.interrupted:
            raise KeyboardInterrupt
        return problem
    progress.info("settling borders")
    context, evidence, labels = cut_at_borders(
        problem.context, problem.evidence, rough.labels, problem.pinned
    )
    finer = problem_of(problem.scene, problem.owner, context, evidence, problem.pins)
    best = replace(rough, labels=labels, bound=-math.inf)
    if network.lazy and rough.status is Status.OPTIMAL:
        portion = budget.portion(_SHARE)
        best = optimise(_rough_network(finer), portion.with_effort(_PROVING_EFFORT), known=labels)
        if best.status is not Status.OPTIMAL:
            draft = Draft(rough.labels, rough.bound, portion.spent, best.interrupted)
            return replace(problem, draft=draft._replace(until_proved=True))
    assert best.labels is not None
    is_hurried = portion.spent and best.status is not Status.OPTIMAL
    draft = Draft(best.labels, best.bound, is_hurried, best.interrupted, until_proved=True)
    return replace(finer, draft=draft)


def _rough_network(problem: Problem) -> Network:
    """Without the rules that a repair or a drawing is yet to see to."""
    network = problem.model.network
    lazy = () if is_to_be_mended(problem) else filterfalse(_asks_for_a_figure, network.lazy)
    return replace(network, lazy=tuple(lazy))


def fitted(problem: Problem, scores: PixelSource | None, budget: Budget) -> Problem:
    """The same scene, with regions cut along a `draft`. `scores` are those it was made from."""
    if is_to_be_mended(problem):  # A repair draws figures too.
        return mended(problem, budget, scores)
    network, graph, kb = problem.model.network, problem.graph, problem.kb
    others = tuple(filterfalse(_asks_for_a_figure, network.lazy))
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
