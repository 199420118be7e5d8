"""Indexes that do not list their pairs, against a table of every pair."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from csp_iu import check
from csp_iu.geometry import Grid
from csp_iu.judge.relation_index import NearbyPairs, OrderedPairs
from csp_iu.language import parse_knowledge
from csp_iu.scene import RegionGraph, proximity


def assert_answers_as(index, related, rng):
    count = len(related)
    for size in (1, 2, count // 2, 2 * count):
        regions = rng.integers(count, size=size)
        assert_array_equal(index.partners(regions), np.flatnonzero(related[regions].any(axis=0)))
    for groups in (np.arange(count), np.sort(rng.integers(3, size=count))):
        sources, targets = rng.random((2, count)) < rng.random((2, 1))
        wanted = related & sources[:, None] & targets & (groups[:, None] != groups)
        found = index.witnesses(sources, targets, groups)
        assert_array_equal(found >= 0, wanted.any(axis=1))
        assert wanted[found >= 0, found[found >= 0]].all()


@pytest.mark.parametrize("shape", [(14, 17), (4, 6, 7), (3, 3, 4, 5)])
@pytest.mark.parametrize("share_kept", [1, 0.05])
def test_nearby_pairs(shape, share_kept, monkeypatch):
    monkeypatch.setattr(proximity, "_PAIRS_A_SLICE", 20)
    spacing = (2.0, 1.0, 0.5, 1.5)[: len(shape)]
    for seed, distance in enumerate([0, 1, 2.5, 4, 7, np.inf] * 3):
        rng = np.random.default_rng(seed)
        ids = rng.integers(-1, 4, shape)
        graph = RegionGraph.from_segments(ids, None, ids >= 0, Grid.of(shape, spacing=spacing))
        points, owners = np.argwhere(ids >= 0) * spacing, graph.region_map[ids >= 0]
        one, other = np.nonzero(np.linalg.norm(points[:, None] - points, axis=2) <= distance)
        near = np.zeros((len(graph), len(graph)), bool)
        near[owners[one], owners[other]] = owners[one] != owners[other]
        kept = rng.random(near.shape) < share_kept
        index = NearbyPairs(graph.within(distance, "m"), lambda pairs, kept=kept: kept[*pairs.T])
        assert_answers_as(index, near & kept, rng)


def test_ordered_pairs():
    for seed in range(50):
        rng = np.random.default_rng(seed)
        front, back = np.sort(rng.integers(8, size=(2, 6)), axis=0)
        related = (front[:, None] < back) & ~np.eye(6, dtype=bool)
        assert_answers_as(OrderedPairs(front, back, None), related, rng)


def test_a_mask_with_hundreds_of_millions_of_nearby_pairs_is_checked():
    mask = np.zeros((200, 400), np.uint8)
    mask[::2, :300:2] = 1
    mask[1::2, 1:300:2] = 2
    mask[101, 399] = 1  # The nearest cloud is at (299, 101).
    rule = "labels: [clear, shadow, cloud]\nrules: [shadow always within {} px of cloud]"
    assert check(mask, parse_knowledge(rule.format(100))).passed
    assert len(check(mask, parse_knowledge(rule.format(99))).violations) == 1
