"""Tune weights, and keep the rules that do no harm, by solving validation scenes.

Their evidence comes from classifiers that did not learn from them. Every choice goes by `merit`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget, one_step, progress
from csp_iu.evidence import Evidence
from csp_iu.evidence.border_pieces import may_settle
from csp_iu.grounding import Model, ground
from csp_iu.grounding.settling import cut_at_borders
from csp_iu.judge import RuleContext, offences_against
from csp_iu.language import KnowledgeBase, Rule
from csp_iu.learning.validation import Validation
from csp_iu.metrics import Agreement, correct_pixels, region_confusion, truth_histogram
from csp_iu.scene import RegionGraph
from csp_iu.solvers.optimise import optimise

_SECONDS_A_SCENE = 20.0
# Rules on objects can take long to prove, and a lawful labelling is enough to score.
_SECONDS_UNDER_OBJECT_RULES = 0.5

_WEIGHTS = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4)
_Place = tuple[int, int]  # indices into those: of the smoothing, and of the matrices' weight
_AS_GOOD = 1e-3  # Smoothing must earn its weight, by more merit than this.
# A label whose IoU reaches this is found, and is all but erased if it keeps under this share of it.
_FOUND, _LEAST_KEPT = 0.02, 2 / 3
_PRICE_OF_ERASING = 0.01  # in merit: about all that smoothing gains where the evidence is fair
_MOST_LOSS = 2e-4  # The merit that one rule may cost.
# A rule on objects sends the solver to CP-SAT when it is broken, so most scenes must obey them all.
_MOST_SLOWED = 0.25
_MOST_OBJECT_RULES = 12
# In larger scenes one that binds can take minutes, so none may, and counts are not risked at all.
_SMALL_SCENE = 2_000  # regions


class Outcome(NamedTuple):
    """The truth of an example's regions, their labels and their units."""

    truth: Ints
    labels: Ints | None
    units: Ints


@dataclass(frozen=True, eq=False)
class ValidationScene:
    """An example's regions, with their true labels and their evidence."""

    graph: RegionGraph
    truth: Ints  # (regions, labels): pixels
    evidence: Evidence
    mask: Ints | None = None  # each pixel's true label, unless the regions are not to be cut

    def model(self, kb: KnowledgeBase, penalties: Floats | float = 0.0) -> Model:
        costs = self.evidence.costs(self.graph.area) + penalties
        return ground(RuleContext(self.graph, kb), costs, self.evidence.admitted)

    def lazy_rules(self, kb: KnowledgeBase) -> list[Rule]:
        """The rules that have no tables, and so may slow the solver."""
        statements = self.model(kb).statements
        return [each.source.rule for each in statements if each.lazy and each.source.rule]

    def best_by_evidence(self) -> Ints:
        return np.asarray(np.where(self.evidence.admitted, self.evidence.confidence, -1).argmax(1))

    def optimum(
        self, kb: KnowledgeBase, penalties: Floats | float = 0.0, known: Ints | None = None
    ) -> Ints | None:
        """`penalties` (regions, labels) add to the evidence, and `known` is a labelling to beat."""
        network = self.model(kb, penalties).network
        seconds = _SECONDS_UNDER_OBJECT_RULES if network.lazy else _SECONDS_A_SCENE
        with one_step():
            solution = optimise(network, Budget(seconds), known=known)
        if solution.interrupted:
            raise KeyboardInterrupt
        return solution.labels

    def settled(self, kb: KnowledgeBase, plain: Outcome) -> Outcome:
        """What `settle_borders` makes of the optimum on this scene's regions."""
        if plain.labels is None or self.mask is None or not may_settle(self.graph):
            return plain
        cut = cut_at_borders(RuleContext(self.graph, kb), self.evidence, plain.labels)
        truth = truth_histogram(graph := cut.context.graph, self.mask, len(kb.labels))
        labels = ValidationScene(graph, truth, cut.evidence).optimum(kb, known=cut.labels)
        return Outcome(truth, labels, plain.units[graph.parents_in(self.graph)])

    def broken(self, kb: KnowledgeBase, rules: Sequence[Rule], labels: Ints | None) -> set[Rule]:
        if labels is None:
            return set()
        context = RuleContext(self.graph, kb)
        return {rule for rule in rules if len(offences_against(context, rule, labels))}

    def correct_pixels(self, labels: Ints | None) -> int:
        """How many pixels a labelling gets right."""
        return 0 if labels is None else int(correct_pixels(self.truth, labels))

    def confusion(self, labels: Ints | None) -> Ints:
        """A row for each true label, a column for each given one, and a last column for none."""
        return confusion_of(self.truth, labels)


