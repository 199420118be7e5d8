"""The rules that improve the evidence, each at its best weight.

A search under a rule on objects takes seconds, and there are many to try. So such a rule is
linearised: its present offenders pay its weight for keeping their labels. That takes milliseconds,
and is only a forecast.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import progress
from csp_iu.judge import RuleContext, offences_against
from csp_iu.language import KnowledgeBase, Rule
from csp_iu.learning.rule_mining import Proposal
from csp_iu.learning.tuning import Outcome, ValidationScene, agreement_in, confusion_of, gain
from csp_iu.learning.validation import Validation
from csp_iu.metrics import Agreement

_WEIGHTS = (0.3, 1.0, 3.0)  # They overturn odds of 4 to 3, of e to 1, and of 20 to 1.
_AS_IF_HARD = 14.0  # more than any evidence can charge for a pixel
_MOST_TRIED, _MOST_KEPT = 16, 8
# Many rules are tried, and each fits these masks. A gain in one image alone is one standard error.
_ERRORS = 2
_LEAST_GAIN = 1e-3  # in merit. Each addition slows `interpret`, so it must be worth that.


@dataclass(frozen=True, eq=False)
class Trial:
    """One way of labelling all the examples."""

    outcomes: Sequence[Outcome]

    @cached_property
    def agreement(self) -> Agreement:
        tables = [confusion_of(truth, labels) for truth, labels, _ in self.outcomes]
        return agreement_in(np.sum(tables, axis=0))

    @cached_property
    def validation(self) -> Validation:
        return Validation.of(self.outcomes)

    def is_no_worse_than(self, other: "Trial") -> bool:
        own, theirs = self.validation, other.validation
        is_as_accurate = own.accuracy.value >= theirs.accuracy.value
        return is_as_accurate and own.mean_iou.value >= theirs.mean_iou.value

    def improves_on(self, other: "Trial", errors: float = 1) -> bool:
        """By enough to matter, by so many standard errors, and at no loss."""
        return (
            gain(other.agreement, self.agreement) >= _LEAST_GAIN
            and self.validation.beats(other.validation, errors)
            and self.is_no_worse_than(other)
        )


class _Forecast(NamedTuple):
    """A scene's optimum, where the rules on objects are `penalties` (regions, labels)."""

    scene: ValidationScene
    context: RuleContext
    penalties: Floats
    labels: Ints | None

    @classmethod
    def of(cls, scene: ValidationScene, kb: KnowledgeBase) -> Self:
        penalties = np.zeros(scene.truth.shape)
        return cls(scene, RuleContext(scene.graph, kb), penalties, scene.optimum(kb))

    def offenders(self, rule: Rule) -> Ints:
        if self.labels is None:
            return np.zeros(0, np.int64)
        offences = offences_against(self.context, rule, self.labels)
        return np.unique(offences.regions[: 0 if offences.is_shortfall else None])

    def surplus_of_errors(self, rule: Rule) -> int:
        """The wrong pixels of a rule's offenders, less the right ones."""
        truth, regions = self.scene.truth, self.offenders(rule)
        right = 0 if self.labels is None else truth[regions, self.labels[regions]].sum()
        return int(truth[regions].sum() - 2 * right)

    def under(self, kb: KnowledgeBase, rule: Rule, regions: Ints, is_lazy: bool) -> Self:
        """`regions` break the new rule. `kb` holds it already, unless it is lazy."""
        if self.labels is None or not len(regions):
            return self
        penalties = self.penalties.copy()
        if is_lazy:
            weight = rule.weight or _AS_IF_HARD
            penalties[regions, self.labels[regions]] += weight * self.scene.graph.area[regions]
        return self._replace(penalties=penalties, labels=self.scene.optimum(kb, penalties))


def helpful_rules(
    scenes: Sequence[ValidationScene],
    units: Sequence[Ints],
    kb: KnowledgeBase,
    proposals: Sequence[Proposal],
) -> list[Proposal]:
    """Add rules greedily, each made stricter for as long as that does not lose."""
    rules = (*kb.rules, *(each.rule for each in proposals))
    lazy = scenes[0].lazy_rules(replace(kb, rules=rules))
    kb = replace(kb, rules=tuple(rule for rule in kb.rules if rule not in lazy))

    def trial_of(forecasts: Sequence[_Forecast]) -> Trial:
        pairs = zip(forecasts, units, strict=True)
        return Trial([Outcome(each.scene.truth, each.labels, own) for each, own in pairs])

    kept, forecasts = list[Proposal](), [_Forecast.of(scene, kb) for scene in scenes]
    for proposal in _promising(forecasts, proposals):
        progress.info("trying %s", proposal.rule.source.text)
        offenders = [each.offenders(proposal.rule) for each in forecasts]
        before = best = trial_of(forecasts)
        is_lazy, choice = proposal.rule in lazy, None
        for rule in _ever_stricter(proposal.rule):
            tables = kb if is_lazy else replace(kb, rules=(*kb.rules, rule))
            pairs = zip(forecasts, offenders, strict=True)
            tried = [each.under(tables, rule, regions, is_lazy) for each, regions in pairs]
            if gain(best.agreement, (trial := trial_of(tried)).agreement) < 0:
                break
            if trial.improves_on(before, _ERRORS):
                best, choice = trial, (rule, tables, tried)
        if choice is not None:
            rule, kb, forecasts = choice
            kept.append(replace(proposal, rule=rule))
        if len(kept) == _MOST_KEPT:
            break
    return kept


def _promising(forecasts: Sequence[_Forecast], proposals: Sequence[Proposal]) -> list[Proposal]:
    """Those whose offenders are mostly wrong, by the most pixels first."""
    surpluses = [sum(each.surplus_of_errors(one.rule) for each in forecasts) for one in proposals]
    order = np.argsort(np.negative(surpluses), kind="stable")[:_MOST_TRIED]
    return [proposals[place] for place in order if surpluses[place] > 0]


def _ever_stricter(rule: Rule) -> Iterator[Rule]:
    """It ends as hard only if it was proposed so, since new masks would obey it."""
    yield from (replace(rule, weight=weight) for weight in _WEIGHTS)
    if rule.is_hard:
        yield rule
