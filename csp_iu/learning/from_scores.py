"""The smoothing, the rules and the weights that most improve a user's own scores.

Smoothing comes first, then settling, then rules. Each is kept only if it gains more than chance
would. What is reported comes from labelling the examples as `interpret` will.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Ints
from csp_iu.budget import one_step, progress
from csp_iu.evidence import Evidence
from csp_iu.evidence.border_pieces import may_settle
from csp_iu.language import KnowledgeBase, Method
from csp_iu.learning.compatibility import compatibilities
from csp_iu.learning.folds import split
from csp_iu.learning.pipeline import (
    LIGHT_SMOOTHING,
    MAP_DEPTH,
    PHOTO_DEPTH,
    Statistics,
    quick_to_solve,
    require_labels,
)
from csp_iu.learning.rule_mining import propose_rules
from csp_iu.learning.rule_weights import Trial, helpful_rules
from csp_iu.learning.training_set import Example, hide_borders
from csp_iu.learning.true_masks import TrueMask, rules_borne_out
from csp_iu.learning.tuning import Outcome, ValidationScene, tune_weights
from csp_iu.metrics import truth_histogram
from csp_iu.scene import RegionGraph

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ScoredExample:
    """`label` gives what `interpret` would: the regions that it ends with, and their labels."""

    example: Example
    evidence: Evidence
    label: Callable[[KnowledgeBase], tuple[RegionGraph, Ints | None]]


class _Case(NamedTuple):
    """An example, and the units of its regions."""

    scored: ScoredExample
    units: Ints

    @property
    def scene(self) -> ValidationScene:
        example = self.scored.example
        return ValidationScene(example.graph, example.truth, self.scored.evidence)

    def under(self, kb: KnowledgeBase) -> Outcome:
        (graph, labels), scene, units = self.scored.label(kb), self.scene, self.units
        if graph is not scene.graph:
            truth = truth_histogram(graph, self.scored.example.mask, len(kb.labels))
            return Outcome(truth, labels, units[graph.parents_in(scene.graph)])
        return Outcome(scene.truth, labels, units)


def learn_from_scores(
    examples: Sequence[Callable[[], ScoredExample]], kb: KnowledgeBase
) -> Statistics:
    """Of many examples, an even sample is used."""
    first = examples[0]()
    grid = first.example.graph.geometry
    depth = kb.border_depth or (MAP_DEPTH if grid.georeference else PHOTO_DEPTH)
    kb = replace(kb, border_depth=depth, evidence=Method("scores"), settle_borders=False)
    kb = replace(kb, smoothing=0.0, states_smoothing=True)
    numbers, cases, masks = quick_to_solve(first.example, len(examples)), [], []
    for place, number in enumerate(numbers):
        progress.info("measuring scores %d of %d", place + 1, len(numbers))
        scored = examples[number]() if number else first
        example, parts = scored.example, split(scored.example, place, len(numbers), reach=0)
        cases.append(_Case(scored, parts.units))
        if mask := TrueMask.of(example.mask, kb, example.graph.geometry.georeference, example.void):
            masks.append(mask)
    read = [case.scored.example for case in cases]
    require_labels(np.sum([each.truth.sum(axis=0) for each in read], axis=0), kb)
    rules_borne_out(masks, kb)

    scenes, units = [case.scene for case in cases], [case.units for case in cases]
    labels = (scene.evidence.confidence.argmax(axis=1) for scene in scenes)
    before = Trial(list(map(Outcome, (scene.truth for scene in scenes), labels, units)))
    # Labels that hide the borders never show the harm of heavy smoothing.
    heaviest = LIGHT_SMOOTHING if (are_hidden := hide_borders(read)) else np.inf
    tuned = tune_weights(scenes, kb, compatibilities(masks, len(kb.labels)), heaviest)
    best = _trial(cases, tuned)
    # Tuning leaves out the author's rules on objects, so under those it may have done harm.
    if not best.is_no_worse_than(before) and not best.is_no_worse_than(plain := _trial(cases, kb)):
        tuned, best = kb, plain
    matrices = tuned.rules[len(kb.rules) :]
    if not are_hidden and any(may_settle(each.graph) and not each.has_regions for each in read):
        settling = replace(tuned, settle_borders=True)
        if (trial := _trial(cases, settling)).improves_on(best):
            tuned, best = settling, trial
    if rules := helpful_rules(scenes, units, tuned, propose_rules(masks, kb) if masks else []):
        ruled = replace(tuned, rules=(*tuned.rules, *(each.rule for each in rules)))
        trial = _trial(cases, ruled)
        best, rules = (trial, rules) if trial.improves_on(best) else (best, [])
    if not best.is_no_worse_than(before):
        _log.warning("Under your own rules and looks, the labels are worse than the scores' own.")
    return Statistics(
        model=None,
        balance=0.0,
        ranges={},
        rules=rules,
        matrices=list(matrices),
        smoothing=tuned.smoothing,
        border_depth=depth,
        settle_borders=tuned.settle_borders,
        bands=None,
        nodata=next((each.nodata for each in read if each.nodata is not None), None),
        validation_images=len(cases),
        left_out=parts.unit,
        hide_borders=are_hidden,
        by_evidence=before.validation,
        validation=best.validation,
    )


def _trial(cases: Sequence[_Case], kb: KnowledgeBase) -> Trial:
    outcomes = []
    for number, case in enumerate(cases, 1):
        with one_step(f"validating scores {number} of {len(cases)}"):
            outcomes.append(case.under(kb))
    return Trial(outcomes)
