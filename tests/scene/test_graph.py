"""The region graph against pixel-by-pixel twins on small random segmentations."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import ndimage
from skimage import measure

from csp_iu.errors import InputError
from csp_iu.geometry import Grid
from csp_iu.scene import Borders, Raster, RegionGraph, connected_sets

STEPS = {"above": (1, 0), "below": (-1, 0), "left of": (0, 1), "right of": (0, -1)}
CORNERS = list(product((-1, 1), repeat=2))


@pytest.fixture(params=range(40))
def case(request):
    random = np.random.default_rng(request.param)
    shape = random.integers(1, 13, 2)
    ids = random.choice([-7, 0, 70_000, 2**40], shape, p=random.dirichlet(np.ones(4)))
    valid = random.random(shape) >= random.choice([0, 0.15, 0.6])
    pixels = random.integers(0, 256, (*shape, 3), np.uint8)
    return ids, valid, RegionGraph.from_segments(ids, Raster.from_array(pixels), valid), random


def meetings(graph, *steps):
    """How often region a has b one step on, where b is -1 if ignored and -2 outside."""
    padded = np.pad(graph.region_map, 1, constant_values=-2)
    return Counter(
        (a, padded[row + 1 + down, column + 1 + across])
        for (row, column), a in np.ndenumerate(graph.region_map)
        for down, across in steps
        if a >= 0 and a != padded[row + 1 + down, column + 1 + across]
    )


def between_regions(counts):
    return sorted((pair, count) for pair, count in counts.items() if pair[1] >= 0)


def listed(relation):
    return [(tuple(pair), length) for pair, length in zip(*relation, strict=True)]


def test_regions_are_connected_pieces_in_raster_order(case):
    ids, valid, graph, _ = case
    dense = np.unique(ids, return_inverse=True)[1].reshape(ids.shape) + 1
    assert np.array_equal(graph.region_map, measure.label(dense * valid, connectivity=1) - 1)
    assert np.array_equal(graph.paint(graph.ids, 5), np.where(valid, ids, 5))
    assert np.array_equal(graph.region_map[tuple(graph.anchor.T)], np.arange(len(graph)))
    assert graph.total_area == valid.sum()


def test_features(case):
    graph = case[2]
    height, width = graph.shape
    intensity = graph.raster.pixels.mean(axis=2)
    assert all(graph.feature(name).shape == (len(graph),) for name in graph.feature_names)
    for region in range(len(graph)):
        inside = graph.region_map == region
        rows, columns = np.nonzero(inside)
        padded = np.pad(inside, 1)
        down = (intensity - np.roll(intensity, 1, 0)) * padded[:-2, 1:-1]
        across = (intensity - np.roll(intensity, 1, 1)) * padded[1:-1, :-2]
        expected = {
            "area": inside.sum(),
            "green": graph.raster.pixels[inside, 1].mean(),
            "x": (columns.mean() + 0.5) / width,
            "y": (rows.mean() + 0.5) / height,
            "top": rows.min() / height,
            "bottom": (rows.max() + 1) / height,
            "left": columns.min() / width,
            "right": (columns.max() + 1) / width,
            "width": (np.ptp(columns) + 1) / width,
            "height": (np.ptp(rows) + 1) / height,
            "perimeter": np.diff(padded, axis=0).sum() + np.diff(padded, axis=1).sum(),
            "holes": ndimage.label(~padded, np.ones((3, 3)))[1] - 1,
            "deviation": intensity[inside].std(),
            "texture": np.hypot(down, across)[inside].mean(),
        }
        assert {name: graph.feature(name)[region] for name in expected} == pytest.approx(expected)


def test_relations(case):
    graph = case[2]
    sides = meetings(graph, *STEPS.values())
    assert listed(graph.adjacent("touches", None, 4)) == between_regions(sides)
    around = between_regions(meetings(graph, *STEPS.values(), *CORNERS))
    with_corners = [(pair, sides[pair]) for pair, _ in around]
    assert listed(graph.adjacent("touches", None, 8)) == with_corners
    starts, regions, lengths = graph.neighbours(8)
    owners = np.repeat(np.arange(len(graph)), np.diff(starts))
    assert listed((zip(owners, regions, strict=True), lengths)) == with_corners

    direct = {direction: meetings(graph, step) for direction, step in STEPS.items()}
    mostly = {direction: [] for direction in STEPS}
    for pair, length in between_regions(sides):
        up = direct["above"][pair] - direct["below"][pair]
        left = direct["left of"][pair] - direct["right of"][pair]
        if abs(left) > abs(up):
            mostly["left of" if left > 0 else "right of"].append((pair, length))
        elif up:
            mostly["above" if up > 0 else "below"].append((pair, length))
    for direction in STEPS:
        assert listed(graph.adjacent("directly", direction)) == between_regions(direct[direction])
        assert listed(graph.adjacent("mostly", direction)) == mostly[direction]
    colours = graph.band_means[graph.borders.pairs]
    assert graph.contrast == pytest.approx(np.linalg.norm(colours[:, 0] - colours[:, 1], axis=1))


def test_edges(case):
    graph = case[2]
    regions = range(len(graph))
    for side, step in zip(("bottom", "top", "right", "left"), STEPS.values(), strict=True):
        met = meetings(graph, step)
        assert graph.edge_length(side).tolist() == [met[region, -2] for region in regions]
    for connectivity, corners in ((4, []), (8, CORNERS)):
        met = meetings(graph, *STEPS.values(), *corners)
        expected = [met[region, -1] + met[region, -2] > 0 for region in regions]
        assert graph.exposed(connectivity).tolist() == expected


@pytest.mark.parametrize("spacing", [(1.0, 1.0), (2.0, 0.5)])
def test_distances(case, spacing):
    *_, graph, _ = case
    grid = Grid.of(graph.shape, spacing=spacing)
    graph = RegionGraph.from_segments(graph.region_map, None, graph.region_map >= 0, grid)
    points = np.argwhere(graph.region_map >= 0) * spacing
    owner = graph.region_map[graph.region_map >= 0]
    gaps = np.linalg.norm(points[:, None] - points, axis=2)
    for distance in (0, 1, 2**0.5, 2.5, 5, np.inf):
        close = np.zeros((len(graph), len(graph)), bool)
        one, other = np.nonzero(gaps <= distance)
        close[owner[one], owner[other]] = True
        np.fill_diagonal(close, False)
        starts, regions = graph.within(distance, "m").listed
        assert np.array_equal(np.diff(starts), close.sum(axis=1))
        assert np.array_equal(regions, np.nonzero(close)[1])


@pytest.mark.parametrize("connectivity", [4, 8])
def test_connected_sets(case, connectivity):
    *_, graph, random = case
    keys = random.integers(-1, 2, len(graph))
    object_of, count = connected_sets(graph, keys, connectivity)
    expected = measure.label(graph.paint(keys + 1, 0), connectivity=connectivity // 4)
    assert np.array_equal(graph.paint(object_of, -1), expected - 1)
    assert count == expected.max()


def test_many_nearby_pairs_come_in_slices_and_too_many_are_not_listed():
    starts, regions = RegionGraph.grid(40, 30).within(100).listed
    assert np.array_equal(regions, np.nonzero(~np.eye(1200, dtype=bool))[1])
    assert starts[-1] == 1200 * 1199
    assert RegionGraph.grid(100, 100).within(200).listed is None


def test_a_scene_of_tables():
    borders = Borders.from_pairs([[2, 0], [0, 1]], [3, 1], [[[3, 0], [0, 0]], [[0, 0], [0, 0]]])
    columns = {"red": [9, 0, 0], "green": [0, 9, 0], "blue": [0, 0, 9]}
    graph = RegionGraph.from_tables(["a", "b", "c"], columns, borders, {"top": [0, 0, 3]})
    assert listed(graph.adjacent("mostly", "above")) == [((2, 0), 3)]
    assert graph.feature("hue").tolist() == [0, 120, 240]
    assert graph.exposed(8).tolist() == [False, False, True]
    assert graph.contrast.tolist() == [0, 0]
    assert (graph.shape, graph.total_area) == (None, 3)
    with pytest.raises(InputError, match="needs pixels"):
        graph.within(3)


@pytest.mark.parametrize(
    ("segments", "message"),
    [(np.zeros((3, 2), int), "2x3 pixels"), (np.full((2, 2), 0.5), "whole"), ([1, 2], "shape")],
)
def test_bad_segments(segments, message):
    with pytest.raises(InputError, match=message):
        RegionGraph.from_segments(segments, Raster.from_array(np.zeros((2, 2))))