def confusion_of(truth: Ints, labels: Ints | None) -> Ints:
    count = truth.shape[1]
    table = np.zeros((count, count + 1), np.int64)
    if labels is None:
        table[:, -1] = truth.sum(axis=0)
    else:
        table[:, :-1] = region_confusion(truth, labels)
    return table


def agreement_in(confusion: Ints) -> Agreement:
    """Of a `ValidationScene.confusion`, or a sum of them."""
    return Agreement.of(confusion[:, :-1], confusion[:, -1])


def merit(agreement: Agreement) -> float:
    """The mean of pixel accuracy and of the true labels' mean IoU.

    Accuracy alone hardly notices when thin or rare things are erased, such as poles and people.
    """
    if not (is_shown := agreement.true > 0).any():
        return 0.0
    return (agreement.accuracy + float(agreement.iou[is_shown].mean())) / 2


def labelled_pixels(scenes: Sequence[ValidationScene]) -> int:
    return max(1, sum(int(scene.truth.sum()) for scene in scenes))


def agreement_of(scenes: Sequence[ValidationScene], kb: KnowledgeBase) -> Agreement:
    """How well the optima agree with the truth."""
    return agreement_in(np.sum([scene.confusion(scene.optimum(kb)) for scene in scenes], axis=0))


def gain(before: Agreement, after: Agreement) -> float:
    """The rise in merit, less a price for each label that is all but erased.

    Merit alone would trade away a label that is seldom found, for a little of each of the others.
    No gain makes up for a fall in accuracy or in mean IoU.
    """
    old, new = before.iou[before.true > 0], after.iou[before.true > 0]
    if after.accuracy < before.accuracy or new.sum() < old.sum():
        return -math.inf
    erased = np.count_nonzero((old >= _FOUND) & (new < _LEAST_KEPT * old))
    return merit(after) - merit(before) - _PRICE_OF_ERASING * int(erased)


def tune_weights(
    scenes: Sequence[ValidationScene],
    kb: KnowledgeBase,
    matrices: Sequence[Rule],
    heaviest: float = math.inf,
) -> KnowledgeBase:
    """`kb` with the least smoothing that has about the most merit, and weighted matrices."""
    slow = scenes[0].lazy_rules(kb)  # Left out here, where every scene is solved many times.
    steps = range(sum(weight <= heaviest for weight in _WEIGHTS))

    def at(place: _Place) -> KnowledgeBase:
        smoothing, weight = (_WEIGHTS[step] for step in place)
        weighted = (replace(matrix, weight=weight) for matrix in matrices if weight)
        return replace(kb, smoothing=smoothing, rules=(*kb.rules, *weighted))

    @cache
    def agreement(place: _Place) -> Agreement:
        progress.info("trying smoothing %g and compatibility %g", *(_WEIGHTS[i] for i in place))
        quick = tuple(rule for rule in at(place).rules if rule not in slow)
        return agreement_of(scenes, replace(at(place), rules=quick))

    def score(place: _Place) -> float:
        return merit(agreement(place))

    def gentlest(places: list[_Place]) -> _Place:
        gains = {place: gain(agreement((0, 0)), agreement(place)) for place in places}
        good = (place for place in places if gains[place] >= max(gains.values()) - _AS_GOOD)
        return min(good, key=lambda place: (place[0], -gains[place]))

    places = _ascent([(step, 0) for step in steps], score)
    if matrices:
        # The matrices may help the smoothing, or do all of its work.
        step = gentlest(places)[0]
        for smoothing, first in {step: max(step - 1, 1), 0: step + 1}.items():
            places += _ascent([(smoothing, each) for each in steps[first:]], score)
    return at(gentlest(places))


