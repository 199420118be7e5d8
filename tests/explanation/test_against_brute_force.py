"""Conflicts, remedies, margins and prices on small random scenes, against every labelling."""

import itertools
import math

import numpy as np
import pytest

from csp_iu.budget import Budget
from csp_iu.explanation import Trials, banning, find_conflict, forcing, prices
from csp_iu.grounding import ground, restriction
from csp_iu.judge import RuleContext, violations
from csp_iu.language import Source, parse_knowledge
from csp_iu.scene import RegionGraph
from csp_iu.solvers.solution import Solution, Status
from tests.random_rules import FORMS, random_knowledge, random_regions

LABELS = np.arange(3)


class Case:
    """A random model, and what each statement charges each labelling."""

    def __init__(self, seed, rules, soft_share):
        rng = np.random.default_rng(seed)
        regions = random_regions(rng, most=4)
        text = random_knowledge(rng, rng.choice(FORMS, rules), soft_share, 4).text
        graph = RegionGraph.from_segments(regions, valid=regions >= 0)
        context = RuleContext(graph, parse_knowledge(text + "\nsmoothing: 0.2\n"))
        evidence = rng.random((len(graph), 3)) * 2 * graph.area[:, None]
        self.admitted = rng.random(evidence.shape) < 0.8
        pin = restriction(Source("pin"), np.array([0]), rng.integers(3) == LABELS)
        self.model = ground(context, evidence, self.admitted, [pin] * (seed % 3 == 0))
        self.all = np.array(list(itertools.product(LABELS, repeat=len(graph))))

        def charge(statement, labels):
            origin, chosen = statement.source, (np.arange(len(graph)), labels)
            if origin.rule:
                return sum(each.cost for each in violations(context, labels, [origin.rule]))
            if origin.kind == "veto":
                return math.inf if (~self.admitted[chosen])[labels == origin.label].any() else 0
            if origin.kind == "pin":
                return pin.unary[0].costs[labels[0]]
            is_evidence = origin.kind == "evidence"
            return evidence[chosen].sum() if is_evidence else context.smoothing_cost(labels)

        self.charges = [
            (each.source, np.array([charge(each, labels) for labels in self.all], float))
            for each in self.model.statements
        ]

    def costs(self, keep=lambda origin: True):
        return sum((row for origin, row in self.charges if keep(origin)), np.zeros(len(self.all)))

    def without(self, rules):
        return self.costs(lambda origin: not any(origin.rule is each for each in rules)).min()

    def trials(self, seconds=60):
        return Trials(self.model, Budget(seconds))


def check_conflict(case, conflict):
    """The members clash as narrowed, and stop clashing without any rule, veto or pin."""
    bans = []
    for origin, regions in conflict.members:
        row = next(row for each, row in case.charges if each is origin)
        assert set(regions) <= set(conflict.regions)
        if origin.kind == "veto":
            assert not case.admitted[regions, origin.label].any()
            bans += [case.all[:, region] == origin.label for region in regions]
        else:
            bans.append(row == math.inf)
    assert np.any(bans, axis=0).all()
    assert conflict.is_minimal
    assert conflict.regions_are_minimal
    origins = [each.origin for each in conflict.members]
    for left_out in origins:
        rest = [each for each in origins if each is not left_out]
        assert case.costs(lambda origin, rest=rest: any(origin is e for e in rest)).min() == 0
    if not any(each.rule for each in origins):
        assert len(conflict.regions) == 1


def check_remedy(case, remedy):
    hard = [rule for rule in case.model.context.kb.rules if rule.is_hard]
    assert remedy.is_possible == (case.without(hard) < math.inf)
    for size in range(1, len(hard) + 1):
        costs = sorted(case.without(some) for some in itertools.combinations(hard, size))
        if costs := [cost for cost in costs if cost < math.inf]:
            assert remedy.is_fewest
            assert remedy.is_cheapest
            assert [each.solution.cost for each in remedy.choices] == pytest.approx(costs)
            for rules, solution in remedy.choices:
                assert (len(rules), case.without(rules)) == (size, pytest.approx(solution.cost))
            return size
    assert not remedy.choices
    return 0


def test_conflicts_are_minimal_and_remedies_the_best():
    sizes = set()
    for seed in range(40):
        case = Case(seed, rules=7, soft_share=0.15)
        conflict = find_conflict(case.trials(), case.model.statements)
        assert (conflict is None) == (case.costs().min() < math.inf), seed
        if conflict:
            check_conflict(case, conflict)
            sizes.add(check_remedy(case, conflict.remedy))
    assert sizes >= {0, 1, 2}


@pytest.fixture(scope="module")
def feasible():
    cases = (Case(seed, rules=4, soft_share=0.5) for seed in range(100, 130))
    return [case for case in cases if case.costs().min() < math.inf]


def test_margins_and_forced_labels(feasible):
    outcomes = set()
    for case in feasible:
        trials, costs, region = case.trials(), case.costs(), case.all.shape[1] - 1
        best = trials.best(case.model.statements)
        margin = costs[case.all[:, region] != best.labels[region]].min() - costs.min()
        assert banning(trials, best, region).extra == pytest.approx((margin, margin))
        for label in LABELS:
            forced = forcing(trials, best, region, label)
            extra = costs[case.all[:, region] == label].min() - costs.min()
            assert forced.extra == pytest.approx((extra, extra))
            assert (forced.conflict is not None) == (extra == math.inf)
            if forced.conflict is None:
                differs = forced.solution.labels != best.labels
                assert forced.changed.tolist() == np.flatnonzero(differs).tolist()
            outcomes.add(extra == math.inf)
    assert outcomes == {False, True}


def test_prices(feasible):
    dear = 0
    for case in feasible:
        trials = case.trials()
        best = trials.best(case.model.statements)
        found = prices(trials, best)
        assert len(found) == len(case.model.context.kb.rules) + 1
        for price in found:
            without = case.costs(lambda origin, price=price: origin is not price.origin)
            assert price.cost == pytest.approx((best.cost - without.min(),) * 2, abs=1e-6)
            labels = best.labels.copy()
            labels[price.moved] = price.otherwise
            assert without[(case.all == labels).all(axis=1)] == pytest.approx(without.min())
            dear += bool(len(price.moved))
    assert dear > 5


@pytest.mark.parametrize("seconds", [0, 60])
def test_ranges_hold_the_truth_when_the_optimum_is_not_proved(feasible, seconds):
    for case in feasible[:8]:
        costs = case.costs()
        worst = np.where(costs < math.inf, costs, -1).argmax()
        rough = Solution(Status.FEASIBLE, costs[worst], costs.min() - 1, case.all[worst])
        for price in prices(case.trials(seconds), rough):
            without = case.costs(lambda origin, price=price: origin is not price.origin).min()
            assert price.cost.least - 1e-6 <= costs.min() - without <= price.cost.most + 1e-6
        same = case.all[:, 0] == rough.labels[0]
        least, most = banning(case.trials(seconds), rough, 0).extra
        assert least - 1e-6 <= costs[~same].min() - costs[same].min() <= most + 1e-6
