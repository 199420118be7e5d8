"""The sieve, against a slow twin and on drawn cases."""

import numpy as np
import pytest
from scipy import ndimage

from csp_iu import load_knowledge
from csp_iu.budget import Budget
from csp_iu.grounding import ground
from csp_iu.grounding.merging import Merger
from csp_iu.grounding.sieve import sieve
from csp_iu.judge import RuleContext
from csp_iu.scene import RegionGraph


def on_pixels(shape, rules, costs=None, **settings):
    kb = load_knowledge({"labels": ["a", "b", "c"], "rules": rules} | settings)
    context = RuleContext(RegionGraph.grid(*shape[::-1]), kb)
    return context, ground(context, costs).network


def sieved(mask, *rules):
    context, network = on_pixels(mask.shape, list(rules))
    return sieve(context, network, mask.ravel(), Budget(None)).reshape(mask.shape)


@pytest.mark.parametrize("seed", range(20))
def test_a_merge_takes_the_cheapest_label_beside_it(seed):
    rng = np.random.default_rng(seed)
    mask, soft = rng.integers(0, 3, (5, 5)), {"rule": "a never directly above b", "weight": 0.7}
    context, network = on_pixels(mask.shape, [soft], rng.random((25, 3)), smoothing=0.3)
    merger = Merger(context, network, mask.ravel(), context.graph.area)
    for _ in range(5):
        before, pixel = merger.labels.reshape(5, 5), rng.integers(25)
        patches, _ = ndimage.label(before == before.flat[pixel])
        own = patches == patches.flat[pixel]
        if own.all():
            break
        beside = np.unique(before[ndimage.binary_dilation(own) & ~own])
        expected = min((np.where(own, label, before).ravel() for label in beside), key=network.cost)
        assert merger.sizes[merger.object_of[pixel]] == own.sum()
        merger.accuse(np.arange(25) == merger.object_of[pixel], np.zeros(25, bool))
        assert merger.merge_up_to(25, np.zeros(3, np.int64)) == 1
        np.testing.assert_array_equal(merger.labels, expected)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize(
    "rules",
    [
        ["every object has area >= 6", "every c has area >= 20"],
        ["every a or b has area >= 9", "every inner c has area >= 4"],
        ["every object has area >= 3", "a never touches b", "c never touches top edge"],
        ["at most 2 a", "b always touches c", "a never within 2 px of b"],
    ],
)
def test_noise_is_made_lawful(rules, connectivity):
    context, network = on_pixels((20, 20), rules, connectivity=connectivity)
    for seed in range(5):
        labels = np.random.default_rng(seed).integers(0, 3, 400)
        assert network.cost(sieve(context, network, labels, Budget(None))) == 0


def test_a_merge_that_must_clash_costs_the_smaller_side():
    mask = np.zeros((4, 30), int)
    mask[:, 20], mask[:, 21:] = 2, 1
    for turned in (mask, np.choose(mask, [1, 0, 2])):
        after = sieved(turned, "every object has area >= 6", "a never touches b")
        assert (after == turned[0, 0]).all()
