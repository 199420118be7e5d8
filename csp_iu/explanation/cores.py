"""Why a scene has no labelling: a minimal unsatisfiable core, and the fewest rules to drop.

The core is a set of statements, narrowed to the few regions where they clash. The rules to drop
are found by implicit hitting sets (Moreno-Centeno and Karp, 2013). They must include a rule from
every conflict, so we try the smallest sets that meet the conflicts known so far. Each such set
either works, or reveals a new conflict.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.explanation.trials import Trials
from csp_iu.explanation.vetoes import veto_reasons
from csp_iu.grounding import Origin, Statement
from csp_iu.judge import RuleContext
from csp_iu.language import Rule
from csp_iu.network import Binary, Unary
from csp_iu.solvers.solution import Solution, Status

# Enough for a conflict of some forty regions. One of hundreds reads no better for losing a few.
_MOST_NARROWING_WORK = 600
_MOST_CHOICES = 32  # Each costs a full solve.
# The shares of the remaining time that each kind of shrinking may take.
_CORE_SHARE, _NARROWING_SHARE, _NEW_CONFLICT_SHARE = 0.5, 0.4, 0.25

Rules = tuple[Statement, ...]


class Choice(NamedTuple):
    """Rules that can be dropped to end the clash, and the best labelling without them."""

    rules: tuple[Rule, ...]
    solution: Solution


@dataclass(frozen=True)
class Remedy:
    """Equally small sets of rules to drop, the cheapest first. Empty if none was found."""

    choices: tuple[Choice, ...] = ()
    is_possible: bool = True  # False when vetoes and pins clash without any rule
    is_fewest: bool = False  # no smaller set works
    is_cheapest: bool = False  # and no set as small leads to a cheaper optimum


class Member(NamedTuple):
    """A statement in a conflict. For a veto or a pin, `regions` are where it takes part."""

    origin: Origin
    regions: Ints


@dataclass(frozen=True, eq=False)
class Conflict:
    """Statements that are proved to clash.

    They still clash when vetoes and pins hold only on their members' regions, and rules on single
    regions or neighbours only among `regions`. Rules on objects hold throughout the scene.
    """

    context: RuleContext
    members: tuple[Member, ...]
    regions: Ints
    is_minimal: bool  # each member is proved necessary
    regions_are_minimal: bool  # so is each region, and each veto and pin on it
    remedy: Remedy
    interrupted: bool = False

    def veto_reasons(self, region: int, label: int) -> list[str]:
        return veto_reasons(self.context, region, label)


def find_conflict(trials: Trials, statements: Sequence[Statement]) -> Conflict | None:
    """A conflict among the hard statements, or None if they are not proved to clash."""
    hard = [each for each in statements if each.source.is_hard]
    given = [each for each in hard if each.source.rule is None]
    # A clash that no rule takes part in comes first, since no change of rules would end it.
    suspects = given if trials.clash(given) else hard
    if suspects is hard and not trials.clash(hard, trials.budget):
        return None
    core = trials.shrink(suspects, lambda some: some, _CORE_SHARE)
    members, regions, regions_are_minimal = _narrowed(trials, core.items)
    remedy = _find_remedy(trials, statements, [each for each in core.items if each.source.rule])
    return Conflict(
        trials.model.context,
        members,
        regions,
        core.is_minimal,
        regions_are_minimal,
        remedy,
        trials.interrupted,
    )


def _narrowed(trials: Trials, core: Sequence[Statement]) -> tuple[tuple[Member, ...], Ints, bool]:
    """Shrink the regions, and then the vetoes and pins on each. A minimal core stays minimal."""
    count = len(trials.model.context.graph)

    def marked(regions: Iterable[int]) -> Bools:
        marks = np.zeros(count, np.bool_)
        marks[np.fromiter(regions, np.int64)] = True
        return marks

    def among(regions: Sequence[int]) -> list[Statement]:
        marks = marked(regions)
        return [_confined(each, marks) for each in core]

    reached = np.unique(np.concatenate([_reach(each) for each in core]))
    places = trials.shrink(reached.tolist(), among, _NARROWING_SHARE, _MOST_NARROWING_WORK)
    local = among(places.items)
    rules = [each for each in local if each.source.rule]
    given = [each for each in local if not each.source.rule]

    def with_only(facts: Sequence[tuple[Statement, int]]) -> list[Statement]:
        return [
            _confined(each, marked(region for owner, region in facts if owner is each))
            for each in given
        ] + rules

    is_minimal = places.is_minimal
    if is_minimal:
        facts = [(each, region) for each in given for region in _reach(each).tolist()]
        needed = trials.shrink(facts, with_only, _NARROWING_SHARE, _MOST_NARROWING_WORK)
        given, is_minimal = with_only(needed.items)[: len(given)], needed.is_minimal
    members = [
        *(Member(each.source, np.zeros(0, np.int64)) for each in rules),
        *(Member(each.source, regions) for each in given if len(regions := _reach(each))),
    ]
    return tuple(members), np.array(places.items, np.int64), is_minimal


def _reach(statement: Statement) -> Ints:
    """The regions in a statement's tables, some perhaps more than once."""
    return np.concatenate(
        [
            np.zeros(0, np.int64),
            *(term.variables for term in statement.unary),
            *(term.pairs.ravel() for term in statement.binary),
        ]
    )


