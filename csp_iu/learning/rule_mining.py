"""Rules from masks, with their support and their weights. The judge does the counting."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from csp_iu.arrays import Bools
from csp_iu.budget import progress
from csp_iu.judge import offences_against
from csp_iu.language import KnowledgeBase, Rule, add_rules
from csp_iu.learning.census import Census
from csp_iu.learning.rule_choice import FOR_CHECKING, FOR_SOLVING, Choice, Chooser, Repertoire
from csp_iu.learning.trials import MOST_EXCEPTIONS, Claim
from csp_iu.learning.true_masks import TrueMask

# By the rule of three, 30 images without exception put the chance of one below a tenth.
LEAST_IMAGES = 30
_LEAST_SUPPORT = 0.99  # of a hard rule
_FOLDS = 5
_MOST_REFUSED = 0.02  # The share of the masks left out that all hard rules together may refuse.

# A rule that compares less is likelier to hold in new masks.
_Risk = tuple[bool, Claim, float]


@dataclass(frozen=True)
class Proposal:
    """A rule, how many masks obey it, and how many could have broken it.

    Where the masks are few, their objects are `counted` instead.
    """

    rule: Rule
    obeyed: int
    tested: int
    counted: str = "masks"

    @property
    def exceptions(self) -> int:
        return self.tested - self.obeyed

    @property
    def is_reliable(self) -> bool:
        """Whether it could be hard, if it were the only rule that was tried."""
        return self.tested >= LEAST_IMAGES and self.obeyed >= _LEAST_SUPPORT * self.tested

    @property
    def support(self) -> str:
        return f"{self.obeyed} of {self.tested} {self.counted}"

    def softened(self) -> Self:
        """Its weight is the log odds that it is obeyed, by Laplace's rule of succession."""
        log_odds = math.log((self.obeyed + 1) / (self.exceptions + 1))
        return replace(self, rule=replace(self.rule, weight=round(log_odds, 1)))


def propose_rules(masks: Sequence[TrueMask], kb: KnowledgeBase) -> list[Proposal]:
    """Rules to check masks by, label by label."""
    if not any(len(mask.labels) for mask in masks):
        return []
    return list(_proposals(masks, kb, FOR_CHECKING))


def propose_for_solving(masks: Sequence[TrueMask], kb: KnowledgeBase) -> list[Proposal]:
    """Reliable rules that are quick to solve. Validation must yet show that they do no harm."""
    if len(masks) < LEAST_IMAGES:
        return []
    proposals = _proposals(masks, kb, FOR_SOLVING)
    return [replace(each, counted="images") for each in proposals if each.is_reliable]


def _proposals(
    masks: Sequence[TrueMask], kb: KnowledgeBase, repertoire: Repertoire
) -> Iterator[Proposal]:
    """Those that masks left out would obey are hard, and the others soft."""
    chooser = Chooser(Census(masks, len(kb.labels)), kb.label_names, repertoire)
    too_risky, every = _least_unsafe_risk(chooser), np.ones(len(masks), np.bool_)
    for choice, proposal in _supported(chooser, kb):
        may_be_hard = proposal.is_reliable and choice.claim is not Claim.BOUND
        if may_be_hard and too_risky is not None and _risk(choice, every) < too_risky:
            yield proposal
        else:
            yield proposal.softened()


def _supported(chooser: Chooser, kb: KnowledgeBase) -> Iterator[tuple[Choice, Proposal]]:
    """The choices from all masks that `kb` does not have yet, as hard rules."""
    progress.info("choosing rules")
    own = {rule.source.text.casefold().rstrip(".") for rule in kb.rules}
    every = chooser.choose(np.ones(len(chooser.census.masks), np.bool_))
    choices = [each for each in every if each.sentence.casefold() not in own]
    rules = add_rules(replace(kb, rules=()), [each.sentence for each in choices]).rules
    for number, (choice, rule) in enumerate(zip(choices, rules, strict=True), 1):
        progress.info("counting the support of rule %d of %d", number, len(rules))
        proposal = _counted(rule, choice, chooser)
        # The census only approximates some rules on instances and on shapes that overlap.
        if proposal.exceptions <= MOST_EXCEPTIONS * proposal.tested:
            yield choice, proposal


def _counted(rule: Rule, choice: Choice, chooser: Chooser) -> Proposal:
    masks, tested = chooser.census.masks, len(choice.tested)
    if not chooser.counts_objects:
        return Proposal(rule, sum(masks[each].obeys(rule) for each in choice.tested), tested)
    offenders = 0
    for mask in masks:
        regions = np.unique(offences_against(mask.context, rule, mask.labels).regions)
        offenders += int((mask.labels[regions] == choice.label).sum())
    return Proposal(rule, tested - offenders, tested, "objects")


def _risk(choice: Choice, known: Bools) -> _Risk:
    """Whether known masks break it, the kind of its claim, and the share that do not test it."""
    untested = 1 - known[choice.tested].sum() / known.sum()
    return bool(known[choice.broken].any()), choice.claim, float(untested)


def _least_unsafe_risk(chooser: Chooser) -> _Risk | None:
    """Rules below this risk may be hard. None if the masks are too few to tell.

    That is judged by cross-validation, with the rules chosen afresh for each fold: among thousands
    of sentences, some hold in all known masks by chance.
    """
    count = len(chooser.census.masks)
    if count < LEAST_IMAGES:
        return None
    refusals: dict[int, _Risk] = {}  # for each mask, the safest rule that it breaks when left out
    # Neighbours stay together, since the frames of a video would vouch for each other.
    for fold in np.array_split(np.arange(count), _FOLDS):
        progress.info("trying the rules on masks that are left out")
        known = np.ones(count, np.bool_)
        known[fold] = False
        for choice in chooser.choose(known):
            tests, exceptions = known[choice.tested].sum(), known[choice.broken].sum()
            is_tested = tests >= LEAST_IMAGES * known.mean() and choice.claim is not Claim.BOUND
            if is_tested and exceptions <= (1 - _LEAST_SUPPORT) * tests:
                risk = _risk(choice, known)
                for mask in np.intersect1d(choice.broken, fold).tolist():
                    refusals[mask] = min(risk, refusals.get(mask, risk))
    ranked, allowed = sorted(refusals.values()), round(_MOST_REFUSED * count)
    return ranked[allowed] if len(ranked) > allowed else (True, Claim.BOUND, 0)
