"""Each way of segmenting, against a naive twin or a case worked by hand."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from csp_iu.errors import InputError
from csp_iu.scene import Raster, RegionGraph, segment, split
from csp_iu.scene.segmenters.clustering import (
    cluster,
    deepest_valleys,
    modes,
    validity,
    wavelet_energies,
)
from csp_iu.scene.segmenters.split_merge import merge_specks


def photo(greys):
    """An RGB photo of these greys, with enough noise that it is no drawing."""
    noise = np.random.default_rng(0).integers(0, 3, (*greys.shape, 1))
    return Raster((greys[..., None] + noise).repeat(3, axis=2).astype(np.uint8))


def naive_mode(points, point, radius, bandwidth):
    scale = np.array([radius] * 2 + [bandwidth] * 3)
    for _ in range(20):
        squares = (points - point) ** 2
        near = (squares[:, :2].sum(1) <= radius**2) & (squares[:, 2:].sum(1) <= bandwidth**2)
        shift = points[near].mean(axis=0) - point
        point = point + shift
        if ((shift / scale) ** 2).sum() < 0.01:
            break
    return point


def test_mean_shift_finds_the_modes_that_a_naive_search_does():
    image = np.random.default_rng(0).normal(0, 3, (9, 11, 3)).astype(np.float32)
    points = np.dstack([*np.indices((9, 11)), image]).reshape(-1, 5)
    expected = np.array([naive_mode(points, point, 2.7, 5) for point in points])
    assert modes(image, 2.7, 5).reshape(-1, 5) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["mean-shift", "kmeans", "ohlander"])
def test_noisy_blocks_are_found_exactly(name):
    blocks = np.arange(6).reshape(2, 3).repeat(30, axis=0).repeat(30, axis=1)
    assert np.array_equal(segment(photo(20 + 40 * blocks), name, {"regions": 6}), blocks)


def test_validity_chooses_the_number_of_clusters():
    assert validity(5, np.array([[0, 0], [3, 4], [30, 40]])) == 5 / 25
    truth = np.arange(900) % 9
    points = 10 * truth[:, None] + np.random.default_rng(0).normal(0, 0.5, (900, 2))
    found = cluster(points, None)
    assert len(set(found)) == len(set(zip(found, truth, strict=True))) == 9
    assert len(set(cluster(points, 2))) == 2


def test_wavelet_energy_answers_to_stripes_and_not_to_an_edge():
    columns = np.indices((30, 30, 1), np.float32)[1]
    assert wavelet_energies(columns % 2 * 8)[15, 15].tolist() == [4, 0, 0, 0, 0, 0]
    assert wavelet_energies(columns // 2 % 2 * 8)[15, 15, 3] > 1
    assert not wavelet_energies(columns // 15 * 8).any()


def test_porter_parts_textures_of_the_same_colours():
    rows, columns = np.indices((60, 120))
    raster = photo(100 + 40 * (np.where(columns < 60, rows, columns) % 2))
    ids = segment(raster, "porter", {"clusters": 2, "texture": 4, "regions": 4})
    assert (ids[:, :50] == 0).all()
    assert (ids[:, 70:] == ids.max()).all()
    assert ids.max() > 0


def test_the_deepest_valley():
    cut, depth = deepest_valleys(np.array([[0, 9, 6, 8, 1, 5, 0], [1, 2, 5, 9, 4, 4, 0]]))
    assert (cut[0], depth.tolist()) == (4, [4, 0])


def test_a_speck_joins_the_neighbour_nearest_in_colour():
    greys = np.array([[10, 10, 10, 70, 90, 90, 90, 30, 31, 32, 200, 200, 200]], np.uint8)
    graph = RegionGraph.from_segments(greys, Raster.from_array(greys))
    assert merge_specks(graph, 3).tolist() == [0, 1, 1, 2, 2, 2, 3]
    assert merge_specks(graph, 3, np.array([[0, 1]])).tolist() == [0, 0, 1, 2, 3, 4, 5]
    assert not merge_specks(graph, 100).any()


@pytest.mark.parametrize("resampling", [Image.Resampling.BOX, Image.Resampling.LANCZOS])
def test_an_anti_aliased_drawing_has_a_region_for_each_shape(resampling):
    image = Image.new("RGB", (800, 600), "skyblue")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 450, 800, 600), "green")
    draw.ellipse((550, 50, 750, 250), "yellow")
    draw.polygon((50, 500, 200, 100, 350, 520), "red")
    draw.line((400, 300, 750, 400), "black", 5)
    raster = Raster.from_array(image.resize((200, 150), resampling))
    graph = RegionGraph.from_segments(segment(raster), raster)
    assert len(graph) == 5
    assert graph.area[1] == pytest.approx(np.pi * 25**2, rel=0.03)


def test_split_cuts_only_the_chosen_regions_and_only_at_colour_differences():
    greys = np.array([[10, 10, 200, 200, 200, 200, 10, 90, 50, 50, 0]], np.uint8)
    raster = Raster.from_array(greys, greys > 0)
    graph = RegionGraph.from_segments([[0, 0, 0, 0, 1, 1, 2, 2, 3, 3, 3]], raster)
    assert split(graph, [0, 1]).tolist() == [[4, 4, 5, 5, 6, 6, 2, 2, 3, 3, -1]]
    assert np.array_equal(split(graph, np.arange(4) < 2), split(graph, [1, 0, 1]))
    for nothing in ([], np.zeros(4, bool)):
        assert np.array_equal(split(graph, nothing), graph.region_map)
    with pytest.raises(InputError, match="needs the image"):
        split(RegionGraph.grid(2, 2), [0])


def test_split_gives_a_few_parts_within_each_region():
    raster = photo(np.random.default_rng(0).integers(0, 250, (40, 60)))
    graph = RegionGraph.from_segments(np.indices((40, 60))[1] // 20, raster)
    ids = split(graph, [0, 1, 2])
    parts = [set(ids[graph.region_map == region]) for region in range(3)]
    assert all(2 <= len(own) <= 8 for own in parts)
    assert sum(map(len, parts)) == len(RegionGraph.from_segments(ids))
