"""The fewest rules that are proved to leave no scene of some kind."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from csp_iu.budget import Budget
from csp_iu.language import Rule, Source
from csp_iu.verification.degeneracy import NO_ROOM, Room
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.proofs import consequences
from csp_iu.verification.proofs.topology import is_flat
from csp_iu.verification.subsets import minimal_conflict

if TYPE_CHECKING:
    from csp_iu.verification.proofs.prover import Prover

# The prover's model grows with the square of the number of labels.
MOST_LABELS_IN_A_PROOF = 100


class Goal(NamedTuple):
    """The scenes in question: whether they may have ignored pixels, and what they must show."""

    may_ignore: bool
    label: int | None = None
    room: Room = NO_ROOM


class Refutation(NamedTuple):
    """`sources` are the statements behind the rules. Some rules may be `derived` from looks."""

    rules: tuple[Rule, ...]
    sources: tuple[Source, ...]
    is_derived: bool
    holds_in_a_volume: bool


class Refuter:
    """`labels` are those that some region can look like. Any other would imply anything."""

    def __init__(
        self, space: FeatureSpace, labels: Sequence[int], budget: Budget, only_masks: bool = False
    ) -> None:
        self._space, self._labels, self._budget = space, labels, budget
        self._only_masks = only_masks
        self._of_looks = consequences.of_looks(space, labels, budget.portion(0.25))
        self.rules = [*(rule for rule in space.kb.rules if rule.is_hard), *self._of_looks]

    @cached_property
    def of_masks(self) -> "Refuter":
        """One that leaves out shapes that overlap, and instances."""
        if is_flat(self._space.kb):
            return self
        return Refuter(self._space, self._labels, self._budget, only_masks=True)

    def refutes(self, goal: Goal, rules: Sequence[Rule] | None = None) -> bool | None:
        if len(self._space.kb.labels) > MOST_LABELS_IN_A_PROOF or self._budget.spent:
            return None
        rules = self._premises if rules is None else rules
        return self._prover.refutes(rules, goal.label, goal.may_ignore, self._budget, goal.room)

    def refutation(self, goal: Goal) -> Refutation | None:
        conflict = minimal_conflict(
            self._premises, lambda few: self.refutes(goal, few), self._budget
        )
        if conflict is None:
            return None
        rules = conflict.items
        stated = (self._derived.get(rule, (rule.source,)) for rule in rules)
        sources = tuple(dict.fromkeys(chain.from_iterable(stated)))
        is_derived = any(rule in self._derived for rule in rules)
        return Refutation(rules, sources, is_derived, self._holds_in_a_volume(goal, rules))

    def _holds_in_a_volume(self, goal: Goal, rules: Sequence[Rule]) -> bool:
        """Whether the rules are refuted there too, and follow from the same statements."""
        if self._space.ndim > 2:
            return True
        if self._budget.spent:
            return False
        volume = self._in_a_volume
        if any(volume._derived.get(rule) != self._derived.get(rule) for rule in rules):
            return False
        return bool(volume.refutes(goal, rules))

    @cached_property
    def _in_a_volume(self) -> "Refuter":
        return Refuter(self._space.in_a_volume, self._labels, self._budget, self._only_masks)

    @cached_property
    def _derived(self) -> consequences.Consequences:
        budget = self._budget.portion(0.25)
        return self._of_looks | consequences.of_conditions(self._space, self._labels, budget)

    @cached_property
    def _premises(self) -> tuple[Rule, ...]:
        return tuple(dict.fromkeys([*self.rules, *self._derived]))

    @cached_property
    def _prover(self) -> "Prover":
        from csp_iu.verification.proofs.prover import Prover

        kb = replace(self._space.kb, rules=self._premises)
        return Prover(kb, self._space.ndim, only_masks=self._only_masks)
