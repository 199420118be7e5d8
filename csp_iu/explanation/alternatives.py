"""What would happen under one change: a label forced, a label banned, or a rule left out.

Most answers solve the scene again. `bearings` only judges one region.
"""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csp_iu.arrays import Bools, Ints
from csp_iu.explanation.cores import Conflict, find_conflict
from csp_iu.explanation.trials import Trials, is_tie
from csp_iu.grounding import Origin, Statement, restriction
from csp_iu.judge import Offences, RuleContext, offences_against
from csp_iu.language import Rule, Source
from csp_iu.solvers.solution import Solution, Status

_FORCING_SHARE = 0.5  # Of the time left. The rest is for a conflict, if the label is impossible.


class Difference(NamedTuple):
    """Bounds on the difference between two optimal costs. They meet if both are proved."""

    least: float
    most: float

    @classmethod
    def between(cls, one: Solution, other: Solution, floor: float = 0.0) -> "Difference":
        if one.status is Status.INFEASIBLE:
            return cls(math.inf, math.inf)
        if one.status is other.status is Status.OPTIMAL:
            exact = max(one.cost - other.cost, 0.0)
            return cls(exact, exact)
        least = max(one.bound - other.cost, floor)
        return cls(least, max(one.cost - other.bound, least))

    @property
    def is_exact(self) -> bool:
        return self.least == self.most


@dataclass(frozen=True, eq=False)
class Alternative:
    """The best labelling under a demand on one region, or else the conflict that forbids it."""

    solution: Solution
    extra: Difference
    changed: Ints
    conflict: Conflict | None = None


@dataclass(frozen=True, eq=False)
class Price:
    """What a rule or smoothing adds to the optimum, and the regions that differ without it."""

    origin: Origin
    cost: Difference
    moved: Ints
    otherwise: Ints  # the label that each moved region would have


def forcing(trials: Trials, best: Solution, region: int, label: int) -> Alternative:
    """The best labelling in which a region has this label."""
    context = trials.model.context
    allowed = np.arange(len(context.kb.labels)) == label
    text = f"region {context.graph.ids[region]} is to be {context.kb.labels[label].name}"
    statements = [restriction(Source(text), np.array([region]), allowed), *trials.model.statements]
    solution = trials.best(statements, _FORCING_SHARE, near=best.labels)
    conflict = find_conflict(trials, statements) if solution.status is Status.INFEASIBLE else None
    extra = Difference.between(solution, best)
    return Alternative(solution, extra, _changed(best, solution), conflict)


def banning(trials: Trials, best: Solution, region: int) -> Alternative:
    """The best labelling in which a region has another label than in `best`.

    The extra cost can be negative only if `best` was not proved optimal.
    """
    assert best.labels is not None
    allowed = np.arange(len(trials.model.context.kb.labels)) != best.labels[region]
    ban = restriction(Source("another label"), np.array([region]), allowed)
    solution = trials.best([*trials.model.statements, ban], near=best.labels)
    margin = Difference.between(solution, best, 0 if best.status is Status.OPTIMAL else -math.inf)
    return Alternative(solution, margin, _changed(best, solution))


def prices(trials: Trials, best: Solution) -> list[Price]:
    """The price of smoothing and of each rule, in the order of the statements.

    No statement costs less than nothing, so if a group can go without lowering the optimum, each
    member is free. Otherwise the members that the cheaper labelling breaks are priced one by one,
    and the others try again as a group.
    """
    statements, context = trials.model.statements, trials.model.context
    rules = [each for each in statements if each.source.rule]
    smoothing = [each for each in statements if each.source.kind == "smoothing"]
    # Each group comes with a lower bound on the optimum without it.
    queue = deque((group, -math.inf) for group in (rules, smoothing) if group)
    found: dict[Statement, Price] = {}
    while queue:
        group, bound = queue.popleft()
        without = replace(best, status=Status.FEASIBLE, bound=bound)
        if not trials.budget.spent:
            kept = [each for each in statements if each not in group]
            near = best.labels if len(group) == 1 else None
            without = trials.best(kept, share=min(1.0, 2 / (len(queue) + 3)), near=near)
            without = replace(without, bound=max(without.bound, bound))
        cost = Difference.between(best, without)
        if cost.is_exact and is_tie(cost.most, best.cost):
            cost, without = Difference(0.0, 0.0), best
        elif len(group) > 1:
            queue += [(part, without.bound) for part in _split(context, group, without.labels)]
            continue
        moved = _changed(best, without)
        otherwise = moved if without.labels is None else without.labels[moved]
        found |= {each: Price(each.source, cost, moved, otherwise) for each in group}
    return [found[each] for each in statements if each in found]


def _split(
    context: RuleContext, group: list[Statement], labels: Ints | None
) -> list[list[Statement]]:
    """Each rule that the labels break as a group of its own, and then the rest together."""
    broken = [
        each
        for each in group
        if labels is not None
        and each.source.rule
        and len(offences_against(context, each.source.rule, labels))
    ] or group
    obeyed = [each for each in group if each not in broken]
    return [[each] for each in broken] + ([obeyed] if obeyed else [])


def _changed(one: Solution, other: Solution) -> Ints:
    if one.labels is None or other.labels is None:
        return np.zeros(0, np.int64)
    return np.flatnonzero(one.labels != other.labels)


class Bearing(NamedTuple):
    """What a rule says of one region's labels, while all other regions keep theirs."""

    rule: Rule
    is_broken: bool  # at the region, as it is labelled now
    against: tuple[int, ...]  # the labels that the rule would forbid, or charge more for


def bearings(context: RuleContext, labels: Ints, region: int, admitted: Bools) -> list[Bearing]:
    """The rules that are broken at a region, or would be more so if it took another label."""
    variants = {}
    for label in np.flatnonzero(admitted).tolist():
        if label != labels[region]:
            variants[label] = labels.copy()
            variants[label][region] = label
    found = []
    for rule in context.kb.rules:
        now = offences_against(context, rule, labels)
        against = tuple(
            label
            for label, changed in variants.items()
            if _severity(rule, offences_against(context, rule, changed)) > _severity(rule, now)
        )
        if (is_broken := region in now.regions) or against:
            found.append(Bearing(rule, is_broken, against))
    return found


def _severity(rule: Rule, offences: Offences) -> float:
    return len(offences) if rule.is_hard else float(offences.sizes.sum())
