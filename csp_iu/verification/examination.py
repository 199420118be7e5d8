"""All the checks on one knowledge base. Witnesses and proofs are sought in turn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Literal

import numpy as np

from csp_iu.arrays import Floats, Ints
from csp_iu.budget import Budget, progress
from csp_iu.language import KnowledgeBase, Rule
from csp_iu.verification import lint
from csp_iu.verification.findings import Finding
from csp_iu.verification.looks.admission import appearance
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.proofs import consequences
from csp_iu.verification.proofs.implication import implied_rules
from csp_iu.verification.subsets import minimal_conflict
from csp_iu.verification.witnesses.layouts import Layouts
from csp_iu.verification.witnesses.witness_search import Witness, WitnessSearch

if TYPE_CHECKING:
    from csp_iu.verification.proofs.prover import Prover

# The prover's model grows with the square of the number of labels.
MOST_LABELS_IN_A_PROOF = 100
_GRIDS_TO_CONFIRM = 40
_SECONDS_FOR_A_GLANCE, _SECONDS_FOR_A_GRID, _SECONDS_TO_CONFIRM = 0.3, 2.0, 10.0


@dataclass(frozen=True, eq=False)
class Verification:
    """Errors come first among the findings. `witnesses` has a scene that shows each label."""

    kb: KnowledgeBase
    findings: tuple[Finding, ...]
    witnesses: dict[str, Witness]
    seconds: float

    @property
    def status(self) -> Literal["consistent", "inconsistent", "undecided"]:
        if any(finding.severity == "error" for finding in self.findings):
            return "inconsistent"
        is_open = any(finding.kind == "undecided" for finding in self.findings)
        return "undecided" if is_open else "consistent"

    @property
    def witness(self) -> Witness | None:
        """The witness with most labels."""
        return max(self.witnesses.values(), key=lambda each: len(each.labels), default=None)

    def __repr__(self) -> str:
        return f"<Verification of '{self.kb.name}': {self.status}, {len(self.findings)} finding(s)>"


def examine(kb: KnowledgeBase, budget: Budget) -> Verification:
    space = FeatureSpace(kb)
    findings = lint.check_names(space)
    appearances = [appearance(space, label, budget) for label in kb.labels]
    findings += [finding for each in appearances for finding in each.findings]
    unlookable = {each.labels[0] for each in findings if each.severity == "error"}
    on_scenes, found = _Inquiry(space, [each.colours for each in appearances], budget).run()
    findings += [
        *on_scenes,
        *lint.clashing_matrices(kb),
        *implied_rules(kb, budget),
        *lint.twin_labels(kb, budget),
        *lint.single_region_objects(kb),
        *lint.areas_of_groups(kb),
    ]
    first = {label: witness for witness in found[::-1] for label in witness.labels}
    witnesses = {
        name: first[label]
        for label, name in enumerate(kb.label_names)
        if label in first and name not in unlookable
    }
    findings.sort(key=lambda finding: finding.severity)
    return Verification(kb, tuple(findings), witnesses, budget.elapsed)


def _labels_in(rules: Iterable[Rule]) -> list[int]:
    return sorted({label for rule in rules for label in rule.labels})


class _Inquiry:
    """Gives each label a witness, an error, or else a warning that it is undecided."""

    def __init__(self, space: FeatureSpace, colours: Sequence[Floats], budget: Budget) -> None:
        self._space, self._colours, self._budget = space, colours, budget
        self._kb, self._names = space.kb, space.kb.label_names
        # A label that no region can look like has its own error, and would imply anything.
        self._lookable = [label for label, examples in enumerate(colours) if len(examples)]
        self._of_looks = consequences.of_looks(space, self._lookable, budget.portion(0.25))
        self._rules = [*(rule for rule in space.kb.rules if rule.is_hard), *self._of_looks]
        self._may_ignore = bool(space.kb.ignore)

    def run(self) -> tuple[list[Finding], list[Witness]]:
        layouts = Layouts(self._rules, self._may_ignore)
        search = WitnessSearch(
            self._space, self._rules, self._colours, set(range(len(self._names)))
        )
        search.run(layouts.quick(), self._budget, _SECONDS_FOR_A_GLANCE)
        findings = []
        if not search.found:
            if error := self._refutation(None, self._may_ignore):
                return [error], []
            if self._may_ignore and (warning := self._refutation(None, may_ignore=False)):
                findings.append(warning)
        for label in sorted(search.wanted):
            if error := self._refutation(label, self._may_ignore):
                findings.append(error)
                search.wanted.remove(label)
        many = _labels_in(rule for rule in self._rules if rule.tally and rule.tally.least > 1)
        if search.wanted and many:
            search.tile(self._motifs(layouts, many), layouts, self._budget.portion(0.5))
        search.run(layouts.thorough(), self._budget, _SECONDS_FOR_A_GRID)
        if search.wanted:
            findings.append(self._undecided(search))
        return findings, search.found

    def _motifs(self, layouts: Layouts, many: Sequence[int]) -> list[Ints]:
        """Each label alone, or round a speck of `many`, and scenes that obey all but counts."""
        labels = range(len(self._names))
        rules = [rule for rule in self._rules if rule.tally is None]
        search = WitnessSearch(self._space, rules, self._colours, set(labels))
        search.run(layouts.quick(), self._budget, _SECONDS_FOR_A_GLANCE)
        plain = [np.array([[label]]) for label in labels]
        specks = [np.pad([[a]], 1, constant_values=b) for a in many for b in labels if a != b]
        return [*plain, *specks, *(each.cells for each in search.found)]

    @cached_property
    def _derived(self) -> consequences.Consequences:
        budget = self._budget.portion(0.25)
        return self._of_looks | consequences.of_conditions(self._space, self._lookable, budget)

    @cached_property
    def _premises(self) -> tuple[Rule, ...]:
        return tuple(dict.fromkeys([*self._rules, *self._derived]))

    @cached_property
    def _prover(self) -> "Prover":
        from csp_iu.verification.proofs.prover import Prover

        return Prover(replace(self._kb, rules=self._premises), self._space.ndim)

    @cached_property
    def _in_a_volume(self) -> "_Inquiry":
        """For its proofs only, since witnesses are planar."""
        return _Inquiry(self._space.in_a_volume, self._colours, self._budget)

    def _refutation(self, label: int | None, may_ignore: bool) -> Finding | None:
        if len(self._names) > MOST_LABELS_IN_A_PROOF or self._budget.spent:
            return None
        progress.info("looking for a contradiction")

        def is_refuted(rules: Sequence[Rule]) -> bool:
            return self._prover.refutes(rules, label, may_ignore, self._budget)

        if (conflict := minimal_conflict(self._premises, is_refuted, self._budget)) is None:
            return None
        # This comes first, since describing seeks witnesses and may use up the time.
        is_general = self._holds_in_a_volume(conflict.items, label, may_ignore)
        finding = self._described(conflict.items, label, may_ignore)
        return finding if is_general else finding.in_the_plane()

    def _holds_in_a_volume(
        self, rules: Sequence[Rule], label: int | None, may_ignore: bool
    ) -> bool:
        """Whether the rules are refuted there too, and follow from the same statements."""
        if self._budget.spent:
            return False
        volume = self._in_a_volume
        if any(volume._derived.get(rule) != self._derived.get(rule) for rule in rules):
            return False
        return volume._prover.refutes(rules, label, may_ignore, self._budget)

    def _described(self, rules: Sequence[Rule], label: int | None, may_ignore: bool) -> Finding:
        stated = (self._derived.get(rule, (rule.source,)) for rule in rules)
        sources = tuple(dict.fromkeys(chain.from_iterable(stated)))
        is_derived = any(rule in self._derived for rule in rules)
        these = "these rules together" if len(sources) > 1 else "this rule"
        if not set(sources) <= {rule.source for rule in self._kb.rules}:
            these = "these rules and looks together"
        names = tuple(self._names[a] for a in (_labels_in(rules) if label is None else [label]))
        if may_ignore != self._may_ignore:
            message = f"only a scene with ignored pixels can obey {these}"
            return Finding("warning", "needs ignored pixels", message, names, sources)
        if label is None:
            kind, message = "contradiction", f"no scene can obey {these}"
        else:
            kind, message = "absent label", f"{names[0]} can appear in no scene that obeys {these}"
        if not may_ignore and not self._prover.refutes(rules, label, True, self._budget):
            message += " (if your scenes have unlabelled pixels, declare `ignore`)"
        if len(sources) > 1:
            is_minimal = not is_derived and all(
                self._has_witness(rules, rule, label) for rule in rules
            )
            message += "; without any one, a scene exists" if is_minimal else "; fewer may suffice"
        return Finding("error", kind, message, names, sources)

    def _has_witness(self, rules: Sequence[Rule], dropped: Rule, label: int | None) -> bool:
        """A failed proof does not show that a rule is needed for the conflict. A scene does."""
        rest = [rule for rule in rules if rule is not dropped]
        wanted = set(range(len(self._names))) if label is None else {label}
        search = WitnessSearch(self._space, rest, self._colours, wanted)
        layouts = Layouts(rest, self._may_ignore)
        grids = islice(chain(layouts.quick(), layouts.thorough()), _GRIDS_TO_CONFIRM)
        budget = Budget(min(self._budget.remaining, _SECONDS_TO_CONFIRM))
        search.run(grids, budget, _SECONDS_FOR_A_GRID, just_one=True)
        return bool(search.found)

    def _undecided(self, search: WitnessSearch) -> Finding:
        names = tuple(self._names[label] for label in sorted(search.wanted))
        shown = f" and shows {' or '.join(names)}" if search.found else ""
        reason = "the time ran out" if self._budget.spent else "no proof that there is none"
        message = (
            f"found no scene that obeys the rules{shown} on grids of up to "
            f"{search.largest[0]}x{search.largest[1]} cells, and {reason}"
        )
        return Finding("warning", "undecided", message, names)
