"""Under pixel scores, a repair of the smoothed labels shows the search how to obey the rules.

Superpixels have neither the collar that a field lacks nor a neck as wide as its road, and the
cheapest way to obey a rule is often a thread. So the regions are cut along the repair, and the
ways that neither it nor the scores show get a price.
"""

from dataclasses import replace
from itertools import filterfalse

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import Budget, progress
from csp_iu.grounding import Model, Statement
from csp_iu.grounding.anytime import Draft
from csp_iu.grounding.invention import invention
from csp_iu.grounding.sieve import cheapest_sieved, cheapest_uniform
from csp_iu.io.pixels.formats import PixelSource
from csp_iu.language import Matrix, PairBan, used_features
from csp_iu.language.knowledge import RepairCosts
from csp_iu.problem.preparing import Problem, cut_along
from csp_iu.repairing import JudgedMask, Mended, exact_part, mend_mask
from csp_iu.scene import ShapeGraph
from csp_iu.solvers.optimise import optimise
from csp_iu.solvers.solution import Status

# Shares of the time that is left. The search that follows has few choices, and needs little.
_SMOOTHING_SHARE, _REPAIR_SHARE = 0.25, 0.6
# A poor repair can leave much to gain, which this effort mostly finds.
_LAST_EFFORT = 4.0
# Where the regions are quickly refuted, pixels seldom do better, and are far slower to refute.
_REFUTING_EFFORT, _SECONDS_IF_REFUTED = 0.2, 1.0
# A repair takes six bytes for each pixel and label. Past this many, it goes by the labels alone.
_MOST_SCORES = 100_000_000


def is_to_be_mended(problem: Problem) -> bool:
    """Whether there are pixel scores under default or learned smoothing, and rules to obey."""
    kb, has_pixel_scores = problem.kb, problem.context.default_border_price > 0
    may_mend = kb.is_for_scores or not kb.states_smoothing
    return has_pixel_scores and may_mend and any(map(_is_for_repair, problem.model.statements))


def mended(problem: Problem, budget: Budget, scores: PixelSource | None = None) -> Problem:
    """The same scene with a `draft`, and a price on invention if any rule is broken.

    Given the `scores` that it was made from, a segmenter's regions are cut too.
    """
    if not is_to_be_mended(problem):
        return problem
    model = problem.model
    unruled = model.network_of(filterfalse(_is_for_repair, model.statements))
    smoothed = optimise(unruled, budget.portion(_SMOOTHING_SHARE))
    if (labels := smoothed.labels) is None:
        if smoothed.interrupted:
            raise KeyboardInterrupt
        return problem
    is_hurried = smoothed.status is not Status.OPTIMAL
    draft = Draft(labels, smoothed.bound, is_hurried, smoothed.interrupted)
    if model.network_of(filter(_is_for_repair, model.statements)).cost(labels) == 0:
        return replace(problem, draft=draft)
    progress.info("mending the best labels")
    return _along_repair(problem, draft, Budget(0) if draft.interrupted else budget, scores)


def _along_repair(
    problem: Problem, smoothed: Draft, budget: Budget, scores: PixelSource | None
) -> Problem:
    graph, labels = problem.graph, smoothed.labels
    may_cut = scores is not None and not problem.scene.has_regions
    before = graph.paint(labels.astype(np.int16), -1)
    pins = problem.pins.by_label if may_cut and problem.pins else _pinned_regions(problem, before)
    repair = _repair(problem, before, pins, _time_to_repair(problem.model, budget))
    after = before if repair.result is None else repair.result.mask
    changed = (after != before) & (after >= 0)  # A repair may leave a sliver unlabelled.
    if may_cut and changed.any():
        problem = cut_along(problem, np.where(changed, after, before), scores)
        labels = before.ravel()[problem.graph.first_pixels].astype(np.int64)
    # A region that was not cut follows any of its pixels that changed, so that no edit is lost.
    edited = labels.copy()
    edited[problem.graph.region_map[changed]] = after[changed]
    draft = Draft(
        edited,
        is_hurried=smoothed.is_hurried or repair.timed_out,
        interrupted=smoothed.interrupted or repair.interrupted,
        effort=_LAST_EFFORT,
    )
    return _priced(problem, labels, draft, Budget(0) if draft.interrupted else budget)


def _is_for_repair(statement: Statement) -> bool:
    """All rules do but soft matrices, which price nearly every border, as smoothing does."""
    if (rule := statement.source.rule) is None:
        return False
    is_matrix = isinstance(rule.shape, PairBan) and isinstance(rule.shape.table, Matrix)
    return rule.is_hard or not is_matrix


def _pinned_regions(problem: Problem, mask: Ints) -> dict[int, Ints]:
    """Where regions are not cut, a pin holds all the pixels of its own."""
    pixels = np.flatnonzero(problem.graph.paint(problem.pinned, False))
    labels = mask.ravel()[pixels]
    return {label: pixels[labels == label] for label in np.unique(labels).tolist()}


def _time_to_repair(model: Model, budget: Budget) -> Budget:
    if cheapest_uniform(model.network) is None:
        attempt = budget.portion(_SMOOTHING_SHARE).with_effort(_REFUTING_EFFORT)
        found = optimise(model.hard_network, attempt)
        if found.interrupted:
            raise KeyboardInterrupt
        if found.status is Status.INFEASIBLE:
            budget = Budget(min(budget.remaining, _SECONDS_IF_REFUTED / _REPAIR_SHARE))
    return budget.portion(_REPAIR_SHARE)


def _repair(problem: Problem, mask: Ints, pins: dict[int, Ints], budget: Budget) -> Mended:
    """A mask has no attributes, instances or overlaps, so a scene that needs them gets none."""
    graph, evidence = problem.graph, problem.evidence
    has_attributes = not used_features(problem.kb, looks=False).isdisjoint(graph.given_features)
    if has_attributes or graph.instances is not None or isinstance(graph, ShapeGraph):
        return Mended(Status.UNKNOWN)
    if budget.spent:
        return Mended(Status.UNKNOWN, timed_out=True)
    origins = [each.source for each in problem.model.statements if _is_for_repair(each)]
    parts = [part for each in origins if each.rule for part in each.rule.parts]
    rules = tuple(filter(None, map(exact_part, parts)))
    kb = replace(problem.kb, rules=rules, keep=(), freeze=(), repair=RepairCosts())
    scores = None
    if mask.size * len(kb.labels) <= _MOST_SCORES:
        scores = graph.paint((evidence.confidence * evidence.admitted).astype(np.float16), 0)
    return mend_mask(JudgedMask(mask, kb, graph.raster, graph.geometry, scores, pins), budget)


def _priced(problem: Problem, smoothed: Ints, edited: Draft, budget: Budget) -> Problem:
    """There is no price without a lawful labelling to set it by."""
    model, starts = problem.model, [edited.labels, smoothed]
    lawful = cheapest_sieved(model.context, model.network, starts, None, budget).labels
    draft = edited._replace(is_hurried=edited.is_hurried or budget.spent)
    if lawful is None:
        return replace(problem, draft=draft)
    in_patches = not problem.scene.has_regions
    price = invention(model, problem.costs, smoothed, edited.labels, lawful, in_patches=in_patches)
    priced = Model(model.context, (*model.statements, price))
    return replace(problem, model=priced, draft=draft._replace(labels=lawful))
