"""Why each region has another label than the evidence alone gives it.

Start from the evidence alone, and add smoothing, the pins and then the rules, one at a time. Solve
the scene after each: whatever moves was moved by that statement. A rule that the labelling so far
obeys is added with no solve, since it cannot move it. The last solve is the answer itself.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from csp_iu.arrays import Bools, Floats, Ints
from csp_iu.explanation.moves import Cause, Causes, Moves, shared_out
from csp_iu.explanation.trials import Trials, is_tie
from csp_iu.graphs import components, grouped
from csp_iu.grounding import Model, Statement
from csp_iu.judge import RuleContext, offences_against
from csp_iu.language import Implication, Total
from csp_iu.solvers.solution import Status

# Statements that are added together: smoothing with the price on invention, all pins, or a rule.
Group = Sequence[Statement]


def find_causes(trials: Trials, plan: Ints, answer: Ints, status: Status) -> Causes:
    """The causes of an answer of some `status`. `plan` is what the evidence alone says."""
    model = trials.model
    evidence = model.network_of(_of_kinds(model, "evidence", "veto"))
    costs = evidence.unary.reshape(len(plan), model.context.label_count)
    if status is Status.APPROXIMATE:
        moves = [Moves.direct(Cause("method"), np.flatnonzero(answer != plan), answer)]
        binding = _of_kinds(model, "pin")
    else:
        moves = list(_replayed(trials, costs, plan, answer, status is Status.OPTIMAL))
        binding = _of_kinds(model, "rule") + _of_kinds(model, "pin")
    moves = _without_returns(moves, plan)
    for statement in binding:
        if len(decided := _decided_alone(statement, costs, plan, answer)):
            moves = [each.only(~np.isin(each.regions, decided)) for each in moves]
            moves.append(Moves.direct(_cause_of(statement), decided, answer))
    return Causes(tuple(each for each in moves if len(each.regions)))


def _replayed(
    trials: Trials, costs: Floats, plan: Ints, answer: Ints, is_optimal: bool
) -> Iterator[Moves]:
    model = trials.model
    added, waiting = _of_kinds(model, "evidence", "veto"), _in_order(model)
    # Only on the common scale of several classes can another label be cheaper than the plan's.
    is_undercut = ~np.isclose(costs.min(axis=1), costs[np.arange(len(plan)), plan])
    labels = np.where(is_undercut, costs.argmin(axis=1), plan)
    yield Moves.direct(Cause("classes"), np.flatnonzero(is_undercut), labels)
    while waiting and (labels != answer).any():
        if _cause_of(waiting[0][0]).kind != "smoothing":  # Smoothing is solved for without rules.
            obeyed = [group for group in waiting if _is_obeyed(model.context, group, labels)]
            added += [each for group in obeyed for each in group]
            if not (waiting := [group for group in waiting if group not in obeyed]):
                break
        added += waiting[0]
        if len(waiting) > 1:
            after = _optimum(trials, added, answer)
        else:
            after = answer if is_optimal else None
        if after is None:
            yield from _guessed(model.context, costs, waiting, labels, answer)
            return
        after = _without_ties(trials, added, costs, labels, after)
        yield from _moved_by(model.context, waiting.pop(0), labels, after)
        labels = after
    if len(left := np.flatnonzero(labels != answer)):
        cost = model.network.cost(answer)
        is_as_good = is_optimal or is_tie(cost - model.network.cost(labels), cost)
        yield Moves.direct(Cause("tie" if is_as_good else "search"), left, answer)


def _of_kinds(model: Model, *kinds: str) -> list[Statement]:
    return [each for each in model.statements if each.source.kind in kinds]


def _in_order(model: Model) -> list[Group]:
    """Hard rules come before soft ones, and totals last.

    Any later rule would shift the regions that make up a total, and so seem to be their cause.
    """

    def lateness(statement: Statement) -> tuple[bool, bool]:
        rule = statement.source.rule
        assert rule is not None
        is_total = any(isinstance(part.shape, Total | Implication) for part in rule.parts)
        return is_total, not rule.is_hard

    groups = [_of_kinds(model, "smoothing", "invention"), _of_kinds(model, "pin")]
    groups += [[rule] for rule in sorted(_of_kinds(model, "rule"), key=lateness)]
    return [group for group in groups if group]


def _cause_of(statement: Statement) -> Cause:
    origin = statement.source
    if origin.kind == "rule" or origin.kind == "pin":
        return Cause(origin.kind, origin)
    return Cause("smoothing")


def _is_obeyed(context: RuleContext, group: Group, labels: Ints) -> bool:
    if (rule := group[0].source.rule) is not None:
        return not len(offences_against(context, rule, labels))
    return not any(len(_barred(pin, labels)) for pin in group)


def _optimum(trials: Trials, statements: Sequence[Statement], answer: Ints) -> Ints | None:
    """The best labelling, or None if it is not proved in time."""
    if trials.budget.spent:
        return None
    best = trials.best(statements, known=answer)
    return best.labels if best.status is Status.OPTIMAL else None


def _without_ties(
    trials: Trials, statements: Sequence[Statement], costs: Floats, before: Ints, after: Ints
) -> Ints:
    """Undo the moves between labels of equal evidence that no statement asks for."""
    context, regions = trials.model.context, np.arange(len(before))
    is_tied = (before != after) & np.isclose(costs[regions, before], costs[regions, after])
    if not is_tied.any():
        return after
    joins = context.graph.borders.pairs  # Under smoothing, neighbours move together.
    patch_of, _ = components(
        len(before), joins[:0] if context.border_costs is None else joins, present=is_tied
    )
    network = trials.model.network_of(statements)
    cost = network.cost(after)
    for patch in trials.budget.until_spent(grouped(regions[is_tied], patch_of[is_tied])):
        undone = after.copy()
        undone[patch] = before[patch]
        if is_tie(network.cost(undone) - cost, cost):
            after = undone
    return after


def _moved_by(context: RuleContext, group: Group, before: Ints, after: Ints) -> Iterator[Moves]:
    causes = [(_cause_of(each), _offenders(context, each, before)) for each in group]
    broken = [(cause, places) for cause, places in causes if len(places)]
    return shared_out(broken or causes, context.graph.borders.pairs, before, after)


def _guessed(
    context: RuleContext, costs: Floats, waiting: Sequence[Group], before: Ints, answer: Ints
) -> Iterator[Moves]:
    """Without a solve, blame smoothing where it is enough, and else the offences that went."""
    suspects = []
    for group in waiting:
        for each in group:
            cause = _cause_of(each)._replace(is_proved=False)
            if cause.kind == "smoothing":
                places = np.flatnonzero(_held_by_smoothing(context, costs, before, answer))
            elif _is_obeyed(context, [each], before):
                continue
            else:
                remaining = _offenders(context, each, answer)
                places = np.setdiff1d(_offenders(context, each, before), remaining)
            suspects.append((cause, places))
    return shared_out(suspects, context.graph.borders.pairs, before, answer)


def _held_by_smoothing(context: RuleContext, costs: Floats, before: Ints, answer: Ints) -> Bools:
    """Marks the patches that would pay more in smoothing to go back than the evidence gains."""
    assert context.border_costs is not None
    pairs, regions = context.graph.borders.pairs, np.arange(len(answer))
    patch_of, _ = components(len(answer), pairs, keys=before * context.label_count + answer)
    balance = np.bincount(patch_of, costs[regions, before] - costs[regions, answer])
    for own, other in (pairs.T, pairs.T[::-1]):
        rise = (before[own] != answer[other]).astype(np.int64) - (answer[own] != answer[other])
        rise[patch_of[own] == patch_of[other]] = 0
        balance += np.bincount(patch_of[own], rise * context.border_costs, len(balance))
    return np.asarray(balance[patch_of] > 0)


def _offenders(context: RuleContext, statement: Statement, labels: Ints) -> Ints:
    """The regions that have a part in breaking a rule or a pin."""
    if (rule := statement.source.rule) is None:
        return _barred(statement, labels)
    return np.flatnonzero(offences_against(context, rule, labels).involved(len(labels)))


def _barred(statement: Statement, labels: Ints) -> Ints:
    """The regions whose labels a statement forbids, whatever the other regions are."""
    barred: list[Ints] = [np.zeros(0, np.int64)]
    for regions, costs in statement.unary:
        rows = np.broadcast_to(costs, (len(regions), costs.shape[-1]))
        barred.append(regions[np.isinf(rows[np.arange(len(regions)), labels[regions]])])
    return np.unique(np.concatenate(barred))


def _decided_alone(statement: Statement, costs: Floats, plan: Ints, answer: Ints) -> Ints:
    """The regions where a statement bars the plan's label, and leaves the answer's the cheapest."""
    barred = _barred(statement, plan)
    left = costs[barred]
    for regions, charges in statement.unary:
        rows = np.broadcast_to(charges, (len(regions), charges.shape[-1]))
        _, in_barred, in_term = np.intersect1d(barred, regions, return_indices=True)
        left[in_barred] += rows[in_term]
    return np.asarray(barred[left.argmin(axis=1) == answer[barred]])


def _without_returns(moves: Sequence[Moves], plan: Ints) -> list[Moves]:
    """A region that comes back to the evidence's label forgets its moves until then."""
    kept, has_returned = [], np.zeros(len(plan), np.bool_)
    for each in reversed(moves):
        has_returned[each.regions[each.labels == plan[each.regions]]] = True
        kept.append(each.only(~has_returned[each.regions]))
    return kept[::-1]