def _confined(statement: Statement, marks: Bools) -> Statement:
    """A hard statement, restricted to the marked regions."""
    unary = tuple(
        Unary(regions[marks[regions]], costs if costs.ndim == 1 else costs[marks[regions]])
        for regions, costs in statement.unary
    )
    binary = tuple(
        Binary(pairs[marks[pairs].all(axis=1)], table) for pairs, table, _ in statement.binary
    )
    return replace(statement, unary=unary, binary=binary)


def _find_remedy(
    trials: Trials, statements: Sequence[Statement], conflict: Sequence[Statement]
) -> Remedy:
    """The fewest rules to drop, starting from the rules of one known `conflict`."""
    if not conflict:
        return Remedy(is_possible=False)
    found, is_fewest, is_complete = _smallest_sets(trials, statements, tuple(conflict))
    choices: list[Choice] = []
    for done, dropped in enumerate(found):
        if choices and trials.budget.spent:
            is_complete = False
            break
        kept = [each for each in statements if each not in dropped]
        rules = tuple(filter(None, (each.source.rule for each in statements if each in dropped)))
        choices.append(Choice(rules, trials.best(kept, share=1 / (len(found) - done))))
    choices.sort(key=lambda each: each.solution.cost)
    proved = all(each.solution.status is Status.OPTIMAL for each in choices)
    return Remedy(tuple(choices), True, is_fewest, is_fewest and is_complete and proved)


def _smallest_sets(
    trials: Trials, statements: Sequence[Statement], conflict: Rules
) -> tuple[list[Rules], bool, bool]:
    """The smallest sets of rules found whose dropping ends the clash.

    Also returns whether no smaller set works, and whether no other set of their size does.
    """
    hard = [each for each in statements if each.source.is_hard]
    given = [each for each in hard if not each.source.rule]
    rules = [each for each in hard if each.source.rule]
    conflicts, is_fewest = [conflict], True
    for size in range(1, len(rules) + 1):
        found: list[Rules] = []
        is_complete = True
        for dropped in _hitting_sets(conflicts, size):
            if trials.budget.spent or len(found) == _MOST_CHOICES:
                return found, is_fewest and bool(found), False
            if dropped is None:
                continue
            kept = [each for each in rules if each not in dropped]
            clash = trials.clash(given + kept)
            if clash:
                core = trials.shrink(kept, lambda some: [*given, *some], _NEW_CONFLICT_SHARE)
                conflicts.append(core.items)
            elif clash is None:
                is_complete = False
            else:
                found.append(dropped)
        if found:
            return found, is_fewest, is_complete
        is_fewest &= is_complete
    return [], False, False


def _hitting_sets(
    conflicts: list[Rules], size: int, chosen: Rules = (), barred: Rules = ()
) -> Iterator[Rules | None]:
    """Each set of up to `size` rules that has a rule from every conflict.

    The caller may add conflicts as it goes. Dead ends yield None, so that it can watch the time.
    """

    def unmet() -> Rules | None:
        missed = (each for each in conflicts if set(each).isdisjoint(chosen))
        return min(missed, key=len, default=None)

    if unmet() is None:
        yield chosen
    # The caller may just have added a conflict that `chosen` misses.
    if (conflict := unmet()) is None or len(chosen) == size:
        yield None
        return
    options = tuple(rule for rule in conflict if rule not in barred)
    for position, rule in enumerate(options):
        yield from _hitting_sets(conflicts, size, (*chosen, rule), barred + options[:position])
