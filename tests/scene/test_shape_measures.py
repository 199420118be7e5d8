"""Hulls, boxes, thickness and openings against slow twins, on shapes larger than the judge's."""

import numpy as np
import pytest
import shapely
from scipy import ndimage

from csp_iu.scene import RegionGraph, hulls, polyhedra, widths
from csp_iu.scene.thin_parts import thin_parts
from tests import naive_measures as naive


def random_regions(seed, ndim):
    """Ragged and smooth regions with holes and nodata. Some are in pieces."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 24 if ndim == 2 else 9, ndim)
    noise = ndimage.gaussian_filter(rng.random((3, *shape)), (0, *rng.uniform(0, 3, ndim)))
    valid = rng.random(shape) > rng.choice([0, 0.02])
    graph = RegionGraph.from_segments(noise.argmax(axis=0), valid=valid)
    graph = graph.joined(graph.ids) if seed % 2 else graph
    spacing = np.ones(ndim) if seed % 3 else rng.choice([0.5, 1, 3], ndim)
    masks = [graph.region_map == region for region in range(len(graph))]
    return graph, masks, spacing


@pytest.mark.parametrize("seed", range(24))
def test_hulls_and_boxes(seed):
    graph, masks, spacing = random_regions(seed, 2)
    areas = np.array([mask.sum() for mask in masks])
    outlines = [naive.hull(mask) for mask in masks]
    long, short = np.array([naive.box(mask) for mask in masks]).T
    assert hulls.solidity(graph) == pytest.approx(areas / shapely.area(outlines))
    boxes = shapely.area(shapely.oriented_envelope(outlines))
    assert hulls.rectangularity(graph) == pytest.approx(areas / boxes)
    assert hulls.elongation(graph) == pytest.approx(long / short)
    lengths = hulls.length(graph, np.tile(spacing, (len(graph), 1)))
    assert lengths == pytest.approx([naive.box(mask, spacing)[0] for mask in masks])


@pytest.mark.parametrize("seed", range(9))
def test_hulls_and_boxes_in_a_volume(seed):
    graph, masks, spacing = random_regions(seed, 3)
    assert hulls.solidity(graph) == pytest.approx([naive.solidity(mask) for mask in masks])
    boxes = polyhedra.smallest_boxes(graph, np.tile(spacing, (len(graph), 1)))
    assert boxes == pytest.approx(np.array([naive.box(mask, spacing) for mask in masks]))


def test_a_slanted_rod_is_measured_along_itself():
    z, y, x = np.indices((40, 40, 40))
    rod = (abs(z - y) <= 1) & (abs(y - x) <= 1)
    graph = RegionGraph.from_segments(rod, valid=rod)
    assert graph.feature("length") == pytest.approx(40 * 3**0.5)
    assert graph.feature("elongation") > 12


@pytest.mark.parametrize("seed", range(12))
def test_cavities(seed):
    rng = np.random.default_rng(seed)
    ids = rng.random(rng.integers(3, 14, 3)) < rng.uniform(0.02, 0.12)
    ids[3:, 3:, 3:] ^= seed % 3 == 0
    graph = RegionGraph.from_segments(ids, valid=rng.random(ids.shape) > 0.01)
    graph = graph.joined(graph.ids) if seed % 2 else graph
    expected = [naive.holes(graph.region_map == region) for region in range(len(graph))]
    assert graph.feature("holes").tolist() == expected


def test_a_tunnel_is_no_hole():
    ids = np.zeros((3, 3, 7), int)
    ids[:, 1, 1] = ids[1, 1, 3:5] = 1
    assert RegionGraph.from_segments(ids).feature("holes").tolist() == [1, 0, 0]


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("seed", range(9))
def test_thickness(seed, ndim):
    graph, masks, spacing = random_regions(seed, ndim)
    found = widths.thickness(graph, np.tile(spacing, (len(graph), 1)))
    assert found == pytest.approx([naive.thickness(mask, spacing) for mask in masks])


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("seed", range(24))
def test_thin_parts_are_those_of_the_naive_twin(seed, ndim):
    graph, masks, _ = random_regions(seed, ndim)
    sides = np.random.default_rng(seed).integers(1, 8 if ndim == 2 else 4, ndim)
    sides = tuple(np.minimum(sides, np.add(graph.shape, 1)).tolist())
    found = np.full(graph.shape, -1)
    for region, (*line, first), length in zip(*thin_parts(graph, sides).spans, strict=True):
        found[*line, first : first + length] = region
    for region, mask in enumerate(masks):
        assert ((found == region) == naive.thin_pixels(mask, sides)).all()
