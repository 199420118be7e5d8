"""Chain codes and line segments."""

import numpy as np
import pytest
from scipy import ndimage

from csp_iu.scene import RegionGraph

STEPS = {"a": (1, 0), "b": (0, 1), "c": (-1, 0), "d": (0, -1)}


def walk(x, y, code):
    """Each step as its starting point and letter."""
    steps = []
    for letter in code:
        steps.append((x, y, letter))
        x, y = x + STEPS[letter][0], y + STEPS[letter][1]
    return steps


def sides(inside, outside):
    """The steps that have `inside` on the right and `outside`, which is padded, on the left."""
    return sorted(
        (x + right, y + down, letter)
        for y, x in np.argwhere(inside).tolist()
        for letter, right, down in (("a", 0, 0), ("b", 1, 0), ("c", 1, 1), ("d", 0, 1))
        if outside[y + 1 - STEPS[letter][0], x + 1 + STEPS[letter][1]]
    )


def only(mask):
    return RegionGraph.from_segments(mask, valid=mask)


def test_codes_worked_by_hand():
    assert only(np.ones((2, 3))).outline(0) == "aaabbcccdd"
    graph = RegionGraph.from_segments([[0, 1, 1], [0, 0, 1]])
    assert graph.outline(0) == "ababccdd"
    assert graph.border_chains(0, 1) == [(1, 0, "bab")]
    assert graph.border_chains(1, 0) == [(2, 2, "dcd")]
    with pytest.raises(IndexError):
        graph.outline(2)


@pytest.mark.parametrize("seed", range(6))
def test_codes_cover_the_sides_that_brute_force_finds(seed):
    ids = np.random.default_rng(seed).choice(3, (9, 10), p=(0.1, 0.65, 0.25))
    graph = only(ids)
    padded = np.pad(graph.region_map, 1, constant_values=-1)
    for region in range(len(graph)):
        inside = graph.region_map == region
        y, x = np.argwhere(inside)[0]
        filled = ndimage.binary_fill_holes(padded == region, np.ones((3, 3)))
        assert sorted(walk(x, y, graph.outline(region))) == sides(inside, ~filled)
        for other in set(range(len(graph))) - {region}:
            steps = [step for chain in graph.border_chains(region, other) for step in walk(*chain)]
            assert sorted(steps) == sides(inside, padded == other)


@pytest.mark.parametrize("seed", range(6))
def test_regions_in_pieces_have_the_outlines_of_their_pieces(seed):
    ids = np.random.default_rng(seed).choice(4, (9, 10), p=(0.1, 0.6, 0.2, 0.1))
    pieces = only(ids)
    graph = pieces.joined(pieces.ids)
    assert len(graph) == 3 < len(pieces)
    padded = np.pad(graph.region_map, 1, constant_values=-1)
    for region in range(3):
        own = np.flatnonzero(pieces.ids == graph.ids[region])
        inside = graph.region_map == region
        assert graph.outline(region) == pieces.outline(own[pieces.area[own].argmax()])
        for name in ("area", "perimeter", "segments"):
            assert graph.feature(name)[region] == pieces.feature(name)[own].sum()
        longest = pieces.feature("longest_segment")[own].max()
        assert graph.feature("longest_segment")[region] == longest
        around = ndimage.label(padded != region, np.ones((3, 3)))[1]
        assert graph.feature("holes")[region] == around - 1
        assert inside[tuple(graph.anchor[region])]
        for other in {0, 1, 2} - {region}:
            steps = [step for chain in graph.border_chains(region, other) for step in walk(*chain)]
            assert sorted(steps) == sides(inside, padded == other)


def test_the_segments_of_a_rectangle():
    lines = only(np.ones((2, 3))).line_segments
    assert lines.start.tolist() == [[0, 0], [3, 0], [3, 2], [0, 2]]
    assert lines.end.tolist() == [[3, 0], [3, 2], [0, 2], [0, 0]]
    assert lines.length.tolist() == [3, 2, 3, 2]
    assert lines.orientation.tolist() == [0, 90, 0, 90]


@pytest.mark.parametrize("degrees", [0, 10, 30, 45, 90, 160])
def test_a_turned_rectangle_has_four_segments(degrees):
    rows, columns = np.mgrid[-50:51, -50:51]
    turned = (columns + 1j * rows) * np.exp(1j * np.radians(degrees))
    graph = only((abs(turned.real) < 35.5) & (abs(turned.imag) < 20.5))
    assert graph.feature("segments") == 4
    assert graph.feature("longest_segment") == pytest.approx(71, abs=2)
    assert graph.feature("orientation") == pytest.approx(degrees, abs=2)


def test_a_scene_with_no_regions_has_no_segments():
    assert only(np.zeros((2, 2))).feature("orientation").size == 0
