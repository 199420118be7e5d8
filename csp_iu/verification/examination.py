"""All the checks on one knowledge base. Witnesses and proofs are sought in turn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

from csp_iu.arrays import Floats
from csp_iu.budget import Budget, progress
from csp_iu.language import KnowledgeBase, Rule, Source
from csp_iu.language.dimensions import dimensions_of
from csp_iu.verification import degeneracy, lint
from csp_iu.verification.findings import Finding
from csp_iu.verification.looks.admission import appearance
from csp_iu.verification.looks.feature_space import FeatureSpace
from csp_iu.verification.proofs.implication import implied_rules
from csp_iu.verification.proofs.topology import is_flat
from csp_iu.verification.refutation import Goal, Refutation, Refuter
from csp_iu.verification.witnesses.strategy import Strategy
from csp_iu.verification.witnesses.witness import Witness
from csp_iu.verification.witnesses.witness_search import WitnessSearch

_GRIDS_TO_CONFIRM, _SECONDS_TO_CONFIRM = 32, 10.0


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
    ndim = dimensions_of(kb)
    # Subsets of its rules, which proofs and searches make, must stay in its dimensions.
    space = FeatureSpace(replace(kb, states_volume=ndim > 2), ndim)
    findings = lint.check_names(space)
    appearances = [appearance(space, label, budget) for label in kb.labels]
    findings += [finding for each in appearances for finding in each.findings]
    unlookable = {each.labels[0] for each in findings if each.severity == "error"}
    on_scenes, found = _Inquiry(space, [each.colours for each in appearances], budget).run()
    findings += [
        *on_scenes,
        *lint.clashing_matrices(kb),
        *implied_rules(space.kb, budget, space.ndim),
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


def _qualified(finding: Finding, proof: Refutation) -> Finding:
    """A finding with the statements that prove it, and the dimensions in which they do."""
    finding = replace(finding, rules=proof.sources)
    return finding if proof.holds_in_a_volume else finding.in_the_plane()


def _labels_in(rules: Iterable[Rule]) -> list[int]:
    return sorted({label for rule in rules for label in rule.labels})


class _Inquiry:
    """Gives each label a witness, an error, or else a warning that it is undecided.

    A label that its author has banned needs none of these.
    """

    def __init__(self, space: FeatureSpace, colours: Sequence[Floats], budget: Budget) -> None:
        self._space, self._colours, self._budget = space, colours, budget
        self._kb, self._names = space.kb, space.kb.label_names
        lookable = [label for label, examples in enumerate(colours) if len(examples)]
        self._refuter = Refuter(space, lookable, budget)
        self._rules, self._may_ignore = self._refuter.rules, bool(space.kb.ignore)
        banned = degeneracy.banned_labels(self._rules)
        self._labels = [label for label in range(len(self._names)) if label not in banned]

    def run(self) -> tuple[list[Finding], list[Witness]]:
        strategy = Strategy(self._space, self._rules, self._colours, self._labels, self._budget)
        search = strategy.search
        search.refuse_unfit_rules(strategy.layouts)
        strategy.glance()
        has_instances = self._kb.instance_label is not None
        if has_instances:  # Only this search draws instances that touch, so it goes before proofs.
            strategy.search_locally()
        # A proof for each label is slow, so one for all of them together comes first.
        together = Goal(self._may_ignore, room=degeneracy.Room(tuple(search.wanted)))
        is_suspect = bool(search.wanted) and self._refuter.of_masks.refutes(together)
        findings = self._obstacles(search) if is_suspect else []
        if not has_instances:
            strategy.search_locally()
        if is_suspect is None and search.wanted:
            findings += self._obstacles(search)
        strategy.search_grids()
        if search.wanted:
            findings.append(self._undecided(search))
        is_hopeless = any(finding.kind == "contradiction" for finding in findings)
        has_gaps = all((each.cells < 0).any() for each in search.found)
        if self._may_ignore and has_gaps and not is_hopeless:
            findings[:0] = filter(None, [self._refutation(Goal(may_ignore=False))])
        return findings + self._degeneracies(search.found), search.found

    def _obstacles(self, search: WitnessSearch) -> list[Finding]:
        """Take from a search the labels that it is proved never to find."""
        if not search.found and (finding := self._obstacle(None)):
            search.wanted.clear()
            return [finding]
        found = {label: self._obstacle(label) for label in sorted(search.wanted)}
        search.wanted -= {label for label, finding in found.items() if finding}
        return list(filter(None, found.values()))

    def _obstacle(self, label: int | None) -> Finding | None:
        """Why no witness will be found: there is no such scene, or none that is a plain mask."""
        goal = Goal(self._may_ignore, label)
        if (error := self._refutation(goal)) or is_flat(self._kb):
            return error
        if (proof := self._refuter.of_masks.refutation(goal)) is None:
            return None
        shown = "" if label is None else f" and shows {self._names[label]}"
        message = (
            f"no plain mask obeys {self._these(proof)}{shown}; shapes that overlap, or instances "
            "that touch, may do so, but no such witness was found"
        )
        return _qualified(Finding("warning", "undecided", message, self._named(goal, proof)), proof)

    def _refutation(self, goal: Goal) -> Finding | None:
        progress.info("looking for a contradiction")
        if (proof := self._refuter.refutation(goal)) is None:
            return None
        these, names = self._these(proof), self._named(goal, proof)
        if goal.may_ignore != self._may_ignore:
            message = f"only a scene with ignored pixels can obey {these}"
            return _qualified(Finding("warning", "needs ignored pixels", message, names), proof)
        if goal.label is None:
            kind, message = "contradiction", f"no scene can obey {these}"
        else:
            kind, message = "absent label", f"{names[0]} can appear in no scene that obeys {these}"
        if not goal.may_ignore and not self._refuter.refutes(Goal(True, goal.label), proof.rules):
            message += " (if your scenes have unlabelled pixels, declare `ignore`)"
        if len(proof.sources) > 1:
            is_minimal = not proof.is_derived and all(
                self._has_witness(proof.rules, rule, goal.label) for rule in proof.rules
            )
            message += "; without any one, a scene exists" if is_minimal else "; fewer may suffice"
        return _qualified(Finding("error", kind, message, names), proof)

    def _these(self, proof: Refutation) -> str:
        if not set(proof.sources) <= {rule.source for rule in self._kb.rules}:
            return "these rules and looks together"
        return "these rules together" if len(proof.sources) > 1 else "this rule"

    def _named(self, goal: Goal, proof: Refutation) -> tuple[str, ...]:
        labels = goal.room.shown or _labels_in(proof.rules)
        return tuple(self._names[a] for a in (labels if goal.label is None else [goal.label]))

    def _degeneracies(self, found: Sequence[Witness]) -> list[Finding]:
        """Flaws that every scene has or, failing that, every scene with some label or pair."""
        shown = sorted({label for witness in found for label in witness.labels})
        if not (shown and self._rules) or self._has_room(shown, shown):
            return []
        if warning := self._degeneracy((), shown):
            return [warning]
        of_labels = {label: self._degeneracy((label,), shown) for label in shown}
        sound = {label for label, warning in of_labels.items() if warning is None}
        pairs = (pair for pair in degeneracy.companions(self._rules) if set(pair) <= sound)
        of_pairs = (self._degeneracy(pair, shown) for pair in dict.fromkeys(pairs))
        # Many labels may have one fault, as all those of an order do.
        warnings: dict[tuple[Source, ...], Finding] = {}
        for warning in filter(None, chain(of_labels.values(), of_pairs)):
            warnings.setdefault(warning.rules, warning)
        return list(warnings.values())

    def _has_room(self, labels: Sequence[int], shown: Sequence[int]) -> bool:
        """Whether a scene with these labels may have no flaw, for all that can be proved."""
        room = degeneracy.ample(labels, len(shown))
        return not self._refuter.refutes(Goal(self._may_ignore, room=room))

    def _degeneracy(self, labels: tuple[int, ...], shown: Sequence[int]) -> Finding | None:
        if self._has_room(labels, shown):
            return None
        together = " and ".join(self._names[label] for label in labels)
        for flaw, room in degeneracy.flaws(labels, len(shown)).items():
            goal = Goal(self._may_ignore, room=room)
            if (proof := self._refuter.refutation(goal)) is None:
                continue
            if any(map(degeneracy.keeps_labels_apart, proof.rules)) and room.is_about_labels:
                return None
            lead = f"only scenes {flaw} obey" if flaw else "no scenes obey"
            message = f"{lead} {self._these(proof)}" + f" and show {together}" * bool(labels)
            finding = Finding("warning", "degenerate", message, self._named(goal, proof))
            return _qualified(finding, proof)
        return None

    def _has_witness(self, rules: Sequence[Rule], dropped: Rule, label: int | None) -> bool:
        """A failed proof does not show that a rule is needed for the conflict. A scene does."""
        rest = [rule for rule in rules if rule is not dropped]
        if not is_flat(self._kb) and self._refuter.of_masks.refutes(Goal(True, label), rest):
            return False
        wanted = range(len(self._names)) if label is None else [label]
        budget = Budget(min(self._budget.remaining, _SECONDS_TO_CONFIRM))
        strategy = Strategy(self._space, rest, self._colours, wanted, budget, just_one=True)
        strategy.glance()
        strategy.search_locally()
        strategy.search_grids(_GRIDS_TO_CONFIRM)
        return bool(strategy.search.found)

    def _undecided(self, search: WitnessSearch) -> Finding:
        names = tuple(self._names[label] for label in sorted(search.wanted))
        shown = f" and shows {' or '.join(names)}" if search.found else ""
        reason = "the time ran out" if self._budget.spent else "no proof that there is none"
        message = (
            f"found no scene that obeys the rules{shown} on grids of up to "
            f"{'x'.join(map(str, search.largest))} cells, and {reason}"
        )
        return Finding("warning", "undecided", message, names)
