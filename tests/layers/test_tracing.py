"""Traced polygons are valid, and equal the union of their pixels' squares."""

import numpy as np
import pytest
import shapely

from csp_iu.io.vectors.writing import NewLayer
from csp_iu.scene import PixelSets
from csp_iu.scene.runs import Spans


def sets_of(pictures):
    number, row, column = np.nonzero(pictures)
    spans = Spans(number, row, column, column, np.ones_like(row))
    return PixelSets.from_spans(pictures.shape[1:], len(pictures), spans)


def traced(sets):
    return shapely.from_wkb(NewLayer.of_pixels("any", sets, None, {}).shapes)


def assert_traces(shape, picture):
    y, x = np.nonzero(picture)
    if not len(x):
        assert shape is None
        return
    assert shape.is_valid, picture
    assert shape.equals(shapely.union_all(shapely.box(x, y, x + 1, y + 1))), picture


def test_every_picture_of_three_by_three():
    pictures = (np.arange(512)[:, None] >> np.arange(9) & 1).reshape(-1, 3, 3)
    for shape, picture in zip(traced(sets_of(pictures)), pictures, strict=True):
        assert_traces(shape, picture)


@pytest.mark.parametrize("density", [0, 0.4, 0.6, 0.8])
def test_noise_with_holes_and_islands(density):
    pictures = np.random.default_rng(0).random((20, 11, 14)) < density
    for shape, picture in zip(traced(sets_of(pictures)), pictures, strict=True):
        assert_traces(shape, picture)


def test_a_straight_side_has_no_points_on_it():
    assert shapely.get_num_coordinates(traced(sets_of(np.ones((1, 6, 7))))) == [5]


def test_intersections_are_those_of_the_pictures():
    own, other = np.random.default_rng(1).random((2, 4, 6, 9)) < 0.5
    pairs = np.array([[3, 0], [0, 2], [1, 1], [0, 0]])
    shared = sets_of(own).intersections(sets_of(other), pairs)
    for shape, (one, another) in zip(traced(shared), pairs, strict=True):
        assert_traces(shape, own[one] & other[another])