def _ascent(places: list[_Place], score: Callable[[_Place], float]) -> list[_Place]:
    """These places, until two in a row are worse than an earlier one. One may be so by chance."""
    for count in range(3, len(places)):
        scores = list(map(score, places[:count]))
        if max(scores[-2:]) < max(scores) - _AS_GOOD:
            return places[:count]
    return places


def by_evidence(scenes: Sequence[ValidationScene], units: Sequence[Ints]) -> Validation:
    pairs = zip(scenes, units, strict=True)
    return Validation.of((scene.truth, scene.best_by_evidence(), own) for scene, own in pairs)


def settle_if_better(
    scenes: Sequence[ValidationScene], units: Sequence[Ints], kb: KnowledgeBase
) -> tuple[bool, Validation]:
    """Whether settling the borders beats the optimum on regions, and the winner's validation."""
    plain, settled = [], []
    for number, (scene, own) in enumerate(zip(scenes, units, strict=True), 1):
        progress.info("validating image %d of %d", number, len(scenes))
        plain.append(Outcome(scene.truth, scene.optimum(kb), own))
        settled.append(scene.settled(kb, plain[-1]))
    before, after = Validation.of(plain), Validation.of(settled)
    return (True, after) if after.beats(before) else (False, before)


def harmless_rules(
    scenes: Sequence[ValidationScene], kb: KnowledgeBase, rules: Sequence[Rule]
) -> list[Rule]:
    """The rules that can join `kb` and leave the scenes feasible, quick and as well labelled."""
    if not rules:
        return []
    progress.info("trying %d rules", len(rules))
    before = [scene.optimum(kb) for scene in scenes]
    broken = [scene.broken(kb, rules, labels) for scene, labels in zip(scenes, before, strict=True)]
    kept = _quick_rules(scenes[0], kb, rules, broken)
    tables = [scene.confusion(labels) for scene, labels in zip(scenes, before, strict=True)]
    total = np.sum(tables, axis=0)
    least = merit(agreement_in(total)) - _MOST_LOSS
    while kept:
        # A rule answers for all that changes in the scenes that broke it.
        stricter, totals = replace(kb, rules=(*kb.rules, *kept)), dict.fromkeys(kept, total)
        for scene, table, culprits in zip(scenes, tables, broken, strict=True):
            if culprits := culprits.intersection(kept):
                change = scene.confusion(scene.optimum(stricter)) - table
                totals |= {rule: totals[rule] + change for rule in culprits}
        merits = {rule: merit(agreement_in(totals[rule])) for rule in kept}
        worst = min(kept, key=merits.__getitem__)
        if merits[worst] >= least:
            break
        kept.remove(worst)
    return kept


def _quick_rules(
    scene: ValidationScene, kb: KnowledgeBase, rules: Sequence[Rule], broken: list[set[Rule]]
) -> list[Rule]:
    """All rules on regions, and of those on objects the ones that are broken least often."""
    lazy = scene.lazy_rules(replace(kb, rules=tuple(rules)))
    is_small = len(scene.graph) <= _SMALL_SCENE
    candidates = (rule for rule in lazy if is_small or rule.tally is None)
    most_slowed = _MOST_SLOWED * len(broken) if is_small else 0
    chosen: set[Rule] = set()
    times_broken = {rule: sum(rule in each for each in broken) for rule in candidates}
    for rule in sorted(times_broken, key=lambda rule: (times_broken[rule], not rule.is_hard)):
        slowed = sum(not each.isdisjoint({*chosen, rule}) for each in broken)
        if slowed <= most_slowed and len(chosen) < _MOST_OBJECT_RULES:
            chosen.add(rule)
    return [rule for rule in rules if rule in chosen or rule not in lazy]
