"""The naive judge itself, on volumes and maps small enough to work out by hand."""

import numpy as np
import pytest

from tests import naive_judge as naive
from tests.naive_judge import Bound, Geometry, Picture


def related(picture, words):
    return np.argwhere(picture.relation(words).holds).tolist()


def sizes(rule, picture, labellings, *arguments):
    return rule(picture, np.array(labellings), *arguments).size.tolist()


def cube_with_core():
    """Region 0 is the 26 cells round region 1."""
    return np.pad(np.ones((1, 1, 1), int), 1)


@pytest.mark.parametrize(
    ("shape", "way", "converse", "edge"),
    [
        ((2, 1, 1), "in front of", "behind", "front edge"),
        ((1, 2, 1), "above", "below", "top edge"),
        ((1, 1, 2), "left of", "right of", "left edge"),
    ],
)
@pytest.mark.parametrize("is_reversed", [False, True])
def test_each_axis_has_its_words(shape, way, converse, edge, is_reversed):
    geometry = Geometry((1, 1, 1), tuple(is_reversed and side == 2 for side in shape))
    picture = Picture(np.arange(2).reshape(shape), 6, geometry)
    first, second = (1, 0) if is_reversed else (0, 1)
    for how in ("directly", "mostly", "anywhere"):
        found = {each: related(picture, f"{how} {each}") for each in naive.DIRECTIONS}
        expected = {way: [[first, second]], converse: [[second, first]]}
        assert {each: pairs for each, pairs in found.items() if pairs} == expected
    assert picture.edge_length(edge)[[first, second]].tolist() == [1, 0]


@pytest.mark.parametrize(("connectivity", "touched"), [(4, 6), (6, 6), (8, 26), (26, 26)])
def test_cells_touch_at_faces_or_also_at_edges_and_corners(connectivity, touched):
    picture = Picture(np.arange(27).reshape(3, 3, 3), connectivity)
    assert picture.touching[13].sum() == touched
    assert picture.border[13].sum() == 6
    opposite_corners_and_centre = np.isin(range(27), [0, 13, 26]).astype(int)
    objects = naive.Objects(picture, opposite_corners_and_centre[None], {1})
    assert objects.area[objects.exists].tolist() == ([3] if touched == 26 else [1, 1, 1])


@pytest.mark.parametrize(
    ("shape", "way"), [((2, 2, 2), "above"), ((2, 2, 1), "above"), ((2, 1, 2), "left of")]
)
def test_mostly_breaks_ties_towards_the_vertical_and_then_the_horizontal(shape, way):
    corner_and_rest = np.minimum(np.arange(np.prod(shape)), 1).reshape(shape)
    picture = Picture(corner_and_rest, 6)
    ways = [each for each in naive.DIRECTIONS if [0, 1] in related(picture, f"mostly {each}")]
    assert ways == [way]


def test_a_core_is_inside_its_shell_and_lies_in_no_direction():
    picture, labellings = Picture(cube_with_core(), 6), [[0, 1], [1, 0]]
    assert (picture.border[0, 1], picture.edge_length("edge").tolist()) == (6, [54, 0])
    assert not any(related(picture, f"mostly {way}") for way in naive.DIRECTIONS)
    assert sizes(naive.never_inside, picture, labellings, {1}, {0}) == [1, 0]
    assert sizes(naive.contains, picture, labellings, {0}, {1}) == [0, 1]
    assert sizes(naive.never_at_edge, picture, labellings, {0}, "back edge") == [18, 0]


def test_a_core_that_is_open_to_the_front_or_to_an_ignored_cell_is_not_inner():
    tunnel, chipped = cube_with_core(), cube_with_core()
    tunnel[0, 1, 1], chipped[0, 0, 0] = 1, -1
    assert Picture(tunnel, 6).exposed[1]
    assert not Picture(chipped, 6).exposed[1]
    assert Picture(chipped, 26).exposed[1]


def test_distances_and_volumes_follow_the_spacing():
    picture = Picture(np.arange(8).reshape(2, 2, 2), 6, Geometry((0.004, 0.003, 0.001)))
    near = {reach: picture.relation(f"within {reach} mm of").holds[0] for reach in (1, 3, 4, 5)}
    reached = {reach: np.flatnonzero(row).tolist() for reach, row in near.items()}
    assert reached == {1: [1], 3: [1, 2], 4: [1, 2, 3, 4], 5: [1, 2, 3, 4, 5, 6]}
    two_and_three_cells = [[1, 1, 0, 0, 0, 0, 0, 0], [1, 1, 0, 0, 1, 0, 0, 0]]
    assert sizes(naive.area, picture, two_and_three_cells, [{1}], Bound(">=", 36, "mm3")) == [2, 0]
    assert sizes(naive.cover, picture, two_and_three_cells, {1}, Bound("<=", 0.024, "ml")) == [0, 1]


@pytest.mark.parametrize("south_up", [False, True])
def test_cells_may_differ_in_size_by_row(south_up):
    geometry = Geometry((100, 100), (south_up, False), np.array([[4000], [6000]]))
    picture = Picture(np.array([[0, 0], [1, 1]]), 4, geometry)
    assert sizes(naive.area, picture, [[1, 0], [0, 1]], [{1}], Bound(">=", 1, "ha")) == [2, 0]


def test_rows_and_columns_run_through_every_slice():
    picture = Picture(np.arange(12).reshape(2, 2, 3), 6)
    labels = np.array([[[0, 0, 1], [1, 1, 1]], [[0, 1, 0], [1, 0, 0]]]).reshape(1, -1)
    assert sizes(naive.matches, picture, labels, "row", "0*1*") == [6]
    assert sizes(naive.matches, picture, labels, "column", "0*1*") == [2]
