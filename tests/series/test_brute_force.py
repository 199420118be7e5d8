"""Every sentence about time against brute force, alone and mixed with rules in space."""

import os

import numpy as np
import pytest

from csp_iu import load_knowledge
from csp_iu.budget import Budget
from csp_iu.geometry import Grid
from csp_iu.series import JudgedSeries, SeriesChanges, mend_series
from tests import naive_series as naive

SEEDS = int(os.environ.get("CSP_IU_SEEDS", 1))


def judged(series, rules, border=1, scores=None):
    entries = [{"rule": text, "weight": weight} if weight else text for text, weight in rules]
    kb = {"labels": list(naive.NAMES), "groups": naive.GROUPS, "rules": entries}
    kb = load_knowledge(kb | {"repair": {"border": border}})
    return JudgedSeries(series, kb, Grid.of(series.shape[1:]), scores)


def random_series(rng, shape, missing):
    series = rng.integers(3, size=shape).astype(np.int8)
    for date in range(1, len(series)):
        series[date] = np.where(rng.random(shape[1:]) < 0.4, series[date - 1], series[date])
    return np.where(rng.random(shape) < missing, np.int8(-1), series)


def weighted(rng, sentence):
    return sentence, rng.choice([None, None, 0.7, 3.1])


@pytest.mark.parametrize("seed", range(40 * SEEDS))
def test_violations_are_the_offences_of_the_pixels(seed):
    rng = np.random.default_rng(seed)
    series = random_series(rng, (rng.integers(1, 8), 3, 4), missing=rng.choice([0, 0.25]))
    for sentence in (naive.random_time_rule(rng), naive.random_joining_rule(rng)):
        found, expected = judged(series, [(sentence, 1.0)]), naive.size(series, sentence)
        assert bool(found.violations) == bool(expected), sentence
        if found.kb.rules_of_time:
            assert found.soft_cost == expected, sentence
        assert judged(series, [(sentence, None)]).is_valid == (not expected)


@pytest.mark.parametrize("seed", range(40 * SEEDS))
def test_each_history_is_repaired_at_the_least_cost(seed):
    rng = np.random.default_rng(seed)
    series = random_series(rng, (rng.integers(1, 6), 1, 3), missing=rng.choice([0, 0.25]))
    rules = [weighted(rng, naive.random_time_rule(rng)) for _ in range(rng.integers(1, 4))]
    border, fill, scores, losses = rng.choice([0, 0.6, 1]).item(), seed % 3 == 0, None, [None] * 3
    if seed % 2:
        scores = rng.dirichlet([3, 3, 3], size=series.shape).astype(np.float32)
        own = np.take_along_axis(scores, series[..., None], axis=-1)
        losses = np.log(own / scores).clip(1e-3)[:, 0].swapaxes(0, 1)
    result = mend_series(judged(series, rules, border, scores), Budget(None), fill=fill)

    def cost(given, new, lost):
        soft = naive.soft_cost(new[:, None, None], rules)
        return soft + naive.history_cost(given, new, rules, border, lost)

    least, least_rooted = [], []
    for given, lost in zip(series[:, 0].T, losses, strict=True):
        options = [(cost(given, new, lost), new) for new in naive.relabellings(given, fill)]
        least.append(min(each for each, _ in options))
        rooted = [each for each, new in options if naive.has_roots(given, new, lost)]
        least_rooted.append(min(rooted))
    if sum(least) == np.inf:
        assert result.status == "infeasible"
        return
    assert result.status == ("optimal" if sum(least_rooted) < np.inf else "feasible")
    expected = np.where(np.isinf(least_rooted), least, least_rooted).sum()
    pixels = zip(series[:, 0].T, result.result.labels[:, 0].T, losses, strict=True)
    assert sum(cost(*each) for each in pixels) == pytest.approx(expected, abs=1e-4)
    assert result.cost == pytest.approx(expected, abs=1e-4)
    assert result.bound <= expected + 1e-4


@pytest.mark.parametrize("seed", range(12 * SEEDS))
def test_a_mixed_repair_is_lawful_and_its_bound_is_true(seed):
    rng = np.random.default_rng(seed)
    series = random_series(rng, [(3, 1, 2), (2, 1, 3)][seed % 2], missing=0)
    rules = [weighted(rng, naive.random_time_rule(rng)), (naive.random_joining_rule(rng), None)]
    result = mend_series(judged(series, rules), Budget(None))

    def cost(new):
        pixels = zip(series[:, 0].T, new[:, 0].T, strict=True)
        return naive.soft_cost(new, rules) + sum(
            naive.history_cost(*each, rules, 1) for each in pixels
        )

    least = min(map(cost, naive.relabellings(series)))
    if result.result is None:
        assert result.status == "unknown" or least == np.inf
        return
    assert result.cost == pytest.approx(cost(result.result.labels))
    assert result.status == "optimal" or result.bound <= least + 1e-4


@pytest.mark.parametrize("seed", range(10 * SEEDS))
def test_rules_that_let_a_map_stay_can_always_be_met_together(seed):
    rng = np.random.default_rng(seed)
    series = random_series(rng, (6, 3, 3), missing=0).repeat(2, axis=1).repeat(2, axis=2)
    noise = random_series(rng, series.shape, missing=0.75)
    series = np.where(noise < 0, series, noise)
    series[rng.random(series.shape) < 0.2 * (seed % 2)] = -1
    sentences = ["every object lasts >= 3 dates", "c never turns into a"]
    rules = [(each, None) for each in (*sentences, *(naive.random_joining_rule(rng) for _ in "12"))]
    given = judged(series, rules)
    result = mend_series(given, Budget(None))
    assert naive.soft_cost(result.result.labels, rules) == 0
    changes = SeriesChanges(given, result.result, result.causes)
    covered = sum(each.change.pixels * (each.last - each.first + 1) for each in changes.listed)
    assert covered == changes.by_date.sum() == (series != result.result.labels).sum()
    assert all(each.change.rules for each in changes.listed)
