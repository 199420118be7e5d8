"""A graph whose regions are merged into objects, against each object measured alone."""

import numpy as np
import pytest
from scipy import ndimage

from csp_iu.scene import Borders, Raster, RegionGraph


def merged_at_random(seed, shape=(9, 11)):
    random = np.random.default_rng(seed)
    raster = Raster(random.integers(0, 256, (*shape, 3), np.uint8))
    graph = RegionGraph.from_segments(random.integers(0, 3, shape), raster)
    chosen = random.choice([-1, 0, 1], len(graph), p=[0.1, 0.7, 0.2])
    chosen[:2] = 0, 1
    return graph.merged(chosen, 2), chosen[graph.region_map], raster


@pytest.mark.parametrize("seed", range(20))
def test_features_are_those_of_each_objects_pixels(seed):
    merged, painted, raster = merged_at_random(seed)
    assert (merged.region_map == painted).all()
    for number in range(2):
        pixels = painted == number
        padded = np.pad(pixels, 1)
        pieces = RegionGraph.from_segments(pixels, valid=pixels)
        expected = {
            "area": pixels.sum(),
            "perimeter": np.diff(padded, axis=0).sum() + np.diff(padded, axis=1).sum(),
            "holes": ndimage.label(~padded, np.ones((3, 3)))[1] - 1,
            "red": raster.pixels[pixels, 0].mean(),
            "deviation": raster.pixels[pixels].mean(axis=1).std(),
            "segments": pieces.feature("segments").sum(),
            "longest_segment": pieces.feature("longest_segment").max(),
        }
        assert {name: merged.feature(name)[number] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(9, 11), (4, 5, 6)])
def test_borders_are_those_between_objects(shape):
    merged, painted, _ = merged_at_random(0, shape)
    sides = sum(
        (np.diff(2 * painted + 9 * (painted < 0), axis=a) ** 2 == 4).sum()
        for a in range(len(shape))
    )
    assert merged.borders.pairs.tolist() == [[0, 1]]
    assert merged.borders.length.tolist() == [sides]


def test_tables_merge_by_area():
    features = {"area": [1, 3, 5, 7], "ndvi": [0.8, 0.4, 0.1, 0.9]}
    borders = Borders.from_pairs([(0, 1), (0, 2), (1, 2), (2, 3)], [1, 2, 3, 4])
    graph = RegionGraph.from_tables(list("abcd"), features, borders, {"top": [1, 2, 0, 4]})
    merged = graph.merged(np.array([0, 0, 1, -1]), 2)
    assert merged.ids.tolist() == ["a", "c"]
    assert merged.area.tolist() == [4, 5]
    assert merged.feature("ndvi") == pytest.approx([0.5, 0.1])
    assert merged.borders.length.tolist() == [5]
    assert merged.edge_length("top").tolist() == [3, 0]


def test_no_objects():
    merged = RegionGraph.grid(3, 2).merged(np.full(6, -1), 0)
    assert all(len(merged.feature(name)) == 0 for name in merged.feature_names)
